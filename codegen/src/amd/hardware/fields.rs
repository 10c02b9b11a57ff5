//! The fields of a descriptor, each of which may lie elsewhere on each processor.

use crate::amd::{Model, ProcessorSet};
use crate::output::check_snake_case;

/// Where some processors keep a field.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub low: u32,
    pub width: u32,
    pub default: u32,
    pub processors: ProcessorSet,
}

impl Place {
    /// From a row's `bits` and its `on`, which by default is all.
    pub(super) fn new([low, width]: [u16; 2], on: Option<&str>, amd: &Model) -> Result<Self, String> {
        Ok(Self { low: low.into(), width: width.into(), default: 0, processors: amd.select(on.unwrap_or("all"))? })
    }

    pub(super) fn end(self) -> u32 {
        self.low + self.width
    }
}

pub(super) struct Field {
    pub name: String,
    pub doc: String,
    pub places: Vec<Place>,
}

/// Gives a field one more place. No other field may overlap it, but for one whose very bits it `shares`.
pub(super) fn add(
    fields: &mut Vec<Field>,
    name: String,
    doc: Option<String>,
    place: Place,
    shares: Option<&str>,
) -> Result<(), String> {
    check_snake_case(&name)?;
    for field in &*fields {
        for other in field.places.iter().filter(|other| !(other.processors & place.processors).is_empty()) {
            let overlaps = other.low < place.end() && place.low < other.end();
            let is_shared = shares == Some(&field.name) && (other.low, other.width) == (place.low, place.width);
            if field.name == name || overlaps && !is_shared {
                return Err(format!("`{name}` overlaps `{}` on some processor", field.name));
            }
        }
    }
    match fields.iter_mut().find(|field| field.name == name) {
        Some(field) => field.places.push(place),
        None => {
            let doc = doc.ok_or_else(|| format!("the first row of `{name}` needs a `doc`"))?;
            fields.push(Field { name, doc, places: vec![place] });
        }
    }
    Ok(())
}
