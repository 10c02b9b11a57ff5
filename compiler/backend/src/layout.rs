//! Offsets of variables, and the bytes that they start with.

use opsmith_ir::{AddressSpace, Constant, Diagnostic, Global, GlobalId, Op, Pool, Position, Type, TypeData, Value};

/// Takes whole dwords for a `ty` at `end`, and gives their offset. Large things get the alignment of the widest access.
pub fn take(end: &mut u32, pool: &Pool, ty: Type, align: u32) -> u32 {
    let layout = pool.layout(ty);
    let align = layout.align.max(align).max(1 << layout.size.clamp(4, 16).ilog2());
    let offset = end.checked_next_multiple_of(align).unwrap_or(u32::MAX);
    *end = offset.saturating_add(layout.size).saturating_add(3) & !3;
    offset
}

/// Whether it is one of the workgroup's blocks, which are all views of the same memory.
pub fn is_overlaid(pool: &Pool, global: &Global) -> bool {
    global.qualifiers.aliased && matches!(pool[global.ty], TypeData::Struct(id) if pool[id].is_block)
}

/// Gives those of `globals` that a workgroup shares their offsets, and says how many bytes they take.
///
/// Aliased blocks share the start. An array whose length the dispatch decides comes after everything else.
pub fn place_workgroup_memory<'a>(
    pool: &Pool,
    globals: impl Iterator<Item = (GlobalId, &'a Global)>,
    mut place: impl FnMut(GlobalId, u32),
) -> u32 {
    let mut globals: Vec<_> = globals.filter(|(_, global)| global.space == AddressSpace::Workgroup).collect();
    let mut bytes = 0;
    let is_open =
        |global: &Global| matches!(pool[global.ty], TypeData::Array { .. }) && pool.layout(global.ty).size == 0;
    globals.sort_by_key(|(_, global)| (is_open(global), !is_overlaid(pool, global), pool.layout(global.ty).size < 16));
    for (id, global) in globals {
        let mut end = if is_overlaid(pool, global) { 0 } else { bytes };
        let align = if is_open(global) { global.align.max(16) } else { global.align };
        place(id, take(&mut end, pool, global.ty, align));
        bytes = bytes.max(end);
    }
    bytes
}

/// The `len` bytes that a global starts with.
pub fn first_bytes(pool: &Pool, global: &Global, len: u32) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = vec![0; len as usize];
    global.initializer.map_or(Ok(()), |first| write_constant(pool, global.ty, first, &mut bytes, global.position))?;
    Ok(bytes)
}

/// Writes `value` at the start of `bytes`, which are zero, as a `ty` lies in memory.
fn write_constant(pool: &Pool, ty: Type, value: Value, bytes: &mut [u8], position: Position) -> Result<(), Diagnostic> {
    match pool.get(value) {
        Some(Constant::Zero)
            if matches!(
                pool.space(ty),
                Some(AddressSpace::Function | AddressSpace::Private | AddressSpace::Workgroup)
            ) =>
        {
            bytes.iter_mut().take(4).for_each(|byte| *byte = u8::MAX);
        }
        Some(Constant::Zero | Constant::Undefined) => {}
        Some(Constant::Expression { op: Op::IntToPtr, operands, .. }) if pool.bits(operands[0]) == Some(0) => {}
        Some(Constant::Scalar(bits)) => bytes
            .iter_mut()
            .zip(&bits.to_le_bytes()[..pool.layout(ty).size as usize])
            .for_each(|(to, from)| *to = *from),
        Some(Constant::Composite(elements)) => {
            for (index, &element) in (0..).zip(elements) {
                let (inner, offset) = (pool.declared_element(ty, index).unwrap_or(ty), pool.element_offset(ty, index));
                write_constant(pool, inner, element, bytes.get_mut(offset as usize..).unwrap_or_default(), position)?;
            }
        }
        _ => return Err(Diagnostic::new(position, "an initializer that holds an address cannot be compiled for AMD")),
    }
    Ok(())
}
