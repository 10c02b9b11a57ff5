//! Sets of registers.

use std::ops::{BitAnd, BitOr, Not};

use crate::{Operand, RegFile, Special};

/// A set of scalar and vector registers. Accumulation registers, which only matrix code needs, are left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Registers {
    scalar: u128,
    low: u128,
    high: u128,
}

// Places in `scalar` after the numbered registers. Processors that can name flat_scratch have no s104 and s105.
const FLAT_SCRATCH: u32 = 104;
const VCC: u32 = 106;
const TTMP: u32 = 108;
const M0: u32 = 124;
const EXEC: u32 = 126;

impl Registers {
    pub(crate) const NONE: Self = Self::scalars(0, 0);
    pub(crate) const ALL: Self = Self { scalar: u128::MAX, ..Self::VGPRS };
    pub(crate) const SCALARS: Self = Self { scalar: u128::MAX, ..Self::NONE };
    /// The scalar registers that hold a program's values: all but m0 and exec.
    pub(crate) const SGPRS: Self = Self::scalars(0, M0);
    pub(crate) const VGPRS: Self = Self { scalar: 0, low: u128::MAX, high: u128::MAX };
    pub(crate) const VCC: Self = Self::scalars(VCC, 2);
    pub(crate) const EXEC: Self = Self::scalars(EXEC, 2);
    pub(crate) const M0: Self = Self::scalars(M0, 1);

    pub(super) const fn scalars(first: u32, count: u32) -> Self {
        Self { scalar: ((1u128 << count) - 1).unbounded_shl(first), low: 0, high: 0 }
    }

    pub(super) fn of(operand: Operand) -> Self {
        match operand {
            Operand::Reg(reg) => {
                let (first, count) = (u32::from(reg.index), u32::from(reg.dwords));
                let run = (1u128 << count) - 1;
                match reg.file {
                    RegFile::Sgpr => Self::scalars(first, count),
                    RegFile::Ttmp => Self::scalars(TTMP + first, count),
                    RegFile::Vgpr if first < 128 => {
                        Self { scalar: 0, low: run << first, high: run.unbounded_shr(128 - first) }
                    }
                    RegFile::Vgpr => Self { scalar: 0, low: 0, high: run.unbounded_shl(first - 128) },
                    _ => Self::NONE,
                }
            }
            Operand::Special(special) => match special {
                Special::Vcc => Self::VCC,
                Special::VccLo => Self::scalars(VCC, 1),
                Special::VccHi => Self::scalars(VCC + 1, 1),
                Special::Exec => Self::EXEC,
                Special::ExecLo => Self::scalars(EXEC, 1),
                Special::ExecHi => Self::scalars(EXEC + 1, 1),
                Special::FlatScratch => Self::scalars(FLAT_SCRATCH, 2),
                Special::FlatScratchLo => Self::scalars(FLAT_SCRATCH, 1),
                Special::FlatScratchHi => Self::scalars(FLAT_SCRATCH + 1, 1),
                Special::M0 => Self::M0,
                _ => Self::NONE,
            },
            _ => Self::NONE,
        }
    }

    pub(crate) fn any(self) -> bool {
        self.scalar | self.low | self.high != 0
    }

    /// Each aligned pair of scalar registers of which the set has one.
    pub(super) fn scalar_pairs(self) -> Self {
        let even = (self.scalar | self.scalar >> 1) & (u128::MAX / 3);
        Self { scalar: even | even << 1, ..Self::NONE }
    }
}

impl BitAnd for Registers {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self { scalar: self.scalar & other.scalar, low: self.low & other.low, high: self.high & other.high }
    }
}

impl BitOr for Registers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { scalar: self.scalar | other.scalar, low: self.low | other.low, high: self.high | other.high }
    }
}

impl Not for Registers {
    type Output = Self;

    fn not(self) -> Self {
        Self { scalar: !self.scalar, low: !self.low, high: !self.high }
    }
}
