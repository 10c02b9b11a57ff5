//! SPIR-V, from a user or from another front end.

use crate::{Diagnostic, Module, Result, Source};

pub(super) fn binary(source: &Source) -> Result<Module> {
    words(source.name(), &opsmith_spirv::words_from_bytes(source.bytes())?)
}

pub(super) fn assembly(_source: &Source) -> Result<Module> {
    Err(Diagnostic::error("this build of opsmith cannot read SPIR-V assembly").into())
}

pub(super) fn words(_name: &str, words: &[u32]) -> Result<Module> {
    opsmith_spirv::Module::parse(words)?;
    Err(Diagnostic::error("this build of opsmith cannot read SPIR-V").into())
}

/// Reads what glslang or naga wrote. The user has never seen those words, so an offset into them is dropped.
#[cfg(any(feature = "glsl", feature = "wgsl"))]
pub(super) fn generated(name: &str, generated: &[u32]) -> Result<Module> {
    let without_offset = |diagnostic: &Diagnostic| match diagnostic.position {
        Some(crate::Position::Word { .. }) => diagnostic.clone().at(None).in_file(name),
        _ => diagnostic.clone().in_file(name),
    };
    words(name, generated).map_err(|error| error.diagnostics().iter().map(without_offset).collect())
}
