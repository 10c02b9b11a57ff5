//! The LLVM IR front end of opsmith: text as LLVM 15 to 22 print it, optimized or not, with no LLVM linked.
//!
//! It reads amdgcn kernels, OpenCL C and HLSL as clang emits them, and libraries. [`syntax`] parses the text, [`opsmith_ir::structure`]
//! finds a structure for each function's branches, and [`translate`] writes the IR.
//!
//! # Invariants
//! - Only what an entry point or an export reaches is translated, so only that can be refused.
//! - Every refusal has a line of the text.
//! - No block is duplicated. HLSL's functions are inlined, since its resources are found by following their handles.
#![allow(rustdoc::private_intra_doc_links, reason = "the overview is for those who read the source")]

mod hlsl;
mod layout;
mod platform;
mod syntax;
mod translate;

use opsmith_ir::{Diagnostic, Module, Position, Version};

pub use hlsl::{RegisterClass, Resource, Shift};

/// How deep types, constants and metadata may nest.
const MAX_TYPE_DEPTH: usize = 100;

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// How to read a module.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// What to add to HLSL's registers to make bindings of them. The last one that applies counts.
    pub shifts: Vec<Shift>,
    /// Replaces the module's `dx.valver`.
    pub validator_version: Option<Version>,
    /// Whether pointers have 32 bits in a module that states neither a triple nor a data layout.
    pub narrow_pointers: bool,
}

/// A module that has been read.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Output {
    /// The program. It has yet to be verified.
    pub module: Module,
    /// An HLSL shader's resources, in the order of their bindings.
    pub resources: Vec<Resource>,
    /// Resources that have one binding between them. The module can be described, but must not be compiled.
    pub clashes: Vec<Diagnostic>,
    /// The lanes that the module was made for, and where it says so, if its results may depend on that.
    pub wave_size: Option<(u32, Position)>,
}

/// Reads a module.
///
/// ```
/// let text = "
///     define spir_kernel void @answer(ptr addrspace(1) %out) {
///       store i32 42, ptr addrspace(1) %out
///       ret void
///     }";
/// let output = opsmith_from_llvm::read(text, &Default::default()).unwrap();
/// assert_eq!(output.module.entry_points[0].name, "answer");
/// ```
pub fn read(text: &str, options: &Options) -> Result<Output> {
    translate::module(&syntax::parse(text)?, options)
}
