//! Removes a copy by giving both its registers one name, where they are never live together.

use opsmith_ir::Arena;

use crate::live;
use crate::machine::{Block, Inst, Register, Registers, Vreg, Word};

pub(crate) fn coalesce(blocks: &mut [Block<Inst>], registers: &Registers) {
    let copies: Vec<_> = blocks.iter().flat_map(|block| &block.items).filter_map(Inst::copied).collect();
    if copies.is_empty() {
        return;
    }
    let mut ranges = live::ranges(blocks, registers);
    let mut names: Arena<Vreg, Vreg> = registers.all.keys().collect();
    let can_become =
        |own: Register, other: Register| own.bundle.is_none() && (own.chan.is_none() || own.chan == other.chan);
    // The copies that close a loop come after those that enter it, and matter more.
    for &(to, from) in copies.iter().rev() {
        let (to, from) = (name_of(&mut names, to), name_of(&mut names, from));
        let mut orders = [(from, to), (to, from)].into_iter();
        if let Some((old, new)) = orders.find(|&(old, new)| can_become(registers.all[old], registers.all[new]))
            && old != new
            && !ranges[new].meets(&ranges[old])
        {
            let range = std::mem::take(&mut ranges[old]);
            ranges[new].add(&range);
            names[old] = new;
        }
    }
    for block in blocks {
        block.items.retain_mut(|inst| {
            inst.results.iter_mut().flatten().for_each(|vreg| *vreg = name_of(&mut names, *vreg));
            for source in &mut inst.sources {
                if let Word::Register(vreg) = &mut source.word {
                    *vreg = name_of(&mut names, *vreg);
                }
            }
            inst.copied().is_none_or(|(to, from)| to != from)
        });
    }
}

fn name_of(names: &mut Arena<Vreg, Vreg>, mut vreg: Vreg) -> Vreg {
    while names[vreg] != vreg {
        names[vreg] = names[names[vreg]];
        vreg = names[vreg];
    }
    vreg
}
