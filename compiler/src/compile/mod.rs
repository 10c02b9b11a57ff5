//! From a module to a binary.

mod amd;
mod spirv;

use opsmith_job::Number;
use opsmith_opt::{Level, Unset};
use serde::Serialize;

use crate::{Diagnostic, Module, Result, Target};

/// How to compile.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CompileOptions {
    /// The one entry point to compile, or `None` for all.
    pub entry: Option<String>,
    /// Values for specialization constants, by id. Ids that the module lacks are passed over, as in Vulkan.
    pub constants: Vec<(u32, Number)>,
    /// Whether to optimize. On by default.
    pub optimize: bool,
    /// Whether to keep line information.
    pub debug_info: bool,
    /// Whether SPIR-V kernels avoid what the SPIRV-LLVM translator cannot read.
    pub translator_compatibility: bool,
    /// What only AMD targets take: robust buffers, and budgets for registers.
    pub amd: opsmith_to_amd::Options,
}

impl Default for CompileOptions {
    fn default() -> Self {
        Self {
            entry: None,
            constants: Vec::new(),
            optimize: true,
            debug_info: false,
            translator_compatibility: false,
            amd: Default::default(),
        }
    }
}

/// A checked binary, and what a runtime needs to know about it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Compiled {
    /// A SPIR-V module, or a loadable HSA code object.
    pub bytes: Vec<u8>,
    /// What it can start.
    pub entry_points: Vec<EntryPoint>,
    /// What compiling warned of.
    pub warnings: Vec<Diagnostic>,
}

/// One entry point of a binary.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct EntryPoint {
    /// Its name.
    pub name: String,
    /// The size of its workgroups, if that is fixed.
    pub group_size: Option<[u32; 3]>,
    /// How many instructions it has.
    pub instructions: usize,
    /// How many bytes they take.
    pub code_bytes: usize,
    /// What it takes of an AMD processor.
    pub resources: Option<Resources>,
    /// An AMD kernel's arguments, hidden ones included, with their offsets.
    pub arguments: Vec<opsmith_isa::object::Argument>,
}

/// What a kernel takes of an AMD processor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Resources {
    /// Vector registers.
    pub vgprs: u32,
    /// Scalar registers.
    pub sgprs: u32,
    /// Private memory, for each lane.
    pub scratch_bytes: u32,
    /// Workgroup memory.
    pub lds_bytes: u32,
    /// The occupancy, as registers, workgroup memory and the workgroup's size together limit it.
    pub waves_per_simd: u32,
}

impl Module {
    /// Compiles for `target`.
    pub fn compile(&self, target: &Target, options: &CompileOptions) -> Result<Compiled> {
        self.clone().into_compiled(target, options)
    }

    /// Like [`Self::compile`], but saves a copy of a module that is needed only once.
    pub fn into_compiled(self, target: &Target, options: &CompileOptions) -> Result<Compiled> {
        let name = self.name.clone();
        let compiled = self.prepare(target, options).and_then(|module| match target {
            Target::Spirv(target) => spirv::compile(module, target, options),
            Target::Amd(target) => amd::compile(module, *target, options),
        });
        compiled.map_err(|error| error.in_file(&name))
    }

    /// Compiles a vertex and a fragment shader to one PAL pipeline for an AMD processor. Their interfaces are matched,
    /// and what the fragment shader does not read is not computed.
    pub fn link(stages: Vec<Self>, target: &Target, options: &CompileOptions) -> Result<Compiled> {
        let Target::Amd(processor) = target else {
            return Err(
                Diagnostic::error("only AMD processors have pipelines; SPIR-V has a module for each stage").into()
            );
        };
        let stages = stages.into_iter().map(|stage| stage.prepare(target, options)).collect::<Result<_>>()?;
        amd::pipeline(stages, *processor, options)
    }

    /// The module as the back end for `target` would get it: specialized and optimized.
    pub fn prepare(mut self, target: &Target, options: &CompileOptions) -> Result<Self> {
        self.check_obstacles()?;
        if let Some(entry) = &options.entry {
            self.keep_entry_point(entry)?;
        }
        let (unset, level) = match target {
            Target::Spirv(_) => (Unset::Keep, Level::Portable),
            Target::Amd(_) => (Unset::Freeze, Level::Full),
        };
        opsmith_opt::specialize(&mut self.ir, &options.constants, unset)
            .and_then(|()| opsmith_opt::optimize(&mut self.ir, if options.optimize { level } else { Level::Minimal }))
            .map_err(|fault| self.refusal(fault))?;
        Ok(self)
    }

    fn keep_entry_point(&mut self, name: &str) -> Result<()> {
        let entry_points = &mut self.ir.entry_points;
        if entry_points.iter().any(|entry| entry.name == name) {
            entry_points.retain(|entry| entry.name == name);
            return Ok(());
        }
        let names: Vec<_> = entry_points.iter().map(|entry| format!("`{}`", entry.name)).collect();
        let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        let error = Diagnostic::error(format!("there is no entry point `{name}`; the module has {known}"));
        Err(error.in_file(&self.name).into())
    }
}

impl Compiled {
    /// The binary as assembly that assembles to it again.
    pub fn disassemble(&self) -> Result<String> {
        if opsmith_spirv::is_binary(&self.bytes) {
            spirv::disassemble(&self.bytes)
        } else {
            amd::disassemble(&self.bytes)
        }
    }
}
