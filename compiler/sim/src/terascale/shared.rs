//! The ALU operations on a workgroup's shared memory.

use opsmith_isa::terascale::{Alu, Opcode, Property};

use super::atomic::Atomic;
use super::machine::Machine;
use super::wave::{UNDEFINED, Wave};
use crate::error::{Result, fault};
use crate::value::{Column, Lanes, Value};

#[derive(Clone, Copy)]
pub(super) enum Access {
    /// Of a dword.
    Change(Atomic),
    /// Of so many bytes, with their sign or not.
    Read(u32, bool),
    Write(u32),
    /// Of two dwords, with an address each.
    ReadTwo,
    /// Of two dwords, `offset` times so many bytes apart.
    ChangeTwo(Atomic, u64),
}

impl Access {
    pub(super) fn of(opcode: Opcode) -> Option<Self> {
        use {Atomic::*, Opcode::*};
        Some(Self::Change(match opcode {
            LdsByteReadRet | LdsUbyteReadRet => return Some(Self::Read(1, opcode == LdsByteReadRet)),
            LdsShortReadRet | LdsUshortReadRet => return Some(Self::Read(2, opcode == LdsShortReadRet)),
            LdsByteWrite => return Some(Self::Write(1)),
            LdsShortWrite => return Some(Self::Write(2)),
            LdsRead2Ret => return Some(Self::ReadTwo),
            LdsReadRelRet => return Some(Self::ChangeTwo(Keep, 4)),
            LdsWriteRel | LdsXchgRelRet => return Some(Self::ChangeTwo(Replace, 4)),
            LdsWrite2 | LdsXchg2Ret => return Some(Self::ChangeTwo(Replace, 256)),
            LdsReadRet => Keep,
            LdsWrite | LdsXchgRet => Replace,
            LdsAdd | LdsAddRet => Atomic::Add,
            LdsSub | LdsSubRet => Subtract,
            LdsRsub | LdsRsubRet => SubtractFrom,
            LdsInc | LdsIncRet => Increment,
            LdsDec | LdsDecRet => Decrement,
            LdsMinInt | LdsMinIntRet => MinSigned,
            LdsMaxInt | LdsMaxIntRet => MaxSigned,
            LdsMinUint | LdsMinUintRet => MinUnsigned,
            LdsMaxUint | LdsMaxUintRet => MaxUnsigned,
            LdsAnd | LdsAndRet => And,
            LdsOr | LdsOrRet => Or,
            LdsXor | LdsXorRet => Xor,
            LdsMskor | LdsMskorRet => Merge,
            LdsCmpStore | LdsCmpXchgRet => Swap,
            _ => return None,
        }))
    }
}

impl Machine<'_> {
    /// Gives what goes into each queue.
    pub(super) fn access_shared(
        &mut self,
        access: Access,
        alu: &Alu,
        sources: &[Column; 3],
        lanes: u64,
        wave: &Wave,
    ) -> Result<Vec<Column>> {
        self.stats.memory_operations += 1;
        let count = if matches!(access, Access::ReadTwo | Access::ChangeTwo(..)) { 2 } else { 1 };
        let mut queued = vec![UNDEFINED; count];
        for lane in Lanes(lanes) {
            let olds =
                self.access_for_lane(access, alu.lds_offset.into(), sources.each_ref().map(|column| column[lane]));
            for (queue, old) in queued.iter_mut().zip(wave.excuse(lane, olds)?.into_iter().flatten()) {
                queue[lane] = old;
            }
        }
        queued.retain(|_| alu.opcode.has(Property::FillsQueue));
        Ok(queued)
    }

    fn access_for_lane(
        &mut self,
        access: Access,
        offset: u64,
        [address, first, second]: [Value; 3],
    ) -> Result<[Value; 2]> {
        let (address, none) = (address.defined("the address")?, Value::ZERO);
        let mut change = |at: u64, size: u32, atomic: Atomic, data: Value, other: Value| {
            if !self.lds.holds(at, size) {
                return Err(fault!(Memory, "{size} bytes at offset {at} are outside the {} of LDS", self.lds.len()));
            } else if !at.is_multiple_of(size.into()) {
                return Err(fault!(Memory, "{size} bytes at LDS offset {at} are not aligned"));
            }
            let old = self.lds.load(at as usize, size);
            self.lds.store(at as usize, size, atomic.apply(old, data, other));
            Ok(old)
        };
        Ok(match access {
            Access::Change(atomic @ (Atomic::Merge | Atomic::Swap)) => [change(address, 4, atomic, second, first)?; 2],
            Access::Change(atomic) => [change(address, 4, atomic, first, none)?; 2],
            Access::Write(size) => [change(address, size, Atomic::Replace, first, none)?; 2],
            Access::Read(size, is_signed) => {
                let value = change(address, size, Atomic::Keep, none, none)?;
                [if is_signed { value.sign_extended(8 * size).field(0, 32) } else { value }; 2]
            }
            Access::ReadTwo => {
                let other = first.defined("the second address")?;
                [change(address, 4, Atomic::Keep, none, none)?, change(other, 4, Atomic::Keep, none, none)?]
            }
            Access::ChangeTwo(atomic, step) => {
                [change(address, 4, atomic, first, none)?, change(address + offset * step, 4, atomic, second, none)?]
            }
        })
    }
}
