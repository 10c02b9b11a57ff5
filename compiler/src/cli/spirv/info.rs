//! `opsmith info` for SPIR-V.

use opsmith::Source;
use opsmith_spirv::reflect::{Binding, EntryPoint, Length, Reflection, Scalar, Variable, Varying};
use serde_json::{Value, json};

use super::Input;
use crate::cli::Result;

pub(in crate::cli) fn run(source: &Source, as_json: bool) -> Result<String> {
    let input = Input::read(source, opsmith_spirv::Version::LATEST)?;
    let module = input.module()?;
    module.check_whole().map_err(|error| input.place(error))?;
    let reflection = opsmith_spirv::reflect(&module);
    Ok(if as_json { format!("{:#}\n", to_json(&reflection)) } else { lines(&reflection).join("\n") + "\n" })
}

fn strings<T: ToString>(items: &[T]) -> Vec<String> {
    items.iter().map(T::to_string).collect()
}

/// `storage_buffer`
fn kind(binding: &Binding) -> String {
    let words = format!("{:?}", binding.kind).chars().fold(String::new(), |words, c| match c.is_uppercase() {
        true => format!("{words}_{}", c.to_lowercase()),
        false => format!("{words}{c}"),
    });
    words[1..].to_owned()
}

fn access(binding: &Binding) -> &'static str {
    match (binding.readable, binding.writable) {
        (true, true) => "read_write",
        (true, false) => "read",
        (false, true) => "write",
        (false, false) => "none",
    }
}

fn lines(reflection: &Reflection) -> Vec<String> {
    let model =
        reflection.memory_model.map(|(addressing, memory)| format!(", {addressing} addressing, {memory} memory model"));
    let mut lines = vec![format!("SPIR-V {}{}", reflection.version, model.unwrap_or_default())];
    for (title, names) in
        [("capabilities", strings(&reflection.capabilities)), ("extensions", strings(&reflection.extensions))]
    {
        lines.extend((!names.is_empty()).then(|| format!("{title}: {}", names.join(", ").escape_debug())));
    }
    for entry in &reflection.entry_points {
        lines.push(format!("entry point {} ({})", entry.name.escape_debug(), entry.model));
        lines.extend(entry.workgroup_size.map(|size| format!("  workgroup size {}", strings(&size).join(" x "))));
        for (direction, varyings) in [("input", &entry.inputs), ("output", &entry.outputs)] {
            lines.extend(
                varyings
                    .iter()
                    .map(|varying| format!("  {direction}{}: {}", place(varying), declaration(&varying.variable))),
            );
        }
        lines.extend(
            entry.parameters.iter().enumerate().map(|(index, it)| format!("  parameter {index}: {}", declaration(it))),
        );
    }
    for binding in &reflection.bindings {
        let count = binding.count.map_or(String::new(), |count| format!(", count {count}"));
        let what = format!("{}, {}{count}", kind(binding), access(binding)).replace('_', " ");
        block(&mut lines, &format!("set {} binding {} ({what})", binding.set, binding.binding), &binding.variable);
    }
    reflection.push_constants.iter().for_each(|constants| block(&mut lines, "push constants", constants));
    for constant in &reflection.spec_constants {
        lines.push(format!(
            "constant {}: {} = {}",
            constant.id,
            declaration(&constant.variable),
            scalar(constant.default)
        ));
    }
    lines
}

fn place(varying: &Varying) -> String {
    match (varying.built_in, varying.location, varying.component) {
        (Some(built_in), ..) => format!(" {built_in}"),
        (_, Some(location), 0) => format!(" location {location}"),
        (_, Some(location), component) => format!(" location {location} component {component}"),
        _ => String::new(),
    }
}

fn declaration(variable: &Variable) -> String {
    format!("{} {}", variable.type_name.escape_debug(), variable.name.escape_debug()).trim_end().to_owned()
}

fn block(lines: &mut Vec<String>, title: &str, variable: &Variable) {
    let size = variable.size.map_or(String::new(), |size| format!(", {size} bytes"));
    lines.push(format!("{title}: {}{size}", declaration(variable)));
    for member in &variable.members {
        lines.push(format!(
            "  {}{}",
            member.offset.map_or(String::new(), |at| format!("offset {at}: ")),
            declaration(member)
        ));
    }
}

fn to_json(reflection: &Reflection) -> Value {
    let binding = |binding: &Binding| {
        let (count, access) = (binding.count.map_or(json!(1), length), access(binding));
        let own = json!({"set": binding.set, "binding": binding.binding, "kind": kind(binding), "count": count, "access": access});
        with_variable(own, &binding.variable)
    };
    let constants = reflection.spec_constants.iter();
    let constants =
        constants.map(|it| with_variable(json!({"id": it.id, "default": scalar(it.default)}), &it.variable));
    json!({
        "format": 1,
        "version": reflection.version.to_string(),
        "addressing_model": reflection.memory_model.map(|model| model.0.to_string()),
        "memory_model": reflection.memory_model.map(|model| model.1.to_string()),
        "capabilities": strings(&reflection.capabilities),
        "extensions": reflection.extensions,
        "entry_points": reflection.entry_points.iter().map(entry_point).collect::<Value>(),
        "bindings": reflection.bindings.iter().map(binding).collect::<Value>(),
        "push_constants": variables(&reflection.push_constants),
        "spec_constants": constants.collect::<Value>(),
    })
}

fn entry_point(entry: &EntryPoint) -> Value {
    let varying = |varying: &Varying| match varying.built_in {
        Some(built_in) => with_variable(json!({"built_in": built_in.to_string()}), &varying.variable),
        None => with_variable(json!({"location": varying.location, "component": varying.component}), &varying.variable),
    };
    json!({
        "name": entry.name,
        "stage": entry.model.to_string(),
        "workgroup_size": entry.workgroup_size.map(|size| size.map(length)),
        "inputs": entry.inputs.iter().map(varying).collect::<Value>(),
        "outputs": entry.outputs.iter().map(varying).collect::<Value>(),
        "parameters": variables(&entry.parameters),
    })
}

fn variables(variables: &[Variable]) -> Value {
    variables.iter().map(|variable| with_variable(json!({}), variable)).collect()
}

fn with_variable(mut object: Value, variable: &Variable) -> Value {
    (object["name"], object["type"]) = (json!(variable.name), json!(variable.type_name));
    let members = (!variable.members.is_empty()).then(|| variables(&variable.members));
    for (key, value) in
        [("offset", json!(variable.offset)), ("size", json!(variable.size)), ("members", json!(members))]
    {
        if !value.is_null() {
            object[key] = value;
        }
    }
    object
}

fn length(length: Length) -> Value {
    match length {
        Length::Fixed(length) => json!(length),
        Length::Specialized { id, default } => json!({"spec_id": id, "default": default}),
        other => json!(other.to_string()),
    }
}

fn scalar(scalar: Scalar) -> Value {
    match scalar {
        Scalar::Bool(value) => json!(value),
        Scalar::Signed(value) => json!(value),
        Scalar::Unsigned(value) => json!(value),
        Scalar::Float(value) if value.is_finite() => json!(value),
        Scalar::Float(value) => json!(value.to_string()),
    }
}
