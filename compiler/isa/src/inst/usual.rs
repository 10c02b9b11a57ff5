//! The registers that nearly all operands are, in a form that takes no work to encode, decode or print.

use crate::generated::symbols::code;
use crate::{Reg, RegFile};

/// Up to eight whole scalar or vector registers, of which the first is below 256. It holds their code, then a bit for
/// their width, then their number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Usual(pub(super) u32);

impl Usual {
    /// A filler.
    pub(crate) const NONE: Self = Self(0);
    /// How many codes there are.
    pub(crate) const CODES: usize = 2 * code::VECTOR as usize;
    pub(crate) const MAX_DWORDS: u32 = u8::BITS;

    #[inline(always)]
    pub(crate) const fn new(is_vector: bool, index: u32, dwords: u32) -> Option<Self> {
        if index >= code::VECTOR as u32 || dwords.wrapping_sub(1) >= Self::MAX_DWORDS {
            return None;
        }
        Some(Self(index | if is_vector { code::VECTOR as u32 } else { 0 } | 1 << (15 + dwords) | dwords << 24))
    }

    #[inline(always)]
    pub(super) fn of(Reg { file, index, dwords, half }: Reg) -> Option<Self> {
        let is_whole = half.is_none() && matches!(file, RegFile::Sgpr | RegFile::Vgpr);
        if is_whole { Self::new(file == RegFile::Vgpr, index.into(), dwords.into()) } else { None }
    }

    /// As many registers at a code, given those at code 0.
    #[inline(always)]
    pub(crate) fn at(self, code: u64) -> Self {
        Self(self.0 | (code as u32 % Self::CODES as u32))
    }

    #[inline(always)]
    pub(crate) fn code(self) -> u64 {
        u64::from(self.0) % Self::CODES as u64
    }

    #[inline(always)]
    pub(crate) fn is_vector(self) -> bool {
        self.code() & code::VECTOR != 0
    }

    #[inline(always)]
    pub(crate) fn index(self) -> u8 {
        self.0 as u8
    }

    #[inline(always)]
    pub(crate) fn dwords(self) -> u8 {
        (self.0 >> 24) as u8
    }

    /// Bit `n - 1` for `n` registers.
    #[inline(always)]
    pub(crate) const fn width_bit(self) -> u8 {
        (self.0 >> 16) as u8
    }

    /// A number for its file and its width, which is not 0.
    #[inline(always)]
    pub(crate) fn kind(self) -> u8 {
        self.dwords() * 2 + u8::from(self.is_vector())
    }

    #[inline(always)]
    pub(crate) fn reg(self) -> Reg {
        Reg::new(if self.is_vector() { RegFile::Vgpr } else { RegFile::Sgpr }, self.index().into(), self.dwords())
    }
}
