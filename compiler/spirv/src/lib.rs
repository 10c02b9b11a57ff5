//! SPIR-V without C++: tables, a reader, a builder, an assembler, a disassembler, a validator and reflection, all
//! driven by the Khronos grammars.
//!
//! ```
//! use opsmith_spirv::*;
//!
//! let target = Target::parse("vulkan1.3")?;
//! let mut b = Builder::new(target.version());
//! b.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
//! let void = b.type_void();
//! let signature = b.type_function(void, &[]);
//! let main = b.function(void, FunctionControl::None, signature);
//! b.label();
//! b.r#return();
//! b.function_end();
//! b.entry_point(ExecutionModel::GLCompute, main, "main", &[]);
//! b.execution_mode(main, ExecutionMode::local_size(64, 1, 1));
//! b.declare_needs(&target)?;
//! let words = b.finish()?;
//!
//! let module = Module::parse(&words)?;
//! validate(&module, &target, &ValidateOptions::default())?;
//! for instruction in module.instructions() {
//!     if let Decoded::EntryPoint { name, .. } = module.decode(instruction) {
//!         assert_eq!(name.to_string(), "main");
//!     }
//! }
//! # Ok::<(), Error>(())
//! ```
//!
//! # Invariants
//! - Enums are open. An opcode or an enumerant that the grammar lacks survives reading, printing and writing.
//! - A [`Module`] borrows its words, and has the operands that the grammar requires of each instruction it knows.
//!   Nothing else about it is trusted: no input makes a function here panic, hang or recurse without bound.
//! - Hand-written code names only what the oldest supported grammar has, and reaches newer things through the
//!   overlays in `grammars/spirv`.

#[macro_use]
mod macros;

mod binary;
mod builder;
mod decorations;
mod error;
mod explain;
#[rustfmt::skip]
mod generated;
mod grammar;
pub mod reflect;
mod section;
mod target;
mod text;
mod typed;
mod validate;

pub use binary::{
    Header, Id, Instruction, Instructions, MAX_BOUND, Module, Operand, Operands, Version, encode, encode_string,
    is_binary, words_from_bytes, words_to_bytes,
};
pub use builder::Builder;
pub use error::{Error, Position};
pub use explain::explain;
pub use generated::decoder::Decoded;
pub use generated::enums::*;
pub use generated::ext;
pub use generated::tables::GRAMMAR_RELEASE;
pub use grammar::{
    Category, Enumerant, ExtSet, Extension, InstructionInfo, Kind, Op, OperandInfo, Quantity, Requirements,
};
pub use reflect::{Reflection, reflect};
pub use section::Section;
pub use target::{Api, Environment, Target};
pub use text::{
    AssembleOptions, DisassembleOptions, SourceMap, assemble, assemble_with_lines, disassemble, is_assembly,
    stated_version, words_from_hex,
};
pub use typed::{List, Number, Parameterized, Text, With};
pub use validate::{Limits, ValidateOptions, validate};
