//! Instructions to bytes and back.

mod constant;
mod decode;
mod dual;
mod error;
mod pack;
mod rules;
mod stencil;
mod widths;

pub use self::constant::is_inline;
pub(crate) use self::constant::{Constant, float_text, inline_code, inline_integer};
pub(crate) use self::decode::decode_exactly;
pub use self::decode::{DecodeError, Decoded, decode};
pub use self::dual::Pairable;
pub use self::error::EncodeError;
pub(crate) use self::error::{Cause, Fault, describe};
pub use self::pack::Code;
pub(crate) use self::pack::{Packed, pack};
pub(crate) use self::stencil::Stencil;
use crate::{Encoding, Form, Inst, Role, Target};

/// Packs an instruction into one encoding, and checks the constraints that span its operands.
#[inline]
pub(crate) fn encode_as(inst: &Inst, encoding: Encoding, target: Target) -> Result<Packed, Fault> {
    let packed = pack(inst, encoding, target)?;
    rules::check(inst, encoding, target, packed.reads)?;
    Ok(packed)
}

#[inline]
fn candidates(inst: &Inst, target: Target) -> impl Iterator<Item = Encoding> + Clone {
    inst.opcode.candidates(inst.form, inst.partner, target)
}

/// The first encoding that fits an instruction, and its words.
fn first_fit(inst: &Inst, target: Target) -> Option<(Encoding, Code)> {
    candidates(inst, target).find_map(|encoding| Some((encoding, encode_as(inst, encoding, target).ok()?.code)))
}

/// The fault of the encoding that comes closest to an instruction which none fits.
#[cold]
fn refusal(inst: &Inst, target: Target) -> EncodeError {
    let faults =
        candidates(inst, target).filter_map(|encoding| Some((encoding, encode_as(inst, encoding, target).err()?)));
    let closest = faults.min_by_key(|(encoding, fault)| {
        (pack::mismatched_roles(inst, *encoding, target), std::cmp::Reverse(fault.progress))
    });
    match closest {
        Some((encoding, fault)) => EncodeError::new(fault, encoding, target),
        None => EncodeError::unsupported(inst, target),
    }
}

/// The bytes of an instruction, which is checked in full.
pub fn encode(inst: &Inst, target: Target) -> Result<Code, EncodeError> {
    first_fit(inst, target).map(|(_, code)| code).ok_or_else(|| refusal(inst, target))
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
    first_fit(inst, target).map(|(encoding, _)| encoding).ok_or_else(|| refusal(inst, target))
}

/// An instruction as the decoder would give it, even if it breaks a constraint that spans its operands.
pub(crate) fn canonical(inst: &Inst, target: Target) -> Option<Decoded> {
    let unchecked = || candidates(inst, target).find_map(|encoding| Some(pack(inst, encoding, target).ok()?.code));
    let code = first_fit(inst, target).map(|(_, code)| code).or_else(unchecked)?;
    let decoded = decode(&code.bytes()[..code.size()], target).ok()?;
    // Before GFX10 the bytes do not hold the length of an image address.
    let address = inst.reg(Role::Vaddr).filter(|_| decoded.inst.has(Role::Vaddr));
    Some(Decoded { inst: address.map_or(decoded.inst, |address| decoded.inst.with(Role::Vaddr, address)), ..decoded })
}

/// The shortest legal form with the same meaning, with its first two sources swapped if that helps.
///
/// `E32` and `E64` are interchangeable, as are the DPP forms and their `E64` versions. Others stay as they are.
pub fn shortest(inst: &Inst, target: Target) -> Result<Inst, EncodeError> {
    let mut short = *inst;
    shorten(&mut short, target).map(|_| short)
}

/// Makes an instruction what [`shortest`] gives, and encodes it. After an error its form may be another.
pub fn shorten(inst: &mut Inst, target: Target) -> Result<Code, EncodeError> {
    let (short, long) = match inst.form {
        Form::E32 | Form::E64 => (Form::E32, Form::E64),
        Form::Dpp16 | Form::E64Dpp16 => (Form::Dpp16, Form::E64Dpp16),
        Form::Dpp8 | Form::E64Dpp8 => (Form::Dpp8, Form::E64Dpp8),
        form => (form, form),
    };
    inst.form = short;
    if let Some((_, code)) = first_fit(inst, target) {
        return Ok(code);
    }
    if let Some(commuted) = inst.opcode.commuted().filter(|commuted| short == Form::E32 && commuted.has_form(short))
        && inst.has(Role::Src0)
        && inst.has(Role::Src1)
    {
        let own = std::mem::replace(&mut inst.opcode, commuted);
        inst.swap_sources();
        if let Some((_, code)) = first_fit(inst, target) {
            return Ok(code);
        }
        inst.opcode = own;
        inst.swap_sources();
    }
    inst.form = long;
    first_fit(inst, target).map(|(_, code)| code).ok_or_else(|| {
        inst.form = if target.encoding(inst.opcode, long).is_some() { long } else { short };
        refusal(inst, target)
    })
}

#[cfg(test)]
mod tests;
