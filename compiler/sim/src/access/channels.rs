//! The data registers of an image or formatted buffer instruction, and the queue that it counts in.

use half::f16;
use opsmith_isa::{Feature, Half, Role};
use opsmith_job::Numeric;

use crate::error::{Result, fault};
use crate::machine::Context;
use crate::operand::{Operands, Use};
use crate::texture::Format;
use crate::value::{Lanes, Value, float, ones, signed};
use crate::waits::{Queue, Ticket};
use crate::wave::{Place, Wave};

/// How channels lie in consecutive registers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Packing {
    Dwords,
    /// 16 bits in each register.
    Halves,
    /// Two in each register, starting at the low or the high half.
    Pairs(usize),
}

#[derive(Debug)]
pub(super) struct Channels {
    /// A bit for each channel that has a register.
    mask: u64,
    packing: Packing,
    pub data: Place,
    pub result: Place,
    repeats_first: bool,
}

impl Channels {
    /// `half` is where 16-bit channels start, if they are such.
    pub(super) fn prepare(operands: &mut Operands, mask: u64, half: Option<Half>) -> Result<Self> {
        let target = operands.kernel.target;
        let packing = match half {
            None => Packing::Dwords,
            Some(_) if target.has(Feature::UnpackedD16Vmem) => Packing::Halves,
            Some(half) => Packing::Pairs((half == Half::High).into()),
        };
        let (data, result) = (operands.read(Role::Vdata)?, operands.place(Role::Vdst)?);
        Ok(Self { mask, packing, data, result, repeats_first: target.has(Feature::StoreRepeatsFirstChannel) })
    }

    /// Each channel, its register among `all`, and its lowest bit there.
    fn places(&self, all: Place) -> impl Iterator<Item = (usize, Place, u32)> {
        Lanes(self.mask).enumerate().map(move |(place, channel)| match self.packing {
            Packing::Pairs(first) => (channel, all.part((first + place) / 2, 1), 16 * ((first + place) as u32 % 2)),
            _ => (channel, all.part(place, 1), 0),
        })
    }

    /// Gives a lane its result.
    pub(super) fn write(&self, wave: &mut Wave, lane: usize, channels: [Value; 4], numeric: Numeric) {
        for (channel, register, low) in self.places(self.result) {
            let value = channels[channel];
            if self.packing == Packing::Dwords {
                wave.write(register, lane, value);
                continue;
            }
            let bits = match numeric {
                Numeric::Uint => value.bits.min(ones(16)),
                Numeric::Sint => signed(value.bits, 32).clamp(i16::MIN.into(), i16::MAX.into()) as u64,
                _ => f16::from_f32(float(value)).to_bits().into(),
            };
            let rest = if self.packing == Packing::Halves { Value::ZERO } else { wave.read(register, lane) };
            wave.write(register, lane, rest.with_field(low, 16, Value { bits, undefined: value.undefined }));
        }
    }

    /// Stores a lane's data as the texel at an offset of a region.
    pub(super) fn store(
        &self,
        wave: &Wave,
        lane: usize,
        format: &Format,
        (region, at): (usize, usize),
        context: &mut Context,
    ) -> Result {
        let mut channels = [None; 4];
        for (channel, register, low) in self.places(self.data) {
            let (whole, half) = (wave.read(register, lane), wave.read(register, lane).field(low, 16));
            channels[channel] = Some(match format.numeric {
                _ if self.packing == Packing::Dwords => whole,
                Numeric::Uint => half,
                Numeric::Sint => half.sign_extended(16).field(0, 32),
                _ => half.widened(),
            });
        }
        let fill = channels.into_iter().flatten().next().filter(|_| self.repeats_first).unwrap_or(Value::ZERO);
        let region = &mut context.memory.regions[region];
        if !region.writable {
            return Err(fault!(Memory, "{} is read-only", region.name));
        }
        format.store(&mut region.bytes, at, channels.map(|channel| channel.unwrap_or(fill)));
        if format.load(&region.bytes, at).iter().any(|channel| channel.undefined != 0) {
            let warning = || format!("it stores an undefined texel to {}, first at offset {at}", region.name);
            context.warnings.entry(context.address).or_insert_with(warning);
        }
        Ok(())
    }

    /// Enters the instruction in its queue, by `issue`, if it counts in one.
    pub(super) fn count(&self, wave: &mut Wave, context: &Context, issue: impl FnOnce(&mut Wave) -> Ticket) -> Result {
        let (exec, kernel, address) = (wave.exec(), context.kernel, context.address);
        if self.result == Place::NONE && kernel.target.has(Feature::Vscnt) {
            return Ok(());
        }
        let ticket = issue(wave);
        wave.waits.expect(ticket, Use::write(self.result), exec, address, kernel)?;
        if kernel.target.has(Feature::LateStoreData) && self.data != Place::NONE {
            let read = wave.waits.issue(Queue::Export, kernel);
            wave.waits.hold([read, ticket], Use::read(self.data), exec, address);
        }
        Ok(())
    }
}
