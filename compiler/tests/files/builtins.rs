//! Each line is `TYPE @FUNCTION(ARGUMENTS) = VALUE`, in LLVM's syntax, with `~ ULPS` after a float that need not be
//! exact. `%p` points to a scratch variable and `%g` to scratch global memory; `TYPE *%p = VALUE` says what the call
//! before left there. The calls run on the interpreter, on it again after a trip through kernel SPIR-V, and compiled on
//! the simulator. Their arguments are hidden from the optimizer.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use datatest_stable::Result;
use opsmith::job::{Arg, ArgKind, Job, Outcome};
use opsmith::{Module, Source};

/// The room for one result, which its expectation follows.
const SLOT: usize = 128;

struct Check<'a> {
    line: &'a str,
    ty: &'a str,
    ulps: u64,
}

pub(crate) fn check(_: &Path, text: String) -> Result<()> {
    let (kernel, checks) = kernel(&text).ok_or("a line is malformed")?;
    let module = Module::read(&Source::new("calls.ll", kernel), &Default::default())?;
    let mut job = Job::new([1, 1, 1]);
    job.group_size = Some([1, 1, 1]);
    job.args = [2 * SLOT * checks.len(), SLOT].map(|size| Arg::new(ArgKind::Buffer(None), vec![0; size])).into();

    let spirv = module.compile(&"spirv64".parse()?, &Default::default())?.bytes;
    let again = Module::read(&Source::new("calls.spv", spirv), &Default::default())?;
    let mut outcomes =
        vec![("source", module.run(&job, &Default::default())?), ("SPIR-V", again.run(&job, &Default::default())?)];
    for processor in crate::PROCESSORS {
        let code = module.compile(&processor.parse()?, &Default::default())?.bytes;
        outcomes.push((processor, opsmith::simulate(&code, &job, &Default::default())?));
    }
    let faults: Vec<_> = outcomes.iter().flat_map(|(place, outcome)| faults(&checks, place, outcome)).collect();
    faults.iter().for_each(|fault| eprintln!("{fault}"));
    if faults.is_empty() { Ok(()) } else { Err(format!("{} results are wrong", faults.len()).into()) }
}

fn kernel(text: &str) -> Option<(String, Vec<Check<'_>>)> {
    let (mut body, mut declarations, mut checks) = (String::new(), BTreeSet::new(), Vec::new());
    for (index, line) in text.lines().filter(|line| !line.is_empty() && !line.starts_with(';')).enumerate() {
        let (call, expected) = line.split_once(" = ").unwrap_or((line, ""));
        let (expected, ulps) = expected.split_once(" ~ ").unwrap_or((expected, "0"));
        let (ty, call) = call.split_at(call.find(['@', '*'])?);
        if let Some(pointer) = call.strip_prefix('*') {
            let space = if pointer == "%g" { 1 } else { 0 };
            _ = writeln!(body, "%r{index} = load {ty}, ptr addrspace({space}) {pointer}");
        } else {
            let (name, arguments) = call.strip_suffix(')')?.split_once('(')?;
            let (mut types, mut passed) = (Vec::new(), Vec::new());
            for (place, argument) in split(arguments, ',').into_iter().enumerate() {
                let (ty, value) = argument.split_at(argument.len() - split(argument, ' ').pop()?.len());
                if value.starts_with('%') {
                    passed.push(argument.to_owned());
                } else {
                    _ = writeln!(body, "%a{index}.{place} = select i1 %never, {ty} zeroinitializer, {argument}");
                    passed.push(format!("{ty} %a{index}.{place}"));
                }
                types.push(ty);
            }
            declarations.insert(format!("declare {ty} {name}({})\n", types.join(", ")));
            let result = if ty == "void " { String::new() } else { format!("%r{index} = ") };
            _ = writeln!(body, "{result}call {ty} {name}({})", passed.join(", "));
        }
        if ty != "void " {
            for (side, value) in [&format!("%r{index}"), expected].into_iter().enumerate() {
                let offset = SLOT * (2 * checks.len() + side);
                _ = writeln!(body, "%o{offset} = getelementptr i8, ptr addrspace(1) %out, i64 {offset}");
                _ = writeln!(body, "store {ty} {value}, ptr addrspace(1) %o{offset}");
            }
            checks.push(Check { line, ty, ulps: ulps.parse().ok()? });
        }
    }
    let start = "%p = alloca <4 x i64>\n%first = load i32, ptr addrspace(1) %g\n%never = icmp ne i32 %first, 0";
    let head =
        "target triple = \"spirv64\"\ndefine spir_kernel void @calls(ptr addrspace(1) %out, ptr addrspace(1) %g)";
    Some((format!("{head} {{\n{start}\n{body}ret void\n}}\n{}", String::from_iter(declarations)), checks))
}

/// Splits at `mark` outside brackets.
fn split(text: &str, mark: char) -> Vec<&str> {
    let mut depth = 0;
    let is_cut = |c| {
        depth += i32::from("<{(".contains(c)) - i32::from(">})".contains(c));
        depth == 0 && c == mark
    };
    text.split(is_cut).map(str::trim).filter(|part| !part.is_empty()).collect()
}

fn faults(checks: &[Check<'_>], place: &str, outcome: &Outcome) -> Vec<String> {
    let fault = |(check, slots): (&Check<'_>, &[u8])| {
        let kinds = [("half", 2, 0x7c00), ("float", 4, 0x7f80_0000), ("double", 8, 0x7ff << 52)];
        let (_, size, infinity) = kinds.into_iter().find(|kind| check.ty.contains(kind.0)).unwrap_or(("", 1, u64::MAX));
        let numbers = |bytes: &[u8]| -> Vec<u64> {
            bytes
                .chunks(size)
                .map(|bytes| bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u64::from(*byte)))
                .collect()
        };
        let (actual, expected) = (numbers(&slots[..SLOT]), numbers(&slots[SLOT..]));
        let is_nan = |bits: u64| bits & !(1 << (8 * size - 1)) > infinity;
        let agree = |(a, b): (&u64, &u64)| a.abs_diff(*b) <= check.ulps || is_nan(*a) && is_nan(*b);
        (!actual.iter().zip(&expected).all(agree))
            .then(|| format!("{place}: {}: got {:x?}, not {:x?}", check.line, &actual[..8], &expected[..8]))
    };
    checks.iter().zip(outcome.buffers[&0].chunks(2 * SLOT)).filter_map(fault).collect()
}
