//! A view of one instruction's words.

use std::borrow::Cow;

use super::{Id, decode_string, string_length};
use crate::Op;

/// One instruction of a [`Module`](super::Module).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Instruction<'a> {
    words: &'a [u32],
    offset: u32,
    op: Op,
    results: u8,
}

impl<'a> Instruction<'a> {
    /// The instruction at `offset` of a module whose framing was checked.
    #[inline]
    pub(crate) fn new(module: &'a [u32], offset: usize) -> Self {
        let first = module[offset];
        let op = Op(first as u16);
        Self {
            words: &module[offset..offset + (first >> 16) as usize],
            offset: offset as u32,
            op,
            results: op.results(),
        }
    }

    /// Its opcode.
    #[inline]
    pub fn op(self) -> Op {
        self.op
    }

    /// Its offset in words from the start of the module.
    #[inline]
    pub fn offset(self) -> usize {
        self.offset as usize
    }

    /// All its words, from the one that holds the opcode.
    #[inline]
    pub fn words(self) -> &'a [u32] {
        self.words
    }

    /// The type of its result.
    #[inline]
    pub fn result_type(self) -> Option<Id> {
        (self.results == 2).then(|| Id(self.words[1]))
    }

    /// The id that it defines. An unknown opcode has none.
    #[inline]
    pub fn result(self) -> Option<Id> {
        (self.results != 0).then(|| Id(self.words[usize::from(self.results)]))
    }

    /// Its words after the opcode, the result type and the result. Those that the grammar requires are all there.
    #[inline]
    pub fn args(self) -> &'a [u32] {
        &self.words[1 + usize::from(self.results)..]
    }

    /// One of [`Self::args`], or 0 past their end.
    #[inline]
    pub fn arg(self, index: usize) -> u32 {
        self.words.get(1 + usize::from(self.results) + index).copied().unwrap_or(0)
    }

    /// One of [`Self::args`] as an id, or `%0` past their end.
    #[inline]
    pub fn id(self, index: usize) -> Id {
        Id(self.arg(index))
    }

    /// The string that starts at one of [`Self::args`], and the words after it.
    pub fn string(self, index: usize) -> (Cow<'a, str>, &'a [u32]) {
        let words = self.args_from(index);
        (decode_string(words), &words[string_length(words).unwrap_or(words.len())..])
    }

    /// [`Self::args`] from `index` on, or none past their end.
    #[inline]
    pub fn args_from(self, index: usize) -> &'a [u32] {
        self.args().get(index..).unwrap_or_default()
    }
}

/// The instructions of a [`Module`](super::Module), in order.
#[derive(Debug, Clone)]
pub struct Instructions<'a> {
    pub(super) words: &'a [u32],
    pub(super) offset: usize,
}

impl<'a> Iterator for Instructions<'a> {
    type Item = Instruction<'a>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let instruction = (self.offset < self.words.len()).then(|| Instruction::new(self.words, self.offset))?;
        self.offset += instruction.words.len();
        Some(instruction)
    }
}
