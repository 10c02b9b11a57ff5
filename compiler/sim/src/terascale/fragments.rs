//! Packs quads into waves, fills their inputs as the interpolator does, and hands their exports to the targets.

use std::rc::Rc;

use opsmith_isa::terascale::{Chan, Export, Feature, Setting, Shader};

use super::bindings::Memory;
use super::machine::Machine;
use super::masks::Masks;
use super::operations::derived;
use super::wave::{Wave, register};
use crate::error::{Result, fault};
use crate::raster::{Coefficients, Framebuffer, Quad, Shading, Shape, Spot, Vertex};
use crate::value::{Lanes, Value, float, ones};

/// What an input that no parameter matches holds, by `in_default`.
const DEFAULTS: [[f32; 4]; 4] = [[0.0; 4], [0.0, 0.0, 0.0, 1.0], [1.0, 1.0, 1.0, 0.0], [1.0; 4]];
/// The coefficients that a channel of a point's coordinates may be given: 0, 1, s or t.
const SPRITES: [[f32; 3]; 4] = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

/// How one input is made.
struct Input {
    /// The vertex shader's parameter with the same semantic.
    parameter: Option<usize>,
    default: [f32; 4],
    is_flat: bool,
    /// For each channel, its place in [`SPRITES`].
    sprite: Option<[u32; 4]>,
    /// Where the hardware interpolates it, before Evergreen.
    weighting: Weighting,
}

#[derive(Clone, Copy)]
struct Weighting {
    spot: Spot,
    is_linear: bool,
}

/// A vector that the hardware makes.
#[derive(Clone, Copy)]
enum Made {
    Position(Spot),
    /// With its face as a float, or as 0 or 1.
    Face(bool),
    FixedPosition,
}

pub(super) struct Fragments<'a> {
    pub machine: Machine<'a>,
    pub framebuffer: Framebuffer<'a>,
    shading: Shading,
    inputs: Vec<Input>,
    /// The pairs of barycentric coordinates that fill the first registers, from Evergreen on.
    pairs: Vec<Weighting>,
    /// Each with its register.
    made: Vec<(usize, Made)>,
    waiting: Vec<(Quad, Rc<[Coefficients]>)>,
}

/// A bit for each colour target that is written.
pub(super) fn targets(shader: &Shader) -> u64 {
    Lanes(shader.get(Setting::ColorMasks).into()).fold(0, |targets, bit| targets | 1 << (bit / 4))
}

fn spot(at_sample: bool, at_centroid: bool) -> Spot {
    match () {
        _ if at_sample => Spot::Sample,
        _ if at_centroid => Spot::Centroid,
        _ => Spot::Center,
    }
}

impl Weighting {
    /// The weights of the second and the third vertex.
    fn at(self, quad: &Quad, lane: usize) -> [f64; 2] {
        let weights = quad.shape.at(quad.place(lane, self.spot));
        let [i, j, whole] = weights.over_w;
        if self.is_linear { weights.linear } else { [i / whole, j / whole] }
    }
}

impl<'a> Fragments<'a> {
    pub(super) fn new(machine: Machine<'a>, vertex: &Shader, framebuffer: Framebuffer<'a>) -> Result<Self> {
        use Setting::*;
        let shader = machine.shader;
        let is_on = |setting| shader.get(setting) != 0;
        let input = |input: u32| {
            let (own, semantic) = (|setting| shader.get_nth(setting, input) != 0, shader.get_nth(InSemantic, input));
            let parameter =
                (0..=vertex.get(LastParameter)).position(|place| vertex.get_nth(OutSemantic, place) == semantic);
            let sprite = [SpriteX, SpriteY, SpriteZ, SpriteW].map(|setting| shader.get(setting));
            Input {
                parameter,
                default: DEFAULTS[shader.get_nth(InDefault, input) as usize],
                is_flat: own(InFlat) && is_on(FlatShading),
                sprite: (own(InPointCoord) && is_on(PointSprite)).then_some(sprite),
                weighting: Weighting { spot: spot(own(InSample), own(InCentroid)), is_linear: own(InLinear) },
            }
        };
        let pair = |setting| Weighting {
            spot: spot(
                matches!(setting, PerspSample | LinearSample),
                matches!(setting, PerspCentroid | LinearCentroid),
            ),
            is_linear: matches!(setting, LinearSample | LinearCenter | LinearCentroid),
        };
        let (inputs, pairs) =
            (Vec::from_iter((0..shader.get(InputCount)).map(input)), Vec::from_iter(shader.barycentrics().map(pair)));
        let weightings = || pairs.iter().chain(inputs.iter().map(|input| &input.weighting));
        if weightings().any(|it| it.is_linear) && !is_on(LinearGradient) {
            return Err(fault!(Object, "the fragment shader interpolates linearly, and linear_gradient is off"));
        } else if is_on(PullModel) || shader.barycentrics().any(|setting| shader.get(setting) > 1) {
            return Err(fault!(Unsupported, "this value of SPI_BARYC_CNTL is not simulated"));
        }
        let vectors = [
            (Position, PositionGpr, Made::Position(spot(is_on(PositionSample), is_on(PositionCentroid)))),
            (FrontFace, FrontFaceGpr, Made::Face(is_on(FrontFaceAllBits))),
            (FixedPosition, FixedPositionGpr, Made::FixedPosition),
        ];
        let made = vectors.into_iter().filter(|it| is_on(it.0)).map(|(_, gpr, made)| (shader.get(gpr) as usize, made));
        // A driver has each sample shaded by itself if the shader can tell them apart.
        let per_sample =
            is_on(PositionSample) || is_on(FixedPosition) || weightings().any(|it| matches!(it.spot, Spot::Sample));
        let shading = Shading { tests_first: is_on(EarlyTests), per_sample };
        Ok(Self { made: made.collect(), machine, framebuffer, shading, inputs, pairs, waiting: Vec::new() })
    }

    /// A warning for each varying that the vertex shader lacks. The hardware gives such an input a default.
    pub(super) fn unmatched_inputs(&self) -> impl Iterator<Item = String> {
        let unmatched =
            (0..).zip(&self.inputs).filter(|(_, input)| input.parameter.is_none() && input.sprite.is_none());
        let locations =
            unmatched.filter_map(|(place, _)| self.machine.shader.get_nth(Setting::InSemantic, place).checked_sub(1));
        locations.map(|location| format!("the vertex shader has no output for the input at location {location}"))
    }

    /// Shades what a shape covers. Its last quads may wait for those of the next.
    pub(super) fn add(&mut self, shape: Shape, vertices: [&Vertex; 3], memory: &mut Memory) -> Result {
        let (shape, inputs): (_, Rc<[_]>) =
            (Rc::new(shape), self.inputs.iter().map(|it| it.coefficients(vertices)).collect());
        for corner in shape.quad_corners() {
            for quad in self.framebuffer.quads(&shape, corner, self.shading) {
                self.waiting.push((quad, inputs.clone()));
                if 4 * self.waiting.len() == self.machine.lanes() {
                    self.flush(memory)?;
                }
            }
        }
        Ok(())
    }

    /// Shades the quads that wait.
    pub(super) fn flush(&mut self, memory: &mut Memory) -> Result {
        let (quads, inputs): (Vec<_>, Vec<_>) = std::mem::take(&mut self.waiting).into_iter().unzip();
        if quads.is_empty() {
            return Ok(());
        }
        let mut wave = self.start(&quads, inputs)?;
        self.machine.finish(&mut wave, memory, |lane| {
            let [x, y] = quads[(lane / 4).min(quads.len() - 1)].pixel(lane);
            format!("pixel ({x}, {y})")
        })?;
        self.check(&wave)?;
        Lanes(wave.masks.valid).for_each(|lane| self.merge(&quads[lane / 4], lane, &wave));
        Ok(())
    }

    /// The manuals have helpers start inactive. Mesa's derivatives, and its test for a helper, count on their running.
    fn start(&mut self, quads: &[Quad], inputs: Vec<Rc<[Coefficients]>>) -> Result<Wave> {
        let valid =
            quads.iter().flat_map(|quad| quad.shaded).rfold(0, |mask, samples| mask << 1 | u64::from(samples != 0));
        let interpolated = if self.machine.processor.has(Feature::InterpInstructions) { &[] } else { &self.inputs[..] };
        let first = interpolated.len().max(self.pairs.len().div_ceil(2));
        let filled = self.made.iter().map(|(gpr, _)| gpr + 1).fold(first, usize::max);
        let mut wave = self.machine.start_wave(Masks::new(ones(4 * quads.len() as u32), valid), filled)?;
        for (lane, quad) in (0..4 * quads.len()).map(|lane| (lane, &quads[lane / 4])) {
            for (place, weight) in self.pairs.iter().flat_map(|pair| pair.at(quad, lane)).enumerate() {
                wave.registers[register(place / 4, Chan::ALL[place % 4])][lane] = Value::from_f32(weight as f32);
            }
            for (gpr, (input, coefficients)) in interpolated.iter().zip(&inputs[lane / 4][..]).enumerate() {
                let [i, j] = input.weighting.at(quad, lane);
                let value = |all: [Value; 3]| {
                    let [start, along_i, along_j] = all.map(|it| f64::from(float(it)));
                    if input.is_flat { all[0] } else { derived((start + along_i * i + along_j * j) as f32, &all) }
                };
                wave.set(gpr, lane, coefficients.map(value));
            }
            self.made.iter().for_each(|&(gpr, made)| wave.set(gpr, lane, self.vector(made, quad, lane)));
        }
        Ok(Wave { inputs, ..wave })
    }

    fn vector(&self, made: Made, quad: &Quad, lane: usize) -> [Value; 4] {
        let (integer, none) = (|number: u32| Value::known(number.into()), Value::UNDEFINED);
        match made {
            Made::Position(spot) => {
                let place = quad.place(lane, spot);
                let (weights, [x, y]) = (quad.shape.at(place), place.map(|it| Value::from_f32(it as f32 / 16.0)));
                let z = if self.machine.shader.get(Setting::ProvideZ) != 0 {
                    Value::from_f32(weights.depth as f32)
                } else {
                    none
                };
                [x, y, z, Value::from_f32(weights.over_w[2].recip() as f32)]
            }
            Made::Face(is_integer) => {
                let is_front = quad.shape.faces_front;
                let face = if is_integer {
                    integer(is_front.into())
                } else {
                    Value::from_f32(if is_front { 1.0 } else { -1.0 })
                };
                let has_coverage = self.machine.processor.has(Feature::InterpInstructions);
                [face, none, if has_coverage { integer(quad.covered[lane % 4].into()) } else { none }, none]
            }
            Made::FixedPosition => {
                let [x, y] = quad.pixel(lane);
                [x, y, 0, quad.sample as u32].map(integer)
            }
        }
    }

    /// Checks a wave's exports against the registers.
    fn check(&self, wave: &Wave) -> Result {
        let (shader, valid) = (self.machine.shader, wave.masks.valid);
        let colors = wave.exports.keys().filter(|place| matches!(place, Export::Color(_))).count();
        let has_depth = wave.exports.contains_key(&Export::Depth);
        let has = |place| wave.exports.get(&place).is_some_and(|exported| valid & !exported.lanes == 0);
        if colors != shader.get(Setting::ColorCount) as usize || has_depth != (shader.get(Setting::ExportsDepth) != 0) {
            Err(fault!(Object, "the fragment shader's exports and SQ_PGM_EXPORTS_PS disagree"))
        } else if !Lanes(targets(shader)).all(|target| has(Export::Color(target as u8)))
            || has_depth && !has(Export::Depth)
        {
            Err(fault!(Trap, "the fragment shader leaves a pixel that it has not killed without an export"))
        } else {
            Ok(())
        }
    }

    fn merge(&mut self, quad: &Quad, lane: usize, wave: &Wave) {
        let (shader, mut samples) = (self.machine.shader, quad.shaded[lane % 4]);
        let exported = |place| wave.exports.get(&place).map(|it| it.channels.each_ref().map(|channel| channel[lane]));
        let enabled = |setting| exported(Export::Depth).filter(|_| shader.get(setting) != 0);
        samples &= enabled(Setting::MaskExport).map_or(u8::MAX, |data| data[2].bits as u8);
        if !self.shading.tests_first {
            samples = self.framebuffer.test(quad, lane, samples, enabled(Setting::ZExport).map(|data| float(data[0])));
        }
        for (place, target) in Lanes(targets(shader)).enumerate() {
            if let Some(color) = exported(Export::Color(target as u8)) {
                self.framebuffer.write(place, quad.pixel(lane), samples, color);
            }
        }
    }
}

impl Input {
    fn coefficients(&self, vertices: [&Vertex; 3]) -> Coefficients {
        [0, 1, 2, 3].map(|channel| {
            if let Some(sprite) = self.sprite.and_then(|places| SPRITES.get(places[channel] as usize)) {
                return sprite.map(Value::from_f32);
            }
            let given = |vertex: &Vertex| {
                self.parameter.map_or(Value::from_f32(self.default[channel]), |it| vertex.parameters[it][channel])
            };
            let [first, second, third] = vertices.map(given);
            let more = |other: Value| derived(float(other) - float(first), &[first, other]);
            match () {
                _ if self.is_flat => [first, Value::ZERO, Value::ZERO],
                // Without the flat bit even the first goes through arithmetic, which integers do not survive.
                _ => [if float(first).is_subnormal() { Value::ZERO } else { first }, more(second), more(third)],
            }
        })
    }
}
