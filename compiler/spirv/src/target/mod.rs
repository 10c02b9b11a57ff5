//! Target environments: which version, capabilities and extensions a module may use.

mod implied;
pub(crate) mod needs;
mod triple;

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use crate::error::suggestion;
use crate::generated::tables::TARGETS;
use crate::{AddressingModel, Capability, Error, Extension, Position, Requirements, Version};

/// Whether a module is a graphics or compute shader, or an OpenCL-style kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Environment {
    /// It declares the Shader capability.
    Shader,
    /// It declares the Kernel capability.
    Kernel,
}

/// Whose rules apply beside those of SPIR-V itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Api {
    /// No one's.
    Universal,
    /// Those of this version of Vulkan.
    Vulkan(Version),
    /// Those of this version of OpenCL.
    OpenCl(Version),
}

pub(crate) struct NamedTarget {
    pub(crate) name: &'static str,
    pub(crate) api: Api,
    pub(crate) version: Version,
    pub(crate) includes: &'static [Extension],
}

const UNIVERSAL_NAMES: [&str; 7] = ["spv1.0", "spv1.1", "spv1.2", "spv1.3", "spv1.4", "spv1.5", "spv1.6"];

/// What a module is made for or checked against.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Target {
    name: String,
    version: Version,
    api: Api,
    environment: Option<Environment>,
    addressing: Option<AddressingModel>,
    /// What the vendor of a triple allows, whatever else is said.
    vendor_extensions: BTreeSet<Extension>,
    extensions: BTreeSet<Extension>,
    /// `extensions` is the user's list.
    listed: bool,
}

impl Target {
    /// The target with this name, or with this triple of LLVM's SPIR-V back end.
    pub fn parse(name: &str) -> Result<Self, Error> {
        let universal = name.strip_prefix("spv").and_then(Version::parse).filter(|version| version.is_known());
        if let Some(named) = TARGETS.iter().find(|named| named.name == name) {
            Ok(Self::new(name, named.version, named.api))
        } else if let Some(version) = universal {
            Ok(Self::universal(version))
        } else if name.starts_with("spirv") {
            triple::parse(name).map_err(refusal)
        } else {
            Err(refusal(format!("there is no SPIR-V target `{name}`{}", suggestion(name, Self::names()))))
        }
    }

    /// The names that [`Self::parse`] takes beside triples.
    pub fn names() -> impl Iterator<Item = &'static str> {
        TARGETS.iter().map(|named| named.name).chain(UNIVERSAL_NAMES).chain(["spirv32", "spirv64"])
    }

    /// The target with the rules of SPIR-V alone.
    pub fn universal(version: Version) -> Self {
        Self::new(&format!("spv{version}"), version, Api::Universal)
    }

    fn new(name: &str, version: Version, api: Api) -> Self {
        let (environment, addressing) = match api {
            Api::Universal => (None, None),
            Api::Vulkan(_) => (Some(Environment::Shader), Some(AddressingModel::Logical)),
            Api::OpenCl(_) => (Some(Environment::Kernel), None),
        };
        let included = |named: &&NamedTarget| matches!((named.api, api), (Api::Vulkan(a), Api::Vulkan(b)) if a <= b);
        let extensions = TARGETS.iter().filter(included).flat_map(|named| named.includes).copied().collect();
        let (name, vendor_extensions) = (name.to_owned(), BTreeSet::new());
        Self { name, version, api, environment, addressing, vendor_extensions, extensions, listed: false }
    }

    /// Its name or triple, as it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The version of SPIR-V to make, and the newest to accept.
    pub fn version(&self) -> Version {
        self.version
    }

    /// Whose rules apply.
    pub fn api(&self) -> Api {
        self.api
    }

    /// Whether it takes shaders or kernels, unless it takes both.
    pub fn environment(&self) -> Option<Environment> {
        self.environment
    }

    /// Its pointers, unless they are the input's. A logical target also takes `PhysicalStorageBuffer64`.
    pub fn addressing(&self) -> Option<AddressingModel> {
        self.addressing
    }

    /// Allows exactly the extensions in a list such as `+SPV_A,-SPV_B`, `all` or `khr`, as LLVM's `--spirv-ext` does.
    /// Those that the target's environment cannot use are left out.
    pub fn with_extensions(mut self, list: &str) -> Result<Self, Error> {
        let (mut groups, mut added, mut removed) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            match (item, item.split_at_checked(1)) {
                ("all", _) => groups.extend(Extension::all()),
                ("khr" | "KHR", _) => groups.extend(Extension::all().filter(|extension| extension.is_khronos())),
                (_, Some(("+", name))) => _ = added.insert(extension(name)?),
                (_, Some(("-", name))) => _ = removed.insert(extension(name)?),
                _ => return Err(refusal(format!("write `+{item}` to allow an extension, `-{item}`, `all` or `khr`"))),
            }
        }
        if let Some(both) = added.intersection(&removed).next() {
            return Err(refusal(format!("{both} cannot be both allowed and disallowed")));
        }
        let wanted = groups.union(&added).filter(|extension| !removed.contains(extension));
        self.extensions = wanted.copied().filter(|extension| self.suits(*extension)).collect();
        self.listed = true;
        Ok(self)
    }

    /// Also allows the extensions that an input declared, unless [`Self::with_extensions`] gave the list.
    pub fn with_input_extensions(mut self, declared: impl IntoIterator<Item = Extension>) -> Self {
        if !self.listed {
            self.extensions.extend(declared);
        }
        self
    }

    /// Whether [`Self::with_extensions`] gave the list of extensions.
    pub fn lists_extensions(&self) -> bool {
        self.listed
    }

    /// Whether an output may declare `extension`.
    pub fn allows(&self, extension: Extension) -> bool {
        self.extensions.contains(&extension) || self.vendor_extensions.contains(&extension)
    }

    /// Whether an output may use what has these requirements.
    pub fn supports(&self, requirements: &Requirements) -> bool {
        let capabilities = requirements.capabilities;
        requirements.is_available(self.version, |extension| self.allows(extension))
            && (capabilities.is_empty() || capabilities.iter().any(|capability| self.supports_capability(*capability)))
    }

    /// Whether an output may declare `capability`.
    pub fn supports_capability(&self, capability: Capability) -> bool {
        let available = |requirements| needs::of_declaring(requirements).is_available(self.version, |e| self.allows(e));
        !self.forbids(capability) && capability.info().is_some_and(|info| available(info.requirements))
    }

    /// Whether `capability` is of another API or environment, so that no version or extension would allow it.
    pub(crate) fn forbids(&self, capability: Capability) -> bool {
        needs::with_implied(capability).into_iter().any(|capability| match (self.api, self.environment) {
            (Api::Vulkan(_), _) => capability.is_outside_vulkan(),
            (Api::OpenCl(_), _) => capability.is_outside_opencl(),
            (_, Some(Environment::Shader)) => capability == Capability::Kernel,
            (_, Some(Environment::Kernel)) => capability == Capability::Shader,
            (_, None) => false,
        })
    }

    fn suits(&self, extension: Extension) -> bool {
        match self.environment {
            Some(Environment::Shader) => !extension.is_kernel_only(),
            Some(Environment::Kernel) => !extension.is_shader_only(),
            None => true,
        }
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::parse(name)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}

fn extension(name: &str) -> Result<Extension, Error> {
    let near = || suggestion(name, Extension::all().map(Extension::name));
    Extension::from_name(name).ok_or_else(|| refusal(format!("there is no extension `{name}`{}", near())))
}

fn refusal(cause: String) -> Error {
    Error::new(Position::None, cause)
}
