//! Our overlays: what the grammars leave out or get wrong. docs/spirv-grammars.md gives their formats.

mod corrections;
mod environments;
mod groups;
mod signature;
mod syntax;
mod typing;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

pub(super) use environments::{Api, NamedTarget};
pub(super) use groups::Group;

use super::FOLDER;
use super::model::{Model, Place};
use crate::release::Release;
use crate::{Error, Result, Source};

/// What the overlays add to the model for the emitters alone.
#[derive(Debug, Default)]
pub(super) struct Facts {
    pub(super) groups: Vec<Group>,
    pub(super) targets: Vec<NamedTarget>,
    pub(super) syntax: syntax::Syntax,
    pub(super) typing: typing::Typing,
}

pub(super) fn apply(model: &mut Model, root: &Path) -> Result<()> {
    let release = Release::parse(&model.release).map_err(|cause| Error::in_file(FOLDER, cause))?;
    let open = |name: &str, tables: &[&str]| Overlay::read(root, name, tables, &release);
    corrections::name_sets(model, &open("sets.json", &["sets"])?)?;
    corrections::correct(model, &open("corrections.json", &["corrections", "extensions"])?)?;
    model.facts.groups = groups::read(model, &open("groups.json", &["groups"])?)?;
    model.facts.targets = environments::read(model, &open("environments.json", &["targets"])?)?;
    model.facts.syntax = syntax::read(model, &open("syntax.json", &["floats", "results", "built_ins"])?)?;
    let typing = open("typing.json", &["instructions", "built_ins", "stages", "mode_choices"])?;
    model.facts.typing = typing::read(model, &typing)?;
    Ok(())
}

/// One overlay file: a format version, and tables of rows.
struct Overlay {
    source: Arc<Source>,
    release: Release,
}

struct Row<T> {
    value: T,
    place: Place,
    /// The row says `since` a release that is newer than the imported one.
    dormant: bool,
}

impl Overlay {
    fn read(root: &Path, name: &str, tables: &[&str], release: &Release) -> Result<Self> {
        let source = Source::read(root, format!("{FOLDER}/{name}"))?;
        source.members(tables)?;
        Ok(Self { source: Arc::new(source), release: release.clone() })
    }

    /// Every row of `table`, dormant or not.
    fn all_rows<T: DeserializeOwned>(&self, table: &str) -> Result<Vec<Row<T>>> {
        let fields: BTreeMap<String, &RawValue> = self.source.json()?;
        let rows: Vec<&RawValue> = fields.get(table).map(|rows| self.source.row(rows)).transpose()?.unwrap_or_default();
        let row = |raw: &RawValue| {
            let place = Place::new(&self.source, raw.get());
            let mut object: serde_json::Map<_, _> = self.source.row(raw)?;
            let since = object.shift_remove("since").map(|since| Release::parse(since.as_str().unwrap_or_default()));
            let dormant = since.transpose().map_err(|cause| place.error(cause))?.is_some_and(|key| key > self.release);
            let value = serde_json::from_value(object.into()).map_err(|cause| place.error(cause))?;
            Ok(Row { value, place, dormant })
        };
        rows.into_iter().map(row).collect()
    }

    /// The rows of `table` that apply to the imported release.
    fn rows<T: DeserializeOwned>(&self, table: &str) -> Result<Vec<(T, Place)>> {
        Ok(self.all_rows(table)?.into_iter().filter(|row| !row.dormant).map(|row| (row.value, row.place)).collect())
    }
}

/// Names that spaces separate. `*` in one stands for any text, and a `-` before one takes it out again.
#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
struct Names(String);

impl Names {
    /// The values of the named items of `kind`, sorted: opcodes for `Op`, places in the model's list for `Extension`,
    /// numbers for an extended set, and otherwise enumerants.
    fn values(&self, model: &Model, kind: &str, place: &Place) -> Result<Vec<u32>> {
        let set = if kind == "Op" { Some(&model.core) } else { model.set(kind) };
        let items: Vec<(&str, u32)> = if let Some(set) = set {
            let names = set.instructions.iter().flat_map(|item| item.names().map(|name| (name, item.opcode)));
            names.map(|(name, opcode)| (super::names::without_op(name), opcode)).collect()
        } else if kind == "Extension" {
            model.extensions.iter().map(String::as_str).zip(0..).collect()
        } else {
            let kind = model.kind(kind).ok_or_else(|| place.error(format!("there is no kind {kind}")))?;
            kind.enumerants.iter().flat_map(|item| item.names().map(|name| (name, item.value))).collect()
        };
        let mut values = std::collections::BTreeSet::new();
        for word in self.0.split_whitespace() {
            let pattern = word.trim_start_matches('-');
            let ends = pattern.split_once('*');
            let matches = |name: &str| ends.map_or(name == pattern, |(a, b)| name.starts_with(a) && name.ends_with(b));
            let matching: Vec<_> = items.iter().filter(|(name, _)| matches(name)).map(|(_, value)| *value).collect();
            if matching.is_empty() {
                return Err(place.error(format!("{kind} has no {pattern} in release {}", model.release)));
            }
            let before = values.len();
            if word.starts_with('-') {
                values.retain(|value| !matching.contains(value));
            } else {
                values.extend(matching);
            }
            if values.len() == before {
                return Err(place.error(format!("{word} changes nothing")));
            }
        }
        Ok(values.into_iter().collect())
    }
}
