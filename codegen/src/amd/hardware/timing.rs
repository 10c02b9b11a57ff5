//! The timing overlay, and the table behind `opsmith_isa::timing`. The first row that fits an instruction holds.

use std::path::Path;

use serde::Deserialize;

use super::sourced;
use crate::output::slice;
use crate::{File, Result, Source, amd};

const OVERLAY: &str = "grammars/amd/overlays/timing.json";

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

pub(super) fn read(root: &Path, amd: &amd::Model) -> Result<File> {
    let source = Source::read(root, OVERLAY)?;
    let [rows] = source.tables(["rows"])?;
    let mut file = File::new("compiler/isa/src/generated/timing.rs", OVERLAY);
    file.raw("\nuse crate::timing::Timing;\nuse crate::{Property, Unit};\n");
    file.table("pub(crate) static TIMINGS: &[Timing] = &", source.rows(&rows, |row: Row| row.code(amd))?);
    Ok(file)
}

impl Row {
    fn code(&self, amd: &amd::Model) -> Result<String, String> {
        let Self { issue, latency, .. } = self;
        let processors = sourced(amd, &self.on, &self.source)?.bits();
        if let Some(unit) = self.units.split(' ').find(|&unit| amd.units().all(|known| known != unit)) {
            return Err(format!("there is no unit `{unit}`"));
        } else if let Some(name) = self.property.as_ref().filter(|name| amd.properties().all(|known| known != *name)) {
            return Err(format!("there is no property `{name}`"));
        }
        let property = self.property.as_ref().map_or("None".into(), |name| format!("Some(Property::{name})"));
        let units = slice(self.units.split(' ').map(|unit| format!("Unit::{unit}")));
        Ok(format!("Timing({processors:#x}, {units}, {property}, {issue}, {latency})"))
    }
}
