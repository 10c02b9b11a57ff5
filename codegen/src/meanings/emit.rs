//! The tables as Rust `match`es, one row a line.

use std::collections::BTreeSet;

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};

use super::formula::Step;
use super::{Effect, Model, OVERLAY, Pair, Value};
use crate::File;

pub(super) fn front_end(model: &Model) -> File {
    let mut file = File::new("compiler/from-spirv/src/generated/mod.rs", OVERLAY);
    file.raw("\nuse opsmith_ir::{self as ir, Effects, Flags, Op};\nuse opsmith_spirv::{self as spv, ExtSet, ext};\n");
    file.raw("\nuse crate::formula::{Formula, Step::*};\n");
    let core = model.values.iter().filter(|value| value.set.is_none());
    let arms = core.map(|value| format!("spv::Op::{} => {}", value.name, formula(value)));
    function(&mut file, "core(op: spv::Op) -> Option<&'static Formula>", "op", arms);

    let sets: BTreeSet<_> = model.values.iter().filter_map(|value| value.set.as_deref()).collect();
    let arms = sets.iter().map(|set| format!("ExtSet::{set} => {}(ext::{set}(number))?", set.to_snake_case()));
    function(&mut file, "extended(set: ExtSet, number: u32) -> Option<&'static Formula>", "set", arms);
    for set in sets {
        let values = model.values.iter().filter(|value| value.set.as_deref() == Some(set));
        let arms = values.map(|value| format!("ext::{set}::{} => {}", value.name, formula(value)));
        let signature = format!("{}(op: ext::{set}) -> Option<&'static Formula>", set.to_snake_case());
        function(&mut file, &signature, "op", arms);
    }

    let operation = |pair: &Pair| format!("spv::Op::{} => Op::{}", pair.spirv, pair.ir.to_upper_camel_case());
    function(&mut file, "atomic(op: spv::Op) -> Option<Op>", "op", model.atomics.iter().map(operation));
    function(&mut file, "reduction(op: spv::Op) -> Option<Op>", "op", model.reductions.iter().map(operation));
    for (kind, pairs) in &model.enums {
        let (from, to) = (format!("spv::{}", kind.spirv), format!("ir::{}", kind.ir));
        let arms =
            pairs.iter().map(|pair| format!("{from}::{} => {to}::{}", pair.spirv, pair.ir.to_upper_camel_case()));
        function(&mut file, &format!("{}(value: {from}) -> Option<{to}>", kind.function), "value", arms);
    }
    let arms = model.effects.iter().flat_map(|(names, does)| {
        let [reads, writes, convergent] = [Effect::Read, Effect::Write, Effect::Converge].map(|it| does.contains(&it));
        let effects = format!("Effects {{ reads: {reads}, writes: {writes}, convergent: {convergent} }}");
        names.iter().map(move |name| format!("spv::Op::{name} => {effects}"))
    });
    function(&mut file, "effects(op: spv::Op) -> Option<Effects>", "op", arms);
    file
}

pub(super) fn back_end(model: &Model) -> File {
    let mut file = File::new("compiler/to-spirv/src/generated/names.rs", OVERLAY);
    file.raw("\nuse opsmith_ir::{self as ir, Op};\nuse opsmith_spirv as spv;\n");
    let arms = firsts(&model.atomics).map(|(pair, ir)| format!("Op::{ir} => spv::Op::{}", pair.spirv));
    function(&mut file, "atomic(op: Op) -> Option<spv::Op>", "op", arms);
    let arms =
        firsts(&model.reductions).map(|(pair, ir)| format!("(Op::{ir}, {}) => spv::Op::{}", pair.boolean, pair.spirv));
    function(&mut file, "reduction(op: Op, is_boolean: bool) -> Option<spv::Op>", "(op, is_boolean)", arms);
    for (kind, pairs) in &model.enums {
        let (from, to) = (format!("ir::{}", kind.ir), format!("spv::{}", kind.spirv));
        let arms = firsts(pairs).map(|(pair, ir)| format!("{from}::{ir} => {to}::{}", pair.spirv));
        function(&mut file, &format!("{}(value: {from}) -> Option<{to}>", kind.function), "value", arms);
    }
    file
}

/// The first row for each IR name, with that name as Rust has it.
fn firsts(pairs: &[Pair]) -> impl Iterator<Item = (&Pair, String)> {
    let mut seen = BTreeSet::new();
    pairs
        .iter()
        .filter(move |pair| seen.insert((&pair.ir, pair.boolean)))
        .map(|pair| (pair, pair.ir.to_upper_camel_case()))
}

fn function(file: &mut File, signature: &str, subject: &str, arms: impl Iterator<Item = String>) {
    file.raw(&format!("\npub(crate) fn {signature} {{\n    Some(match {subject} {{\n"));
    for arm in arms {
        file.raw(&format!("        {arm},\n"));
    }
    file.raw("        _ => return None,\n    })\n}\n");
}

fn formula(Value { formula, row, .. }: &Value) -> String {
    let step = |step: &Step| match step {
        Step::Operand(place) => format!("Operand({})", place + u8::from(row.scoped)),
        Step::Number(number) => format!("Number({:#x})", number.to_bits()),
        Step::Apply(name, count) => format!("Apply(Op::{}, {count})", name.to_upper_camel_case()),
        Step::Resize(name) => name.to_upper_camel_case(),
    };
    let mut text = format!("&Formula {{ steps: &[{}]", formula.steps.iter().map(step).collect::<Vec<_>>().join(", "));
    for (field, flag) in [("flag", &row.flag), ("in_shaders", &row.in_shaders)] {
        text.extend(flag.iter().map(|flag| format!(", {field}: Flags::{}", flag.to_shouty_snake_case())));
    }
    let properties = [("is_float", (formula.is_float || row.float) && !row.exact), ("is_scoped", row.scoped)];
    text.extend(properties.iter().filter(|(_, holds)| *holds).map(|(field, _)| format!(", {field}: true")));
    text + ", ..Formula::PLAIN }"
}
