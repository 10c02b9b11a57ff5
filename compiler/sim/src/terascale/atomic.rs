//! What shared memory and random access targets do to a dword.

use crate::value::{Value, ones};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Atomic {
    Keep,
    Replace,
    Add,
    Subtract,
    SubtractFrom,
    Increment,
    Decrement,
    MinSigned,
    MaxSigned,
    MinUnsigned,
    MaxUnsigned,
    And,
    Or,
    Xor,
    /// Clears the bits of `other`, and sets those of `data`.
    Merge,
    /// Replaces a value that equals `other`.
    Swap,
}

impl Atomic {
    pub(super) fn apply(self, old: Value, data: Value, other: Value) -> Value {
        let (was, given) = (old.bits as u32, data.bits as u32);
        let bits = match self {
            Self::Keep => return old,
            Self::Replace => return data,
            Self::Merge if other.undefined == 0 => {
                return Value {
                    bits: old.bits & !other.bits | data.bits,
                    undefined: old.undefined & !other.bits | data.undefined,
                };
            }
            Self::Swap if old.undefined | other.undefined == 0 => return if old == other { data } else { old },
            Self::Merge | Self::Swap => return Value::UNDEFINED,
            Self::Add => was.wrapping_add(given),
            Self::Subtract => was.wrapping_sub(given),
            Self::SubtractFrom => given.wrapping_sub(was),
            Self::Increment if was >= given => 0,
            Self::Increment => was + 1,
            Self::Decrement => was.wrapping_sub(1).min(given),
            Self::MinSigned => (was as i32).min(given as i32) as u32,
            Self::MaxSigned => (was as i32).max(given as i32) as u32,
            Self::MinUnsigned => was.min(given),
            Self::MaxUnsigned => was.max(given),
            Self::And => was & given,
            Self::Or => was | given,
            Self::Xor => was ^ given,
        };
        let undefined = match self {
            Self::And => (old.undefined | data.undefined) & (old.bits | old.undefined) & (data.bits | data.undefined),
            _ if old.undefined | data.undefined == 0 => 0,
            _ => ones(32),
        };
        Value { bits: bits.into(), undefined }
    }
}
