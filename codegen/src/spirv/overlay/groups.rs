//! `groups.json`: named sets of opcodes, enumerants or extensions, through which hand-written code reaches them.

use serde::Deserialize;

use super::{Names, Overlay, Row};
use crate::Result;
use crate::spirv::model::Model;
use crate::spirv::names;

/// The items of one kind that share a property.
#[derive(Debug)]
pub(in crate::spirv) struct Group {
    pub(in crate::spirv) kind: String,
    /// The name of its predicate, without `is_`.
    pub(in crate::spirv) name: String,
    pub(in crate::spirv) doc: String,
    pub(in crate::spirv) values: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GroupRow {
    kind: String,
    is: String,
    /// Only the first row of a group has one.
    doc: Option<String>,
    #[serde(default)]
    members: Names,
    /// What an earlier row's pattern takes in by mistake.
    #[serde(default)]
    except: Names,
}

pub(super) fn read(model: &Model, overlay: &Overlay) -> Result<Vec<Group>> {
    let mut groups: Vec<Group> = Vec::new();
    for Row { value: row, place, dormant } in overlay.all_rows::<GroupRow>("groups")? {
        if names::snake(&row.is).trim_start_matches("r#") != row.is {
            return Err(place.error(format!("{:?} is not in snake case", row.is)));
        }
        // A dormant group is declared all the same, so that the code that asks about it builds.
        let index = match (groups.iter().position(|group| group.kind == row.kind && group.name == row.is), row.doc) {
            (Some(index), None) => index,
            (None, Some(doc)) => {
                groups.push(Group { kind: row.kind.clone(), name: row.is, doc, values: Vec::new() });
                groups.len() - 1
            }
            _ => return Err(place.error("the first row of a group has a \"doc\", and no other does")),
        };
        if dormant {
            continue;
        }
        let (added, removed) =
            (row.members.values(model, &row.kind, &place)?, row.except.values(model, &row.kind, &place)?);
        let values = &mut groups[index].values;
        if added.iter().any(|value| values.contains(value)) || !removed.iter().all(|value| values.contains(value)) {
            return Err(place.error("a name of this row changes nothing"));
        }
        values.extend(added);
        values.retain(|value| !removed.contains(value));
        values.sort_unstable();
    }
    Ok(groups)
}
