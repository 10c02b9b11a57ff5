//! Makes the tables in `grammars/amd/llvm` from the facts in LLVM's TableGen records.
//!
//! Everything that is particular to LLVM's way of writing records ends here. The output depends on the input alone.

mod instructions;
mod layout;
mod names;
mod operands;
mod processors;
mod records;
mod terascale;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;

use serde::Serialize;

use self::records::Records;
pub use self::terascale::import_terascale;
use super::tables::{self, AliasRow, InstructionRow, Manifest, SignatureRow, Tables};
use crate::release::{Release, sha256};
use crate::source::FORMAT;
use crate::{Error, Output, Result, Source};

const ORIGIN: &str = "llvm-tblgen --print-records llvm/lib/Target/AMDGPU/AMDGPU.td";

/// Reads records, plain or compressed with Zstandard, and makes the tables in memory. Errors name `path`.
///
/// `release` is LLVM's version, such as `22.1.8`.
pub fn import(path: &Path, input: impl Read, release: &str) -> Result<Output> {
    if Release::within(release).is_none() {
        return Err(Error::in_file(
            path,
            format!("the release `{release}` must hold LLVM's version, as `22.1.8` does"),
        ));
    }
    let records = Records::read(path, input)?;
    if records.flag_names.is_empty() {
        return Err(Error::in_file(path, "these are not the records of AMDGPU.td: there is no class InstSI"));
    }
    let instructions = instructions::instructions(&records)?;
    if instructions.is_empty() {
        return Err(Error::in_file(path, "there is no encodable instruction"));
    }
    let mut files = BTreeMap::new();
    files.insert(tables::FEATURES, table(processors::features(&records)?));
    files.insert(tables::PROCESSORS, table(processors::processors(&records)?));
    files.insert(tables::OPCODES, table(instructions::opcodes(&records, &instructions)));

    let (mut conditions, mut layouts) = (Shared::new('c'), Shared::new('l'));
    let (mut signatures, mut traits) = (Shared::new('s'), Shared::new('t'));
    let alias = |AliasRow(alias, mnemonic, condition)| AliasRow(alias, mnemonic, conditions.name(condition));
    files.insert(tables::ALIASES, table(instructions::aliases(&records)?.into_iter().map(alias)));
    let row = |row: instructions::Instruction| {
        InstructionRow(
            row.opcode,
            row.mnemonic,
            format!("{:x}", row.bits),
            conditions.name(row.condition),
            layouts.name(row.layout),
            signatures.name(SignatureRow(row.syntax, row.operands)),
            traits.name(row.traits),
        )
    };
    files.insert(tables::INSTRUCTIONS, table(instructions.into_iter().map(row)));
    files.insert(tables::CONDITIONS, conditions.table());
    files.insert(tables::LAYOUTS, layouts.table());
    files.insert(tables::SIGNATURES, signatures.table());
    files.insert(tables::TRAITS, traits.table());

    add_manifest(&mut files, release, ORIGIN, records.sha256.clone(), instructions::unread_flags(&records));
    let path_of = |name: &str| format!("{}/{name}", tables::FOLDER);
    Tables::read(&|name| Ok(Source::new(path_of(name), files[name].as_str())))?;
    let mut output = Output::default();
    files.iter().for_each(|(name, text)| output.add_text(path_of(name), text.clone()));
    Ok(output)
}

/// Records the release and the files' checksums. `inputs` is the checksum of what they were made from.
fn add_manifest(
    files: &mut BTreeMap<&str, String>,
    release: &str,
    origin: &str,
    inputs: String,
    unread_flags: Vec<String>,
) {
    let manifest = Manifest {
        format: FORMAT,
        release: release.into(),
        origin: origin.into(),
        unread_flags,
        sha256: inputs,
        files: files.iter().map(|(&name, text)| (name.into(), sha256(text))).collect(),
    };
    files.insert(tables::MANIFEST, serde_json::to_string_pretty(&manifest).expect("the manifest is plain data") + "\n");
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("a row is plain data")
}

/// A file with one row a line.
fn table(rows: impl IntoIterator<Item = impl Serialize>) -> String {
    let rows: Vec<_> = rows.into_iter().map(|row| json(&row)).collect();
    format!("{{\"format\": {FORMAT}, \"rows\": [\n{}\n]}}\n", rows.join(",\n"))
}

/// Parts that many rows share. Each is named by a hash of its content, so that an update renames nothing else.
struct Shared<T> {
    prefix: char,
    names: BTreeMap<T, String>,
    taken: BTreeSet<String>,
}

impl<T: Ord + Serialize> Shared<T> {
    fn new(prefix: char) -> Self {
        Self { prefix, names: BTreeMap::new(), taken: Default::default() }
    }

    fn name(&mut self, part: T) -> String {
        let fresh = |part: &T| {
            let hash = sha256(json(part));
            let mut names = (5..=hash.len()).map(|digits| format!("{}{}", self.prefix, &hash[..digits]));
            names.find(|name| self.taken.insert(name.clone())).expect("different parts have different hashes")
        };
        self.names.entry(part).or_insert_with_key(fresh).clone()
    }

    fn table(&self) -> String {
        table(self.names.iter().map(|(part, name)| (name, part)))
    }
}
