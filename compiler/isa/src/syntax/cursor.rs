//! A position in a line, and the tokens that can be read there.

use std::ops::RangeInclusive;

use super::failure::{Failure, Reason};
use super::{Expressions, Value};
use crate::Target;
use crate::inst::Usual;
use crate::tables::{Symbol, Symbols};

pub(super) type Parse<T> = Result<T, Failure>;

#[derive(Clone, Copy)]
pub(super) enum Number {
    Integer(i64),
    Float(f64),
    Deferred(u32),
}

pub(super) struct Cursor<'a> {
    pub text: &'a str,
    pub at: usize,
    pub target: Target,
    pub expressions: &'a mut dyn Expressions,
    /// Whether one was evaluated, so that the line may mean something else later.
    pub has_expression: bool,
}

const fn word_bytes() -> [bool; 256] {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = matches!(byte as u8, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'$' | 0x80..);
        byte += 1;
    }
    table
}

/// A one in each byte.
pub(super) const ONES: u64 = u64::MAX / 0xff;

static WORD_BYTES: [bool; 256] = word_bytes();

#[inline]
pub(crate) fn is_word_byte(byte: u8) -> bool {
    WORD_BYTES[usize::from(byte)]
}

/// The length of the run of letters, digits and `_.$` that a text starts with.
#[inline]
pub(crate) fn word_length(text: &str) -> usize {
    let mut length = 0;
    // Eight bytes at a time, as far as they are small letters, digits and underscores.
    while let Some(&bytes) = text.as_bytes()[length..].first_chunk() {
        let bytes = u64::from_le_bytes(bytes);
        let low = bytes & (ONES * 0x7f);
        let within =
            |first: u8, last: u8| (low + ONES * u64::from(0x80 - first)) & !(low + ONES * u64::from(0x7f - last));
        let others = !(within(b'a', b'z') | within(b'0', b'9') | within(b'_', b'_') | bytes) & (ONES * 0x80);
        if others != 0 {
            length += others.trailing_zeros() as usize / 8;
            break;
        }
        length += 8;
    }
    length + text.as_bytes()[length..].iter().take_while(|&&byte| is_word_byte(byte)).count()
}

/// The decimal number of one to four digits that some bytes start with, its length, and the byte after it. The number of
/// digits is too irregular to branch on.
#[inline(always)]
fn short_number(bytes: u64) -> Option<(u16, usize, u8)> {
    let digits = bytes ^ (ONES * u64::from(b'0'));
    let length = ((digits.wrapping_add(ONES * (0x80 - 10)) | digits) & (ONES * 0x80)).trailing_zeros() / 8;
    // A leading zero makes it octal.
    if length.wrapping_sub(1) >= 4 || bytes as u16 & 0xf0ff == 0x3030 && length > 1 {
        return None;
    }
    let padded = (digits as u32) << (32 - 8 * length);
    let pairs = (padded * 10 + (padded >> 8)) & 0x00ff_00ff;
    Some(((pairs.wrapping_mul(100) + (pairs >> 16)) as u16, length as usize, (bytes >> (8 * length)) as u8))
}

/// The eight bytes from an offset within a text on, the first lowest, with zeros past the end.
#[inline(always)]
pub(super) fn eight_bytes(text: &[u8], at: usize) -> u64 {
    match (text.get(at..).and_then(<[u8]>::first_chunk), text.last_chunk()) {
        (Some(&bytes), _) => u64::from_le_bytes(bytes),
        (None, Some(&last)) => u64::from_le_bytes(last).unbounded_shr(8 * (at + 8 - text.len()) as u32),
        (None, None) => text.iter().skip(at).rfold(0, |bytes, &byte| bytes << 8 | u64::from(byte)),
    }
}

/// A usual register in the usual spelling, such as `v1` or `s[2:3]`, and where it ends.
#[inline(always)]
pub(super) fn usual_register(text: &[u8], start: usize) -> Option<(Usual, usize)> {
    let bytes = eight_bytes(text, start);
    let is_vector = bytes as u8 == b'v';
    if !is_vector && bytes as u8 != b's' {
        return None;
    }
    if (bytes >> 8) as u8 != b'[' {
        let (index, length, _) = short_number(bytes >> 8).filter(|&(.., next)| !is_word_byte(next))?;
        return Some((Usual::new(is_vector, index.into(), 1)?, start + 1 + length));
    }
    let (first, length, b':') = short_number(bytes >> 16)? else { return None };
    let (last, last_length, b']') = short_number(eight_bytes(text, start + length + 3))? else { return None };
    let end = start + length + last_length + 4;
    // A half may follow, even after a blank.
    let is_whole = text[end..].trim_ascii_start().first() != Some(&b'.');
    Some((Usual::new(is_vector, first.into(), u32::from(last.checked_sub(first)?) + 1).filter(|_| is_whole)?, end))
}

impl<'a> Cursor<'a> {
    /// The byte at an offset, or 0 past the end.
    #[inline]
    pub(super) fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    /// Skips blanks, and gives the position of what follows.
    #[inline]
    pub(super) fn start(&mut self) -> usize {
        while self.text.as_bytes().get(self.at).is_some_and(|byte| *byte <= b' ' && byte.is_ascii_whitespace()) {
            self.at += 1;
        }
        self.at
    }

    /// Skips blanks, and a comma among them.
    #[inline]
    pub(super) fn skip_separator(&mut self) {
        if self.text.as_bytes().get(self.at..self.at + 2) == Some(b", ") {
            self.at += 2;
        } else if self.at < self.text.len() {
            self.eat(b',');
        }
    }

    #[inline]
    pub(super) fn peek(&mut self) -> u8 {
        let start = self.start();
        self.byte(start)
    }

    #[inline]
    pub(super) fn at_end(&mut self) -> bool {
        self.start() >= self.text.len()
    }

    #[inline]
    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        // Not `+= usize::from(found)`, which rustc 1.95 miscompiles when the caller branches on the result.
        if found {
            self.at += 1;
        }
        found
    }

    #[inline]
    pub(super) fn expect(&mut self, byte: u8) -> Parse<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.here(Reason::Punctuation(byte.into()))) }
    }

    /// The word that comes next, which may be empty.
    #[inline]
    pub(super) fn peek_word(&mut self) -> &'a str {
        let start = self.start();
        let length = self.text.as_bytes()[start..].iter().take_while(|&&byte| is_word_byte(byte)).count();
        &self.text[start..start + length]
    }

    #[inline]
    pub(super) fn word(&mut self) -> &'a str {
        let word = self.peek_word();
        self.at += word.len();
        word
    }

    #[inline(always)]
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        let start = self.start();
        let found =
            self.text.as_bytes()[start..].starts_with(word.as_bytes()) && !is_word_byte(self.byte(start + word.len()));
        if found {
            self.at += word.len();
        }
        found
    }

    /// Reads `name(`.
    #[inline(always)]
    pub(super) fn eat_call(&mut self, name: &str) -> bool {
        let start = self.at;
        let found = self.eat_word(name) && self.eat(b'(');
        if !found {
            self.at = start;
        }
        found
    }

    /// A failure of what was read since `start`.
    pub(super) fn since(&self, start: usize, reason: Reason) -> Failure {
        Failure { span: start..self.text[..self.at].trim_end().len().max(start), reason }
    }

    /// A failure of the token that comes next.
    pub(super) fn here(&mut self, reason: Reason) -> Failure {
        let length = self.peek_word().len().max(1);
        Failure { span: self.at..self.text.len().min(self.at + length), reason }
    }

    /// A number, or an expression. With `primary`, no binary operator is read.
    #[inline]
    pub(super) fn number(&mut self, primary: bool) -> Parse<Number> {
        let start = self.start();
        if let Some((value, length, next)) = short_number(eight_bytes(self.text.as_bytes(), start))
            && (matches!(next, b',' | b')' | b']' | b':') || start + length == self.text.len())
        {
            self.at += length;
            return Ok(Number::Integer(value.into()));
        }
        self.any_number(start, primary)
    }

    fn any_number(&mut self, start: usize, primary: bool) -> Parse<Number> {
        if let Some((number, end)) = self.plain_number(start) {
            let next = self.text.as_bytes()[end..].trim_ascii_start().first();
            let continues = !primary
                && matches!(next, Some(b'+' | b'-' | b'*' | b'/' | b'%' | b'<'..=b'>' | b'&' | b'|' | b'^' | b'!'));
            if !continues || matches!(number, Number::Float(_)) {
                self.at = end;
                return Ok(number);
            }
        }
        if matches!(self.byte(start), 0 | b',' | b')' | b']') {
            return Err(self.here(Reason::Expected("a number")));
        }
        self.has_expression = true;
        let (value, length) = self.expressions.evaluate(&self.text[start..], primary).map_err(|error| Failure {
            span: start + error.span.start..start + error.span.end,
            reason: Reason::Message(error.message),
        })?;
        self.at = self.text.ceil_char_boundary(start + length);
        Ok(match value {
            Value::Known(value) => Number::Integer(value),
            Value::Deferred(id) => Number::Deferred(id),
        })
    }

    /// A literal number with an optional minus, and where it ends.
    fn plain_number(&self, start: usize) -> Option<(Number, usize)> {
        let negative = self.byte(start) == b'-';
        let first = start + usize::from(negative);
        let (radix, digits) = match (self.byte(first), self.byte(first + 1)) {
            (b'0', b'x' | b'X') => (16, first + 2),
            (b'0', b'b' | b'B') => (2, first + 2),
            (b'0', b'0'..=b'9') => (8, first + 1),
            (b'0'..=b'9', _) | (b'.', b'0'..=b'9') => (10, first),
            _ => return None,
        };
        let (mut value, mut end) = (Some(0_u64), digits);
        while let Some(digit) = char::from(self.byte(end)).to_digit(radix) {
            value = value.and_then(|value| value.checked_mul(radix.into())?.checked_add(digit.into()));
            end += 1;
        }
        if !is_word_byte(self.byte(end)) {
            let value = value.filter(|_| end > digits)? as i64;
            return Some((Number::Integer(if negative { value.wrapping_neg() } else { value }), end));
        }
        let exponent = if radix == 16 { b'p' } else { b'e' };
        let is_sign =
            |at: usize| matches!(self.byte(at), b'+' | b'-') && self.byte(at - 1).to_ascii_lowercase() == exponent;
        while is_word_byte(self.byte(end)) || is_sign(end) {
            end += 1;
        }
        Some((Number::Float(crate::float::parse_f64(&self.text[start..end])?), end))
    }

    /// An integer that is known now.
    #[inline]
    pub(super) fn integer(&mut self) -> Parse<i64> {
        let start = self.start();
        match self.number(false)? {
            Number::Integer(value) => Ok(value),
            Number::Float(_) => Err(self.since(start, Reason::Expected("an integer"))),
            Number::Deferred(_) => Err(self.since(start, Reason::Expected("a value that is known here"))),
        }
    }

    #[inline]
    pub(super) fn integer_in(&mut self, range: RangeInclusive<i64>) -> Parse<i64> {
        let (start, value) = (self.start(), self.integer()?);
        if range.contains(&value) { Ok(value) } else { Err(self.since(start, Reason::Range(range))) }
    }

    /// One of some symbols, if it comes next.
    pub(super) fn eat_symbol(&mut self, symbols: Symbols) -> Option<&'static Symbol> {
        let symbol = symbols.named(self.peek_word(), self.target.processor)?;
        self.at += symbol.name.len();
        Some(symbol)
    }

    pub(super) fn symbol(&mut self, symbols: Symbols) -> Parse<&'static Symbol> {
        self.eat_symbol(symbols).ok_or_else(|| self.here(Reason::Symbol(symbols)))
    }

    /// One of some symbols, or an integer. A word that is neither is reported as a wrong symbol.
    pub(super) fn symbol_or_integer(&mut self, symbols: Symbols, range: RangeInclusive<i64>) -> Parse<i64> {
        if let Some(symbol) = self.eat_symbol(symbols) {
            return Ok(symbol.value.into());
        }
        let (start, wrong) = (self.start(), self.here(Reason::Symbol(symbols)));
        self.integer_in(range).map_err(|failure| if self.byte(start).is_ascii_alphabetic() { wrong } else { failure })
    }

    /// `[a, b, …]`, with each element packed above the one before.
    pub(super) fn packed_list(&mut self, lengths: RangeInclusive<u32>, bits: u32) -> Parse<(i64, u32)> {
        self.expect(b'[')?;
        let (mut value, mut length) = (0, 0);
        loop {
            value |= self.integer_in(0..=(1 << bits) - 1)? << (length * bits);
            length += 1;
            if length == *lengths.end() || length >= *lengths.start() && self.peek() != b',' {
                return self.expect(b']').map(|()| (value, length));
            }
            self.expect(b',')?;
        }
    }
}
