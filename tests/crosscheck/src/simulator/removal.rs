//! Removes one wait or hazard gap at a time from working code, to see whether the simulator notices.

use std::collections::BTreeSet;

use anyhow::Result;
use opsmith_isa::hazard::Tracker;
use opsmith_isa::{Inst, Opcode, Operand, Property, Role, Unit};
use opsmith_job::Job;
use opsmith_sim::{ErrorKind, Options};

use super::gaps::weakened;
use super::listing::Listing;

/// The most removals from one kernel, of waits and of gaps.
const SAMPLE: usize = 12;

#[derive(Default)]
pub(super) struct Tally {
    pub removed: usize,
    /// Those that the first wave's path shows to be needed.
    pub needed: usize,
    pub caught: usize,
    /// Needed, and not caught.
    pub missed: Vec<String>,
}

/// An executed instruction.
struct Step<'a> {
    index: usize,
    inst: &'a Inst,
    /// No lane was active, or it changed which are.
    unsettling: bool,
}

fn is_wait(inst: &Inst) -> bool {
    inst.opcode.name().starts_with("s_wait") && !matches!(inst.opcode, Opcode::SWaitcntDepctr | Opcode::SWaitcntVscnt)
}

/// Whether the wait at `at` is the only one between a load and a read of its result by the same lanes. This knows
/// nothing of counters or their order, and so shares nothing with the simulator.
fn guards_a_load(path: &[Step], at: usize) -> bool {
    let open = |step: &&Step| !is_wait(step.inst) && !step.unsettling;
    let loads = path[..at].iter().rev().take(14).take_while(open).map(|step| step.inst);
    let loads = loads.filter(|inst| inst.opcode.is(Property::MayLoad) && !inst.opcode.is(Property::D16));
    loads.filter_map(|inst| inst.reg(Role::Vdst).or(inst.reg(Role::Sdst))).any(|loaded| {
        let reads = |(role, operand)| {
            !matches!(role, Role::Vdst | Role::Sdst) && matches!(operand, Operand::Reg(reg) if reg.overlaps(loaded))
        };
        let later = path[at + 1..].iter().take_while(open).map(|step| step.inst);
        later
            .filter(|inst| inst.halves().is_none() && inst.opcode.unit() != Unit::Control)
            .any(|inst| inst.operands().any(reads))
    })
}

fn meets_a_hazard(listing: &Listing, path: &[Step], index: usize, rest: Option<&Inst>) -> bool {
    let mut tracker = Tracker::new(listing.target);
    path.iter().filter_map(|step| if step.index == index { rest } else { Some(step.inst) }).any(|inst| {
        let met = tracker.required(inst).is_some();
        tracker.advance(inst);
        met
    })
}

/// Gives the tallies of waits and of gaps.
pub(super) fn try_all(object: &[u8], job: &Job, name: &str) -> Result<[Tally; 2]> {
    let mut tallies = [Tally::default(), Tally::default()];
    let Some(listing) = Listing::named(object, job.entry.as_deref())? else { return Ok(tallies) };
    let (mut job, options) = (job.clone(), Options::default());
    job.groups = [1; 3];
    let mut path = Vec::new();
    opsmith_sim::trace(object, &job, &options, 0, |text| {
        let address = text.split(':').next().and_then(|address| u64::from_str_radix(address.trim(), 16).ok());
        let unsettling = text.lines().skip(1).any(|line| line.contains("exec_") || line.ends_with('='));
        let index = address.and_then(|address| listing.index_of(address));
        path.extend(index.map(|index| Step { index, inst: &listing.insts[index], unsettling }));
    })?;

    let executed: BTreeSet<_> = path.iter().map(|step| step.index).collect();
    let waits = executed
        .iter()
        .filter(|&&index| is_wait(&listing.insts[index]))
        .map(|&index| (index, Some(Inst::new(Opcode::SNop).with(Role::Simm16, 0))));
    let gaps = executed.iter().filter_map(|&index| Some((index, weakened(&listing.insts[index], listing.target)?)));
    for (tally, changes) in tallies.iter_mut().zip([waits.collect::<Vec<_>>(), gaps.collect()]) {
        for (index, rest) in changes.iter().step_by(changes.len().div_ceil(SAMPLE).max(1)) {
            let inst = &listing.insts[*index];
            let needed = match is_wait(inst) {
                true => (0..path.len()).any(|at| path[at].index == *index && guards_a_load(&path, at)),
                false => meets_a_hazard(&listing, &path, *index, rest.as_ref()),
            };
            let outcome = opsmith_sim::run(&listing.replacing(object, *index, *rest)?, &job, &options);
            let caught = match outcome {
                Err(error) if !matches!(error.kind, ErrorKind::Wait | ErrorKind::Hazard) => return Err(error.into()),
                outcome => outcome.is_err(),
            };
            tally.removed += 1;
            tally.needed += usize::from(needed);
            tally.caught += usize::from(caught);
            if needed && !caught {
                tally.missed.push(format!("{name}: instruction {index}, `{}`", inst.display(listing.target)));
            }
        }
    }
    Ok(tallies)
}
