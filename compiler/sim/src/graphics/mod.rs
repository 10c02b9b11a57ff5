//! Draws a scene with a PAL pipeline. The shaders' bytes run on the simulator, set up from the pipeline's register
//! settings, with a plain rasterizer between them.
//!
//! Vertices are shaded a batch at a time, and the batch's fragments before the next one.

mod driver;
mod fragments;
mod instructions;
mod raster;
mod stage;
mod targets;
mod vertices;

use opsmith_isa::object::CodeObject;
use opsmith_isa::object::pal::{LoadedShader, Stage, UserData};
use opsmith_job::{Outcome, Scene};

pub(crate) use instructions::{Op, Port};

use crate::error::{Result, fault};
use crate::group::Machine;
use crate::kernel::Kernel;
use crate::memory::Memory;
use crate::{Error, Options, arguments};
use fragments::Fragments;
use raster::Shape;
use stage::{Runner, UserValues};
use targets::Framebuffer;
use vertices::Batch;

/// One colour target after a draw.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Picture {
    /// The fragment shader's output that went there.
    pub location: u32,
    /// Its width and height.
    pub size: [u32; 2],
    /// Red, green, blue and alpha, row by row from the top. Floats are clamped, and integers give their low byte.
    pub pixels: Vec<[u8; 4]>,
}

/// What came of a draw.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Drawing {
    /// One for each target that the fragment shader writes.
    pub pictures: Vec<Picture>,
    /// The scene's buffers afterwards, the work that was done, and warnings.
    pub outcome: Outcome,
}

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
    let tables = driver::set_up(&image, vertex.kernel.target, &interface.attributes, scene, &mut memory)?;
    let metadata = [0, 1].map(|place| shaders[place].kernel.metadata.clone().unwrap_or_default());
    let [first, second] = arguments::bind_stages(&metadata, &scene.resources, &mut memory)?;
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
        Fragments::new(runner(1, Memory::default()), Framebuffer::new(scene, &interface, registers)?, registers);

    let mut primitives = vertices::primitives(scene, tables.vertex_count).peekable();
    while primitives.peek().is_some() {
        let mut batch = Batch::gather(&mut primitives, &vertices, registers);
        let shaded = batch.shade(&mut vertices, registers, tables.ring)?;
        std::mem::swap(&mut vertices.machine.context.memory, &mut fragments.runner.machine.context.memory);
        for corners in batch.primitives.iter().map(|corners| corners.map(|corner| &shaded[corner])) {
            Shape::new(corners, scene, registers).map_or(Ok(()), |shape| fragments.add(shape, corners))?;
        }
        fragments.flush()?;
        std::mem::swap(&mut vertices.machine.context.memory, &mut fragments.runner.machine.context.memory);
    }

    let (mut outcome, more) = (vertices.machine.outcome(), fragments.runner.machine.outcome());
    outcome.stats.waves += more.stats.waves;
    outcome.stats.instructions += more.stats.instructions;
    outcome.stats.memory_operations += more.stats.memory_operations;
    outcome.stats.cycles = outcome.stats.cycles.zip(more.stats.cycles).map(|(a, b)| a + b);
    // A parameter is always stored whole, whichever of its channels mean something.
    outcome.warnings.retain(|warning| !warning.contains(driver::RING_NAME));
    outcome.warnings.extend(more.warnings);
    let undefined = fragments.framebuffer.undefined;
    outcome.warnings.extend(
        undefined.map(|[x, y]| format!("the fragment shader gives an undefined colour, first at pixel ({x}, {y})")),
    );
    Ok(Drawing { pictures: fragments.framebuffer.pictures(), outcome })
}
