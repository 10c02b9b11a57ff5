//! Graphics pipelines in AMD's PAL ABI: an ELF file with a function for each hardware stage, and metadata that tells
//! the driver how to set the registers.
//!
//! A stage is read as a kernel, whose descriptor is put together from its register settings.

#[rustfmt::skip]
#[path = "../generated/pipeline.rs"]
mod generated;
mod info;
mod metadata;
mod read;
mod write;

use std::collections::BTreeMap;

pub use generated::Setting;
pub use info::PipelineInfo;
pub use metadata::{Interface, VertexAttribute};
pub use read::{LoadedShader, Pipeline};
pub use write::{Shader, write};

/// A stage of the hardware.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Stage {
    /// Shades vertices, up to GFX10.
    Vertex,
    /// Shades vertices and passes primitives on, in the place of the geometry stage.
    Primitive,
    /// Shades fragments.
    Pixel,
}

/// The settings that each stage has a copy of.
struct StageSettings {
    resources: Setting,
    memory_ordered: Setting,
    scratch: Setting,
    user_sgprs: Setting,
    user_data: Setting,
    wave32: Setting,
}

impl Stage {
    const ALL: [Self; 3] = [Self::Vertex, Self::Primitive, Self::Pixel];

    /// PAL's name for it.
    pub fn name(self) -> &'static str {
        ["vs", "gs", "ps"][self as usize]
    }

    /// The SGPR that gets the first dword of user data. The hardware fills those before it.
    pub fn first_user_sgpr(self) -> u32 {
        if self == Self::Primitive { 8 } else { 0 }
    }

    fn symbol(self) -> String {
        format!("_amdgpu_{}_main", self.name())
    }

    fn key(self) -> String {
        format!(".{}", self.name())
    }

    fn settings(self) -> StageSettings {
        use Setting::*;
        let [resources, memory_ordered, scratch, user_sgprs, user_data, wave32] = match self {
            Self::Vertex => [VsResources, VsMemoryOrdered, VsScratch, VsUserSgprs, VsUserData, VsWave32],
            Self::Primitive => [GsResources, GsMemoryOrdered, GsScratch, GsUserSgprs, GsUserData, GsWave32],
            Self::Pixel => [PsResources, PsMemoryOrdered, PsScratch, PsUserSgprs, PsUserData, PsWave32],
        };
        StageSettings { resources, memory_ordered, scratch, user_sgprs, user_data, wave32 }
    }

    /// The first of the two user data entries that hold the address of the stage's arguments.
    pub fn argument_entry(self) -> u32 {
        if self == Self::Pixel { 2 } else { 0 }
    }
}

/// What the driver puts in a user SGPR. A value below 128 is that entry of the application's user data.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct UserData(pub u32);

impl UserData {
    /// The low half of the address of the driver's descriptors. The high half is the program counter's.
    pub const GLOBAL_TABLE: Self = Self(0x1000_0000);
    /// What the draw adds to each vertex's index.
    pub const BASE_VERTEX: Self = Self(0x1000_0003);
    /// The draw's first instance.
    pub const BASE_INSTANCE: Self = Self(0x1000_0004);
    /// The draw's place among those of one command.
    pub const DRAW_INDEX: Self = Self(0x1000_0005);
    /// The low half of the address of the vertex buffers' descriptors.
    pub const VERTEX_BUFFERS: Self = Self(0x1000_000f);
}

/// The byte offset, in the global table, of the descriptor of scratch.
pub const SCRATCH_DESCRIPTOR: u32 = 0;
/// The same for the attribute ring.
pub const ATTRIBUTE_RING_DESCRIPTOR: u32 = 11 * 16;

/// The numbers of an export's targets.
pub mod export {
    /// The first of eight colours.
    pub const COLOR: u32 = 0;
    /// Depth, stencil and the mask of samples.
    pub const DEPTH: u32 = 8;
    /// Nothing.
    pub const NULL: u32 = 9;
    /// The position, and after it the point size and the distances.
    pub const POSITION: u32 = 12;
    /// A primitive's vertex indices.
    pub const PRIMITIVE: u32 = 20;
    /// The first of 32 parameters.
    pub const PARAMETER: u32 = 32;

    /// As a colour's or the depth's format: one dword.
    pub const ONE_DWORD: u32 = 1;
    /// Four f16 values, in two dwords.
    pub const HALVES: u32 = 4;
    /// Four dwords.
    pub const FOUR_DWORDS: u32 = 9;
}

/// A group of registers that a fragment shader may ask for, in the order of [`Setting::InputsEnabled`]'s bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are the manuals'")]
pub enum PixelInput {
    PerspectiveSample,
    PerspectiveCenter,
    PerspectiveCentroid,
    PullModel,
    LinearSample,
    LinearCenter,
    LinearCentroid,
    LineStipple,
    X,
    Y,
    Z,
    W,
    FrontFace,
    Ancillary,
    SampleCoverage,
    FixedPosition,
}

impl PixelInput {
    /// Each, in the order of their registers.
    #[rustfmt::skip]
    pub const ALL: [Self; 16] = {
        use PixelInput::*;
        [PerspectiveSample, PerspectiveCenter, PerspectiveCentroid, PullModel, LinearSample, LinearCenter, LinearCentroid,
         LineStipple, X, Y, Z, W, FrontFace, Ancillary, SampleCoverage, FixedPosition]
    };

    /// Its bit in a set of inputs.
    pub fn bit(self) -> u32 {
        1 << self as u32
    }

    /// How many registers it takes.
    pub fn width(self) -> u32 {
        match self {
            Self::PullModel => 3,
            _ => 1 + u32::from(self.bit() < Self::LineStipple.bit()),
        }
    }

    /// How many registers a set of inputs takes.
    pub fn registers(set: u32) -> u32 {
        Self::ALL.into_iter().filter(|input| set & input.bit() != 0).map(Self::width).sum()
    }

    /// Its first register, if those of `set` have places.
    pub fn register(self, set: u32) -> u32 {
        Self::registers(set & (self.bit() - 1))
    }

    /// `set`, with what the hardware hangs without: some barycentrics, and perspective ones beside `W`.
    pub fn completed(set: u32) -> u32 {
        let last = if set & Self::W.bit() != 0 { Self::PullModel } else { Self::LinearCentroid };
        if set & (2 * last.bit() - 1) == 0 { set | Self::PerspectiveCenter.bit() } else { set }
    }
}

pub(super) struct Place {
    pub(super) register: u16,
    pub(super) low: u8,
    pub(super) width: u8,
    pub(super) each: u8,
}

impl Setting {
    /// The register, the shift and the unshifted mask of one element.
    fn locate(self, index: u32) -> (u32, u32, u32) {
        let place = &generated::PLACES[self as usize];
        let bit = u32::from(place.low) + index * u32::from(place.each);
        (u32::from(place.register) + bit / 32, bit % 32, u32::MAX >> (32 - place.width))
    }
}

/// Register values by their offsets. One that is not listed reads as zero.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Registers(BTreeMap<u32, u32>);

impl Registers {
    /// The value of a setting.
    pub fn get(&self, setting: Setting) -> u32 {
        self.element(setting, 0)
    }

    /// One element of an array.
    pub fn element(&self, setting: Setting, index: u32) -> u32 {
        let (register, shift, mask) = setting.locate(index);
        self.0.get(&register).map_or(0, |value| value >> shift & mask)
    }

    /// Changes a setting, to as many low bits of `value` as it holds.
    pub fn set(&mut self, setting: Setting, value: impl Into<u32>) {
        self.set_element(setting, 0, value);
    }

    /// Changes one element of an array.
    pub fn set_element(&mut self, setting: Setting, index: u32, value: impl Into<u32>) {
        let (register, shift, mask) = setting.locate(index);
        let whole = self.0.entry(register).or_default();
        *whole = *whole & !(mask << shift) | (value.into() & mask) << shift;
    }

    /// What each user SGPR of a stage gets, unless that is left open.
    pub fn user_data(&self, stage: Stage) -> impl Iterator<Item = Option<UserData>> {
        let StageSettings { user_sgprs, user_data, .. } = stage.settings();
        (0..self.get(user_sgprs)).map(move |index| self.0.get(&user_data.locate(index).0).copied().map(UserData))
    }

    /// Each register's name and value.
    fn named(&self) -> impl Iterator<Item = (String, u32)> {
        self.0.iter().map(|(&offset, &value)| {
            let name = generated::NAMES.iter().find_map(|&(first, name)| {
                match (offset.checked_sub(first)?, name.strip_suffix("_0")) {
                    (0, _) => Some(name.to_owned()),
                    (index @ ..32, Some(stem)) if generated::NAMES.iter().all(|it| it.0 != offset) => {
                        Some(format!("{stem}_{index}"))
                    }
                    _ => None,
                }
            });
            (name.unwrap_or_else(|| format!("{offset:#x}")), value)
        })
    }
}
