//! The types of the generated tables, and look-ups in them.

use std::fmt;

use crate::generated::tables::{CORE, EXTENSIONS, KINDS, SETS};
use crate::validate::signature::Signature;
use crate::{Capability, Version};

/// An opcode, known to the grammar or not.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Op(pub u16);

/// For each opcode up to the last known one: its row of `CORE`, and how many of its operands are results.
static ROWS: [(u16, u8); CORE[CORE.len() - 1].opcode as usize + 1] = {
    let mut rows = [(u16::MAX, 0); _];
    let mut index = 0;
    while index < CORE.len() {
        rows[CORE[index].opcode as usize] = (index as u16, CORE[index].shape.results);
        index += 1;
    }
    rows
};

/// A hash table of the opcodes' names and aliases, with linear probing. A slot holds a row of `CORE` plus one, or 0.
static BY_NAME: [u16; (CORE.len() * 4).next_power_of_two()] = {
    let (mut slots, mut row) = ([0; _], 0);
    while row < CORE.len() {
        let (mut name, mut aliases) = (CORE[row].name, CORE[row].aliases);
        loop {
            let mut slot = hash(name) % slots.len();
            while slots[slot] != 0 {
                slot = (slot + 1) % slots.len();
            }
            slots[slot] = row as u16 + 1;
            let [alias, rest @ ..] = aliases else { break };
            (name, aliases) = (alias, rest);
        }
        row += 1;
    }
    slots
};

#[inline]
const fn hash(name: &str) -> usize {
    let (mut hash, mut rest) = (0u32, name.as_bytes());
    while let [byte, tail @ ..] = rest {
        (hash, rest) = (hash.rotate_left(5) ^ *byte as u32, tail);
    }
    (hash.wrapping_mul(0x9e37_79b9) >> 16) as usize
}

impl Op {
    /// Every opcode that the grammar has.
    pub fn all() -> impl Iterator<Item = Self> {
        CORE.iter().map(|info| Self(info.opcode as u16))
    }

    /// The opcode with this name or alias, such as `OpIAdd`.
    pub fn from_name(name: &str) -> Option<Self> {
        let slots = (hash(name)..).map(|slot| usize::from(BY_NAME[slot % BY_NAME.len()]));
        let mut candidates = slots.map_while(|slot| CORE.get(slot.checked_sub(1)?));
        candidates.find(|info| info.name == name || info.aliases.contains(&name)).map(|info| Self(info.opcode as u16))
    }

    /// Its row of the grammar.
    #[inline]
    pub fn info(self) -> Option<&'static InstructionInfo> {
        CORE.get(usize::from(ROWS.get(usize::from(self.0))?.0))
    }

    /// Its name in assembly, if the grammar has it.
    pub fn name(self) -> Option<&'static str> {
        self.info().map(|info| info.name)
    }

    /// Whether it is known to define an id.
    #[inline]
    pub fn has_result(self) -> bool {
        self.results() > 0
    }

    /// Whether its result is known to have a type.
    #[inline]
    pub fn has_result_type(self) -> bool {
        self.results() > 1
    }

    #[inline]
    pub(crate) fn results(self) -> u8 {
        ROWS.get(usize::from(self.0)).map_or(0, |row| row.1)
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.pad(name),
            None => write!(f, "opcode {}", self.0),
        }
    }
}

/// An extension that the grammar or an overlay names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Extension(pub(crate) u16);

impl Extension {
    /// Every extension, by name.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..EXTENSIONS.len() as u16).map(Self)
    }

    /// The extension with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        EXTENSIONS.binary_search(&name).ok().map(|index| Self(index as u16))
    }

    /// The string of its `OpExtension`.
    pub fn name(self) -> &'static str {
        EXTENSIONS[usize::from(self.0)]
    }
}

impl fmt::Display for Extension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// An extended instruction set that has a grammar.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ExtSet(pub(crate) u16);

impl ExtSet {
    /// Every set.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..SETS.len() as u16).map(Self)
    }

    /// The set that `OpExtInstImport` means by `name`.
    pub fn from_import_name(name: &str) -> Option<Self> {
        let stem = |name| str::trim_end_matches(name, |c: char| c.is_ascii_digit());
        let revised = |set: &Self| set.info().any_revision && stem(set.import_name()) == stem(name);
        Self::all().find(|set| set.import_name() == name).or_else(|| Self::all().find(revised))
    }

    /// The string of its `OpExtInstImport`.
    pub fn import_name(self) -> &'static str {
        self.info().import_name
    }

    /// Whether its instructions can be dropped without changing what a module means.
    pub fn is_non_semantic(self) -> bool {
        is_non_semantic(self.import_name())
    }

    /// Its instructions, by number.
    pub fn instructions(self) -> &'static [InstructionInfo] {
        self.info().instructions
    }

    /// The instruction with this number.
    pub fn instruction(self, number: u32) -> Option<&'static InstructionInfo> {
        let instructions = self.instructions();
        instructions.binary_search_by_key(&number, |info| info.opcode).ok().map(|index| &instructions[index])
    }

    /// The instruction with this name or alias.
    pub fn instruction_named(self, name: &str) -> Option<&'static InstructionInfo> {
        self.instructions().iter().find(|info| info.name == name || info.aliases.contains(&name))
    }

    pub(crate) fn info(self) -> &'static rows::SetInfo {
        &SETS[usize::from(self.0)]
    }
}

impl fmt::Display for ExtSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.import_name())
    }
}

pub(crate) fn is_non_semantic(import_name: &str) -> bool {
    import_name.starts_with("NonSemantic.")
}

/// An operand kind.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Kind {
    index: u16,
    category: Category,
}

/// How an operand's words are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Category {
    /// The id of the result's type.
    ResultType,
    /// The id that the instruction defines.
    Result,
    /// Any other id.
    Id,
    /// One word.
    Integer,
    /// One word that holds a float.
    Float,
    /// UTF-8 up to a zero byte.
    String,
    /// A number as wide as its type.
    Number,
    /// The number of an extended instruction.
    ExtInstNumber,
    /// The opcode of `OpSpecConstantOp`.
    SpecOpcode,
    /// One enumerant.
    Value,
    /// A set of bits.
    Mask,
    /// Two operands that repeat together.
    Pair,
    /// A word that no grammar explains.
    Unknown,
}

#[allow(non_upper_case_globals)]
impl Kind {
    /// The kind of a word that no grammar explains.
    pub const Unknown: Self = Self::new(u16::MAX, Category::Unknown);

    pub(crate) const fn new(index: u16, category: Category) -> Self {
        Self { index, category }
    }

    /// Every kind of the core and of the extended sets.
    pub fn all() -> impl Iterator<Item = Self> {
        KINDS.iter().map(|info| info.kind)
    }

    /// Its name in the grammar.
    pub fn name(self) -> &'static str {
        self.info().map_or("Unknown", |info| info.name)
    }

    /// How its words are read.
    #[inline]
    pub const fn category(self) -> Category {
        self.category
    }

    /// Whether it is the use of an id: any id but the result.
    #[inline]
    pub const fn is_id(self) -> bool {
        matches!(self.category, Category::Id | Category::ResultType)
    }

    /// The values of an enum or the bits of a mask, by value.
    #[inline]
    pub fn enumerants(self) -> &'static [Enumerant] {
        self.info().map_or(&[], |info| info.enumerants)
    }

    /// The enumerant with this value.
    #[inline]
    pub fn enumerant(self, value: u32) -> Option<&'static Enumerant> {
        let enumerants = self.enumerants();
        let searched = || enumerants.binary_search_by_key(&value, |item| item.value).ok().map(|at| &enumerants[at]);
        enumerants.get(value as usize).filter(|item| item.value == value).or_else(searched)
    }

    /// The enumerant with this name or alias.
    pub fn enumerant_named(self, name: &str) -> Option<&'static Enumerant> {
        self.enumerants().iter().find(|item| item.name == name || item.aliases.contains(&name))
    }

    /// The two kinds of a pair.
    pub fn bases(self) -> &'static [Kind] {
        self.info().map_or(&[], |info| info.bases)
    }

    /// What `word` means as an operand of this kind: one enumerant, or those of a mask's bits. Unknown ones are `None`.
    #[inline]
    pub(crate) fn enumerants_in(self, word: u32) -> impl Iterator<Item = Option<&'static Enumerant>> {
        let is_mask = self.category == Category::Mask;
        bits(if is_mask { word } else { 1 }).map(move |bit| self.enumerant(if is_mask { bit } else { word }))
    }

    pub(crate) fn write_value(self, value: u32, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.category != Category::Mask || value == 0 {
            return write_name(self.enumerant(value).map(|item| item.name), value, f);
        }
        for (index, bit) in bits(value).enumerate() {
            f.write_str(if index == 0 { "" } else { "|" })?;
            write_name(self.enumerant(bit).map(|item| item.name), bit, f)?;
        }
        Ok(())
    }

    #[inline]
    fn info(self) -> Option<&'static rows::KindInfo> {
        KINDS.get(usize::from(self.index))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

macro_rules! debug_as_display {
    ($($name:ty),*) => {$(
        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    )*};
}
debug_as_display!(Op, Extension, ExtSet, Kind);

pub(crate) fn write_name(name: Option<&str>, value: u32, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match name {
        Some(name) => f.pad(name),
        None => fmt::Display::fmt(&value, f),
    }
}

/// Each set bit of `mask`, lowest first.
#[inline]
pub(crate) fn bits(mut mask: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lowest = mask & mask.wrapping_neg();
        mask ^= lowest;
        (lowest != 0).then_some(lowest)
    })
}

/// What the grammar says of a core or an extended instruction.
#[derive(Debug)]
#[non_exhaustive]
pub struct InstructionInfo {
    /// Its name in assembly.
    pub name: &'static str,
    /// Its other names.
    pub aliases: &'static [&'static str],
    /// Its opcode, or its number in an extended set.
    pub opcode: u32,
    /// The grammar's class, which extended instructions lack.
    pub class: &'static str,
    /// Its operands, with the result type and the result.
    pub operands: &'static [OperandInfo],
    /// What a module needs to use it.
    pub requirements: &'static Requirements,
    pub(crate) shape: Shape,
    pub(crate) signature: Option<&'static Signature>,
}

impl InstructionInfo {
    /// What the validator asks of its types and its stage, as sentences. Some instructions have further rules.
    pub(crate) fn typing_rules(&self) -> Vec<String> {
        self.signature.map(|signature| signature.describe(self)).unwrap_or_default()
    }

    /// Its operands after the result type and the result.
    pub fn args(&self) -> &'static [OperandInfo] {
        &self.operands[usize::from(self.shape.results)..]
    }
}

impl Shape {
    /// Whether every operand of an instruction of this many words is an id.
    #[inline]
    pub(crate) fn has_only_ids(self, words: usize) -> bool {
        words <= usize::from(self.leading_ids) + 1
    }

    /// Where the ids end that an instruction of this many words starts with.
    #[inline]
    pub(crate) fn end_of_leading_ids(self, words: usize) -> usize {
        words.min(usize::from(self.leading_ids) + 1)
    }

    /// Whether an instruction of this many words has the operands that it should, whatever they hold.
    #[inline]
    pub(crate) fn is_complete(self, words: usize) -> bool {
        (usize::from(self.least) + 1..=usize::from(self.plain_words) + 1).contains(&words)
    }

    /// Whether no operand of an instruction of this many words is an enumerant or another instruction's number.
    #[inline]
    pub(crate) fn has_no_names(self, words: usize) -> bool {
        words <= usize::from(self.leading_unnamed) + 1
    }
}

/// A summary of an instruction's operands, for fast paths.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) results: u8,
    /// How many operands are required.
    pub(crate) least: u16,
    /// How many operands at its start are one word each, and do not change what follows.
    pub(crate) plain: u16,
    /// How many words those can take.
    plain_words: u16,
    /// How many operands at its start are ids, or pairs of them. `u16::MAX` if all are.
    leading_ids: u16,
    /// The same for operands that are those, numbers or strings.
    leading_unnamed: u16,
    /// Whether only numbers and strings follow its leading ids.
    pub(crate) ends_in_literals: bool,
}

/// An operand of an instruction, or a parameter of an enumerant.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct OperandInfo {
    /// Its kind.
    pub kind: Kind,
    /// How often it appears.
    pub quantity: Quantity,
    /// Its name in the specification, or nothing.
    pub name: &'static str,
    pub(crate) has_parameters: bool,
}

impl OperandInfo {
    /// Its name, or else its kind's.
    pub fn title(&self) -> &'static str {
        match self.kind.category {
            Category::ResultType => "Result Type",
            Category::Result => "Result",
            _ if self.name.is_empty() => self.kind.name(),
            _ => self.name,
        }
    }
}

/// How often an operand appears.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quantity {
    /// Once.
    One,
    /// At most once.
    Optional,
    /// Any number of times.
    Any,
}

/// A value of an enum, or a bit of a mask.
#[derive(Debug)]
#[non_exhaustive]
pub struct Enumerant {
    /// Its name in assembly.
    pub name: &'static str,
    /// Its other names.
    pub aliases: &'static [&'static str],
    /// Its value.
    pub value: u32,
    /// The operands that follow it.
    pub parameters: &'static [OperandInfo],
    /// What a module needs to use it. A capability's own capabilities are those it implies.
    pub requirements: &'static Requirements,
}

/// What a module needs to use an instruction or an enumerant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Requirements {
    /// Any one of these.
    pub capabilities: &'static [Capability],
    /// Any one of these, unless the version suffices.
    pub extensions: &'static [Extension],
    /// The first version that has it without an extension, if any does.
    pub version: Option<Version>,
    /// The last version that has it, if it was removed.
    pub last_version: Option<Version>,
    /// Whether Khronos may still change it.
    pub provisional: bool,
}

impl Capability {
    /// The capabilities that declaring this one declares directly.
    pub fn implies(self) -> &'static [Self] {
        self.info().map_or(&[], |info| info.requirements.capabilities)
    }
}

/// Constructors that keep a generated row to one short line.
pub(crate) mod rows {
    use super::*;

    pub(crate) struct KindInfo {
        pub(super) kind: Kind,
        pub(super) name: &'static str,
        pub(super) enumerants: &'static [Enumerant],
        pub(super) bases: &'static [Kind],
    }

    pub(crate) struct SetInfo {
        pub(crate) import_name: &'static str,
        pub(crate) instructions: &'static [InstructionInfo],
        pub(crate) any_revision: bool,
        pub(crate) printed_by_number: bool,
    }

    type Operands = &'static [OperandInfo];
    type Str = &'static str;

    pub(crate) const fn kind(
        kind: Kind,
        name: Str,
        enumerants: &'static [Enumerant],
        bases: &'static [Kind],
    ) -> KindInfo {
        KindInfo { kind, name, enumerants, bases }
    }

    pub(crate) const fn one(kind: Kind, name: Str) -> OperandInfo {
        OperandInfo { kind, quantity: Quantity::One, name, has_parameters: false }
    }

    /// The requirements of what every module may use.
    pub(crate) const FREE: &Requirements = &Requirements::NONE;
    pub(crate) const TYPE: OperandInfo = one(Kind::IdResultType, "");
    pub(crate) const RESULT: OperandInfo = one(Kind::IdResult, "");

    pub(crate) const fn id(name: Str) -> OperandInfo {
        one(Kind::IdRef, name)
    }

    pub(crate) const fn optional(kind: Kind, name: Str) -> OperandInfo {
        OperandInfo { quantity: Quantity::Optional, ..one(kind, name) }
    }

    pub(crate) const fn any(kind: Kind, name: Str) -> OperandInfo {
        OperandInfo { quantity: Quantity::Any, ..one(kind, name) }
    }

    pub(crate) const fn needs(
        capabilities: &'static [Capability],
        extensions: &'static [Extension],
        version: Option<Version>,
        last_version: Option<Version>,
        provisional: bool,
    ) -> Requirements {
        Requirements { capabilities, extensions, version, last_version, provisional }
    }

    pub(crate) const fn enumerant(
        name: Str,
        value: u32,
        parameters: Operands,
        needs: &'static Requirements,
    ) -> Enumerant {
        Enumerant { name, aliases: &[], value, parameters, requirements: needs }
    }

    pub(crate) const fn instruction(
        name: Str,
        opcode: u32,
        class: Str,
        operands: Operands,
        requirements: &'static Requirements,
    ) -> InstructionInfo {
        let shape = shape(operands);
        InstructionInfo { name, aliases: &[], opcode, class, operands, requirements, shape, signature: None }
    }

    const fn shape(operands: Operands) -> Shape {
        use Category::*;
        let all = u16::MAX;
        let mut shape = Shape {
            results: 0,
            least: 0,
            plain: 0,
            plain_words: 0,
            leading_ids: all,
            leading_unnamed: all,
            ends_in_literals: true,
        };
        let mut index = 0;
        while (index as usize) < operands.len() {
            let OperandInfo { kind: Kind { category, index: kind }, quantity, has_parameters, .. } =
                operands[index as usize];
            shape.results += matches!(category, ResultType | Result) as u8;
            shape.least += matches!(quantity, Quantity::One) as u16;
            let is_id = matches!(category, ResultType | Result | Id);
            let is_ids = is_id || kind == Kind::PairIdRefIdRef.index;
            let is_plain = is_id || matches!(category, Integer | Float | Value | Mask) && !has_parameters;
            if is_plain && shape.plain == index {
                shape.plain += 1;
                shape.plain_words = if matches!(quantity, Quantity::Any) { all } else { shape.plain };
            }
            if !is_ids && shape.leading_ids == all {
                shape.leading_ids = index;
            }
            let is_literal = matches!(category, Integer | Float | String | Number);
            shape.ends_in_literals &= is_literal || shape.leading_ids == all;
            if !is_ids && !is_literal && shape.leading_unnamed == all {
                shape.leading_unnamed = index;
            }
            index += 1;
        }
        shape
    }

    impl OperandInfo {
        pub(crate) const fn with_parameters(self) -> Self {
            Self { has_parameters: true, ..self }
        }
    }

    impl InstructionInfo {
        pub(crate) const fn typed(self, signature: &'static Signature) -> Self {
            Self { signature: Some(signature), ..self }
        }
    }

    // A grammar from before `aliases` may need neither of these.
    #[allow(dead_code)]
    impl InstructionInfo {
        pub(crate) const fn aliased(self, aliases: &'static [Str]) -> Self {
            Self { aliases, ..self }
        }
    }

    #[allow(dead_code)]
    impl Enumerant {
        pub(crate) const fn aliased(self, aliases: &'static [Str]) -> Self {
            Self { aliases, ..self }
        }
    }
}
