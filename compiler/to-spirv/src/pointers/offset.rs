//! A number of bytes, as a sum that still shows what it is a multiple of.

use opsmith_ir::{Builder, Op, Pool, Type, Value};
use smallvec::SmallVec;

#[derive(Clone, Default)]
pub(super) struct Offset {
    pub constant: i64,
    /// Signed integers, each with its factor.
    pub terms: SmallVec<[(Value, u32); 2]>,
}

fn gcd(one: u32, other: u32) -> u32 {
    if other == 0 { one } else { gcd(other, one % other) }
}

impl Offset {
    pub(super) fn add(&mut self, pool: &Pool, index: Value, factor: u32) {
        match pool.bits(index).zip(pool.type_of(index)) {
            // Only the low 32 bits of the sum matter.
            Some((bits, ty)) => self.constant += i64::from(ty.sign_extend(bits).wrapping_mul(factor.into()) as i32),
            None if factor != 0 => self.terms.push((index, factor)),
            None => {}
        }
    }

    pub(super) fn plus(&self, bytes: i64) -> Self {
        Self { constant: self.constant + bytes, terms: self.terms.clone() }
    }

    pub(super) fn is_zero(&self) -> bool {
        self.constant == 0 && self.terms.is_empty()
    }

    /// The greatest divisor of `step` that divides every term. Of 0, the terms' own.
    pub(super) fn granule(&self, step: u32) -> u32 {
        self.terms.iter().fold(step, |granule, &(_, factor)| gcd(granule, factor))
    }

    /// Its whole steps as a number of them, and the rest, whose constant is within one step.
    pub(super) fn split(&self, step: u32) -> (Self, Self) {
        let (whole, rest): (SmallVec<[_; 2]>, _) =
            self.terms.iter().copied().partition(|(_, factor)| factor % step == 0);
        let terms = whole.into_iter().map(|(index, factor): (Value, u32)| (index, factor / step)).collect();
        let (steps, bytes) = (self.constant.div_euclid(step.into()), self.constant.rem_euclid(step.into()));
        (Self { constant: steps, terms }, Self { constant: bytes, terms: rest })
    }

    /// Makes the terms show that the whole is a multiple of `align`.
    pub(super) fn align(&mut self, builder: &mut Builder, align: u32) {
        if self.granule(align) < align {
            let bytes = self.value(builder);
            *self =
                Self { constant: 0, terms: SmallVec::from_slice(&[(divide(builder, Op::Udiv, bytes, align), align)]) };
        }
    }

    /// The sum as an `i32`.
    pub(super) fn value(&self, builder: &mut Builder) -> Value {
        let mut sum = None;
        for &(index, factor) in &self.terms {
            let (mut term, factor_value) = (word(builder, index), builder.pool.i32(factor));
            if factor != 1 {
                term = builder.op(Op::Imul, &[term, factor_value]);
            }
            sum = Some(sum.map_or(term, |sum| builder.op(Op::Iadd, &[sum, term])));
        }
        let constant = builder.pool.i32(self.constant as u32);
        match sum {
            Some(sum) if self.constant != 0 => builder.op(Op::Iadd, &[sum, constant]),
            _ => sum.unwrap_or(constant),
        }
    }
}

/// A signed integer as an `i32`.
fn word(builder: &mut Builder, value: Value) -> Value {
    let widened =
        builder.function.producer(value).filter(|&inst| matches!(builder.function[inst].op, Op::Zext | Op::Sext));
    match (widened.map(|inst| builder.function.operands(inst)[0]), builder.type_of(value)) {
        (Some(narrow), _) if builder.type_of(narrow) == Type::I32 => narrow,
        (_, Type::I32) => value,
        (_, ty) => builder.typed(if ty == Type::I64 { Op::Narrow } else { Op::Sext }, Type::I32, &[value]),
    }
}

/// `udiv` or `urem` of an `i32` by a constant.
pub(super) fn divide(builder: &mut Builder, op: Op, value: Value, divisor: u32) -> Value {
    let (op, operand) = match op {
        Op::Udiv if divisor == 1 => return value,
        Op::Udiv if divisor.is_power_of_two() => (Op::Lshr, divisor.ilog2()),
        Op::Urem if divisor.is_power_of_two() => (Op::And, divisor - 1),
        _ => (op, divisor),
    };
    let operand = builder.pool.i32(operand);
    builder.op(op, &[value, operand])
}
