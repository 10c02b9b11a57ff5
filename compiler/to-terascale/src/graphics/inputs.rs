//! A fragment's inputs.
//!
//! Before Evergreen the hardware interpolates each into a GPR. From then on it gives barycentrics, and the shader
//! interpolates. Inputs are first numbered as if the shader read them all, and placed once it has been optimized.

use std::collections::BTreeMap;

use opsmith_backend::interface::{Interface, LOCATIONS, Leaf, Slot, Spot, Varying, is_flat};
use opsmith_backend::shell::Shell;
use opsmith_ir::{Attribute, Diagnostic, Function, Op, Type, Value};
use opsmith_isa::terascale::{Feature, Processor, Setting};
use opsmith_spirv::BuiltIn;

use super::{input_index, semantic};
use crate::prepare::Program;

/// The pairs of barycentrics, in the order in which they are packed into the first GPRs.
const PAIRS: [Setting; 6] = {
    use Setting::*;
    [PerspSample, PerspCenter, PerspCentroid, LinearSample, LinearCenter, LinearCentroid]
};

/// The vectors that come after those, each with the settings that ask for it and that say where.
const POSITION: u32 = 3;
const FACE: u32 = 4;
const FIXED_POSITION: u32 = 5;
const VECTORS: [(u32, Setting, Setting); 3] = [
    (POSITION, Setting::Position, Setting::PositionGpr),
    (FACE, Setting::FrontFace, Setting::FrontFaceGpr),
    (FIXED_POSITION, Setting::FixedPosition, Setting::FixedPositionGpr),
];

/// The channel of the fixed position that has the sample's number.
const SAMPLE_ID: u32 = 3;

pub(super) fn take(shell: &mut Shell, inputs: &Interface, processor: Processor) -> Result<(), Diagnostic> {
    for leaf in inputs.used() {
        let value = input(shell, leaf, processor.has(Feature::InterpInstructions), shades_samples(inputs));
        let value = value.filter(|_| leaf.ty.bits() <= 32).ok_or_else(|| super::refusal(inputs, leaf, processor))?;
        let value = if leaf.ty == Type::BOOL { value } else { shell.join(&[value], leaf.ty) };
        shell.store(leaf, value);
    }
    Ok(())
}

fn shades_samples(inputs: &Interface) -> bool {
    let is_per_sample = |leaf: &Leaf| {
        leaf.interpolation.spot == Spot::Sample
            || matches!(leaf.slot, Slot::BuiltIn(BuiltIn::SampleId | BuiltIn::SamplePosition, _))
    };
    inputs.used().any(is_per_sample)
}

fn input(shell: &mut Shell, leaf: &Leaf, interpolates: bool, shades_samples: bool) -> Option<Value> {
    let given =
        |shell: &mut Shell, vector, channel, ty| shell.indexed(Op::LaneInput, input_index(vector, channel), ty, &[]);
    if let Some((Varying(varying), channel)) = Varying::of(leaf.slot) {
        let index = input_index(varying.into(), channel.into());
        if is_flat(leaf) || !interpolates {
            return Some(shell.indexed(Op::Coefficient, index, Type::F32, &[]));
        }
        let spot =
            [Spot::Sample, Spot::Center, Spot::Centroid].iter().position(|&spot| spot == leaf.interpolation.spot)?;
        let pair = 3 * u32::from(leaf.interpolation.is_linear) + spot as u32;
        let at = [0, 1].map(|axis| given(shell, 0, 2 * pair + axis, Type::F32));
        return Some(shell.indexed(Op::Interpolate, index, Type::F32, &at));
    }
    let Slot::BuiltIn(builtin, index) = leaf.slot else { return None };
    Some(match builtin {
        BuiltIn::FragCoord | BuiltIn::SamplePosition => {
            let value = given(shell, POSITION, Some(index).filter(|&index| index < 4)?, Type::F32);
            match builtin {
                BuiltIn::SamplePosition => shell.math(Op::Fract, &[value]),
                _ if index == 3 => shell.math(Op::Rcp, &[value]),
                _ => value,
            }
        }
        BuiltIn::FrontFacing => {
            let operands = [shell.float(0.0), given(shell, FACE, 0, Type::F32)];
            shell.op(Op::Folt, &operands)
        }
        BuiltIn::SampleId => given(shell, FIXED_POSITION, SAMPLE_ID, Type::I32),
        BuiltIn::SampleMask if index > 0 => shell.int(0),
        BuiltIn::SampleMask if interpolates => {
            // The hardware gives the whole pixel's coverage to each of its samples.
            let (coverage, own) =
                (given(shell, FACE, 2, Type::I32), [shell.int(1), given(shell, FIXED_POSITION, SAMPLE_ID, Type::I32)]);
            let own = if shades_samples { shell.op(Op::Shl, &own) } else { coverage };
            shell.op(Op::And, &[coverage, own])
        }
        BuiltIn::DeviceIndex => shell.int(0),
        _ => return None,
    })
}

pub(super) struct Placed {
    /// Each with the element that it is for, and its value.
    pub(super) settings: Vec<(Setting, u32, u32)>,
    /// What the shader reads from a vertex shader, with a bit for each channel.
    pub(super) varyings: Vec<(Varying, u8)>,
}

/// Gives the inputs that the optimized shader still reads their GPRs and parameters.
pub(super) fn place(program: &mut Program, inputs: &Interface) -> Result<Placed, Diagnostic> {
    let (processor, interpolates) = (program.processor, program.processor.has(Feature::InterpInstructions));
    let function = &mut program.module.functions[program.module.entry_points[0].function];
    // One bit for each channel of the vectors that the hardware makes.
    let (mut readers, mut given, mut varyings) = (Vec::new(), 0u32, BTreeMap::<Varying, u8>::new());
    function.walk(Function::BODY, &mut |inst| {
        match (function[inst].op, function[inst].attribute) {
            (Op::LaneInput, Attribute::Index(index)) => given |= 1 << index,
            (Op::Interpolate | Op::Coefficient, Attribute::Index(index)) => {
                *varyings.entry(Varying((index / 4) as u8)).or_default() |= 1 << (index % 4)
            }
            _ => return,
        }
        readers.push(inst);
    });
    let mut varyings = Vec::from_iter(varyings);
    let mut pairs: Vec<u32> = (0..6).filter(|pair| given >> (2 * pair) & 3 != 0).collect();
    // The hardware needs one pair, and one input.
    pairs.extend((interpolates && pairs.is_empty()).then_some(1));
    let first = if interpolates { pairs.len().div_ceil(2) } else { varyings.len() } as u32;
    let is_needed = |vector: u32| given >> (4 * vector) & 15 != 0 || vector == FIXED_POSITION && shades_samples(inputs);
    let vectors: Vec<_> = VECTORS.into_iter().filter(|it| is_needed(it.0)).collect();
    let count = (varyings.len() + if interpolates { 0 } else { vectors.len() }).max(1) as u32;
    if count > LOCATIONS {
        let message =
            format!("the shader has {count} inputs with its built-in ones, and {processor} allows {LOCATIONS}");
        return Err(Diagnostic::new(function.position, message));
    }
    program.input_gprs = (first + vectors.len() as u32).max(1);

    for inst in readers {
        let data = &mut function[inst];
        let Attribute::Index(index) = data.attribute else { continue };
        let place = match data.op {
            Op::LaneInput if index < 4 * POSITION => {
                2 * pairs.partition_point(|&pair| pair < index / 2) as u32 + index % 2
            }
            Op::LaneInput => input_index(first + vectors.partition_point(|it| it.0 < index / 4) as u32, index % 4),
            _ => input_index(varyings.partition_point(|(it, _)| u32::from(it.0) < index / 4) as u32, index % 4),
        };
        (data.op, data.attribute) = (if interpolates { data.op } else { Op::LaneInput }, Attribute::Index(place));
    }

    use Setting::*;
    let mut settings = vec![(InputCount, 0, count), (PerspGradient, 0, 1)];
    settings.extend(pairs.iter().map(|&pair| (PAIRS[pair as usize], 0, 1)));
    for (gpr, &(vector, enable, place)) in (first..).zip(&vectors) {
        settings.extend([(enable, 0, 1), (place, 0, gpr)]);
        if vector == POSITION {
            settings.extend([(ProvideZ, 0, 1), (PositionSample, 0, shades_samples(inputs).into())]);
        }
    }
    for (place, &(varying, _)) in (0..).zip(&varyings) {
        let mut leaves = inputs.used().filter(|leaf| Varying::of(leaf.slot).is_some_and(|(own, _)| own == varying));
        let Some(leaf) = leaves.next() else { continue };
        let kind = |leaf: &Leaf| (!is_flat(leaf)).then_some((leaf.interpolation.is_linear, leaf.interpolation.spot));
        if let Some(other) =
            leaves.find(|other| if interpolates { is_flat(other) != is_flat(leaf) } else { kind(other) != kind(leaf) })
        {
            return Err(inputs.refusal(other, &format!("{{}} shares its location with an input that is interpolated in another way, which {processor} cannot do")));
        }
        let (is_linear, spot) = kind(leaf).unwrap_or_default();
        let flags = [
            (InFlat, is_flat(leaf)),
            (InPointCoord, varying.is_point_coord()),
            (InLinear, !interpolates && is_linear),
            (InCentroid, !interpolates && spot == Spot::Centroid),
            (InSample, !interpolates && spot == Spot::Sample),
        ];
        settings.extend(flags.into_iter().filter(|flag| flag.1).map(|flag| (flag.0, place, 1)));
        settings.extend(is_linear.then_some((LinearGradient, 0, 1)));
        if varying.is_point_coord() {
            settings.push((PointSprite, 0, 1));
        } else {
            settings.push((InSemantic, place, semantic(varying)));
        }
    }
    varyings.retain(|(varying, _)| !varying.is_point_coord());
    Ok(Placed { settings, varyings })
}
