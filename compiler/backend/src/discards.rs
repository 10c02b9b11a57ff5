//! Puts off a `discard` until after the shader's last derivative, where nobody can tell.
//!
//! Vulkan leaves the derivatives of a quad undefined once one of its lanes has ended, but an alpha test before a texture
//! lookup is common, and drivers get it right. A discarded lane runs on only through code that has no effect, cannot
//! fault and surely ends.

use opsmith_ir::{Access, AddressSpace, Attribute, Builder, Function, Global, Inst, Module, Op, Pool, Type, Value};

use crate::helpers::{Role, role};

/// Whether `pointer` is a fixed place in a variable.
fn is_fixed(function: &Function, pointer: Value) -> bool {
    let Some(inst) = function.producer(pointer) else { return pointer.is_constant() };
    match (function[inst].op, function.operands(inst)) {
        (Op::Variable, _) => true,
        (Op::Chain | Op::PtrOffset, [from, steps @ ..]) => {
            steps.iter().all(|step| step.is_constant()) && is_fixed(function, *from)
        }
        _ => false,
    }
}

fn is_harmless(pool: &Pool, function: &Function, inst: Inst) -> bool {
    let (op, operands) = (function[inst].op, function.operands(inst));
    match role(pool, function, inst) {
        Some(role) => role != Role::Effect,
        None if matches!(op, Op::Loop | Op::Return | Op::Unreachable | Op::OpaqueTerminator) => false,
        // Other lanes would count this one.
        None if op.is_convergent() => false,
        None if op.reads() || op.writes() => {
            let is_pointer = |&&operand: &&Value| pool.space(function.type_of(pool, operand)).is_some();
            operands.iter().filter(is_pointer).all(|&pointer| is_fixed(function, pointer))
        }
        None => true,
    }
}

/// Whether `test` holds for `inst` or for anything within it.
fn any(function: &Function, inst: Inst, test: impl Fn(Inst) -> bool) -> bool {
    let mut holds = test(inst);
    function.regions(inst).iter().for_each(|region| function.walk(region, &mut |inner| holds |= test(inner)));
    holds
}

pub fn defer(module: &mut Module) {
    let id = module.entry_points[0].function;
    let (pool, function) = (&module.pool, &module.functions[id]);
    let needs_quad = |inst| matches!(role(pool, function, inst), Some(Role::Derivative(_) | Role::Quad));
    let body = &function[Function::BODY].insts;
    let Some(last) = body.iter().rposition(|&inst| any(function, inst, needs_quad)) else { return };
    let is_passable = |&&inst: &&Inst| !any(function, inst, |inner| !is_harmless(pool, function, inner));

    // Each discard that can wait, with its region and the construct that holds that.
    let mut discards = Vec::new();
    let mut note = |construct: Inst| {
        for region in function.regions(construct).iter() {
            let discard = function.terminator(region).filter(|&it| role(pool, function, it) == Some(Role::Terminate));
            discards.extend(discard.map(|_| (region, construct)));
        }
    };
    for &inst in body[..=last].iter().rev().take_while(is_passable) {
        note(inst);
        function.regions(inst).iter().for_each(|region| function.walk(region, &mut note));
    }
    if discards.is_empty() {
        return;
    }

    let flag = module.globals.push(Global::new(Type::BOOL, AddressSpace::Private));
    let (flag, access) = (module.address_of(flag), Access::of(Type::BOOL));
    let mut builder = Builder::new(&mut module.pool, &mut module.functions[id]);
    for (region, construct) in discards {
        let types: Vec<_> = builder.function.results(construct).iter().map(|&it| builder.type_of(it)).collect();
        let results: Vec<_> = types.into_iter().map(|ty| builder.pool.undefined(ty)).collect();
        builder.function[region].insts.pop();
        builder.within(region, |builder| {
            builder.store(access, flag, Value::TRUE);
            builder.inst(Op::Yield, Attribute::None, &results)
        });
    }
    let body = std::mem::take(&mut builder.function[Function::BODY].insts);
    builder.store(access, flag, Value::FALSE);
    builder.function[Function::BODY].insts.extend(&body[..=last]);
    let is_discarded = builder.load(access, flag);
    let (_, arms) = builder.construct(Op::If, &[is_discarded], 2);
    for (arm, op) in arms.iter().zip([Op::Kill, Op::Yield]) {
        builder.within(arm, |builder| builder.inst(op, Attribute::None, &[]));
    }
    builder.function[Function::BODY].insts.extend(&body[last + 1..]);
}
