//! Checks types and constants.

use smallvec::SmallVec;

use super::{Check, MAX_NESTING, ensure, typing};
use crate::text::type_name;
use crate::{Constant, Key, Module, OpaqueId, OpaqueOperand, Pool, Type, TypeData, Value};

/// How deep types may nest, as in SPIR-V.
const MAX_TYPE_DEPTH: usize = 255;
/// How many members a type may have when nested structs are spelled out. Walks over types take that long.
const MAX_TYPE_PARTS: usize = 1 << 16;

fn opaque_operands(pool: &Pool, id: OpaqueId) -> impl Iterator<Item = &OpaqueOperand> {
    pool[id].operands.iter()
}

pub(super) fn check(module: &Module) -> Check {
    let pool = &module.pool;
    // Parts are interned before their wholes, so one pass measures everything without recursion.
    let mut measures: Vec<(usize, usize)> = Vec::with_capacity(pool.type_count());
    for ty in (0..pool.type_count()).map(Type::new) {
        let parts: SmallVec<[Type; 8]> = match pool[ty] {
            TypeData::Struct(id) => pool[id].members.iter().map(|member| member.ty).collect(),
            TypeData::Opaque(id) => opaque_operands(pool, id)
                .filter_map(|operand| if let OpaqueOperand::Type(part, _) = *operand { Some(part) } else { None })
                .collect(),
            _ => pool.declared_element(ty, 0).into_iter().collect(),
        };
        let (mut depth, mut count) = (0, 1);
        for part in parts {
            let measure = measures.get(part.index()).ok_or("a struct contains itself, or a type declared after it")?;
            (depth, count) = (depth.max(measure.0 + 1), count + measure.1);
        }
        ensure!(depth <= MAX_TYPE_DEPTH, "a type is nested deeper than {MAX_TYPE_DEPTH} levels");
        ensure!(count <= MAX_TYPE_PARTS, "a type has more than {MAX_TYPE_PARTS} members");
        measures.push((depth, count));
    }
    let mut depths: Vec<usize> = Vec::with_capacity(pool.constant_count());
    for value in pool.constants() {
        let parts = match pool.get(value) {
            Some(Constant::Composite(parts) | Constant::Expression { operands: parts, .. }) => &parts[..],
            _ => &[],
        };
        let mut depth = 0;
        for part in parts {
            let inner = part.constant_index().and_then(|index| depths.get(index));
            depth = depth.max(1 + inner.ok_or("a constant is made of something that is not constant")?);
        }
        ensure!(depth <= MAX_NESTING, "a constant is nested deeper than {MAX_NESTING} levels");
        depths.push(depth);
    }
    for ty in (0..pool.type_count()).map(Type::new) {
        check_type(pool, ty).map_err(|cause| format!("the type {}: {cause}", type_name(pool, ty)))?;
    }
    pool.constants().try_for_each(|value| check_constant(module, value))
}

fn check_type(pool: &Pool, ty: Type) -> Check {
    let is_float_vector = |ty| (2..=4).contains(&pool.components(ty)) && pool.component(ty).is_float();
    match pool[ty] {
        TypeData::Int(_) | TypeData::Float(_) => {
            ensure!(ty.is_scalar(), "no number has this width");
        }
        TypeData::Vector { element, len } => {
            ensure!(
                len >= 2 && (element.is_scalar() || pool.space(element).is_some()),
                "a vector has two or more scalars"
            );
        }
        TypeData::Column { vector, .. } => {
            ensure!(is_float_vector(vector), "a column has two to four floats");
        }
        TypeData::Matrix { column, columns, .. } => {
            ensure!(
                is_float_vector(column) && (2..=4).contains(&columns),
                "a matrix has two to four columns and rows of floats"
            );
        }
        TypeData::Image(image) | TypeData::SampledImage(image) => {
            ensure!(image.texel.is_int() || image.texel.is_float(), "an image's channels are integers or floats");
        }
        TypeData::Array { len: Some(len), .. } => {
            ensure!(pool.type_of(len).is_some_and(Type::is_int), "an array's length must be an integer constant");
        }
        _ => {}
    }
    Ok(())
}

fn check_constant(module: &Module, value: Value) -> Check {
    let pool = &module.pool;
    let (Some(ty), Some(constant)) = (pool.type_of(value), pool.get(value)) else { return Ok(()) };
    let typed = |op, attribute, operands: &[Value]| {
        let types: SmallVec<[Type; 4]> = operands.iter().filter_map(|&operand| pool.type_of(operand)).collect();
        let typed = typing::Typed { pool, op, attribute, operands, types: &types, results: &[ty] };
        typed.check().map_err(|cause| format!("a constant `{op}` of type {}: {cause}", type_name(pool, ty)))
    };
    match *constant {
        Constant::Scalar(bits) | Constant::Spec { default: bits, .. } => {
            ensure!(ty.is_scalar() && bits <= ty.mask(), "{bits:#x} is not a value of type {}", type_name(pool, ty));
        }
        Constant::Composite(ref parts) => typed(crate::Op::Construct, crate::Attribute::None, parts)?,
        Constant::Expression { op, attribute, ref operands } => {
            ensure!(op.is_pure() && op != crate::Op::Builtin, "`{op}` cannot be part of a constant");
            typed(op, attribute, operands)?;
        }
        Constant::Global(id) => {
            ensure!(module.globals.get(id).is_some() && pool.space(ty).is_some(), "an address names no global");
        }
        _ => {}
    }
    Ok(())
}
