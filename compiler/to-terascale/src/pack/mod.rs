//! Orders each block's instructions, and packs them into groups and clauses.
//!
//! It is a list scheduler that takes the longest path first. Arithmetic runs for as long as it leads to more fetches,
//! so that those share a clause. While many values are live, it keeps close to the order of the source.

mod graph;
mod group;

use opsmith_ir::Arena;
use opsmith_isa::terascale::{Chan, Feature, Locks, Opcode, Processor, Property, Slots};
use smallvec::SmallVec;

use crate::live::Step;
use crate::machine::{Block, Inst, Kind, Registers, Vreg};
use graph::{FETCH_HEIGHT, Graph};
use group::{Draft, Op, Ops, Surroundings};

/// How far past the first instruction that is left the scheduler ever looks.
const HORIZON: usize = 384;
/// How many instructions a group turns down before it is closed.
const MAX_REFUSALS: usize = 12;
/// The words of the largest group, with its literals.
const GROUP_WORDS: usize = 7;
/// What makes a flexible result keep out of a slot that another instruction needs.
const NEEDED_SLOT_COST: u32 = 1 << 12;

#[derive(Debug, Clone)]
pub(crate) enum Packed {
    Group { ops: Ops, starts_clause: bool },
    Other { inst: Inst, starts_clause: bool },
}

impl Packed {
    fn parts(&self) -> (&[Option<Op>], Option<&Inst>) {
        match self {
            Self::Group { ops, .. } => (ops, None),
            Self::Other { inst, .. } => (&[], Some(inst)),
        }
    }

    /// Drops each write of a register that `is_unread`, where the instruction has a write mask.
    pub(crate) fn mask_writes(&mut self, is_unread: impl Fn(Vreg) -> bool) {
        let Self::Group { ops, .. } = self else { return };
        for op in ops.iter_mut().flatten().filter(|op| !op.opcode.has(Property::Op3)) {
            op.result.take_if(|vreg| is_unread(*vreg));
        }
    }
}

impl Step for Packed {
    fn reads(&self) -> impl Iterator<Item = Vreg> {
        let (ops, inst) = self.parts();
        let sources = ops.iter().flatten().flat_map(|op| &op.sources);
        sources.filter_map(|source| source.vreg()).chain(inst.into_iter().flat_map(Inst::uses))
    }

    fn writes(&self) -> impl Iterator<Item = Vreg> {
        let (ops, inst) = self.parts();
        ops.iter().flatten().filter_map(|op| op.result).chain(inst.into_iter().flat_map(Inst::definitions))
    }
}

/// How freely instructions are reordered.
#[derive(Clone, Copy)]
pub(crate) struct Freedom {
    /// Once live values fill so many GPRs, an instruction that is far ahead is taken only if it frees what it takes.
    pub(crate) gprs: u32,
    /// How far ahead is not far.
    pub(crate) reach: usize,
    /// Whether to start from an order in which nothing is computed before it is needed, and not from the source's.
    pub(crate) is_lazy: bool,
}

/// Roughly which values are live, taking the blocks in their order.
struct Pressure {
    uses_left: Arena<Vreg, u32>,
    is_live: Arena<Vreg, bool>,
    by_channel: [u32; 4],
}

impl Pressure {
    fn write(&mut self, vreg: Vreg, registers: &Registers) {
        if self.uses_left[vreg] > 0 && !std::mem::replace(&mut self.is_live[vreg], true) {
            self.by_channel[registers.chan(vreg) as usize] += 1;
        }
    }

    fn read(&mut self, vreg: Vreg, registers: &Registers) {
        self.uses_left[vreg] -= 1;
        if self.uses_left[vreg] == 0 && std::mem::take(&mut self.is_live[vreg]) {
            self.by_channel[registers.chan(vreg) as usize] -= 1;
        }
    }
}

pub(crate) fn pack(
    blocks: &[Block<Inst>],
    registers: &mut Registers,
    processor: Processor,
    freedom: Freedom,
) -> Result<Vec<Block<Packed>>, String> {
    let count = registers.all.len();
    let mut pressure =
        Pressure { uses_left: Arena::filled(count, 0), is_live: Arena::filled(count, false), by_channel: [0; 4] };
    blocks.iter().flat_map(|block| &block.items).flat_map(Inst::uses).for_each(|vreg| pressure.uses_left[vreg] += 1);
    registers.inputs.iter().for_each(|&vreg| pressure.write(vreg, registers));
    let (mut packed, mut writers) = (Vec::with_capacity(blocks.len()), Vec::new());
    for block in blocks {
        let mut graph_of = |insts: &[Inst]| Graph::new(insts, registers.all.len(), &mut writers);
        let insts = match &block.items {
            insts if freedom.is_lazy => graph_of(insts).lazy_order(insts).map(|place| insts[place].clone()).collect(),
            insts => insts.clone(),
        };
        let mut packer = Packer {
            processor,
            freedom,
            graph: graph_of(&insts),
            registers,
            pressure: &mut pressure,
            insts,
            is_issued: vec![false; block.items.len()],
            left: block.items.len(),
            oldest: 0,
            admitted: 0,
            ready: Vec::new(),
            clause: None,
            tail: None,
            done: Vec::new(),
        };
        packer.run()?;
        packed.push(Block { items: packer.done, end: block.end });
    }
    Ok(packed)
}

/// The ALU clause that is being filled.
#[derive(Clone, Copy, Default)]
struct Clause {
    words: usize,
    locks: Locks,
    previous: [Option<Vreg>; 5],
}

struct Packer<'a> {
    processor: Processor,
    freedom: Freedom,
    registers: &'a mut Registers,
    pressure: &'a mut Pressure,
    insts: Vec<Inst>,
    graph: Graph,
    is_issued: Vec<bool>,
    left: usize,
    /// The first instruction that is left, and the first beyond the horizon.
    oldest: usize,
    admitted: usize,
    /// Those that wait for nothing, the most urgent first.
    ready: Vec<usize>,
    clause: Option<Clause>,
    /// The instruction whose second half the next group starts with.
    tail: Option<usize>,
    done: Vec<Packed>,
}

fn is_alu(inst: &Inst) -> bool {
    !matches!(inst.kind, Kind::Fetch(_) | Kind::Export(_) | Kind::Write(_) | Kind::Control(_) | Kind::Fence)
}

fn is_fetch(inst: &Inst) -> bool {
    matches!(inst.kind, Kind::Fetch(_))
}

impl Packer<'_> {
    fn run(&mut self) -> Result<(), String> {
        while self.left > 0 {
            self.look_ahead();
            if let Some(place) = self.best(|inst| matches!(inst.kind, Kind::Fence)) {
                self.issue(place);
                self.release(place, false);
                continue;
            }
            let (alu, fetch) = (self.best(is_alu), self.best(is_fetch));
            let fetches_after = |place: Option<usize>| place.map(|place| self.graph.heights[place] / FETCH_HEIGHT);
            if self.tail.is_some() || alu.is_some() && fetches_after(alu) >= fetches_after(fetch) {
                self.group()?;
            } else if fetch.is_some() {
                self.fetch_clause();
            } else {
                let place = self.best(|_| true).ok_or("no instruction is ready")?;
                self.other(place, true);
                self.release(place, false);
            }
        }
        Ok(())
    }

    fn look_ahead(&mut self) {
        while self.is_issued.get(self.oldest) == Some(&true) {
            self.oldest += 1;
        }
        while self.admitted < self.insts.len().min(self.oldest + HORIZON) {
            self.admitted += 1;
            self.offer(self.admitted - 1);
        }
    }

    fn offer(&mut self, place: usize) {
        if place < self.admitted && self.graph.waits[place] == 0 {
            let rank = |&place: &usize| (std::cmp::Reverse(self.graph.heights[place]), place);
            self.ready.insert(self.ready.partition_point(|other| rank(other) < rank(&place)), place);
        }
    }

    fn is_eligible(&self, place: usize) -> bool {
        let inst = &self.insts[place];
        if matches!(inst.kind, Kind::Branch(_)) {
            return self.left == 1;
        }
        if place <= self.oldest + self.freedom.reach {
            return true;
        }
        let (live, most) = (&self.pressure.by_channel, self.freedom.gprs);
        let mut freed = inst.uses().filter(|&vreg| self.pressure.uses_left[vreg] == 1);
        match inst.results.map(|result| self.registers.all[result?].chan) {
            [Some(chan), None, None, None] => {
                live[chan as usize] < most || freed.any(|it| self.registers.chan(it) == chan)
            }
            _ => live.iter().sum::<u32>() < 4 * most || freed.count() >= inst.definitions().count(),
        }
    }

    fn best(&self, is_wanted: impl Fn(&Inst) -> bool) -> Option<usize> {
        self.ready.iter().copied().find(|&place| is_wanted(&self.insts[place]) && self.is_eligible(place))
    }

    /// Counts an instruction as done, and lets go what only had to wait for its reads.
    fn issue(&mut self, place: usize) {
        self.ready.retain(|&other| other != place);
        (self.is_issued[place], self.left) = (true, self.left - 1);
        self.insts[place].uses().for_each(|vreg| self.pressure.read(vreg, self.registers));
        self.insts[place].definitions().for_each(|vreg| self.pressure.write(vreg, self.registers));
        self.release(place, true);
    }

    fn release(&mut self, place: usize, weak_edges: bool) {
        for index in self.graph.edges_of(place) {
            let edge = self.graph.edge(index);
            if edge.is_weak == weak_edges {
                self.graph.waits[edge.to as usize] -= 1;
                self.offer(edge.to as usize);
            }
        }
    }

    fn other(&mut self, place: usize, starts_clause: bool) {
        let mut costs = self.pressure.by_channel;
        for vreg in self.insts[place].definitions() {
            let is_open = self.registers.open_channels(vreg);
            let chan =
                Chan::ALL.into_iter().filter(|&chan| is_open[chan as usize]).min_by_key(|&chan| costs[chan as usize]);
            self.registers.all[vreg].chan = chan;
            costs[self.registers.chan(vreg) as usize] += 1;
        }
        self.issue(place);
        self.clause = None;
        self.done.push(Packed::Other { inst: self.insts[place].clone(), starts_clause });
    }

    fn fetch_clause(&mut self) {
        let (mut room, mut members) = (self.processor.limits().fetch_clause as usize, SmallVec::<[usize; 16]>::new());
        let mut clause = None;
        let joins = |inst: &Inst, room: usize, clause: Option<Opcode>, processor| match &inst.kind {
            Kind::Fetch(parts) => {
                let own = crate::emit::clause_for(&parts[0], processor);
                (parts.len() <= room && clause.is_none_or(|clause| clause == own)).then_some((own, parts.len()))
            }
            _ => None,
        };
        while let Some(place) = self.best(|inst| joins(inst, room, clause, self.processor).is_some())
            && let Some((own, len)) = joins(&self.insts[place], room, clause, self.processor)
        {
            self.other(place, members.is_empty());
            (clause, room) = (Some(own), room - len);
            members.push(place);
        }
        members.into_iter().for_each(|place| self.release(place, false));
    }

    fn group(&mut self) -> Result<(), String> {
        let limit = self.processor.limits().alu_clause_words as usize;
        let tail = self.tail.take();
        let clause =
            self.clause.filter(|clause| tail.is_some() || clause.words + GROUP_WORDS <= limit).unwrap_or_default();
        let mut filling = Filling { clause, draft: Draft::default(), members: SmallVec::new(), may_add_head: false };
        filling.draft.locks = clause.locks;
        // A head needs room for its own group, its tail's, and a gap. `mova_gpr_int` must not follow a write closely.
        let by_gpr = self.processor.has(Feature::AddressByGpr);
        filling.may_add_head = if by_gpr { clause.words == 0 } else { clause.words + 2 * GROUP_WORDS < limit };
        let mut needs_gap = false;
        if let Some(place) = tail {
            filling.may_add_head &= matches!(self.insts[place].kind, Kind::Lds { .. });
            needs_gap = matches!(self.insts[place].kind, Kind::WriteArray(..));
            if !self.add(&mut filling, place, true) {
                return Err(format!("the second half of {:?} fits no group", self.insts[place].kind));
            }
        }
        self.fill(&mut filling);
        if filling.draft.is_empty() {
            if self.clause.take().is_some() {
                return Ok(());
            }
            self.spread_sources(&mut filling)?;
        }

        let Filling { draft, members, .. } = filling;
        let kills = draft.ops.iter().flatten().any(|op| op.opcode.has(Property::Kills));
        self.done.push(Packed::Group { ops: draft.ops, starts_clause: clause.words == 0 });
        let words = clause.words + draft.group.words(self.processor);
        let mut clause = Clause { words, locks: draft.locks, previous: draft.forwarded() };
        if needs_gap {
            // The hardware does not see that the next group may read what a relative write has changed.
            let ops = [Some(Op::new(Opcode::AluNop, None, &[])), None, None, None, None];
            self.done.push(Packed::Group { ops, starts_clause: false });
            (clause.words, clause.previous) = (words + 1, [None; 5]);
        }
        self.clause = (!kills).then_some(clause);
        members.into_iter().for_each(|place| self.release(place, false));
        Ok(())
    }

    fn fill(&mut self, filling: &mut Filling) {
        let processor = self.processor;
        let is_trans = |inst: &Inst| matches!(inst.kind, Kind::Alu { opcode, .. } if opcode.slots(processor) == Some(Slots::Trans));
        let mut refused = SmallVec::<[usize; MAX_REFUSALS]>::new();
        // Whatever only the fifth slot can do gets it first.
        let mut first = self.best(is_trans);
        while !filling.draft.is_full(processor) && (refused.len() < MAX_REFUSALS || filling.draft.is_empty()) {
            let is_candidate = |&place: &usize| {
                let inst = &self.insts[place];
                is_alu(inst)
                    && filling.draft.may_take(inst, processor)
                    && !refused.contains(&place)
                    && self.is_eligible(place)
            };
            let Some(place) = first.take().or_else(|| self.ready.iter().copied().find(is_candidate)) else { return };
            let inst = &self.insts[place];
            let (is_alone, is_head) = (matches!(inst.kind, Kind::Alone(_)), group::has_tail(inst));
            // A kill ends its clause, which nothing may be in the middle of, and is no neighbour for a test.
            let is_last = is_alone || matches!(inst.kind, Kind::Alu { opcode, .. } if opcode.has(Property::Kills));
            let is_allowed = (!is_head || filling.may_add_head)
                && (!is_alone || filling.draft.is_empty())
                && !(is_last && self.tail.is_some());
            if !(is_allowed && self.add(filling, place, false)) {
                refused.push(place);
            } else if is_last {
                return;
            }
        }
    }

    fn surroundings(&self, filling: &Filling) -> Surroundings<'_> {
        let mut costs = self.pressure.by_channel;
        for &place in self.ready.iter().take(8) {
            group::needed_slots(&self.insts[place], self.processor, self.registers)
                .for_each(|slot| costs[slot] += NEEDED_SLOT_COST);
        }
        Surroundings { processor: self.processor, registers: self.registers, previous: filling.clause.previous, costs }
    }

    fn add(&mut self, filling: &mut Filling, place: usize, is_tail: bool) -> bool {
        let Some(draft) = filling.draft.with(&self.insts[place], is_tail, &self.surroundings(filling)) else {
            return false;
        };
        draft.results().for_each(|(vreg, chan)| self.registers.all[vreg].chan = Some(chan));
        filling.draft = draft;
        if !is_tail && group::has_tail(&self.insts[place]) {
            self.ready.retain(|&other| other != place);
            (self.tail, filling.may_add_head) = (Some(place), false);
        } else {
            self.issue(place);
            filling.members.push(place);
        }
        true
    }

    /// Helps an instruction with more sources in one channel than there are read ports, by copying one elsewhere.
    fn spread_sources(&mut self, filling: &mut Filling) -> Result<(), String> {
        let place = self.best(is_alu).ok_or("no instruction is ready")?;
        let mut by_channel: [SmallVec<[Vreg; 8]>; 4] = Default::default();
        for vreg in self.insts[place].uses() {
            let others = &mut by_channel[self.registers.chan(vreg) as usize];
            others.extend((!others.contains(&vreg)).then_some(vreg));
        }
        let mut chans = Chan::ALL;
        chans.sort_by_key(|&chan| by_channel[chan as usize].len());
        let stuck = || format!("{:?} fits no group", self.insts[place]);
        let &[_, _, old, ..] = &by_channel[chans[3] as usize][..] else { return Err(stuck()) };
        let new = self.registers.fresh(Some(chans[0]));
        filling.draft =
            filling.draft.with(&Inst::copy(new, old.into()), false, &self.surroundings(filling)).ok_or_else(stuck)?;
        self.pressure.uses_left.push(0);
        self.pressure.is_live.push(false);
        for source in self.insts[place].sources.iter_mut().filter(|source| source.vreg() == Some(old)) {
            source.word = crate::machine::Word::Register(new);
            self.pressure.uses_left[new] += 1;
            self.pressure.read(old, self.registers);
        }
        self.pressure.write(new, self.registers);
        Ok(())
    }
}

/// The group that is being filled.
struct Filling {
    clause: Clause,
    draft: Draft,
    /// The instructions that end in it.
    members: SmallVec<[usize; 5]>,
    may_add_head: bool,
}
