//! tinygrad's kernels beside LLVM: the time of the whole processes, and what the code costs on our simulator.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use opsmith_harness::{Context, files_in, measure, output};
use serde_json::Value;

use crate::Ratios;

const RUNS: usize = 3;

/// The commands that compile `source`, each with its output: ours, and LLVM's two.
fn commands(context: &Context, source: &Path) -> Result<[Command; 3]> {
    let processor = format!("-mcpu={}", context.target);
    let [mut ours, mut opt, mut llc] = [context.opsmith()?, context.tool("opt-22")?, context.tool("llc-22")?];
    ours.arg("compile").arg(source).args(["--target", &context.target, "-o"]).arg(context.scratch("ours"));
    opt.args(["-O2", &processor]).arg(source).arg("-o").arg(context.scratch("optimized.bc"));
    llc.args(["-filetype=obj", &processor])
        .arg(context.scratch("optimized.bc"))
        .arg("-o")
        .arg(context.scratch("theirs"));
    Ok([ours, opt, llc])
}

pub(crate) fn time(context: &Context) -> Result<()> {
    let mut times = Vec::new();
    for source in files_in(&context.shared("bench/llvm")?)? {
        if source.extension().is_some_and(|extension| extension == "ll") {
            let mut each = [0.0; 3];
            for (ms, mut command) in each.iter_mut().zip(commands(context, &source)?) {
                *ms = measure(&mut command, RUNS)?.time.as_secs_f64() * 1e3;
            }
            times.push([each[1] + each[2], each[0]]);
        }
    }
    let (speed, [theirs, ours]) = (Ratios::of(&times), [0, 1].map(|side| times.iter().map(|it| it[side]).sum::<f64>()));
    println!("{} modules: opsmith {ours:.0} ms, opt -O2 and llc {theirs:.0} ms; speed: {speed}", times.len());
    ensure!(speed.total >= 20.0, "compiling should be at least 20 times as fast as opt and llc");
    Ok(())
}

pub(crate) fn code(context: &Context) -> Result<()> {
    let (mut instructions, mut cycles) = (Vec::new(), Vec::new());
    println!("{:<16}{:>14}{:>10}{:>10}{:>10}", "", "instructions", "LLVM's", "cycles", "LLVM's");
    for case in files_in(&context.shared("cases/tinygrad")?)?.iter().filter(|path| path.is_dir()) {
        commands(context, &case.join("shader.ll"))?.iter_mut().try_for_each(|command| output(command).map(drop))?;
        let run = |binary| -> Result<Value> {
            let mut command = context.opsmith()?;
            command.arg("run").arg(context.scratch(binary)).arg("--job").arg(case.join("job.json"));
            Ok(serde_json::from_slice(&output(
                command.args(["--stats", "json", "--out"]).arg(context.scratch("out")),
            )?)?)
        };
        let stats = [run("ours")?, run("theirs")?];
        let [executed, taken] =
            ["instructions", "cycles"].map(|key| stats.each_ref().map(|stats| stats[key].as_f64().unwrap_or(f64::NAN)));
        let name = case.file_name().unwrap_or_default().display().to_string();
        println!("{name:<16}{:>14}{:>10}{:>10}{:>10}", executed[0], executed[1], taken[0], taken[1]);
        instructions.push(executed);
        cycles.push(taken);
    }
    let [instructions, cycles] = [instructions, cycles].map(|pairs| Ratios::of(&pairs));
    println!("executed instructions: {instructions}\nestimated cycles: {cycles}");
    let figures = [instructions.total, instructions.mean, cycles.total, cycles.mean];
    ensure!(figures.iter().all(|&ratio| ratio <= 1.1), "our code should cost at most 1.1 times LLVM's");
    Ok(())
}
