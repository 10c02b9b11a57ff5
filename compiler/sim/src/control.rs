//! Branches, calls, waits, barriers and the hardware registers.

use opsmith_isa::{Feature, HwReg, Opcode, Role, Waitcnt};

use crate::error::{Result, fault};
use crate::machine::Context;
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::operand::{Operands, Use};
use crate::value::Value;
use crate::waits::Queue;
use crate::wave::{EXEC, FLAT_SCRATCH, Place, State, VCC, Wave};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Register {
    Mode,
    Apertures,
    FlatScratch(usize),
}

#[derive(Debug)]
pub(crate) enum Op {
    Nothing,
    /// Taken when the condition's bit is `when`.
    Branch {
        condition: Place,
        when: u64,
        offset: i64,
    },
    /// Saves the next instruction's address, and goes to an address or on by an offset.
    Jump {
        link: Place,
        to: Option<Place>,
        offset: i64,
    },
    End,
    Trap(&'static str),
    Sleep,
    Wait(Vec<(Queue, u64)>),
    /// A cache operation, which only takes a place in a queue.
    Count(Queue),
    Barrier {
        arrives: bool,
        waits: bool,
        tells_if_first: bool,
    },
    Get {
        register: Register,
        field: HwReg,
        result: Place,
    },
    Set {
        register: Register,
        field: HwReg,
        source: Place,
    },
    Rounding(u32),
    Denormals(u32),
    /// Turns indexing of VGPRs on or off, and sets the index and the operands that it applies to.
    Indexing {
        on: Option<bool>,
        index: Option<Place>,
        operands: Option<u64>,
    },
    Clock(Place),
}

impl Op {
    /// Prepares the instruction if it is one of these.
    pub(crate) fn prepare(operands: &mut Operands) -> Result<Option<Self>> {
        use Opcode::*;
        let inst = operands.inst;
        let immediate = inst.imm(Role::Simm16) as u16;
        let offset = i64::from(immediate as i16) * 4;
        let mut branch =
            |condition, when| Self::Branch { condition: operands.note(Use::read(condition)), when, offset };
        let count = u64::from(immediate);
        Ok(Some(match inst.opcode {
            SBranch => branch(Place::NONE, 0),
            SCbranchScc0 => branch(Place::Scc, 0),
            SCbranchScc1 => branch(Place::Scc, 1),
            SCbranchVccz => branch(Place::IsZero(VCC), 1),
            SCbranchVccnz => branch(Place::IsZero(VCC), 0),
            SCbranchExecz => branch(Place::IsZero(EXEC), 1),
            SCbranchExecnz => branch(Place::IsZero(EXEC), 0),
            SGetpcB64 | SCallB64 => Self::Jump { link: operands.write(Role::Sdst)?, to: None, offset },
            SSetpcB64 | SSwappcB64 => {
                Self::Jump { to: Some(operands.read(Role::Src0)?), link: operands.write(Role::Sdst)?, offset: 0 }
            }
            SEndpgm => Self::End,
            STrap => Self::Trap("the kernel trapped"),
            SCodeEnd | VIllegal => Self::Trap("the wave ran past the end of its code"),
            SSleep | SSleepVar => Self::Sleep,

            SWaitcnt => {
                let Waitcnt { vm, exp, lgkm } = Waitcnt::unpack(immediate, operands.kernel.target.processor);
                let counts = [
                    (Queue::Vector, vm),
                    (Queue::Sample, vm),
                    (Queue::Export, exp),
                    (Queue::Lds, lgkm),
                    (Queue::Scalar, lgkm),
                ];
                Self::Wait(counts.into_iter().filter_map(|(queue, count)| Some((queue, count?.into()))).collect())
            }
            SWaitcntVmcnt | SWaitcntLgkmcnt if operands.has(Role::Src0) => {
                return Err(fault!(Unsupported, "a wait count in a register is not simulated"));
            }
            SWaitcntVmcnt => Self::Wait(vec![(Queue::Vector, count), (Queue::Sample, count)]),
            SWaitLoadcnt => Self::Wait(vec![(Queue::Vector, count)]),
            SWaitSamplecnt => Self::Wait(vec![(Queue::Sample, count)]),
            SWaitcntLgkmcnt => Self::Wait(vec![(Queue::Lds, count), (Queue::Scalar, count)]),
            SWaitcntExpcnt | SWaitExpcnt => Self::Wait(vec![(Queue::Export, count)]),
            SWaitDscnt => Self::Wait(vec![(Queue::Lds, count)]),
            SWaitKmcnt => Self::Wait(vec![(Queue::Scalar, count)]),
            SWaitLoadcntDscnt => Self::Wait(vec![(Queue::Vector, count >> 8 & 63), (Queue::Lds, count & 63)]),
            SWaitStorecntDscnt => Self::Wait(vec![(Queue::Lds, count & 63)]),
            SWaitIdle => {
                Self::Wait([Queue::Vector, Queue::Sample, Queue::Lds, Queue::Scalar].map(|queue| (queue, 0)).into())
            }
            GlobalInv => Self::Count(Queue::Vector),
            DsNop => Self::Count(Queue::Lds),

            SBarrier => Self::Barrier { arrives: true, waits: true, tells_if_first: false },
            SBarrierSignal | SBarrierSignalIsfirst | SBarrierWait => {
                let barrier =
                    if inst.opcode == SBarrierWait { Place::Constant(count) } else { operands.place(Role::Src0)? };
                if !matches!(barrier, Place::Constant(id) if id as i16 == -1) {
                    return Err(fault!(Unsupported, "only the workgroup's barrier, -1, is simulated"));
                }
                let waits = inst.opcode == SBarrierWait;
                Self::Barrier { arrives: !waits, waits, tells_if_first: inst.opcode == SBarrierSignalIsfirst }
            }

            SGetregB32 | SSetregB32 | SSetregImm32B32 => Self::hardware_register(operands, HwReg::unpack(immediate))?,
            SRoundMode => Self::Rounding(immediate.into()),
            SDenormMode => Self::Denormals(immediate.into()),
            SSetGprIdxOn => {
                Self::Indexing { on: Some(true), index: Some(operands.read(Role::Src0)?), operands: Some(count) }
            }
            SSetGprIdxOff => Self::Indexing { on: Some(false), index: None, operands: None },
            SSetGprIdxIdx => Self::Indexing { on: None, index: Some(operands.read(Role::Src0)?), operands: None },
            SSetGprIdxMode => Self::Indexing { on: None, index: None, operands: Some(count) },
            SMemtime | SMemrealtime => Self::Clock(operands.place(Role::Sdst)?),

            SSendmsg if immediate == 3 && operands.kernel.target.has(Feature::DeallocVgprsMessage) => Self::Nothing,
            // Hints, and waits that `hazard` follows or that only concern other waves' view of memory, which is coherent here.
            SNop | VNop | SClause | SDelayAlu | SWaitcntDepctr | SSetprio | SInstPrefetch | SVersion | SWakeup
            | SIcacheInv | SIncperflevel | SDecperflevel | SWaitcntVscnt | SWaitStorecnt | SWaitBvhcnt | SDcacheInv
            | SDcacheInvVol | SDcacheWb | SDcacheWbVol | SGl1Inv | SPrefetchData | SPrefetchDataPcRel
            | SPrefetchInst | SPrefetchInstPcRel | SBufferPrefetchData | BufferGl0Inv | BufferGl1Inv | BufferInv
            | BufferInvl2 | BufferWbinvl1 | BufferWbinvl1Sc | BufferWbinvl1Vol | BufferWbl2 | GlobalWb
            | GlobalWbinv | VPipeflush | VClrexcp => Self::Nothing,
            _ => return Ok(None),
        }))
    }

    fn hardware_register(operands: &mut Operands, field: HwReg) -> Result<Self> {
        let known = [
            ("HW_REG_MODE", Register::Mode),
            ("HW_REG_WAVE_MODE", Register::Mode),
            ("HW_REG_SH_MEM_BASES", Register::Apertures),
            ("HW_REG_FLAT_SCR_LO", Register::FlatScratch(0)),
            ("HW_REG_FLAT_SCR_HI", Register::FlatScratch(1)),
        ];
        let is_it =
            |name| HwReg::named(name, operands.kernel.target.processor).is_some_and(|named| named.id == field.id);
        let register = known.into_iter().find(|(name, _)| is_it(name)).map(|(_, register)| register);
        let register =
            register.ok_or_else(|| fault!(Unsupported, "hardware register {} is not simulated", field.id))?;
        Ok(match operands.inst.opcode {
            Opcode::SGetregB32 => Self::Get { register, field, result: operands.write(Role::Sdst)? },
            Opcode::SSetregB32 => Self::Set { register, field, source: operands.read(Role::Src0)? },
            _ => Self::Set { register, field, source: operands.read(Role::Imm)? },
        })
    }

    /// The wave's `pc` is already that of the next instruction.
    pub(crate) fn run(&self, wave: &mut Wave, context: &mut Context) -> Result {
        match *self {
            Self::Nothing => {}
            Self::Branch { condition, when, offset } => {
                let condition = wave.scalar(condition);
                if condition.undefined != 0 {
                    return Err(fault!(Undefined, "an undefined value decides the branch"));
                } else if condition.bits == when {
                    wave.pc = wave.pc.wrapping_add_signed(offset);
                    wave.waits.clock.jump();
                }
            }
            Self::Jump { link, to, offset } => {
                let here = context.image + wave.pc;
                let to = to.map_or(Ok(here), |to| wave.scalar(to).defined("the address to go to"))?;
                wave.set_scalar(link, Value::known(here));
                wave.pc = to.wrapping_add_signed(offset).wrapping_sub(context.image);
            }
            Self::End => wave.state = State::Ended,
            Self::Trap(cause) => return Err(fault!(Trap, "{cause}")),
            Self::Sleep => wave.state = State::Sleeping,
            Self::Wait(ref counts) => counts.iter().for_each(|&(queue, count)| wave.waits.wait(queue, count)),
            Self::Count(queue) => _ = wave.waits.issue(queue, context.kernel),
            Self::Barrier { arrives, waits, tells_if_first } => {
                if arrives {
                    let first = context.barrier.arrive(wave);
                    if tells_if_first {
                        wave.scc = Value::known(first.into());
                    }
                }
                if waits {
                    wave.state = State::AtBarrier;
                }
            }
            Self::Get { register, field, result } => {
                wave.set_scalar(result, register.read(wave).field(field.offset.into(), field.size.into()));
            }
            Self::Set { register, field, source } => {
                let value = register.read(wave).with_field(field.offset.into(), field.size.into(), wave.scalar(source));
                register.write(wave, value)?;
            }
            Self::Rounding(modes) => wave.mode.set_rounding(modes),
            Self::Denormals(modes) => wave.mode.set_denormals(modes),
            Self::Indexing { on, index, operands } => {
                let mut m0 = wave.scalar(Place::M0);
                m0 = index.map_or(m0, |index| m0.with_field(0, 8, wave.scalar(index)));
                m0 = operands.map_or(m0, |operands| m0.with_field(12, 4, Value::known(operands)));
                wave.set_scalar(Place::M0, m0);
                wave.mode.set_register_indexing(on.unwrap_or(wave.mode.indexes_registers()));
            }
            Self::Clock(result) => {
                wave.set_scalar(result, Value::known(wave.waits.clock.now()));
                let ticket = wave.waits.issue(Queue::Scalar, context.kernel);
                wave.waits.expect(ticket, Use::write(result), u64::MAX, context.address, context.kernel)?;
            }
        }
        Ok(())
    }
}

impl Register {
    fn read(self, wave: &Wave) -> Value {
        match self {
            Self::Mode => Value::known(wave.mode.register.into()),
            Self::Apertures => Value::known(SHARED_APERTURE >> 32 | PRIVATE_APERTURE >> 48),
            Self::FlatScratch(half) => wave.scalar(Place::Scalar { slot: FLAT_SCRATCH + half, dwords: 1 }),
        }
    }

    fn write(self, wave: &mut Wave, value: Value) -> Result {
        match self {
            Self::Mode => wave.mode.register = value.defined("the mode")? as u32,
            Self::Apertures => {}
            Self::FlatScratch(half) => wave.set_scalar(Place::Scalar { slot: FLAT_SCRATCH + half, dwords: 1 }, value),
        }
        wave.mode.unsupported_bit().map_or(Ok(()), |bit| Err(fault!(Unsupported, "the mode {bit} is not simulated")))
    }
}
