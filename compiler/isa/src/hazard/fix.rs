//! The instructions that cover hazards.

use crate::Processor;
use crate::{DepCtr, Form, Inst, Opcode, Role, Special, Waitcnt};

/// A hazard's `fix` in the overlay.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fix {
    /// As many wait states as the hazard has left.
    Nop,
    /// One wait state, which ends a run of memory instructions.
    BreakClause,
    WaitLgkm,
    WaitVscnt,
    DrainVaVdst,
    DrainVaSdst,
    DrainVaVcc,
    DrainVmVsrc,
    DrainSaSdst,
    /// A scalar instruction with no effect.
    ScalarMove,
    /// A vector instruction with no effect. `v_nop` will not do: it never reaches the ALU.
    VectorMove,
    RewriteVcc,
}

impl Fix {
    pub(super) fn instruction(self, states: u8, victim: &Inst, processor: Processor) -> Inst {
        let immediate = |opcode, value: u16| Inst::new(opcode).with(Role::Simm16, u32::from(value));
        let drain = |field: fn(&mut DepCtr) -> &mut Option<u8>| {
            let mut wait = DepCtr::default();
            *field(&mut wait) = Some(0);
            immediate(Opcode::SWaitcntDepctr, wait.pack())
        };
        match self {
            Self::Nop => immediate(Opcode::SNop, u16::from(states - 1)),
            Self::BreakClause => immediate(Opcode::SNop, 0),
            Self::WaitLgkm => {
                immediate(Opcode::SWaitcnt, Waitcnt { vm: None, exp: None, lgkm: Some(0) }.pack(processor))
            }
            Self::WaitVscnt => immediate(Opcode::SWaitcntVscnt, 0).with(Role::Src0, Special::Null),
            Self::DrainVaVdst => drain(|wait| &mut wait.va_vdst),
            Self::DrainVaSdst => drain(|wait| &mut wait.va_sdst),
            Self::DrainVaVcc => drain(|wait| &mut wait.va_vcc),
            Self::DrainVmVsrc => drain(|wait| &mut wait.vm_vsrc),
            Self::DrainSaSdst => drain(|wait| &mut wait.sa_sdst),
            Self::ScalarMove => Inst::new(Opcode::SMovB32).with(Role::Sdst, Special::Null).with(Role::Src0, 0),
            Self::VectorMove => {
                let register = victim.reg(Role::Src0).unwrap_or(crate::Reg::v(0));
                Inst::new(Opcode::VMovB32).in_form(Form::E32).with(Role::Vdst, register).with(Role::Src0, register)
            }
            Self::RewriteVcc => {
                Inst::new(Opcode::SMovB64).with(Role::Sdst, Special::Vcc).with(Role::Src0, Special::Vcc)
            }
        }
    }
}
