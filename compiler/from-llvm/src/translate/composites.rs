//! Vectors, arrays and structs as values.

use opsmith_ir::{Attribute, Builder, Flags, Op, Type, TypeData, Value};
use opsmith_library::Lanes;

use super::Body;
use crate::Result;
use crate::syntax::{self, Operand, TypeId};

/// The largest `zeroinitializer` that is spelled out element by element.
const MAX_SPELLED_BYTES: u32 = 1 << 16;

impl Body<'_, '_> {
    /// `null` or `zeroinitializer`. Their pointers are address 0, where the IR's zero points to nothing.
    pub(super) fn zero(&mut self, written: TypeId) -> Result<Value> {
        match self.cx.info(written)? {
            info if !info.has_segment_pointers => Ok(self.cx.ir.pool.zero(info.ir)),
            info if info.size > MAX_SPELLED_BYTES => {
                self.cx.refuse("a `zeroinitializer` of over 64 KiB that holds pointers to LDS or scratch")
            }
            info => Ok(self.zero_bits(info.ir)),
        }
    }

    fn zero_bits(&mut self, ty: Type) -> Value {
        let pool = &mut self.cx.ir.pool;
        let (op, operands) = match (pool[ty], pool.element_count(ty)) {
            (TypeData::Pointer(space), _) if self.cx.platform.is_segment(space) => (Op::IntToPtr, vec![pool.i32(0)]),
            (TypeData::Array { .. } | TypeData::Struct(_), Some(count)) if pool.layout(ty).size > 0 => {
                let types: Vec<_> = (0..count).filter_map(|index| pool.declared_element(ty, index)).collect();
                (Op::Construct, types.into_iter().map(|element| self.zero_bits(element)).collect())
            }
            _ => return pool.zero(ty),
        };
        Builder { flags: Flags::NONE, ..self.build() }.typed(op, ty, &operands)
    }

    pub(super) fn extract_element(&mut self, values: &[Value]) -> Value {
        let mut builder = self.build();
        let ty = builder.type_of(values[0]);
        match builder.pool.bits(values[1]) {
            Some(index) if index < builder.lanes_of(ty).into() => builder.lane(values[0], index as u32),
            Some(_) => builder.pool.undefined(builder.scalar_of(ty)),
            None => builder.lane_at(values[0], values[1]),
        }
    }

    pub(super) fn insert_element(&mut self, values: &[Value]) -> Value {
        let mut builder = self.build();
        let ty = builder.type_of(values[0]);
        match (builder.pool.bits(values[2]), builder.pool[ty]) {
            _ if builder.scalar_of(ty) == ty => values[1],
            (Some(index), _) if index < builder.lanes_of(ty).into() => {
                builder.value(Op::Insert, Attribute::Index(index as u32), ty, &values[..2])
            }
            (Some(_), _) => builder.pool.undefined(ty),
            (None, TypeData::Vector { .. }) => builder.typed(Op::InsertDynamic, ty, values),
            (None, _) => builder.gather(ty, |builder, index| {
                let (is_here, old) =
                    (builder.apply_with(Op::Ieq, values[2], index.into()), builder.lane(values[0], index));
                builder.op(Op::Select, &[is_here, values[1], old])
            }),
        }
    }

    pub(super) fn shuffle(&mut self, values: &[Value]) -> Value {
        let builder = self.build();
        let [from, mask] = [values[0], values[2]].map(|value| builder.type_of(value));
        let (scalar, lanes, len) = (builder.scalar_of(from), builder.lanes_of(from), builder.lanes_of(mask));
        let ty = self.cx.vector(scalar, len);
        self.build().gather(ty, |builder, index| {
            let pick = builder.lane(values[2], index);
            match builder.pool.bits(pick).map(|pick| pick as u32) {
                Some(pick) if pick < 2 * lanes => builder.lane(values[(pick / lanes) as usize], pick % lanes),
                _ => builder.pool.undefined(scalar),
            }
        })
    }

    /// The IR's indices for LLVM's, which also count padding; `None` if they lead into padding.
    fn path(&mut self, whole: TypeId, indices: &[Operand]) -> Result<(Option<Vec<u32>>, TypeId)> {
        let (mut path, mut ty) = (Some(Vec::new()), whole);
        for index in indices {
            let index = index.value.integer().unwrap_or(u64::MAX);
            let place;
            (place, ty) = match &self.cx.source.types[ty] {
                syntax::Type::Array { element, len } if index < *len => (index as usize, *element),
                syntax::Type::Struct { members, .. } if index < members.len() as u64 => {
                    let member = members[index as usize];
                    path = path.filter(|_| !self.cx.is_padding(member));
                    (members[..index as usize].iter().filter(|earlier| !self.cx.is_padding(**earlier)).count(), member)
                }
                _ => {
                    return Err(self
                        .cx
                        .error(format_args!("`{}` has no element {index}", self.cx.source.types.describe(ty))));
                }
            };
            path.iter_mut().for_each(|path| path.push(place as u32));
        }
        if self.cx.info(whole)?.has_handles {
            return self.cx.refuse("a value that holds a resource or a pointer beside other things, in a shader,");
        }
        Ok((path, ty))
    }

    pub(super) fn extract_value(&mut self, operands: &[Operand], whole: Value) -> Result<Value> {
        match self.path(operands[0].ty, &operands[1..])? {
            (Some(path), _) => Ok(path.into_iter().fold(whole, |value, index| self.build().extract(value, index))),
            (None, ty) => self.item_value(None, Operand { ty, value: syntax::Value::Undefined }),
        }
    }

    pub(super) fn insert_value(&mut self, operands: &[Operand], whole: Value, part: Value) -> Result<Value> {
        let (Some(path), ty) = self.path(operands[0].ty, &operands[2..])? else { return Ok(whole) };
        let ty = self.cx.ty(ty)?;
        let part = self.coerce(part, ty)?;
        let mut builder = self.build();
        let mut levels = vec![whole];
        for (level, &index) in path.iter().enumerate().take(path.len().saturating_sub(1)) {
            levels.push(builder.extract(levels[level], index));
        }
        Ok(levels.into_iter().zip(path).rev().fold(part, |part, (level, index)| {
            builder.value(Op::Insert, Attribute::Index(index), builder.type_of(level), &[level, part])
        }))
    }

    pub(super) fn aggregate(&mut self, written: TypeId, operands: &[Operand], values: &[Value]) -> Result<Value> {
        let ty = self.cx.ty(written)?;
        let is_struct = matches!(self.cx.source.types[written], syntax::Type::Struct { .. });
        let mut parts = Vec::with_capacity(values.len());
        for (operand, value) in operands.iter().zip(values) {
            if !(is_struct && self.cx.is_padding(operand.ty)) {
                let ty = self.cx.ty(operand.ty)?;
                parts.push(self.coerce(*value, ty)?);
            }
        }
        self.composite(written, ty, &parts)
    }

    pub(super) fn bytes(&mut self, written: TypeId, text: &str) -> Result<Value> {
        let ty = self.cx.ty(written)?;
        let parts: Vec<_> =
            syntax::unescape(text).into_iter().map(|byte| self.cx.ir.pool.scalar(Type::I8, byte.into())).collect();
        self.composite(written, ty, &parts)
    }

    fn composite(&mut self, written: TypeId, ty: Type, parts: &[Value]) -> Result<Value> {
        let mut builder = self.build();
        let fits = |(index, part): (usize, &Value)| {
            builder.pool.declared_element(ty, index as u32).unwrap_or(ty) == builder.type_of(*part)
        };
        if builder.pool.element_count(ty).unwrap_or(1) as usize != parts.len() || !parts.iter().enumerate().all(fits) {
            return Err(self
                .cx
                .error(format_args!("these elements do not make a `{}`", self.cx.source.types.describe(written))));
        }
        Ok(match parts {
            [only] if builder.type_of(*only) == ty => *only,
            _ if parts.iter().all(|part| part.is_constant()) => builder.pool.composite(ty, parts),
            _ => builder.typed(Op::Construct, ty, parts),
        })
    }
}
