//! The one error of the generator: a place in a file, and a cause.

use std::fmt;
use std::path::PathBuf;

/// The result of reading, checking or emitting.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A fault in a table, an overlay or a rule.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    path: PathBuf,
    line: Option<usize>,
    cause: String,
}

impl Error {
    /// A fault of a file as a whole.
    pub fn in_file(path: impl Into<PathBuf>, cause: impl fmt::Display) -> Self {
        Self { path: path.into(), line: None, cause: cause.to_string() }
    }

    /// A fault on a line, counted from 1.
    pub fn at(path: impl Into<PathBuf>, line: usize, cause: impl fmt::Display) -> Self {
        Self { line: Some(line), ..Self::in_file(path, cause) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", self.cause)
    }
}
