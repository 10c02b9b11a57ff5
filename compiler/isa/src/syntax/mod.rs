//! LLVM's assembly syntax for one instruction.

mod cursor;
mod failure;
mod fields;
mod formats;
mod parse;
mod patterns;
mod print;
mod registers;
mod scalar_fields;
mod sources;
mod swizzle;
mod text;

use std::ops::Range;

pub(crate) use self::cursor::{is_word_byte, word_length};
pub(crate) use self::parse::split_suffix;
pub use self::parse::{parse, parse_with};
pub(crate) use self::patterns::Parser;
pub use self::print::{print, print_with};
pub(crate) use self::print::{print_register, template};
pub(crate) use self::text::Text;
use crate::{Code, Inst};

/// What is wrong with an instruction's text, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ParseError {
    /// The bytes of the text that are at fault.
    pub span: Range<usize>,
    /// What is wrong, and what would be legal.
    pub message: String,
}

/// The value of an expression.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Value {
    /// It is known now.
    Known(i64),
    /// It is known later. The number is the caller's own, and comes back in a [`Fixup`].
    Deferred(u32),
}

/// Evaluates the expressions in an instruction.
pub trait Expressions {
    /// Reads the longest expression at the start of `text`, which is the rest of the line, and gives its value and
    /// its length. With `primary`, as between the bars of an absolute value, it stops before any binary operator.
    ///
    /// The span of an error is relative to `text`. Plain numbers never come here, and an operand may come more than
    /// once, when several encodings are tried.
    fn evaluate(&mut self, text: &str, primary: bool) -> Result<(Value, usize), ParseError>;
}

/// Which bits of an instruction wait for a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FixupKind {
    /// 16 bits that count words from the next instruction to the value.
    Branch,
    /// A literal of one word.
    Literal32,
    /// A literal of two words.
    Literal64,
}

/// A place in an instruction that is zero until a deferred value is known.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fixup {
    /// What goes there.
    pub kind: FixupKind,
    /// Where it starts, in bytes from the start of the instruction.
    pub offset: usize,
    /// The number in the [`Value::Deferred`].
    pub id: u32,
    /// The expression's bytes in the text.
    pub span: Range<usize>,
}

/// An instruction that was read from text, checked and encoded.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parsed {
    /// The instruction, with its tied and implied operands.
    pub inst: Inst,
    /// Its words.
    pub code: Code,
    /// The place that waits for a deferred value, if there is one.
    pub fixup: Option<Fixup>,
}
