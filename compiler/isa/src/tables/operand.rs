//! What an encoding says of each of its operands.

use std::ops::RangeInclusive;

use super::{Processor, Role, Set, Symbols, Target, WaveSize};
use crate::generated::symbols::{ROLES, class, code};

/// The first of an operand's bits in a run, their number, and where they lie in the instruction.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Segment(pub u8, pub u8, pub u8);

impl Segment {
    #[inline]
    const fn ones(self) -> u64 {
        u64::MAX >> (64 - self.1)
    }
}

/// Spreads a value over four words of an instruction: the first four, or for a late operand the next.
#[inline]
pub(crate) fn scatter(segments: &[Segment], value: u64) -> u128 {
    segments.iter().fold(0, |bits, segment| bits | u128::from(value >> segment.0 & segment.ones()) << (segment.2 & 127))
}

/// Collects a value from the bits of an instruction.
#[inline]
pub(crate) fn gather(segments: &[Segment], bits: u128) -> u64 {
    segments.iter().fold(0, |value, segment| value | ((bits >> (segment.2 & 127)) as u64 & segment.ones()) << segment.0)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Use,
    Def,
    Both,
}

/// How an operand's value becomes bits.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Kind {
    /// The usual code of a register or a constant.
    Plain,
    /// The same, but the bit that marks a vector register is inverted.
    SdwaSource,
    /// Zero for `vcc`, and otherwise a scalar code with its top bit set.
    SdwaMask,
    /// A vector register whose lowest bit is the opposite of that of the pair's first result.
    SecondResult,
    /// A vector register, or nothing.
    ExportSource,
    /// A literal that is always there.
    Constant,
    /// `vcc`, with no bits.
    Vcc,
    /// `m0`, with no bits.
    M0,
    /// The register of another operand, with no bits and no text.
    Tied(Role),
    /// A number, whose syntax and range depend on the processor.
    Field(&'static [Field]),
}

/// How a field is written. docs/amd-tables.md has an example of each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Flag,
    Decimal,
    Hex,
    Constant,
    Optional,
    #[allow(dead_code, reason = "older releases have no such field")]
    TruthTable,
    Branch,
    Symbol,
    Bits,
    BoundCtrl,
    OutputModifier,
    TemporalHint,
    ExportTarget,
    Attribute,
    Channel,
    DppCtrl,
    Dpp8,
    Swizzle,
    BufferFormat,
    Waitcnt,
    DepCtr,
    DelayAlu,
    HwReg,
    Message,
    GprIdx,
    Version,
}

/// A field on some processors.
#[derive(Debug)]
pub(crate) struct Field {
    pub on: Set,
    pub style: Style,
    /// Empty if it is known by its position.
    pub name: &'static str,
    pub symbols: Symbols,
    pub range: (i64, i64),
    pub default: u8,
    /// The value at which it is not printed.
    pub omitted: Option<u8>,
    pub required: bool,
    /// Added to the value to give its bits.
    pub bias: u8,
    pub scale: u8,
    /// For a list of bits: those that it shows.
    pub listed: u8,
}

/// The type of the constants that an operand accepts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// A 16-bit integer.
    B16,
    /// A half-precision float.
    F16,
    /// A brain float.
    Bf16,
    /// A 32-bit integer.
    B32,
    /// A single-precision float.
    F32,
    /// A 64-bit integer.
    B64,
    /// A double-precision float.
    F64,
    /// Two 16-bit integers.
    V2B16,
    /// Two half-precision floats.
    V2F16,
    /// Two brain floats.
    V2Bf16,
    /// Two 32-bit integers. A constant gives the first.
    V2B32,
    /// Two single-precision floats. A constant gives the first.
    V2F32,
    /// One bit for each lane.
    LaneMask,
    /// The tables give no type: the operand is a field, or only registers fit.
    Untyped,
}

impl Type {
    /// How many bits a constant of this type has.
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Self::B16 | Self::F16 | Self::Bf16 => 16,
            Self::B64 | Self::F64 => 64,
            _ => 32,
        }
    }
}

/// A kind of value that an operand may accept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Accept {
    /// Scalar registers.
    Sgpr,
    /// Vector registers.
    Vgpr,
    /// Accumulation registers, on a processor that has them.
    Agpr,
    /// A half of a vector register.
    Half,
    /// An inline constant.
    Inline,
    /// A literal, if [`Target::takes_literal`] allows one.
    Literal,
    /// A plain number, such as an offset or a flag.
    Field,
}

/// One operand of an encoding.
#[derive(Debug)]
pub struct OperandInfo {
    role: Role,
    access: Access,
    ty: Type,
    is_late: bool,
    pub(crate) kind: Kind,
    pub(crate) class: u16,
    /// Bit `n - 1` allows `n` registers.
    widths: u32,
    pub(crate) segments: &'static [Segment],
    /// The bits of its value that the segments hold.
    pub(crate) covered: u64,
    /// What the other bits of its value must be.
    pub(crate) implied: u64,
}

pub(crate) const fn operand(
    role: Role,
    access: Access,
    kind: Kind,
    (class, widths, ty): (u16, u32, Type),
    segments: &'static [Segment],
    implied: u64,
) -> OperandInfo {
    let (mut covered, mut index) = (0, 0);
    while index < segments.len() {
        covered |= segments[index].ones() << segments[index].0;
        index += 1;
    }
    let is_late = matches!(segments, [Segment(_, _, 128..), ..]);
    OperandInfo { role, access, ty, is_late, kind, class, widths, segments, covered, implied }
}

impl OperandInfo {
    /// What it is for.
    #[inline]
    pub fn role(&self) -> Role {
        self.role
    }

    /// Whether it is written.
    #[inline]
    pub fn is_def(&self) -> bool {
        self.access != Access::Use
    }

    /// Whether it is read. A result that keeps part of its old value is both.
    #[inline]
    pub fn is_use(&self) -> bool {
        self.access != Access::Def
    }

    /// The operand whose register it must be.
    #[inline]
    pub fn tied_to(&self) -> Option<Role> {
        if let Kind::Tied(role) = self.kind { Some(role) } else { None }
    }

    /// The one register that it can be, as `vcc` is in the short forms.
    pub fn fixed(&self, wave: WaveSize) -> Option<super::Special> {
        match self.kind {
            Kind::Vcc => Some(super::Special::vcc(wave)),
            Kind::M0 => Some(super::Special::M0),
            _ => None,
        }
    }

    /// Whether it accepts a kind of value.
    #[inline]
    pub fn accepts(&self, kind: Accept) -> bool {
        match kind {
            Accept::Sgpr => self.allows(class::SGPR) && !matches!(self.kind, Kind::Vcc | Kind::M0),
            Accept::Vgpr => self.allows(class::VGPR),
            Accept::Agpr => self.allows(class::AGPR),
            Accept::Half => self.allows(class::HALF),
            Accept::Inline => self.allows(class::INLINE),
            Accept::Literal => self.allows(class::LITERAL),
            Accept::Field => matches!(self.kind, Kind::Field(_)),
        }
    }

    #[inline]
    pub(crate) fn allows(&self, class: u16) -> bool {
        self.class & class != 0
    }

    #[inline]
    pub(crate) fn width_mask(&self, wave: WaveSize) -> u32 {
        if self.ty == Type::LaneMask { 1 << wave as u8 } else { self.widths }
    }

    /// How many registers it takes: the fewest, if that depends on other operands. A field takes none.
    #[inline]
    pub fn dwords(&self, wave: WaveSize) -> u8 {
        (self.width_mask(wave).trailing_zeros() as u8 + 1) % 33
    }

    /// Each number of registers that it may take. Only image and matrix operands have several.
    pub fn widths(&self, wave: WaveSize) -> impl Iterator<Item = u8> + use<> {
        let mask = self.width_mask(wave);
        (1..=32).filter(move |dwords| mask >> (dwords - 1) & 1 != 0)
    }

    /// The type of its constants.
    #[inline]
    pub fn ty(&self) -> Type {
        self.ty
    }

    #[inline]
    fn takes(&self, bit: u64) -> bool {
        self.covered & bit != 0 && !matches!(self.kind, Kind::Field(_) | Kind::Constant)
    }

    /// Whether it can be negated.
    #[inline]
    pub fn takes_neg(&self) -> bool {
        self.takes(code::NEG)
    }

    /// Whether its absolute value can be taken.
    #[inline]
    pub fn takes_abs(&self) -> bool {
        self.takes(code::ABS)
    }

    /// Whether it can be sign-extended.
    #[inline]
    pub fn takes_sext(&self) -> bool {
        self.takes(code::SEXT)
    }

    /// It as a field, if it is one that the processor has.
    #[inline]
    pub(crate) fn field(&self, processor: Processor) -> Option<&'static Field> {
        let Kind::Field(fields) = self.kind else { return None };
        fields.iter().find(|field| field.on.contains(processor))
    }

    /// The values of a field, if the target has it.
    pub fn range(&self, target: Target) -> Option<RangeInclusive<i64>> {
        let field = self.field(target.processor)?;
        Some(if self.covered == 0 { 1..=1 } else { field.range.0..=field.range.1 })
    }

    /// How many bytes one unit of an offset is.
    pub fn scale(&self) -> u32 {
        if let Kind::Field([first, ..]) = self.kind { first.scale.into() } else { 1 }
    }

    /// Whether it lies beyond the first four words, as only the end of a long image address does.
    #[inline]
    pub(crate) fn is_late(&self) -> bool {
        self.is_late
    }

    /// Whether it holds the bit that makes an atomic return its result, and this encoding sets that bit.
    #[inline]
    pub(crate) fn marks_result(&self) -> bool {
        self.implied == 1 && matches!(self.role, Role::Glc | Role::Th)
    }
}

impl Role {
    /// Every role.
    pub fn all() -> impl Iterator<Item = Self> {
        ROLES.iter().map(|&(role, _)| role)
    }

    #[inline]
    pub(crate) fn from_index(index: u32) -> Self {
        ROLES[index as usize].0
    }

    /// Part `index` of an image address whose registers are not consecutive.
    ///
    /// # Panics
    /// If `index` is above 12.
    pub fn address(index: usize) -> Self {
        assert!(index <= Self::Vaddr12 as usize - Self::Vaddr as usize, "an address has at most 13 parts");
        ROLES[Self::Vaddr as usize + index].0
    }

    /// Whether it is a part of a vector address.
    pub fn is_address(self) -> bool {
        (Self::Vaddr..=Self::Vaddr12).contains(&self)
    }

    /// The value of a field that an instruction does not give.
    #[inline]
    pub fn default_value(self) -> i64 {
        ROLES[self as usize].1.into()
    }

    /// Its name in messages, such as `src0` or `op_sel`.
    pub fn name(self) -> String {
        let mut name = String::new();
        for letter in format!("{self:?}").chars() {
            if letter.is_ascii_uppercase() && !name.is_empty() {
                name.push('_');
            }
            name.push(letter.to_ascii_lowercase());
        }
        name
    }
}
