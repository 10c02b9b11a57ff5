//! Bits that know whether they are defined, in registers and in memory.

use crate::error::{Result, fault};

/// The most lanes that a wave has.
pub(crate) const MAX_LANES: usize = 64;

/// What undefined bits hold, so that a use of them shows in the results too.
const POISON: u32 = 0xDEAD_BEEF;

/// Up to 64 bits, with a mask of those that are undefined.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Value {
    pub bits: u64,
    pub undefined: u64,
}

/// A value for each lane.
pub(crate) type Column = [Value; MAX_LANES];

/// The lowest `count` bits.
#[inline(always)]
pub(crate) const fn ones(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// Extends the sign of the lowest `count` bits, of which there is at least one.
#[inline(always)]
pub(crate) const fn signed(bits: u64, count: u32) -> i64 {
    (bits << (64 - count)) as i64 >> (64 - count)
}

/// The `f32` in the low bits.
pub(crate) fn float(value: Value) -> f32 {
    f32::from_bits(value.bits as u32)
}

/// The lanes of a mask, from the lowest.
pub(crate) struct Lanes(pub u64);

impl Iterator for Lanes {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.0 == 0 {
            return None;
        }
        let lane = self.0.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(lane as usize)
    }
}

impl Value {
    pub(crate) const ZERO: Self = Self::known(0);
    /// A dword that nothing has written.
    pub(crate) const UNDEFINED: Self = Self { bits: POISON as u64, undefined: ones(32) };

    #[inline(always)]
    pub(crate) const fn known(bits: u64) -> Self {
        Self { bits, undefined: 0 }
    }

    /// An `f32` that is defined.
    pub(crate) const fn from_f32(number: f32) -> Self {
        Self::known(number.to_bits() as u64)
    }

    /// The `f16` in the low bits, as an `f32` that is undefined if it was.
    pub(crate) fn widened(self) -> Self {
        Self { undefined: self.undefined, ..Self::from_f32(half::f16::from_bits(self.bits as u16).to_f32()) }
    }

    /// The `count` bits from bit `low` up.
    #[inline(always)]
    pub(crate) const fn field(self, low: u32, count: u32) -> Self {
        let mask = ones(count);
        Self { bits: self.bits >> low & mask, undefined: self.undefined >> low & mask }
    }

    /// Replaces the `count` bits from bit `low` up.
    #[inline(always)]
    pub(crate) const fn with_field(self, low: u32, count: u32, field: Self) -> Self {
        let mask = ones(count) << low;
        Self {
            bits: self.bits & !mask | field.bits << low & mask,
            undefined: self.undefined & !mask | field.undefined << low & mask,
        }
    }

    pub(crate) const fn sign_extended(self, count: u32) -> Self {
        Self { bits: signed(self.bits, count) as u64, undefined: signed(self.undefined, count) as u64 }
    }

    /// One bit: whether any bit is set. A single defined one settles it.
    pub(crate) const fn any(self) -> Self {
        let settled = self.undefined == 0 || self.bits & !self.undefined != 0;
        Self { bits: (self.bits != 0) as u64, undefined: !settled as u64 }
    }

    /// The bits, for a use that undefined ones must not decide.
    #[inline(always)]
    pub(crate) fn defined(self, what: &str) -> Result<u64> {
        if self.undefined == 0 { Ok(self.bits) } else { Err(fault!(Undefined, "{what} is undefined: {self:x}")) }
    }
}

/// Hexadecimal digits, with `?` for each that has an undefined bit.
impl std::fmt::LowerHex for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let digits = if (self.bits | self.undefined) >> 32 == 0 { 8 } else { 16 };
        (0..digits).rev().map(|digit| self.field(4 * digit, 4)).try_for_each(|digit| match digit.undefined {
            0 => write!(f, "{:x}", digit.bits),
            _ => f.write_str("?"),
        })
    }
}

/// A stretch of memory.
#[derive(Debug, Default)]
pub(crate) struct Bytes {
    data: Vec<u8>,
    /// A mask for each byte. Empty while all are defined.
    undefined: Vec<u8>,
}

impl Bytes {
    pub(crate) fn known(data: Vec<u8>) -> Self {
        Self { data, undefined: Vec::new() }
    }

    pub(crate) fn undefined(size: usize) -> Self {
        let mut data = POISON.to_le_bytes().repeat(size.div_ceil(4));
        data.truncate(size);
        Self { data, undefined: vec![0xFF; size] }
    }

    pub(crate) fn len(&self) -> usize {
        self.data.len()
    }

    pub(crate) fn into_data(self) -> Vec<u8> {
        self.data
    }

    pub(crate) fn holds(&self, at: u64, size: u32) -> bool {
        at.checked_add(size.into()).is_some_and(|end| end <= self.data.len() as u64)
    }

    /// Copies defined bytes in.
    pub(crate) fn write(&mut self, at: usize, data: &[u8]) {
        self.data[at..][..data.len()].copy_from_slice(data);
        if !self.undefined.is_empty() {
            self.undefined[at..][..data.len()].fill(0);
        }
    }

    /// Reads up to 8 bytes.
    pub(crate) fn load(&self, at: usize, size: u32) -> Value {
        let undefined = if self.undefined.is_empty() { 0 } else { gather(&self.undefined, at, size) };
        Value { bits: gather(&self.data, at, size), undefined }
    }

    /// Writes up to 8 bytes.
    pub(crate) fn store(&mut self, at: usize, size: u32, value: Value) {
        scatter(&mut self.data, at, size, value.bits);
        if self.undefined.is_empty() {
            if value.undefined & ones(8 * size) == 0 {
                return;
            }
            self.undefined = vec![0; self.data.len()];
        }
        scatter(&mut self.undefined, at, size, value.undefined);
    }
}

fn gather(bytes: &[u8], at: usize, size: u32) -> u64 {
    let (mut bits, mut end) = (0, at + size as usize);
    while end > at {
        end -= 1;
        bits = bits << 8 | bytes[end] as u64;
    }
    bits
}

fn scatter(bytes: &mut [u8], mut at: usize, size: u32, mut bits: u64) {
    let end = at + size as usize;
    while at < end {
        bytes[at] = bits as u8;
        bits >>= 8;
        at += 1;
    }
}
