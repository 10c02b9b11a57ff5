//! The registers that a graphics pipeline sets: their overlay, and the table that is made from it.

use std::path::Path;

use heck::ToUpperCamelCase;
use quote::{format_ident, quote};
use serde::Deserialize;

use crate::output::check_snake_case;
use crate::{File, Result, Source};

const OVERLAY: &str = "grammars/amd/overlays/pipeline.json";

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Register {
    name: String,
    at: String,
    #[serde(rename = "source")]
    _source: String,
    settings: Vec<Setting>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Setting {
    name: String,
    field: Option<String>,
    bits: [u8; 2],
    #[serde(default)]
    each: u8,
    doc: String,
}

pub(super) fn read(root: &Path) -> Result<File> {
    let (source, mut pipeline) = (Source::read(root, OVERLAY)?, Pipeline::default());
    let [registers] = source.tables(["registers"])?;
    source.rows(&registers, |register| pipeline.add(register))?;
    pipeline.emit()
}

/// Each register, with its offset.
#[derive(Default)]
struct Pipeline {
    registers: Vec<(u16, Register)>,
}

impl Pipeline {
    fn add(&mut self, register: Register) -> Result<(), String> {
        let at = register.at.strip_prefix("0x").and_then(|digits| u16::from_str_radix(digits, 16).ok());
        let at = at.ok_or_else(|| format!("`{}` is not a hexadecimal offset of 16 bits", register.at))?;
        if let Some((_, other)) = self.registers.iter().find(|(other, _)| *other == at) {
            return Err(format!("`{}` has the same offset", other.name));
        }
        let mut taken = 0u32;
        for Setting { name, bits: [low, width], .. } in &register.settings {
            check_snake_case(name)?;
            if *width == 0 || u32::from(*low) + u32::from(*width) > u32::BITS {
                return Err(format!("`{name}` does not lie within 32 bits"));
            }
            let mask = u32::MAX >> (32 - width) << low;
            if taken & mask != 0 {
                return Err(format!("`{name}` overlaps an earlier setting"));
            }
            taken |= mask;
        }
        self.registers.push((at, register));
        Ok(())
    }

    fn emit(&self) -> Result<File> {
        let settings = || {
            self.registers.iter().flat_map(|(at, register)| register.settings.iter().map(move |it| (at, register, it)))
        };
        let variants = settings().map(|(_, register, setting)| {
            let field = setting.field.as_ref().map_or(String::new(), |field| format!(".{field}"));
            let (name, doc) = (
                format_ident!("{}", setting.name.to_upper_camel_case()),
                format!(" {} (`{}{field}`).", setting.doc, register.name),
            );
            quote! { #[doc = #doc] #name }
        });
        let mut file = File::new("compiler/isa/src/object/generated/pipeline.rs", OVERLAY);
        file.items(quote! {
            use crate::object::pal::Place;
            #[doc = " A field of a register that a pipeline sets, or an array of such fields."]
            #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
            #[non_exhaustive]
            pub enum Setting { #(#variants),* }
        })?
        .table(
            "pub(super) static PLACES: &[Place] = &",
            settings().map(|(at, _, Setting { bits: [low, width], each, .. })| {
                format!("Place {{ register: {at:#x}, low: {low}, width: {width}, each: {each} }}")
            }),
        )
        .table(
            "pub(super) static NAMES: &[(u32, &str)] = &",
            self.registers.iter().map(|(at, it)| format!("({at:#x}, {:?})", it.name)),
        );
        Ok(file)
    }
}
