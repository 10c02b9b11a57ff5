//! What a target and a module together decide: the environment, the addressing and the storage classes.

use opsmith_ir::{self as ir, AddressSpace, Addressing, Diagnostic, Position, SpirvDeclarations, Stage};
use opsmith_spirv::{
    self as spv, AddressingModel, Api, Capability, Environment, Extension, MemoryModel, StorageClass, Target, Version,
};
use rustc_hash::FxHashMap;

use crate::generated::names;

pub(crate) struct Profile {
    /// With the extensions that the input declared, unless the user listed others.
    pub target: Target,
    pub is_kernel: bool,
    pub addressing: AddressingModel,
    pub memory_model: MemoryModel,
    /// Whether storage buffers are uniform blocks decorated `BufferBlock`, as before SPIR-V 1.3.
    pub has_buffer_blocks: bool,
    /// Whether the input selects between pointers, and steps over elements with them.
    pub has_variable_pointers: bool,
    /// The stride by which such pointers step over each type. A logical pointer cannot be cast, so all have it.
    pub strides: FxHashMap<ir::Type, u32>,
}

impl Profile {
    pub(crate) fn new(module: &ir::Module, target: &Target) -> Result<Self, Diagnostic> {
        let extensions = module.spirv.extensions.iter().filter_map(|name| Extension::from_name(name));
        let target = target.clone().with_input_extensions(extensions);
        let is_kernel = is_kernel(module, &target)?;
        let declares = |capability: Capability| module.spirv.capabilities.contains(&capability.0);
        let has_device_addresses = || {
            let mut types = (0..module.pool.type_count()).map(<ir::Type as ir::Key>::new);
            types.any(|ty| module.pool.space(ty) == Some(AddressSpace::Global))
        };
        let addressing = match (target.addressing(), module.pool.addressing) {
            (Some(physical @ (AddressingModel::Physical32 | AddressingModel::Physical64)), _) => physical,
            (None, Addressing::Physical32) if is_kernel => AddressingModel::Physical32,
            (None, _) if is_kernel => AddressingModel::Physical64,
            _ if !is_kernel && has_device_addresses() => AddressingModel::PhysicalStorageBuffer64,
            _ => AddressingModel::Logical,
        };
        let memory_model = match module.spirv.memory_model.map(MemoryModel) {
            _ if is_kernel => MemoryModel::OpenCL,
            Some(MemoryModel::Vulkan) => MemoryModel::Vulkan,
            _ => MemoryModel::GLSL450,
        };
        let has_storage_class =
            StorageClass::StorageBuffer.info().is_some_and(|info| target.supports(info.requirements));
        // Where the target has none, or cannot compare them, they become offsets like those of other inputs.
        let kinds = [Capability::VariablePointers, Capability::VariablePointersStorageBuffer];
        let has_variable_pointers = kinds.into_iter().any(|kind| declares(kind) && target.supports_capability(kind))
            && (target.version() >= Version::V1_4 || !compares_pointers(module));
        Ok(Self {
            target,
            is_kernel,
            addressing,
            memory_model,
            has_buffer_blocks: !has_storage_class,
            has_variable_pointers,
            strides: if has_variable_pointers { strides(module) } else { FxHashMap::default() },
        })
    }

    pub(crate) fn is_at_least(&self, version: Version) -> bool {
        self.target.version() >= version
    }

    /// Whether a workgroup size may be given by ids. Vulkan allows that later than SPIR-V does.
    pub(crate) fn has_size_by_ids(&self) -> bool {
        match self.target.api() {
            Api::Vulkan(_) => self.is_at_least(Version::V1_6),
            _ => self.is_at_least(if self.is_kernel { Version::V1_2 } else { Version::V1_6 }),
        }
    }

    /// Whether pointers into `space` are addresses, which can be cast and added to.
    pub(crate) fn is_physical(&self, space: AddressSpace) -> bool {
        match self.addressing {
            AddressingModel::Logical => false,
            AddressingModel::PhysicalStorageBuffer64 => space == AddressSpace::Global,
            _ => true,
        }
    }

    /// The integer type of an address.
    pub(crate) fn address_type(&self) -> ir::Type {
        if self.addressing == AddressingModel::Physical32 { ir::Type::I32 } else { ir::Type::I64 }
    }

    pub(crate) fn storage_class(&self, space: AddressSpace) -> StorageClass {
        match space {
            AddressSpace::Other(class) => StorageClass(class),
            AddressSpace::Storage if self.has_buffer_blocks => StorageClass::Uniform,
            AddressSpace::Global if self.is_kernel => StorageClass::CrossWorkgroup,
            AddressSpace::Constant if self.is_kernel => StorageClass::UniformConstant,
            _ => names::space(space).unwrap_or(StorageClass::Private),
        }
    }

    /// Declares the environment, and what the input declared that no instruction would show to be needed.
    pub(crate) fn declare(&self, input: &SpirvDeclarations, out: &mut spv::Builder) {
        out.capability(if self.is_kernel { Capability::Kernel } else { Capability::Shader });
        out.memory_model(self.addressing, self.memory_model);
        for capability in input.capabilities.iter().copied().map(Capability) {
            let is_supported = self.target.supports_capability(capability);
            match capability {
                Capability::ShaderLayer | Capability::ShaderViewportIndex if !is_supported => {
                    out.capability(Capability::ShaderViewportIndexLayerEXT);
                }
                _ if is_supported && !capability.is_shown_by_use() => out.capability(capability),
                _ => {}
            }
        }
        if !self.target.lists_extensions() {
            let unknown = input.extensions.iter().filter(|name| Extension::from_name(name).is_none());
            unknown.for_each(|name| out.extension(name.as_str()));
        }
    }
}

fn is_kernel(module: &ir::Module, target: &Target) -> Result<bool, Diagnostic> {
    let of_entry = |entry: &ir::EntryPoint| entry.stage == Stage::Kernel;
    let is_kernel = match target.environment() {
        Some(environment) => environment == Environment::Kernel,
        None => module.entry_points.first().map_or(module.pool.addressing != Addressing::Logical, of_entry),
    };
    match module.entry_points.iter().find(|entry| of_entry(entry) != is_kernel) {
        None => Ok(is_kernel),
        Some(entry) => {
            let (kind, advice) = if is_kernel { ("shader", "vulkan1.3") } else { ("kernel", "spirv64") };
            let message = format!("`{}` is a {kind}, which {target} cannot hold; try `--target {advice}`", entry.name);
            Err(Diagnostic::new(
                module.functions.get(entry.function).map_or(Position::Unknown, |it| it.position),
                message,
            ))
        }
    }
}

fn compares_pointers(module: &ir::Module) -> bool {
    let mut found = false;
    for function in module.functions.values() {
        function.walk(ir::Function::BODY, &mut |inst| found |= function[inst].op == ir::Op::PtrEq);
    }
    found
}

fn strides(module: &ir::Module) -> FxHashMap<ir::Type, u32> {
    let mut strides = FxHashMap::default();
    for function in module.functions.values() {
        function.walk(ir::Function::BODY, &mut |inst| {
            let space = |&pointer| module.pool.space(function.type_of(&module.pool, pointer));
            if let ir::Attribute::Element(ty, stride) = function[inst].attribute
                && function.operands(inst).first().and_then(space) == Some(AddressSpace::Storage)
            {
                strides.entry(ty).or_insert(stride);
            }
        });
    }
    strides
}
