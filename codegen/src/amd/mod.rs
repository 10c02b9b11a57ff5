//! AMD's instruction sets: the importer, the checked model of the tables and overlays, and its emitters.
//!
//! docs/amd-tables.md describes the files.

mod compare;
mod condition;
mod corrections;
mod emit;
pub(crate) mod hardware;
mod import;
mod instructions;
mod interner;
mod names;
mod operand;
mod overlay;
mod processors;
mod shape;
mod signature;
mod tables;
pub mod terascale;
mod vocabulary;

use std::collections::BTreeMap;
use std::path::Path;

pub use self::compare::update;
pub use self::condition::ProcessorSet;
pub use self::import::{import, import_terascale};
pub use self::instructions::Opcode;
use self::instructions::{Instructions, Row};
use self::interner::Interner;
pub use self::operand::Operand;
use self::overlay::Context;
pub(crate) use self::overlay::matches_any;
use self::processors::Processors;
pub use self::processors::{Feature, Processor};
use self::shape::{Form, Shape};
pub use self::signature::Class;
use self::tables::Tables;
use self::vocabulary::Vocabulary;
use crate::release::Release;
use crate::{Error, Output, Result, Source};

/// What `grammars/amd` says, checked.
#[derive(Debug)]
pub struct Model {
    release: String,
    processors: Processors,
    vocabulary: Vocabulary,
    instructions: Instructions,
}

impl Model {
    /// Reads the tables and overlays under `root`.
    pub fn read(root: &Path) -> Result<Self> {
        Self::read_with(&|path| Source::read(root, path))
    }

    /// Reads the files that `open` gives for their paths from the root.
    pub fn read_with(open: &dyn Fn(&str) -> Result<Source>) -> Result<Self> {
        let table_path = |name: &str| format!("{}/{name}", tables::FOLDER);
        let tables = Tables::read(&|name| open(&table_path(name)))?;
        let release = Release::within(&tables.manifest.release)
            .ok_or_else(|| Error::in_file(table_path(tables::MANIFEST), "the release holds no version"))?;
        let context = Context { open, tables: &tables, release: &release, processors: &Processors::new(&tables)? };
        let processors = Processors::with_overlays(context)?;
        let context = Context { processors: &processors, ..context };
        let vocabulary = Vocabulary::read(context)?;
        let instructions = Instructions::read(context, &vocabulary)?;
        let mut variants = BTreeMap::new();
        for opcode in &instructions.opcodes {
            if let Some(other) = variants.insert(&opcode.variant, &opcode.name) {
                let cause = format!("{other} and {} are both {} in Rust; rename one", opcode.name, opcode.variant);
                return Err(Error::in_file(table_path(tables::OPCODES), cause));
            }
        }
        Ok(Self { release: tables.manifest.release, processors, vocabulary, instructions })
    }

    /// Makes the generated files of `opsmith-isa`.
    pub fn emit(&self, output: &mut Output) -> Result<()> {
        emit::emit(self, output)
    }

    /// The LLVM release that the tables come from.
    pub fn release(&self) -> &str {
        &self.release
    }

    /// Whether something that is marked `since` a release, such as `22`, is still to come.
    pub fn is_dormant(&self, since: &str) -> bool {
        Release::within(since) > Release::within(&self.release)
    }

    /// Every processor. Its position is its index in a [`ProcessorSet`], and its `index()` in `opsmith-isa`.
    pub fn processors(&self) -> &[Processor] {
        &self.processors.list
    }

    /// The set of every processor.
    pub fn all_processors(&self) -> ProcessorSet {
        self.processors.all()
    }

    /// Every feature, imported or from an overlay.
    pub fn features(&self) -> impl Iterator<Item = &Feature> {
        self.processors.features.values()
    }

    /// The feature of this name.
    pub fn feature(&self, name: &str) -> Option<&Feature> {
        self.processors.features.get(name)
    }

    /// The processors that meet a condition, such as `gfx10+ & !dl-insts | gfx90a`.
    pub fn select(&self, condition: &str) -> Result<ProcessorSet, String> {
        self.processors.select(condition)
    }

    /// Every opcode, in the order of their names.
    pub fn opcodes(&self) -> &[Opcode] {
        &self.instructions.opcodes
    }

    /// The opcode of this canonical name.
    pub fn opcode(&self, name: &str) -> Option<&Opcode> {
        self.instructions.find(name).map(|index| &self.opcodes()[index])
    }

    /// The names of the variants of `Role`.
    pub fn roles(&self) -> impl Iterator<Item = &str> {
        self.instructions.roles.iter().map(|role| role.name.as_str())
    }

    /// The names of the variants of `Property`.
    pub fn properties(&self) -> impl Iterator<Item = &str> {
        self.instructions.properties.iter().map(|property| property.name.as_str())
    }

    /// The names of the variants of `Unit`.
    pub fn units(&self) -> impl Iterator<Item = &str> {
        self.instructions.units.iter().map(|unit| unit.name.as_str())
    }

    /// Every encoding of an opcode.
    fn encodings<'a>(&'a self, opcode: &Opcode) -> impl Iterator<Item = (&'a Row, &'a Shape)> + use<'a> {
        self.instructions.rows[opcode.rows.clone()].iter().map(|row| (row, &self.instructions.shapes[row.shape]))
    }

    /// The operands of an opcode's most general plain form on a processor, one for each role that any of its
    /// addressing variants has.
    pub fn operands<'a>(&'a self, opcode: &Opcode, processor: usize) -> Option<Vec<&'a Operand>> {
        let own = || self.encodings(opcode).filter(|(row, _)| row.availability.processors().contains(processor));
        let form = own().map(|(_, shape)| shape.form).filter(|&form| form <= Form::E64).max()?;
        let mut operands: Vec<&Operand> = Vec::new();
        for operand in own().filter(|(_, shape)| shape.form == form).flat_map(|(_, shape)| &shape.operands) {
            if operands.iter().all(|known| known.role != operand.role) {
                operands.push(operand);
            }
        }
        Some(operands)
    }
}
