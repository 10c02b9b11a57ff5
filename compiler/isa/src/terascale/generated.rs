//! The tables that `cargo xtask regen` makes from `grammars/terascale`.

pub(crate) mod fields;
pub(crate) mod opcodes;
pub(crate) mod processors;
