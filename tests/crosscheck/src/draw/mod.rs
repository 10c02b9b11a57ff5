//! The scenes in `tests/draw`, against lavapipe's pictures, llc's code and ACO's.

mod aco;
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
use opsmith_job::Scene;

pub(crate) use aco::run as aco;

const PROCESSORS: [&str; 5] = ["gfx600", "gfx900", "gfx1030", "gfx1100", "gfx1200"];
const MORE_PROCESSORS: [&str; 4] = ["gfx700", "gfx803", "gfx1010", "gfx1150"];
/// The most by which any channel of any pixel may differ, out of 255. Buffers must be equal.
const TOLERANCE: u8 = 2;
/// Makes this program give one scene to a Vulkan driver, which only the environment can choose.
const CHILD: &str = "--with-vulkan";

/// Each target's pixels as `targetN`, and each buffer as `argN`.
type Results = BTreeMap<String, Vec<u8>>;

struct Case {
    name: String,
    scene: Scene,
    sources: [PathBuf; 2],
}

impl Case {
    fn read(name: &str) -> Result<Self> {
        let file = |name: &str, extension| root().join("tests/draw").join(name).with_extension(extension);
        let scene = Scene::parse(&fs::read_to_string(file(name, "json"))?, |name| {
            fs::read(root().join("tests/draw").join(name))
        })?;
        let sources = ["vert", "frag"]
            .map(|stage| Some(file(name, stage)).filter(|own| own.exists()).unwrap_or(file("default", stage)));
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
        Ok(Module::link(modules.to_vec(), target, &options)?.bytes)
    }

    fn simulate(&self, pipeline: &[u8]) -> Result<Results> {
        let drawing = opsmith::draw(pipeline, &self.scene, &RunOptions::default())?;
        ensure!(drawing.outcome.warnings.is_empty(), "{:?}", drawing.outcome.warnings);
        let pictures =
            drawing.pictures.into_iter().map(|it| (format!("target{}", it.location), it.pixels.into_flattened()));
        Ok(pictures
            .chain(drawing.outcome.buffers.into_iter().map(|(index, bytes)| (format!("arg{index}"), bytes)))
            .collect())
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

/// The largest difference in any channel.
fn compare(expected: &Results, actual: &Results, width: u32) -> Result<u8> {
    let mut largest = 0;
    for (name, expected) in expected {
        let actual =
            actual.get(name).filter(|it| it.len() == expected.len()).with_context(|| format!("{name} is missing"))?;
        let differences = || expected.iter().zip(actual).map(|(a, b)| a.abs_diff(*b));
        let limit = if name.starts_with("arg") { 0 } else { TOLERANCE };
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

/// Keeps lavapipe's results for the file tests.
fn record(case: &Case, results: &Results) -> Result<()> {
    let folder = root().join("tests/draw/lavapipe");
    fs::create_dir_all(&folder)?;
    for (name, bytes) in results {
        let stem = format!("{}.{name}", case.name);
        if name.starts_with("arg") {
            fs::write(folder.join(stem + ".bin"), bytes)?;
            continue;
        }
        let mut encoder =
            png::Encoder::new(fs::File::create(folder.join(stem + ".png"))?, case.scene.size[0], case.scene.size[1]);
        encoder.set_color(png::ColorType::Rgba);
        encoder.write_header()?.write_image_data(bytes)?;
    }
    Ok(())
}

/// Draws each scene on lavapipe from glslang's SPIR-V and from ours, and on the simulator. `BLESS=1` records the first.
pub(crate) fn lavapipe(context: &Context) -> Result<()> {
    let installed = std::env::home_dir().unwrap_or_default().join(".cache/opsmith-tools/lavapipe/share/vulkan/icd.d");
    let listed = [installed, "/usr/share/vulkan/icd.d".into()].into_iter().flat_map(fs::read_dir).flatten().flatten();
    let driver = listed.map(|entry| entry.path()).find(|path| path.to_string_lossy().contains("lvp_icd"));
    let driver = driver.context("lavapipe is missing: install conda-forge's mesa-lavapipe")?;
    let files = fs::read_dir(root().join("tests/draw"))?.flatten().map(|entry| entry.file_name());
    let mut names: Vec<_> = files
        .filter_map(|file| Some(file.to_str()?.strip_suffix(".json")?.to_owned()))
        .filter(|it| context.selects(it))
        .collect();
    names.sort();
    let mut targets: Vec<Target> = PROCESSORS
        .iter()
        .chain(MORE_PROCESSORS.iter().filter(|_| context.full))
        .map(|it| it.parse())
        .collect::<Result<_, _>>()?;
    for wide in PROCESSORS[2..].iter().filter(|_| context.full) {
        targets.push(wide.parse::<Target>()?.with_wave_size(64)?);
    }

    let check = |name: &String| -> Result<u8> {
        let (case, folder) = (Case::read(name)?, context.scratch(name));
        let modules = case.modules()?;
        let mut command = case.with_vulkan(context, &folder, &case.link(&modules, &targets[0])?)?;
        command.arg(folder.join("results")).env("VK_DRIVER_FILES", &driver).env("VK_ICD_FILENAMES", &driver);
        let mut draw = || -> Result<Results> {
            output(&mut command)?;
            Ok(serde_json::from_slice(&fs::read(folder.join("results"))?)?)
        };
        let expected = draw()?;
        if std::env::var_os("BLESS").is_some_and(|value| value == "1") {
            record(&case, &expected)?;
        }
        for (module, stage) in modules.iter().zip(["vert", "frag"]) {
            fs::write(folder.join(stage), module.compile(&"vulkan1.3".parse()?, &CompileOptions::default())?.bytes)?;
        }
        let mut largest = compare(&expected, &draw()?, case.scene.size[0]).context("our SPIR-V")?;
        for target in &targets {
            let compared =
                case.link(&modules, target).and_then(|it| compare(&expected, &case.simulate(&it)?, case.scene.size[0]));
            largest = largest.max(compared.with_context(|| target.to_string())?);
        }
        Ok(largest)
    };
    let results = parallel(&names, check);
    let failures: Vec<_> =
        names.iter().zip(&results).filter_map(|(name, it)| Some(format!("{name}: {:#}", it.as_ref().err()?))).collect();
    let (agreed, largest) = (names.len() - failures.len(), results.iter().flatten().max().unwrap_or(&0));
    println!(
        "{agreed} of {} scenes agree on {} targets; a channel differs by at most {largest} of 255",
        names.len(),
        targets.len()
    );
    ensure!(failures.is_empty(), "\n{}", failures.join("\n"));
    Ok(())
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
        let largest = compare(&case.simulate(&ours)?, &case.simulate(&theirs).context(name)?, case.scene.size[0])
            .context(name)?;
        println!("{name}: llc's picture differs from ours by at most {largest} of 255");
    }
    Ok(())
}
