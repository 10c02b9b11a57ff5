//! The small parts of a statement: names, strings and punctuation.

use std::borrow::Cow;

use super::source::{Outcome, fault, offset_in, string_length};
use crate::syntax::{is_word_byte, word_length};

/// Whether a symbol of this name needs no quotes.
pub(crate) fn is_plain_name(name: &str) -> bool {
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        || name.strip_prefix('.').is_some_and(|rest| rest.starts_with(|c: char| !c.is_ascii_digit()));
    starts_well && name.is_ascii() && name.bytes().all(is_word_byte)
}

/// What is left of a statement. It never starts with a blank.
#[derive(Debug, Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub(super) rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { rest: text.trim_ascii_start() }
    }

    pub(super) fn peek(&self) -> Option<u8> {
        self.rest.bytes().next()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub(super) fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        *self = Self::new(rest);
        taken
    }

    pub(super) fn take_rest(&mut self) -> &'a str {
        self.take(self.rest.len())
    }

    /// What was read since `start`, an earlier `rest`.
    pub(super) fn since(&self, start: &'a str) -> &'a str {
        start[..offset_in(start, self.rest)].trim_ascii_end()
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        let found = self.rest.starts_with(token);
        if found {
            self.take(token.len());
        }
        found
    }

    pub(super) fn expect(&mut self, token: &str) -> Outcome<'a> {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    pub(super) fn end(&self) -> Outcome<'a> {
        if self.is_empty() { Ok(()) } else { fault(self.rest, "expected the end of the statement") }
    }

    pub(super) fn expected<T>(&self, what: &str) -> Outcome<'a, T> {
        let word = { *self }.word();
        let first = &self.rest[..self.rest.ceil_char_boundary(1)];
        fault(if word.is_empty() { first } else { word }, format!("expected {what}"))
    }

    /// A run of letters, digits and `_.$`, which may be empty.
    pub(super) fn word(&mut self) -> &'a str {
        self.take(word_length(self.rest))
    }

    /// The name of a symbol, plain or in quotes.
    pub(super) fn name(&mut self) -> Outcome<'a, Cow<'a, str>> {
        let start = *self;
        let name = match self.peek() {
            Some(b'"') => Cow::Owned(self.text()?),
            Some(b'0'..=b'9') => Cow::Borrowed(""),
            _ => Cow::Borrowed(self.word()),
        };
        if name.is_empty() || name.contains('\0') { start.expected("a name") } else { Ok(name) }
    }

    /// A string that is used as text.
    pub(super) fn text(&mut self) -> Outcome<'a, String> {
        Ok(String::from_utf8_lossy(&self.string()?).into_owned())
    }

    /// A string in double quotes, with C's escapes.
    pub(super) fn string(&mut self) -> Outcome<'a, Vec<u8>> {
        if self.peek() != Some(b'"') {
            return self.expected("a string");
        }
        let Some(length) = string_length(self.rest) else { return fault(self.rest, "the string has no closing quote") };
        unescape(&self.take(length)[1..length - 1])
    }

    /// A character in single quotes.
    pub(super) fn character(&mut self) -> Outcome<'a, u8> {
        let length = if self.rest.starts_with("'\\") { 4 } else { 3 };
        if self.rest.as_bytes().get(length - 1) == Some(&b'\'')
            && let [byte] = unescape(&self.rest[1..length - 1])?[..]
        {
            self.take(length);
            return Ok(byte);
        }
        self.expected("one character in single quotes")
    }
}

fn unescape(mut text: &str) -> Outcome<'_, Vec<u8>> {
    let mut bytes = Vec::with_capacity(text.len());
    while let Some((plain, escape)) = text.split_once('\\') {
        bytes.extend(plain.bytes());
        let number = |digits: &str, radix, most| {
            let digits = digits.chars().take(most).map_while(|digit| digit.to_digit(radix));
            digits.fold((0u8, 0), |(value, count), digit| (value.wrapping_mul(radix as u8) | digit as u8, count + 1))
        };
        let (byte, length) = match escape.as_bytes() {
            [b'0'..=b'7', ..] => number(escape, 8, 3),
            [b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit() => {
                let (byte, count) = number(&escape[1..], 16, usize::MAX);
                (byte, count + 1)
            }
            [b'b', ..] => (8, 1),
            [b'f', ..] => (12, 1),
            [b'n', ..] => (b'\n', 1),
            [b'r', ..] => (b'\r', 1),
            [b't', ..] => (b'\t', 1),
            [byte @ (b'"' | b'\'' | b'\\'), ..] => (*byte, 1),
            _ => return fault(&text[plain.len()..text.ceil_char_boundary(plain.len() + 2)], "unknown escape"),
        };
        bytes.push(byte);
        text = &escape[length..];
    }
    bytes.extend(text.bytes());
    Ok(bytes)
}
