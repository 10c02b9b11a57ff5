//! Where an ALU operation's sources come from, and which register an operand names.

use opsmith_isa::terascale::{Alu, Chan, Feature, IndexMode, Opcode, Slot, Source, Special, Src, Symbol};

use super::bindings::Memory;
use super::clause::{Clause, SLOTS};
use super::machine::Machine;
use super::wave::{UNDEFINED, Wave, register};
use crate::error::{Result, fault};
use crate::value::{Column, Lanes, MAX_LANES, Value};

const SIGN: u64 = 1 << 31;
/// The waves that a shader engine tells apart.
const WAVE_IDS: u64 = 256;

/// Reads sources for some lanes.
pub(super) struct Operands<'a, 'b> {
    pub machine: &'a Machine<'b>,
    pub clause: &'a Clause,
    pub wave: &'a Wave,
    pub memory: &'a Memory,
    pub lanes: u64,
}

impl Machine<'_> {
    /// The place in [`Wave::registers`] of an operand that has no index.
    pub(super) fn direct(&self, alu: &Alu, gpr: u8, chan: Chan) -> Result<usize> {
        if !matches!(alu.index_mode, IndexMode::Global | IndexMode::GlobalArX) {
            let temporary = u32::from(gpr).checked_sub(self.processor.limits().gprs);
            return Ok(register(temporary.map_or(gpr.into(), |place| self.gprs + place as usize), chan));
        }
        Err(fault!(Unsupported, "registers that waves share are not simulated"))
    }

    /// The same of a lane's relative operand.
    pub(super) fn relative(&self, alu: &Alu, gpr: u8, chan: Chan, clause: &Clause, lane: usize) -> Result<usize> {
        if matches!(alu.index_mode, IndexMode::Loop | IndexMode::Global | IndexMode::GlobalArX) {
            return Err(fault!(Unsupported, "index_mode:{} is not simulated", alu.index_mode.name()));
        }
        let index = match &clause.address {
            // The manual lets any of them do it, and Mesa found that it is not so.
            Some((_, loader)) if self.processor.has(Feature::AddressByGpr) && *loader != Opcode::MovaGprInt => {
                return Err(fault!(Hazard, "on {} only `mova_gpr_int` loads the index of a register", self.processor));
            }
            Some((address, _)) => address[lane],
            None => Value::UNDEFINED,
        };
        match i64::from(gpr) + i64::from(index.defined("the address register")? as i32) {
            number if (0..self.gprs as i64).contains(&number) => Ok(register(number as usize, chan)),
            number => Err(fault!(Register, "its index leads to r{number}, and {} registers are declared", self.gprs)),
        }
    }
}

impl Operands<'_, '_> {
    /// Those that the opcode lacks are zero.
    pub(super) fn all(&self, alu: &Alu) -> Result<[Column; 3]> {
        let mut columns = [[Value::ZERO; MAX_LANES]; 3];
        for (column, src) in columns.iter_mut().zip(alu.sources()) {
            *column = self.read(alu, src)?;
        }
        Ok(columns)
    }

    pub(super) fn read(&self, alu: &Alu, src: &Src) -> Result<Column> {
        let mut column = match src.source {
            source if let Some(bits) = source.bits() => [Value::known(bits.into()); MAX_LANES],
            Source::Gpr(gpr) => self.register(alu, gpr, src)?,
            _ if src.rel => return Err(fault!(Unsupported, "relative constants are not simulated")),
            Source::Constant { buffer, index } => [self.constant(buffer, index, src.chan)?; MAX_LANES],
            Source::Cache { set, index }
                if let window = self.clause.windows[usize::from(set)]
                    && !window.is_indexed =>
            {
                [self.constant(window.buffer, window.first + u16::from(index), src.chan)?; MAX_LANES]
            }
            Source::Special(special) => self.special(special, src)?,
            _ => return Err(fault!(Unsupported, "the source `{src}` is not simulated here")),
        };
        if src.abs || src.neg {
            let (kept, flipped) = (if src.abs { !SIGN } else { u64::MAX }, if src.neg { SIGN } else { 0 });
            for value in &mut column {
                *value = Value { bits: value.bits & kept ^ flipped, undefined: value.undefined & kept };
            }
        }
        Ok(column)
    }

    fn register(&self, alu: &Alu, gpr: u8, src: &Src) -> Result<Column> {
        if !src.rel {
            let register = self.machine.direct(alu, gpr, src.chan)?;
            self.check_gap(register, self.lanes, false)?;
            return Ok(self.wave.registers[register]);
        }
        let mut column = UNDEFINED;
        for lane in Lanes(self.lanes) {
            let register = self.machine.relative(alu, gpr, src.chan, self.clause, lane);
            if let Some(register) = self.wave.excuse(lane, register)? {
                self.check_gap(register, 1 << lane, true)?;
                column[lane] = self.wave.registers[register][lane];
            }
        }
        Ok(column)
    }

    fn check_gap(&self, register: usize, lanes: u64, is_relative: bool) -> Result {
        let collides = |&&(other, written, was_relative): &&(usize, u64, bool)| {
            other == register && written & lanes != 0 && (is_relative || was_relative)
        };
        self.clause.written.iter().find(collides).map_or(Ok(()), |&(_, written, _)| {
            let (gpr, processor) = (register / 4, self.machine.processor);
            let fault =
                fault!(Hazard, "the previous group wrote r{gpr}, and with an index {processor} needs a group between");
            Err(fault.in_lane((written & lanes).trailing_zeros() as usize))
        })
    }

    /// A buffer's last dword may be cut short.
    fn constant(&self, buffer: u8, index: u16, chan: Chan) -> Result<Value> {
        let buffer = self.machine.bindings.slots.buffer(Slot::Constants(buffer))?;
        let (region, at) = self.memory.locate(buffer, 16 * u64::from(index) + 4 * chan as u64, 1)?;
        let bytes = &self.memory.regions[region].bytes;
        let size = (bytes.len() - at).min(4) as u32;
        Ok(Value::UNDEFINED.with_field(0, 8 * size, bytes.load(at, size)))
    }

    fn special(&self, special: Special, src: &Src) -> Result<Column> {
        let (wave, head) = (self.wave, |queue: usize| self.clause.queues[queue].front().copied().unwrap_or(UNDEFINED));
        let bits = match special {
            Special::Pv => return Ok(self.clause.previous[src.chan as usize]),
            Special::Ps => return Ok(self.clause.previous[SLOTS - 1]),
            Special::LdsOqA | Special::LdsOqAPop => return Ok(head(0)),
            Special::LdsOqB | Special::LdsOqBPop => return Ok(head(1)),
            Special::MaskLo => wave.masks.active & u64::from(u32::MAX),
            Special::MaskHi => wave.masks.active >> 32,
            Special::HwWaveId => wave.number / 2 % WAVE_IDS,
            Special::SeId => wave.number % 2,
            Special::WaveIdInGrp => wave.place.into(),
            _ => return Err(fault!(Unsupported, "the source `{src}` is not simulated")),
        };
        Ok([Value::known(bits); MAX_LANES])
    }
}
