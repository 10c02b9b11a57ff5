//! The text form of a module, which docs/ir-text.md describes. What [`print()`] writes, [`parse`] reads back.

mod declarations;
mod instructions;
mod lexer;
mod names;
mod parser;
mod printer;

use crate::{Diagnostic, Module, Pool, Type};

/// The word that IR text starts with.
pub const MAGIC: &str = "opsmith-ir";
/// The version of the format, which follows [`MAGIC`].
pub const VERSION: u32 = 1;

/// Writes a module as text.
pub fn print(module: &Module) -> String {
    printer::Printer::new(&module.pool).module(module)
}

/// Reads a module. It may still break the rules that [`verify`](crate::verify) checks.
pub fn parse(text: &str) -> Result<Module, Diagnostic> {
    parser::Parser::new(lexer::tokens(text)?).module()
}

/// A type as IR text spells it, for a message.
pub fn type_name(pool: &Pool, ty: Type) -> String {
    printer::Printer::new(pool).ty(ty)
}
