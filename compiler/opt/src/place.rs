//! Where pointers point, and what lies there.

use opsmith_ir::{AddressSpace, Attribute, Function, Inst, Op, Pool, Type, TypeData, Value};

/// How many steps a pointer is followed back.
const MAX_STEPS: usize = 32;

/// The alignment of an address that lies `offset` bytes after one with the alignment `align`.
pub(crate) fn aligned(align: u32, offset: u32) -> u32 {
    1 << (align | offset).trailing_zeros().min(31)
}

/// The integer type of the byte offsets from a pointer of type `pointer`.
pub(crate) fn offset_type(pool: &Pool, pointer: Type) -> Type {
    let is_wide =
        matches!(pool.space(pointer), Some(AddressSpace::Global | AddressSpace::Constant | AddressSpace::Generic));
    if is_wide && pool.layout(pointer).size == 8 { Type::I64 } else { Type::I32 }
}

/// Whether every array in `ty` has a known length, so that its offsets are final.
pub(crate) fn is_sized(pool: &Pool, ty: Type) -> bool {
    match pool[ty] {
        TypeData::Struct(id) => pool[id].members.iter().all(|member| is_sized(pool, member.ty)),
        TypeData::Array { element, .. } => pool.element_count(ty).is_some() && is_sized(pool, element),
        _ => true,
    }
}

/// The element of a composite that starts at `offset`, or last before it.
pub(crate) fn element_at(pool: &Pool, ty: Type, offset: u32) -> Option<u32> {
    let count = pool.element_count(ty)?;
    match pool[ty] {
        TypeData::Struct(_) => {
            let starts = (0..count).map(|index| (pool.element_offset(ty, index), index));
            starts.filter(|&(start, _)| start <= offset).max().map(|(_, index)| index)
        }
        _ => offset.checked_div(pool.stride(ty)).filter(|&index| index < count),
    }
}

pub(crate) fn signed_constant(pool: &Pool, value: Value) -> Option<i64> {
    Some(pool.type_of(value)?.sign_extend(pool.bits(value)?))
}

/// An index that is not constant, and what it picks from.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Dynamic {
    pub index: Value,
    pub stride: u32,
    /// The array, vector or matrix, if a `chain` names it.
    pub within: Option<Type>,
}

/// The constant bytes that an instruction adds to its first operand, if it is a step from a pointer. What else it adds
/// goes to `dynamic`.
pub(crate) fn step(
    pool: &mut Pool,
    (op, attribute): (Op, Attribute),
    operands: &[Value],
    mut dynamic: impl FnMut(Dynamic),
) -> Option<i64> {
    let mut scaled = |pool: &Pool, index, stride: u32, within| match signed_constant(pool, index) {
        Some(index) => index.wrapping_mul(stride.into()),
        None => (dynamic(Dynamic { index, stride, within }), 0).1,
    };
    match (op, attribute) {
        (Op::PtrOffset, _) => Some(scaled(pool, operands[1], 1, None)),
        (Op::PtrIndex, Attribute::Element(_, stride)) => Some(scaled(pool, operands[1], stride, None)),
        (Op::Chain, Attribute::Type(mut ty)) => operands[1..].iter().try_fold(0i64, |bytes, &index| {
            let member = pool.bits(index).unwrap_or(0) as u32;
            let more = match pool[ty] {
                TypeData::Struct(_) => pool.element_offset(ty, member).into(),
                _ => scaled(pool, index, pool.stride(ty), Some(ty)),
            };
            ty = pool.element(ty, member)?;
            Some(bytes.wrapping_add(more))
        }),
        _ => None,
    }
}

/// The bytes that `inst` adds to its first operand, if it is a step by constants alone.
fn constant_step(pool: &mut Pool, function: &Function, inst: Inst) -> Option<i64> {
    let mut is_constant = true;
    let bytes =
        step(pool, (function[inst].op, function[inst].attribute), function.operands(inst), |_| is_constant = false);
    bytes.filter(|_| is_constant)
}

/// A pointer as another one plus constant bytes.
pub(crate) fn constant_place(pool: &mut Pool, function: &Function, mut pointer: Value) -> (Value, u32) {
    let mut offset = 0u32;
    for _ in 0..MAX_STEPS {
        let Some(inst) = function.producer(pointer) else { break };
        let bytes = constant_step(pool, function, inst).and_then(|bytes| u32::try_from(bytes).ok());
        let Some(sum) = bytes.and_then(|bytes| offset.checked_add(bytes)) else { break };
        (pointer, offset) = (function.operands(inst)[0], sum);
    }
    (pointer, offset)
}
