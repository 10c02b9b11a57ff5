//! The compute shaders in `tests/draw/images`, against lavapipe.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context as _, Result};
use opsmith::{CompileOptions, Module, ReadOptions, RunOptions, Source};
use opsmith_harness::{Context, output, parallel};
use opsmith_job::Job;

use super::{Results, compare, file, named, names, record, report, targets, use_lavapipe, vulkan};

/// Makes this program give one job to a Vulkan driver.
pub(super) const CHILD: &str = "--job-with-vulkan";

pub(super) fn read(path: &Path) -> Result<Job> {
    Ok(Job::parse(&fs::read_to_string(path)?, |name| fs::read(path.with_file_name(name)))?)
}

pub(super) fn on_lavapipe(job: &Path, spirv: &Path) -> Result<Results> {
    let mut command = Command::new(std::env::current_exe()?);
    Ok(serde_json::from_slice(&output(use_lavapipe(command.arg(CHILD).args([job, spirv]))?)?)?)
}

pub(super) fn as_child(job: &Path, spirv: &Path) -> Result<()> {
    let results = vulkan::Vulkan::new()?.run(opsmith_spirv::words_from_bytes(&fs::read(spirv)?)?, &read(job)?)?;
    Ok(serde_json::to_writer(std::io::stdout().lock(), &results)?)
}

/// Runs each job on lavapipe from glslang's SPIR-V and from ours, on the interpreter and on the simulator.
pub(crate) fn run(context: &Context) -> Result<()> {
    let (names, targets) = (names(context, true)?, targets(context)?);
    let check = |name: &String| -> Result<u8> {
        let (source, path, spirv) = (file(name, "comp"), file(name, "json"), context.scratch(name.replace('/', "-")));
        let (job, options) = (read(&path)?, RunOptions::default());
        output(context.tool("glslang")?.args(["-V", "--target-env", "vulkan1.3", "-o"]).args([&spirv, &source]))?;
        let expected = on_lavapipe(&path, &spirv)?;
        record(name, &expected, &job, [0; 2])?;
        let module =
            Module::read(&Source::new(source.display().to_string(), fs::read(&source)?), &ReadOptions::default())?;
        let mut checked = CompileOptions::default();
        checked.amd.check_allocation = true;
        fs::write(&spirv, module.compile(&"vulkan1.3".parse()?, &checked)?.bytes)?;
        let judge = |actual: Result<Results>| compare(&expected, &actual?, &job, 0);
        let mut largest = judge(on_lavapipe(&path, &spirv)).context("our SPIR-V")?;
        largest = largest.max(judge(named(module.run(&job, &options)?)).context("the interpreter")?);
        for target in &targets {
            let simulate = || named(opsmith::simulate(&module.compile(target, &checked)?.bytes, &job, &options)?);
            largest = largest.max(judge(simulate()).with_context(|| target.to_string())?);
        }
        Ok(largest)
    };
    let results = parallel(&names, check);
    println!(
        "{} of {} jobs agree on the interpreter and {} targets; a channel differs by at most {} of 255",
        results.iter().flatten().count(),
        names.len(),
        targets.len(),
        results.iter().flatten().max().unwrap_or(&0)
    );
    report(names, &results)
}
