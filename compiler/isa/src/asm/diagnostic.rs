//! What the assembler has to say about its input.

use std::fmt;
use std::ops::Range;

/// Whether a [`Diagnostic`] stops the output.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Severity {
    /// It does.
    Error,
    /// It does not.
    Warning,
}

/// A part of one line.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// The name of the file.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The line's text.
    pub text: String,
    /// Whether the line is a macro's, so that `text` has the arguments filled in.
    pub is_expanded: bool,
    /// The bytes of `text` that are meant.
    pub span: Range<usize>,
}

impl Position {
    /// The column, in characters from 1.
    pub fn column(&self) -> usize {
        self.text[..self.span.start].chars().count() + 1
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.file.is_empty() { "" } else { ":" };
        write!(f, "{}{separator}{}:{}", self.file, self.line, self.column())
    }
}

/// An error or a warning.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it stops the output.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// Where.
    pub position: Position,
    /// The macro calls and includes that led there, the innermost first. Of a long chain, only the ends are kept.
    pub callers: Vec<Position>,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = if self.severity == Severity::Error { "error" } else { "warning" };
        write!(f, "{}: {severity}: {}", self.position, self.message)?;
        self.callers.iter().try_for_each(|caller| write!(f, "\n{caller}: note: reached from here"))
    }
}

/// Everything that was found in a text with at least one error.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        self.0.iter().try_for_each(|diagnostic| write!(f, "{}{diagnostic}", std::mem::replace(&mut separator, "\n")))
    }
}
