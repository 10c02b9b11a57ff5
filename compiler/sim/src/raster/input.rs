//! A scene's vertex buffers, checked against a pipeline's attributes, and its primitives.

use std::collections::BTreeMap;

use opsmith_job::{Numeric, Scene, TexelFormat, Topology};

use crate::error::{Result, fault};
use crate::value::ones;

pub(crate) const MAX_VERTEX_BUFFERS: usize = 32;

/// The corners of the triangle that a scene with no vertices has: for the first attribute, and for any other.
const CORNERS: [[[f32; 4]; 3]; 2] = [
    [[0.0, -0.75, 0.0, 1.0], [-0.75, 0.75, 0.0, 1.0], [0.75, 0.75, 0.0, 1.0]],
    [[1.0, 0.0, 0.0, 1.0], [0.0, 1.0, 0.0, 1.0], [0.0, 0.0, 1.0, 1.0]],
];

/// Where a vertex shader fetches an input.
#[derive(Clone, Copy)]
pub(crate) struct Attribute {
    pub location: u32,
    pub binding: u32,
    pub offset: u32,
    pub stride: u32,
    pub per_instance: bool,
    pub format: TexelFormat,
}

pub(crate) struct VertexBuffer {
    pub binding: u32,
    pub stride: u32,
    /// How many elements hold all of their attributes.
    pub elements: u64,
    pub bytes: Vec<u8>,
}

/// Primitives, and the vertices that they share.
#[derive(Default)]
pub(crate) struct Batch {
    /// Each vertex's index and instance, without the draw's bases.
    pub ids: Vec<[u32; 2]>,
    /// A point has one vertex thrice.
    pub primitives: Vec<[usize; 3]>,
}

pub(crate) struct Input<'a> {
    scene: &'a Scene,
    /// Those that the attributes use.
    pub buffers: Vec<VertexBuffer>,
    /// How many vertices are counted if there are no indices.
    vertex_count: u32,
}

impl<'a> Input<'a> {
    pub(crate) fn new(scene: &'a Scene, attributes: &[Attribute]) -> Result<Self> {
        let mut by_binding = BTreeMap::<u32, Vec<&Attribute>>::new();
        attributes.iter().for_each(|attribute| by_binding.entry(attribute.binding).or_default().push(attribute));
        let (mut buffers, mut fewest_vertices) = (Vec::new(), None);
        for (binding, held) in by_binding {
            let &Attribute { location, stride, per_instance, .. } = held[0];
            let given =
                scene.vertex_buffers.iter().find(|(other, _)| *other == binding).map(|(_, bytes)| bytes.clone());
            let bytes =
                given.or_else(|| triangle(&held, attributes[0].location).filter(|_| scene.vertex_buffers.is_empty()));
            let bytes = bytes.filter(|_| (binding as usize) < MAX_VERTEX_BUFFERS).ok_or_else(|| {
                fault!(
                    Job,
                    "the scene has no vertex buffer at binding {binding}, for the attribute at location {location}"
                )
            })?;
            let end = held.iter().map(|it| u64::from(it.offset) + u64::from(it.format.size())).max().unwrap_or(0);
            let room = (bytes.len() as u64).checked_sub(end);
            let elements = room.map_or(0, |room| room.checked_div(stride.into()).map_or(ones(32), |more| more + 1));
            let (needed, what) = match per_instance {
                true => (u64::from(scene.first_instance) + u64::from(scene.instance_count), "instances"),
                false => {
                    let last = scene
                        .indices
                        .as_ref()
                        .map(|indices| indices.iter().max().map_or(0, |&last| u64::from(last) + 1));
                    (
                        u64::from(scene.first_vertex) + last.or(scene.vertex_count.map(u64::from)).unwrap_or(1),
                        "vertices",
                    )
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
            buffers.push(VertexBuffer { binding, stride, elements, bytes });
        }
        Ok(Self { scene, buffers, vertex_count: scene.vertex_count.or(fewest_vertices).unwrap_or(3) })
    }

    /// The draw's primitives in order, in batches of at most so many vertices, at least 3, and primitives.
    pub(crate) fn batches(&self, [most_vertices, most_primitives]: [usize; 2]) -> impl Iterator<Item = Batch> {
        let mut primitives = primitives(self.scene, self.vertex_count);
        std::iter::from_fn(move || {
            let mut batch = Batch::default();
            while batch.ids.len() + 3 <= most_vertices
                && batch.primitives.len() < most_primitives
                && let Some(corners) = primitives.next()
            {
                let places = corners.map(|id| {
                    batch.ids.iter().rposition(|&known| known == id).unwrap_or_else(|| {
                        batch.ids.push(id);
                        batch.ids.len() - 1
                    })
                });
                batch.primitives.push(places);
            }
            (!batch.primitives.is_empty()).then_some(batch)
        })
    }
}

/// The vertices of each primitive of a draw, the provoking one first.
fn primitives(scene: &Scene, counted: u32) -> impl Iterator<Item = [[u32; 2]; 3]> {
    let count = scene.indices.as_ref().map_or(counted, |indices| indices.len() as u32);
    let (total, corners): (_, fn(u32) -> [u32; 3]) = match scene.topology {
        Topology::Points => (count, |n| [n; 3]),
        Topology::TriangleStrip => (count.saturating_sub(2), |n| [n, n + 1 + n % 2, n + 2 - n % 2]),
        _ => (count / 3, |n| [3 * n, 3 * n + 1, 3 * n + 2]),
    };
    let index = |place: u32| scene.indices.as_ref().map_or(place, |indices| indices[place as usize]);
    let instances = if total == 0 { 0 } else { scene.instance_count };
    (0..instances).flat_map(move |instance| (0..total).map(move |n| corners(n).map(|place| [index(place), instance])))
}

/// A buffer with the three corners, if it holds nothing but f32 values for each vertex.
fn triangle(attributes: &[&Attribute], first_location: u32) -> Option<Vec<u8>> {
    let stride = u16::try_from(attributes[0].stride).ok()? as usize;
    let mut bytes = vec![0; 3 * stride];
    for attribute in attributes {
        let format = Some(attribute.format)
            .filter(|it| (it.numeric(), it.bits()) == (Numeric::Sfloat, 32) && !attribute.per_instance)?;
        for (vertex, corner) in CORNERS[usize::from(attribute.location != first_location)].iter().enumerate() {
            let (at, size) = (vertex * stride + attribute.offset as usize, format.size() as usize);
            bytes.get_mut(at..at + size)?.copy_from_slice(&corner.map(f32::to_le_bytes).as_flattened()[..size]);
        }
    }
    Some(bytes)
}
