//! What the argument of a binding of images or samplers points to.

use opsmith_backend::images::element_of;
use opsmith_ir::{Dim, Global, Pool, TypeData};
use opsmith_isa::resource::{BUFFER_BYTES, IMAGE_BYTES, SAMPLER_BYTES};

/// The descriptors of one binding, which lie back to back.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Table {
    /// The offset of the argument with its address.
    pub(crate) offset: u32,
    pub(crate) contents: Contents,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contents {
    Image,
    Sampler,
    /// An image and then a sampler.
    Combined,
    TexelBuffer,
}

impl Contents {
    pub(super) fn of(pool: &Pool, global: &Global) -> Option<Self> {
        match pool[element_of(pool, global.ty)] {
            TypeData::Image(image) | TypeData::SampledImage(image) if image.dim == Dim::Buffer => {
                Some(Self::TexelBuffer)
            }
            TypeData::Image(_) => Some(Self::Image),
            TypeData::Sampler => Some(Self::Sampler),
            TypeData::SampledImage(_) => Some(Self::Combined),
            _ => None,
        }
    }

    /// What serves two variables that share a binding.
    pub(super) fn with(self, other: Self) -> Option<Self> {
        match (self, other) {
            _ if self == other => Some(self),
            (Self::TexelBuffer, _) | (_, Self::TexelBuffer) => None,
            _ => Some(Self::Combined),
        }
    }

    pub(super) fn bytes(self) -> u32 {
        match self {
            Self::Image => IMAGE_BYTES,
            Self::Sampler => SAMPLER_BYTES,
            Self::Combined => IMAGE_BYTES + SAMPLER_BYTES,
            Self::TexelBuffer => BUFFER_BYTES,
        }
    }

    pub(super) fn sampler_start(self) -> u32 {
        if self == Self::Combined { IMAGE_BYTES } else { 0 }
    }

    /// The argument's `.type_name`.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Image => "image",
            Self::Sampler => "sampler",
            Self::Combined => "combined",
            Self::TexelBuffer => "texel_buffer",
        }
    }
}
