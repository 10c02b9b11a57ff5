//! The imported opcodes, with their corrections, encodings and properties.

use std::path::Path;

use serde::Deserialize;

use super::formats::Formats;
use super::{GENERATIONS, OpcodeRow, Processors, overlay};
use crate::amd::names::variant;
use crate::amd::tables::Rows;
use crate::amd::{ProcessorSet, matches_any};
use crate::{Error, Result};

/// One operation, on every generation that has it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Opcode {
    /// Its mnemonic.
    pub name: String,
    /// Its name in Rust.
    pub variant: String,
    /// `alu`, `fetch` or `cf`.
    pub unit: String,
    /// How many sources an ALU operation has.
    pub sources: u8,
    /// Those that have it.
    pub processors: ProcessorSet,
    /// The names of its variants of `Property`.
    pub properties: Vec<String>,
    pub(super) format: usize,
    /// By generation: its identifying bits, and its variant of `Slots`.
    pub(super) bits: [u64; 4],
    pub(super) slots: [&'static str; 4],
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Correction {
    opcodes: String,
    on: Option<String>,
    #[serde(default)]
    remove: bool,
    slots: Option<String>,
    #[serde(rename = "reason")]
    _reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PropertyRow {
    name: String,
    doc: Option<String>,
    opcodes: Option<String>,
    formats: Option<String>,
}

#[derive(Debug)]
pub(super) struct Opcodes {
    pub list: Vec<Opcode>,
    /// Each property's name and doc.
    pub properties: Vec<(String, String)>,
}

fn slots(word: &str) -> Result<&'static str, String> {
    Ok(match word {
        "any" | "-" => "Any",
        "vector" => "Vector",
        "trans" => "Trans",
        "two" => "Pair",
        "three" => "Three",
        "four" => "Four",
        _ => return Err(format!("`{word}` is not any, vector, trans, two, three or four")),
    })
}

impl Opcode {
    fn new(row: OpcodeRow, processors: &Processors, formats: &Formats) -> Result<Self, String> {
        let format = formats.of(&row).ok_or("no format takes this opcode")?;
        let OpcodeRow(name, unit, sources, codes, slot_words) = row;
        let (mut on, mut bits, mut taken) = (ProcessorSet::EMPTY, [0; 4], ["Any"; 4]);
        for (generation, (code, word)) in codes.into_iter().zip(slot_words.split(' ')).enumerate() {
            let Some(code) = code else { continue };
            let placed = formats.0[format].layouts[generation].bits(code);
            bits[generation] = placed.ok_or(format!("its format has no opcode on {}", GENERATIONS[generation]))?;
            taken[generation] = slots(word)?;
            on |= processors.of_generation(generation);
        }
        let (variant, properties) = (variant(&name)?, Vec::new());
        Ok(Self { name, variant, unit, sources, processors: on, properties, format, bits, slots: taken })
    }
}

impl Opcodes {
    pub(super) fn read(root: &Path, rows: Rows<OpcodeRow>, processors: &Processors, formats: &Formats) -> Result<Self> {
        let rows = rows.try_map(|row| Opcode::new(row, processors, formats))?;
        let mut list: Vec<_> = rows.rows.into_iter().map(|(_, opcode)| opcode).collect();
        overlay(root, "opcodes")?.try_map(|entry: Correction| {
            let (on, mut changed) = (processors.on(&entry.on)?, false);
            for opcode in list.iter_mut().filter(|opcode| matches_any(&entry.opcodes, &opcode.name)) {
                let before = (opcode.processors, opcode.slots);
                if entry.remove {
                    opcode.processors = opcode.processors.without(on);
                }
                if let Some(word) = &entry.slots {
                    for generation in processors.generations(on)? {
                        opcode.slots[generation] = slots(word)?;
                    }
                }
                changed |= before != (opcode.processors, opcode.slots);
            }
            if changed { Ok(()) } else { Err("this entry changes nothing".into()) }
        })?;
        list.retain(|opcode| !opcode.processors.is_empty());

        let mut properties: Vec<(String, String)> = Vec::new();
        overlay(root, "properties")?.try_map(|entry: PropertyRow| {
            match (entry.doc, properties.iter().any(|(name, _)| *name == entry.name)) {
                (Some(doc), false) if properties.len() < 64 => properties.push((variant(&entry.name)?, doc)),
                (None, true) => {}
                _ => return Err("the first entry for a property, and no other, needs a `doc`; 64 fit".into()),
            }
            let fits = |patterns: &Option<String>, name| patterns.as_ref().is_none_or(|it| matches_any(it, name));
            let mut changed = false;
            for opcode in &mut list {
                let is_meant = entry.opcodes.as_ref().is_none_or(|patterns| matches_any(patterns, &opcode.name));
                if is_meant && fits(&entry.formats, &formats.0[opcode.format].name) {
                    opcode.properties.push(entry.name.clone());
                    changed = true;
                }
            }
            if changed { Ok(()) } else { Err("this entry selects no opcode".into()) }
        })?;
        check_distinct(&list, processors, formats).map_err(|cause| Error::in_file(super::OVERLAYS, cause))?;
        Ok(Self { list, properties })
    }
}

fn check_distinct(list: &[Opcode], processors: &Processors, formats: &Formats) -> Result<(), String> {
    for (generation, name) in GENERATIONS.into_iter().enumerate() {
        let on = processors.of_generation(generation);
        let present: Vec<_> = list.iter().filter(|opcode| !(opcode.processors & on).is_empty()).collect();
        let mask = |opcode: &Opcode| formats.0[opcode.format].layouts[generation].mask;
        for (index, a) in present.iter().enumerate() {
            let differs = |b: &Opcode| u128::from(a.bits[generation] ^ b.bits[generation]) & mask(a) & mask(b) != 0;
            if let Some(b) = present[..index].iter().find(|b| a.name == b.name || a.unit == b.unit && !differs(b)) {
                return Err(format!("{} and {} cannot be told apart on {name}", a.name, b.name));
            }
        }
    }
    Ok(())
}
