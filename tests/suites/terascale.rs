//! TeraScale assembly, with what the assembler, the validator and the simulator must make of it.
//!
//! A file in `pieces` has several, each starting with `== TITLE` and `on PROCESSOR... [items=N]`. A comment `; TEXT` says
//! that the piece's report holds that text, after what the comments before it found. The report is the first of:
//! - `refused: CAUSE` for each fault, on the line that has it.
//! - For a compute shader, the trace of its first wave. Its buffer's address is in `cb0[2].y`, and dword N holds N.
//! - For a fragment shader, `pixel R G B A` for each of 2 by 2 pixels. Parameter 0 is the position in clip space.
//!
//! A warning or an error of the simulator comes last, and must be expected.
//!
//! A file in `llvm` is llc's code for a program of `cargo xtask crosscheck terascale`, which records it with `BLESS=1`.

use std::fmt::Write;
use std::path::Path;

use datatest_stable::Result;
use opsmith_isa::terascale::{Feature, Processor, Shader, Stage, SyntaxError, assemble};
use opsmith_job::{Arg, ArgKind, Job, Scene};
use opsmith_sim::Options;

/// A triangle that covers the picture.
const VERTEX: &str = "
.register SPI_VS_OUT_ID 0 out_semantic:1
alu
    x: sete_int r1.x, r0.x, 1
    || y: sete_int r1.y, r0.x, 2
    x: cnde_int r1.x, r1.x, -1.0, 3.0
    || y: cnde_int r1.y, r1.y, -1.0, 3.0
export_done r1.xy01 target:position array_base:60
export_done r1.xy01 target:parameter
";

fn shader(text: &str, processor: Processor) -> std::result::Result<Shader, Vec<SyntaxError>> {
    let assembly = assemble(text, Some(processor))?;
    let faults: Vec<_> = assembly.shader.validate().into_iter().map(|fault| assembly.locate(fault)).collect();
    if faults.is_empty() { Ok(assembly.shader) } else { Err(faults) }
}

fn simulate(shader: &Shader, items: u32) -> Result<String> {
    let (mut report, mut options) = (String::new(), Options::default());
    options.step_limit = 1000;
    let outcome = if shader.meta.stage == Stage::Compute {
        let mut job = Job::new([1; 3]);
        job.group_size = Some([items, 1, 1]);
        job.args = vec![Arg::new(ArgKind::Buffer(None), Vec::from_iter((0..100u32).flat_map(u32::to_le_bytes)))];
        opsmith_sim::trace(&shader.to_elf(), &job, &options, 0, |line| _ = writeln!(report, "{line}"))
    } else {
        let end = if shader.processor.has(Feature::EndBit) { "nop end" } else { "cf_end" };
        let vertex = self::shader(&format!("{VERTEX}{end}"), shader.processor).map_err(|mut all| all.remove(0))?;
        let mut scene = Scene::default();
        scene.size = [2; 2];
        opsmith_sim::terascale::draw([&vertex.to_elf(), &shader.to_elf()], &scene, &options).map(|drawing| {
            let pixels = drawing.pictures.iter().flat_map(|picture| &picture.pixels);
            report.extend(pixels.map(|[r, g, b, a]| format!("pixel {r} {g} {b} {a}\n")));
            drawing.outcome
        })
    };
    match outcome {
        Ok(outcome) => report.extend(outcome.warnings.iter().map(|warning| format!("warning: {warning}\n"))),
        Err(error) => writeln!(report, "error: {error}")?,
    }
    Ok(report)
}

fn check(text: &str, processor: Processor, items: u32) -> Result<()> {
    let comment = |line| str::split_once(line, "; ").map(|(_, comment)| comment);
    let report = match shader(text, processor) {
        Ok(shader) => {
            let again = assemble(&shader.disassemble()?, None).map_err(|mut all| all.remove(0))?.shader;
            assert_eq!(Shader::from_elf(&again.to_elf())?, shader);
            simulate(&shader, items)?
        }
        Err(faults) => {
            let is_expected = |fault: &&SyntaxError| text.lines().nth(fault.line - 1).and_then(comment).is_some();
            if let Some(fault) = faults.iter().find(|fault| !is_expected(fault)) {
                return Err(format!("no comment expects {fault}").into());
            }
            faults.iter().map(|fault| format!("refused: {}\n", fault.message)).collect()
        }
    };
    let mut rest = &report[..];
    for expected in text.lines().filter_map(comment) {
        let (kind, cause) = expected
            .split_once(": ")
            .filter(|it| ["error", "warning", "refused"].contains(&it.0))
            .unwrap_or(("", expected));
        let found = rest.split_once(kind).and_then(|(_, rest)| rest.split_once(cause));
        rest = found.ok_or_else(|| format!("`{expected}` is missing from\n{report}"))?.1;
    }
    match ["error: ", "warning: ", "refused: "].into_iter().any(|kind| rest.contains(kind))
        || rest.len() == report.len()
    {
        true => Err(format!("the comments do not cover\n{report}").into()),
        false => Ok(()),
    }
}

fn pieces(_: &Path, text: String) -> Result<()> {
    let mut failures = 0;
    for piece in text.split("== ").skip(1) {
        let [title, settings, text] = piece.splitn(3, '\n').collect::<Vec<_>>()[..] else {
            return Err("a piece is empty".into());
        };
        let (names, items) = settings.split_once(" items=").unwrap_or((settings, "1"));
        for name in names.split(' ').skip(1) {
            if let Err(error) = check(text, name.parse()?, items.parse()?) {
                eprintln!("{title}, on {name}: {error}");
                failures += 1;
            }
        }
    }
    if failures == 0 { Ok(()) } else { Err(format!("{failures} pieces fail").into()) }
}

fn recorded(_: &Path, text: String) -> Result<()> {
    let shader = assemble(&text, None).map_err(|mut all| all.remove(0))?.shader;
    let digits: String = text.lines().filter_map(|line| line.strip_prefix("; llc: ")).collect();
    assert_eq!(String::from_iter(shader.code.iter().map(|byte| format!("{byte:02x}"))), digits);
    assert!(text.ends_with(&shader.disassemble()?), "it prints as\n{}", shader.disassemble()?);
    assert_eq!(shader.validate(), []);
    Ok(())
}

datatest_stable::harness! {
    { test = pieces, root = "terascale/pieces", pattern = r"\.s$" },
    { test = recorded, root = "terascale/llvm", pattern = r"\.s$" },
}
