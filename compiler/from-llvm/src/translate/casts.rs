//! Casts.

use opsmith_ir::{AddressSpace, Attribute, Flags, Op, Type, TypeData, Value};
use opsmith_library::{Lanes, Widen};

use super::Body;
use super::types::holder;
use crate::Result;
use crate::syntax::{self, Cast, TypeId};

impl Body<'_, '_> {
    pub(super) fn cast(&mut self, cast: Cast, from: TypeId, to: TypeId, value: Value) -> Result<Value> {
        let ty = self.cx.ty(to)?;
        self.flags = self.flags & Flags::FLOAT;
        let value = match cast {
            Cast::Number(op) => return Ok(self.convert(op, from, to, ty, value)),
            Cast::Bits => return self.bitcast(from, to, value),
            // Until something needs the wider space, the pointer is better off in its own.
            Cast::Space if self.cx.ir.pool.space(ty) == Some(AddressSpace::Generic) => return Ok(value),
            Cast::Space => return self.coerce(value, ty),
            Cast::PointerToInteger => {
                let pointer = self.cx.ty(from)?;
                let value = self.coerce(value, pointer)?;
                self.build().typed(Op::PtrToInt, if ty == Type::BOOL { Type::I32 } else { ty }, &[value])
            }
            Cast::IntegerToPointer => {
                let value = self.cx.odd_width(from).map_or(value, |bits| self.widen(value, bits, Widen::Zero));
                return Ok(self.build().typed(Op::IntToPtr, ty, &[value]));
            }
        };
        Ok(self.cx.odd_width(to).map_or(value, |bits| self.keep_low(value, bits)))
    }

    fn convert(&mut self, op: Op, from: TypeId, to: TypeId, ty: Type, mut value: Value) -> Value {
        let (odd_from, odd_to) = (self.cx.odd_width(from), self.cx.odd_width(to));
        let is_integer = matches!(op, Op::Zext | Op::Sext | Op::Narrow);
        if let Some(bits) = odd_from.filter(|bits| *bits > 1 || !is_integer) {
            value = self.widen(value, bits, if matches!(op, Op::Sext | Op::Stof) { Widen::Sign } else { Widen::Zero });
        }
        let mut builder = self.build();
        let scalar = builder.scalar_of(ty);
        value = match (odd_from, odd_to) {
            (None, None) => builder.apply_as(op, Attribute::None, ty, &[value]),
            _ if is_integer => builder.resize(if op == Op::Sext { op } else { Op::Zext }, value, scalar),
            _ => {
                let whole = if scalar == Type::BOOL { builder.shaped(Type::I32, ty) } else { ty };
                builder.apply_as(op, Attribute::None, whole, &[value])
            }
        };
        odd_to.map_or(value, |bits| self.keep_low(value, bits))
    }

    fn bitcast(&mut self, from: TypeId, to: TypeId, value: Value) -> Result<Value> {
        let (types, own, ty) = (&self.cx.source.types, self.type_of(value), self.cx.ty(to)?);
        let shape = |id| match types[id] {
            syntax::Type::Vector { len, .. } => (len, types.bits(id)),
            _ => (1, types.bits(id)),
        };
        let ((from_lanes, from_bits), (to_lanes, to_bits)) = (shape(from), shape(to));
        if from == to || own == ty && from_bits == to_bits {
            return Ok(value);
        }
        if from_lanes * from_bits != to_lanes * to_bits || from_bits == 0 {
            return Err(self.cx.error(format_args!(
                "`{}` cannot be cast to `{}`",
                types.describe(from),
                types.describe(to)
            )));
        }
        let is_plain =
            |id, ty| self.cx.odd_width(id).is_none() && !matches!(self.cx.ir.pool[ty], TypeData::Array { .. });
        if is_plain(from, own) && is_plain(to, ty) {
            return Ok(self.build().typed(Op::Bitcast, ty, &[value]));
        }
        // Each lane of the result is put together from the lanes that overlap it.
        let work = if from_bits.max(to_bits) > 32 { Type::I64 } else { Type::I32 };
        let mut lanes = Vec::new();
        for start in (0..to_lanes).map(|lane| lane * to_bits) {
            let mut builder = self.build();
            let mut whole = builder.filled(work, 0);
            for index in start / from_bits..(start + to_bits).div_ceil(from_bits) {
                let lane = builder.lane(value, index);
                let lane = builder.reinterpret(lane, holder(from_bits).unwrap_or(work));
                let (wide, place) = (builder.resize(Op::Zext, lane, work), index * from_bits);
                let moved = builder.apply_with(
                    if place < start { Op::Lshr } else { Op::Shl },
                    wide,
                    place.abs_diff(start).into(),
                );
                whole = builder.op(Op::Or, &[whole, moved]);
            }
            let low = self.keep_low(whole, to_bits);
            let mut builder = self.build();
            lanes.push(builder.reinterpret(low, builder.scalar_of(ty)));
        }
        Ok(self.build().gather(ty, |_, index| lanes[index as usize]))
    }
}
