//! Input files as text, positions in them, and the header that our JSON files share.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Error, Result};

/// The version of the format that each of our JSON files states.
pub(crate) const FORMAT: u32 = 1;

/// The text of one input file.
#[derive(Debug, Clone)]
pub struct Source {
    path: PathBuf,
    text: String,
}

impl Source {
    /// Reads `root/path`. Errors name `path`.
    pub fn read(root: &Path, path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        let bytes = std::fs::read(root.join(&path)).map_err(|error| Error::in_file(&path, error))?;
        Ok(Self::new(path, encoding_rs::UTF_8.decode(&bytes).0))
    }

    /// Reads each file of `root/folder` whose name ends in `suffix`, in the order of their names.
    pub fn read_all(root: &Path, folder: &str, suffix: &str) -> Result<Vec<Self>> {
        let list = || std::fs::read_dir(root.join(folder))?.map(|entry| Ok(entry?.file_name())).collect();
        let names: std::io::Result<Vec<_>> = list();
        let mut names = names.map_err(|error| Error::in_file(folder, error))?;
        names.retain(|name| name.to_string_lossy().ends_with(suffix));
        names.sort();
        names.into_iter().map(|name| Self::read(root, format!("{folder}/{}", name.display()))).collect()
    }

    /// Text that is already in memory.
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into() }
    }

    /// The path that errors name.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line, counted from 1, on which `part` starts. `part` must be a slice of [`Self::text`].
    pub fn line_of(&self, part: &str) -> usize {
        let offset = part.as_ptr().addr() - self.text.as_ptr().addr();
        1 + memchr::memchr_iter(b'\n', &self.text.as_bytes()[..offset]).count()
    }

    /// An error at `part`, a slice of [`Self::text`].
    pub fn error(&self, part: &str, cause: impl fmt::Display) -> Error {
        Error::at(&self.path, self.line_of(part), cause)
    }

    /// Parses the whole file as JSON. Keep rows as [`RawValue`]s to know their lines later.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        self.parse(&self.text)
    }

    /// Parses one value that [`Self::json`] left raw.
    pub fn row<'a, T: Deserialize<'a>>(&self, row: &'a RawValue) -> Result<T> {
        self.parse(row.get())
    }

    /// Refuses a file that states another version of the format.
    pub(crate) fn check_format(&self, stated: u32) -> Result<()> {
        if stated == FORMAT {
            return Ok(());
        }
        let key = &self.text[self.text.find("\"format\"").unwrap_or(0)..];
        Err(self.error(key, format!("this is format {stated}, and this generator reads format {FORMAT}")))
    }

    /// What an overlay has beside its header: the `format`, and an optional `about` for people.
    pub(crate) fn members(&self, known: &[&str]) -> Result<BTreeMap<String, &RawValue>> {
        let mut members: BTreeMap<String, &RawValue> = self.json()?;
        let unstated = || Error::at(&self.path, 1, format!("it must say \"format\": {FORMAT}"));
        self.check_format(self.row(members.remove("format").ok_or_else(unstated)?)?)?;
        members.remove("about");
        match members.iter().find(|(name, _)| !known.contains(&name.as_str())) {
            Some((name, value)) => {
                Err(self.error(value.get(), format!("unknown table {name:?}; expected one of {known:?}")))
            }
            None => Ok(members),
        }
    }

    /// The rows of each table of an overlay that must have just these.
    pub(crate) fn tables<const N: usize>(&self, names: [&str; N]) -> Result<[Vec<&RawValue>; N]> {
        let (members, mut tables) = (self.members(&names)?, [const { Vec::new() }; N]);
        for (table, name) in tables.iter_mut().zip(names) {
            let missing = || Error::at(&self.path, 1, format!("the table {name:?} is missing"));
            *table = self.row(members.get(name).ok_or_else(missing)?)?;
        }
        Ok(tables)
    }

    /// Parses and checks each row of a table. A failure is reported on its line.
    pub(crate) fn rows<'a, R: Deserialize<'a>, T>(
        &self,
        table: &[&'a RawValue],
        mut check: impl FnMut(R) -> Result<T, String>,
    ) -> Result<Vec<T>> {
        table.iter().map(|raw| check(self.row(raw)?).map_err(|cause| self.error(raw.get(), cause))).collect()
    }

    fn parse<'a, T: Deserialize<'a>>(&self, part: &'a str) -> Result<T> {
        serde_json::from_str(part).map_err(|error| {
            // serde_json counts lines from the start of `part`, and appends them to its message.
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
            Error::at(&self.path, self.line_of(part) + error.line().saturating_sub(1), cause)
        })
    }
}
