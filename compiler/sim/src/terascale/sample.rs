//! The fetches that go to the texture unit: what their four coordinates mean.

use opsmith_isa::terascale::{Feature, Field, Inst, Opcode, Slot};
use opsmith_job::Dimension;

use super::bindings::Memory;
use super::fetch::Fetched;
use super::machine::{Machine, refuse_fields, selects};
use super::operations::derived;
use super::wave::{UNDEFINED, Wave};
use crate::error::{Result, fault};
use crate::texture::{Lookup, Surface, Texture, onto_face};
use crate::value::{Bytes, Column, Lanes, Value, float};

/// In z, the layers of a cube array are so many faces apart.
const FACES_APART: i32 = 8;
/// The steps of `lod_bias` in one level.
const BIAS_STEPS: f32 = 16.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Request {
    /// Across or down.
    GetGradients(usize),
    SetGradients(usize),
    Size,
    Samples,
    Load,
    Lod,
    /// With a comparison or not.
    Sample(Level, bool),
    Gather(bool),
}

/// Where the level of detail comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    Quad,
    /// The quad's, and w.
    Biased,
    /// w.
    Given,
    Zero,
    Gradients,
}

impl Request {
    pub(super) fn of(opcode: Opcode) -> Option<Self> {
        use Opcode::*;
        Some(match opcode {
            GetGradientsH | GetGradientsV => Self::GetGradients((opcode == GetGradientsV).into()),
            SetGradientsH | SetGradientsV => Self::SetGradients((opcode == SetGradientsV).into()),
            GetTextureResinfo => Self::Size,
            GetNumberOfSamples => Self::Samples,
            Ld => Self::Load,
            GetLod => Self::Lod,
            Sample | SampleC => Self::Sample(Level::Quad, opcode == SampleC),
            SampleLb | SampleCLb => Self::Sample(Level::Biased, opcode == SampleCLb),
            SampleL | SampleCL => Self::Sample(Level::Given, opcode == SampleCL),
            SampleLz | SampleCLz => Self::Sample(Level::Zero, opcode == SampleCLz),
            SampleG | SampleCG => Self::Sample(Level::Gradients, opcode == SampleCG),
            Gather4 | Gather4C => Self::Gather(opcode == Gather4C),
            _ => return None,
        })
    }
}

impl Machine<'_> {
    pub(super) fn sample(
        &self,
        request: Request,
        inst: &Inst,
        lanes: u64,
        wave: &mut Wave,
        memory: &Memory,
    ) -> Result<Fetched> {
        let sources = wave.swizzled(inst.get(Field::SrcGpr) as usize, selects(inst, Field::SrcSel));
        let mut fetched = Fetched::new();
        if let Request::GetGradients(axis) = request {
            for lane in Lanes(lanes) {
                // A fine derivative stays in the lane's own row or column.
                let from = if inst.is(Field::InstMod) { lane & !(1 << axis) } else { lane & !3 };
                let change = |ends @ [from, to]: [Value; 2]| derived(self.mode.give(float(to) - float(from)), &ends);
                fetched.set(lane, sources.each_ref().map(|column| change([column[from], column[from | 1 << axis]])));
            }
            return Ok(fetched);
        } else if !matches!(request, Request::Gather(_)) {
            refuse_fields(inst, &[Field::InstMod])?;
        }
        if let Request::SetGradients(axis) = request {
            wave.gradients[axis] = Some(Box::new(sources));
            return Ok(fetched);
        }
        let (surface, region) = self.bindings.slots.texture(Slot::Resource(inst.get(Field::Resource) as u8))?;
        let (bytes, offset) = (&memory.regions[region].bytes, offsets(inst, surface)?);
        if matches!(request, Request::Size | Request::Samples | Request::Load) {
            Lanes(lanes).for_each(|lane| {
                fetched.set(lane, unfiltered(request, surface, bytes, offset, sources.each_ref().map(|it| it[lane])))
            });
            return Ok(fetched);
        }
        let sampler = self.bindings.slots.sampler(Slot::Sampler(inst.get(Field::Sampler) as u8))?;
        let texture = Texture { surface, sampler, bytes, start: 0 };
        let gradients = wave.gradients.each_ref().map(|set| set.as_deref().unwrap_or(&[UNDEFINED; 4]));
        for lane in Lanes(lanes) {
            let mut reader = Reader { inst, surface, sources: &sources, undefined: 0 };
            let lookup = Lookup { offset, ..reader.lookup(request, &texture, gradients, lane) };
            let texel = match request {
                _ if reader.undefined != 0 => continue,
                Request::Gather(_) => {
                    let mut texels = texture.gather(&lookup, 0, inst.get(Field::InstMod) as usize);
                    texels[..3].rotate_right(self.processor.has(Feature::RotatedGather).into());
                    texels
                }
                // The manuals have these two the other way round, and Mesa this way.
                Request::Lod => [lookup.lod + sampler.lod_bias, texture.level(&lookup), 0.0, 0.0].map(Value::from_f32),
                _ => texture.sample(&lookup),
            };
            fetched.set(lane, texel);
        }
        Ok(fetched)
    }
}

fn offsets(inst: &Inst, surface: &Surface) -> Result<[i32; 3]> {
    let mut halves = [Field::OffsetX, Field::OffsetY, Field::OffsetZ].map(|field| inst.get(field));
    halves[surface.axes()..].fill(0);
    if halves.iter().any(|half| half % 2 != 0) {
        return Err(fault!(Unsupported, "offsets of half a texel are not simulated"));
    }
    Ok(halves.map(|half| half / 2))
}

/// What needs no sampler, and takes integers. A layer is always in z.
fn unfiltered(
    request: Request,
    surface: &Surface,
    bytes: &Bytes,
    offset: [i32; 3],
    [x, y, z, w]: [Value; 4],
) -> [Value; 4] {
    let integer = |number: u32| Value::known(number.into());
    let needed = |value: Value, extent: u32| if extent > 1 { value } else { Value::ZERO };
    match request {
        Request::Samples => [Value::UNDEFINED, Value::UNDEFINED, Value::UNDEFINED, integer(surface.samples)],
        Request::Size if x.undefined == 0 => {
            let [width, height, slices] = surface.extent(x.bits as u32).map(integer);
            // Drivers do not trust the count of a cube array's layers.
            let slices = if surface.dimension == Dimension::Cube { Value::UNDEFINED } else { slices };
            [width, height, slices, integer(surface.levels())]
        }
        Request::Load => {
            let [_, height, slices] = surface.extent(0);
            let (place, last) =
                ([x, needed(y, height), needed(z, slices)], needed(w, surface.samples * surface.levels()));
            if place.iter().chain([&last]).any(|value| value.undefined != 0) {
                return [Value::UNDEFINED; 4];
            }
            let place = [0, 1, 2].map(|axis| (place[axis].bits as u32).wrapping_add_signed(offset[axis]));
            let (level, sample) = if surface.samples > 1 { (0, last.bits as u32) } else { (last.bits as u32, 0) };
            let (format, at) = (&surface.format, surface.offset(place, level, sample));
            at.map_or(format.select([Value::ZERO; 4]), |at| format.load(bytes, at))
        }
        _ => [Value::UNDEFINED; 4],
    }
}

/// Reads the coordinates of a filtered fetch, and notes if any that counts is undefined.
struct Reader<'a> {
    inst: &'a Inst,
    surface: &'a Surface,
    sources: &'a [Column; 4],
    undefined: u64,
}

impl Reader<'_> {
    fn number(&mut self, value: Value) -> f32 {
        self.undefined |= value.undefined;
        float(value)
    }

    /// The size of the surface, in the unit that the instruction gives an axis.
    fn span(&self, axis: usize) -> f32 {
        if self.inst.get(Field::Normalized) >> axis & 1 != 0 { 1.0 } else { self.surface.extent(0)[axis] as f32 }
    }

    fn scaled(&mut self, columns: &[Column; 4], lane: usize) -> [f32; 3] {
        [0, 1, 2].map(
            |axis| if axis < self.surface.axes() { self.number(columns[axis][lane]) / self.span(axis) } else { 0.0 },
        )
    }

    fn place(&mut self, lane: usize) -> Lookup {
        let (mut lookup, slices) = (Lookup::default(), self.surface.extent(0)[2]);
        lookup.point = self.scaled(self.sources, lane);
        if self.surface.dimension == Dimension::Cube {
            // A face spans 1 to 2.
            lookup.point = [lookup.point[0] - 1.0, lookup.point[1] - 1.0, 0.0];
            let slice = (self.number(self.sources[2][lane]) as i32).max(0);
            (lookup.layer, lookup.face) = ((slice / FACES_APART) as u32, (slice % FACES_APART).min(5) as usize);
        } else if self.surface.dimension != Dimension::D3 && slices > 1 {
            lookup.layer = (self.number(self.sources[2][lane]) * (slices as f32 / self.span(2))) as u32;
        }
        lookup
    }

    /// How the point changes across and down a lane's quad, whether or not the others are active.
    fn changes(&mut self, lane: usize) -> [[f32; 3]; 2] {
        let face = self.place(lane).face;
        let [first, across, down] = [0, 1, 2].map(|step| {
            let Lookup { point: [s, t, r], face: own, .. } = self.place(lane & !3 | step);
            let [s, t] = onto_face([s, t], own, face);
            [s, t, r]
        });
        [across, down].map(|other| [0, 1, 2].map(|axis| other[axis] - first[axis]))
    }

    fn lookup(&mut self, request: Request, texture: &Texture, gradients: [&[Column; 4]; 2], lane: usize) -> Lookup {
        let (level, compares) = match request {
            Request::Sample(level, compares) => (level, compares),
            Request::Gather(compares) => (Level::Zero, compares),
            _ => (Level::Quad, false),
        };
        let (mut lookup, takes_w) = (self.place(lane), matches!(level, Level::Biased | Level::Given));
        // The manuals put both the reference and the level in w. Mesa moves the reference to z.
        lookup.reference = compares.then(|| self.number(self.sources[if takes_w { 2 } else { 3 }][lane]));
        let computed = match level {
            Level::Gradients => texture.lod_of(gradients.map(|columns| self.scaled(columns, lane))),
            Level::Quad | Level::Biased if texture.needs_lod() || request == Request::Lod => {
                texture.lod_of(self.changes(lane))
            }
            _ => 0.0,
        };
        let given = if takes_w { self.number(self.sources[3][lane]) } else { 0.0 };
        Lookup { lod: computed + given + self.inst.get(Field::LodBias) as f32 / BIAS_STEPS, ..lookup }
    }
}
