//! The size of the SPIR-V that `compile` writes, and the time of the whole process, beside `spirv-opt -O`.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use opsmith_harness::{Context, output, spirv_samples};
use opsmith_spirv::{Module, words_from_bytes};

/// The instructions in what `command` makes of `input`, and the seconds that it takes.
fn measure(command: &mut Command, input: &Path) -> Result<(f64, f64)> {
    let start = Instant::now();
    let bytes = output(command.arg(input).args(["-o", "-"]))?;
    let seconds = start.elapsed().as_secs_f64();
    Ok((Module::parse(&words_from_bytes(&bytes)?)?.instructions().count() as f64, seconds))
}

pub(crate) fn run(context: &Context) -> Result<()> {
    let samples = spirv_samples(context, 1)?;
    println!(
        "{:<12}{:>8}{:>26}{:>12}{:>14}{:>8}",
        "", "modules", "instructions, geomean", "opsmith s", "spirv-opt s", "ratio"
    );
    for (title, is_workload) in [("bench/spirv", true), ("shaders", false)] {
        let (mut count, mut logarithms, mut times) = (0.0, 0.0, [0.0; 2]);
        for sample in samples.iter().filter(|sample| sample.name.starts_with("spirv_") == is_workload) {
            let ours = measure(context.opsmith()?.args(["compile", "--target", "vulkan1.3"]), &sample.binary)?;
            let flags = ["-O", "--target-env=vulkan1.3", "--scalar-block-layout"];
            match measure(context.tool("spirv-opt")?.args(flags), &sample.binary) {
                Ok(theirs) => {
                    (count, logarithms) = (count + 1.0, logarithms + (ours.0 / theirs.0).ln());
                    times = [times[0] + ours.1, times[1] + theirs.1];
                }
                Err(_) => println!("left out, since spirv-opt fails on it: {}", sample.name),
            }
        }
        let (size, speed) = ((logarithms / count).exp(), times[1] / times[0]);
        println!("{title:<12}{count:>8}{size:>26.3}{:>12.2}{:>14.2}{speed:>8.1}", times[0], times[1]);
    }
    Ok(())
}
