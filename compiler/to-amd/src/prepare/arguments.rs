//! The kernel's explicit arguments: a kernel's own parameters, or one for each binding that a shader uses.

use std::collections::BTreeMap;

use opsmith_backend::images::element_of;
use opsmith_backend::resources::{Buffer, at, is_descriptor_array};
use opsmith_backend::survey::used_and_measured;
use opsmith_ir::{
    Access, AddressSpace, Binding, Builder, Constant, Diagnostic, Function, Global, GlobalId, Module, Op, Parameter,
    Pool, Type, TypeData, Value,
};
use opsmith_isa::object::{self, Argument, ArgumentKind};

use super::Home;
use super::tables::{Contents, Table};

const MAX_BYTES: u32 = 256 << 20;

#[derive(Default)]
pub(crate) struct Arguments {
    pub(crate) list: Vec<Argument>,
    pub(crate) buffers: BTreeMap<GlobalId, Buffer>,
    pub(super) tables: BTreeMap<GlobalId, Table>,
    /// Each parameter that the function still has. All are pointers.
    pub(crate) parameters: Vec<Home>,
    parameter_buffers: Vec<Option<Buffer>>,
    /// The global that stands for all arguments. Push constants come first, so their globals mean the same.
    pub(crate) segment: Option<GlobalId>,
}

impl Arguments {
    /// Lays out the arguments, and makes the function load those of its parameters that are not pointers.
    pub(super) fn bind(module: &mut Module, with_all_sizes: bool) -> Result<Self, Diagnostic> {
        let mut arguments = Self::default();
        let bytes = module.pool.intern(TypeData::Array { element: Type::I8, len: None, stride: Some(1) });
        arguments.segment = Some(module.globals.push(Global::new(bytes, AddressSpace::PushConstant)));
        arguments.bind_parameters(module)?;
        arguments.bind_resources(module, with_all_sizes)?;
        if arguments.end() > MAX_BYTES {
            let position = module.functions[module.entry_points[0].function].position;
            let cause = format!("the arguments and push constants take more than the limit of {} MiB", MAX_BYTES >> 20);
            return Err(Diagnostic::new(position, cause));
        }
        Ok(arguments)
    }

    fn end(&self) -> u32 {
        self.list.last().map_or(0, |last| last.offset.saturating_add(last.size))
    }

    fn add(&mut self, kind: ArgumentKind, name: Option<String>, size: u32, align: u32) -> &mut Argument {
        let offset = self.end().checked_next_multiple_of(align).unwrap_or(u32::MAX);
        let argument = self.list.push_mut(Argument::new(kind, offset, size));
        argument.name = name;
        argument.address_space = match kind {
            ArgumentKind::GlobalBuffer => Some(object::AddressSpace::Global),
            ArgumentKind::DynamicSharedPointer => Some(object::AddressSpace::Local),
            _ => None,
        };
        argument
    }

    fn bind_resources(&mut self, module: &Module, with_all_sizes: bool) -> Result<(), Diagnostic> {
        let (pool, function) = (&module.pool, &module.functions[module.entry_points[0].function]);
        let (used, measured) = used_and_measured(pool, function);
        let constants =
            used.iter().map(|&id| &module.globals[id]).filter(|global| global.space == AddressSpace::PushConstant);
        if let Some(size) = constants.map(|global| pool.layout(global.ty).size).max().filter(|&size| size > 0) {
            self.add(ArgumentKind::ByValue, Some("push_constants".to_owned()), size.saturating_add(3) & !3, 4);
        }
        let mut bindings = BTreeMap::<Binding, Vec<GlobalId>>::new();
        for &id in &used {
            let global = &module.globals[id];
            match (global.binding, global.space) {
                (Some(binding), AddressSpace::Storage | AddressSpace::Uniform) => {
                    bindings.entry(binding).or_default().push(id)
                }
                (Some(binding), AddressSpace::Handle) if Contents::of(pool, global).is_some() => {
                    bindings.entry(binding).or_default().push(id)
                }
                (binding @ Some(_), _) | (binding, AddressSpace::Handle) => {
                    let name = global.name.as_ref().map_or(String::new(), |name| format!(" `{name}`"));
                    let kind = match pool[element_of(pool, global.ty)] {
                        TypeData::Opaque(opaque) if pool[opaque].name.ends_with("Image") => {
                            "a rectangle image, a tile image or one of OpenCL's".to_owned()
                        }
                        TypeData::Opaque(opaque) => format!("an {}", pool[opaque].name),
                        _ if binding.is_none() => "without a binding".to_owned(),
                        _ => "no buffer, image or sampler".to_owned(),
                    };
                    let message = format!("the resource{name} is {kind}, and cannot be compiled for AMD");
                    return Err(Diagnostic::new(global.position, message));
                }
                _ => {}
            }
        }
        for (Binding { set, binding }, ids) in bindings {
            let (name, globals) = (format!("set{set}_binding{binding}"), || ids.iter().map(|&id| &module.globals[id]));
            let argument = self.add(ArgumentKind::GlobalBuffer, Some(name.clone()), 8, 8);
            let offset = argument.offset;
            if let Some(handle) = globals().find(|global| global.space == AddressSpace::Handle) {
                let shared = globals().map(|global| Contents::of(pool, global)).reduce(|one, other| one?.with(other?));
                let contents = shared.flatten().ok_or_else(|| {
                    let cause = "is shared by resources whose descriptors are of different kinds";
                    Diagnostic::new(handle.position, format!("binding {binding} of set {set} {cause}"))
                })?;
                argument.type_name = Some(contents.name().to_owned());
                self.tables.extend(ids.iter().map(|&id| (id, Table { offset, contents })));
                continue;
            }
            let is_single = globals().any(|global| !is_descriptor_array(pool, global));
            let is_own = |&root: &Value| matches!(pool.get(root), Some(Constant::Global(id)) if ids.contains(id));
            let needs_size = with_all_sizes || measured.iter().any(is_own);
            let size_offset =
                (is_single && needs_size).then(|| self.add(ArgumentKind::ByValue, Some(name + "_size"), 4, 4).offset);
            let is_restrict = !globals().any(|global| global.qualifiers.aliased);
            self.buffers.extend(ids.iter().map(|&id| (id, Buffer { offset, size_offset, is_restrict })));
        }
        Ok(())
    }

    fn bind_parameters(&mut self, module: &mut Module) -> Result<(), Diagnostic> {
        let Some(segment) = self.segment.map(|segment| module.address_of(segment)) else { return Ok(()) };
        let function = &mut module.functions[module.entry_points[0].function];
        let parameters = function.parameters(Function::BODY).to_vec();
        let mut details = std::mem::take(&mut function.parameter_details);
        details.resize(parameters.len(), Parameter::default());
        let body = std::mem::take(&mut function[Function::BODY].insts);
        let mut builder = Builder::new(&mut module.pool, function);
        let (mut kept, mut replaced) = (Vec::new(), BTreeMap::new());
        for (parameter, detail) in parameters.into_iter().zip(details) {
            let ty = builder.type_of(parameter);
            match (builder.pool.space(ty), detail.pointee.filter(|_| detail.by_value)) {
                (_, Some(pointee)) => {
                    _ = replaced.insert(parameter, self.copy_by_value(&mut builder, segment, &detail, pointee, ty))
                }
                (Some(space), _) => {
                    self.bind_pointer(builder.pool, space, &detail);
                    builder.function.parameter_details.push(detail);
                    kept.push(parameter);
                }
                _ if matches!(builder.pool[ty], TypeData::Opaque(_)) || builder.pool.is_handle(ty) => {
                    return Err(Diagnostic::new(
                        builder.function.position,
                        "image, sampler and other opaque arguments cannot be compiled for AMD",
                    ));
                }
                _ => {
                    // As in OpenCL, a vector is aligned to its size, and one of three components has room for four.
                    let layout = builder.pool.layout(ty);
                    let whole = (builder.pool.components(ty) > 1).then(|| layout.size.next_power_of_two());
                    let (size, align) = (whole.unwrap_or(layout.size), whole.unwrap_or(layout.align));
                    let offset = self.add(ArgumentKind::ByValue, detail.name, size, align).offset;
                    let pointer = at(&mut builder, segment, offset);
                    replaced.insert(parameter, builder.load(Access { ty, align }, pointer));
                }
            }
        }
        function[Function::BODY].insts.extend(body);
        function.set_parameters(Function::BODY, &kept);
        if !replaced.is_empty() {
            function.map_operands(|value| replaced.get(&value).copied().unwrap_or(value));
        }
        Ok(())
    }

    fn bind_pointer(&mut self, pool: &Pool, space: AddressSpace, detail: &Parameter) {
        let is_local = space == AddressSpace::Workgroup;
        let (kind, bytes) =
            if is_local { (ArgumentKind::DynamicSharedPointer, 4) } else { (ArgumentKind::GlobalBuffer, 8) };
        let argument = self.add(kind, detail.name.clone(), bytes, bytes);
        let align = detail.pointee.map_or(16, |pointee| pointee.align.max(pool.layout(pointee.ty).align).max(4));
        argument.pointee_align = is_local.then_some(align);
        let offset = argument.offset;
        self.parameters.push(Home::PointerArgument { offset, bytes });
        self.parameter_buffers.push((!is_local).then_some(Buffer {
            offset,
            size_offset: None,
            is_restrict: detail.qualifiers.restrict,
        }));
    }

    /// Gives a pointer, of type `ty`, to the kernel's own copy of an argument.
    fn copy_by_value(
        &mut self,
        builder: &mut Builder,
        segment: Value,
        detail: &Parameter,
        pointee: Access,
        ty: Type,
    ) -> Value {
        let layout = builder.pool.layout(pointee.ty);
        let access = Access { align: pointee.align.max(layout.align), ..pointee };
        let offset = self.add(ArgumentKind::ByValue, detail.name.clone(), layout.size, access.align).offset;
        let (from, private) = (at(builder, segment, offset), builder.pool.pointer(AddressSpace::Function));
        if matches!(builder.pool.space(ty), Some(AddressSpace::Constant | AddressSpace::Global)) {
            let address = builder.typed(Op::PtrToInt, Type::I64, &[from]);
            return builder.typed(Op::IntToPtr, ty, &[address]);
        }
        let (copy, value) = (
            builder.value(Op::Variable, opsmith_ir::Attribute::Access(access), private, &[]),
            builder.load(access, from),
        );
        builder.store(access, copy, value);
        if ty == private { copy } else { builder.typed(Op::CastSpace, ty, &[copy]) }
    }

    /// The argument that `root`, a global or a parameter, comes from.
    pub(super) fn buffer_of(&self, pool: &Pool, function: &Function, root: Value) -> Option<Buffer> {
        match pool.get(root) {
            Some(Constant::Global(global)) => self.buffers.get(global).copied(),
            _ => {
                self.parameter_buffers
                    [function.parameters(Function::BODY).iter().position(|&parameter| parameter == root)?]
            }
        }
    }
}
