//! SPIR-V, from a user or from another front end.

use opsmith_spirv::{AssembleOptions, ValidateOptions, Version};

use crate::{Diagnostic, Module, Result, Source};

pub(super) fn binary(source: &Source) -> Result<Module> {
    let words = opsmith_spirv::words_from_bytes(source.bytes())?;
    let module = opsmith_spirv::Module::parse(&words)?;
    validate(&module)?;
    checked(source.name(), opsmith_from_spirv::read(&module))
}

pub(super) fn assembly(source: &Source) -> Result<Module> {
    let text = source.text();
    let read_as = |version| {
        let mut options = AssembleOptions::default();
        options.version = Some(version);
        let (words, lines) = opsmith_spirv::assemble_with_lines(&text, &options)?;
        let module = opsmith_spirv::Module::parse(&words).and_then(|module| validate(&module).map(|()| module));
        let module = module.map_err(|error| error.in_source(&lines))?;
        Ok::<_, opsmith_spirv::Error>(checked(source.name(), opsmith_from_spirv::read_assembled(&module, &lines)))
    };
    match opsmith_spirv::stated_version(&text)? {
        Some(version) => read_as(version)?,
        // Text that states no version may be of any. Rules became stricter in 1.4 and in 1.6.
        None => read_as(Version::LATEST)
            .or_else(|error| read_as(Version::V1_5).or_else(|_| read_as(Version::V1_3)).or(Err(error)))?,
    }
}

/// An input need only obey SPIR-V's own rules: those of the target apply to the output.
fn validate(module: &opsmith_spirv::Module) -> Result<(), opsmith_spirv::Error> {
    let mut options = ValidateOptions::default();
    options.allow_unknown = true;
    opsmith_spirv::validate(module, &opsmith_spirv::Target::universal(Version::LATEST), &options).map(drop)
}

fn checked(name: &str, ir: Result<opsmith_ir::Module, opsmith_ir::Diagnostic>) -> Result<Module> {
    Module::from_ir(name, ir.map_err(|refusal| Diagnostic::from_ir(refusal, &[]))?)
}

/// Reads what glslang or naga wrote. The user has never seen those words, so an offset into them is dropped.
#[cfg(any(feature = "glsl", feature = "wgsl"))]
pub(super) fn generated(name: &str, words: &[u32]) -> Result<Module> {
    let read = || -> Result<_> { checked(name, opsmith_from_spirv::read(&opsmith_spirv::Module::parse(words)?)) };
    match read() {
        Ok(module) => Ok(Module { is_translated: true, ..module }),
        Err(error) => Err(error.diagnostics().iter().map(|it| it.clone().without_word().in_file(name)).collect()),
    }
}
