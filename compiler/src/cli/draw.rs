//! `opsmith draw`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use opsmith::job::Scene;
use opsmith::{CompileOptions, Diagnostic, Language, Module, RunOptions, Source, Target};

use super::console::{self, Console};
use super::{Failure, Result, StatsFormat, files, jobs, parse_target, parse_wave, reading};

const EXAMPLES: &str = "\
Examples:
  opsmith draw sky.vert sky.frag -o sky.png
  opsmith draw sky.elf --scene scene.json -o sky.png";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Options {
    /// What `compile --link` wrote, or the sources of a pipeline's two stages
    #[arg(required = true, num_args = 1..=2, value_name = "IN")]
    inputs: Vec<PathBuf>,
    /// The PNG file of the first colour target. The others go beside it: out.1.png for location 1
    #[arg(short, long, value_name = "OUT", default_value = "out.png")]
    output: PathBuf,
    /// The vertices, resources and fixed state; by default one triangle
    #[arg(long, value_name = "FILE")]
    scene: Option<PathBuf>,
    /// The processor that sources are compiled for [default: gfx1100]
    #[arg(long, value_parser = parse_target)]
    target: Option<Target>,
    /// The lanes in its waves
    #[arg(long, value_name = "32|64", value_parser = parse_wave)]
    wave: Option<u32>,
    /// The formats that sources are compiled for, in place of the scene's
    #[arg(long, value_name = "FILE")]
    pipeline: Option<PathBuf>,
    /// Write argN.bin for each of the scene's buffers and images to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Give up when a wave has run so many instructions
    #[arg(long, value_name = "N")]
    step_limit: Option<u64>,
    /// Print how much work was done
    #[arg(long, value_name = "FORMAT")]
    stats: Option<StatsFormat>,
    #[command(flatten)]
    reading: reading::Options,
}

pub(super) fn run(options: &Options, console: &Arc<Console>) -> Result {
    let sources = options.inputs.iter().map(|path| console.read(path)).collect::<opsmith::Result<Vec<_>>>()?;
    let mut inputs: Vec<_> = options.inputs.iter().chain(&options.pipeline).cloned().collect();
    let scene = match &options.scene {
        Some(path) => jobs::read(path, &mut inputs, console, |text, open| Scene::parse(text, open))?,
        None => Scene::default(),
    };
    let binaries = if sources.iter().all(|source| source.language() == Ok(Language::AmdObject)) {
        if options.target.is_some() || options.wave.is_some() || options.pipeline.is_some() {
            return Err(Failure::usage("--target, --wave and --pipeline are for sources; a binary has its own"));
        }
        sources.iter().map(|binary| binary.bytes().to_vec()).collect()
    } else {
        options.compile(&sources, &scene, console)?
    };
    let mut run = RunOptions::default();
    run.step_limit = options.step_limit;
    let drawing = opsmith::draw(&binaries, &scene, &run)?;
    let mut warnings: Vec<_> = drawing.outcome.warnings.iter().map(Diagnostic::warning).collect();
    if drawing.pictures.is_empty() {
        warnings.push(Diagnostic::warning("the fragment shader writes no colour, so there is no picture"));
    }
    console.warn(&warnings)?;

    let is_printed = files::is_standard_stream(&options.output);
    let mut outputs = jobs::results(&drawing.outcome, &scene.resources, options.out.as_deref())?;
    for (place, picture) in drawing.pictures.iter().enumerate().take(if is_printed { 1 } else { usize::MAX }) {
        let path = match place {
            0 => options.output.clone(),
            _ => options.output.with_extension(format!("{}.png", picture.location)),
        };
        outputs.push((path, jobs::png(picture.size, &picture.pixels)?.into()));
    }
    jobs::write(&outputs, &inputs)?;
    match options.stats {
        Some(StatsFormat::Json) if is_printed => console::print(jobs::stats(&drawing.outcome)),
        Some(StatsFormat::Json) => files::print(&jobs::stats(&drawing.outcome))?,
        None => {}
    }
    Ok(())
}

impl Options {
    fn compile(&self, sources: &[Arc<Source>], scene: &Scene, console: &Arc<Console>) -> Result<Vec<Vec<u8>>> {
        let mut target = self.target.clone().map_or_else(|| "gfx1100".parse(), Ok)?;
        if let Target::Spirv(_) = target {
            return Err(Failure::usage(format!("the simulator draws with AMD code, and {target} is no AMD processor")));
        }
        if let Some(lanes) = self.wave {
            target = target.with_wave_size(lanes)?;
        }
        let sources: Vec<_> = sources.iter().map(Arc::as_ref).collect();
        let (stages, _) =
            self.reading.apply(&sources, Some(&target), console, |it| Module::read_linked(&sources, it))?;
        stages.iter().try_for_each(|stage| console.warn(stage.warnings()))?;
        let (mut options, stated) =
            (CompileOptions::default(), self.pipeline.as_ref().map(|path| jobs::read_pipeline(path, console)));
        options.amd.pipeline = stated.transpose()?.or_else(|| scene.pipeline.clone()).unwrap_or_default();
        Ok(Module::link(stages, &target, &options)?.into_iter().map(|file| file.bytes).collect())
    }
}
