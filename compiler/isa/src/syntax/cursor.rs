//! A position in a line, and the tokens that can be read there.

use std::ops::RangeInclusive;

use super::failure::{Failure, Reason};
use super::{Expressions, Value};
use crate::Target;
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
}

const fn word_bytes() -> [bool; 256] {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = matches!(byte as u8, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'$' | 0x80..);
        byte += 1;
    }
    table
}

static WORD_BYTES: [bool; 256] = word_bytes();

#[inline]
pub(super) fn is_word_byte(byte: u8) -> bool {
    WORD_BYTES[usize::from(byte)]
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
        while self.byte(self.at).is_ascii_whitespace() {
            self.at += 1;
        }
        self.at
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

    pub(super) fn expect(&mut self, byte: u8) -> Parse<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.here(Reason::Punctuation(byte.into()))) }
    }

    /// The word that comes next, which may be empty.
    #[inline]
    pub(super) fn peek_word(&mut self) -> &'a str {
        let (start, mut end) = (self.start(), self.at);
        while is_word_byte(self.byte(end)) {
            end += 1;
        }
        &self.text[start..end]
    }

    #[inline]
    pub(super) fn word(&mut self) -> &'a str {
        let word = self.peek_word();
        self.at += word.len();
        word
    }

    #[inline]
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        let start = self.start();
        let found =
            self.text.as_bytes()[start..].starts_with(word.as_bytes()) && !is_word_byte(self.byte(start + word.len()));
        self.at += if found { word.len() } else { 0 };
        found
    }

    /// Reads `name(`.
    #[inline]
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
    pub(super) fn number(&mut self, primary: bool) -> Parse<Number> {
        let start = self.start();
        if let Some((number, end)) = self.plain_number(start) {
            let next = self.text.as_bytes()[end..].trim_ascii_start().first();
            let continues = !primary && next.is_some_and(|byte| b"+-*/%<>&|^!=".contains(byte));
            if !continues || matches!(number, Number::Float(_)) {
                self.at = end;
                return Ok(number);
            }
        }
        if matches!(self.byte(start), 0 | b',' | b')' | b']') {
            return Err(self.here(Reason::Expected("a number")));
        }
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
        while is_word_byte(self.byte(end)) || matches!((self.byte(end - 1), self.byte(end)), (b'e' | b'E', b'+' | b'-'))
        {
            end += 1;
        }
        Some((Number::Float(self.text[start..end].parse().ok()?), end))
    }

    /// An integer that is known now.
    pub(super) fn integer(&mut self) -> Parse<i64> {
        let start = self.start();
        match self.number(false)? {
            Number::Integer(value) => Ok(value),
            Number::Float(_) => Err(self.since(start, Reason::Expected("an integer"))),
            Number::Deferred(_) => Err(self.since(start, Reason::Expected("a value that is known here"))),
        }
    }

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
