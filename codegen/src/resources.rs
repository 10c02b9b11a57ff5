//! The descriptors of images, samplers and buffers: their overlay, and the tables that are made from it.

use std::path::Path;

use heck::ToUpperCamelCase;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::amd::{self, ProcessorSet};
use crate::{File, Output, Result, Source};

const PATH: &str = "grammars/amd/overlays/resources.json";
const FORMAT: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Overlay<'a> {
    format: u32,
    #[serde(rename = "about")]
    _about: String,
    #[serde(borrow)]
    fields: Vec<&'a RawValue>,
    values: Vec<&'a RawValue>,
    formats: Vec<&'a RawValue>,
    /// The processors that each of a format's codes is for.
    format_columns: Vec<&'a RawValue>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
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
    bits: [u32; 2],
    when: Option<String>,
    /// The field whose bits these are too.
    shares: Option<String>,
    about: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ValuesRow {
    name: String,
    about: String,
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

#[derive(Debug)]
struct Field {
    of: Owner,
    name: String,
    about: String,
    places: Vec<([u32; 2], ProcessorSet)>,
}

#[derive(Debug)]
struct Values {
    name: String,
    about: String,
    codes: Vec<(String, u8)>,
}

#[derive(Debug)]
struct Format {
    data: String,
    number: String,
    codes: Vec<u16>,
}

/// Each field's place on each processor, and what its values mean.
#[derive(Debug, Default)]
pub struct Model {
    fields: Vec<Field>,
    values: Vec<Values>,
    columns: Vec<ProcessorSet>,
    formats: Vec<Format>,
}

fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain && name.starts_with(char::is_alphabetic) { Ok(()) } else { Err(format!("`{name}` is not a name")) }
}

impl Model {
    /// Reads and checks the overlay under `root`.
    pub fn read(root: &Path, amd: &amd::Model) -> Result<Self> {
        let source = Source::read(root, PATH)?;
        let overlay: Overlay = source.json()?;
        if overlay.format != FORMAT {
            return Err(
                source.error(source.text(), format!("format {} is not the known one, {FORMAT}", overlay.format))
            );
        }
        let mut model = Self::default();
        for row in overlay.fields {
            model.add_field(source.row(row)?, amd).map_err(|cause| source.error(row.get(), cause))?;
        }
        for row in overlay.values {
            model.add_values(source.row(row)?).map_err(|cause| source.error(row.get(), cause))?;
        }
        for row in overlay.format_columns {
            let when: String = source.row(row)?;
            model.columns.push(amd.select(&when).map_err(|cause| source.error(row.get(), cause))?);
        }
        for row in overlay.formats {
            model.add_formats(&source.row(row)?).map_err(|cause| source.error(row.get(), cause))?;
        }
        Ok(model)
    }

    fn add_field(&mut self, row: FieldRow, amd: &amd::Model) -> Result<(), String> {
        let FieldRow { of, name, bits: bits @ [low, width], when, shares, about } = row;
        check_name(&name)?;
        let size = if of == Owner::Image { 256 } else { 128 };
        if width == 0 || width > 64 - low % 32 || low >= size || low + width > size {
            return Err(format!("`{name}` must lie within two of the descriptor's {} words", size / 32));
        }
        let processors = when.map_or(Ok(amd.all_processors()), |when| amd.select(&when))?;
        for field in self.fields.iter().filter(|field| field.of == of) {
            for &(other @ [start, count], _) in field.places.iter().filter(|(_, on)| !(*on & processors).is_empty()) {
                let is_shared = shares.as_ref() == Some(&field.name) && other == bits;
                if field.name == name || start < low + width && low < start + count && !is_shared {
                    return Err(format!("`{name}` overlaps `{}` on some processor", field.name));
                }
            }
        }
        match self.fields.iter_mut().find(|field| (field.of, &field.name) == (of, &name)) {
            Some(field) => field.places.push((bits, processors)),
            None => {
                let about = about.ok_or_else(|| format!("the first row of `{name}` needs `about`"))?;
                self.fields.push(Field { of, name, about, places: vec![(bits, processors)] });
            }
        }
        Ok(())
    }

    fn add_values(&mut self, ValuesRow { name, about, names }: ValuesRow) -> Result<(), String> {
        check_name(&name)?;
        let mut codes = Vec::<(String, u8)>::new();
        for word in names.split_whitespace() {
            let next = codes.last().map_or(Some(0), |(_, code)| code.checked_add(1));
            let (name, code) = word.split_once('=').map_or((word, next), |(name, code)| (name, code.parse().ok()));
            check_name(name)?;
            let code = code.filter(|&code| next.is_some_and(|next| code >= next));
            codes.push((name.into(), code.ok_or_else(|| format!("`{word}` needs a greater code, of 8 bits"))?));
        }
        self.values.push(Values { name, about, codes });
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

    /// Adds the tables to `output`.
    pub fn emit(&self, output: &mut Output) {
        let mut file = File::new("compiler/isa/src/resource/generated/tables.rs", PATH);
        file.raw("\nuse super::{Bits, DataFormat as D, NumberFormat as N};\n\n/// A field of a descriptor.\n");
        file.raw("#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]\n#[non_exhaustive]\npub enum Field {\n");
        for Field { of, name, about, .. } in &self.fields {
            file.raw(&format!("    /// {about}.\n    {of:?}{},\n", name.to_upper_camel_case()));
        }
        file.raw("}\n\n");
        for Values { name, about, codes } in &self.values {
            let codes: Vec<_> = codes.iter().map(|(name, code)| format!("{name} = {code}")).collect();
            file.raw(&format!("values!({name}, \"{about}.\", {});\n", codes.join(", ")));
        }
        let place =
            |&([low, width], on): &([u32; 2], ProcessorSet)| format!("(Bits::new({low}, {width}), {:#x})", on.bits());
        let places = |field: &Field| format!("&[{}]", field.places.iter().map(place).collect::<Vec<_>>().join(", "));
        let format = |Format { data, number, codes }: &Format| format!("(D::{data}, N::{number}, {codes:?})");
        let columns = self.columns.iter().map(|on| format!("{:#x}", on.bits()));
        let formats = format!("pub(super) static FORMATS: &[(D, N, [u16; {}])] = &", self.columns.len());
        file.table("pub(super) static PLACES: &[&[(Bits, u128)]] = &", self.fields.iter().map(places))
            .table("pub(super) static FORMAT_COLUMNS: &[u128] = &", columns)
            .table(&formats, self.formats.iter().map(format));
        output.add(file);
    }
}
