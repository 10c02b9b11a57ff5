//! AMD GPU instructions from R600 to GFX12.5: tables, encoders, decoders, assemblers and object files, with no LLVM.
//!
//! | For | See |
//! |---|---|
//! | One instruction of GFX6 or later, in LLVM's syntax or as bytes | [`parse`], [`print()`], [`encode`], [`decode`] |
//! | Whole files | [`asm`], [`dis`], [`validate()`] |
//! | HSA code objects, and PAL's graphics pipelines | [`object`], [`object::pal`] |
//! | Descriptors, hazards and occupancy | [`resource`], [`hazard`], [`occupancy`] |
//! | R600 to Cayman, which have types and a syntax of their own | [`terascale`] |
//!
//! ```
//! use opsmith_isa::{Opcode, Target};
//!
//! let target: Target = "gfx803".parse()?;
//! let inst = opsmith_isa::parse("v_add_u32 v0, vcc, 1, v2", target)?;
//! assert_eq!(inst.opcode, Opcode::VAddCoU32);
//!
//! let mut bytes = Vec::new();
//! opsmith_isa::encode(&inst, "gfx900".parse()?)?.append_to(&mut bytes);
//! let decoded = opsmith_isa::decode(&bytes, "gfx900".parse()?)?;
//! assert_eq!(decoded.inst.display("gfx900".parse()?).to_string(), "v_add_co_u32_e32 v0, vcc, 1, v2");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Invariants
//! - An [`Opcode`] is one meaning on every generation, and an [`Inst`] holds nothing that is particular to one.
//! - The encoder never drops or truncates anything: what it cannot say exactly is an error.
//! - The text of an instruction that encodes parses back to the same bytes.
//! - Opcode numbers, bit positions and names come from `generated`. Other code names nothing that the oldest
//!   supported LLVM release lacks, except through the properties and features of overlays.

pub mod asm;
// This and `timing` are models that the compiler and the simulator share, and may change in any release.
#[doc(hidden)]
pub mod cache;
mod codec;
pub mod dis;
mod explain;
mod float;
#[rustfmt::skip]
mod generated;
pub mod hazard;
mod inst;
pub mod object;
pub mod occupancy;
pub mod resource;
mod syntax;
mod tables;
pub mod terascale;
#[doc(hidden)]
pub mod timing;
mod validate;

pub use codec::{
    Code, DecodeError, Decoded, EncodeError, Pairable, check, decode, encode, encoding_of, is_inline, shorten, shortest,
};
pub use explain::explain;
pub use inst::{Counter, DelayAlu, DepCtr, DppCtrl, Half, HwReg, Inst, Operand, Reg, RegFile, SrcMods, Waitcnt};
pub use syntax::{Expressions, Fixup, FixupKind, ParseError, Parsed, Value, parse, parse_with, print, print_with};
pub use tables::{
    Accept, BitField, Encoding, Feature, Form, Format, Generation, Implicit, Limits, Opcode, OperandInfo, Processor,
    Property, Role, Setting, Special, Target, TargetError, Type, Unit, Version, WaveSize,
};
pub use validate::{Problem, validate};
