//! Regroups bits: vector bitcasts and packing.

use opsmith_ir::{Op, Packing, Type, Value};

use super::one;
use crate::{Rewriter, Values};

impl Rewriter<'_> {
    pub(super) fn with_constant(&mut self, op: Op, value: Value, bits: u64) -> Value {
        let is_shift = matches!(op, Op::Shl | Op::Lshr | Op::Ashr);
        let constant = self.pool.scalar(if is_shift { Type::I32 } else { self.type_of(value) }, bits);
        self.op(op, &[value, constant])
    }

    fn width(&self, ty: Type) -> u32 {
        8 * self.pool.layout(ty).size
    }

    /// The same bits as another scalar or pointer type.
    fn cast(&mut self, value: Value, ty: Type) -> Value {
        let own = self.type_of(value);
        let op = if own.is_scalar() == ty.is_scalar() {
            Op::Bitcast
        } else if ty.is_scalar() {
            Op::PtrToInt
        } else {
            Op::IntToPtr
        };
        self.typed(op, ty, &[value])
    }

    /// The bits of `parts`, lowest first, as scalars of type `ty`. Halves of 64 bits are always words.
    pub(super) fn reinterpret(&mut self, parts: &[Value], ty: Type) -> Values {
        let (from, to) = (self.width(self.type_of(parts[0])), self.width(ty));
        if from == to && ty.is_scalar() == self.type_of(parts[0]).is_scalar() {
            return parts.iter().map(|&part| self.cast(part, ty)).collect();
        }
        if from.min(to) < 32 && from.max(to) > 32 {
            let words = self.reinterpret(parts, Type::I32);
            return self.reinterpret(&words, ty);
        }
        let [own, wanted, wide] = [from, to, from.max(to).max(32)].map(|bits| Type::int(bits).unwrap_or(Type::I32));
        let mut results = Values::new();
        for group in parts.chunks((to / from).max(1) as usize) {
            let mut whole = self.pool.zero(wide);
            for (&part, shift) in group.iter().zip((0..).step_by(from as usize)) {
                let bits = self.cast(part, own);
                let bits = self.resize(bits, wide, Op::Zext);
                let bits = self.with_constant(Op::Shl, bits, shift);
                whole = self.op(Op::Or, &[whole, bits]);
            }
            for shift in (0..from.into()).step_by(to as usize) {
                let bits = self.with_constant(Op::Lshr, whole, shift);
                let bits = self.resize(bits, wanted, Op::Zext);
                results.push(self.cast(bits, ty));
            }
        }
        results
    }

    pub(super) fn lower_packing(&mut self, packing: Packing, leaves: &[Value]) -> Values {
        if packing.packs {
            let fields: Values = leaves.iter().map(|&number| self.encode_field(packing, number)).collect();
            return one(self.reinterpret(&fields, Type::I32)[0]);
        }
        self.reinterpret(leaves, packing.field).into_iter().map(|field| self.decode_field(packing, field)).collect()
    }

    fn encode_field(&mut self, packing: Packing, number: Value) -> Value {
        let Some(lowest) = packing.range else { return self.typed(Op::Fconvert, Type::F16, &[number]) };
        let [low, high, scale] = [lowest.into(), 1.0, packing.scale() as f64].map(|it| self.pool.float(Type::F32, it));
        let clamped = self.op(Op::Fclamp, &[number, low, high]);
        let scaled = self.op(Op::Fmul, &[clamped, scale]);
        let rounded = self.op(Op::RoundEven, &[scaled]);
        let word = self.typed(Op::Ftos, Type::I32, &[rounded]);
        self.resize(word, packing.field, Op::Sext)
    }

    fn decode_field(&mut self, packing: Packing, field: Value) -> Value {
        let Some(lowest) = packing.range else { return self.typed(Op::Fconvert, Type::F32, &[field]) };
        let word = self.resize(field, Type::I32, if lowest == 0 { Op::Zext } else { Op::Sext });
        let number = self.typed(Op::Stof, Type::F32, &[word]);
        // The reciprocal in two parts gives the rounded quotient.
        let exact = 1.0 / packing.scale() as f64;
        let [high, rest, low] =
            [exact, exact - f64::from(exact as f32), lowest.into()].map(|it| self.pool.float(Type::F32, it));
        let correction = self.op(Op::Fmul, &[number, rest]);
        let quotient = self.op(Op::Fma, &[number, high, correction]);
        if lowest == 0 { quotient } else { self.op(Op::Fmax, &[quotient, low]) }
    }
}
