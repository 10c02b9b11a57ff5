//! `dis` and `as` on one instruction for each opcode, extended instruction and enumerant, and on random numbers.

use std::fs;

use anyhow::{Result, ensure};
use opsmith_harness::Context;
use opsmith_spirv::*;

use super::{same_tokens, same_words, spirv_as, spirv_dis};

const INT: u32 = 1;
const VALUE: u32 = 2;
/// Imports are numbered from here, in the order of the sets.
const FIRST_IMPORT: u32 = 3;

/// The instructions that exercise one thing. A result is 0 until the module is made.
struct Probe {
    name: String,
    instructions: Vec<(Op, Vec<u32>)>,
}

/// An operand of this kind takes this value, wherever it is first met.
type Wanted = Option<(Kind, u32)>;

pub(crate) fn run(context: &Context) -> Result<()> {
    let (mut probes, mut hosts) = (Vec::new(), Vec::new());
    for op in Op::all().filter(|op| !op.is_ext_inst()) {
        hosts.extend(op.info().map(|info| (op, Vec::new(), info)));
    }
    for (set, import) in ExtSet::all().zip(FIRST_IMPORT..) {
        hosts.extend(set.instructions().iter().map(|info| (Op::ExtInst, vec![INT, 0, import, info.opcode], info)));
    }
    let first_import = ExtSet::all().zip(FIRST_IMPORT..).find(|(set, _)| set.is_non_semantic());
    for ((set, import), op) in first_import.into_iter().cycle().zip(Op::all().filter(|op| op.is_ext_inst())) {
        let info = &set.instructions()[0];
        hosts.push((op, vec![INT, 0, import, info.opcode], info));
    }
    let probe = |name: String, (op, start, info): &(Op, Vec<u32>, &InstructionInfo), mut wanted: Wanted| {
        let mut words = start.clone();
        operands(info.operands, &mut wanted, &mut words);
        wanted.is_none().then(|| Probe { name, instructions: vec![(*op, words)] })
    };
    probes.extend(hosts.iter().filter_map(|host| probe(host.2.name.to_owned(), host, None)));
    let instructions = probes.len();

    let mut only_ids = Vec::new();
    for kind in Kind::all() {
        let host = hosts.iter().find(|host| host.2.operands.iter().any(|operand| leads_to(operand.kind, kind)));
        // An encoding needs its own width, which `numbers` gives it.
        for enumerant in kind.enumerants().iter().filter(|_| kind.name() != "FPEncoding") {
            let name = format!("{kind} {}", enumerant.name);
            match host.and_then(|host| probe(name, host, Some((kind, enumerant.value)))) {
                Some(probe) => probes.push(probe),
                None => only_ids.push(kind),
            }
        }
    }
    let enumerants = probes.len() - instructions;
    let operations = Op::all().filter(|op| op.is_shader_spec_operation() || op.is_kernel_spec_operation());
    let host = hosts.iter().find(|host| host.0 == Op::SpecConstantOp);
    let inner = |op: Op| {
        probe(format!("OpSpecConstantOp {op}"), host?, Some((Kind::LiteralSpecConstantOpInteger, op.0.into())))
    };
    probes.extend(operations.filter_map(inner));
    probes.extend(numbers(if context.full { 4000 } else { 400 }));
    probes.retain(|probe| context.selects(&probe.name));

    let failures = check(context, &probes)?;
    println!(
        "{instructions} instructions and {enumerants} enumerants; {} more are only ever the values of constants",
        only_ids.len()
    );
    ensure!(failures == 0, "{failures} differ");
    Ok(())
}

fn leads_to(kind: Kind, wanted: Kind) -> bool {
    kind == wanted || kind.enumerants().iter().any(|item| item.parameters.iter().any(|inner| inner.kind == wanted))
}

/// Appends each operand once, optional or not.
fn operands(list: &[OperandInfo], wanted: &mut Wanted, words: &mut Vec<u32>) {
    for operand in list {
        for &kind in
            if operand.kind.bases().is_empty() { std::slice::from_ref(&operand.kind) } else { operand.kind.bases() }
        {
            let value = wanted.take_if(|(wanted, _)| *wanted == kind).map(|(_, value)| value);
            match kind.category() {
                Category::ResultType => words.push(INT),
                Category::Result => words.push(0),
                Category::Id => words.push(VALUE),
                Category::Float => words.push(2.5_f32.to_bits()),
                Category::String => encode_string(
                    words,
                    if list.len() == 2 && list[0].kind == Kind::IdResult {
                        "NonSemantic.Probe"
                    } else {
                        "a \"b\" \\ é"
                    },
                ),
                Category::SpecOpcode => {
                    let op = value.map_or(Op::IAdd, |value| Op(value as u16));
                    words.push(op.0.into());
                    operands(op.info().map_or(&[], InstructionInfo::args), wanted, words);
                }
                Category::Value | Category::Mask => {
                    let leading = |item: &&Enumerant| {
                        item.parameters.iter().any(|inner| Some(inner.kind) == wanted.map(|wanted| wanted.0))
                    };
                    let chosen =
                        value.and_then(|value| kind.enumerant(value)).or(kind.enumerants().iter().find(leading));
                    if let Some(enumerant) = chosen.or(kind.enumerants().first()) {
                        words.push(enumerant.value);
                        operands(enumerant.parameters, wanted, words);
                    }
                }
                _ => words.push(16),
            }
        }
    }
}

/// Constants of each numeric type: the edges of its range, and random bits.
fn numbers(count: usize) -> Vec<Probe> {
    let integers =
        [8, 16, 32, 48, 64].into_iter().flat_map(|width| [0, 1].map(|signed| (Op::TypeInt, vec![0, width, signed])));
    let encodings = Kind::all().filter(|kind| kind.name() == "FPEncoding").flat_map(Kind::enumerants);
    let encoded = encodings.map(|encoding| vec![0, if encoding.name.contains("16") { 16 } else { 8 }, encoding.value]);
    let floats =
        [16, 32, 64].map(|width| vec![0, width]).into_iter().chain(encoded).map(|words| (Op::TypeFloat, words));
    let mut random = fastrand::Rng::with_seed(1);
    let probe = |(op, ty): (Op, Vec<u32>)| {
        let (unused, signed) = (64 - ty[1], op == Op::TypeInt && ty[2] == 1);
        let edges = (0..64).flat_map(|bit| [1_u64 << bit, u64::MAX << bit, u64::MAX >> bit, u64::MAX << bit << 1 >> 1]);
        let constants = edges.chain(std::iter::repeat_with(|| random.u64(..)).take(count)).map(|top| {
            let bits = if signed { (top.cast_signed() >> unused).cast_unsigned() } else { top >> unused };
            (Op::Constant, [u32::MAX, 0, bits as u32, (bits >> 32) as u32][..3 + usize::from(unused < 32)].to_vec())
        });
        Probe {
            name: format!("constants of {op} {:?}", &ty[1..]),
            instructions: std::iter::once((op, ty.clone())).chain(constants).collect(),
        }
    };
    integers.chain(floats).map(probe).collect()
}

fn module(probes: &[Probe]) -> Result<Vec<u32>> {
    let (mut words, mut next, mut last_type) = (Vec::new(), FIRST_IMPORT, INT);
    encode(&mut words, Op::TypeInt, &[INT, 32, 0])?;
    encode(&mut words, Op::Constant, &[INT, VALUE, 7])?;
    for set in ExtSet::all() {
        let mut operands = vec![next];
        encode_string(&mut operands, set.import_name());
        encode(&mut words, Op::ExtInstImport, &operands)?;
        next += 1;
    }
    for (op, operands) in probes.iter().flat_map(|probe| &probe.instructions) {
        let mut operands = operands.clone();
        if op.has_result() {
            operands[usize::from(op.has_result_type())] = next;
            last_type = if op.is_type() { next } else { last_type };
            next += 1;
        }
        // A constant of `numbers` has the type just before it.
        operands.first_mut().filter(|ty| **ty == u32::MAX).into_iter().for_each(|ty| *ty = last_type);
        encode(&mut words, *op, &operands)?;
    }
    Ok([&Header::new(Version::LATEST, next).to_words()[..], &words].concat())
}

/// Compares all of `probes` at once, and halves them to find those that differ.
fn check(context: &Context, probes: &[Probe]) -> Result<usize> {
    context.tool("spirv-dis")?;
    match (compare(context, &module(probes)?, probes.len() == 1), probes) {
        (Ok(()), _) => Ok(0),
        (Err(error), [] | [_]) => {
            println!("{}: {error:#}", probes.first().map_or("the preamble", |probe| &probe.name));
            Ok(1)
        }
        _ => probes.chunks(probes.len().div_ceil(2)).map(|half| check(context, half)).sum(),
    }
}

fn compare(context: &Context, words: &[u32], is_alone: bool) -> Result<()> {
    let (binary, text) = (context.scratch("sweep.spv"), context.scratch("sweep.spvasm"));
    fs::write(&binary, words_to_bytes(words))?;
    let ours = disassemble(&Module::parse(words)?, &DisassembleOptions::default());
    match spirv_dis(context, &binary, &[]) {
        // It has no printer for a few operand kinds, which spirv-as can still judge.
        Err(error) if is_alone && error.to_string().contains("Unhandled operand type") => {
            println!(
                "spirv-dis fails on `{}`, so only spirv-as judges it",
                ours.lines().last().unwrap_or_default().trim()
            );
        }
        theirs => same_tokens(&ours, &theirs?)?,
    }
    fs::write(&text, &ours)?;
    let assembled = assemble(&ours, &AssembleOptions::default())?;
    same_words(&assembled, &spirv_as(context, &text, &[])?)?;
    ensure!(assembled == words, "the text assembles to another module");
    Ok(())
}
