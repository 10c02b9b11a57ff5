//! Turns the instruction descriptions in `grammars/` into Rust: readers make one checked [`Model`], and emitters
//! make files from it.
//!
//! # Invariants
//! - Nothing here depends on `compiler/`, so the generator can mend output that does not build.
//! - Output depends on the input alone, and is made whole in memory before any file is touched.
//! - Every fault of the input is an [`Error`] with a file, a line and a cause, found while reading.

pub mod amd;
mod error;
pub mod ir;
mod library;
mod meanings;
mod output;
mod release;
pub mod rules;
mod source;
pub mod spirv;
pub mod support;
pub mod update;

use std::path::Path;

pub use error::{Error, Result};
pub use output::{File, Output};
pub use source::Source;

/// Everything that `grammars/` says, checked.
#[derive(Debug)]
pub struct Model {
    /// AMD's instructions and processors.
    pub amd: amd::Model,
    /// The tables of what surrounds AMD's instructions.
    hardware: Vec<File>,
    /// AMD's instructions and processors before GFX6.
    terascale: amd::terascale::Model,
    /// SPIR-V's instructions.
    spirv: spirv::Model,
    /// The IR's operations.
    ir: ir::Model,
    /// What SPIR-V is in the IR.
    meanings: meanings::Model,
    /// What intrinsics and built-in functions mean.
    library: library::Model,
    /// The rules, which are checked against the rest when they are emitted.
    rules: rules::Rules,
}

impl Model {
    /// Reads and checks the `grammars` folder under `root`.
    pub fn read(root: &Path) -> Result<Self> {
        let (ir, spirv, amd) = (ir::Model::read(root)?, spirv::Model::read(root)?, amd::Model::read(root)?);
        Ok(Self {
            hardware: amd::hardware::read(root, &amd)?,
            terascale: amd::terascale::Model::read(root)?,
            meanings: meanings::Model::read(root, &ir, &spirv)?,
            library: library::Model::read(root, &ir, &spirv)?,
            rules: rules::Rules::read(root)?,
            amd,
            spirv,
            ir,
        })
    }

    /// Makes every generated file, in memory.
    pub fn emit(&self) -> Result<Output> {
        let mut output = Output::default();
        self.amd.emit(&mut output)?;
        self.hardware.iter().for_each(|file| output.add(file.clone()));
        self.terascale.emit(&mut output);
        self.spirv.emit(&mut output)?;
        self.ir.emit(&mut output)?;
        self.meanings.emit(&mut output);
        self.library.emit(&mut output);
        self.rules.emit(self, &mut output)?;
        Ok(output)
    }
}
