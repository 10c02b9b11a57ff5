//! The SPIR-V tools against SPIRV-Tools.

pub(crate) mod grammar;
pub(crate) mod mutants;
pub(crate) mod rules;
pub(crate) mod text;

use std::path::Path;

use anyhow::{Result, ensure};
use opsmith_harness::{Context, Sample, files_in, output, spirv_samples};

/// Every module with `--full`, and otherwise every eighth.
fn samples(context: &Context) -> Result<Vec<Sample>> {
    spirv_samples(context, if context.full { 1 } else { 8 })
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
