//! An interpreter for the IR of the opsmith GPU compiler.
