//! Scalars as the 32-bit words that pass between stages and to the texture unit. A narrow one travels widened.

use opsmith_ir::{Builder, Flags, Op, Type, Value};

/// The components of a vector, or a scalar itself.
pub fn scalars(builder: &mut Builder, value: Value) -> Vec<Value> {
    let count = u32::from(builder.pool.components(builder.type_of(value)));
    let part = |index| builder.pool.constant_element(value, index).unwrap_or_else(|| builder.extract(value, index));
    if count == 1 { vec![value] } else { (0..count).map(part).collect() }
}

/// Floating-point arithmetic to a shader's precision.
pub fn math(builder: &mut Builder, op: Op, operands: &[Value]) -> Value {
    builder.flags = Flags::FUSE | Flags::APPROXIMATE;
    let result = builder.op(op, operands);
    builder.flags = Flags::NONE;
    result
}

/// `value` as a `ty`, by `op`, unless it is one.
pub(crate) fn converted(builder: &mut Builder, op: Op, value: Value, ty: Type) -> Value {
    if builder.type_of(value) == ty { value } else { builder.typed(op, ty, &[value]) }
}

/// The one or two words of a scalar, each as a `word`.
pub(crate) fn split(builder: &mut Builder, value: Value, is_signed: bool, word: Type) -> Vec<Value> {
    let (op, ty) = match builder.type_of(value) {
        ty if ty.bits() == 64 => (Op::Bitcast, builder.pool.vector(Type::I32, 2)),
        ty if ty.is_float() => (Op::Fconvert, Type::F32),
        _ => (if is_signed { Op::Sext } else { Op::Zext }, Type::I32),
    };
    let wide = converted(builder, op, value, ty);
    scalars(builder, wide).into_iter().map(|part| converted(builder, Op::Bitcast, part, word)).collect()
}

/// A scalar from its one or two words.
pub(crate) fn join(builder: &mut Builder, words: &[Value], ty: Type) -> Value {
    if let [low, high] = *words {
        let halves = [low, high].map(|half| converted(builder, Op::Bitcast, half, Type::I32));
        let pair = builder.pool.vector(Type::I32, 2);
        let pair = builder.typed(Op::Construct, pair, &halves);
        return builder.typed(Op::Bitcast, ty, &[pair]);
    }
    let (wide, narrow) = if ty.is_float() { (Type::F32, Op::Fconvert) } else { (Type::I32, Op::Narrow) };
    let wide = converted(builder, Op::Bitcast, words[0], wide);
    converted(builder, narrow, wide, ty)
}
