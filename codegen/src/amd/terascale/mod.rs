//! TeraScale, from R600 to Cayman: its imported tables and overlays as one checked model.
//!
//! docs/terascale-tools.md describes the files.

mod emit;
mod formats;
mod opcodes;
mod vocabulary;

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::formats::Formats;
pub use self::opcodes::Opcode;
use self::opcodes::Opcodes;
use self::vocabulary::Vocabulary;
use super::condition::{Expression, ProcessorSet};
use super::tables::{self, Manifest, ProcessorRow, Rows};
use crate::{Output, Result, Source};

pub(super) const IMPORTED: &str = "grammars/terascale/imported";
const OVERLAYS: &str = "grammars/terascale/overlays";
/// The generations, each with its own encodings, from the oldest.
pub(super) const GENERATIONS: [&str; 4] = ["r600", "r700", "evergreen", "cayman"];

/// Name, unit, sources, and for each generation its number and its slots.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct OpcodeRow(pub String, pub String, pub u8, pub [Option<u32>; 4], pub String);

/// The imported tables.
pub(super) struct Imported {
    pub release: String,
    pub opcodes: Rows<OpcodeRow>,
    pub processors: Rows<ProcessorRow>,
}

impl Imported {
    pub(super) fn read(open: &dyn Fn(&str) -> Result<Source>) -> Result<Self> {
        let manifest = Manifest::read(open)?;
        let checked = |name: &str| manifest.checked(open(name)?, name);
        let opcodes = Rows::read(&checked(tables::OPCODES)?)?;
        Ok(Self { opcodes, processors: Rows::read(&checked(tables::PROCESSORS)?)?, release: manifest.release })
    }
}

/// One chip.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Processor {
    /// LLVM's name for it.
    pub name: String,
    /// One of `r600`, `r700`, `evergreen` and `cayman`.
    pub generation: String,
    elf_machine: u8,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Feature {
    name: String,
    when: String,
    doc: String,
}

/// The processors, and the names that conditions are made of.
#[derive(Debug)]
struct Processors {
    list: Vec<Processor>,
    features: Vec<Feature>,
    sets: BTreeMap<String, u128>,
}

impl Processors {
    fn read(root: &Path, imported: &Rows<ProcessorRow>) -> Result<Self> {
        let mut this = Self { list: Vec::new(), features: Vec::new(), sets: BTreeMap::new() };
        overlay(root, "processors")?.try_map(|processor: Processor| {
            let row = imported.iter().find(|row| row.0 == processor.name).ok_or("LLVM has no such processor")?;
            let generation = GENERATIONS.iter().position(|&name| name == processor.generation);
            let generation = generation.ok_or(format!("the generations are {}", GENERATIONS.join(", ")))?;
            let since = GENERATIONS[..=generation].iter().map(|name| format!("{name}+"));
            // A generation's name means all of it, whatever else LLVM calls so.
            let own = row.2.split(' ').chain([row.0.as_str()]).filter(|name| !GENERATIONS.contains(name));
            for name in own.chain(["all", GENERATIONS[generation]]).map(str::to_owned).chain(since) {
                *this.sets.entry(name).or_default() |= 1 << this.list.len();
            }
            this.list.push(processor);
            Ok(())
        })?;
        if let Some((line, row)) = imported.rows.iter().find(|(_, row)| this.list.iter().all(|it| it.name != row.0)) {
            return Err(imported.error(*line, format!("{} needs a row in {OVERLAYS}/processors.json", row.0)));
        }
        overlay(root, "features")?.try_map(|feature: Feature| {
            super::names::variant(&feature.name)?;
            if this.sets.insert(feature.name.clone(), this.select(&feature.when)?.0).is_some() {
                return Err(format!("the name `{}` is taken", feature.name));
            }
            this.features.push(feature);
            Ok(())
        })?;
        Ok(this)
    }

    fn select(&self, condition: &str) -> Result<ProcessorSet, String> {
        let set =
            |name: &str| self.sets.get(name).copied().ok_or(format!("`{name}` is no TeraScale processor or feature"));
        Expression::parse(condition)?.evaluate(self.sets["all"], &set).map(ProcessorSet)
    }

    /// Those that an entry's `on` names, which by default is all.
    fn on(&self, condition: &Option<String>) -> Result<ProcessorSet, String> {
        self.select(condition.as_deref().unwrap_or("all"))
    }

    fn of_generation(&self, generation: usize) -> ProcessorSet {
        ProcessorSet(self.sets.get(GENERATIONS[generation]).copied().unwrap_or(0))
    }

    /// The generations in `set`, which must hold all or none of each.
    fn generations(&self, set: ProcessorSet) -> Result<Vec<usize>, String> {
        let touched = (0..GENERATIONS.len()).filter(|&index| !(self.of_generation(index) & set).is_empty());
        let whole = |index| self.of_generation(index).without(set).is_empty().then_some(index);
        touched.map(whole).collect::<Option<_>>().ok_or_else(|| "here `on` must name whole generations".into())
    }
}

fn overlay<T: DeserializeOwned>(root: &Path, name: &str) -> Result<Rows<T>> {
    Rows::read(&Source::read(root, format!("{OVERLAYS}/{name}.json"))?)
}

/// What `grammars/terascale` says, checked.
#[derive(Debug)]
pub struct Model {
    processors: Processors,
    vocabulary: Vocabulary,
    formats: Formats,
    opcodes: Opcodes,
}

impl Model {
    /// Reads the tables and overlays under `root`.
    pub fn read(root: &Path) -> Result<Self> {
        let imported = Imported::read(&|name| Source::read(root, format!("{IMPORTED}/{name}")))?;
        let processors = Processors::read(root, &imported.processors)?;
        let vocabulary = Vocabulary::read(root, &processors)?;
        let formats = Formats::read(root, &processors, &vocabulary)?;
        let opcodes = Opcodes::read(root, imported.opcodes, &processors, &formats)?;
        Ok(Self { processors, vocabulary, formats, opcodes })
    }

    /// Makes the generated files of `opsmith_isa::terascale`.
    pub fn emit(&self, output: &mut Output) {
        emit::emit(self, output);
    }

    /// Every processor. Its position is its index in a [`ProcessorSet`], and its `index()` in `opsmith-isa`.
    pub fn processors(&self) -> &[Processor] {
        &self.processors.list
    }

    /// The set of every processor.
    pub fn all_processors(&self) -> ProcessorSet {
        ProcessorSet(self.processors.sets["all"])
    }

    /// The processors that meet a condition, such as `evergreen+ & trans`.
    pub fn select(&self, condition: &str) -> Result<ProcessorSet, String> {
        self.processors.select(condition)
    }

    /// Every opcode.
    pub fn opcodes(&self) -> &[Opcode] {
        &self.opcodes.list
    }

    /// The opcode of this name.
    pub fn opcode(&self, name: &str) -> Option<&Opcode> {
        self.opcodes().iter().find(|opcode| opcode.name == name)
    }
}
