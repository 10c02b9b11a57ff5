//! The simulator for TeraScale, from R600 to Cayman. [`crate::run`] takes its compute shaders too.
//!
//! It shares values, the checks of a job, the rasterizer and the texture unit with the simulator for later processors, and nothing else.
//!
//! | Part | Module |
//! |---|---|
//! | What a driver binds | `bindings`, `arguments` |
//! | What starts waves | `dispatch`, `vertices`, `fragments` |
//! | The sequencer and its stack | `machine`, `masks` |
//! | ALU clauses | `clause`, `operands`, `operations`, `across` |
//! | Memory | `fetch`, `sample`, `shared`, `writes`, `atomic` |
//!
//! # Invariants
//! - A shader is validated before it runs, so slots, read ports, clause sizes and nesting need no check here.
//! - What an instruction does comes from AMD's manuals. A comment says where drivers show those to be wrong.

mod across;
mod arguments;
mod atomic;
mod bindings;
mod clause;
mod dispatch;
mod fetch;
mod fragments;
mod machine;
mod masks;
mod operands;
mod operations;
mod sample;
mod shared;
mod vertices;
mod wave;
mod writes;

use opsmith_isa::terascale::{Content, Opcode, Processor, Setting, Shader, Stage, Unit};
use opsmith_job::Scene;

pub(crate) use dispatch::dispatch;

use crate::error::{Result, fault};
use crate::raster::{Attribute, Clipping, Drawing, Framebuffer, Input, Shape, target_format, texel_format};
use crate::value::Lanes;
use crate::{Error, Options};
use bindings::{Bindings, Memory};
use fragments::Fragments;
use machine::Machine;

/// Draws a scene with the ELF files of a vertex shader and a fragment shader, in either order.
pub fn draw(mut files: [&[u8]; 2], scene: &Scene, options: &Options) -> Result<Drawing, Error> {
    files.sort_by_cached_key(|file| Shader::from_elf(file).is_ok_and(|shader| shader.meta.stage == Stage::Fragment));
    let [vertex, fragment] = files;
    let (vertex, fragment) = (read(vertex, Stage::Vertex)?, read(fragment, Stage::Fragment)?);
    if vertex.processor != fragment.processor {
        let (first, second) = (vertex.processor, fragment.processor);
        return Err(fault!(Object, "the vertex shader is for {first}, and the fragment shader for {second}").into());
    }
    let input = Input::new(scene, &attributes(&vertex)?)?;
    let mut memory = Memory::new(&scene.resources, "scene")?;
    let mut start = |shader| {
        let arguments = arguments::of_draw(shader, scene, &memory)?;
        let bindings = Bindings::new(shader, &scene.resources, arguments, &input.buffers, &mut memory)?;
        Machine::new(shader, Bindings { first_instance: scene.first_instance, ..bindings }, options)
    };
    let mut vertices = start(&vertex)?;
    let mut fragments = Fragments::new(start(&fragment)?, &vertex, framebuffer(&fragment, scene)?)?;

    let [clips, culls] = [Setting::ClipDistances, Setting::CullDistances].map(|setting| vertex.get(setting) as u8);
    let clipping = Clipping { clips, culls, has_point_size: vertex.get(Setting::UsePointSize) != 0 };
    for batch in input.batches([vertices.lanes(); 2]) {
        let shaded = vertices::shade(&mut vertices, &batch.ids, scene.first_vertex, &mut memory)?;
        for corners in batch.primitives.iter().map(|corners| corners.map(|corner| &shaded[corner])) {
            if let Some(shape) = Shape::new(corners, scene, clipping) {
                fragments.add(shape, corners, &mut memory)?;
            }
        }
        fragments.flush(&mut memory)?;
    }
    let mut outcome = memory.outcome(&scene.resources);
    outcome.warnings.extend(fragments.unmatched_inputs());
    vertices.report(&mut outcome);
    fragments.machine.report(&mut outcome);
    Ok(fragments.framebuffer.finish(outcome))
}

/// Whether the simulator has a behaviour for an opcode on a processor. It may still refuse some of its fields.
pub fn simulates(opcode: Opcode, processor: Processor) -> bool {
    opcode.is_on(processor)
        && match opcode.unit() {
            Unit::Cf => machine::Action::of(opcode).is_some(),
            Unit::Alu => clause::Action::of(opcode, processor, 0).is_some(),
            Unit::Fetch => fetch::Action::of(opcode).is_some(),
        }
}

/// Reads a shader that must be of `stage`, and valid.
fn read(file: &[u8], stage: Stage) -> Result<Shader> {
    let shader = Shader::from_elf(file).map_err(|error| fault!(Object, "{error}"))?;
    if shader.meta.stage != stage {
        return Err(fault!(
            Object,
            "a {} shader is needed, and this is a {} shader",
            stage.name(),
            shader.meta.stage.name()
        ));
    }
    match shader.validate().first() {
        Some(error) => Err(fault!(Object, "the {} shader is not valid: {error}", stage.name())),
        None => Ok(shader),
    }
}

fn attributes(shader: &Shader) -> Result<Vec<Attribute>> {
    let mut attributes = Vec::new();
    for bound in &shader.meta.bindings {
        let Content::VertexBuffer { binding, stride, per_instance } = bound.content else { continue };
        for stated in shader.meta.attributes.iter().filter(|stated| stated.binding == binding) {
            let (location, offset, format) = (stated.location, stated.offset, texel_format(&stated.format)?);
            attributes.push(Attribute { location, binding, offset, stride, per_instance, format });
        }
    }
    attributes.sort_by_key(|attribute| attribute.location);
    Ok(attributes)
}

fn framebuffer<'a>(shader: &Shader, scene: &'a Scene) -> Result<Framebuffer<'a>> {
    let output = |location: usize| {
        let stated = shader.meta.targets.iter().find(|target| target.0 as usize == location);
        let format = target_format(stated.map(|target| &target.1))?;
        Ok((location as u32, format, shader.get(Setting::ColorMasks) >> (4 * location) & 15))
    };
    let outputs = Lanes(fragments::targets(shader)).map(output).collect::<Result<Vec<_>>>()?;
    Framebuffer::new(scene, shader.meta.samples, &outputs)
}
