//! Seeded random programs: the interpreter against each stage of the passes, and against compiled code.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use opsmith_harness::{Context, parallel, root};
use opsmith_random::{Machine, Program, check_passes};

/// Shrinking is slow, so the run ends after so many failures.
const MAX_FAILURES: usize = 8;

pub(crate) fn run(context: &Context) -> Result<()> {
    compare(context, Program::generate, Machine::numbered)
}

pub(crate) fn terascale(context: &Context) -> Result<()> {
    compare(context, Program::modest, Machine::terascale)
}

fn compare(context: &Context, program: fn(u64) -> Program, machine: fn(u64) -> Machine) -> Result<()> {
    let folder = root().join("target/random");
    std::fs::create_dir_all(&folder)?;
    let seeds = 0..if context.full { 10_000 } else { 160 };
    let seeds: Vec<u64> =
        seeds.filter(|&seed| context.selects(&format!("{}-{seed}.", machine(seed).processor))).collect();
    let failures = AtomicUsize::new(0);
    let outcomes = parallel(&seeds, |&seed| -> Result<bool> {
        if failures.load(Ordering::Relaxed) >= MAX_FAILURES {
            return Ok(false);
        }
        let machine = machine(seed);
        let passes =
            program(seed).check(|module, job| check_passes(module, job, machine.wave_size, (seed % 3) as i8 - 1));
        let Err(report) = passes.and_then(|()| program(seed).check(|module, job| machine.check(module, job))) else {
            return Ok(true);
        };
        failures.fetch_add(1, Ordering::Relaxed);
        let path = folder.join(format!("{}-{seed}.ir", machine.processor));
        println!("{}: {}", path.display(), report.lines().next().unwrap_or_default());
        std::fs::write(path, report)?;
        Ok(false)
    });
    let agreed = outcomes.into_iter().collect::<Result<Vec<_>>>()?.into_iter().filter(|&agrees| agrees).count();
    println!("{agreed} of {} programs agree", seeds.len());
    ensure!(agreed == seeds.len(), "the shrunk programs can go in tests/programs as they are");
    Ok(())
}
