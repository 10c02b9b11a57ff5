//! The HSA kernel descriptor: its overlay, and the table that is made from it.

use std::path::Path;

use heck::ToUpperCamelCase;
use quote::{format_ident, quote};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::amd::{self, ProcessorSet};
use crate::{File, Output, Result, Source};

const PATH: &str = "grammars/amd/overlays/descriptor.json";
const FORMAT: u32 = 1;
const DESCRIPTOR_BITS: u32 = 512;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Overlay<'a> {
    format: u32,
    #[serde(rename = "about")]
    _about: String,
    #[serde(borrow)]
    fields: Vec<&'a RawValue>,
    #[serde(borrow)]
    code_end: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FieldRow {
    name: String,
    #[serde(default)]
    bits: [u16; 2],
    when: Option<String>,
    #[serde(default)]
    default: u32,
    #[serde(default)]
    computed: bool,
    about: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CodeEndRow {
    when: String,
    opcode: String,
    line_bytes: std::num::NonZeroU16,
    lines: u16,
    #[serde(rename = "reason")]
    _reason: String,
}

#[derive(Debug)]
struct Field {
    name: String,
    about: String,
    computed: bool,
    places: Vec<Place>,
}

#[derive(Debug)]
struct Place {
    bit: u32,
    width: u32,
    default: u32,
    processors: ProcessorSet,
}

#[derive(Debug)]
struct CodeEnd {
    variant: String,
    line_bytes: u16,
    lines: u16,
    processors: ProcessorSet,
}

/// The descriptor's fields and the padding after code, for each processor.
#[derive(Debug, Default)]
pub struct Model {
    fields: Vec<Field>,
    code_ends: Vec<CodeEnd>,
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
        for row in overlay.code_end {
            model.add_code_end(&source.row(row)?, amd).map_err(|cause| source.error(row.get(), cause))?;
        }
        Ok(model)
    }

    fn add_field(&mut self, row: FieldRow, amd: &amd::Model) -> Result<(), String> {
        let FieldRow { name, bits, when, default, computed, about } = row;
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
        if !name.starts_with(|c: char| c.is_ascii_lowercase()) || !name.chars().all(is_plain) {
            return Err(format!("`{name}` is not a name in snake case"));
        }
        let [bit, width] = bits.map(u32::from);
        if bit % u32::BITS + width > u32::BITS || bit >= DESCRIPTOR_BITS {
            return Err(format!("`{name}` must lie within one of the descriptor's 16 words"));
        }
        let processors = when.map_or(Ok(amd.all_processors()), |when| amd.select(&when))?;
        for field in &self.fields {
            for other in field.places.iter().filter(|other| !(other.processors & processors).is_empty()) {
                if field.name == name || other.bit < bit + width && bit < other.bit + other.width {
                    return Err(format!("`{name}` overlaps `{}` on some processor", field.name));
                }
            }
        }
        let place = Place { bit, width, default, processors };
        match self.fields.iter_mut().find(|field| field.name == name) {
            Some(field) => field.places.push(place),
            None => {
                let about = about.ok_or_else(|| format!("the first row of `{name}` needs `about`"))?;
                self.fields.push(Field { name, about, computed, places: vec![place] });
            }
        }
        Ok(())
    }

    fn add_code_end(&mut self, row: &CodeEndRow, amd: &amd::Model) -> Result<(), String> {
        let processors = amd.select(&row.when)?;
        let opcode = amd.opcode(&row.opcode).filter(|opcode| processors.without(opcode.processors).is_empty());
        let opcode = opcode.ok_or_else(|| format!("not every processor of `{}` has `{}`", row.when, row.opcode))?;
        if self.code_ends.iter().any(|other| !(other.processors & processors).is_empty()) {
            return Err(format!("an earlier row covers a processor of `{}`", row.when));
        }
        let (variant, line_bytes) = (opcode.variant.clone(), row.line_bytes.get());
        self.code_ends.push(CodeEnd { variant, line_bytes, lines: row.lines, processors });
        Ok(())
    }

    /// Adds the table to `output`.
    pub fn emit(&self, output: &mut Output) -> Result<()> {
        let mask = |set: ProcessorSet| set.bits();
        let variant = |field: &Field| field.name.to_upper_camel_case();
        let variants = self.fields.iter().map(|field| {
            let (name, doc) = (format_ident!("{}", variant(field)), format!(" {}.", field.about));
            quote! { #[doc = #doc] #name }
        });
        let places = |field: &Field| {
            let place = |&Place { bit, width, default, processors }: &Place| {
                format!(
                    "Place {{ bit: {bit}, width: {width}, default: {default}, processors: {:#x} }}",
                    mask(processors)
                )
            };
            format!("&[{}]", field.places.iter().map(place).collect::<Vec<_>>().join(", "))
        };
        let code_end = |CodeEnd { variant, line_bytes, lines, processors }: &CodeEnd| {
            let rest = format!("line_bytes: {line_bytes}, lines: {lines}, processors: {:#x}", mask(*processors));
            format!("CodeEnd {{ opcode: Opcode::{variant}, {rest} }}")
        };
        let count = self.fields.len();
        let mut file = File::new("compiler/isa/src/object/generated/descriptor.rs", PATH);
        file.items(quote! {
            use crate::Opcode;
            use crate::object::{CodeEnd, Place};
            #[doc = " A setting of a kernel descriptor."]
            #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
            #[non_exhaustive]
            pub enum Field { #(#variants),* }
        })?
        .table(
            &format!("pub(super) const FIELDS: [(Field, &str, bool); {count}] = "),
            self.fields
                .iter()
                .map(|field| format!("(Field::{}, {:?}, {})", variant(field), field.name, field.computed)),
        )
        .table(&format!("pub(super) static PLACES: [&[Place]; {count}] = "), self.fields.iter().map(places))
        .table("pub(super) static CODE_ENDS: &[CodeEnd] = &", self.code_ends.iter().map(code_end));
        output.add(file);
        Ok(())
    }
}
