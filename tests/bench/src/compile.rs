//! Compiling ggml's kernels for AMD: time, memory and code, beside Mesa's ACO or an earlier run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result};
use opsmith_harness::{Context, measure, output, root};
use serde_json::Value;

use crate::Ratios;
use crate::plot::{self, Panel};

/// What is measured without `--full`.
const SAMPLE: [&str; 5] = ["add_f32_f32_f32", "rms_norm_f32", "soft_max_f32", "dequant_q4_0", "matmul_f32_f32_fp32.s"];
/// The processors that ACO can be run for here, with its name for each and the wave size.
const FAMILIES: [(&str, &str, &str); 5] = [
    ("gfx600", "tahiti", "64"),
    ("gfx900", "vega10", "64"),
    ("gfx1030", "navi21", "32"),
    ("gfx1100", "navi31", "32"),
    ("gfx1200", "gfx1200", "32"),
];
/// ACO's time is the best of as many.
const RUNS: usize = 3;
/// How many modules come before the one that is timed in a batch.
const WARM_UPS: usize = 8;

/// One compiler's figures for one module, by the names that `compile --stats json` uses.
type Figures = BTreeMap<String, f64>;

fn name(module: &Path) -> String {
    module.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn ours(context: &Context, module: &Path) -> Result<Figures> {
    let mut command = context.opsmith()?;
    command
        .arg("compile")
        .arg(module)
        .args(["--target", &context.target, "--stats", "json", "-o"])
        .arg(context.scratch("out"));
    let mut runs = Vec::new();
    for _ in 0..RUNS {
        let stats: BTreeMap<String, Value> = serde_json::from_slice(&output(&mut command)?)?;
        runs.push(stats.into_iter().filter_map(|(key, value)| Some((key, value.as_f64()?))).collect::<Figures>());
    }
    let mut best = runs.into_iter().min_by(|a, b| a["compile_ms"].total_cmp(&b["compile_ms"])).context("no runs")?;
    best.insert("alone_ms".to_owned(), best["compile_ms"]);
    best.insert("megabytes".to_owned(), measure(&mut command, 0)?.megabytes);
    Ok(best)
}

/// The least `compile_ms` of the module at `place`, in a process that has just compiled some others on the same thread.
fn batch_time(context: &Context, modules: &[PathBuf], place: usize) -> Result<f64> {
    let others = modules.iter().cycle().skip(place + 1).take(WARM_UPS.min(modules.len() - 1));
    let mut command = context.opsmith()?;
    command.args(["compile", "-j1", "--target", &context.target, "--stats", "json", "--out-dir"]);
    command.arg(context.scratch("batch")).args(others).arg(&modules[place]);
    let mut least = f64::MAX;
    for _ in 0..RUNS {
        let lines = output(&mut command)?;
        let stats = serde_json::Deserializer::from_slice(&lines).into_iter::<Value>().last().context("no figures")?;
        least = least.min(stats?["compile_ms"].as_f64().context("no time")?);
    }
    Ok(least)
}

/// ACO's figures, if it can compile the module.
fn aco(context: &Context, module: &Path) -> Result<Option<Figures>> {
    let (_, family, wave) = FAMILIES
        .iter()
        .find(|(processor, ..)| *processor == context.target)
        .context("ACO is not set up for this target")?;
    let done = Command::new(root().join("tools/aco-stats")).args([family, wave]).arg(module).output()?;
    let text = String::from_utf8(done.stdout)?;
    let mut rows = text.lines().map(|line| line.split('\t'));
    let header = rows.next().with_context(|| format!("aco-stats failed: {}", String::from_utf8_lossy(&done.stderr)))?;
    let figure = |(key, value): (&str, &str)| {
        Some((if key == "ms" { "compile_ms" } else { key }.to_owned(), value.parse().ok()?))
    };
    Ok(rows.next().map(|row| header.zip(row).filter_map(figure).collect()))
}

pub(crate) fn run(context: &Context) -> Result<()> {
    let mut modules: Vec<PathBuf> =
        std::fs::read_dir(context.shared("bench/spirv")?)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    modules.retain(|module| module.extension().is_some_and(|it| it == "spv") && context.selects(&name(module)));
    modules.retain(|module| context.full || SAMPLE.contains(&&*name(module)));
    modules.sort();
    let read =
        |path: &PathBuf| Ok::<BTreeMap<String, Figures>, anyhow::Error>(serde_json::from_slice(&std::fs::read(path)?)?);
    let mut earlier = context.compare.as_ref().map(read).transpose()?.unwrap_or_default();
    let peer = if context.aco { "ACO" } else { "the earlier run" };

    println!("{:<52}{:>8}{:>6}{:>8}{:>6}{:>6}{:>8}", context.target, "ms", "MB", "instrs", "VGPRs", "waves", "scratch");
    let (mut all, mut pairs) = (BTreeMap::new(), Vec::new());
    // A machine's speed drifts within seconds, so both compilers are timed module by module.
    for (place, module) in modules.iter().enumerate() {
        let mut figures = ours(context, module)?;
        figures.insert("compile_ms".to_owned(), batch_time(context, &modules, place)?);
        let [ms, megabytes, instructions, vgprs, waves, scratch] =
            ["compile_ms", "megabytes", "instructions", "vgprs", "waves_per_simd", "scratch_bytes"]
                .map(|key| figures[key]);
        print!("{:<52}{ms:>8.2}{megabytes:>6.0}{instructions:>8}{vgprs:>6}{waves:>6}{scratch:>8}", name(module));
        if let Some(other) = if context.aco { aco(context, module)? } else { earlier.remove(&name(module)) } {
            let [ms, instructions, waves] = ["compile_ms", "instructions", "waves_per_simd"].map(|key| other[key]);
            print!("   {peer}:{ms:>8.2} ms{instructions:>7} instrs{waves:>3} waves");
            pairs.push((figures.clone(), other));
        }
        println!();
        all.insert(name(module), figures);
    }
    let total = |key: &str| all.values().map(|figures| figures[key]).sum::<f64>();
    let (most_memory, with_scratch) = (
        all.values().map(|it| it["megabytes"]).fold(0.0, f64::max),
        all.values().filter(|it| it["scratch_bytes"] > 0.0).count(),
    );
    println!(
        "{} modules: {:.1} ms, {} instructions, at most {most_memory:.0} MB, {with_scratch} with scratch",
        all.len(),
        total("compile_ms"),
        total("instructions")
    );
    if !pairs.is_empty() {
        summarize(context, peer, &pairs)?;
    }
    context.save.as_ref().map_or(Ok(()), |path| Ok(std::fs::write(path, serde_json::to_vec_pretty(&all)?)?))
}

fn summarize(context: &Context, peer: &str, pairs: &[(Figures, Figures)]) -> Result<()> {
    let column =
        |own: &str, other: &str| pairs.iter().map(|(ours, theirs)| [ours[own], theirs[other]]).collect::<Vec<_>>();
    let speed =
        |times: &[[f64; 2]]| Ratios::of(&times.iter().map(|&[ours, theirs]| [theirs, ours]).collect::<Vec<_>>());
    let [times, counts] = ["compile_ms", "instructions"].map(|key| column(key, key));
    println!("beside {peer}, on {} modules:", pairs.len());
    println!("  speed: {}", speed(&times));
    if context.aco {
        println!("  speed with a new process for each module: {}", speed(&column("alone_ms", "compile_ms")));
    }
    println!("  instructions: {}", Ratios::of(&counts));
    let reached = pairs.iter().filter(|(ours, theirs)| ours["waves_per_simd"] >= theirs["waves_per_simd"]).count();
    println!("  its occupancy is reached on {reached}");
    let panels = [
        Panel { title: "Compile time in ms", points: times, guides: &[(1.0, "same"), (5.0, "1/5"), (20.0, "1/20")] },
        Panel { title: "Instructions", points: counts, guides: &[(1.0, "same"), (2.0, "1/2")] },
    ];
    context.plot.as_ref().map_or(Ok(()), |path| Ok(std::fs::write(path, plot::svg(peer, &panels))?))
}
