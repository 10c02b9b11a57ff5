//! Integers of 65 to 128 bits, which the optimizer uses for the closed forms of loops. Each is a vector of two `i64`.

use opsmith_ir::{Builder, Flags, Op, Type, Value};
use opsmith_library::{Lanes, Widen};

use super::Body;
use crate::Result;
use crate::syntax::{self, Cast, Inst, Kind, Operand, TypeId};

/// The low word and the high one.
type Words = [Value; 2];

impl Body<'_, '_> {
    /// The bits that an integer has above its low word, if it has any.
    pub(super) fn high_bits(&self, ty: TypeId) -> Option<u32> {
        if let syntax::Type::Int(bits @ 65..) = self.cx.source.types[ty] { Some(bits - 64) } else { None }
    }

    /// Arithmetic, a comparison, a cast or a literal, whose operands or result are wide.
    pub(super) fn wide(&mut self, inst: &Inst<'_>, operands: &[Operand], values: &[Value]) -> Result<Value> {
        self.flags = Flags::NONE;
        let (ty, from) = (self.cx.ty(inst.ty)?, operands.first().map_or(inst.ty, |first| first.ty));
        let widen = match inst.kind {
            Kind::Arithmetic(Op::Ashr) | Kind::Compare(Op::Slt | Op::Sle) | Kind::Cast(Cast::Number(Op::Sext)) => {
                Widen::Sign
            }
            _ => Widen::Zero,
        };
        let is_integer = |id| matches!(self.cx.source.types[id], syntax::Type::Int(_));
        let are_integers = is_integer(from) && is_integer(inst.ty);
        let result = match (inst.kind, values) {
            (Kind::WideInteger(words), _) => Some(words.map(|word| self.cx.ir.pool.scalar(Type::I64, word))),
            (Kind::Cast(Cast::Bits), &[value])
                if self.cx.info(from)?.size == 16 && self.cx.info(inst.ty)?.size == 16 =>
            {
                return Ok(if self.type_of(value) == ty {
                    value
                } else {
                    self.build().typed(Op::Bitcast, ty, &[value])
                });
            }
            (Kind::Cast(Cast::Number(_)), &[value]) if are_integers => Some(self.words(value, from, widen)),
            (Kind::Compare(op), &[left, right]) => {
                let [left, right] = [left, right].map(|value| self.words(value, from, widen));
                return Ok(compare(&mut self.build(), op, left, right));
            }
            (Kind::Arithmetic(op), &[left, right]) => {
                let [left, right] = [left, right].map(|value| self.words(value, from, widen));
                arithmetic(&mut self.build(), op, left, right)
            }
            _ => None,
        };
        let Some([low, high]) = result else { return self.cx.refuse("this operation on integers of over 64 bits") };
        let Some(bits) = self.high_bits(inst.ty) else {
            return Ok(self.keep_low(low, self.cx.source.types.bits(inst.ty)));
        };
        let mut builder = self.build();
        let high = match builder.pool.bits(high) {
            Some(word) => builder.pool.scalar(Type::I64, word & (u64::MAX >> (64 - bits))),
            None => builder.apply_with(Op::And, high, u64::MAX >> (64 - bits)),
        };
        Ok(builder.gather(ty, |_, index| [low, high][index as usize]))
    }

    /// An integer of any width, extended to 128 bits.
    fn words(&mut self, value: Value, ty: TypeId, widen: Widen) -> Words {
        if let Some(bits) = self.high_bits(ty) {
            let [low, high] = [0, 1].map(|index| self.build().lane(value, index));
            let spare = if widen == Widen::Sign { u64::from(64 - bits) } else { 0 };
            let raised = self.build().apply_with(Op::Shl, high, spare);
            return [low, self.build().apply_with(Op::Ashr, raised, spare)];
        }
        let whole = self.widen(value, self.cx.source.types.bits(ty), widen);
        let mut builder = self.build();
        let low = builder.resize(if widen == Widen::Sign { Op::Sext } else { Op::Zext }, whole, Type::I64);
        [low, if widen == Widen::Sign { builder.apply_with(Op::Ashr, low, 63) } else { builder.filled(Type::I64, 0) }]
    }
}

fn compare(b: &mut Builder<'_>, op: Op, [low, high]: Words, [other_low, other_high]: Words) -> Value {
    let unsigned = match op {
        Op::Slt => Op::Ult,
        Op::Sle => Op::Ule,
        op => op,
    };
    let parts = [b.op(Op::Ieq, &[high, other_high]), b.op(unsigned, &[low, other_low]), b.op(op, &[high, other_high])];
    b.op(Op::Select, &parts)
}

fn arithmetic(b: &mut Builder<'_>, op: Op, [low, high]: Words, [other_low, other_high]: Words) -> Option<Words> {
    Some(match op {
        Op::And | Op::Or | Op::Xor => [b.op(op, &[low, other_low]), b.op(op, &[high, other_high])],
        Op::Iadd | Op::Isub => {
            let (lower, upper) = (b.op(op, &[low, other_low]), b.op(op, &[high, other_high]));
            let carry = b.op(Op::Ult, &if op == Op::Iadd { [lower, low] } else { [low, other_low] });
            let carry = b.resize(Op::Zext, carry, Type::I64);
            [lower, b.op(op, &[upper, carry])]
        }
        Op::Imul => {
            let crossed = [b.op(op, &[low, other_high]), b.op(op, &[high, other_low])];
            let upper = [b.op(Op::Umulhi, &[low, other_low]), b.op(Op::Iadd, &crossed)];
            [b.op(op, &[low, other_low]), b.op(Op::Iadd, &upper)]
        }
        Op::Shl | Op::Lshr | Op::Ashr => {
            // Bits leave one word for the other. Counts wrap, so a shift by 1 and by the complement is by 64 less.
            let (leaving, receiving, forth, back) =
                if op == Op::Shl { (low, high, Op::Shl, Op::Lshr) } else { (high, low, Op::Lshr, Op::Shl) };
            let crossing = [b.apply_with(back, leaving, 1), b.op(Op::Not, &[other_low])];
            let joined = [b.op(forth, &[receiving, other_low]), b.op(back, &crossing)];
            let (joined, moved) = (b.op(Op::Or, &joined), b.op(op, &[leaving, other_low]));
            let fill = if op == Op::Ashr { b.apply_with(op, high, 63) } else { b.filled(Type::I64, 0) };
            let is_near = b.apply_with(Op::Ult, other_low, 64);
            let (left, received) =
                (b.op(Op::Select, &[is_near, moved, fill]), b.op(Op::Select, &[is_near, joined, moved]));
            if op == Op::Shl { [left, received] } else { [received, left] }
        }
        _ => return None,
    })
}
