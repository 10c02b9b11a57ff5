//! Encodings: the rows of the tables, each one way to write an opcode on some processors.

use std::fmt;
use std::ops::Range;

use super::{Format, Implicit, Kind, Opcode, OperandInfo, Processor, Role, Set, Target};
use crate::generated::encodings::{AVAILABILITIES, MNEMONIC_SLOTS, MNEMONICS, OPERANDS, ROWS, SHAPES, hash};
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

/// The opcode, the indices of the mnemonic, the shape and the availability, and the fixed bits of the first word.
pub(crate) struct Row(pub Opcode, pub u16, pub u16, pub u16, pub u32);

/// The processors in wave32 and in wave64, and whether this is the spelling with halves of registers.
pub(crate) struct Availability(pub [Set; 2], pub bool);

/// What encodings share: the form, the format, the size and the suffix of the mnemonic; the bits that are fixed, those
/// that are ignored, and the values of both beyond the first word; the syntax; the indices of the operands; the
/// implicit writes and reads; and the opcode and mnemonic of a pair's second half.
pub(crate) struct Shape(
    pub Form,
    pub Format,
    pub u8,
    pub &'static str,
    pub [u128; 3],
    pub &'static [Piece],
    pub &'static [u16],
    pub [u16; 2],
    pub Option<(Opcode, &'static str)>,
);

/// The syntax up to the named fields, which are the fields among the remaining operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Piece {
    /// The next operand.
    Next,
    /// The word `off`, for an operand that this variant lacks.
    Off,
    /// The brackets of an image address.
    Open,
    Close,
    /// `::` and the mnemonic of a pair's second half.
    Partner,
}

/// A mnemonic or an alias, and the encodings that it may mean.
pub(crate) struct Mnemonic(pub &'static str, pub &'static [Run]);

/// The first encoding, their number, and the processors on which a name means them.
pub(crate) struct Run(pub u16, pub u16, pub Set);

impl Run {
    #[inline]
    pub(crate) fn encodings(&self) -> impl Iterator<Item = Encoding> + Clone + use<> {
        (self.0..self.0 + self.1).map(Encoding)
    }
}

impl Mnemonic {
    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        MNEMONICS.iter()
    }

    pub(crate) fn find(name: &str) -> Option<&'static Self> {
        let mut slot = hash(name) as usize;
        loop {
            let mnemonic = &MNEMONICS[usize::from(MNEMONIC_SLOTS[slot % MNEMONIC_SLOTS.len()].checked_sub(1)?)];
            if mnemonic.0 == name {
                return Some(mnemonic);
            }
            slot += 1;
        }
    }

    /// What it may mean on a target, in the order in which an assembler tries them.
    #[inline]
    pub(crate) fn encodings(&self, target: Target) -> impl Iterator<Item = Encoding> + Clone + use<> {
        let runs = self.1.iter().filter(move |run| run.2.contains(target.processor));
        runs.flat_map(Run::encodings).filter(move |encoding| encoding.exists_on(target))
    }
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
        (0..ROWS.len() as u16).map(Self)
    }

    /// Its position in [`Self::all`], which may change when the tables are updated.
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    #[inline]
    fn row(self) -> &'static Row {
        &ROWS[self.index()]
    }

    #[inline]
    fn shape(self) -> &'static Shape {
        &SHAPES[usize::from(self.row().2)]
    }

    #[inline]
    fn availability(self) -> &'static Availability {
        &AVAILABILITIES[usize::from(self.row().3)]
    }

    /// What it encodes.
    #[inline]
    pub fn opcode(self) -> Opcode {
        self.row().0
    }

    /// How its processors spell the opcode, without a suffix such as `_e32`.
    #[inline]
    pub fn mnemonic(self) -> &'static str {
        MNEMONICS[usize::from(self.row().1)].0
    }

    /// Its form.
    #[inline]
    pub fn form(self) -> Form {
        self.shape().0
    }

    /// The family of its bit layout.
    #[inline]
    pub fn format(self) -> Format {
        self.shape().1
    }

    /// Its length in bytes, without an optional literal.
    #[inline]
    pub fn size(self) -> usize {
        self.shape().2.into()
    }

    #[inline]
    pub(crate) fn suffix(self) -> &'static str {
        self.shape().3
    }

    #[inline]
    pub(crate) fn fixed_mask(self) -> u128 {
        self.shape().4[0]
    }

    #[inline]
    pub(crate) fn ignored_mask(self) -> u128 {
        self.shape().4[1]
    }

    /// The fixed bits, and the ignored ones as LLVM sets them.
    #[inline]
    pub(crate) fn bits(self) -> u128 {
        self.shape().4[2] | u128::from(self.row().4)
    }

    #[inline]
    pub(crate) fn pieces(self) -> &'static [Piece] {
        self.shape().5
    }

    /// Its operands, in the order of the text, and then those that the text does not show.
    #[inline]
    pub fn operands(self) -> impl Iterator<Item = &'static OperandInfo> + Clone {
        self.shape().6.iter().map(|&index| &OPERANDS[usize::from(index)])
    }

    /// Its operand in a role.
    #[inline]
    pub fn operand(self, role: Role) -> Option<&'static OperandInfo> {
        self.operands().find(|operand| operand.role() == role)
    }

    /// What it writes with no operand for it.
    #[inline]
    pub fn implicit_defs(self) -> Implicit {
        Implicit(self.shape().7[0])
    }

    /// What it reads with no operand for it.
    #[inline]
    pub fn implicit_uses(self) -> Implicit {
        Implicit(self.shape().7[1])
    }

    /// The opcode of the second half, if it is a dual-issued pair.
    #[inline]
    pub fn partner(self) -> Option<Opcode> {
        self.shape().8.map(|(opcode, _)| opcode)
    }

    pub(crate) fn partner_mnemonic(self) -> &'static str {
        self.shape().8.map_or("", |(_, mnemonic)| mnemonic)
    }

    /// Whether a target has it.
    #[inline]
    pub fn exists_on(self, target: Target) -> bool {
        self.availability().0[target.wave as usize].contains(target.processor)
    }

    /// Whether it is the spelling that names halves of registers, as `v1.h` does.
    #[inline]
    pub fn is_true16(self) -> bool {
        self.availability().1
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
                let (first, length, position) = (segment.0, segment.1, segment.2);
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
