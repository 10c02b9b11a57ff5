//! Hands out the hardware's slots for constants, resources, samplers and writable memory, as the shader asks for them.

use opsmith_ir::Global;
use opsmith_isa::terascale::{self as isa, Argument, Binding, Content, Descriptor, Meta, Processor, Slot, Stage};

pub(crate) struct Resources {
    pub(crate) processor: Processor,
    pub(crate) meta: Meta,
    /// What each `access_image` of the IR stands for, by its index.
    pub(crate) fetches: Vec<Vec<isa::Inst>>,
    argument_bytes: u32,
}

/// One element of a global that has a binding.
pub(crate) fn descriptor(global: &Global, element: u32) -> Descriptor {
    let (set, binding) = global.binding.map_or((0, 0), |it| (it.set, it.binding));
    Descriptor { set, binding, element }
}

impl Resources {
    pub(crate) fn new(processor: Processor, stage: Stage, entry: &str) -> Self {
        Self { processor, meta: Meta::new(stage, entry), fetches: Vec::new(), argument_bytes: 0 }
    }

    pub(crate) fn constants(&mut self, content: &Content) -> Result<u8, String> {
        self.slot(Slot::Constants, content, 0..self.processor.limits().constant_buffers, "constant buffers")
    }

    pub(crate) fn resource(&mut self, content: &Content) -> Result<u8, String> {
        self.slot(Slot::Resource, content, 0..self.processor.limits().resources, "textures and buffers")
    }

    pub(crate) fn sampler(&mut self, content: &Content) -> Result<u8, String> {
        self.slot(Slot::Sampler, content, 0..self.processor.limits().samplers, "samplers")
    }

    /// Colour targets take the first of these slots.
    pub(crate) fn rat(&mut self, content: &Content) -> Result<u8, String> {
        let first = self.meta.targets.last().map_or(0, |(location, _)| location + 1);
        self.slot(Slot::Rat, content, first..self.processor.limits().rats, "writable buffers")
    }

    fn slot(
        &mut self,
        kind: fn(u8) -> Slot,
        content: &Content,
        numbers: std::ops::Range<u32>,
        what: &str,
    ) -> Result<u8, String> {
        let of_kind =
            self.meta.bindings.iter().filter(|it| std::mem::discriminant(&it.slot) == std::mem::discriminant(&kind(0)));
        let count = of_kind.clone().count() as u32;
        if let Some(place) = of_kind.clone().position(|binding| binding.content == *content) {
            return Ok(numbers.start as u8 + place as u8);
        } else if numbers.start + count >= numbers.end {
            return Err(format!("the shader needs more than the {count} {what} that {} has", self.processor));
        }
        let number = (numbers.start + count) as u8;
        self.meta.bindings.push(Binding { slot: kind(number), content: content.clone() });
        Ok(number)
    }

    /// Makes room among the arguments, and gives its offset.
    pub(crate) fn reserve(&mut self, bytes: u32, align: u32) -> u32 {
        let offset = self.argument_bytes.next_multiple_of(align);
        self.argument_bytes = offset.saturating_add(bytes).min(u32::MAX / 2);
        offset
    }

    /// The offset of an argument of four bytes.
    pub(crate) fn argument(&mut self, argument: Argument) -> u32 {
        if let Some((offset, _)) = self.meta.arguments.iter().find(|(_, known)| *known == argument) {
            return *offset;
        }
        let offset = self.reserve(4, 4);
        self.meta.arguments.push((offset, argument));
        offset
    }

    pub(crate) fn add_fetch(&mut self, parts: Vec<isa::Inst>) -> u32 {
        self.fetches.push(parts);
        self.fetches.len() as u32 - 1
    }

    /// A vertex fetch of `bytes`, that has still to be told their format.
    pub(crate) fn vertex_fetch(
        &mut self,
        content: &Content,
        kind: isa::FetchType,
        bytes: u32,
    ) -> Result<isa::Inst, String> {
        use isa::{Field, Opcode};
        let fetch =
            isa::Inst::new(Opcode::Vfetch).with(Field::Resource, self.resource(content)?).with(Field::FetchType, kind);
        Ok(match Opcode::Vfetch.has_field(self.processor, Field::MegaFetchCount) {
            true => fetch.with(Field::MegaFetch, true).with(Field::MegaFetchCount, bytes),
            false => fetch,
        })
    }
}

/// The format of up to four channels of 8, 16 or 32 bits. Three narrow ones have none that fetches take.
pub(crate) fn data_format(channels: u32, bits: u32, is_float: bool) -> Option<isa::DataFormat> {
    use isa::DataFormat::*;
    let formats = match (bits, is_float) {
        (8, false) => [F8, F8_8, Invalid, F8_8_8_8],
        (16, false) => [F16, F16_16, Invalid, F16_16_16_16],
        (16, true) => [F16Float, F16_16Float, Invalid, F16_16_16_16Float],
        (32, false) => [F32, F32_32, F32_32_32, F32_32_32_32],
        (32, true) => [F32Float, F32_32Float, F32_32_32Float, F32_32_32_32Float],
        _ => return None,
    };
    formats.get(channels.checked_sub(1)? as usize).copied().filter(|&format| format != Invalid)
}
