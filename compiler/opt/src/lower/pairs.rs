//! Arithmetic on vectors of 16-bit numbers, two components to a word.
//!
//! A pair exists only as the operand or result of such arithmetic. Everywhere else it is an `i32` or two scalars, so that the
//! rules for bits remove the packing between a load, the arithmetic and a store.

use opsmith_ir::{Function, Inst, Key, Op, Pool, Type, Value};
use smallvec::SmallVec;

use crate::{Instruction, Rewriter, Values};

pub(super) fn has_pairs(pool: &Pool, ty: Type) -> bool {
    !ty.is_scalar() && pool.components(ty) > 1 && matches!(pool.component(ty), Type::F16 | Type::I16)
}

pub(super) fn is_packed(pool: &Pool, op: Op, ty: Type) -> bool {
    use Op::*;
    matches!(op, Fadd | Fsub | Fmul | Fma | Fmin | Fmax | Iadd | Isub | Imul | Umin | Umax | Smin | Smax)
        && has_pairs(pool, ty)
}

/// Whether `function` has arithmetic to pack. Without it, pairs would only be packed to cross edges.
pub(super) fn has_any(pool: &Pool, function: &Function) -> bool {
    (0..function.inst_count()).map(Inst::new).any(|inst| {
        function.results(inst).first().is_some_and(|&it| is_packed(pool, function[inst].op, function.type_of(pool, it)))
    })
}

impl Rewriter<'_> {
    /// The leaves of the result of an operation that [`is_packed`].
    pub(super) fn in_pairs(&mut self, new: Instruction<'_>) -> Values {
        let (component, count) = (self.pool.component(new.ty), self.pool.leaf_count(new.ty));
        let lists: SmallVec<[Values; 3]> = new.operands.iter().map(|&operand| self.leaves(operand)).collect();
        // A scalar operand serves every component.
        let at = |list: &Values, place: usize| list[place.min(list.len() - 1)];
        let (ty, mut results) = (self.pool.vector(component, 2), Values::new());
        for low in (0..count - 1).step_by(2) {
            let operands: Values = lists.iter().map(|list| self.pair(ty, at(list, low), at(list, low + 1))).collect();
            let pair = self.value(Instruction { ty, operands: &operands, ..new });
            let word = self.typed(Op::Bitcast, Type::I32, &[pair]);
            results.extend(self.reinterpret(&[word], component));
        }
        if results.len() < count {
            let operands: Values = lists.iter().map(|list| at(list, count - 1)).collect();
            results.push(self.value(Instruction { ty: component, operands: &operands, ..new }));
        }
        results
    }

    fn pair(&mut self, ty: Type, low: Value, high: Value) -> Value {
        let word_of = |half| {
            let bits = self.operands_of(half, Op::Bitcast).map_or(half, |operands| operands[0]);
            Some(self.operands_of(bits, Op::Narrow)?[0]).filter(|&word| self.type_of(word) == Type::I32)
        };
        let shift = word_of(high).and_then(|word| self.operands_of(word, Op::Lshr));
        match (word_of(low), shift) {
            (Some(word), Some(&[same, count])) if word == same && self.pool.bits(count) == Some(16) => {
                self.typed(Op::Bitcast, ty, &[word])
            }
            _ => self.typed(Op::Construct, ty, &[low, high]),
        }
    }
}
