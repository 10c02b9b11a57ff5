//! What `opsmith info` says about HLSL, beyond the SPIR-V that it becomes.

use std::fmt::Write;

use opsmith::hlsl::{RegisterClass, Resource};
use opsmith::{Diagnostic, Module, ir};
use serde_json::{Value, json};

use super::Result;

pub(super) struct Description {
    shader_model: Option<ir::Version>,
    validator_version: Option<ir::Version>,
    resources: Vec<Resource>,
}

impl Description {
    pub(super) fn of(module: &Module) -> Self {
        let ir::Module { shader_model, validator_version, .. } = *module.ir();
        Self { shader_model, validator_version, resources: module.hlsl_resources().to_vec() }
    }

    /// Adds to the description of the SPIR-V, which is text or a JSON object.
    pub(super) fn add_to(&self, mut text: String, is_json: bool) -> Result<String> {
        if self.shader_model.is_none() && self.validator_version.is_none() && self.resources.is_empty() {
            return Ok(text);
        }
        if is_json {
            let mut object: serde_json::Map<_, _> = serde_json::from_str(&text).map_err(Diagnostic::error)?;
            object.insert("hlsl".to_owned(), self.json());
            return Ok(format!("{:#}\n", Value::Object(object)));
        }
        for (what, version) in [("shader model", self.shader_model), ("validator version", self.validator_version)] {
            text.extend(version.map(|version| format!("{what} {version}\n")));
        }
        for resource @ Resource { name, kind, class, binding: ir::Binding { set, binding }, .. } in &self.resources {
            let count = match resource.count {
                Some(1) => String::new(),
                Some(count) => format!("[{count}]"),
                None => "[]".to_owned(),
            };
            let register =
                register(resource).map_or("no register".to_owned(), |register| format!("register {register}"));
            let place = format!("{register}, space{set} -> set {set}, binding {binding}");
            _ = writeln!(text, "resource {name}{count}: {class} {kind}, {}, {place}", access(resource));
        }
        Ok(text)
    }

    fn json(&self) -> Value {
        let describe = |resource: &Resource| {
            json!({
                "name": resource.name,
                "class": resource.class.to_string(),
                "kind": resource.kind,
                "access": access(resource),
                "register": register(resource),
                "space": resource.binding.set,
                "count": resource.count,
                "set": resource.binding.set,
                "binding": resource.binding.binding,
            })
        };
        json!({
            "shader_model": self.shader_model.map(|version| version.to_string()),
            "validator_version": self.validator_version.map(|version| version.to_string()),
            "resources": self.resources.iter().map(describe).collect::<Vec<_>>(),
        })
    }
}

fn register(resource: &Resource) -> Option<String> {
    resource.register.map(|number| format!("{}{number}", resource.class.letter()))
}

fn access(resource: &Resource) -> &'static str {
    if resource.class == RegisterClass::UnorderedAccess { "read-write" } else { "read-only" }
}
