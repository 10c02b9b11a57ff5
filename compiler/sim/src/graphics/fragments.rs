//! Packs the quads that shapes cover into waves, runs the fragment shader, and hands its exports to the targets.

use std::rc::Rc;

use opsmith_isa::Feature;
use opsmith_isa::object::pal::{PixelInput, Registers, Setting, export};

use super::instructions::{Exported, multiply_add};
use super::stage::{Runner, check_last, set_sgpr};
use crate::error::{Result, fault};
use crate::raster::{Coefficients, Framebuffer, Quad, Shading, Shape, Spot, Vertex};
use crate::value::{Lanes, Value, float};
use crate::wave::{Place, Wave};

/// Where in LDS the inputs are said to start. It is not 0, so that an M0 of 0 shows.
const INPUTS_START: u64 = 0x80;

pub(super) struct Fragments<'a> {
    pub runner: Runner<'a>,
    pub framebuffer: Framebuffer<'a>,
    registers: &'a Registers,
    waiting: Vec<Quad>,
    /// The inputs of each.
    inputs: Vec<Rc<[Coefficients]>>,
}

impl<'a> Fragments<'a> {
    pub(super) fn new(runner: Runner<'a>, framebuffer: Framebuffer<'a>, registers: &'a Registers) -> Self {
        Self { runner, framebuffer, registers, waiting: Vec::new(), inputs: Vec::new() }
    }

    fn is_on(&self, setting: Setting) -> bool {
        self.registers.get(setting) != 0
    }

    /// Shades what a shape covers. Its last quads may wait for those of the next.
    pub(super) fn add(&mut self, shape: Shape, vertices: [&Vertex; 3]) -> Result {
        let inputs: Rc<[_]> =
            (0..self.registers.get(Setting::InputCount)).map(|input| self.coefficients(input, vertices)).collect();
        let shading =
            Shading { tests_first: self.is_on(Setting::TestsFirst), per_sample: self.is_on(Setting::ShadesSamples) };
        let shape = Rc::new(shape);
        for corner in shape.quad_corners() {
            for quad in self.framebuffer.quads(&shape, corner, shading) {
                self.waiting.push(quad);
                self.inputs.push(inputs.clone());
                if 4 * self.waiting.len() == self.runner.lanes() {
                    self.flush()?;
                }
            }
        }
        Ok(())
    }

    fn coefficients(&self, input: u32, vertices: [&Vertex; 3]) -> Coefficients {
        let (registers, zero, one) = (self.registers, Value::from_f32(0.0), Value::from_f32(1.0));
        let is = |own, all| registers.element(own, input) != 0 && self.is_on(all);
        let parameter = registers.element(Setting::InputParameter, input) as usize;
        [0, 1, 2, 3].map(|channel| {
            let [first, second, third] =
                vertices.map(|it| it.parameters.get(parameter).map_or(Value::UNDEFINED, |all| all[channel]));
            if is(Setting::InputPointCoord, Setting::PointCoords) {
                let sources = [[zero; 3], [one, zero, zero], [zero, one, zero], [zero, zero, one]];
                sources
                    .get(registers.element(Setting::PointCoordSource, channel as u32) as usize)
                    .copied()
                    .unwrap_or([Value::UNDEFINED; 3])
            } else if is(Setting::InputFlat, Setting::FlatShading) {
                [first, zero, zero]
            } else {
                // Without the flat bit even the first goes through arithmetic, which integers do not survive.
                let start = if float(first).is_subnormal() { zero } else { first };
                [
                    start,
                    multiply_add(first, Value::from_f32(-1.0), second),
                    multiply_add(first, Value::from_f32(-1.0), third),
                ]
            }
        })
    }

    /// Shades the quads that wait.
    pub(super) fn flush(&mut self) -> Result {
        let quads = std::mem::take(&mut self.waiting);
        if quads.is_empty() {
            return Ok(());
        }
        let active =
            quads.iter().flat_map(|quad| quad.shaded).rfold(0, |mask, samples| mask << 1 | u64::from(samples != 0));
        let wave = self.start(&quads, active)?;
        let describe = |lane: usize| {
            let [x, y] = quads[(lane / 4).min(quads.len() - 1)].pixel(lane);
            format!("pixel ({x}, {y})")
        };
        let exports = self.runner.run(wave, describe)?;
        let alive = self.check(&exports, active)?;
        Lanes(alive).for_each(|lane| self.merge(&quads[lane / 4], lane, &exports));
        Ok(())
    }

    fn start(&mut self, quads: &[Quad], active: u64) -> Result<Wave> {
        let (enabled, placed) = (self.registers.get(Setting::InputsEnabled), self.registers.get(Setting::InputsPlaced));
        let mut wave = self.runner.start(active, PixelInput::registers(placed) as usize)?;
        let starts =
            quads.windows(2).rfold(0, |mask, pair| mask << 1 | u64::from(!Rc::ptr_eq(&pair[0].shape, &pair[1].shape)));
        set_sgpr(&mut wave, self.runner.first_system_sgpr(), Value::known(starts << 16 | INPUTS_START));
        let port = self.runner.port();
        (port.primitive_mask, port.quads) = (starts << 16 | INPUTS_START, std::mem::take(&mut self.inputs));
        let is_at_sample = self.registers.get(Setting::PositionLocation) == 2;
        for input in PixelInput::ALL.into_iter().filter(|input| enabled & placed & input.bit() != 0) {
            let (first, width) = (input.register(placed) as usize, input.width() as usize);
            for lane in 0..4 * quads.len() {
                let values = self.input(input, &quads[lane / 4], lane, is_at_sample);
                (first..)
                    .zip(&values[..width])
                    .for_each(|(index, &value)| wave.write(Place::Vector { index, dwords: 1 }, lane, value));
            }
        }
        Ok(wave)
    }

    fn input(&self, input: PixelInput, quad: &Quad, lane: usize, is_at_sample: bool) -> [Value; 3] {
        use PixelInput::*;
        let (pixel, covered) = (quad.pixel(lane), quad.covered[lane % 4]);
        let spot = match input {
            PerspectiveSample | LinearSample => Spot::Sample,
            X | Y | Z | W if is_at_sample => Spot::Sample,
            PerspectiveCentroid | LinearCentroid => Spot::Centroid,
            _ => Spot::Center,
        };
        let (place, integer) = (quad.place(lane, spot), |bits: u32| [Value::known(bits.into()); 3]);
        let weights = quad.shape.at(place);
        let floats = match input {
            PerspectiveSample | PerspectiveCenter | PerspectiveCentroid => {
                weights.over_w.map(|it| it / weights.over_w[2])
            }
            PullModel => weights.over_w,
            LinearSample | LinearCenter | LinearCentroid => [weights.linear[0], weights.linear[1], 0.0],
            X | Y => [f64::from(place[usize::from(input == Y)]) / 16.0; 3],
            Z => [weights.depth; 3],
            W => [1.0 / weights.over_w[2]; 3],
            FrontFace => [if quad.shape.faces_front { 1.0 } else { -1.0 }; 3],
            Ancillary => return [Value::UNDEFINED.with_field(8, 4, Value::known(quad.sample as u64)); 3],
            SampleCoverage => return integer(covered.into()),
            FixedPosition => return integer(pixel[1] << 16 | pixel[0]),
            LineStipple => return [Value::UNDEFINED; 3],
        };
        floats.map(|it| Value::from_f32(it as f32))
    }

    /// Checks a wave's exports against the registers, and gives the lanes that are still alive.
    fn check(&self, exports: &[Exported], active: u64) -> Result<u64> {
        check_last(exports.iter(), "something")?;
        let (registers, last) = (self.registers, &exports[exports.len() - 1]);
        let is_described = self.runner.machine.context.kernel.target.has(Feature::CompressedExports);
        let require =
            |holds: bool, cause: &str| if holds { Ok(()) } else { Err(fault!(Object, "the fragment shader {cause}")) };
        require(last.marks_valid || !is_described, "does not mark its last export `vm`")?;
        require(last.lanes & !active == 0, "exports for helper lanes")?;
        require(last.lanes == active || self.is_on(Setting::Kills), "drops fragments, and KILL_ENABLE is off")?;
        let has = |target| exports.iter().any(|it| it.target == target && it.lanes == last.lanes);
        let wants_depth = self.is_on(Setting::ExportsDepth) || self.is_on(Setting::ExportsSampleMask);
        require(
            last.lanes == 0 || has(export::DEPTH) == wants_depth,
            "and DB_SHADER_CONTROL disagree on the depth export",
        )?;
        require(wants_depth == self.is_on(Setting::DepthFormat), "has a depth export with no format, or the reverse")?;
        for number in (0..self.framebuffer.targets.len() as u32).filter(|_| last.lanes != 0) {
            require(has(export::COLOR + number), "leaves a target without its export")?;
            let format = registers.element(Setting::ColorFormat, number);
            if !matches!(format, export::HALVES | export::FOUR_DWORDS) {
                return Err(fault!(Unsupported, "the colour export format {format} is not simulated"));
            }
            let is_compressed = exports.iter().any(|it| it.target == export::COLOR + number && it.is_compressed);
            require(
                is_compressed == (is_described && format == export::HALVES),
                "packs a colour otherwise than its format says",
            )?;
        }
        Ok(last.lanes)
    }

    fn merge(&mut self, quad: &Quad, lane: usize, exports: &[Exported]) {
        let (pixel, mut samples) = (quad.pixel(lane), quad.shaded[lane % 4]);
        let depth = exports.iter().find(|it| it.target == export::DEPTH).map(|it| it.data[lane]);
        samples &= depth.filter(|_| self.is_on(Setting::ExportsSampleMask)).map_or(u8::MAX, |data| data[2].bits as u8);
        if !self.is_on(Setting::TestsFirst) {
            let given = depth.filter(|_| self.is_on(Setting::ExportsDepth)).map(|data| float(data[0]));
            samples = self.framebuffer.test(quad, lane, samples, given);
        }
        let count = self.framebuffer.targets.len() as u32;
        for exported in exports.iter().filter(|it| it.target < count) {
            let mut color = exported.data[lane];
            if self.registers.element(Setting::ColorFormat, exported.target) == export::HALVES {
                let (low, high) = (color[0], color[if exported.is_compressed { 2 } else { 1 }]);
                let halves = [low.field(0, 16), low.field(16, 16), high.field(0, 16), high.field(16, 16)];
                color = halves.map(Value::widened);
            }
            self.framebuffer.write(exported.target as usize, pixel, samples, color);
        }
    }
}
