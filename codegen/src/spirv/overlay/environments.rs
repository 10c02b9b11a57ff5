//! `environments.json`: the named targets.

use serde::Deserialize;

use super::{Names, Overlay};
use crate::Result;
use crate::spirv::model::{Model, Version};

#[derive(Debug, Clone, Copy, Deserialize)]
pub(in crate::spirv) enum Api {
    Vulkan(Version),
    OpenCl(Version),
}

/// A target of an API. The universal ones follow from the grammar's version.
#[derive(Debug)]
pub(in crate::spirv) struct NamedTarget {
    pub(in crate::spirv) name: String,
    pub(in crate::spirv) api: Api,
    pub(in crate::spirv) version: Version,
    /// The extensions that became part of the API in this version, by their places in the model's list.
    pub(in crate::spirv) includes: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TargetRow {
    name: String,
    api: Api,
    version: Version,
    #[serde(default)]
    includes: Names,
}

pub(super) fn read(model: &Model, overlay: &Overlay) -> Result<Vec<NamedTarget>> {
    let mut targets: Vec<NamedTarget> = Vec::new();
    for (TargetRow { name, api, version, includes }, place) in overlay.rows("targets")? {
        let includes = includes.values(model, "Extension", &place)?;
        if version > model.version {
            return Err(place.error(format!("the grammar describes SPIR-V up to {}", model.version)));
        }
        match targets.iter_mut().find(|target| target.name == name) {
            // A later release may know more of what a version includes.
            Some(target) if target.version == version && !includes.is_empty() => target.includes.extend(includes),
            Some(_) => return Err(place.error(format!("{name} already has a row"))),
            None => targets.push(NamedTarget { name, api, version, includes }),
        }
    }
    Ok(targets)
}
