//! Branches that are too far for their 16-bit offset. A chain of jumps needs no register, as a computed jump would.

use opsmith_ir::Key;

use crate::machine::{Block, BlockId, Exit, Function};

/// Cuts the code into zones of under `reach / 2` instructions, and passes each branch that leaves its zone along.
pub(super) fn add(function: &mut Function, reach: usize) {
    let mut blocks = Vec::new();
    let mut renamed = Vec::with_capacity(function.blocks.len());
    // Each relay station lies between two pieces of code, and is entered by a jump over its relays.
    let (mut stations, mut run) = (Vec::new(), 0);
    for block in std::mem::take(&mut function.blocks).values() {
        renamed.push(blocks.len());
        for piece in block.insts.chunks(reach / 4) {
            blocks.push(Block { insts: piece.to_vec(), ..Default::default() });
            run += piece.len();
            if run >= reach / 4 {
                stations.push(blocks.len());
                run = 0;
            }
        }
        blocks.push(Block { exit: block.exit, ..Default::default() });
        run += 1;
    }
    let mut relays: Vec<Vec<usize>> = vec![Vec::new(); stations.len()];
    let zone = |block: usize| stations.partition_point(|&station| station <= block);
    // The station at which code in zone `from` hands over a branch to `target`.
    let hop = |from: usize, target: usize| match zone(target) {
        to if to > from => Some(from),
        to if to < from => Some(from - 1),
        _ => None,
    };
    for (index, block) in blocks.iter().enumerate() {
        let Some(target) = block.exit.target().map(|target| renamed[target.index()]) else { continue };
        for relay in &mut relays[zone(index).min(zone(target))..zone(index).max(zone(target))] {
            relay.extend((!relay.contains(&target)).then_some(target));
        }
    }
    let added_before: Vec<usize> = std::iter::once(0)
        .chain(relays.iter().scan(0, |sum, relay| Some(*sum + relay.len() + 1).inspect(|next| *sum = *next)))
        .collect();
    let place = |block: usize| BlockId::new(block + added_before[zone(block)]);
    let route = |from: usize, target: usize| match hop(from, target) {
        Some(station) => BlockId::new(
            stations[station]
                + added_before[station]
                + 1
                + relays[station].iter().take_while(|&&other| other != target).count(),
        ),
        None => place(target),
    };
    let jump = |target| Block { exit: Exit::Jump(target), ..Default::default() };
    for (index, mut block) in blocks.into_iter().enumerate() {
        if let Ok(station) = stations.binary_search(&index) {
            function.blocks.push(jump(place(index)));
            for &target in &relays[station] {
                function.blocks.push(jump(route(station + usize::from(zone(target) > station), target)));
            }
        }
        block.exit.target_mut().into_iter().for_each(|target| *target = route(zone(index), renamed[target.index()]));
        function.blocks.push(block);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::{Kind, Test};

    #[test]
    fn every_branch_keeps_its_target_and_comes_within_reach() {
        const REACH: usize = 40;
        let mut function = Function::default();
        // A block is known by the slot that its instructions name.
        for block in 0..30 {
            let insts = vec![function.create(Kind::Spill(block), &[], true); 1 + usize::from(block) * 5 % 23];
            let exit = Exit::Branch(Test::FlagSet, BlockId::new(usize::from(block) * 7 % 30));
            function.blocks.push(Block { insts, exit, ..Block::default() });
        }
        add(&mut function, REACH);

        let blocks = function.blocks.values();
        let mut branches = 0;
        for (mut at, block) in blocks.iter().enumerate().filter(|(_, block)| matches!(block.exit, Exit::Branch(..))) {
            let mut next = block.exit.target();
            while let Some(target) = next.map(Key::index) {
                assert!(
                    blocks[at.min(target)..at.max(target)].iter().map(|block| block.insts.len()).sum::<usize>() < REACH
                );
                (at, next) = (target, blocks[target].exit.target());
            }
            assert_eq!(blocks[at].insts[0].kind, Kind::Spill(branches * 7 % 30));
            branches += 1;
        }
        assert_eq!(branches, 30);
    }
}
