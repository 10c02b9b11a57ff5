//! The MessagePack note of a pipeline. Keys that start with `opsmith.` are ours, and a driver passes over them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Registers;
use crate::object::Argument;

pub(super) const VERSION: [u32; 2] = [2, 6];

#[derive(Serialize, Deserialize)]
pub(super) struct Note {
    #[serde(rename = "amdpal.pipelines")]
    pub pipelines: Vec<Pipeline>,
    #[serde(rename = "amdpal.version")]
    pub version: Option<[u32; 2]>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Pipeline {
    #[serde(rename = ".api")]
    pub api: String,
    #[serde(rename = ".hardware_stages")]
    pub stages: BTreeMap<String, HardwareStage>,
    #[serde(rename = ".internal_pipeline_hash")]
    pub hash: [u64; 2],
    #[serde(rename = ".num_interpolants")]
    pub interpolants: u32,
    #[serde(rename = ".registers")]
    pub registers: Registers,
    #[serde(rename = ".shaders")]
    pub shaders: BTreeMap<String, ApiShader>,
    #[serde(rename = ".spill_threshold")]
    pub spill_threshold: u32,
    #[serde(rename = ".type")]
    pub kind: String,
    #[serde(rename = ".user_data_limit")]
    pub user_data_limit: u32,
    #[serde(rename = "opsmith.interface")]
    pub interface: Option<Interface>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct HardwareStage {
    #[serde(rename = ".entry_point")]
    pub entry_point: String,
    #[serde(rename = ".scratch_memory_size")]
    pub scratch_bytes: u32,
    #[serde(rename = ".sgpr_count")]
    pub sgprs: u32,
    #[serde(rename = ".vgpr_count")]
    pub vgprs: u32,
    #[serde(rename = ".wavefront_size")]
    pub lanes: u32,
    #[serde(rename = "opsmith.args")]
    pub arguments: Vec<Argument>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ApiShader {
    #[serde(rename = ".api_shader_hash")]
    pub hash: [u64; 2],
    #[serde(rename = ".hardware_mapping")]
    pub stages: Vec<String>,
}

/// The state that a pipeline was compiled for, and that no register holds. Formats have Vulkan's names, in lower case.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interface {
    /// The vertex attributes that are fetched.
    pub attributes: Vec<VertexAttribute>,
    /// The samples in a pixel.
    pub samples: u32,
    /// The format of each colour target that is written, by its location.
    pub targets: BTreeMap<u32, String>,
}

/// Where one vertex attribute is.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VertexAttribute {
    /// Its buffer's place in the table of vertex buffers.
    pub binding: u32,
    /// Its format.
    pub format: String,
    /// Its location in the shader.
    pub location: u32,
    /// Its offset in each element of the buffer.
    pub offset: u32,
    /// Whether the buffer has an element for each instance, and not for each vertex.
    pub per_instance: bool,
    /// The bytes from one element to the next, which the buffer's descriptor must state.
    pub stride: u32,
}
