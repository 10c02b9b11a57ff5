//! Shows what one wave executes.

use std::fmt::Write;

use opsmith_isa::{Implicit, Role};
use opsmith_job::Job;

use crate::error::{Result, fault};
use crate::machine::Context;
use crate::operand::Operands;
use crate::program::Op;
use crate::value::Lanes;
use crate::wave::{Place, Wave};

pub(crate) struct Trace<'a> {
    pub wave: u64,
    pub line: &'a mut dyn FnMut(&str),
}

impl Trace<'_> {
    /// Refuses a wave that the dispatch never starts.
    pub(crate) fn check(&self, job: &Job, waves_in_group: u64) -> Result {
        let total = job.groups.iter().fold(waves_in_group, |total, &groups| total.saturating_mul(groups.into()));
        if self.wave >= total {
            return Err(fault!(
                Job,
                "there is no wave {} to trace: the dispatch has {total}, counted from 0",
                self.wave
            ));
        }
        Ok(())
    }
}

/// An executed instruction, and the new value of each register that it wrote.
pub(crate) fn describe(op: &Op, wave: &Wave, context: &Context) -> String {
    let (kernel, inst) = (context.kernel, op.decoded.inst);
    let mut written: Vec<_> = op.uses.iter().filter(|used| used.writes).map(|used| used.place).collect();
    if written.is_empty() {
        let operands = Operands { kernel, inst, uses: Vec::new() };
        written.extend([Role::Vdst, Role::Sdst].into_iter().filter_map(|role| operands.place(role).ok()));
    }
    if inst.opcode.implicit_defs().contains(Implicit::SCC) {
        written.push(Place::Scc);
    }
    written.retain(|place| !matches!(place, Place::Constant(_)));
    written.dedup();
    let mut line = format!("{:6x}: {}", context.address, inst.display(kernel.target));
    for register in written.iter().flat_map(|place| (0..place.dwords()).map(|dword| place.part(dword, 1))) {
        let lanes = if matches!(register, Place::Vector { .. }) { wave.exec() } else { 1 };
        let mut values: Vec<_> = Lanes(lanes).map(|lane| wave.read(register, lane)).collect();
        if values.iter().all(|value| *value == values[0]) {
            values.truncate(1);
        }
        _ = write!(line, "\n          {} =", kernel.register_name(register));
        values.iter().for_each(|value| _ = write!(line, " {value:x}"));
    }
    line
}
