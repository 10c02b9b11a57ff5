//! Random sequences of instructions on few registers, which meet hazards that compiled programs seldom do.

use std::fmt::Write;

use anyhow::{Context as _, Result};
use opsmith_harness::{Context, output};
use opsmith_isa::{Feature, Target};

use super::llvm::label;

const BLOCKS: usize = 3;
const BLOCK_LENGTH: usize = 10;
/// Each kernel draws from so few instructions that longer patterns come about.
const VARIETY: usize = 7;

/// A code object of `count` kernels, in which llc has only inserted its gaps.
pub(super) fn compile(context: &Context, target: Target, count: usize) -> Result<Vec<u8>> {
    let templates = templates(target).context("sequences.txt is malformed")?;
    let mut random = fastrand::Rng::with_seed(11);
    let mut text = String::from("--- |\n");
    (0..count).for_each(|index| _ = writeln!(text, "  define amdgpu_kernel void @k{index}() {{ ret void }}"));
    for index in 0..count {
        _ = writeln!(text, "...\n---\nname: k{index}\nmachineFunctionInfo:\n  isEntryFunction: true\nbody: |");
        let chosen = random.choose_multiple(&templates, VARIETY);
        // Where paths meet, llc looks at only one of their dot products, and so leaves out gaps.
        let first_target = if chosen.iter().any(|template| template.contains("V_DOT")) { BLOCKS } else { 1 };
        for block in 0..BLOCKS {
            _ = writeln!(text, "  bb.{block}:");
            for _ in 0..BLOCK_LENGTH {
                _ = writeln!(text, "    {}", fill(chosen[random.usize(..VARIETY)], target, &mut random));
            }
            _ = writeln!(text, "    S_CBRANCH_SCC0 %bb.{}, implicit $scc", random.usize(first_target..=BLOCKS));
        }
        _ = writeln!(text, "  bb.{BLOCKS}:\n    S_ENDPGM 0");
    }
    let path = context.scratch(format!("{}.mir", label(target)));
    std::fs::write(&path, text + "...\n")?;
    let mut llc = context.tool("llc-22")?;
    llc.args(["-mtriple=amdgcn-amd-amdhsa", "-start-before=post-RA-hazard-rec", "-filetype=obj", "-o", "-"]).arg(path);
    output(llc.arg(format!("-mcpu={}", target.processor)).arg(format!("-mattr=+wavefrontsize{}", target.wave.lanes())))
}

fn templates(target: Target) -> Option<Vec<&'static str>> {
    let mut templates = Vec::new();
    for line in include_str!("sequences.txt").lines().filter(|line| !line.starts_with('#')) {
        let (condition, template) = line.split_once(' ')?;
        let (range, feature) = condition.split_once(':').map_or((condition, None), |(range, name)| (range, Some(name)));
        let (first, last) = range.split_once('-')?;
        let has_feature = feature.map_or(Some(true), |name| Some(target.has(Feature::from_name(name)?)))?;
        if has_feature && (first.parse().ok()?..=last.parse().ok()?).contains(&target.processor.version().major) {
            templates.push(template);
        }
    }
    Some(templates)
}

fn fill(template: &str, target: Target, random: &mut fastrand::Rng) -> String {
    let mut register = |kind: &str| {
        let (file, count) = match kind.split_at(1) {
            ("m", _) => ("s", usize::from(target.wave.mask_dwords())),
            (file, count) => (file, count.parse().unwrap_or(1)),
        };
        let first = count * random.usize(..4 / count);
        format!("${}", (first..first + count).map(|index| format!("{file}gpr{index}")).collect::<Vec<_>>().join("_"))
    };
    template
        .split(['{', '}'])
        .enumerate()
        .map(|(at, piece)| if at % 2 == 1 { register(piece) } else { piece.into() })
        .collect()
}
