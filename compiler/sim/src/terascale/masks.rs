//! Which lanes run: the active mask, and the stack that branches and loops keep it on.
//!
//! The validator has checked the nesting, so a pop always finds a push of its own loop.

/// The innermost loop.
#[derive(Clone, Copy, Default)]
struct Loop {
    /// The lanes that entered it.
    entered: u64,
    broken: u64,
    continued: u64,
    /// The pushes outside it.
    depth: usize,
}

#[derive(Default)]
pub(super) struct Masks {
    pub active: u64,
    /// The lanes that are neither helpers nor killed.
    pub valid: u64,
    pushed: Vec<u64>,
    inner: Loop,
    outer: Vec<Loop>,
}

impl Masks {
    pub(super) fn new(active: u64, valid: u64) -> Self {
        Self { active, valid, ..Self::default() }
    }

    /// Those of some lanes that have not left this turn of the loop.
    fn remaining(&self, lanes: u64) -> u64 {
        lanes & !(self.inner.broken | self.inner.continued)
    }

    pub(super) fn push(&mut self) {
        self.pushed.push(self.active);
    }

    pub(super) fn pop(&mut self, count: usize) {
        for _ in 0..count {
            self.active = self.pushed.pop().map_or(self.active, |saved| self.remaining(saved));
        }
    }

    /// Swaps the lanes that took the last branch with those that did not.
    pub(super) fn invert(&mut self) {
        self.active = self.remaining(self.pushed.last().copied().unwrap_or(0)) & !self.active;
    }

    pub(super) fn start_loop(&mut self) {
        let inner = Loop { entered: self.active, depth: self.pushed.len(), ..Loop::default() };
        self.outer.push(std::mem::replace(&mut self.inner, inner));
    }

    /// Has lanes wait for the loop to end, or for its next turn.
    pub(super) fn leave(&mut self, lanes: u64, for_good: bool) {
        *(if for_good { &mut self.inner.broken } else { &mut self.inner.continued }) |= lanes;
        self.active &= !lanes;
    }

    /// If no lane is left in this turn, drops the loop's pushes and says so.
    pub(super) fn unwind(&mut self) -> bool {
        let is_over = self.remaining(self.inner.entered) == 0;
        if is_over {
            self.pushed.truncate(self.inner.depth);
        }
        is_over
    }

    /// Says whether the loop has another turn.
    pub(super) fn end_turn(&mut self) -> bool {
        self.inner.continued = 0;
        self.active = self.remaining(self.inner.entered);
        let goes_on = self.active != 0;
        if !goes_on {
            self.active = std::mem::replace(&mut self.inner, self.outer.pop().unwrap_or_default()).entered;
        }
        goes_on
    }
}

/// Every lane of each quad that has one of `lanes`.
pub(super) fn whole_quads(lanes: u64) -> u64 {
    let pairs = lanes | lanes >> 1;
    ((pairs | pairs >> 2) & 0x1111_1111_1111_1111) * 15
}
