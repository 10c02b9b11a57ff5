//! SPIR-V, from a user or from another front end.

use crate::{Diagnostic, Module, Result, Source};

pub(super) fn binary(source: &Source) -> Result<Module> {
    words(source.name(), &opsmith_spirv::words_from_bytes(source.bytes())?)
}

pub(super) fn assembly(source: &Source) -> Result<Module> {
    let (words, lines) = opsmith_spirv::assemble_with_lines(&source.text(), &Default::default())?;
    let module = opsmith_spirv::Module::parse(&words).map_err(|error| error.in_source(&lines))?;
    checked(source.name(), opsmith_from_spirv::read_assembled(&module, &lines))
}

pub(super) fn words(name: &str, words: &[u32]) -> Result<Module> {
    checked(name, opsmith_from_spirv::read(&opsmith_spirv::Module::parse(words)?))
}

fn checked(name: &str, ir: Result<opsmith_ir::Module, opsmith_ir::Diagnostic>) -> Result<Module> {
    Module::from_ir(name, ir.map_err(|refusal| Diagnostic::from_ir(refusal, &[]))?)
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
