//! Samplers, as a job describes them.

use serde::Deserialize;

use crate::Compare;

/// The most that a level of detail or its bias may be.
const MAX_LOD: f32 = 15.0;

/// How an image is filtered. The meanings are Vulkan's.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Sampler {
    /// The filter where a texel is larger than a pixel.
    pub mag_filter: Filter,
    /// The filter where it is smaller.
    pub min_filter: Filter,
    /// The filter between levels.
    pub level_filter: Filter,
    /// What lies outside the image, along each axis.
    pub wrap: [Wrap; 3],
    /// The colour for [`Wrap::ClampToBorder`].
    pub border: Border,
    /// When a reference passes against a texel.
    pub compare: Compare,
    /// What is added to the level of detail.
    pub lod_bias: f32,
    /// The least level of detail.
    pub min_lod: f32,
    /// The greatest.
    pub max_lod: f32,
    /// Whether coordinates count texels.
    pub unnormalized: bool,
}

impl Default for Sampler {
    fn default() -> Self {
        Self {
            mag_filter: Filter::default(),
            min_filter: Filter::default(),
            level_filter: Filter::default(),
            wrap: [Wrap::default(); 3],
            border: Border::default(),
            compare: Compare::LessOrEqual,
            lod_bias: 0.0,
            min_lod: 0.0,
            max_lod: MAX_LOD,
            unnormalized: false,
        }
    }
}

impl Sampler {
    pub(crate) fn check(&self) -> Result<(), String> {
        if !(-MAX_LOD..=MAX_LOD).contains(&self.lod_bias) {
            Err(format!("\"lod_bias\" must be from -{MAX_LOD} to {MAX_LOD}"))
        } else if !(0.0..=self.max_lod).contains(&self.min_lod) {
            Err("\"min_lod\" must be from 0 to \"max_lod\"".into())
        } else {
            Ok(())
        }
    }
}

/// A filter.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names are Vulkan's")]
pub enum Filter {
    Nearest,
    #[default]
    Linear,
}

/// What a coordinate outside an image reaches.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names are Vulkan's")]
pub enum Wrap {
    #[default]
    Repeat,
    MirroredRepeat,
    ClampToEdge,
    ClampToBorder,
    MirrorClampToEdge,
}

/// The colour around an image.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names are Vulkan's")]
pub enum Border {
    #[default]
    TransparentBlack,
    OpaqueBlack,
    OpaqueWhite,
}
