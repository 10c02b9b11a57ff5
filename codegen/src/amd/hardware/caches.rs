//! The caches overlay, and the table behind `opsmith_isa::cache`. The first row that fits an access holds.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::sourced;
use crate::output::slice;
use crate::{File, Result, Source, amd};

const OVERLAY: &str = "grammars/amd/overlays/caches.json";
const ACCESSES: [&str; 4] = ["Load", "Store", "NarrowStore", "Atomic"];
const REACHES: [&str; 3] = ["Unit", "Device", "System"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    on: String,
    accesses: String,
    reach: String,
    fields: BTreeMap<String, u8>,
    source: String,
}

pub(super) fn read(root: &Path, amd: &amd::Model) -> Result<File> {
    let source = Source::read(root, OVERLAY)?;
    let [rows] = source.tables(["rows"])?;
    let mut file = File::new("compiler/isa/src/generated/caches.rs", OVERLAY);
    file.raw("\nuse crate::Role;\nuse crate::cache::{Access, Policy, Reach};\n");
    file.table("pub(crate) static POLICIES: &[Policy] = &", source.rows(&rows, |row: Row| row.code(amd))?);
    Ok(file)
}

fn variants(ty: &str, known: &[&str], names: &str) -> Result<String, String> {
    match names.split(' ').find(|name| !known.contains(name)) {
        Some(name) => Err(format!("`{name}` is none of {}", known.join(", "))),
        None => Ok(slice(names.split(' ').map(|name| format!("{ty}::{name}")))),
    }
}

impl Row {
    fn code(&self, amd: &amd::Model) -> Result<String, String> {
        let processors = sourced(amd, &self.on, &self.source)?.bits();
        if let Some(role) = self.fields.keys().find(|&role| amd.roles().all(|known| known != role)) {
            return Err(format!("there is no role `{role}`"));
        }
        let (accesses, reach) =
            (variants("Access", &ACCESSES, &self.accesses)?, variants("Reach", &REACHES, &self.reach)?);
        let fields = slice(self.fields.iter().map(|(role, value)| format!("(Role::{role}, {value})")));
        Ok(format!("Policy({processors:#x}, {accesses}, {reach}, {fields})"))
    }
}
