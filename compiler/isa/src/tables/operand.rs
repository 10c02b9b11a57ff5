//! What an encoding says of each of its operands.

use std::ops::RangeInclusive;

use super::{Processor, Role, Set, Symbols, Target, UsualWidths, WaveSize};
use crate::generated::symbols::{ROLES, class, code};
use crate::inst::Usual;

/// The bits of an instruction, lowest first. Only a long image address reaches the third word.
pub(crate) type Words = [u64; 4];

/// A run of an operand's bits that lies within one of an instruction's [`Words`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Segment {
    /// The first of the operand's bits, their number, and where they lie in the instruction.
    pub first: u8,
    pub length: u8,
    pub position: u8,
    word: u8,
    rotation: u8,
    /// The bits that it takes in its word.
    mask: u64,
}

pub(crate) const fn bits(first: u8, length: u8, position: u8) -> Segment {
    let mask = u64::MAX.unbounded_shr(64 - length as u32) << (position % 64);
    Segment { first, length, position, word: position / 64, rotation: position.wrapping_sub(first) % 64, mask }
}

impl Segment {
    /// Its part of a value, at its place in a word.
    #[inline]
    pub(super) const fn place(&self, value: u64) -> u64 {
        value.rotate_left(self.rotation as u32) & self.mask
    }

    /// The part of a value that a word holds.
    #[inline]
    pub(super) const fn get(&self, word: u64) -> u64 {
        (word & self.mask).rotate_right(self.rotation as u32)
    }

    #[inline]
    fn word(&self) -> usize {
        usize::from(self.word) % 4
    }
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
    /// It is a named field whose bits are zero when it is absent, and the other way round. Most fields are.
    pub(crate) is_quiet: bool,
    pub(crate) kind: Kind,
    pub(crate) class: u16,
    /// For each wave size: bit `n - 1` allows `n` registers.
    widths: [u32; 2],
    dwords: [u8; 2],
    /// For each wave size: the usual registers of its width at code 0, and for scalar and for vector ones the bit of that
    /// width, if nothing but the processor's limits can keep them out.
    usual: [(Usual, [u8; 2]); 2],
    pub(crate) segments: &'static [Segment],
    /// The first segment again, as most operands have no other.
    head: Segment,
    /// The bits of its value that the segments hold, and those that the first does not.
    pub(crate) covered: u64,
    beyond_head: u64,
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
    let (head, mut rest) = if let [head, rest @ ..] = segments { (*head, rest) } else { (bits(0, 0, 0), segments) };
    let mut beyond_head = 0;
    while let [segment, others @ ..] = rest {
        (beyond_head, rest) = (beyond_head | segment.get(u64::MAX), others);
    }
    let covered = head.get(u64::MAX) | beyond_head;
    let mut is_quiet = matches!(kind, Kind::Field(_)) && implied == 0 && ROLES[role as usize].1 == 0;
    let mut fields = if let Kind::Field(fields) = kind { fields } else { &[] };
    while let [field, others @ ..] = fields {
        (is_quiet, fields) = (is_quiet && field.is_quiet(), others);
    }
    let widths = if matches!(ty, Type::LaneMask) { [1, 2] } else { [widths; 2] };
    let dwords = [(widths[0].trailing_zeros() as u8 + 1) % 33, (widths[1].trailing_zeros() as u8 + 1) % 33];
    let usual =
        [usual_in(kind, class, dwords[0], covered, implied), usual_in(kind, class, dwords[1], covered, implied)];
    OperandInfo {
        role,
        access,
        ty,
        is_quiet,
        kind,
        class,
        widths,
        dwords,
        usual,
        segments,
        head,
        covered,
        beyond_head,
        implied,
    }
}

const fn usual_in(kind: Kind, class: u16, dwords: u8, covered: u64, implied: u64) -> (Usual, [u8; 2]) {
    let Some(first) = Usual::new(false, 0, dwords as u32) else { return (Usual::NONE, [0; 2]) };
    let width =
        if matches!(kind, Kind::Plain) && class & (class::HALF | class::LO128) == 0 { first.width_bit() } else { 0 };
    // A scalar register's code has seven bits, and its alignment keeps the lowest at zero.
    let scalar_bits = 0x7f & !(scalar_alignment(dwords) as u64 - 1);
    let takes_scalar = class & class::SGPR != 0 && implied == 0 && covered & scalar_bits == scalar_bits;
    let takes_vector = class & class::VGPR != 0 && (covered ^ implied) & (2 * code::VECTOR - 1) == 2 * code::VECTOR - 1;
    (first, [if takes_scalar { width } else { 0 }, if takes_vector { width } else { 0 }])
}

/// So many scalar registers start at a multiple of this.
#[inline]
pub(crate) const fn scalar_alignment(dwords: u8) -> u32 {
    if dwords > 2 { 4 } else { dwords as u32 }
}

impl Field {
    const fn is_quiet(&self) -> bool {
        let takes_zero = self.range.0 <= 0 && self.range.1 >= 0 && !matches!(self.style, Style::DppCtrl);
        let is_optional = !self.name.is_empty() && !self.required && matches!(self.omitted, Some(0));
        takes_zero && is_optional && self.default == 0 && self.bias == 0
    }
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
    #[inline]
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
        self.widths[wave as usize]
    }

    /// How many registers it takes: the fewest, if that depends on other operands. A field takes none.
    #[inline]
    pub fn dwords(&self, wave: WaveSize) -> u8 {
        self.dwords[wave as usize]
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

    /// Whether it surely takes a register, whose code is then its value. If not, the encoder has to look closer.
    #[inline(always)]
    pub(crate) fn holds(&self, register: Usual, wave: WaveSize, widths: &UsualWidths) -> bool {
        let own = self.usual[wave as usize].1[usize::from(register.is_vector())];
        own & widths[register.code() as usize] & register.width_bit() != 0
    }

    /// The register that a code stands for, if it surely holds it.
    #[inline(always)]
    pub(crate) fn usual_at(&self, code: u64, wave: WaveSize, widths: &UsualWidths) -> Option<Usual> {
        let (first, own) = &self.usual[wave as usize];
        (widths.get(code as usize)? & own[(code / code::VECTOR) as usize] != 0).then(|| first.at(code))
    }

    /// Spreads a value over its bits of an instruction.
    #[inline]
    pub(crate) fn scatter(&self, value: u64, words: &mut Words) {
        words[self.head.word()] |= self.head.place(value);
        if value & self.beyond_head != 0 {
            self.segments[1..].iter().for_each(|segment| words[segment.word()] |= segment.place(value));
        }
    }

    /// Collects its value from the bits of an instruction.
    #[inline]
    pub(crate) fn gather(&self, words: &Words) -> u64 {
        let head = self.head.get(words[self.head.word()]) | self.implied;
        match self.beyond_head {
            0 => head,
            _ => self.segments[1..].iter().fold(head, |value, segment| value | segment.get(words[segment.word()])),
        }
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

    /// Part `index` of an image address whose registers are not consecutive.
    ///
    /// # Panics
    /// If `index` is above 12.
    pub fn address(index: usize) -> Self {
        assert!(index <= Self::Vaddr12 as usize - Self::Vaddr as usize, "an address has at most 13 parts");
        ROLES[Self::Vaddr as usize + index].0
    }

    /// Whether it is a part of a vector address.
    #[inline]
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
