//! What the compiler tells its user, as data.

use std::fmt;

use serde::Serialize;

/// How much a [`Diagnostic`] matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The input was refused.
    Error,
    /// The input was accepted.
    Warning,
}

/// A place in a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Position {
    /// A place in text. Both numbers count from 1.
    Text {
        /// The line.
        line: u32,
        /// The character in it, if that is known.
        column: Option<u32>,
    },
    /// A place in a SPIR-V binary.
    Word {
        /// How many words come before it.
        word: u64,
    },
    /// A place in any other binary.
    Byte {
        /// How many bytes come before it.
        byte: u64,
    },
}

impl Position {
    /// A line and a column, of which 0 means unknown.
    pub fn text(line: u32, column: u32) -> Self {
        Self::Text { line, column: (column > 0).then_some(column) }
    }
}

/// One error or warning.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How much it matters.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// The name of the [`Source`](crate::Source) at fault, or of a file that it includes or was made from.
    pub file: Option<String>,
    /// Where in that file.
    #[serde(flatten)]
    pub position: Option<Position>,
    /// Context, and what would help.
    pub notes: Vec<String>,
}

impl Diagnostic {
    /// An error that has no place yet.
    pub fn error(message: impl fmt::Display) -> Self {
        Self { severity: Severity::Error, message: message.to_string(), file: None, position: None, notes: Vec::new() }
    }

    /// A warning that has no place yet.
    pub fn warning(message: impl fmt::Display) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// Names the file, unless one is named already.
    #[must_use]
    pub fn in_file(mut self, file: &str) -> Self {
        self.file.get_or_insert_with(|| file.to_owned());
        self
    }

    /// Gives the place in the file.
    #[must_use]
    pub fn at(self, position: impl Into<Option<Position>>) -> Self {
        Self { position: position.into(), ..self }
    }

    /// Drops a place in a SPIR-V binary, and keeps any other.
    pub(crate) fn without_word(self) -> Self {
        Self { position: self.position.filter(|position| !matches!(position, Position::Word { .. })), ..self }
    }

    /// Adds a note.
    #[must_use]
    pub fn with_note(mut self, note: impl fmt::Display) -> Self {
        self.notes.push(note.to_string());
        self
    }

    /// The file and the position, as in `sky.frag:3:14`.
    pub fn place(&self) -> Option<String> {
        let file = self.file.as_deref()?;
        Some(match self.position {
            Some(Position::Text { line, column: Some(column) }) => format!("{file}:{line}:{column}"),
            Some(Position::Text { line, column: None }) => format!("{file}:{line}"),
            Some(Position::Word { word }) => format!("{file}, word {word}"),
            Some(Position::Byte { byte }) => format!("{file}, byte {byte:#x}"),
            None => file.to_owned(),
        })
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = self.place() {
            write!(f, "{place}: ")?;
        }
        let severity = if self.severity == Severity::Error { "error" } else { "warning" };
        write!(f, "{severity}: {}", self.message)?;
        self.notes.iter().try_for_each(|note| write!(f, "\n  note: {note}"))
    }
}

/// A refusal: at least one error, with any warnings that came with it.
///
/// ```
/// use opsmith::{Module, Position, Source};
///
/// let source = Source::new("a.ll", "define void @f() {\n  ret i32\n}");
/// let error = Module::read(&source, &Default::default()).unwrap_err();
/// let first = &error.diagnostics()[0];
/// assert_eq!((first.file.as_deref(), first.position), (Some("a.ll"), Some(Position::text(3, 1))));
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    diagnostics: Vec<Diagnostic>,
}

/// The result of anything that may refuse its input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The diagnostics, in the order in which they were found.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Names the file in the diagnostics that name none.
    #[must_use]
    pub fn in_file(self, file: &str) -> Self {
        self.diagnostics.into_iter().map(|diagnostic| diagnostic.in_file(file)).collect()
    }
}

impl<D: Into<Diagnostic>> From<D> for Error {
    fn from(diagnostic: D) -> Self {
        Self { diagnostics: vec![diagnostic.into()] }
    }
}

impl<D: Into<Diagnostic>> FromIterator<D> for Error {
    fn from_iter<I: IntoIterator<Item = D>>(diagnostics: I) -> Self {
        Self { diagnostics: diagnostics.into_iter().map(Into::into).collect() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.diagnostics.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Error {}
