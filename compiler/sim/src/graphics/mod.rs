//! Draws a scene with a PAL pipeline. The shaders' bytes run on the simulator, set up from the pipeline's register
//! settings, with a plain rasterizer between them.
//!
//! Vertices are shaded a batch at a time, and the batch's fragments before the next one.

mod driver;
mod fragments;
mod instructions;
mod stage;
mod vertices;

use opsmith_isa::object::CodeObject;
use opsmith_isa::object::pal::{Interface, LoadedShader, Registers, Setting, Stage, UserData, VertexAttribute};
use opsmith_job::Scene;

pub(crate) use instructions::{Op, Port};

use crate::error::{Result, fault};
use crate::kernel::Kernel;
use crate::machine::Machine;
use crate::memory::Memory;
use crate::raster::{Attribute, Clipping, Drawing, Framebuffer, Input, Shape, target_format, texel_format};
use crate::{Error, Options, arguments};
use fragments::Fragments;
use stage::{Runner, UserValues};

/// Draws a scene with the vertex and fragment shaders of a pipeline's ELF file.
pub fn draw(pipeline: &[u8], scene: &Scene, options: &Options) -> Result<Drawing, Error> {
    let object = CodeObject::read(pipeline).map_err(|error| fault!(Object, "{error}"))?;
    let pipeline = object.pipeline().map_err(|error| fault!(Object, "{error}"))?;
    let pipeline = pipeline.ok_or_else(|| fault!(Object, "the code object holds no graphics pipeline"))?;
    let shaders @ [vertex, LoadedShader { stage: Stage::Pixel, .. }] = &pipeline.shaders[..] else {
        return Err(fault!(
            Object,
            "drawing needs one vertex shader and one fragment shader; compile both with --link"
        )
        .into());
    };
    let (registers, interface) = (&pipeline.registers, pipeline.interface.clone().unwrap_or_default());
    let [vertex_kernel, pixel_kernel] =
        [0, 1].map(|place| Kernel::new(shaders[place].kernel.descriptor, shaders[place].kernel.entry));
    let kernels = [vertex_kernel?, pixel_kernel?];

    let (mut memory, image) = (Memory::default(), object.load(Memory::base(0)));
    let input = Input::new(scene, &interface.attributes.iter().map(attribute).collect::<Result<Vec<_>>>()?)?;
    let tables = driver::set_up(&image, vertex.kernel.target, &input.buffers, &mut memory)?;
    let metadata = [0, 1].map(|place| shaders[place].kernel.metadata.clone().unwrap_or_default());
    let [first, second] = arguments::bind_stages(vertex.kernel.target, &metadata, &scene.resources, &mut memory)?;
    let values = UserValues {
        entries: [first, first >> 32, second, second >> 32],
        others: [
            (UserData::GLOBAL_TABLE, tables.global),
            (UserData::VERTEX_BUFFERS, tables.vertex_buffers),
            (UserData::BASE_VERTEX, scene.first_vertex.into()),
            (UserData::BASE_INSTANCE, scene.first_instance.into()),
            (UserData::DRAW_INDEX, 0),
        ],
    };
    let runner = |place: usize, memory| {
        let (stage, mut machine) =
            (shaders[place].stage, Machine::new(&kernels[place], &object, &image, memory, options));
        machine.context.port = Some(Port::default());
        Runner { machine, stage, user_data: registers.user_data(stage).map(|source| values.get(source)).collect() }
    };
    let mut vertices = runner(0, memory);
    let mut fragments =
        Fragments::new(runner(1, Memory::default()), framebuffer(scene, &interface, registers)?, registers);

    let mask = |setting| (0..8).map(|index| (registers.element(setting, index) as u8) << index).sum();
    let has_point_size = registers.get(Setting::HasPointSize) != 0;
    let clipping = Clipping { clips: mask(Setting::Clips), culls: mask(Setting::Culls), has_point_size };
    for mut batch in input.batches(vertices::batch_limits(&vertices, registers)) {
        let shaded = batch.shade(&mut vertices, registers, tables.ring)?;
        std::mem::swap(&mut vertices.machine.context.memory, &mut fragments.runner.machine.context.memory);
        for corners in batch.primitives.iter().map(|corners| corners.map(|corner| &shaded[corner])) {
            Shape::new(corners, scene, clipping).map_or(Ok(()), |shape| fragments.add(shape, corners))?;
        }
        fragments.flush()?;
        std::mem::swap(&mut vertices.machine.context.memory, &mut fragments.runner.machine.context.memory);
    }

    let (mut outcome, more) = (vertices.machine.outcome(), fragments.runner.machine.outcome());
    outcome.stats += more.stats;
    // A parameter is always stored whole, whichever of its channels mean something.
    outcome.warnings.retain(|warning| !warning.contains(driver::RING_NAME));
    outcome.warnings.extend(more.warnings);
    Ok(fragments.framebuffer.finish(outcome))
}

fn attribute(stated: &VertexAttribute) -> Result<Attribute> {
    let &VertexAttribute { location, binding, offset, stride, per_instance, .. } = stated;
    Ok(Attribute { location, binding, offset, stride, per_instance, format: texel_format(&stated.format)? })
}

fn framebuffer<'a>(scene: &'a Scene, interface: &Interface, registers: &Registers) -> Result<Framebuffer<'a>> {
    let mut outputs = Vec::new();
    for location in 0..8 {
        let channels @ 1.. = registers.element(Setting::TargetChannels, location) else { continue };
        outputs.push((location, target_format(interface.targets.get(&location))?, channels));
    }
    Framebuffer::new(scene, interface.samples.max(1), &outputs)
}
