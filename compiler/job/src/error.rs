//! Why a job, a scene or a pipeline was refused.

use std::fmt;

/// Why a job, a scene or a pipeline was refused.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// The cause, without the position.
    pub message: String,
    /// The line and the column in characters, both counted from 1, if it came from text.
    pub position: Option<(usize, usize)>,
}

impl Error {
    pub(crate) fn new(message: String) -> Self {
        Self { message, position: None }
    }

    pub(crate) fn of_argument(self, index: usize) -> Self {
        Self { message: format!("argument {index}: {}", self.message), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((line, column)) = self.position {
            write!(f, "line {line}, column {column}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
