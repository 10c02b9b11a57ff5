//! Seeded random programs, which test passes and back ends against the interpreter.
//!
//! # Invariants
//! - A program's result is fully defined for a given subgroup size, down to each bit.
//! - Its statements share nothing but variables, so any of them can be dropped while a failure is shrunk.

mod compiled;
#[cfg(test)]
mod emulation;
mod expression;
mod passes;
mod program;
mod spirv;
mod statement;

pub use compiled::Machine;
pub use passes::{Baseline, Stage, check_passes};
pub use program::Program;
pub use spirv::{check_spirv, to_spirv};
