//! A fragment's inputs, and derivatives.
//!
//! Every input is taken at the shader's start, while its quads are whole. One that the shader interpolates itself is
//! kept as its three coefficients.

use opsmith_ir::{Op, Type, Value};
use opsmith_isa::object::pal::PixelInput;
use opsmith_spirv::{self as spv, BuiltIn};

use super::abi::InputChannel;
use super::interface::{Leaf, Slot, Spot, Varying};
use super::shell::Shell;

/// The place of the sample's number in the ancillary register.
const SAMPLE_ID: (u32, u32) = (8, 4);

/// For each lane of a quad, the two lanes whose difference a derivative is.
type Difference = [[u8; 4]; 2];
const COARSE: [Difference; 2] = [[[1; 4], [0; 4]], [[2; 4], [0; 4]]];
const FINE: [Difference; 2] = [[[1, 1, 3, 3], [0, 0, 2, 2]], [[2, 3, 2, 3], [0, 1, 0, 1]]];

/// The differences that a SPIR-V derivative takes. Of two, it adds the magnitudes.
pub(super) fn differences(op: spv::Op) -> Option<&'static [Difference]> {
    Some(match op {
        spv::Op::DPdx | spv::Op::DPdxCoarse => &COARSE[..1],
        spv::Op::DPdy | spv::Op::DPdyCoarse => &COARSE[1..],
        spv::Op::Fwidth | spv::Op::FwidthCoarse => &COARSE,
        spv::Op::DPdxFine => &FINE[..1],
        spv::Op::DPdyFine => &FINE[1..],
        spv::Op::FwidthFine => &FINE,
        _ => return None,
    })
}

/// Values that are linear in the picture: each at the pixel's centre, and its changes along x and y.
pub(super) type Planes = Vec<[Value; 3]>;

impl Shell<'_> {
    /// One register of an input, numbered as if the shader asked for all inputs.
    fn pixel_input(&mut self, input: PixelInput, place: u32, ty: Type) -> Value {
        self.indexed(Op::LaneInput, input.register(u32::MAX) + place, ty, &[])
    }

    pub(super) fn barycentrics(&mut self, is_linear: bool, spot: Spot) -> [Value; 2] {
        use PixelInput::*;
        let inputs =
            [[PerspectiveCenter, PerspectiveCentroid, PerspectiveSample], [LinearCenter, LinearCentroid, LinearSample]];
        [0, 1].map(|place| self.pixel_input(inputs[usize::from(is_linear)][spot as usize], place, Type::F32))
    }

    /// Applies `map` to each component of a vector, or to a scalar.
    pub(super) fn each<const N: usize>(
        &mut self,
        values: [Value; N],
        mut map: impl FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Value {
        let ty = self.builder.type_of(values[0]);
        let (len, scalar) = (u32::from(self.builder.pool.components(ty)), self.builder.pool.component(ty));
        let component = |index| {
            let parts = values.map(|value| {
                let part = if len == 1 { value } else { self.builder.extract(value, index) };
                self.convert(Op::Fconvert, part, Type::F32)
            });
            let result = map(self, parts);
            self.convert(Op::Fconvert, result, scalar)
        };
        let results: Vec<_> = (0..len).map(component).collect();
        if len == 1 { results[0] } else { self.builder.typed(Op::Construct, ty, &results) }
    }

    pub(super) fn derivative(&mut self, value: Value, differences: &[Difference]) -> Value {
        let mut difference = |lanes: &Difference| {
            let pattern = |lanes: [u8; 4]| lanes.iter().rfold(0, |all, &lane| all << 2 | u32::from(lane));
            let ends = lanes.map(|lanes| self.indexed(Op::QuadPermute, pattern(lanes), Type::F32, &[value]));
            self.math(Op::Fsub, &ends)
        };
        let along_first = difference(&differences[0]);
        let Some(along_second) = differences.get(1).map(difference) else { return along_first };
        let magnitudes = [along_first, along_second].map(|it| self.op(Op::Fabs, &[it]));
        self.math(Op::Fadd, &magnitudes)
    }

    /// The planes of both barycentrics. With perspective they are over w, and a third is that of 1 over w.
    pub(super) fn planes(&mut self, is_linear: bool) -> Planes {
        let input = if is_linear { PixelInput::LinearCenter } else { PixelInput::PullModel };
        let plane = |place| {
            let centre = self.pixel_input(input, place, Type::F32);
            [centre, self.derivative(centre, &COARSE[..1]), self.derivative(centre, &COARSE[1..])]
        };
        (0..input.width()).map(plane).collect()
    }

    /// The barycentrics at an offset from the pixel's centre.
    pub(super) fn barycentrics_at(&mut self, planes: &Planes, offset: [Value; 2]) -> [Value; 2] {
        let values: Vec<_> = planes.iter().map(|&plane| self.evaluate(plane, offset)).collect();
        let Some(&reciprocal) = values.get(2) else { return [values[0], values[1]] };
        let w = self.math(Op::Rcp, &[reciprocal]);
        [0, 1].map(|place| self.math(Op::Fmul, &[values[place], w]))
    }

    pub(super) fn evaluate(&mut self, [start, first, second]: [Value; 3], [i, j]: [Value; 2]) -> Value {
        let partial = self.math(Op::Fma, &[first, i, start]);
        self.math(Op::Fma, &[second, j, partial])
    }

    /// How far a sample lies from its pixel's centre. Each axis is a table of four bits a sample.
    pub(super) fn sample_offset(&mut self, sample: Value, samples: u32) -> [Value; 2] {
        let offsets = opsmith_job::sample_offsets(samples).unwrap_or_default();
        [0, 1].map(|axis| {
            let table = self.int(offsets.iter().rfold(0, |all, offset| all << 4 | u32::from(offset[axis])));
            let (last, four) = (self.int(samples - 1), self.int(4));
            let sample = self.op(Op::And, &[sample, last]);
            let low = self.op(Op::Imul, &[sample, four]);
            let sixteenths = self.op(Op::Ubfe, &[table, low, four]);
            let operands = [self.convert(Op::Utof, sixteenths, Type::F32), self.float(1.0 / 16.0), self.float(-0.5)];
            self.math(Op::Fma, &operands)
        })
    }

    /// One coefficient of an input that comes from the vertices.
    pub(super) fn coefficient(&mut self, leaf: &Leaf, coefficient: u8) -> Option<Value> {
        let (Varying(input), first) = Varying::of(leaf.slot)?;
        let dword = |channel| {
            self.indexed(Op::Coefficient, InputChannel { input, channel, coefficient }.index(), Type::F32, &[])
        };
        let dwords: Vec<_> = (first..4).take(leaf.ty.bits().div_ceil(32) as usize).map(dword).collect();
        Some(self.join(&dwords, leaf.ty))
    }

    /// The value of an input, unless it is a built-in that the hardware lacks.
    pub(super) fn fragment_input(&mut self, leaf: &Leaf, shades_samples: bool) -> Option<Value> {
        let value = match (Varying::of(leaf.slot), leaf.slot) {
            (Some(_), _) if is_flat(leaf) => return self.coefficient(leaf, 0),
            (Some((Varying(input), channel)), _) => {
                let at = self.barycentrics(leaf.interpolation.is_linear, leaf.interpolation.spot);
                self.indexed(Op::Interpolate, InputChannel { input, channel, coefficient: 0 }.index(), Type::F32, &at)
            }
            (_, Slot::BuiltIn(BuiltIn::FrontFacing, _)) => {
                let operands = [self.float(0.0), self.pixel_input(PixelInput::FrontFace, 0, Type::F32)];
                return Some(self.op(Op::Folt, &operands));
            }
            (_, Slot::BuiltIn(builtin, index)) => self.builtin_input(builtin, index, shades_samples)?,
            _ => return None,
        };
        Some(self.join(&[value], leaf.ty))
    }

    fn builtin_input(&mut self, builtin: BuiltIn, index: u32, shades_samples: bool) -> Option<Value> {
        let position = [PixelInput::X, PixelInput::Y, PixelInput::Z, PixelInput::W].get(index as usize).copied();
        let ancillary = self.pixel_input(PixelInput::Ancillary, 0, Type::I32);
        let sample = self.field(Op::Ubfe, ancillary, SAMPLE_ID.0, SAMPLE_ID.1);
        Some(match builtin {
            BuiltIn::FragCoord | BuiltIn::SamplePosition => {
                let value = self.pixel_input(position?, 0, Type::F32);
                match builtin {
                    BuiltIn::SamplePosition => self.math(Op::Fract, &[value]),
                    _ if index == 3 => self.math(Op::Rcp, &[value]),
                    _ => value,
                }
            }
            BuiltIn::SampleId => sample,
            BuiltIn::SampleMask if index > 0 => self.int(0),
            BuiltIn::SampleMask => {
                // The hardware gives the whole pixel's coverage to each of its samples.
                let (coverage, one) = (self.pixel_input(PixelInput::SampleCoverage, 0, Type::I32), self.int(1));
                let own = if shades_samples { self.op(Op::Shl, &[one, sample]) } else { coverage };
                self.op(Op::And, &[coverage, own])
            }
            _ => return self.common_input(builtin, index),
        })
    }
}

pub(super) fn is_flat(leaf: &Leaf) -> bool {
    leaf.interpolation.is_flat || !leaf.ty.is_float() || leaf.ty.bits() == 64
}
