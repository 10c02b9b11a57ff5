//! The operands of an instruction, each with its kind.

use std::borrow::Cow;

use super::{Id, Instruction, Module, Pattern, decode_number, decode_string, string_length};
use crate::{Category, Error, Kind, Op, Quantity};

/// One operand of an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operand<'a> {
    /// Its kind, which is never a pair.
    pub kind: Kind,
    /// Its words: one, but for strings and wide numbers.
    pub words: &'a [u32],
    /// Its name in the specification, or nothing.
    pub name: &'static str,
    /// The place of its first word in [`Instruction::words`].
    pub index: usize,
}

impl<'a> Operand<'a> {
    /// Its first word.
    #[inline]
    pub fn word(self) -> u32 {
        self.words[0]
    }

    /// The id that it uses, if it is any id but the result.
    #[inline]
    pub fn id(self) -> Option<Id> {
        self.kind.is_id().then(|| Id(self.word()))
    }

    /// Its words as a string.
    pub fn string(self) -> Cow<'a, str> {
        decode_string(self.words)
    }

    /// Its first two words as a number.
    #[inline]
    pub fn number(self) -> u64 {
        decode_number(self.words)
    }
}

/// The iterator of [`Module::operands`].
#[derive(Debug, Clone)]
pub struct Operands<'m, 'a> {
    module: &'m Module<'a>,
    instruction: Instruction<'a>,
    index: usize,
    pattern: Pattern,
    /// A string or a number needed more words than were left.
    cut_off: bool,
}

impl<'m, 'a> Operands<'m, 'a> {
    #[inline]
    pub(super) fn new(module: &'m Module<'a>, instruction: Instruction<'a>) -> Self {
        Self { module, instruction, index: 1, pattern: Pattern::new(instruction.op()), cut_off: false }
    }

    /// Checks that the words and the operands end together, and says whether some words are of no known kind.
    pub(super) fn check(mut self) -> Result<bool, Error> {
        let (op, offset) = (self.instruction.op(), self.instruction.offset());
        let (mut known_words, mut unknown_enumerant) = (1, false);
        for operand in self.by_ref() {
            if operand.kind == Kind::Unknown {
                break;
            }
            known_words += operand.words.len();
            unknown_enumerant |= matches!(operand.kind.category(), Category::Value | Category::Mask)
                && operand.kind.enumerants_in(operand.word()).any(|enumerant| enumerant.is_none());
        }
        let extra = self.instruction.words().len() - known_words;
        let cause = match self.pattern.next() {
            _ if self.cut_off => format!("{op} ends inside a string or a number"),
            Some(missing) if missing.quantity == Quantity::One => format!("{op} ends before its {}", missing.title()),
            // An enumerant that the grammar lacks may have parameters.
            None if extra > 0 && !unknown_enumerant => format!("{op} has {extra} more words than its operands take"),
            _ => return Ok(extra > 0),
        };
        Err(Error::at_word(offset, cause))
    }

    /// The length of an operand that may be long or may decide what follows it.
    fn irregular(&mut self, kind: &mut Kind, words: &[u32]) -> usize {
        let length = match kind.category() {
            Category::String => string_length(words).unwrap_or(usize::MAX),
            Category::Number => self.module.literal_words(self.instruction).unwrap_or_else(|| {
                if self.instruction.op() == Op::Switch {
                    *kind = Kind::Unknown;
                    self.pattern.give_up();
                    return 1;
                }
                words.len()
            }),
            Category::ExtInstNumber => {
                self.pattern.follow_extended(self.module.import(self.instruction.id(0)), words[0]);
                1
            }
            _ => {
                self.pattern.follow_spec_opcode(words[0]);
                1
            }
        };
        self.cut_off |= length > words.len();
        length.min(words.len())
    }
}

impl<'a> Iterator for Operands<'_, 'a> {
    type Item = Operand<'a>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let index = self.index;
        let words = &self.instruction.words()[index..];
        let first = *words.first()?;
        let (mut kind, mut name, mut length) = (Kind::Unknown, "", 1);
        if let Some(operand) = self.pattern.next() {
            (kind, name) = (operand.kind, operand.name);
            match kind.category() {
                Category::Value | Category::Mask => self.pattern.follow_enumerant(operand, first),
                Category::String | Category::Number | Category::ExtInstNumber | Category::SpecOpcode => {
                    length = self.irregular(&mut kind, words);
                }
                _ => {}
            }
        }
        self.index += length;
        Some(Operand { kind, words: &words[..length], name, index })
    }
}
