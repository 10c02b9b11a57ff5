//! The stages of a graphics pipeline, and what they must agree on.

use opsmith_ir::{AddressSpace, Diagnostic, Module, Position, Stage};
use opsmith_job::{Numeric, Pipeline, TexelFormat};
use opsmith_spirv::ExecutionMode;

use crate::interface::{Interface, Leaf, Slot, Varying, numeric_of};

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
pub struct Source {
    pub module: Module,
    pub inputs: Interface,
    pub outputs: Interface,
}

impl Source {
    /// The stages that are given, once their interfaces are known to match.
    pub fn linked(vertex: Option<Module>, fragment: Option<Module>) -> Result<[Option<Self>; 2], PipelineError> {
        let source = |module: Option<Module>, stage| {
            module.map(|module| Self::new(module, stage)).transpose().map_err(|diagnostic| vec![(stage, diagnostic)])
        };
        let (vertex, fragment) = (source(vertex, Stage::Vertex)?, source(fragment, Stage::Fragment)?);
        if let Some(fragment) = &fragment {
            check_link(vertex.as_ref().map(|vertex| &vertex.outputs), &fragment.inputs)?;
        }
        Ok([vertex, fragment])
    }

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

/// The format of the target at `location`, if there is one. `first` is an output that goes there.
pub fn target_format(
    state: &Pipeline,
    outputs: &Interface,
    first: &Leaf,
    location: u32,
) -> Result<Option<TexelFormat>, Diagnostic> {
    let format = match numeric_of(first) {
        _ if !state.targets.is_empty() => state.targets.get(location as usize).copied().flatten(),
        Numeric::Sfloat => TexelFormat::plain(4, 8, Numeric::Unorm),
        integers => TexelFormat::plain(4, 32, integers),
    };
    let Some(format) = format else { return Ok(None) };
    if format.numeric().is_integer() == first.ty.is_float() {
        return Err(outputs.refusal(first, &format!("{{}} cannot be written to a target of the format {format}")));
    }
    Ok(Some(format))
}
