//! The caches overlay, and the table behind `opsmith_isa::cache`. The first row that fits an access holds.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::{File, Output, Result, amd, timing};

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

/// The checked overlay, as rows of Rust.
#[derive(Debug)]
pub struct Model {
    rows: Vec<String>,
}

impl Model {
    /// Reads the overlay under `root`.
    pub fn read(root: &Path, amd: &amd::Model) -> Result<Self> {
        Ok(Self { rows: timing::read_rows(root, OVERLAY, |row: Row| row.code(amd))? })
    }

    /// Adds the table.
    pub fn emit(&self, output: &mut Output) {
        let mut file = File::new("compiler/isa/src/generated/caches.rs", OVERLAY);
        file.raw("\nuse crate::Role;\nuse crate::cache::{Access, Policy, Reach};\n");
        file.table("pub(crate) static POLICIES: &[Policy] = &", &self.rows);
        output.add(file);
    }
}

fn variants(ty: &str, known: &[&str], names: &str) -> Result<String, String> {
    match names.split(' ').find(|name| !known.contains(name)) {
        Some(name) => Err(format!("`{name}` is none of {}", known.join(", "))),
        None => Ok(format!("&[{ty}::{}]", names.replace(' ', &format!(", {ty}::")))),
    }
}

impl Row {
    fn code(&self, amd: &amd::Model) -> Result<String, String> {
        let processors = amd.select(&self.on)?.bits();
        if let Some(role) = self.fields.keys().find(|&role| amd.roles().all(|known| known != role)) {
            return Err(format!("there is no role `{role}`"));
        } else if processors == 0 || self.source.is_empty() {
            return Err("a row needs a processor and a source".into());
        }
        let (accesses, reach) =
            (variants("Access", &ACCESSES, &self.accesses)?, variants("Reach", &REACHES, &self.reach)?);
        let fields: Vec<_> = self.fields.iter().map(|(role, value)| format!("(Role::{role}, {value})")).collect();
        Ok(format!("Policy({processors:#x}, {accesses}, {reach}, &[{}])", fields.join(", ")))
    }
}
