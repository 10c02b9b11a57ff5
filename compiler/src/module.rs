//! A program that has been read.

use crate::{Diagnostic, Error, ReadOptions, Result, Source, read};

/// A program that has been read and checked. Compiling does not change it, so threads may share it.
#[derive(Debug, Clone)]
pub struct Module {
    pub(crate) name: String,
    pub(crate) ir: opsmith_ir::Module,
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) hlsl_resources: Vec<crate::hlsl::Resource>,
    /// What lets the module be described, but neither compiled nor run.
    pub(crate) obstacles: Vec<Diagnostic>,
    /// Whether it came through SPIR-V that the user has never seen, so that an offset into that says nothing.
    pub(crate) is_translated: bool,
    /// The lanes that its source was made for, and where that says so.
    pub(crate) wave_size: Option<(u32, opsmith_ir::Position)>,
}

impl Module {
    /// Reads SPIR-V (binary or text), GLSL, WGSL, LLVM IR or opsmith's own IR.
    pub fn read(source: &Source, options: &ReadOptions) -> Result<Self> {
        read::one(source, options).map_err(|error| error.in_file(source.name()))
    }

    /// Reads the stages of one pipeline, and gives a module for each. GLSL's varyings and loose uniforms are matched
    /// by name where they have no numbers.
    pub fn read_linked(sources: &[&Source], options: &ReadOptions) -> Result<Vec<Self>> {
        read::linked(sources, options)
    }

    /// Takes IR that the caller has built or changed, after checking it. Diagnostics call it `name`.
    pub fn from_ir(name: &str, ir: opsmith_ir::Module) -> Result<Self> {
        let module = Self::new(name, ir);
        opsmith_ir::verify(&module.ir).map_err(|fault| module.refusal(fault))?;
        Ok(module)
    }

    pub(crate) fn new(name: &str, ir: opsmith_ir::Module) -> Self {
        Self {
            name: name.to_owned(),
            ir,
            warnings: Vec::new(),
            hlsl_resources: Vec::new(),
            obstacles: Vec::new(),
            is_translated: false,
            wave_size: None,
        }
    }

    /// The name of its source.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What reading it warned of.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// An HLSL shader's resources, with their registers and bindings.
    pub fn hlsl_resources(&self) -> &[crate::hlsl::Resource] {
        &self.hlsl_resources
    }

    pub(crate) fn check_obstacles(&self) -> Result<()> {
        if self.obstacles.is_empty() { Ok(()) } else { Err(self.obstacles.iter().cloned().collect()) }
    }

    /// The program, as it was read.
    pub fn ir(&self) -> &opsmith_ir::Module {
        &self.ir
    }

    /// The program, to be changed and given to [`Self::from_ir`].
    pub fn into_ir(self) -> opsmith_ir::Module {
        self.ir
    }

    /// A stage's refusal of this module.
    pub(crate) fn refusal(&self, diagnostic: opsmith_ir::Diagnostic) -> Error {
        let diagnostic = Diagnostic::from_ir(diagnostic, &self.ir.files).in_file(&self.name);
        if self.is_translated { diagnostic.without_word() } else { diagnostic }.into()
    }
}

/// The text form of the IR, which can be read again.
impl std::fmt::Display for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&opsmith_ir::text::print(&self.ir))
    }
}
