//! Where the hardware and the driver put a stage's inputs, and what the graphics operations of the IR carry.

use opsmith_backend::shell::{Channels, Shell};
use opsmith_isa::object::pal::{Stage, UserData};
use opsmith_isa::{Feature, Target};

/// What selection needs to know about a graphics stage.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Abi {
    pub(crate) stage: Stage,
    /// How many parameters a vertex has.
    pub(crate) parameters: u32,
}

/// The user SGPRs, in order. A fragment shader has those up to the arguments.
#[derive(Debug, Clone, Copy)]
pub(crate) enum User {
    GlobalTable = 0,
    VertexBuffers = 1,
    /// Two registers.
    Arguments = 2,
    BaseVertex = 4,
    BaseInstance = 5,
    DrawIndex = 6,
}

/// The SGPR of a primitive shader that has a byte each for its wave's vertices and primitives, and then its number.
pub(crate) const WAVE_INFO: u32 = 3;
/// The SGPR with the place of its subgroup in the attribute ring.
pub(crate) const RING_OFFSET: u32 = 5;
/// The VGPR with its primitives, packed as they are exported.
pub(super) const PRIMITIVE: u32 = 0;
/// Four SGPRs that no stage's inputs take, where scratch needs a descriptor.
pub(crate) const SCRATCH_DESCRIPTOR: u32 = 8;

impl Abi {
    pub(super) fn vertex_stage(target: Target) -> Stage {
        if target.has(Feature::PrimitiveShaders) { Stage::Primitive } else { Stage::Vertex }
    }

    pub(crate) fn sgpr(self, user: User) -> u32 {
        self.stage.first_user_sgpr() + user as u32
    }

    pub(super) fn user_data(self) -> Vec<Option<UserData>> {
        let [low, high] = [0, 1].map(|half| Some(UserData(self.stage.argument_entry() + half)));
        if self.stage == Stage::Pixel {
            return vec![Some(UserData::GLOBAL_TABLE), None, low, high];
        }
        let draw = [UserData::BASE_VERTEX, UserData::BASE_INSTANCE, UserData::DRAW_INDEX].map(Some);
        [[Some(UserData::GLOBAL_TABLE), Some(UserData::VERTEX_BUFFERS), low, high].as_slice(), &draw].concat()
    }

    /// The SGPR after the user data. It tells a fragment shader where its inputs are.
    pub(crate) fn primitive_mask(self) -> u32 {
        self.stage.first_user_sgpr() + self.user_data().len() as u32
    }

    /// The last SGPR that the hardware sets: the wave's place in scratch.
    pub(crate) fn scratch_offset(self) -> u32 {
        self.primitive_mask() + u32::from(self.stage == Stage::Pixel)
    }
}

/// The VGPRs with a vertex's index and its instance's, both without the draw's base.
pub(super) fn vertex_id_registers(target: Target) -> [u32; 2] {
    let first = match target.has(Feature::PrimitiveShaders) {
        true if target.has(Feature::PackedPrimitiveInputs) => return [3, 4],
        true => 5,
        false => 0,
    };
    [first, first + if target.has(Feature::LateInstanceId) { 3 } else { 1 }]
}

/// What `export` carries.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Export {
    pub(crate) target: u32,
    /// It is the last of its kind.
    pub(crate) is_last: bool,
    /// Its channels are rounded to f16.
    pub(crate) has_halves: bool,
}

impl Export {
    pub(super) fn to(target: u32) -> Self {
        Self { target, is_last: false, has_halves: false }
    }

    pub(super) fn index(self) -> u32 {
        u32::from_le_bytes([self.target as u8, self.is_last.into(), self.has_halves.into(), 0])
    }

    pub(crate) fn of(index: u32) -> Self {
        let [target, is_last, has_halves, _] = index.to_le_bytes();
        Self { target: target.into(), is_last: is_last != 0, has_halves: has_halves != 0 }
    }
}

/// Exports each in turn, and marks the last.
pub(super) fn export_all(shell: &mut Shell, exports: &[(Export, Channels)]) {
    for (place, &(export, channels)) in exports.iter().enumerate() {
        shell.export(Export { is_last: place + 1 == exports.len(), ..export }.index(), channels);
    }
}

/// What `interpolate` and `coefficient` carry.
#[derive(Debug, Clone, Copy)]
pub(crate) struct InputChannel {
    pub(crate) input: u8,
    pub(crate) channel: u8,
    /// 0 is the value at the first vertex, and 1 and 2 the changes towards the others.
    pub(crate) coefficient: u8,
}

impl InputChannel {
    pub(super) fn index(self) -> u32 {
        u32::from_le_bytes([self.input, self.channel, self.coefficient, 0])
    }

    pub(crate) fn of(index: u32) -> Self {
        let [input, channel, coefficient, _] = index.to_le_bytes();
        Self { input, channel, coefficient }
    }
}
