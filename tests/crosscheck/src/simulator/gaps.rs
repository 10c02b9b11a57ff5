//! The hazard tracker beside llc, on every path through llc's code.

use std::collections::BTreeMap;

use opsmith_isa::hazard::{Gap, Tracker};
use opsmith_isa::{Feature, Form, Inst, Opcode, Role, Special, Target};

use super::listing::Listing;

/// If llc may have put the instruction there for a hazard: what is left of it when it gives one wait state less.
pub(super) fn weakened(inst: &Inst, target: Target) -> Option<Option<Inst>> {
    match (inst.opcode, inst.imm(Role::Simm16)) {
        (Opcode::SNop, count @ 1..) => Some(Some(inst.with(Role::Simm16, count - 1))),
        (Opcode::SNop | Opcode::SWaitcntDepctr | Opcode::VNop, _) => Some(None),
        (Opcode::SWaitcntVscnt, 0) if target.has(Feature::LdsBranchVmemWarHazard) => Some(None),
        (Opcode::SMovB32, _) if inst.get(Role::Sdst) == Some(Special::Null.into()) => Some(None),
        (Opcode::SMovB64 | Opcode::VMovB32, _)
            if inst.get(Role::Src0) == inst.get(Role::Sdst).or(inst.get(Role::Vdst)) =>
        {
            matches!(inst.form, Form::Native | Form::E32).then_some(None)
        }
        _ => None,
    }
}

/// The first gap that is missing on a path from `start`. `before` has the states that need no second look.
fn explore<'a>(
    listing: &'a Listing,
    inst_at: impl Fn(usize) -> Option<&'a Inst>,
    start: (usize, Tracker),
    before: &mut [Option<Tracker>],
) -> Option<(usize, Gap)> {
    let mut work = BTreeMap::from([start]);
    while let Some((index, mut state)) = work.pop_first() {
        if let Some(inst) = inst_at(index) {
            if let Some(gap) = state.required(inst) {
                return Some((index, gap));
            }
            state.advance(inst);
        }
        for next in listing.successors(index) {
            let grew = before[next].as_mut().is_none_or(|known| known.join(&state));
            if grew {
                work.insert(next, before[next].get_or_insert_with(|| state.clone()).clone());
            }
        }
    }
    None
}

#[derive(Default)]
pub(super) struct Comparison {
    /// Places where the tracker wants a gap that llc left out.
    pub missing: Vec<String>,
    /// llc's gaps that cannot be made shorter, by the hazard that forbids it.
    pub explained: BTreeMap<&'static str, usize>,
    /// Those that could.
    pub unexplained: Vec<String>,
}

pub(super) fn compare(listing: &Listing, name: &str, result: &mut Comparison) {
    let (insts, target) = (&listing.insts, listing.target);
    let around = |index: usize| {
        let lines = insts[index.saturating_sub(8)..insts.len().min(index + 3)].iter();
        lines.map(|inst| format!("\n        {}", inst.display(target))).collect::<String>()
    };
    let mut before = vec![None; insts.len()];
    before[0] = Some(Tracker::new(target));
    if let Some((index, gap)) = explore(listing, |index| insts.get(index), (0, Tracker::new(target)), &mut before) {
        result.missing.push(format!(
            "{name}: {} before `{}`{}",
            gap.hazard.name(),
            insts[index].display(target),
            around(index)
        ));
        return;
    }
    for (index, state) in before.iter().enumerate() {
        let (Some(rest), Some(state)) = (weakened(&insts[index], target), state) else { continue };
        let inst_at = |at: usize| if at == index { rest.as_ref() } else { insts.get(at) };
        match explore(listing, inst_at, (index, state.clone()), &mut before.clone()) {
            Some((_, gap)) => *result.explained.entry(gap.hazard.name()).or_default() += 1,
            None => result.unexplained.push(format!("{name}: `{}`{}", insts[index].display(target), around(index))),
        }
    }
}
