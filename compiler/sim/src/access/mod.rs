//! Loads, stores and atomics of the vector memory unit and the LDS.

mod address;
mod buffer;
mod channels;
mod formatted;
mod image;
mod image_address;
mod scalar;
mod transfer;

use opsmith_isa::{Feature, Half, Role, Setting, Unit};

use self::address::{Addressing, Location, Space};
pub(crate) use self::buffer::Descriptor;
pub(crate) use self::formatted::Formatted;
pub(crate) use self::image::Image;
pub(crate) use self::scalar::ScalarLoad;
use self::transfer::{Kind, Transfer};
use crate::alu::{Lane, unsupported};
use crate::error::{Result, fault};
use crate::kernel::Kernel;
use crate::machine::Context;
use crate::operand::{Operands, Use};
use crate::value::{Lanes, Value};
use crate::waits::{Queue, Ticket};
use crate::wave::{Place, Wave};

#[derive(Debug)]
pub(crate) struct Op {
    transfer: Transfer,
    addressing: Addressing,
    /// For two addresses, the data of each. Otherwise the data, and an atomic's second.
    data: [Place; 2],
    result: Place,
    /// What a `d16` load leaves in the other half, unless it keeps it.
    other_half: Option<Value>,
}

/// The queues that an executed instruction is in.
struct Reach {
    lds: Option<Ticket>,
    lds_lanes: u64,
}

impl Op {
    pub(crate) fn prepare(operands: &mut Operands) -> Result<Self> {
        let (inst, target) = (operands.inst, operands.kernel.target);
        let transfer = Transfer::of(inst.opcode).ok_or_else(|| unsupported(&inst))?;
        for (role, name) in [(Role::Gds, "gds"), (Role::Lds, "lds"), (Role::Tfe, "tfe")] {
            if inst.flag(role) {
                return Err(fault!(Unsupported, "the `{name}` modifier is not simulated"));
            }
        }
        let addressing = Addressing::prepare(operands, &transfer)?;
        let mut data = [Place::NONE; 2];
        if !matches!(transfer.kind, Kind::Load { .. }) {
            let half = transfer.half.or((transfer.size <= 2).then_some(Half::Low));
            let mut read = |role| operands.place(role).map(|place| operands.note(Use { half, ..Use::read(place) }));
            data = if inst.opcode.unit() == Unit::Lds {
                [read(Role::Data0)?, read(Role::Data1)?]
            } else {
                [read(Role::Vdata)?, Place::NONE]
            };
        }
        let dwords = transfer.size.div_ceil(4) as usize;
        if data[0].dwords() > dwords {
            data = [data[0].part(0, dwords), data[0].part(dwords, dwords)];
        } else if transfer.compares_first {
            data.swap(0, 1);
        }
        let other_half = match target.sramecc {
            _ if !target.has(Feature::SrameccSupport) => None,
            Setting::Off => None,
            Setting::On => Some(Value::ZERO),
            Setting::Any => Some(Value::UNDEFINED),
        };
        let mut result = operands.place(Role::Vdst)?;
        if matches!(transfer.kind, Kind::Atomic(_)) && transfer.pair_stride.is_none() {
            result = result.part(0, dwords);
        }
        Ok(Self { transfer, addressing, data, result, other_half })
    }

    pub(crate) fn run(&self, wave: &mut Wave, context: &mut Context) -> Result {
        let (exec, kernel) = (wave.exec(), context.kernel);
        let mut reach = Reach { lds: None, lds_lanes: 0 };
        if exec != 0 {
            let uniform = self.addressing.uniform(wave, kernel)?;
            for lane in Lanes(exec) {
                // A result may overwrite the address, so all pieces are found first.
                let mut pieces = [Location::Nowhere; 4];
                for (piece, &offset) in pieces.iter_mut().zip(&self.addressing.offsets) {
                    *piece = self
                        .addressing
                        .locate(&uniform, offset, lane, wave, context)
                        .map_err(|fault| fault.in_lane(lane))?;
                }
                for (index, &piece) in pieces[..self.addressing.offsets.len()].iter().enumerate() {
                    if let Location::Lds(at) = piece {
                        self.note_lds(at, lane, &mut reach, wave, context);
                    }
                    self.transfer(piece, index, lane, wave, context).map_err(|fault| fault.in_lane(lane))?;
                }
            }
        }
        self.count(reach, wave, kernel, context.address)
    }

    fn note_lds(&self, at: usize, lane: usize, reach: &mut Reach, wave: &mut Wave, context: &Context) {
        let ticket = *reach.lds.get_or_insert_with(|| wave.waits.issue(Queue::Lds, context.kernel));
        reach.lds_lanes |= 1 << lane;
        if !matches!(self.transfer.kind, Kind::Load { .. }) {
            for dword in at / 4..(at + self.addressing.size as usize).div_ceil(4) {
                wave.waits.note_lds_store(ticket, dword, context.address);
            }
        }
    }

    /// Moves one piece of one lane's data.
    fn transfer(
        &self,
        location: Location,
        piece: usize,
        lane: usize,
        wave: &mut Wave,
        context: &mut Context,
    ) -> Result {
        let size = self.addressing.size;
        let (dwords, chunk) = (size.div_ceil(4) as usize, size.min(4));
        let low = if self.transfer.half == Some(Half::High) { 16 } else { 0 };
        let data = if self.transfer.pair_stride.is_some() {
            self.data[piece]
        } else {
            self.data[0].part(piece * dwords, dwords)
        };
        match self.transfer.kind {
            Kind::Load { signed } => {
                for dword in 0..dwords {
                    let register = self.result.part(piece * dwords + dword, 1);
                    let mut value = load(location, 4 * dword, chunk, wave, context);
                    if signed {
                        value = value.sign_extended(8 * chunk);
                    }
                    if self.transfer.half.is_some() {
                        value = self.other_half.unwrap_or(wave.read(register, lane)).with_field(low, 16, value);
                    }
                    wave.write(register, lane, value);
                }
            }
            Kind::Store => {
                for dword in 0..dwords {
                    let value = wave.read(data.part(dword, 1), lane).field(low, 8 * chunk);
                    store(location, 4 * dword, chunk, value, wave, context)?;
                }
            }
            Kind::Atomic(function) => {
                let old = load(location, 0, size, wave, context);
                let (data, second) = (wave.read(data, lane), wave.read(self.data[1], lane));
                let (new, _) = Lane::new(function, wave.mode, context.nudge).evaluate(old, data, second, Value::ZERO);
                store(location, 0, size, new, wave, context)?;
                wave.write(self.result.part(piece * dwords, dwords), lane, old);
            }
        }
        Ok(())
    }

    /// Enters the instruction in the queues that it counts in.
    fn count(&self, reach: Reach, wave: &mut Wave, kernel: &Kernel, address: u64) -> Result {
        let (exec, space) = (wave.exec(), self.addressing.space);
        let half = self.transfer.half.filter(|_| self.other_half.is_none());
        let result = Use { half, ..Use::write(self.result) };
        let flat_in_both = space == Space::Flat && (exec == 0 || kernel.target.has(Feature::FlatInBothCounters));
        if space == Space::Lds || reach.lds.is_some() || flat_in_both {
            let ticket = reach.lds.unwrap_or_else(|| wave.waits.issue(Queue::Lds, kernel));
            wave.waits.expect(ticket, result, reach.lds_lanes, address, kernel)?;
        }
        let reaches_memory = space != Space::Lds && (space != Space::Flat || flat_in_both || exec != reach.lds_lanes);
        if reaches_memory && (self.result != Place::NONE || !kernel.target.has(Feature::Vscnt)) {
            let ticket = wave.waits.issue(Queue::Vector, kernel);
            wave.waits.expect(ticket, result, exec & !reach.lds_lanes, address, kernel)?;
            if kernel.target.has(Feature::LateStoreData) && self.data[0] != Place::NONE {
                let read = wave.waits.issue(Queue::Export, kernel);
                self.data.iter().for_each(|&data| wave.waits.hold([read, ticket], Use::read(data), exec, address));
            }
        }
        Ok(())
    }
}

#[inline]
fn load(location: Location, offset: usize, size: u32, wave: &Wave, context: &Context) -> Value {
    match location {
        Location::Global { region, at } => context.memory.regions[region].bytes.load(at + offset, size),
        Location::Lds(at) => context.lds.bytes.load(at + offset, size),
        Location::Private(at) => wave.private.load(at + offset, size),
        Location::Nowhere => Value::ZERO,
    }
}

fn store(location: Location, offset: usize, size: u32, value: Value, wave: &mut Wave, context: &mut Context) -> Result {
    match location {
        Location::Global { region, at } => {
            let region = &mut context.memory.regions[region];
            if !region.writable {
                return Err(fault!(Memory, "{} is read-only", region.name));
            }
            region.bytes.store(at + offset, size, value);
            if value.undefined != 0 {
                let warning =
                    || format!("it stores undefined bytes to {}, first at offset {}", region.name, at + offset);
                context.warnings.entry(context.address).or_insert_with(warning);
            }
        }
        Location::Lds(at) => context.lds.bytes.store(at + offset, size, value),
        Location::Private(at) => wave.private.store(at + offset, size, value),
        Location::Nowhere => {}
    }
    Ok(())
}
