//! Fetch clauses, and the fetches from buffers.

use opsmith_isa::terascale::{Chan, DataFormat, FetchType, Field, Inst, NumFormat, Opcode, Select, Slot, Symbol};
use opsmith_job::Numeric;

use super::bindings::{Buffer, Memory};
use super::machine::{Machine, refuse_fields, selects, unsupported};
use super::masks::whole_quads;
use super::sample::Request;
use super::wave::{UNDEFINED, Wave, register};
use crate::error::{Result, fault};
use crate::texture::Format;
use crate::value::{Column, Lanes, Value};

#[derive(Clone, Copy)]
pub(super) enum Action {
    Element,
    Length,
    Texture(Request),
}

impl Action {
    pub(super) fn of(opcode: Opcode) -> Option<Self> {
        match opcode {
            Opcode::Vfetch => Some(Self::Element),
            Opcode::GetBufferResinfo => Some(Self::Length),
            _ => Request::of(opcode).map(Self::Texture),
        }
    }
}

/// What a fetch got, before its swizzle.
pub(super) struct Fetched {
    pub channels: [Column; 4],
    /// What [`Select::One`] gives.
    pub one: Value,
}

impl Fetched {
    pub(super) fn new() -> Self {
        Self { channels: [UNDEFINED; 4], one: Value::from_f32(1.0) }
    }

    pub(super) fn set(&mut self, lane: usize, values: [Value; 4]) {
        self.channels.iter_mut().zip(values).for_each(|(channel, value)| channel[lane] = value);
    }
}

impl Machine<'_> {
    pub(super) fn fetch(&mut self, inst: &Inst, mut lanes: u64, wave: &mut Wave, memory: &Memory) -> Result {
        use Field::*;
        let action = Action::of(inst.opcode).ok_or_else(|| unsupported(inst.opcode))?;
        refuse_fields(inst, &[SrcRel, DstRel, AltConst, ResourceIndex, SamplerIndex, BorderFraction])?;
        refuse_fields(inst, &[EndianSwap, Structured, ToLds, Coalesced])?;
        if inst.is(FetchWholeQuad) && !wave.inputs.is_empty() {
            lanes |= whole_quads(lanes & wave.masks.valid);
        }
        self.stats.memory_operations += 1;
        let (slot, mut fetched) = (Slot::Resource(inst.get(Resource) as u8), Fetched::new());
        match action {
            Action::Element => fetched = self.elements(inst, self.bindings.slots.buffer(slot)?, lanes, wave, memory)?,
            Action::Length => {
                let Buffer { region, stride, .. } = self.bindings.slots.buffer(slot)?;
                let length = region.and_then(|region| memory.regions[region].bytes.len().checked_div(stride as usize));
                fetched.channels[0].fill(length.map_or(Value::UNDEFINED, |length| Value::known(length as u64)));
            }
            Action::Texture(request) => fetched = self.sample(request, inst, lanes, wave, memory)?,
        }
        let gpr = inst.get(DstGpr) as usize;
        let written = Chan::ALL.into_iter().zip(selects(inst, DstSel)).filter(|&(_, select)| select != Select::Mask);
        for (chan, select) in written.clone() {
            let constant = if select == Select::One { fetched.one } else { Value::ZERO };
            let (from, to) = (fetched.channels.get(select as usize), &mut wave.registers[register(gpr, chan)]);
            Lanes(lanes).for_each(|lane| to[lane] = from.map_or(constant, |from| from[lane]));
        }
        let note = |(chan, _)| (format!("r{gpr}.{chan}"), Some((&wave.registers[register(gpr, chan)], lanes)));
        self.record(wave, || written.map(note));
        Ok(())
    }

    fn elements(&self, inst: &Inst, buffer: Buffer, lanes: u64, wave: &Wave, memory: &Memory) -> Result<Fetched> {
        let format = match inst.is(Field::UseConstFields) {
            true => {
                buffer.format.ok_or_else(|| fault!(Job, "it takes the format of a buffer that is no texel buffer"))?
            }
            false => stated_format(inst)?,
        };
        let base =
            if inst.symbol(Field::FetchType) == Some(FetchType::Instance) { self.bindings.first_instance } else { 0 };
        let (stride, size) = (if inst.is(Field::NoStride) { 0 } else { buffer.stride }, format.size());
        let is_packed = format.widths.iter().any(|width| width % 8 != 0);
        let alignment = if is_packed { size } else { u32::from(format.widths[0]) / 8 };
        let indices =
            &wave.registers[register(inst.get(Field::SrcGpr) as usize, Chan::ALL[inst.get(Field::SrcChan) as usize])];
        let element = |index: Value| {
            let index = (index.defined("the address")? as u32).wrapping_add(base);
            let address = u64::from(index) * u64::from(stride) + inst.get(Field::Offset) as u64;
            let (region, at) = match memory.locate(buffer, address, size) {
                Err(_) if buffer.format.is_some() => return Ok(format.select([Value::ZERO; 4])),
                located => located?,
            };
            if !address.is_multiple_of(alignment.into()) {
                return Err(fault!(
                    Memory,
                    "offset {at} of {} is not aligned to {alignment}",
                    memory.regions[region].name
                ));
            }
            self.in_flight.check(wave.number, region, at, size)?;
            Ok(format.load(&memory.regions[region].bytes, at))
        };
        let mut fetched = Fetched { one: format.one(), ..Fetched::new() };
        for lane in Lanes(lanes) {
            wave.excuse(lane, element(indices[lane]))?.into_iter().for_each(|values| fetched.set(lane, values));
        }
        Ok(fetched)
    }
}

fn stated_format(inst: &Inst) -> Result<Format> {
    use DataFormat::*;
    let data = inst.symbol(Field::DataFormat).unwrap_or(Invalid);
    let widths = match data {
        F8 => [8, 0, 0, 0],
        F8_8 => [8, 8, 0, 0],
        F8_8_8_8 => [8; 4],
        F16 | F16Float => [16, 0, 0, 0],
        F16_16 | F16_16Float => [16, 16, 0, 0],
        F16_16_16_16 | F16_16_16_16Float => [16; 4],
        F32 | F32Float => [32, 0, 0, 0],
        F32_32 | F32_32Float => [32, 32, 0, 0],
        F32_32_32 | F32_32_32Float => [32, 32, 32, 0],
        F32_32_32_32 | F32_32_32_32Float => [32; 4],
        F2_10_10_10 => [10, 10, 10, 2],
        F10_11_11Float => [11, 11, 10, 0],
        F5_6_5 => [5, 6, 5, 0],
        F1_5_5_5 => [5, 5, 5, 1],
        F4_4_4_4 => [4; 4],
        _ => return Err(fault!(Unsupported, "data_format:{} is not simulated", data.name())),
    };
    let numeric = match (inst.symbol(Field::NumFormat), inst.is(Field::Signed)) {
        _ if data.name().ends_with("_float") => Numeric::Sfloat,
        (Some(NumFormat::Int), is_signed) => [Numeric::Uint, Numeric::Sint][usize::from(is_signed)],
        (Some(NumFormat::Scaled), is_signed) => [Numeric::Uscaled, Numeric::Sscaled][usize::from(is_signed)],
        (_, false) => Numeric::Unorm,
        (_, true) => refuse_fields(inst, &[Field::NoZero]).map(|()| Numeric::Snorm)?,
    };
    Ok(Format::plain(widths, numeric))
}
