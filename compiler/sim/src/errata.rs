//! Faults of the hardware that no inserted instruction covers: a compiler has to avoid them.

use opsmith_isa::{Feature, Opcode, Property, RegFile, Role, Unit};

use crate::error::{Result, fault};
use crate::operand::Operands;

pub(crate) fn check(operands: &Operands) -> Result {
    let (inst, kernel) = (&operands.inst, operands.kernel);
    let has = |feature| kernel.target.has(feature);
    let offset = inst.imm(Role::Offset);
    let overlaps_a_source = || {
        let sources = [Role::Src0, Role::Src1, Role::Src2].into_iter().filter_map(|role| inst.reg(role));
        inst.reg(Role::Vdst).is_some_and(|result| sources.clone().any(|source| source.overlaps(result)))
    };
    let is_last_vgpr = |role| {
        inst.reg(role)
            .is_some_and(|reg| reg.file == RegFile::Vgpr && usize::from(reg.index) + 1 == kernel.vgprs + kernel.agprs)
    };
    let erratum = match (inst.opcode, inst.opcode.unit()) {
        (Opcode::VMadU64U32 | Opcode::VMadI64I32, _) if has(Feature::MadIntraFwdBug) && overlaps_a_source() => {
            "writes part of the result before it has read the sources, which must not overlap it"
        }
        (opcode, _) if has(Feature::LongShiftBug) && opcode.is(Property::LongShift) && is_last_vgpr(Role::Src0) => {
            "misreads the count of a 64-bit shift from the last VGPR that is allocated"
        }
        (opcode, Unit::Branch)
            if has(Feature::Offset3fBug) && opcode.is(Property::Branch) && inst.imm(Role::Simm16) == 0x3F =>
        {
            "mishandles a branch offset of 0x3f"
        }
        (_, Unit::Flat) if has(Feature::FlatSegmentOffsetBug) && offset != 0 => {
            "ignores the offset of a flat access to global memory"
        }
        (_, Unit::Scratch) if has(Feature::NegativeScratchOffsetBug) && offset < 0 && operands.has(Role::Saddr) => {
            "faults on a negative offset from a scalar scratch address"
        }
        (_, Unit::Scratch)
            if has(Feature::NegativeUnalignedScratchOffsetBug)
                && offset < 0
                && offset % 4 != 0
                && operands.has(Role::Vaddr) =>
        {
            "reads the wrong bytes at a negative scratch offset that is not a multiple of 4"
        }
        _ => return Ok(()),
    };
    Err(fault!(Hazard, "{} {erratum}", kernel.target.processor))
}
