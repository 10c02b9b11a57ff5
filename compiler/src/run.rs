//! Running a job with no GPU: a module on the interpreter, or AMD code on the simulator.

use opsmith_isa::terascale;
use opsmith_job::{Job, Outcome, Scene};
pub use opsmith_sim::{Drawing, Nudge, Picture};

use crate::{Diagnostic, Module, Result};

/// How to run a job.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// The lanes in the interpreter's waves, 32 by default. AMD code has its own.
    pub wave_size: Option<u32>,
    /// The most instructions to run, where the default is too few.
    pub step_limit: Option<u64>,
    /// Which way the simulator's approximate instructions err.
    pub nudge: Nudge,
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
///
/// ```
/// use opsmith::job::{Arg, ArgKind, Job};
/// use opsmith::{Module, Source};
///
/// let text = "define spir_kernel void @answer(ptr addrspace(1) %out) {
///                 store i8 42, ptr addrspace(1) %out
///                 ret void
///             }";
/// let module = Module::read(&Source::new("answer.ll", text), &Default::default())?;
/// let code = module.compile(&"gfx900".parse()?, &Default::default())?;
/// assert!(code.disassemble()?.contains("global_store_byte"));
///
/// let mut job = Job::new([1, 1, 1]);
/// job.group_size = Some([1, 1, 1]);
/// job.args.push(Arg::new(ArgKind::Buffer(None), [0]));
/// assert_eq!(opsmith::simulate(&code.bytes, &job, &Default::default())?.buffers[&0], [42]);
/// # Ok::<(), opsmith::Error>(())
/// ```
pub fn simulate(code_object: &[u8], job: &Job, options: &RunOptions) -> Result<Outcome> {
    opsmith_sim::run(code_object, job, &options.for_simulator()).map_err(simulation_error)
}

/// Like [`simulate`], and gives `line` each instruction that one wave executes, with the registers that it writes.
pub fn trace(
    code_object: &[u8],
    job: &Job,
    options: &RunOptions,
    wave: u64,
    line: impl FnMut(&str),
) -> Result<Outcome> {
    opsmith_sim::trace(code_object, job, &options.for_simulator(), wave, line).map_err(simulation_error)
}

/// Draws a scene on the simulator, with the files that [`Module::link`] made for an AMD processor, in any order.
pub fn draw(pipeline: &[impl AsRef<[u8]>], scene: &Scene, options: &RunOptions) -> Result<Drawing> {
    let (files, options): (Vec<&[u8]>, _) = (pipeline.iter().map(AsRef::as_ref).collect(), options.for_simulator());
    let drawing = match files[..] {
        [file] if !terascale::is_object(file) => opsmith_sim::draw(file, scene, &options),
        [first, second] if terascale::is_object(first) && terascale::is_object(second) => {
            opsmith_sim::terascale::draw([first, second], scene, &options)
        }
        _ => {
            let message = "a pipeline is one file from GFX6 on, and for TeraScale a vertex and a fragment shader";
            return Err(Diagnostic::error(message).into());
        }
    };
    drawing.map_err(simulation_error)
}

impl RunOptions {
    fn for_simulator(&self) -> opsmith_sim::Options {
        let mut own = opsmith_sim::Options::default();
        own.step_limit = self.step_limit.unwrap_or(own.step_limit);
        own.nudge = self.nudge;
        own
    }
}

fn simulation_error(error: opsmith_sim::Error) -> crate::Error {
    let is_slow = error.kind == opsmith_sim::ErrorKind::StepLimit;
    Diagnostic::error(format!("{error}{}", if is_slow { "; --step-limit raises it" } else { "" })).into()
}
