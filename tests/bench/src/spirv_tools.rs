//! `as`, `dis` and `validate` beside SPIRV-Tools, and decoding and printing beside rspirv.

use std::fs;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow};
use opsmith_harness::{Context, measure, output};
use opsmith_spirv::{
    Category, Header, Module, Op, Target, ValidateOptions, disassemble, words_from_bytes, words_to_bytes,
};
use rspirv::binary::{Consumer, Disassemble, ParseAction};

const RUNS: usize = 10;
const COMMANDS: [&str; 3] = ["as", "dis", "validate"];
const SMALLEST: &str = "OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint Vertex %main \"main\" \
    %void = OpTypeVoid %type = OpTypeFunction %void %main = OpFunction %void None %type %start = OpLabel OpReturn OpFunctionEnd";

/// One module in both forms, as files.
struct Files {
    binary: PathBuf,
    text: PathBuf,
}

pub(crate) fn run(context: &Context) -> Result<()> {
    let mut modules = Vec::new();
    for entry in fs::read_dir(context.shared("bench/spirv")?)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "spv") && context.selects(&path.to_string_lossy()) {
            modules.push(words_from_bytes(&fs::read(path)?)?);
        }
    }
    modules.sort();
    println!(
        "{} modules, {:.2} MB; each time is the sum of each module's best of {RUNS}",
        modules.len(),
        megabytes(&modules)
    );
    libraries(&modules)?;

    let smallest = save(context, "smallest", &opsmith_spirv::assemble(SMALLEST, &Default::default())?)?;
    let files = modules.iter().enumerate().map(|(index, words)| save(context, &index.to_string(), words));
    let files = files.collect::<Result<Vec<_>>>()?;
    println!("\n{:<28}{:>10}{:>14}{:>8}", "commands, less start-up", "opsmith", "SPIRV-Tools", "ratio");
    for name in COMMANDS {
        let mut totals = [0.0; 2];
        for files in &files {
            let pairs = commands(context, name, files)?.into_iter().zip(commands(context, name, &smallest)?);
            for (total, (mut whole, mut start_up)) in totals.iter_mut().zip(pairs) {
                let [whole, start_up] = best_in_turn([&mut whole, &mut start_up])?;
                *total += whole - start_up;
            }
        }
        row(name, totals);
    }

    let largest = modules.iter().max_by_key(|words| words.len()).context("there are no modules")?;
    let large = [enlarge(&Module::parse(largest)?, 100)];
    let files = save(context, "large", &large[0])?;
    println!(
        "\non one module of {:.1} MB: time, and the growth of peak memory in multiples of its size",
        megabytes(&large)
    );
    for name in COMMANDS {
        let mut line = format!("{name:<10}");
        for (mut whole, mut start_up) in
            commands(context, name, &files)?.into_iter().zip(commands(context, name, &smallest)?)
        {
            let (whole, start_up) = (measure(&mut whole, 1)?, measure(&mut start_up, 1)?);
            let growth = (whole.megabytes - start_up.megabytes) / megabytes(&large);
            line += &format!("{:>9.0} ms {growth:>5.1}x", whole.time.saturating_sub(start_up.time).as_secs_f64() * 1e3);
        }
        println!("{line}");
    }
    Ok(())
}

fn megabytes(modules: &[Vec<u32>]) -> f64 {
    modules.iter().map(|words| words.len() * 4).sum::<usize>() as f64 / 1e6
}

fn row(name: &str, [ours, theirs]: [f64; 2]) {
    println!("{name:<28}{:>7.1} ms{:>11.1} ms{:>7.1}x", ours * 1e3, theirs * 1e3, theirs / ours);
}

/// The least time that `work` takes, in seconds.
fn best<T>(mut work: impl FnMut() -> Result<T>) -> Result<f64> {
    let mut least = Duration::MAX;
    for _ in 0..RUNS {
        let start = Instant::now();
        black_box(work()?);
        least = least.min(start.elapsed());
    }
    Ok(least.as_secs_f64())
}

/// The least time of each command. They take turns, so that a busy moment does not fall on one alone.
fn best_in_turn(mut commands: [&mut Command; 2]) -> Result<[f64; 2]> {
    let mut least = [f64::MAX; 2];
    for _ in 0..RUNS {
        for (least, command) in least.iter_mut().zip(&mut commands) {
            let start = Instant::now();
            output(command.stdout(Stdio::null()))?;
            *least = least.min(start.elapsed().as_secs_f64());
        }
    }
    Ok(least)
}

fn save(context: &Context, name: &str, words: &[u32]) -> Result<Files> {
    let files =
        Files { binary: context.scratch(format!("{name}.spv")), text: context.scratch(format!("{name}.spvasm")) };
    fs::write(&files.binary, words_to_bytes(words))?;
    fs::write(&files.text, disassemble(&Module::parse(words)?, &Default::default()))?;
    Ok(files)
}

/// Ours and theirs.
fn commands(context: &Context, name: &str, files: &Files) -> Result<[Command; 2]> {
    let (tool, input, flags): (_, &Path, &[&str]) = match name {
        "as" => ("spirv-as", &files.text, &["-o", "-"]),
        "dis" => ("spirv-dis", &files.binary, &[]),
        _ => ("spirv-val", &files.binary, &["--target-env", "vulkan1.3", "--scalar-block-layout"]),
    };
    let (mut ours, mut theirs) = (context.opsmith()?, context.tool(tool)?);
    ours.arg(name).arg(input).args(flags);
    theirs.arg(input).args(flags);
    Ok([ours, theirs])
}

/// Takes each instruction from rspirv's parser, and keeps none.
struct Discard;

impl Consumer for Discard {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: rspirv::dr::ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, instruction: rspirv::dr::Instruction) -> ParseAction {
        black_box(instruction);
        ParseAction::Continue
    }
}

fn libraries(modules: &[Vec<u32>]) -> Result<()> {
    let (target, mut options) = (Target::parse("vulkan1.3")?, ValidateOptions::default());
    options.scalar_block_layout = true;
    let (mut decoding, mut printing, mut alone) = ([0.0; 2], [0.0; 2], [0.0; 2]);
    for words in modules {
        decoding[0] += best(|| {
            let module = Module::parse(words)?;
            module.instructions().for_each(|it| module.operands(it).for_each(|operand| _ = black_box(operand)));
            Ok(())
        })?;
        decoding[1] +=
            best(|| rspirv::binary::parse_words(words, &mut Discard).map_err(|error| anyhow!("rspirv: {error}")))?;
        printing[0] += best(|| Ok(disassemble(&Module::parse(words)?, &Default::default())))?;
        printing[1] +=
            best(|| Ok(rspirv::dr::load_words(words).map_err(|error| anyhow!("rspirv: {error}"))?.disassemble()))?;
        let text = disassemble(&Module::parse(words)?, &Default::default());
        alone[0] += best(|| Ok(opsmith_spirv::assemble(&text, &Default::default())?))?;
        alone[1] += best(|| Ok(opsmith_spirv::validate(&Module::parse(words)?, &target, &options)?))?;
    }
    println!("\n{:<28}{:>10}{:>14}{:>8}", "libraries", "opsmith", "rspirv", "ratio");
    row("decode every operand", decoding);
    row("read and print", printing);
    println!("{:<28}{:>7.1} ms\n{:<28}{:>7.1} ms", "assemble", alone[0] * 1e3, "read and validate", alone[1] * 1e3);
    Ok(())
}

/// `module` with more copies of its functions, under new ids.
fn enlarge(module: &Module, copies: u32) -> Vec<u32> {
    let functions = module.instructions().skip_while(|instruction| instruction.op() != Op::Function);
    let (start, bound) = (functions.clone().next().map_or(0, |first| first.offset()), module.header().bound);
    let mut words = module.words().to_vec();
    for (copy, instruction) in
        (1..copies).flat_map(|copy| functions.clone().map(move |instruction| (copy, instruction)))
    {
        words.push(instruction.words()[0]);
        for operand in module.operands(instruction) {
            let is_id = operand.kind.is_id() || operand.kind.category() == Category::Result;
            let is_local =
                is_id && module.def(opsmith_spirv::Id(operand.word())).is_some_and(|def| def.offset() >= start);
            words.extend(operand.words.iter().map(|word| if is_local { word + copy * bound } else { *word }));
        }
    }
    words[..5].copy_from_slice(&Header::new(module.header().version, bound * copies).to_words());
    words
}
