//! The operands whose number of registers follows from other operands: those of images, and some matrices.

use crate::generated::symbols::{DIMENSION, MATRIX_FORMAT};
use crate::{Encoding, Feature, Inst, OperandInfo, Property, Role, Target};

/// The bits of a matrix element in the format that takes the most registers.
const WIDEST_ELEMENT: u8 = 8;

/// Old assemblers had no tuples of 5 to 7 registers, so an image address of that size may be given as 8.
pub(super) fn fits(role: Role, dwords: u8, required: u8) -> bool {
    dwords == required || role == Role::Vaddr && dwords == 8 && (5..8).contains(&required)
}

/// Whether [`required`] has anything to say about an encoding.
#[inline]
pub(super) fn vary(encoding: Encoding) -> bool {
    let opcode = encoding.opcode();
    opcode.image_address().is_some() || opcode.is(Property::Mfma) || opcode.is(Property::Wmma)
}

/// How many registers an operand must have, if other operands decide it. Zero means that this encoding cannot fit.
pub(super) fn required(inst: &Inst, encoding: Encoding, info: &OperandInfo, target: Target) -> Option<u8> {
    let is_image = inst.opcode.image_address().is_some();
    let matrix = |format: [Role; 2]| {
        let widest = info.widths(target.wave).skip(1).last()?;
        let format = MATRIX_FORMAT.valued(format.iter().map(|&role| inst.imm(role)).sum(), target.processor);
        Some(format.map_or(0, |format| widest * format.pair.0 / WIDEST_ELEMENT))
    };
    match info.role() {
        Role::Vdst | Role::Vdata if is_image => Some(image_data(inst, target)),
        role if is_image && role.is_address() && encoding.operand(Role::Dim).is_some() => {
            let parts = encoding.operands().filter(|other| other.role().is_address()).count();
            let is_last = role == Role::address(parts - 1);
            Some(if is_last { image_address(inst, target)?.saturating_sub(parts as u8 - 1) } else { 1 })
        }
        Role::Src0 => matrix([Role::Cbsz, Role::MatrixAFmt]),
        Role::Src1 => matrix([Role::Blgp, Role::MatrixBFmt]),
        _ => None,
    }
}

fn image_data(inst: &Inst, target: Target) -> u8 {
    let channels = if inst.opcode.is(Property::Gather4) { 4 } else { inst.imm(Role::Dmask).count_ones().max(1) as u8 };
    let is_packed = inst.flag(Role::D16) && !target.has(Feature::UnpackedD16Vmem);
    (if is_packed { channels.div_ceil(2) } else { channels }) + u8::from(inst.flag(Role::Tfe))
}

/// The registers of a whole image address, from GFX10 on. Before, the descriptor holds the dimensions.
pub(super) fn image_address(inst: &Inst, target: Target) -> Option<u8> {
    let address = inst.opcode.image_address()?;
    let (coordinates, gradients) = DIMENSION.valued(inst.imm(Role::Dim), target.processor)?.pair;
    let a16 = inst.flag(Role::A16);
    let components = if address.coordinates { coordinates } else { 0 } + u8::from(address.lod);
    let gradients = match address.gradients {
        false => 0,
        // Each direction's gradients start a register.
        true if address.g16 || a16 && !target.has(Feature::G16) => (gradients / 2).next_multiple_of(2),
        true => gradients,
    };
    Some(address.extra + gradients + if a16 { components.div_ceil(2) } else { components })
}
