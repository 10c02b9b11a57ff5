//! Whole processes on a shader of a few lines, which is what a build pays for each of its files.

use std::process::Command;

use anyhow::Result;
use opsmith_harness::{Context, measure, root};

const RUNS: usize = 12;

pub(crate) fn run(context: &Context) -> Result<()> {
    let (glsl, spirv, out) = (root().join("examples/saxpy.comp"), context.scratch("in.spv"), context.scratch("out"));
    let show = |what: &str, command: &mut Command| {
        measure(command, RUNS).map(|measured| println!("{what:30} {:6.2} ms", 1e3 * measured.time.as_secs_f64()))
    };
    show("glslang, GLSL to SPIR-V", context.tool("glslang")?.arg("-V").arg(&glsl).arg("-o").arg(&spirv))?;
    for (what, input, target) in [
        ("opsmith, GLSL to SPIR-V", &glsl, "vulkan1.0"),
        ("opsmith, GLSL to gfx1100", &glsl, "gfx1100"),
        ("opsmith, SPIR-V to gfx1100", &spirv, "gfx1100"),
    ] {
        show(what, context.opsmith()?.args(["compile", "--target", target, "-o"]).args([&out, input]))?;
    }
    show("opsmith --version", context.opsmith()?.arg("--version"))
}
