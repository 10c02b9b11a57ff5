//! The code around a vertex shader: its inputs before it, and its exports after it.

use opsmith_backend::attributes::{self, Attribute};
use opsmith_backend::interface::{Interface, Slot, Varying};
use opsmith_backend::pipeline::Source;
use opsmith_backend::shell::Shell;
use opsmith_ir::{Diagnostic, Op, Type, Value};
use opsmith_isa::terascale::{
    self as isa, Argument, Content, Export, FetchType, Field, NumFormat, Processor, Setting, Stage,
};
use opsmith_job::Numeric;
use opsmith_spirv::BuiltIn;

use super::{export_all, input_index, semantic};
use crate::prepare::{Resources, data_format};
use crate::{Options, Output};

const OUTPUTS: [BuiltIn; 4] = [BuiltIn::Position, BuiltIn::PointSize, BuiltIn::ClipDistance, BuiltIn::CullDistance];
const MAX_DISTANCES: usize = 8;

/// With no fragment shader to say what it `reads`, every location is exported.
pub(super) fn compile(
    Source { mut module, inputs, outputs }: Source,
    reads: Option<Vec<(Varying, u8)>>,
    processor: Processor,
    options: &Options,
) -> Result<Output, Diagnostic> {
    crate::prepare::check_features(&module, processor)?;
    if let Some(leaf) =
        outputs.used().find(|leaf| matches!(leaf.slot, Slot::BuiltIn(builtin, _) if !OUTPUTS.contains(&builtin)))
    {
        return Err(super::refusal(&outputs, leaf, processor));
    }
    let parameters = reads.unwrap_or_else(|| {
        let locations = outputs.used().filter(|leaf| matches!(leaf.slot, Slot::Location(..)));
        let varyings: std::collections::BTreeSet<_> =
            locations.filter_map(|leaf| Varying::of(leaf.slot)).map(|it| it.0).collect();
        varyings.into_iter().map(|varying| (varying, u8::MAX)).collect()
    });
    let mut resources = Resources::new(processor, Stage::Vertex, &module.entry_points[0].name);
    let mut shell = Shell::new(&mut module);
    take_inputs(&mut shell, &inputs, &mut resources, options)?;
    shell.place_body();
    let settings = export_positions(&mut shell, &outputs)?;
    let mut exports: Vec<_> = (0..)
        .map(Export::Parameter)
        .zip(&parameters)
        .map(|(place, &(varying, wanted))| (place, shell.varying(&outputs, varying, wanted)))
        .collect();
    // The hardware waits for at least one.
    exports.extend(exports.is_empty().then_some((Export::Parameter(0), [None; 4])));
    export_all(&mut shell, &exports);
    shell.effect(Op::Return, &[]);

    let mut program = super::prepare(module, &mut resources, options)?;
    program.input_gprs = 1;
    let mut output = crate::compile_program(&program, resources, options)?;
    for (setting, value) in settings {
        output.shader.set(setting, value);
    }
    for (place, &(varying, _)) in (0..).zip(&parameters) {
        output.shader.set_nth(Setting::OutSemantic, place, semantic(varying));
    }
    Ok(output)
}

fn take_inputs(
    shell: &mut Shell,
    inputs: &Interface,
    resources: &mut Resources,
    options: &Options,
) -> Result<(), Diagnostic> {
    // The vertex's index has the draw's base in it, and the instance's has not.
    let [vertex, instance] =
        [0, 3].map(|channel| shell.indexed(Op::LaneInput, input_index(0, channel), Type::I32, &[]));
    for attribute in attributes::used(inputs, &options.pipeline)? {
        let element = if attribute.per_instance { instance } else { vertex };
        fetch(shell, &attribute, element, resources)
            .map_err(|cause| inputs.refusal(attribute.leaves[0].0, &format!("{{}}: {cause}")))?;
        let Attribute { location, binding, offset, format, .. } = attribute;
        resources.meta.attributes.push(isa::Attribute { location, binding, offset, format: format.to_string() });
    }
    for leaf in inputs.used() {
        let Slot::BuiltIn(builtin, _) = leaf.slot else { continue };
        let mut argument = |argument| shell.wave_input(resources.argument(argument));
        let value = match builtin {
            BuiltIn::VertexIndex | BuiltIn::VertexId => vertex,
            BuiltIn::InstanceIndex => {
                let base = argument(Argument::BaseInstance);
                shell.op(Op::Iadd, &[instance, base])
            }
            BuiltIn::BaseVertex => argument(Argument::BaseVertex),
            BuiltIn::BaseInstance => argument(Argument::BaseInstance),
            BuiltIn::DrawIndex => argument(Argument::DrawIndex),
            BuiltIn::DeviceIndex => shell.int(0),
            _ => return Err(super::refusal(inputs, leaf, resources.processor)),
        };
        let value = shell.join(&[value], leaf.ty);
        shell.store(leaf, value);
    }
    Ok(())
}

/// The hardware converts channels that have a format in common. Any others are loaded as bits, for the shader to convert.
fn fetch(shell: &mut Shell, attribute: &Attribute, element: Value, resources: &mut Resources) -> Result<(), String> {
    let &Attribute { binding, stride, per_instance, format, .. } = attribute;
    if format.bits() == 64 || attribute.offset + format.size() > u16::MAX.into() {
        return Err(format!(
            "{} fetches no channels of 64 bits, and none beyond 64 KiB of an element",
            resources.processor
        ));
    }
    let (buffer, kind) = (
        Content::VertexBuffer { binding, stride, per_instance },
        [FetchType::Vertex, FetchType::Instance][usize::from(per_instance)],
    );
    let mut load = |shell: &mut Shell, offset: u32, bytes, data, numeric: Numeric| -> Result<Value, String> {
        let number = match numeric {
            Numeric::Uint | Numeric::Sint => NumFormat::Int,
            Numeric::Uscaled | Numeric::Sscaled | Numeric::Sfloat => NumFormat::Scaled,
            _ => NumFormat::Norm,
        };
        let fetch = resources.vertex_fetch(&buffer, kind, bytes)?.with(Field::Offset, attribute.offset + offset);
        let fetch =
            fetch.with(Field::DataFormat, data).with(Field::NumFormat, number).with(Field::Signed, numeric.is_signed());
        let ty = shell.builder.pool.vector(Type::I32, 4);
        Ok(shell.indexed(Op::AccessImage, resources.add_fetch(vec![fetch]), ty, &[element]))
    };
    let (bits, numeric) = (format.bits(), format.numeric());
    let Some(data) = data_format(8 * format.size() / bits, bits, numeric == Numeric::Sfloat) else {
        let (unit, count) = attribute.units();
        let is_half = numeric == Numeric::Sfloat;
        let data = data_format(1, 8 * unit, is_half).ok_or("its format has no unit that can be fetched")?;
        let mut units = Vec::new();
        for place in 0..count {
            let loaded = load(shell, place * unit, unit, data, if is_half { numeric } else { Numeric::Uint })?;
            units.push(shell.builder.extract(loaded, 0));
        }
        if is_half {
            attribute.fill(shell, |shell, channel, ty| shell.join(&units[(channel.low / bits) as usize..][..1], ty));
        } else {
            attribute.convert(shell, &units);
        }
        return Ok(());
    };
    let loaded = load(shell, 0, format.size(), data, numeric)?;
    attribute.fill(shell, |shell, channel, ty| {
        let word = shell.builder.extract(loaded, channel.low / bits);
        shell.join(&[word], ty)
    });
    Ok(())
}

/// Gives the settings that say what the exports are.
fn export_positions(shell: &mut Shell, outputs: &Interface) -> Result<[(Setting, u32); 6], Diagnostic> {
    let [position, size, clips, culls] = OUTPUTS.map(|builtin| outputs.builtin(builtin));
    let distances = [clips.as_slice(), &culls].concat();
    if let Some(leaf) = distances.get(MAX_DISTANCES) {
        return Err(outputs.refusal(leaf, &format!("{{}} makes more than {MAX_DISTANCES} clip and cull distances")));
    }
    let vectors = shell.position_vectors([&position, &size, &distances]);
    export_all(shell, &(0..).map(Export::Position).zip(vectors).collect::<Vec<_>>());
    let mask = |count: usize| (1u32 << count) - 1;
    Ok([
        (Setting::UsePointSize, (!size.is_empty()).into()),
        (Setting::MiscVector, (!size.is_empty()).into()),
        (Setting::Distances0, (!distances.is_empty()).into()),
        (Setting::Distances1, (distances.len() > 4).into()),
        (Setting::ClipDistances, mask(clips.len())),
        (Setting::CullDistances, mask(distances.len()) & !mask(clips.len())),
    ])
}
