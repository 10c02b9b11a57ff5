//! What is outside functions: capabilities, debug instructions, types and constants.

use rustc_hash::FxHashSet;

use super::types::{Type, class, holds, shape};
use super::{Checked, Validator};
use crate::error::suggestion;
use crate::text::NumberType;
use crate::{
    AddressingModel, Api, Capability, Decoration, ExtSet, Extension, Id, Instruction, MemoryModel, Op, StorageClass,
    Version,
};

impl<'a> Validator<'_, 'a> {
    pub(super) fn check_declaration(&self, instruction: Instruction<'a>) -> Checked {
        let (op, first) = (instruction.op(), instruction.id(0));
        match op {
            Op::Capability => {
                let (capability, target) = (Capability(first.0), self.target);
                let is_allowed = target.api() == Api::Universal || !target.forbids(capability);
                ensure!(is_allowed, instruction.at(0), "{target} does not have the capability {capability}");
            }
            Op::Extension => {
                let name = instruction.string(0).0;
                let extension = Extension::from_name(&name);
                // One that is near no known name is taken for a vendor's own.
                let is_near = |known: &Extension| {
                    known.name().len().abs_diff(name.len()) <= 2 && strsim::osa_distance(&name, known.name()) <= 2
                };
                if extension.is_none()
                    && let Some(near) = Extension::all().find(is_near)
                {
                    self.warn(
                        instruction.at(0),
                        format_args!("the grammar has no such extension; did you mean `{near}`?"),
                    );
                }
                let is_early = extension.is_some_and(Extension::is_from_spirv_1_4) && self.version < Version::V1_4;
                ensure!(!is_early, instruction.at(0), "this extension needs SPIR-V 1.4");
                let is_early =
                    extension == Some(Extension::SPV_KHR_vulkan_memory_model) && self.version < Version::V1_3;
                ensure!(!is_early, instruction.at(0), "this extension needs SPIR-V 1.3");
            }
            Op::ExtInstImport => {
                let import = self.module.import(instruction.defined());
                if import.set.is_none() && !import.non_semantic {
                    let near = suggestion(&instruction.string(0).0, ExtSet::all().map(ExtSet::import_name));
                    ensure!(
                        self.options.allow_unknown,
                        instruction.at(0),
                        "the grammar has no such extended set{near}"
                    );
                    self.unknown(instruction.at(0), format_args!("such extended set"), true)?;
                }
            }
            Op::MemoryModel => self.check_memory_model(instruction)?,
            Op::Line => ensure!(self.op_of(first) == Op::String, instruction.at(0), "{first} is not an OpString"),
            Op::Source if instruction.args().len() > 2 => {
                ensure!(self.op_of(instruction.id(2)) == Op::String, instruction.at(2), "the file must be an OpString");
            }
            Op::MemberName => self.check_member(instruction, first, instruction.arg(1))?,
            _ if op.is_annotation() => self.check_annotation(instruction)?,
            _ if op.is_type() => self.check_type(instruction)?,
            _ if op.is_constant() => self.check_constant(instruction)?,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn check_member(&self, user: Instruction, structure: Id, member: u32) -> Checked {
        let ty = self.types.get(structure);
        if !ty.has(holds::UNKNOWN) {
            ensure!(ty.op == Op::TypeStruct, user.whole(), "{structure} is not a structure type");
            ensure!(member < ty.count, user.whole(), "{structure} has no member {member}: it has {}", ty.count);
        }
        Ok(())
    }

    fn check_memory_model(&self, instruction: Instruction) -> Checked {
        let (model, target) = (MemoryModel(instruction.arg(1)), self.target);
        let is_consistent = model == MemoryModel::Vulkan || !self.has(Capability::VulkanMemoryModel);
        ensure!(is_consistent, instruction.at(1), "the capability VulkanMemoryModel needs the Vulkan memory model");
        let is_physical = matches!(self.addressing, AddressingModel::Physical32 | AddressingModel::Physical64);
        if self.is_opencl() {
            ensure!(is_physical, instruction.at(0), "{target} needs Physical32 or Physical64 addressing");
            ensure!(model == MemoryModel::OpenCL, instruction.at(1), "{target} needs the OpenCL memory model");
        }
        ensure!(!self.is_vulkan || !is_physical, instruction.at(0), "{target} has no {} addressing", self.addressing);
        Ok(())
    }

    pub(super) fn check_distinct_types(&self) -> Checked {
        let mut seen = FxHashSet::default();
        let distinct = self.types.iter().filter(|ty| !ty.op.is_repeatable_type());
        for declaration in distinct.filter_map(|ty| self.module.def(ty.id)) {
            let is_new = seen.insert((declaration.op(), declaration.args()));
            ensure!(
                is_new,
                declaration.whole(),
                "this type is already declared, and only aggregates and pointers may repeat"
            );
        }
        Ok(())
    }

    fn check_type(&self, instruction: Instruction<'a>) -> Checked {
        let (ty, at) = (self.types.get(instruction.defined()), |arg| instruction.at(arg));
        let element = self.types.get(ty.element);
        match instruction.op() {
            Op::TypeInt => {
                let is_free = self.capabilities.iter().any(|capability| capability.is_adding_integer_widths());
                ensure!(
                    matches!(ty.width, 8 | 16 | 32 | 64) || is_free && ty.width > 0,
                    at(0),
                    "an integer has 8, 16, 32 or 64 bits"
                );
                ensure!(instruction.arg(1) <= 1, at(1), "the signedness is 0 or 1");
                ensure!(
                    instruction.arg(1) == 0 || !self.has(Capability::Kernel),
                    at(1),
                    "a kernel's integers have a signedness of 0"
                );
            }
            Op::TypeFloat => {
                let is_known = NumberType::of(Op::TypeFloat, instruction.args()).is_some();
                ensure!(is_known, at(0), "there is no such float of {} bits", ty.width);
            }
            Op::TypeVector => {
                ensure!(
                    element.shape == shape::SCALAR || element.is_pointer() && !self.is_shader,
                    at(0),
                    "a vector's components must be scalars"
                );
                let is_free = self.capabilities.iter().any(|capability| capability.is_lengthening_vectors());
                let is_long = matches!(ty.count, 8 | 16) && self.has(Capability::Vector16);
                let is_valid = matches!(ty.count, 2..=4) || is_long || is_free && ty.count > 0;
                ensure!(is_valid, at(1), "a vector has 2, 3 or 4 components, or 8 or 16 with the capability Vector16");
            }
            Op::TypeMatrix => {
                ensure!(element.is(class::FLOAT, shape::VECTOR), at(0), "a matrix's columns must be float vectors");
                ensure!(matches!(ty.count, 2..=4), at(1), "a matrix has 2, 3 or 4 columns");
            }
            Op::TypeArray | Op::TypeRuntimeArray => self.check_array(instruction, ty, element)?,
            Op::TypeStruct => self.check_structure_type(instruction, ty)?,
            Op::TypePointer => {
                ensure!(self.types.is_type(ty.element), at(1), "{} is not a type", ty.element);
                ensure!(
                    !self.is_vulkan || !ty.storage.is_outside_vulkan(),
                    at(0),
                    "Vulkan has no {} memory",
                    ty.storage
                );
            }
            Op::TypeForwardPointer => {
                let pointer = self.types.get(instruction.id(0));
                let is_first = self.forward_pointers.get(&pointer.id) == Some(&instruction.offset());
                ensure!(is_first, at(0), "{} is already forward-declared", pointer.id);
                let is_structure =
                    pointer.op != Op::TypePointer || self.types.get(pointer.element).op == Op::TypeStruct;
                ensure!(is_structure, at(0), "a forward pointer must point to a structure");
                let is_physical = pointer.storage == StorageClass::PhysicalStorageBuffer;
                ensure!(
                    is_physical || !self.is_vulkan,
                    at(1),
                    "under Vulkan, a forward pointer must be into PhysicalStorageBuffer"
                );
            }
            Op::TypeFunction => {
                let (count, most) = (instruction.args_from(1).len(), self.options.limits.function_args);
                ensure!(count <= most as usize, instruction.whole(), "a function has at most {most} parameters");
                for (index, part) in instruction.args().iter().map(|part| self.types.get(Id(*part))).enumerate() {
                    ensure!(part.op != Op::TypeVoid || index == 0, at(index), "a parameter cannot be void");
                    ensure!(part.op != Op::TypeFunction, at(index), "a function cannot take or return a function");
                }
            }
            Op::TypeImage | Op::TypeSampledImage => self.check_image_type(instruction, element)?,
            op if op.is_cooperative_matrix_type() || op.is_vector_id_type() => {
                ensure!(element.shape == shape::SCALAR, at(0), "the components must be scalars");
                (1..instruction.args().len()).try_for_each(|index| self.check_integer_constant(instruction, index))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn check_integer_constant(&self, user: Instruction, index: usize) -> Checked {
        let id = user.id(index);
        let is_valid = self.op_of(id).is_constant() && self.types.of(id).is(class::INT, shape::SCALAR);
        ensure!(is_valid, user.at(index), "{id} is not an integer constant");
        Ok(())
    }

    fn check_array(&self, instruction: Instruction, array: &Type, element: &Type) -> Checked {
        let at_element = instruction.at(0);
        ensure!(
            !matches!(element.op, Op::TypeVoid | Op::TypeFunction),
            at_element,
            "an array cannot hold {}",
            element.id
        );
        ensure!(
            element.op != Op::TypeRuntimeArray || !self.is_vulkan,
            at_element,
            "under Vulkan, an array cannot hold a runtime array"
        );
        let has_stride = self.decorations.has(array.id, Decoration::ArrayStride);
        let is_of_blocks = self.is_shader && self.is_block(element);
        ensure!(!has_stride || !is_of_blocks, instruction.whole(), "an array of blocks cannot have an ArrayStride");
        if array.op == Op::TypeArray {
            self.check_integer_constant(instruction, 1)?;
            let (length, ty) = (instruction.id(1), self.types.of(instruction.id(1)));
            let default = self.module.def(length).filter(|def| matches!(def.op(), Op::Constant | Op::ConstantNull));
            let is_negative = ty.class == class::SINT
                && default.and_then(|def| def.args().last()).is_some_and(|top| top.cast_signed() < 0);
            let is_zero = default.is_some_and(|def| def.args().iter().all(|word| *word == 0));
            ensure!(!is_zero && !is_negative, instruction.at(1), "an array's length must be at least 1");
        }
        Ok(())
    }

    pub(super) fn is_block(&self, ty: &Type) -> bool {
        ty.has(holds::BLOCK)
            && [Decoration::Block, Decoration::BufferBlock].iter().any(|block| self.decorations.has(ty.id, *block))
    }

    fn check_structure_type(&self, instruction: Instruction, structure: &Type) -> Checked {
        let (is_block, members) = (self.is_block(structure), instruction.args());
        let most = self.options.limits.struct_members;
        ensure!(members.len() <= most as usize, instruction.whole(), "a structure has at most {most} members");
        for (index, member) in members.iter().map(|member| self.types.get(Id(*member))).enumerate() {
            let at = instruction.at(index);
            ensure!(!matches!(member.op, Op::TypeVoid | Op::TypeFunction), at, "a structure cannot hold {}", member.id);
            ensure!(
                member.op != Op::TypeStruct || !member.has(holds::BUILT_IN),
                at,
                "a structure of built-ins cannot be in another structure"
            );
            ensure!(!is_block || !member.has(holds::BLOCK), at, "a block cannot be in another block");
            if self.is_vulkan && member.op == Op::TypeRuntimeArray {
                ensure!(
                    index + 1 == members.len() && is_block,
                    at,
                    "under Vulkan, a runtime array must be the last member of a block"
                );
            }
            let is_handle = member.has(holds::OPAQUE) && self.is_vulkan && !self.binds_heaps();
            ensure!(
                !is_handle || self.options.before_hlsl_legalization,
                at,
                "under Vulkan, a structure cannot hold an opaque type"
            );
        }
        let is_built_in = |decorated: &&super::decorations::Decorated| decorated.decoration == Decoration::BuiltIn;
        let built_ins = self.decorations.of(structure.id).iter().filter(is_built_in).count();
        ensure!(
            built_ins == 0 || built_ins >= members.len(),
            instruction.whole(),
            "if one member is a built-in, all must be"
        );
        Ok(())
    }

    pub(super) fn binds_heaps(&self) -> bool {
        self.capabilities.iter().any(|capability| capability.is_binding_heaps())
    }

    fn check_constant(&self, instruction: Instruction<'a>) -> Checked {
        let (op, ty) = (instruction.op(), self.types.result_of(instruction));
        match op {
            Op::Constant | Op::SpecConstant => {
                let number = self.module.def(ty.id).and_then(|ty| NumberType::of(ty.op(), ty.args()));
                let fits = number.is_none_or(|number| number.is_canonical(instruction.args()));
                ensure!(fits, instruction.at(0), "the unused bits must be zero, or copies of a signed integer's sign");
            }
            Op::ConstantNull => ensure!(!ty.has(holds::NO_NULL), instruction.at_type(), "{} has no null value", ty.id),
            Op::SpecConstantOp => self.check_spec_operation(instruction)?,
            _ if op.is_composite_constant() || op.is_replicate() => {
                for (index, constituent) in instruction.args().iter().map(|id| Id(*id)).enumerate() {
                    let (inner, at) = (self.op_of(constituent), instruction.at(index));
                    let is_address = inner.is_variable() && !self.is_shader;
                    ensure!(
                        inner.is_constant() || inner.is_undefined() || is_address,
                        at,
                        "{constituent} is not a constant"
                    );
                    ensure!(
                        op.is_spec_constant() || !inner.is_spec_constant(),
                        at,
                        "{constituent} can be specialized, and {op} cannot"
                    );
                }
                self.check_constituents(instruction, false)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn check_spec_operation(&self, instruction: Instruction<'a>) -> Checked {
        let inner = Op(instruction.arg(0) as u16);
        let Some(info) = inner.info().filter(|info| info.opcode == instruction.arg(0)) else {
            return self.unknown(instruction.at(0), format_args!("opcode {}", instruction.arg(0)), false);
        };
        let is_kernel = self.has(Capability::Kernel);
        let is_allowed = inner.is_shader_spec_operation() || inner.is_kernel_spec_operation() && is_kernel;
        ensure!(is_allowed, instruction.at(0), "{inner} cannot make a constant in this module");
        let can_widen = is_kernel
            || self.version >= Version::V1_4
            || self.extensions.contains(&Extension::SPV_AMD_gpu_shader_int16);
        ensure!(inner != Op::UConvert || can_widen, instruction.at(0), "a shader needs SPIR-V 1.4 for this");
        if inner.is_access_chain() {
            return self.check_access_chain(instruction, 1);
        }
        self.check_signature(instruction, info, 1)?;
        self.check_value(instruction, inner, 1)
    }
}
