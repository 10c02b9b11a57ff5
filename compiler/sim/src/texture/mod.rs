//! A plain texture unit. It knows nothing of a processor: each family decodes its descriptors to a [`Surface`] and an
//! [`opsmith_job::Sampler`].
//!
//! Texels lie as in a job, with no tiling or padding. Filters follow Vulkan's formulas in `f32`.

mod cube;
mod filter;
mod format;

use std::ops::Range;

use opsmith_job::{Compare, Dimension};

pub(crate) use cube::onto_face;
pub(crate) use filter::{Lookup, Texture};
pub(crate) use format::{Format, Select, from_srgb, to_srgb};

/// The most levels that any descriptor can name.
const MAX_LEVELS: usize = 32;

/// An image in memory, and the part of it that a shader sees.
#[derive(Debug, Clone)]
pub(crate) struct Surface {
    pub format: Format,
    pub dimension: Dimension,
    /// The width, height and depth of level 0.
    size: [u32; 3],
    /// Each face of a cube is one.
    layers: Range<u32>,
    levels: Range<u32>,
    pub samples: u32,
    /// The texels before each level.
    starts: [u64; MAX_LEVELS + 1],
}

impl Surface {
    /// Memory holds the layers and levels up to the last that is seen. Gives nothing if none is seen.
    pub(crate) fn new(
        format: Format,
        dimension: Dimension,
        size: [u32; 3],
        layers: Range<u32>,
        levels: Range<u32>,
        samples: u32,
    ) -> Option<Self> {
        let faces = if dimension == Dimension::Cube { 6 } else { 1 };
        if layers.is_empty() || !layers.len().is_multiple_of(faces) || levels.is_empty() {
            return None;
        }
        let mut starts = [0; MAX_LEVELS + 1];
        for level in 0..levels.end as usize {
            let texels: u64 = size.map(|side| u64::from((side >> level).max(1))).iter().product();
            *starts.get_mut(level + 1)? = starts[level] + texels * u64::from(layers.end);
        }
        Some(Self { format, dimension, size, layers, levels, samples, starts })
    }

    /// The bytes that it takes.
    pub(crate) fn bytes(&self) -> u64 {
        self.starts[self.levels.end as usize].saturating_mul((self.samples * self.format.size()).into())
    }

    pub(crate) fn levels(&self) -> u32 {
        self.levels.end - self.levels.start
    }

    /// How many coordinates are filtered. A cube has those of a face.
    pub(crate) fn axes(&self) -> usize {
        match self.dimension {
            Dimension::D1 | Dimension::Buffer => 1,
            Dimension::D2 | Dimension::Cube => 2,
            Dimension::D3 => 3,
        }
    }

    /// A level's width, height and slices, which are its depth or its layers.
    #[inline]
    pub(crate) fn extent(&self, level: u32) -> [u32; 3] {
        let side = |axis: usize| self.size[axis].unbounded_shr(self.levels.start.saturating_add(level)).max(1);
        [side(0), side(1), side(2) * (self.layers.end - self.layers.start)]
    }

    /// Where a sample lies in the image's bytes, unless it is outside.
    pub(crate) fn offset(&self, at: [u32; 3], level: u32, sample: u32) -> Option<usize> {
        let extent = self.extent(level);
        let is_inside = level < self.levels() && sample < self.samples && (0..3).all(|axis| at[axis] < extent[axis]);
        is_inside.then(|| self.offset_within(extent, at, level) + (sample * self.format.size()) as usize)
    }

    #[inline]
    fn offset_within(&self, [width, height, _]: [u32; 3], [x, y, slice]: [u32; 3], level: u32) -> usize {
        let texel = ((slice + self.layers.start) as usize * height as usize + y as usize) * width as usize + x as usize;
        (self.starts[(self.levels.start + level) as usize] as usize + texel)
            * (self.samples * self.format.size()) as usize
    }
}

/// The test of a depth buffer, and of a sampler's comparison.
pub(crate) fn passes(test: Compare, new: f32, stored: f32) -> bool {
    match test {
        Compare::Never => false,
        Compare::Less => new < stored,
        Compare::Equal => new == stored,
        Compare::LessOrEqual => new <= stored,
        Compare::Greater => new > stored,
        Compare::NotEqual => new != stored,
        Compare::GreaterOrEqual => new >= stored,
        Compare::Always => true,
    }
}
