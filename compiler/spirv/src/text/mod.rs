//! Assembly in the syntax of SPIRV-Tools.

mod assembler;
mod float;
mod hex;
mod ids;
mod layout;
mod lexer;
mod names;
mod nesting;
mod number;
mod printer;
mod source_map;

pub use assembler::{AssembleOptions, assemble, assemble_with_lines, is_assembly, stated_version};
pub(crate) use float::FloatFormat;
pub use hex::words_from_hex;
pub(crate) use names::Names;
pub(crate) use number::NumberType;
pub(crate) use printer::excerpt;
pub use printer::{DisassembleOptions, disassemble};
pub use source_map::SourceMap;

/// The comment by which a disassembly says that raw words in it may be ids, so that none may be renumbered.
const NUMERIC_IDS: &str = "; Ids: numeric";
