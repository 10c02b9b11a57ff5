//! Text that is being printed.

use std::fmt;

use crate::inst::Usual;

/// A `String` that takes short pieces faster: as a whole word of bytes, of which it keeps some.
#[derive(Default)]
pub(crate) struct Text(Vec<u8>);

/// Up to seven ASCII characters, the first in the lowest byte, and their number in the highest.
#[derive(Clone, Copy)]
pub(super) struct Short(u64);

impl Short {
    pub(super) const fn new(text: &str) -> Self {
        let mut bytes = [0, 0, 0, 0, 0, 0, 0, text.len() as u8];
        bytes.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        Self(u64::from_le_bytes(bytes))
    }

    /// The digits of a small number, such as that of a register.
    #[inline]
    pub(super) fn number(value: usize) -> Option<Self> {
        NUMBERS.get(value).copied()
    }

    #[inline]
    const fn after(self, first: u8) -> Self {
        Self::join(Self(1 << 56 | first as u64), self)
    }

    /// The two together must fit.
    #[inline]
    pub(super) const fn join(self, other: Self) -> Self {
        Self(self.0 + (other.0 & 0xff << 56) + (other.0 << 8 >> 8 << (self.0 >> 56 << 3)))
    }

    /// The name of the first of some registers, such as `v12`.
    #[inline]
    pub(super) fn register(register: Usual) -> Self {
        REGISTERS[register.code() as usize]
    }
}

static REGISTERS: [Short; Usual::CODES] = {
    let (mut names, mut code) = ([Short(0); Usual::CODES], 0);
    while code < names.len() {
        names[code] = NUMBERS[code % (Usual::CODES / 2)].after(if code < Usual::CODES / 2 { b's' } else { b'v' });
        code += 1;
    }
    names
};

static NUMBERS: [Short; 512] = {
    let (mut numbers, mut value) = ([Short(0); 512], 0);
    while value < numbers.len() {
        let mut rest = value;
        while rest > 0 || numbers[value].0 == 0 {
            (numbers[value], rest) = (numbers[value].after(b'0' + (rest % 10) as u8), rest / 10);
        }
        value += 1;
    }
    numbers
};

impl Text {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn reserve(&mut self, bytes: usize) {
        self.0.reserve(bytes);
    }

    /// Appends an ASCII character.
    #[inline]
    pub(crate) fn push(&mut self, character: char) {
        self.0.push(character as u8);
    }

    #[inline(always)]
    pub(crate) fn push_str(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
    }

    #[inline(always)]
    pub(crate) fn extend<const N: usize>(&mut self, texts: [&str; N]) {
        for text in texts {
            self.push_str(text);
        }
    }

    #[inline(always)]
    pub(super) fn push_short(&mut self, Short(word): Short) {
        self.push_some(word.to_le_bytes(), (word >> 56) as usize);
    }

    #[inline(always)]
    fn push_some(&mut self, bytes: [u8; 8], count: usize) {
        let end = self.0.len() + count;
        self.0.extend_from_slice(&bytes);
        self.0.truncate(end);
    }

    /// Appends a part of itself.
    #[inline]
    pub(crate) fn repeat(&mut self, part: std::ops::Range<usize>) {
        self.0.extend_from_within(part);
    }

    /// Cuts it back to a length that it had.
    #[inline]
    pub(crate) fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }

    /// Takes a blank from its end, if there is one.
    #[inline]
    pub(super) fn trim_blank(&mut self) {
        self.0.pop_if(|&mut last| last == b' ');
    }

    /// Puts each stretch of `extra` at its position, in place. The positions and the stretches' ends both ascend, and
    /// the stretches follow each other.
    pub(crate) fn interleave(&mut self, extra: &Self, positions_and_ends: &[(usize, usize)]) {
        let mut unmoved = self.len();
        self.0.resize(unmoved + extra.len(), 0);
        for (index, &(position, end)) in positions_and_ends.iter().enumerate().rev() {
            let start = index.checked_sub(1).map_or(0, |before| positions_and_ends[before].1);
            self.0.copy_within(position..unmoved, position + end);
            self.0[position + start..position + end].copy_from_slice(&extra.0[start..end]);
            unmoved = position;
        }
    }

    pub(crate) fn into_string(self) -> String {
        String::from_utf8(self.0).expect("it was only ever cut between characters")
    }

    #[inline]
    pub(crate) fn decimal(&mut self, value: i64) {
        match Short::number(value as usize) {
            Some(digits) => self.push_short(digits),
            None => self.long_decimal(value),
        }
    }

    fn long_decimal(&mut self, value: i64) {
        if value < 0 {
            self.push('-');
        }
        let (start, mut rest) = (self.len(), value.unsigned_abs());
        while rest > 0 {
            self.0.push(b'0' + (rest % 10) as u8);
            rest /= 10;
        }
        self.0[start..].reverse();
    }

    #[inline]
    pub(crate) fn hex(&mut self, value: u64) {
        self.push_str("0x");
        self.hex_digits(value);
    }

    pub(crate) fn hex_digits(&mut self, value: u64) {
        for position in (0..=value.max(1).ilog2() / 4).rev() {
            self.0.push(b"0123456789abcdef"[(value >> (position * 4)) as usize & 15]);
        }
    }
}

impl fmt::Write for Text {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_str(text);
        Ok(())
    }
}
