//! Gives each virtual register a GPR. Packing has picked the channels, so each channel is coloured apart, but for
//! bundles, which need room in several at once.

use std::ops::Range;

use opsmith_ir::Arena;
use smallvec::SmallVec;

use crate::live;
use crate::machine::{Block, Registers, Vreg};
use crate::pack::Packed;

/// Says how many GPRs the code needs, with the arrays that it keeps in `reserved`. The answer may pass what there is.
pub(crate) fn allocate(blocks: &mut [Block<Packed>], registers: &mut Registers, reserved: Range<u32>) -> u32 {
    let mut is_read = Arena::filled(registers.all.len(), false);
    let steps = blocks.iter().flat_map(|block| &block.items);
    steps.flat_map(live::Step::reads).for_each(|vreg| is_read[vreg] = true);
    for step in blocks.iter_mut().flat_map(|block| &mut block.items) {
        // What only the next group reads needs no register, if the write can be masked.
        step.mask_writes(|vreg| !is_read[vreg]);
    }
    let ranges = live::ranges(blocks, registers);

    let mut order: Vec<_> = registers.all.keys().filter(|&vreg| ranges[vreg].start().is_some()).collect();
    order.sort_by_key(|&vreg| {
        let register = registers.all[vreg];
        (register.gpr.is_none(), register.bundle.is_none(), ranges[vreg].start())
    });
    let mut taken: Vec<[live::Range; 4]> = vec![Default::default(); reserved.end as usize];
    let mut is_placed = Arena::filled(registers.all.len(), false);
    for vreg in order {
        if is_placed[vreg] {
            continue;
        }
        let siblings = registers.siblings(vreg);
        let members =
            SmallVec::<[Vreg; 4]>::from_slice(if siblings.is_empty() { std::slice::from_ref(&vreg) } else { siblings });
        let has_room = |gpr: &usize| {
            let is_free = |&member: &Vreg| !taken[*gpr][registers.chan(member) as usize].meets(&ranges[member]);
            !reserved.contains(&(*gpr as u32)) && members.iter().all(is_free)
        };
        let gpr =
            registers.all[vreg].gpr.map(usize::from).or_else(|| (0..taken.len()).find(has_room)).unwrap_or(taken.len());
        taken.resize(taken.len().max(gpr + 1), Default::default());
        for member in members {
            taken[gpr][registers.chan(member) as usize].add(&ranges[member]);
            (registers.all[member].gpr, is_placed[member]) = (Some(gpr.try_into().unwrap_or(u8::MAX)), true);
        }
    }
    taken.len() as u32
}
