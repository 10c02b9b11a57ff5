//! Arithmetic that is done once for the wave.

use opsmith_isa::{Implicit, Role};

use crate::Nudge;
use crate::alu::{self, Function, Lane};
use crate::error::Result;
use crate::operand::{Operands, Source, Use};
use crate::value::Value;
use crate::wave::{EXEC, Place, Wave};

/// What becomes of SCC.
#[derive(Debug, Clone, Copy)]
enum Scc {
    Keep,
    NonZero,
    Flag,
}

#[derive(Debug)]
pub(crate) struct Op {
    function: Function,
    sources: [Source; 3],
    flag: Place,
    /// Both take the result.
    destinations: [Place; 2],
    /// Takes the second source's old value, which is exec.
    saved: Place,
    scc: Scc,
}

impl Op {
    pub(crate) fn prepare(operands: &mut Operands) -> Result<Self> {
        let opcode = operands.inst.opcode;
        let behaviour = alu::behaviour(&operands.inst)?;
        let function = behaviour.function;
        let mut sources = [Source::NONE; 3];
        for ((source, &role), ty) in sources.iter_mut().zip(behaviour.roles).zip(function.sources) {
            *source = operands.source(role, ty)?;
            operands.note(Use::read(source.place));
        }
        let (mut destinations, mut saved) = ([operands.write(Role::Sdst)?, Place::NONE], Place::NONE);
        if opcode.implicit_defs().contains(Implicit::EXEC) {
            let exec = Place::Scalar { slot: EXEC, dwords: function.result.bits() as usize / 32 };
            sources[1] = Source::whole(exec);
            destinations[1] = operands.note(Use::write(exec));
            if opcode.name().contains("_saveexec_") {
                saved = std::mem::replace(&mut destinations[0], Place::NONE);
            }
        }
        let flag = if opcode.implicit_uses().contains(Implicit::SCC) { Place::Scc } else { Place::NONE };
        let scc = match (opcode.implicit_defs().contains(Implicit::SCC), behaviour.sets_flag) {
            (false, _) => Scc::Keep,
            (true, false) => Scc::NonZero,
            (true, true) => Scc::Flag,
        };
        Ok(Self { function, sources, flag, destinations, saved, scc })
    }

    pub(crate) fn run(&self, wave: &mut Wave, nudge: Nudge) {
        let read = |at: usize| self.sources[at].shape(wave.scalar(self.sources[at].place));
        let (a, b, c) = (read(0), read(1), read(2));
        let (result, flag) = Lane::new(self.function, wave.mode, nudge).evaluate(a, b, c, wave.scalar(self.flag));
        let result: Value = result.field(0, self.function.result.bits());
        wave.set_scalar(self.saved, b);
        wave.set_scalar(self.destinations[0], result);
        wave.set_scalar(self.destinations[1], result);
        match self.scc {
            Scc::Keep => {}
            Scc::NonZero => wave.scc = result.any(),
            Scc::Flag => wave.scc = flag,
        }
    }
}
