//! Vertex and fragment shaders, and the pipeline that they make.
//!
//! What the hardware leaves to a stage (fetching, interpolating, exporting) is spelled out in IR around the shader, which
//! then goes the way of a compute shader. The fragment shader comes first, so that the vertex shader computes only what
//! it still reads.

pub(crate) mod abi;
mod fetch;
mod fragment;
mod interpolate;
mod vertex;

use opsmith_backend::interface::{LOCATIONS, Slot, Varying};
pub use opsmith_backend::pipeline::PipelineError;
use opsmith_backend::pipeline::Source;
use opsmith_ir::{Attribute, Diagnostic, Function, Module, Op, Position, Stage};
use opsmith_isa::Target;
use opsmith_isa::object::pal::{self, PixelInput, Registers, Setting, Shader};
use opsmith_opt::Level;

use crate::prepare::Program;
use crate::{Options, Output};
use abi::Abi;
use fragment::Fragment;
use vertex::Vertex;

/// The pipeline as it grows.
struct Assembly<'a> {
    target: Target,
    options: &'a Options,
    registers: Registers,
    interface: pal::Interface,
    shaders: Vec<Shader>,
    reports: Vec<crate::Report>,
}

/// Compiles a vertex shader, a fragment shader or both, to a PAL pipeline. Each module is specialized and optimized, and
/// its first entry point is the stage.
pub fn compile_pipeline(
    vertex: Option<Module>,
    fragment: Option<Module>,
    target: Target,
    options: &Options,
) -> Result<Output, PipelineError> {
    let in_vertex = |diagnostic| vec![(Stage::Vertex, diagnostic)];
    let in_fragment = |diagnostic| vec![(Stage::Fragment, diagnostic)];
    let first = if vertex.is_some() { Stage::Vertex } else { Stage::Fragment };
    let refuse = |cause: String| vec![(first, Diagnostic::new(Position::Unknown, cause))];
    crate::check_target(target).map_err(|diagnostic| vec![(first, diagnostic)])?;
    if !target.processor.supports(opsmith_isa::Opcode::Exp) || target.processor.limits().addressable_agprs > 0 {
        return Err(refuse(format!("{target} has no graphics hardware")));
    }
    options.pipeline.check().map_err(|error| refuse(error.to_string()))?;
    let [vertex, fragment] = Source::linked(vertex, fragment)?;

    let (registers, interface, shaders, reports) = Default::default();
    let mut assembly = Assembly { target, options, registers, interface, shaders, reports };
    assembly.interface.samples = options.pipeline.samples.unwrap_or(1);
    let read = fragment.map(|source| assembly.fragment(source, vertex.is_some())).transpose().map_err(in_fragment)?;
    vertex.map(|source| assembly.vertex(source, read)).transpose().map_err(in_vertex)?;
    let Assembly { registers, interface, shaders, reports, .. } = assembly;
    let bytes = pal::write(target, &shaders, registers, interface).map_err(|error| refuse(error.to_string()))?;
    Ok(Output { bytes, kernels: shaders.into_iter().map(|shader| shader.kernel).zip(reports).collect() })
}

impl Assembly<'_> {
    /// Gives the varyings that the shader reads from a vertex shader.
    fn fragment(
        &mut self,
        Source { mut module, inputs, outputs }: Source,
        is_linked: bool,
    ) -> Result<Vec<(Varying, u8)>, Diagnostic> {
        let (target, state, registers) = (self.target, &self.options.pipeline, &mut self.registers);
        let mut fragment = Fragment { target, state, inputs: &inputs, outputs: &outputs, registers };
        self.interface.targets = fragment.wrap(&mut module)?;
        let mut program = prepare(module, Abi { stage: pal::Stage::Pixel, parameters: 0 }, target, self.options)?;
        let function = program.module.entry_points[0].function;
        let mut varyings = fragment.number_inputs(&mut program.module.functions[function], is_linked);
        if varyings.len() > LOCATIONS as usize {
            let message = format!(
                "the shader has {} inputs with its built-in ones, and {target} allows {LOCATIONS}",
                varyings.len()
            );
            return Err(Diagnostic::new(program.function().position, message));
        }
        self.add(&program, PixelInput::registers(self.registers.get(Setting::InputsPlaced)))?;
        varyings.retain(|(varying, _)| !varying.is_point_coord());
        Ok(varyings)
    }

    /// With no fragment shader to say what it `reads`, each location is the parameter of that number.
    fn vertex(
        &mut self,
        Source { mut module, inputs, outputs }: Source,
        reads: Option<Vec<(Varying, u8)>>,
    ) -> Result<(), Diagnostic> {
        let parameters = reads.unwrap_or_else(|| {
            let ends = outputs
                .leaves
                .iter()
                .filter_map(|leaf| if let Slot::Location(location, _) = leaf.slot { Some(location + 1) } else { None });
            (0..ends.max().unwrap_or(0) as u8).map(|location| (Varying(location), u8::MAX)).collect()
        });
        let (target, state, registers) = (self.target, &self.options.pipeline, &mut self.registers);
        let mut vertex =
            Vertex { target, state, inputs: &inputs, outputs: &outputs, parameters: &parameters, registers };
        self.interface.attributes = vertex.wrap(&mut module)?;
        let abi = vertex.abi();
        let program = prepare(module, abi, target, self.options)?;

        let [first, instance] = abi::vertex_id_registers(target);
        let (function, mut last) = (program.function(), first);
        function.walk(Function::BODY, &mut |inst| {
            if (function[inst].op, function[inst].attribute) == (Op::LaneInput, Attribute::Index(instance)) {
                last = instance;
            }
        });
        let setting = if abi.stage == pal::Stage::Primitive { Setting::GsLastInput } else { Setting::VsLastInput };
        self.registers.set(setting, last - first);
        self.add(&program, last + 1)
    }

    /// Compiles a stage for which the hardware sets so many VGPRs, and puts it before the others.
    fn add(&mut self, program: &Program, input_vgprs: u32) -> Result<(), Diagnostic> {
        let Some(abi) = program.stage else { return Ok(()) };
        let (mut kernel, report) = crate::compile_kernel(program, self.options)?;
        (kernel.vgprs, kernel.sgprs) = (kernel.vgprs.max(input_vgprs), kernel.sgprs.max(abi.scratch_offset() + 1));
        let mut shader = Shader::new(abi.stage, kernel);
        shader.user_data = abi.user_data();
        self.shaders.insert(0, shader);
        self.reports.insert(0, report);
        Ok(())
    }
}

fn prepare(mut module: Module, abi: Abi, target: Target, options: &Options) -> Result<Program, Diagnostic> {
    module.entry_points[0].max_workgroup_invocations = Some(target.wave.lanes());
    opsmith_opt::optimize(&mut module, Level::Minimal)?;
    Program::new(module, Some(abi), target, options)
}
