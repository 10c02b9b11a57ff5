//! The intermediate representation of the opsmith GPU compiler: SSA in a tree of regions.
//!
//! A [`Module`] holds [`Function`]s, [`Global`]s and a [`Pool`] of interned types and constants. A function is a tree:
//! its body is a [`Region`], which is a list of instructions, some of which hold regions.
//!
//! # Invariants
//! - A region ends in its only terminator.
//! - A value is visible from its definition to the end of its region, nested regions included. It leaves a region only
//!   as an operand of a terminator. So one walk in order meets each definition before all its uses, and no pass needs
//!   use lists or a dominator tree.
//! - Integers have no sign, and floats are kept as bits. Pointers have an address space and no pointee.
//! - Arenas only grow. An instruction that no region lists is dead, and costs nothing but its memory.

mod arena;
mod attribute;
mod builder;
mod constant;
mod diagnostic;
pub mod eval;
mod function;
#[rustfmt::skip]
mod generated;
mod image;
mod layout;
pub mod matching;
mod module;
mod op;
mod opaque;
mod packing;
mod pool;
pub mod structure;
pub mod text;
mod types;
mod verify;

pub use arena::{Arena, Key};
pub use attribute::{Access, Attribute, MemoryKinds, Ordering, Scope, Sync};
pub use builder::Builder;
pub use constant::Constant;
pub use diagnostic::{Diagnostic, FileId, Position};
pub use function::{Case, Definition, Function, Inst, InstData, Parameter, Region, RegionData, Regions, Value};
pub use generated::{Builtin, Op};
pub use image::{Dim, ImageOptions, ImageType, ImageUse};
pub use layout::{Addressing, Layout};
pub use module::{
    Binding, Denormals, EntryPoint, FloatControls, FunctionId, Global, GlobalId, Linkage, Module, Qualifiers, Stage,
    Version,
};
pub use op::{AttributeKind, Flags, OpInfo, Slot};
pub use opaque::{Annotation, Effects, Opaque, OpaqueId, OpaqueOperand, SpirvDeclarations};
pub use packing::Packing;
pub use pool::Pool;
pub use types::{AddressSpace, Kinds, MatrixLayout, Member, Signedness, Struct, StructId, Type, TypeData};
pub use verify::{MAX_NESTING, verify};
