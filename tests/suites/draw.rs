//! Graphics pipelines. Each scene and job must give what lavapipe gave for `cargo xtask crosscheck draw`, which records that with
//! `BLESS=1`. Each pair in `refused` must be refused as its `.expected` file says.

use std::fs;
use std::path::{Path, PathBuf};

use datatest_stable::Result;
use opsmith::job::{Job, Numeric, Outcome, Scene};
use opsmith::{CompileOptions, Compiled, Module, ReadOptions, RunOptions, Source};

/// Between them, these have each way of passing vertices and inputs, and of reaching scratch.
const PROCESSORS: [&str; 4] = ["gfx600", "gfx1030", "gfx1100", "gfx1200"];
const TERASCALE: [&str; 4] = ["r600", "rv770", "cypress", "cayman"];
const TOLERANCE: u8 = 2;

/// The stages beside `path`, or else the default ones.
fn read(path: &Path) -> Result<Vec<Module>> {
    let [vertex, fragment] = ["vert", "frag"].map(|stage| {
        let own = Some(path.with_extension(stage)).filter(|own| own.exists());
        let path = own.unwrap_or_else(|| {
            let shared = path.with_file_name("default").with_extension(stage);
            if shared.exists() { shared } else { Path::new("draw/default").with_extension(stage) }
        });
        fs::read(&path).map(|text| Source::new(path.file_name().unwrap_or_default().to_string_lossy(), text))
    });
    Ok(Module::read_linked(&[&vertex?, &fragment?], &ReadOptions::default())?)
}

fn link(stages: &[Module], scene: &Scene, processor: &str) -> opsmith::Result<Vec<Compiled>> {
    let mut options = CompileOptions::default();
    options.amd.pipeline = scene.pipeline.clone().unwrap_or_default();
    Module::link(stages.to_vec(), &processor.parse()?, &options)
}

/// Why a processor must refuse a scene, if a line of the list says so.
fn refusal<'a>(list: &'a str, path: &Path, processor: &str) -> Option<&'a str> {
    list.lines().find_map(|line| {
        let [scene, processors, cause] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] else { return None };
        (path.with_extension("").ends_with(scene) && processors.split(' ').any(|it| it == processor)).then_some(cause)
    })
}

fn scene(path: &Path) -> Result<Scene> {
    Ok(Scene::parse(&fs::read_to_string(path)?, |name| fs::read(path.with_file_name(name)))?)
}

fn recorded(path: &Path, part: String) -> PathBuf {
    path.with_file_name("lavapipe").join(path.file_name().unwrap_or_default()).with_extension(part)
}

/// An argument that has no record is one that lavapipe left alone.
fn check_arguments(path: &Path, job: &Job, outcome: &Outcome, executor: &str) {
    assert_eq!(outcome.warnings, [""; 0], "{executor}");
    for (index, arg) in job.args.iter().enumerate().filter(|(_, arg)| arg.is_result()) {
        let expected = fs::read(recorded(path, format!("arg{index}.bin"))).unwrap_or_else(|_| arg.bytes.clone());
        let is_picture = arg.image().is_some_and(|it| (it.format.numeric(), it.format.bits()) == (Numeric::Unorm, 8));
        let (actual, limit) = (&outcome.buffers[&index], if is_picture { TOLERANCE } else { 0 });
        let first = actual.iter().zip(&expected).position(|(a, b)| a.abs_diff(*b) > limit);
        assert_eq!(
            (actual.len(), first),
            (expected.len(), None),
            "{executor}: the first wrong byte of argument {index}"
        );
    }
}

fn draws(path: &Path) -> Result<()> {
    let (stages, scene) = (read(path)?, scene(&path.with_extension("json"))?);
    let refusals = fs::read_to_string("draw/terascale.txt")?;
    for processor in PROCESSORS.into_iter().chain(TERASCALE) {
        let drawn =
            link(&stages, &scene, processor).and_then(|files| opsmith::draw(&files, &scene, &RunOptions::default()));
        if let Some(cause) = refusal(&refusals, path, processor) {
            let error = drawn.err().ok_or_else(|| format!("{processor} draws it"))?.to_string();
            assert!(error.contains(cause), "{processor}: {error}");
            continue;
        }
        let drawing = drawn?;
        assert!(!drawing.pictures.is_empty() || !drawing.outcome.buffers.is_empty(), "{processor} gives nothing");
        for picture in drawing.pictures {
            let file = fs::read(recorded(path, format!("target{}.png", picture.location)))?;
            let mut expected = vec![[0; 4]; picture.pixels.len()];
            png::Decoder::new(std::io::Cursor::new(file)).read_info()?.next_frame(expected.as_flattened_mut())?;
            for (place, (ours, theirs)) in picture.pixels.iter().zip(expected).enumerate() {
                let is_close = ours.iter().zip(theirs).all(|(a, b)| a.abs_diff(b) <= TOLERANCE);
                assert!(
                    is_close,
                    "{processor}, target {}: pixel {place} is {ours:?}, not {theirs:?}",
                    picture.location
                );
            }
        }
        check_arguments(path, &scene.resources, &drawing.outcome, processor);
    }
    Ok(())
}

fn runs(path: &Path) -> Result<()> {
    let job =
        Job::parse(&fs::read_to_string(path.with_extension("json"))?, |name| fs::read(path.with_file_name(name)))?;
    let module = Module::read(&Source::new(path.to_string_lossy(), fs::read(path)?), &ReadOptions::default())?;
    check_arguments(path, &job, &module.run(&job, &RunOptions::default())?, "the interpreter");
    for processor in PROCESSORS.into_iter().chain(["gfx900"]) {
        let code = module.compile(&processor.parse()?, &CompileOptions::default())?.bytes;
        check_arguments(path, &job, &opsmith::simulate(&code, &job, &RunOptions::default())?, processor);
    }
    Ok(())
}

fn is_refused(path: &Path) -> Result<()> {
    let own = Some(path.with_extension("json")).filter(|own| own.exists());
    let (stages, scene) = (read(path)?, own.map_or(Ok(Scene::default()), |own| scene(&own))?);
    let drawn =
        link(&stages, &scene, "gfx900").and_then(|pipeline| opsmith::draw(&pipeline, &scene, &RunOptions::default()));
    opsmith_tests::expect(path, &format!("{}\n", drawn.err().ok_or("it was drawn")?))
}

/// The disassembly holds everything: it assembles to a pipeline that draws the same. A changed line must be caught.
fn is_caught(path: &Path) -> Result<()> {
    let base = Path::new("draw/intrinsics.json");
    let (stages, scene, mut report) = (read(base)?, scene(base)?, String::new());
    for line in fs::read_to_string(path)?.lines().filter(|line| !line.starts_with('#')) {
        let [processor, old, new] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] else {
            return Err(line.into());
        };
        let pipeline = link(&stages, &scene, processor)?.remove(0).bytes;
        let text = opsmith_isa::dis::disassemble(&pipeline, &Default::default())?;
        let draw = |bytes: &[u8]| {
            opsmith::draw(&[bytes], &scene, &RunOptions::default()).map(|it| it.pictures).map_err(|it| it.to_string())
        };
        let assembled = |text: &str| {
            opsmith_isa::asm::assemble(text, &Default::default()).map(|it| it.bytes).map_err(|it| it.to_string())
        };
        assert_eq!(draw(&assembled(&text)?)?, draw(&pipeline)?);
        let error =
            draw(&assembled(&text.replace(old, new))?).err().ok_or_else(|| format!("`{line}` goes unnoticed"))?;
        // Registers and addresses are the allocator's choice.
        report += &format!("{line}\n    {}\n", error.rsplit(": ").next().unwrap_or_default());
    }
    opsmith_tests::expect(&path.with_extension("expected"), &report)
}

datatest_stable::harness! {
    { test = draws, root = "draw", pattern = r"^[^/]*\.json$" },
    { test = draws, root = "draw/images", pattern = r"\.frag$" },
    { test = runs, root = "draw/images", pattern = r"\.comp$" },
    { test = is_refused, root = "draw/refused", pattern = r"\.expected$" },
    { test = is_caught, root = "draw", pattern = r"^faults\.txt$" },
}
