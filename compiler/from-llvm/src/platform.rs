//! What a module was made for, which gives its address spaces their meaning.

use opsmith_ir::{AddressSpace, Addressing, Diagnostic, Position, Version};

use crate::Result;
use crate::syntax::Module;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Platform {
    Amd,
    /// OpenCL, and libraries that state no target.
    OpenCl,
    Vulkan,
    DirectX,
}

impl Platform {
    pub(crate) fn of(module: &Module<'_>) -> Result<Self> {
        let architecture = module.triple.split('-').next().unwrap_or_default();
        let has_shader =
            module.functions().any(|(_, function)| module.attribute(&function.attributes, "hlsl.shader").is_some());
        Ok(match architecture {
            "amdgcn" => Self::Amd,
            "" if module.functions().any(|(_, function)| function.convention == "amdgpu_kernel") => Self::Amd,
            _ if architecture.starts_with("dxil") => Self::DirectX,
            _ if !architecture.is_empty() && !architecture.starts_with("spir") => {
                let message = format!("the triple `{}` is not one of amdgcn, spir, spirv and dxil", module.triple);
                return Err(Diagnostic::new(module.triple_position, message));
            }
            _ if has_shader || module.triple.contains("vulkan") => Self::Vulkan,
            _ => Self::OpenCl,
        })
    }

    pub(crate) fn is_hlsl(self) -> bool {
        matches!(self, Self::Vulkan | Self::DirectX)
    }

    pub(crate) fn addressing(self, has_narrow_pointers: bool) -> Addressing {
        match self {
            Self::Amd => Addressing::Segmented,
            Self::OpenCl if has_narrow_pointers => Addressing::Physical32,
            Self::OpenCl => Addressing::Physical64,
            Self::Vulkan | Self::DirectX => Addressing::Logical,
        }
    }

    pub(crate) fn address_space(self, number: u32) -> Option<AddressSpace> {
        Some(match (self, number) {
            (_, 3) => AddressSpace::Workgroup,
            (Self::Amd, 0) | (Self::OpenCl, 4) => AddressSpace::Generic,
            (_, 0) | (Self::Amd, 5) => AddressSpace::Function,
            (Self::Amd | Self::OpenCl, 1) => AddressSpace::Global,
            (Self::Amd, 4) | (Self::OpenCl, 2) => AddressSpace::Constant,
            (Self::Vulkan, 2) => AddressSpace::Handle,
            (Self::DirectX, 2) | (Self::Vulkan | Self::OpenCl, 12) => AddressSpace::Uniform,
            (Self::Vulkan | Self::OpenCl, 7) => AddressSpace::Input,
            (Self::Vulkan | Self::OpenCl, 8) => AddressSpace::Output,
            (Self::Vulkan | Self::OpenCl, 10) => AddressSpace::Private,
            (Self::Vulkan | Self::OpenCl, 11) => AddressSpace::Storage,
            (Self::Vulkan | Self::OpenCl, 13) => AddressSpace::PushConstant,
            _ => return None,
        })
    }

    /// Whether `null` in this space is a real place. The pointer to nothing is then a cast of the generic `null`.
    pub(crate) fn is_segment(self, space: AddressSpace) -> bool {
        self == Self::Amd && matches!(space, AddressSpace::Workgroup | AddressSpace::Function)
    }

    /// Whether its environment has vectors of this length. The others become arrays.
    pub(crate) fn has_vectors_of(self, len: u32) -> bool {
        matches!(len, 2..=4) || !self.is_hlsl() && matches!(len, 8 | 16)
    }
}

/// The shader model that a DirectX triple states.
pub(crate) fn shader_model(triple: &str) -> Option<Version> {
    triple.split('-').find_map(|part| part.strip_prefix("shadermodel"))?.parse().ok()
}

/// Refuses a validator that came before the DXIL of this shader model. Version 0.0 stands for none.
pub(crate) fn check_validator(validator: Version, model: Version, position: Position) -> Result<()> {
    let needed = Version { major: 1, minor: model.minor };
    if model.major < 6 || validator >= needed || validator == (Version { major: 0, minor: 0 }) {
        return Ok(());
    }
    let message = format!("validator version {validator} is too old for shader model {model}, which needs {needed}");
    Err(Diagnostic::new(position, message))
}
