//! The overlays that stand by themselves: limits, symbols, codes, read ports, fields and registers.

use std::path::Path;

use serde::Deserialize;

use super::formats::{Piece, places};
use super::{Processors, overlay};
use crate::Result;
use crate::amd::ProcessorSet;
use crate::amd::names::variant;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Limit {
    pub name: String,
    pub doc: String,
    value: u32,
    #[serde(default)]
    except: Vec<(String, u32)>,
    /// By processor.
    #[serde(skip)]
    pub values: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SymbolRow {
    set: String,
    doc: Option<String>,
    on: Option<String>,
    names: String,
    #[serde(rename = "reason")]
    _reason: Option<String>,
}

#[derive(Debug)]
pub(super) struct SymbolSet {
    pub name: String,
    pub doc: String,
    pub symbols: Vec<(String, u8, ProcessorSet)>,
}

/// A run of numbers with one meaning.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Codes {
    pub name: String,
    pub first: u16,
    pub count: u16,
    on: Option<String>,
    #[serde(skip)]
    pub processors: ProcessorSet,
}

/// For each bank swizzle, the cycle in which each source is read.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Ports {
    pub name: String,
    pub cycles: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Style {
    #[default]
    Number,
    Flag,
    Address,
    Swizzle,
    Mask,
    Chan,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Field {
    pub name: String,
    pub doc: String,
    #[serde(default)]
    pub style: Style,
    pub symbols: Option<String>,
    #[serde(default)]
    pub default: i32,
    #[serde(default)]
    pub bias: i32,
    #[serde(default)]
    pub signed: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Register {
    pub register: String,
    on: Option<String>,
    pub offset: String,
    /// How many such registers follow each other.
    pub count: Option<u8>,
    /// How many times its one field repeats in it.
    pub repeats: Option<u8>,
    fields: String,
    #[serde(skip)]
    pub processors: ProcessorSet,
    #[serde(skip)]
    pub settings: Vec<(String, Piece)>,
}

#[derive(Debug)]
pub(super) struct Vocabulary {
    pub limits: Vec<Limit>,
    pub sets: Vec<SymbolSet>,
    pub codes: Vec<Codes>,
    pub ports: Vec<Ports>,
    pub fields: Vec<Field>,
    pub registers: Vec<Register>,
}

/// The rows of an overlay, each of which `complete` checks and fills in.
fn rows<T: serde::de::DeserializeOwned>(
    root: &Path,
    name: &str,
    mut complete: impl FnMut(&mut T) -> Result<(), String>,
) -> Result<Vec<T>> {
    let rows = overlay(root, name)?.try_map(|mut row| complete(&mut row).map(|()| row))?;
    Ok(rows.rows.into_iter().map(|(_, row)| row).collect())
}

impl Vocabulary {
    pub(super) fn read(root: &Path, processors: &Processors) -> Result<Self> {
        let limits = rows(root, "limits", |limit: &mut Limit| {
            limit.values = vec![limit.value; processors.list.len()];
            for (on, value) in &limit.except {
                processors.select(on)?.iter().for_each(|index| limit.values[index] = *value);
            }
            variant(&limit.name).map(drop)
        })?;
        let mut sets = Vec::new();
        overlay(root, "symbols")?.try_map(|row| add_symbols(&mut sets, row, processors))?;
        let codes = rows(root, "codes", |codes: &mut Codes| processors.on(&codes.on).map(|on| codes.processors = on))?;
        let ports = rows(root, "ports", |ports: &mut Ports| {
            let is_order = |order: &str| order.len() == 3 && order.chars().all(|cycle| ('0'..='2').contains(&cycle));
            if ports.cycles.split(' ').all(is_order) {
                Ok(())
            } else {
                Err("each order is three cycles from 0 to 2".into())
            }
        })?;
        let fields = rows(root, "fields", |field: &mut Field| match &field.symbols {
            Some(name) if sets.iter().all(|set: &SymbolSet| set.name != *name) => {
                Err(format!("there is no set {name}"))
            }
            _ => variant(&field.name).map(drop),
        })?;
        let registers = rows(root, "registers", |register: &mut Register| {
            register
                .offset
                .strip_prefix("0x")
                .and_then(|hex| u32::from_str_radix(hex, 16).ok())
                .ok_or("`offset` is hex")?;
            register.processors = processors.on(&register.on)?;
            for (name, pieces) in places(&register.fields)? {
                let [piece @ Piece { first: 0..32, .. }] = pieces[..] else {
                    return Err(format!("{name} must be one run of bits in 32"));
                };
                register.settings.push((name, piece));
            }
            Ok(())
        })?;
        Ok(Self { limits, sets, codes, ports, fields, registers })
    }
}

fn add_symbols(sets: &mut Vec<SymbolSet>, row: SymbolRow, processors: &Processors) -> Result<(), String> {
    if let Some(doc) = row.doc {
        sets.push(SymbolSet { name: variant(&row.set)?, doc, symbols: Vec::new() });
    }
    let set = sets.iter_mut().find(|set| set.name == row.set).ok_or("the first entry of a set needs a `doc`")?;
    let (on, mut next) = (processors.on(&row.on)?, 0u16);
    for word in row.names.split_whitespace() {
        let (name, given) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        let value = given.map_or(u8::try_from(next).ok(), |value| value.parse().ok());
        let value = value.ok_or(format!("{name} needs a value from 0 to 255"))?;
        variant(name)?;
        if let Some((other, ..)) = set.symbols.iter().find(|other| other.0 == name || other.1 == value) {
            return Err(format!("{name} has the name or the value of {other}"));
        }
        set.symbols.push((name.into(), value, on));
        next = u16::from(value) + 1;
    }
    Ok(())
}
