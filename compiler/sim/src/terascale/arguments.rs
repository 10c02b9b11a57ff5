//! The block of arguments: what a shader learns of its dispatch or its draw, and of its buffers.

use opsmith_isa::terascale::{Argument, Descriptor, Shader, Stage};
use opsmith_job::{ArgKind, Job, Scene};

use super::bindings::{BUFFER, IMAGE, Memory};
use crate::error::{Result, fault};
use crate::value::Bytes;

const MAX_BYTES: usize = 1 << 20;
/// What a kernel's pointers to shared memory are aligned to.
const LOCAL_ALIGNMENT: u32 = 16;

/// Whether a shader is taken for one of LLVM's kernels, which state no bindings.
pub(super) fn follows_llvm(shader: &Shader) -> bool {
    shader.meta.stage == Stage::Compute && shader.meta.bindings.is_empty()
}

/// The sizes of the grid, and then each of the job's arguments at its natural alignment.
fn llvm_layout(job: &Job) -> Vec<(u32, Argument)> {
    let sizes = [Argument::GroupCount, Argument::GlobalSize, Argument::GroupSize].map(|kind| [0, 1, 2].map(kind));
    let mut layout: Vec<_> = (0..).step_by(4).zip(sizes.as_flattened().iter().copied()).collect();
    let (start, mut end) = (4 * layout.len(), 0usize);
    for (index, arg) in (0..).zip(&job.args) {
        let size = if arg.kind == ArgKind::ByValue { arg.bytes.len().next_power_of_two() } else { 4 };
        end = end.next_multiple_of(size) + size;
        layout.push(((start + end - size).min(MAX_BYTES) as u32, Argument::Kernel(index)));
    }
    layout
}

/// Also adds the shared memory that a kernel's arguments ask for to `lds_bytes`.
pub(super) fn of_dispatch(
    shader: &Shader,
    job: &Job,
    group_size: [u32; 3],
    lds_bytes: &mut u32,
    memory: &Memory,
) -> Result<Bytes> {
    let layout = if follows_llvm(shader) { llvm_layout(job) } else { shader.meta.arguments.clone() };
    let taken = layout.iter().filter(|(_, argument)| matches!(argument, Argument::Kernel(_))).count();
    let miscounted = || fault!(Job, "the kernel takes {taken} arguments, and the job gives {}", job.args.len());
    if taken > 0 && taken != job.args.len() {
        return Err(miscounted());
    }
    fill(layout, job, memory, |argument| {
        let axis = |axis: u8| usize::from(axis).min(2);
        let word = match argument {
            Argument::GroupCount(along) => job.groups[axis(along)],
            Argument::GroupSize(along) => group_size[axis(along)],
            Argument::GlobalSize(along) => job.groups[axis(along)].wrapping_mul(group_size[axis(along)]),
            Argument::Kernel(index) => {
                let arg = job.args.get(index as usize).ok_or_else(miscounted)?;
                match arg.kind {
                    ArgKind::Buffer(_) => memory.address(index as usize),
                    ArgKind::ByValue => return Ok(arg.bytes_with_addresses(|index| memory.address(index).into())),
                    ArgKind::Local(size) => {
                        let start = lds_bytes.checked_next_multiple_of(LOCAL_ALIGNMENT).unwrap_or(u32::MAX);
                        *lds_bytes = start.saturating_add(size);
                        start
                    }
                    _ => return Err(fault!(Job, "argument {index} must be a buffer, \"by_value\" or \"local\"")),
                }
            }
            _ => return Err(fault!(Object, "a compute shader has no argument {argument:?}")),
        };
        Ok(word.to_le_bytes().into())
    })
}

pub(super) fn of_draw(shader: &Shader, scene: &Scene, memory: &Memory) -> Result<Bytes> {
    fill(shader.meta.arguments.clone(), &scene.resources, memory, |argument| {
        let word = match argument {
            Argument::BaseVertex => scene.first_vertex,
            Argument::BaseInstance => scene.first_instance,
            Argument::DrawIndex => 0,
            _ => return Err(fault!(Object, "a {} shader has no argument {argument:?}", shader.meta.stage.name())),
        };
        Ok(word.to_le_bytes().into())
    })
}

/// What no argument covers is undefined, as are the buffers of an array that the job leaves out.
fn fill(
    mut layout: Vec<(u32, Argument)>,
    job: &Job,
    memory: &Memory,
    mut other: impl FnMut(Argument) -> Result<Vec<u8>>,
) -> Result<Bytes> {
    layout.sort_by_key(|&(offset, _)| offset);
    let is_left_out = |Descriptor { set, binding, element }| {
        job.bound(set, binding, element).is_none() && job.elements(set, binding).next().is_some()
    };
    let mut values = Vec::new();
    for (offset, argument) in layout {
        let bytes = match argument {
            Argument::Address(at) | Argument::Size(at) if is_left_out(at) => continue,
            Argument::Address(at) => memory.address(memory.find(job, at, BUFFER)?).to_le_bytes().into(),
            Argument::Size(at) => (job.args[memory.find(job, at, BUFFER)?].bytes.len() as u32).to_le_bytes().into(),
            Argument::Length(at) => {
                let image = job.args[memory.find(job, at, IMAGE)?].image();
                let length = image.map_or(0, |it| it.layers.map_or(it.size[0], |layers| layers - it.first_layer));
                length.to_le_bytes().into()
            }
            _ => other(argument)?,
        };
        values.push((offset as usize, bytes));
    }
    let size = values.iter().map(|(offset, bytes)| offset + bytes.len()).max().unwrap_or(0);
    if size > MAX_BYTES {
        return Err(fault!(Job, "the arguments take more than {MAX_BYTES} bytes"));
    }
    let mut block = Bytes::undefined(size.next_multiple_of(16));
    values.iter().for_each(|(offset, bytes)| block.write(*offset, bytes));
    Ok(block)
}
