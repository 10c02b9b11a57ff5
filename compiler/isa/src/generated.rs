//! The tables that `cargo xtask regen` makes from `grammars/amd`.

pub(crate) mod caches;
pub(crate) mod decoder;
pub(crate) mod encodings;
pub(crate) mod hazards;
pub(crate) mod opcodes;
pub(crate) mod processors;
pub(crate) mod symbols;
pub(crate) mod timing;
