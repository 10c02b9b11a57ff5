//! How large the parts of a module may be.

use super::{Checked, Spot, Validator};
use crate::{MAX_BOUND, Op};

/// The most that a module may have of each thing. The default is what the specification obliges a consumer to take.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Members of one structure.
    pub struct_members: u32,
    /// Structures within each other.
    pub struct_depth: u32,
    /// Variables of one function.
    pub local_variables: u32,
    /// Variables outside functions.
    pub global_variables: u32,
    /// Cases of one switch.
    pub switch_branches: u32,
    /// Parameters of one function.
    pub function_args: u32,
    /// Constructs within each other.
    pub control_flow_nesting_depth: u32,
    /// Indexes of one access chain.
    pub access_chain_indexes: u32,
    /// The header's bound. [`Module::parse`](crate::Module::parse) takes none above the default.
    pub id_bound: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            struct_members: 16_383,
            struct_depth: 255,
            local_variables: 524_287,
            global_variables: 65_535,
            switch_branches: 16_383,
            function_args: 255,
            control_flow_nesting_depth: 1023,
            access_chain_indexes: 255,
            id_bound: MAX_BOUND,
        }
    }
}

impl Validator<'_, '_> {
    /// Checks the limits that concern no single instruction.
    pub(super) fn check_totals(&self) -> Checked {
        let Limits { local_variables, global_variables, id_bound, .. } = self.options.limits;
        let bound = self.module.header().bound;
        ensure!(bound <= id_bound, Spot::Header(3), "the id bound {bound} is over the limit of {id_bound}");
        if let Some(extra) = self.global_variables.get(global_variables as usize) {
            return Err(extra.whole().fault(format_args!("a module has at most {global_variables} global variables")));
        }
        // Each variable has an id, so few modules need to be counted.
        for function in self.functions.iter().filter(|_| bound > local_variables) {
            let code = self.module.instructions_from(function.start).take_while(|it| it.op() != Op::FunctionEnd);
            if let Some(extra) = code.filter(|it| it.op().is_variable()).nth(local_variables as usize) {
                return Err(extra.whole().fault(format_args!("a function has at most {local_variables} variables")));
            }
        }
        Ok(())
    }
}
