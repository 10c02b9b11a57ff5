//! ALU clauses: all slots of a group read, and then all write.

use std::collections::VecDeque;

use opsmith_isa::terascale::{Alu, Cf, Feature, Group, Location, Omod, Opcode, Predicate, Processor, Property, Window};

use super::across::Across;
use super::bindings::Memory;
use super::machine::{Machine, unsupported};
use super::operands::Operands;
use super::operations::Behaviour;
use super::shared::Access;
use super::wave::{State, UNDEFINED, Wave};
use crate::error::{Result, fault};
use crate::value::{Column, Lanes, Value};

/// The slots of a group, the last of which is t.
pub(super) const SLOTS: usize = 5;

/// What lasts for one clause.
pub(super) struct Clause {
    /// The group that is next.
    next: usize,
    lanes: u64,
    predicate: u64,
    /// The active mask after the clause.
    active: u64,
    pub windows: [Window; 4],
    /// PV, and then PS.
    pub previous: [Column; SLOTS],
    /// The address register, and the instruction that loaded it.
    pub address: Option<(Column, Opcode)>,
    /// The two queues of shared memory.
    pub queues: [VecDeque<Column>; 2],
    /// Where the previous group wrote, in which lanes, and whether by an index. Kept only where that is a hazard.
    pub written: Vec<(usize, u64, bool)>,
}

/// What an operation does.
#[derive(Clone, Copy)]
pub(super) enum Action {
    Nothing,
    Barrier,
    Alone(Behaviour),
    Across(Across),
    Shared(Access),
}

impl Action {
    pub(super) fn of(opcode: Opcode, processor: Processor, slot: usize) -> Option<Self> {
        match opcode {
            Opcode::AluNop => Some(Self::Nothing),
            Opcode::GroupBarrier => Some(Self::Barrier),
            _ => (Behaviour::of(opcode, processor, slot).map(Self::Alone))
                .or_else(|| Across::of(opcode).map(Self::Across))
                .or_else(|| Access::of(opcode).map(Self::Shared)),
        }
    }
}

impl Clause {
    fn lanes_of(&self, alu: &Alu) -> u64 {
        match alu.predicate {
            Predicate::Zero => self.lanes & !self.predicate,
            Predicate::One => self.lanes & self.predicate,
            _ => self.lanes,
        }
    }
}

impl Machine<'_> {
    /// Runs a clause to its end, or to a barrier.
    pub(super) fn alu_clause(
        &mut self,
        cf: &Cf,
        windows: [Window; 4],
        lanes: u64,
        wave: &mut Wave,
        memory: &Memory,
    ) -> Result {
        let mut clause = wave.suspended.take().unwrap_or_else(|| {
            if cf.inst.opcode == Opcode::AluPushBefore {
                wave.masks.push();
            }
            wave.registers[4 * self.gprs..].fill(UNDEFINED);
            let (active, previous, (queues, written)) = (wave.masks.active, [UNDEFINED; SLOTS], Default::default());
            Box::new(Clause {
                next: 0,
                lanes,
                predicate: active,
                active,
                windows,
                previous,
                address: None,
                queues,
                written,
            })
        });
        while let Some(group) = cf.groups().get(clause.next).filter(|_| clause.lanes != 0) {
            self.step(Location::Group(wave.next, clause.next, None))?;
            *self.stats.alu_groups.get_or_insert(0) += 1;
            self.group(group, &mut clause, wave, memory)?;
            clause.next += 1;
            if wave.state == State::AtBarrier {
                wave.suspended = Some(clause);
                return Ok(());
            }
        }
        let masks = &mut wave.masks;
        let failed = std::mem::replace(&mut masks.active, clause.active) & !clause.active;
        match cf.inst.opcode {
            Opcode::AluElseAfter => masks.invert(),
            opcode @ (Opcode::AluBreak | Opcode::AluContinue) => masks.leave(failed, opcode == Opcode::AluBreak),
            _ => masks.pop(cf.inst.pops()),
        }
        Ok(())
    }

    fn group(&mut self, group: &Group, clause: &mut Clause, wave: &mut Wave, memory: &Memory) -> Result {
        let (index, place) = (wave.next, clause.next);
        let (mut results, mut lanes, mut queued) = ([UNDEFINED; SLOTS], [0; SLOTS], Vec::new());
        // An operation may take the result of a higher slot.
        for (slot, alu) in (0..SLOTS).rev().filter_map(|slot| Some((slot, group.slots[slot].as_ref()?))) {
            (self.at, lanes[slot]) = (Location::Group(index, place, Some(slot)), clause.lanes_of(alu));
            let operands = Operands { machine: self, clause, wave, memory, lanes: lanes[slot] };
            match Action::of(alu.opcode, self.processor, slot).ok_or_else(|| unsupported(alu.opcode))? {
                _ if alu.fog_merge || alu.update_exec_mask && alu.omod != Omod::None => {
                    return Err(fault!(Unsupported, "fog_merge, and omod with update_exec_mask, are not simulated"));
                }
                Action::Nothing => lanes[slot] = 0,
                Action::Barrier => wave.state = State::AtBarrier,
                Action::Alone(behaviour) => {
                    results[slot] = behaviour.apply(&operands.all(alu)?, lanes[slot], self.mode)
                }
                Action::Across(across) => results[slot] = across.apply(group, slot, &results, &operands)?,
                Action::Shared(access) => {
                    let sources = operands.all(alu)?;
                    queued = self.access_shared(access, alu, &sources, lanes[slot], wave)?;
                }
            }
            self.mode.finish(alu, &mut results[slot], lanes[slot]);
        }

        let (mut written, mut address) = (Vec::new(), None);
        for (slot, alu) in group.iter() {
            self.at = Location::Group(index, place, Some(slot));
            let (result, lanes) = (&results[slot], lanes[slot]);
            if alu.opcode.has(Property::LoadsAddress) {
                address = self.loaded_address(alu, slot, result, lanes, clause)?.or(address);
                results[slot] = UNDEFINED;
            } else if alu.update_pred || alu.update_exec_mask || alu.opcode.has(Property::Kills) {
                decide(alu, result, lanes, clause, wave)?;
            }
            if alu.dst.write {
                self.write_back(alu, &results[slot], lanes, clause, wave, &mut written)?;
            }
        }
        self.at = Location::Group(index, place, None);
        let notes = group.iter().map(|(slot, alu)| (alu.dst.to_string(), Some((&results[slot], lanes[slot]))));
        self.record(wave, || notes);

        for (slot, alu) in group.slots.iter().enumerate() {
            // A reduction leaves its one result in PV.x alone.
            let is_hidden = |alu: &Alu| slot > 0 && alu.opcode.has(Property::Reduction) && alu.opcode != Opcode::Cube;
            match alu.filter(|alu| !is_hidden(alu)) {
                Some(alu) if alu.predicate == Predicate::Off => clause.previous[slot] = results[slot],
                Some(_) => Lanes(lanes[slot]).for_each(|lane| clause.previous[slot][lane] = results[slot][lane]),
                None => clause.previous[slot] = UNDEFINED,
            }
        }
        if group.iter().flat_map(|(_, alu)| alu.sources()).any(|src| src.source.pops_queue()) {
            clause.queues.iter_mut().for_each(|queue| _ = queue.pop_front());
        }
        clause.queues.iter_mut().zip(queued).for_each(|(queue, column)| queue.push_back(column));
        clause.address = address.or(clause.address);
        clause.written = written;
        Ok(())
    }

    /// What the address register becomes. Of its channels only x is kept.
    fn loaded_address(
        &self,
        alu: &Alu,
        slot: usize,
        result: &Column,
        lanes: u64,
        clause: &Clause,
    ) -> Result<Option<(Column, Opcode)>> {
        if self.processor.has(Feature::AddressDestinations) && alu.dst.gpr != 0 {
            return Err(fault!(Unsupported, "the index registers are not simulated"));
        } else if self.processor.has(Feature::AddressChannels) && slot != 0 && alu.opcode != Opcode::MovaGprInt {
            return Ok(None);
        }
        let mut address = clause.address.map_or(UNDEFINED, |(address, _)| address);
        Lanes(lanes).for_each(|lane| address[lane] = result[lane]);
        Ok(Some((address, alu.opcode)))
    }

    fn write_back(
        &self,
        alu: &Alu,
        result: &Column,
        lanes: u64,
        clause: &Clause,
        wave: &mut Wave,
        written: &mut Vec<(usize, u64, bool)>,
    ) -> Result {
        let (dst, has_gap) = (alu.dst, self.processor.has(Feature::RelativeWriteGap));
        if !dst.rel {
            let register = self.direct(alu, dst.gpr, dst.chan)?;
            let column = &mut wave.registers[register];
            Lanes(lanes).for_each(|lane| column[lane] = result[lane]);
            written.extend(has_gap.then_some((register, lanes, false)));
            return Ok(());
        }
        for lane in Lanes(lanes) {
            if let Some(register) = wave.excuse(lane, self.relative(alu, dst.gpr, dst.chan, clause, lane))? {
                wave.registers[register][lane] = result[lane];
                written.extend(has_gap.then_some((register, 1 << lane, true)));
            }
        }
        Ok(())
    }
}

/// Acts on a test. One for the predicate passes with a result of zero, and a kill with any other.
fn decide(alu: &Alu, result: &Column, lanes: u64, clause: &mut Clause, wave: &mut Wave) -> Result {
    let mut zeros = 0;
    for lane in Lanes(lanes) {
        wave.excuse(lane, result[lane].defined("the outcome of the test"))?;
        zeros |= u64::from(result[lane].bits == Value::ZERO.bits) << lane;
    }
    let updated = |mask: u64| mask & !lanes | zeros;
    if alu.opcode.has(Property::Kills) {
        wave.masks.valid &= updated(u64::MAX);
    }
    if alu.update_pred {
        clause.predicate = updated(clause.predicate);
    }
    if alu.update_exec_mask {
        clause.active = updated(clause.active);
    }
    Ok(())
}
