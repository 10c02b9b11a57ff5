//! `Opcode` and the enums that classify it, and the table of what is true of each opcode.

use std::collections::BTreeSet;

use quote::{format_ident, quote};

use super::{enumeration, member_enumeration, set};
use crate::amd::shape::Form;
use crate::amd::tables::ImageRow;
use crate::amd::{Interner, Model, Opcode};
use crate::{File, Result};

/// The registers that instructions use with no operand for them, in the order of their bits in `Implicit`.
pub(super) struct Implicit<'a>(Vec<&'a String>);

impl<'a> Implicit<'a> {
    pub(super) fn new(model: &'a Model) -> Self {
        let names = model.instructions.shapes.iter().flat_map(|shape| shape.defs.iter().chain(&shape.uses));
        Self(names.collect::<BTreeSet<_>>().into_iter().collect())
    }

    pub(super) fn bits(&self, names: &BTreeSet<String>) -> u16 {
        names.iter().filter_map(|name| self.0.iter().position(|known| *known == name)).map(|index| 1 << index).sum()
    }
}

pub(super) fn emit(model: &Model, file: &mut File) -> Result<()> {
    let instructions = &model.instructions;
    let implicit = Implicit::new(model);
    let names: Vec<_> = implicit.0.iter().map(|name| name.replace("flat_scr", "flat_scratch")).collect();
    let constants = names.iter().enumerate().map(|(index, name)| {
        let (constant, doc, bit) = (format_ident!("{}", name.to_uppercase()), format!(" `{name}`."), 1_u16 << index);
        quote!(#[doc = #doc] pub const #constant: Self = Self(#bit);)
    });
    file.items(quote! {
        use self::Opcode as O;
        use crate::tables::{Facts, Form, ImageAddress, Implicit, Set};
    })?;
    file.items(member_enumeration("Unit", "What executes an instruction.", &instructions.units))?;
    file.items(member_enumeration("Format", "A family of bit layouts.", &instructions.formats))?;
    file.items(member_enumeration("Property", "Something that is true of an opcode.", &instructions.properties))?;
    let properties = instructions.properties.iter().map(|property| format!("Property::{}", property.name));
    file.table("pub(crate) static PROPERTIES: &[Property] = &", properties);
    file.items(quote! {
        impl Implicit {
            #(#constants)*
            pub(crate) const NAMES: &[&str] = &[#(#names),*];
        }
    })?;
    let variants = model.opcodes().iter().map(|opcode| (opcode.variant.as_str(), format!("`{}`", opcode.name)));
    file.items(enumeration("Opcode", "What an instruction does, whatever its generation calls it.", variants))?;

    let mut facts = Interner::default();
    let row = |opcode: &Opcode| {
        let has = |index: &usize| opcode.properties.contains(&instructions.properties[*index].name);
        let properties: u64 = (0..instructions.properties.len()).filter(has).map(|index| 1 << index).sum();
        let forms = || model.encodings(opcode).map(|(_, shape)| shape.form);
        let form = forms().filter(|&form| form <= Form::E64).max().or(forms().min()).unwrap_or(Form::Native);
        let commuted = opcode.commuted.as_ref().and_then(|name| model.opcode(name));
        let image = |ImageRow { extra, gradients, g16, coordinates, lod }| {
            format!(
                "Some(ImageAddress {{ extra: {extra}, gradients: {gradients}, g16: {g16}, coordinates: {coordinates}, lod: {lod} }})"
            )
        };
        let shared = format!(
            "Facts(Unit::{}, Form::{form:?}, {:#x}, {properties:#x}, {}, [{}, {}], {}, {})",
            opcode.unit,
            forms().fold(0, |forms, form| forms | 1 << form as u8),
            opcode.access_bytes.unwrap_or(0),
            implicit.bits(&opcode.implicit_defs),
            implicit.bits(&opcode.implicit_uses),
            set(opcode.processors),
            opcode.image.map_or("None".into(), image),
        );
        let commuted = commuted.map_or("None".into(), |other| format!("Some(O::{})", other.variant));
        format!("(O::{}, {:?}, {}, {commuted})", opcode.variant, opcode.name, facts.index(shared))
    };
    file.array("OPCODES", "(O, &str, u16, Option<O>)", model.opcodes().iter().map(row));
    file.array("FACTS", "Facts", facts.items);
    Ok(())
}
