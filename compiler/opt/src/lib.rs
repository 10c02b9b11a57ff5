//! Passes over the IR of the opsmith GPU compiler.

mod specialize;

pub use specialize::{Unset, specialize};
