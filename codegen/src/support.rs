//! What each target can encode, select and simulate: `cargo xtask coverage`, and docs/support.md.
//!
//! The tables and the rules say most of it. What only hand-written Rust knows is a [`Recorded`] file, so that `regen`
//! needs no code that builds.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::amd::{Opcode, ProcessorSet};
use crate::rules::Survey;
use crate::update::files_under;
use crate::{Error, Model, Output, Result, Source};

/// Where [`Recorded`] is kept.
pub const RECORD: &str = "docs/support.json";
const PAGE: &str = "docs/support.md";
const FORMAT: u32 = 1;
/// The hand-written code that emits instructions.
const EMITTERS: [&str; 2] = ["compiler/to-amd/src", "compiler/isa/src/hazard"];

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
        let recorded: Self = Source::read(root, RECORD)?.json()?;
        if recorded.format == FORMAT {
            Ok(recorded)
        } else {
            Err(Error::at(RECORD, 1, format!("only format {FORMAT} is known")))
        }
    }

    /// Takes stock anew. `simulated` has a line for each processor: its name, then the opcodes that the simulator runs.
    pub fn take(root: &Path, model: &Model, simulated: &str) -> Result<Self> {
        let is_hand_written = |path: &std::path::PathBuf| !path.iter().any(|part| part == "generated");
        let files = EMITTERS.iter().flat_map(|folder| files_under(root, folder)).filter(is_hand_written);
        let sources = files.map(|path| Source::read(root, path)).collect::<Result<Vec<_>>>()?;
        let code = sources.iter().flat_map(|source| source.text().lines()).filter_map(|line| line.split("//").next());
        let words: BTreeSet<_> = code.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric())).collect();
        let named = model.amd.opcodes().iter().filter(|opcode| words.contains(opcode.variant.as_str()));

        let lists =
            simulated.lines().filter_map(|line| line.split_once(' ')).filter(|(_, opcodes)| !opcodes.is_empty());
        let lists: BTreeMap<_, BTreeSet<_>> =
            lists.map(|(processor, opcodes)| (processor, opcodes.split(' ').collect())).collect();
        let row = |opcode: &Opcode| {
            let having = opcode.processors.iter().map(|index| model.amd.processors()[index].name.as_str());
            let (run, lacking): (Vec<_>, Vec<_>) = having
                .filter(|name| lists.contains_key(name))
                .partition(|name| lists[name].contains(opcode.name.as_str()));
            (!run.is_empty()).then(|| (opcode.name.clone(), lacking.join(" ")))
        };
        Ok(Self {
            format: FORMAT,
            named_in_rust: named.map(|opcode| opcode.name.clone()).collect(),
            processors: lists.keys().map(|&name| name.to_owned()).collect(),
            simulated: model.amd.opcodes().iter().filter_map(row).collect(),
        })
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
        for rule in rules.iter().filter(|rule| rule.folder == "amd") {
            let admitted: ProcessorSet =
                model.amd.all_processors().iter().filter(|&index| rule.targets >> index & 1 != 0).collect();
            rule.names.iter().for_each(|name| *selected.entry(name.clone()).or_default() |= admitted);
        }
        Ok(Self { model, recorded, rules, selected })
    }

    /// Each opcode that the processor of this index can encode, with whether it is selected and whether simulated.
    fn opcodes(&self, index: usize) -> impl Iterator<Item = (&Opcode, [bool; 2])> {
        let (processor, recorded) = (&self.model.amd.processors()[index], &self.recorded);
        self.model.amd.opcodes().iter().filter(move |opcode| opcode.processors.contains(index)).map(move |opcode| {
            let by_rule = self.selected.get(&opcode.name).is_some_and(|set| set.contains(index));
            let is_selected = processor.reviewed && (by_rule || recorded.named_in_rust.contains(&opcode.name));
            let is_run = |lacking: &String| lacking.split(' ').all(|name| name != processor.name);
            let is_simulated = recorded.processors.contains(&processor.name)
                && recorded.simulated.get(&opcode.name).is_some_and(is_run);
            (opcode, [is_selected, is_simulated])
        })
    }

    /// A Markdown table of the instructions of one processor, if there is one of that name.
    pub fn instructions(&self, name: &str) -> Option<String> {
        let index = self
            .model
            .amd
            .processors()
            .iter()
            .position(|it| it.name == name || it.aliases.iter().any(|alias| alias == name))?;
        let rows = self.opcodes(index).map(|(opcode, marks)| {
            let [selected, simulated] = marks.map(|mark| if mark { "yes" } else { "" }.to_owned());
            vec![opcode.name.clone(), selected, simulated]
        });
        Some(table(&["Encoded", "Selected", "Simulated"], rows))
    }

    /// Markdown tables of counts, for AMD's processors and for SPIR-V's instruction sets.
    pub fn summary(&self) -> String {
        let mut groups: Vec<(Vec<&str>, Vec<String>)> = Vec::new();
        let mut processors: Vec<_> = self.model.amd.processors().iter().enumerate().collect();
        processors.sort_by_key(|(_, processor)| (processor.generation, processor.revision));
        for (index, processor) in processors {
            let count = |holds: fn([bool; 2]) -> bool| {
                self.opcodes(index).filter(|&(_, marks)| holds(marks)).count().to_string()
            };
            let cells = vec![
                format!("GFX{}", processor.generation),
                count(|_| true),
                if processor.reviewed { count(|[selected, _]| selected) } else { "not reviewed".into() },
                count(|[_, simulated]| simulated),
                count(|[selected, simulated]| selected && !simulated),
            ];
            match groups.iter_mut().find(|group| group.1 == cells) {
                Some(group) => group.0.push(&processor.name),
                None => groups.push((vec![&processor.name], cells)),
            }
        }
        let rows = groups.into_iter().map(|(names, cells)| cells.into_iter().chain([names.join(" ")]).collect());
        let amd = table(&["Generation", "Encoded", "Selected", "Simulated", "Selected only", "Processors"], rows);

        let named: BTreeSet<_> =
            self.rules.iter().filter(|rule| rule.folder == "spirv").flat_map(|rule| &rule.names).collect();
        let rows = self.model.spirv.all_sets().map(|set| {
            let prefix = if set.import_name.is_empty() { String::new() } else { format!("{}.", set.rust_name) };
            let selected =
                set.instructions.iter().filter(|it| it.names().any(|name| named.contains(&format!("{prefix}{name}"))));
            let name = if set.import_name.is_empty() { "Core".to_owned() } else { set.import_name.replace('|', "\\|") };
            vec![name, set.instructions.len().to_string(), selected.count().to_string()]
        });
        let spirv = table(&["Set", "Encoded", "Selected by a rule"], rows);
        format!(
            "## AMD, from LLVM {}\n\n{amd}\n## SPIR-V, from SPIRV-Headers {}\n\n{spirv}",
            self.model.amd.release(),
            self.model.spirv.release
        )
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
