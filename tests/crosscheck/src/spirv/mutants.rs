//! `validate` on real modules and on seeded mutants of them, with spirv-val as the judge.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use fastrand::Rng;
use opsmith_harness::{Context, parallel};
use opsmith_spirv::{Category, Error, Instruction, Module, Op, Target, ValidateOptions, validate, words_to_bytes};

use super::{Sample, samples};

const TARGET: &str = "vulkan1.3";

/// Each validator's complaint about one mutant.
struct Verdicts {
    ours: Option<Error>,
    theirs: Option<String>,
}

pub(crate) fn run(context: &Context) -> Result<()> {
    let samples = samples(context)?;
    let complaints = samples.iter().filter_map(|sample| Some((&sample.name, judge(&sample.words).err()?)));
    let rejected = complaints.inspect(|(name, error)| println!("{name}: {error}")).count();
    println!("{} of {} modules are accepted", samples.len() - rejected, samples.len());

    let batches =
        parallel(&samples, |sample| judge_mutants(context, sample)).into_iter().collect::<Result<Vec<_>>>()?;
    let (invalid, valid): (Vec<_>, Vec<_>) =
        batches.into_iter().flatten().partition(|verdicts| verdicts.theirs.is_some());
    let missed = tally(
        "only spirv-val rejects",
        invalid.iter().filter(|it| it.ours.is_none()).filter_map(|it| it.theirs.as_deref()),
    );
    let excess =
        tally("only we reject", valid.iter().filter_map(|verdicts| verdicts.ours.as_ref()).map(Error::message));
    let percent = |part: usize, whole: usize| 100.0 * part as f64 / whole.max(1) as f64;
    let (caught, wronged) = (percent(invalid.len() - missed, invalid.len()), percent(excess, valid.len()));
    println!("of {} mutants that spirv-val rejects, we reject {caught:.2}%", invalid.len());
    println!("of {} mutants that spirv-val accepts, we reject {wronged:.2}%", valid.len());
    ensure!(rejected == 0, "{rejected} valid modules are rejected");
    ensure!(caught >= 95.0 && wronged < 0.5, "the limits are 95% and 0.5%");
    Ok(())
}

fn judge(words: &[u32]) -> Result<(), Error> {
    let mut options = ValidateOptions::default();
    options.scalar_block_layout = true;
    validate(&Module::parse(words)?, &Target::parse(TARGET)?, &options).map(drop)
}

/// Prints how often each kind of message occurs, and gives their number.
fn tally<'m>(title: &str, messages: impl Iterator<Item = &'m str>) -> usize {
    let mut kinds = BTreeMap::new();
    for message in messages {
        let words = message.split_whitespace().filter(|word| !word.contains(|c: char| c == '%' || c.is_ascii_digit()));
        kinds.entry(words.take(12).collect::<Vec<_>>()).or_insert((0, message)).0 += 1;
    }
    let mut kinds: Vec<_> = kinds.into_values().collect();
    kinds.sort_by(|a, b| b.cmp(a));
    kinds.iter().take(40).for_each(|(count, message)| println!("{count:5} {title}: {message:.170}"));
    kinds.iter().map(|(count, _)| count).sum()
}

fn judge_mutants(context: &Context, sample: &Sample) -> Result<Vec<Verdicts>> {
    let module = Module::parse(&sample.words)?;
    let mut random =
        Rng::with_seed(sample.name.bytes().fold(context.seed, |seed, byte| seed.wrapping_mul(31) ^ u64::from(byte)));
    // spirv-val is slow on the large workloads.
    let count = if sample.words.len() > 4000 { 5 } else { 40 };
    let mutants: Vec<_> =
        (0..count).map(|index| mutate(&module, index % 5, &mut random)).filter(|it| *it != sample.words).collect();
    let folder = context.scratch(&sample.name);
    fs::create_dir(&folder)?;
    let paths: Vec<_> = (0..mutants.len()).map(|index| folder.join(format!("{index}.spv"))).collect();
    paths.iter().zip(&mutants).try_for_each(|(path, mutant)| fs::write(path, words_to_bytes(mutant)))?;

    let together = spirv_val(context, &folder)?;
    let mut verdicts = Vec::new();
    for (path, mutant) in paths.iter().zip(&mutants) {
        let theirs = match &together {
            Some(said) => said
                .lines()
                .find_map(|line| line.strip_prefix(&format!("error: {}:", path.display())))
                .map(str::to_owned),
            // One mutant crashed it, so each is judged alone, and that one not at all.
            None => match spirv_val(context, path)? {
                Some(said) => said.lines().find_map(|line| line.strip_prefix("error: ")).map(str::to_owned),
                None => continue,
            },
        };
        verdicts.push(Verdicts { ours: judge(mutant).err(), theirs });
    }
    Ok(verdicts)
}

/// What spirv-val says of a file or of a folder of them, unless it crashes.
fn spirv_val(context: &Context, path: &Path) -> Result<Option<String>> {
    let done = context.tool("spirv-val")?.args(["--target-env", TARGET, "--scalar-block-layout"]).arg(path).output()?;
    Ok(done.status.code().map(|_| String::from_utf8_lossy(&done.stderr).into_owned()))
}

/// Changes an operand or an opcode, or drops, doubles or moves an instruction.
fn mutate(module: &Module, way: usize, random: &mut Rng) -> Vec<u32> {
    let instructions: Vec<_> = module.instructions().collect();
    let [chosen, other] = [(); 2].map(|()| instructions[random.usize(..instructions.len())]);
    let (start, end, mut words) = (chosen.offset(), chosen.offset() + chosen.words().len(), module.words().to_vec());
    match way {
        0 => change_operand(module, chosen, random, &mut words[start..end]),
        1 => {
            // Most opcodes of another shape do not even parse, so those that do are tried first.
            let shape = |op: Op| op.info().map(|info| (op.has_result(), op.has_result_type(), info.operands.len()));
            let is_common = random.bool();
            let alike =
                Op::all().filter(|op| shape(*op) == shape(chosen.op()) && (!is_common || op.0 <= Op::PtrDiff.0));
            let op = random.choice(alike.collect::<Vec<_>>()).filter(|op| *op != chosen.op()).unwrap_or(other.op());
            words[start] = words[start] & !0xffff | u32::from(op.0);
        }
        2 => _ = words.drain(start..end),
        3 => _ = words.splice(start..start, chosen.words().iter().copied()),
        _ if other.offset() <= start => words[other.offset()..end].rotate_right(end - start),
        _ => words[start..other.offset() + other.words().len()].rotate_left(end - start),
    }
    words
}

fn change_operand(module: &Module, instruction: Instruction, random: &mut Rng, words: &mut [u32]) {
    let Some(operand) = random.choice(module.operands(instruction).collect::<Vec<_>>()) else { return };
    let old = operand.word();
    let like_old = |def: &Instruction| module.def(opsmith_spirv::Id(old)).is_some_and(|old| old.op() == def.op());
    let new = match (operand.kind.category(), random.bool()) {
        (Category::Id | Category::ResultType, true) => random
            .choice(module.instructions().filter(like_old).filter_map(|def| def.result()).collect::<Vec<_>>())
            .map(|id| id.0),
        (Category::Id | Category::ResultType | Category::Result, _) => Some(random.u32(1..module.header().bound)),
        (Category::Value | Category::Mask, true) => {
            random.choice(operand.kind.enumerants()).map(|enumerant| enumerant.value)
        }
        (_, true) => Some(old ^ 1 << random.u32(..32)),
        (_, false) => Some(old.wrapping_add_signed(random.i32(-4..=4))),
    };
    words[operand.index] = new.unwrap_or(old);
}
