//! Arithmetic, comparisons and selection.

use opsmith_ir::{Attribute, Flags, Op, Type, Value};
use opsmith_library::{Lanes, Widen};

use super::Body;
use super::body::Values;
use crate::Result;
use crate::syntax::TypeId;

impl Body<'_, '_> {
    pub(super) fn arithmetic(&mut self, op: Op, written: TypeId, values: &[Value]) -> Result<Value> {
        let ty = self.cx.ty(written)?;
        match op {
            Op::Shl | Op::Lshr | Op::Ashr => self.flags |= Flags::IN_RANGE,
            Op::Fdiv | Op::Frem if self.cx.is_shader => self.flags |= Flags::APPROXIMATE,
            _ => {}
        }
        let Some(bits) = self.cx.odd_width(written).filter(|_| !matches!(op, Op::And | Op::Or | Op::Xor)) else {
            return Ok(self.build().apply_as(op, Attribute::None, ty, values));
        };
        self.flags = Flags::NONE;
        let widen = if matches!(op, Op::Sdiv | Op::Srem | Op::Ashr) { Widen::Sign } else { Widen::Zero };
        let values: Values = values.iter().map(|value| self.widen(*value, bits, widen)).collect();
        let result = self.build().apply(op, &values);
        Ok(self.keep_low(result, bits))
    }

    /// An integer of an odd width, as a whole one of the same value.
    pub(super) fn widen(&mut self, value: Value, bits: u32, widen: Widen) -> Value {
        let mut builder = self.build();
        let spare = builder.scalar_of(builder.type_of(value)).bits().saturating_sub(bits).into();
        match widen {
            Widen::Zero if bits == 1 => builder.resize(Op::Zext, value, Type::I32),
            Widen::Sign if bits == 1 => builder.resize(Op::Sext, value, Type::I32),
            Widen::Sign if spare > 0 => {
                let raised = builder.apply_with(Op::Shl, value, spare);
                builder.apply_with(Op::Ashr, raised, spare)
            }
            _ => value,
        }
    }

    /// The low bits of an integer, in the type that holds so many.
    pub(super) fn keep_low(&mut self, value: Value, bits: u32) -> Value {
        let holder = super::types::holder(bits).unwrap_or(Type::I64);
        let mut builder = self.build();
        let held = builder.resize(Op::Zext, value, holder);
        if holder.bits() > bits { builder.apply_with(Op::And, held, (1 << bits) - 1) } else { held }
    }

    pub(super) fn compare(&mut self, op: Op, written: TypeId, values: &[Value]) -> Result<Value> {
        let ty = self.cx.ty(written)?;
        let mut values = Values::from_slice(values);
        if let Some(space) = self.cx.ir.pool.space(ty) {
            let own = self.type_of(values[0]);
            let common = if own == self.type_of(values[1]) { own } else { ty };
            for value in &mut values {
                *value = self.coerce(*value, common)?;
            }
            let mut builder = self.build();
            if let Op::Ieq | Op::Ine = op {
                let is_equal = builder.typed(Op::PtrEq, Type::BOOL, &values);
                return Ok(if op == Op::Ieq { is_equal } else { builder.op(Op::Not, &[is_equal]) });
            }
            let address = if builder.pool.addressing.pointer_size(space) == 4 { Type::I32 } else { Type::I64 };
            values.iter_mut().for_each(|value| *value = builder.typed(Op::PtrToInt, address, &[*value]));
        } else if let Some(bits) = self.cx.odd_width(written) {
            let widen = if matches!(op, Op::Slt | Op::Sle) { Widen::Sign } else { Widen::Zero };
            values.iter_mut().for_each(|value| *value = self.widen(*value, bits, widen));
        }
        Ok(self.build().apply(op, &values))
    }

    pub(super) fn ordered(&mut self, is_ordered: bool, values: &[Value]) -> Value {
        let mut builder = self.build();
        let [left, right] = [0, 1].map(|place| builder.apply(Op::IsNan, &values[place..=place]));
        builder.flags = Flags::NONE;
        let either = builder.apply(Op::Or, &[left, right]);
        if is_ordered { builder.apply(Op::Not, &[either]) } else { either }
    }

    pub(super) fn select(&mut self, written: TypeId, values: &[Value]) -> Result<Value> {
        let own = self.type_of(values[1]);
        let ty = if own == self.type_of(values[2]) { own } else { self.cx.ty(written)? };
        let operands = [values[0], self.coerce(values[1], ty)?, self.coerce(values[2], ty)?];
        Ok(match self.type_of(values[0]) {
            Type::BOOL => self.build().typed(Op::Select, ty, &operands),
            _ => self.build().apply_as(Op::Select, Attribute::None, ty, &operands),
        })
    }
}
