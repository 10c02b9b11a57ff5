//! Instructions to bytes and back.

mod constant;
mod decode;
mod error;
mod pack;
mod rules;
mod widths;

pub use self::constant::is_inline;
pub(crate) use self::constant::{Constant, float_text, inline_code, inline_integer};
pub use self::decode::{DecodeError, Decoded, decode};
pub use self::error::EncodeError;
pub(crate) use self::error::{Cause, Fault, describe};
pub use self::pack::Code;
pub(crate) use self::pack::{Packed, pack};
use crate::{Encoding, Form, Inst, Role, Target};

/// Packs an instruction into one encoding, and checks the constraints that span its operands.
pub(crate) fn encode_as(inst: &Inst, encoding: Encoding, target: Target) -> Result<Packed, Fault> {
    let packed = pack(inst, encoding, target)?;
    rules::check(inst, encoding, target, &packed)?;
    Ok(packed)
}

fn candidates(inst: &Inst, target: Target) -> impl Iterator<Item = Encoding> + Clone {
    target.encodings(inst.opcode).filter(|encoding| encoding.form() == inst.form && encoding.partner() == inst.partner)
}

/// The first encoding for which `attempt` succeeds, or the fault of the one that came closest.
fn select(
    inst: &Inst,
    target: Target,
    attempt: impl Fn(&Inst, Encoding, Target) -> Result<Packed, Fault>,
) -> Result<(Encoding, Code), EncodeError> {
    for encoding in candidates(inst, target) {
        if let Ok(packed) = attempt(inst, encoding, target) {
            return Ok((encoding, packed.code));
        }
    }
    let faults =
        candidates(inst, target).filter_map(|encoding| Some((encoding, attempt(inst, encoding, target).err()?)));
    let closest = faults.min_by_key(|(encoding, fault)| {
        (pack::mismatched_roles(inst, *encoding, target), std::cmp::Reverse(fault.progress))
    });
    Err(match closest {
        Some((encoding, fault)) => EncodeError::new(fault, encoding, target),
        None => EncodeError::unsupported(inst, target),
    })
}

/// The bytes of an instruction, which is checked in full.
pub fn encode(inst: &Inst, target: Target) -> Result<Code, EncodeError> {
    select(inst, target, encode_as).map(|(_, code)| code)
}

impl Encoding {
    /// The bytes of an instruction in this encoding, even if [`encode`] would choose another.
    pub fn encode(self, inst: &Inst, target: Target) -> Result<Code, EncodeError> {
        if !candidates(inst, target).any(|encoding| encoding == self) {
            return Err(EncodeError::unsupported(inst, target));
        }
        encode_as(inst, self, target).map(|packed| packed.code).map_err(|fault| EncodeError::new(fault, self, target))
    }
}

/// Checks that an instruction is legal: its operands' kinds, ranges and alignment, the constant bus, and so on.
pub fn check(inst: &Inst, target: Target) -> Result<(), EncodeError> {
    encode(inst, target).map(drop)
}

/// The encoding that [`encode`] uses.
pub fn encoding_of(inst: &Inst, target: Target) -> Result<Encoding, EncodeError> {
    select(inst, target, encode_as).map(|(encoding, _)| encoding)
}

/// An instruction as the decoder would give it, even if it breaks a constraint that spans its operands.
pub(crate) fn canonical(inst: &Inst, target: Target) -> Option<Decoded> {
    let (_, code) = select(inst, target, encode_as).or_else(|_| select(inst, target, pack)).ok()?;
    let decoded = decode(&code.bytes()[..code.size()], target).ok()?;
    // Before GFX10 the bytes do not hold the length of an image address.
    let address = inst.reg(Role::Vaddr).filter(|_| decoded.inst.has(Role::Vaddr));
    Some(Decoded { inst: address.map_or(decoded.inst, |address| decoded.inst.with(Role::Vaddr, address)), ..decoded })
}

/// The shortest legal form with the same meaning, with its first two sources swapped if that helps.
///
/// `E32` and `E64` are interchangeable, as are the DPP forms and their `E64` versions. Others stay as they are.
pub fn shortest(inst: &Inst, target: Target) -> Result<Inst, EncodeError> {
    let (short, long) = match inst.form {
        Form::E32 | Form::E64 => (Form::E32, Form::E64),
        Form::Dpp16 | Form::E64Dpp16 => (Form::Dpp16, Form::E64Dpp16),
        Form::Dpp8 | Form::E64Dpp8 => (Form::Dpp8, Form::E64Dpp8),
        form => (form, form),
    };
    let is_legal = |inst: &Inst| candidates(inst, target).any(|encoding| encode_as(inst, encoding, target).is_ok());
    let shortened = inst.in_form(short);
    if is_legal(&shortened) {
        return Ok(shortened);
    }
    if let Some(swapped) = commute(&shortened).filter(is_legal) {
        return Ok(swapped);
    }
    let fallback = if target.encoding(inst.opcode, long).is_some() { inst.in_form(long) } else { shortened };
    check(&fallback, target).map(|()| fallback)
}

fn commute(inst: &Inst) -> Option<Inst> {
    let opcode = inst.opcode.commuted().filter(|_| inst.form == Form::E32)?;
    let ((first, first_mods), (second, second_mods)) = (inst.source(Role::Src0)?, inst.source(Role::Src1)?);
    let mut swapped = inst.with(Role::Src0, second).with(Role::Src1, first);
    swapped.opcode = opcode;
    Some(swapped.with_mods(Role::Src0, second_mods).with_mods(Role::Src1, first_mods))
}

#[cfg(test)]
mod tests;
