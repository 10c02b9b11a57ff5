//! A fragment's inputs, and derivatives.
//!
//! Every input is taken at the shader's start, while its quads are whole. One that the shader interpolates itself is
//! kept as its three coefficients.

use opsmith_backend::helpers::{self, Derivative};
use opsmith_backend::interface::{Interface, Leaf, Slot, Spot, Varying, all_operands, is_flat, reach};
use opsmith_backend::shell::Shell;
use opsmith_ir::{Access, GlobalId, Inst, Op, Type, Value};
use opsmith_isa::object::pal::PixelInput;
use opsmith_spirv::{BuiltIn, ext::Glsl};
use rustc_hash::FxHashMap;

use super::abi::InputChannel;

/// The place of the sample's number in the ancillary register.
const SAMPLE_ID: (u32, u32) = (8, 4);

/// For each lane of a quad, the two lanes whose difference a derivative is.
type Difference = [[u8; 4]; 2];
static COARSE: [Difference; 2] = [[[1; 4], [0; 4]], [[2; 4], [0; 4]]];
static FINE: [Difference; 2] = [[[1, 1, 3, 3], [0, 0, 2, 2]], [[2, 3, 2, 3], [0, 1, 0, 1]]];

/// The differences that a derivative takes. Of two, it adds the magnitudes.
fn differences(Derivative { along, is_fine }: Derivative) -> &'static [Difference] {
    let both = if is_fine { &FINE } else { &COARSE };
    along.map_or(both, |axis| &both[axis..=axis])
}

/// Values that are linear in the picture: each at the pixel's centre, and its changes along x and y.
pub(super) type Planes = Vec<[Value; 3]>;

/// One register of an input, numbered as if the shader asked for all inputs.
fn pixel_input(shell: &mut Shell, input: PixelInput, place: u32, ty: Type) -> Value {
    shell.indexed(Op::LaneInput, input.register(u32::MAX) + place, ty, &[])
}

pub(super) fn barycentrics(shell: &mut Shell, is_linear: bool, spot: Spot) -> [Value; 2] {
    use PixelInput::*;
    let inputs =
        [[PerspectiveCenter, PerspectiveCentroid, PerspectiveSample], [LinearCenter, LinearCentroid, LinearSample]];
    [0, 1].map(|place| pixel_input(shell, inputs[usize::from(is_linear)][spot as usize], place, Type::F32))
}

pub(super) fn derivative(shell: &mut Shell, value: Value, differences: &[Difference]) -> Value {
    let mut difference = |lanes: &Difference| {
        let pattern = |lanes: [u8; 4]| lanes.iter().rfold(0, |all, &lane| all << 2 | u32::from(lane));
        let ends = lanes.map(|lanes| shell.indexed(Op::QuadPermute, pattern(lanes), Type::F32, &[value]));
        shell.math(Op::Fsub, &ends)
    };
    let along_first = difference(&differences[0]);
    let Some(along_second) = differences.get(1).map(difference) else { return along_first };
    let magnitudes = [along_first, along_second].map(|it| shell.op(Op::Fabs, &[it]));
    shell.math(Op::Fadd, &magnitudes)
}

/// The planes of both barycentrics. With perspective they are over w, and a third is that of 1 over w.
pub(super) fn planes(shell: &mut Shell, is_linear: bool) -> Planes {
    let input = if is_linear { PixelInput::LinearCenter } else { PixelInput::PullModel };
    let plane = |place| {
        let centre = pixel_input(shell, input, place, Type::F32);
        [centre, derivative(shell, centre, &COARSE[..1]), derivative(shell, centre, &COARSE[1..])]
    };
    (0..input.width()).map(plane).collect()
}

/// The barycentrics at an offset from the pixel's centre.
pub(super) fn barycentrics_at(shell: &mut Shell, planes: &Planes, offset: [Value; 2]) -> [Value; 2] {
    let values: Vec<_> = planes.iter().map(|&plane| evaluate(shell, plane, offset)).collect();
    let Some(&reciprocal) = values.get(2) else { return [values[0], values[1]] };
    let w = shell.math(Op::Rcp, &[reciprocal]);
    [0, 1].map(|place| shell.math(Op::Fmul, &[values[place], w]))
}

pub(super) fn evaluate(shell: &mut Shell, [start, first, second]: [Value; 3], [i, j]: [Value; 2]) -> Value {
    let partial = shell.math(Op::Fma, &[first, i, start]);
    shell.math(Op::Fma, &[second, j, partial])
}

/// How far a sample lies from its pixel's centre. Each axis is a table of four bits a sample.
pub(super) fn sample_offset(shell: &mut Shell, sample: Value, samples: u32) -> [Value; 2] {
    let offsets = opsmith_job::sample_offsets(samples).unwrap_or_default();
    [0, 1].map(|axis| {
        let table = shell.int(offsets.iter().rfold(0, |all, offset| all << 4 | u32::from(offset[axis])));
        let (last, four) = (shell.int(samples - 1), shell.int(4));
        let sample = shell.op(Op::And, &[sample, last]);
        let low = shell.op(Op::Imul, &[sample, four]);
        let sixteenths = shell.op(Op::Ubfe, &[table, low, four]);
        let operands = [shell.convert(Op::Utof, sixteenths, Type::F32), shell.float(1.0 / 16.0), shell.float(-0.5)];
        shell.math(Op::Fma, &operands)
    })
}

/// One coefficient of an input that comes from the vertices.
pub(super) fn coefficient(shell: &mut Shell, leaf: &Leaf, coefficient: u8) -> Option<Value> {
    let (Varying(input), first) = Varying::of(leaf.slot)?;
    let dword =
        |channel| shell.indexed(Op::Coefficient, InputChannel { input, channel, coefficient }.index(), Type::F32, &[]);
    let dwords: Vec<_> = (first..4).take(leaf.ty.bits().div_ceil(32) as usize).map(dword).collect();
    Some(shell.join(&dwords, leaf.ty))
}

/// The value of an input, unless it is a built-in that the hardware lacks.
pub(super) fn fragment_input(shell: &mut Shell, leaf: &Leaf, shades_samples: bool) -> Option<Value> {
    let value = match (Varying::of(leaf.slot), leaf.slot) {
        (Some(_), _) if is_flat(leaf) => return coefficient(shell, leaf, 0),
        (Some((Varying(input), channel)), _) => {
            let at = barycentrics(shell, leaf.interpolation.is_linear, leaf.interpolation.spot);
            shell.indexed(Op::Interpolate, InputChannel { input, channel, coefficient: 0 }.index(), Type::F32, &at)
        }
        (_, Slot::BuiltIn(BuiltIn::FrontFacing, _)) => {
            let operands = [shell.float(0.0), pixel_input(shell, PixelInput::FrontFace, 0, Type::F32)];
            return Some(shell.op(Op::Folt, &operands));
        }
        (_, Slot::BuiltIn(builtin, index)) => builtin_input(shell, builtin, index, shades_samples)?,
        _ => return None,
    };
    Some(shell.join(&[value], leaf.ty))
}

fn builtin_input(shell: &mut Shell, builtin: BuiltIn, index: u32, shades_samples: bool) -> Option<Value> {
    let position = [PixelInput::X, PixelInput::Y, PixelInput::Z, PixelInput::W].get(index as usize).copied();
    let ancillary = pixel_input(shell, PixelInput::Ancillary, 0, Type::I32);
    let sample = shell.field(Op::Ubfe, ancillary, SAMPLE_ID.0, SAMPLE_ID.1);
    Some(match builtin {
        BuiltIn::FragCoord | BuiltIn::SamplePosition => {
            let value = pixel_input(shell, position?, 0, Type::F32);
            match builtin {
                BuiltIn::SamplePosition => shell.math(Op::Fract, &[value]),
                _ if index == 3 => shell.math(Op::Rcp, &[value]),
                _ => value,
            }
        }
        BuiltIn::SampleId => sample,
        BuiltIn::SampleMask if index > 0 => shell.int(0),
        BuiltIn::SampleMask => {
            // The hardware gives the whole pixel's coverage to each of its samples.
            let (coverage, one) = (pixel_input(shell, PixelInput::SampleCoverage, 0, Type::I32), shell.int(1));
            let own = if shades_samples { shell.op(Op::Shl, &[one, sample]) } else { coverage };
            shell.op(Op::And, &[coverage, own])
        }
        _ => return shell.common_input(builtin, index),
    })
}

/// What a shader's derivatives and interpolation functions are made from.
pub(super) struct Quads<'a> {
    pub(super) inputs: &'a Interface,
    /// For each input that the shader interpolates, the variables with its three coefficients.
    pub(super) coefficients: &'a FxHashMap<GlobalId, [GlobalId; 3]>,
    /// Those with perspective, and the linear ones.
    pub(super) planes: [Planes; 2],
    pub(super) samples: u32,
}

impl helpers::Quads for Quads<'_> {
    fn derivative(&self, shell: &mut Shell, value: Value, kind: Derivative) -> Value {
        derivative(shell, value, differences(kind))
    }

    fn interpolate(&self, shell: &mut Shell, inst: Inst, kind: Glsl) -> Option<Value> {
        let (pool, function) = (&*shell.builder.pool, &*shell.builder.function);
        let (operands, access) =
            (all_operands(pool, function, inst), Access::of(function.type_of(pool, function.result(inst))));
        let (global, bytes) = reach(pool, function, *operands.first()?)?;
        let leaf = self.inputs.leaves.iter().find(|leaf| leaf.global == global && bytes.contains(&leaf.offset))?;
        if is_flat(leaf) {
            let pointer = rebase(shell, operands[0], global);
            return Some(shell.builder.load(access, pointer));
        }
        let is_linear = leaf.interpolation.is_linear;
        let planes = &self.planes[usize::from(is_linear)];
        let at = match kind {
            Glsl::InterpolateAtCentroid => barycentrics(shell, is_linear, Spot::Centroid),
            Glsl::InterpolateAtSample => {
                let offset = sample_offset(shell, *operands.get(1)?, self.samples);
                barycentrics_at(shell, planes, offset)
            }
            _ => {
                let offset = *operands.get(1)?;
                let offset = [0, 1].map(|axis| {
                    let along = shell.builder.extract(offset, axis);
                    shell.convert(Op::Fconvert, along, Type::F32)
                });
                barycentrics_at(shell, planes, offset)
            }
        };
        let coefficients = self.coefficients.get(&global)?.map(|twin| {
            let pointer = rebase(shell, operands[0], twin);
            shell.builder.load(access, pointer)
        });
        Some(shell.each(coefficients, |shell, parts| evaluate(shell, parts, at)))
    }
}

/// The place in `twin` that `pointer` is in its own global.
fn rebase(shell: &mut Shell, pointer: Value, twin: GlobalId) -> Value {
    let Some(step) = shell.builder.function.producer(pointer) else { return shell.address(twin) };
    let (attribute, mut operands) =
        (shell.builder.function[step].attribute, shell.builder.function.operands(step).to_vec());
    operands[0] = rebase(shell, operands[0], twin);
    shell.builder.value(Op::Chain, attribute, shell.builder.type_of(pointer), &operands)
}
