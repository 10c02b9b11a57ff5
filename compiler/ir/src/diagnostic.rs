//! Where an instruction came from, and how a stage refuses its input.

use std::fmt;

/// One of a module's [`files`](crate::Module::files).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId(pub u16);

/// A place in the input.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Position {
    /// Nowhere in particular.
    #[default]
    Unknown,
    /// So many words into a SPIR-V binary.
    Word(u32),
    /// A place in the text that was read.
    Text {
        /// Counted from 1.
        line: u32,
        /// In characters, counted from 1; 0 if it is not known.
        column: u16,
    },
    /// A place in a file that the input's debug information names.
    Source {
        /// The file.
        file: FileId,
        /// Counted from 1.
        line: u32,
        /// Counted from 1; 0 if it is not known.
        column: u16,
    },
}

/// Why a stage refused its input.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Names the construct and the cause.
    pub message: String,
    /// Where it is.
    pub position: Position,
}

impl Diagnostic {
    /// A refusal at `position`.
    #[cold]
    pub fn new(position: Position, message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), position }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position {
            Position::Unknown => {}
            Position::Word(offset) => write!(f, "word {offset}: ")?,
            Position::Text { line, column: 0 } | Position::Source { line, column: 0, .. } => write!(f, "{line}: ")?,
            Position::Text { line, column } | Position::Source { line, column, .. } => write!(f, "{line}:{column}: ")?,
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}
