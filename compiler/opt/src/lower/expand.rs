//! Applies the emulation library, and gives its rules what they cannot state themselves.

use opsmith_ir::text::type_name;
use opsmith_ir::{Attribute, Inst, Op, Type, Value};

use crate::generated::expand;
use crate::{Backend, Rewriter, Values};

/// What stands for a new instruction that the back end builds itself or does not cover.
#[inline(never)]
pub(crate) fn expand(rewriter: &mut Rewriter<'_>, backend: &dyn Backend, inst: Inst, ty: Type) -> Option<Value> {
    if let Some(replacement) = backend.replace(rewriter, inst) {
        return Some(replacement);
    }
    let (op, attribute) = (rewriter.function[inst].op, rewriter.function[inst].attribute);
    let is_asked =
        op.is_elementwise() || matches!(op, Op::Builtin | Op::Elect | Op::VoteAny | Op::VoteAll | Op::VoteEqual);
    if !(is_asked && ty.is_scalar()) || backend.covers(rewriter.pool, &rewriter.function, inst) {
        return None;
    }
    let first = rewriter.function.operands(inst).first().copied();
    let expansion = match (attribute, first) {
        (Attribute::Builtin(builtin, axis), _) => return rewriter.derive_builtin(builtin, axis),
        (Attribute::Group(combining, cluster), Some(value)) => rewriter.expand_group(op, (combining, cluster), value),
        _ => expand::apply(rewriter, inst),
    };
    if expansion.is_none() {
        let ty = type_name(rewriter.pool, first.map_or(ty, |first| rewriter.type_of(first)));
        rewriter.refuse(format!("`{op}` of {ty} is not supported on this target"));
    }
    expansion
}

/// The rules declare these, and say what they mean.
impl Rewriter<'_> {
    pub(crate) fn loose(&mut self, value: Value) -> Value {
        let wider = self.operands_of(value, Op::Narrow).map_or(value, |operands| operands[0]);
        self.resize(wider, Type::I32, Op::Zext)
    }

    /// The multiplier, rounded up, and the shift with which `umulhi` alone divides `value`, if there are such.
    fn exact_reciprocal(&self, value: Value, divisor: u64) -> Option<(u64, u64)> {
        let (ty, highest) = (self.type_of(value), u128::from(self.possible(value)));
        (0..=divisor.checked_ilog2()?).find_map(|shift| {
            let power = 1u128 << (ty.bits() + shift);
            let multiplier = power.div_ceil(divisor.into());
            let is_exact =
                multiplier <= ty.mask().into() && (multiplier * u128::from(divisor) - power) * highest < power;
            is_exact.then_some((multiplier as u64, shift.into()))
        })
    }

    pub(crate) fn has_short_reciprocal(&self, value: Value, divisor: u64) -> bool {
        self.exact_reciprocal(value, divisor).is_some()
    }

    pub(crate) fn short_reciprocal(&self, value: Value, divisor: u64) -> u64 {
        self.exact_reciprocal(value, divisor).map_or(0, |found| found.0)
    }

    pub(crate) fn short_shift(&self, value: Value, divisor: u64) -> u64 {
        self.exact_reciprocal(value, divisor).map_or(0, |found| found.1)
    }

    pub(crate) fn highest_bit(&self, number: u64) -> u64 {
        number.checked_ilog2().unwrap_or(0).into()
    }

    pub(crate) fn long_reciprocal(&self, power: u64, divisor: u64) -> u64 {
        ((u128::MAX >> (128 - power)) / u128::from(divisor) + 1) as u64
    }

    /// The sum of `coefficient(n) * x^n`, with as many terms as its type needs.
    fn series(&mut self, x: Value, terms: [u32; 2], coefficient: impl Fn(u32) -> f64) -> Value {
        let ty = self.type_of(x);
        let last = terms[usize::from(ty == Type::F64)] - 1;
        (0..last).rfold(self.pool.float(ty, coefficient(last)), |sum, power| {
            let term = self.pool.float(ty, coefficient(power));
            self.op(Op::Fma, &[sum, x, term])
        })
    }

    pub(crate) fn exp_series(&mut self, x: Value) -> Value {
        self.series(x, [8, 14], inverse_factorial)
    }

    pub(crate) fn odd_series(&mut self, x: Value) -> Value {
        self.series(x, [5, 9], |power| inverse_factorial(2 * power + 3))
    }

    pub(crate) fn even_series(&mut self, x: Value) -> Value {
        self.series(x, [5, 9], |power| inverse_factorial(2 * power))
    }

    pub(crate) fn arc_series(&mut self, x: Value) -> Value {
        self.series(x, [7, 20], |power| 1.0 / f64::from(2 * power + 3))
    }

    /// Takes away the largest multiple that a float can hold exactly, until the rest is below the divisor.
    pub(crate) fn exact_remainder(&mut self, dividend: Value, divisor: Value) -> Value {
        let ty = self.type_of(dividend);
        let (zero, digits) = (self.pool.zero(ty), if ty == Type::F64 { 50 } else { 21 });
        let divisor_exponent = self.op(Op::FrexpExponent, &[divisor]);
        self.repeat(&[dividend], |rewriter, state| {
            let exponent = rewriter.op(Op::FrexpExponent, state);
            let gap = rewriter.op(Op::Isub, &[exponent, divisor_exponent]);
            let excess = rewriter.with_constant(Op::Isub, gap, digits);
            let excess = rewriter.with_constant(Op::Smax, excess, 0);
            let step = rewriter.op(Op::Ldexp, &[divisor, excess]);
            let quotient = rewriter.op(Op::Fdiv, &[state[0], step]);
            let count = rewriter.op(Op::Trunc, &[quotient]);
            let count = rewriter.op(Op::Fneg, &[count]);
            let rest = rewriter.op(Op::Fma, &[count, step, state[0]]);
            let (is_over, restored) = (rewriter.op(Op::Folt, &[rest, zero]), rewriter.op(Op::Fadd, &[rest, step]));
            let rest = rewriter.select(is_over, restored, rest);
            (Values::from_slice(&[rest]), rewriter.op(Op::Fole, &[divisor, rest]))
        })[0]
    }
}

fn inverse_factorial(n: u32) -> f64 {
    1.0 / (1..=n).map(f64::from).product::<f64>()
}
