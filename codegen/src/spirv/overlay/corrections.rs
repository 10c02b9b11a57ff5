//! `sets.json` and `corrections.json`, which change the model itself.

use serde::Deserialize;

use super::Overlay;
use crate::spirv::grammar::{self, OperandRow};
use crate::spirv::model::{Model, Operand, Place};
use crate::spirv::names;
use crate::{Error, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SetRow {
    file: String,
    rust: String,
    import: String,
    #[serde(default)]
    any_revision: bool,
    #[serde(default)]
    printed_by_number: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Correction {
    /// `Op`, an extended set or an operand kind.
    kind: String,
    name: String,
    alias: Option<String>,
    /// Makes the alias the name that is printed.
    #[serde(default)]
    preferred: bool,
    operands: Option<Vec<OperandRow>>,
    decoded_as: Option<String>,
    reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExtensionRow {
    name: String,
    reason: String,
}

pub(super) fn name_sets(model: &mut Model, overlay: &Overlay) -> Result<()> {
    for (row, place) in overlay.rows::<SetRow>("sets")? {
        if model.set(&row.rust).or(model.set(&row.import)).is_some() {
            return Err(place.error("another set has this name"));
        }
        if names::constant(&row.rust, "Set") != row.rust || !row.rust.starts_with(char::is_uppercase) {
            return Err(place.error(format!("{:?} is not a name for a Rust type", row.rust)));
        }
        let set = model.sets.iter_mut().find(|set| set.file == row.file && set.rust_name.is_empty());
        let set = set.ok_or_else(|| place.error(format!("{} is not a grammar file, or has two rows", row.file)))?;
        (set.rust_name, set.import_name) = (row.rust, row.import);
        (set.any_revision, set.printed_by_number) = (row.any_revision, row.printed_by_number);
    }
    let Some(set) = model.sets.iter().find(|set| set.rust_name.is_empty()) else { return Ok(()) };
    let row = format!(r#"{{"file": {:?}, "rust": "…", "import": "…", "since": {:?}}}"#, set.file, model.release);
    Err(Error::in_file(overlay.source.path(), format!("a grammar does not give its set's import name; add {row}")))
}

pub(super) fn correct(model: &mut Model, overlay: &Overlay) -> Result<()> {
    for (row, place) in overlay.rows::<ExtensionRow>("extensions")? {
        check_reason(&row.reason, &place)?;
        if model.extensions.contains(&row.name) {
            return Err(place.error(format!("{} is already known, so this row changes nothing", row.name)));
        }
        model.extensions.push(row.name);
    }
    for (row, place) in overlay.rows::<Correction>("corrections")? {
        check_reason(&row.reason, &place)?;
        apply(model, row, &place)?;
    }
    grammar::resolve(model)
}

fn check_reason(reason: &str, place: &Place) -> Result<()> {
    if reason.trim().is_empty() { Err(place.error("give the reason for this row")) } else { Ok(()) }
}

fn apply(model: &mut Model, row: Correction, place: &Place) -> Result<()> {
    let missing = || place.error(format!("{} has no {}", row.kind, row.name));
    let taken = || place.error("the alias is already a name, so this row changes nothing");
    let mut sets = std::iter::once(&mut model.core).chain(&mut model.sets);
    let (name, aliases, operands, item_place);
    if let Some(set) = sets.find(|set| set.rust_name == row.kind) {
        if row.alias.as_ref().is_some_and(|alias| set.instruction(alias).is_some()) {
            return Err(taken());
        }
        let item = set.instructions.iter_mut().find(|item| item.names().any(|name| name == row.name));
        let item = item.ok_or_else(missing)?;
        if let Some(name) = &row.decoded_as {
            if *name == item.name {
                return Err(place.error("that is its name, so this row changes nothing"));
            }
            item.decoded_as = Some(name.clone());
        }
        (name, aliases, operands, item_place) =
            (&mut item.name, &mut item.aliases, &mut item.operands, &mut item.place);
    } else {
        let kind = model.kinds.iter_mut().find(|kind| kind.name == row.kind).ok_or_else(missing)?;
        if row.alias.as_ref().is_some_and(|alias| kind.enumerant(alias).is_some()) {
            return Err(taken());
        }
        let item = kind.enumerants.iter_mut().find(|item| item.names().any(|name| name == row.name));
        let item = item.filter(|_| row.decoded_as.is_none()).ok_or_else(missing)?;
        (name, aliases, operands, item_place) =
            (&mut item.name, &mut item.aliases, &mut item.parameters, &mut item.place);
    }
    let corrected: Option<Vec<Operand>> = row.operands.map(|rows| rows.into_iter().map(Operand::from).collect());
    let says_nothing = corrected.is_none() && row.alias.is_none() && row.decoded_as.is_none();
    if says_nothing || corrected.as_ref() == Some(operands) {
        return Err(place.error("this row changes nothing"));
    }
    if let Some(corrected) = corrected {
        (*operands, *item_place) = (corrected, place.clone());
    }
    aliases.extend(row.alias.map(|alias| if row.preferred { std::mem::replace(name, alias) } else { alias }));
    Ok(())
}
