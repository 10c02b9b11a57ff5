//! The descriptors of images, samplers and buffers: their overlay, and the tables that are made from it.

use std::collections::BTreeMap;
use std::path::Path;

use heck::ToUpperCamelCase;
use serde::Deserialize;

use super::fields::{self, Field, Place};
use crate::amd::{self, ProcessorSet};
use crate::output::slice;
use crate::{File, Result, Source};

const OVERLAY: &str = "grammars/amd/overlays/resources.json";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Owner {
    Image,
    Sampler,
    Buffer,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FieldRow {
    of: Owner,
    name: String,
    bits: [u16; 2],
    on: Option<String>,
    /// The field whose bits these are too.
    shares: Option<String>,
    doc: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ValuesRow {
    name: String,
    doc: String,
    names: String,
}

/// Formats with consecutive codes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FormatRow {
    data: String,
    numbers: String,
    first: Vec<u16>,
}

struct Values {
    name: String,
    doc: String,
    codes: Vec<(String, u8)>,
}

struct Format {
    data: String,
    number: String,
    codes: Vec<u16>,
}

/// Each field's place on each processor, and what its values mean.
#[derive(Default)]
struct Resources {
    fields: BTreeMap<Owner, Vec<Field>>,
    values: Vec<Values>,
    /// The processors that each of a format's codes is for.
    columns: Vec<ProcessorSet>,
    formats: Vec<Format>,
}

fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain && name.starts_with(char::is_alphabetic) { Ok(()) } else { Err(format!("`{name}` is not a name")) }
}

pub(super) fn read(root: &Path, amd: &amd::Model) -> Result<File> {
    let source = Source::read(root, OVERLAY)?;
    let [fields, values, columns, formats] = source.tables(["fields", "values", "format_columns", "formats"])?;
    let mut resources =
        Resources { columns: source.rows(&columns, |on: String| amd.select(&on))?, ..Default::default() };
    source.rows(&fields, |row| resources.add_field(row, amd))?;
    source.rows(&values, |row| resources.add_values(row))?;
    source.rows(&formats, |row: FormatRow| resources.add_formats(&row))?;
    Ok(resources.emit())
}

impl Resources {
    fn add_field(&mut self, row: FieldRow, amd: &amd::Model) -> Result<(), String> {
        let place = Place::new(row.bits, row.on.as_deref(), amd)?;
        let size = if row.of == Owner::Image { 256 } else { 128 };
        if place.width == 0 || place.low % 32 + place.width > 64 || place.end() > size {
            return Err(format!("`{}` must lie within two of the descriptor's {} words", row.name, size / 32));
        }
        fields::add(self.fields.entry(row.of).or_default(), row.name, row.doc, place, row.shares.as_deref())
    }

    fn add_values(&mut self, ValuesRow { name, doc, names }: ValuesRow) -> Result<(), String> {
        check_name(&name)?;
        let mut codes = Vec::<(String, u8)>::new();
        for word in names.split_whitespace() {
            let next = codes.last().map_or(Some(0), |(_, code)| code.checked_add(1));
            let (name, code) = word.split_once('=').map_or((word, next), |(name, code)| (name, code.parse().ok()));
            check_name(name)?;
            let code = code.filter(|&code| next.is_some_and(|next| code >= next));
            codes.push((name.into(), code.ok_or_else(|| format!("`{word}` needs a greater code, of 8 bits"))?));
        }
        self.values.push(Values { name, doc, codes });
        Ok(())
    }

    fn add_formats(&mut self, FormatRow { data, numbers, first }: &FormatRow) -> Result<(), String> {
        if first.len() != self.columns.len() {
            return Err("`first` needs a code for each of `format_columns`".into());
        }
        for (step, number) in (0..).zip(numbers.split_whitespace()) {
            for (set, name) in [("DataFormat", data.as_str()), ("NumberFormat", number)] {
                if !self.values.iter().any(|it| it.name == set && it.codes.iter().any(|(other, _)| other == name)) {
                    return Err(format!("`{name}` is no `{set}`"));
                }
            }
            let codes: Vec<_> = first.iter().map(|code| code.saturating_add(step)).collect();
            if let Some(other) = self.formats.iter().find(|it| it.codes.iter().zip(&codes).any(|(a, b)| a == b)) {
                return Err(format!("`{data}` `{number}` has the code of `{}` `{}`", other.data, other.number));
            }
            self.formats.push(Format { data: data.clone(), number: number.into(), codes });
        }
        Ok(())
    }

    fn emit(&self) -> File {
        let mut file = File::new("compiler/isa/src/resource/generated/tables.rs", OVERLAY);
        file.raw("\nuse super::{Bits, DataFormat as D, NumberFormat as N};\n\n/// A field of a descriptor.\n");
        file.raw("#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]\n#[non_exhaustive]\npub enum Field {\n");
        for (of, fields) in &self.fields {
            for Field { name, doc, .. } in fields {
                file.raw(&format!("    /// {doc}.\n    {of:?}{},\n", name.to_upper_camel_case()));
            }
        }
        file.raw("}\n\n");
        for Values { name, doc, codes } in &self.values {
            let codes: Vec<_> = codes.iter().map(|(name, code)| format!("{name} = {code}")).collect();
            file.raw(&format!("values!({name}, \"{doc}.\", {});\n", codes.join(", ")));
        }
        let place =
            |place: &Place| format!("(Bits::new({}, {}), {:#x})", place.low, place.width, place.processors.bits());
        let places = self.fields.values().flatten().map(|field| slice(field.places.iter().map(place)));
        let format = |Format { data, number, codes }: &Format| format!("(D::{data}, N::{number}, {codes:?})");
        let columns = self.columns.iter().map(|on| format!("{:#x}", on.bits()));
        let formats = format!("pub(super) static FORMATS: &[(D, N, [u16; {}])] = &", self.columns.len());
        file.table("pub(super) static PLACES: &[&[(Bits, u128)]] = &", places)
            .table("pub(super) static FORMAT_COLUMNS: &[u128] = &", columns)
            .table(&formats, self.formats.iter().map(format));
        file
    }
}
