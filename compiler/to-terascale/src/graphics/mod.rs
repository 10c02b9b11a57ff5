//! Vertex and fragment shaders.
//!
//! What the hardware leaves to a stage (fetching, interpolating, exporting) is spelled out in IR around the shader, which
//! then goes the way of a compute shader. The fragment shader comes first, so that the vertex shader computes only what
//! it still reads.

mod fragment;
mod inputs;
mod vertex;

use opsmith_backend::interface::{Interface, Leaf, Varying};
use opsmith_backend::pipeline::{PipelineError, Source};
use opsmith_backend::shell::{Channels, Shell};
use opsmith_ir::{Diagnostic, Module, Position, Stage};
use opsmith_isa::terascale::{Export, Processor};
use opsmith_opt::Level;

use crate::prepare::{Program, Resources};
use crate::{Options, Output};

/// Compiles a vertex shader, a fragment shader or both, in that order. Each module is specialized and optimized, and its
/// first entry point is the stage.
pub fn compile_pipeline(
    vertex: Option<Module>,
    fragment: Option<Module>,
    processor: Processor,
    options: &Options,
) -> Result<Vec<Output>, PipelineError> {
    let first = if vertex.is_some() { Stage::Vertex } else { Stage::Fragment };
    options.pipeline.check().map_err(|error| vec![(first, Diagnostic::new(Position::Unknown, error))])?;
    let [vertex, fragment] = Source::linked(vertex, fragment)?;
    let fragment = fragment.map(|source| fragment::compile(source, processor, options));
    let (fragment, reads) = fragment.transpose().map_err(|cause| vec![(Stage::Fragment, cause)])?.unzip();
    let vertex = vertex.map(|source| vertex::compile(source, reads, processor, options));
    Ok(vertex.transpose().map_err(|cause| vec![(Stage::Vertex, cause)])?.into_iter().chain(fragment).collect())
}

fn prepare(mut module: Module, resources: &mut Resources, options: &Options) -> Result<Program, Diagnostic> {
    opsmith_opt::optimize(&mut module, Level::Minimal)?;
    Program::new(module, resources, options)
}

fn refusal(interface: &Interface, leaf: &Leaf, processor: Processor) -> Diagnostic {
    interface.refusal(leaf, &format!("{{}} cannot be compiled for {processor}"))
}

/// The number by which the hardware matches a parameter with an input. 0 matches nothing.
fn semantic(varying: Varying) -> u32 {
    u32::from(varying.0) + 1
}

/// The place that an `export` names, and whether it is the last of its kind.
pub(crate) fn exported(index: u32) -> (Export, bool) {
    let [kind, number, is_last, _] = index.to_le_bytes();
    (EXPORTS[usize::from(kind)](number), is_last != 0)
}

const EXPORTS: [fn(u8) -> Export; 4] = [Export::Color, Export::Position, Export::Parameter, |_| Export::Depth];

/// Exports each in turn, and marks the last.
fn export_all(shell: &mut Shell, exports: &[(Export, Channels)]) {
    for (place, &(export, channels)) in exports.iter().enumerate() {
        let (kind, number) = match export {
            Export::Color(number) => (0, number),
            Export::Position(number) => (1, number),
            Export::Parameter(number) => (2, number),
            Export::Depth => (3, 0),
        };
        shell.export(u32::from_le_bytes([kind, number, (place + 1 == exports.len()).into(), 0]), channels);
    }
}

/// What `lane_input`, `interpolate` and `coefficient` carry: a channel of a GPR, or of a parameter.
pub(crate) fn input_index(vector: u32, channel: u32) -> u32 {
    4 * vector + channel
}
