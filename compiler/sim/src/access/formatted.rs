//! Buffer loads and stores that convert, by the descriptor's format or the instruction's own.

use opsmith_isa::resource::{self, DataFormat, NumberFormat};
use opsmith_isa::{Feature, Half, Role};

use super::buffer::{Descriptor, Element};
use super::channels::Channels;
use crate::descriptors;
use crate::error::{Result, fault};
use crate::machine::Context;
use crate::operand::Operands;
use crate::texture::Format;
use crate::value::{Lanes, Value, ones};
use crate::waits::Queue;
use crate::wave::{Place, Wave};

#[derive(Debug)]
pub(crate) struct Formatted {
    descriptor: Place,
    own_format: Option<Format>,
    index: Option<Place>,
    offset: Place,
    constant_offset: u64,
    scalar_offset: Place,
    channels: Channels,
}

impl Formatted {
    /// Gives nothing for any other buffer instruction.
    pub(crate) fn prepare(operands: &mut Operands) -> Result<Option<Self>> {
        let (inst, target) = (operands.inst, operands.kernel.target);
        let Some((_, suffix)) = inst.opcode.name().split_once("_format_") else { return Ok(None) };
        if let Some(role) = [Role::Addr64, Role::Lds].into_iter().find(|&role| inst.flag(role)) {
            return Err(fault!(Unsupported, "the modifier {role:?} of a formatted access is not simulated"));
        }
        let half = suffix.starts_with("d16").then(|| if suffix.contains("_hi_") { Half::High } else { Half::Low });
        let count = suffix.rsplit('_').next().map_or(0, str::len);
        let code = inst.imm(Role::Format) as u64;
        let stated = match target.has(Feature::UnifiedBufferFormats) {
            true => resource::Format::unified(target.processor).find(|it| it.1 == code).map(|(format, _)| format),
            false => DataFormat::from_code(code & ones(4))
                .zip(NumberFormat::from_code(code >> 4))
                .map(|(data, number)| resource::Format { data, number }),
        };
        let is_typed = inst.opcode.name().starts_with("tbuffer_");
        let (vector, has_index) = (operands.read(Role::Vaddr)?, inst.flag(Role::Idxen));
        Ok(Some(Self {
            descriptor: operands.read(Role::Srsrc)?,
            own_format: is_typed.then(|| descriptors::plain_format(stated)).transpose()?,
            index: has_index.then(|| vector.part(0, 1)),
            offset: if inst.flag(Role::Offen) { vector.part(has_index.into(), 1) } else { Place::NONE },
            constant_offset: inst.imm(Role::Offset) as u64,
            scalar_offset: operands.read(Role::Soffset)?,
            channels: Channels::prepare(operands, ones(count as u32), half)?,
        }))
    }

    pub(crate) fn run(&self, wave: &mut Wave, context: &mut Context) -> Result {
        let kernel = context.kernel;
        if wave.exec() != 0 {
            let descriptor = Descriptor::read(wave, self.descriptor, kernel.target)?;
            let format = self.own_format.map_or_else(|| descriptors::buffer_format(&descriptor.words), Ok)?;
            for lane in Lanes(wave.exec()) {
                self.transfer(&descriptor, &format, lane, wave, context).map_err(|fault| fault.in_lane(lane))?;
            }
        }
        self.channels.count(wave, context, |wave| wave.waits.issue(Queue::Vector, kernel))
    }

    fn transfer(
        &self,
        descriptor: &Descriptor,
        format: &Format,
        lane: usize,
        wave: &mut Wave,
        context: &mut Context,
    ) -> Result {
        let element = Element {
            index: self.index.map(|index| wave.read(index, lane).defined("the index")).transpose()?,
            offset: wave.read(self.offset, lane).defined("the address")?.wrapping_add(self.constant_offset) & ones(32),
            scalar_offset: wave.scalar(self.scalar_offset).defined("the scalar part of the address")? & ones(32),
            size: format.size().into(),
        };
        let locate = || context.memory.locate(descriptor.address(element, lane)?, format.size());
        let place = descriptor.in_range(element).then(locate).transpose()?;
        if self.channels.result == Place::NONE {
            return place.map_or(Ok(()), |place| self.channels.store(wave, lane, format, place, context));
        }
        let load = |(region, at): (usize, usize)| format.load(&context.memory.regions[region].bytes, at);
        self.channels.write(wave, lane, place.map_or(format.select([Value::ZERO; 4]), load), format.numeric);
        Ok(())
    }
}
