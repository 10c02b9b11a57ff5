//! The SPIR-V tools against SPIRV-Tools.

pub(crate) mod grammar;
pub(crate) mod mutants;
pub(crate) mod rules;
pub(crate) mod text;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use opsmith_harness::{Context, output, parallel};

/// A module of the shared shaders or workloads.
struct Sample {
    name: String,
    /// Its binary, as Khronos's tools make it.
    binary: PathBuf,
    words: Vec<u32>,
    /// Its source and spirv-as's target, if it was written in assembly.
    assembly: Option<(PathBuf, String)>,
}

/// Every module with `--full`, and otherwise every eighth.
fn samples(context: &Context) -> Result<Vec<Sample>> {
    let mut paths = files_in(&context.shared("bench/spirv")?)?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "spv"));
    for stage in files_in(&context.shared("shaders")?)?.iter().filter(|path| path.is_dir()) {
        paths.extend(files_in(stage)?);
    }
    paths.retain(|path| context.selects(&path.to_string_lossy()));
    let paths: Vec<_> = paths.into_iter().step_by(if context.full { 1 } else { 8 }).collect();
    parallel(&paths, |path| sample(context, path)).into_iter().collect()
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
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

/// Checks that two texts have the same tokens.
fn same_tokens(ours: &str, theirs: &str) -> Result<()> {
    for (our_line, their_line) in ours.lines().zip(theirs.lines()) {
        let is_same = our_line.split_whitespace().eq(their_line.split_whitespace());
        ensure!(is_same, "we print `{}`, and spirv-dis prints `{}`", our_line.trim(), their_line.trim());
    }
    ensure!(ours.lines().count() == theirs.lines().count(), "spirv-dis prints another number of lines");
    Ok(())
}

/// Checks that two modules are the same but for their generator words.
fn same_words(ours: &[u32], theirs: &[u32]) -> Result<()> {
    let differs = |index: &usize| *index != 2 && ours.get(*index) != theirs.get(*index);
    match (0..ours.len().max(theirs.len())).find(differs) {
        Some(index) => {
            anyhow::bail!("word {index} is {:x?}, and from spirv-as {:x?}", ours.get(index), theirs.get(index))
        }
        None => Ok(()),
    }
}

fn spirv_as(context: &Context, text: &Path, flags: &[&str]) -> Result<Vec<u32>> {
    let bytes = output(context.tool("spirv-as")?.args(flags).arg(text).args(["-o", "-"]))?;
    Ok(opsmith_spirv::words_from_bytes(&bytes)?)
}

fn spirv_dis(context: &Context, binary: &Path, flags: &[&str]) -> Result<String> {
    Ok(String::from_utf8(output(context.tool("spirv-dis")?.args(flags).arg(binary))?)?)
}
