//! Private arrays with dynamic indices: a table that never changes becomes constant data, and a short array is read and
//! written with selects, so that it can be promoted.

use opsmith_ir::{
    Access, AddressSpace, Attribute, Builder, Constant, Flags, Function, Global, Inst, Module, Op, Type, TypeData,
    Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::dead;
use crate::place::{self, Dynamic};
use crate::promote::{self, Privates};

/// The most selects that one array may cost in all.
const MAX_SELECTS: usize = 2048;
/// A table with no more entries than this is cheaper as selects than as a load.
const SHORT_TABLE: usize = 4;

/// How a variable or a private global is used.
#[derive(Debug, Default)]
struct Uses {
    ty: Option<Type>,
    /// Its address, and those that are derived from it.
    pointers: Vec<Value>,
    loads: Vec<Inst>,
    stores: Vec<Inst>,
    escapes: bool,
}

/// An access as a root, constant bytes and dynamic indices, each with how many values it may have.
struct Indexed {
    inst: Inst,
    root: Value,
    offset: i64,
    indices: SmallVec<[(Dynamic, u32); 2]>,
}

fn survey(module: &Module, function: &Function, privates: &Privates) -> Vec<Uses> {
    let (mut all, mut roots) = (Vec::<Uses>::new(), FxHashMap::<Value, usize>::default());
    for (address, ty) in privates.addresses() {
        roots.insert(address, all.len());
        all.push(Uses { ty: Some(ty), pointers: vec![address], ..Uses::default() });
    }
    function.walk(Function::BODY, &mut |inst| {
        let data = &function[inst];
        if let (Op::Variable, Attribute::Access(access)) = (data.op, data.attribute) {
            roots.insert(function.result(inst), all.len());
            all.push(Uses { ty: Some(access.ty), pointers: vec![function.result(inst)], ..Uses::default() });
        }
        for (place, operand) in function.operands(inst).iter().enumerate() {
            if all.is_empty() || function.type_of(&module.pool, *operand).is_scalar() {
                continue;
            }
            let Some(&root) = roots.get(operand) else { continue };
            match data.op {
                _ if place > 0 || data.flags.contains(Flags::VOLATILE) => all[root].escapes = true,
                Op::Load => all[root].loads.push(inst),
                Op::Store => all[root].stores.push(inst),
                Op::Chain | Op::PtrIndex | Op::PtrOffset => {
                    all[root].pointers.push(function.result(inst));
                    roots.insert(function.result(inst), root);
                }
                _ => all[root].escapes = true,
            }
        }
    });
    all.retain(|uses| {
        !uses.escapes && !uses.loads.is_empty() && uses.ty.is_some_and(|ty| place::is_sized(&module.pool, ty))
    });
    all
}

pub(super) fn keep_out_of_scratch(module: &mut Module, place: usize, max_bytes: u32) {
    let (id, privates) = (module.entry_points[place].function, Privates::of(&module.pool, &module.globals));
    let all = survey(module, &module.functions[id], &privates);
    if all.is_empty() {
        return;
    }
    let mut function = std::mem::take(&mut module.functions[id]);
    let (mut tables, mut indexed) = (FxHashMap::default(), FxHashMap::default());
    for uses in &all {
        let ty = uses.ty.unwrap_or(Type::VOID);
        match contents(module, &function, uses).filter(|_| module.pool.leaf_count(ty) > SHORT_TABLE) {
            Some(contents) => {
                let table = *tables.entry((ty, contents)).or_insert_with(|| {
                    let mut global = Global::new(ty, AddressSpace::Constant);
                    (global.initializer, global.align) = (Some(contents), super::WIDEST_ACCESS);
                    module.add_global(global)
                });
                redirect(module, &mut function, uses, table);
            }
            None => indexed.extend(
                indexed_accesses(module, &function, uses, max_bytes).into_iter().flatten().map(|it| (it.inst, it)),
            ),
        }
    }
    let Module { pool, functions, .. } = module;
    if !indexed.is_empty() {
        let mut regions = vec![Function::BODY];
        let mut builder = Builder::new(pool, &mut function);
        while let Some(region) = regions.pop() {
            builder.region = region;
            for inst in std::mem::take(&mut builder.function[region].insts) {
                regions.extend(builder.function.regions(inst).iter());
                if indexed.get(&inst).is_none_or(|access| select_among_places(&mut builder, access)) {
                    builder.function[region].insts.push(inst);
                }
            }
        }
    }
    dead::remove(pool, &mut function);
    if !indexed.is_empty() {
        promote::promote(pool, &mut function, Some(&privates));
    }
    functions[id] = function;
}

/// The one constant that a variable ever holds.
fn contents(module: &mut Module, function: &Function, uses: &Uses) -> Option<Value> {
    let pool = &mut module.pool;
    let initializer = match pool.get(uses.pointers[0]) {
        Some(&Constant::Global(id)) => module.globals[id].initializer,
        _ => None,
    };
    let ty = pool.value_type(uses.ty?);
    let stored = uses.stores.iter().map(|&store| {
        let operands = function.operands(store);
        Some(operands[1]).filter(|&value| operands[0] == uses.pointers[0] && pool.type_of(value) == Some(ty))
    });
    let mut all = stored.chain(initializer.map(Some));
    all.next()?.filter(|&first| all.all(|other| other == Some(first)))
}

/// Makes a variable's loads read `table`, and drops its stores.
fn redirect(module: &mut Module, function: &mut Function, uses: &Uses, table: Value) {
    let (ty, root) = (module.pool.pointer(AddressSpace::Constant), uses.pointers[0]);
    let steps: Vec<_> = uses.pointers[1..].iter().filter_map(|&pointer| function.producer(pointer)).collect();
    uses.pointers[1..].iter().for_each(|&pointer| function.set_type(pointer, ty));
    for &inst in steps.iter().chain(&uses.loads) {
        function.operands_mut(inst).iter_mut().filter(|operand| **operand == root).for_each(|operand| *operand = table);
    }
    // As a load that nothing uses, a store is dead.
    uses.stores.iter().for_each(|&store| function[store].op = Op::Load);
}

/// The accesses of an array that have dynamic indices, if selects can stand for them all.
fn indexed_accesses(module: &mut Module, function: &Function, uses: &Uses, max_bytes: u32) -> Option<Vec<Indexed>> {
    let (pool, root) = (&mut module.pool, uses.pointers[0]);
    let size = Some(pool.layout(uses.ty?).size).filter(|&size| size <= max_bytes)?;
    let (mut all, mut selects) = (Vec::new(), 0usize);
    for &inst in uses.loads.iter().chain(&uses.stores) {
        let Attribute::Access(access) = function[inst].attribute else { return None };
        let (mut pointer, mut offset, mut steps) = (function.operands(inst)[0], 0i64, SmallVec::<[Dynamic; 2]>::new());
        while pointer != root {
            let step = function.producer(pointer)?;
            let bytes =
                place::step(pool, (function[step].op, function[step].attribute), function.operands(step), |it| {
                    steps.push(it)
                })?;
            (pointer, offset) = (function.operands(step)[0], offset.checked_add(bytes)?);
        }
        let count = |step: &Dynamic| match step.within {
            Some(ty) if !matches!(pool[ty], TypeData::Struct(_)) => pool.element_count(ty),
            // Without an array to bound it, only a lone index that starts in the first element is known not to be negative.
            _ => (steps.len() == 1 && (0..step.stride.into()).contains(&offset))
                .then(|| (size - offset as u32).div_ceil(step.stride)),
        };
        let indices: SmallVec<[_; 2]> =
            steps.iter().map(|step| Some((*step, count(step).filter(|&count| count > 0)?))).collect::<Option<_>>()?;
        if !indices.is_empty() {
            selects +=
                indices.iter().try_fold(pool.leaf_count(access.ty), |all, index| all.checked_mul(index.1 as usize))?;
            all.push(Indexed { inst, root, offset, indices });
        }
    }
    (selects <= MAX_SELECTS).then_some(all)
}

/// Appends an access of each place that `access` may mean. Says whether its own instruction is still needed.
fn select_among_places(builder: &mut Builder<'_>, access: &Indexed) -> bool {
    let data = builder.function[access.inst];
    let (Attribute::Access(Access { ty, .. }), stored) =
        (data.attribute, builder.function.operands(access.inst).get(1).copied())
    else {
        return true;
    };
    builder.position = data.position;
    let (value_type, mut loaded) = (builder.pool.value_type(ty), None);
    for mut number in 0..access.indices.iter().map(|index| index.1).product() {
        let (mut offset, mut is_meant) = (access.offset, Value::TRUE);
        for &(Dynamic { index, stride, .. }, count) in &access.indices {
            let own = builder.pool.scalar(builder.type_of(index), (number % count).into());
            let is_equal = builder.op(Op::Ieq, &[index, own]);
            is_meant = builder.op(Op::And, &[is_meant, is_equal]);
            (offset, number) = (offset + i64::from(number % count) * i64::from(stride), number / count);
        }
        let bytes = builder.pool.i32(offset as u32);
        let pointer = builder.typed(Op::PtrOffset, builder.type_of(access.root), &[access.root, bytes]);
        let old = builder.load(Access::of(ty), pointer);
        match stored {
            Some(value) => {
                let new = builder.typed(Op::Select, value_type, &[is_meant, value, old]);
                builder.store(Access::of(ty), pointer, new);
            }
            None => {
                loaded =
                    Some(loaded.map_or(old, |others| builder.typed(Op::Select, value_type, &[is_meant, old, others])))
            }
        }
    }
    let Some(loaded) = loaded else { return false };
    let data = &mut builder.function[access.inst];
    (data.op, data.attribute, data.flags) = (Op::CopyLogical, Attribute::None, Flags::NONE);
    builder.function.set_operands(access.inst, &[loaded]);
    true
}
