//! `opsmith draw`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use opsmith::job::{Pipeline, Scene};
use opsmith::{CompileOptions, Diagnostic, Language, Module, Picture, RunOptions, Source, Target};

use super::console::Console;
use super::files::{self, Contents};
use super::reading;
use super::{Failure, Result, StatsFormat, parse_target, parse_wave};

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

pub(super) fn read_pipeline(path: &Path, console: &Console) -> Result<Pipeline> {
    let source = console.read(path)?;
    Pipeline::parse(&source.text()).map_err(|error| Failure::from(error).in_file(source.name()))
}

fn read_scene(path: &Path, console: &Console) -> Result<Scene> {
    let (source, folder) = (console.read(path)?, path.parent().unwrap_or(Path::new("")));
    let scene = Scene::parse(&source.text(), |name| std::fs::read(folder.join(name)));
    scene.map_err(|error| Failure::from(error).in_file(source.name()))
}

pub(super) fn run(options: &Options, console: &Arc<Console>) -> Result {
    let sources = options.inputs.iter().map(|path| console.read(path)).collect::<opsmith::Result<Vec<_>>>()?;
    let scene = options.scene.as_ref().map_or_else(|| Ok(Scene::default()), |path| read_scene(path, console))?;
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
    let drawing = opsmith::draw_files(&binaries, &scene, &run)?;
    let mut warnings: Vec<_> = drawing.outcome.warnings.iter().map(Diagnostic::warning).collect();
    if drawing.pictures.is_empty() {
        warnings.push(Diagnostic::warning("the fragment shader writes no colour, so there is no picture"));
    }
    console.warn(&warnings)?;

    let name = |(place, picture): (usize, &Picture)| match place {
        0 => options.output.clone(),
        _ => options.output.with_extension(format!("{}.png", picture.location)),
    };
    let count = if files::is_standard_stream(&options.output) { 1 } else { usize::MAX };
    let paths: Vec<_> = drawing.pictures.iter().enumerate().map(name).take(count).collect();
    let inputs = options.inputs.iter().chain(&options.scene).chain(&options.pipeline);
    files::protect(inputs.map(PathBuf::as_path), paths.iter().map(PathBuf::as_path))?;
    for (path, picture) in paths.iter().zip(&drawing.pictures) {
        write_png(path, picture.size, &picture.pixels)?;
    }
    super::run::deliver(&drawing.outcome, &scene.resources, options.out.as_deref(), options.stats)
}

impl Options {
    fn compile(&self, sources: &[Arc<Source>], scene: &Scene, console: &Arc<Console>) -> Result<Vec<Vec<u8>>> {
        let mut target = self.target.clone().map_or_else(|| "gfx1100".parse(), Ok)?;
        if let Some(lanes) = self.wave {
            target = target.with_wave_size(lanes)?;
        }
        let sources: Vec<_> = sources.iter().map(Arc::as_ref).collect();
        let (stages, _) =
            self.reading.apply(&sources, Some(&target), console, |it| Module::read_linked(&sources, it))?;
        stages.iter().try_for_each(|stage| console.warn(stage.warnings()))?;
        let (mut options, stated) =
            (CompileOptions::default(), self.pipeline.as_ref().map(|path| read_pipeline(path, console)));
        options.amd.pipeline = stated.transpose()?.or_else(|| scene.pipeline.clone()).unwrap_or_default();
        let files = match target {
            Target::TeraScale(_) => Module::link_stages(stages, &target, &options)?,
            _ => vec![Module::link(stages, &target, &options)?],
        };
        Ok(files.into_iter().map(|file| file.bytes).collect())
    }
}

pub(super) fn write_png(path: &Path, [width, height]: [u32; 2], pixels: &[[u8; 4]]) -> Result {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgba);
    let encoded = encoder.write_header().and_then(|mut writer| {
        writer.write_image_data(pixels.as_flattened())?;
        writer.finish()
    });
    encoded.map_err(Diagnostic::error)?;
    files::write(path, Contents::Binary(&bytes))
}
