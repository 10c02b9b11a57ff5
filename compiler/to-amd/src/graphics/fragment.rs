//! The code around a fragment shader: its inputs before it, and its exports after it.

use std::collections::BTreeMap;

use opsmith_backend::helpers::{Rewriter, Survey};
use opsmith_backend::interface::{Interface, Leaf, REFUSED, Slot, Spot, Varying, is_flat};
use opsmith_backend::pipeline::target_format;
use opsmith_backend::shell::{Channels, Shell};
use opsmith_ir::{Access, AddressSpace, Attribute, Diagnostic, Function, Global, GlobalId, Module, Op, Type, Value};
use opsmith_isa::object::pal::{PixelInput, Registers, Setting, export};
use opsmith_isa::{Feature, Target};
use opsmith_job::{Numeric, Pipeline};
use opsmith_spirv::{BuiltIn, ExecutionMode};
use rustc_hash::FxHashMap;

use super::abi::{Export, InputChannel, export_all};
use super::interpolate::{self, Quads};

const TARGETS: u32 = 8;
/// A parameter's number that says that there is none.
const NO_PARAMETER: u32 = 32;
/// What each channel of a point's coordinate is: s, t, 0 and 1.
const POINT_COORD: [u32; 4] = [2, 3, 0, 1];

pub(super) struct Fragment<'a> {
    pub(super) target: Target,
    pub(super) state: &'a Pipeline,
    pub(super) inputs: &'a Interface,
    pub(super) outputs: &'a Interface,
    pub(super) registers: &'a mut Registers,
}

impl Fragment<'_> {
    /// Rewrites the entry point, and gives the format of each target that it writes.
    pub(super) fn wrap(&mut self, module: &mut Module) -> Result<BTreeMap<u32, String>, Diagnostic> {
        opsmith_backend::discards::defer(module);
        let survey = Survey::of(module);
        let tests_first = module.entry_points[0]
            .modes
            .iter()
            .any(|mode| ExecutionMode(mode.kind) == ExecutionMode::EarlyFragmentTests);
        let shades_samples = self.set_modes(&survey, tests_first);
        let flag = module.globals.push(Global::new(Type::BOOL, AddressSpace::Private));
        let mut coefficients = FxHashMap::default();
        for &input in &survey.interpolated {
            let twin = Global::new(module.globals[input].ty, AddressSpace::Private);
            coefficients.entry(input).or_insert_with(|| [(); 3].map(|()| module.globals.push(twin.clone())));
        }

        let mut shell = Shell::new(module);
        let loads_by_quad = self.target.has(Feature::PrimitiveShaders)
            && self.inputs.used().any(|leaf| Varying::of(leaf.slot).is_some());
        let starts_in_quads = survey.needs_quads || survey.needs_planes || loads_by_quad;
        let mut is_alive =
            if starts_in_quads { shell.builder.typed(Op::Covered, Type::BOOL, &[]) } else { Value::TRUE };
        let values = self.take_inputs(&mut shell, &coefficients, shades_samples)?;
        let planes = [false, true]
            .map(|is_linear| if survey.needs_planes { interpolate::planes(&mut shell, is_linear) } else { Vec::new() });
        if starts_in_quads && !survey.needs_quads {
            shell.effect(Op::KeepLanes, &[std::mem::replace(&mut is_alive, Value::TRUE)]);
        }
        values.iter().for_each(|(leaf, value)| shell.store(leaf, *value));
        let flag = shell.address(flag);
        shell.builder.store(Access::of(Type::BOOL), flag, is_alive);

        let (body, region) = shell.place_body();
        let mut rewriter = Rewriter {
            shell: &mut shell,
            inputs: self.inputs,
            body,
            is_alive: flag,
            has_helpers: survey.needs_quads || survey.demotes,
            quads: &Quads {
                inputs: self.inputs,
                coefficients: &coefficients,
                planes,
                samples: self.state.samples.unwrap_or(1),
            },
            replaced: FxHashMap::default(),
        };
        rewriter.region(region);
        let replaced = rewriter.replaced;
        shell.builder.function.map_operands(|value| replaced.get(&value).copied().unwrap_or(value));

        let mut exports = Vec::from_iter(self.depth(&mut shell, tests_first)?);
        let targets = self.colors(&mut shell, &mut exports)?;
        if exports.is_empty() {
            let needs_space = survey.drops_fragments || !self.target.has(Feature::OptionalExportSpace);
            self.registers.set(Setting::ColorFormat, if needs_space { export::ONE_DWORD } else { 0 });
            let target = if self.target.has(Feature::CompressedExports) { export::NULL } else { export::COLOR };
            exports.push((Export::to(target), [None; 4]));
        }
        if survey.needs_quads || survey.drops_fragments {
            let is_alive = shell.builder.load(Access::of(Type::BOOL), flag);
            shell.effect(Op::KeepLanes, &[is_alive]);
        }
        export_all(&mut shell, &exports);
        shell.effect(Op::Return, &[]);
        Ok(targets)
    }

    /// Says whether the shader runs for each sample.
    fn set_modes(&mut self, survey: &Survey, tests_first: bool) -> bool {
        use Setting::*;
        let is_per_sample = |leaf: &Leaf| {
            leaf.interpolation.spot == Spot::Sample
                || matches!(leaf.slot, Slot::BuiltIn(BuiltIn::SampleId | BuiltIn::SamplePosition, _))
        };
        let (registers, shades_samples) = (&mut *self.registers, self.inputs.used().any(is_per_sample));
        let must_run = survey.has_effects && !tests_first;
        registers.set(ShadesSamples, shades_samples);
        registers.set(PositionLocation, 2 * u32::from(shades_samples));
        registers.set(Kills, survey.drops_fragments);
        registers.set(TestsFirst, tests_first);
        registers.set(DepthOrder, !must_run);
        registers.set(RunsWhenHidden, must_run);
        registers.set(RunsWithoutTargets, survey.has_effects);
        shades_samples
    }

    /// The value of each input, and of each coefficient that is kept.
    fn take_inputs(
        &self,
        shell: &mut Shell,
        coefficients: &FxHashMap<GlobalId, [GlobalId; 3]>,
        shades_samples: bool,
    ) -> Result<Vec<(Leaf, Value)>, Diagnostic> {
        let mut values = Vec::new();
        for leaf in self.inputs.used().filter(|leaf| leaf.slot != Slot::BuiltIn(BuiltIn::HelperInvocation, 0)) {
            let refusal = || self.inputs.refusal(leaf, REFUSED);
            values.push((*leaf, interpolate::fragment_input(shell, leaf, shades_samples).ok_or_else(refusal)?));
            for (coefficient, &global) in (0..).zip(coefficients.get(&leaf.global).into_iter().flatten()) {
                values.push((
                    Leaf { global, ..*leaf },
                    interpolate::coefficient(shell, leaf, coefficient).ok_or_else(refusal)?,
                ));
            }
        }
        Ok(values)
    }

    fn depth(&mut self, shell: &mut Shell, tests_first: bool) -> Result<Option<(Export, Channels)>, Diagnostic> {
        let (mut depth, mut mask) = (None, None);
        for leaf in self.outputs.used() {
            match leaf.slot {
                Slot::BuiltIn(BuiltIn::FragDepth, _) if !tests_first => depth = Some(shell.dwords(leaf)[0]),
                Slot::BuiltIn(BuiltIn::SampleMask, 0) => mask = Some(shell.dwords(leaf)[0]),
                Slot::BuiltIn(BuiltIn::FragDepth | BuiltIn::SampleMask, _) => {}
                Slot::Location(..TARGETS, _) if leaf.ty.bits() <= 32 => {}
                _ => return Err(self.outputs.refusal(leaf, REFUSED)),
            }
        }
        self.registers.set(Setting::ExportsDepth, depth.is_some());
        self.registers.set(Setting::ExportsSampleMask, mask.is_some());
        self.registers.set(
            Setting::DepthFormat,
            mask.map(|_| export::FOUR_DWORDS).or(depth.map(|_| export::ONE_DWORD)).unwrap_or(0),
        );
        // GFX6 takes the export for empty unless its first channel is there.
        Ok(depth.or(mask).map(|first| (Export::to(export::DEPTH), [Some(first), None, mask, None])))
    }

    /// Colour exports are numbered without gaps, and the mask of channels says which target each is for.
    fn colors(
        &mut self,
        shell: &mut Shell,
        exports: &mut Vec<(Export, Channels)>,
    ) -> Result<BTreeMap<u32, String>, Diagnostic> {
        let mut targets = BTreeMap::new();
        for location in 0..TARGETS {
            let leaves = [0, 1, 2, 3]
                .map(|channel| self.outputs.at(Slot::Location(location, channel)).filter(|leaf| leaf.is_used));
            let Some(first) = leaves.into_iter().flatten().next() else { continue };
            let Some(format) = target_format(self.state, self.outputs, first, location)? else { continue };
            // An f16 is precise enough for ten bits.
            let has_halves = !format.numeric().is_integer()
                && format.bits() <= if format.numeric() == Numeric::Sfloat { 16 } else { 10 };
            let channels = leaves.map(|leaf| leaf.map(|leaf| shell.dwords(leaf)[0]));
            let number = targets.len() as u32;
            let mask = channels.iter().rfold(0, |mask, channel| mask << 1 | u32::from(channel.is_some()));
            self.registers.set_element(Setting::TargetChannels, location, mask);
            self.registers.set_element(
                Setting::ColorFormat,
                number,
                if has_halves { export::HALVES } else { export::FOUR_DWORDS },
            );
            exports.push((Export { has_halves, ..Export::to(export::COLOR + number) }, channels));
            targets.insert(location, format.to_string());
        }
        Ok(targets)
    }

    /// Gives consecutive numbers to the inputs and input registers that the optimized shader still reads. Says what
    /// the inputs are, with a bit for each channel that is read.
    pub(super) fn number_inputs(&mut self, function: &mut Function, is_linked: bool) -> Vec<(Varying, u8)> {
        let owner = |register| {
            PixelInput::ALL.into_iter().rfind(|input| input.register(u32::MAX) <= register).unwrap_or(PixelInput::X)
        };
        let (mut readers, mut enabled, mut varyings) = (Vec::new(), 0, BTreeMap::<Varying, u8>::new());
        function.walk(Function::BODY, &mut |inst| {
            match (function[inst].op, function[inst].attribute) {
                (Op::LaneInput, Attribute::Index(register)) => enabled |= owner(register).bit(),
                (Op::Interpolate | Op::Coefficient, Attribute::Index(index)) => {
                    let InputChannel { input, channel, .. } = InputChannel::of(index);
                    *varyings.entry(Varying(input)).or_default() |= 1 << channel;
                }
                _ => return,
            }
            readers.push(inst);
        });
        let (enabled, varyings) = (PixelInput::completed(enabled), Vec::from_iter(varyings));
        for inst in readers {
            let op = function[inst].op;
            let Attribute::Index(index) = &mut function[inst].attribute else { continue };
            let (old, input) = (InputChannel::of(*index), owner(*index));
            *index = match op {
                Op::LaneInput => *index - input.register(u32::MAX) + input.register(enabled),
                _ => InputChannel { input: varyings.partition_point(|(it, _)| it.0 < old.input) as u8, ..old }.index(),
            };
        }

        use Setting::*;
        let registers = &mut *self.registers;
        registers.set(InputsEnabled, enabled);
        registers.set(InputsPlaced, enabled);
        registers.set(InputCount, varyings.len() as u32);
        registers.set(FlatShading, true);
        for (index, &(varying, _)) in (0..).zip(&varyings) {
            let mut leaves =
                self.inputs.used().filter(|leaf| Varying::of(leaf.slot).is_some_and(|(own, _)| own == varying));
            registers.set_element(InputFlat, index, leaves.any(is_flat));
            registers.set_element(InputParameter, index, if is_linked { index } else { varying.0.into() });
            if varying.is_point_coord() {
                registers.set_element(InputParameter, index, NO_PARAMETER);
                registers.set_element(InputPointCoord, index, true);
                registers.set(PointCoords, true);
                (0..)
                    .zip(POINT_COORD)
                    .for_each(|(channel, source)| registers.set_element(PointCoordSource, channel, source));
            }
        }
        varyings
    }
}
