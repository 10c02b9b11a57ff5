//! `opsmith compile`: its flags, and what they mean to the library.

mod output;
mod tasks;
mod work;

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use clap::{Args, ValueEnum};
use opsmith::job::Number;
use opsmith::{CompileOptions, Observer, Pass, Target};

use super::batch::{Recovery, Report};
use super::console::Console;
use super::{Failure, Result, StatsFormat, batch, depfile, files, guard, parse_target, parse_wave, reading};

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
    /// The lanes in a wave: 32 by default from GFX10 on, and always 64 on GFX6 to GFX9
    #[arg(long, value_name = "32|64", value_parser = parse_wave)]
    wave: Option<u32>,
    /// The extensions that SPIR-V output may use: +A,-B, all or khr
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    spirv_ext: Vec<String>,
    /// For Vulkan: the version of SPIR-V, such as spv1.4, in place of the one that the target implies
    #[arg(long, value_name = "VERSION")]
    target_spv: Option<String>,
    /// -O0 turns optimization off; any other level is the default
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(..=3))]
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
        if !self.spirv_ext.is_empty() {
            let list = self.spirv_ext.join(",");
            target = target.with_spirv_extensions(&list).map_err(|error| Failure::usage(super::message_of(&error)))?;
        }
        Ok(target)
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
            amd.pipeline = super::jobs::read_pipeline(path, console)?;
        }
        (amd.robust_buffers, amd.check_allocation) = (self.robust_buffers, self.check_allocation);
        (amd.max_vgprs, amd.max_sgprs, amd.min_waves) = (self.max_vgprs, self.max_sgprs, self.min_waves);
        options.translator_compatibility = self.translator_compatibility_mode;
        Ok(options)
    }
}
