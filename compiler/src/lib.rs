//! A GPU compiler toolchain for SPIR-V and AMD machine code, with no LLVM.
//!
//! Read a [`Source`] into a [`Module`] once, then compile it for any number of [`Target`]s and constants, from any
//! thread. The result is [`Compiled`] bytes with their reflection, or an [`Error`] full of [`Diagnostic`]s.
//!
//! ```
//! use opsmith::{CompileOptions, Module, ReadOptions, Source};
//!
//! let text = "define spir_kernel void @answer(ptr addrspace(1) %out) {
//!                 store i32 42, ptr addrspace(1) %out
//!                 ret void
//!             }";
//! let module = Module::read(&Source::new("answer.ll", text), &ReadOptions::default())?;
//! let code = module.compile(&"gfx1100".parse()?, &CompileOptions::default())?;
//! assert_eq!(code.entry_points[0].arguments[0].size, 8);
//! # Ok::<(), opsmith::Error>(())
//! ```
//!
//! # Invariants
//! - Nothing here prints, exits or opens a file. `#include` goes through [`ReadOptions::includer`].
//! - The same input and options give the same bytes.
//! - Every binary is checked before it is returned.
//!
//! # Features
//! `glsl` (through glslang, which needs a C++ compiler) and `wgsl` (through naga) are on by default.

mod compile;
mod diagnostic;
mod foreign;
mod language;
mod module;
mod read;
mod run;
mod source;
mod target;

pub use compile::{CompileOptions, Compiled, EntryPoint, Resources, SourceLine};
pub use diagnostic::{Diagnostic, Error, Position, Result, Severity};
pub use language::Language;
pub use module::Module;
/// The IR, for programs that build it or run passes of their own. [`Module::from_ir`] takes the result.
///
/// ```
/// use opsmith::ir::{Attribute, Builder, Function, Module, Op, Type, text, verify};
///
/// let (mut module, mut square) = (Module::default(), Function::default());
/// let x = square.add_parameter(Function::BODY, Type::F32);
/// square.result_types.push(Type::F32);
/// let mut builder = Builder::new(&mut module.pool, &mut square);
/// let product = builder.op(Op::Fmul, &[x, x]);
/// builder.inst(Op::Return, Attribute::None, &[product]);
/// module.functions.push(square);
/// verify(&module)?;
///
/// let printed = text::print(&module);
/// assert!(printed.contains("fmul"));
/// assert_eq!(text::print(&text::parse(&printed)?), printed);
/// # Ok::<(), opsmith::ir::Diagnostic>(())
/// ```
pub use opsmith_ir as ir;
/// AMD instructions and files: `opsmith-isa`, which [`Target`] and [`Argument`] draw on.
pub use opsmith_isa as isa;
pub use opsmith_isa::object::{Argument, ArgumentKind};
/// What [`simulate`], [`draw`] and [`Module::run`] take and give.
pub use opsmith_job as job;
pub use opsmith_opt::{Observer, Pass};
/// The SPIR-V tools: `opsmith-spirv`, which also reflects on a [`Compiled`] SPIR-V module.
pub use opsmith_spirv as spirv;
pub use opsmith_to_amd::Options as AmdOptions;
pub use read::{Include, Includer, ReadOptions, preprocess};
pub use run::{Drawing, Nudge, Picture, RunOptions, draw, simulate, trace};
pub use source::Source;
pub use target::Target;

/// HLSL's registers, and how they become bindings.
pub mod hlsl {
    pub use opsmith_from_llvm::{RegisterClass, Resource, Shift};
}
