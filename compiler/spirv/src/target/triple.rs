//! The triples of LLVM's SPIR-V back end: `spirv64v1.2-amd-amdhsa`, `spirv1.5-unknown-vulkan1.3-compute`.

use super::{Api, Environment, NamedTarget, Target};
use crate::error::suggestion;
use crate::generated::tables::TARGETS;
use crate::{AddressingModel, Extension, Version};

/// The vendors, systems and stages that LLVM takes. The first four have an effect.
const PARTS: &str = "amd intel opencl vulkan unknown pc none amdhsa chipstar compute vertex pixel geometry hull domain \
    library mesh amplification raygeneration intersection anyhit closesthit miss callable";

pub(super) fn parse(triple: &str) -> Result<Target, String> {
    let mut parts = triple.split('-');
    let (addressing, stated) = architecture(parts.next().unwrap_or_default())?;
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    let vulkans = || TARGETS.iter().filter(|named| matches!(named.api, Api::Vulkan(_)));
    let mut vulkan: Option<&NamedTarget> = None;
    for part in parts.iter().filter(|part| !PARTS.split(' ').any(|known| known == **part)) {
        let names = PARTS.split(' ').chain(vulkans().map(|named| named.name));
        let unknown = || format!("`{part}` is not a part of a SPIR-V triple{}", suggestion(part, names));
        vulkan = Some(vulkans().find(|named| named.name == *part).ok_or_else(unknown)?);
    }

    let default = if parts.contains(&"amd") { Version::V1_6 } else { Version::V1_4 };
    let version = stated.or(vulkan.map(|named| named.version)).unwrap_or(default);
    if vulkan.is_none() && parts.contains(&"vulkan") {
        vulkan = vulkans().find(|named| named.version >= version);
    }
    let api = match vulkan {
        Some(named) if !vulkans().any(|other| other.api == named.api && other.version >= version) => {
            return Err(format!("{} takes SPIR-V up to {}, not {version}", named.name, named.version));
        }
        Some(named) => named.api,
        None if parts.contains(&"opencl") => Api::OpenCl(Version::new(3, 0)),
        None => Api::Universal,
    };

    let mut target = Target::new(triple, version, api);
    let by_addressing = if addressing == AddressingModel::Logical { Environment::Shader } else { Environment::Kernel };
    target.environment.get_or_insert(by_addressing);
    // Vulkan has only logical pointers, whatever width the architecture gives them.
    target.addressing.get_or_insert(addressing);
    let of_vendor = |extension: &Extension| {
        parts.contains(&"amd") || parts.contains(&"intel") && *extension == Extension::SPV_INTEL_function_pointers
    };
    target.vendor_extensions = Extension::all().filter(of_vendor).filter(|e| target.suits(*e)).collect();
    Ok(target)
}

fn architecture(name: &str) -> Result<(AddressingModel, Option<Version>), String> {
    let (addressing, version) = match (name.strip_prefix("spirv32"), name.strip_prefix("spirv64")) {
        (Some(version), _) => (AddressingModel::Physical32, version),
        (_, Some(version)) => (AddressingModel::Physical64, version),
        _ => (AddressingModel::Logical, name.trim_start_matches("spirv")),
    };
    match Version::parse(version.strip_prefix('v').unwrap_or(version)) {
        None if version.is_empty() => Ok((addressing, None)),
        Some(version) if version.is_known() => Ok((addressing, Some(version))),
        Some(version) => Err(format!("there is no SPIR-V {version}; the versions are 1.0 to {}", Version::LATEST)),
        None => Err(format!("there is no architecture `{name}`{}", suggestion(name, ["spirv32", "spirv64", "spirv"]))),
    }
}
