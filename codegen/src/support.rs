//! What each target can encode, select and simulate: `cargo xtask coverage`, and docs/support.md.
//!
//! The tables and the rules say most of it. What only hand-written Rust knows is a [`Recorded`] file, so that `regen`
//! needs no code that builds.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use heck::ToUpperCamelCase;
use serde::{Deserialize, Serialize};

use crate::amd::ProcessorSet;
use crate::rules::Survey;
use crate::source::FORMAT;
use crate::update::files_under;
use crate::{Model, Output, Result, Source};

/// Where [`Recorded`] is kept.
pub const RECORD: &str = "docs/support.json";
const PAGE: &str = "docs/support.md";

/// Processors that share their tables and their back end.
#[derive(Debug)]
struct Family<'a> {
    /// What it is, and where its tables come from.
    title: String,
    /// The folder of its rules.
    rules: &'static str,
    /// The hand-written code that emits its instructions.
    emitters: &'static [&'static str],
    /// From the oldest.
    processors: Vec<Processor<'a>>,
    /// Each one's name, its name in Rust, and the processors that have it.
    opcodes: Vec<(&'a str, &'a str, ProcessorSet)>,
}

#[derive(Debug)]
struct Processor<'a> {
    /// Its place in a [`ProcessorSet`].
    index: usize,
    name: &'a str,
    aliases: &'a [String],
    generation: String,
    is_reviewed: bool,
}

fn families(model: &Model) -> [Family<'_>; 2] {
    let terascale = model.terascale.processors().iter().enumerate().map(|(index, it)| {
        let generation = it.generation.to_upper_camel_case();
        Processor { index, name: &it.name, aliases: &[], generation, is_reviewed: true }
    });
    let mut later: Vec<_> = model.amd.processors().iter().enumerate().collect();
    later.sort_by_key(|(_, processor)| (processor.generation, processor.revision));
    let later = later.into_iter().map(|(index, it)| {
        let generation = format!("GFX{}", it.generation);
        Processor { index, name: &it.name, aliases: &it.aliases, generation, is_reviewed: it.reviewed }
    });
    [
        Family {
            title: "TeraScale, from Mesa's r600 driver".into(),
            rules: "terascale",
            emitters: &["compiler/to-terascale/src"],
            processors: terascale.collect(),
            opcodes: model.terascale.opcodes().iter().map(|it| (&*it.name, &*it.variant, it.processors)).collect(),
        },
        Family {
            title: format!("GFX6 and later, from LLVM {}", model.amd.release()),
            rules: "amd",
            emitters: &["compiler/to-amd/src", "compiler/isa/src/hazard"],
            processors: later.collect(),
            opcodes: model.amd.opcodes().iter().map(|it| (&*it.name, &*it.variant, it.processors)).collect(),
        },
    ]
}

impl Family<'_> {
    /// The opcodes that its hand-written code names, bare or after `Opcode::`.
    fn named_in_rust(&self, root: &Path) -> Result<Vec<String>> {
        let is_hand_written = |path: &std::path::PathBuf| !path.iter().any(|part| part == "generated");
        let files = self.emitters.iter().flat_map(|folder| files_under(root, folder)).filter(is_hand_written);
        let sources = files.map(|path| Source::read(root, path)).collect::<Result<Vec<_>>>()?;
        let code = sources.iter().flat_map(|source| source.text().lines()).filter_map(|line| line.split("//").next());
        let paths = code.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != ':'));
        let words: BTreeSet<_> = paths.filter_map(|path| path.rsplit("Opcode::").next()).collect();
        Ok(self.opcodes.iter().filter(|opcode| words.contains(opcode.1)).map(|opcode| opcode.0.to_owned()).collect())
    }
}

/// What hand-written Rust does with AMD's instructions. Names that the tables lack are ignored.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recorded {
    format: u32,
    /// The opcodes that the back end names outside its rules.
    named_in_rust: BTreeSet<String>,
    /// The processors that the simulator runs.
    processors: BTreeSet<String>,
    /// The opcodes that it runs, each with those of its processors that have the opcode but on which it does not.
    simulated: BTreeMap<String, String>,
}

impl Recorded {
    /// Reads the record under `root`.
    pub fn read(root: &Path) -> Result<Self> {
        let source = Source::read(root, RECORD)?;
        let recorded: Self = source.json()?;
        source.check_format(recorded.format).map(|()| recorded)
    }

    /// Takes stock anew. `simulated` has a line for each processor: its name, then the opcodes that the simulator runs.
    pub fn take(root: &Path, model: &Model, simulated: &str) -> Result<Self> {
        let lists =
            simulated.lines().filter_map(|line| line.split_once(' ')).filter(|(_, opcodes)| !opcodes.is_empty());
        let lists: BTreeMap<_, BTreeSet<_>> =
            lists.map(|(processor, opcodes)| (processor, opcodes.split(' ').collect())).collect();
        let processors = lists.keys().map(|&name| name.to_owned()).collect();
        let mut recorded =
            Self { format: FORMAT, named_in_rust: BTreeSet::new(), processors, simulated: BTreeMap::new() };
        for family in families(model) {
            recorded.named_in_rust.extend(family.named_in_rust(root)?);
            for &(opcode, _, having) in &family.opcodes {
                let having = family.processors.iter().filter(|it| having.contains(it.index)).map(|it| it.name);
                let (run, lacking): (Vec<_>, Vec<_>) =
                    having.filter(|name| lists.contains_key(name)).partition(|name| lists[name].contains(opcode));
                recorded.simulated.extend((!run.is_empty()).then(|| (opcode.to_owned(), lacking.join(" "))));
            }
        }
        Ok(recorded)
    }

    /// The text of its file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a record is plain data") + "\n"
    }
}

/// The tables, the rules and the record together.
#[derive(Debug)]
pub struct Support<'a> {
    model: &'a Model,
    families: [Family<'a>; 2],
    recorded: Recorded,
    /// Every rule and clause.
    pub rules: Vec<Survey>,
    /// The processors that some rule which names an opcode admits.
    selected: BTreeMap<String, ProcessorSet>,
}

impl<'a> Support<'a> {
    /// Surveys the rules of `model`.
    pub fn new(model: &'a Model, recorded: Recorded) -> Result<Self> {
        let (rules, mut selected) = (model.rules.survey(model)?, BTreeMap::<_, ProcessorSet>::new());
        let families = families(model);
        for family in &families {
            for rule in rules.iter().filter(|rule| rule.folder == family.rules) {
                let indices = family.processors.iter().map(|processor| processor.index);
                let admitted: ProcessorSet = indices.filter(|&index| rule.targets >> index & 1 != 0).collect();
                let named = rule.names.iter().filter(|name| family.opcodes.iter().any(|opcode| opcode.0 == *name));
                named.for_each(|name| *selected.entry(name.clone()).or_default() |= admitted);
            }
        }
        Ok(Self { model, families, recorded, rules, selected })
    }

    /// Each opcode that a processor can encode, and whether that is selected and whether simulated.
    fn opcodes(&self, family: &Family<'a>, processor: &Processor) -> Vec<(&'a str, [bool; 2])> {
        let own = family.opcodes.iter().filter(|opcode| opcode.2.contains(processor.index));
        own.map(|opcode| (opcode.0, self.marks(opcode.0, processor))).collect()
    }

    fn marks(&self, opcode: &str, processor: &Processor) -> [bool; 2] {
        let recorded = &self.recorded;
        let by_rule = self.selected.get(opcode).is_some_and(|set| set.contains(processor.index));
        let is_run = |lacking: &String| lacking.split(' ').all(|name| name != processor.name);
        [
            processor.is_reviewed && (by_rule || recorded.named_in_rust.contains(opcode)),
            recorded.processors.contains(processor.name) && recorded.simulated.get(opcode).is_some_and(is_run),
        ]
    }

    /// A Markdown table of the instructions of one processor, if there is one of that name.
    pub fn instructions(&self, name: &str) -> Option<String> {
        let is_it = |it: &&Processor| it.name == name || it.aliases.iter().any(|alias| alias == name);
        let opcodes = self
            .families
            .iter()
            .find_map(|family| Some(self.opcodes(family, family.processors.iter().find(is_it)?)))?;
        let rows = opcodes.into_iter().map(|(opcode, marks)| {
            let [selected, simulated] = marks.map(|mark| if mark { "yes" } else { "" }.to_owned());
            vec![opcode.to_owned(), selected, simulated]
        });
        Some(table(&["Encoded", "Selected", "Simulated"], rows))
    }

    /// Markdown tables of counts, for AMD's processors and for SPIR-V's instruction sets.
    pub fn summary(&self) -> String {
        let families = self.families.iter().map(|family| format!("## {}\n\n{}\n", family.title, self.counts(family)));
        let (families, release) = (families.collect::<String>(), &self.model.spirv.release);
        format!("{families}## SPIR-V, from SPIRV-Headers {release}\n\n{}", self.spirv_counts())
    }

    /// Processors whose counts agree share a row.
    fn counts(&self, family: &Family<'a>) -> String {
        let mut groups: Vec<(Vec<&str>, Vec<String>)> = Vec::new();
        for processor in &family.processors {
            let opcodes = self.opcodes(family, processor);
            let count = |holds: fn([bool; 2]) -> bool| opcodes.iter().filter(|it| holds(it.1)).count().to_string();
            let cells = vec![
                processor.generation.clone(),
                count(|_| true),
                if processor.is_reviewed { count(|[selected, _]| selected) } else { "not reviewed".into() },
                count(|[_, simulated]| simulated),
                count(|[selected, simulated]| selected && !simulated),
            ];
            match groups.iter_mut().find(|group| group.1 == cells) {
                Some(group) => group.0.push(processor.name),
                None => groups.push((vec![processor.name], cells)),
            }
        }
        let rows = groups.into_iter().map(|(names, cells)| cells.into_iter().chain([names.join(" ")]).collect());
        table(&["Generation", "Encoded", "Selected", "Simulated", "Selected only", "Processors"], rows)
    }

    fn spirv_counts(&self) -> String {
        let named: BTreeSet<_> =
            self.rules.iter().filter(|rule| rule.folder == "spirv").flat_map(|rule| &rule.names).collect();
        let rows = self.model.spirv.all_sets().map(|set| {
            let prefix = if set.import_name.is_empty() { String::new() } else { format!("{}.", set.rust_name) };
            let selected =
                set.instructions.iter().filter(|it| it.names().any(|name| named.contains(&format!("{prefix}{name}"))));
            let name = if set.import_name.is_empty() { "Core".to_owned() } else { set.import_name.replace('|', "\\|") };
            vec![name, set.instructions.len().to_string(), selected.count().to_string()]
        });
        table(&["Set", "Encoded", "Selected by a rule"], rows)
    }

    /// Adds docs/support.md to `output`.
    pub fn emit(&self, output: &mut Output) {
        let opening = "<!-- Generated by `cargo xtask regen` from grammars/ and docs/support.json. Do not edit. -->\n\
            # Supported instructions\n\n\
            An AMD instruction counts once, whatever its forms. It is *encoded* if `as`, `dis` and `explain` know it;\n\
            *selected* if a rule for that processor or the back end's own code names it; and *simulated* if `run` has its\n\
            behaviour. `cargo xtask coverage --target NAME` lists them one by one. SPIR-V's types, control flow and memory\n\
            are written by hand, and any other instruction passes through `compile` as it is.\n\n";
        output.add_text(PAGE, opening.to_owned() + &self.summary());
    }
}

/// A table whose columns line up as plain text too, but for the last.
fn table(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut rows: Vec<_> =
        [headings.iter().map(|&heading| heading.to_owned()).collect()].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().filter(|_| column + 1 < headings.len());
    let widths: Vec<_> = (0..headings.len()).map(|column| width(column).unwrap_or(headings[column].len())).collect();
    rows.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    let mut text = String::new();
    for row in rows {
        row.iter().zip(&widths).for_each(|(cell, width)| _ = write!(text, "| {cell:width$} "));
        text += "|\n";
    }
    text
}
