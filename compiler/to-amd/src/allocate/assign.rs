//! Gives each web of one file the lowest registers that are free wherever it is live.

use opsmith_ir::Arena;
use opsmith_isa::{Role, Special, Target};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::coalesce::Webs;
use super::registers::{Owner, Registers, Request};
use super::{alignment, spill};
use crate::live::{Point, Ranges, Span, numbered};
use crate::machine::{Constraint, File, Function, Place, VCC, Vreg};

/// Where a web is kept, by its first dword.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Location {
    Nowhere,
    Register(u16),
    Slot(u16),
}

/// The places of one file's webs.
pub(super) struct Assignment {
    /// By the first register of each leader.
    pub(super) locations: Arena<Vreg, Location>,
    /// The registers that spilled webs have while an instruction uses them, by the operand's index in the function.
    pub(super) temporaries: FxHashMap<usize, u16>,
    pub(super) registers: u32,
    pub(super) slots: u32,
}

/// What assignment knows about a function.
pub(super) struct Assigner<'a> {
    function: &'a Function,
    ranges: &'a Ranges,
    webs: &'a Webs,
    target: Target,
    /// The points at which an instruction writes VCC by name.
    vcc_writes: Vec<Point>,
    /// For the result of a multiply-add, its addend: in the same register they have a shorter encoding.
    addends: Arena<Vreg, Option<Vreg>>,
}

impl<'a> Assigner<'a> {
    pub(super) fn new(function: &'a Function, ranges: &'a Ranges, webs: &'a Webs, target: Target) -> Self {
        let (mut vcc_writes, mut addends) = (Vec::new(), Arena::filled(function.vregs.len(), None));
        for (_, point, inst) in numbered(function) {
            let (mut result, mut addend) = (None, None);
            for operand in function.operands(inst) {
                match (operand.place, operand.role) {
                    (Place::Special(Special::Vcc), _) => vcc_writes.push(point + 1),
                    (Place::Virtual(tuple), Role::Vdst) => result = Some(tuple.first),
                    (Place::Virtual(tuple), Role::Src2) if function.file(tuple) == File::Vector => {
                        addend = Some(tuple.first)
                    }
                    _ => {}
                }
            }
            result.into_iter().for_each(|result| addends[result] = addend);
        }
        Self { function, ranges, webs, target, vcc_writes, addends }
    }

    fn requests(&self, file: File) -> Vec<Request> {
        let Self { function, webs, .. } = self;
        let mut requests = Vec::with_capacity(function.vregs.len());
        for (vreg, info) in function
            .vregs
            .iter()
            .filter(|&(vreg, info)| info.file == file && info.tuple.first == vreg && webs.home[vreg] == vreg)
        {
            let (mut spans, mut hull) = (SmallVec::new(), Span::EMPTY);
            for (dword, part) in (0..).zip(info.tuple.iter()).filter(|&(_, part)| !webs.hulls[part].is_empty()) {
                hull = hull.hull(webs.hulls[part]);
                webs.each_span(part, |span| spans.push((dword, span)));
            }
            let is_far = info.constraint == Constraint::PrefersVcc && !self.ranges.is_local(vreg);
            let constraint = if is_far { Constraint::None } else { info.constraint };
            requests.extend((!hull.is_empty()).then_some(Request {
                owner: Owner::Web(vreg),
                len: info.tuple.len,
                spans,
                hull,
                constraint,
            }));
        }
        requests
    }

    /// Places the webs of `file` in `limit` registers, spilling more of them until that works.
    pub(super) fn fit(&self, file: File, limit: u32) -> Option<Assignment> {
        let (mut requests, mut spilled, mut goal) = (self.requests(file), Vec::new(), limit);
        let mut assignment = loop {
            if let Some(assignment) = self.place(&requests, file, limit) {
                break assignment;
            }
            // Tuples leave gaps, so aim lower each time.
            loop {
                goal = goal.checked_sub(1 + (limit - goal) / 4)?;
                if spill::relieve(self.function, self.ranges, self.webs, &mut requests, &mut spilled, goal) {
                    break;
                }
            }
        };
        let mut slots = Registers::new(spilled.iter().map(|request| usize::from(request.len)).sum());
        for request in Request::in_order(&spilled) {
            let Owner::Web(leader) = request.owner else { continue };
            assignment.locations[leader] =
                Location::Slot(slots.take(slots.find(request, 1)?, request).try_into().ok()?);
        }
        assignment.slots = slots.used() as u32;
        Some(assignment)
    }

    fn place(&self, requests: &[Request], file: File, limit: u32) -> Option<Assignment> {
        let (mut registers, mut vcc_free_from) = (Registers::new(limit as usize), 0);
        let (mut locations, mut temporaries) =
            (Arena::filled(self.function.vregs.len(), Location::Nowhere), FxHashMap::default());
        for request in Request::in_order(requests) {
            let is_vcc_free = || {
                let next_write =
                    self.vcc_writes.get(self.vcc_writes.partition_point(|&write| write < request.hull.start));
                vcc_free_from <= request.hull.start && next_write.is_none_or(|&write| write >= request.hull.end)
            };
            let register = match request.constraint {
                Constraint::PrefersVcc if is_vcc_free() => {
                    vcc_free_from = request.hull.end;
                    usize::from(VCC)
                }
                Constraint::Input(register) => {
                    registers.fits(register.into(), request).then(|| registers.take(register.into(), request))?
                }
                _ => {
                    let align = alignment(self.target, file, request.len).into();
                    let wished = self
                        .wish(request, &locations)
                        .filter(|&first| first % align == 0 && registers.fits(first, request));
                    registers.take(wished.or_else(|| registers.find(request, align))?, request)
                }
            } as u16;
            match request.owner {
                Owner::Web(leader) => locations[leader] = Location::Register(register),
                Owner::Operand(index) => _ = temporaries.insert(index, register),
            }
        }
        Some(Assignment { locations, temporaries, registers: registers.used() as u32, slots: 0 })
    }

    fn wish(&self, request: &Request, locations: &Arena<Vreg, Location>) -> Option<usize> {
        let Owner::Web(leader) = request.owner else { return None };
        let home = self.webs.home[self.addends[leader]?];
        let info = self.function.vregs[home];
        let Location::Register(first) = locations[info.tuple.first] else { return None };
        Some(usize::from(first) + usize::from(info.offset(home)))
    }
}
