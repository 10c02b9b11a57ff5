//! The image instructions. Their names are regular, so they are read, not listed.

use opsmith_isa::{Feature, Half, Role};
use opsmith_job::{Dimension, Numeric};

use super::channels::Channels;
use super::image_address::{Address, Part, Parts};
use super::transfer::{self, Kind};
use super::{Location, load, store};
use crate::alu::{Function, Lane, unsupported};
use crate::descriptors::{self, Shape};
use crate::error::{Result, fault};
use crate::kernel::Kernel;
use crate::machine::Context;
use crate::operand::Operands;
use crate::texture::{Lookup, Surface, Texture, onto_face};
use crate::value::{Lanes, MAX_LANES, Value, float, ones, signed};
use crate::waits::Queue;
use crate::wave::{Place, Wave};

/// A cube's slice is its face plus so many times its layer, where it is a float.
const CUBE_LAYER_STEP: i32 = 8;

#[derive(Debug, Clone, Copy)]
enum Action {
    Load,
    /// This channel of four samples.
    LoadSamples(usize),
    Store,
    /// On so many dwords.
    Atomic(Function, usize),
    Size,
    Sample,
    Gather(usize),
    Lod,
}

#[derive(Debug)]
pub(crate) struct Image {
    action: Action,
    image: Place,
    sampler: Place,
    /// An instruction that does not state the shape states only whether there are slices.
    shape: Option<Shape>,
    has_slices: bool,
    unnormalized: bool,
    address: Address,
    channels: Channels,
}

/// An image, and the region and the offset at which it starts.
struct Bound {
    surface: Surface,
    region: usize,
    start: usize,
}

impl Image {
    pub(crate) fn prepare(operands: &mut Operands) -> Result<Self> {
        let (inst, target) = (operands.inst, operands.kernel.target);
        let (words, mask) = (inst.opcode.name().split('_').collect::<Vec<_>>(), inst.imm(Role::Dmask) as u64);
        let channel = mask.trailing_zeros() as usize & 3;
        let (action, suffixes): (_, &[&str]) = match &words[1..] {
            ["load", rest @ ..] => (Action::Load, rest),
            ["store", rest @ ..] => (Action::Store, rest),
            ["sample", rest @ ..] => (Action::Sample, rest),
            ["gather4", rest @ ..] => (Action::Gather(channel), rest),
            ["msaa", "load"] => (Action::LoadSamples(channel), &[]),
            ["get", "resinfo"] => (Action::Size, &["mip"]),
            ["get", "lod"] => (Action::Lod, &[]),
            ["atomic", rest @ ..] => {
                if !matches!((mask, rest.concat().ends_with("cmpswap")), (0b1, false) | (0b11, _) | (0b1111, true)) {
                    return Err(fault!(Object, "this atomic cannot have the `dmask` {mask:#x}"));
                }
                let name = rest.join("_").replace("_flt", "_f32");
                let dwords = (mask.count_ones() as usize >> usize::from(name.ends_with("cmpswap"))).max(1);
                match transfer::atomic(&if dwords > 1 { name + "_x2" } else { name }) {
                    Some((Kind::Atomic(function), _)) => (Action::Atomic(function, dwords), &[]),
                    _ => return Err(unsupported(&inst)),
                }
            }
            _ => return Err(unsupported(&inst)),
        };
        let address = Address::prepare(operands, suffixes)?.ok_or_else(|| unsupported(&inst))?;
        let unnormalized = inst.flag(Role::Unorm);
        if inst.flag(Role::Lwe) {
            return Err(fault!(Unsupported, "the `lwe` modifier is not simulated"));
        } else if matches!(action, Action::Store | Action::Atomic(..))
            && !unnormalized
            && target.has(Feature::ImageStoresNeedUnorm)
        {
            return Err(fault!(Object, "a store or an atomic needs `unorm`"));
        }
        let mask = if matches!(action, Action::Gather(_) | Action::LoadSamples(_)) { 0xF } else { mask };
        Ok(Self {
            action,
            image: operands.read(Role::Srsrc)?,
            sampler: operands.read(Role::Ssamp)?,
            shape: target.has(Feature::ImageDim).then(|| Shape::of_dim(inst.imm(Role::Dim) as u64)).transpose()?,
            has_slices: inst.flag(Role::Da),
            unnormalized,
            address,
            channels: Channels::prepare(operands, mask, inst.flag(Role::D16).then_some(Half::Low))?,
        })
    }

    fn has_sampler(&self) -> bool {
        matches!(self.action, Action::Sample | Action::Gather(_) | Action::Lod)
    }

    pub(crate) fn run(&self, wave: &mut Wave, context: &mut Context) -> Result {
        let kernel = context.kernel;
        if wave.exec() != 0 {
            let words = descriptors::read(wave, self.image, kernel.target, "the image descriptor")?;
            let (surface, shape, address) = descriptors::surface(&words)?;
            let (region, start) = context.memory.locate(address, surface.bytes().try_into().unwrap_or(u32::MAX))?;
            let stated = self.stated(shape, &context.memory.regions[region].name)?;
            let (bound, parts) = (Bound { surface, region, start }, self.address.parts(stated, wave, kernel)?);
            if self.has_sampler() {
                self.filter(&bound, &parts, wave, context)?;
            } else {
                for lane in Lanes(wave.exec()) {
                    self.access(&bound, &parts, lane, wave, context).map_err(|fault| fault.in_lane(lane))?;
                }
            }
        }
        let is_sample = self.has_sampler()
            || matches!(self.action, Action::LoadSamples(_)) && kernel.target.has(Feature::MsaaLoadAsSample);
        self.channels.count(wave, context, |wave| match is_sample {
            true => wave.waits.issue_sample(kernel),
            false => wave.waits.issue(Queue::Vector, kernel),
        })
    }

    /// The shape that the address is for, which must suit the descriptor's.
    fn stated(&self, actual: Shape, name: &str) -> Result<Option<Shape>> {
        let has_slices = self.has_slices && actual.dimension != Dimension::D3;
        let stated = self.shape.unwrap_or(Shape { has_slices, ..actual });
        let flat = |shape: Shape| match shape.dimension {
            Dimension::Cube => Shape { dimension: Dimension::D2, ..shape },
            _ => shape,
        };
        let suits = match self.action {
            Action::Size => return Ok(None),
            Action::Lod => flat(stated).dimension == flat(actual).dimension,
            Action::Sample | Action::Gather(_) => stated == actual,
            _ => flat(stated) == flat(actual),
        };
        match self.shape {
            _ if actual.has_samples && self.has_sampler() => {
                Err(fault!(Memory, "{name} is {actual}, which cannot be sampled"))
            }
            _ if suits => Ok(Some(stated)),
            Some(_) => Err(fault!(Memory, "the instruction is for {stated}, and {name} is {actual}")),
            None => Err(fault!(Memory, "`da` must be set for arrays and cubes alone, and {name} is {actual}")),
        }
    }

    /// Does one lane's work, for an instruction that has no sampler. Outside the image it reads zeros.
    fn access(&self, bound: &Bound, parts: &Parts, lane: usize, wave: &mut Wave, context: &mut Context) -> Result {
        let (&Bound { ref surface, region, start }, format) = (bound, &bound.surface.format);
        let [x, y, z] = parts.point;
        let values = [x, y, z.or(parts.slice), parts.level, parts.sample];
        let values = values.map(|part| part.map_or(Value::ZERO, |part| part.integer(wave, lane)));
        let [x, y, slice, level, sample] = values.map(|value| value.bits as u32);
        let offset = |sample| surface.offset([x, y, slice], level, sample).map(|offset| start + offset);
        let texel = |sample| match offset(sample) {
            Some(at) => format.load(&context.memory.regions[region].bytes, at),
            None => format.select([Value::ZERO; 4]),
        };
        let unknown = values.iter().find(|value| value.undefined != 0);
        let (channels, numeric) = match self.action {
            Action::Store | Action::Atomic(..) if let Some(value) = unknown => {
                return value.defined("a coordinate").map(drop);
            }
            Action::Store => {
                return offset(sample)
                    .map_or(Ok(()), |at| self.channels.store(wave, lane, format, (region, at), context));
            }
            Action::Atomic(_, dwords) if format.size() as usize != 4 * dwords => {
                return Err(fault!(Memory, "the atomic is on {} bytes, and a texel has {}", 4 * dwords, format.size()));
            }
            Action::Atomic(function, dwords) => {
                let location = offset(sample).map_or(Location::Nowhere, |at| Location::Global { region, at });
                let (old, all) = (load(location, 0, format.size(), wave, context), self.channels.data);
                let [data, second] =
                    [0, all.dwords().min(2 * dwords) - dwords].map(|at| wave.read(all.part(at, dwords), lane));
                let (new, _) = Lane::new(function, wave.mode, context.nudge).evaluate(old, data, second, Value::ZERO);
                wave.write(self.channels.result.part(0, dwords), lane, old);
                return store(location, 0, format.size(), new, wave, context);
            }
            _ if unknown.is_some() => ([Value::UNDEFINED; 4], format.numeric),
            Action::Size => {
                let [width, height, slices] = if level < surface.levels() { surface.extent(level) } else { [0; 3] };
                let height = if surface.dimension == Dimension::D1 { slices } else { height };
                ([width, height, slices, surface.levels()].map(|it| Value::known(it.into())), Numeric::Uint)
            }
            Action::LoadSamples(channel) => {
                ([0, 1, 2, 3].map(|step| texel(sample & !3 | step)[channel]), format.numeric)
            }
            _ => (texel(sample), format.numeric),
        };
        self.channels.write(wave, lane, channels, numeric);
        Ok(())
    }

    fn filter(&self, bound: &Bound, parts: &Parts, wave: &mut Wave, context: &Context) -> Result {
        let (kernel, surface) = (context.kernel, &bound.surface);
        let mut sampler =
            descriptors::sampler(&descriptors::read(wave, self.sampler, kernel.target, "the sampler descriptor")?)?;
        sampler.unnormalized |= self.unnormalized;
        let texture =
            Texture { surface, sampler, bytes: &context.memory.regions[bound.region].bytes, start: bound.start };
        // A result may overwrite the coordinates that the rest of its quad needs.
        let mut results = [[Value::UNDEFINED; 4]; MAX_LANES];
        for lane in Lanes(wave.exec()) {
            let mut reader = Reader { wave, kernel, surface, parts, undefined: 0 };
            let lookup = self.lookup(&texture, &mut reader, lane);
            results[lane] = match self.action {
                _ if reader.undefined != 0 => continue,
                Action::Gather(channel) => self.gather(&texture, lookup, channel, kernel),
                Action::Lod => [texture.level(&lookup), lookup.lod + sampler.lod_bias, 0.0, 0.0].map(Value::from_f32),
                _ => texture.sample(&lookup),
            };
        }
        let numeric = if matches!(self.action, Action::Lod) { Numeric::Sfloat } else { surface.format.numeric };
        Lanes(wave.exec()).for_each(|lane| self.channels.write(wave, lane, results[lane], numeric));
        Ok(())
    }

    fn lookup(&self, texture: &Texture, reader: &mut Reader, lane: usize) -> Lookup {
        let (parts, mut lookup) = (reader.parts, reader.place(lane));
        let offsets = parts.offset.map_or(Value::ZERO, |part| part.integer(reader.wave, lane));
        for (axis, offset) in lookup.offset.iter_mut().enumerate().take(texture.surface.axes()) {
            *offset = signed(reader.note(offsets.field(8 * axis as u32, 6)).bits, 6) as i32;
        }
        lookup.reference = parts.reference.map(|_| reader.float(parts.reference, lane));
        lookup.min_lod = reader.float(parts.clamp, lane);
        lookup.lod = reader.float(parts.bias, lane)
            + match parts.gradients {
                Some(all) => texture.lod_of(all.map(|change| change.map(|part| reader.float(part, lane)))),
                None if parts.level.is_some() || self.address.level_zero => reader.float(parts.level, lane),
                None if texture.needs_lod() || matches!(self.action, Action::Lod) => {
                    texture.lod_of(reader.changes(lane))
                }
                None => 0.0,
            };
        lookup
    }

    fn gather(&self, texture: &Texture, mut lookup: Lookup, channel: usize, kernel: &Kernel) -> [Value; 4] {
        let level = if self.address.level_zero { 0 } else { texture.level(&lookup) as u32 };
        if texture.surface.format.numeric.is_integer() && kernel.target.has(Feature::IntegerGatherOffset) {
            let extent = if texture.sampler.unnormalized { [1; 3] } else { texture.surface.extent(level) };
            lookup.point = [0, 1, 2].map(|axis| lookup.point[axis] + 0.5 / extent[axis] as f32);
        }
        texture.gather(&lookup, level, channel)
    }
}

/// Reads the floats of an address, and notes if any is undefined.
struct Reader<'a> {
    wave: &'a Wave,
    kernel: &'a Kernel,
    surface: &'a Surface,
    parts: &'a Parts,
    undefined: u64,
}

impl Reader<'_> {
    fn note(&mut self, value: Value) -> Value {
        self.undefined |= value.undefined & ones(32);
        value
    }

    fn float(&mut self, part: Option<Part>, lane: usize) -> f32 {
        part.map_or(0.0, |part| float(self.note(part.float(self.wave, lane))))
    }

    fn point(&mut self, lane: usize) -> [f32; 3] {
        // A cube's face spans 1 to 2.
        let start = f32::from(self.surface.dimension == Dimension::Cube);
        self.parts.point.map(|part| self.float(part, lane) - start)
    }

    /// A lane's point, layer and face.
    fn place(&mut self, lane: usize) -> Lookup {
        let (point, mut slice) = (self.point(lane), self.float(self.parts.slice, lane).floor() as i32);
        if self.surface.dimension != Dimension::Cube {
            return Lookup { point, layer: slice.max(0) as u32, ..Lookup::default() };
        } else if self.kernel.target.has(Feature::CubeFaceClamp) {
            slice = slice.max(0);
        }
        let (layer, face) =
            ((slice / CUBE_LAYER_STEP).max(0) as u32, slice.rem_euclid(CUBE_LAYER_STEP).min(5) as usize);
        Lookup { point, layer, face, ..Lookup::default() }
    }

    /// How the point changes across and down a lane's quad, from its first lane. EXEC has no say.
    fn changes(&mut self, lane: usize) -> [[f32; 3]; 2] {
        let [first, across, down] = [0, 1, 2].map(|step| match self.surface.dimension {
            Dimension::Cube => {
                let (own, other) = (self.place(lane).face, self.place(lane & !3 | step));
                let [s, t] = onto_face([other.point[0], other.point[1]], other.face, own);
                [s, t, 0.0]
            }
            _ => self.point(lane & !3 | step),
        });
        [across, down].map(|other| [0, 1, 2].map(|axis| other[axis] - first[axis]))
    }
}
