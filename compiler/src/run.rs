//! Running a job with no GPU: a module on the interpreter, or AMD code on the simulator.

use opsmith_job::{Job, Outcome};

use crate::{Diagnostic, Module, Result};

/// How to run a job.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// The lanes in the interpreter's waves, 32 by default. AMD code has its own.
    pub wave_size: Option<u32>,
    /// The most instructions to run, where the default is too few.
    pub step_limit: Option<u64>,
}

impl Module {
    /// Interprets the module as it was read.
    pub fn run(&self, job: &Job, options: &RunOptions) -> Result<Outcome> {
        self.check_obstacles()?;
        let mut own = opsmith_interp::Options::default();
        own.subgroup_size = options.wave_size.unwrap_or(own.subgroup_size);
        own.step_limit = options.step_limit.unwrap_or(own.step_limit);
        opsmith_interp::run(&self.ir, job, &own).map_err(|diagnostic| self.refusal(diagnostic))
    }
}

/// Runs an AMD code object on the simulator, which reports missing waits, hazards and accesses out of bounds.
pub fn simulate(_code_object: &[u8], _job: &Job, _options: &RunOptions) -> Result<Outcome> {
    Err(Diagnostic::error("this build of opsmith has no simulator").into())
}
