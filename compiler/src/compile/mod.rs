//! From a module to a binary.

mod amd;
mod listing;
mod spirv;
mod stages;
mod terascale;

use opsmith_job::Number;
use opsmith_opt::{Level, Observer, Pass, Unset};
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
    /// Whether to keep line information: in the binary for SPIR-V, and in [`EntryPoint::lines`] for AMD.
    pub debug_info: bool,
    /// Replaces the start of each file's name in that information: the last pair that fits, its first by its second.
    pub prefix_map: Vec<(String, String)>,
    /// Is shown the IR after each pass.
    pub observer: Observer,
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
            prefix_map: Vec::new(),
            observer: Observer::default(),
            translator_compatibility: false,
            amd: Default::default(),
        }
    }
}

impl CompileOptions {
    /// The name under which `file` goes into a binary.
    fn recorded_name(&self, file: &str) -> String {
        let mapped =
            self.prefix_map.iter().rev().find_map(|(old, new)| Some(format!("{new}{}", file.strip_prefix(old)?)));
        mapped.unwrap_or_else(|| file.to_owned())
    }
}

/// A checked binary, and what a runtime needs to know about it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Compiled {
    /// A SPIR-V module, a loadable HSA code object, or the ELF file of a PAL pipeline or of a TeraScale shader.
    pub bytes: Vec<u8>,
    /// What it can start. In a pipeline the vertex shader comes first.
    pub entry_points: Vec<EntryPoint>,
    /// What compiling warned of.
    pub warnings: Vec<Diagnostic>,
}

impl AsRef<[u8]> for Compiled {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// One entry point of a binary.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct EntryPoint {
    /// Its name.
    pub name: String,
    /// The name of the [`Module`] that it came from.
    pub module: String,
    /// The size of its workgroups, if that is fixed.
    pub group_size: Option<[u32; 3]>,
    /// How many instructions it has.
    pub instructions: usize,
    /// On TeraScale, how many groups its ALU operations are packed into.
    pub alu_groups: Option<usize>,
    /// How many bytes its code takes.
    pub code_bytes: usize,
    /// What it takes of an AMD processor.
    pub resources: Option<Resources>,
    /// An AMD kernel's arguments, hidden ones included, with their offsets.
    pub arguments: Vec<opsmith_isa::object::Argument>,
    /// With [`CompileOptions::debug_info`], each place in AMD code at which the line of the source changes.
    pub lines: Vec<SourceLine>,
}

/// The line that a run of machine code came from.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLine {
    /// Where the run starts, in bytes from the entry point.
    pub offset: usize,
    /// The file.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
}

/// What a kernel takes of an AMD processor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Resources {
    /// Vector registers. On TeraScale each has four channels.
    pub vgprs: u32,
    /// Scalar registers.
    pub sgprs: u32,
    /// Private memory, for each lane.
    pub scratch_bytes: u32,
    /// Workgroup memory.
    pub lds_bytes: u32,
    /// The occupancy, as registers, workgroup memory and the workgroup's size together limit it. For TeraScale, as
    /// registers alone do.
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
            Target::TeraScale(processor) => Ok(terascale::compile(&[module], *processor, options)?.remove(0)),
        });
        compiled.map_err(|error| error.in_file(&name))
    }

    /// Compiles the stages of one pipeline, and gives its files: one from GFX6 on, and otherwise one for each of
    /// `stages`, in their order. For machine code the interfaces are matched, and what the fragment shader does not
    /// read is not computed. A lone module may hold both shaders, and then gives TeraScale a file for each.
    ///
    /// ```
    /// # #[cfg(feature = "glsl")] {
    /// use opsmith::{Module, Source};
    ///
    /// let vertex = Source::new("a.vert", "void main() { gl_Position = gl_Vertex; }");
    /// let fragment = Source::new("a.frag", "void main() { gl_FragColor = vec4(1.0); }");
    /// let stages = Module::read_linked(&[&vertex, &fragment], &Default::default())?;
    /// for (target, count) in [("gfx1100", 1), ("r600", 2), ("vulkan1.3", 2)] {
    ///     assert_eq!(Module::link(stages.clone(), &target.parse()?, &Default::default())?.len(), count);
    /// }
    /// # }
    /// # Ok::<(), opsmith::Error>(())
    /// ```
    pub fn link(stages: Vec<Self>, target: &Target, options: &CompileOptions) -> Result<Vec<Compiled>> {
        let prepare = |stages: Vec<Self>| -> Result<Vec<_>> {
            stages.into_iter().map(|stage| stage.prepare(target, options)).collect()
        };
        match target {
            Target::Spirv(_) => stages.into_iter().map(|stage| stage.into_compiled(target, options)).collect(),
            Target::Amd(processor) => Ok(vec![amd::pipeline(prepare(stages)?, *processor, options)?]),
            Target::TeraScale(processor) => {
                terascale::compile(&terascale::split(prepare(stages)?), *processor, options)
            }
        }
    }

    /// The module as the back end for `target` would get it: specialized and optimized.
    pub fn prepare(mut self, target: &Target, options: &CompileOptions) -> Result<Self> {
        self.check_obstacles()?;
        if let Some(entry) = &options.entry {
            self.keep_entry_point(entry)?;
        }
        let (unset, level) = match target {
            Target::Spirv(_) => (Unset::Keep, Level::Portable),
            Target::Amd(_) | Target::TeraScale(_) => (Unset::Freeze, Level::Full),
        };
        options.observer.after(Pass::Read, &self.ir);
        opsmith_opt::specialize(&mut self.ir, &options.constants, unset).map_err(|fault| self.refusal(fault))?;
        options.observer.after(Pass::Specialize, &self.ir);
        let level = if options.optimize { level } else { Level::Minimal };
        opsmith_opt::optimize(&mut self.ir, level).map_err(|fault| self.refusal(fault))?;
        options.observer.after(Pass::Optimize, &self.ir);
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

/// Passes a binary of ours in which its validator found no `problems`.
fn check_output(problems: &[impl std::fmt::Display]) -> Result<()> {
    let report =
        |problem| Diagnostic::error(format!("internal error, please report it: the output is invalid: {problem}"));
    if problems.is_empty() { Ok(()) } else { Err(problems.iter().map(report).collect()) }
}
