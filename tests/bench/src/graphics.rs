//! Compiling a vertex and a fragment shader to a pipeline, and drawing with it.

use std::time::{Duration, Instant};

use anyhow::Result;
use opsmith::{CompileOptions, Module, ReadOptions, Source};
use opsmith_harness::{Context, Measured, measure, root};

const RUNS: usize = 20;

pub(crate) fn run(context: &Context) -> Result<()> {
    let [vertex, fragment] = ["knot.vert", "knot.frag"].map(|name| root().join("examples/draw").join(name));
    let mut spirv = Vec::new();
    for path in [&vertex, &fragment] {
        let (source, stage) = (context.scratch("stage.spv"), path.display().to_string());
        opsmith_harness::output(context.tool("glslang")?.args(["-V", &stage, "-o"]).arg(&source))?;
        spirv.push(Source::new(stage, std::fs::read(source)?));
    }
    for processor in ["gfx600", "gfx900", "gfx1030", "gfx1100", "gfx1200"].into_iter().filter(|it| context.selects(it))
    {
        let (target, mut best) = (processor.parse()?, Duration::MAX);
        for _ in 0..RUNS {
            let start = Instant::now();
            let stages =
                spirv.iter().map(|source| Module::read(source, &ReadOptions::default())).collect::<Result<_, _>>()?;
            Module::link(stages, &target, &CompileOptions::default())?;
            best = best.min(start.elapsed());
        }
        println!(
            "{processor}: the knot's pair, from SPIR-V to a checked pipeline, in {:.2} ms",
            1e3 * best.as_secs_f64()
        );
    }

    let panorama = ["default.vert", "panorama.frag"].map(|name| root().join("tests/draw/images").join(name));
    for (stages, texture, what) in [
        ([vertex, fragment], "tile.png", "the textured knot, with 4 samples"),
        (panorama, "faces.png", "a cube map at every pixel"),
    ] {
        let mut scene: serde_json::Value = serde_json::from_slice(&std::fs::read(stages[1].with_extension("json"))?)?;
        scene["size"] = [512, 512].into();
        std::fs::write(context.scratch("scene.json"), scene.to_string())?;
        std::fs::copy(stages[1].with_file_name(texture), context.scratch(texture))?;
        let mut command = context.opsmith()?;
        command.arg("draw").args(stages).arg("--scene").arg(context.scratch("scene.json"));
        let Measured { time, megabytes } = measure(command.arg("-o").arg(context.scratch("out.png")), 3)?;
        println!("{what}, at 512 by 512, from GLSL to PNG: {:.2} s and {megabytes:.0} MB", time.as_secs_f64());
    }
    Ok(())
}
