//! From any source language to the IR.

#[cfg(feature = "glsl")]
mod glsl;
mod llvm;
mod spirv;
#[cfg(feature = "wgsl")]
mod wgsl;

use std::fmt;
use std::sync::Arc;

use crate::{Diagnostic, Language, Module, Result, Source, Target};

/// What `#include` asks for.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Include<'a> {
    /// The name as written.
    pub name: &'a str,
    /// The name of the source that holds the directive, for `"name"`; `None` for `<name>`.
    pub relative_to: Option<&'a str>,
}

/// Finds the files that GLSL includes.
///
/// ```
/// use opsmith::{Includer, ReadOptions, Source};
///
/// let mut options = ReadOptions::default();
/// options.includer = Some(Includer::new(|include| {
///     (include.name == "size.glsl").then(|| Source::new(include.name, "#define SIZE 64"))
/// }));
/// let shader = Source::new("a.comp", "#version 450\n#include <size.glsl>\nlayout(local_size_x = SIZE) in;");
/// # #[cfg(feature = "glsl")]
/// assert!(opsmith::preprocess(&shader, &options)?.contains("local_size_x = 64"));
/// # Ok::<(), opsmith::Error>(())
/// ```
#[derive(Clone)]
pub struct Includer(Arc<Find>);

type Find = dyn Fn(Include<'_>) -> Option<Source> + Send + Sync;

impl Includer {
    /// An includer that asks `find`.
    pub fn new(find: impl Fn(Include<'_>) -> Option<Source> + Send + Sync + 'static) -> Self {
        Self(Arc::new(find))
    }

    /// The file that `include` names, if there is one.
    pub fn find(&self, include: Include<'_>) -> Option<Source> {
        (self.0)(include)
    }
}

impl fmt::Debug for Includer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Includer")
    }
}

/// How to read a source. Each language passes over the options of the others.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The language, where [`Source::language`] is not to tell it.
    pub language: Option<Language>,
    /// GLSL's stage, where neither `#pragma shader_stage` nor the extension gives it.
    pub stage: Option<opsmith_ir::Stage>,
    /// GLSL's macros, as names and replacement text.
    pub defines: Vec<(String, String)>,
    /// Replaces GLSL's `#version`: `450`, `330compatibility` or `310es`, for example.
    pub glsl_version: Option<String>,
    /// Finds the files that GLSL includes. Without it there are none.
    pub includer: Option<Includer>,
    /// The oldest target that the module is meant for. GLSL and WGSL then avoid what its SPIR-V version lacks.
    pub target: Option<Target>,
    /// What to add to HLSL's registers to make bindings of them.
    pub register_shifts: Vec<crate::hlsl::Shift>,
    /// Replaces the DXIL validator version that HLSL was compiled for.
    pub validator_version: Option<opsmith_ir::Version>,
}

impl ReadOptions {
    /// The language that `source` is read as.
    pub fn language_of(&self, source: &Source) -> Result<Language> {
        match self.language {
            Some(language) => Ok(language),
            None if self.stage.is_some() => Ok(source.language().unwrap_or(Language::Glsl)),
            None => source.language(),
        }
    }

    /// The minor version of SPIR-V through which GLSL and WGSL go.
    #[cfg(any(feature = "glsl", feature = "wgsl"))]
    fn spirv_minor(&self) -> u8 {
        match &self.target {
            Some(Target::Spirv(target)) => target.version().minor,
            _ => opsmith_spirv::Version::V1_6.minor,
        }
    }
}

/// GLSL with its includes and macros expanded.
pub fn preprocess(source: &Source, options: &ReadOptions) -> Result<String> {
    match options.language_of(source)? {
        #[cfg(feature = "glsl")]
        Language::Glsl => glsl::preprocess(source, options),
        language => {
            Err(Diagnostic::error(format!("opsmith has no preprocessor for {language}")).in_file(source.name()).into())
        }
    }
}

pub(crate) fn one(source: &Source, options: &ReadOptions) -> Result<Module> {
    match options.language_of(source)? {
        Language::Spirv => spirv::binary(source),
        Language::SpirvAssembly => spirv::assembly(source),
        Language::Llvm => llvm::read(source, options),
        Language::Ir => {
            let ir = opsmith_ir::text::parse(&source.text()).map_err(|fault| Diagnostic::from_ir(fault, &[]))?;
            Module::from_ir(source.name(), ir)
        }
        #[cfg(feature = "glsl")]
        Language::Glsl => Ok(glsl::read(&[source], options)?.remove(0)),
        #[cfg(feature = "wgsl")]
        Language::Wgsl => wgsl::read(source, options),
        language @ (Language::AmdObject | Language::AmdAssembly) => {
            Err(Diagnostic::error(format!("this is {language}, which is compiled already")).into())
        }
        #[cfg(not(all(feature = "glsl", feature = "wgsl")))]
        language => {
            Err(Diagnostic::error(format!("opsmith was built without the feature that reads {language}")).into())
        }
    }
}

pub(crate) fn linked(sources: &[&Source], options: &ReadOptions) -> Result<Vec<Module>> {
    #[cfg(feature = "glsl")]
    let mut from_glsl = {
        let is_glsl = |source: &Source| options.language_of(source) == Ok(Language::Glsl);
        let (places, stages): (Vec<_>, Vec<&Source>) =
            sources.iter().copied().enumerate().filter(|(_, source)| is_glsl(source)).unzip();
        let modules = if stages.is_empty() { Vec::new() } else { glsl::read(&stages, options)? };
        places.into_iter().zip(modules).peekable()
    };
    #[cfg(not(feature = "glsl"))]
    let mut from_glsl = std::iter::empty::<(usize, Module)>().peekable();
    let read = |(place, source): (usize, &&Source)| match from_glsl.next_if(|(next, _)| *next == place) {
        Some((_, module)) => Ok(module),
        None => Module::read(source, options),
    };
    sources.iter().enumerate().map(read).collect()
}
