//! The shared shaders and workloads as SPIR-V.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use crate::{Context, output, parallel};

/// A module of the shared shaders or workloads.
pub struct Sample {
    /// Its folder and file, as in `frag_mix.frag`. A workload's folder is `spirv`.
    pub name: String,
    /// Its binary, as Khronos's tools make it.
    pub binary: PathBuf,
    /// The words of that.
    pub words: Vec<u32>,
    /// Its source and spirv-as's target, if it was written in assembly.
    pub assembly: Option<(PathBuf, String)>,
}

/// What a folder holds, sorted.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// One in every `step` modules.
pub fn spirv_samples(context: &Context, step: usize) -> Result<Vec<Sample>> {
    let mut paths = files_in(&context.shared("bench/spirv")?)?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "spv"));
    for stage in files_in(&context.shared("shaders")?)?.iter().filter(|path| path.is_dir()) {
        paths.extend(files_in(stage)?);
    }
    paths.retain(|path| context.selects(&path.to_string_lossy()));
    let paths: Vec<_> = paths.into_iter().step_by(step).collect();
    parallel(&paths, |path| sample(context, path)).into_iter().collect()
}

fn sample(context: &Context, path: &Path) -> Result<Sample> {
    let stage = path.parent().and_then(Path::file_name).context("no folder")?.display();
    let name = format!("{stage}_{}", path.file_name().context("no name")?.display());
    let target = name.strip_suffix(".spvasm").and_then(|stem| Some(stem[stem.rfind("spv1.")?..].to_owned()));
    let make = |out: &Path| {
        let mut command = context.tool(if target.is_some() { "spirv-as" } else { "glslang" })?;
        match &target {
            Some(target) => command.args(["--target-env", target]),
            None => command.args(["-V", "--target-env", "vulkan1.3", "--amb", "--aml"]),
        };
        output(command.arg(path).arg("-o").arg(out)).map(drop)
    };
    let binary =
        if name.ends_with(".spv") { path.to_owned() } else { context.cached(format!("spirv/{name}.spv"), make)? };
    let words = opsmith_spirv::words_from_bytes(&fs::read(&binary)?)?;
    Ok(Sample { name, binary, words, assembly: target.map(|target| (path.to_owned(), target)) })
}
