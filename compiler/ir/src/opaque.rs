//! SPIR-V that the IR has no form for. It reaches SPIR-V output intact, and other targets refuse it by name.

use crate::{FunctionId, Layout, Signedness, StructId, Type, Value, key};

key! {
    /// An interned [`Opaque`].
    pub OpaqueId
}

/// An instruction, a type or a constant as SPIR-V has it, less its result type and id.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Opaque {
    /// Its name in the grammar, for people; empty if no grammar has it.
    pub name: String,
    /// The extended instruction set that it belongs to, by its import name.
    pub set: Option<String>,
    /// Its opcode, or its number in that set.
    pub opcode: u32,
    /// Its operands, in order.
    pub operands: Vec<OpaqueOperand>,
    /// How the integers of its result must be declared.
    pub signedness: Signedness,
    /// What its result points to, if that is a pointer.
    pub pointee: Option<Type>,
    /// What an instruction may do.
    pub effects: Effects,
    /// A type's size and alignment, if it has them.
    pub layout: Option<Layout>,
    /// The decorations of its result.
    pub decorations: Vec<Annotation>,
}

/// One operand of an [`Opaque`] or an [`Annotation`].
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OpaqueOperand {
    /// A literal word or an enumerant.
    Word(u32),
    /// A literal string.
    Text(String),
    /// The id of an `OpString`.
    StringId(String),
    /// The id of a type.
    Type(Type, Signedness),
    /// The id of a constant or a global, which must stay one.
    Constant(Value, Signedness),
    /// The id of a function.
    Function(FunctionId),
    /// The id of the instruction's next operand in the IR.
    Value(Signedness),
}

/// What an opaque instruction may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Effects {
    /// It may read memory.
    pub reads: bool,
    /// It may write memory, or have another effect.
    pub writes: bool,
    /// It may depend on which lanes run it together.
    pub convergent: bool,
}

impl Default for Effects {
    fn default() -> Self {
        Self { reads: true, writes: true, convergent: true }
    }
}

/// A decoration or an execution mode as SPIR-V has it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Annotation {
    /// Its name in the grammar, for people; empty if no grammar has it.
    pub name: String,
    /// Its enumerant.
    pub kind: u32,
    /// Its operands.
    pub operands: Vec<OpaqueOperand>,
}

/// What a SPIR-V input declared for the module as a whole.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SpirvDeclarations {
    /// Its capabilities, by their enumerants.
    pub capabilities: Vec<u32>,
    /// Its extensions.
    pub extensions: Vec<String>,
    /// Its memory model, by its enumerant.
    pub memory_model: Option<u32>,
    /// The ids of the specialization constants that it declared as signed.
    pub signed_constants: Vec<u32>,
    /// What the device addresses in a struct's member were declared to point to. It changes no meaning, and IR text
    /// leaves it out.
    pub pointees: Vec<(StructId, u32, Type, Signedness)>,
}
