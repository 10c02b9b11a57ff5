//! Variables, pointers, loads and stores.

use super::types::{Type, class, holds, shape};
use super::{Checked, Reach, Validator};
use crate::{
    AddressingModel, Capability, Decoration, Instruction, MemoryAccess, Op, Parameterized, StorageClass as S, Version,
};

impl<'a> Validator<'_, 'a> {
    pub(super) fn is_logical_pointer(&self, ty: &Type) -> bool {
        let is_logical = matches!(self.addressing, AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64);
        let is_relaxed = self.options.relax_logical_pointer || self.options.before_hlsl_legalization;
        ty.is_pointer() && is_logical && ty.storage != S::PhysicalStorageBuffer && !is_relaxed
    }

    pub(super) fn allows_variable_pointers(&self, storage: S) -> bool {
        match storage {
            S::StorageBuffer => self.has(Capability::VariablePointersStorageBuffer),
            S::Workgroup => self.has(Capability::VariablePointers),
            _ => false,
        }
    }

    pub(super) fn check_variable_pointer(&self, instruction: Instruction) -> Checked {
        let (ty, op) = (self.types.result_of(instruction), instruction.op());
        if self.is_logical_pointer(ty) && !self.allows_variable_pointers(ty.storage) {
            let remedy = match ty.storage {
                S::StorageBuffer => " without the capability VariablePointersStorageBuffer",
                S::Workgroup => " without the capability VariablePointers",
                _ => "",
            };
            return Err(instruction
                .at_type()
                .fault(format_args!("{op} cannot give a logical pointer into {}{remedy}", ty.storage)));
        }
        Ok(())
    }

    /// The type of operand `index`, which must be a pointer.
    #[inline]
    fn pointer(&self, instruction: Instruction, index: usize) -> Checked<&Type> {
        let (id, ty) = (instruction.id(index), self.types.of(instruction.id(index)));
        ensure!(ty.is_pointer(), instruction.at(index), "{id} is not a pointer");
        Ok(ty)
    }

    #[inline]
    pub(super) fn check_load(&self, load: Instruction<'a>) -> Checked {
        let (pointer, result) = (self.pointer(load, 0)?, self.types.result_of(load));
        ensure!(
            pointer.element == result.id || pointer.op != Op::TypePointer,
            load.at_type(),
            "{} points to a {}",
            load.id(0),
            pointer.element
        );
        ensure!(
            !result.has(holds::RUNTIME_ARRAY) && result.op != Op::TypeVoid,
            load.at_type(),
            "{} has no size, so it cannot be loaded",
            result.id
        );
        if pointer.storage == S::Output {
            self.limit(load.at(0), "a load of an output", Reach::OutsideMeshes);
        }
        self.check_access(load, 1, pointer, MemoryAccess::MakePointerAvailable).map(drop)
    }

    #[inline]
    pub(super) fn check_store(&self, store: Instruction<'a>) -> Checked {
        let (pointer, object) = (self.pointer(store, 0)?, self.types.of(store.id(1)));
        let is_relaxed =
            || self.options.relax_struct_store && self.match_logically(self.types.get(pointer.element), object);
        let is_same = pointer.element == object.id || pointer.op != Op::TypePointer || is_relaxed();
        ensure!(
            is_same && object.op != Op::TypeVoid,
            store.at(1),
            "{} points to a {}, and this is a {}",
            store.id(0),
            pointer.element,
            object.id
        );
        let is_handle = object.has(holds::OPAQUE) && self.types.innermost(object).op.is_descriptor_type();
        ensure!(
            !is_handle || !self.is_vulkan || self.binds_heaps(),
            store.at(1),
            "under Vulkan, an image or a sampler cannot be stored"
        );
        self.check_writable(store, pointer)?;
        self.check_access(store, 2, pointer, MemoryAccess::MakePointerVisible).map(drop)
    }

    #[inline]
    fn check_writable(&self, store: Instruction<'a>, pointer: &Type) -> Checked {
        ensure!(!pointer.storage.is_read_only(), store.at(0), "{} memory is read-only", pointer.storage);
        if pointer.storage == S::Uniform && self.is_vulkan {
            let derives = |def: &Instruction| {
                (def.op().is_access_chain() || def.op() == Op::CopyObject)
                    && self.module.offset_of(def.id(0)) < def.offset()
            };
            let bases = std::iter::successors(self.module.def(store.id(0)), |def| {
                derives(def).then(|| self.module.def(def.id(0)))?
            });
            let variable = bases.take(256).find(|def| def.op() == Op::Variable);
            let block =
                variable.map(|variable| self.types.innermost(self.types.get(self.types.result_of(variable).element)));
            let is_uniform = block.is_some_and(|block| self.decorations.has(block.id, Decoration::Block));
            ensure!(!is_uniform, store.at(0), "under Vulkan, a uniform block is read-only");
        }
        Ok(())
    }

    /// Checks the memory operands at `index`, and gives the index after them.
    #[inline]
    fn check_access(
        &self,
        instruction: Instruction,
        index: usize,
        pointer: &Type,
        forbidden: MemoryAccess,
    ) -> Checked<usize> {
        let (access, is_physical) = (MemoryAccess(instruction.arg(index)), pointer.storage == S::PhysicalStorageBuffer);
        if access == MemoryAccess::None && !is_physical {
            return Ok(index + 1);
        }
        let (at, operands) =
            (instruction.at(index), Parameterized { value: access, parameters: instruction.args_from(index + 1) });
        match operands.parameters_of(MemoryAccess::Aligned) {
            Some([alignment]) => {
                let (at, scalar) = (instruction.at(index + 1), self.types.get(pointer.element).width / 8);
                ensure!(alignment.is_power_of_two(), at, "an alignment must be a power of two");
                ensure!(*alignment >= scalar || !is_physical, at, "this must be aligned to at least {scalar}");
            }
            _ => {
                ensure!(!is_physical, instruction.whole(), "an access to PhysicalStorageBuffer memory must be Aligned")
            }
        }
        ensure!(!access.intersects(forbidden), at, "{forbidden} does not apply here");
        let is_shared = access.contains(MemoryAccess::NonPrivatePointer);
        ensure!(
            !is_shared || pointer.storage.is_shared(),
            at,
            "NonPrivatePointer does not apply to {} memory",
            pointer.storage
        );
        let mut next = index + 1;
        for bit in access.bits() {
            if matches!(bit, MemoryAccess::MakePointerAvailable | MemoryAccess::MakePointerVisible) {
                ensure!(is_shared, at, "{bit} needs NonPrivatePointer");
                self.check_memory_scope(instruction, next)?;
            }
            next += bit.info().map_or(0, |info| info.parameters.len());
        }
        Ok(next)
    }

    pub(super) fn check_copy(&self, copy: Instruction<'a>) -> Checked {
        let (target, source) = (self.pointer(copy, 0)?, self.pointer(copy, 1)?);
        let first = if copy.op() == Op::CopyMemorySized {
            ensure!(
                self.types.of(copy.id(2)).is(class::INT, shape::SCALAR),
                copy.at(2),
                "the size must be an integer scalar"
            );
            ensure!(
                self.constant(copy.id(2)).is_none_or(|size| size.cast_signed() > 0),
                copy.at(2),
                "the size must be positive"
            );
            3
        } else {
            let is_untyped = target.op != Op::TypePointer || source.op != Op::TypePointer;
            ensure!(
                is_untyped || target.element == source.element,
                copy.at(1),
                "both pointers must point to the same type"
            );
            ensure!(self.types.get(target.element).op != Op::TypeVoid, copy.at(0), "void cannot be copied");
            2
        };
        self.check_writable(copy, target)?;
        let second = self.check_access(copy, first, target, MemoryAccess::None)?;
        if second < copy.args().len() {
            ensure!(self.version >= Version::V1_4, copy.at(second), "a second memory operand needs SPIR-V 1.4");
            self.check_access(copy, first, target, MemoryAccess::MakePointerVisible)?;
            self.check_access(copy, second, source, MemoryAccess::MakePointerAvailable)?;
        }
        Ok(())
    }

    /// Checks an access chain whose base is operand `first`.
    pub(super) fn check_access_chain(&self, chain: Instruction<'a>, first: usize) -> Checked {
        let (result, base) = (self.types.result_of(chain), self.pointer(chain, first)?);
        ensure!(result.op == Op::TypePointer, chain.at_type(), "the result must be a pointer");
        ensure!(base.op == Op::TypePointer, chain.at(first), "the base must be a typed pointer");
        ensure!(
            result.storage == base.storage,
            chain.at_type(),
            "the result must point into {}, as the base does",
            base.storage
        );
        let op = if first == 0 { chain.op() } else { Op(chain.arg(0) as u16) };
        let indexes = chain.args_from(first + 1 + usize::from(op.is_element_access_chain()));
        let most = self.options.limits.access_chain_indexes;
        ensure!(indexes.len() <= most as usize, chain.whole(), "there can be at most {most} indexes");
        let mut ty = self.types.get(base.element);
        for place in first + 1..chain.args().len() {
            let (index, at) = (chain.id(place), chain.at(place));
            ensure!(self.types.of(index).is(class::INT, shape::SCALAR), at, "an index must be an integer scalar");
            if place == first + 1 && op.is_element_access_chain() {
                self.check_element(chain, base)?;
                continue;
            }
            if ty.has(holds::UNKNOWN) {
                return Ok(());
            }
            let value = self.constant(index);
            let is_negative =
                value.is_some_and(|value| value.cast_signed() < 0) && self.types.of(index).class == class::SINT;
            ensure!(
                !is_negative || !self.is_logical_pointer(base),
                at,
                "an index into a logical pointer cannot be negative"
            );
            ty = match (self.part_of(ty, value), value) {
                (Some(part), _) => part,
                (None, _) if ty.op.is_other_composite_type() => return Ok(()),
                (None, _) if ty.op != Op::TypeStruct => return Err(at.fault(format_args!("{} has no parts", ty.id))),
                (None, None) => return Err(at.fault(format_args!("the index into a structure must be an OpConstant"))),
                (None, Some(member)) => return Err(at.fault(format_args!("{} has no member {member}", ty.id))),
            };
        }
        ensure!(ty.id == result.element, chain.at_type(), "the indexes lead to a {}, not a {}", ty.id, result.element);
        Ok(())
    }

    pub(super) fn check_untyped_access_chain(&self, chain: Instruction) -> Checked {
        let (result, base) = (self.types.result_of(chain), self.pointer(chain, 1)?);
        let is_untyped = result.is_pointer() && result.op != Op::TypePointer && result.storage == base.storage;
        ensure!(is_untyped, chain.at_type(), "the result must be an untyped pointer into {}", base.storage);
        ensure!(self.types.is_type(chain.id(0)), chain.at(0), "{} is not a type", chain.id(0));
        for place in 2..chain.args().len() {
            ensure!(
                self.types.of(chain.id(place)).is(class::INT, shape::SCALAR),
                chain.at(place),
                "an index must be an integer scalar"
            );
        }
        Ok(())
    }

    fn check_element(&self, chain: Instruction, base: &Type) -> Checked {
        let needs_stride = self.is_shader && base.storage.is_explicitly_laid_out() && !self.binds_heaps();
        let has_stride = self.decorations.has(base.id, Decoration::ArrayStride);
        ensure!(has_stride || !needs_stride, chain.at(0), "{} needs an ArrayStride to be stepped over", base.id);
        let is_steppable = matches!(base.storage, S::Workgroup | S::StorageBuffer | S::PhysicalStorageBuffer);
        ensure!(
            is_steppable || !self.is_vulkan,
            chain.at(0),
            "under Vulkan, a pointer into {} has no elements",
            base.storage
        );
        Ok(())
    }

    pub(super) fn check_array_length(&self, instruction: Instruction) -> Checked {
        let (structure, member) = (self.types.get(self.types.of(instruction.id(0)).element), instruction.arg(1));
        let last = self.part_of(structure, Some(member.into())).filter(|_| member + 1 == structure.count);
        let is_unsized = last.is_some_and(|last| last.op == Op::TypeRuntimeArray);
        ensure!(is_unsized, instruction.at(1), "the member must be the structure's last, and a runtime array");
        Ok(())
    }

    pub(super) fn check_pointer_comparison(&self, comparison: Instruction) -> Checked {
        let (a, b) = (self.types.of(comparison.id(0)), self.types.of(comparison.id(1)));
        let is_untyped = a.op != Op::TypePointer || b.op != Op::TypePointer;
        ensure!(
            a.id == b.id || is_untyped && a.storage == b.storage,
            comparison.at(1),
            "both pointers must have the same type"
        );
        let is_comparable = a.storage != S::PhysicalStorageBuffer
            && (!self.is_logical_pointer(a) || self.allows_variable_pointers(a.storage));
        ensure!(is_comparable, comparison.at(0), "this module cannot compare pointers into {}", a.storage);
        Ok(())
    }

    pub(super) fn check_variable(&self, variable: Instruction<'a>) -> Checked {
        let (id, pointer, storage) = (variable.defined(), self.types.result_of(variable), S(variable.arg(0)));
        let (ty, at_type) = (self.types.get(pointer.element), variable.at_type());
        ensure!(pointer.op == Op::TypePointer, at_type, "a variable's type must be a pointer");
        ensure!(pointer.storage == storage, variable.at(0), "{} points into {}", pointer.id, pointer.storage);
        ensure!(
            !matches!(storage, S::Generic | S::PhysicalStorageBuffer),
            variable.at(0),
            "no variable can be in {storage} memory"
        );
        if ty.has(holds::UNKNOWN) {
            return Ok(());
        }
        ensure!(ty.op != Op::TypeFunction, at_type, "a variable cannot hold a function");
        if variable.args().len() > 1 {
            self.check_initializer(variable, ty, storage)?;
        }
        let is_visible =
            storage.is_explicitly_laid_out() || matches!(storage, S::Input | S::Output | S::UniformConstant);
        let is_built_in = ty.has(holds::BUILT_IN) || self.decorations.has(id, Decoration::BuiltIn);
        ensure!(
            !ty.has(holds::BOOL) || !is_visible || is_built_in || !self.is_shader,
            at_type,
            "a Boolean has no form in {storage} memory"
        );
        let element = self.types.innermost(ty);
        let is_local = matches!(storage, S::Function | S::Private);
        ensure!(
            is_local || element.shape != shape::COOPERATIVE,
            at_type,
            "a cooperative matrix can only be in Function or Private memory"
        );
        if self.is_logical_pointer(element) {
            let is_allowed = self.allows_variable_pointers(element.storage) && is_local;
            ensure!(
                is_allowed,
                at_type,
                "only a Function or Private variable can hold a logical pointer, and only a variable pointer"
            );
        }
        if self.is_vulkan { self.check_vulkan_variable(variable, ty, storage) } else { Ok(()) }
    }

    fn check_initializer(&self, variable: Instruction, ty: &Type, storage: S) -> Checked {
        let (initializer, at) = (variable.id(1), variable.at(1));
        let op = self.op_of(initializer);
        let is_global = op.is_variable() && self.types.of(initializer).storage != S::Function;
        ensure!(op.is_constant() || is_global, at, "an initializer must be a constant or a global variable");
        ensure!(self.types.of(initializer).id == ty.id, at, "the initializer must be a {}", ty.id);
        ensure!(!self.is_imported(variable.defined()), at, "an imported variable cannot have an initializer");
        let is_allowed = match storage {
            S::Function | S::Private | S::Output => true,
            S::Input | S::TaskPayloadWorkgroupEXT => false,
            S::Workgroup => !self.is_vulkan || op == Op::ConstantNull,
            _ => !self.is_vulkan,
        };
        ensure!(is_allowed, at, "a variable in {storage} memory cannot have this initializer");
        Ok(())
    }

    fn check_vulkan_variable(&self, variable: Instruction, ty: &Type, storage: S) -> Checked {
        let at = variable.at_type();
        let resource = if ty.is_array() && storage != S::PushConstant { self.types.get(ty.element) } else { ty };
        let has = |decoration| self.decorations.has(resource.id, decoration);
        let is_buffer_block = storage == S::Uniform && has(Decoration::BufferBlock);
        match storage {
            S::UniformConstant => {
                let is_resource = resource.op.is_descriptor_type() || self.binds_heaps();
                ensure!(
                    is_resource,
                    at,
                    "under Vulkan, UniformConstant memory holds only descriptors and arrays of them"
                );
            }
            S::Uniform | S::StorageBuffer | S::PushConstant => {
                ensure!(resource.op == Op::TypeStruct, at, "under Vulkan, {storage} memory holds only blocks");
                ensure!(has(Decoration::Block) || is_buffer_block, at, "{} must be decorated as a Block", resource.id);
            }
            S::Input | S::Output => {
                ensure!(!ty.has(holds::PHYSICAL_POINTER), at, "under Vulkan, {storage} memory cannot hold a pointer")
            }
            _ => {}
        }
        if storage.is_descriptor() && !self.binds_heaps() {
            let id = variable.defined();
            for decoration in [Decoration::DescriptorSet, Decoration::Binding] {
                ensure!(
                    self.decorations.has(id, decoration),
                    variable.whole(),
                    "under Vulkan, {id} needs a {decoration}"
                );
            }
        }
        if ty.op == Op::TypeRuntimeArray {
            let is_descriptors = storage.is_descriptor() && self.has(Capability::RuntimeDescriptorArray);
            ensure!(
                is_descriptors,
                at,
                "under Vulkan, an unsized variable must be descriptors, with the capability RuntimeDescriptorArray"
            );
        }
        let may_be_unsized = matches!(storage, S::StorageBuffer | S::Uniform | S::ShaderRecordBufferKHR);
        ensure!(
            !resource.has(holds::RUNTIME_ARRAY) || may_be_unsized,
            at,
            "under Vulkan, only a buffer can hold a runtime array"
        );
        let is_implicit = match storage {
            S::Function | S::Private => self.version > Version::V1_4,
            S::Workgroup => !self.has(Capability::WorkgroupMemoryExplicitLayoutKHR),
            _ => storage == S::UniformConstant && !self.binds_heaps(),
        };
        let is_laid_out = ty.has(holds::LAYOUT | holds::BLOCK);
        ensure!(
            !is_implicit || !is_laid_out,
            at,
            "under Vulkan, what is in {storage} memory cannot be a block or have offsets or strides"
        );
        Ok(())
    }
}
