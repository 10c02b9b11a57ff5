//! TeraScale: AMD's VLIW processors from R600 to Cayman.
//!
//! A [`Program`] is a list of control flow instructions, some of which own a clause of ALU [`Group`]s or of fetches.
//! A [`Shader`] is its bytes, with the registers that a driver sets and what must be bound.
//!
//! ```
//! use opsmith_isa::terascale::{Alu, Cf, Chan, Dst, Group, Opcode, Processor, Program, Src, decode, encode};
//!
//! let cypress: Processor = "cypress".parse()?;
//! let mut group = Group::default();
//! group.slots[1] = Some(Alu::new(Opcode::Add, Dst::gpr(1, Chan::Y), &[Src::gpr(0, Chan::X), Src::constant(2, 40, Chan::W)]));
//! group.choose_bank_swizzles(cypress)?;
//! let mut program = Program { cf: vec![Cf::alu(Opcode::Alu, vec![group])] };
//! program.end(cypress);
//! let text = decode(&encode(&program, cypress)?, cypress)?.to_text(cypress);
//! assert!(text.contains("y: add r1.y, r0.x, cb2[40].w"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Invariants
//! - The encoder drops nothing, and writes no group that the hardware cannot issue.
//! - What follows from the rest is left to the encoder: where clauses lie, their literals, and their cache locks.
//! - The text of a program that encodes assembles to the same bytes.

mod alu;
mod config;
mod decode;
mod elf;
mod encode;
mod error;
mod explain;
#[rustfmt::skip]
mod generated;
mod group;
mod locks;
mod meta;
mod program;
mod shader;
mod stack;
mod tables;
mod text;
mod validate;

pub use self::alu::{Alu, Chan, Dst, Source, Src};
pub use self::config::Config;
pub use self::decode::decode;
pub use self::elf::is_object;
pub use self::encode::encode;
pub use self::error::{Error, Location};
pub use self::explain::explain;
pub use self::generated::fields::{
    Cond, DataFormat, ExportType, FetchType, Field, IndexMode, LockMode, NumFormat, Omod, Predicate, RatOp, Select,
    Special, WriteType,
};
pub use self::generated::opcodes::{Opcode, Property};
pub use self::generated::processors::{Feature, Limits, Setting};
pub use self::group::{Group, GroupError};
pub use self::locks::{Locks, Window};
pub use self::meta::{Argument, Attribute, Binding, Content, Descriptor, Meta, Slot, Stage};
pub use self::program::{Cf, Clause, Export, Inst, Program, Swizzle, Value};
pub use self::shader::{Info, Shader};
pub use self::tables::{Generation, Processor, Slots, Symbol, Unit};
pub use self::text::{Assembly, SyntaxError, assemble, is_assembly};
