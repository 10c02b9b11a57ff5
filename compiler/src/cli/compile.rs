//! `opsmith compile`.

use std::collections::HashMap;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use opsmith::job::Number;
use opsmith::{CompileOptions, Diagnostic, EntryPoint, Module, Target};

use super::console::Console;
use super::files::{self, Contents};
use super::reading::{self, Included};
use super::{Failure, Result, StatsFormat, batch, depfile, parse_target, parse_wave};

const EXAMPLES: &str = "\
Examples:
  opsmith compile blur.comp --target gfx1100 --spec 0=64 -o blur.hsaco
  opsmith compile shaders/*.frag -I include -DSHADOWS --target vulkan1.3 --out-dir build -MD
  opsmith compile kernel.ll --target spirv64 --emit asm -o -";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Options {
    /// SPIR-V (binary or text), GLSL, WGSL, LLVM IR or opsmith's IR
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    /// What to compile for, such as vulkan1.3, spirv64 or gfx1100; `opsmith targets` lists them
    #[arg(long, value_parser = parse_target)]
    target: Target,
    /// The output file; by default it is named after the input, as in a.vert.spv
    #[arg(short, long, value_name = "OUT", conflicts_with = "out_dir")]
    output: Option<PathBuf>,
    /// The folder for outputs that are named after their inputs
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// Take the inputs as the stages of one pipeline
    #[arg(long)]
    link: bool,
    /// For AMD: the vertex and target formats of a graphics pipeline
    #[arg(long, value_name = "FILE")]
    pipeline: Option<PathBuf>,
    /// Compile this entry point only
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Set a specialization constant
    #[arg(long, value_name = "ID=VALUE", value_parser = constant)]
    spec: Vec<(u32, Number)>,
    /// The lanes in a wave: 32 by default from GFX10 on, and always 64 before
    #[arg(long, value_name = "32|64", value_parser = parse_wave)]
    wave: Option<u32>,
    /// The extensions that SPIR-V output may use: +A,-B, all or khr
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    spirv_ext: Option<String>,
    /// -O0 turns optimization off; any other level is the default
    #[arg(short = 'O', value_name = "LEVEL", overrides_with = "level", value_parser = clap::value_parser!(u8).range(..=3))]
    level: Option<u8>,
    /// Keep line information
    #[arg(short = 'g')]
    debug_info: bool,
    /// In SPIR-V kernels, avoid what the SPIRV-LLVM translator cannot read
    #[arg(long)]
    translator_compatibility_mode: bool,
    /// For AMD: a load outside its buffer gives zero, and a store there is dropped
    #[arg(long)]
    robust_buffers: bool,
    /// For AMD: spill rather than use more vector registers than this
    #[arg(long, value_name = "N")]
    max_vgprs: Option<u32>,
    /// For AMD: spill rather than use more scalar registers than this
    #[arg(long, value_name = "N")]
    max_sgprs: Option<u32>,
    /// For AMD: spill rather than run fewer waves on a SIMD than this
    #[arg(long, value_name = "N")]
    min_waves: Option<u32>,
    /// For AMD: prove the register allocation right with a slow, independent checker
    #[arg(long)]
    check_allocation: bool,
    /// What to write
    #[arg(long, value_name = "FORM", default_value = "binary")]
    emit: Emit,
    /// Print one line of figures for each entry point
    #[arg(long, value_name = "FORMAT")]
    stats: Option<StatsFormat>,
    /// How many inputs to compile at once; by default one for each core
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Write OUT.d, a Make rule that lists the included files (also -MD)
    #[arg(long)]
    depfile: bool,
    /// Write that rule to this file (also -MF)
    #[arg(long, value_name = "FILE")]
    depfile_path: Option<PathBuf>,
    /// Give that rule this target (also -MT)
    #[arg(long, value_name = "NAME")]
    depfile_target: Option<PathBuf>,
    #[command(flatten)]
    reading: reading::Options,
}

#[derive(ValueEnum, Clone, Copy, PartialEq, Eq)]
enum Emit {
    Binary,
    Asm,
    Ir,
}

fn constant(text: &str) -> Result<(u32, Number), &'static str> {
    let (id, value) = text.split_once('=').ok_or("expected ID=VALUE")?;
    let id = id.parse().map_err(|_| "the id is not a number")?;
    Ok((id, Number::parse(value).ok_or("the value is not a number, true or false")?))
}

/// An input, and where its result goes.
struct Task<'a> {
    input: &'a Path,
    output: PathBuf,
}

/// What is to be said about a task that went well.
struct Done {
    warnings: Vec<Diagnostic>,
    stats: String,
}

pub(super) fn run(options: &Options, console: &Arc<Console>) -> Result {
    let target = options.target()?;
    let tasks = options.tasks()?;
    if let Some(folder) = &options.out_dir {
        files::create_folder(folder)?;
    }
    let groups: Vec<_> = tasks.chunks(if options.link { tasks.len() } else { 1 }).collect();
    let mut refused = false;
    let work = |group: &&[Task<'_>]| options.compile(group, &target, console);
    batch::run(&groups, options.jobs, console.is_watched(), work, |result| match result {
        Ok(done) => {
            console.report(&done.warnings);
            if tasks.iter().any(|task| files::is_standard_stream(&task.output)) {
                eprint!("{}", done.stats);
                return Ok(());
            }
            // The remaining inputs are still wanted when their figures are not.
            files::print(&done.stats)
                .or_else(|failure| if let Failure::ClosedPipe = failure { Ok(()) } else { Err(failure) })
        }
        Err(Failure::Refused(error)) => {
            console.report(error.diagnostics());
            refused = true;
            Ok(())
        }
        Err(failure) => Err(failure),
    })?;
    if refused { Err(Failure::Reported) } else { Ok(()) }
}

impl Options {
    fn target(&self) -> Result<Target> {
        let mut target = self.target.clone();
        if let Some(lanes) = self.wave {
            target = target.with_wave_size(lanes)?;
        }
        if let Some(list) = &self.spirv_ext {
            target = target.with_spirv_extensions(list).map_err(|error| Failure::usage(super::message_of(&error)))?;
        }
        Ok(target)
    }

    /// Whether all inputs make one file, which is named after the first.
    fn is_one_pipeline(&self) -> bool {
        self.link && self.inputs.len() > 1 && self.emit != Emit::Ir && matches!(self.target, Target::Amd(_))
    }

    fn tasks(&self) -> Result<Vec<Task<'_>>> {
        if self.inputs.len() > 1 && !self.is_one_pipeline() && (self.output.is_some() || self.depfile_path.is_some()) {
            let flag = if self.output.is_some() { "-o" } else { "-MF" };
            let count = self.inputs.len();
            return Err(Failure::usage(format!("{flag} names one file, but there are {count} outputs; use --out-dir")));
        }
        let extension = match (self.emit, &self.target) {
            (Emit::Ir, _) => "ir",
            (Emit::Binary, Target::Amd(_)) if self.link => "elf",
            (Emit::Binary, Target::Amd(_)) => "hsaco",
            (Emit::Asm, Target::Amd(_)) => "s",
            (Emit::Binary, _) => "spv",
            (Emit::Asm, _) => "spvasm",
        };
        let mut tasks = Vec::new();
        let mut taken = HashMap::new();
        for input in &self.inputs {
            let name =
                if files::is_standard_stream(input) { None } else { Some(input.file_name().unwrap_or_default()) };
            let output = match (&self.output, &self.out_dir, name) {
                (Some(output), ..) => output.clone(),
                (None, None, None) => input.clone(),
                (None, folder, name) => {
                    let name = Path::new(name.unwrap_or("stdin".as_ref())).with_added_extension(extension);
                    folder.clone().unwrap_or_default().join(name)
                }
            };
            if let Some(other) = taken.insert(output.clone(), input).filter(|_| !self.is_one_pipeline()) {
                let [other, input, output] = [other, input, &output].map(|path| path.display());
                return Err(Failure::usage(format!("`{other}` and `{input}` would both be written to `{output}`")));
            }
            tasks.push(Task { input, output });
        }
        files::protect(tasks.iter().map(|task| task.input), tasks.iter().map(|task| task.output.as_path()))?;
        Ok(tasks)
    }

    /// Compiles one input, or the stages of one pipeline. Nothing is written unless all of them compile.
    fn compile(&self, tasks: &[Task<'_>], target: &Target, console: &Arc<Console>) -> Result<Done> {
        let sources = tasks.iter().map(|task| console.read(task.input)).collect::<opsmith::Result<Vec<_>>>()?;
        let included = Included::default();
        let mut reading = self.reading.for_library(console, &included)?;
        reading.target = Some(target.clone());
        let mut options = CompileOptions::default();
        options.entry.clone_from(&self.entry);
        options.constants.clone_from(&self.spec);
        options.optimize = self.level != Some(0);
        options.debug_info = self.debug_info;
        let amd = &mut options.amd;
        if let Some(path) = &self.pipeline {
            amd.pipeline = super::draw::read_pipeline(path, console)?;
        }
        (amd.robust_buffers, amd.check_allocation) = (self.robust_buffers, self.check_allocation);
        (amd.max_vgprs, amd.max_sgprs, amd.min_waves) = (self.max_vgprs, self.max_sgprs, self.min_waves);
        options.translator_compatibility = self.translator_compatibility_mode;

        let start = Instant::now();
        let modules = match &sources[..] {
            [source] => vec![Module::read(source, &reading)?],
            sources => Module::read_linked(&sources.iter().map(Arc::as_ref).collect::<Vec<_>>(), &reading)?,
        };
        let reading_time = start.elapsed() / modules.len() as u32;
        let mut done = Done { warnings: Vec::new(), stats: String::new() };
        let mut outputs = Vec::new();
        done.warnings.extend(modules.iter().flat_map(Module::warnings).cloned());
        let mut modules = modules.into_iter();
        while let Some(module) = modules.next() {
            if self.emit == Emit::Ir {
                outputs.push(module.prepare(target, &options)?.to_string().into_bytes());
                continue;
            }
            let (name, start) = (module.name().to_owned(), Instant::now());
            let compiled = match self.is_one_pipeline() {
                true => Module::link([module].into_iter().chain(&mut modules).collect(), target, &options)?,
                false => module.into_compiled(target, &options)?,
            };
            let time = reading_time + start.elapsed();
            if self.stats.is_some() {
                done.stats.extend(compiled.entry_points.iter().map(|entry| stats(&name, entry, time)));
            }
            done.warnings.extend(compiled.warnings.iter().map(|warning| warning.clone().in_file(&name)));
            outputs.push(if self.emit == Emit::Asm { compiled.disassemble()?.into_bytes() } else { compiled.bytes });
        }
        console.accept(&done.warnings)?;
        let included = included.paths();
        for (task, bytes) in tasks.iter().zip(&outputs) {
            if self.depfile || self.depfile_path.is_some() {
                let inputs = tasks.iter().map(|task| task.input).filter(|input| !files::is_standard_stream(input));
                let inputs = inputs.chain(included.iter().map(PathBuf::as_path));
                let rule = depfile::rule(self.depfile_target.as_ref().unwrap_or(&task.output), inputs);
                let path = self.depfile_path.clone().unwrap_or_else(|| task.output.with_added_extension("d"));
                files::write(&path, Contents::Text(&rule))?;
            }
            match self.emit {
                Emit::Binary => files::write(&task.output, Contents::Binary(bytes))?,
                Emit::Asm | Emit::Ir => files::write(&task.output, Contents::Text(&String::from_utf8_lossy(bytes)))?,
            }
        }
        Ok(done)
    }
}

/// One line of JSON. A figure that the target lacks is null.
fn stats(input: &str, entry: &EntryPoint, time: Duration) -> String {
    let resources = entry.resources.as_ref();
    let figures = serde_json::json!({
        "input": input,
        "entry": entry.name,
        "compile_ms": time.as_micros() as f64 / 1000.0,
        "instructions": entry.instructions,
        "code_bytes": entry.code_bytes,
        "vgprs": resources.map(|resources| resources.vgprs),
        "sgprs": resources.map(|resources| resources.sgprs),
        "scratch_bytes": resources.map(|resources| resources.scratch_bytes),
        "lds_bytes": resources.map(|resources| resources.lds_bytes),
        "waves_per_simd": resources.map(|resources| resources.waves_per_simd),
    });
    format!("{figures}\n")
}
