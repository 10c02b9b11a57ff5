//! The shared vertex, fragment and compute shaders and the WGSL workloads, compiled for each generation.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use opsmith::{CompileOptions, Module, Source, Target};
use opsmith_harness::{Context, files_in, output, parallel};

const PROCESSORS: [&str; 5] = ["gfx600", "gfx900", "gfx1030", "gfx1100", "gfx1200"];
const MORE_PROCESSORS: [&str; 4] = ["gfx700", "gfx803", "gfx1010", "gfx1150"];
/// llvm-objdump has no decoder for these.
const UNDECODED: [&str; 2] = ["gfx600", "gfx700"];
const LEAST_PERCENT: usize = 95;

/// Whether a source needs another vendor's extension, ray queries or cooperative matrices.
fn is_out_of_scope(text: &str) -> bool {
    let names_vendor = |vendor| ["GL", "SPV"].iter().any(|api| text.contains(&format!("{api}_{vendor}_")));
    ["NV", "ARM", "QCOM", "INTEL"].into_iter().any(names_vendor)
        || ["_ray_query", "_cooperative_matrix"].iter().any(|name| text.contains(name))
}

/// For each processor, the binary or the refusal.
fn compile(path: &Path, targets: &[Target]) -> Result<Vec<Result<Vec<u8>, String>>> {
    let module = Module::read(&Source::new(path.display().to_string(), fs::read(path)?), &Default::default());
    let mut options = CompileOptions::default();
    options.amd.check_allocation = true;
    let first_message = |error: &opsmith::Error| error.diagnostics()[0].message.clone();
    let for_target = |target| {
        let compiled = module.as_ref().map_err(first_message)?.compile(target, &options);
        compiled.map(|it| it.bytes).map_err(|error| first_message(&error))
    };
    Ok(targets.iter().map(for_target).collect())
}

/// Gives how many instructions llvm-objdump decodes in `files`, and fails if it cannot decode one.
fn decode(context: &Context, processor: &str, files: &[PathBuf]) -> Result<usize> {
    let listing = output(context.tool("llvm-objdump-22")?.args(["-d", &format!("--mcpu={processor}")]).args(files))?;
    let (listing, mut count) = (String::from_utf8_lossy(&listing), 0);
    for line in listing.lines().filter(|line| line.starts_with('\t')) {
        let is_bad = ["\t.long", "\t.byte", "<unknown>", "/*", "Error", "Warning"].iter().any(|it| line.contains(it));
        ensure!(!is_bad, "llvm-objdump cannot decode this for {processor}: {line}");
        count += usize::from(!line.contains("s_code_end"));
    }
    Ok(count)
}

/// Prints the refusals. Gives the least number that compile for any processor.
fn check(context: &Context, paths: &[PathBuf]) -> Result<usize> {
    let processors: Vec<_> = PROCESSORS.iter().chain(MORE_PROCESSORS.iter().filter(|_| context.full)).collect();
    let targets = processors.iter().map(|name| name.parse()).collect::<Result<Vec<Target>, _>>()?;
    let outcomes = parallel(paths, |path| compile(path, &targets)).into_iter().collect::<Result<Vec<_>>>()?;
    let (mut refusals, mut least) = (BTreeMap::<_, Vec<&str>>::new(), paths.len());
    for (place, &&processor) in processors.iter().enumerate() {
        let mut files = Vec::new();
        for (path, outcome) in paths.iter().zip(&outcomes) {
            let name = path.file_name().unwrap_or_default().display().to_string();
            match &outcome[place] {
                Ok(bytes) => fs::write(files.push_mut(context.scratch(format!("{}.elf", files.len()))), bytes)?,
                Err(cause) => refusals.entry((name, cause.replace(processor, "it"))).or_default().push(processor),
            }
        }
        print!("{processor}: {} of {} compile", files.len(), paths.len());
        if !files.is_empty() && !UNDECODED.contains(&processor) {
            print!(", and llvm-objdump decodes their {} instructions", decode(context, processor, &files)?);
        }
        println!();
        least = least.min(files.len());
    }
    for ((name, cause), on) in &refusals {
        println!("  {name} ({}): {cause}", if on.len() == processors.len() { "all".into() } else { on.join(" ") });
    }
    ensure!(!refusals.keys().any(|(_, cause)| cause.contains("internal error")), "some refusals are faults");
    Ok(least)
}

pub(crate) fn run(context: &Context) -> Result<()> {
    let listed = |folders: &[&str]| -> Result<Vec<PathBuf>> {
        let all = folders.iter().map(|it| files_in(&context.shared(it)?)).collect::<Result<Vec<_>>>()?.concat();
        Ok(all.into_iter().filter(|path| context.selects(&path.to_string_lossy())).collect())
    };
    let mut shaders = listed(&["shaders/comp", "shaders/frag", "shaders/vert"])?;
    let all = shaders.len();
    shaders.retain(|path| !fs::read_to_string(path).is_ok_and(|text| is_out_of_scope(&text)));
    println!("{} of {all} shaders need no other vendor's extension, ray query or cooperative matrix", shaders.len());
    let least = check(context, &shaders)?;
    ensure!(100 * least >= LEAST_PERCENT * shaders.len(), "under {LEAST_PERCENT}% compile");

    let mut workloads = listed(&["bench/wgsl"])?;
    workloads.retain(|path| path.extension().is_some_and(|extension| extension == "wgsl"));
    println!("the WGSL workloads:");
    ensure!(check(context, &workloads)? == workloads.len(), "some workloads are refused");
    Ok(())
}
