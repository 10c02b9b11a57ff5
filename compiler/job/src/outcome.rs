//! What a run gives back.

use std::collections::BTreeMap;
use std::ops::{Add, AddAssign};

/// The results of a run that met no error.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// The final bytes of each buffer, and of each image that has no sampler, by its index in the job's arguments.
    pub buffers: BTreeMap<usize, Vec<u8>>,
    /// How much work was done.
    pub stats: Stats,
    /// What was suspect but did not stop the run, one sentence each.
    pub warnings: Vec<String>,
}

/// How much work a run did. An instruction counts once for each wave that executes it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// Waves started.
    pub waves: u64,
    /// Instructions executed.
    pub instructions: u64,
    /// Those of them that load, store or are atomics.
    pub memory_operations: u64,
    /// On TeraScale, those of them that are groups of ALU operations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alu_groups: Option<u64>,
    /// The simulator's estimate of the cycles that the waves take, summed. It is a model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles: Option<u64>,
}

impl AddAssign for Stats {
    fn add_assign(&mut self, other: Self) {
        let sum = |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).reduce(u64::add);
        self.waves += other.waves;
        self.instructions += other.instructions;
        self.memory_operations += other.memory_operations;
        self.alu_groups = sum(self.alu_groups, other.alu_groups);
        self.cycles = sum(self.cycles, other.cycles);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stage_that_ran_no_wave_keeps_the_other_ones_cycles() {
        let mut stats = Stats { waves: 1, cycles: Some(40), ..Stats::default() };
        stats += Stats::default();
        stats += stats;
        assert_eq!(stats, Stats { waves: 2, cycles: Some(80), ..Stats::default() });
    }
}
