//! Global variables, built-in variables, names and decorations.

use opsmith_ir::{
    AddressSpace, Annotation, Arena, Builtin, Constant, GlobalId, Linkage, OpaqueOperand, Qualifiers, Stage, Type,
};
use opsmith_spirv::{Decoration, Id, LinkageType, MemoryModel, Op, StorageClass};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::forms::{Form, Placement};
use crate::generated::names;
use crate::values::{Term, Words};

pub(crate) struct Variables {
    /// The class of each variable that is declared, by its id.
    classes: Vec<Option<StorageClass>>,
    builtins: FxHashMap<Builtin, Term>,
    ids: Arena<GlobalId, Option<Id>>,
}

impl Variables {
    pub(crate) fn new(count: usize) -> Self {
        Self { classes: Vec::new(), builtins: FxHashMap::default(), ids: Arena::filled(count, None) }
    }

    pub(crate) fn add(&mut self, id: Id, class: StorageClass) {
        self.classes.resize(self.classes.len().max(id.0 as usize + 1), None);
        self.classes[id.0 as usize] = Some(class);
    }

    #[inline]
    pub(crate) fn class(&self, id: Id) -> Option<StorageClass> {
        self.classes.get(id.0 as usize).copied().flatten()
    }

    #[inline]
    pub(crate) fn is_variable(&self, id: Id) -> bool {
        self.class(id).is_some()
    }

    pub(crate) fn id(&self, global: GlobalId) -> Option<Id> {
        self.ids[global]
    }
}

impl Context<'_> {
    /// Declares what a pipeline or another module sees, whether it is used or not.
    pub(crate) fn declare_interface(&mut self) {
        self.declare_specialization_constants();
        let mut is_listed = Arena::filled(self.globals.len(), false);
        self.entry_points.iter().flat_map(|entry| &entry.interface).for_each(|&global| is_listed[global] = true);
        for (id, global) in self.globals.iter() {
            let is_exported = matches!(global.linkage, Linkage::Export(_)) && self.has_linkage();
            if is_listed[id] || is_exported || global.binding.is_some() || global.space == AddressSpace::PushConstant {
                let pointer = self.pool.pointer(global.space);
                let address = self.pool.constant(pointer, Constant::Global(id));
                self.constant_term(address);
            }
        }
    }

    pub(crate) fn has_linkage(&self) -> bool {
        self.profile.target.supports_capability(opsmith_spirv::Capability::Linkage)
    }

    pub(crate) fn declare_global(&mut self, id: GlobalId) -> Term {
        let global = &self.globals[id];
        let mut pointee =
            Form { pointee: self.open_form(global.ty).pointee, ..self.memory_form(global.ty, global.space) };
        if pointee.placement != Placement::Plain {
            pointee.signedness = global.signedness;
        }
        let pointer = self.pool.pointer(global.space);
        let (form, class) = (self.pointer_form(pointer, pointee), self.profile.storage_class(global.space));
        if self.variables.ids[id].replace(Id(0)).is_some() {
            self.refuse("a global's initializer holds its own address, which SPIR-V cannot state");
            return Term { id: Id(0), form };
        }
        let mut args = Words::from_slice(&[class.0]);
        if let Some(value) = global.initializer.filter(|&value| self.pool.get(value) != Some(&Constant::Undefined)) {
            let value_form = self.value_form(pointee);
            // Vulkan knows workgroup memory to start as zeros only by this spelling.
            args.push(if global.space == AddressSpace::Workgroup && self.pool.is_zero(value) {
                let ty = self.type_id(value_form);
                self.out.constant_null(ty).0
            } else {
                self.constant_as(value, value_form).id.0
            });
        }
        let ty = self.type_id(form);
        let variable = self.out.emit_result(Op::Variable, Some(ty), &args);
        self.variables.add(variable, class);
        self.variables.ids[id] = Some(variable);
        self.decorate_global(variable, id);
        Term { id: variable, form }
    }

    fn decorate_global(&mut self, variable: Id, id: GlobalId) {
        let global = &self.globals[id];
        self.name(variable, global.name.as_deref());
        if let Some(binding) = global.binding {
            self.out.decorate(variable, Decoration::descriptor_set(binding.set));
            self.out.decorate(variable, Decoration::binding(binding.binding));
        }
        if self.profile.is_kernel {
            self.align(variable, global.align);
            if global.qualifiers.read_only {
                self.out.decorate(variable, Decoration::Constant);
            }
        } else {
            let is_resource = matches!(global.space, AddressSpace::Storage | AddressSpace::Handle);
            let read_only = global.qualifiers.read_only && is_resource;
            self.qualify(variable, None, Qualifiers { read_only, ..global.qualifiers });
        }
        self.link(variable, &global.linkage);
        self.decorate_all(variable, None, &global.decorations);
    }

    pub(crate) fn align(&mut self, id: Id, align: u32) {
        if align != 0 && self.profile.is_kernel {
            self.out.decorate(id, Decoration::alignment(align));
        }
    }

    pub(crate) fn link(&mut self, id: Id, linkage: &Linkage) {
        match linkage {
            Linkage::Export(name) if self.has_linkage() => {
                self.out.decorate(id, Decoration::linkage_attributes(name.as_str(), LinkageType::Export));
            }
            Linkage::Import(name) if self.has_linkage() => {
                self.out.decorate(id, Decoration::linkage_attributes(name.as_str(), LinkageType::Import));
            }
            Linkage::Import(name) => {
                self.refuse(format!("`{name}` is not defined, and {} cannot import it", self.profile.target))
            }
            _ => {}
        }
    }

    pub(crate) fn name(&mut self, id: Id, name: Option<&str>) {
        if let Some(name) = name {
            self.out.name(id, name);
        }
    }

    pub(crate) fn qualify(&mut self, id: Id, member: Option<u32>, qualifiers: Qualifiers) {
        // Vulkan's memory model says these two at each access.
        let is_old_model = self.profile.memory_model != MemoryModel::Vulkan;
        let decorations = [
            (qualifiers.read_only, Decoration::NonWritable),
            (qualifiers.write_only, Decoration::NonReadable),
            (qualifiers.coherent && is_old_model, Decoration::Coherent),
            (qualifiers.volatile && is_old_model, Decoration::Volatile),
            (qualifiers.restrict, Decoration::Restrict),
            (qualifiers.aliased, Decoration::Aliased),
        ];
        for (_, decoration) in decorations.into_iter().filter(|(is_set, _)| *is_set) {
            match member {
                Some(member) => self.out.member_decorate(id, member, decoration),
                None => self.out.decorate(id, decoration),
            }
        }
    }

    pub(crate) fn decorate_all(&mut self, id: Id, member: Option<u32>, decorations: &[Annotation]) {
        for Annotation { kind, operands, .. } in decorations {
            let is_text = |operand: &OpaqueOperand| matches!(operand, OpaqueOperand::Text(_));
            let op = match (member, operands.first().is_some_and(is_text) && operands.iter().all(is_text)) {
                (None, false) if has_ids(operands) => Op::DecorateId,
                (Some(_), false) if has_ids(operands) => {
                    Op::from_name("OpMemberDecorateIdEXT").unwrap_or(Op::MemberDecorate)
                }
                (None, false) => Op::Decorate,
                (None, true) => Op::DecorateString,
                (Some(_), false) => Op::MemberDecorate,
                (Some(_), true) => Op::MemberDecorateString,
            };
            let mut args: Vec<_> = [id.0].into_iter().chain(member).chain([*kind]).collect();
            self.opaque_operands(operands, &[], &mut args);
            self.out.emit(op, &args);
        }
    }

    /// One component of a built-in value.
    pub(crate) fn builtin(&mut self, builtin: Builtin, component: u8) -> Term {
        let known = match (builtin, self.body.workgroup_size) {
            (Builtin::GroupSize, Some(size)) => Some(size[usize::from(component)]),
            _ if self.profile.is_kernel => None,
            (Builtin::GlobalOffset, _) => Some(self.pool.i32(0)),
            (Builtin::Dimensions, _) => Some(self.pool.i32(3)),
            _ => None,
        };
        if let Some(value) = known {
            return self.constant_term(value);
        }
        let is_size = self.profile.is_kernel && (builtin.components() == 3 || builtin == Builtin::LocalIndex);
        let scalar = if is_size { self.profile.address_type() } else { Type::I32 };
        let whole = Form::plain(self.pool.vector(scalar, builtin.components()));
        let variable =
            self.variables.builtins.get(&builtin).copied().unwrap_or_else(|| self.declare_builtin(builtin, whole));
        self.body.variables.insert(variable.id);
        let key = (variable.id, Id(0), self.flow.block);
        let id = self
            .body
            .conversions
            .get(&key)
            .copied()
            .unwrap_or_else(|| self.compute(Op::Load, whole, &[variable.id.0]).id);
        self.body.conversions.insert(key, id);
        let term = match builtin.components() {
            1 => Term { id, form: whole },
            _ => self.compute(Op::CompositeExtract, Form::plain(scalar), &[id.0, component.into()]),
        };
        self.resize(term, Type::I32, Op::UConvert)
    }

    fn declare_builtin(&mut self, builtin: Builtin, pointee: Form) -> Term {
        let pointer = self.pool.pointer(AddressSpace::Input);
        let form = self.pointer_form(pointer, pointee);
        let ty = self.type_id(form);
        let id = self.out.variable(ty, StorageClass::Input);
        match names::builtin(builtin) {
            Some(name) => self.out.decorate(id, Decoration::built_in(name)),
            None => self.refuse(format_args!("SPIR-V has no built-in `{}`", builtin.name())),
        }
        if self.entry_points.iter().any(|entry| entry.stage == Stage::Fragment) {
            self.out.decorate(id, Decoration::Flat);
        }
        self.variables.add(id, StorageClass::Input);
        *self.variables.builtins.entry(builtin).or_insert(Term { id, form })
    }
}

pub(crate) fn has_ids(operands: &[OpaqueOperand]) -> bool {
    operands.iter().any(|operand| !matches!(operand, OpaqueOperand::Word(_) | OpaqueOperand::Text(_)))
}
