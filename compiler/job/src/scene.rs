//! What to draw with a graphics pipeline.

use std::io;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::image::MAX_SIDE;
use crate::json::Reader;
use crate::{ArgKind, Error, Job, Pipeline};

/// The most samples that a picture may have in all.
const MAX_SAMPLES: u64 = 1 << 23;

/// One draw, with its buffers and fixed state.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Scene {
    /// The picture's width and height.
    pub size: [u32; 2],
    /// The colour that each target starts with.
    pub clear: [f32; 4],
    /// What sources are compiled for. A binary has its own.
    pub pipeline: Option<Pipeline>,
    /// How vertices make primitives.
    pub topology: Topology,
    /// The contents of each vertex buffer, by its binding. With none, the scene is one triangle.
    pub vertex_buffers: Vec<(u32, Vec<u8>)>,
    /// The vertices to draw, if they are not simply counted.
    pub indices: Option<Vec<u32>>,
    /// How many vertices are counted. By default, as many as the buffers hold, or three.
    pub vertex_count: Option<u32>,
    /// What is added to each vertex's index.
    pub first_vertex: u32,
    /// How many times the vertices are drawn.
    pub instance_count: u32,
    /// The index of the first instance.
    pub first_instance: u32,
    /// Which triangles are dropped. Those that run counter-clockwise in the picture face the front.
    pub cull: Cull,
    /// The test against a depth buffer that starts at 1. Samples that pass write their depth.
    pub depth_test: Compare,
    /// How a colour joins that in its target.
    pub blend: Blend,
    /// The resources of both stages, as the arguments of a job.
    pub resources: Job,
}

/// How vertices make primitives.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Topology {
    /// Each three are a triangle.
    #[default]
    Triangles,
    /// Each is a triangle with the two before it.
    TriangleStrip,
    /// Each is a square.
    Points,
}

/// Which triangles are dropped.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Cull {
    #[default]
    None,
    Front,
    Back,
}

/// When a new depth passes against the stored one. The order is Vulkan's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Compare {
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    #[default]
    Always,
}

/// How a colour joins that in its target. Targets of integers are never blended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Blend {
    /// It replaces it.
    #[default]
    None,
    /// It lies over it, as opaque as its alpha.
    Alpha,
    /// The two are added.
    Add,
}

/// Vulkan's standard places of so many samples, in sixteenths of a pixel from its top left corner.
pub fn sample_offsets(samples: u32) -> Option<&'static [[u8; 2]]> {
    Some(match samples {
        1 => &[[8, 8]],
        2 => &[[12, 12], [4, 4]],
        4 => &[[6, 2], [14, 6], [2, 10], [10, 14]],
        8 => &[[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]],
        _ => return None,
    })
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a scene: an object such as {\"vertex_count\": 3}")]
struct RawScene<'a> {
    #[serde(rename = "format")]
    _format: Option<u32>,
    #[serde(borrow)]
    size: Option<&'a RawValue>,
    clear: Option<[f32; 4]>,
    pipeline: Option<&'a RawValue>,
    topology: Topology,
    vertex_buffers: Vec<&'a RawValue>,
    indices: Option<Vec<u32>>,
    vertex_count: Option<u32>,
    first_vertex: u32,
    instance_count: Option<u32>,
    first_instance: u32,
    cull: Cull,
    depth_test: Compare,
    blend: Blend,
    args: Vec<&'a RawValue>,
}

impl Default for Scene {
    fn default() -> Self {
        Self {
            size: [512; 2],
            clear: [0.0, 0.0, 0.0, 1.0],
            pipeline: None,
            topology: Topology::default(),
            vertex_buffers: Vec::new(),
            indices: None,
            vertex_count: None,
            first_vertex: 0,
            instance_count: 1,
            first_instance: 0,
            cull: Cull::default(),
            depth_test: Compare::default(),
            blend: Blend::default(),
            resources: Job::new([1; 3]),
        }
    }
}

impl Scene {
    /// Reads a scene from JSON. `read_file` is given each file's name as the scene spells it.
    pub fn parse(text: &str, mut read_file: impl FnMut(&str) -> io::Result<Vec<u8>>) -> Result<Self, Error> {
        let (reader, usual) = (Reader { text }, Self::default());
        reader.check_format(text, "scene")?;
        let raw: RawScene = reader.json(text)?;
        let pipeline = |raw| {
            let pipeline = Pipeline::read(&reader, RawValue::get(raw))?;
            pipeline.check().map(|()| pipeline).map_err(|error| reader.error(raw, error.message))
        };
        let mut scene = Self {
            size: raw.size.map_or(Ok(usual.size), |size| reader.json(size.get()))?,
            clear: raw.clear.unwrap_or(usual.clear),
            pipeline: raw.pipeline.map(pipeline).transpose()?,
            topology: raw.topology,
            indices: raw.indices,
            vertex_count: raw.vertex_count,
            first_vertex: raw.first_vertex,
            instance_count: raw.instance_count.unwrap_or(usual.instance_count),
            first_instance: raw.first_instance,
            cull: raw.cull,
            depth_test: raw.depth_test,
            blend: raw.blend,
            ..usual
        };
        if let (Some(size), Err(error)) = (raw.size, scene.check_size(1)) {
            return Err(reader.error(size, error.message));
        }
        for (place, buffer) in (0..).zip(raw.vertex_buffers) {
            let arg = reader.arg(buffer, &mut read_file)?;
            let binding = arg.slot().map_or(place, |slot| slot.binding);
            if !matches!(arg.kind, ArgKind::Buffer(_))
                || scene.vertex_buffers.iter().any(|(other, _)| *other == binding)
            {
                return Err(
                    reader.error(buffer, "each vertex buffer needs a \"binding\" of its own, and its contents".into())
                );
            }
            scene.vertex_buffers.push((binding, arg.bytes));
        }
        reader.add_args(&mut scene.resources, &raw.args, read_file).map(|()| scene)
    }

    /// Refuses a picture that is empty, or too large with so many samples in a pixel.
    pub fn check_size(&self, samples: u32) -> Result<(), Error> {
        let [width, height] = self.size;
        if self.size.iter().all(|side| (1..=MAX_SIDE).contains(side))
            && u64::from(width * height) * u64::from(samples) <= MAX_SAMPLES
        {
            return Ok(());
        }
        Err(Error::new(format!(
            "a picture of {width} by {height} is empty, or over the limits of {MAX_SIDE} a side and {MAX_SAMPLES} samples"
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refusals_name_the_cause() {
        let attribute = |fields: &str| {
            format!(r#"{{"pipeline": {{"vertex_buffers": [{{"stride": 8, "attributes": [{fields}]}}]}}}}"#)
        };
        for (text, cause) in [
            (r#"{"size": [0, 4]}"#.to_owned(), "column 10: a picture of 0 by 4 is empty"),
            (r#"{"topology": "lines"}"#.to_owned(), "unknown variant `lines`"),
            (r#"{"format": 2, "mesh": 1}"#.to_owned(), "the scene has format 2"),
            (r#"{"vertex_buffers": [{"size": 4}, {"binding": 0, "size": 4}]}"#.to_owned(), "a \"binding\" of its own"),
            (r#"{"pipeline": {"samples": 3}}"#.to_owned(), "column 14: \"samples\" is 3, and must be 1, 2, 4 or 8"),
            (r#"{"args": [{"size": 4}, {"binding": 1}]}"#.to_owned(), "column 24: argument 1: give exactly one of"),
            (r#"{"pipeline": {"targets": ["r8g8b8_unorm"]}}"#.to_owned(), "cannot be the format of a target"),
            (attribute(r#"{"location": 0, "format": "r32_unorm"}"#), "\"r32_unorm\" is not a supported format"),
            (attribute(r#"{"location": 0, "format": "r16_uint", "offset": 1}"#), "multiples of 2"),
            (attribute(r#"{"location": 0, "format": "r32g32_uint", "offset": 4}"#), "ends after the stride"),
            (attribute(r#"{"location": 32, "format": "r8_uint"}"#), "the last location is 31"),
        ] {
            let error = Scene::parse(&text, |_| Ok(Vec::new())).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
