//! Literal numbers in the form that their type gives them.

use super::float::{FloatFormat, SINGLE};
use crate::Op;
use crate::binary::decode_number;

/// A type whose literals have a form in text.
#[derive(Debug, Clone, Copy)]
pub(crate) enum NumberType {
    Integer { width: u32, signed: bool },
    Float(&'static FloatFormat),
}

impl NumberType {
    pub(super) const WORD: Self = Self::Integer { width: 32, signed: false };
    pub(super) const SINGLE: Self = Self::Float(&SINGLE);

    /// The type that an instruction with these operands after its result declares.
    pub(crate) fn of(op: Op, args: &[u32]) -> Option<Self> {
        match (op, args) {
            (Op::TypeInt, &[width @ 1..=64, signedness]) => Some(Self::Integer { width, signed: signedness != 0 }),
            (Op::TypeFloat, [width, rest @ ..]) => FloatFormat::find(*width, rest.first().copied()).map(Self::Float),
            _ => None,
        }
    }

    pub(crate) fn width(self) -> u32 {
        match self {
            Self::Integer { width, .. } | Self::Float(&FloatFormat { width, .. }) => width,
        }
    }

    /// `bits` with the unused ones as they must be: copies of the sign for a signed integer, and otherwise zero.
    pub(crate) fn extend(self, bits: u64) -> u64 {
        let unused = 64 - self.width();
        match self {
            Self::Integer { signed: true, .. } => ((bits << unused).cast_signed() >> unused).cast_unsigned(),
            _ => bits << unused >> unused,
        }
    }

    /// Whether `words` are a value of this type with its unused bits as they must be.
    pub(crate) fn is_canonical(self, words: &[u32]) -> bool {
        let extended = self.extend(decode_number(words));
        words == &[extended as u32, (extended >> 32) as u32][..self.width().div_ceil(32) as usize]
    }

    pub(super) fn write(self, words: &[u32], out: &mut Vec<u8>) {
        let bits = self.extend(decode_number(words));
        match self {
            Self::Float(format) => format.write(bits, out),
            Self::Integer { signed: true, .. } if bits.cast_signed() < 0 => {
                out.push(b'-');
                write_unsigned(bits.wrapping_neg(), out);
            }
            Self::Integer { .. } => write_unsigned(bits, out),
        }
    }

    /// Appends the words of the literal `text`.
    pub(super) fn parse(self, text: &str, out: &mut Vec<u32>) -> Result<(), String> {
        let bits = match self {
            Self::Float(format) => format.parse(text)?,
            Self::Integer { width, signed } => {
                let (value, is_hex) = parse_integer(text).ok_or_else(|| format!("`{text}` is not an integer"))?;
                // Hexadecimal gives the bits, so it may set the sign.
                let least = if signed { -(1 << (width - 1)) } else { 0 };
                if !(least..1 << (width - u32::from(signed && !is_hex))).contains(&value) {
                    let sign = if signed { "a signed" } else { "an unsigned" };
                    return Err(format!("`{text}` does not fit in {sign} {width}-bit integer"));
                }
                self.extend(value as u64)
            }
        };
        out.push(bits as u32);
        if self.width() > 32 {
            out.push((bits >> 32) as u32);
        }
        Ok(())
    }
}

/// An integer as C writes it, and whether it is hexadecimal. One that is out of every range saturates.
pub(super) fn parse_integer(text: &str) -> Option<(i128, bool)> {
    let (sign, unsigned) = match text.as_bytes() {
        [b'-', rest @ ..] => (-1, rest),
        [b'+', rest @ ..] | rest => (1, rest),
    };
    let (radix, digits) = match unsigned {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', _, ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let push = |value: u128, digit: &u8| {
        Some((value * u128::from(radix) + u128::from(char::from(*digit).to_digit(radix)?)).min(1 << 65))
    };
    let magnitude = digits.iter().try_fold(0, push).filter(|_| !digits.is_empty())?;
    Some((sign * magnitude.cast_signed(), radix == 16))
}

#[inline]
pub(super) fn write_unsigned(mut value: u64, out: &mut Vec<u8>) {
    let start = out.len();
    let length = value.checked_ilog10().unwrap_or(0) as usize + 1;
    // A copy of a fixed length is a few stores, where one of a variable length is a call.
    out.extend_from_slice(&[b'0'; 20]);
    out.truncate(start + length);
    for digit in out[start..].iter_mut().rev() {
        *digit += (value % 10) as u8;
        value /= 10;
    }
}
