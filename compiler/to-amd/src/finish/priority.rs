//! Some processors need a wave that exports to run at a raised priority, and to yield after each run of exports. The
//! sequences are those that llc makes.

use opsmith_isa::{Feature, Opcode, Role, Special, Target, Unit};

use crate::machine::{BlockId, Exit, Function, Inst, Kind, Operand};

const RAISED: i64 = 2;

pub(super) fn yield_after_exports(function: &mut Function, target: Target) {
    if !target.has(Feature::RequiredExportPriority) {
        return;
    }
    let is_export = |inst: &Inst| inst.kind.opcode().is_some_and(|opcode| opcode.unit() == Unit::Export);
    let mut control = |opcode, number: i64| {
        let operands = [Operand::read(Role::Simm16, number), Operand::read(Role::Src0, Special::Null)];
        function.create(Kind::Machine(opcode), &operands[..1 + usize::from(opcode == Opcode::SWaitcntExpcnt)], true)
    };
    let [raise, lower, wait, pause] =
        [(Opcode::SSetprio, RAISED), (Opcode::SSetprio, 0), (Opcode::SWaitcntExpcnt, 0), (Opcode::SNop, 0)]
            .map(|(opcode, number)| control(opcode, number));
    let (mut has_exports, mut is_at_end) = (false, false);
    for block in function.blocks.values_mut().iter_mut().rev() {
        is_at_end = block.exit == Exit::End || block.exit == Exit::Next && is_at_end;
        let mut is_in_run = false;
        for place in (0..block.insts.len()).rev() {
            let is_followed = std::mem::replace(&mut is_in_run, is_export(&block.insts[place]));
            if is_in_run && !is_followed {
                let after = if is_at_end { &[lower, pause, pause][..] } else { &[lower, wait, pause, pause, raise] };
                block.insts.splice(place + 1..place + 1, after.iter().copied());
            }
            (has_exports, is_at_end) = (has_exports || is_in_run, false);
        }
    }
    if has_exports {
        function.blocks[BlockId(0)].insts.insert(0, raise);
    }
}
