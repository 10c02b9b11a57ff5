//! Streams the output of `llvm-tblgen --print-records`, keeping the few records and fields that the tables need.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::release::hex;
use crate::{Error, Result};

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// Far more bytes than a record takes, or than all the classes before the first.
const LONGEST: usize = 1 << 28;

/// A record is kept if it derives from one of these.
const WANTED_CLASSES: [&str; 8] = [
    "InstSI",
    "DAGOperand",
    "Predicate",
    "SubtargetFeature",
    "Processor",
    "MIMGBaseOpcode",
    "InstAlias",
    "MnemonicAlias",
];

fn is_wanted_field(name: &str) -> bool {
    matches!(
        name,
        "Inst" | "Size" | "Predicates" | "OutOperandList" | "InOperandList" | "AsmString" | "Uses" | "Defs"
        | "Constraints" | "TSFlags" | "SchedRW" | "AsmVariantName" | "DecoderNamespace" | "PostEncoderMethod"
        | "isPseudo" | "isCodeGenOnly" | "IsSingle" | "PseudoInstr" | "BaseOpcode" | "RevOp" | "isCommutable"
        | "mayLoad" | "mayStore" | "hasSideEffects" | "isBranch" | "isIndirectBranch" | "isCall" | "isBarrier"
        | "isReturn" | "isCompare"
        // Operands.
        | "RegClass" | "OperandType" | "MemberList" | "Objects"
        // Features, processors and predicates.
        | "Name" | "Desc" | "Implies" | "Features" | "AssemblerCondDag"
        // Images.
        | "NumExtraArgs" | "Gradients" | "G16" | "Coordinates" | "LodOrClampOrMip" | "Sampler" | "Atomic" | "MSAA"
        | "BVH" | "A16"
        // Aliases.
        | "FromMnemonic" | "ToMnemonic" | "ResultInst"
    )
}

/// One `def`. Fields that are zero, empty or unset are left out.
#[derive(Debug)]
pub(super) struct Record {
    pub name: String,
    pub line: usize,
    classes: String,
    fields: Vec<(String, String)>,
}

impl Record {
    pub(super) fn is(&self, class: &str) -> bool {
        self.classes.contains(class) && self.classes.split(' ').any(|name| name == class)
    }

    /// The record's name or, if it has none of its own, that of its class.
    pub(super) fn stable_name(&self) -> &str {
        match self.name.starts_with("anonymous_") {
            true => self.classes.rsplit(' ').next().unwrap_or_default(),
            false => &self.name,
        }
    }

    /// A field's text, without the quotes of a string.
    pub(super) fn text(&self, field: &str) -> &str {
        self.fields.iter().find(|(name, _)| name == field).map_or("", |(_, value)| value)
    }

    pub(super) fn has(&self, field: &str) -> bool {
        !self.text(field).is_empty()
    }

    /// The identifiers in a list or a dag.
    pub(super) fn words(&self, field: &str) -> impl Iterator<Item = &str> {
        self.text(field).split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
    }
}

#[derive(Debug)]
pub(super) struct Records {
    path: PathBuf,
    by_name: BTreeMap<String, Record>,
    /// The name of each bit of `TSFlags`, highest first. Their order changes between releases.
    pub flag_names: Vec<String>,
    pub sha256: String,
}

impl Records {
    /// Reads plain or Zstandard-compressed records. Errors name `path`.
    pub(super) fn read(path: &Path, input: impl Read) -> Result<Self> {
        let failed = |error: &dyn std::fmt::Display| Error::in_file(path, error);
        let mut input = BufReader::new(input);
        if input.fill_buf().map_err(|error| failed(&error))?.starts_with(&ZSTD_MAGIC) {
            Self::scan(path, &mut ruzstd::decoding::StreamingDecoder::new(input).map_err(|error| failed(&error))?)
        } else {
            Self::scan(path, &mut input)
        }
    }

    fn scan(path: &Path, input: &mut dyn Read) -> Result<Self> {
        let mut records =
            Self { path: path.into(), by_name: BTreeMap::new(), flag_names: Vec::new(), sha256: String::new() };
        let (mut hasher, mut pending, mut line) = (Sha256::new(), Vec::new(), 1);
        let next_def = memchr::memmem::Finder::new("\ndef ");
        let mut chunk = vec![0; 1 << 20];
        loop {
            let length = input.read(&mut chunk).map_err(|error| Error::at(path, line, error))?;
            hasher.update(&chunk[..length]);
            let mut searched = pending.len().saturating_sub(next_def.needle().len());
            pending.extend_from_slice(&chunk[..length]);
            let mut rest = pending.as_slice();
            while let Some(found) = next_def.find(&rest[searched..]) {
                let end = std::mem::take(&mut searched) + found;
                line += records.add(&rest[..=end], line)?;
                rest = &rest[end + 1..];
            }
            if length == 0 {
                records.add(rest, line)?;
                break;
            }
            if rest.len() > LONGEST {
                return Err(Error::at(
                    path,
                    line,
                    "these are not TableGen's records in UTF-8: no line starts with `def`",
                ));
            }
            pending.drain(..pending.len() - rest.len());
        }
        records.sha256 = hex(&hasher.finalize());
        Ok(records)
    }

    /// Takes one `def`, or all the classes before the first, and returns how many lines it has.
    fn add(&mut self, bytes: &[u8], line: usize) -> Result<usize> {
        let text = std::str::from_utf8(bytes).map_err(|_| Error::at(&self.path, line, "this is not UTF-8 text"))?;
        let lines = memchr::memchr_iter(b'\n', bytes).count();
        let Some(text) = text.strip_prefix("def ") else {
            let flags = text.split_once("\nclass InstSI").and_then(|(_, class)| class.split_once(" TSFlags = { "));
            let flags = flags.and_then(|(_, flags)| flags.split_once(" };"));
            self.flag_names =
                flags.map(|(flags, _)| flags.split(", ").map(str::to_owned).collect()).unwrap_or_default();
            return Ok(lines);
        };
        let (header, body) = text.split_once('\n').unwrap_or((text, ""));
        let name = header.split(' ').next().unwrap_or_default();
        if !body.trim_end().ends_with('}') {
            return Err(Error::at(&self.path, line, format!("the record {name} is cut short")));
        }
        let classes = header.split_once("// ").map_or("", |(_, classes)| classes.trim_end());
        if !classes.split(' ').any(|class| WANTED_CLASSES.contains(&class)) {
            return Ok(lines);
        }
        let record = Record { name: name.into(), line, classes: classes.into(), fields: fields(body) };
        match self.by_name.insert(name.into(), record) {
            Some(first) => {
                Err(Error::at(&self.path, line, format!("{name} was already defined on line {}", first.line)))
            }
            None => Ok(lines),
        }
    }

    pub(super) fn find(&self, name: &str) -> Option<&Record> {
        self.by_name.get(name)
    }

    /// The record `name`, to which `user` refers.
    pub(super) fn get(&self, name: &str, user: &Record) -> Result<&Record> {
        self.find(name).ok_or_else(|| self.error(user, format!("it refers to {name}, which is not defined")))
    }

    pub(super) fn of_class(&self, class: &'static str) -> impl Iterator<Item = &Record> {
        self.by_name.values().filter(move |record| record.is(class))
    }

    pub(super) fn error(&self, record: &Record, cause: impl std::fmt::Display) -> Error {
        Error::at(&self.path, record.line, format!("{}: {cause}", record.name))
    }
}

fn fields(body: &str) -> Vec<(String, String)> {
    let (mut fields, mut start) = (Vec::new(), 0);
    for end in memchr::memchr_iter(b'\n', body.as_bytes()) {
        let line = &body[std::mem::replace(&mut start, end + 1)..end];
        // Most lines are unset flags, and this is the importer's hot loop.
        if matches!(line.as_bytes(), [.., b' ', b'0' | b'?', b';']) {
            continue;
        }
        let Some(equals) = memchr::memchr(b'=', line.as_bytes()) else { continue };
        let declaration = line[..equals].trim_ascii_end();
        let name = declaration.rsplit(' ').next().unwrap_or_default();
        if is_wanted_field(name) {
            let value = line[equals + 1..].trim_ascii().trim_end_matches(';');
            if !matches!(value, "0" | "?" | "[]") {
                fields.push((name.to_owned(), value.trim_matches('"').to_owned()));
            }
        }
    }
    fields
}
