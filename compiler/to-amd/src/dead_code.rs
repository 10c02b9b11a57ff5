//! Removes instructions whose results nothing needs. Selection leaves many: a rule that folds an operation into its user
//! does not stop it from being selected by itself.

use opsmith_ir::Arena;

use crate::machine::{Function, Operand, Vreg};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Unknown,
    /// A write of it has been passed over, so a read calls for another walk.
    Denied,
    Needed,
}

pub(crate) fn remove(function: &mut Function) {
    let mut needs = Arena::<Vreg, _>::filled(function.vregs.len(), Need::Unknown);
    // The last instruction first. A backward walk meets reads before writes, but for those that a loop carries.
    let mut are_live = vec![false; function.blocks.values().iter().map(|block| block.insts.len()).sum()];
    let mut again = true;
    while std::mem::take(&mut again) {
        let mut flags = are_live.iter_mut();
        for block in function.blocks.values().iter().rev() {
            for (inst, is_live) in block.insts.iter().rev().zip(&mut flags).filter(|(_, is_live)| !**is_live) {
                let operands = function.operands(inst);
                let results = || operands.iter().rev().filter(|operand| operand.access.writes());
                *is_live = inst.has_effect || results().any(|it| it.vregs().any(|vreg| needs[vreg] == Need::Needed));
                if !*is_live {
                    results().flat_map(Operand::vregs).for_each(|vreg| needs[vreg] = Need::Denied);
                    continue;
                }
                for operand in operands.iter().filter(|operand| operand.access.reads()) {
                    for vreg in operand.vregs() {
                        again |= std::mem::replace(&mut needs[vreg], Need::Needed) == Need::Denied;
                    }
                }
            }
        }
    }
    for block in function.blocks.values_mut() {
        block.insts.retain(|_| are_live.pop() == Some(true));
    }
}
