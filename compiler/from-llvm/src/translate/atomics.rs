//! Atomic instructions and fences.

use opsmith_ir::{Attribute, Builder, MemoryKinds, Op, Ordering, Sync, Type, Value};
use opsmith_library::Lanes;

use super::Body;
use crate::Result;
use crate::syntax::{Atomic, Inst, Kind, Operand};

fn sync(Atomic { scope, ordering }: Atomic) -> Attribute {
    let is_ordered = ordering != Ordering::Relaxed;
    let memory = MemoryKinds { global: is_ordered, workgroup: is_ordered, ..MemoryKinds::default() };
    Attribute::Sync(Sync { scope, ordering, memory })
}

impl Body<'_, '_> {
    pub(super) fn atomic(&mut self, inst: &Inst<'_>, operands: &[Operand], values: &[Value]) -> Result<Option<Value>> {
        let written =
            if let Kind::Load { .. } = inst.kind { inst.ty } else { operands.get(1).map_or(inst.ty, |value| value.ty) };
        let ty = self.cx.ty(written)?;
        let mut values = super::body::Values::from_slice(values);
        for value in values.iter_mut().skip(1) {
            *value = self.coerce(*value, ty)?;
        }
        Ok(Some(match inst.kind {
            Kind::Load { atomic: Some(atomic), .. } => self.build().value(Op::AtomicLoad, sync(atomic), ty, &values),
            Kind::Modify(name, atomic) => self.modify(name, atomic, values[0], values[1])?,
            Kind::CompareExchange(atomic) => {
                let pair = self.cx.tuple([ty, Type::BOOL].into());
                let mut builder = self.build();
                let old = compare_exchange(&mut builder, atomic, &values);
                let was_equal =
                    builder.typed(if ty.is_int() { Op::Ieq } else { Op::PtrEq }, Type::BOOL, &[old, values[1]]);
                builder.typed(Op::Construct, pair, &[old, was_equal])
            }
            Kind::Store { atomic: Some(atomic), .. } | Kind::Fence(atomic) => {
                self.build().inst(if values.is_empty() { Op::Fence } else { Op::AtomicStore }, sync(atomic), &values);
                return Ok(None);
            }
            _ => return self.cx.refuse("this instruction, here,"),
        }))
    }

    fn modify(&mut self, name: &str, atomic: Atomic, pointer: Value, value: Value) -> Result<Value> {
        let ty = self.type_of(value);
        let (direct, plain) = match name {
            "xchg" => (Op::AtomicExchange, None),
            "add" => (Op::AtomicIadd, Some(Op::Iadd)),
            "sub" => (Op::AtomicIsub, Some(Op::Isub)),
            "and" => (Op::AtomicAnd, Some(Op::And)),
            "or" => (Op::AtomicOr, Some(Op::Or)),
            "xor" => (Op::AtomicXor, Some(Op::Xor)),
            "min" => (Op::AtomicSmin, Some(Op::Smin)),
            "max" => (Op::AtomicSmax, Some(Op::Smax)),
            "umin" => (Op::AtomicUmin, Some(Op::Umin)),
            "umax" => (Op::AtomicUmax, Some(Op::Umax)),
            "fadd" => (Op::AtomicFadd, Some(Op::Fadd)),
            "fmin" => (Op::AtomicFmin, Some(Op::Fmin)),
            "fmax" => (Op::AtomicFmax, Some(Op::Fmax)),
            "fsub" => {
                let negated = self.build().apply(Op::Fneg, &[value]);
                return self.modify("fadd", atomic, pointer, negated);
            }
            "nand" | "uinc_wrap" | "udec_wrap" | "usub_cond" | "usub_sat" if ty.is_int() => {
                return Ok(retry(&mut self.build(), atomic, pointer, ty, ty, |builder, old| {
                    rare_update(builder, name, old, value)
                }));
            }
            _ => return self.cx.refuse(format_args!("`atomicrmw {name}`")),
        };
        let mut builder = self.build();
        match (plain, Type::int(builder.pool.layout(ty).size.saturating_mul(8))) {
            (Some(op), Some(word)) if builder.lanes_of(ty) > 1 => {
                Ok(retry(&mut builder, atomic, pointer, word, ty, |builder, old| builder.apply(op, &[old, value])))
            }
            _ => Ok(builder.value(direct, sync(atomic), ty, &[pointer, value])),
        }
    }
}

fn compare_exchange(builder: &mut Builder<'_>, atomic: Atomic, operands: &[Value]) -> Value {
    let ty = builder.type_of(operands[1]);
    let Some(space) = builder.pool.space(ty) else {
        return builder.value(Op::AtomicCompareExchange, sync(atomic), ty, operands);
    };
    let address = if builder.pool.addressing.pointer_size(space) == 4 { Type::I32 } else { Type::I64 };
    let [expected, new] = [1, 2].map(|place| builder.typed(Op::PtrToInt, address, &[operands[place]]));
    let old = builder.value(Op::AtomicCompareExchange, sync(atomic), address, &[operands[0], expected, new]);
    builder.typed(Op::IntToPtr, ty, &[old])
}

fn rare_update(b: &mut Builder<'_>, name: &str, old: Value, value: Value) -> Value {
    let reached = b.op(Op::Ule, &[value, old]);
    let operands = match name {
        "nand" => {
            let both = b.op(Op::And, &[old, value]);
            return b.op(Op::Not, &[both]);
        }
        "usub_sat" => return b.op(Op::UsubSat, &[old, value]),
        "usub_cond" => [reached, b.op(Op::Isub, &[old, value]), old],
        "uinc_wrap" => [reached, b.filled(b.type_of(old), 0), b.apply_with(Op::Iadd, old, 1)],
        _ => {
            let less = b.apply_with(Op::Isub, old, 1);
            [b.op(Op::Ult, &[less, value]), less, value]
        }
    };
    b.op(Op::Select, &operands)
}

/// Applies `update` to the value of type `ty` in a `word` of memory, until no other invocation comes between.
fn retry(
    builder: &mut Builder<'_>,
    atomic: Atomic,
    pointer: Value,
    word: Type,
    ty: Type,
    update: impl FnOnce(&mut Builder<'_>, Value) -> Value,
) -> Value {
    let cast = |builder: &mut Builder<'_>, value, to| {
        if word == ty { value } else { builder.typed(Op::Bitcast, to, &[value]) }
    };
    let first = builder.value(Op::AtomicLoad, sync(Atomic { ordering: Ordering::Relaxed, ..atomic }), word, &[pointer]);
    let (repeat, regions) = builder.construct(Op::Loop, &[first], 2);
    let [expected, seen] = [0, 1].map(|place| builder.function.add_parameter(regions.at(place), word));
    builder.within(regions.at(0), |builder| {
        let old = cast(builder, expected, ty);
        let new = update(builder, old);
        let new = cast(builder, new, word);
        let found = compare_exchange(builder, atomic, &[pointer, expected, new]);
        let is_done = builder.op(Op::Ieq, &[found, expected]);
        let arms = builder.construct(Op::If, &[is_done], 2).1;
        builder.within(arms.at(0), |builder| builder.inst(Op::Break, Attribute::Target(repeat), &[old]));
        builder.within(arms.at(1), |builder| builder.inst(Op::Yield, Attribute::None, &[]));
        builder.inst(Op::Yield, Attribute::None, &[found]);
    });
    builder.within(regions.at(1), |builder| builder.inst(Op::Yield, Attribute::None, &[seen]));
    builder.function.add_result(repeat, ty)
}
