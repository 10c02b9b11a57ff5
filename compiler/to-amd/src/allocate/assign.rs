//! Gives each web of one file the lowest registers that are free for its whole life.

use opsmith_ir::Arena;
use opsmith_isa::{Special, Target};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::coalesce::Webs;
use super::{alignment, spill};
use crate::live::{Point, Ranges, Span, numbered};
use crate::machine::{Constraint, File, Function, Place, Tuple, VCC, Vreg};

/// Where a web is kept, by its first dword.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Location {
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

/// Consecutive registers that something needs.
pub(super) struct Request {
    pub(super) owner: Owner,
    /// When it needs each.
    pub(super) spans: SmallVec<[Span; 4]>,
    pub(super) start: Point,
    pub(super) constraint: Constraint,
}

#[derive(Clone, Copy)]
pub(super) enum Owner {
    Web(Tuple),
    Operand(usize),
}

impl Request {
    pub(super) fn new(owner: Owner, spans: SmallVec<[Span; 4]>, constraint: Constraint) -> Self {
        Self { owner, start: spans.iter().map(|span| span.start).min().unwrap_or(Point::MAX), spans, constraint }
    }

    pub(super) fn for_operand(index: usize, span: Span, len: u8) -> Self {
        Self::new(Owner::Operand(index), smallvec![span; len.into()], Constraint::None)
    }

    /// Inputs come first, as their places are fixed; wide tuples before narrow ones, as they are harder to place.
    fn order(&self) -> impl Ord + use<> {
        (!matches!(self.constraint, Constraint::Input(_)), self.start, std::cmp::Reverse(self.spans.len()))
    }
}

impl Assignment {
    /// Places the webs of `file` in `limit` registers, spilling more of them until that works.
    pub(super) fn fit(
        function: &Function,
        ranges: &Ranges,
        webs: &Webs,
        target: Target,
        file: File,
        limit: u32,
    ) -> Option<Self> {
        let leaders = function
            .vregs
            .iter()
            .filter(|&(vreg, info)| info.file == file && info.tuple.first == vreg && webs.home[vreg] == vreg);
        let request = |(vreg, info): (Vreg, &crate::machine::VregInfo)| {
            let is_far = info.constraint == Constraint::PrefersVcc && !ranges.is_local(vreg);
            let constraint = if is_far { Constraint::None } else { info.constraint };
            Request::new(Owner::Web(info.tuple), info.tuple.iter().map(|part| webs.hulls[part]).collect(), constraint)
        };
        let mut requests: Vec<_> = leaders.map(request).filter(|request| request.start != Point::MAX).collect();
        let vcc_writes = if file == File::Scalar { vcc_writes(function) } else { Vec::new() };
        let mut assignment = Self {
            locations: Arena::filled(function.vregs.len(), Location::Register(0)),
            temporaries: FxHashMap::default(),
            registers: 0,
            slots: 0,
        };
        let (mut spilled, mut goal) = (Vec::new(), limit);
        loop {
            requests.sort_by_key(Request::order);
            let mut registers = Registers::new(limit as usize);
            if assignment.place(&requests, &mut registers, &vcc_writes, |len| alignment(target, file, len)).is_some() {
                assignment.registers = registers.used as u32;
                break;
            }
            // Tuples leave gaps, so aim lower each time.
            loop {
                goal = goal.checked_sub(1 + (limit - goal) / 4)?;
                if spill::relieve(function, ranges, webs, &mut requests, &mut spilled, goal) {
                    break;
                }
            }
        }
        spilled.sort_by_key(Request::order);
        let mut slots = Registers::new(spilled.iter().map(|request| request.spans.len()).sum());
        for request in &spilled {
            let Owner::Web(leader) = request.owner else { continue };
            let slot = slots.find(request, 1)?;
            slots.take(slot, request);
            assignment.locations[leader.first] = Location::Slot(slot.try_into().ok()?);
        }
        assignment.slots = slots.used as u32;
        Some(assignment)
    }

    fn place(
        &mut self,
        requests: &[Request],
        registers: &mut Registers,
        vcc_writes: &[Point],
        align: impl Fn(u8) -> u8,
    ) -> Option<()> {
        let mut vcc_free_from = 0;
        for request in requests {
            let hull = request.spans.iter().fold(Span::EMPTY, |all, span| all.hull(*span));
            let is_vcc_free = || {
                let next_write = vcc_writes.get(vcc_writes.partition_point(|&write| write < hull.start));
                vcc_free_from <= hull.start && next_write.is_none_or(|&write| write >= hull.end)
            };
            let register = match request.constraint {
                Constraint::PrefersVcc if is_vcc_free() => {
                    vcc_free_from = hull.end;
                    usize::from(VCC)
                }
                Constraint::Input(register)
                    if usize::from(register) + request.spans.len() > registers.busy_until.len() =>
                {
                    return None;
                }
                Constraint::Input(register) => registers.take(register.into(), request),
                _ => registers.take(registers.find(request, align(request.spans.len() as u8).into())?, request),
            } as u16;
            match request.owner {
                Owner::Web(leader) => self.locations[leader.first] = Location::Register(register),
                Owner::Operand(index) => drop(self.temporaries.insert(index, register)),
            }
        }
        Some(())
    }
}

/// The points at which an instruction writes VCC by name.
fn vcc_writes(function: &Function) -> Vec<Point> {
    let writes_vcc = |inst| function.operands(inst).iter().any(|operand| operand.place == Place::Special(Special::Vcc));
    numbered(function).filter(|(.., inst)| writes_vcc(inst)).map(|(_, point, _)| point + 1).collect()
}

/// What each register is taken for. Requests must come in the order of their starts.
struct Registers {
    /// The end of the last span that had begun when it was taken. This alone rules out most registers.
    busy_until: Vec<Point>,
    /// The spans that had not.
    reserved: Vec<SmallVec<[Span; 1]>>,
    used: usize,
}

impl Registers {
    fn new(count: usize) -> Self {
        Self { busy_until: vec![0; count], reserved: vec![SmallVec::new(); count], used: 0 }
    }

    fn is_free(&self, register: usize, span: Span) -> bool {
        self.busy_until[register] <= span.start && !self.reserved[register].iter().any(|other| other.overlaps(span))
    }

    fn find(&self, request: &Request, align: usize) -> Option<usize> {
        let last = self.busy_until.len().checked_sub(request.spans.len())?;
        (0..last + 1)
            .step_by(align)
            .find(|&first| (first..).zip(&request.spans).all(|(register, &span)| self.is_free(register, span)))
    }

    fn take(&mut self, first: usize, request: &Request) -> usize {
        for (register, &span) in (first..).zip(&request.spans) {
            if span.start == request.start {
                self.busy_until[register] = span.end;
                self.reserved[register].retain(|other| other.end > request.start);
            } else {
                self.reserved[register].push(span);
            }
        }
        self.used = self.used.max(first + request.spans.len());
        first
    }
}
