//! What a driver does before a draw: it checks the scene against the pipeline, and builds the tables of descriptors.

use std::collections::BTreeMap;

use opsmith_isa::object::pal::{self, VertexAttribute};
use opsmith_isa::{Feature, Generation, Target};
use opsmith_job::{Numeric, Scene, TexelFormat};

use crate::access::Descriptor;
use crate::error::{Result, fault};
use crate::memory::{Memory, Region, SCRATCH_BASE};
use crate::value::{Bytes, ones};

const DESCRIPTOR_BYTES: usize = 16;
const MAX_VERTEX_BUFFERS: usize = 32;
const GLOBAL_TABLE_BYTES: usize = 256;
/// Room for the most parameters of the most vertices in a subgroup, after a subgroup that is not ours.
const RING_BYTES: usize = super::vertices::RING_START + 256 * 32 * 16;
pub(super) const RING_NAME: &str = "the attribute ring";
/// A dword format, and channels in their own order: before GFX10, and from it on.
const FORMATS: [u64; 2] = [0x2_7fac, 0x1_6fac];

/// The corners of the triangle that a scene with no vertices has: for the first attribute, and for any other.
const CORNERS: [[[f32; 4]; 3]; 2] = [
    [[0.0, -0.75, 0.0, 1.0], [-0.75, 0.75, 0.0, 1.0], [0.75, 0.75, 0.0, 1.0]],
    [[1.0, 0.0, 0.0, 1.0], [0.0, 1.0, 0.0, 1.0], [0.0, 0.0, 1.0, 1.0]],
];

/// The addresses of the driver's tables, and the draw's vertices.
pub(super) struct Tables {
    pub global: u64,
    pub vertex_buffers: u64,
    /// The region that is the attribute ring.
    pub ring: usize,
    /// How many vertices are counted if there are no indices.
    pub vertex_count: u32,
}

/// Loads the code object as the first region. The tables follow it there, since shaders take the high half of their
/// addresses from the program counter.
pub(super) fn set_up(
    image: &[u8],
    target: Target,
    attributes: &[VertexAttribute],
    scene: &Scene,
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
    let generation = target.processor.generation();
    let scratch = Descriptor::for_scratch(SCRATCH_BASE, target.wave.lanes() as usize, generation);
    describe(memory, global + pal::SCRATCH_DESCRIPTOR as usize, scratch);

    let (ring, size) = (memory.regions.len(), if target.has(Feature::PrimitiveShaders) { RING_BYTES } else { 0 });
    let start =
        memory.add(Region { name: RING_NAME.into(), bytes: Bytes::undefined(size), writable: true, argument: None })?;
    let (in_sixteens, by_32_vertices) = (3 << 30, 2 << 21);
    let words = [start, start >> 32 | in_sixteens, ones(32), FORMATS[1] | by_32_vertices];
    describe(memory, global + pal::ATTRIBUTE_RING_DESCRIPTOR as usize, words);

    let mut by_binding = BTreeMap::<u32, Vec<&VertexAttribute>>::new();
    attributes.iter().for_each(|attribute| by_binding.entry(attribute.binding).or_default().push(attribute));
    let mut fewest_vertices = None;
    for (binding, held) in by_binding {
        let &VertexAttribute { location, stride, per_instance, .. } = held[0];
        let given = scene.vertex_buffers.iter().find(|(other, _)| *other == binding).map(|(_, bytes)| bytes.clone());
        let bytes =
            given.or_else(|| triangle(&held, attributes[0].location).filter(|_| scene.vertex_buffers.is_empty()));
        let bytes = bytes.filter(|_| (binding as usize) < MAX_VERTEX_BUFFERS).ok_or_else(|| {
            fault!(Job, "the scene has no vertex buffer at binding {binding}, for the attribute at location {location}")
        })?;
        let end = held
            .iter()
            .map(|it| u64::from(it.offset) + u64::from(format(it).map_or(0, TexelFormat::size)))
            .max()
            .unwrap_or(0);
        let room = (bytes.len() as u64).checked_sub(end);
        let elements = room.map_or(0, |room| room.checked_div(stride.into()).map_or(ones(32), |more| more + 1));
        let (needed, what) = match per_instance {
            true => (u64::from(scene.first_instance) + u64::from(scene.instance_count), "instances"),
            false => {
                let last =
                    scene.indices.as_ref().map(|indices| indices.iter().max().map_or(0, |&last| u64::from(last) + 1));
                (u64::from(scene.first_vertex) + last.or(scene.vertex_count.map(u64::from)).unwrap_or(1), "vertices")
            }
        };
        if needed > elements {
            return Err(fault!(
                Job,
                "the vertex buffer at binding {binding} holds {elements} {what}, and the draw needs {needed}"
            ));
        } else if !per_instance && stride > 0 {
            fewest_vertices = Some(fewest_vertices.unwrap_or(u32::MAX).min(elements as u32 - scene.first_vertex));
        }
        // GFX8 counts bytes even where there is a stride.
        let records = if stride == 0 || generation == Generation::Gfx8 { bytes.len() as u64 } else { elements };
        let range_check = if stride == 0 { 3 << 28 } else { 1 << 28 };
        let kind = if generation < Generation::Gfx10 {
            FORMATS[0]
        } else {
            FORMATS[1] | u64::from(generation == Generation::Gfx10) << 24 | range_check
        };
        let start = memory.add_constant(format!("the vertex buffer at binding {binding}"), Bytes::known(bytes))?;
        describe(
            memory,
            buffers + binding as usize * DESCRIPTOR_BYTES,
            [start, start >> 32 | u64::from(stride) << 16, records, kind],
        );
    }
    let vertex_count = scene.vertex_count.or(fewest_vertices).unwrap_or(3);
    Ok(Tables { global: base + global as u64, vertex_buffers: base + buffers as u64, ring, vertex_count })
}

fn format(attribute: &VertexAttribute) -> Option<TexelFormat> {
    attribute.format.parse().ok()
}

/// A buffer with the three corners, if it holds nothing but f32 values for each vertex.
fn triangle(attributes: &[&VertexAttribute], first_location: u32) -> Option<Vec<u8>> {
    let stride = u16::try_from(attributes[0].stride).ok()? as usize;
    let mut bytes = vec![0; 3 * stride];
    for attribute in attributes {
        let format = format(attribute)
            .filter(|it| (it.numeric(), it.bits()) == (Numeric::Sfloat, 32) && !attribute.per_instance)?;
        for (vertex, corner) in CORNERS[usize::from(attribute.location != first_location)].iter().enumerate() {
            let (at, size) = (vertex * stride + attribute.offset as usize, format.size() as usize);
            bytes.get_mut(at..at + size)?.copy_from_slice(&corner.map(f32::to_le_bytes).as_flattened()[..size]);
        }
    }
    Some(bytes)
}
