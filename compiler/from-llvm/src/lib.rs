//! The LLVM IR front end of the opsmith GPU compiler.
