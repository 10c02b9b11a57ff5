//! Encodings: the rows of the tables, each one way to write an opcode on some processors.

use std::fmt;
use std::ops::Range;

use super::rows::{Availability, FLAT, Layout, PRESENCE, Piece, Row, SPELLINGS, Shape, Spelling};
use super::{Format, Implicit, Kind, Opcode, OperandInfo, Processor, Role, Segment, Set, Target};
use crate::generated::encodings::{AVAILABILITIES, LAYOUTS, OPERANDS, ROW_COUNT, SHAPES, SYNTAXES};
use crate::generated::symbols::code;

/// Which of a vector instruction's encodings is used. Addressing variants follow from the operands instead.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Form {
    /// The only form of a scalar, memory or export instruction.
    Native,
    /// 32 bits: VOP1, VOP2, VOPC and VINTRP.
    E32,
    /// 64 bits, with modifiers: VOP3 and VOP3P.
    E64,
    /// `E32` with a word that selects parts of registers.
    Sdwa,
    /// `E32` with a word that moves data within rows of 16 lanes.
    Dpp16,
    /// `E32` with a word that permutes each 8 lanes.
    Dpp8,
    /// `E64` with the word of `Dpp16`.
    E64Dpp16,
    /// `E64` with the word of `Dpp8`.
    E64Dpp8,
    /// Two instructions issued together: VOPD.
    Dual,
    /// The 96-bit pair of GFX12.5: VOPD3.
    Dual3,
}

/// One way to write an opcode on some processors: a row of the tables.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Encoding(pub(crate) u16);

/// A run of an encoding's bits that hold one thing.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct BitField {
    /// Where it lies, counted from the lowest bit of the first byte.
    pub bits: Range<u8>,
    /// What it holds: fixed bits such as `0110`, an operand such as `src0` or `sbase[6:1]`, or `ignored`.
    pub content: String,
}

impl Encoding {
    /// Every encoding of every processor.
    pub fn all() -> impl ExactSizeIterator<Item = Self> + Clone {
        (0..ROW_COUNT as u16).map(Self)
    }

    /// Those of some rows that a target has.
    #[inline]
    pub(super) fn among(rows: Range<u16>, target: Target) -> impl Iterator<Item = Self> + Clone {
        let present = &PRESENCE[target.processor.index()][target.wave as usize];
        let numbered = FLAT.rows[rows.start.into()..rows.end.into()].iter().zip(rows.start..);
        numbered.filter(|(row, _)| present[usize::from(row.availability)]).map(|(_, index)| Self(index))
    }

    /// Its position in [`Self::all`], which may change when the tables are updated.
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    #[inline]
    fn row(self) -> &'static Row {
        &FLAT.rows[self.index()]
    }

    #[inline]
    fn shape(self) -> &'static Shape {
        &SHAPES[usize::from(self.row().shape)]
    }

    #[inline]
    fn layout(self) -> &'static Layout {
        &LAYOUTS[usize::from(self.row().layout)]
    }

    #[inline]
    fn spelling(self) -> &'static Spelling {
        &SPELLINGS[usize::from(self.row().spelling)]
    }

    #[inline]
    fn availability(self) -> &'static Availability {
        &AVAILABILITIES[usize::from(self.row().availability)]
    }

    /// What it encodes.
    #[inline]
    pub fn opcode(self) -> Opcode {
        self.row().opcode
    }

    /// How its processors spell the opcode, without a suffix such as `_e32`.
    #[inline]
    pub fn mnemonic(self) -> &'static str {
        self.spelling().mnemonic
    }

    /// Its form.
    #[inline]
    pub fn form(self) -> Form {
        self.row().form
    }

    /// The family of its bit layout.
    #[inline]
    pub fn format(self) -> Format {
        self.layout().1
    }

    /// Its length in bytes, without an optional literal.
    #[inline]
    pub fn size(self) -> usize {
        self.layout().2.into()
    }

    #[inline]
    pub(crate) fn suffix(self) -> &'static str {
        self.layout().3
    }

    #[inline]
    pub(crate) fn fixed_mask(self) -> u128 {
        self.layout().4[0]
    }

    #[inline]
    pub(crate) fn ignored_mask(self) -> u128 {
        self.layout().4[1]
    }

    /// The fixed bits, and the ignored ones as LLVM sets them.
    #[inline]
    pub(crate) fn bits(self) -> u128 {
        self.layout().4[2] | u128::from(self.row().bits)
    }

    #[inline]
    pub(crate) fn pieces(self) -> &'static [Piece] {
        SYNTAXES[usize::from(self.shape().1)]
    }

    /// Its operands, in the order of the text, and then those that the text does not show.
    #[inline]
    pub fn operands(self) -> impl Iterator<Item = &'static OperandInfo> + Clone {
        self.shape().2.iter().map(|&index| &OPERANDS[usize::from(index)])
    }

    /// Its operand in a role.
    #[inline]
    pub fn operand(self, role: Role) -> Option<&'static OperandInfo> {
        self.operands().find(|operand| operand.role() == role)
    }

    /// What it writes with no operand for it.
    #[inline]
    pub fn implicit_defs(self) -> Implicit {
        Implicit(self.shape().3[0])
    }

    /// What it reads with no operand for it.
    #[inline]
    pub fn implicit_uses(self) -> Implicit {
        Implicit(self.shape().3[1])
    }

    /// The opcode of the second half, if it is a dual-issued pair.
    #[inline]
    pub fn partner(self) -> Option<Opcode> {
        if self.form() < Form::Dual { None } else { self.spelling().partner.map(|&(opcode, _)| opcode) }
    }

    pub(crate) fn partner_mnemonic(self) -> &'static str {
        self.spelling().partner.map_or("", |(_, mnemonic)| mnemonic)
    }

    /// Whether a target has it.
    #[inline]
    pub fn exists_on(self, target: Target) -> bool {
        PRESENCE[target.processor.index()][target.wave as usize][usize::from(self.row().availability)]
    }

    /// Whether it is the spelling that names halves of registers, as `v1.h` does.
    #[inline]
    pub fn is_true16(self) -> bool {
        self.availability().1
    }

    /// Whether the encoder might choose an earlier row for an instruction that this one decodes.
    #[inline]
    pub(crate) fn has_rival(self) -> bool {
        self.availability().2
    }

    pub(crate) fn processor_set(self) -> Set {
        let [wave32, wave64] = self.availability().0;
        Set(wave32.0 | wave64.0)
    }

    /// The processors that have it, in either wave size.
    pub fn processors(self) -> impl Iterator<Item = Processor> {
        self.processor_set().iter()
    }

    /// What each of its bits holds, lowest first.
    pub fn fields(self) -> Vec<BitField> {
        let mut fields: Vec<BitField> = Vec::new();
        for operand in self.operands() {
            for segment in operand.segments {
                let Segment { first, length, position, .. } = *segment;
                let is_code = !matches!(operand.kind, Kind::Field(_) | Kind::Constant);
                let flag = match 1 << first {
                    _ if !is_code => None,
                    code::VECTOR => Some("file"),
                    code::ACCUMULATOR => Some("acc"),
                    code::NEG => Some("neg"),
                    code::ABS => Some("abs"),
                    code::SEXT => Some("sext"),
                    code::HIGH => Some("high"),
                    code::PRESENT => Some("enable"),
                    _ => None,
                };
                let name = operand.role().name();
                let content = match flag {
                    Some(flag) => format!("{name}.{flag}"),
                    None if first == 0 && (is_code || operand.segments.len() == 1) => name,
                    None if length == 1 => format!("{name}[{first}]"),
                    None => format!("{name}[{}:{first}]", first + length - 1),
                };
                if fields.iter().all(|field| !field.bits.contains(&position)) {
                    fields.push(BitField { bits: position..position + length, content });
                }
            }
        }
        let positions: Vec<u8> = (0..self.size().min(size_of::<u128>()) as u8 * 8).collect();
        let kind = |bit: &u8| (self.fixed_mask() >> bit & 1, self.ignored_mask() >> bit & 1);
        for run in positions.chunk_by(|a, b| kind(a) == kind(b)) {
            let content = match kind(&run[0]) {
                (1, _) => run.iter().rev().map(|bit| if self.bits() >> bit & 1 == 0 { '0' } else { '1' }).collect(),
                (_, 1) => "ignored".into(),
                _ => continue,
            };
            fields.push(BitField { bits: run[0]..run[0] + run.len() as u8, content });
        }
        fields.sort_by_key(|field| field.bits.start);
        fields
    }
}

impl fmt::Debug for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({:?}, row {})", self.mnemonic(), self.form(), self.0)
    }
}
