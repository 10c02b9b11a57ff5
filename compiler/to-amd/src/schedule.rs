//! Hides the latency of loads, as far as the registers of the chosen occupancy allow.
//!
//! One walk over each block holds back whatever needs a load that has just been issued, and lets the rest, later loads
//! above all, go ahead. So loads gather into runs, and their users follow in order with ever smaller waits.

use std::ops::Range;

use opsmith_ir::Arena;
use opsmith_isa::{Property, Unit};

use crate::live::{Point, Ranges};
use crate::machine::{File, Function, Inst, Kind, Vreg};

/// The most instructions that are held back at once.
const WINDOW: usize = 192;
/// The most scalar registers that going ahead may cost.
const SCALAR_ROOM: i32 = 16;
/// Registers that are left over for the gaps between tuples.
const SLACK: i32 = 4;

/// How many vector registers are live at each point, before scheduling.
pub(crate) struct Pressure {
    ranges: Ranges,
    levels: Vec<i32>,
}

impl Pressure {
    pub(crate) fn of(function: &Function) -> Self {
        let ranges = Ranges::of(function);
        let vectors = function.vregs.iter().filter(|(_, info)| info.file == File::Vector);
        let levels = ranges.levels(vectors.flat_map(|(vreg, _)| ranges.exact(vreg)));
        Self { ranges, levels }
    }

    /// The registers that the function needs as it stands.
    pub(crate) fn peak(&self) -> u32 {
        (self.levels.iter().copied().max().unwrap_or(0) + SLACK) as u32
    }
}

/// Memory that loads and stores of one kind may share.
#[derive(Clone, Copy)]
enum Memory {
    Device,
    Lds,
    Scratch,
}

/// What has happened to a register in which round.
#[derive(Clone, Copy, Default)]
struct Marks {
    /// A load that has been issued, or an instruction that is held back, writes it.
    is_late: u32,
    is_read_late: u32,
    /// An instruction that went ahead wrote it.
    is_early: u32,
}

struct Scheduler<'a> {
    function: &'a Function,
    pressure: &'a Pressure,
    vgprs: i32,
    marks: Arena<Vreg, Marks>,
    round: u32,
    /// The block as it was, and its first point.
    insts: &'a [Inst],
    start: Point,
    out: Vec<Inst>,
    /// Runs of instructions that stay together, because SCC is live between them.
    held: Vec<Range<usize>>,
    /// For each kind of memory, whether something that is held back reads it, and whether it writes it.
    held_accesses: [[bool; 2]; 3],
    /// The most registers that are live at any instruction that is held back, and what going ahead has added.
    held_peak: i32,
    added: [i32; 2],
}

/// Reorders each block so that about `vgprs` vector registers suffice.
pub(crate) fn schedule(function: &mut Function, pressure: &Pressure, vgprs: u32) {
    let mut scheduler = Scheduler {
        function,
        pressure,
        vgprs: vgprs as i32 - SLACK,
        marks: Arena::filled(function.vregs.len(), Marks::default()),
        round: 1,
        insts: &[],
        start: 0,
        out: Vec::new(),
        held: Vec::new(),
        held_accesses: Default::default(),
        held_peak: 0,
        added: [0; 2],
    };
    let has_load = |insts: &[Inst]| insts.iter().any(|inst| access(inst).is_some_and(|(_, writes)| !writes));
    let blocks = function.blocks.iter().filter(|(_, block)| has_load(&block.insts));
    let reordered: Vec<_> =
        blocks.map(|(id, block)| (id, scheduler.block(&block.insts, pressure.ranges.blocks[id].start))).collect();
    reordered.into_iter().for_each(|(id, insts)| function.blocks[id].insts = insts);
}

/// The memory that `inst` touches, and whether its order among reads matters too.
fn access(inst: &Inst) -> Option<(Memory, bool)> {
    let opcode = inst.kind.opcode()?;
    let memory = match opcode.unit() {
        Unit::Lds | Unit::LdsDirect => Memory::Lds,
        Unit::Scratch => Memory::Scratch,
        Unit::Smem | Unit::Global | Unit::Flat | Unit::Buffer | Unit::Image => Memory::Device,
        _ => return None,
    };
    Some((memory, inst.has_effect))
}

/// Whether nothing may cross `inst`: it changes EXEC or other state, waits, or controls caches.
fn is_wall(inst: &Inst) -> bool {
    let is_access = |opcode: opsmith_isa::Opcode| opcode.access_bytes().is_some() && opcode.is(Property::MayStore);
    inst.has_effect && !inst.kind.opcode().is_some_and(is_access) || matches!(inst.kind, Kind::Wait(_))
}

impl<'a> Scheduler<'a> {
    fn block(&mut self, insts: &'a [Inst], start: Point) -> Vec<Inst> {
        (self.insts, self.start, self.out) = (insts, start, Vec::with_capacity(insts.len()));
        let mut first = 0;
        while first < insts.len() {
            let run = first..self.end_of_run(first);
            first = run.end;
            if insts[run.clone()].iter().any(is_wall) {
                self.flush();
                self.out.extend_from_slice(&insts[run]);
            } else if self.held.len() == WINDOW || !self.offer(run.clone()) {
                self.flush();
                self.offer(run);
            }
        }
        self.flush();
        std::mem::take(&mut self.out)
    }

    fn point(&self, index: usize) -> Point {
        self.start + 2 * index as Point
    }

    fn end_of_run(&self, first: usize) -> usize {
        let (mut index, mut end) = (first, first + 1);
        while index < end {
            let vregs = self
                .function
                .operands(&self.insts[index])
                .iter()
                .filter(|operand| operand.access.writes())
                .flat_map(|operand| operand.vregs());
            for flag in vregs.filter(|&vreg| self.function.file(vreg) == File::Flag) {
                end = end.max((self.pressure.ranges.hull(flag).end - self.start).div_ceil(2) as usize);
            }
            index += 1;
        }
        end
    }

    /// Places what is held back, in as many rounds as its own loads call for.
    fn flush(&mut self) {
        loop {
            (self.round, self.held_accesses, self.held_peak) = (self.round + 1, Default::default(), 0);
            let held = std::mem::take(&mut self.held);
            if held.is_empty() {
                self.added = [0; 2];
                return;
            }
            let mut is_full = false;
            for run in held {
                is_full = is_full || !self.offer(run.clone());
                if is_full {
                    self.held.push(run);
                }
            }
        }
    }

    /// Places `run` or holds it back. Does neither, and says so, if placing it would cost too many registers.
    fn offer(&mut self, run: Range<usize>) -> bool {
        if self.must_wait(&self.insts[run.clone()]) {
            self.hold(run);
            return true;
        }
        if !self.held.is_empty() {
            let added = self.added_by(run.clone());
            if added[0] > SCALAR_ROOM.max(self.added[0]) || added[1] > (self.vgprs - self.held_peak).max(self.added[1])
            {
                return false;
            }
            self.added = added;
        }
        for inst in &self.insts[run] {
            let is_load = access(inst).is_some();
            for vreg in self
                .function
                .operands(inst)
                .iter()
                .filter(|operand| operand.access.writes())
                .flat_map(|operand| operand.vregs())
            {
                let marks = &mut self.marks[vreg];
                marks.is_late = if is_load { self.round } else { 0 };
                marks.is_early = if self.held.is_empty() { 0 } else { self.round };
            }
            self.out.push(*inst);
        }
        true
    }

    fn must_wait(&self, run: &[Inst]) -> bool {
        run.iter().any(|inst| {
            let passes_access = access(inst).is_some_and(|(memory, writes)| {
                let [is_read, is_written] = self.held_accesses[memory as usize];
                !inst.is_invariant && (is_written || writes && is_read)
            });
            passes_access
                || self.function.operands(inst).iter().any(|operand| {
                    let is_late = |marks: Marks| {
                        marks.is_late == self.round || operand.access.writes() && marks.is_read_late == self.round
                    };
                    operand.vregs().any(|vreg| is_late(self.marks[vreg]))
                })
        })
    }

    fn hold(&mut self, run: Range<usize>) {
        for (index, inst) in run.clone().zip(&self.insts[run.clone()]) {
            if let Some((memory, writes)) = access(inst).filter(|_| !inst.is_invariant) {
                self.held_accesses[memory as usize][usize::from(writes)] = true;
            }
            for operand in self.function.operands(inst) {
                for vreg in operand.vregs() {
                    *(if operand.access.writes() {
                        &mut self.marks[vreg].is_late
                    } else {
                        &mut self.marks[vreg].is_read_late
                    }) = self.round;
                }
            }
            self.held_peak = self.held_peak.max(self.pressure.levels[self.point(index) as usize + 1]);
        }
        self.held.push(run);
    }

    /// The scalar and vector registers that going ahead will have cost once `run` has too.
    fn added_by(&self, run: Range<usize>) -> [i32; 2] {
        let mut added = self.added;
        for index in run {
            for operand in self.function.operands(&self.insts[index]) {
                for vreg in operand.vregs() {
                    let Marks { is_early, is_read_late, .. } = self.marks[vreg];
                    let dies = is_early == self.round
                        && is_read_late != self.round
                        && self.pressure.ranges.hull(vreg).end == self.point(index) + 1;
                    added[usize::from(self.function.file(vreg) == File::Vector)] +=
                        i32::from(operand.access.writes()) - i32::from(dies);
                }
            }
        }
        added
    }
}
