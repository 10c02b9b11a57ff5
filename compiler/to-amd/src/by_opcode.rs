//! Answers about opcodes that are worked out once in each compilation.

use opsmith_isa::Opcode;

/// A kernel uses a few dozen of thousands of opcodes, so only the index is dense.
pub(crate) struct ByOpcode<T> {
    /// Counted from 1.
    places: Vec<u16>,
    answers: Vec<T>,
}

impl<T> ByOpcode<T> {
    pub(crate) fn new() -> Self {
        Self { places: vec![0; Opcode::COUNT], answers: Vec::with_capacity(64) }
    }

    #[inline]
    pub(crate) fn get(&mut self, opcode: Opcode, work_out: impl FnOnce() -> T) -> &T {
        let place = &mut self.places[opcode.index()];
        if *place == 0 {
            self.answers.push(work_out());
            *place = self.answers.len() as u16;
        }
        &self.answers[usize::from(*place) - 1]
    }
}
