//! The crate's one error.

use std::fmt;
use std::ops::Range;

/// Where an [`Error`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Position {
    /// In nothing that has positions, such as the name of a target.
    None,
    /// At this offset, in words, from the start of a module.
    Word(usize),
    /// In assembly. Both count from 1, and the column counts characters.
    #[allow(missing_docs)]
    Text { line: usize, column: usize },
}

/// Why an input was refused, and where. A validator's warning has this type too.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Details {
    position: Position,
    message: String,
    instruction: Option<String>,
    operand: Option<Range<usize>>,
}

impl Error {
    #[cold]
    pub(crate) fn new(position: Position, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { position, message: message.to_string(), instruction: None, operand: None }))
    }

    pub(crate) fn at_word(offset: usize, message: impl fmt::Display) -> Self {
        Self::new(Position::Word(offset), message)
    }

    /// Where it is.
    pub fn position(&self) -> Position {
        self.0.position
    }

    /// Its cause, in one line without the position.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The instruction at fault, as assembly.
    pub fn instruction(&self) -> Option<&str> {
        self.0.instruction.as_deref()
    }

    /// The operand at fault, as a range of [`Self::instruction`].
    pub fn operand(&self) -> Option<Range<usize>> {
        self.0.operand.clone()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position() {
            Position::None => {}
            Position::Word(offset) => write!(f, "word {offset}: ")?,
            Position::Text { line, column } => write!(f, "{line}:{column}: ")?,
        }
        f.write_str(self.message())?;
        let Some(text) = self.instruction() else { return Ok(()) };
        write!(f, "\n  {text}")?;
        let Some(operand) = self.operand() else { return Ok(()) };
        let (indent, width) = (text[..operand.start].chars().count(), text[operand].chars().count());
        write!(f, "\n  {}{}", " ".repeat(indent), "^".repeat(width))
    }
}

impl std::error::Error for Error {}

/// "; did you mean X?" for the candidate nearest to `word`, or nothing if none is near.
pub(crate) fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let word: String = word.chars().take(100).flat_map(char::to_lowercase).collect();
    let distances = candidates.into_iter().map(|name| (strsim::osa_distance(&word, &name.to_lowercase()), name));
    match distances.min_by_key(|(distance, _)| *distance) {
        Some((distance, name)) if distance <= (word.len() / 3).max(1) => format!("; did you mean `{name}`?"),
        _ => String::new(),
    }
}

/// "A", "A or B", "A, B or C".
pub(crate) fn one_of(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    let mut items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} or {last}", items.join(", ")) }
}
