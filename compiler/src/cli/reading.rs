//! The options of every command that reads source code.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use clap::{Args, ValueEnum};
use opsmith::hlsl::{RegisterClass, Shift};
use opsmith::{Diagnostic, Includer, Language, Module, ReadOptions, Source, Target, ir};

use super::console::Console;
use super::{Failure, Result, guard};

#[derive(Args, Clone)]
#[group(skip)]
#[command(next_help_heading = "Source languages")]
pub(super) struct Options {
    /// The input's language, where its contents and extension do not tell
    #[arg(short = 'x', long, value_name = "LANGUAGE")]
    language: Option<LanguageName>,
    /// GLSL's stage, where the extension does not give it (also -fshader-stage=STAGE)
    #[arg(long)]
    stage: Option<StageName>,
    /// Look for GLSL's includes in this folder too
    #[arg(short = 'I', value_name = "DIR")]
    include_folders: Vec<PathBuf>,
    /// Define a GLSL macro
    #[arg(short = 'D', value_name = "NAME[=TEXT]", value_parser = define)]
    defines: Vec<(String, String)>,
    /// Replace GLSL's #version with one such as 450, 330compatibility or 310es (also -std=VERSION)
    #[arg(long = "std", value_name = "VERSION")]
    glsl_version: Option<String>,
    /// Add SHIFT to HLSL's u registers in SPACE, or in `all`, to make their bindings (also -fvk-u-shift)
    #[arg(long, num_args = 2, value_names = ["SHIFT", "SPACE"], value_parser = number_or_all)]
    fvk_u_shift: Vec<Option<u32>>,
    /// The same for t registers
    #[arg(long, num_args = 2, value_names = ["SHIFT", "SPACE"], value_parser = number_or_all)]
    fvk_t_shift: Vec<Option<u32>>,
    /// The same for b registers
    #[arg(long, num_args = 2, value_names = ["SHIFT", "SPACE"], value_parser = number_or_all)]
    fvk_b_shift: Vec<Option<u32>>,
    /// The same for s registers
    #[arg(long, num_args = 2, value_names = ["SHIFT", "SPACE"], value_parser = number_or_all)]
    fvk_s_shift: Vec<Option<u32>>,
    /// Set HLSL's DXIL validator version
    #[arg(long, value_name = "MAJOR.MINOR")]
    validator_version: Option<ir::Version>,
    /// What the flags of glslc become that change nothing here
    #[arg(long = "as-usual", hide = true)]
    _as_usual: bool,
}

fn number_or_all(text: &str) -> Result<Option<u32>, &'static str> {
    if text == "all" {
        Ok(None)
    } else {
        text.parse().map(Some).map_err(|_| "expected a number, or `all` as the space")
    }
}

#[derive(ValueEnum, Clone, Copy)]
enum LanguageName {
    Glsl,
    Wgsl,
    Llvm,
    Spvasm,
    Ir,
}

#[derive(ValueEnum, Clone, Copy)]
enum StageName {
    #[value(alias = "vertex")]
    Vert,
    #[value(alias = "tesscontrol")]
    Tesc,
    #[value(alias = "tesseval")]
    Tese,
    #[value(alias = "geometry")]
    Geom,
    #[value(alias = "fragment")]
    Frag,
    #[value(alias = "compute")]
    Comp,
    Task,
    Mesh,
    Rgen,
    Rint,
    Rahit,
    Rchit,
    Rmiss,
    Rcall,
}

fn define(text: &str) -> Result<(String, String), &'static str> {
    let (name, replacement) = text.split_once('=').unwrap_or((text, "1"));
    let word = name.split_once('(').filter(|_| name.ends_with(')')).map_or(name, |(word, _)| word);
    let is_identifier =
        word.starts_with(|c: char| !c.is_ascii_digit()) && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_identifier || text.contains(['\n', '\r']) {
        return Err("expected NAME or NAME=TEXT on one line, with a name of letters, digits and `_`");
    }
    Ok((name.to_owned(), replacement.to_owned()))
}

/// Where `failure` comes of giving source code to a command that takes none, says that instead.
pub(super) fn blame_language(failure: Failure, source: &Source) -> Failure {
    match (&failure, source.language()) {
        (Failure::Refused(_), Ok(language @ (Language::Glsl | Language::Wgsl | Language::Llvm | Language::Ir))) => {
            let error = Diagnostic::error(format!("this is {language}, which `opsmith compile` takes"));
            error.with_note("with `--emit asm` it writes assembly").in_file(source.name()).into()
        }
        _ => failure.in_file(source.name()),
    }
}

impl Options {
    fn language(&self) -> Option<Language> {
        self.language.map(|language| match language {
            LanguageName::Glsl => Language::Glsl,
            LanguageName::Wgsl => Language::Wgsl,
            LanguageName::Llvm => Language::Llvm,
            LanguageName::Spvasm => Language::SpirvAssembly,
            LanguageName::Ir => Language::Ir,
        })
    }

    /// What `-x` says, or else what `source` looks like.
    pub(super) fn language_of(&self, source: &Source) -> Option<Language> {
        self.language().or_else(|| source.language().ok())
    }

    /// Reads one source, and reports its warnings.
    pub(super) fn read(&self, source: &Source, target: Option<&Target>, console: &Arc<Console>) -> Result<Module> {
        let (module, _) = self.apply(&[source], target, console, |options| Module::read(source, options))?;
        console.warn(module.warnings())?;
        Ok(module)
    }

    /// Gives `read` the library's options for `sources`. Also gives the files that they included, in order.
    pub(super) fn apply<T>(
        &self,
        sources: &[&Source],
        target: Option<&Target>,
        console: &Arc<Console>,
        read: impl FnOnce(&ReadOptions) -> opsmith::Result<T>,
    ) -> Result<(T, Vec<PathBuf>)> {
        let included = Arc::default();
        let mut options = self.for_library(console.clone(), Arc::clone(&included))?;
        options.target = target.cloned();
        let is_foreign = |source: &&&Source| matches!(options.language_of(source), Ok(Language::Glsl | Language::Wgsl));
        let names: Vec<_> = sources.iter().filter(is_foreign).map(|source| source.name()).collect();
        let bytes = sources.iter().map(|source| source.bytes().len()).sum();
        let result = match names.is_empty() {
            true => read(&options),
            false => guard::watch(console, &names.join(" or "), bytes, || read(&options)),
        };
        Ok((result?, std::mem::take(&mut included.lock().unwrap_or_else(PoisonError::into_inner))))
    }

    fn for_library(&self, console: Arc<Console>, included: Arc<Mutex<Vec<PathBuf>>>) -> Result<ReadOptions> {
        let folders = self.include_folders.clone();
        let mut options = ReadOptions::default();
        options.includer = Some(Includer::new(move |include| {
            let beside = include.relative_to.map(|file| Path::new(file).parent().unwrap_or(Path::new("")));
            let folders = beside.into_iter().chain(folders.iter().map(PathBuf::as_path));
            let path = folders.map(|folder| folder.join(include.name)).find(|path| path.is_file())?;
            let source = console.read(&path).ok()?;
            let mut included = included.lock().unwrap_or_else(PoisonError::into_inner);
            if !included.contains(&path) {
                guard::add_source(source.bytes().len());
                included.push(path);
            }
            Some(Arc::unwrap_or_clone(source))
        }));
        options.defines.clone_from(&self.defines);
        options.glsl_version.clone_from(&self.glsl_version);
        options.language = self.language();
        options.stage = self.stage.map(|stage| match stage {
            StageName::Vert => ir::Stage::Vertex,
            StageName::Tesc => ir::Stage::TessellationControl,
            StageName::Tese => ir::Stage::TessellationEvaluation,
            StageName::Geom => ir::Stage::Geometry,
            StageName::Frag => ir::Stage::Fragment,
            StageName::Comp => ir::Stage::Compute,
            StageName::Task => ir::Stage::Task,
            StageName::Mesh => ir::Stage::Mesh,
            StageName::Rgen => ir::Stage::RayGeneration,
            StageName::Rint => ir::Stage::Intersection,
            StageName::Rahit => ir::Stage::AnyHit,
            StageName::Rchit => ir::Stage::ClosestHit,
            StageName::Rmiss => ir::Stage::Miss,
            StageName::Rcall => ir::Stage::Callable,
        });
        options.validator_version = self.validator_version;
        let shifts = [
            (RegisterClass::UnorderedAccess, &self.fvk_u_shift),
            (RegisterClass::ShaderResource, &self.fvk_t_shift),
            (RegisterClass::ConstantBuffer, &self.fvk_b_shift),
            (RegisterClass::Sampler, &self.fvk_s_shift),
        ];
        for (class, numbers) in shifts {
            for &[by, space] in numbers.as_chunks().0 {
                let by = by.ok_or_else(|| Failure::usage("a shift is a number; only its space may be `all`"))?;
                options.register_shifts.push(Shift { class, space, by });
            }
        }
        Ok(options)
    }
}
