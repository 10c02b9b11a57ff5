//! What the overlay's patterns can ask about one instruction.

use std::cell::{Cell, OnceCell};

use super::Registers;
use crate::{
    DepCtr, Feature, Form, HwReg, Implicit, Inst, Opcode, Operand, Property, Role, Special, Target, Unit, Waitcnt,
};

pub(crate) struct View<'a> {
    inst: &'a Inst,
    target: Target,
    unit: Unit,
    /// The opcode that began the chain that is being matched.
    opener: Cell<Option<Opcode>>,
    /// The explicit operands that it reads, and those that it writes. Most patterns fail before they ask.
    explicit: OnceCell<[Registers; 2]>,
}

impl<'a> View<'a> {
    pub(super) fn new(inst: &'a Inst, target: Target) -> Self {
        Self { inst, target, unit: inst.opcode.unit(), opener: Cell::new(None), explicit: OnceCell::new() }
    }

    pub(super) fn opened_by(&self, opener: Option<Opcode>) -> &Self {
        self.opener.set(opener);
        self
    }

    pub(super) fn inst(&self) -> &Inst {
        self.inst
    }

    pub(crate) fn opcode(&self) -> Opcode {
        self.inst.opcode
    }

    pub(crate) fn on(&self, unit: Unit) -> bool {
        // Interpolation runs on the vector ALU, and shares its hazards.
        self.unit == unit || (self.unit, unit) == (Unit::Interp, Unit::Valu)
    }

    pub(crate) fn is(&self, property: Property) -> bool {
        self.inst.opcode.is(property)
    }

    /// The wait states that it takes.
    pub(crate) fn states(&self) -> u8 {
        if self.inst.opcode == Opcode::SNop { 1 + (self.immediate() & 0xF) as u8 } else { 1 }
    }

    fn immediate(&self) -> u16 {
        self.inst.imm(Role::Simm16) as u16
    }

    fn explicit(&self) -> &[Registers; 2] {
        self.explicit.get_or_init(|| {
            let mut sets = [Registers::NONE; 2];
            let updates = |opcode: Opcode| opcode.is(Property::Accumulates) || opcode.is(Property::Updates);
            for (role, operand) in self.inst.operands() {
                let (is_read, is_written) = match role {
                    Role::Vdst | Role::Sdst => (updates(self.inst.opcode), true),
                    Role::VdstY => (self.inst.partner.is_some_and(updates), true),
                    _ => (true, role == Role::Src0 && self.is(Property::Swaps)),
                };
                let registers = Registers::of(operand);
                if is_read {
                    sets[0] = sets[0] | registers;
                }
                if is_written {
                    sets[1] = sets[1] | registers;
                }
            }
            sets
        })
    }

    fn implicit(&self, set: Implicit) -> Registers {
        let vcc = Registers::of(Special::vcc(self.target.wave).into());
        // The tables give the union over all processors and variants.
        let ignores_m0 = match self.unit {
            Unit::Lds => !self.target.has(Feature::LdsLimitInM0) && !self.gds(),
            Unit::Buffer | Unit::Flat | Unit::Global | Unit::Scratch => !self.to_lds(),
            _ => false,
        };
        let only = |member, registers| if set.contains(member) { registers } else { Registers::NONE };
        only(Implicit::VCC, vcc)
            | only(Implicit::EXEC, Registers::EXEC)
            | only(Implicit::M0, if ignores_m0 { Registers::NONE } else { Registers::M0 })
    }

    pub(crate) fn operands(&self) -> Registers {
        self.explicit()[0]
    }

    pub(crate) fn results(&self) -> Registers {
        self.explicit()[1]
    }

    pub(crate) fn reads(&self) -> Registers {
        self.operands() | self.implicit(self.inst.opcode.implicit_uses())
    }

    pub(crate) fn writes(&self) -> Registers {
        self.results() | self.implicit(self.inst.opcode.implicit_defs())
    }

    pub(crate) fn role(&self, role: Role) -> Registers {
        self.inst.get(role).map_or(Registers::NONE, Registers::of)
    }

    /// What it reads as a carry or as the condition of a select.
    pub(crate) fn mask(&self) -> Registers {
        let explicit = if self.is(Property::ReadsMask) { self.role(Role::Src2) } else { Registers::NONE };
        explicit | self.implicit(self.inst.opcode.implicit_uses()) & Registers::VCC
    }

    /// The aligned pairs of scalar registers of which it reads one.
    pub(crate) fn pairs(&self) -> Registers {
        (self.reads() & Registers::SGPRS).scalar_pairs()
    }

    /// The hardware register that it names, in the place of the scalar register with that number.
    pub(crate) fn hwreg(&self) -> Registers {
        Registers::scalars(HwReg::unpack(self.immediate()).id.into(), 1)
    }

    pub(crate) fn same(&self) -> bool {
        self.opener.get() == Some(self.inst.opcode)
    }

    pub(crate) fn dpp(&self) -> bool {
        matches!(self.inst.form, Form::Dpp16 | Form::Dpp8 | Form::E64Dpp16 | Form::E64Dpp8)
    }

    pub(crate) fn gds(&self) -> bool {
        self.inst.flag(Role::Gds) || self.is(Property::Gws)
    }

    pub(crate) fn to_lds(&self) -> bool {
        self.inst.flag(Role::Lds) || self.is(Property::LoadsToLds)
    }

    /// Whether its result is moved to a byte or to a half of its register.
    pub(crate) fn narrow_write(&self) -> bool {
        let whole = Role::DstSel.default_value();
        self.on(Unit::Valu) && (self.inst.imm(Role::DstSel) != whole || self.inst.high_half(Role::Vdst))
    }

    /// Whether it stores over 8 bytes, with no scalar offset whose reading would hide the delay.
    pub(crate) fn wide_store(&self) -> bool {
        !self.on(Unit::Image)
            && self.inst.reg(Role::Vdata).is_some_and(|data| data.dwords > 2)
            && !self.role(Role::Soffset).any()
    }

    /// Whether its address takes two or more extra dwords.
    pub(crate) fn long_address(&self) -> bool {
        self.inst.get(Role::Vaddr5).is_some()
    }

    /// Whether its offset has the bits that an image instruction keeps its length in.
    pub(crate) fn split_offset(&self) -> bool {
        self.inst.imm(Role::Offset) & 6 != 0
    }

    pub(crate) fn reads_zero_flag(&self) -> bool {
        self.inst.operands().any(|(_, operand)| matches!(operand, Operand::Special(Special::Vccz | Special::Execz)))
    }

    pub(crate) fn writes_whole_vcc(&self) -> bool {
        self.writes() & Registers::VCC == Registers::VCC
    }

    fn waitcnt(&self) -> Option<Waitcnt> {
        (self.inst.opcode == Opcode::SWaitcnt).then(|| Waitcnt::unpack(self.immediate(), self.target.processor))
    }

    fn waits_for_zero(&self, opcode: Opcode) -> bool {
        self.inst.opcode == opcode && self.immediate() == 0 && !self.operands().any()
    }

    pub(crate) fn drains_all(&self) -> bool {
        self.waits_for_zero(Opcode::SWaitcnt)
    }

    pub(crate) fn drains_lgkm(&self) -> bool {
        self.waitcnt().is_some_and(|wait| wait.lgkm == Some(0)) || self.waits_for_zero(Opcode::SWaitcntLgkmcnt)
    }

    pub(crate) fn drains_vscnt(&self) -> bool {
        self.waits_for_zero(Opcode::SWaitcntVscnt)
    }

    fn drains(&self, field: fn(DepCtr) -> Option<u8>) -> bool {
        self.inst.opcode == Opcode::SWaitcntDepctr && field(DepCtr::unpack(self.immediate())) == Some(0)
    }

    pub(crate) fn drains_va_vdst(&self) -> bool {
        self.drains(|wait| wait.va_vdst)
    }

    pub(crate) fn drains_va_sdst(&self) -> bool {
        self.drains(|wait| wait.va_sdst)
    }

    pub(crate) fn drains_va_vcc(&self) -> bool {
        self.drains(|wait| wait.va_vcc)
    }

    pub(crate) fn drains_vm_vsrc(&self) -> bool {
        self.drains(|wait| wait.vm_vsrc)
    }

    pub(crate) fn drains_sa_sdst(&self) -> bool {
        self.drains(|wait| wait.sa_sdst)
    }
}
