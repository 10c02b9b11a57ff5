//! Tidies branches once allocation has shown which copies, and so which blocks, are empty.

use opsmith_ir::Key;
use opsmith_isa::{Opcode, Special, Unit};

use crate::machine::{BlockId, Exit, File, Function, Inst, Operand, Place, Test};

/// Running this many instructions with no lanes costs no more than branching over them.
const LONGEST_UNSKIPPED: usize = 6;

pub(super) fn tidy(function: &mut Function) {
    for block in function.blocks.keys() {
        if let Exit::Skip(target) = function.blocks[block].exit {
            let is_needed = !is_harmless(function, block, target);
            function.blocks[block].exit = if is_needed { Exit::Branch(Test::NoLanes, target) } else { Exit::Next };
        }
    }
    drop_overwritten_exec(function);
    for block in function.blocks.keys().rev() {
        let target = function.blocks[block].exit.target().map(|target| destination(function, target));
        if let Some((old, new)) = function.blocks[block].exit.target_mut().zip(target) {
            *old = new;
        }
    }
    let is_target = empty_unreachable(function);
    for block in function.blocks.keys() {
        let Some(target) = function.blocks[block].exit.target() else { continue };
        if destination(function, block.next()) == target {
            function.blocks[block].exit = Exit::Next;
        } else if let Exit::Branch(test, _) = function.blocks[block].exit
            && let Some((jump, far)) = lone_jump(function, block.next(), &is_target)
            && destination(function, jump.next()) == target
        {
            // A branch over a jump is the opposite branch to where that jump goes.
            (function.blocks[block].exit, function.blocks[jump].exit) =
                (Exit::Branch(test.opposite(), far), Exit::Next);
        }
    }
}

/// Removes each last move to EXEC that only another such move, or the end, follows.
fn drop_overwritten_exec(function: &mut Function) {
    let sets_exec = |function: &Function, inst: &Inst| {
        let is_exec = |operand: &Operand| matches!(operand.place, Place::Special(Special::Exec | Special::ExecLo));
        matches!(inst.kind.opcode(), Some(Opcode::SMovB32 | Opcode::SMovB64))
            && function.operands(inst).iter().all(|operand| is_exec(operand) == operand.access.writes())
    };
    for block in function.blocks.keys().rev() {
        let next = match function.blocks[block].exit {
            Exit::Next => block.next(),
            Exit::Jump(target) => target,
            _ => continue,
        };
        let next = &function.blocks[destination(function, next)];
        let is_overwritten = next.insts.first().map_or(next.exit == Exit::End, |first| sets_exec(function, first));
        if is_overwritten && function.blocks[block].insts.last().is_some_and(|last| sets_exec(function, last)) {
            function.blocks[block].insts.pop();
        }
    }
}

impl Test {
    fn opposite(self) -> Self {
        match self {
            Self::FlagClear => Self::FlagSet,
            Self::FlagSet => Self::FlagClear,
            Self::NoLanes => Self::SomeLanes,
            Self::SomeLanes => Self::NoLanes,
        }
    }
}

/// The block with the jump that is the first code from `block` on, and its target, if no branch leads to it.
fn lone_jump(function: &Function, mut block: BlockId, is_target: &[bool]) -> Option<(BlockId, BlockId)> {
    while function.blocks[block].insts.is_empty() && !is_target[block.index()] {
        match function.blocks[block].exit {
            Exit::Next => block = block.next(),
            Exit::Jump(target) => return Some((block, target)),
            _ => break,
        }
    }
    None
}

/// The first block with code of its own that the wave reaches from `block` going forwards.
fn destination(function: &Function, mut block: BlockId) -> BlockId {
    while function.blocks[block].insts.is_empty() {
        block = match function.blocks[block].exit {
            Exit::Next => block.next(),
            Exit::Jump(target) if target > block => target,
            _ => break,
        };
    }
    block
}

/// Whether the one block between `block` and `target` is short, and does nothing that matters when no lane is active.
fn is_harmless(function: &Function, block: BlockId, target: BlockId) -> bool {
    let between = &function.blocks[block.next()];
    let is_harmless = |inst: &Inst| match inst.kind.opcode().map(|opcode| opcode.unit()) {
        Some(Unit::Valu | Unit::Salu) => !inst.has_effect,
        Some(Unit::Lds | Unit::Global | Unit::Flat | Unit::Buffer | Unit::Scratch) => true,
        _ => false,
    };
    let goes_on = between.exit == Exit::Next || between.exit == Exit::Jump(target);
    target == block.next().next()
        && goes_on
        && between.insts.len() <= LONGEST_UNSKIPPED
        && between.insts.iter().all(is_harmless)
}

/// Empties the blocks that the wave never reaches, and says which blocks some branch still names.
fn empty_unreachable(function: &mut Function) -> Vec<bool> {
    let (mut is_reached, mut is_target) = (vec![false; function.blocks.len()], vec![false; function.blocks.len()]);
    let mut pending = vec![BlockId(0)];
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut is_reached[block.index()], true) {
            pending.extend(function.successors(block, File::Scalar));
            function.blocks[block].exit.target().into_iter().for_each(|target| is_target[target.index()] = true);
        }
    }
    let last = function.blocks.len() - 1;
    for (block, _) in
        function.blocks.values_mut()[..last].iter_mut().zip(is_reached).filter(|(_, is_reached)| !is_reached)
    {
        (block.insts, block.exit) = (Vec::new(), Exit::Next);
    }
    is_target
}
