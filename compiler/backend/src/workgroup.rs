//! Workgroup memory that starts as zeros, which the workgroup has to write itself.

use opsmith_ir::{
    Access, AddressSpace, Attribute, Builder, Builtin, Constant, Diagnostic, Function, GlobalId, MemoryKinds, Module,
    Op, Ordering, Scope, Sync, Type, Value,
};

use crate::layout::is_overlaid;
use crate::survey::used_and_measured;

/// Starts the entry point by zeroing the variables that ask for it. Any other initializer is refused.
pub(crate) fn initialize(module: &mut Module) -> Result<(), Diagnostic> {
    let (pool, function) = (&module.pool, module.entry_points[0].function);
    let shared = module.globals.iter().filter(|(_, global)| global.space == AddressSpace::Workgroup);
    let mut initialized: Vec<_> = shared.filter_map(|(id, global)| Some((id, global.initializer?))).collect();
    initialized.retain(|&(_, first)| pool.get(first) != Some(&Constant::Undefined));
    if initialized.is_empty() {
        return Ok(());
    }
    let (used, _) = used_and_measured(pool, &module.functions[function]);
    let is_view = |id: &GlobalId| is_overlaid(pool, &module.globals[*id]);
    initialized.retain(|(id, _)| used.contains(id) || is_view(id) && used.iter().any(is_view));
    if let Some(&(id, _)) = initialized.iter().find(|&&(_, first)| !pool.is_zero(first)) {
        let message = "workgroup memory that starts as anything but zeros cannot be compiled for AMD";
        return Err(Diagnostic::new(module.globals[id].position, message));
    }

    let place = |(id, _)| (module.address_of(id), module.pool.layout(module.globals[id].ty).size);
    let places: Vec<_> = initialized.into_iter().map(place).collect();
    let mut builder = Builder::new(&mut module.pool, &mut module.functions[function]);
    let body = std::mem::take(&mut builder.function[Function::BODY].insts);
    places.iter().for_each(|&(start, bytes)| zero(&mut builder, start, bytes));
    if !places.is_empty() {
        let memory = MemoryKinds { workgroup: true, ..MemoryKinds::default() };
        let sync = Sync { scope: Scope::Workgroup, ordering: Ordering::AcquireRelease, memory };
        builder.inst(Op::Barrier, Attribute::Barrier(Scope::Workgroup, sync), &[]);
    }
    builder.function[Function::BODY].insts.extend(body);
    Ok(())
}

/// Writes a dword for each invocation at a time.
fn zero(builder: &mut Builder, start: Value, bytes: u32) {
    let [zero, four, bytes] = [0, 4, bytes].map(|number| builder.pool.i32(number));
    let step = (0..3).fold(four, |product, axis| {
        let size = builder.builtin(Builtin::GroupSize, axis);
        builder.op(Op::Imul, &[product, size])
    });
    let index = builder.builtin(Builtin::LocalIndex, 0);
    let first = builder.op(Op::Imul, &[index, four]);
    let (repeat, regions) = builder.construct(Op::Loop, &[first], 2);
    let [offset, carried] = [0, 1].map(|place| builder.function.add_parameter(regions.at(place), Type::I32));
    builder.within(regions.at(0), |builder| {
        let is_done = builder.op(Op::Ule, &[bytes, offset]);
        let arms = builder.construct(Op::If, &[is_done], 2).1;
        builder.within(arms.at(0), |builder| builder.inst(Op::Break, Attribute::Target(repeat), &[]));
        builder.within(arms.at(1), |builder| builder.inst(Op::Yield, Attribute::None, &[]));
        let pointer = builder.op(Op::PtrOffset, &[start, offset]);
        builder.store(Access::of(Type::I32), pointer, zero);
        let next = builder.op(Op::Iadd, &[offset, step]);
        builder.inst(Op::Yield, Attribute::None, &[next]);
    });
    builder.within(regions.at(1), |builder| builder.inst(Op::Yield, Attribute::None, &[carried]));
}
