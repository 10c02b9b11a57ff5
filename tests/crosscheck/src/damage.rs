//! The cases' shaders, cut short or with bytes changed. Each must get a result or a diagnostic, soon and in little memory.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use fastrand::Rng;
use opsmith_harness::{Context, files_in, parallel, root};

const SECONDS: &str = "10";
const MAX_KILOBYTES: u64 = 1_000_000;
const PROCESSORS: [&str; 6] = ["cypress", "gfx600", "gfx900", "gfx942", "gfx1100", "gfx1200"];
const OLD_OUTPUT: &[u8] = b"old";
/// Numbers at which limits lie.
const EDGES: [u32; 10] = [0, 1, 2, 3, 33, 64, 255, 65_536, i32::MAX as u32, u32::MAX];

pub(crate) fn run(context: &Context) -> Result<()> {
    let mut shaders = Vec::new();
    for suite in files_in(&context.shared("cases")?)?.iter().filter(|suite| suite.is_dir()) {
        for case in files_in(suite)?.iter().filter(|case| case.is_dir() && context.selects(&case.to_string_lossy())) {
            shaders
                .extend(files_in(case)?.into_iter().filter(|file| file.file_stem().is_some_and(|it| it == "shader")));
        }
    }
    let rounds = if context.full { 12 } else { 1 };
    let mutants: Vec<_> = (0..).zip(shaders.iter().cycle().take(rounds * shaders.len())).collect();
    let verdicts = parallel(&mutants, |&(seed, shader)| judge(context, shader, seed));
    let faults = verdicts.iter().filter_map(|verdict| verdict.as_ref().err()).inspect(|it| println!("{it:#}")).count();
    let compiled = verdicts.iter().filter(|verdict| matches!(verdict, Ok(true))).count();
    println!("{} mutants of {} shaders: {compiled} compile, and {faults} go wrong", mutants.len(), shaders.len());
    ensure!(faults == 0, "some mutants go wrong");
    Ok(())
}

/// Says whether the mutant compiles. One that goes wrong is kept.
fn judge(context: &Context, shader: &Path, seed: u64) -> Result<bool> {
    let (mut rng, original) = (Rng::with_seed(seed), std::fs::read(shader)?);
    let is_kernel = original.windows(7).any(|word| word == b"_kernel");
    let spirv = if is_kernel { "spirv64" } else { "vulkan1.3" };
    let target = if rng.bool() { spirv } else { PROCESSORS[rng.usize(..PROCESSORS.len())] };
    let name = PathBuf::from(seed.to_string()).with_extension(shader.extension().unwrap_or_default());
    let [input, output, memory] =
        ["", ".out", ".memory"].map(|end| context.scratch(format!("{}{end}", name.display())));
    std::fs::write(&input, damage(original, &mut rng))?;
    std::fs::write(&output, OLD_OUTPUT)?;

    let mut command = Command::new("time");
    command
        .args(["-q", "-f", "%M", "-o"])
        .arg(&memory)
        .args(["timeout", SECONDS])
        .arg(context.opsmith()?.get_program());
    let done = command.args(["compile", "-w", "--target", target, "-o"]).args([&output, &input]).output()?;
    let said = String::from_utf8_lossy(&done.stderr);
    let fault = match done.status.code() {
        _ if std::fs::read_to_string(&memory)?.trim().parse::<u64>()? > MAX_KILOBYTES => "takes too much memory",
        Some(0) => return Ok(true),
        Some(1) if std::fs::read(&output)? != OLD_OUTPUT => "loses the old output",
        Some(1) if said.contains("internal error") => "fails a check of our own",
        Some(1) if said.contains("error") && !said.contains("panicked at compiler") => return Ok(false),
        Some(124) => "takes too long",
        _ => "crashes",
    };
    let kept = Path::new("target/damaged").join(name);
    std::fs::create_dir_all(root().join("target/damaged"))?;
    std::fs::copy(&input, root().join(&kept))?;
    anyhow::bail!("{} {fault} for {target}: {}", kept.display(), said.trim().lines().take(2).collect::<String>())
}

/// Random bytes seldom get past a parser, so most changes keep the form of the file.
fn damage(mut bytes: Vec<u8>, rng: &mut Rng) -> Vec<u8> {
    let (is_binary, at, edge) =
        (opsmith_spirv::is_binary(&bytes), rng.usize(..bytes.len()), EDGES[rng.usize(..EDGES.len())]);
    match rng.u8(..8) {
        0 => bytes.truncate(at),
        1 => rng.choose_multiple(0..bytes.len(), 3).into_iter().for_each(|at| bytes[at] = rng.u8(..)),
        2..5 if is_binary => bytes[at & !3] = bytes[at & !3].wrapping_add(rng.u8(1..8)),
        _ if is_binary => bytes[at & !3..][..4].copy_from_slice(&edge.to_le_bytes()),
        2 => {
            let mut lines: Vec<_> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
            lines.remove(rng.usize(..lines.len()));
            return lines.concat();
        }
        kind => {
            // One number becomes another, or one word another from the same file.
            let is_part = |byte: &u8| if kind < 6 { byte.is_ascii_digit() } else { byte.is_ascii_alphanumeric() };
            let mut pieces: Vec<_> = bytes.chunk_by(|a, b| is_part(a) == is_part(b)).collect();
            let places: Vec<_> = (0..pieces.len()).filter(|&place| is_part(&pieces[place][0])).collect();
            let edge = edge.to_string();
            if let (Some(&place), Some(&other)) = (rng.choice(&places), rng.choice(&places)) {
                pieces[place] = if kind < 6 { edge.as_bytes() } else { pieces[other] };
            }
            return pieces.concat();
        }
    }
    bytes
}
