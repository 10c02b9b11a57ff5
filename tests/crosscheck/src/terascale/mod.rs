//! llc's code for R600 to Cayman. We must decode it to llc's listing, encode and assemble it to the same bytes, and get
//! the right results from it on the simulator.

mod bodies;
mod listing;
mod programs;
mod special;

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::{Result, anyhow, ensure};
use opsmith_harness::{Context, output, parallel, root};
use opsmith_isa::terascale::{Feature, Opcode, Processor, Shader, Slots, assemble, encode};

const PROCESSORS: [&str; 4] = ["r600", "rv770", "cypress", "cayman"];
/// The programs whose bytes `BLESS=1` records for the file tests.
const RECORDED: [&str; 5] =
    ["kernel array", "kernel shared-swap", "pixel loops", "pixel literals", "pixel dot-and-kill"];

/// llc cannot select a few of the programs for each processor. More would leave too little checked.
const MOST_REFUSED: usize = 3;

/// What came of one program on one processor.
#[derive(Default)]
struct Findings {
    instructions: usize,
    opcodes: BTreeSet<&'static str>,
}

/// Has llc compile a program, and checks all but its results. Gives nothing if llc cannot compile it.
fn compile(context: &Context, name: &str, text: &str, processor: Processor) -> Result<Option<(Shader, Findings)>> {
    let path = context.scratch(format!("{name} {processor}.ll"));
    std::fs::write(&path, text)?;
    let llc = |kind: &str| {
        let flags = ["-mtriple=r600".to_owned(), format!("-mcpu={processor}"), format!("-filetype={kind}")];
        output(context.tool("llc-22")?.args(flags).arg(&path).args(["-o", "-"]).env("LLVM_DISABLE_SYMBOLIZATION", "1"))
    };
    let listing = match llc("asm") {
        Err(error) if error.to_string().contains("Cannot select") => return Ok(None),
        listing => String::from_utf8(listing?)?,
    };
    let shader = Shader::from_elf(&llc("obj")?)?;
    let program = shader.program()?;
    let instructions = listing::compare(&program, processor, &listing)?;
    ensure!(encode(&program, processor)? == shader.code, "it encodes to other bytes");
    let text = shader.disassemble()?;
    let again = assemble(&text, None).map_err(|errors| anyhow!("its text does not assemble: {}", errors[0]))?;
    ensure!(again.shader == shader, "its text assembles to another shader");
    if RECORDED.contains(&name) && PROCESSORS.contains(&processor.name()) && std::env::var_os("BLESS").is_some() {
        record(name, &shader, &text)?;
    }
    let flow = program.cf.iter().flat_map(|cf| [&cf.inst].into_iter().chain(cf.fetches())).map(|inst| inst.opcode);
    let opcodes = flow.chain(program.groups().flat_map(|group| group.iter().map(|(_, alu)| alu.opcode)));
    let findings = Findings { instructions, opcodes: opcodes.map(Opcode::name).collect() };
    Ok(Some((shader, findings)))
}

fn record(name: &str, shader: &Shader, text: &str) -> Result<()> {
    let mut file = String::new();
    for line in shader.code.chunks(48) {
        writeln!(file, "; llc: {}", String::from_iter(line.iter().map(|byte| format!("{byte:02x}"))))?;
    }
    let path = format!("tests/terascale/llvm/{}.{}.s", name.replace(' ', "-"), shader.processor);
    Ok(std::fs::write(root().join(path), file + text)?)
}

/// Where llc's own code is wrong, and why. It is still decoded and encoded.
fn known_fault(name: &str, processor: Processor) -> Option<&'static str> {
    match name {
        "pixel sin" | "pixel cos" if processor.has(Feature::TrigRadians) => {
            Some("llc scales turns by pi, and not by twice that")
        }
        "pixel shl"
        | "pixel lshr"
        | "pixel ashr"
        | "pixel popcount"
        | "pixel leading-zeros"
        | "pixel field"
        | "pixel signed-field"
            if Opcode::LshrInt.slots(processor) == Some(Slots::Trans) =>
        {
            Some("llc takes a shift to be in a vector slot")
        }
        _ => None,
    }
}

type Run<'a> = Box<dyn Fn(&Shader) -> Result<()> + Sync + 'a>;

pub(crate) fn run(context: &Context) -> Result<()> {
    let bodies = bodies::all()?;
    let right = bodies::on_host(context, &bodies)?;
    let (mut failures, mut seen) = (0, BTreeSet::new());
    for processor in Processor::all().filter(|it| context.full || PROCESSORS.contains(&it.name())) {
        let vertex = compile(context, "vertex", programs::VERTEX, processor)?;
        let (vertex, findings) = vertex.ok_or_else(|| anyhow!("llc refuses the vertex shader"))?;
        let (vertex, computes) = (&vertex, processor.has(Feature::Compute));
        seen.extend(findings.opcodes);
        let mut cases: Vec<(String, String, Run)> = Vec::new();
        for (body, right) in bodies.iter().zip(&right) {
            let is_recorded = RECORDED.contains(&&*format!("pixel {}", body.name));
            if computes {
                let run = Box::new(move |shader: &Shader| programs::run_kernel(shader, body, right));
                cases.push((format!("kernel {}", body.name), programs::kernel(body), run));
            }
            if !body.needs_kernel() && (!computes || context.full || is_recorded) {
                let run = Box::new(move |shader: &Shader| programs::run_pixel_shader(vertex, shader, body, right));
                cases.push((format!("pixel {}", body.name), programs::pixel_shader(body), run));
            }
        }
        for effect in &special::EFFECTS {
            cases.push((
                format!("pixel {}", effect.name),
                effect.text(),
                Box::new(move |shader| effect.run(vertex, shader)),
            ));
        }
        if computes {
            cases.push(("kernel reversal".to_owned(), special::REVERSAL.to_owned(), Box::new(special::run_reversal)));
        }
        cases.retain(|(name, ..)| context.selects(&format!("{name} {processor}")));
        let outcomes = parallel(&cases, |(name, text, run)| {
            let Some((shader, findings)) = compile(context, name, text, processor)? else { return Ok(None) };
            match (run(&shader), known_fault(name, processor)) {
                (Ok(()), Some(fault)) => Err(anyhow!("it runs right, though {fault}")),
                (Err(error), None) => Err(error),
                _ => Ok(Some(findings)),
            }
        });
        let (mut passed, mut faulty, mut refused, mut instructions) = (0, 0, 0, 0);
        for ((name, ..), outcome) in cases.iter().zip(outcomes) {
            match outcome {
                Ok(None) => refused += 1,
                Ok(Some(findings)) if known_fault(name, processor).is_some() => {
                    (faulty, instructions) = (faulty + 1, instructions + findings.instructions)
                }
                Ok(Some(findings)) => {
                    (passed, instructions) = (passed + 1, instructions + findings.instructions);
                    seen.extend(findings.opcodes);
                }
                Err(error) => {
                    println!("{name} {processor}: {error:#}");
                    failures += 1;
                }
            }
        }
        failures += usize::from(refused > MOST_REFUSED);
        println!(
            "{processor}: {passed} programs agree, {faulty} meet known faults of llc, llc refuses {refused}; {instructions} instructions"
        );
    }
    let is_simulated = |opcode| Processor::all().any(|processor| opsmith_sim::terascale::simulates(opcode, processor));
    let unseen =
        Opcode::all().filter(|&opcode| is_simulated(opcode)).map(Opcode::name).filter(|name| !seen.contains(name));
    println!(
        "{} opcodes ran in llc's code. Simulated from the manuals alone: {}",
        seen.len(),
        Vec::from_iter(unseen).join(" ")
    );
    ensure!(failures == 0, "{failures} programs fail");
    Ok(())
}
