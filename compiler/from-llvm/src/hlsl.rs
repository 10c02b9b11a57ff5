//! HLSL's registers, and how they become bindings.

use std::fmt;

use opsmith_ir::Binding;

/// The kind of register that a resource is bound to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RegisterClass {
    /// `b`: a constant buffer.
    ConstantBuffer,
    /// `t`: a shader resource view, which is only read.
    ShaderResource,
    /// `u`: an unordered access view.
    UnorderedAccess,
    /// `s`: a sampler.
    Sampler,
}

impl RegisterClass {
    /// The letter that its registers start with.
    pub fn letter(self) -> char {
        match self {
            Self::ConstantBuffer => 'b',
            Self::ShaderResource => 't',
            Self::UnorderedAccess => 'u',
            Self::Sampler => 's',
        }
    }
}

impl fmt::Display for RegisterClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ConstantBuffer => "CBV",
            Self::ShaderResource => "SRV",
            Self::UnorderedAccess => "UAV",
            Self::Sampler => "Sampler",
        })
    }
}

/// One of DXC's `-fvk-u-shift` family.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shift {
    /// The registers that it applies to.
    pub class: RegisterClass,
    /// Their space, or `None` for all.
    pub space: Option<u32>,
    /// What is added to them.
    pub by: u32,
}

/// A resource that a shader declares.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resource {
    /// Its name in the source.
    pub name: String,
    /// Its type in HLSL, such as `RWStructuredBuffer`.
    pub kind: &'static str,
    /// Its kind of register, which also says whether it may be written.
    pub class: RegisterClass,
    /// Its register, where the source gives one.
    pub register: Option<u32>,
    /// How many there are; `None` for an unbounded array.
    pub count: Option<u32>,
    /// Its place among the descriptors. The set is its register space.
    pub binding: Binding,
}
