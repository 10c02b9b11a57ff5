//! Stores and atomics through random access targets, and which of them a fetch may not rely on yet.

use std::collections::{HashMap, HashSet};

use opsmith_isa::terascale::{Chan, Feature, Field, Inst, Location, Opcode, RatOp, Slot, Symbol, WriteType};

use super::atomic::Atomic;
use super::bindings::{Buffer, Memory};
use super::machine::{Machine, refuse_fields};
use super::wave::{Wave, register};
use crate::error::{Result, fault};
use crate::value::{Lanes, Value};

/// A region, and the index of a dword in it.
type Dword = (usize, usize);

/// The writes of a workgroup that were not waited for. They take effect at once, but a fetch must not count on that.
#[derive(Default)]
pub(super) struct InFlight {
    /// By wave, each dword with its instruction and whether it asked to be acknowledged.
    waves: HashMap<u64, HashMap<Dword, (Location, bool)>>,
    /// Those that were in flight at the last barrier.
    passed: HashSet<Dword>,
}

impl InFlight {
    /// Acknowledgements come in no order, so only a wait for all of them settles anything.
    pub(super) fn wait(&mut self, wave: u64, allowed: usize) {
        if let Some(own) = self.waves.get_mut(&wave).filter(|_| allowed == 0) {
            own.retain(|_, &mut (_, is_acknowledged)| !is_acknowledged);
        }
    }

    pub(super) fn pass_barrier(&mut self) {
        self.passed = self.waves.values().flat_map(HashMap::keys).copied().collect();
    }

    /// Checks a wave's fetch of some bytes.
    pub(super) fn check(&self, wave: u64, region: usize, at: usize, size: u32) -> Result {
        let own = self.waves.get(&wave).filter(|own| !own.is_empty());
        for dword in (at / 4..(at + size as usize).div_ceil(4)).map(|index| (region, index)) {
            if let Some((write, _)) = own.and_then(|own| own.get(&dword)) {
                return Err(fault!(Wait, "it reads what {write} writes, with no acknowledgement waited for"));
            } else if !self.passed.is_empty() && self.passed.contains(&dword) {
                return Err(fault!(Wait, "it reads what another wave wrote and did not wait for before the barrier"));
            }
        }
        Ok(())
    }
}

/// What an operation does to a dword, and whether it returns the old value.
fn atomic(operation: RatOp) -> Option<(Atomic, bool)> {
    use RatOp::*;
    let pairs = [
        (Nop, NopRtn, Atomic::Keep),
        (StoreTyped, XchgRtn, Atomic::Replace),
        (CmpxchgInt, CmpxchgIntRtn, Atomic::Swap),
        (Add, AddRtn, Atomic::Add),
        (Sub, SubRtn, Atomic::Subtract),
        (Rsub, RsubRtn, Atomic::SubtractFrom),
        (MinInt, MinIntRtn, Atomic::MinSigned),
        (MaxInt, MaxIntRtn, Atomic::MaxSigned),
        (MinUint, MinUintRtn, Atomic::MinUnsigned),
        (MaxUint, MaxUintRtn, Atomic::MaxUnsigned),
        (And, AndRtn, Atomic::And),
        (Or, OrRtn, Atomic::Or),
        (Xor, XorRtn, Atomic::Xor),
        (Mskor, MskorRtn, Atomic::Merge),
        (IncUint, IncUintRtn, Atomic::Increment),
        (DecUint, DecUintRtn, Atomic::Decrement),
    ];
    let found = pairs.into_iter().find(|&(plain, returning, _)| [plain, returning].contains(&operation));
    found.map(|(_, returning, atomic)| (atomic, operation == returning))
}

/// One instruction's writes.
struct Writer<'a, 'b> {
    machine: &'a mut Machine<'b>,
    memory: &'a mut Memory,
    wave: u64,
    is_acknowledged: bool,
}

impl Writer<'_, '_> {
    /// Changes the dword with an index, and gives its old value. A merge needs only the bytes that it changes.
    fn change(&mut self, buffer: Buffer, index: u64, atomic: Atomic, data: Value, other: Value) -> Result<Value> {
        let touched = if atomic == Atomic::Merge { (data.bits | other.bits) as u32 } else { u32::MAX };
        let size = 4 - (touched | 1).leading_zeros() / 8;
        let (region, at) = self.memory.locate(buffer, 4 * index, size)?;
        let (name, bytes) = (&self.memory.regions[region].name, &self.memory.regions[region].bytes);
        let old = Value::UNDEFINED.with_field(0, 8 * size, bytes.load(at, size));
        if data.undefined != 0 && atomic != Atomic::Keep {
            let warning = || format!("it stores undefined bytes to {name}, first at offset {at}");
            self.machine.warnings.entry(self.machine.at).or_insert_with(warning);
        }
        self.memory.regions[region].bytes.store(at, size, atomic.apply(old, data, other));
        let own = self.machine.in_flight.waves.entry(self.wave).or_default();
        own.insert((region, at / 4), (self.machine.at, self.is_acknowledged));
        Ok(old)
    }
}

impl Machine<'_> {
    /// Every target holds dwords.
    pub(super) fn write(&mut self, inst: &Inst, lanes: u64, wave: &Wave, memory: &mut Memory) -> Result {
        refuse_fields(inst, &[Field::RatIndex])?;
        let (operation, kind) = (inst.symbol(Field::RatOp).unwrap_or(RatOp::Nop), inst.symbol(Field::Write));
        if !matches!(kind, Some(WriteType::Indexed | WriteType::IndexedAck)) || inst.get(Field::Burst) > 1 {
            return Err(fault!(Unsupported, "only indexed writes of one register are simulated"));
        }
        let is_raw = matches!(operation, RatOp::StoreRaw | RatOp::StoreDword);
        let (atomic, returns) = (atomic(operation).or(is_raw.then_some((Atomic::Replace, false))))
            .ok_or_else(|| fault!(Unsupported, "rat_op:{} is not simulated", operation.name()))?;
        if inst.opcode == Opcode::MemRatNocache && !is_raw && operation != RatOp::StoreTyped {
            return Err(fault!(Memory, "an atomic must go through the cache, with `mem_rat`"));
        }
        let buffer = self.bindings.slots.buffer(Slot::Rat(inst.get(Field::Rat) as u8))?;
        let results = self.bindings.returns.filter(|_| returns).map(|region| Buffer { region: Some(region), ..buffer });
        // The manuals put the comparand in z. LLVM and Mesa put it in w before Cayman.
        let other = if atomic == Atomic::Swap && self.processor.has(Feature::CompareInZ) { 2 } else { 3 };
        self.stats.memory_operations += 1;
        let is_acknowledged = kind == Some(WriteType::IndexedAck) && inst.is(Field::Mark);
        let mut writer = Writer { machine: self, memory, wave: wave.number, is_acknowledged };
        for lane in Lanes(lanes) {
            let read = |field, chan| wave.registers[register(inst.get(field) as usize, chan)][lane];
            let mut write = || {
                let index = read(Field::IndexGpr, Chan::X).defined("the address")?;
                let data = Chan::ALL.map(|chan| read(Field::Gpr, chan));
                for channel in Lanes(if is_raw { inst.get(Field::CompMask) as u64 } else { 1 }) {
                    let old = writer.change(buffer, index + channel as u64, atomic, data[channel], data[other])?;
                    if let Some(results) = results {
                        let index = data[1].defined("the place for the result")?;
                        writer.change(results, index, Atomic::Replace, old, old)?;
                    }
                }
                Result::<()>::Ok(())
            };
            write().map_err(|fault| fault.in_lane(lane))?;
        }
        Ok(())
    }
}
