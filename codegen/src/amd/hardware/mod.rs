//! The overlays that describe the hardware around its instructions: descriptors, registers, caches, hazards and timing.
//!
//! Nothing else in the generator reads them, so each goes straight to its table in `opsmith-isa`.

mod caches;
mod descriptor;
mod fields;
mod hazards;
mod pipeline;
mod resources;
mod timing;

use std::path::Path;

use super::{Model, ProcessorSet};
use crate::{File, Result};

/// Checks the overlays under `root` against the instruction tables, and makes a file of each.
pub(crate) fn read(root: &Path, amd: &Model) -> Result<Vec<File>> {
    Ok(vec![
        caches::read(root, amd)?,
        descriptor::read(root, amd)?,
        hazards::read(root, amd)?,
        pipeline::read(root)?,
        resources::read(root, amd)?,
        timing::read(root, amd)?,
    ])
}

/// The processors of a row that must have some, and must say where its facts come from.
fn sourced(amd: &Model, on: &str, source: &str) -> Result<ProcessorSet, String> {
    match amd.select(on)? {
        ProcessorSet::EMPTY => Err(format!("no processor is `{on}`")),
        _ if source.is_empty() => Err("it needs a source".into()),
        processors => Ok(processors),
    }
}
