//! Passes over the IR of the opsmith GPU compiler. docs/passes.md describes them.
//!
//! Most work happens in one kind of walk, which copies a function in order through a [`Rewriter`]. That folds,
//! simplifies and numbers each instruction as it is appended, so inlining, unrolling and lowering need no cleanup but
//! the removal of dead code.
//!
//! # Invariants
//! - Each pass takes a module that verifies, and leaves one that verifies.
//! - A walk takes time in proportion to what it reads and writes, and allocates nothing for an ordinary instruction.
//! - No convergent instruction changes the set of lanes that run it, and no load runs where it did not before.

mod dead;
mod edge;
#[rustfmt::skip]
mod generated {
    pub(crate) mod expand;
    pub(crate) mod simplify;
}
mod known;
mod lower;
mod observer;
mod optimize;
mod place;
mod promote;
mod rewrite;
mod rules;
mod spaces;
mod specialize;
mod walk;

pub use known::KnownZeros;
pub use lower::lower;
pub use observer::{Observer, Pass};
pub use optimize::{Level, optimize};
pub use rewrite::{Backend, Instruction, Label, Rewriter};
pub use specialize::{Unset, specialize};

/// The operands or results of one instruction.
pub type Values = smallvec::SmallVec<[opsmith_ir::Value; 8]>;
