//! Vertex attributes. They are loaded as bits and converted by the shader, which works for every format on every
//! processor, and leaves nothing but the stride to the buffer's descriptor.

use opsmith_ir::{Diagnostic, Op, Type, Value};
use opsmith_isa::object::pal::VertexAttribute;
use opsmith_isa::{Opcode, Target};
use opsmith_job::{Channel, Numeric, Pipeline, TexelFormat};

use super::interface::{Interface, LOCATIONS, Leaf, Slot};
use super::shell::Shell;

/// Fills the inputs that have locations, from the elements of the vertex and the instance. Says which it fetched.
pub(super) fn attributes(
    shell: &mut Shell,
    inputs: &Interface,
    state: &Pipeline,
    elements: [Value; 2],
    target: Target,
) -> Result<Vec<VertexAttribute>, Diagnostic> {
    let mut fetched = Vec::new();
    for location in 0..LOCATIONS {
        let leaves: Vec<_> =
            inputs.leaves.iter().filter_map(|leaf| Some((leaf, channel_of(leaf, location)?))).collect();
        let used = || leaves.iter().filter(|(leaf, _)| leaf.is_used);
        let Some(&(first, _)) = used().next() else { continue };
        let count = leaves.iter().map(|(_, channel)| channel + 1).max().unwrap_or(1);
        let missing = || inputs.refusal(first, "the pipeline has no attribute for {}");
        let (attribute, format) = describe(state, first, count).ok_or_else(missing)?;
        if (format.numeric().is_integer(), format.bits() == 64) != (first.ty.is_int(), first.ty.bits() == 64) {
            return Err(inputs.refusal(first, &format!("{{}} cannot be read from an attribute of the format {format}")));
        }
        let end = used().filter_map(|&(_, channel)| format.channel(channel)).map(|it| it.low + it.bits).max();
        let is_in_dwords = (attribute.offset | attribute.stride | format.size()) % 4 == 0;
        let unit = if is_in_dwords { 4 } else { format.align() };
        let element = elements[usize::from(attribute.per_instance)];
        let units = load(shell, &attribute, element, (unit, end.unwrap_or(0).div_ceil(8 * unit)), target);
        for &(leaf, channel) in used() {
            let value = match format.channel(channel) {
                Some(channel) => decode(shell, &units, 8 * unit, channel, format.numeric(), leaf.ty),
                None if leaf.ty.is_float() => shell.builder.pool.float(leaf.ty, f64::from(channel == 3)),
                None => shell.builder.pool.scalar(leaf.ty, u64::from(channel == 3)),
            };
            shell.store(leaf, value);
        }
        fetched.push(attribute);
    }
    Ok(fetched)
}

/// Which channel of the attribute at `location` a leaf is.
fn channel_of(leaf: &Leaf, location: u32) -> Option<u32> {
    let Slot::Location(own, dword) = leaf.slot else { return None };
    (leaf.vector.0 == location).then(|| (4 * (own - location) + dword) / leaf.ty.bits().div_ceil(32))
}

/// The attribute that the pipeline gives `leaf`, or else a buffer of its own with `count` channels.
fn describe(state: &Pipeline, leaf: &Leaf, count: u32) -> Option<(VertexAttribute, TexelFormat)> {
    let mut attribute = VertexAttribute::default();
    attribute.location = leaf.vector.0;
    let format = if state.vertex_buffers.is_empty() {
        let format = TexelFormat::plain(count, leaf.ty.bits().max(32), super::numeric_of(leaf))?;
        (attribute.binding, attribute.stride) = (attribute.location, format.size());
        format
    } else {
        let mut all =
            (0..).zip(&state.vertex_buffers).flat_map(|it| it.1.attributes.iter().map(move |listed| (it, listed)));
        let ((binding, buffer), listed) = all.find(|(_, listed)| listed.location == attribute.location)?;
        (attribute.binding, attribute.offset) = (binding, listed.offset);
        (attribute.stride, attribute.per_instance) = (buffer.element_stride(), buffer.per_instance);
        listed.format
    };
    attribute.format = format.to_string();
    Some((attribute, format))
}

/// The first `count` units, of `unit` bytes each, of an attribute.
fn load(
    shell: &mut Shell,
    attribute: &VertexAttribute,
    element: Value,
    (unit, count): (u32, u32),
    target: Target,
) -> Vec<Value> {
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

fn decode(
    shell: &mut Shell,
    units: &[Value],
    unit_bits: u32,
    Channel { low, bits }: Channel,
    numeric: Numeric,
    ty: Type,
) -> Value {
    let units = &units[(low / unit_bits) as usize..];
    if bits >= 32 {
        return shell.join(&units[..bits as usize / 32], ty);
    }
    let (extract, to_float) = if numeric.is_signed() { (Op::Sbfe, Op::Stof) } else { (Op::Ubfe, Op::Utof) };
    let field = shell.field(extract, units[0], low % unit_bits, bits);
    let wide = match numeric {
        Numeric::Uint | Numeric::Sint => field,
        Numeric::Sfloat => {
            let narrow = shell.convert(Op::Narrow, field, Type::I16);
            let half = shell.convert(Op::Bitcast, narrow, Type::F16);
            shell.convert(Op::Fconvert, half, Type::F32)
        }
        Numeric::Uscaled | Numeric::Sscaled => shell.convert(to_float, field, Type::F32),
        _ => {
            let largest = (1u32 << (bits - u32::from(numeric.is_signed()))) - 1;
            let (whole, step) = (shell.convert(to_float, field, Type::F32), shell.float(1.0 / f64::from(largest)));
            let (scaled, lowest) = (shell.op(Op::Fmul, &[whole, step]), shell.float(-1.0));
            if numeric.is_signed() { shell.op(Op::Fmax, &[scaled, lowest]) } else { scaled }
        }
    };
    shell.join(&[wide], ty)
}
