//! Chooses webs to keep in memory, and writes the allocation into the function.
//!
//! A spilled web is stored after each write and loaded before each read, so memory behaves for it just as a register
//! would, in inactive lanes too.

use opsmith_ir::Arena;
use opsmith_isa::Role;

use super::assign::{Assignment, Location};
use super::coalesce::Webs;
use super::excess::Excess;
use super::registers::{Owner, Request};
use crate::live::{Point, Ranges, Span, numbered};
use crate::machine::{Access, Constraint, File, Function, Inst, Kind, Operand, Tuple, Vreg, VregInfo};

/// How many times as often a loop's body is taken to run as the code around it.
const TRIPS: f32 = 8.0;

/// Moves webs from `requests` to `spilled` until at most `goal` registers are needed anywhere, or nothing is left to gain,
/// and asks for registers for their operands. Says whether it moved any.
pub(super) fn relieve(
    function: &Function,
    ranges: &Ranges,
    webs: &Webs,
    requests: &mut Vec<Request>,
    spilled: &mut Vec<Request>,
    goal: u32,
) -> bool {
    let leader_of = |operand: &Operand| operand.tuple().map(|tuple| function.vregs[webs.home[tuple.first]].tuple.first);
    let mut costs = Arena::<Vreg, f32>::filled(function.vregs.len(), 0.0);
    for (block, _, inst) in numbered(function).filter(|(.., inst)| !is_idle(function, webs, inst)) {
        let weight = TRIPS.powi(function.blocks[block].depth.min(16).into());
        function.operands(inst).iter().filter_map(leader_of).for_each(|leader| costs[leader] += weight);
    }
    let gain = |request: &Request| match (request.owner, request.constraint) {
        (Owner::Web(leader), Constraint::None | Constraint::PrefersVcc) => {
            // Its operands still take registers at its first and last instruction.
            let freed: Point =
                request.spans.iter().map(|(_, span)| span.end.saturating_sub(span.start).saturating_sub(2)).sum();
            (freed > 0).then(|| (freed as f32 / costs[leader], leader))
        }
        _ => None,
    };
    let mut candidates: Vec<_> = requests.iter().filter_map(|request| Some((gain(request)?, request))).collect();
    candidates.sort_by(|((a, _), _), ((b, _), _)| b.total_cmp(a));

    let spans = requests.iter().flat_map(|request| &request.spans).map(|(_, span)| span);
    let mut excess = Excess::new(&ranges.levels(spans), goal);
    let mut is_victim = Arena::<Vreg, bool>::filled(function.vregs.len(), false);
    for ((_, leader), request) in candidates {
        let inner = request.spans.iter().map(|(_, span)| span.start.saturating_add(1)..span.end.saturating_sub(1));
        let freed = inner.filter(|points| !points.is_empty());
        is_victim[leader] = freed.clone().any(|points| excess.is_any(points));
        if is_victim[leader] {
            freed.for_each(|points| excess.relieve(points));
        }
    }

    let before = spilled.len();
    spilled.extend(requests.extract_if(.., |request| matches!(request.owner, Owner::Web(leader) if is_victim[leader])));
    for (_, point, inst) in numbered(function).filter(|(.., inst)| !is_idle(function, webs, inst)) {
        // A reload for whole-wave code writes all lanes too.
        let is_whole_wave =
            |operand: &Operand| operand.vregs().any(|vreg| function.vregs[vreg].constraint == Constraint::WholeWave);
        let constraint =
            if function.operands(inst).iter().any(is_whole_wave) { Constraint::WholeWave } else { Constraint::None };
        for (index, operand) in inst.operand_range().zip(function.operands(inst)) {
            if let Some(tuple) = operand.tuple().filter(|_| leader_of(operand).is_some_and(|leader| is_victim[leader]))
            {
                requests.push(Request::for_operand(
                    index,
                    Span::of_access(point, operand.access),
                    tuple.len,
                    constraint,
                ));
            }
        }
    }
    spilled.len() > before
}

/// Whether `inst` makes no code, and so needs no registers for spilled operands.
fn is_idle(function: &Function, webs: &Webs, inst: &Inst) -> bool {
    let home = |operand: &Operand| operand.tuple().map(|tuple| webs.home[tuple.first]);
    match (inst.kind, function.operands(inst)) {
        (Kind::Copy, [to, from]) => home(to) == home(from),
        (kind, _) => kind == Kind::Mention,
    }
}

/// The register that stands for a spilled operand of an instruction that makes no code, for the checker's sake.
pub(super) const NOWHERE: u16 = 1000;

/// Fills in each operand's register, and puts reloads and spills around the instructions that use spilled webs.
pub(super) fn rewrite(function: &mut Function, webs: &Webs, files: [&Assignment; 2]) {
    let mut has_spills = false;
    for operand in &mut function.operands {
        let Some(tuple) = operand.tuple() else { continue };
        let (location, offset) = locate(&function.vregs, webs, files, tuple);
        operand.physical = match location {
            Location::Nowhere => 0,
            Location::Register(first) => first + offset,
            Location::Slot(first) => NOWHERE + first + offset,
        };
        has_spills |= matches!(location, Location::Slot(_));
    }
    if has_spills {
        insert_transfers(function, webs, files);
    }
}

/// The place of the web that holds `tuple`, and the tuple's offset in it.
fn locate(vregs: &Arena<Vreg, VregInfo>, webs: &Webs, files: [&Assignment; 2], tuple: Tuple) -> (Location, u16) {
    let home = webs.home[tuple.first];
    let info = vregs[home];
    (files[usize::from(info.file == File::Vector)].locations[info.tuple.first], info.offset(home).into())
}

fn insert_transfers(function: &mut Function, webs: &Webs, files: [&Assignment; 2]) {
    let mut spills = Vec::new();
    for block in function.blocks.keys() {
        let mut rewritten = Vec::new();
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            for index in inst.operand_range() {
                let operand = function.operands[index];
                if let Some(tuple) = operand.tuple()
                    && let (Location::Slot(first), offset) = locate(&function.vregs, webs, files, tuple)
                    && let Some(&physical) = files.iter().find_map(|file| file.temporaries.get(&index))
                {
                    function.operands[index].physical = physical;
                    let mut transfer = |kind, access| {
                        function.create(kind, &[Operand { physical, ..Operand::new(Role::Vdata, access, tuple) }], true)
                    };
                    let slot = first + offset;
                    rewritten.extend(operand.access.reads().then(|| transfer(Kind::Reload(slot), Access::Write)));
                    spills.extend(operand.access.writes().then(|| transfer(Kind::Spill(slot), Access::Read)));
                }
            }
            rewritten.push(inst);
            rewritten.append(&mut spills);
        }
        function.blocks[block].insts = rewritten;
    }
}
