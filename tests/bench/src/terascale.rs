//! TeraScale: the ALU groups of tinygrad's kernels beside llc's, and what a pair of shaders takes to compile.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use opsmith::{CompileOptions, Module, ReadOptions, Source};
use opsmith_harness::{Context, files_in, measure, output, root};
use opsmith_isa::terascale::Shader;

use crate::Ratios;

const RUNS: usize = 20;

/// What turns an amdgcn kernel, whose address spaces have been inferred, into the same kernel for LLVM's r600 target.
const TO_R600: [(&str, &str); 6] = [
    ("amdgcn-amd-amdhsa", "r600--"),
    ("amdgcn.workgroup.id", "r600.read.tgid"),
    ("amdgcn.workitem.id", "r600.read.tidig"),
    ("amdgcn.s.barrier", "r600.group.barrier"),
    ("ptr noalias", "ptr addrspace(1) noalias"),
    ("addrspacecast ptr %", "bitcast ptr addrspace(1) %"),
];

/// The file that `opt -O2` and llc make of a kernel. It is empty if they refuse it or crash.
fn llc(context: &Context, source: &Path, name: &str, processor: &str) -> Result<PathBuf> {
    let [mut infer, mut opt, mut llc] = [context.tool("opt-22")?, context.tool("opt-22")?, context.tool("llc-22")?];
    context.cached(format!("{processor}/{name}.elf"), |path| {
        let inferred =
            output(infer.args(["-S", "-passes=amdgpu-promote-kernel-arguments,infer-address-spaces"]).arg(source))?;
        let text = TO_R600.iter().fold(String::from_utf8(inferred)?, |text, (old, new)| text.replace(old, new));
        // r600 has a layout of its own, and no fences.
        let lines = text.lines().filter(|line| !line.starts_with("target datalayout") && !line.starts_with("  fence"));
        let (kernel, cpu) = (context.scratch("kernel.ll"), format!("-mcpu={processor}"));
        fs::write(&kernel, lines.collect::<Vec<_>>().join("\n"))?;
        fs::write(&kernel, output(opt.args(["-O2", "-S", &cpu]).arg(&kernel))?)?;
        llc.args(["-filetype=obj", "-o", "-", &cpu]).arg(kernel).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        Ok(fs::write(path, output(&mut llc).unwrap_or_default())?)
    })
}

/// How many ALU groups a kernel's waves issue on a job.
fn executed(context: &Context, binary: &Path, job: &Path) -> Result<f64> {
    let mut command = context.opsmith()?;
    command.arg("run").arg(binary).arg("--job").arg(job).args(["--stats", "json", "--out"]).arg(context.scratch("out"));
    let stats: serde_json::Value = serde_json::from_slice(&output(&mut command)?)?;
    stats["alu_groups"].as_f64().context("the simulator has not counted ALU groups")
}

pub(crate) fn groups(context: &Context) -> Result<()> {
    let mut sources = files_in(&context.shared("bench/llvm")?)?;
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "ll"));
    let cases = files_in(&context.shared("cases/tinygrad")?)?;
    sources.extend(cases.iter().filter(|case| case.is_dir()).map(|case| case.join("shader.ll")));
    let mut worst: f64 = 0.0;
    for processor in ["cypress", "cayman"] {
        let (target, mut written, mut issued, mut refused) = (processor.parse()?, Vec::new(), Vec::new(), [0, 0]);
        for source in &sources {
            let name = source.iter().skip(source.iter().count() - 2).map(|part| part.to_string_lossy());
            let name = name.collect::<Vec<_>>().join("-");
            let ours = Module::read(&Source::new(&name, fs::read(source)?), &ReadOptions::default())?;
            let ours = ours.into_compiled(&target, &CompileOptions::default()).map(|it| it.bytes).unwrap_or_default();
            fs::write(context.scratch("ours.elf"), ours)?;
            let binaries = [context.scratch("ours.elf"), llc(context, source, &name, processor)?];
            let count =
                |path: &PathBuf| Some(Shader::from_elf(&fs::read(path).ok()?).ok()?.info().ok()?.alu_groups as f64);
            let counts = binaries.each_ref().map(count);
            refused = [0, 1].map(|side| refused[side] + usize::from(counts[side].is_none()));
            let [Some(ours), Some(theirs)] = counts else { continue };
            written.push([ours, theirs]);
            let (job, mut runs) = (source.with_file_name("job.json"), None);
            if job.exists() {
                let ours = executed(context, &binaries[0], &job).with_context(|| format!("{name} on {processor}"))?;
                let theirs = executed(context, &binaries[1], &job);
                let theirs = theirs.inspect_err(|_| println!("  {name}: the simulator refuses llc's code"));
                runs = theirs.ok().map(|theirs| [ours, theirs]);
            }
            issued.extend(runs);
            if context.full {
                let runs = runs.map(|[ours, theirs]| format!("; issued {ours} and {theirs}")).unwrap_or_default();
                println!("  {name:<28}{ours:>6} groups, and llc {theirs:>6}{runs}");
            }
        }
        println!("{processor}: of {} kernels opsmith refuses {} and llc {}", sources.len(), refused[0], refused[1]);
        for (what, pairs) in [("in the code", written), ("issued", issued)] {
            let ratios = Ratios::of(&pairs);
            println!("  ALU groups {what}, over {} kernels: {ratios}", pairs.len());
            ensure!(!pairs.is_empty(), "nothing was compared");
            worst = worst.max(ratios.total).max(ratios.mean);
        }
    }
    ensure!(worst <= 1.1, "our code should have at most 1.1 times llc's ALU groups");
    Ok(())
}

pub(crate) fn time(context: &Context) -> Result<()> {
    let paths = ["knot.vert", "knot.frag"].map(|name| (name, context.scratch(format!("{name}.spv"))));
    let mut sources = Vec::new();
    for (name, path) in &paths {
        output(context.tool("glslang")?.arg("-V").arg(root().join("examples/draw").join(name)).arg("-o").arg(path))?;
        sources.push(Source::new(*name, fs::read(path)?));
    }
    for processor in ["r600", "rv770", "cypress", "cayman"] {
        let (target, mut best) = (processor.parse()?, Duration::MAX);
        for _ in 0..RUNS {
            let start = Instant::now();
            let stages =
                sources.iter().map(|it| Module::read(it, &ReadOptions::default())).collect::<Result<_, _>>()?;
            Module::link(stages, &target, &CompileOptions::default())?;
            best = best.min(start.elapsed());
        }
        let mut command = context.opsmith()?;
        command.args(["compile", "--link", "--target", processor]).args(paths.iter().map(|(_, path)| path));
        let process = measure(command.arg("--out-dir").arg(context.scratch("out")), RUNS)?;
        let [inside, whole] = [best, process.time].map(|time| 1e3 * time.as_secs_f64());
        println!(
            "{processor}: the knot's pair, from SPIR-V to checked files, in {inside:.2} ms; the whole process in {whole:.1} ms and {:.0} MB",
            process.megabytes
        );
        ensure!(inside < 5.0 && process.megabytes < 64.0, "a pair should take under 5 ms and 64 MB");
    }
    Ok(())
}
