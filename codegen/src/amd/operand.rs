//! Operands in our terms, and the overlay entries that give them their roles and syntax.

use serde::Deserialize;

use super::condition::ProcessorSet;
use super::signature::{Class, Segment, bit_range};

/// The bits of a register operand's code above the eight of its number. `opsmith-isa` gets them as constants.
pub(super) const CODE_BITS: [&str; 7] = ["VECTOR", "ACCUMULATOR", "NEG", "ABS", "SEXT", "HIGH", "PRESENT"];

pub(super) fn code_bit(name: &str) -> u8 {
    8 + CODE_BITS.iter().position(|&known| known == name).expect("the bit is one of CODE_BITS") as u8
}

/// How an operand's value becomes bits. These are the variants of `Kind` in `opsmith-isa`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Plain,
    SdwaSource,
    SdwaMask,
    SecondResult,
    ExportSource,
    Constant,
    Vcc,
    M0,
    Tied,
    Field,
}

/// An operand of an encoding.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Operand {
    /// Its variant of `Role`.
    pub role: String,
    /// Whether it is written.
    pub def: bool,
    /// Whether it is read.
    pub used: bool,
    /// The role whose register it must be.
    pub tied_to: Option<String>,
    /// The registers and constants that it accepts. A field accepts none.
    pub class: Class,
    pub(super) kind: Kind,
    pub(super) segments: Vec<Segment>,
    /// The bits of its code that the encoding implies.
    pub(super) implied: u64,
    pub(super) fields: Vec<Field>,
}

impl Operand {
    pub(super) fn new(role: &str, kind: Kind, class: Class) -> Self {
        let (segments, fields) = (Vec::new(), Vec::new());
        Self { role: role.into(), def: false, used: true, tied_to: None, class, kind, segments, implied: 0, fields }
    }

    pub(super) fn covered(&self) -> u64 {
        self.segments.iter().fold(0, |bits, segment| bits | segment.operand_mask())
    }

    pub(super) fn covers(&self, bit: &str) -> bool {
        self.kind != Kind::Field && self.kind != Kind::Constant && self.covered() >> code_bit(bit) & 1 != 0
    }

    /// Whether it is a plain number, such as an offset or a flag.
    pub fn is_field(&self) -> bool {
        self.kind == Kind::Field
    }
}

/// How a field is written. These are the variants of `Style` in `opsmith-isa`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
pub(super) enum Style {
    Flag,
    Decimal,
    Hex,
    Constant,
    Optional,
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
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Field {
    pub on: ProcessorSet,
    pub style: Style,
    pub name: String,
    pub symbols: Option<String>,
    pub range: (i64, i64),
    pub default: u8,
    pub omitted: Option<u8>,
    pub required: bool,
    pub bias: u8,
    pub scale: u8,
    /// For a list of bits: those that it shows.
    pub listed: u8,
}

/// An entry of `operands.json`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OperandEntry {
    pub operands: Names,
    pub kinds: Option<Names>,
    pub files: Option<char>,
    pub output: Option<bool>,
    pub role: String,
    #[serde(default)]
    pub def: bool,
    pub class: Option<String>,
    #[serde(default)]
    pub literal: bool,
    pub place: Option<String>,
}

/// An entry of `fields.json`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FieldEntry {
    pub operands: Names,
    pub kinds: Option<Names>,
    pub role: String,
    pub style: Style,
    #[serde(default)]
    pub name: String,
    pub symbols: Option<String>,
    pub bits: Option<Bits>,
    pub gather: Option<u8>,
    pub sources: Option<u8>,
    #[serde(default)]
    pub result: bool,
    pub range: Option<(i64, i64)>,
    pub default: Option<u8>,
    #[serde(default, deserialize_with = "present")]
    pub omitted: Option<Option<u8>>,
    #[serde(default)]
    pub required: bool,
    #[serde(default)]
    pub fixed: bool,
    #[serde(default)]
    pub returns: bool,
    #[serde(default)]
    pub bias: u8,
    pub scale: Option<u8>,
}

/// Tells a `null` from a missing key.
fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Option<u8>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

/// An entry of `fillers.json`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FillerEntry {
    pub ones: Bits,
}

/// Names with spaces between them.
#[derive(Deserialize)]
#[serde(from = "String")]
pub(super) struct Names(Vec<String>);

impl From<String> for Names {
    fn from(text: String) -> Self {
        Self(text.split_whitespace().map(str::to_owned).collect())
    }
}

impl Names {
    pub(super) fn contains(&self, name: &str) -> bool {
        self.0.iter().any(|known| known == name)
    }
}

/// A mask, written as `14 59-60`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Bits(pub u64);

impl TryFrom<String> for Bits {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let range = |text| bit_range(text).map(|(first, length)| u64::MAX >> (64 - length) << first);
        let mask = text.split(' ').try_fold(0, |mask, text| Some(mask | range(text)?));
        mask.map(Self).ok_or_else(|| format!("`{text}` is not a list of bits, such as `14 59-60`"))
    }
}
