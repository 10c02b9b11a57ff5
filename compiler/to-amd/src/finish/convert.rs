//! Turns an allocated instruction into a real one, in its shortest encoding.

use opsmith_isa::{self as isa, Form, Opcode, Reg, Role, Special, SrcMods, Target, Unit};

use super::assemble::Failure;
use crate::machine::{Access, File, Function, Inst, Kind, Place, VCC};
use crate::rules;

/// Makes `real` the instruction that `inst` stands for, and gives its words. A real instruction is too large to return.
pub(super) fn convert(
    function: &Function,
    inst: &Inst,
    target: Target,
    real: &mut isa::Inst,
) -> Result<isa::Code, Failure> {
    let opcode = inst.kind.opcode().ok_or_else(|| Failure::Illegal(format!("{:?} was not expanded", inst.kind)))?;
    real.clear(opcode);
    for operand in function.operands(inst) {
        let value: isa::Operand = match operand.place {
            Place::Virtual(tuple) => match (function.file(tuple), operand.physical, tuple.len) {
                (File::Flag, ..) => continue,
                (File::Vector, first, len) => Reg::vgprs(first, len).into(),
                (File::Scalar, VCC, 2) => Special::Vcc.into(),
                (File::Scalar, VCC, _) => Special::VccLo.into(),
                (File::Scalar, VCC.., _) => Special::VccHi.into(),
                (File::Scalar, first, len) => Reg::sgprs(first, len).into(),
            },
            Place::Special(special) => special.into(),
            Place::Trap(index) => Reg::new(isa::RegFile::Ttmp, index, 1).into(),
            Place::Imm(bits) => bits.into(),
            Place::DataOffset => isa::Operand::Literal(0),
        };
        real.set(operand.role, value);
        if operand.access == Access::Update {
            real.set(Role::Vdst, value);
        }
        if operand.mods != SrcMods::NONE {
            real.set_mods(operand.role, operand.mods);
        }
    }
    match inst.kind {
        Kind::Formed(_, form) => real.form = form,
        _ if opcode.unit() == Unit::Valu => {
            let code = accumulate(real, target).map_or_else(|| isa::shorten(real, target), Ok);
            return code.map_err(|error| illegal(real, &error));
        }
        _ => {}
    }
    encode(real, target)
}

/// The opcodes that an instruction with this one may end up with.
pub(super) fn final_opcodes(opcode: Opcode) -> impl Iterator<Item = Opcode> {
    [Some(opcode), opcode.commuted(), accumulating(opcode)].into_iter().flatten()
}

fn accumulating(opcode: Opcode) -> Option<Opcode> {
    Some(rules::ACCUMULATING[rules::MULTIPLY_ADDS.iter().position(|&other| other == opcode)?])
}

/// Gives a multiply-add whose result replaces its addend the short form, if that fits.
fn accumulate(inst: &mut isa::Inst, target: Target) -> Option<isa::Code> {
    let (own, form) = (inst.opcode, inst.form);
    let opcode = accumulating(own)?;
    let is_plain = [Role::Src0, Role::Src1, Role::Src2].into_iter().all(|role| inst.mods(role) == SrcMods::NONE);
    if !is_plain || inst.get(Role::Vdst) != inst.get(Role::Src2) || !target.processor.supports(opcode) {
        return None;
    }
    inst.opcode = opcode;
    let code = isa::shorten(inst, target).ok().filter(|_| inst.form == Form::E32);
    if code.is_none() {
        (inst.opcode, inst.form) = (own, form);
    }
    code
}

pub(super) fn encode(inst: &isa::Inst, target: Target) -> Result<isa::Code, Failure> {
    isa::encode(inst, target).map_err(|error| illegal(inst, &error))
}

fn illegal(inst: &isa::Inst, error: &isa::EncodeError) -> Failure {
    Failure::Illegal(format!("{inst:?}: {error}"))
}
