//! Scalar loads.

use opsmith_isa::{Operand, Role};

use super::Descriptor;
use super::transfer::{Kind, Transfer};
use crate::alu::unsupported;
use crate::error::{Result, fault};
use crate::machine::Context;
use crate::operand::{Operands, Use};
use crate::value::{Value, ones};
use crate::waits::Queue;
use crate::wave::{Place, Wave};

#[derive(Debug)]
pub(crate) struct ScalarLoad {
    /// An address, or a buffer descriptor.
    base: Place,
    register_offset: Place,
    offset: i64,
    size: u32,
    signed: bool,
    result: Place,
}

impl ScalarLoad {
    pub(crate) fn prepare(operands: &mut Operands) -> Result<Self> {
        let inst = operands.inst;
        let Some(Transfer { kind: Kind::Load { signed }, size, .. }) = Transfer::of(inst.opcode) else {
            return Err(unsupported(&inst));
        };
        let offset = match inst.get(Role::Offset) {
            Some(Operand::Literal(word)) => word.into(),
            _ => inst.imm(Role::Offset),
        };
        let field = operands.kernel.target.encodings(inst.opcode).find_map(|encoding| encoding.operand(Role::Offset));
        Ok(Self {
            base: operands.read(Role::Sbase)?,
            register_offset: operands.read(Role::Soffset)?,
            offset: offset * field.map_or(1, |field| i64::from(field.scale())),
            size,
            signed,
            result: operands.place(Role::Sdst)?,
        })
    }

    pub(crate) fn run(&self, wave: &mut Wave, context: &mut Context) -> Result {
        let kernel = context.kernel;
        let offset =
            (wave.scalar(self.register_offset).defined("the offset")? & ones(32)).wrapping_add_signed(self.offset);
        let descriptor =
            (self.base.dwords() == 4).then(|| Descriptor::read(wave, self.base, kernel.target)).transpose()?;
        let base = match descriptor {
            Some(descriptor) => descriptor.base,
            None => wave.scalar(self.base).defined("the address")?,
        };
        let (start, chunk) = (base.wrapping_add(offset), self.size.min(4));
        if start % u64::from(chunk) != 0 {
            return Err(fault!(
                Memory,
                "the address {start:#x} is not a multiple of {chunk}, and its low bits are ignored"
            ));
        }
        for dword in 0..u64::from(self.size.div_ceil(4)) {
            let value =
                if descriptor.is_some_and(|descriptor| !descriptor.holds((offset & ones(32)) + 4 * dword, chunk)) {
                    Value::ZERO
                } else {
                    self.fetch(start, start + 4 * dword, context)?
                };
            let value = if self.signed { value.sign_extended(8 * chunk) } else { value };
            wave.set_scalar(self.result.part(dword as usize, 1), value);
        }
        let ticket = wave.waits.issue(Queue::Scalar, kernel);
        wave.waits.expect(ticket, Use::write(self.result), u64::MAX, context.address, kernel)
    }

    /// A naturally aligned load that starts in a buffer cannot leave its page, and LLVM widens loads that far. The bytes
    /// past the end are undefined, and draw a warning.
    fn fetch(&self, start: u64, address: u64, context: &mut Context) -> Result<Value> {
        let (memory, chunk) = (&context.memory, self.size.min(4));
        let overrun = match memory.locate(address, chunk) {
            Ok((region, at)) => return Ok(memory.regions[region].bytes.load(at, chunk)),
            Err(fault) => fault,
        };
        if !start.is_multiple_of(self.size.next_power_of_two().into()) || memory.locate(start, 1).is_err() {
            return Err(overrun);
        }
        context.warnings.entry(context.address).or_insert(overrun.message);
        let present = (0..chunk).map_while(|byte| memory.locate(address + u64::from(byte), 1).ok()).zip(0..);
        Ok(present.fold(Value::UNDEFINED, |value, ((region, at), byte)| {
            value.with_field(8 * byte, 8, memory.regions[region].bytes.load(at, 1))
        }))
    }
}
