//! Makes the tables in `grammars/terascale/imported`: processors from LLVM's records, and opcodes from a list.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;

use super::records::{Record, Records};
use super::{add_manifest, table};
use crate::amd::tables::{self, ProcessorRow};
use crate::amd::terascale::{GENERATIONS, IMPORTED, Imported, OpcodeRow};
use crate::release::sha256;
use crate::update::{Draft, Item, Report, Update, compare};
use crate::{Error, Result, Source};

const ORIGIN: &str = "opcodes: figures from Mesa's r600 driver (MIT); processors: llvm-tblgen --print-records \
                      llvm/lib/Target/AMDGPU/R600.td (see grammars/amd/llvm/LICENSE)";

/// Reads a tab-separated list of opcodes and the records of `R600.td`, and compares them with the tables under `root`.
pub fn import_terascale(root: &Path, list: &Source, path: &Path, records: impl Read, release: &str) -> Result<Update> {
    let records = Records::read(path, records)?;
    if records.find("FeatureR600").is_none() {
        return Err(Error::in_file(path, "these are not the records of R600.td: there is no FeatureR600"));
    }
    let processor = |record: &Record| {
        let (mut pending, mut features) = (Vec::from_iter(record.words("Features")), BTreeSet::new());
        while let Some(name) = pending.pop() {
            let feature = records.get(name, record)?;
            if features.insert(feature.text("Name")) {
                pending.extend(feature.words("Implies"));
            }
        }
        Ok(ProcessorRow(record.text("Name").into(), Vec::new(), Vec::from_iter(features).join(" ")))
    };
    let processors = records.of_class("Processor").map(processor).collect::<Result<Vec<_>>>()?;
    let mut files = BTreeMap::from([(tables::OPCODES, table(opcodes(list)?)), (tables::PROCESSORS, table(processors))]);
    add_manifest(&mut files, release, ORIGIN, format!("{} {}", sha256(list.text()), records.sha256), Vec::new());

    let new = Imported::read(&|name| Ok(Source::new(format!("{IMPORTED}/{name}"), files[name].as_str())))?;
    let old = Imported::read(&|name| Source::read(root, format!("{IMPORTED}/{name}"))).ok();
    let mut report = Report::new("TeraScale's tables", old.as_ref().map(|old| old.release.clone()), release.into());
    if let Some(old) = old {
        compare("instruction", "", &opcode_items(&old), &opcode_items(&new), &mut report.changes);
        compare("processor", "", &processor_items(&old), &processor_items(&new), &mut report.changes);
    }
    let files = files.into_iter().map(|(name, text)| (name.to_owned(), text.into())).collect();
    Draft::new(report, IMPORTED, files, "compiler/isa").complete(root)
}

fn opcodes(list: &Source) -> Result<Vec<OpcodeRow>> {
    let mut lines = list.text().lines().filter(|line| !line.trim().is_empty());
    let slots = GENERATIONS.map(|generation| format!("slots_{generation}"));
    let header = format!("unit\tname\tsources\t{}\t{}", GENERATIONS.join("\t"), slots.join("\t"));
    if lines.next() != Some(&header) {
        return Err(Error::at(list.path(), 1, format!("the columns must be: {}", header.replace('\t', ", "))));
    }
    let row = |line: &str| {
        let cells: Vec<_> = line.split('\t').collect();
        let [unit, name, sources, rest @ ..] = <[&str; 11]>::try_from(cells).ok()?;
        let number = |cell: &str| match cell {
            "-" => Some(None),
            _ => u32::from_str_radix(cell.strip_prefix("0x")?, 16).ok().map(Some),
        };
        let codes = [number(rest[0])?, number(rest[1])?, number(rest[2])?, number(rest[3])?];
        let sources = if sources == "-" { 0 } else { sources.parse().ok()? };
        Some(OpcodeRow(name.to_ascii_lowercase(), unit.into(), sources, codes, rest[4..].join(" ")))
    };
    lines.map(|line| row(line).ok_or_else(|| list.error(line, "this row does not fit the columns"))).collect()
}

fn opcode_items(tables: &Imported) -> Vec<Item> {
    let item = |OpcodeRow(name, unit, sources, codes, slots): &OpcodeRow| Item {
        name: name.clone(),
        number: format!("{unit} {}", codes.map(|code| code.map_or("-".into(), |code| format!("{code:#x}"))).join(" ")),
        aspects: vec![("sources", sources.to_string()), ("slots", slots.clone())],
        ..Item::default()
    };
    tables.opcodes.iter().map(item).collect()
}

fn processor_items(tables: &Imported) -> Vec<Item> {
    let item = |ProcessorRow(name, _, features): &ProcessorRow| Item {
        name: name.clone(),
        sets: vec![("features", features.split(' ').map(str::to_owned).collect())],
        ..Item::default()
    };
    tables.processors.iter().map(item).collect()
}
