//! The SPIR-V back end of the opsmith GPU compiler.
