//! The code around a fragment shader: its inputs before it, and its exports after it.
//!
//! The hardware runs whole quads by itself, as drivers assume. A discarded lane skips to the end, where one instruction kills it.

use std::cell::RefCell;

use opsmith_backend::helpers::{self, Derivative, Rewriter, Role, Survey};
use opsmith_backend::interface::{Interface, Slot, Varying};
use opsmith_backend::pipeline::{Source, target_format};
use opsmith_backend::shell::{Channels, Shell};
use opsmith_ir::{Access, AddressSpace, Diagnostic, Function, Global, Inst, Module, Op, Type, Value};
use opsmith_isa::terascale::{self as isa, Export, Feature, Field, Opcode, Processor, Setting, Stage};
use opsmith_spirv::{BuiltIn, ExecutionMode, ext::Glsl};

use super::{export_all, inputs};
use crate::prepare::Resources;
use crate::{Options, Output};

const TARGETS: u32 = 8;

/// Also gives the varyings that the shader reads, each with a bit for each channel.
pub(super) fn compile(
    Source { mut module, inputs, outputs }: Source,
    processor: Processor,
    options: &Options,
) -> Result<(Output, Vec<(Varying, u8)>), Diagnostic> {
    crate::prepare::check_features(&module, processor)?;
    check_quads(&module, processor)?;
    opsmith_backend::discards::defer(&mut module);
    let (entry, survey) = (&module.entry_points[0], Survey::of(&module));
    let tests_first = entry.modes.iter().any(|mode| ExecutionMode(mode.kind) == ExecutionMode::EarlyFragmentTests);
    let mut resources = Resources::new(processor, Stage::Fragment, &entry.name);
    resources.meta.samples = options.pipeline.samples.unwrap_or(1);
    let flag = module.globals.push(Global::new(Type::BOOL, AddressSpace::Private));

    let mut shell = Shell::new(&mut module);
    inputs::take(&mut shell, &inputs, processor)?;
    let is_alive = shell.address(flag);
    shell.builder.store(Access::of(Type::BOOL), is_alive, Value::TRUE);
    let ((body, region), quads) = (shell.place_body(), Gradients(RefCell::new(&mut resources)));
    let (has_helpers, replaced) = (survey.demotes, Default::default());
    let mut rewriter =
        Rewriter { shell: &mut shell, inputs: &inputs, body, is_alive, has_helpers, quads: &quads, replaced };
    rewriter.region(region);
    let replaced = rewriter.replaced;
    shell.builder.function.map_operands(|value| replaced.get(&value).copied().unwrap_or(value));
    if survey.drops_fragments {
        let is_alive = shell.builder.load(Access::of(Type::BOOL), is_alive);
        shell.effect(Op::KeepLanes, &[is_alive]);
    }
    let exports = exports(&mut shell, &outputs, tests_first, &mut resources, options)?;
    export_all(&mut shell, &exports);
    shell.effect(Op::Return, &[]);

    let mut program = super::prepare(module, &mut resources, options)?;
    let placed = inputs::place(&mut program, &inputs)?;
    let mut output = crate::compile_program(&program, resources, options)?;
    for (setting, place, value) in placed.settings {
        output.shader.set_nth(setting, place, value);
    }
    if tests_first && processor.has(Feature::Compute) {
        output.shader.set(Setting::EarlyTests, 1);
    }
    Ok((output, placed.varyings))
}

/// Refuses what the shader cannot learn about its quad.
fn check_quads(module: &Module, processor: Processor) -> Result<(), Diagnostic> {
    let (function, mut result) = (&module.functions[module.entry_points[0].function], Ok(()));
    function.walk(Function::BODY, &mut |inst| {
        let what = match helpers::role(&module.pool, function, inst) {
            Some(Role::AskIfHelper) => "asking whether a lane is a helper",
            Some(Role::Interpolate(_)) => "`interpolateAt` functions",
            Some(Role::Derivative(kind))
                if kind.is_fine && !Opcode::GetGradientsH.has_field(processor, Field::InstMod) =>
            {
                "fine derivatives"
            }
            _ => return,
        };
        if result.is_ok() {
            result =
                Err(Diagnostic::new(function[inst].position, format!("{what} cannot be compiled for {processor}")));
        }
    });
    result
}

/// The texture unit takes derivatives.
struct Gradients<'a>(RefCell<&'a mut Resources>);

impl helpers::Quads for Gradients<'_> {
    fn derivative(&self, shell: &mut Shell, value: Value, Derivative { along, is_fine }: Derivative) -> Value {
        let change = |shell: &mut Shell, axis: usize| {
            let fetch =
                isa::Inst::new([Opcode::GetGradientsH, Opcode::GetGradientsV][axis]).with(Field::InstMod, is_fine);
            shell.indexed(Op::AccessImage, self.0.borrow_mut().add_fetch(vec![fetch]), Type::F32, &[value; 4])
        };
        if let Some(axis) = along {
            return change(shell, axis);
        }
        let magnitudes = [0, 1].map(|axis| {
            let change = change(shell, axis);
            shell.op(Op::Fabs, &[change])
        });
        shell.math(Op::Fadd, &magnitudes)
    }

    fn interpolate(&self, _: &mut Shell, _: Inst, _: Glsl) -> Option<Value> {
        None
    }
}

/// The colours, and then the depth. A shader with no colours exports an empty one.
fn exports(
    shell: &mut Shell,
    outputs: &Interface,
    tests_first: bool,
    resources: &mut Resources,
    options: &Options,
) -> Result<Vec<(Export, Channels)>, Diagnostic> {
    let (mut exports, mut depth) = (Vec::new(), [None; 4]);
    for leaf in outputs.used() {
        match leaf.slot {
            Slot::BuiltIn(BuiltIn::FragDepth, _) if !tests_first => depth[0] = Some(shell.dwords(leaf)[0]),
            Slot::BuiltIn(BuiltIn::SampleMask, 0) => depth[2] = Some(shell.dwords(leaf)[0]),
            Slot::BuiltIn(BuiltIn::FragDepth | BuiltIn::SampleMask, _) => {}
            Slot::Location(..TARGETS, _) if leaf.ty.bits() <= 32 => {}
            _ => return Err(super::refusal(outputs, leaf, resources.processor)),
        }
    }
    for location in 0..TARGETS {
        let leaves =
            [0, 1, 2, 3].map(|channel| outputs.at(Slot::Location(location, channel)).filter(|leaf| leaf.is_used));
        let Some(first) = leaves.into_iter().flatten().next() else { continue };
        let Some(format) = target_format(&options.pipeline, outputs, first, location)? else { continue };
        exports.push((Export::Color(location as u8), leaves.map(|leaf| leaf.map(|leaf| shell.dwords(leaf)[0]))));
        resources.meta.targets.push((location, format.to_string()));
    }
    exports.extend(exports.is_empty().then_some((Export::Color(0), [None; 4])));
    exports.extend((depth != [None; 4]).then_some((Export::Depth, depth)));
    Ok(exports)
}
