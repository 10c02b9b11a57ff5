//! A strict simulator for AMD GPU code objects, from GFX6 to GFX12 and CDNA, and in [`terascale`] from R600 on.
//!
//! It runs a kernel's bytes, set up from its descriptor and metadata alone, and stops at what real hardware might get
//! wrong in silence: a missing wait or hazard gap, an undefined value that decides a branch or an address, an access
//! out of bounds, a register that was not allocated.
//!
//! | Part | Module |
//! |---|---|
//! | What a runtime sets up | `kernel`, `arguments`, `descriptors`, `launch`, `memory` |
//! | What starts waves | `dispatch`, `graphics` |
//! | A wave and its steps | `wave`, `mode`, `machine`, `program`, `operand`, `trace` |
//! | What instructions do | `control`, `scalar`, `vector`, `cross_lane`, `alu`, `access` |
//! | What is checked and timed | `waits`, `errata`, `clock` |
//! | Shared with TeraScale | `value`, `job`, `raster`, `texture` |
//!
//! # Invariants
//! - Each instruction is decoded and prepared once. The registers that it runs on are those that are checked.
//! - Memory operations take effect when they issue; `waits` records what the program may not yet rely on.
//! - What is not simulated is refused by name, when it is first executed.
//! - Runs are deterministic, and share no code with the IR's interpreter.

mod access;
mod alu;
mod arguments;
mod clock;
mod control;
mod cross_lane;
mod descriptors;
mod dispatch;
mod errata;
mod error;
mod graphics;
mod job;
mod kernel;
mod launch;
mod machine;
mod memory;
mod mode;
mod operand;
mod program;
mod raster;
mod scalar;
pub mod terascale;
mod texture;
mod trace;
mod value;
mod vector;
mod waits;
mod wave;

use opsmith_isa::object::Descriptor;
use opsmith_isa::{Inst, Opcode, Target};
use opsmith_job::{Job, Outcome};

pub use error::{Error, ErrorKind, Site};
pub use graphics::draw;
pub use raster::{Drawing, Picture};

/// How to run a kernel.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// The most instructions that the waves of one workgroup may execute together.
    pub step_limit: u64,
    /// Which way approximate instructions err.
    pub nudge: Nudge,
}

impl Default for Options {
    fn default() -> Self {
        Self { step_limit: 50_000_000, nudge: Nudge::None }
    }
}

/// The error given to reciprocals, roots, logarithms, exponentials, sines and cosines, as hardware may have it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Nudge {
    /// Rounded to nearest.
    #[default]
    None,
    /// One unit in the last place further from zero.
    Up,
    /// One unit in the last place closer to zero.
    Down,
}

/// Runs the job's kernel of an HSA code object, or a TeraScale compute shader.
pub fn run(code_object: &[u8], job: &Job, options: &Options) -> Result<Outcome, Error> {
    start(code_object, job, options, None)
}

/// Like [`run`], and gives `line` each instruction that one wave executes, with the registers that it writes.
///
/// Waves are counted over the whole dispatch, as in [`Site::wave`].
pub fn trace(
    code_object: &[u8],
    job: &Job,
    options: &Options,
    wave: u64,
    mut line: impl FnMut(&str),
) -> Result<Outcome, Error> {
    start(code_object, job, options, Some(trace::Trace { wave, line: &mut line }))
}

fn start(file: &[u8], job: &Job, options: &Options, trace: Option<trace::Trace>) -> Result<Outcome, Error> {
    if opsmith_isa::terascale::is_object(file) {
        terascale::dispatch(file, job, options, trace)
    } else {
        dispatch::dispatch(file, job, options, trace)
    }
}

/// Whether the simulator has a behaviour for an opcode on a target. It may still refuse some of its operands.
pub fn simulates(opcode: Opcode, target: Target) -> bool {
    let kernel = kernel::Kernel::new(Descriptor::from_bytes(target, &[0; Descriptor::SIZE]), 0);
    kernel.is_ok_and(|kernel| {
        let inst = Inst::new(opcode);
        let refusal =
            program::Action::prepare(&mut operand::Operands { kernel: &kernel, inst, uses: Vec::new() }).err();
        target.processor.supports(opcode)
            && refusal.is_none_or(|fault| fault.message != alu::unsupported(&inst).message)
    })
}
