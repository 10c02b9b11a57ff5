//! A job's numbers, and the types they are stored as.

use std::fmt;

use half::f16;

/// A number as a job spells it, before it has a type.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Number {
    /// A whole number. `true` is 1 and `false` is 0.
    Int(i128),
    /// A number with a point or an exponent, an infinity or NaN.
    Float(f64),
}

/// The type of an argument's `data`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it all")]
#[rustfmt::skip]
pub enum Scalar { U8, U16, U32, U64, I8, I16, I32, I64, F16, F32, F64 }

impl Number {
    /// Reads a decimal or `0x` integer, a decimal float, `inf`, `-inf`, `nan`, `true` or `false`.
    pub fn parse(text: &str) -> Option<Self> {
        match text {
            "true" => Some(Self::Int(1)),
            "false" => Some(Self::Int(0)),
            _ => match text.strip_prefix("0x") {
                Some(digits) => u64::from_str_radix(digits, 16).ok().map(|value| Self::Int(value.into())),
                None => text.parse().map(Self::Int).or_else(|_| text.parse().map(Self::Float)).ok(),
            },
        }
    }

    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// The value, if it is whole.
    pub fn to_integer(self) -> Option<i128> {
        match self {
            Self::Int(value) => Some(value),
            Self::Float(value) => (value.fract() == 0.0).then_some(value as i128),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

impl Scalar {
    /// The size in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    /// Whether this is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The bits of `number` in this type. Floats are rounded to nearest; an integer must fit exactly.
    pub fn encode(self, number: Number) -> Option<u64> {
        let width = 8 * self.size() as u32;
        let lowest = match self {
            Self::F16 => return Some(nearest_f16(number.to_f64()).to_bits().into()),
            Self::F32 => return Some((number.to_f64() as f32).to_bits().into()),
            Self::F64 => return Some(number.to_f64().to_bits()),
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => 0,
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => -1 << (width - 1),
        };
        let value = number.to_integer().filter(|value| (lowest..lowest + (1 << width)).contains(value))?;
        Some(value as u64 & (u64::MAX >> (64 - width)))
    }

    /// The number whose bits in this type start `bytes`, which must be long enough.
    pub fn decode(self, bytes: &[u8]) -> Number {
        let bits = bytes[..self.size()].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let spare = 64 - 8 * self.size();
        match self {
            Self::F16 => Number::Float(f16::from_bits(bits as u16).to_f64()),
            Self::F32 => Number::Float(f32::from_bits(bits as u32).into()),
            Self::F64 => Number::Float(f64::from_bits(bits)),
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Number::Int(bits.into()),
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => Number::Int(((bits << spare) as i64 >> spare).into()),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// `f16::from_f64` may drop low bits before it rounds, so they are first folded into one that it keeps.
fn nearest_f16(value: f64) -> f16 {
    const DROPPED: u64 = (1 << 30) - 1;
    let bits = value.to_bits();
    f16::from_f32(f64::from_bits(bits & !DROPPED | u64::from(bits & DROPPED != 0) << 30) as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bits(scalar: Scalar, text: &str) -> Option<u64> {
        scalar.encode(Number::parse(text)?)
    }

    #[test]
    fn integers_must_fit() {
        assert_eq!(bits(Scalar::I8, "-128"), Some(0x80));
        assert_eq!(bits(Scalar::I8, "128"), None);
        assert_eq!(bits(Scalar::U8, "-1"), None);
        assert_eq!(bits(Scalar::U64, "18446744073709551615"), Some(u64::MAX));
        assert_eq!(bits(Scalar::U32, "3.0"), Some(3));
        assert_eq!(bits(Scalar::U32, "3.5"), None);
        assert_eq!(bits(Scalar::U32, "inf"), None);
        assert_eq!(Scalar::I16.decode(&[0xD4, 0xFE]), Number::Int(-300));
    }

    #[test]
    fn floats_round_once() {
        assert_eq!(bits(Scalar::F16, "1.00048828125"), Some(0x3C00));
        assert_eq!(bits(Scalar::F16, "1.0004882812500002"), Some(0x3C01));
        assert_eq!(bits(Scalar::F32, "-0.0"), Some(0x8000_0000));
        assert_eq!(bits(Scalar::F64, "5e-324"), Some(1));
        assert_eq!(bits(Scalar::F16, "-inf"), Some(0xFC00));
    }
}
