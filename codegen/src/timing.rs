//! The timing overlay, and the table behind `opsmith_isa::timing`. The first row that fits an instruction holds.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::{Error, File, Output, Result, Source, amd};

const OVERLAY: &str = "grammars/amd/overlays/timing.json";
const FORMAT: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Overlay<'a> {
    format: u32,
    #[serde(borrow)]
    rows: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    on: String,
    units: String,
    property: Option<String>,
    issue: u32,
    latency: u32,
    source: String,
}

/// The checked overlay, as rows of Rust.
#[derive(Debug)]
pub struct Model {
    rows: Vec<String>,
}

/// Turns each row of a flat overlay into a row of Rust.
pub(crate) fn read_rows<R: DeserializeOwned>(
    root: &Path,
    path: &str,
    code: impl Fn(R) -> Result<String, String>,
) -> Result<Vec<String>> {
    let source = Source::read(root, path)?;
    let Overlay { format, rows } = source.json()?;
    if format != FORMAT {
        return Err(Error::in_file(path, format!("format {format} is not {FORMAT}")));
    }
    rows.into_iter().map(|raw| code(source.row(raw)?).map_err(|cause| source.error(raw.get(), cause))).collect()
}

impl Model {
    /// Reads the overlay under `root`.
    pub fn read(root: &Path, amd: &amd::Model) -> Result<Self> {
        Ok(Self { rows: read_rows(root, OVERLAY, |row: Row| row.code(amd))? })
    }

    /// Adds the table.
    pub fn emit(&self, output: &mut Output) {
        let mut file = File::new("compiler/isa/src/generated/timing.rs", OVERLAY);
        file.raw("\nuse crate::timing::Timing;\nuse crate::{Property, Unit};\n");
        file.table("pub(crate) static TIMINGS: &[Timing] = &", &self.rows);
        output.add(file);
    }
}

impl Row {
    fn code(&self, amd: &amd::Model) -> Result<String, String> {
        let Self { issue, latency, .. } = self;
        let processors = amd.select(&self.on)?.iter().fold(0u128, |bits, index| bits | 1 << index);
        if let Some(unit) = self.units.split(' ').find(|&unit| amd.units().all(|known| known != unit)) {
            return Err(format!("there is no unit `{unit}`"));
        } else if let Some(name) = self.property.as_ref().filter(|name| amd.properties().all(|known| known != *name)) {
            return Err(format!("there is no property `{name}`"));
        } else if processors == 0 || self.source.is_empty() {
            return Err("a row needs a processor and a source".into());
        }
        let property = self.property.as_ref().map_or("None".into(), |name| format!("Some(Property::{name})"));
        let units = self.units.replace(' ', ", Unit::");
        Ok(format!("Timing({processors:#x}, &[Unit::{units}], {property}, {issue}, {latency})"))
    }
}
