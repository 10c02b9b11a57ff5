//! Vertex and fragment shaders, and the pipeline that they make.
//!
//! What the hardware leaves to a stage (fetching, interpolating, exporting) is spelled out in IR around the shader, which
//! then goes the way of a compute shader. The fragment shader comes first, so that the vertex shader computes only what
//! it still reads.

pub(crate) mod abi;
mod fetch;
mod fragment;
mod helpers;
mod interface;
mod interpolate;
mod shell;
mod vertex;

use opsmith_ir::{AddressSpace, Attribute, Diagnostic, Function, Module, Op, Position, Stage};
use opsmith_isa::Target;
use opsmith_isa::object::pal::{self, PixelInput, Registers, Setting, Shader};
use opsmith_job::Numeric;
use opsmith_opt::Level;
use opsmith_spirv::ExecutionMode;

use crate::prepare::Program;
use crate::{Options, Output};
use abi::Abi;
use fragment::Fragment;
use interface::{Interface, LOCATIONS, Leaf, Slot, Varying};
use vertex::Vertex;

const REFUSED: &str = "{} cannot be compiled for AMD";

/// The execution modes that change nothing here, or that are obeyed.
const KNOWN_MODES: &[ExecutionMode] = &[
    ExecutionMode::OriginUpperLeft,
    ExecutionMode::EarlyFragmentTests,
    ExecutionMode::DepthReplacing,
    ExecutionMode::DepthGreater,
    ExecutionMode::DepthLess,
    ExecutionMode::DepthUnchanged,
    ExecutionMode::SignedZeroInfNanPreserve,
    ExecutionMode::RoundingModeRTE,
];

/// Why a pipeline was refused: a diagnostic for each stage that it concerns, the cause first.
pub type PipelineError = Vec<(Stage, Diagnostic)>;

/// One stage, before it is compiled.
struct Source {
    module: Module,
    inputs: Interface,
    outputs: Interface,
}

/// The pipeline as it grows.
struct Assembly<'a> {
    target: Target,
    options: &'a Options,
    registers: Registers,
    interface: pal::Interface,
    shaders: Vec<Shader>,
    instructions: Vec<usize>,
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
    let vertex = vertex.map(|module| Source::new(module, Stage::Vertex)).transpose().map_err(in_vertex)?;
    let fragment = fragment.map(|module| Source::new(module, Stage::Fragment)).transpose().map_err(in_fragment)?;
    if let Some(fragment) = &fragment {
        check_link(vertex.as_ref().map(|vertex| &vertex.outputs), &fragment.inputs)?;
    }

    let (registers, interface, shaders, instructions) = Default::default();
    let mut assembly = Assembly { target, options, registers, interface, shaders, instructions };
    assembly.interface.samples = options.pipeline.samples.unwrap_or(1);
    let read = fragment.map(|source| assembly.fragment(source, vertex.is_some())).transpose().map_err(in_fragment)?;
    vertex.map(|source| assembly.vertex(source, read)).transpose().map_err(in_vertex)?;
    let Assembly { registers, interface, shaders, instructions, .. } = assembly;
    let bytes = pal::write(target, &shaders, registers, interface).map_err(|error| refuse(error.to_string()))?;
    Ok(Output { bytes, kernels: shaders.into_iter().map(|shader| shader.kernel).zip(instructions).collect() })
}

impl Source {
    fn new(mut module: Module, stage: Stage) -> Result<Self, Diagnostic> {
        module.entry_points.truncate(1);
        let entry = module.entry_points.first().filter(|entry| entry.stage == stage);
        let entry =
            entry.ok_or_else(|| Diagnostic::new(Position::Unknown, format!("the module is no {stage:?} shader")))?;
        if let Some(mode) = entry.modes.iter().find(|mode| !KNOWN_MODES.contains(&ExecutionMode(mode.kind))) {
            let message = format!("the execution mode {} cannot be compiled for AMD", mode.name);
            return Err(Diagnostic::new(module.functions[entry.function].position, message));
        }
        let (inputs, outputs) =
            (Interface::of(&module, AddressSpace::Input)?, Interface::of(&module, AddressSpace::Output)?);
        Ok(Self { module, inputs, outputs })
    }
}

/// Checks that a vertex shader gives whatever the fragment shader reads.
fn check_link(outputs: Option<&Interface>, inputs: &Interface) -> Result<(), PipelineError> {
    for input in
        inputs.used().filter(|leaf| Varying::of(leaf.slot).is_some_and(|(varying, _)| !varying.is_point_coord()))
    {
        let refusal = |message| (Stage::Fragment, inputs.refusal(input, message));
        let Some(outputs) = outputs else {
            match input.slot {
                Slot::Location(..) => continue,
                Slot::BuiltIn(..) => return Err(vec![refusal("{} has a place only once a vertex shader is linked")]),
            }
        };
        let kind = |leaf: &Leaf| (leaf.ty, numeric_of(leaf));
        let same_place = outputs.at(input.slot);
        if same_place.is_some_and(|output| kind(output) == kind(input)) {
            continue;
        }
        let same_vector =
            |leaf: &&Leaf| Varying::of(leaf.slot).map(|it| it.0) == Varying::of(input.slot).map(|it| it.0);
        return Err(match same_place.or_else(|| outputs.leaves.iter().find(same_vector)) {
            Some(output) => vec![
                refusal("the input {} does not match the vertex shader's output"),
                (Stage::Vertex, outputs.refusal(output, "that output is {}")),
            ],
            None => vec![refusal("the vertex shader has no output for the input {}")],
        });
    }
    Ok(())
}

fn numeric_of(leaf: &Leaf) -> Numeric {
    if leaf.ty.is_float() { Numeric::Sfloat } else { [Numeric::Uint, Numeric::Sint][usize::from(leaf.is_signed)] }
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
        let (mut kernel, instructions) = crate::compile_kernel(program, self.options)?;
        (kernel.vgprs, kernel.sgprs) = (kernel.vgprs.max(input_vgprs), kernel.sgprs.max(abi.scratch_offset() + 1));
        let mut shader = Shader::new(abi.stage, kernel);
        shader.user_data = abi.user_data();
        self.shaders.insert(0, shader);
        self.instructions.insert(0, instructions);
        Ok(())
    }
}

fn prepare(mut module: Module, abi: Abi, target: Target, options: &Options) -> Result<Program, Diagnostic> {
    module.entry_points[0].max_workgroup_invocations = Some(target.wave.lanes());
    opsmith_opt::optimize(&mut module, Level::Minimal)?;
    Program::new(module, Some(abi), target, options)
}
