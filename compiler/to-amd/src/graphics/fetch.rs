//! Vertex attributes. They are loaded as bits and converted by the shader, which works for every format on every
//! processor, and leaves nothing but the stride to the buffer's descriptor.

use opsmith_backend::attributes::{self, Attribute};
use opsmith_backend::interface::Interface;
use opsmith_backend::shell::Shell;
use opsmith_ir::{Diagnostic, Op, Type, Value};
use opsmith_isa::object::pal::VertexAttribute;
use opsmith_isa::{Opcode, Target};
use opsmith_job::Pipeline;

/// Fills the inputs that have locations, from the elements of the vertex and the instance. Says which it fetched.
pub(super) fn attributes(
    shell: &mut Shell,
    inputs: &Interface,
    state: &Pipeline,
    elements: [Value; 2],
    target: Target,
) -> Result<Vec<VertexAttribute>, Diagnostic> {
    let mut fetched = Vec::new();
    for attribute in attributes::used(inputs, state)? {
        let units = load(shell, &attribute, elements[usize::from(attribute.per_instance)], target);
        attribute.convert(shell, &units);
        let listed = fetched.push_mut(VertexAttribute::default());
        (listed.location, listed.binding, listed.offset) = (attribute.location, attribute.binding, attribute.offset);
        (listed.stride, listed.per_instance) = (attribute.stride, attribute.per_instance);
        listed.format = attribute.format.to_string();
    }
    Ok(fetched)
}

fn load(shell: &mut Shell, attribute: &Attribute, element: Value, target: Target) -> Vec<Value> {
    let (unit, count) = attribute.units();
    let mut units = Vec::new();
    while let left @ 1.. = count - units.len() as u32 {
        let len = match left {
            _ if unit < 4 => 1,
            3 if !target.processor.supports(Opcode::BufferLoadDwordx3) => 2,
            _ => left.min(4),
        };
        let (ty, offset) =
            (shell.builder.pool.vector(Type::I32, len as u8), shell.int(attribute.offset + unit * (count - left)));
        let index = u32::from_le_bytes([attribute.binding as u8, (len * unit) as u8, 0, 0]);
        let loaded = shell.indexed(Op::FetchVertex, index, ty, &[element, offset]);
        units.extend((0..len).map(|place| if len == 1 { loaded } else { shell.builder.extract(loaded, place) }));
    }
    units
}
