//! What the generated rules call.

use opsmith_ir::matching::{Emitter, Matcher};
use opsmith_ir::{Attribute, Denormals, Flags, Function, Op, Pool, Type, Value};

use crate::{Instruction, Rewriter};

pub(crate) type Context<'a> = Rewriter<'a>;
pub(crate) type Term = Value;

impl Matcher for Rewriter<'_> {
    #[inline]
    fn pool(&self) -> &Pool {
        self.pool
    }

    #[inline]
    fn function(&self) -> &Function {
        &self.function
    }
}

impl Emitter for Rewriter<'_> {
    type Term = Value;

    #[inline]
    fn term(&mut self, value: Value) -> Value {
        value
    }

    #[inline]
    fn term_type(&self, term: Value) -> Type {
        self.type_of(term)
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.pool.scalar(ty, bits)
    }

    fn shaped(&mut self, scalar: Type, like: Type) -> Type {
        self.pool.shaped(scalar, like)
    }
}

/// The rules declare these, and say what they mean.
impl Rewriter<'_> {
    pub(crate) fn emit(
        &mut self,
        op: Op,
        attribute: Attribute,
        flags: Flags,
        ty: Option<Type>,
        operands: &[Value],
    ) -> Value {
        let ty = ty.unwrap_or_else(|| self.result_type(op, operands));
        self.value(Instruction { op, attribute, flags, ty, operands })
    }

    pub(crate) fn root_flags(&self) -> Flags {
        self.root_flags
    }

    fn scalar_type(&self, value: Value) -> Type {
        self.pool.component(self.type_of(value))
    }

    pub(crate) fn possible(&self, value: Value) -> u64 {
        !self.known_zeros(value)
    }

    pub(crate) fn mask(&self, value: Value) -> u64 {
        self.scalar_type(value).mask()
    }

    pub(crate) fn is_positive(&self, value: Value) -> bool {
        self.possible(value) <= self.mask(value) / 2
    }

    pub(crate) fn is_scalar(&self, value: Value) -> bool {
        self.type_of(value).is_scalar()
    }

    pub(crate) fn never_wraps(&self, value: Value) -> bool {
        self.function.producer(value).is_some_and(|inst| self.function[inst].flags.contains(Flags::NO_SIGNED_WRAP))
    }

    pub(crate) fn is_power_of_two(&self, number: u64) -> bool {
        number.is_power_of_two()
    }

    pub(crate) fn lowest_bit(&self, number: u64) -> u64 {
        number.trailing_zeros().into()
    }

    pub(crate) fn flushes(&self, value: Value) -> bool {
        self.modes.of(self.scalar_type(value)).denormals == Denormals::Flush
    }

    pub(crate) fn has_exact_reciprocal(&self, value: Value) -> bool {
        let ty = self.scalar_type(value);
        let number = self.pool.splat_bits(value).map_or(0.0, |bits| ty.decode_float(bits));
        let limit = if ty == Type::F16 { 2f64.powi(14) } else { 2f64.powi(126) };
        number.to_bits() << 12 == 0 && (1.0 / limit..=limit).contains(&number.abs())
    }

    pub(crate) fn is_lowering(&self) -> bool {
        self.backend.is_some()
    }
}
