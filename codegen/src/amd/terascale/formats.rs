//! Where each generation keeps an instruction's opcode and fields.

use std::path::Path;

use serde::Deserialize;

use super::vocabulary::Vocabulary;
use super::{OpcodeRow, Processors, overlay};
use crate::Result;
use crate::amd::matches_any;

/// A run of an instruction's bits, which holds those of a value from bit `from` on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Piece {
    pub first: u8,
    pub width: u8,
    pub from: u8,
}

impl Piece {
    fn place(self, value: u32) -> u128 {
        (u128::from(value) >> self.from & ((1 << self.width) - 1)) << self.first
    }
}

/// Reads `42-44,51` or `0-4,8-10@8`. Without `@`, a piece goes on where the last ended.
fn pieces(text: &str) -> Result<Vec<Piece>, String> {
    let mut next = 0u8;
    let mut piece = |text: &str| {
        let (range, from) = text.split_once('@').map_or((text, Some(next)), |(range, from)| (range, from.parse().ok()));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last): (u8, u8) = (first.parse().ok()?, last.parse().ok().filter(|&last| last < 128)?);
        let piece = Piece { first, width: last.checked_sub(first)? + 1, from: from? };
        next = piece.from.checked_add(piece.width).filter(|&end| end <= 32)?;
        Some(piece)
    };
    text.split(',').map(|part| piece(part).ok_or(format!("`{text}` is not up to 32 bits, as `42-44,51` is"))).collect()
}

/// Reads `addr[0-23] count[42-44,51]`.
pub(super) fn places(text: &str) -> Result<Vec<(String, Vec<Piece>)>, String> {
    let place = |word: &str| {
        let parts = word.strip_suffix(']').and_then(|word| word.split_once('['));
        let (name, bits) = parts.ok_or(format!("`{word}` is not a field, as `addr[0-23]` is"))?;
        Ok((name.to_owned(), pieces(bits)?))
    };
    text.split_whitespace().map(place).collect()
}

fn place(pieces: &[Piece], value: u32) -> u128 {
    pieces.iter().fold(0, |bits, piece| bits | piece.place(value))
}

/// An entry with `unit` and `opcodes` declares a format. Any entry adds to those that it names.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    name: String,
    on: Option<String>,
    unit: Option<String>,
    opcodes: Option<String>,
    sources: Option<u8>,
    operands: Option<String>,
    opcode: Option<String>,
    fixed: Option<String>,
    #[serde(default)]
    fields: String,
    #[serde(rename = "reason")]
    _reason: Option<String>,
}

/// A format on one generation.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Layout {
    opcode: Vec<Piece>,
    fixed: u128,
    /// The bits that identify an instruction.
    pub mask: u128,
    used: u128,
    pub fields: Vec<(String, Vec<Piece>)>,
}

impl Layout {
    /// The identifying bits of the opcode with this number.
    pub(super) fn bits(&self, code: u32) -> Option<u64> {
        (!self.opcode.is_empty()).then(|| place(&self.opcode, code) | self.fixed)?.try_into().ok()
    }

    fn claim(&mut self, name: &str, pieces: &[Piece]) -> Result<u128, String> {
        let mask = place(pieces, u32::MAX);
        if self.used & mask != 0 || self.fields.iter().any(|(other, _)| other == name) {
            return Err(format!("{name} is there twice, or overlaps another field"));
        }
        self.used |= mask;
        Ok(mask)
    }

    fn add(&mut self, row: &Row) -> Result<(), String> {
        if let Some(opcode) = &row.opcode {
            self.opcode = pieces(opcode)?;
            self.mask |= self.claim("the opcode", &pieces(opcode)?)?;
        }
        if let Some(fixed) = &row.fixed {
            let parts = fixed.split_once('=').and_then(|(bits, value)| Some((bits, value.parse().ok()?)));
            let (bits, value) = parts.ok_or("`fixed` is bits and their value, as `8-10=4` is")?;
            self.fixed |= place(&pieces(bits)?, value);
            self.mask |= self.claim("the fixed part", &pieces(bits)?)?;
        }
        for (name, pieces) in places(&row.fields)? {
            self.claim(&name, &pieces)?;
            self.fields.push((name, pieces));
        }
        Ok(())
    }
}

#[derive(Debug)]
pub(super) struct Format {
    pub name: String,
    unit: String,
    opcodes: String,
    sources: Option<u8>,
    /// The fields that are written as registers, each perhaps with the field of its channels.
    pub operands: Vec<(String, Option<String>)>,
    pub layouts: [Layout; 4],
}

#[derive(Debug)]
pub(super) struct Formats(pub Vec<Format>);

impl Formats {
    pub(super) fn read(root: &Path, processors: &Processors, vocabulary: &Vocabulary) -> Result<Self> {
        let mut formats = Vec::new();
        let known = |name: &str| match vocabulary.fields.iter().any(|field| field.name == name) {
            true => Ok(name.to_owned()),
            false => Err(format!("there is no field `{name}`")),
        };
        overlay(root, "formats")?.try_map(|row: Row| {
            if let (Some(unit), Some(opcodes)) = (row.unit.clone(), row.opcodes.clone()) {
                let operand = |text: &str| match text.split_once('.') {
                    Some((register, channels)) => Ok((known(register)?, Some(known(channels)?))),
                    None => known(text).map(|register| (register, None)),
                };
                let operands = row.operands.iter().flat_map(|text| text.split(' ')).map(operand);
                let (name, operands) = (row.name.clone(), operands.collect::<Result<_, String>>()?);
                formats.push(Format {
                    name,
                    unit,
                    opcodes,
                    sources: row.sources,
                    operands,
                    layouts: Default::default(),
                });
            }
            places(&row.fields)?.iter().try_for_each(|(name, _)| known(name).map(drop))?;
            for name in row.name.split(' ') {
                let format =
                    formats.iter_mut().find(|it| it.name == name).ok_or(format!("there is no format `{name}`"))?;
                for generation in processors.generations(processors.on(&row.on)?)? {
                    format.layouts[generation].add(&row)?;
                }
            }
            Ok(())
        })?;
        Ok(Self(formats))
    }

    /// The index of the first format that takes an opcode.
    pub(super) fn of(&self, OpcodeRow(name, unit, sources, ..): &OpcodeRow) -> Option<usize> {
        let takes = |it: &Format| it.unit == *unit && it.sources.is_none_or(|count| count == *sources);
        self.0.iter().position(|format| takes(format) && matches_any(&format.opcodes, name))
    }
}
