//! `typing.json`: the types of operands, results and built-ins, and the stages that may use each thing.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::signature::Compiler;
use super::{Names, Overlay};
use crate::Result;
use crate::spirv::model::{Model, Place};

#[derive(Debug, Default)]
pub(in crate::spirv) struct Typing {
    /// By the Rust name of a set and an opcode.
    pub(in crate::spirv) instructions: BTreeMap<(String, u32), Signature>,
    /// The checks of its type, and the stages that have it as an input and as an output.
    pub(in crate::spirv) built_ins: BTreeMap<u32, (Vec<String>, Stages, Stages)>,
    /// By kind and value.
    pub(in crate::spirv) stages: BTreeMap<(String, u32), Stages>,
    /// Execution modes that exclude each other, and whether one of them is required.
    pub(in crate::spirv) mode_choices: Vec<(Stages, Vec<u32>, bool)>,
}

/// A bit for each execution model, in the order of their values.
pub(in crate::spirv) type Stages = u64;

#[derive(Debug)]
pub(in crate::spirv) struct Signature {
    pub(in crate::spirv) checks: Vec<String>,
    pub(in crate::spirv) vulkan: Vec<String>,
    pub(in crate::spirv) stages: Option<Stages>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct InstructionRow {
    #[serde(rename = "in")]
    set: Option<String>,
    of: Names,
    types: Option<String>,
    #[serde(default)]
    vulkan: String,
    stages: Option<Names>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BuiltInRow {
    of: Names,
    r#type: String,
    #[serde(default)]
    input: Names,
    #[serde(default)]
    output: Names,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StageRow {
    kind: String,
    of: Names,
    stages: Names,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ChoiceRow {
    stages: Names,
    of: Names,
    #[serde(default)]
    required: bool,
}

pub(super) fn read(model: &Model, overlay: &Overlay) -> Result<Typing> {
    let mut typing = Typing::default();
    for (row, place) in overlay.rows::<InstructionRow>("instructions")? {
        let set = row.set.as_deref().map_or(Some(&model.core), |name| model.set(name));
        let set = set.ok_or_else(|| place.error("there is no such extended set"))?;
        let opcodes = row.of.values(model, &set.rust_name, &place)?;
        let stages = row.stages.map(|names| stages(model, &names, &place)).transpose()?;
        for instruction in set.instructions.iter().filter(|item| opcodes.contains(&item.opcode)) {
            let has_type = instruction.has_result_type() || row.set.is_some();
            let mut compiler = Compiler::new(model, &place, instruction.args(), has_type);
            row.types.as_ref().map(|types| compiler.signature(types)).transpose()?;
            let checks = std::mem::take(&mut compiler.checks);
            compiler.clauses(&row.vulkan)?;
            let signature = Signature { checks, vulkan: compiler.checks, stages };
            if typing.instructions.insert((set.rust_name.clone(), instruction.opcode), signature).is_some() {
                return Err(place.error(format!("an earlier row already has {}", instruction.name)));
            }
        }
    }
    for (row, place) in overlay.rows::<BuiltInRow>("built_ins")? {
        let mut compiler = Compiler::new(model, &place, &[], true);
        compiler.clauses(&format!("R: {}", row.r#type))?;
        let rule = (compiler.checks, stages(model, &row.input, &place)?, stages(model, &row.output, &place)?);
        for value in row.of.values(model, "BuiltIn", &place)? {
            insert(&mut typing.built_ins, value, rule.clone(), &place)?;
        }
    }
    for (row, place) in overlay.rows::<StageRow>("stages")? {
        for value in row.of.values(model, &row.kind, &place)? {
            insert(&mut typing.stages, (row.kind.clone(), value), stages(model, &row.stages, &place)?, &place)?;
        }
    }
    for (row, place) in overlay.rows::<ChoiceRow>("mode_choices")? {
        let modes = row.of.values(model, "ExecutionMode", &place)?;
        typing.mode_choices.push((stages(model, &row.stages, &place)?, modes, row.required));
    }
    Ok(typing)
}

fn insert<K: Ord, V>(map: &mut BTreeMap<K, V>, key: K, value: V, place: &Place) -> Result<()> {
    map.insert(key, value).map_or(Ok(()), |_| Err(place.error("an earlier row already has one of these")))
}

fn stages(model: &Model, names: &Names, place: &Place) -> Result<Stages> {
    let values = names.values(model, "ExecutionModel", place)?;
    let models = model.kind("ExecutionModel").into_iter().flat_map(|kind| &kind.enumerants);
    let bit = |(index, _)| Stages::checked_shl(1, index as u32).ok_or_else(|| place.error("there are over 64 stages"));
    models.enumerate().filter(|(_, item)| values.contains(&item.value)).map(bit).sum()
}
