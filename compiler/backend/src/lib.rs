//! What the machine back ends of the opsmith GPU compiler share: the work on IR that comes before selection.
//!
//! # Invariants
//! - Nothing here knows a processor or an instruction.
//! - Each function takes a module with one entry point, whose calls are inlined.

#![expect(missing_docs, reason = "only the back ends use this crate, and most names say it all")]

pub mod attributes;
pub mod control;
pub mod discards;
pub mod helpers;
pub mod images;
pub mod interface;
pub mod layout;
pub mod pipeline;
pub mod resources;
pub mod shell;
pub mod survey;
mod words;
mod workgroup;
