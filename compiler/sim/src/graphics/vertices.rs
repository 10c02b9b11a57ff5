//! Shades a batch of vertices, and collects the exports.

use opsmith_isa::Feature;
use opsmith_isa::object::pal::{Registers, Setting, Stage, export};

use super::instructions::Exported;
use super::stage::{Runner, check_last, set_sgpr};
use crate::error::{Result, fault};
use crate::raster::{Batch, Vertex};
use crate::value::{Bytes, Lanes, Value, float, ones};
use crate::wave::{Place, Wave};

/// The subgroup's offset in the attribute ring. It is not 0, so that leaving it out shows.
pub(super) const RING_START: usize = 3 << 9;
/// The vertices whose parameters lie side by side in the ring.
const RING_RUN: usize = 32;

/// The most vertices and primitives that fit in a subgroup, or else a wave.
pub(super) fn batch_limits(runner: &Runner, registers: &Registers) -> [usize; 2] {
    [Setting::SubgroupVertices, Setting::SubgroupPrimitives].map(|setting| match runner.stage {
        Stage::Primitive => registers.get(setting).clamp(3, 256) as usize,
        _ => runner.lanes(),
    })
}

impl Batch {
    /// Runs the vertex stage. A primitive shader's own exports then say what the primitives are.
    pub(super) fn shade(&mut self, runner: &mut Runner, registers: &Registers, ring: usize) -> Result<Vec<Vertex>> {
        let parameters = if registers.get(Setting::NoParameters) != 0 {
            0
        } else {
            registers.get(Setting::LastParameter) as usize + 1
        };
        let mut vertices =
            vec![Vertex { parameters: vec![[Value::UNDEFINED; 4]; parameters], ..Vertex::default() }; self.ids.len()];
        let (lanes, is_subgroup) = (runner.lanes(), runner.stage == Stage::Primitive);
        let threads = if is_subgroup { self.ids.len().max(self.primitives.len()) } else { self.ids.len() };
        for first in (0..threads).step_by(lanes) {
            let wave = self.start(runner, registers, first)?;
            let describe = |lane: usize| {
                self.ids
                    .get(first + lane)
                    .map_or("a primitive".to_owned(), |[it, of]| format!("vertex {it} of instance {of}"))
            };
            let exports = runner.run(wave, describe)?;
            let own = vertices.get_mut(first..).unwrap_or_default();
            let own_count = own.len().min(lanes);
            collect(&exports, &mut own[..own_count], registers, is_subgroup)?;
            if is_subgroup {
                self.collect_primitives(&exports, runner, first)?;
            }
        }
        if is_subgroup {
            let bytes = &mut runner.machine.context.memory.regions[ring].bytes;
            for (index, vertex) in vertices.iter_mut().enumerate() {
                for (number, parameter) in vertex.parameters.iter_mut().enumerate() {
                    let at = RING_START + 16 * ((index / RING_RUN * parameters + number) * RING_RUN + index % RING_RUN);
                    *parameter = [0, 4, 8, 12].map(|channel| bytes.load(at + channel, 4));
                }
            }
            *bytes = Bytes::undefined(bytes.len());
        }
        Ok(vertices)
    }

    fn start(&self, runner: &mut Runner, registers: &Registers, first: usize) -> Result<Wave> {
        let (lanes, target, is_subgroup) =
            (runner.lanes(), runner.machine.context.kernel.target, runner.stage == Stage::Primitive);
        let [vertices, primitives] =
            [self.ids.len(), self.primitives.len()].map(|count| count.saturating_sub(first).min(lanes));
        let (index, instance) = match () {
            _ if is_subgroup && target.has(Feature::PackedPrimitiveInputs) => (3, 4),
            _ if is_subgroup => (5, 8),
            _ => (0, if target.has(Feature::LateInstanceId) { 3 } else { 1 }),
        };
        let last =
            index + registers.get(if is_subgroup { Setting::GsLastInput } else { Setting::VsLastInput }) as usize;
        // A primitive shader must set EXEC itself.
        let mut wave = runner.start(if is_subgroup { 1 } else { ones(vertices as u32) }, last + 1)?;
        let mut set = |index: usize, lane: usize, bits: u64| {
            wave.write(Place::Vector { index, dwords: 1 }, lane, Value::known(bits))
        };
        for lane in 0..vertices {
            let registers =
                [index, instance].into_iter().zip(self.ids[first + lane]).filter(|&(register, _)| register <= last);
            registers.for_each(|(register, id)| set(register, lane, id.into()));
        }
        if is_subgroup {
            for lane in 0..primitives {
                set(
                    0,
                    lane,
                    self.primitives[first + lane]
                        .iter()
                        .rfold(0, |all, &corner| all << index_bits(runner) | corner as u64),
                );
            }
            let waves = self.ids.len().max(self.primitives.len()).div_ceil(lanes);
            set_sgpr(&mut wave, 2, Value::known((self.ids.len() << 12 | self.primitives.len() << 22) as u64));
            set_sgpr(
                &mut wave,
                3,
                Value::known((vertices | primitives << 8 | (first / lanes) << 24 | waves << 28) as u64),
            );
            set_sgpr(&mut wave, 5, Value::UNDEFINED.with_field(0, 15, Value::known(RING_START as u64 >> 9)));
        }
        Ok(wave)
    }

    fn collect_primitives(&mut self, exports: &[Exported], runner: &Runner, first: usize) -> Result {
        let exported = exports.iter().find(|it| it.target == export::PRIMITIVE && it.is_last);
        for (lane, primitive) in self.primitives.iter_mut().skip(first).take(runner.lanes()).enumerate() {
            let exported = exported
                .filter(|it| it.lanes >> lane & 1 != 0)
                .ok_or_else(|| fault!(Trap, "a primitive was not exported as `done`"))?;
            let (packed, bits) = (exported.data[lane][0].defined("an exported primitive")?, index_bits(runner));
            *primitive = [0, 1, 2].map(|corner| (packed >> (bits * corner) & ones(bits - 1)) as usize);
            if primitive.iter().any(|&corner| corner >= self.ids.len()) {
                return Err(fault!(Trap, "an exported primitive names a vertex that its subgroup lacks"));
            }
        }
        Ok(())
    }
}

/// The bits that a vertex's index and its edge flag take in a packed primitive.
fn index_bits(runner: &Runner) -> u32 {
    if runner.machine.context.kernel.target.has(Feature::PackedPrimitiveInputs) { 9 } else { 10 }
}

/// Hands one wave's exports to its vertices.
fn collect(exports: &[Exported], vertices: &mut [Vertex], registers: &Registers, is_subgroup: bool) -> Result {
    let is_position = |it: &&Exported| (export::POSITION..export::PRIMITIVE).contains(&it.target);
    if vertices.is_empty() {
        return Ok(());
    }
    check_last(exports.iter().filter(is_position), "positions")?;
    let present = [
        1,
        registers.get(Setting::HasExtras),
        registers.get(Setting::HasDistances),
        registers.element(Setting::HasDistances, 1),
    ];
    let vectors: Vec<_> = (0..4).filter(|&vector| present[vector] != 0).collect();
    let formats = (0..4).filter(|&index| registers.element(Setting::PositionFormat, index) != 0).count();
    if formats != vectors.len() || exports.iter().filter(is_position).count() != formats {
        return Err(fault!(Object, "the position exports, their formats and PA_CL_VS_OUT_CNTL disagree in number"));
    }
    for exported in exports.iter().filter(|it| !(is_subgroup && it.target == export::PRIMITIVE)) {
        if exported.lanes != ones(vertices.len() as u32) {
            return Err(fault!(
                Trap,
                "the export to target {} is not for exactly the wave's vertices",
                exported.target
            ));
        }
        let vector = vectors.get(exported.target.wrapping_sub(export::POSITION) as usize);
        for lane in Lanes(exported.lanes) {
            let (vertex, data) = (&mut vertices[lane], exported.data[lane]);
            let parameter = vertex.parameters.get_mut(exported.target.wrapping_sub(export::PARAMETER) as usize);
            match (vector, parameter) {
                (Some(0), _) => {
                    data.iter().try_for_each(|channel| channel.defined("a vertex's position").map(drop))?;
                    vertex.position = data.map(float);
                }
                (Some(1), _) => vertex.point_size = float(data[0]),
                (Some(vector), _) => vertex.distances[4 * (vector - 2)..][..4].copy_from_slice(&data.map(float)),
                (None, Some(parameter)) if !is_subgroup => *parameter = data,
                _ => {
                    return Err(fault!(
                        Object,
                        "the registers make no room for the export to target {}",
                        exported.target
                    ));
                }
            }
        }
    }
    Ok(())
}
