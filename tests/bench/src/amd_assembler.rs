//! `opsmith as` and `dis` beside llvm-mc and llvm-objdump, as whole processes on one large file.

use std::fmt::Write;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use opsmith_harness::{Context, Measured, measure, output};
use opsmith_isa::object::{CodeObject, SectionKind};

const INSTRUCTIONS: usize = 200_000;
const ROUNDS: usize = 8;
const PROCESSOR: &str = "gfx1100";
/// A label starts each run of so many instructions, and a branch to it ends the run.
const BLOCK: usize = 25;

/// A mix like that of compiled kernels. `V` is a VGPR, `W` a pair and `X` four; `S` and `T` an SGPR and a pair.
const PATTERNS: [&str; 24] = [
    "v_fmac_f32_e32 V, V, V",
    "v_add_f32_e32 V, V, V",
    "v_mul_f32_e32 V, 0x3fb8aa3b, V",
    "v_fma_f32 V, -V, |V|, 1.0",
    "v_mov_b32_e32 V, S",
    "v_add_nc_u32_e32 V, S, V",
    "v_lshlrev_b64 W, 2, W",
    "v_add_co_u32 V, vcc_lo, S, V",
    "v_add_co_ci_u32_e32 V, vcc_lo, 0, V, vcc_lo",
    "v_cmp_lt_i32_e64 S, V, V",
    "v_cndmask_b32_e32 V, V, V, vcc_lo",
    "v_pk_fma_f16 V, V, V, V op_sel_hi:[1,0,1]",
    "v_mov_b32_dpp V, V row_shr:1 row_mask:0xf bank_mask:0xf",
    "v_dual_mul_f32 v0, v1, v2 :: v_dual_mov_b32 v3, v4",
    "s_add_i32 S, S, 64",
    "s_and_b32 S, exec_lo, S",
    "s_cmp_lt_u32 S, 0x400",
    "s_load_b64 T, T, 0x10",
    "s_waitcnt vmcnt(1) lgkmcnt(0)",
    "s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_2)",
    "global_load_b128 X, V, T offset:256",
    "global_store_b32 W, V, off",
    "ds_load_2addr_b32 W, V offset0:4 offset1:8",
    "ds_store_b32 V, V offset:1024",
];

fn program() -> Result<String> {
    let (mut text, mut random) =
        (format!(".amdgcn_target \"amdgcn-amd-amdhsa--{PROCESSOR}\"\n.text\n"), fastrand::Rng::with_seed(1));
    for block in 0..INSTRUCTIONS / BLOCK {
        writeln!(text, ".LBB{block}:")?;
        for _ in 1..BLOCK {
            let pattern = PATTERNS[random.usize(..PATTERNS.len())];
            text.push('\t');
            for c in pattern.chars() {
                let (v, s) = (random.u32(..250), 2 * random.u32(..50));
                match c {
                    _ if pattern.contains("instid") => text.push(c),
                    'V' => write!(text, "v{v}")?,
                    'W' => write!(text, "v[{v}:{}]", v + 1)?,
                    'X' => write!(text, "v[{v}:{}]", v + 3)?,
                    'S' => write!(text, "s{s}")?,
                    'T' => write!(text, "s[{s}:{}]", s + 1)?,
                    _ => text.push(c),
                }
            }
            text.push('\n');
        }
        writeln!(text, "\ts_cbranch_scc1 .LBB{block}")?;
    }
    Ok(text)
}

fn code(path: &std::path::Path) -> Result<Vec<u8>> {
    let object = CodeObject::read(&std::fs::read(path)?)?;
    let code = object.sections().iter().filter(|section| section.kind == SectionKind::Code);
    Ok(code.flat_map(|section| &object.image()[section.address as usize..][..section.size as usize]).copied().collect())
}

/// The best of each. They take turns, so that both meet the machine's quiet moments.
fn in_turn(ours: &mut Command, theirs: &mut Command) -> Result<[Measured; 2]> {
    let mut best = [measure(ours, 1)?, measure(theirs, 1)?];
    for _ in 1..ROUNDS {
        for (best, command) in best.iter_mut().zip([&mut *ours, &mut *theirs]) {
            let start = Instant::now();
            output(command)?;
            best.time = best.time.min(start.elapsed());
        }
    }
    Ok(best)
}

pub(crate) fn run(context: &Context) -> Result<()> {
    let [source, ours, theirs] = ["big.s", "ours.hsaco", "theirs.o"].map(|name| context.scratch(name));
    std::fs::write(&source, program()?)?;
    let llvm_mc = ["-triple=amdgcn-amd-amdhsa", "-mcpu", PROCESSOR, "-filetype=obj"];
    let assembling = in_turn(
        context.opsmith()?.arg("as").arg(&source).arg("-o").arg(&ours),
        context.tool("llvm-mc-22")?.args(llvm_mc).arg(&source).arg("-o").arg(&theirs),
    )?;
    ensure!(code(&ours)? == code(&theirs)?, "the two assemblers made different code");
    let printing = in_turn(
        context.opsmith()?.arg("dis").arg(&ours),
        context.tool("llvm-objdump-22")?.args(["-d", "--no-show-raw-insn"]).arg(&ours),
    )?;
    println!("{INSTRUCTIONS} instructions for {PROCESSOR}; the best time of a whole process, and its peak memory");
    for (command, peer, [ours, theirs]) in [("as", "llvm-mc", assembling), ("dis", "llvm-objdump", printing)] {
        let [our_time, their_time] = [ours, theirs].map(|it| it.time.as_secs_f64() * 1e3);
        println!(
            "{command:<4}{our_time:>7.1} ms {:>4.0} MB   {peer:<13}{their_time:>7.0} ms {:>4.0} MB   {:.1} times as fast",
            ours.megabytes,
            theirs.megabytes,
            their_time / our_time
        );
    }
    Ok(())
}
