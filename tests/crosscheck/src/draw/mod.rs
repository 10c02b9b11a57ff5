//! The scenes in `tests/draw`, against lavapipe's pictures, llc's code and ACO's.

mod aco;
mod jobs;
mod variants;
mod vulkan;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use object::{Object as _, ObjectSection as _};
use opsmith::{CompileOptions, Module, ReadOptions, RunOptions, Source, Target};
use opsmith_harness::{Context, output, parallel, root};
use opsmith_isa::object::CodeObject;
use opsmith_isa::{Feature, Processor};
use opsmith_job::{Job, Numeric, Outcome, Scene};

pub(crate) use aco::run as aco;
pub(crate) use jobs::run as jobs;
pub(crate) use variants::run as variants;

const PROCESSORS: [&str; 5] = ["gfx600", "gfx900", "gfx1030", "gfx1100", "gfx1200"];
const MORE_PROCESSORS: [&str; 4] = ["gfx700", "gfx803", "gfx1010", "gfx1150"];
/// The most by which any channel of any pixel may differ, out of 255. So may those of an image of 8-bit fractions.
/// Buffers and other images must be equal.
const TOLERANCE: u8 = 2;
/// Makes this program give one scene to a Vulkan driver, which only the environment can choose.
const CHILD: &str = "--with-vulkan";

/// Each target's pixels as `targetN`, and each buffer or image as `argN`.
type Results = BTreeMap<String, Vec<u8>>;

fn file(name: &str, extension: &str) -> PathBuf {
    root().join("tests/draw").join(name).with_extension(extension)
}

/// The names of the scenes, or of the jobs, which have a compute shader beside them.
fn names(context: &Context, of_jobs: bool) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for folder in ["", "images/"] {
        let files = fs::read_dir(root().join("tests/draw").join(folder))?.flatten().map(|entry| entry.file_name());
        names.extend(files.filter_map(|file| Some(folder.to_owned() + file.to_str()?.strip_suffix(".json")?)));
    }
    names.retain(|name| context.selects(name) && file(name, "comp").exists() == of_jobs);
    names.sort();
    Ok(names)
}

fn targets(context: &Context) -> Result<Vec<Target>> {
    let mut targets: Vec<Target> = PROCESSORS
        .iter()
        .chain(MORE_PROCESSORS.iter().filter(|_| context.full))
        .map(|it| it.parse())
        .collect::<Result<_, _>>()?;
    for wide in PROCESSORS[2..].iter().filter(|_| context.full) {
        targets.push(wide.parse::<Target>()?.with_wave_size(64)?);
    }
    Ok(targets)
}

/// Has a command's Vulkan calls go to lavapipe, with its filters in floats and a level of detail for each lane.
fn use_lavapipe(command: &mut Command) -> Result<&mut Command> {
    let installed = std::env::home_dir().unwrap_or_default().join(".cache/opsmith-tools/lavapipe/share/vulkan/icd.d");
    let listed = [installed, "/usr/share/vulkan/icd.d".into()].into_iter().flat_map(fs::read_dir).flatten().flatten();
    let driver = listed.map(|entry| entry.path()).find(|path| path.to_string_lossy().contains("lvp_icd"));
    let driver = driver.context("lavapipe is missing: install conda-forge's mesa-lavapipe")?;
    command.env("VK_DRIVER_FILES", &driver).env("VK_ICD_FILENAMES", &driver).env("NODEVICE_SELECT", "1");
    Ok(command.env("GALLIVM_PERF", "no_aos_sampling,no_quad_lod").env("MESA_SHADER_CACHE_DISABLE", "true"))
}

/// The results of a run that drew no warning.
fn named(outcome: Outcome) -> Result<Results> {
    ensure!(outcome.warnings.is_empty(), "{:?}", outcome.warnings);
    Ok(outcome.buffers.into_iter().map(|(index, bytes)| (format!("arg{index}"), bytes)).collect())
}

/// Fails with the error of each case that has one.
fn report<T>(names: impl IntoIterator<Item = String>, results: &[Result<T>]) -> Result<()> {
    let describe = |(name, result): (String, &Result<T>)| Some(format!("\n{name}: {:#}", result.as_ref().err()?));
    let failures: String = names.into_iter().zip(results).filter_map(describe).collect();
    ensure!(failures.is_empty(), "{failures}");
    Ok(())
}

struct Case {
    name: String,
    scene: Scene,
    sources: [PathBuf; 2],
}

impl Case {
    fn read(name: &str) -> Result<Self> {
        let path = file(name, "json");
        let scene = Scene::parse(&fs::read_to_string(&path)?, |name| fs::read(path.with_file_name(name)))?;
        let usual = |stage| path.with_file_name("default").with_extension(stage);
        let sources =
            ["vert", "frag"].map(|stage| Some(file(name, stage)).filter(|own| own.exists()).unwrap_or(usual(stage)));
        Ok(Self { name: name.to_owned(), scene, sources })
    }

    fn modules(&self) -> Result<Vec<Module>> {
        let [vertex, fragment] = self
            .sources
            .each_ref()
            .map(|path| fs::read(path).map(|text| Source::new(path.display().to_string(), text)));
        Ok(Module::read_linked(&[&vertex?, &fragment?], &ReadOptions::default())?)
    }

    fn link(&self, modules: &[Module], target: &Target) -> Result<Vec<u8>> {
        let mut options = CompileOptions::default();
        (options.amd.pipeline, options.amd.check_allocation) = (self.scene.pipeline.clone().unwrap_or_default(), true);
        Ok(Module::link(modules.to_vec(), target, &options)?.remove(0).bytes)
    }

    fn simulate(&self, pipeline: &[u8]) -> Result<Results> {
        let drawing = opsmith::draw(&[pipeline], &self.scene, &RunOptions::default())?;
        let pictures =
            drawing.pictures.into_iter().map(|it| (format!("target{}", it.location), it.pixels.into_flattened()));
        Ok(pictures.chain(named(drawing.outcome)?).collect())
    }

    fn compare(&self, expected: &Results, actual: &Results) -> Result<u8> {
        compare(expected, actual, &self.scene.resources, self.scene.size[0])
    }

    /// A command that makes a Vulkan pipeline of the SPIR-V in `folder`, which is glslang's at first.
    fn with_vulkan(&self, context: &Context, folder: &Path, pipeline: &[u8]) -> Result<Command> {
        fs::create_dir_all(folder)?;
        fs::write(folder.join("pipeline"), pipeline)?;
        for (source, stage) in self.sources.iter().zip(["vert", "frag"]) {
            output(
                context
                    .tool("glslang")?
                    .args(["-V", "--target-env", "vulkan1.3", "-o"])
                    .arg(folder.join(stage))
                    .arg(source),
            )?;
        }
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args([CHILD, &self.name])
            .arg(folder)
            .env("NODEVICE_SELECT", "1")
            .env("MESA_SHADER_CACHE_DISABLE", "true");
        Ok(command)
    }
}

/// Does the work of [`Case::with_vulkan`]'s command, if this is one. A last argument names a file for the results.
pub(crate) fn as_child() -> Option<Result<()>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if let [flag, job, spirv] = &arguments[..]
        && flag == jobs::CHILD
    {
        return Some(jobs::as_child(job.as_ref(), spirv.as_ref()));
    }
    let [CHILD, name, folder, ref results @ ..] = arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] else {
        return None;
    };
    let work = || {
        let (case, read) = (Case::read(name)?, |name| fs::read(Path::new(folder).join(name)));
        let defaults =
            CodeObject::read(&read("pipeline")?)?.pipeline()?.and_then(|it| it.interface).unwrap_or_default();
        let modules =
            [opsmith_spirv::words_from_bytes(&read("vert")?)?, opsmith_spirv::words_from_bytes(&read("frag")?)?];
        let vulkan = vulkan::Vulkan::new()?;
        let pipeline = vulkan.pipeline(&modules, &case.scene, &defaults)?;
        results
            .iter()
            .try_for_each(|path| Ok(fs::write(path, serde_json::to_vec(&vulkan.draw(&pipeline, &case.scene)?)?)?))
    };
    Some(work())
}

/// The argument whose result has a name.
fn argument<'a>(job: &'a Job, name: &str) -> Option<&'a opsmith_job::Arg> {
    job.args.get(name.strip_prefix("arg")?.parse::<usize>().ok()?)
}

/// The largest difference in any channel. `width` is that of the targets.
fn compare(expected: &Results, actual: &Results, job: &Job, width: u32) -> Result<u8> {
    let mut largest = 0;
    for (name, expected) in expected {
        let actual =
            actual.get(name).filter(|it| it.len() == expected.len()).with_context(|| format!("{name} is missing"))?;
        let differences = || expected.iter().zip(actual).map(|(a, b)| a.abs_diff(*b));
        let (limit, width) = match argument(job, name).map(|arg| arg.image()) {
            None => (TOLERANCE, width),
            Some(Some(it)) if (it.format.numeric(), it.format.bits()) == (Numeric::Unorm, 8) => (TOLERANCE, it.size[0]),
            Some(_) => (0, u32::MAX),
        };
        if let Some(at) = differences().position(|difference| difference > limit).map(|at| at / 4) {
            let (count, x, y) = (differences().filter(|&it| it > limit).count(), at as u32 % width, at as u32 / width);
            anyhow::bail!(
                "{count} bytes of {name} differ, first at ({x}, {y}): {:?}, not {:?}",
                &actual[4 * at..][..4],
                &expected[4 * at..][..4]
            );
        }
        largest = largest.max(differences().max().unwrap_or(0));
    }
    Ok(largest)
}

/// With `BLESS=1`, keeps lavapipe's pictures of this size, and the arguments that it changed, for the file tests.
fn record(case: &str, results: &Results, job: &Job, [width, height]: [u32; 2]) -> Result<()> {
    for (name, bytes) in results.iter().filter(|_| std::env::var_os("BLESS").is_some_and(|value| value == "1")) {
        let beside = file(case, &format!("{name}.bin"));
        let folder = beside.with_file_name("lavapipe");
        let path = folder.join(beside.file_name().unwrap_or_default());
        fs::create_dir_all(folder)?;
        if let Some(arg) = argument(job, name) {
            (arg.bytes != *bytes).then(|| fs::write(path, bytes)).transpose()?;
            continue;
        }
        let mut encoder = png::Encoder::new(fs::File::create(path.with_extension("png"))?, width, height);
        encoder.set_color(png::ColorType::Rgba);
        encoder.write_header()?.write_image_data(bytes)?;
    }
    Ok(())
}

/// Draws each scene on lavapipe from glslang's SPIR-V and from ours, and on the simulator. `BLESS=1` records the first.
pub(crate) fn lavapipe(context: &Context) -> Result<()> {
    let (names, targets) = (names(context, false)?, targets(context)?);
    let check = |name: &String| -> Result<u8> {
        let (case, folder) = (Case::read(name)?, context.scratch(name));
        let modules = case.modules()?;
        let mut command = case.with_vulkan(context, &folder, &case.link(&modules, &targets[0])?)?;
        use_lavapipe(command.arg(folder.join("results")))?;
        let mut draw = || -> Result<Results> {
            output(&mut command)?;
            Ok(serde_json::from_slice(&fs::read(folder.join("results"))?)?)
        };
        let expected = draw()?;
        record(name, &expected, &case.scene.resources, case.scene.size)?;
        for (module, stage) in modules.iter().zip(["vert", "frag"]) {
            fs::write(folder.join(stage), module.compile(&"vulkan1.3".parse()?, &CompileOptions::default())?.bytes)?;
        }
        let mut largest = case.compare(&expected, &draw()?).context("our SPIR-V")?;
        for target in &targets {
            let compared = case.link(&modules, target).and_then(|it| case.compare(&expected, &case.simulate(&it)?));
            largest = largest.max(compared.with_context(|| target.to_string())?);
        }
        Ok(largest)
    };
    let results = parallel(&names, check);
    let (agreed, largest) = (results.iter().flatten().count(), results.iter().flatten().max().unwrap_or(&0));
    println!(
        "{agreed} of {} scenes agree on {} targets; a channel differs by at most {largest} of 255",
        names.len(),
        targets.len()
    );
    report(names, &results)
}

/// Has llc compile both stages of one scene from intrinsics, and add its own settings to our metadata.
pub(crate) fn llc(context: &Context) -> Result<()> {
    let case = Case::read("intrinsics")?;
    let modules = case.modules()?;
    for name in PROCESSORS {
        let (ours, processor) = (case.link(&modules, &name.parse()?)?, Processor::from_name(name).context(name)?);
        let ring = processor.has(Feature::PrimitiveShaders);
        let kept =
            [("[ring]", ring), ("[!ring]", !ring), ("[nine]", ring && !processor.has(Feature::PackedPrimitiveInputs))];
        let keep = |line: &'static str| {
            kept.iter()
                .find(|(mark, _)| line.starts_with(mark))
                .map_or(Some(line), |(mark, on)| on.then(|| &line[mark.len()..]))
        };
        let text: Vec<_> = include_str!("intrinsics.ll").lines().filter_map(keep).collect();
        let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&ours[..])?;
        let note = file.section_by_name(".note").context("the pipeline has no note")?.data()?;
        let size = u32::from_le_bytes(note[4..8].try_into()?) as usize;
        let metadata: String = note[20..][..size].iter().map(|byte| format!("\\{byte:02X}")).collect();
        let source = context.scratch("pair.ll");
        fs::write(&source, format!("{}\n!0 = !{{!\"{metadata}\"}}\n", text.join("\n")))?;
        let theirs = output(
            context
                .tool("llc-22")?
                .args(["-mtriple=amdgcn-amd-amdpal", "-filetype=obj", "-o", "-", &format!("-mcpu={name}")])
                .arg(source),
        )?;
        let largest = case.compare(&case.simulate(&ours)?, &case.simulate(&theirs).context(name)?).context(name)?;
        println!("{name}: llc's picture differs from ours by at most {largest} of 255");
    }
    Ok(())
}
