//! The operand types of the typed decoders and of the builder, and how each is read and written.

use std::fmt;
use std::marker::PhantomData;
use std::ops::BitOr;

use crate::binary::{decode_number, decode_string, string_bytes, string_length};
use crate::grammar::bits;
use crate::{Category, ExtSet, Id, Instruction, Kind, Module, Op, OperandInfo, Quantity, encode_string};

/// An operand that is one word.
pub trait Word: Copy {
    const KIND: Kind;
    fn from_word(word: u32) -> Self;
    fn to_word(self) -> u32;
}

/// An operand that is a set of bits.
pub trait Mask: Word {}

macro_rules! word {
    ($type:ty, $kind:ident, $from:expr, $to:expr) => {
        impl Word for $type {
            const KIND: Kind = Kind::$kind;

            #[inline]
            fn from_word(word: u32) -> Self {
                $from(word)
            }

            #[inline]
            fn to_word(self) -> u32 {
                $to(self)
            }
        }
    };
}
word!(u32, LiteralInteger, u32::from, u32::from);
word!(f32, LiteralInteger, f32::from_bits, f32::to_bits);
word!(Id, IdRef, Id, |id: Id| id.0);
word!(Op, LiteralSpecConstantOpInteger, |word| Op(word as u16), |op: Op| u32::from(op.0));

/// A literal string in a module.
#[derive(Clone, Copy)]
pub struct Text<'a>(&'a [u32]);

impl PartialEq<str> for Text<'_> {
    fn eq(&self, other: &str) -> bool {
        string_bytes(self.0).eq(other.bytes())
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&decode_string(self.0))
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        decode_string(self.0).fmt(f)
    }
}

/// The words of a literal that is as wide as its type, lowest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Number<'a>(pub &'a [u32]);

impl Number<'_> {
    /// Its low 64 bits.
    pub fn bits(self) -> u64 {
        decode_number(self.0)
    }
}

/// An enumerant or a mask in a module, with the words of its parameters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Parameterized<'a, T> {
    /// The enumerant or the mask.
    pub value: T,
    /// The words of its parameters. A mask has those of its lowest bit first.
    pub parameters: &'a [u32],
}

impl<'a, T: Mask> Parameterized<'a, T> {
    /// The parameters of one bit, if it is set.
    pub fn parameters_of(self, bit: T) -> Option<&'a [u32]> {
        let (mask, bit) = (self.value.to_word(), bit.to_word());
        let lower = parameter_words(T::KIND, mask & bit.wrapping_sub(1), self.parameters);
        let rest = &self.parameters[lower..];
        (mask & bit != 0).then(|| &rest[..parameter_words(T::KIND, bit, rest)])
    }
}

/// An enumerant or a mask with its parameters, for the builder: `Decoration::binding(3)`, or
/// `ImageOperands::const_offset(offset) | ImageOperands::grad(dx, dy)`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct With<T> {
    value: T,
    parameters: Vec<u32>,
}

impl<T: Word> With<T> {
    /// Any value, with the words of its parameters.
    pub fn new(value: T, parameters: &[u32]) -> Self {
        Self { value, parameters: parameters.to_vec() }
    }

    pub(crate) fn encode(value: T, operands: &[&dyn Encode]) -> Self {
        let mut parameters = Vec::new();
        operands.iter().for_each(|operand| operand.encode(&mut parameters));
        Self { value, parameters }
    }
}

impl<T: Word> From<T> for With<T> {
    fn from(value: T) -> Self {
        Self::new(value, &[])
    }
}

impl<T: Word> From<Parameterized<'_, T>> for With<T> {
    fn from(decoded: Parameterized<'_, T>) -> Self {
        Self::new(decoded.value, decoded.parameters)
    }
}

/// Joins two masks, and puts their parameters in the order of their bits. A bit that both have keeps the right one's.
impl<T: Mask, R: Into<With<T>>> BitOr<R> for With<T> {
    type Output = Self;

    fn bitor(self, other: R) -> Self {
        let other = other.into();
        let mask = self.value.to_word() | other.value.to_word();
        let [left, right] =
            [&self, &other].map(|side| Parameterized { value: side.value, parameters: &side.parameters });
        let parameters =
            bits(mask).map(T::from_word).flat_map(|bit| right.parameters_of(bit).or(left.parameters_of(bit)));
        Self { value: T::from_word(mask), parameters: parameters.flatten().copied().collect() }
    }
}

/// How many of `words` are the parameters of `value`.
fn parameter_words(kind: Kind, value: u32, words: &[u32]) -> usize {
    let mut used = 0;
    for enumerant in kind.enumerants_in(value) {
        let Some(enumerant) = enumerant else { return words.len() };
        for OperandInfo { kind, quantity, .. } in enumerant.parameters {
            let rest = &words[used..];
            used += match kind.category() {
                _ if *quantity == Quantity::Any => rest.len(),
                Category::String => string_length(rest).unwrap_or(rest.len()),
                _ => kind.bases().len().max(1).min(rest.len()),
            };
        }
    }
    used
}

/// An operand that repeats to the end of its instruction.
#[derive(Clone, Copy)]
pub struct List<'a, T>(Reader<'a>, PhantomData<T>);

impl<'a, T: Decode<'a>> List<'a, T> {
    /// The words of all its items.
    pub fn words(self) -> &'a [u32] {
        self.0.words
    }

    /// Its items.
    pub fn iter(mut self) -> impl Iterator<Item = T> + use<'a, T> {
        std::iter::from_fn(move || self.0.read())
    }
}

impl<'a, T: Decode<'a> + Copy + fmt::Debug> fmt::Debug for List<'a, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// The operands that are still to be decoded.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    words: &'a [u32],
    number_words: usize,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(module: &Module<'a>, instruction: Instruction<'a>) -> Self {
        // A constant's number is all that is left of it.
        let cases = (instruction.op() == Op::Switch).then(|| module.literal_words(instruction).unwrap_or(1));
        Self { words: &instruction.words()[1..], number_words: cases.unwrap_or(usize::MAX) }
    }

    pub(crate) fn extended(module: &Module<'a>, instruction: Instruction<'a>, set: ExtSet) -> Option<(u32, Self)> {
        let matches = instruction.op().is_ext_inst() && module.ext_set(instruction.id(0)) == Some(set);
        matches.then(|| (instruction.arg(1), Self { words: instruction.args_from(2), number_words: usize::MAX }))
    }

    #[inline]
    pub(crate) fn read<T: Decode<'a>>(&mut self) -> T {
        T::decode(self)
    }

    pub(crate) fn rest(&mut self) -> &'a [u32] {
        self.take(usize::MAX)
    }

    #[inline]
    fn take(&mut self, count: usize) -> &'a [u32] {
        let taken;
        (taken, self.words) = self.words.split_at(count.min(self.words.len()));
        taken
    }
}

/// A field of a decoded instruction.
pub trait Decode<'a> {
    fn decode(reader: &mut Reader<'a>) -> Self;
}

impl<'a, T: Word> Decode<'a> for T {
    #[inline]
    fn decode(reader: &mut Reader<'a>) -> Self {
        T::from_word(reader.take(1).first().copied().unwrap_or(0))
    }
}

impl<'a> Decode<'a> for Text<'a> {
    fn decode(reader: &mut Reader<'a>) -> Self {
        Self(reader.take(string_length(reader.words).unwrap_or(usize::MAX)))
    }
}

impl<'a> Decode<'a> for Number<'a> {
    fn decode(reader: &mut Reader<'a>) -> Self {
        Self(reader.take(reader.number_words))
    }
}

impl<'a, T: Word> Decode<'a> for Parameterized<'a, T> {
    fn decode(reader: &mut Reader<'a>) -> Self {
        let value: T = reader.read();
        Self { value, parameters: reader.take(parameter_words(T::KIND, value.to_word(), reader.words)) }
    }
}

impl<'a, A: Decode<'a>, B: Decode<'a>> Decode<'a> for (A, B) {
    fn decode(reader: &mut Reader<'a>) -> Self {
        (reader.read(), reader.read())
    }
}

impl<'a, T: Decode<'a>> Decode<'a> for Option<T> {
    fn decode(reader: &mut Reader<'a>) -> Self {
        (!reader.words.is_empty()).then(|| reader.read())
    }
}

impl<'a, T> Decode<'a> for List<'a, T> {
    fn decode(reader: &mut Reader<'a>) -> Self {
        Self(Reader { words: reader.rest(), ..*reader }, PhantomData)
    }
}

/// An argument of a builder's method.
pub(crate) trait Encode {
    fn encode(&self, out: &mut Vec<u32>);
}

impl<T: Word> Encode for T {
    fn encode(&self, out: &mut Vec<u32>) {
        out.push(self.to_word());
    }
}

impl Encode for &str {
    fn encode(&self, out: &mut Vec<u32>) {
        encode_string(out, self);
    }
}

impl<T: Word> Encode for With<T> {
    fn encode(&self, out: &mut Vec<u32>) {
        out.push(self.value.to_word());
        out.extend_from_slice(&self.parameters);
    }
}

impl<A: Word, B: Word> Encode for (A, B) {
    fn encode(&self, out: &mut Vec<u32>) {
        out.extend([self.0.to_word(), self.1.to_word()]);
    }
}

impl<T: Encode> Encode for &[T] {
    fn encode(&self, out: &mut Vec<u32>) {
        self.iter().for_each(|item| item.encode(out));
    }
}

impl Encode for Vec<u32> {
    fn encode(&self, out: &mut Vec<u32>) {
        out.extend_from_slice(self);
    }
}
