//! An interpreter for the IR of the opsmith GPU compiler: the reference that passes and back ends are tested against.
//!
//! # Invariants
//! - The lanes of a subgroup run each instruction together, and reconverge exactly where the IR says.
//! - Workgroups run one after another. Their subgroups take turns, so one may wait for another through memory.
//! - Memory is bytes. Each variable and buffer has a gap around it, and an access there is an error.
//! - What pure operations compute comes from [`opsmith_ir::eval`]. Whatever is undefined is zero.

mod bind;
mod execute;
mod image;
mod memory;
mod program;
mod sample;
mod subgroup;
mod wave;

use std::borrow::Cow;

use opsmith_ir::{Constant, Diagnostic, EntryPoint, Module, Position, Stage};
use opsmith_job::{Job, Outcome, Stats};
use opsmith_opt::Unset;

use crate::program::Program;
use crate::wave::{Pause, Wave};

/// How to interpret.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// The lanes in a subgroup: a power of two, up to 64.
    pub subgroup_size: u32,
    /// The most instructions to run. One counts once for each subgroup.
    pub step_limit: u64,
    /// Units in the last place to add to the results that hardware only approximates, such as reciprocals.
    pub nudge: i8,
}

impl Default for Options {
    fn default() -> Self {
        Self { subgroup_size: 32, step_limit: 50_000_000, nudge: 0 }
    }
}

const MAX_INVOCATIONS: u64 = 1 << 16;

fn refusal(message: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(Position::Unknown, message)
}

/// Runs a job on a verified module.
pub fn run(module: &Module, job: &Job, options: &Options) -> Result<Outcome, Diagnostic> {
    job.check().map_err(refusal)?;
    if !options.subgroup_size.is_power_of_two() || options.subgroup_size > 64 {
        return Err(refusal(format!("a subgroup cannot have {} lanes", options.subgroup_size)));
    }
    let mut module = Cow::Borrowed(module);
    let is_open = |value| matches!(module.pool.get(value), Some(Constant::Spec { .. } | Constant::Expression { .. }));
    if module.pool.constants().any(is_open) {
        opsmith_opt::specialize(module.to_mut(), &job.spec, Unset::Freeze)?;
    }
    let entry = entry_point(&module, job)?;
    let (program, mut memory) = Program::new(&module, entry, job, group_size(&module, entry, job)?, options)?;
    let mut waves: Vec<_> = (0..program.subgroup_count()).map(|index| Wave::new(&program, index)).collect();
    let mut stats = Stats::default();
    for group in job.group_ids() {
        memory.start_workgroup();
        waves.iter_mut().for_each(|wave| wave.start(group));
        stats.waves += waves.len() as u64;
        let mut pauses = vec![Pause::Turn; waves.len()];
        while pauses.iter().any(|&pause| pause != Pause::End) {
            let due = if pauses.contains(&Pause::Turn) { Pause::Turn } else { Pause::Barrier };
            for (wave, pause) in waves.iter_mut().zip(&mut pauses).filter(|(_, pause)| **pause == due) {
                *pause = wave.run(&mut memory, &mut stats)?;
            }
        }
    }
    let mut outcome = Outcome::default();
    (outcome.buffers, outcome.stats) = (memory.into_buffers(), stats);
    outcome.buffers.retain(|&index, _| job.args[index].is_result());
    Ok(outcome)
}

fn entry_point<'a>(module: &'a Module, job: &Job) -> Result<&'a EntryPoint, Diagnostic> {
    let runs = |entry: &&EntryPoint| matches!(entry.stage, Stage::Compute | Stage::Kernel);
    let all: Vec<_> = module.entry_points.iter().filter(runs).collect();
    let names = all.iter().map(|entry| format!("`{}`", entry.name)).collect::<Vec<_>>().join(", ");
    match (&job.entry, &all[..]) {
        (_, []) => Err(refusal("the module has no compute shader or kernel to run")),
        (None, [only]) => Ok(only),
        (None, _) => Err(refusal(format!("the job must name one of the entry points {names}"))),
        (Some(name), _) => (all.iter().copied().find(|entry| entry.name == *name))
            .ok_or_else(|| refusal(format!("there is no entry point `{name}` to run; the module has {names}"))),
    }
}

fn group_size(module: &Module, entry: &EntryPoint, job: &Job) -> Result<[u32; 3], Diagnostic> {
    let own = entry.workgroup_size.map(|size| size.map(|axis| module.pool.bits(axis).unwrap_or(0) as u32));
    let size = match (own, job.group_size) {
        (Some(own), Some(asked)) if own != asked => {
            return Err(refusal(format!("`{}` needs the workgroup size {own:?}, not {asked:?}", entry.name)));
        }
        (Some(size), _) | (_, Some(size)) => size,
        (None, None) => return Err(refusal(format!("the job must give `{}` a \"group_size\"", entry.name))),
    };
    if !(1..=MAX_INVOCATIONS).contains(&size.iter().fold(1, |all: u64, &axis| all.saturating_mul(axis.into()))) {
        return Err(refusal(format!(
            "a workgroup has 1 to {MAX_INVOCATIONS} invocations, and this one's size is {size:?}"
        )));
    }
    Ok(size)
}
