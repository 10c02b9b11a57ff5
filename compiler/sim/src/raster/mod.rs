//! The fixed stages of a draw, by Vulkan's rules. They know nothing of a processor, so every family draws with them.
//!
//! [`Input`] gives the scene's vertex buffers and [`Batch`]es of primitives. Three shaded vertices make a [`Shape`],
//! [`Framebuffer::quads`] says what of it to shade, and [`Framebuffer::write`] takes the colours.

mod input;
mod quad;
mod shape;
mod targets;

use opsmith_job::{Outcome, TexelFormat};

pub(crate) use input::{Attribute, Batch, Input, MAX_VERTEX_BUFFERS, VertexBuffer};
pub(crate) use quad::{Quad, Shading, Spot};
pub(crate) use shape::{Clipping, Shape};
pub(crate) use targets::Framebuffer;

use crate::error::{Result, fault};
use crate::value::Value;

/// One colour target after a draw.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Picture {
    /// The fragment shader's output that went there.
    pub location: u32,
    /// Its width and height.
    pub size: [u32; 2],
    /// Red, green, blue and alpha, row by row from the top. Floats are clamped, and integers give their low byte.
    pub pixels: Vec<[u8; 4]>,
}

/// What came of a draw.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Drawing {
    /// One for each target that the fragment shader writes.
    pub pictures: Vec<Picture>,
    /// The scene's buffers afterwards, the work that was done, and warnings.
    pub outcome: Outcome,
}

/// What a vertex shader gave.
#[derive(Clone, Default)]
pub(crate) struct Vertex {
    pub position: [f32; 4],
    pub point_size: f32,
    pub distances: [f32; 8],
    pub parameters: Vec<[Value; 4]>,
}

/// For each channel of a fragment's input: its value at the first vertex, and how much more it is at the other two.
pub(crate) type Coefficients = [[Value; 3]; 4];

/// A format that a binary names.
pub(crate) fn texel_format(name: &str) -> Result<TexelFormat> {
    name.parse().map_err(|cause| fault!(Object, "{cause}"))
}

/// The format of a colour target, which a binary may leave unnamed.
pub(crate) fn target_format(name: Option<&String>) -> Result<TexelFormat> {
    texel_format(name.map_or("r8g8b8a8_unorm", String::as_str))
}
