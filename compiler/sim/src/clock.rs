//! The cycle estimate: one wave alone, issuing in order and stalling until its operands are there.

use opsmith_isa::timing::Cost;

use crate::operand::Use;
use crate::wave::{Place, SCALARS};

#[derive(Debug, Default)]
pub(crate) struct Clock {
    /// When the next instruction can issue.
    now: u64,
    /// When the last one's result arrives.
    result: u64,
    /// When each scalar register, and then each vector register, has its value from the ALU.
    ready: Vec<u64>,
}

fn slots(place: Place) -> std::ops::Range<usize> {
    match place {
        Place::Scalar { slot, dwords } => slot..slot + dwords,
        Place::Vector { index, dwords } => SCALARS + index..SCALARS + index + dwords,
        _ => 0..0,
    }
}

impl Clock {
    pub(crate) fn now(&self) -> u64 {
        self.now
    }

    pub(crate) fn result(&self) -> u64 {
        self.result
    }

    pub(crate) fn stall_until(&mut self, cycle: u64) {
        self.now = self.now.max(cycle);
    }

    /// The last instruction was a branch, and is taken.
    pub(crate) fn jump(&mut self) {
        self.stall_until(self.result);
    }

    pub(crate) fn issue(&mut self, cost: Cost, uses: &[Use]) {
        for used in uses.iter().filter(|used| !used.writes) {
            slots(used.place).for_each(|slot| self.stall_until(self.ready.get(slot).copied().unwrap_or(0)));
        }
        self.result = self.now + u64::from(cost.latency);
        self.now += u64::from(cost.issue);
        for slots in uses.iter().filter(|used| used.writes).map(|used| slots(used.place)) {
            self.ready.resize(self.ready.len().max(slots.end), 0);
            self.ready[slots].fill(self.result);
        }
    }
}
