//! How deep each block is in structured control flow, and an order in which constructs are in one piece.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::{Id, Instruction, Module, Op};

/// Lines would otherwise grow with the square of a module's size.
const DEEPEST: usize = 256;

/// A block, from its label to the next label or the end of its function.
pub(super) struct Block {
    /// The offsets of its words.
    pub(super) words: Range<usize>,
    pub(super) level: Option<usize>,
    /// The blocks that it names, with how much deeper each is, in the order in which they are to be printed.
    successors: Vec<(Id, usize)>,
    merges: Vec<(Id, usize)>,
}

/// The blocks of the function whose first label is `first`: as they stand, or with `reorder` as they nest.
pub(super) fn blocks<'a>(module: &Module<'a>, first: Instruction<'a>, reorder: bool) -> Vec<Block> {
    let (mut blocks, mut by_label) = (Vec::new(), FxHashMap::default());
    for instruction in module.instructions_from(first).take_while(|next| next.op() != Op::FunctionEnd) {
        let (start, op) = (instruction.offset(), instruction.op());
        if op == Op::Label {
            by_label.insert(instruction.result(), blocks.len());
            blocks.push(Block { words: start..start, level: None, successors: Vec::new(), merges: Vec::new() });
        }
        let Some(block) = blocks.last_mut() else { break };
        block.words.end = start + instruction.words().len();
        let targets = module.operands(instruction).filter_map(|operand| operand.id());
        match op {
            Op::LoopMerge => block.merges = vec![(instruction.id(1), 1), (instruction.id(0), 0)],
            Op::SelectionMerge => block.merges = vec![(instruction.id(0), 0)],
            Op::Branch => block.successors = vec![(instruction.id(0), if block.merges.len() > 1 { 2 } else { 0 })],
            Op::BranchConditional | Op::Switch => block.successors = targets.skip(1).map(|id| (id, 2)).collect(),
            _ => {}
        }
    }
    let (mut postorder, mut is_seen, mut stack) = (Vec::new(), vec![false; blocks.len()], vec![(0, false)]);
    while let Some((index, is_done)) = stack.pop() {
        if is_done {
            postorder.push(index);
        } else if !std::mem::replace(&mut is_seen[index], true) {
            stack.push((index, true));
            let block = &mut blocks[index];
            let (level, merges) = (*block.level.get_or_insert(0), std::mem::take(&mut block.merges));
            let successors = std::mem::take(&mut block.successors);
            let find = |&(label, deeper): &(Id, usize)| Some((*by_label.get(&Some(label))?, deeper));
            for (named, deeper) in merges.iter().rev().chain(&successors).filter_map(find) {
                blocks[named].level.get_or_insert(DEEPEST.min(level + deeper));
            }
            stack.extend(successors.iter().chain(&merges).filter_map(find).map(|(named, _)| (named, false)));
        }
    }
    if !reorder {
        return blocks;
    }
    let mut ranks = vec![usize::MAX; blocks.len()];
    postorder.into_iter().rev().enumerate().for_each(|(rank, index)| ranks[index] = rank);
    let mut ranked: Vec<_> = ranks.into_iter().zip(blocks).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, block)| block).collect()
}
