//! Roughly how long instructions take, for a scheduler or an estimate. The figures are a model, not measurements.

use crate::generated::timing::TIMINGS;
use crate::{Opcode, Property, Target, Unit, WaveSize};

/// One row of `grammars/amd/overlays/timing.json`: its processors, units, property, issue time and latency.
pub(crate) struct Timing(pub u128, pub &'static [Unit], pub Option<Property>, pub u32, pub u32);

/// What an instruction costs, in cycles.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// Until the wave can issue its next instruction.
    pub issue: u32,
    /// Until the result can be used, or a branch has reached its target.
    pub latency: u32,
}

impl Cost {
    /// Searches a short table, so a caller with many instructions should keep the answers by opcode.
    pub fn of(opcode: Opcode, target: Target) -> Self {
        let (unit, processor) = (opcode.unit(), target.processor);
        let fits = |Timing(processors, units, property, ..): &&Timing| {
            processors >> processor.index() & 1 != 0 && units.contains(&unit) && property.is_none_or(|it| opcode.is(it))
        };
        let (issue, latency) = TIMINGS.iter().find(fits).map_or((1, 1), |row| (row.3, row.4));
        // RDNA's vector ALU has 32 lanes, and runs a wave64 instruction twice.
        let twice = unit == Unit::Valu && target.wave == WaveSize::Wave64 && processor.supports_wave(WaveSize::Wave32);
        let second_pass = if twice { issue } else { 0 };
        Self { issue: issue + second_pass, latency: latency + second_pass }
    }
}
