//! `syntax.json`: the formats of floats, and the names that the disassembler gives to ids.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Names, Overlay};
use crate::Result;
use crate::spirv::model::{Model, Place};

#[derive(Debug, Default)]
pub(in crate::spirv) struct Syntax {
    /// Each format, with the value of its encoding.
    pub(in crate::spirv) floats: Vec<(Float, Option<u32>)>,
    /// A template by opcode.
    pub(in crate::spirv) results: BTreeMap<u32, String>,
    pub(in crate::spirv) built_ins: BTreeMap<u32, String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::spirv) struct Float {
    pub(in crate::spirv) name: String,
    pub(in crate::spirv) width: u32,
    pub(in crate::spirv) fraction: u32,
    encoding: Option<Names>,
    #[serde(default)]
    pub(in crate::spirv) finite: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NameRow {
    of: Names,
    name: String,
}

pub(super) fn read(model: &Model, overlay: &Overlay) -> Result<Syntax> {
    let mut syntax = Syntax::default();
    for (float, place) in overlay.rows::<Float>("floats")? {
        if float.width > 64 || !(2..=11).contains(&float.width.saturating_sub(float.fraction).saturating_sub(1)) {
            return Err(place.error("a float has at most 64 bits: a sign, 2 to 11 of exponent, and the fraction"));
        }
        let encoding = float.encoding.as_ref().map(|name| name.values(model, "FPEncoding", &place)).transpose()?;
        syntax.floats.push((float, encoding.and_then(|values| values.first().copied())));
    }
    for (row, place) in overlay.rows::<NameRow>("results")? {
        let opcodes = row.of.values(model, "Op", &place)?;
        for instruction in model.core.instructions.iter().filter(|item| opcodes.contains(&item.opcode)) {
            let name = row.name.replace("{name}", instruction.name.trim_start_matches("OpType"));
            let rest = (0..instruction.args().len().min(10))
                .fold(name.replace("{id}", ""), |rest, index| rest.replace(&format!("{{{index}}}"), ""));
            insert(&mut syntax.results, instruction.opcode, name, &rest, &place)?;
        }
    }
    for (row, place) in overlay.rows::<NameRow>("built_ins")? {
        let values = row.of.values(model, "BuiltIn", &place)?;
        let built_ins = model.kind("BuiltIn").into_iter().flat_map(|kind| &kind.enumerants);
        for built_in in built_ins.filter(|item| values.contains(&item.value)) {
            let name = row.name.replace("{name}", &built_in.name);
            insert(&mut syntax.built_ins, built_in.value, name.clone(), &name, &place)?;
        }
    }
    Ok(syntax)
}

fn insert(names: &mut BTreeMap<u32, String>, key: u32, name: String, plain: &str, place: &Place) -> Result<()> {
    if plain.contains(['{', '}']) {
        return Err(place.error(format!("{name:?} has a placeholder that means nothing here")));
    }
    names
        .insert(key, name)
        .map_or(Ok(()), |old| Err(place.error(format!("an earlier row already gave the name {old:?}"))))
}
