//! The fixed state that vertex and fragment shaders are compiled for.

use serde::Deserialize;

use crate::json::Reader;
use crate::{Error, Numeric, TexelFormat, sample_offsets};

/// The most vertex buffers, and the most attributes.
const MAX_ATTRIBUTES: u32 = 32;
const MAX_TARGETS: usize = 8;
/// Vulkan's limit on an element of a vertex buffer.
const MAX_STRIDE: u32 = 2048;

/// A pipeline file. What it leaves out follows from the shaders' declarations.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a pipeline: an object with \"vertex_buffers\", \"targets\" or \"samples\""
)]
#[non_exhaustive]
pub struct Pipeline {
    format: Option<u32>,
    /// The layout of each vertex buffer, by its binding. If there is none, each location has a buffer to itself.
    pub vertex_buffers: Vec<VertexBuffer>,
    /// The format of each colour target. If there are some, outputs that have none are dropped.
    pub targets: Vec<Option<TexelFormat>>,
    /// The samples in a pixel, if there are several.
    pub samples: Option<u32>,
}

/// The layout of one vertex buffer.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct VertexBuffer {
    /// The bytes from one element to the next. By default, to the end of its last attribute.
    pub stride: Option<u32>,
    /// Whether it has an element for each instance, and not for each vertex.
    #[serde(default)]
    pub per_instance: bool,
    /// What each element holds.
    pub attributes: Vec<Attribute>,
}

/// One attribute in a vertex buffer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Attribute {
    /// The shader's input that gets it.
    pub location: u32,
    /// Its format.
    pub format: TexelFormat,
    /// Its offset in the element.
    #[serde(default)]
    pub offset: u32,
}

impl VertexBuffer {
    /// The bytes from one element to the next.
    pub fn element_stride(&self) -> u32 {
        let ends = self.attributes.iter().map(|attribute| attribute.offset.saturating_add(attribute.format.size()));
        self.stride.or(ends.max()).unwrap_or(0)
    }
}

impl Pipeline {
    /// Reads a pipeline file.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let pipeline = Self::read(&Reader { text }, text)?;
        pipeline.check().map(|()| pipeline)
    }

    /// Leaves [`Self::check`] to the caller.
    pub(crate) fn read<'a>(reader: &Reader<'a>, part: &'a str) -> Result<Self, Error> {
        reader.check_format(part, "pipeline")?;
        reader.json(part)
    }

    /// Refuses what no hardware takes.
    pub fn check(&self) -> Result<(), Error> {
        let refuse = |cause: String| Err(Error::new(cause));
        if let Some(samples) = self.samples.filter(|&samples| sample_offsets(samples).is_none()) {
            return refuse(format!("\"samples\" is {samples}, and must be 1, 2, 4 or 8"));
        } else if self.targets.len() > MAX_TARGETS || self.vertex_buffers.len() > MAX_ATTRIBUTES as usize {
            return refuse(format!("a pipeline has at most {MAX_TARGETS} targets and {MAX_ATTRIBUTES} vertex buffers"));
        }
        let is_drawable = |it: &TexelFormat| {
            it.bits() < 64
                && !it.is_only_for_images()
                && it.size().is_power_of_two()
                && !matches!(it.numeric(), Numeric::Uscaled | Numeric::Sscaled)
        };
        if let Some(format) = self.targets.iter().flatten().find(|format| !is_drawable(format)) {
            return refuse(format!("{format} cannot be the format of a target"));
        }
        let mut taken = 0u32;
        for buffer in &self.vertex_buffers {
            for &Attribute { location, format, offset } in &buffer.attributes {
                let (stride, align) = (buffer.element_stride(), format.align());
                let cause = match () {
                    _ if location >= MAX_ATTRIBUTES => format!("the last location is {}", MAX_ATTRIBUTES - 1),
                    _ if taken >> location & 1 != 0 => "it is listed twice".to_owned(),
                    _ if format.numeric() == Numeric::Srgb || format.is_only_for_images() => {
                        format!("{format} cannot be the format of an attribute")
                    }
                    _ if stride > MAX_STRIDE || offset >= MAX_STRIDE => {
                        format!("an element has at most {MAX_STRIDE} bytes")
                    }
                    _ if (offset | stride) % align != 0 => {
                        format!("its offset and stride must be multiples of {align}")
                    }
                    _ if stride != 0 && offset + format.size() > stride => {
                        format!("it ends after the stride of {stride}")
                    }
                    _ => {
                        taken |= 1 << location;
                        continue;
                    }
                };
                return refuse(format!("the attribute at location {location}: {cause}"));
            }
        }
        Ok(())
    }
}
