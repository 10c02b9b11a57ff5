//! Turns the instruction descriptions in `grammars/` into Rust: readers make one checked [`Model`], and emitters
//! make files from it.
//!
//! # Invariants
//! - Nothing here depends on `compiler/`, so the generator can mend output that does not build.
//! - Output depends on the input alone, and is made whole in memory before any file is touched.
//! - Every fault of the input is an [`Error`] with a file, a line and a cause, found while reading.

pub mod amd;
pub mod caches;
pub mod descriptor;
mod error;
pub mod hazards;
pub mod ir;
pub mod library;
pub mod meanings;
mod output;
pub mod pipeline;
pub mod resources;
pub mod rules;
mod source;
pub mod spirv;
pub mod support;
pub mod timing;
pub mod update;

use std::path::Path;

pub use error::{Error, Result};
pub use output::{File, Output};
pub use source::Source;

/// Everything that `grammars/` says, checked.
#[derive(Debug)]
#[non_exhaustive]
pub struct Model {
    /// AMD's instructions and processors.
    pub amd: amd::Model,
    /// How AMD's accesses pass caches.
    pub caches: caches::Model,
    /// The fields of AMD's kernel descriptor.
    pub descriptor: descriptor::Model,
    /// The dependencies that AMD's hardware does not check.
    pub hazards: hazards::Model,
    /// The IR's operations.
    pub ir: ir::Model,
    /// What intrinsics and built-in functions mean.
    pub library: library::Model,
    /// What SPIR-V is in the IR.
    pub meanings: meanings::Model,
    /// The registers that a graphics pipeline sets.
    pub pipeline: pipeline::Model,
    /// The descriptors of images, samplers and buffers.
    pub resources: resources::Model,
    /// The rules, which are checked against the rest when they are emitted.
    pub rules: rules::Rules,
    /// SPIR-V's instructions.
    pub spirv: spirv::Model,
    /// AMD's instructions and processors before GFX6.
    pub terascale: amd::terascale::Model,
    /// How long AMD's instructions take.
    pub timing: timing::Model,
}

impl Model {
    /// Reads and checks the `grammars` folder under `root`.
    pub fn read(root: &Path) -> Result<Self> {
        let (ir, spirv) = (ir::Model::read(root)?, spirv::Model::read(root)?);
        let library = library::Model::read(root, &ir, &spirv)?;
        let meanings = meanings::Model::read(root, &ir, &spirv)?;
        let amd = amd::Model::read(root)?;
        let (hazards, timing) = (hazards::Model::read(root, &amd)?, timing::Model::read(root, &amd)?);
        let descriptor = descriptor::Model::read(root, &amd)?;
        let pipeline = pipeline::Model::read(root)?;
        let resources = resources::Model::read(root, &amd)?;
        Ok(Self {
            caches: caches::Model::read(root, &amd)?,
            pipeline,
            resources,
            amd,
            descriptor,
            hazards,
            ir,
            library,
            meanings,
            rules: rules::Rules::read(root)?,
            spirv,
            terascale: amd::terascale::Model::read(root)?,
            timing,
        })
    }

    /// Makes every generated file, in memory.
    pub fn emit(&self) -> Result<Output> {
        let mut output = Output::default();
        self.amd.emit(&mut output)?;
        self.descriptor.emit(&mut output)?;
        self.pipeline.emit(&mut output)?;
        self.resources.emit(&mut output);
        self.hazards.emit(&mut output);
        self.caches.emit(&mut output);
        self.timing.emit(&mut output);
        self.terascale.emit(&mut output);
        self.ir.emit(&mut output)?;
        self.meanings.emit(&mut output);
        self.library.emit(&mut output)?;
        self.rules.emit(self, &mut output)?;
        self.spirv.emit(&mut output)?;
        Ok(output)
    }
}
