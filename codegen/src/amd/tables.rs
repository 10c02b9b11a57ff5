//! The imported tables: their rows as they are stored, and their reader, which checks each on its own.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::signature::{Layout, Signature};
use crate::release::sha256;
use crate::{Error, Result, Source};

pub(super) const FOLDER: &str = "grammars/amd/llvm";
pub(super) const MANIFEST: &str = "release.json";
pub(super) const FEATURES: &str = "features.json";
pub(super) const PROCESSORS: &str = "processors.json";
pub(super) const OPCODES: &str = "opcodes.json";
pub(super) const ALIASES: &str = "aliases.json";
pub(super) const INSTRUCTIONS: &str = "instructions.json";
pub(super) const CONDITIONS: &str = "conditions.json";
pub(super) const LAYOUTS: &str = "layouts.json";
pub(super) const SIGNATURES: &str = "signatures.json";
pub(super) const TRAITS: &str = "traits.json";

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Manifest {
    pub format: u32,
    pub release: String,
    pub origin: String,
    /// The flags of instructions that the importer does not know.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread_flags: Vec<String>,
    /// Of the uncompressed records.
    pub sha256: String,
    pub files: BTreeMap<String, String>,
}

impl Manifest {
    pub(super) fn read(open: &dyn Fn(&str) -> Result<Source>) -> Result<Self> {
        let source = open(MANIFEST)?;
        let manifest: Self = source.json()?;
        source.check_format(manifest.format).map(|()| manifest)
    }

    /// The imported file `name`, unless it was edited.
    pub(super) fn checked(&self, source: Source, name: &str) -> Result<Source> {
        // A checkout may have turned the line ends into CRLF.
        let is_intact = |sum: &String| *sum == sha256(source.text()) || *sum == sha256(source.text().replace('\r', ""));
        if self.files.get(name).is_some_and(|sum| !is_intact(sum)) {
            let cause = "this imported file was edited; import it again, and put corrections in an overlay";
            return Err(Error::in_file(source.path(), cause));
        }
        Ok(source)
    }
}

/// Name, implied features, description.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct FeatureRow(pub String, pub String, pub String);

/// Name, aliases, features.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct ProcessorRow(pub String, pub Vec<String>, pub String);

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OpcodeRow {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commuted: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<ImageRow>,
}

/// What the address of an image operation is made of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ImageRow {
    pub extra: u8,
    pub gradients: bool,
    pub g16: bool,
    pub coordinates: bool,
    pub lod: bool,
}

/// Alias, mnemonic, condition.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct AliasRow(pub String, pub String, pub String);

/// Opcode, mnemonic, fixed bits, then the names of a condition, a layout, a signature and a set of traits.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct InstructionRow(pub String, pub String, pub String, pub String, pub String, pub String, pub String);

/// Size in bytes, mask of the fixed bits, fields.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct LayoutRow(pub u8, pub String, pub String);

/// What follows the mnemonic, and the operands.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct SignatureRow(pub String, pub Vec<String>);

/// A file's rows, each with its line.
#[derive(Debug)]
pub(super) struct Rows<T> {
    path: std::path::PathBuf,
    pub rows: Vec<(usize, T)>,
}

impl<T> Rows<T> {
    pub(super) fn read(source: &Source) -> Result<Self>
    where
        T: DeserializeOwned,
    {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Stored<'a> {
            format: u32,
            #[serde(borrow)]
            rows: Vec<&'a RawValue>,
        }
        let stored: Stored = source.json()?;
        source.check_format(stored.format)?;
        let (text, mut line, mut counted) = (source.text(), 1, 0);
        let mut rows = Vec::with_capacity(stored.rows.len());
        for row in stored.rows {
            let offset = row.get().as_ptr().addr() - text.as_ptr().addr();
            line +=
                memchr::memchr_iter(b'\n', &text.as_bytes()[std::mem::replace(&mut counted, offset)..offset]).count();
            rows.push((line, source.row(row)?));
        }
        Ok(Self { path: source.path().into(), rows })
    }

    pub(super) fn error(&self, line: usize, cause: impl std::fmt::Display) -> Error {
        Error::at(&self.path, line, cause)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        self.rows.iter().map(|(_, row)| row)
    }

    /// Converts each row; a failure is reported on its line.
    pub(super) fn try_map<U>(self, mut convert: impl FnMut(T) -> Result<U, String>) -> Result<Rows<U>> {
        let row = |(line, row)| Ok((line, convert(row).map_err(|cause| Error::at(&self.path, line, cause))?));
        Ok(Rows { rows: self.rows.into_iter().map(row).collect::<Result<_>>()?, path: self.path })
    }
}

impl<T> std::ops::Index<usize> for Rows<T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        &self.rows[index].1
    }
}

/// An instruction, with its shared parts as indices.
#[derive(Debug)]
pub(super) struct Instruction {
    pub opcode: String,
    pub mnemonic: String,
    pub bits: u128,
    pub condition: usize,
    pub layout: usize,
    pub signature: usize,
    pub traits: usize,
}

#[derive(Debug)]
pub(super) struct Tables {
    pub manifest: Manifest,
    pub features: Rows<FeatureRow>,
    pub processors: Rows<ProcessorRow>,
    pub opcodes: Rows<OpcodeRow>,
    pub aliases: Rows<(String, String, usize)>,
    pub instructions: Rows<Instruction>,
    pub conditions: Rows<String>,
    pub layouts: Rows<Layout>,
    pub signatures: Rows<Signature>,
    pub traits: Rows<Vec<String>>,
}

/// The indices of a file's shared parts, by name.
struct Names(&'static str, FxHashMap<String, usize>);

impl Names {
    fn index(&self, name: &str) -> Result<usize, String> {
        self.1.get(name).copied().ok_or_else(|| format!("`{name}` is not in {}", self.0))
    }
}

fn shared<T: DeserializeOwned, U>(
    open: &dyn Fn(&str) -> Result<Source>,
    file: &'static str,
    convert: impl Fn(T) -> Result<U, String>,
) -> Result<(Names, Rows<U>)> {
    let mut names = FxHashMap::default();
    let rows = Rows::read(&open(file)?)?.try_map(|(name, part): (String, T)| {
        if names.insert(name.clone(), names.len()).is_some() {
            return Err(format!("`{name}` is defined twice"));
        }
        convert(part)
    })?;
    Ok((Names(file, names), rows))
}

impl Tables {
    /// Reads the files that `open` gives by name.
    pub(super) fn read(open: &dyn Fn(&str) -> Result<Source>) -> Result<Self> {
        let manifest = Manifest::read(open)?;
        let open = |name: &str| manifest.checked(open(name)?, name);
        let (condition_names, conditions) = shared(&open, CONDITIONS, Ok)?;
        let (layout_names, layouts) = shared(&open, LAYOUTS, |row| Layout::parse(&row))?;
        let (signature_names, signatures) = shared(&open, SIGNATURES, |row| Signature::parse(&row))?;
        let words = |text: String| Ok(text.split_whitespace().map(str::to_owned).collect());
        let (trait_names, traits) = shared(&open, TRAITS, words)?;
        let instruction = |InstructionRow(opcode, mnemonic, bits, condition, layout, signature, traits)| {
            let (bits, layout) = (parse_hex(&bits)?, layout_names.index(&layout)?);
            if bits & !layouts[layout].mask != 0 {
                return Err(format!("{mnemonic} has bits that its layout does not fix"));
            }
            let (condition, traits) = (condition_names.index(&condition)?, trait_names.index(&traits)?);
            Ok(Instruction {
                opcode,
                mnemonic,
                bits,
                condition,
                layout,
                signature: signature_names.index(&signature)?,
                traits,
            })
        };
        let alias = |AliasRow(alias, mnemonic, condition)| Ok((alias, mnemonic, condition_names.index(&condition)?));
        Ok(Self {
            features: Rows::read(&open(FEATURES)?)?,
            processors: Rows::read(&open(PROCESSORS)?)?,
            opcodes: Rows::read(&open(OPCODES)?)?,
            aliases: Rows::read(&open(ALIASES)?)?.try_map(alias)?,
            instructions: Rows::read(&open(INSTRUCTIONS)?)?.try_map(instruction)?,
            conditions,
            layouts,
            signatures,
            traits,
            manifest,
        })
    }
}

pub(super) fn parse_hex(text: &str) -> Result<u128, String> {
    u128::from_str_radix(text, 16).map_err(|_| format!("`{text}` is not a hexadecimal number"))
}
