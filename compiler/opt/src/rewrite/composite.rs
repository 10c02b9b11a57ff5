//! Identities of composites and pointers, which rules cannot state because their operands vary in number.

use opsmith_ir::{Attribute, Flags, Op, Type, TypeData, Value};

use super::{Instruction, Rewriter};
use crate::Values;

/// How many `insert`s are searched for an element, and how long a composite may be to be rebuilt for one.
const SHORT: usize = 16;

impl Rewriter<'_> {
    /// One element of a composite.
    pub fn extract(&mut self, whole: Value, index: u32) -> Value {
        if let Some(parts) = self.operands_of(whole, Op::Construct) {
            return parts[index as usize];
        }
        let ty = self.pool.value_element(self.type_of(whole), index).unwrap_or(Type::VOID);
        self.value(Instruction { attribute: Attribute::Index(index), ..Instruction::new(Op::Extract, ty, &[whole]) })
    }

    /// The operands and the index of the `op` that gives `value`.
    fn indexed(&self, value: Value, op: Op) -> Option<(&[Value], u32)> {
        let inst = self.function.producer(value)?;
        match (self.function[inst].op == op, self.function[inst].attribute) {
            (true, Attribute::Index(index)) => Some((self.function.operands(inst), index)),
            _ => None,
        }
    }

    /// An element that is at hand without a new instruction.
    fn element_at_hand(&mut self, mut whole: Value, index: u32) -> Option<Value> {
        for _ in 0..SHORT {
            match self.indexed(whole, Op::Insert) {
                Some((operands, inserted)) if inserted == index => return Some(operands[1]),
                Some((operands, _)) => whole = operands[0],
                None => break,
            }
        }
        let part = self.operands_of(whole, Op::Construct).and_then(|parts| parts.get(index as usize).copied());
        part.or_else(|| self.pool.constant_element(whole, index))
    }

    #[inline(never)]
    pub(super) fn simplify_structure(&mut self, new: Instruction<'_>) -> Option<Value> {
        let with = |op, attribute, operands| Instruction { op, attribute, operands, ..new };
        match (new.op, new.attribute, new.operands) {
            (Op::Extract, Attribute::Index(index), &[whole])
                if self.operands_of(whole, Op::Ballot).is_some()
                    && self.dispatch.subgroup_size.is_some_and(|size| size <= 32 * index) =>
            {
                Some(self.pool.i32(0))
            }
            (Op::Extract, Attribute::Index(index), &[whole]) => self.element_at_hand(whole, index).or_else(|| {
                let inner = self.indexed(whole, Op::Insert)?.0[0];
                let is_last = self.indexed(inner, Op::Insert).is_none();
                is_last.then(|| self.extract(inner, index))
            }),
            (Op::Insert, Attribute::Index(index), &[whole, part]) => {
                if self.indexed(part, Op::Extract) == Some((&[whole], index)) {
                    return Some(whole);
                }
                let count = self.pool.element_count(new.ty).filter(|&count| count as usize <= SHORT)?;
                let element = |place| if place == index { Some(part) } else { self.element_at_hand(whole, place) };
                let parts: Values = (0..count).map(element).collect::<Option<_>>()?;
                Some(self.typed(Op::Construct, new.ty, &parts))
            }
            // A back end sees a vector only through its components.
            (Op::Construct, _, parts) if self.backend.is_none() => {
                let whole = self.indexed(*parts.first()?, Op::Extract)?.0[0];
                let is_own = |(index, &part)| self.indexed(part, Op::Extract) == Some((&[whole], index));
                (self.type_of(whole) == new.ty && (0..).zip(parts).all(is_own)).then_some(whole)
            }
            (Op::ExtractDynamic | Op::InsertDynamic, _, [rest @ .., index]) => {
                let count = self.pool.components(self.type_of(rest[0]));
                let index = self.pool.bits(*index)?.min(u64::from(count) - 1) as u32;
                let op = if new.op == Op::ExtractDynamic { Op::Extract } else { Op::Insert };
                Some(self.value(with(op, Attribute::Index(index), rest)))
            }
            (Op::Bitcast | Op::CopyLogical | Op::CastSpace, _, &[value]) if self.type_of(value) == new.ty => {
                Some(value)
            }
            (Op::Bitcast | Op::CopyLogical | Op::CastSpace, _, &[value]) => {
                let original = self.operands_of(value, new.op)?[0];
                (new.op != Op::CastSpace || self.type_of(original) == new.ty)
                    .then(|| self.typed(new.op, new.ty, &[original]))
            }
            (Op::Select, _, &[_, one, other]) if one == other || self.is_undefined(other) => Some(one),
            (Op::Select, _, &[_, one, other]) if self.is_undefined(one) => Some(other),
            (Op::Select, _, &[Value::TRUE, chosen, _] | &[Value::FALSE, _, chosen]) => Some(chosen),
            (Op::Chain | Op::PtrIndex | Op::PtrOffset, _, [pointer, rest @ ..]) => {
                self.simplify_step(new, *pointer, rest)
            }
            (Op::Builtin, Attribute::Builtin(builtin, axis), _) => {
                self.dispatch.value(builtin, axis).map(|number| self.pool.i32(number))
            }
            _ => None,
        }
    }

    pub(crate) fn is_undefined(&self, value: Value) -> bool {
        self.pool.get(value) == Some(&opsmith_ir::Constant::Undefined)
    }

    fn simplify_step(&mut self, new: Instruction<'_>, pointer: Value, steps: &[Value]) -> Option<Value> {
        let goes_nowhere = steps.is_empty() || (new.op != Op::Chain && self.pool.bits(steps[0]) == Some(0));
        if goes_nowhere && !new.flags.contains(Flags::NON_UNIFORM) {
            return Some(pointer);
        }
        let specific = self.specific_pointer(pointer);
        if specific != pointer {
            let operands: Values = [specific].iter().chain(steps).copied().collect();
            let stepped = self.value(Instruction { ty: self.type_of(specific), operands: &operands, ..new });
            return Some(self.typed(Op::CastSpace, new.ty, &[stepped]));
        }
        let inner = self.function.producer(pointer).filter(|&inner| self.function[inner].op == new.op)?;
        let (data, earlier) = (self.function[inner], self.function.operands(inner));
        let mut operands = Values::from_slice(earlier);
        match (data.attribute, new.attribute) {
            (Attribute::Type(outer), Attribute::Type(reached)) if earlier.len() < SHORT => {
                let step = |ty: Type, &index: &Value| match self.pool[ty] {
                    TypeData::Matrix { layout: Some(_), .. } => None,
                    _ => self.pool.declared_element(ty, self.pool.bits(index).unwrap_or(0) as u32),
                };
                earlier[1..].iter().try_fold(outer, step).filter(|&ty| ty == reached)?;
                operands.extend_from_slice(steps);
            }
            (Attribute::None, Attribute::None) => {
                let signed = |value| Some(self.type_of(value).sign_extend(self.pool.bits(value)?));
                let (sum, ty) = (signed(earlier[1])?.checked_add(signed(steps[0])?)?, self.type_of(steps[0]));
                operands[1] = (ty.sign_extend(sum as u64) == sum).then(|| self.pool.scalar(ty, sum as u64))?;
            }
            _ => return None,
        }
        Some(self.value(Instruction {
            attribute: data.attribute,
            flags: data.flags | new.flags,
            operands: &operands,
            ..new
        }))
    }

    /// The pointer that a generic one was cast from, or else itself.
    pub(crate) fn specific_pointer(&self, pointer: Value) -> Value {
        let is_generic = || self.pool.space(self.type_of(pointer)) == Some(opsmith_ir::AddressSpace::Generic);
        self.operands_of(pointer, Op::CastSpace).filter(|_| is_generic()).map_or(pointer, |operands| operands[0])
    }
}
