//! The AMD back end of the opsmith GPU compiler.
