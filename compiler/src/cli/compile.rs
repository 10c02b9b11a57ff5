//! `opsmith compile`.

use std::collections::HashMap;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use opsmith::job::Number;
use opsmith::{CompileOptions, Compiled, EntryPoint, Language, Module, Observer, Pass, Source, Target};

use super::batch::{Recovery, Report};
use super::console::Console;
use super::files::{self, Contents};
use super::{Failure, Result, StatsFormat, batch, depfile, guard, parse_target, parse_wave, reading};

const EXAMPLES: &str = "\
Examples:
  opsmith compile blur.comp --target gfx1100 --spec 0=64 -o blur.hsaco
  opsmith compile shaders/*.frag -I include -DSHADOWS --target vulkan1.3 --out-dir build -MD
  opsmith compile kernel.ll --target spirv64 --emit asm -o -
  opsmith compile blur.comp --target gfx1100 --emit asm -g -o -
  opsmith compile blur.comp --target gfx900 --print-after lower -o blur.hsaco";

#[derive(Args, Clone)]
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
    /// For Vulkan: the version of SPIR-V, such as spv1.4, in place of the one that the target implies
    #[arg(long, value_name = "VERSION")]
    target_spv: Option<String>,
    /// -O0 turns optimization off; any other level is the default
    #[arg(short = 'O', value_name = "LEVEL", overrides_with = "level", value_parser = clap::value_parser!(u8).range(..=3))]
    level: Option<u8>,
    /// Keep line information, and with --emit asm show the source beside the code
    #[arg(short = 'g')]
    debug_info: bool,
    /// In that information, start with NEW the names that start with OLD (also -ffile-prefix-map)
    #[arg(long, value_name = "OLD=NEW", value_parser = prefix)]
    prefix_map: Vec<(String, String)>,
    /// Print the IR after these passes, to standard error
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    print_after: Vec<PassName>,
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
    #[command(flatten)]
    depfile: depfile::Options,
    #[command(flatten)]
    reading: reading::Options,
}

#[derive(ValueEnum, Clone, Copy, PartialEq, Eq)]
enum Emit {
    /// A SPIR-V module or a code object
    Binary,
    /// Assembly (also -S)
    Asm,
    /// The IR, after optimization
    Ir,
    /// The binary's 32-bit words, with commas between (also -mfmt=num)
    Num,
    /// The same in braces, as an initializer for C (also -mfmt=c)
    C,
    /// GLSL with its includes and macros expanded (also -E)
    Preprocessed,
    /// Only the Make rule (also -M)
    Dependencies,
}

#[derive(ValueEnum, Clone, Copy, PartialEq, Eq)]
enum PassName {
    Read,
    Specialize,
    Optimize,
    Lower,
    All,
}

fn prefix(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(old, new)| (old.to_owned(), new.to_owned())).ok_or("expected OLD=NEW")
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

pub(super) fn run(options: &Options, recovery: Recovery, console: &Arc<Console>) -> Result {
    let alone = recovery.only.and_then(|index| options.inputs.get(index));
    let alone = alone.map(|input| Options { inputs: vec![input.clone()], ..options.clone() });
    let options = alone.as_ref().unwrap_or(options);
    let (target, tasks) = (options.target()?, options.tasks()?);
    if let Some(folder) = &options.out_dir {
        files::create_folder(folder)?;
    }
    let groups: Vec<_> = tasks.chunks(if options.link { tasks.len() } else { 1 }).collect();
    // A stream cannot be read a second time.
    let is_stream =
        |input: &PathBuf| files::is_standard_stream(input) || input.metadata().is_ok_and(|it| !it.is_file());
    if groups.len() > 1 && !options.inputs.iter().any(is_stream) {
        guard::allow_restart();
    }
    batch::run(recovery.resume.unwrap_or_default(), groups.len(), options.jobs, console, |index| {
        if recovery.resume.is_some() {
            return Ok(batch::isolated(index, groups[index][0].input, console));
        }
        let (mut report, log) = (Report::default(), Arc::default());
        let result = options.compile(groups[index], &target, console, options.observer(&log), &mut report);
        report.log.insert_str(0, &log.lock().unwrap_or_else(PoisonError::into_inner));
        match result {
            Err(Failure::Refused(error)) => Ok(Report {
                is_refused: true,
                diagnostics: error.diagnostics().to_vec(),
                printed: String::new(),
                ..report
            }),
            result => result.map(|()| report),
        }
    })
}

impl Options {
    fn target(&self) -> Result<Target> {
        let mut target = self.target.clone();
        if let Some(version) = &self.target_spv {
            let triple = format!("spirv{}-unknown-{target}", version.trim_start_matches("spv"));
            if !target.to_string().starts_with("vulkan") {
                return Err(Failure::usage(format!("--target-spv goes with a Vulkan target, and {target} is none")));
            }
            target = parse_target(&triple).map_err(Failure::Usage)?;
        }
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
        let is_code = matches!(self.emit, Emit::Binary | Emit::Asm | Emit::Num | Emit::C);
        self.link && self.inputs.len() > 1 && is_code && matches!(self.target, Target::Amd(_))
    }

    fn tasks(&self) -> Result<Vec<Task<'_>>> {
        if self.inputs.len() > 1
            && !self.is_one_pipeline()
            && (self.output.is_some() || self.depfile.depfile_path.is_some())
        {
            let flag = if self.output.is_some() { "-o" } else { "-MF" };
            let count = self.inputs.len();
            return Err(Failure::usage(format!("{flag} names one file, but there are {count} outputs; use --out-dir")));
        }
        let extension = match (self.emit, &self.target) {
            (Emit::Ir, _) => "ir",
            (Emit::Preprocessed, _) => "glsl",
            (Emit::Num | Emit::C, _) => "inc",
            (Emit::Asm, Target::Amd(_) | Target::TeraScale(_)) => "s",
            (Emit::Asm, _) => "spvasm",
            (_, Target::TeraScale(_)) => "elf",
            (_, Target::Amd(_)) if self.link => "elf",
            (_, Target::Amd(_)) => "hsaco",
            _ => "spv",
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
            if files::is_standard_stream(&output) && self.depfile.follows_output() {
                return Err(Failure::usage("-MD names its file after the output, which has no name; add -MF FILE"));
            }
            tasks.push(Task { input, output });
        }
        files::protect(tasks.iter().map(|task| task.input), tasks.iter().map(|task| task.output.as_path()))?;
        Ok(tasks)
    }

    /// Writes the IR that `--print-after` asks for to `log`.
    fn observer(&self, log: &Arc<Mutex<String>>) -> Observer {
        let (wanted, log) = (self.print_after.clone(), log.clone());
        Observer::new(move |pass, ir| {
            let name = match pass {
                Pass::Read => PassName::Read,
                Pass::Specialize => PassName::Specialize,
                Pass::Optimize => PassName::Optimize,
                _ => PassName::Lower,
            };
            if wanted.contains(&name) || wanted.contains(&PassName::All) {
                let text =
                    format!("; After {}\n{}\n", format!("{pass:?}").to_lowercase(), opsmith::ir::text::print(ir));
                log.lock().unwrap_or_else(PoisonError::into_inner).push_str(&text);
            }
        })
    }

    fn for_library(&self, console: &Console) -> Result<CompileOptions> {
        let mut options = CompileOptions::default();
        options.entry.clone_from(&self.entry);
        options.constants.clone_from(&self.spec);
        options.optimize = self.level != Some(0);
        options.debug_info = self.debug_info;
        options.prefix_map.clone_from(&self.prefix_map);
        let amd = &mut options.amd;
        if let Some(path) = &self.pipeline {
            amd.pipeline = super::draw::read_pipeline(path, console)?;
        }
        (amd.robust_buffers, amd.check_allocation) = (self.robust_buffers, self.check_allocation);
        (amd.max_vgprs, amd.max_sgprs, amd.min_waves) = (self.max_vgprs, self.max_sgprs, self.min_waves);
        options.translator_compatibility = self.translator_compatibility_mode;
        Ok(options)
    }

    /// Compiles one input, or the stages of one pipeline. Nothing is written unless all of them compile.
    fn compile(
        &self,
        tasks: &[Task<'_>],
        target: &Target,
        console: &Arc<Console>,
        observer: Observer,
        report: &mut Report,
    ) -> Result {
        let sources = tasks.iter().map(|task| console.read(task.input)).collect::<opsmith::Result<Vec<_>>>()?;
        let sources: Vec<_> = sources.iter().map(Arc::as_ref).collect();
        if let Emit::Preprocessed | Emit::Dependencies = self.emit {
            return tasks
                .iter()
                .zip(sources)
                .try_for_each(|(task, source)| self.preprocess(task, source, target, console, report));
        }
        let mut options = self.for_library(console)?;
        options.observer = observer;

        let start = Instant::now();
        let (modules, included) = self.reading.apply(&sources, Some(target), console, |reading| match sources[..] {
            [source] => Ok(vec![Module::read(source, reading)?]),
            _ => Module::read_linked(&sources, reading),
        })?;
        let reading_time = start.elapsed() / modules.len() as u32;
        let (mut outputs, mut figures) = (Vec::new(), String::new());
        report.diagnostics.extend(modules.iter().flat_map(Module::warnings).cloned());
        let mut modules = modules.into_iter();
        while let Some(module) = modules.next() {
            if self.emit == Emit::Ir {
                outputs.push(module.prepare(target, &options)?.to_string().into_bytes());
                continue;
            }
            let is_linked = self.is_one_pipeline() || self.link && matches!(target, Target::TeraScale(_));
            let mut stages = vec![module];
            if is_linked {
                stages.extend(&mut modules);
            }
            let (names, start): (Vec<_>, _) =
                (stages.iter().map(|stage| stage.name().to_owned()).collect(), Instant::now());
            let files = match target {
                Target::TeraScale(_) => Module::link_stages(stages, target, &options)?,
                _ if is_linked => vec![Module::link(stages, target, &options)?],
                _ => vec![stages.remove(0).into_compiled(target, &options)?],
            };
            let time = reading_time + start.elapsed() / files.len() as u32;
            for (name, compiled) in names.iter().zip(files) {
                if self.stats.is_some() {
                    figures.extend(compiled.entry_points.iter().map(|entry| stats(name, entry, time)));
                }
                report.diagnostics.extend(compiled.warnings.iter().map(|warning| warning.clone().in_file(name)));
                outputs.push(self.render(compiled, console)?);
            }
        }
        console.accept(&report.diagnostics)?;
        let is_printed = tasks.iter().any(|task| files::is_standard_stream(&task.output));
        *(if is_printed { &mut report.log } else { &mut report.printed }) = figures;
        let inputs = self.dependencies(tasks);
        tasks.iter().zip(&outputs).try_for_each(|(task, bytes)| self.write(&task.output, bytes, &inputs, &included))
    }

    /// Does `-E` or `-M`, which print unless they are told where to write.
    fn preprocess(
        &self,
        task: &Task<'_>,
        source: &Source,
        target: &Target,
        console: &Arc<Console>,
        report: &mut Report,
    ) -> Result {
        let (mut text, included) = self.reading.apply(&[source], Some(target), console, |reading| {
            let includes_nothing = self.emit == Emit::Dependencies && reading.language_of(source)? != Language::Glsl;
            if includes_nothing { Ok(String::new()) } else { opsmith::preprocess(source, reading) }
        })?;
        let inputs = self.dependencies(std::slice::from_ref(task));
        if self.emit == Emit::Dependencies {
            text = self.depfile.rule(&task.output, &inputs, &included);
            // As with glslc, the output is what the rule is about, and -MF says where the rule goes.
            if let Some(path) = self.depfile.path(&task.output) {
                files::protect(inputs.iter().copied().chain(included.iter().map(PathBuf::as_path)), [path.as_path()])?;
                return files::write(&path, Contents::Text(&text));
            }
        } else if self.output.is_some() || self.out_dir.is_some() {
            return self.write(&task.output, text.as_bytes(), &inputs, &included);
        }
        report.printed += &text;
        Ok(())
    }

    /// The files that the command line names for these tasks to read.
    fn dependencies<'a>(&'a self, tasks: &[Task<'a>]) -> Vec<&'a Path> {
        let named = tasks.iter().map(|task| task.input).chain(self.pipeline.as_deref());
        named.filter(|input| !files::is_standard_stream(input)).collect()
    }

    fn render(&self, compiled: Compiled, console: &Console) -> Result<Vec<u8>> {
        let text_of = |recorded: &str| {
            let originals = self
                .prefix_map
                .iter()
                .rev()
                .filter_map(|(old, new)| Some(format!("{old}{}", recorded.strip_prefix(new)?)));
            originals.chain([recorded.to_owned()]).find_map(|name| console.text_of(&name))
        };
        Ok(match self.emit {
            Emit::Asm => compiled.disassemble_with_source(text_of)?.into_bytes(),
            Emit::Num => format!("{}\n", words(compiled.bytes)).into_bytes(),
            Emit::C => format!("{{{}}}\n", words(compiled.bytes)).into_bytes(),
            _ => compiled.bytes,
        })
    }

    /// Writes one output, after its depfile: a build that is cut short between the two then makes it again.
    fn write(&self, output: &Path, bytes: &[u8], inputs: &[&Path], included: &[PathBuf]) -> Result {
        let depfile = self.depfile.path(output);
        let all = inputs.iter().copied().chain(included.iter().map(PathBuf::as_path));
        files::protect(all, [output].into_iter().chain(depfile.as_deref()))?;
        if let Some(path) = depfile {
            files::write(&path, Contents::Text(&self.depfile.rule(output, inputs, included)))?;
        }
        match self.emit {
            Emit::Binary => files::write(output, Contents::Binary(bytes)),
            _ => files::write(output, Contents::Text(&String::from_utf8_lossy(bytes))),
        }
    }
}

/// Little-endian words in hexadecimal, four to a line.
fn words(mut bytes: Vec<u8>) -> String {
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| format!("{:#010x}", u32::from_le_bytes(word))).collect();
    words.chunks(4).map(|line| line.join(",")).collect::<Vec<_>>().join(",\n")
}

/// One line of JSON. A figure that the target lacks is null.
fn stats(input: &str, entry: &EntryPoint, time: Duration) -> String {
    let resources = entry.resources.as_ref();
    let mut figures = serde_json::json!({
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
    if let Some(groups) = entry.alu_groups {
        figures["alu_groups"] = groups.into();
    }
    format!("{figures}\n")
}
