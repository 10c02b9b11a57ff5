//! The types of the generated tables, and the handles through which they are read.

use std::fmt;
use std::str::FromStr;

use super::generated::fields::{FIELDS, FORMATS, LAYOUTS};
use super::generated::opcodes::OPCODES;
use super::generated::processors::PROCESSORS;
use super::{Error, Feature, Field, Limits, Opcode, Property, Setting};

/// Processors that share their encodings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    /// Radeon HD 2000 and 3000.
    R600,
    /// Radeon HD 4000.
    R700,
    /// Radeon HD 5000, and HD 6000 below the 6900.
    Evergreen,
    /// Radeon HD 6900, which has four slots.
    Cayman,
}

/// Name, generation, number in an ELF header, features and limits.
pub(crate) struct ProcessorRow(pub &'static str, pub Generation, pub u8, pub u64, pub Limits);

/// Name, processors, offset, how many follow each other, how often its field repeats, and each field's bits.
pub(crate) struct RegisterRow(
    pub &'static str,
    pub u32,
    pub u32,
    pub u32,
    pub u32,
    pub &'static [(Setting, &'static str, u32, u32)],
);

/// One chip.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Processor(u8);

impl Processor {
    /// Every processor, from the oldest.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (0..PROCESSORS.len() as u8).map(Self)
    }

    /// The processor that LLVM calls so.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|processor| processor.name() == name)
    }

    /// LLVM's name for it.
    pub fn name(self) -> &'static str {
        PROCESSORS[self.index()].0
    }

    /// Its place in [`Self::all`].
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// Its generation.
    pub fn generation(self) -> Generation {
        PROCESSORS[self.index()].1
    }

    /// Whether it has a feature.
    pub fn has(self, feature: Feature) -> bool {
        PROCESSORS[self.index()].3 >> feature as u32 & 1 != 0
    }

    /// How much it has of each thing.
    pub fn limits(self) -> &'static Limits {
        &PROCESSORS[self.index()].4
    }

    pub(super) fn elf_machine(self) -> u32 {
        PROCESSORS[self.index()].2.into()
    }

    pub(super) fn is_in(self, set: u32) -> bool {
        set >> self.0 & 1 != 0
    }

    /// Says that it lacks `what`, and which of the processors in `set` is the first to have it.
    pub(super) fn lacks(self, what: impl fmt::Display, set: u32) -> String {
        let mut others = Self::all().filter(|other| other.is_in(set));
        match others.clone().find(|other| other.0 > self.0).or_else(|| others.next()) {
            Some(other) => format!("{self} has no {what}; {other} has"),
            None => format!("{self} has no {what}"),
        }
    }
}

impl FromStr for Processor {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let names = || Self::all().map(Self::name);
        Self::from_name(name).ok_or_else(|| Error::new(unknown("TeraScale processor", name, names())))
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Says that there is no such `kind` of thing, and which name is close.
pub(super) fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let advice = crate::tables::closest(name, known).map(|near| format!("; did you mean `{near}`?"));
    format!("there is no {kind} `{name}`{}", advice.unwrap_or_default())
}

/// What executes an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    /// The sequencer: control flow, the start of a clause, an export or a write to memory.
    Cf,
    /// A slot of an ALU group.
    Alu,
    /// The texture or vertex cache.
    Fetch,
}

/// Where in a group an ALU operation may go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Slots {
    /// In any one slot.
    Any,
    /// In one of x, y, z and w.
    Vector,
    /// In t.
    Trans,
    /// In both x and y, or both z and w.
    Pair,
    /// In all of x, y and z, and perhaps in w too.
    Three,
    /// In all of x, y, z and w.
    Four,
}

/// Opcode, name, unit, sources, processors, properties, format, and by generation its bits and its slots.
pub(crate) struct OpcodeRow(
    pub Opcode,
    pub &'static str,
    pub Unit,
    pub u8,
    pub u32,
    pub u64,
    pub u8,
    pub [u64; 4],
    pub [Slots; 4],
);

/// The fields that are written as a register and its channels, and the index of the layout on each generation.
pub(crate) struct Format(pub &'static [(Field, Option<Field>)], pub [usize; 4]);

/// The bits that identify an instruction, and each field's runs of bits, from its lowest.
pub(crate) struct Layout(pub u128, pub &'static [(Field, &'static [(u8, u8)])]);

impl Opcode {
    fn row(self) -> &'static OpcodeRow {
        &OPCODES[self as usize]
    }

    /// Every opcode.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        OPCODES.iter().map(|row| row.0)
    }

    /// The opcode with this mnemonic.
    pub fn named(name: &str) -> Option<Self> {
        OPCODES.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    /// Its mnemonic.
    pub fn name(self) -> &'static str {
        self.row().1
    }

    /// What executes it.
    pub fn unit(self) -> Unit {
        self.row().2
    }

    /// How many sources an ALU operation has.
    pub fn sources(self) -> usize {
        self.row().3.into()
    }

    /// Whether a processor has it.
    pub fn is_on(self, processor: Processor) -> bool {
        processor.is_in(self.row().4)
    }

    /// Whether it has a property.
    pub fn has(self, property: Property) -> bool {
        self.row().5 >> property as u32 & 1 != 0
    }

    /// Where it may go in a group, if it is an ALU operation of this processor.
    pub fn slots(self, processor: Processor) -> Option<Slots> {
        (self.unit() == Unit::Alu && self.is_on(processor)).then(|| self.row().8[processor.generation() as usize])
    }

    /// Whether it has a field on this processor.
    pub fn has_field(self, processor: Processor, field: Field) -> bool {
        self.layout(processor).1.iter().any(|&(own, _)| own == field)
    }

    pub(super) fn bits(self, processor: Processor) -> u128 {
        self.row().7[processor.generation() as usize].into()
    }

    pub(super) fn operands(self) -> &'static [(Field, Option<Field>)] {
        FORMATS[usize::from(self.row().6)].0
    }

    pub(super) fn layout(self, processor: Processor) -> &'static Layout {
        &LAYOUTS[FORMATS[usize::from(self.row().6)].1[processor.generation() as usize]]
    }

    pub(super) fn require(self, processor: Processor) -> Result<(), String> {
        if self.is_on(processor) {
            Ok(())
        } else {
            Err(processor.lacks(format_args!("`{}`", self.name()), self.row().4))
        }
    }

    /// The opcode of an instruction of `unit`.
    pub(super) fn identify(word: u128, unit: Unit, processor: Processor) -> Option<Self> {
        let present = OPCODES.iter().filter(|row| row.2 == unit && processor.is_in(row.4));
        present.map(|row| row.0).find(|opcode| word & opcode.layout(processor).0 == opcode.bits(processor))
    }
}

/// Each symbol's name, value and processors.
pub(crate) type Symbols = &'static [(&'static str, u8, u32)];

/// An enum whose variants are the values of a field.
pub trait Symbol: Copy + 'static {
    /// Every variant.
    const ALL: &[Self];
    #[doc(hidden)]
    const NAMES: Symbols;

    /// Its bits.
    fn value(self) -> u8;

    /// The variant with these bits.
    fn from_value(value: i32) -> Option<Self> {
        Self::ALL.iter().copied().find(|symbol| i32::from(symbol.value()) == value)
    }

    /// Its name in assembly.
    fn name(self) -> &'static str {
        Self::NAMES.iter().find(|symbol| symbol.1 == self.value()).map_or("", |symbol| symbol.0)
    }
}

/// The first of a run of numbers, their count, and the processors that have them.
#[derive(Clone, Copy)]
pub(crate) struct Codes(pub i32, pub i32, pub u32);

impl Codes {
    pub(super) fn code(self, index: impl Into<i32>, processor: Processor) -> Option<i32> {
        let index = index.into();
        (index < self.1 && processor.is_in(self.2)).then_some(self.0 + index)
    }

    pub(super) fn index(self, code: i32, processor: Processor) -> Option<u8> {
        ((self.0..self.0 + self.1).contains(&code) && processor.is_in(self.2)).then(|| (code - self.0) as u8)
    }
}

/// How a field is written.
#[derive(Clone, Copy)]
pub(crate) enum Style {
    Number,
    Flag,
    Address,
    Swizzle,
    Mask,
    Chan,
    Symbol(Symbols),
}

/// Field, name, style, default, what its bits are less than its value, whether it is signed, and its meaning.
pub(crate) struct FieldRow(pub Field, pub &'static str, pub Style, pub i32, pub i32, pub bool, pub &'static str);

pub(super) const FIELD_COUNT: usize = FIELDS.len();
static FIELD_ROWS: [FieldRow; FIELD_COUNT] = FIELDS;

pub(super) const DEFAULTS: [i32; FIELD_COUNT] = {
    let (mut defaults, mut index) = ([0; FIELD_COUNT], 0);
    while index < FIELD_COUNT {
        defaults[index] = FIELDS[index].3;
        index += 1;
    }
    defaults
};

impl Field {
    pub(super) fn all() -> impl Iterator<Item = Self> + Clone {
        FIELD_ROWS.iter().map(|row| row.0)
    }

    /// Its name in assembly.
    pub fn name(self) -> &'static str {
        FIELD_ROWS[self as usize].1
    }

    pub(super) fn style(self) -> Style {
        FIELD_ROWS[self as usize].2
    }

    pub(super) fn doc(self) -> &'static str {
        FIELD_ROWS[self as usize].6
    }

    /// The least and the greatest value of it that `pieces` hold.
    pub(super) fn range(self, pieces: &[(u8, u8)]) -> (i64, i64) {
        let count = 1i64 << pieces.iter().map(|piece| piece.1).sum::<u8>();
        let least =
            if FIELD_ROWS[self as usize].5 || count > i32::MAX.into() { -count / 2 } else { self.bias().into() };
        (least, least + count - 1)
    }

    pub(super) fn bias(self) -> i32 {
        FIELD_ROWS[self as usize].4
    }
}
