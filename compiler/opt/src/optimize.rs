//! The order of the passes.

use opsmith_ir::{
    Arena, Attribute, Diagnostic, EntryPoint, Function, FunctionId, Inst, Key, Linkage, Module, OpaqueOperand,
};

use crate::promote::{self, Privates};
use crate::walk::{self, Copying};
use crate::{Rewriter, dead, spaces};

/// How much to optimize.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// What back ends rely on: inlining, promotion of variables, folding and dead code.
    Minimal,
    /// Also what pays on every target. Loops stay rolled, for a driver's compiler to judge.
    Portable,
    /// Also unrolling.
    Full,
}

/// Promotion makes constants, which decide loops, whose unrolling makes indices constant. That is repeated so often.
const MAX_ROUNDS: usize = 6;

/// Optimizes each entry point and exported function, with all its calls inlined, and removes the other functions.
pub fn optimize(module: &mut Module, level: Level) -> Result<(), Diagnostic> {
    for function in module.functions.values_mut() {
        promote::promote(&mut module.pool, function, None);
    }
    let is_pinned = pinned_functions(module);
    let mut optimized = Arena::<FunctionId, Option<Function>>::filled(module.functions.len(), None);
    for place in 0..module.entry_points.len() {
        let entry = module.entry_points[place].clone();
        let function = Some(optimize_function(module, entry.function, Some(&entry), level)?);
        // The result suits this entry point alone, so any other user of the function needs a copy of its own.
        if optimized[entry.function].is_some() || is_pinned[entry.function] {
            let linkage = Linkage::Internal;
            module.entry_points[place].function =
                optimized.push(function.map(|mut copy| (copy.linkage = linkage, copy).1));
        } else {
            optimized[entry.function] = function;
        }
    }
    for id in module.functions.keys() {
        let function = &module.functions[id];
        if function[Function::BODY].insts.is_empty() {
            optimized[id] = Some(function.clone());
        } else if optimized[id].is_none() && (is_pinned[id] || matches!(function.linkage, Linkage::Export(_))) {
            optimized[id] = Some(optimize_function(module, id, None, level)?);
        }
    }
    // Opaque SPIR-V names functions by their numbers, so none may move that stands before such a one.
    let fixed = is_pinned.values().iter().rposition(|&is_pinned| is_pinned).map_or(0, |last| last + 1);
    for id in module.functions.keys().take(fixed) {
        if optimized[id].is_none() {
            optimized[id] = Some(optimize_function(module, id, None, level)?);
        }
    }
    renumber(module, optimized, fixed);
    Ok(())
}

fn optimize_function(
    module: &mut Module,
    id: FunctionId,
    entry: Option<&EntryPoint>,
    level: Level,
) -> Result<Function, Diagnostic> {
    let Module { pool, globals, functions, .. } = module;
    let mut copied = walk::copy(Rewriter::new(pool, globals, entry, level), Copying, &functions[id], functions)?;
    let privates = entry.map(|_| Privates::of(pool, globals));
    for round in 0.. {
        let function = &mut copied.function;
        if round > 0 {
            dead::remove(pool, function);
        }
        let promotion = if round < MAX_ROUNDS { promote::promote(pool, function, privates.as_ref()) } else { break };
        // With its inner loops unrolled, an outer one may be worth unrolling to promote what is left.
        if promotion.did_any | spaces::infer(pool, function) || (promotion.left_any && copied.has_unrolled) {
            copied = walk::copy(Rewriter::new(pool, globals, entry, level), Copying, function, functions)?;
        } else if round > 0 {
            break;
        } else if !promotion.left_any {
            dead::remove(pool, function);
            break;
        }
    }
    Ok(copied.function)
}

/// The functions that opaque SPIR-V names.
fn pinned_functions(module: &Module) -> Arena<FunctionId, bool> {
    let mut is_pinned = Arena::filled(module.functions.len(), false);
    let modes = module.entry_points.iter().flat_map(|entry| &entry.modes).flat_map(|mode| &mode.operands);
    for operand in module.pool.opaques().iter().flat_map(|opaque| &opaque.operands).chain(modes) {
        if let OpaqueOperand::Function(id) = *operand {
            is_pinned[id] = true;
        }
    }
    is_pinned
}

/// Makes the `optimized` functions the module's, less the imports that are no longer called. The first `fixed` stay.
fn renumber(module: &mut Module, mut optimized: Arena<FunctionId, Option<Function>>, fixed: usize) {
    let is_import = |function: &Function| function[Function::BODY].insts.is_empty();
    let mut is_kept: Arena<FunctionId, bool> = optimized
        .iter()
        .map(|(id, it)| it.as_ref().is_some_and(|function| id.index() < fixed || !is_import(function)))
        .collect();
    let mut calls: Vec<(FunctionId, Inst, FunctionId)> = Vec::new();
    if optimized.values().iter().flatten().any(is_import) {
        for (id, function) in optimized.iter().filter_map(|(id, function)| Some((id, function.as_ref()?))) {
            function.walk(Function::BODY, &mut |inst| {
                if let Attribute::Callee(callee) = function[inst].attribute {
                    is_kept[callee] = true;
                    calls.push((id, inst, callee));
                }
            });
        }
    }
    module.functions = Arena::default();
    let mut numbers = Arena::filled(optimized.len(), FunctionId::new(0));
    for id in optimized.keys().filter(|&id| is_kept[id]) {
        numbers[id] = module.functions.push(optimized[id].take().unwrap_or_default());
    }
    for (caller, inst, callee) in calls {
        module.functions[numbers[caller]][inst].attribute = Attribute::Callee(numbers[callee]);
    }
    module.entry_points.iter_mut().for_each(|entry| entry.function = numbers[entry.function]);
}
