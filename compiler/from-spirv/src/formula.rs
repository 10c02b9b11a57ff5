//! Instructions that `grammars/ir/spirv.json` gives a formula for, and the arithmetic that needs more than one.

use opsmith_ir::{Attribute, Builder, Flags, Member, Op, Struct, Type, Value};
use opsmith_spirv::{self as spv, Decoration, ExtSet, FPRoundingMode, Id, ext};
use smallvec::SmallVec;

use crate::instructions::Operation;
use crate::{Reader, Result, generated};

/// What an instruction computes.
pub(crate) struct Formula {
    /// In postfix order. The last one gives the instruction's result, and has its type.
    pub steps: &'static [Step],
    pub flag: Flags,
    pub in_shaders: Flags,
    pub is_float: bool,
    /// The first operand is a scope, and the formula holds if that is the subgroup.
    pub is_scoped: bool,
}

impl Formula {
    pub(crate) const PLAIN: Self =
        Self { steps: &[], flag: Flags::NONE, in_shaders: Flags::NONE, is_float: false, is_scoped: false };
}

#[derive(Clone, Copy)]
pub(crate) enum Step {
    Operand(u8),
    /// The bits of an `f64`, as a constant of the first operand's type.
    Number(u64),
    /// An operation, and how many operands it takes.
    Apply(Op, u8),
    /// Converts an unsigned integer to 32 bits.
    Word,
    /// Converts an integer to the result's width.
    Resize,
    ResizeSigned,
}

impl Reader<'_> {
    pub(crate) fn formula(&mut self, formula: &Formula, operation: Operation) -> Result<Option<Value>> {
        if formula.is_scoped && !(self.flow.is_in_function() && self.is_subgroup(operation.arg(0))) {
            return Ok(None);
        }
        if formula.is_float {
            let first = self.value_entry(Id(operation.arg(0)))?.value;
            let permitted = self.float_flags(operation.id, [self.type_of(first), operation.ty]);
            self.flags |= permitted;
            if self.annotations.find(operation.id, Decoration::SaturatedConversion).is_some() {
                return Ok(None);
            }
            if let Some(note) = self.annotations.find(operation.id, Decoration::FPRoundingMode)
                && !matches!((operation.op, FPRoundingMode(note.word())), (spv::Op::FConvert, FPRoundingMode::RTE))
            {
                return self.rounded(FPRoundingMode(note.word()), operation);
            }
        } else if self.is_kernel && self.annotations.find(operation.id, Decoration::SaturatedConversion).is_some() {
            return Ok(None);
        }
        self.flags |= if self.is_kernel { formula.flag } else { formula.flag | formula.in_shaders };
        match *formula.steps {
            [Step::Operand(a), Step::Operand(b), Step::Apply(op, 2)] => {
                let operands = [self.value(operation.arg(a.into()))?, self.value(operation.arg(b.into()))?];
                Ok(Some(self.apply_as(op, operation.ty, &operands)))
            }
            _ => self.evaluate(formula, operation),
        }
    }

    #[inline(never)]
    fn evaluate(&mut self, formula: &Formula, operation: Operation) -> Result<Option<Value>> {
        let mut stack = SmallVec::<[Value; 8]>::new();
        for (place, &step) in formula.steps.iter().enumerate() {
            let taken = match step {
                Step::Operand(_) | Step::Number(_) => 0,
                Step::Apply(_, count) => usize::from(count),
                Step::Word | Step::Resize | Step::ResizeSigned => 1,
            };
            let operands = &stack[stack.len() - taken..];
            let value = match step {
                Step::Operand(place) => self.value(operation.arg(place.into()))?,
                Step::Number(bits) => self.number_like(operation.arg(0), f64::from_bits(bits))?,
                Step::Apply(op, _) if place + 1 == formula.steps.len() => self.apply_as(op, operation.ty, operands),
                Step::Apply(op, _) => self.apply(op, operands),
                Step::Word => self.resize(operands[0], Type::I32, false)?,
                Step::Resize => self.resize(operands[0], operation.ty, false)?,
                Step::ResizeSigned => self.resize(operands[0], operation.ty, true)?,
            };
            stack.truncate(stack.len() - taken);
            stack.push(value);
        }
        Ok(stack.pop())
    }

    fn number_like(&mut self, id: u32, number: f64) -> Result<Value> {
        let ty = self.type_of(self.value_entry(Id(id))?.value);
        let pool = &mut self.module.pool;
        Ok(if pool.component(ty).is_float() { pool.float(ty, number) } else { pool.scalar(ty, number as u64) })
    }

    /// An operation whose operands decide its type.
    pub(crate) fn apply(&mut self, op: Op, operands: &[Value]) -> Value {
        let ty = Builder::new(&mut self.module.pool, &mut self.function).result_type(op, operands);
        self.apply_as(op, ty, operands)
    }

    #[inline]
    pub(crate) fn apply_as(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.emit(op, Attribute::None, ty, operands)
    }

    /// The integer `value` in the type `ty`.
    pub(crate) fn resize(&mut self, value: Value, ty: Type, is_signed: bool) -> Result<Value> {
        let pool = &self.module.pool;
        let (from, to) = (pool.component(self.type_of(value)), pool.component(ty));
        let op = match from.bits().cmp(&to.bits()) {
            _ if !from.is_int() || !to.is_int() => return Err(self.error("an operand or the result is not an integer")),
            std::cmp::Ordering::Equal => return Ok(value),
            std::cmp::Ordering::Greater => Op::Narrow,
            std::cmp::Ordering::Less if is_signed => Op::Sext,
            std::cmp::Ordering::Less => Op::Zext,
        };
        Ok(self.apply_as(op, ty, &[value]))
    }

    /// A conversion with a rounding mode other than its usual one.
    fn rounded(&mut self, mode: FPRoundingMode, Operation { op, ty, args, .. }: Operation) -> Result<Option<Value>> {
        let mut value = self.value(args.first().copied().unwrap_or(0))?;
        let is_narrowing =
            self.module.pool.component(ty).bits() < self.module.pool.component(self.type_of(value)).bits();
        let conversion = match (op, mode) {
            (spv::Op::FConvert, _) if !is_narrowing => Op::Fconvert,
            (spv::Op::FConvert, FPRoundingMode::RTZ) => Op::FconvertRtz,
            (spv::Op::ConvertUToF, FPRoundingMode::RTE) => Op::Utof,
            (spv::Op::ConvertSToF, FPRoundingMode::RTE) => Op::Stof,
            (spv::Op::ConvertFToU | spv::Op::ConvertFToS, _) => {
                value = match mode {
                    FPRoundingMode::RTE => self.apply(Op::RoundEven, &[value]),
                    FPRoundingMode::RTP => self.apply(Op::Ceil, &[value]),
                    FPRoundingMode::RTN => self.apply(Op::Floor, &[value]),
                    _ => value,
                };
                if op == spv::Op::ConvertFToU { Op::Ftou } else { Op::Ftos }
            }
            _ => return Ok(None),
        };
        Ok(Some(self.apply_as(conversion, ty, &[value])))
    }

    pub(crate) fn bitcast(&mut self, ty: Type, id: u32) -> Result<Value> {
        let mut value = self.value(id)?;
        let (from, pool) = (self.type_of(value), &self.module.pool);
        let address = |space| if pool.addressing.pointer_size(space) == 4 { Type::I32 } else { Type::I64 };
        let (op, via) = match (pool.space(from), pool.space(ty)) {
            _ if from == ty => return Ok(value),
            (None, None) => (Op::Bitcast, from),
            (None, Some(space)) => (Op::IntToPtr, address(space)),
            (Some(space), None) if ty == address(space) => (Op::PtrToInt, from),
            (Some(space), None) => (Op::Bitcast, address(space)),
            (Some(_), Some(_)) => return Err(self.error("it changes a pointer's storage class")),
        };
        if via != from {
            value = self.apply_as(if op == Op::Bitcast { Op::PtrToInt } else { Op::Bitcast }, via, &[value]);
        }
        Ok(self.apply_as(op, ty, &[value]))
    }

    /// `Modf` or `Frexp`, which store the second member of what `whole` gives.
    pub(crate) fn split_float(&mut self, whole: ext::Glsl, operation: Operation) -> Result<Option<Value>> {
        let Some(formula) = generated::extended(ExtSet::Glsl, whole.0) else { return Ok(None) };
        let second = self.value_entry(Id(operation.arg(1)))?.pointee;
        let members = vec![Member::new(operation.ty), Member::new(second)];
        let ty = self.module.pool.declare_struct(Struct { members, ..Struct::default() });
        let Some(pair) = self.formula(formula, Operation { ty, ..operation })? else { return Ok(None) };
        self.flags = Flags::NONE;
        let second = self.extract(pair, 1)?;
        self.store(Id(operation.arg(1)), second, &[])?;
        self.extract(pair, 0).map(Some)
    }

    pub(crate) fn integer_dot(&mut self, operation: Operation) -> Result<Value> {
        let (signs, packed, accumulate) = match operation.op {
            spv::Op::UDot | spv::Op::UDotAccSat => ([false, false], Op::Udot4, Op::UaddSat),
            spv::Op::SDot | spv::Op::SDotAccSat => ([true, true], Op::Sdot4, Op::SaddSat),
            _ => ([true, false], Op::Sudot4, Op::SaddSat),
        };
        let (ty, mut factors) = (operation.ty, [self.value(operation.arg(0))?, self.value(operation.arg(1))?]);
        let factor_type = self.type_of(factors[0]);
        let sum = if factor_type == Type::I32 || factor_type == self.module.pool.vector(Type::I8, 4) {
            if factor_type != Type::I32 {
                factors = factors.map(|factor| self.apply_as(Op::Bitcast, Type::I32, &[factor]));
            }
            let zero = self.module.pool.i32(0);
            let sum = self.apply_as(packed, Type::I32, &[factors[0], factors[1], zero]);
            self.resize(sum, ty, signs[0])?
        } else {
            if !ty.is_int() {
                return Err(self.error("its result is not an integer"));
            }
            let wide = self.module.pool.shaped(ty, factor_type);
            let factors = [self.resize(factors[0], wide, signs[0])?, self.resize(factors[1], wide, signs[1])?];
            let products = self.apply(Op::Imul, &factors);
            let mut sum = self.extract(products, 0)?;
            for index in 1..self.module.pool.components(wide) {
                let product = self.extract(products, index.into())?;
                sum = self.apply(Op::Iadd, &[sum, product]);
            }
            sum
        };
        if matches!(operation.op, spv::Op::UDot | spv::Op::SDot | spv::Op::SUDot) {
            return Ok(sum);
        }
        let start = self.value(operation.arg(2))?;
        Ok(self.apply(accumulate, &[sum, start]))
    }
}
