//! What `compile` writes as SPIR-V, judged by spirv-val and compared with llc.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use opsmith::{CompileOptions, Module, Source};
use opsmith_harness::{Context, files_in, output, parallel, root, spirv_samples};
use opsmith_opt::Level;
use opsmith_random::Program;
use opsmith_spirv::{Capability, Op, Reflection, reflect, words_from_bytes, words_to_bytes};

const TARGETS: [&str; 5] = ["vulkan1.0", "vulkan1.1", "vulkan1.2", "vulkan1.3", "vulkan1.4"];

/// Has spirv-val check every module in `folder`.
fn spirv_val(context: &Context, folder: &Path, target: &str) -> Result<()> {
    let mut command = context.tool("spirv-val")?;
    if target.starts_with("vulkan") {
        command.args(["--scalar-block-layout", "--target-env", target]);
    }
    output(command.arg(folder)).map(drop)
}

fn folder(context: &Context, name: &str) -> Result<PathBuf> {
    fs::create_dir_all(context.scratch(name))?;
    Ok(context.scratch(name))
}

fn describe(bytes: &[u8]) -> Result<Reflection> {
    Ok(reflect(&opsmith_spirv::Module::parse(&words_from_bytes(bytes)?)?))
}

/// The first part of the interface that differs.
fn interface_change(before: Reflection, after: Reflection) -> Option<String> {
    let parts = |it: Reflection| {
        [format!("{:#?}", it.entry_points), format!("{:#?}", (it.bindings, it.push_constants, it.spec_constants))]
            .concat()
    };
    let [before, after] = [before, after].map(parts);
    let change = before.lines().zip(after.lines()).find(|(old, new)| old != new)?;
    Some(format!("`{}` became `{}`", change.0.trim(), change.1.trim()))
}

/// The shared shaders and workloads, for each version of Vulkan.
pub(crate) fn shaders(context: &Context) -> Result<()> {
    let samples = spirv_samples(context, if context.full { 1 } else { 8 })?;
    let mut faults = Vec::new();
    for target in TARGETS {
        let folder = folder(context, target)?;
        let outcomes = parallel(&samples, |sample| {
            let bytes = fs::read(&sample.binary)?;
            let module = Module::read(&Source::new(&sample.name, bytes.clone()), &Default::default())?;
            let compiled = match module.compile(&target.parse()?, &CompileOptions::default()) {
                Ok(compiled) => compiled.bytes,
                Err(refusal) if refusal.to_string().contains(" needs ") => return Ok(false),
                Err(refusal) => bail!("{refusal}"),
            };
            fs::write(folder.join(format!("{}.spv", sample.name)), &compiled)?;
            interface_change(describe(&bytes)?, describe(&compiled)?).map_or(Ok(true), |change| bail!("{change}"))
        });
        let count = |wanted| outcomes.iter().filter(|outcome| outcome.as_ref().is_ok_and(|&it| it == wanted)).count();
        let (compiled, refused) = (count(true), count(false));
        println!("{target}: {compiled} of {} compile with the same interface, {refused} need more", samples.len());
        let failures = samples.iter().zip(outcomes).filter_map(|(sample, outcome)| Some((sample, outcome.err()?)));
        faults.extend(failures.map(|(sample, error)| format!("{target}: {}: {error}", sample.name)));
        faults.extend(spirv_val(context, &folder, target).err().map(|error| error.to_string()));
        if target >= "vulkan1.3" && compiled * 100 < samples.len() * 99 {
            faults.push(format!("under 99% compile for {target}"));
        }
    }
    faults.iter().for_each(|fault| println!("{fault}"));
    ensure!(faults.is_empty(), "{} faults", faults.len());
    Ok(())
}

/// The file tests of the back end, and random programs.
pub(crate) fn own(context: &Context) -> Result<()> {
    let files = files_in(&root().join("tests/commands/spirv"))?;
    let seeds: Vec<_> = (0..if context.full { 500 } else { 20 }).collect();
    for target in ["vulkan1.0", "vulkan1.2", "vulkan1.3", "spirv64"] {
        let (folder, mut options) = (folder(context, target)?, CompileOptions::default());
        for (path, optimize) in files.iter().flat_map(|path| [(path, true), (path, false)]) {
            (options.optimize, options.debug_info) = (optimize, !optimize);
            let name = path.file_name().context("no name")?.to_string_lossy();
            let module = Module::read(&Source::new(&*name, fs::read(path)?), &Default::default());
            // The file tests say which refusals are right.
            if let Ok(compiled) = module.and_then(|module| module.compile(&target.parse()?, &options)) {
                fs::write(folder.join(format!("{name}.{optimize}.spv")), compiled.bytes)?;
            }
        }
        let write = |&seed: &u64| {
            let level = if seed % 2 == 0 { Level::Portable } else { Level::Minimal };
            let check = |module: &_, job: &_| {
                opsmith_random::check_spirv(module, job, target, level)?;
                let bytes = words_to_bytes(&opsmith_random::to_spirv(module, target, level)?);
                fs::write(folder.join(format!("random-{seed}.spv")), bytes).map_err(|error| error.to_string())
            };
            Program::generate(seed).check(check).map_err(anyhow::Error::msg)
        };
        parallel(if target == "vulkan1.2" { &seeds } else { &[] }, write).into_iter().collect::<Result<()>>()?;
        spirv_val(context, &folder, target)?;
        println!("{target}: spirv-val accepts {} modules", files_in(&folder)?.len());
    }
    Ok(())
}

const KERNEL: &str = "declare i32 @llvm.bitreverse.i32(i32)
define spir_kernel void @same(ptr addrspace(1) %a, ptr addrspace(1) %b) {
  %is_same = icmp eq ptr addrspace(1) %a, %b
  %answer = zext i1 %is_same to i32
  %old = load i32, ptr addrspace(1) %b
  %reversed = call i32 @llvm.bitreverse.i32(i32 %old)
  %sum = add i32 %answer, %reversed
  store i32 %sum, ptr addrspace(1) %a
  ret void
}";

/// A triple and its flags.
const SETTINGS: [&str; 14] = [
    "spirv32-unknown-unknown",
    "spirv64-unknown-unknown",
    "spirv32v1.0-unknown-unknown",
    "spirv64v1.1-unknown-unknown",
    "spirv32v1.2-unknown-unknown",
    "spirv64v1.3-unknown-unknown",
    "spirv64v1.5-unknown-unknown",
    "spirv64v1.6-unknown-unknown",
    "spirv64-intel-unknown",
    "spirv64-amd-amdhsa",
    "spirv64-unknown-unknown --spirv-ext=+SPV_KHR_bit_instructions",
    "spirv64-unknown-unknown --spirv-ext=khr",
    "spirv64-unknown-unknown --spirv-ext=all,-SPV_KHR_bit_instructions",
    "spirv64-unknown-unknown --translator-compatibility-mode",
];

/// What a triple and its flags decide: the version, the models, and the use of OpPtrEqual and of an extension.
fn decisions(bytes: &[u8]) -> Result<String> {
    let (words, it) = (words_from_bytes(bytes)?, describe(bytes)?);
    let ops: BTreeSet<_> = opsmith_spirv::Module::parse(&words)?.instructions().map(|inst| inst.op().0).collect();
    let is_kernel = it.capabilities.contains(&Capability::Kernel);
    let uses = [Op::PtrEqual, Op::BitReverse].map(|op| ops.contains(&op.0).then_some(op));
    Ok(format!("{} {:?}, kernel: {is_kernel}, {uses:?}", it.version, it.memory_model))
}

pub(crate) fn triples(context: &Context) -> Result<()> {
    let (kernel, folder) = (context.scratch("kernel.ll"), folder(context, "ours")?);
    for (place, setting) in SETTINGS.iter().enumerate() {
        let (triple, flags) = setting.split_once(' ').map_or((*setting, None), |(triple, flag)| (triple, Some(flag)));
        // llc stops at the reversal unless an extension allows it, where we expand it.
        let lists_extensions = flags.is_some_and(|flag| flag.starts_with("--spirv-ext"));
        fs::write(
            &kernel,
            if lists_extensions {
                KERNEL.into()
            } else {
                KERNEL.replace("call i32 @llvm.bitreverse.i32(i32 %old)", "mul i32 %old, 3")
            },
        )?;
        let ours =
            output(context.opsmith()?.args(["compile", "-o", "-", "--target", triple]).args(flags).arg(&kernel))?;
        let mut llc = context.tool("llc-22")?;
        let theirs = output(llc.args(["-filetype=obj", "-o", "-", "-mtriple", triple]).args(flags).arg(&kernel));
        fs::write(folder.join(format!("{place}.spv")), &ours)?;
        let ours = decisions(&ours)?;
        if theirs.is_err() && lists_extensions && !ours.contains("BitReverse") {
            continue;
        }
        let theirs = decisions(&theirs?)?;
        ensure!(ours == theirs, "{setting}: we make {ours}, and llc makes {theirs}");
    }
    println!("{} triples and flags decide as in llc", SETTINGS.len());
    spirv_val(context, &folder, "spirv64")
}
