//! The validator's tables.

use rustc_hash::FxHashMap;

use super::{Emitter, file};
use crate::File;
use crate::output::slice;
use crate::spirv::model::Model;

/// The name of each instruction's signature by its set and opcode, and the declarations of those names.
pub(super) fn signatures(model: &Model) -> (FxHashMap<(&str, u32), String>, String) {
    let (mut users, mut names, mut text) = (FxHashMap::default(), FxHashMap::default(), String::new());
    for ((set, opcode), signature) in &model.facts.typing.instructions {
        let (checks, vulkan) = (slice(signature.checks.iter().cloned()), slice(signature.vulkan.iter().cloned()));
        let stages = signature.stages.map_or("Stages::ALL".to_owned(), |stages| format!("Stages({stages:#x})"));
        let name = names.entry(format!("signature({checks}, {vulkan}, {stages})")).or_insert_with_key(|value| {
            text += &format!("pub(crate) static {set}_{opcode}: Signature = {value};\n");
            format!("{set}_{opcode}")
        });
        users.insert((set.as_str(), *opcode), name.clone());
    }
    (users, text)
}

pub(super) fn emit(emitter: &Emitter) -> File {
    let typing = &emitter.model.facts.typing;
    let mut file = file("typing");
    file.raw("\nuse crate::Kind;\nuse crate::validate::signature::{Test::*, *};\n\n").raw(&signatures(emitter.model).1);
    let built_ins = typing.built_ins.iter().map(|(value, (checks, input, output))| {
        format!("({value}, {}, Stages({input:#x}), Stages({output:#x}))", slice(checks.iter().cloned()))
    });
    file.array("BUILT_INS", "(u32, &[Check], Stages, Stages)", built_ins);
    let stages = typing.stages.iter().map(|((kind, value), stages)| {
        format!("(Kind::{}, {value}, Stages({stages:#x}))", emitter.kind(kind).constant)
    });
    file.array("STAGES", "(Kind, u32, Stages)", stages);
    let choices = typing.mode_choices.iter();
    let choices = choices.map(|(stages, modes, required)| format!("(Stages({stages:#x}), &{modes:?}, {required})"));
    file.array("MODE_CHOICES", "(Stages, &[u32], bool)", choices);
    file
}
