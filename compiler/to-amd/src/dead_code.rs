//! Removes instructions whose results nothing needs. Selection leaves many: a rule that folds an operation into its user
//! does not stop it from being selected by itself.

use opsmith_ir::Arena;

use crate::machine::{Function, Inst, Operand, Vreg};

pub(crate) fn remove(function: &mut Function) {
    let mut is_needed = Arena::<Vreg, bool>::filled(function.vregs.len(), false);
    let is_live = |inst: &Inst, operands: &[Operand], is_needed: &Arena<Vreg, bool>| {
        inst.has_effect
            || operands.iter().any(|operand| operand.access.writes() && operand.vregs().any(|vreg| is_needed[vreg]))
    };
    // A backward walk meets reads before writes, but for those that a loop carries; only these call for another walk.
    let mut has_dead_write = is_needed.clone();
    let mut again = true;
    while std::mem::take(&mut again) {
        for inst in function.blocks.values().iter().rev().flat_map(|block| block.insts.iter().rev()) {
            let operands = function.operands(inst);
            let live = is_live(inst, operands, &is_needed);
            for operand in operands {
                for vreg in operand.vregs() {
                    if live && operand.access.reads() {
                        again |= !std::mem::replace(&mut is_needed[vreg], true) && has_dead_write[vreg];
                    } else if !live && operand.access.writes() {
                        has_dead_write[vreg] = true;
                    }
                }
            }
        }
        has_dead_write.values_mut().fill(false);
    }
    for block in function.blocks.values_mut() {
        block.insts.retain(|inst| is_live(inst, &function.operands[inst.operand_range()], &is_needed));
    }
}
