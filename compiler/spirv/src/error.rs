//! The crate's one error.

use std::fmt;
use std::ops::Range;

use crate::text::{Names, excerpt};
use crate::{Id, Instruction, Module, SourceMap};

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
    /// The message with ids as numbers, and how many words after the position the operand at fault is.
    original: Option<(String, usize)>,
}

impl Error {
    #[cold]
    pub(crate) fn new(position: Position, message: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            position,
            message: message.to_string(),
            instruction: None,
            operand: None,
            original: None,
        }))
    }

    pub(crate) fn at_word(offset: usize, message: impl fmt::Display) -> Self {
        Self::new(Position::Word(offset), message)
    }

    /// An error in the operand at `word` of `instruction`, or in all of it for 0. Ids in `message` get their names.
    pub(crate) fn about<'a>(
        module: &Module<'a>,
        names: &Names,
        instruction: Instruction<'a>,
        word: usize,
        message: String,
    ) -> Self {
        let name = |id| {
            let mut name = vec![b'%'];
            names.write(id, &mut name);
            String::from_utf8(name).ok()
        };
        let mut error = Self::at_word(instruction.offset(), rename_ids(&message, name));
        let (text, operand) = excerpt(module, names, instruction, word);
        (error.0.instruction, error.0.operand, error.0.original) = (Some(text), operand, Some((message, word)));
        error
    }

    /// The same error at its place in the assembly that the module came from, with that text's names for ids.
    pub fn in_source(mut self, map: &SourceMap) -> Self {
        let Position::Word(offset) = self.0.position else { return self };
        let (message, word) = self.0.original.take().unwrap_or_else(|| (self.0.message.clone(), 0));
        if let Some((line, token)) = map.excerpt(offset + word).filter(|_| offset >= crate::binary::HEADER_WORDS) {
            self.0.position = map.position(offset + word);
            self.0.message = rename_ids(&message, |id| map.name(id).map(str::to_owned));
            (self.0.instruction, self.0.operand) = (Some(line.to_owned()), (word != 0).then_some(token));
        }
        self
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

fn rename_ids(message: &str, name: impl Fn(Id) -> Option<String>) -> String {
    let mut pieces = message.split('%');
    let mut renamed = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &piece[..piece.len() - rest.len()];
        renamed += &digits.parse().ok().and_then(|number| name(Id(number))).unwrap_or_else(|| format!("%{digits}"));
        renamed += rest;
    }
    renamed
}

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
