//! Graphics pipelines. Each scene must draw what lavapipe drew for `cargo xtask crosscheck draw`, which records that with
//! `BLESS=1`. Each pair in `refused` must be refused as its `.expected` file says.

use std::fs;
use std::path::Path;

use datatest_stable::Result;
use opsmith::job::Scene;
use opsmith::{CompileOptions, Module, ReadOptions, RunOptions, Source};

/// Between them, these have each way of passing vertices and inputs, and of reaching scratch.
const PROCESSORS: [&str; 4] = ["gfx600", "gfx1030", "gfx1100", "gfx1200"];
const TOLERANCE: u8 = 2;

/// The stages beside `path`, or else the default ones.
fn read(path: &Path) -> Result<Vec<Module>> {
    let [vertex, fragment] = ["vert", "frag"].map(|stage| {
        let own = Some(path.with_extension(stage)).filter(|own| own.exists());
        let path = own.unwrap_or_else(|| Path::new("draw/default").with_extension(stage));
        fs::read(&path).map(|text| Source::new(path.file_name().unwrap_or_default().to_string_lossy(), text))
    });
    Ok(Module::read_linked(&[&vertex?, &fragment?], &ReadOptions::default())?)
}

fn link(stages: &[Module], scene: &Scene, processor: &str) -> opsmith::Result<Vec<u8>> {
    let mut options = CompileOptions::default();
    options.amd.pipeline = scene.pipeline.clone().unwrap_or_default();
    Ok(Module::link(stages.to_vec(), &processor.parse()?, &options)?.bytes)
}

fn scene(path: &Path) -> Result<Scene> {
    Ok(Scene::parse(&fs::read_to_string(path)?, |name| fs::read(path.with_file_name(name)))?)
}

fn draws(path: &Path) -> Result<()> {
    let (stages, scene) = (read(path)?, scene(path)?);
    let recorded =
        |part: String| path.with_file_name("lavapipe").join(path.file_name().unwrap_or_default()).with_extension(part);
    for processor in PROCESSORS {
        let drawing = opsmith::draw(&link(&stages, &scene, processor)?, &scene, &RunOptions::default())?;
        assert_eq!(drawing.outcome.warnings, [""; 0], "{processor}");
        assert!(!drawing.pictures.is_empty() || !drawing.outcome.buffers.is_empty(), "{processor} gives nothing");
        for picture in drawing.pictures {
            let file = fs::read(recorded(format!("target{}.png", picture.location)))?;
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
        for (index, bytes) in drawing.outcome.buffers {
            assert_eq!(bytes, fs::read(recorded(format!("arg{index}.bin")))?, "{processor}, buffer {index}");
        }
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
        let pipeline = link(&stages, &scene, processor)?;
        let text = opsmith_isa::dis::disassemble(&pipeline, &Default::default())?;
        let draw = |bytes: &[u8]| {
            opsmith::draw(bytes, &scene, &RunOptions::default()).map(|it| it.pictures).map_err(|it| it.to_string())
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
    { test = is_refused, root = "draw/refused", pattern = r"\.expected$" },
    { test = is_caught, root = "draw", pattern = r"^faults\.txt$" },
}
