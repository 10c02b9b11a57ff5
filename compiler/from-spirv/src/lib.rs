//! The SPIR-V front end of the opsmith GPU compiler.
