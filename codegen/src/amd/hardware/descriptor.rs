//! The HSA kernel descriptor: its overlay, and the table that is made from it.

use std::collections::BTreeSet;
use std::num::NonZeroU16;
use std::path::Path;

use heck::ToUpperCamelCase;
use quote::{format_ident, quote};
use serde::Deserialize;

use super::fields::{self, Field, Place};
use crate::amd::{self, ProcessorSet};
use crate::output::slice;
use crate::{File, Result, Source};

const OVERLAY: &str = "grammars/amd/overlays/descriptor.json";
const DESCRIPTOR_BITS: u32 = 512;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FieldRow {
    name: String,
    #[serde(default)]
    bits: [u16; 2],
    on: Option<String>,
    #[serde(default)]
    default: u32,
    #[serde(default)]
    computed: bool,
    doc: Option<String>,
}

/// The padding after code.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CodeEndRow {
    on: String,
    opcode: String,
    line_bytes: NonZeroU16,
    lines: u16,
    #[serde(rename = "reason")]
    _reason: String,
}

pub(super) fn read(root: &Path, amd: &amd::Model) -> Result<File> {
    let source = Source::read(root, OVERLAY)?;
    let [rows, code_ends] = source.tables(["fields", "code_end"])?;
    let (mut all, mut computed, mut padded) = (Vec::new(), BTreeSet::new(), ProcessorSet::EMPTY);
    source.rows(&rows, |row: FieldRow| {
        let place = Place { default: row.default, ..Place::new(row.bits, row.on.as_deref(), amd)? };
        if place.low % u32::BITS + place.width > u32::BITS || place.low >= DESCRIPTOR_BITS {
            return Err(format!("`{}` must lie within one of the descriptor's 16 words", row.name));
        }
        computed.extend(row.computed.then(|| row.name.clone()));
        fields::add(&mut all, row.name, row.doc, place, None)
    })?;
    let code_ends = source.rows(&code_ends, |row: CodeEndRow| row.code(amd, &mut padded))?;
    emit(&all, &computed, code_ends)
}

impl CodeEndRow {
    /// `covered` gathers the processors that have a row.
    fn code(&self, amd: &amd::Model, covered: &mut ProcessorSet) -> Result<String, String> {
        let Self { on, opcode: name, line_bytes, lines, .. } = self;
        let processors = amd.select(on)?;
        let opcode = amd.opcode(name).filter(|opcode| processors.without(opcode.processors).is_empty());
        let opcode = &opcode.ok_or_else(|| format!("not every processor of `{on}` has `{name}`"))?.variant;
        if !(*covered & processors).is_empty() {
            return Err(format!("an earlier row covers a processor of `{on}`"));
        }
        *covered |= processors;
        let rest = format!("line_bytes: {line_bytes}, lines: {lines}, processors: {:#x}", processors.bits());
        Ok(format!("CodeEnd {{ opcode: Opcode::{opcode}, {rest} }}"))
    }
}

fn emit(fields: &[Field], computed: &BTreeSet<String>, code_ends: Vec<String>) -> Result<File> {
    let variants = fields.iter().map(|field| {
        let (name, doc) = (format_ident!("{}", field.name.to_upper_camel_case()), format!(" {}.", field.doc));
        quote! { #[doc = #doc] #name }
    });
    let names = fields.iter().map(|Field { name, .. }| {
        format!("(Field::{}, {name:?}, {})", name.to_upper_camel_case(), computed.contains(name))
    });
    let place = |Place { low, width, default, processors }: &Place| {
        format!("Place {{ bit: {low}, width: {width}, default: {default}, processors: {:#x} }}", processors.bits())
    };
    let (places, count) = (fields.iter().map(|field| slice(field.places.iter().map(place))), fields.len());
    let mut file = File::new("compiler/isa/src/object/generated/descriptor.rs", OVERLAY);
    file.items(quote! {
        use crate::Opcode;
        use crate::object::{CodeEnd, Place};
        #[doc = " A setting of a kernel descriptor."]
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Field { #(#variants),* }
    })?
    .table(&format!("pub(super) const FIELDS: [(Field, &str, bool); {count}] = "), names)
    .table(&format!("pub(super) static PLACES: [&[Place]; {count}] = "), places)
    .table("pub(super) static CODE_ENDS: &[CodeEnd] = &", code_ends);
    Ok(file)
}
