//! SPIR-V: the Khronos grammars, vendors' fragments and our overlays, read into one checked [`Model`] and emitted as
//! the `generated` folder of `opsmith-spirv`.

mod compare;
mod emit;
mod grammar;
mod import;
mod model;
mod names;
mod overlay;

use std::path::Path;

pub use import::Import;
pub use model::{
    Category, Enumerant, Instruction, InstructionSet, Kind, Model, Operand, Place, Quantity, Requirements, Version,
};

use crate::{Output, Result, Source};

/// The folder of the overlays and of vendors' fragments.
pub const FOLDER: &str = "grammars/spirv";
/// The folder of the imported files.
const KHRONOS: &str = "grammars/spirv/khronos";

const GRAMMAR_SUFFIX: &str = ".grammar.json";

impl Model {
    /// Reads and checks `grammars/spirv` under `root`.
    pub fn read(root: &Path) -> Result<Self> {
        Self::read_with(&Import::vendored(root)?, root)
    }

    /// Reads `import`, which need not be vendored yet, with the overlays and fragments under `root`.
    pub fn read_with(import: &Import, root: &Path) -> Result<Self> {
        let mut model = grammar::read(import, Source::read_all(root, FOLDER, GRAMMAR_SUFFIX)?)?;
        overlay::apply(&mut model, root)?;
        Ok(model)
    }

    /// Reads `import` alone. Its extended sets have no names, so it can be compared but not emitted.
    fn without_overlays(import: &Import) -> Result<Self> {
        grammar::read(import, Vec::new())
    }

    /// Adds the generated files of `opsmith-spirv` to `output`.
    pub fn emit(&self, output: &mut Output) -> Result<()> {
        emit::all(self, output)
    }
}
