//! Where each virtual register holds a value that some lane still needs.
//!
//! An instruction writes only active lanes, so the two arms of an `if` may share a register.

use opsmith_ir::{Arena, Key};
use smallvec::SmallVec;

use crate::machine::{self, Block, Registers, Vreg};

/// Positions from the first up to the second.
pub(crate) type Segment = (u32, u32);

/// Segments in order, none of which meet.
#[derive(Debug, Clone, Default)]
pub(crate) struct Range(SmallVec<[Segment; 2]>);

impl Range {
    pub(crate) fn start(&self) -> Option<u32> {
        Some(self.0.first()?.0)
    }

    /// Quickest if `other` is the shorter.
    pub(crate) fn meets(&self, other: &Self) -> bool {
        let meets = |&(start, end): &Segment| {
            self.0.get(self.0.partition_point(|own| own.1 <= start)).is_some_and(|own| own.0 < end)
        };
        other.0.iter().any(meets)
    }

    /// Adds a range that it does not meet.
    pub(crate) fn add(&mut self, other: &Self) {
        for &segment in &other.0 {
            self.0.insert(self.0.partition_point(|own| own.0 < segment.0), segment);
        }
    }

    fn of(segments: &mut [Segment]) -> Self {
        segments.sort_unstable();
        let mut joined = SmallVec::<[Segment; 2]>::new();
        for &(start, end) in &*segments {
            match joined.last_mut().filter(|last| start <= last.1) {
                Some(last) => last.1 = last.1.max(end),
                None => joined.push((start, end)),
            }
        }
        Self(joined)
    }
}

/// What a block holds: something that reads all its registers, and then writes.
pub(crate) trait Step {
    fn reads(&self) -> impl Iterator<Item = Vreg>;
    fn writes(&self) -> impl Iterator<Item = Vreg>;
}

impl Step for machine::Inst {
    fn reads(&self) -> impl Iterator<Item = Vreg> {
        self.uses()
    }

    fn writes(&self) -> impl Iterator<Item = Vreg> {
        self.definitions()
    }
}

/// A read, at an even position, or a write, at an odd one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Event {
    vreg: Vreg,
    position: u32,
    block: u32,
}

pub(crate) fn ranges<T: Step>(blocks: &[Block<T>], registers: &Registers) -> Arena<Vreg, Range> {
    let mut events: Vec<_> = registers.inputs.iter().map(|&vreg| Event { vreg, position: 1, block: 0 }).collect();
    let (mut starts, mut position) = (vec![0], 0);
    for (block, steps) in (0..).zip(blocks) {
        for step in &steps.items {
            position += 2;
            events.extend(step.reads().map(|vreg| Event { vreg, position, block }));
            events.extend(step.writes().map(|vreg| Event { vreg, position: position + 1, block }));
        }
        position += 2;
        starts.push(position);
    }
    events.sort_unstable();

    let predecessors = machine::predecessors(blocks);
    let mut ranges = Arena::filled(registers.all.len(), Range::default());
    // For each block, the register that was last found to be live at its end, and that one's last write in it.
    let (mut live_out, mut last_write) = (vec![usize::MAX; blocks.len()], vec![(usize::MAX, 0); blocks.len()]);
    let (mut segments, mut pending) = (Vec::new(), Vec::<usize>::new());
    for events in events.chunk_by(|one, other| one.vreg == other.vreg) {
        let own = events[0].vreg.index();
        let mut live_until = |end: u32, block: usize, written: (usize, u32), pending: &mut Vec<usize>| {
            segments.push((if written.0 == own { written.1 } else { starts[block] }, end));
            pending.extend(predecessors[block].iter().filter(|_| written.0 != own));
        };
        for &Event { position, block, .. } in events {
            if position % 2 == 1 {
                last_write[block as usize] = (own, position);
            }
            live_until(position + 1, block as usize, last_write[block as usize], &mut pending);
        }
        while let Some(block) = pending.pop() {
            if std::mem::replace(&mut live_out[block], own) != own {
                live_until(starts[block + 1], block, last_write[block], &mut pending);
            }
        }
        ranges[events[0].vreg] = Range::of(&mut segments);
        segments.clear();
    }
    ranges
}
