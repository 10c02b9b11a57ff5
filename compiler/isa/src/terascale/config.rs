//! The registers that a driver sets for a shader.

use super::generated::processors::REGISTERS;
use super::tables::RegisterRow;
use super::{Processor, Setting};

pub(super) const REGISTER_BYTES: u32 = 4;

/// Offsets of registers with their values, as in LLVM's `.AMDGPU.config`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Config(pub Vec<(u32, u32)>);

pub(super) fn registers(processor: Processor) -> impl Iterator<Item = &'static RegisterRow> + Clone {
    REGISTERS.iter().filter(move |row| processor.is_in(row.1))
}

pub(super) fn mask(width: u32) -> u32 {
    u32::MAX >> (u32::BITS - width)
}

/// The offset of the register with the `nth` of a setting, and its first bit and mask there.
fn place(processor: Processor, setting: Setting, nth: u32) -> Option<(u32, u32, u32)> {
    registers(processor).find_map(|&RegisterRow(_, _, offset, count, repeats, fields)| {
        let &(.., first, width) = fields.iter().find(|field| field.0 == setting)?;
        (nth < count * repeats)
            .then(|| (offset + nth / repeats * REGISTER_BYTES, first + nth % repeats * width, mask(width)))
    })
}

impl Config {
    /// The `nth` of a setting, unless its register is not set.
    pub fn get(&self, processor: Processor, setting: Setting, nth: u32) -> Option<u32> {
        let (offset, first, mask) = place(processor, setting, nth)?;
        self.0.iter().rfind(|pair| pair.0 == offset).map(|pair| pair.1 >> first & mask)
    }

    /// Sets the `nth` of a setting. Returns false, and changes nothing, if the processor has no room for the value.
    pub fn set(&mut self, processor: Processor, setting: Setting, nth: u32, value: u32) -> bool {
        let Some((offset, first, mask)) = place(processor, setting, nth).filter(|place| value <= place.2) else {
            return value == 0;
        };
        let register = self.register(offset);
        *register = *register & !(mask << first) | value << first;
        true
    }

    pub(super) fn register(&mut self, offset: u32) -> &mut u32 {
        let index = self.0.iter().rposition(|pair| pair.0 == offset).unwrap_or_else(|| {
            self.0.push((offset, 0));
            self.0.len() - 1
        });
        &mut self.0[index].1
    }
}
