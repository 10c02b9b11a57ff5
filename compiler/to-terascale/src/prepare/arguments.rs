//! The arguments: a kernel's parameters, and the addresses and sizes of buffers.
//!
//! Storage buffers lie in one space of 32-bit addresses. A uniform buffer is a constant buffer of its own, unless a
//! computed index picks it from an array.

use std::collections::{BTreeMap, BTreeSet};

use opsmith_backend::resources::{Buffer, RECORD, at, is_descriptor_array};
use opsmith_backend::survey::{Survey, root_of};
use opsmith_ir::{
    Access, AddressSpace, Attribute, Builder, Constant, Diagnostic, Function, Global, GlobalId, Module, Op, Type,
    TypeData,
};
use opsmith_isa::terascale::{Argument, Feature};

use super::{Resources, descriptor};

/// The longest array of buffers, whose records must fit in a constant buffer.
const MAX_BUFFERS: u32 = 1024;

/// Gives the global that stands for all arguments, and where each buffer's are.
pub(super) fn bind(
    module: &mut Module,
    resources: &mut Resources,
    with_all_sizes: bool,
) -> Result<(GlobalId, BTreeMap<GlobalId, Buffer>), Diagnostic> {
    let bytes = module.pool.intern(TypeData::Array { element: Type::I8, len: None, stride: Some(1) });
    let segment = module.globals.push(Global::new(bytes, AddressSpace::PushConstant));
    bind_parameters(module, segment, resources)?;

    let (pool, function) = (&module.pool, &module.functions[module.entry_points[0].function]);
    let (mut measured, mut indexed) = (BTreeSet::new(), BTreeSet::new());
    function.walk(Function::BODY, &mut |inst| {
        let (list, pointer) = match (function[inst].op, function.operands(inst)) {
            (Op::ArrayLength, &[pointer]) => (&mut measured, root_of(function, pointer)),
            (Op::Chain, &[pointer, index, ..]) if !index.is_constant() => (&mut indexed, pointer),
            _ => return,
        };
        if let Some(&Constant::Global(global)) = pool.get(pointer) {
            list.insert(global);
        }
    });
    let mut buffers = BTreeMap::new();
    for id in Survey::of(pool, function).globals {
        let (global, processor) = (&module.globals[id], resources.processor);
        let refuse = |what: &str| {
            let name = global
                .name
                .as_ref()
                .filter(|name| !name.is_empty())
                .map_or(String::new(), |name| format!(" (`{name}`)"));
            Diagnostic::new(global.position, format!("{what}{name} cannot be compiled for {processor}"))
        };
        let is_array = is_descriptor_array(pool, global);
        let what = match global.space {
            AddressSpace::Storage => "storage buffers",
            AddressSpace::Uniform if is_array && (with_all_sizes || indexed.contains(&id)) => {
                "indexing an array of uniform buffers"
            }
            AddressSpace::Uniform if with_all_sizes => "",
            _ => continue,
        };
        if !what.is_empty() && !processor.has(Feature::Compute) {
            return Err(refuse(what));
        }
        let (offset, size_offset) = if is_array {
            let count = pool.element_count(global.ty).filter(|&count| count <= MAX_BUFFERS);
            let count =
                count.ok_or_else(|| refuse(&format!("an array of buffers that may have more than {MAX_BUFFERS}")))?;
            let first = resources.reserve(count * RECORD.0, RECORD.0);
            for (element, offset) in (0..count).map(|element| (descriptor(global, element), first + element * RECORD.0))
            {
                resources
                    .meta
                    .arguments
                    .extend([(offset, Argument::Address(element)), (offset + RECORD.1, Argument::Size(element))]);
            }
            (first, None)
        } else {
            let (own, is_flat) = (descriptor(global, 0), global.space == AddressSpace::Storage);
            let offset = if is_flat { resources.argument(Argument::Address(own)) } else { 0 };
            (offset, (with_all_sizes || measured.contains(&id)).then(|| resources.argument(Argument::Size(own))))
        };
        buffers.insert(id, Buffer { offset, size_offset, is_restrict: !global.qualifiers.aliased });
    }
    Ok((segment, buffers))
}

/// Makes a kernel load its parameters.
fn bind_parameters(module: &mut Module, segment: GlobalId, resources: &mut Resources) -> Result<(), Diagnostic> {
    let segment = module.address_of(segment);
    let function = &mut module.functions[module.entry_points[0].function];
    let (parameters, details) =
        (function.parameters(Function::BODY).to_vec(), std::mem::take(&mut function.parameter_details));
    if parameters.is_empty() {
        return Ok(());
    }
    let body = std::mem::take(&mut function[Function::BODY].insts);
    let (mut builder, mut replaced) = (Builder::new(&mut module.pool, function), BTreeMap::new());
    for (place, parameter) in parameters.into_iter().enumerate() {
        let (ty, copied) =
            (builder.type_of(parameter), details.get(place).and_then(|it| it.pointee.filter(|_| it.by_value)));
        let space = builder.pool.space(ty);
        let is_private = matches!(space, Some(AddressSpace::Function | AddressSpace::Private));
        if copied.is_some() != is_private || matches!(builder.pool[ty], TypeData::Opaque(_)) {
            let message = format!("parameter {place} has a type that cannot be compiled for {}", resources.processor);
            return Err(Diagnostic::new(builder.function.position, message));
        }
        let stored = copied.map(|pointee| pointee.ty).or(space.map(|_| Type::I32)).unwrap_or(ty);
        // As in OpenCL, a vector of three components has room for four.
        let size = builder.pool.layout(stored).size;
        let offset = resources.reserve(
            if copied.is_some() { size } else { size.next_power_of_two() },
            size.next_power_of_two().clamp(4, 16),
        );
        resources.meta.arguments.push((offset, Argument::Kernel(place as u32)));
        let from = at(&mut builder, segment, offset);
        let mut value = builder.load(Access::of(stored), from);
        if let Some(pointee) = copied {
            let copy = builder.value(Op::Variable, Attribute::Access(pointee), ty, &[]);
            builder.store(pointee, copy, std::mem::replace(&mut value, copy));
        } else if space.is_some() {
            value = builder.typed(Op::IntToPtr, ty, &[value]);
        }
        replaced.insert(parameter, value);
    }
    function[Function::BODY].insts.extend(body);
    function.set_parameters(Function::BODY, &[]);
    function.map_operands(|value| replaced.get(&value).copied().unwrap_or(value));
    Ok(())
}
