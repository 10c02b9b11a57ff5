//! Runs a module before and after the passes.

use opsmith_ir::{AddressSpace, Builtin, Diagnostic, Flags, Function, Inst, Module, Op, Pool, Type, text, verify};
use opsmith_job::Job;
use opsmith_opt::{Backend, Level, Unset};

/// The back end that covers only what docs/passes.md says every back end must.
#[derive(Debug, Clone, Copy)]
pub struct Baseline {
    /// The lanes in a subgroup.
    pub subgroup_size: u32,
}

impl Backend for Baseline {
    fn subgroup_size(&self) -> u32 {
        self.subgroup_size
    }

    fn offsets_wrap(&self, space: AddressSpace) -> bool {
        space == AddressSpace::Workgroup
    }

    fn covers(&self, pool: &Pool, function: &Function, inst: Inst) -> bool {
        use Op::*;
        let (data, result) = (function[inst], function.type_of(pool, function.result(inst)));
        let operand = |place: usize| function.operands(inst).get(place).map(|&value| function.type_of(pool, value));
        let ty = operand(0).unwrap_or(result);
        let is_approximate = data.flags.contains(Flags::APPROXIMATE);
        match data.op {
            Builtin => {
                use self::Builtin::*;
                matches!(
                    data.attribute,
                    opsmith_ir::Attribute::Builtin(LocalId | GroupId | GroupSize | GroupCount | Dimensions | Lane, _)
                )
            }
            Zext | Sext | Narrow => ty.is_int(),
            And | Or | Xor | Not => matches!(ty, Type::BOOL | Type::I32 | Type::I64),
            Select => matches!(result, Type::I32 | Type::I64),
            Iadd | Isub | Shl | Lshr | Ashr | Ieq | Ine | Ult | Ule | Slt | Sle => matches!(ty, Type::I32 | Type::I64),
            Imul | Umulhi | Smulhi | Umin | Umax | Smin | Smax | Ubfe | Sbfe | Bfi => ty == Type::I32,
            Popcount | FindLsb | FindUmsb | BitReverse | Shuffle | BroadcastFirst => ty == Type::I32,
            Fadd | Fmul | Fma | Fmin | Fmax | Rcp | FrexpMantissa | FrexpExponent => ty != Type::F16,
            Foeq | Fone | Folt | Fole | Fueq | Fune | Fult | Fule => ty != Type::F16,
            Ldexp => ty != Type::F16 && operand(1) == Some(Type::I32),
            Rsqrt => ty != Type::F16 && is_approximate,
            Sqrt | Exp2 | Log2 | Sin | Cos => ty == Type::F32 && is_approximate,
            Floor | Ceil | Trunc | RoundEven => ty == Type::F32,
            Fconvert => ty == Type::F32 || result == Type::F32,
            Utof | Stof => ty == Type::I32 && result != Type::F16,
            Ftou | Ftos => result == Type::I32 && ty != Type::F16,
            _ => false,
        }
    }
}

/// How far a module is taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Printed and parsed again.
    Text,
    /// Optimized.
    Optimized(Level),
    /// Fully optimized, and lowered for the [`Baseline`].
    Lowered,
}

impl Stage {
    /// Every stage.
    pub const ALL: [Self; 5] = [
        Self::Text,
        Self::Optimized(Level::Minimal),
        Self::Optimized(Level::Portable),
        Self::Optimized(Level::Full),
        Self::Lowered,
    ];

    /// A verified copy of `module` at this stage. Constants are specialized as `job` says.
    pub fn apply(self, module: &Module, job: &Job, subgroup_size: u32) -> Result<Module, Diagnostic> {
        let mut module = if self == Self::Text { text::parse(&text::print(module))? } else { module.clone() };
        match self {
            Self::Text => {}
            Self::Optimized(level @ (Level::Minimal | Level::Portable)) => opsmith_opt::optimize(&mut module, level)?,
            _ => {
                opsmith_opt::specialize(&mut module, &job.spec, Unset::Freeze)?;
                opsmith_opt::optimize(&mut module, Level::Full)?;
            }
        }
        if self == Self::Lowered {
            verify(&module)?;
            opsmith_opt::lower(&mut module, &Baseline { subgroup_size })?;
        }
        verify(&module).map(|()| module)
    }
}

/// Checks that a job gives the same bytes at every stage, with reciprocals that are off by `nudge`.
pub fn check_passes(module: &Module, job: &Job, subgroup_size: u32, nudge: i8) -> Result<(), String> {
    let mut options = opsmith_interp::Options::default();
    options.subgroup_size = subgroup_size;
    let expected = opsmith_interp::run(module, job, &options).map_err(|fault| format!("as written: {fault}"))?;
    options.nudge = nudge;
    for stage in Stage::ALL {
        let outcome =
            stage.apply(module, job, subgroup_size).and_then(|module| opsmith_interp::run(&module, job, &options));
        if outcome.map_err(|fault| format!("{stage:?}: {fault}"))?.buffers != expected.buffers {
            return Err(format!("{stage:?}: the results differ"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::Program;

    #[test]
    fn passes_keep_the_results_of_random_programs() {
        for seed in 0..24 {
            let check = |module: &_, job: &_| super::check_passes(module, job, 32 << (seed % 2), (seed % 3) as i8 - 1);
            Program::generate(seed).check(check).unwrap_or_else(|report| panic!("{report}"));
        }
    }
}
