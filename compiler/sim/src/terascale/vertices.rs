//! Shades a wave of vertices, and collects the exports.

use opsmith_isa::terascale::{Export, Setting};

use super::bindings::Memory;
use super::machine::Machine;
use super::masks::Masks;
use crate::error::{Result, fault};
use crate::raster::Vertex;
use crate::value::{Value, float, ones};

/// Each of `ids` is a vertex's index and its instance, without the draw's bases.
pub(super) fn shade(
    machine: &mut Machine,
    ids: &[[u32; 2]],
    first_vertex: u32,
    memory: &mut Memory,
) -> Result<Vec<Vertex>> {
    let (shader, lanes) = (machine.shader, ones(ids.len() as u32));
    let mut wave = machine.start_wave(Masks::new(lanes, lanes), 1)?;
    for (lane, &[index, instance]) in ids.iter().enumerate() {
        let [index, instance] = [index.wrapping_add(first_vertex), instance].map(|id| Value::known(id.into()));
        wave.set(0, lane, [index, Value::UNDEFINED, Value::UNDEFINED, instance]);
    }
    machine.finish(&mut wave, memory, |lane| {
        ids.get(lane)
            .map_or("no vertex".to_owned(), |[index, instance]| format!("vertex {index} of instance {instance}"))
    })?;

    // The vectors that are enabled follow the position with no gaps.
    let optional = [Setting::MiscVector, Setting::Distances0, Setting::Distances1];
    let vectors: Vec<_> = optional.into_iter().filter(|&setting| shader.get(setting) != 0).collect();
    let parameters = shader.get(Setting::LastParameter) as usize + 1;
    if wave.exports.keys().filter(|place| matches!(place, Export::Position(_))).count() != 1 + vectors.len() {
        return Err(fault!(Object, "the position exports and PA_CL_VS_OUT_CNTL disagree in number"));
    }
    let mut vertices =
        vec![Vertex { parameters: vec![[Value::UNDEFINED; 4]; parameters], ..Vertex::default() }; ids.len()];
    for (&place, exported) in &wave.exports {
        if exported.lanes != lanes {
            return Err(fault!(Trap, "the export to {place:?} is not for all of the wave's vertices"));
        }
        for (lane, vertex) in vertices.iter_mut().enumerate() {
            let data = exported.channels.each_ref().map(|channel| channel[lane]);
            match place {
                Export::Position(0) => {
                    data.iter().try_for_each(|channel| channel.defined("a vertex's position").map(drop))?;
                    vertex.position = data.map(float);
                }
                Export::Position(number) if let Some(vector) = vectors.get(usize::from(number) - 1) => match vector {
                    Setting::MiscVector => vertex.point_size = float(data[0]),
                    Setting::Distances0 => vertex.distances[..4].copy_from_slice(&data.map(float)),
                    _ => vertex.distances[4..].copy_from_slice(&data.map(float)),
                },
                Export::Parameter(number) if let Some(own) = vertex.parameters.get_mut(usize::from(number)) => {
                    *own = data
                }
                _ => return Err(fault!(Object, "the registers make no room for the export to {place:?}")),
            }
        }
    }
    Ok(vertices)
}
