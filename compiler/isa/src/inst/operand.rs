//! The values of operands, which are the same on every generation.

use std::fmt;

use crate::Special;
use crate::generated::symbols::code;

/// A file of numbered registers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RegFile {
    /// Scalar registers: `s0`.
    Sgpr,
    /// Vector registers: `v0`.
    Vgpr,
    /// The accumulation registers of CDNA: `a0`.
    Agpr,
    /// The trap handler's scalar registers: `ttmp0`.
    Ttmp,
}

impl RegFile {
    /// What comes before a register's number.
    #[inline]
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Sgpr => "s",
            Self::Vgpr => "v",
            Self::Agpr => "a",
            Self::Ttmp => "ttmp",
        }
    }

    /// Whether each lane has a value of its own.
    #[inline]
    pub fn is_vector(self) -> bool {
        matches!(self, Self::Vgpr | Self::Agpr)
    }
}

/// 16 bits of a vector register.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Half {
    /// `v0.l`
    Low,
    /// `v0.h`
    High,
}

/// A register, consecutive registers, or half of one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg {
    /// Its file.
    pub file: RegFile,
    /// The number of the first register.
    pub index: u16,
    /// How many registers there are.
    pub dwords: u8,
    /// Which half is meant. A whole register as a 16-bit operand means its low half, unless `OpSel` says otherwise.
    pub half: Option<Half>,
}

impl Reg {
    /// Consecutive registers of any file.
    #[inline]
    pub const fn new(file: RegFile, index: u16, dwords: u8) -> Self {
        Self { file, index, dwords, half: None }
    }

    /// One scalar register.
    pub const fn s(index: u16) -> Self {
        Self::sgprs(index, 1)
    }

    /// One vector register.
    pub const fn v(index: u16) -> Self {
        Self::vgprs(index, 1)
    }

    /// One accumulation register.
    pub const fn a(index: u16) -> Self {
        Self::new(RegFile::Agpr, index, 1)
    }

    /// Consecutive scalar registers.
    pub const fn sgprs(index: u16, dwords: u8) -> Self {
        Self::new(RegFile::Sgpr, index, dwords)
    }

    /// Consecutive vector registers.
    pub const fn vgprs(index: u16, dwords: u8) -> Self {
        Self::new(RegFile::Vgpr, index, dwords)
    }

    /// Its low half.
    pub const fn low(self) -> Self {
        Self { half: Some(Half::Low), ..self }
    }

    /// Its high half.
    pub const fn high(self) -> Self {
        Self { half: Some(Half::High), ..self }
    }

    /// The number after that of its last register.
    #[inline]
    pub fn end(self) -> u32 {
        u32::from(self.index) + u32::from(self.dwords)
    }

    /// Whether the two share any bits.
    pub fn overlaps(self, other: Self) -> bool {
        self.file == other.file
            && u32::from(self.index) < other.end()
            && u32::from(other.index) < self.end()
            && self.half.zip(other.half).is_none_or(|(a, b)| a == b)
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = crate::syntax::Text::default();
        crate::syntax::print_register(*self, &mut text);
        f.pad(&text.into_string())
    }
}

/// The value of an operand.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operand {
    /// Numbered registers.
    Reg(Reg),
    /// A named register.
    Special(Special),
    /// The value of a field, or the bits that a source reads.
    ///
    /// For a source, the encoder uses an inline constant or a literal, and fails if neither gives exactly these bits.
    /// The decoder gives them zero-extended from the operand's width. An inline float in a 16-bit integer operand is
    /// the bits of the `f32`.
    Imm(i64),
    /// A literal word, as it is stored. The decoder gives one only where `Imm` would say something else: for a value
    /// that could be inline, for spare bits above a 16-bit value, and for a 64-bit integer operand with bit 31 set,
    /// which the opcode's signedness extends.
    Literal(u32),
    /// A literal of two words, as it is stored.
    Literal64(u64),
}

impl From<Reg> for Operand {
    #[inline]
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}

impl From<Special> for Operand {
    #[inline]
    fn from(special: Special) -> Self {
        Self::Special(special)
    }
}

macro_rules! immediates {
    ($($ty:ty => |$value:ident| $bits:expr,)*) => {$(
        impl From<$ty> for Operand {
            #[inline]
            fn from($value: $ty) -> Self {
                Self::Imm($bits)
            }
        }
    )*};
}

immediates! {
    bool => |value| value.into(),
    u8 => |value| value.into(),
    i16 => |value| value.into(),
    u16 => |value| value.into(),
    i32 => |value| value.into(),
    u32 => |value| value.into(),
    i64 => |value| value,
    u64 => |value| value as i64,
    f32 => |value| value.to_bits().into(),
    f64 => |value| value.to_bits() as i64,
}

/// What is done to a source as it is read. The absolute value is taken before the negation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct SrcMods {
    /// `-v0`
    pub neg: bool,
    /// `|v0|`
    pub abs: bool,
    /// `sext(v0)`, for the part of a register that SDWA selects.
    pub sext: bool,
}

impl SrcMods {
    /// No modifier.
    pub const NONE: Self = Self { neg: false, abs: false, sext: false };
    /// Negation alone.
    pub const NEG: Self = Self { neg: true, ..Self::NONE };
    /// The absolute value alone.
    pub const ABS: Self = Self { abs: true, ..Self::NONE };
    /// Sign extension alone.
    pub const SEXT: Self = Self { sext: true, ..Self::NONE };

    /// As bits of a source's code.
    #[inline]
    pub(crate) fn bits(self) -> u16 {
        (u64::from(self.neg) * code::NEG + u64::from(self.abs) * code::ABS + u64::from(self.sext) * code::SEXT) as u16
    }

    #[inline]
    pub(crate) fn from_bits(bits: u16) -> Self {
        let has = |bit| u64::from(bits) & bit != 0;
        Self { neg: has(code::NEG), abs: has(code::ABS), sext: has(code::SEXT) }
    }
}
