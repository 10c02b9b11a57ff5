//! What is wrong with a program, and where.

use std::fmt;

use super::group::SLOT_NAMES;

/// A place in a program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Location {
    /// The control flow instruction with this index.
    Cf(usize),
    /// A fetch of its clause.
    Fetch(usize, usize),
    /// A group of its clause, and perhaps a slot of that.
    Group(usize, usize, Option<usize>),
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Cf(cf) => write!(f, "instruction {cf}"),
            Self::Fetch(cf, fetch) => write!(f, "instruction {cf}, fetch {fetch}"),
            Self::Group(cf, group, None) => write!(f, "instruction {cf}, group {group}"),
            Self::Group(cf, group, Some(slot)) => {
                write!(f, "instruction {cf}, group {group}, slot {}", SLOT_NAMES[slot])
            }
        }
    }
}

/// A fault of a program or of its file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", .location.map(|location| format!("{location}: ")).unwrap_or_default())]
#[non_exhaustive]
pub struct Error {
    /// Where it is, if in the code.
    pub location: Option<Location>,
    /// What it is.
    pub message: String,
}

impl Error {
    pub(super) fn new(message: impl ToString) -> Self {
        Self { location: None, message: message.to_string() }
    }
}

impl Location {
    pub(super) fn error(self, message: impl ToString) -> Error {
        Error { location: Some(self), message: message.to_string() }
    }
}
