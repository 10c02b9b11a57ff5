//! The needs that the specification states in prose, since they depend on types and constants.

use super::needs::Need;
use crate::{
    AddressingModel, Capability as C, Decoration, Dim, Extension, GroupOperation, Id, ImageFormat, Instruction, Kind,
    MemoryModel, MemorySemantics, Module, Op, Requirements, Scope, StorageClass, Version,
};

/// The 8-bit and 16-bit types that a shader may store without computing with them, and flags of a structure.
mod flag {
    pub(super) const INT8: u8 = 1;
    pub(super) const INT16: u8 = 2;
    pub(super) const FLOAT16: u8 = 4;
    pub(super) const SMALL: u8 = INT8 | INT16 | FLOAT16;
    pub(super) const BLOCK: u8 = 8;
    pub(super) const BUFFER_BLOCK: u8 = 16;
}

pub(crate) struct Implied<'m, 'a> {
    module: &'m Module<'a>,
    /// By id: the small types within a type or a value, and whether a type is a block or an array of blocks.
    flags: Vec<u8>,
    /// Some small type is not among those whose arithmetic the module declares.
    has_small_types: bool,
    computable: u8,
    advise: bool,
    addressing: AddressingModel,
    memory_model: MemoryModel,
}

struct Found<'n> {
    needs: &'n mut Vec<Need>,
    advise: bool,
}

impl Found<'_> {
    fn require(&mut self, subject: &'static str, capabilities: &'static [C]) {
        self.push(subject, Requirements { capabilities, ..Requirements::NONE }, false);
    }

    fn advise(&mut self, subject: &'static str, capabilities: &'static [C]) {
        self.push(subject, Requirements { capabilities, ..Requirements::NONE }, true);
    }

    fn push(&mut self, subject: &'static str, requirements: Requirements, advisory: bool) {
        if self.advise || !advisory {
            self.needs.push(Need { subject, requirements, word: 0 });
        }
    }
}

impl<'m, 'a> Implied<'m, 'a> {
    pub(super) fn new(module: &'m Module<'a>, advise: bool) -> Self {
        let (addressing, memory_model) = (AddressingModel::Logical, MemoryModel::GLSL450);
        Self {
            module,
            flags: vec![0; module.id_limit()],
            has_small_types: false,
            computable: 0,
            advise,
            addressing,
            memory_model,
        }
    }

    /// Appends what `instruction` needs beyond what the grammar says.
    #[inline]
    pub(crate) fn find(&mut self, instruction: Instruction<'a>, needs: &mut Vec<Need>) {
        let (op, found) = (instruction.op(), &mut Found { needs, advise: self.advise });
        match op {
            Op::MemoryModel => {
                (self.addressing, self.memory_model) =
                    (AddressingModel(instruction.arg(0)), MemoryModel(instruction.arg(1)));
            }
            Op::ExtInstImport if instruction.result().is_some_and(|id| self.module.is_non_semantic(id)) => {
                let (extensions, version) = (&[Extension::SPV_KHR_non_semantic_info], Some(Version::V1_6));
                found.push("a non-semantic set", Requirements { extensions, version, ..Requirements::NONE }, false);
            }
            Op::Decorate => match Decoration(instruction.arg(1)) {
                Decoration::Block => self.set(instruction.id(0), flag::BLOCK),
                Decoration::BufferBlock => self.set(instruction.id(0), flag::BUFFER_BLOCK),
                _ => {}
            },
            Op::Capability => match C(instruction.arg(0)) {
                C::Int8 => self.computable |= flag::INT8,
                C::Int16 => self.computable |= flag::INT16,
                C::Float16 => self.computable |= flag::FLOAT16,
                _ => {}
            },
            Op::Variable => self.variable(instruction, found),
            Op::ImageRead | Op::ImageSparseRead | Op::ImageWrite => self.image_access(instruction, found),
            Op::Phi | Op::Select | Op::PtrAccessChain | Op::FunctionCall | Op::Load | Op::ConstantNull
                if self.advise =>
            {
                self.variable_pointer(instruction, found);
            }
            _ if op.is_type() => self.declare_type(instruction, found),
            _ if op.is_atomic() => self.atomic(instruction, found),
            _ if op.is_integer_dot() => self.integer_dot(instruction, found),
            _ if op.is_non_uniform_arithmetic() && instruction.arg(1) <= GroupOperation::ExclusiveScan.0 => {
                found.advise("a reduction or a scan", &[C::GroupNonUniformArithmetic]);
            }
            _ => {}
        }
        if !op.is_type() {
            if self.has_small_types {
                self.small_values(instruction, found);
            }
            // Elsewhere a scope is a parameter of a mask, which only the Vulkan memory model has.
            let may_have_mask = self.memory_model == MemoryModel::Vulkan && instruction.args().len() > 2;
            if op.is_atomic() || op.is_barrier() || may_have_mask && !op.is_non_uniform() && op != Op::ReadClockKHR {
                self.scopes(instruction, found);
            }
        }
    }

    fn get(&self, id: Id) -> u8 {
        self.flags.get(id.index()).copied().unwrap_or(0)
    }

    fn set(&mut self, id: Id, flags: u8) {
        if let Some(slot) = self.flags.get_mut(id.index()) {
            *slot |= flags;
        }
    }

    fn is_kernel(&self) -> bool {
        self.memory_model == MemoryModel::OpenCL
    }

    fn type_of(&self, value: Id) -> Option<Instruction<'a>> {
        self.module.def(self.module.type_of(value)?)
    }

    #[inline(never)]
    fn declare_type(&mut self, ty: Instruction<'a>, found: &mut Found) {
        let flags = match (ty.op(), ty.args()) {
            (Op::TypeInt, [8, ..]) => {
                const ANY: &[C] = &[
                    C::Int8,
                    C::StorageBuffer8BitAccess,
                    C::StoragePushConstant8,
                    C::WorkgroupMemoryExplicitLayout8BitAccessKHR,
                ];
                found.require("an 8-bit integer", ANY);
                flag::INT8
            }
            (Op::TypeInt, [16, ..]) => {
                found.require("a 16-bit integer", INT16);
                flag::INT16
            }
            (Op::TypeFloat, [16]) => {
                found.require(
                    "a 16-bit float",
                    if self.is_kernel() { &[C::Float16Buffer, C::Float16] } else { FLOAT16 },
                );
                flag::FLOAT16
            }
            (Op::TypeInt, [64, ..]) => return found.require("a 64-bit integer", &[C::Int64]),
            (Op::TypeFloat, [64]) => return found.require("a 64-bit float", &[C::Float64]),
            (Op::TypeImage, _) => return self.image_type(ty, found),
            (Op::TypePointer, &[class, pointee]) if class == StorageClass::PhysicalStorageBuffer.0 => {
                return self.small_storage(StorageClass(class), self.get(Id(pointee)), true, found);
            }
            (Op::TypeVector, &[component, count]) => {
                if self.is_kernel() && matches!(count, 8 | 16) {
                    found.advise("a vector of 8 or 16 components", &[C::Vector16]);
                }
                self.get(Id(component))
            }
            (Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray, _) => self.get(ty.id(0)),
            (Op::TypeStruct, members) => {
                members.iter().fold(0, |all, member| all | self.get(Id(*member))) & flag::SMALL
            }
            _ => return,
        };
        self.has_small_types |= flags & flag::SMALL & !self.computable != 0;
        self.set(ty.result().unwrap_or(Id(0)), flags);
    }

    fn image_type(&self, image: Instruction, found: &mut Found) {
        let (arrayed, multisampled, storage) = (image.arg(3) == 1, image.arg(4) == 1, image.arg(5) == 2);
        if self.is_kernel() {
            return found.advise("an image", &[C::ImageBasic]);
        }
        if self.module.def(image.id(0)).is_some_and(|texel| texel.op() == Op::TypeInt && texel.arg(0) == 64) {
            found.require("an image of 64-bit integers", &[C::Int64ImageEXT]);
        }
        match Dim(image.arg(1)) {
            Dim::Dim1D if storage => found.advise("a 1D storage image", &[C::Image1D]),
            Dim::Buffer if storage => found.advise("a storage texel buffer", &[C::ImageBuffer]),
            Dim::Rect if storage => found.advise("a rectangle storage image", &[C::ImageRect]),
            Dim::Cube if arrayed && storage => found.advise("a cube array storage image", &[C::ImageCubeArray]),
            Dim::Cube if arrayed => found.advise("a cube array image", &[C::SampledCubeArray]),
            Dim::Dim2D if storage && multisampled => {
                found.advise("a multisampled storage image", &[C::StorageImageMultisample]);
                if arrayed {
                    found.advise("a multisampled array storage image", &[C::ImageMSArray]);
                }
            }
            _ => {}
        }
    }

    #[inline(never)]
    fn image_access(&self, access: Instruction, found: &mut Found) {
        let Some(image) = self.type_of(access.id(0)).filter(|ty| ty.op() == Op::TypeImage) else { return };
        if self.is_kernel()
            || ImageFormat(image.arg(6)) != ImageFormat::Unknown
            || Dim(image.arg(1)) == Dim::SubpassData
        {
            return;
        }
        match access.op() {
            Op::ImageWrite => found.advise("an image of unknown format", &[C::StorageImageWriteWithoutFormat]),
            _ => found.advise("an image of unknown format", &[C::StorageImageReadWithoutFormat]),
        }
    }

    #[inline(never)]
    fn variable(&self, variable: Instruction, found: &mut Found) {
        let pointer = variable.result_type().and_then(|ty| self.module.def(ty));
        let Some(pointee) = pointer.and_then(|pointer| self.module.def(pointer.id(1))) else { return };
        let class = StorageClass(variable.arg(0));
        let flags = pointee.result().map_or(0, |id| self.get(id));
        self.small_storage(class, flags, false, found);
        let is_descriptor =
            matches!(class, StorageClass::UniformConstant | StorageClass::Uniform | StorageClass::StorageBuffer);
        if pointee.op() == Op::TypeRuntimeArray && is_descriptor {
            found.advise("an unsized array of descriptors", &[C::RuntimeDescriptorArray]);
        }
        if class == StorageClass::Workgroup && flags & flag::BLOCK != 0 {
            found.advise("a block in workgroup memory", &[C::WorkgroupMemoryExplicitLayoutKHR]);
        }
    }

    /// Memory that holds small types needs a capability for its storage class, or else the one for arithmetic.
    fn small_storage(&self, class: StorageClass, flags: u8, advisory: bool, found: &mut Found) {
        if self.is_kernel() || flags & flag::SMALL == 0 {
            return;
        }
        macro_rules! choices {
            ($eight:ident, $sixteen:ident) => {
                [&[C::$eight, C::Int8], &[C::$sixteen, C::Int16], &[C::$sixteen, C::Float16]]
            };
        }
        let choices: [&'static [C]; 3] = match class {
            StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer => {
                choices!(StorageBuffer8BitAccess, StorageBuffer16BitAccess)
            }
            StorageClass::Uniform if flags & flag::BUFFER_BLOCK != 0 => {
                let [_, int16, float16]: [&'static [C]; 3] = choices!(Int8, StorageBuffer16BitAccess);
                [&[C::UniformAndStorageBuffer8BitAccess, C::StorageBuffer8BitAccess, C::Int8], int16, float16]
            }
            StorageClass::Uniform => choices!(UniformAndStorageBuffer8BitAccess, UniformAndStorageBuffer16BitAccess),
            StorageClass::PushConstant => choices!(StoragePushConstant8, StoragePushConstant16),
            StorageClass::Input | StorageClass::Output => choices!(Int8, StorageInputOutput16),
            StorageClass::Workgroup if flags & flag::BLOCK != 0 => {
                choices!(WorkgroupMemoryExplicitLayout8BitAccessKHR, WorkgroupMemoryExplicitLayout16BitAccessKHR)
            }
            _ => [&[C::Int8], &[C::Int16], &[C::Float16]],
        };
        let subjects =
            ["an 8-bit integer in this memory", "a 16-bit integer in this memory", "a 16-bit float in this memory"];
        for index in (0..3).filter(|index| flags & 1 << index != 0) {
            found.advise(subjects[index], &choices[index][..1]);
            if !advisory {
                found.require(subjects[index], choices[index]);
            }
        }
    }

    /// Anything but moving and converting scalars, vectors and matrices of small types is arithmetic.
    #[inline(never)]
    fn small_values(&mut self, instruction: Instruction<'a>, found: &mut Found) {
        let op = instruction.op();
        let mut flags = 0;
        if let Some((ty, result)) = instruction.result_type().zip(instruction.result()) {
            flags = self.get(ty) & flag::SMALL;
            self.set(result, flags);
            let is_aggregate =
                || self.module.def(ty).is_some_and(|ty| matches!(ty.op(), Op::TypeStruct | Op::TypeArray));
            if flags != 0 && !op.is_constant() && op != Op::Undef && !(op == Op::Load && is_aggregate()) {
                if !op.is_storage_move() {
                    small_arithmetic(flags, true, found);
                }
                flags = 0;
            }
        }
        let ignores = op.is_storage_move() || op.is_ext_inst() && self.module.is_non_semantic(instruction.id(0));
        if !ignores {
            let is_small_value = |id: &Id| self.get(*id) != 0 && self.module.type_of(*id).is_some();
            // A literal may pass for such an id, so this only spares most instructions the walk over their operands.
            if instruction.args().iter().any(|word| is_small_value(&Id(*word))) {
                let operands = self.module.operands(instruction).filter_map(|operand| operand.id());
                flags |= operands.filter(is_small_value).fold(0, |all, id| all | self.get(id));
            }
        }
        if flags != 0 {
            small_arithmetic(flags, self.is_kernel(), found);
        }
    }

    fn variable_pointer(&self, instruction: Instruction, found: &mut Found) {
        let pointer =
            instruction.result_type().and_then(|ty| self.module.def(ty)).filter(|ty| ty.op().is_pointer_type());
        let is_logical = !matches!(self.addressing, AddressingModel::Physical32 | AddressingModel::Physical64);
        match pointer.filter(|_| is_logical).map(|pointer| StorageClass(pointer.arg(0))) {
            Some(StorageClass::StorageBuffer) => {
                found.advise("a variable pointer", &[C::VariablePointersStorageBuffer])
            }
            Some(StorageClass::Workgroup) => found.advise("a variable pointer", &[C::VariablePointers]),
            _ => {}
        }
    }

    #[inline(never)]
    fn atomic(&self, atomic: Instruction, found: &mut Found) {
        let value = atomic.result_type().or_else(|| self.module.type_of(atomic.id(3)));
        let Some(ty) = value.and_then(|ty| self.module.def(ty)) else { return };
        let (adds, orders) =
            (atomic.op() == Op::AtomicFAddEXT, matches!(atomic.op(), Op::AtomicFMinEXT | Op::AtomicFMaxEXT));
        match (ty.op(), ty.arg(0)) {
            (Op::TypeInt, 64) => found.require("a 64-bit atomic", &[C::Int64Atomics]),
            (Op::TypeFloat, 16) if adds => found.require("a 16-bit float", &[C::AtomicFloat16AddEXT]),
            (Op::TypeFloat, 32) if adds => found.require("a 32-bit float", &[C::AtomicFloat32AddEXT]),
            (Op::TypeFloat, 64) if adds => found.require("a 64-bit float", &[C::AtomicFloat64AddEXT]),
            (Op::TypeFloat, 16) if orders => found.require("a 16-bit float", &[C::AtomicFloat16MinMaxEXT]),
            (Op::TypeFloat, 32) if orders => found.require("a 32-bit float", &[C::AtomicFloat32MinMaxEXT]),
            (Op::TypeFloat, 64) if orders => found.require("a 64-bit float", &[C::AtomicFloat64MinMaxEXT]),
            _ => {}
        }
    }

    #[inline(never)]
    fn integer_dot(&self, dot: Instruction, found: &mut Found) {
        let Some(vector) = self.type_of(dot.id(0)) else { return };
        if vector.op() == Op::TypeInt {
            found.require("a packed vector", &[C::DotProductInput4x8BitPacked]);
        } else if vector.arg(1) == 4 && self.get(vector.id(0)) == flag::INT8 {
            found.require("a vector of four bytes", &[C::DotProductInput4x8Bit, C::DotProductInputAll]);
        } else {
            found.require("this vector type", &[C::DotProductInputAll]);
        }
    }

    #[inline(never)]
    fn scopes(&self, instruction: Instruction<'a>, found: &mut Found) {
        for operand in self.module.operands(instruction) {
            let constant = operand.id().and_then(|id| self.module.def(id)).filter(|def| def.op() == Op::Constant);
            let Some(value) = constant.map(|constant| constant.arg(0)) else { continue };
            let ordering = MemorySemantics::MakeAvailable | MemorySemantics::MakeVisible | MemorySemantics::Volatile;
            match operand.kind {
                Kind::IdScope if Scope(value) == Scope::QueueFamily => {
                    found.require("the QueueFamily scope", &[C::VulkanMemoryModel]);
                }
                Kind::IdScope if Scope(value) == Scope::Device && self.memory_model == MemoryModel::Vulkan => {
                    found.require("the Device scope", &[C::VulkanMemoryModelDeviceScope]);
                }
                Kind::IdMemorySemantics
                    if MemorySemantics(value).intersects(ordering | MemorySemantics::OutputMemory) =>
                {
                    found.require("this memory semantics", &[C::VulkanMemoryModel]);
                }
                _ => {}
            }
        }
    }
}

fn small_arithmetic(flags: u8, advisory: bool, found: &mut Found) {
    let subjects = ["this use of an 8-bit integer", "this use of a 16-bit integer", "this use of a 16-bit float"];
    let capabilities: [&'static [C]; 3] = [&[C::Int8], &[C::Int16], &[C::Float16]];
    for index in (0..3).filter(|index| flags & 1 << index != 0) {
        found.push(subjects[index], Requirements { capabilities: capabilities[index], ..Requirements::NONE }, advisory);
    }
}

const INT16: &[C] = &[
    C::Int16,
    C::StorageBuffer16BitAccess,
    C::StoragePushConstant16,
    C::StorageInputOutput16,
    C::WorkgroupMemoryExplicitLayout16BitAccessKHR,
];

const FLOAT16: &[C] = &[
    C::Float16,
    C::StorageBuffer16BitAccess,
    C::StoragePushConstant16,
    C::StorageInputOutput16,
    C::WorkgroupMemoryExplicitLayout16BitAccessKHR,
];
