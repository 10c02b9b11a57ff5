//! What a driver does before a draw: it builds the tables of descriptors.

use opsmith_isa::object::pal;
use opsmith_isa::resource::{BUFFER_BYTES, Field, RangeCheck};
use opsmith_isa::{Feature, Target};

use crate::access::Descriptor;
use crate::descriptors;
use crate::error::Result;
use crate::memory::{Memory, Region, SCRATCH_BASE};
use crate::raster::{MAX_VERTEX_BUFFERS, VertexBuffer};
use crate::value::{Bytes, ones};

const DESCRIPTOR_BYTES: usize = BUFFER_BYTES as usize;
const GLOBAL_TABLE_BYTES: usize = 256;
/// Room for the most parameters of the most vertices in a subgroup, after a subgroup that is not ours.
const RING_BYTES: usize = super::vertices::RING_START + 256 * 32 * 16;
pub(super) const RING_NAME: &str = "the attribute ring";

/// The addresses of the driver's tables.
pub(super) struct Tables {
    pub global: u64,
    pub vertex_buffers: u64,
    /// The region that is the attribute ring.
    pub ring: usize,
}

/// Loads the code object as the first region. The tables follow it there, since shaders take the high half of their
/// addresses from the program counter.
pub(super) fn set_up(
    image: &[u8],
    target: Target,
    vertex_buffers: &[VertexBuffer],
    memory: &mut Memory,
) -> Result<Tables> {
    let global = image.len().next_multiple_of(GLOBAL_TABLE_BYTES);
    let buffers = global + GLOBAL_TABLE_BYTES;
    let mut bytes = Bytes::undefined(buffers + MAX_VERTEX_BUFFERS * DESCRIPTOR_BYTES);
    bytes.write(0, image);
    let base = memory.add_constant("the code object", bytes)?;
    let describe = |memory: &mut Memory, at: usize, words: [u64; 4]| {
        memory.regions[0].bytes.write(at, words.map(|word| (word as u32).to_le_bytes()).as_flattened());
    };
    let scratch = Descriptor::for_scratch(SCRATCH_BASE, target);
    describe(memory, global + pal::SCRATCH_DESCRIPTOR as usize, scratch);

    let (ring, size) = (memory.regions.len(), if target.has(Feature::PrimitiveShaders) { RING_BYTES } else { 0 });
    let start =
        memory.add(Region { name: RING_NAME.into(), bytes: Bytes::undefined(size), writable: true, argument: None })?;
    let (in_sixteens, by_32_vertices) = (3, 2);
    let words = descriptors::buffer(target, start, 0, 0, ones(32) as usize)
        .with(Field::BufferSwizzle, in_sixteens)
        .with(Field::BufferIndexStride, by_32_vertices)
        .with(Field::BufferRangeCheck, RangeCheck::IndexAndOffset.code())
        .words
        .map(u64::from);
    describe(memory, global + pal::ATTRIBUTE_RING_DESCRIPTOR as usize, words);

    for buffer in vertex_buffers {
        let (binding, stride, bytes) = (buffer.binding, u64::from(buffer.stride), &buffer.bytes);
        let start =
            memory.add_constant(format!("the vertex buffer at binding {binding}"), Bytes::known(bytes.clone()))?;
        let descriptor = descriptors::buffer(target, start, stride, buffer.elements, bytes.len());
        describe(memory, buffers + binding as usize * DESCRIPTOR_BYTES, descriptor.words.map(u64::from));
    }
    Ok(Tables { global: base + global as u64, vertex_buffers: base + buffers as u64, ring })
}
