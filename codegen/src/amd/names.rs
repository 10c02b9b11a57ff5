//! Rust names for names from the tables, and the enums that overlays declare.

use heck::ToUpperCamelCase;
use serde::Deserialize;

use super::overlay::Overlay;
use crate::Result;

/// `v_add_f32` gives `VAddF32`, and `16-bit-insts` gives `_16BitInsts`.
pub(super) fn variant(name: &str) -> Result<String, String> {
    let variant = name.to_upper_camel_case();
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    match variant.chars().next() {
        Some(first) if is_plain && (first.is_ascii_digit() || variant == "Self") => Ok(format!("_{variant}")),
        Some(_) if is_plain => Ok(variant),
        _ => Err(format!("the name `{name}` must be letters, digits, `_`, `-` and `.`")),
    }
}

/// A variant of a generated enum. An overlay may repeat the name, without `doc`, to select more.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Member {
    pub name: String,
    pub doc: Option<String>,
    /// For a role: its value when an instruction does not give one.
    #[serde(default)]
    pub default: u8,
}

/// The variants that an overlay declares. Dormant entries count, so that every release has the same enum.
pub(super) fn members(overlay: &Overlay<Member>, limit: usize) -> Result<Vec<Member>> {
    let mut members: Vec<Member> = Vec::new();
    for entry in overlay.all() {
        let Member { name, doc, .. } = &entry.value;
        let is_variant =
            name.starts_with(|c: char| c.is_ascii_uppercase()) && name.chars().all(|c| c.is_ascii_alphanumeric());
        match (members.iter().any(|member| member.name == *name), doc) {
            _ if !is_variant || name == "Self" => {
                return Err(overlay.error(entry, format!("`{name}` is not CamelCase")));
            }
            (false, Some(_)) if members.len() == limit => return Err(overlay.error(entry, format!("only {limit} fit"))),
            (false, Some(_)) => members.push(entry.value.clone()),
            (true, None) => {}
            (_, _) => {
                return Err(overlay.error(entry, format!("the first entry for {name}, and no other, needs a `doc`")));
            }
        }
    }
    Ok(members)
}
