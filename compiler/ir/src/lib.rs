//! The intermediate representation of the opsmith GPU compiler.
