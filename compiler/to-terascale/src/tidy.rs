//! Removes what has no effect: dead instructions, and empty arms.

use opsmith_ir::Arena;

use crate::machine::{Block, End, Inst, Kind, Registers, Vreg};
use crate::rules::{OPPOSITE_BRANCHES, REVERSIBLE_BRANCHES};

pub(crate) fn remove_dead_code(blocks: &mut [Block<Inst>], registers: &Registers) {
    let mut is_read = Arena::<Vreg, bool>::filled(registers.all.len(), false);
    let is_needed =
        |inst: &Inst, is_read: &Arena<Vreg, bool>| inst.has_effect() || inst.definitions().any(|it| is_read[it]);
    let has_loops = blocks.iter().any(|block| block.end == End::Loop);
    loop {
        let mut has_grown = false;
        for inst in blocks.iter().rev().flat_map(|block| block.items.iter().rev()) {
            if is_needed(inst, &is_read) {
                inst.uses().for_each(|vreg| has_grown |= !std::mem::replace(&mut is_read[vreg], true));
            }
        }
        if !(has_grown && has_loops) {
            break;
        }
    }
    for block in blocks {
        block.items.retain_mut(|inst| {
            inst.results = inst.results.map(|result| result.filter(|&vreg| is_read[vreg]));
            is_needed(inst, &is_read)
        });
    }
}

pub(crate) fn remove_empty_arms(blocks: &mut Vec<Block<Inst>>) {
    let mut kept = Vec::<Block<Inst>>::with_capacity(blocks.len());
    for mut block in blocks.drain(..) {
        match (kept.last_mut().filter(|_| block.items.is_empty()), block.end) {
            (Some(before), End::Else) => {
                let test = before.items.last_mut().filter(|_| before.end == End::If);
                if test.is_some_and(reverse) {
                    continue;
                }
            }
            (Some(before), End::Join) if before.end == End::Else => {
                block.items = std::mem::take(&mut before.items);
                kept.pop();
            }
            _ => {}
        }
        kept.push(block);
    }
    *blocks = kept;
}

/// Makes a test pass where it failed, if there is an opcode for that.
fn reverse(test: &mut Inst) -> bool {
    let Kind::Branch(opcode) = &mut test.kind else { return false };
    let Some(place) = REVERSIBLE_BRANCHES.iter().position(|known| known == opcode) else { return false };
    *opcode = OPPOSITE_BRANCHES[place];
    test.sources.swap(0, 1);
    true
}
