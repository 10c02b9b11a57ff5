//! The registers of one wave.

use std::rc::Rc;

use opsmith_isa::hazard::Tracker;

use crate::error::{Result, fault};
use crate::mode::Mode;
use crate::value::{Bytes, Column, MAX_LANES, Value, ones};
use crate::waits::Waits;

// Slots of the scalar registers that come after the numbered ones.
pub(crate) const VCC: usize = 106;
pub(crate) const TTMP: usize = 108;
pub(crate) const M0: usize = 124;
pub(crate) const EXEC: usize = 126;
pub(crate) const FLAT_SCRATCH: usize = 128;
pub(crate) const SCALARS: usize = 130;

/// Where an operand is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    /// Also `null`, and an operand that is left out: writes are dropped.
    Constant(u64),
    Scalar {
        slot: usize,
        dwords: usize,
    },
    /// Accumulation registers follow the ordinary ones.
    Vector {
        index: usize,
        dwords: usize,
    },
    Scc,
    /// One if the lane mask in this slot is zero: `vccz` and `execz`.
    IsZero(usize),
}

impl Place {
    pub(crate) const NONE: Self = Self::Constant(0);
    pub(crate) const M0: Self = Self::Scalar { slot: M0, dwords: 1 };

    /// Some of the dwords of a tuple.
    #[inline(always)]
    pub(crate) fn part(self, first: usize, dwords: usize) -> Self {
        match self {
            Self::Scalar { slot, .. } => Self::Scalar { slot: slot + first, dwords },
            Self::Vector { index, .. } => Self::Vector { index: index + first, dwords },
            other => other,
        }
    }

    pub(crate) fn dwords(self) -> usize {
        match self {
            Self::Scalar { dwords, .. } | Self::Vector { dwords, .. } => dwords,
            _ => 1,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Vgpr {
    bits: [u32; MAX_LANES],
    undefined: [u32; MAX_LANES],
}

/// What a wave is doing between its turns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Running,
    /// It lets the other waves run first.
    Sleeping,
    AtBarrier,
    Ended,
}

pub(crate) struct Wave {
    /// Its number in the whole dispatch.
    pub number: u64,
    pub lanes: usize,
    /// The next instruction, as an offset into the code object's image.
    pub pc: u64,
    pub state: State,
    /// Each holds 32 bits.
    scalars: [Value; SCALARS],
    vectors: Box<[Vgpr]>,
    pub scc: Value,
    pub mode: Mode,
    /// Each lane's private memory, one after another.
    pub private: Bytes,
    /// Where that memory lies in the dispatch's scratch space.
    pub scratch_offset: u64,
    pub waits: Waits,
    pub hazards: Rc<Tracker>,
    /// How many barriers it has arrived at.
    pub arrivals: u64,
}

impl Wave {
    /// A wave in which every register is undefined.
    pub(crate) fn new(number: u64, lanes: usize, vectors: usize, mode: Mode, hazards: Rc<Tracker>) -> Self {
        let poison = Vgpr { bits: [Value::UNDEFINED.bits as u32; MAX_LANES], undefined: [u32::MAX; MAX_LANES] };
        Self {
            number,
            lanes,
            pc: 0,
            state: State::Running,
            scalars: [Value::UNDEFINED; SCALARS],
            vectors: vec![poison; vectors].into(),
            scc: Value::UNDEFINED.field(0, 1),
            mode,
            private: Bytes::default(),
            scratch_offset: 0,
            waits: Waits::default(),
            hazards,
            arrivals: 0,
        }
    }

    /// The active lanes. [`Self::check_exec`] keeps them defined.
    #[inline(always)]
    pub(crate) fn exec(&self) -> u64 {
        (self.scalars[EXEC].bits | self.scalars[EXEC + 1].bits << 32) & ones(self.lanes as u32)
    }

    pub(crate) fn check_exec(&self) -> Result {
        match self.scalar(self.mask(EXEC)).undefined {
            0 => Ok(()),
            lanes => Err(fault!(Undefined, "an undefined value decides whether the lane is active")
                .in_lane(lanes.trailing_zeros() as usize)),
        }
    }

    /// The lane mask that starts at a slot.
    pub(crate) fn mask(&self, slot: usize) -> Place {
        Place::Scalar { slot, dwords: self.lanes / 32 }
    }

    /// The first two dwords of an operand that is the same for all lanes.
    #[inline(always)]
    pub(crate) fn scalar(&self, place: Place) -> Value {
        self.read(place, 0)
    }

    /// The first two dwords of an operand.
    #[inline]
    pub(crate) fn read(&self, place: Place, lane: usize) -> Value {
        match place {
            Place::Constant(bits) => Value { bits, undefined: 0 },
            Place::Scalar { slot, dwords: 1 } => self.scalars[slot],
            Place::Scalar { slot, .. } => self.scalars[slot].with_field(32, 32, self.scalars[slot + 1]),
            Place::Vector { index, dwords } => {
                let low = &self.vectors[index];
                let mut value = Value { bits: low.bits[lane] as u64, undefined: low.undefined[lane] as u64 };
                if dwords > 1 {
                    let high = &self.vectors[index + 1];
                    value.bits |= (high.bits[lane] as u64) << 32;
                    value.undefined |= (high.undefined[lane] as u64) << 32;
                }
                value
            }
            Place::Scc => self.scc,
            Place::IsZero(slot) => {
                let any = self.scalar(self.mask(slot)).any();
                Value { bits: any.bits ^ 1, ..any }
            }
        }
    }

    /// Reads an operand in every lane, active or not.
    pub(crate) fn read_column(&self, place: Place, column: &mut Column) {
        let mut lane = 0;
        match place {
            Place::Vector { index, dwords: 1 } => {
                let Vgpr { bits, undefined } = &self.vectors[index];
                while lane < self.lanes {
                    column[lane] = Value { bits: bits[lane] as u64, undefined: undefined[lane] as u64 };
                    lane += 1;
                }
            }
            Place::Vector { .. } => (0..self.lanes).for_each(|lane| column[lane] = self.read(place, lane)),
            _ => *column = [self.scalar(place); MAX_LANES],
        }
    }

    /// Writes an operand of one or two dwords.
    #[inline]
    pub(crate) fn write(&mut self, place: Place, lane: usize, value: Value) {
        match place {
            Place::Scalar { slot, dwords } => {
                self.scalars[slot] = value.field(0, 32);
                if dwords > 1 {
                    self.scalars[slot + 1] = value.field(32, 32);
                }
            }
            Place::Vector { index, dwords } => {
                let low = &mut self.vectors[index];
                (low.bits[lane], low.undefined[lane]) = (value.bits as u32, value.undefined as u32);
                if dwords > 1 {
                    let high = &mut self.vectors[index + 1];
                    (high.bits[lane], high.undefined[lane]) =
                        ((value.bits >> 32) as u32, (value.undefined >> 32) as u32);
                }
            }
            Place::Constant(_) | Place::Scc | Place::IsZero(_) => {}
        }
    }

    #[inline(always)]
    pub(crate) fn set_scalar(&mut self, place: Place, value: Value) {
        self.write(place, 0, value);
    }
}
