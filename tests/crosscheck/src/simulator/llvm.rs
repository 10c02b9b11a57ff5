//! Code objects that LLVM makes.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::Result;
use opsmith_harness::{Context, output};
use opsmith_isa::{Target, WaveSize};

/// One processor of each kind, in each of its wave sizes.
pub(super) fn targets() -> Result<Vec<Target>> {
    let names = "gfx600 gfx700 gfx803 gfx900 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1100 gfx1150 gfx1200";
    let mut targets = Vec::new();
    for name in names.split(' ') {
        let target: Target = name.parse()?;
        targets.extend([WaveSize::Wave32, WaveSize::Wave64].into_iter().filter_map(|wave| target.with_wave(wave).ok()));
    }
    Ok(targets)
}

pub(super) fn label(target: Target) -> String {
    format!("{}-w{}", target.processor, target.wave.lanes())
}

/// Compiles LLVM IR with `opt -O2` and llc, or gives nothing if either refuses it or crashes.
pub(super) fn compile(
    context: &Context,
    source: &Path,
    name: &str,
    target: Target,
    flags: &[&str],
) -> Result<Option<Vec<u8>>> {
    let mut hasher = DefaultHasher::new();
    (std::fs::read(source)?, flags).hash(&mut hasher);
    let name = format!("{name}-{:08x}", hasher.finish() as u32);
    let (mut opt, mut llc) = (context.tool("opt-22")?, context.tool("llc-22")?);
    // A failure leaves its file empty, so that it is remembered too.
    let or_empty = |done: Result<Vec<u8>>, path: &Path| Ok(std::fs::write(path, done.unwrap_or_default())?);
    let optimized = context.cached(format!("opt/{name}.bc"), |path| {
        or_empty(output(opt.args(["-O2", "-mtriple=amdgcn-amd-amdhsa", "-o", "-"]).arg(source)), path)
    })?;
    if optimized.metadata()?.len() == 0 {
        return Ok(None);
    }
    let object = context.cached(format!("{}/{name}.o", label(target)), |path| {
        llc.args(["-mtriple=amdgcn-amd-amdhsa", "-filetype=obj", "-o", "-"]).args(flags);
        llc.arg(format!("-mcpu={}", target.processor)).arg(format!("-mattr=+wavefrontsize{}", target.wave.lanes()));
        or_empty(output(llc.arg(&optimized).env("LLVM_DISABLE_SYMBOLIZATION", "1")), path)
    })?;
    Ok(Some(std::fs::read(object)?).filter(|bytes| !bytes.is_empty()))
}
