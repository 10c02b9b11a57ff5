//! The simulator and the hazard tracker, judged by code that LLVM made.

mod case;
mod gaps;
mod listing;
mod llvm;
mod operations;
mod removal;
mod sequences;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use opsmith_harness::{Context, output, parallel};
use opsmith_isa::Target;
use opsmith_isa::hazard::Hazard;
use opsmith_isa::object::CodeObject;
use opsmith_sim::Options;

use self::case::Case;
use self::listing::Listing;
use self::llvm::label;
use self::removal::Tally;

/// The DPP strategy makes llc sum the lanes' atomics by cross-lane instructions.
const OPERATION_FLAGS: &[&str] = &["-amdgpu-atomic-optimizer-strategy=DPP"];

/// The items for each target. Without `--full` each target gets another one in `share` of them.
fn plan<'a, T>(
    context: &Context,
    items: &'a [T],
    name: impl Fn(&T) -> &str,
    share: usize,
) -> Result<Vec<(Target, Vec<&'a T>)>> {
    let plan = llvm::targets()?.into_iter().enumerate().map(|(turn, target)| {
        let items = items
            .iter()
            .enumerate()
            .filter(|(index, _)| context.full || (index + turn) % share == 0)
            .map(|(_, item)| item);
        (target, items.filter(|item| context.selects(&format!("{}/{}", label(target), name(item)))).collect::<Vec<_>>())
    });
    Ok(plan.filter(|(_, items)| !items.is_empty()).collect())
}

fn conclude(failures: &[String]) -> Result<()> {
    failures.iter().take(40).for_each(|failure| println!("  {failure}"));
    ensure!(failures.is_empty(), "{} failures", failures.len());
    Ok(())
}

fn tinygrad_cases(context: &Context) -> Result<Vec<Case>> {
    Case::suite(context, "tinygrad", |_| true)
}

fn compile_case(context: &Context, case: &Case, target: Target) -> Result<Option<Vec<u8>>> {
    llvm::compile(context, &case.folder.join("shader.ll"), &case.name, target, &[])
}

pub(crate) fn tinygrad(context: &Context) -> Result<()> {
    run_cases(context, &tinygrad_cases(context)?, 6)
}

/// Those that call no library function. The address spaces 2 and 4 mean other things to AMD's back end.
pub(crate) fn opencl(context: &Context) -> Result<()> {
    let wanted = |text: &str| {
        !text.contains("addrspace(2)") && !text.lines().any(|line| line.starts_with("declare") && line.contains("@_Z"))
    };
    run_cases(context, &Case::suite(context, "opencl", wanted)?, 18)
}

fn run_cases(context: &Context, cases: &[Case], share: usize) -> Result<()> {
    let mut failures = Vec::new();
    for (target, cases) in plan(context, cases, |case| &case.name, share)? {
        let results = parallel(&cases, |case| -> Result<_> {
            let Some(object) = compile_case(context, case, target)? else { return Ok(None) };
            let outcome = opsmith_sim::run(&object, &case.job, &Options::default())?;
            case.judge(&outcome).map(|()| Some(outcome))
        });
        let outcomes: Vec<_> = results.iter().flatten().flatten().collect();
        let refused = results.iter().filter(|result| matches!(result, Ok(None))).count();
        let instructions: u64 = outcomes.iter().map(|outcome| outcome.stats.instructions).sum();
        let warned = outcomes.iter().filter(|outcome| !outcome.warnings.is_empty()).count();
        println!(
            "{:<12} {} of {} right ({warned} with a warning), {refused} that LLVM cannot compile; {instructions} instructions",
            label(target),
            outcomes.len(),
            cases.len() - refused
        );
        let errors = cases.iter().zip(&results).filter_map(|(case, result)| Some((case, result.as_ref().err()?)));
        failures.extend(errors.map(|(case, error)| format!("{}/{}: {error:#}", label(target), case.name)));
    }
    conclude(&failures)
}

pub(crate) fn operations(context: &Context) -> Result<()> {
    let programs = operations::programs();
    let prepared = parallel(&programs.iter().collect::<Vec<_>>(), |&program| program.prepare(context))
        .into_iter()
        .collect::<Result<Vec<_>>>()?;
    let (mut failures, mut opcodes) = (Vec::new(), BTreeSet::new());
    for (target, programs) in plan(context, &prepared, |prepared| &prepared.program.name, 16)? {
        let (mut right, mut refused) = (0, Vec::new());
        let objects =
            parallel(&programs, |it| llvm::compile(context, &it.source, &it.program.name, target, OPERATION_FLAGS));
        for (prepared, object) in programs.iter().zip(objects) {
            let Some(object) = object? else {
                refused.push(prepared.program.name.as_str());
                continue;
            };
            for job in prepared.jobs() {
                let name =
                    format!("{}/{}/{}", label(target), prepared.program.name, job.entry.as_deref().unwrap_or_default());
                let listing = Listing::named(&object, job.entry.as_deref())?;
                opcodes.extend(listing.iter().flat_map(|listing| &listing.insts).map(|inst| inst.opcode.name()));
                match opsmith_sim::run(&object, &job, &Options::default())
                    .map_err(Into::into)
                    .and_then(|outcome| prepared.judge(&outcome, target))
                {
                    Ok(count) => right += count,
                    Err(error) => failures.push(format!("{name}: {error:#}")),
                }
            }
        }
        println!("{:<12} {right} results agree with lli's; LLVM cannot compile {refused:?}", label(target));
    }
    println!("the programs hold {} different opcodes", opcodes.len());
    conclude(&failures)
}

pub(crate) fn hazards(context: &Context) -> Result<()> {
    let mut sources = Vec::new();
    for program in operations::programs() {
        sources.push((program.write(context)?, program.name, OPERATION_FLAGS));
    }
    sources
        .extend(tinygrad_cases(context)?.into_iter().map(|case| (case.folder.join("shader.ll"), case.name, &[][..])));
    let plan = plan(context, &sources, |source| &source.1, 16)?;
    compare_gaps(
        context,
        parallel(&plan, |(target, sources)| {
            let objects = sources.iter().map(|(path, name, flags)| {
                Ok(llvm::compile(context, path, name, *target, flags)?.map(|object| (name.clone(), object)))
            });
            Ok((*target, objects.filter_map(Result::transpose).collect::<Result<_>>()?))
        }),
    )
}

pub(crate) fn sequences(context: &Context) -> Result<()> {
    let mut targets = llvm::targets()?;
    targets.retain(|&target| context.selects(&label(target)));
    let count = if context.full { 500 } else { 50 };
    compare_gaps(
        context,
        parallel(&targets, |&target| {
            Ok((target, vec![("random".into(), sequences::compile(context, target, count)?)]))
        }),
    )
}

/// A target's code objects, by name.
type Objects = (Target, Vec<(String, Vec<u8>)>);

fn compare_gaps(context: &Context, objects: Vec<Result<Objects>>) -> Result<()> {
    let (mut failures, mut unmet) = (Vec::new(), Hazard::all().iter().map(Hazard::name).collect::<BTreeSet<_>>());
    for objects in objects {
        let ((target, objects), mut comparison) = (objects?, gaps::Comparison::default());
        for (name, object) in objects {
            let loaded = CodeObject::read(&object)?;
            ensure!(!loaded.kernels().is_empty(), "{name} has no kernel");
            for kernel in loaded.kernels() {
                let name = format!("{}/{name}/{}", label(target), kernel.name);
                Listing::of(&loaded, kernel)?.inspect(|listing| gaps::compare(listing, &name, &mut comparison));
            }
        }
        let gaps::Comparison { missing, explained, unexplained } = comparison;
        let (total, spare) = (explained.values().sum::<usize>(), unexplained.len());
        println!(
            "{:<12} {} gaps missing; of llc's, {total} are needed and {spare} are not",
            label(target),
            missing.len()
        );
        if context.full {
            unexplained.iter().take(2).for_each(|gap| println!("    not needed: {gap}"));
        }
        unmet.retain(|name| !explained.contains_key(name));
        failures.extend(missing.into_iter().take(2));
    }
    println!("hazards that this code never meets: {unmet:?}");
    conclude(&failures)
}

fn compile_with_opsmith(context: &Context, case: &Case, target: Target) -> Result<Option<Vec<u8>>> {
    let mut command = context.opsmith()?;
    command.arg("compile").arg(case.folder.join("shader.ll")).args(["-o", "-", "--target", target.processor.name()]);
    output(command.args(["--wave", &target.wave.lanes().to_string()])).map(Some)
}

pub(crate) fn removals(context: &Context) -> Result<()> {
    let (cases, mut failures) = (tinygrad_cases(context)?, Vec::new());
    let plan = plan(context, &cases, |case| &case.name, 6)?;
    let runs: Vec<_> = plan.iter().flat_map(|(target, cases)| cases.iter().map(move |case| (*target, *case))).collect();
    for (compiler, compile) in [("llc", compile_case as fn(&_, &_, _) -> _), ("opsmith", compile_with_opsmith)] {
        let results = parallel(&runs, |&(target, case)| {
            let name = format!("{compiler} for {}/{}", label(target), case.name);
            let tallies = compile(context, case, target)
                .and_then(|object| object.map(|object| removal::try_all(&object, &case.job, &name)).transpose());
            tallies.map_err(|error| format!("{name}: {error:#}"))
        });
        for (kind, what) in ["waits", "gaps"].into_iter().enumerate() {
            let tallies = results.iter().flatten().flatten().map(|tallies| &tallies[kind]);
            let sum = |count: fn(&Tally) -> usize| tallies.clone().map(count).sum::<usize>();
            let (removed, caught, needed) = (sum(|it| it.removed), sum(|it| it.caught), sum(|it| it.needed));
            let missed = sum(|it| it.missed.len());
            println!(
                "{compiler:<8} {removed} {what} removed, {caught} caught; {needed} are provably needed, {missed} of them missed"
            );
            failures.extend(tallies.flat_map(|tally| tally.missed.clone()));
        }
        failures.extend(results.into_iter().filter_map(Result::err));
    }
    conclude(&failures)
}
