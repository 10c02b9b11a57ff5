//! What the grammars and overlays say, with repeats merged and every name checked.

use std::fmt;
use std::sync::Arc;

use serde::Deserialize;

use super::names;
use super::overlay::Facts;
use crate::{Error, Source};

/// Everything that is known about SPIR-V.
#[derive(Debug)]
#[non_exhaustive]
pub struct Model {
    /// The release of SPIRV-Headers, such as `1.4.350.0`.
    pub release: String,
    /// The newest version of SPIR-V that the grammar describes.
    pub version: Version,
    /// The core instructions.
    pub core: InstructionSet,
    /// The extended instruction sets, in the order of their files' names.
    pub sets: Vec<InstructionSet>,
    /// The operand kinds of the core and of every set.
    pub kinds: Vec<Kind>,
    /// Every extension that a grammar or an overlay names, sorted.
    pub extensions: Vec<String>,
    /// The registered tools: each one's number and name.
    pub generators: Vec<(u16, String)>,
    /// Fields of the grammars that the reader does not know, each at its first use.
    pub unknown_fields: Vec<Error>,
    pub(super) facts: Facts,
}

impl Model {
    /// A core instruction by its name or an alias, with `Op`.
    pub fn instruction(&self, name: &str) -> Option<&Instruction> {
        self.core.instruction(name)
    }

    /// An extended set by its import name or its Rust name.
    pub fn set(&self, name: &str) -> Option<&InstructionSet> {
        self.sets.iter().find(|set| set.import_name == name || set.rust_name == name)
    }

    /// An operand kind, by the name that [`Operand::kind`] holds.
    pub fn kind(&self, name: &str) -> Option<&Kind> {
        self.kinds.iter().find(|kind| kind.name == name)
    }

    /// The core, then each extended set.
    pub fn all_sets(&self) -> impl Iterator<Item = &InstructionSet> {
        std::iter::once(&self.core).chain(&self.sets)
    }
}

/// The core instructions, or one extended set.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct InstructionSet {
    /// The name of its grammar file.
    pub file: String,
    /// The string of `OpExtInstImport`.
    pub import_name: String,
    /// Its name in `ExtSet` and in the `ext` module.
    pub rust_name: String,
    /// Whether an import name that differs in the number after its last dot means this set too.
    pub any_revision: bool,
    /// Whether text gives its instructions by number, since SPIRV-Tools lacks their names.
    pub printed_by_number: bool,
    /// The instructions, by opcode.
    pub instructions: Vec<Instruction>,
}

impl InstructionSet {
    /// An instruction by its name or an alias.
    pub fn instruction(&self, name: &str) -> Option<&Instruction> {
        self.instructions.iter().find(|instruction| instruction.names().any(|known| known == name))
    }
}

/// One instruction.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Instruction {
    /// Its name in text.
    pub name: String,
    /// Its other names.
    pub aliases: Vec<String>,
    /// Its opcode, or its number in an extended set.
    pub opcode: u32,
    /// The grammar's class, which extended sets lack.
    pub class: String,
    /// Its operands, with the result type and the result.
    pub operands: Vec<Operand>,
    /// What a module needs to use it.
    pub requirements: Requirements,
    /// An old name that its variant of `Decoded` keeps.
    pub decoded_as: Option<String>,
    /// Where it is defined.
    pub place: Place,
}

impl Instruction {
    /// Its name, then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.aliases).map(String::as_str)
    }

    /// The name of its constant: `IAdd` in `Op::IAdd`, `Sqrt` in `ext::Glsl::Sqrt`.
    pub fn rust_name(&self) -> String {
        names::constant(names::without_op(&self.name), "Op")
    }

    /// Whether it defines an id. `OpExtInst` does so for an extended instruction.
    pub fn has_result(&self) -> bool {
        self.operands.iter().any(|operand| operand.kind == "IdResult")
    }

    /// Whether its result has a type.
    pub fn has_result_type(&self) -> bool {
        self.operands.first().is_some_and(|operand| operand.kind == "IdResultType")
    }

    /// Its operands after the result type and the result.
    pub fn args(&self) -> &[Operand] {
        &self.operands[usize::from(self.has_result()) + usize::from(self.has_result_type())..]
    }
}

/// An operand of an instruction, or a parameter of an enumerant.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Operand {
    /// The [`Kind::name`] of its kind.
    pub kind: String,
    /// How often it appears.
    pub quantity: Quantity,
    /// Its name without quotes, or nothing.
    pub name: String,
}

/// How often an operand appears.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default, Deserialize)]
pub enum Quantity {
    /// Once.
    #[default]
    #[serde(rename = "")]
    One,
    /// At most once.
    #[serde(rename = "?")]
    Optional,
    /// Any number of times.
    #[serde(rename = "*")]
    Any,
}

/// An operand kind.
#[derive(Debug)]
#[non_exhaustive]
pub struct Kind {
    /// Its name. That of an extended set's own kind starts with the set's file and a slash.
    pub name: String,
    /// How its words are read.
    pub category: Category,
    /// The values of an enum or the bits of a mask, by value.
    pub enumerants: Vec<Enumerant>,
    /// The two kinds of a pair.
    pub bases: Vec<String>,
    /// Where it is declared.
    pub place: Place,
}

impl Kind {
    /// An enumerant by its name or an alias.
    pub fn enumerant(&self, name: &str) -> Option<&Enumerant> {
        self.enumerants.iter().find(|enumerant| enumerant.names().any(|known| known == name))
    }

    /// The file of the extended set that it belongs to, and its name there.
    pub fn split_name(&self) -> (Option<&str>, &str) {
        match self.name.split_once(".grammar.json/") {
            Some((_, name)) => (Some(&self.name[..self.name.len() - name.len() - 1]), name),
            None => (None, &self.name),
        }
    }

    /// Whether some enumerant is followed by parameters.
    pub fn has_parameters(&self) -> bool {
        self.enumerants.iter().any(|enumerant| !enumerant.parameters.is_empty())
    }
}

/// How an operand's words are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
}

/// A value of an enum, or a bit of a mask.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Enumerant {
    /// Its name in text.
    pub name: String,
    /// Its other names.
    pub aliases: Vec<String>,
    /// Its value.
    pub value: u32,
    /// The operands that follow it.
    pub parameters: Vec<Operand>,
    /// What a module needs to use it. A capability's own capabilities are those it implies.
    pub requirements: Requirements,
    /// Where it is defined.
    pub place: Place,
}

impl Enumerant {
    /// Its name, then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.aliases).map(String::as_str)
    }
}

/// What a module needs to use an instruction or an enumerant.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Requirements {
    /// Any one of these, by their present names.
    pub capabilities: Vec<String>,
    /// Any one of these, unless the version suffices.
    pub extensions: Vec<String>,
    /// The first version that has it without an extension.
    pub version: Option<Version>,
    /// The last version that has it.
    pub last_version: Option<Version>,
    /// Whether Khronos may still change it.
    pub provisional: bool,
}

/// A version of SPIR-V or of an API: major, then minor.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Version(pub u8, pub u8);

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parse = |(major, minor): (&str, &str)| Some(Self(major.parse().ok()?, minor.parse().ok()?));
        text.split_once('.').and_then(parse).ok_or_else(|| format!("{text:?} is not a version such as \"1.3\""))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// A row of an input file. Its line is counted only when an error needs it.
#[derive(Clone)]
pub struct Place {
    source: Arc<Source>,
    offset: usize,
}

impl Place {
    pub(super) fn new(source: &Arc<Source>, part: &str) -> Self {
        Self { source: source.clone(), offset: part.as_ptr().addr() - source.text().as_ptr().addr() }
    }

    /// An error at this row.
    pub fn error(&self, cause: impl fmt::Display) -> Error {
        self.source.error(&self.source.text()[self.offset..], cause)
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source.path().display(), self.source.line_of(&self.source.text()[self.offset..]))
    }
}
