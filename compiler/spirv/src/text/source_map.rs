//! From the words of an assembled module back to its text.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::lexer::token_at;
use crate::{Id, Position};

/// Where in its assembly each word of a module came from.
#[derive(Debug, Clone, Default)]
pub struct SourceMap {
    pub(super) text: String,
    /// The offset of each word's token. That of an instruction's first word is the start of the instruction.
    pub(super) tokens: Vec<usize>,
    /// The offset of each id's first token.
    pub(super) ids: FxHashMap<Id, usize>,
    pub(super) line_starts: Vec<usize>,
}

impl SourceMap {
    /// The position of the word at `offset` of the module.
    pub fn position(&self, offset: usize) -> Position {
        let Some(&token) = self.tokens.get(offset) else { return Position::None };
        let line = self.line_starts.partition_point(|start| *start <= token);
        Position::Text { line, column: 1 + self.text[self.line_starts[line - 1]..token].chars().count() }
    }

    /// The name that the text gave `id`, with its `%`.
    pub fn name(&self, id: Id) -> Option<&str> {
        self.ids.get(&id).map(|offset| token_at(&self.text, *offset).text)
    }

    /// The line of the word at `offset` of the module, and its token's place in it.
    pub(crate) fn excerpt(&self, offset: usize) -> Option<(&str, Range<usize>)> {
        let token = token_at(&self.text, *self.tokens.get(offset)?);
        let before = self.text[..token.offset].rsplit('\n').next()?.trim_start();
        let line = self.text[token.offset - before.len()..].lines().next()?;
        Some((line, before.len()..line.len().min(before.len() + token.text.len())))
    }
}

pub(super) fn position(text: &str, offset: usize) -> Position {
    let before = &text[..offset];
    let column = before.rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}').chars().count();
    Position::Text { line: 1 + before.matches('\n').count(), column: 1 + column }
}
