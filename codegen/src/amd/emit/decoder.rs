//! For each generation, a tree over the first word of an instruction that leads to the few rows it may be.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use quote::quote;
use rustc_hash::FxHashMap;

use super::numbers;
use crate::amd::instructions::Row;
use crate::amd::{Model, ProcessorSet};
use crate::{File, Result};

/// A longer list is split if its rows' fixed bits allow.
const LEAF_ROWS: usize = 2;
const MAX_WIDTH: u32 = 10;

/// A row's index, and the mask and values of the fixed bits of its first word.
#[derive(Clone, Copy)]
struct Pattern {
    row: usize,
    mask: u32,
    bits: u32,
}

#[derive(Default)]
struct Tree {
    nodes: Vec<u32>,
    leaves: Vec<usize>,
    /// The node for each list of rows. Generations have many in common.
    known: FxHashMap<Vec<usize>, u32>,
}

impl Tree {
    fn node(&mut self, patterns: &[Pattern]) -> u32 {
        let rows: Vec<_> = patterns.iter().map(|pattern| pattern.row).collect();
        let node = self.known.get(&rows).copied().unwrap_or_else(|| self.add_node(patterns));
        *self.known.entry(rows).or_insert(node)
    }

    /// Makes the node for some rows. `candidates` in the generated code says how it is packed.
    fn add_node(&mut self, patterns: &[Pattern]) -> u32 {
        let Some(first) = patterns.first() else { return 0 };
        let fixed = patterns.iter().fold(u32::MAX, |mask, pattern| mask & pattern.mask);
        let differing = patterns.iter().fold(0, |bits, pattern| bits | (pattern.bits ^ first.bits)) & fixed;
        if patterns.len() <= LEAF_ROWS || differing == 0 {
            let start = self.leaves.len() as u32;
            self.leaves.extend(patterns.iter().map(|pattern| pattern.row));
            return start << 10 | (patterns.len() as u32) << 1;
        }
        // Switch on the run of fixed bits that goes down from the highest one that differs.
        let end = u32::BITS - differing.leading_zeros();
        let longest = (fixed << (u32::BITS - end)).leading_ones().min(MAX_WIDTH);
        let shift = end - longest + (differing >> (end - longest)).trailing_zeros();
        let mut children = vec![Vec::new(); 1 << (end - shift)];
        for &pattern in patterns {
            children[(pattern.bits >> shift) as usize % (1 << (end - shift))].push(pattern);
        }
        let start = self.nodes.len();
        self.nodes.resize(start + children.len(), 0);
        for (index, child) in children.iter().enumerate() {
            self.nodes[start + index] = self.node(child);
        }
        (start as u32) << 10 | shift << 5 | (end - shift) << 1 | 1
    }
}

pub(super) fn emit(model: &Model, file: &mut File) -> Result<()> {
    let instructions = &model.instructions;
    // A row that fixes more bits is a special case of one that fixes fewer.
    let mut rows: Vec<_> = instructions.rows.iter().enumerate().collect();
    rows.sort_by_cached_key(|(_, row)| {
        // A sample with no result has the bits of one whose result is v0, and the hardware runs it as that.
        let shape = &instructions.shapes[row.shape];
        let is_alias = instructions.opcodes[row.opcode].properties.contains("Sampler")
            && shape.operands.iter().all(|operand| !operand.def);
        (is_alias, !row.availability.true16, Reverse(shape.mask.count_ones()))
    });
    let mut tree = Tree::default();
    let generations: BTreeSet<_> = model.processors().iter().map(|processor| processor.generation).collect();
    let mut roots = vec![0; model.processors().len()];
    for generation in generations {
        let members: ProcessorSet =
            (0..roots.len()).filter(|&index| model.processors()[index].generation == generation).collect();
        let own = rows.iter().filter(|(_, row)| !(row.availability.processors() & members).is_empty());
        let pattern = |&(index, row): &(usize, &Row)| Pattern {
            row: index,
            mask: instructions.shapes[row.shape].mask as u32,
            bits: row.bits as u32,
        };
        let root = tree.node(&own.map(pattern).collect::<Vec<_>>());
        members.iter().for_each(|index| roots[index] = root);
    }
    file.items(quote! {
        /// The rows that an instruction which starts with `word` may be, on the processor of this index.
        #[inline]
        pub(crate) fn candidates(processor: usize, word: u32) -> &'static [u16] {
            let mut node = ROOTS[processor];
            while node & 1 != 0 {
                let (start, shift, width) = (node >> 10, (node >> 5) & 31, (node >> 1) & 15);
                node = NODES[(start + ((word >> shift) & ((1 << width) - 1))) as usize];
            }
            &LEAVES[(node >> 10) as usize..][..((node >> 1) & 511) as usize]
        }
    })?;
    file.table(&format!("static ROOTS: [u32; {}] = ", roots.len()), numbers(&roots));
    file.table(&format!("static NODES: [u32; {}] = ", tree.nodes.len()), numbers(&tree.nodes));
    file.table(&format!("static LEAVES: [u16; {}] = ", tree.leaves.len()), numbers(&tree.leaves));
    Ok(())
}
