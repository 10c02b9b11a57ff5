//! The operands of an instruction, each with its kind.

use std::borrow::Cow;

use super::{Id, Instruction, Module, Pattern, decode_number, decode_string, string_length};
use crate::grammar::rows::one;
use crate::{Category, Error, Kind, Op, OperandInfo, Quantity};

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
    /// What is left of the operands that are one word each and decide nothing. Most instructions have no others.
    plain: &'static [OperandInfo],
    /// Made when the first other operand is reached.
    tail: Option<Tail>,
}

/// The operands after the plain ones.
#[derive(Debug, Clone)]
struct Tail {
    pattern: Pattern,
    /// A string or a number needed more words than were left.
    cut_off: bool,
}

impl<'m, 'a> Operands<'m, 'a> {
    #[inline]
    pub(super) fn new(module: &'m Module<'a>, instruction: Instruction<'a>) -> Self {
        let plain = instruction.op().info().map_or(&[][..], |info| &info.operands[..usize::from(info.shape.plain)]);
        Self { module, instruction, index: 1, plain, tail: None }
    }

    /// Checks that the words and the operands end together, and says whether some words are of no known kind. The
    /// instruction has more words than its plain operands take.
    pub(super) fn check(self) -> Result<bool, Error> {
        let (module, instruction, op) = (self.module, self.instruction, self.instruction.op());
        let (mut tail, mut index) = (Tail::new(op), 1 + self.plain.len());
        while index < instruction.words().len() {
            match tail.next(module, instruction, index) {
                (operand, _) if operand.kind == Kind::Unknown => break,
                (_, length) => index += length,
            }
        }
        let extra = instruction.words().len() - index;
        let is_unknown = |operand: Operand| {
            matches!(operand.kind.category(), Category::Value | Category::Mask)
                && operand.kind.enumerants_in(operand.word()).any(|enumerant| enumerant.is_none())
        };
        let cause = match tail.pattern.next() {
            _ if tail.cut_off => format!("{op} ends inside a string or a number"),
            Some(missing) if missing.quantity == Quantity::One => format!("{op} ends before its {}", missing.title()),
            // An enumerant that the grammar lacks may have parameters.
            None if extra > 0 && !module.operands(instruction).any(is_unknown) => {
                format!("{op} has {extra} more words than its operands take")
            }
            _ => return Ok(extra > 0),
        };
        Err(Error::at_word(instruction.offset(), cause))
    }

    /// Kept apart, so that what is inlined into every loop over operands is a few instructions.
    #[inline(never)]
    fn next_of_tail(&mut self) -> Operand<'a> {
        let (instruction, index) = (self.instruction, self.index);
        let tail = self.tail.get_or_insert_with(|| Tail::new(instruction.op()));
        let (OperandInfo { kind, name, .. }, length) = tail.next(self.module, instruction, index);
        self.index += length;
        Operand { kind, words: &instruction.words()[index..index + length], name, index }
    }
}

impl Tail {
    #[inline]
    fn new(op: Op) -> Self {
        Self { pattern: Pattern::after_plain(op), cut_off: false }
    }

    /// The operand at the word `index`, and its length.
    #[inline(always)]
    fn next(&mut self, module: &Module, instruction: Instruction, index: usize) -> (OperandInfo, usize) {
        let Some(mut operand) = self.pattern.next() else { return (one(Kind::Unknown, ""), 1) };
        let (words, mut length) = (&instruction.words()[index..], 1);
        match operand.kind.category() {
            Category::Value | Category::Mask => self.pattern.follow_enumerant(operand, words[0]),
            Category::String => length = string_length(words).unwrap_or(usize::MAX),
            Category::Number => match module.literal_words(instruction) {
                Some(width) => length = width,
                None if instruction.op() == Op::Switch => {
                    operand.kind = Kind::Unknown;
                    self.pattern.give_up();
                }
                None => length = words.len(),
            },
            Category::ExtInstNumber => self.pattern.follow_extended(module.import(instruction.id(0)), words[0]),
            Category::SpecOpcode => self.pattern.follow_spec_opcode(words[0]),
            _ => {}
        }
        self.cut_off |= length > words.len();
        (operand, length.min(words.len()))
    }
}

impl<'a> Iterator for Operands<'_, 'a> {
    type Item = Operand<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let index = self.index;
        let word = self.instruction.words().get(index)?;
        let Some(&OperandInfo { kind, name, quantity, .. }) = self.plain.first() else {
            return Some(self.next_of_tail());
        };
        (self.index, self.plain) = (index + 1, &self.plain[usize::from(quantity != Quantity::Any)..]);
        Some(Operand { kind, words: std::slice::from_ref(word), name, index })
    }

    /// The same as a loop over `next`, but with its place in registers.
    #[inline]
    fn fold<B, F: FnMut(B, Self::Item) -> B>(mut self, mut folded: B, mut each: F) -> B {
        let (words, plain, mut index) = (self.instruction.words(), self.plain, self.index);
        if let Some(last) = plain.last() {
            let (first, most) = (index, if last.quantity == Quantity::Any { usize::MAX } else { index + plain.len() });
            while index < words.len().min(most) {
                let OperandInfo { kind, name, .. } = *plain.get(index - first).unwrap_or(last);
                folded = each(folded, Operand { kind, words: std::slice::from_ref(&words[index]), name, index });
                index += 1;
            }
        }
        self.index = index;
        while self.index < words.len() {
            folded = each(folded, self.next_of_tail());
        }
        folded
    }
}
