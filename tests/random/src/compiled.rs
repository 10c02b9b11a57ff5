//! Runs a module compiled for AMD processors on the simulator.

use opsmith::{CompileOptions, Nudge, RunOptions, Target};
use opsmith_ir::Module;
use opsmith_job::Job;

/// A processor of each generation, in each of its wave sizes.
#[rustfmt::skip]
const PROCESSORS: [(&str, u32); 16] = [
    ("gfx600", 64), ("gfx700", 64), ("gfx803", 64), ("gfx900", 64), ("gfx90a", 64), ("gfx942", 64),
    ("gfx1010", 32), ("gfx1010", 64), ("gfx1030", 32), ("gfx1030", 64), ("gfx1100", 32), ("gfx1100", 64),
    ("gfx1150", 32), ("gfx1150", 64), ("gfx1200", 32), ("gfx1200", 64),
];

/// One way to compile and simulate.
#[derive(Debug, Clone, Copy)]
pub struct Machine {
    /// The processor's name.
    pub processor: &'static str,
    /// The lanes in a wave.
    pub wave_size: u32,
    /// Whether to optimize.
    pub optimize: bool,
    /// Whether to allow so few registers that most programs spill.
    pub is_cramped: bool,
    /// Which way reciprocals err.
    pub nudge: Nudge,
}

impl Machine {
    /// How many consecutive numbers it takes to meet every processor.
    pub const PROCESSORS: u64 = PROCESSORS.len() as u64;

    /// The way that a number stands for. One in three is cramped, and one in five is not optimized.
    pub fn numbered(number: u64) -> Self {
        let (processor, wave_size) = PROCESSORS[(number % Self::PROCESSORS) as usize];
        let nudge = if number % 7 < 3 { Nudge::Up } else { Nudge::Down };
        Self { processor, wave_size, optimize: number % 5 != 4, is_cramped: number % 3 == 2, nudge }
    }

    /// The same among the TeraScale processors that have compute shaders. They run [`crate::Program::modest`] ones.
    pub fn terascale(number: u64) -> Self {
        let processor = ["cypress", "cayman"][number as usize % 2];
        Self { processor, wave_size: 64, is_cramped: false, ..Self::numbered(number) }
    }

    /// Checks that a job gives the same bytes here as on the interpreter.
    pub fn check(&self, module: &Module, job: &Job) -> Result<(), String> {
        let compare = || {
            let module = opsmith::Module::from_ir("program", module.clone())?;
            let (mut compile, mut run) = (CompileOptions::default(), RunOptions::default());
            (compile.optimize, compile.amd.check_allocation) = (self.optimize, true);
            compile.constants.clone_from(&job.spec);
            if self.is_cramped {
                (compile.amd.max_vgprs, compile.amd.max_sgprs) = (Some(24), Some(40));
            }
            (run.wave_size, run.nudge) = (Some(self.wave_size), self.nudge);
            let target = self.processor.parse::<Target>()?.with_wave_size(self.wave_size)?;
            let actual = opsmith::simulate(&module.compile(&target, &compile)?.bytes, job, &run)?;
            Ok::<_, opsmith::Error>((module.run(job, &run)?, actual))
        };
        let (expected, actual) = compare().map_err(|error| format!("{self:?}: {error}"))?;
        for (index, wanted) in &expected.buffers {
            let got = actual.buffers.get(index).map_or(&[][..], Vec::as_slice);
            if let Some(at) = (0..wanted.len()).find(|&at| got.get(at) != Some(&wanted[at])) {
                let word = |bytes: &[u8]| format!("{:02x?}", bytes.iter().skip(at / 4 * 4).take(4).collect::<Vec<_>>());
                return Err(format!(
                    "{self:?}: buffer {index} has {} at byte {}, not {}",
                    word(got),
                    at / 4 * 4,
                    word(wanted)
                ));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Machine;
    use crate::Program;

    #[test]
    fn compiled_random_programs_agree_with_the_interpreter() {
        for seed in 0..Machine::PROCESSORS {
            let check = |module: &_, job: &_| Machine::numbered(seed).check(module, job);
            Program::generate(seed).check(check).unwrap_or_else(|report| panic!("{report}"));
        }
    }

    #[test]
    fn random_programs_agree_on_terascale() {
        for seed in 0..16 {
            let check = |module: &_, job: &_| Machine::terascale(seed).check(module, job);
            Program::modest(seed).check(check).unwrap_or_else(|report| panic!("{report}"));
        }
    }
}
