//! Passes over the IR of the opsmith GPU compiler.
