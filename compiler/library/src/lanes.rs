//! Arithmetic that treats scalars, vectors and arrays that stand for vectors alike.

use std::cmp::Ordering;

use opsmith_ir::{Access, Attribute, Builder, Op, Slot, Type, TypeData, Value};
use smallvec::SmallVec;

/// What a [`Builder`] can do lane by lane.
pub trait Lanes {
    /// How many lanes a type has.
    fn lanes_of(&self, ty: Type) -> u32;
    /// The type of one lane.
    fn scalar_of(&self, ty: Type) -> Type;
    /// As many lanes of `scalar` as `like` has.
    fn shaped(&mut self, scalar: Type, like: Type) -> Type;
    /// One lane. A scalar serves for every lane.
    fn lane(&mut self, value: Value, index: u32) -> Value;
    /// A value of type `ty` from what `lane` gives for each index.
    fn gather(&mut self, ty: Type, lane: impl FnMut(&mut Self, u32) -> Value) -> Value;
    /// A constant with these bits in every lane.
    fn filled(&mut self, ty: Type, bits: u64) -> Value;
    /// An operation with a result of type `ty`.
    fn apply_as(&mut self, op: Op, attribute: Attribute, ty: Type, operands: &[Value]) -> Value;
    /// An operation whose operands decide its result's type.
    fn apply(&mut self, op: Op, operands: &[Value]) -> Value;
    /// An operation on `value` and a constant of its type.
    fn apply_with(&mut self, op: Op, value: Value, bits: u64) -> Value;
    /// Changes the width of each lane to that of `scalar`: by `widen` if it grows.
    fn resize(&mut self, widen: Op, value: Value, scalar: Type) -> Value;
    /// Reinterprets each lane as `scalar`.
    fn reinterpret(&mut self, value: Value, scalar: Type) -> Value;
    /// The lane at an index that is not a constant.
    fn lane_at(&mut self, value: Value, index: Value) -> Value;
    /// A loop that runs `body` for `first`, `first + step` and so on, while that is below `end`.
    fn count(&mut self, first: Value, end: Value, step: Value, body: impl FnOnce(&mut Self, Value));
    /// Copies one value from place to place.
    fn copy(&mut self, access: Access, to: Value, from: Value);
}

impl Lanes for Builder<'_> {
    fn lanes_of(&self, ty: Type) -> u32 {
        match self.pool[ty] {
            TypeData::Vector { .. } | TypeData::Array { .. } => self.pool.element_count(ty).unwrap_or(1),
            _ => 1,
        }
    }

    fn scalar_of(&self, ty: Type) -> Type {
        match self.pool[ty] {
            TypeData::Vector { element, .. } | TypeData::Array { element, .. } => element,
            _ => ty,
        }
    }

    fn shaped(&mut self, scalar: Type, like: Type) -> Type {
        match self.pool[like] {
            TypeData::Array { len, .. } => self.pool.intern(TypeData::Array { element: scalar, len, stride: None }),
            _ => self.pool.shaped(scalar, like),
        }
    }

    fn lane(&mut self, value: Value, index: u32) -> Value {
        let ty = self.type_of(value);
        if self.scalar_of(ty) == ty {
            return value;
        }
        self.pool.constant_element(value, index).unwrap_or_else(|| self.extract(value, index))
    }

    fn gather(&mut self, ty: Type, mut lane: impl FnMut(&mut Self, u32) -> Value) -> Value {
        if self.scalar_of(ty) == ty {
            return lane(self, 0);
        }
        let lanes: SmallVec<[Value; 16]> = (0..self.lanes_of(ty)).map(|index| lane(self, index)).collect();
        match lanes.iter().all(|lane| self.pool.bits(*lane).is_some()) {
            true => self.pool.composite(ty, &lanes),
            false => self.typed(Op::Construct, ty, &lanes),
        }
    }

    fn filled(&mut self, ty: Type, bits: u64) -> Value {
        let scalar = self.scalar_of(ty);
        let lane = self.pool.scalar(scalar, bits);
        self.gather(ty, |_, _| lane)
    }

    fn apply_as(&mut self, op: Op, attribute: Attribute, ty: Type, operands: &[Value]) -> Value {
        let scalar = self.scalar_of(ty);
        if scalar == ty || !op.is_elementwise() {
            return self.value(op, attribute, ty, operands);
        }
        if let TypeData::Array { .. } = self.pool[ty] {
            return self.gather(ty, |builder, index| {
                let lanes: SmallVec<[Value; 4]> =
                    operands.iter().map(|operand| builder.lane(*operand, index)).collect();
                builder.value(op, attribute, scalar, &lanes)
            });
        }
        let mut operands = SmallVec::<[Value; 4]>::from_slice(operands);
        for (operand, slot) in operands.iter_mut().zip(op.info().operands) {
            let (value, own) = (*operand, self.type_of(*operand));
            if own.is_scalar() && matches!(slot, Slot::Whole(letter, _) if *letter != 'B') {
                let spread = self.shaped(own, ty);
                *operand = self.gather(spread, |_, _| value);
            }
        }
        self.value(op, attribute, ty, &operands)
    }

    fn apply(&mut self, op: Op, operands: &[Value]) -> Value {
        let mut ty = self.result_type(op, operands);
        if op.is_elementwise() {
            let types = operands.iter().map(|operand| self.type_of(*operand));
            if let Some(widest) = types.max_by_key(|ty| self.lanes_of(*ty)).filter(|ty| self.lanes_of(*ty) > 1) {
                ty = self.shaped(self.scalar_of(ty), widest);
            }
        }
        self.apply_as(op, Attribute::None, ty, operands)
    }

    fn apply_with(&mut self, op: Op, value: Value, bits: u64) -> Value {
        let constant = self.filled(self.type_of(value), bits);
        self.apply(op, &[value, constant])
    }

    fn resize(&mut self, widen: Op, value: Value, scalar: Type) -> Value {
        let from = self.type_of(value);
        let op = match self.scalar_of(from).bits().cmp(&scalar.bits()) {
            Ordering::Equal => return value,
            Ordering::Greater if scalar == Type::BOOL => {
                let low = self.apply_with(Op::And, value, 1);
                return self.apply_with(Op::Ine, low, 0);
            }
            Ordering::Greater if scalar.is_int() => Op::Narrow,
            _ => widen,
        };
        let ty = self.shaped(scalar, from);
        self.apply_as(op, Attribute::None, ty, &[value])
    }

    fn reinterpret(&mut self, value: Value, scalar: Type) -> Value {
        let from = self.type_of(value);
        let ty = self.shaped(scalar, from);
        match self.pool[ty] {
            _ if ty == from => value,
            TypeData::Array { .. } => self.gather(ty, |builder, index| {
                let lane = builder.lane(value, index);
                builder.typed(Op::Bitcast, scalar, &[lane])
            }),
            _ => self.typed(Op::Bitcast, ty, &[value]),
        }
    }

    fn lane_at(&mut self, value: Value, index: Value) -> Value {
        let ty = self.type_of(value);
        if let TypeData::Vector { element, .. } = self.pool[ty] {
            return self.typed(Op::ExtractDynamic, element, &[value, index]);
        }
        (1..self.lanes_of(ty)).fold(self.lane(value, 0), |found, place| {
            let (is_here, lane) = (self.apply_with(Op::Ieq, index, place.into()), self.lane(value, place));
            self.op(Op::Select, &[is_here, lane, found])
        })
    }

    fn count(&mut self, first: Value, end: Value, step: Value, body: impl FnOnce(&mut Self, Value)) {
        let ty = self.type_of(first);
        let (repeat, regions) = self.construct(Op::Loop, &[first], 2);
        let index = self.function.add_parameter(regions.at(0), ty);
        self.within(regions.at(0), |builder| {
            let is_done = builder.op(Op::Ule, &[end, index]);
            let arms = builder.construct(Op::If, &[is_done], 2).1;
            builder.within(arms.at(0), |builder| builder.inst(Op::Break, Attribute::Target(repeat), &[]));
            builder.within(arms.at(1), |builder| builder.inst(Op::Yield, Attribute::None, &[]));
            body(builder, index);
            builder.inst(Op::Yield, Attribute::None, &[index]);
        });
        let index = self.function.add_parameter(regions.at(1), ty);
        self.within(regions.at(1), |builder| {
            let next = builder.op(Op::Iadd, &[index, step]);
            builder.inst(Op::Yield, Attribute::None, &[next]);
        });
    }

    fn copy(&mut self, access: Access, to: Value, from: Value) {
        let value = self.load(access, from);
        self.store(access, to, value);
    }
}
