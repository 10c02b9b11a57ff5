//! Inserts the waits for memory, each as late as it can stand and for as little as is needed.

use opsmith_ir::Arena;
use opsmith_isa::{Counter, Feature, Implicit, Opcode, Property, Role, Special, Target, Unit, Waitcnt};
use smallvec::SmallVec;

use crate::machine::{self, BlockId, File, Function, Inst, Kind, Operand};

/// A kind of outstanding access. Those of one queue, but for scalar loads and flat accesses, finish in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Queue {
    Load,
    Store,
    Lds,
    Scalar,
    /// A store or an export that has yet to read its data.
    StoreData,
    /// A load of a fragment's input. All come before the first export, whose counter they share.
    Parameter,
    /// An access through a sampler, where that has a counter of its own.
    Sample,
}

const QUEUES: usize = 7;

/// For each queue, how many accesses may stay outstanding.
type Wait = [Option<u8>; QUEUES];

/// Registers that an outstanding access will write, or for [`Queue::StoreData`] read.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Pending {
    registers: Registers,
    queue: Queue,
    /// How many later accesses will surely finish after it; none if it is out of order.
    later: Option<u8>,
    /// A sample is counted in order, but a plain load may write its registers first.
    is_sample: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Registers {
    file: File,
    first: u16,
    end: u16,
}

impl Registers {
    fn of(function: &Function, operand: &Operand) -> Option<Self> {
        let tuple = operand.tuple()?;
        Some(Self { file: function.file(tuple), first: operand.physical, end: operand.physical + u16::from(tuple.len) })
    }

    fn overlap(self, other: Self) -> bool {
        self.first < other.end && other.first < self.end && self.file == other.file
    }
}

#[derive(Debug, Clone, Default)]
struct State {
    pending: Vec<Pending>,
    /// Whether each queue may hold anything.
    is_busy: [bool; QUEUES],
    /// Whether an export may have yet to read EXEC.
    is_exporting: bool,
}

impl State {
    fn join(&mut self, other: &Self) -> bool {
        let mut has_grown = false;
        for theirs in &other.pending {
            match self.pending.iter_mut().find(|ours| (ours.registers, ours.queue) == (theirs.registers, theirs.queue))
            {
                Some(ours) if ours.later <= theirs.later && ours.is_sample >= theirs.is_sample => continue,
                Some(ours) => {
                    (ours.later, ours.is_sample) = (ours.later.min(theirs.later), ours.is_sample | theirs.is_sample)
                }
                None => self.pending.push(*theirs),
            }
            has_grown = true;
        }
        for (ours, theirs) in self.is_busy.iter_mut().zip(other.is_busy) {
            has_grown |= theirs && !std::mem::replace(ours, true);
        }
        has_grown | (other.is_exporting && !std::mem::replace(&mut self.is_exporting, true))
    }

    fn wait(&mut self, wait: Wait) {
        self.is_exporting &= wait[Queue::StoreData as usize] != Some(0);
        self.pending
            .retain(|pending| wait[pending.queue as usize].is_none_or(|count| count > pending.later.unwrap_or(0)));
        self.is_busy.iter_mut().zip(wait).for_each(|(is_busy, count)| *is_busy &= count != Some(0));
    }

    fn issue(&mut self, queue: Queue, is_ordered: bool, registers: Option<Registers>) {
        self.is_busy[queue as usize] = true;
        self.pending.retain(|pending| (Some(pending.registers), pending.queue) != (registers, queue));
        for pending in self.pending.iter_mut().filter(|pending| is_ordered && pending.queue == queue) {
            pending.later = pending.later.map(|later| later.saturating_add(1));
        }
        let later = is_ordered.then_some(0);
        self.pending.extend(registers.map(|registers| Pending { registers, queue, later, is_sample: false }));
    }
}

/// How one processor counts.
struct Counters {
    target: Target,
    /// Stores have a counter apart from loads.
    counts_stores: bool,
    /// Each queue has an instruction of its own.
    is_split: bool,
}

pub(super) fn insert(function: &mut Function, target: Target) {
    let is_split = target.processor.supports(Opcode::SWaitLoadcnt);
    let counters =
        Counters { target, counts_stores: is_split || target.processor.supports(Opcode::SWaitcntVscnt), is_split };
    let mut waits = Arena::<BlockId, Vec<(usize, Wait)>>::filled(function.blocks.len(), Vec::new());
    machine::solve(function, File::Scalar, State::default(), State::join, |block, state| {
        waits[block].clear();
        for (index, inst) in function.blocks[block].insts.iter().enumerate() {
            let may_wait = !state.pending.is_empty() || state.is_exporting || inst.kind.opcode().is_none();
            if may_wait
                && let wait = counters.needed(function, inst, state)
                && wait != Wait::default()
            {
                state.wait(wait);
                waits[block].push((index, wait));
            }
            counters.issue(function, inst, state);
        }
    });
    for (block, waits) in waits.iter() {
        if waits.is_empty() {
            function.blocks[block].insts.retain(|inst| inst.kind.opcode().is_some());
            continue;
        }
        let old = std::mem::take(&mut function.blocks[block].insts);
        let (mut new, mut waits) = (Vec::with_capacity(old.len() + waits.len()), waits.iter().peekable());
        for (index, inst) in old.into_iter().enumerate() {
            if let Some(&(_, wait)) = waits.next_if(|(before, _)| *before == index) {
                new.extend(counters.instructions(function, wait));
            }
            new.extend(inst.kind.opcode().map(|_| inst));
        }
        function.blocks[block].insts = new;
    }
}

impl Counters {
    fn needed(&self, function: &Function, inst: &Inst, state: &State) -> Wait {
        let mut wait = Wait::default();
        if let Kind::Wait(drain) = inst.kind {
            for (queue, is_drained) in [
                (Queue::Load, drain.global),
                (Queue::Sample, drain.global),
                (Queue::Store, drain.global),
                (Queue::Lds, drain.lds),
            ] {
                wait[queue as usize] = (is_drained && state.is_busy[queue as usize]).then_some(0);
            }
        }
        if inst.kind == Kind::WaitForScalars && state.is_busy[Queue::Scalar as usize] {
            wait[Queue::Scalar as usize] = Some(0);
        }
        let writes_exec = |it: &Operand| {
            it.access.writes() && it.place == Special::exec(self.target.wave).into()
                || inst.kind.opcode().is_some_and(|opcode| opcode.implicit_defs().contains(Implicit::EXEC))
        };
        if state.is_exporting && function.operands(inst).iter().any(writes_exec) {
            wait[Queue::StoreData as usize] = Some(0);
        }
        let own_queue = inst.kind.opcode().and_then(|opcode| self.ordered_queue(opcode.unit()));
        for operand in function.operands(inst).iter().take_while(|_| !state.pending.is_empty()) {
            let Some(registers) = Registers::of(function, operand) else { continue };
            for pending in state.pending.iter().filter(|pending| pending.registers.overlap(registers)) {
                let is_overtaken_in_order = !operand.access.reads()
                    && pending.later.is_some()
                    && !pending.is_sample
                    && own_queue == Some(pending.queue);
                let is_only_read = pending.queue == Queue::StoreData && !operand.access.writes();
                if !is_overtaken_in_order && !is_only_read {
                    let count = &mut wait[pending.queue as usize];
                    *count = Some(pending.later.unwrap_or(0).min(count.unwrap_or(u8::MAX)));
                }
            }
        }
        if !self.is_split && (wait[Queue::Scalar as usize] == Some(0) || wait[Queue::Lds as usize] == Some(0)) {
            (wait[Queue::Scalar as usize], wait[Queue::Lds as usize]) = (Some(0), Some(0));
        }
        wait
    }

    /// The queue whose earlier loads write their registers before a load of this unit writes its own.
    fn ordered_queue(&self, unit: Unit) -> Option<Queue> {
        match unit {
            Unit::Lds => Some(Queue::Lds),
            Unit::Buffer | Unit::Global | Unit::Scratch if !self.is_split => Some(Queue::Load),
            _ => None,
        }
    }

    fn issue(&self, function: &Function, inst: &Inst, state: &mut State) {
        let Some(opcode) = inst.kind.opcode() else { return };
        let find = |wanted: fn(&Operand) -> bool| {
            function
                .operands(inst)
                .iter()
                .filter(|operand| wanted(operand))
                .find_map(|operand| Registers::of(function, operand))
        };
        let result = || find(|operand| operand.access.writes());
        match opcode.unit() {
            Unit::Smem => state.issue(Queue::Scalar, false, result()),
            Unit::LdsDirect => state.issue(Queue::Parameter, true, result()),
            Unit::Export => {
                state.is_exporting = true;
                for source in function.operands(inst).iter().filter_map(|operand| Registers::of(function, operand)) {
                    state.issue(Queue::StoreData, false, Some(source));
                }
            }
            Unit::Lds => state.issue(Queue::Lds, true, result()),
            Unit::Image if opcode.is(Property::Sampler) => {
                state.issue(if self.is_split { Queue::Sample } else { Queue::Load }, true, result());
                state.pending.last_mut().into_iter().for_each(|sample| sample.is_sample = true);
            }
            unit @ (Unit::Buffer | Unit::Global | Unit::Scratch | Unit::Flat | Unit::Image) => {
                let result = result();
                let is_access =
                    opcode.access_bytes().is_some() || find(|operand| operand.role == Role::Srsrc).is_some();
                let data = find(|operand| operand.role == Role::Vdata);
                let is_store = is_access && opcode.is(Property::MayStore);
                let queue = if self.counts_stores && is_store && result.is_none() { Queue::Store } else { Queue::Load };
                // Cache controls are counted, but promise no order.
                state.issue(queue, is_access && unit != Unit::Flat, result);
                state.is_busy[Queue::Store as usize] |= !is_access && self.counts_stores;
                if unit == Unit::Flat {
                    state.issue(Queue::Lds, false, result);
                }
                if is_store && self.target.has(Feature::LateStoreData) {
                    state.issue(Queue::StoreData, true, data);
                }
            }
            _ => {}
        }
    }

    fn instructions(
        &self,
        function: &mut Function,
        [load, store, lds, scalar, store_data, parameter, sample]: Wait,
    ) -> SmallVec<[Inst; 2]> {
        let processor = self.target.processor;
        let export = store_data.into_iter().chain(parameter).min();
        let below_maximum = |count: u8, counter| count.min(Waitcnt::max(counter, processor) - 1);
        let mut list = SmallVec::<[(Opcode, u16); 4]>::new();
        let mut add = |opcode, count: Option<u8>, counter| {
            list.extend(count.map(|count| (opcode, below_maximum(count, counter).into())))
        };
        if self.is_split {
            add(Opcode::SWaitLoadcnt, load, Counter::Vm);
            add(Opcode::SWaitSamplecnt, sample, Counter::Vm);
            add(Opcode::SWaitStorecnt, store, Counter::Vm);
            add(Opcode::SWaitDscnt, lds, Counter::Lgkm);
            add(Opcode::SWaitExpcnt, export, Counter::Exp);
            add(Opcode::SWaitKmcnt, scalar, Counter::Lgkm);
        } else {
            add(Opcode::SWaitcntVscnt, store, Counter::Vm);
            let mut counts = Waitcnt::default();
            (counts.vm, counts.lgkm, counts.exp) = (load, scalar.or(lds), export);
            list.extend((counts != Waitcnt::default()).then(|| (Opcode::SWaitcnt, counts.pack(processor))));
        }
        let create = |(opcode, count): (Opcode, u16)| {
            let operands = [Operand::read(Role::Simm16, i64::from(count)), Operand::read(Role::Src0, Special::Null)];
            function.create(Kind::Machine(opcode), &operands[..1 + usize::from(opcode == Opcode::SWaitcntVscnt)], true)
        };
        list.into_iter().map(create).collect()
    }
}
