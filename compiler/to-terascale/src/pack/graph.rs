//! Which instructions of a block must wait for which.

use opsmith_ir::Key;

use crate::machine::{Inst, Kind, State};

/// What a fetch adds to a height. It outweighs any run of arithmetic, so a height also counts the fetches still to come.
pub(super) const FETCH_HEIGHT: u64 = 1 << 24;

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct Edge {
    from: u32,
    pub(super) to: u32,
    /// The later one only overwrites what the earlier reads, so they may share a group.
    pub(super) is_weak: bool,
}

pub(super) struct Graph {
    edges: Vec<Edge>,
    /// Where each instruction's edges start.
    starts: Vec<u32>,
    /// How many edges each still waits for.
    pub(super) waits: Vec<u32>,
    /// The longest way from each to the block's end.
    pub(super) heights: Vec<u64>,
}

fn read(inst: &Inst) -> impl Iterator<Item = usize> {
    inst.uses().map(|vreg| State::COUNT + vreg.index()).chain(inst.reads.members())
}

fn written(inst: &Inst) -> impl Iterator<Item = usize> {
    inst.definitions().map(|vreg| State::COUNT + vreg.index()).chain(inst.writes.members())
}

impl Graph {
    /// `writers` is working space, kept from block to block.
    pub(super) fn new(insts: &[Inst], vregs: usize, writers: &mut Vec<u32>) -> Self {
        writers.resize(State::COUNT + vregs, NONE);
        let mut edges = Vec::with_capacity(3 * insts.len());
        for (to, inst) in (0..).zip(insts) {
            let earlier = read(inst).chain(written(inst)).map(|place| writers[place]);
            edges.extend(earlier.filter(|&from| from != NONE).map(|from| Edge { from, to, is_weak: false }));
            written(inst).for_each(|place| writers[place] = to);
        }
        insts.iter().flat_map(written).for_each(|place| writers[place] = NONE);
        for (from, inst) in (0..insts.len() as u32).zip(insts).rev() {
            let later = read(inst).map(|place| writers[place]);
            edges.extend(later.filter(|&to| to != NONE).map(|to| Edge { from, to, is_weak: true }));
            written(inst).for_each(|place| writers[place] = from);
        }
        insts.iter().flat_map(written).for_each(|place| writers[place] = NONE);
        edges.sort_unstable_by_key(|edge| edge.from);

        let (mut starts, mut waits) = (vec![0; insts.len() + 1], vec![0; insts.len()]);
        for edge in &edges {
            starts[edge.from as usize + 1] += 1;
            waits[edge.to as usize] += 1;
        }
        (0..insts.len()).for_each(|place| starts[place + 1] += starts[place]);
        let mut graph = Self { edges, starts, waits, heights: vec![0; insts.len()] };
        for (place, inst) in insts.iter().enumerate().rev() {
            let own = match inst.kind {
                Kind::Fetch(_) => FETCH_HEIGHT,
                Kind::Lds { .. } | Kind::ReadArray(_) | Kind::WriteArray(..) => 2,
                _ => 1,
            };
            let through = |edge: Edge| graph.heights[edge.to as usize] + if edge.is_weak { 0 } else { own };
            graph.heights[place] = graph.edges_of(place).map(|index| through(graph.edge(index))).fold(own, u64::max);
        }
        graph
    }

    /// The instructions that have effects, or that nothing waits for, each just after all that it still waits for.
    pub(super) fn lazy_order(&self, insts: &[Inst]) -> impl Iterator<Item = usize> + use<> {
        let mut needed_at: Vec<_> = (0..insts.len()).collect();
        for place in (0..insts.len()).rev().filter(|&place| !insts[place].has_effect()) {
            let users = self.edges_of(place).map(|index| needed_at[self.edge(index).to as usize]);
            needed_at[place] = users.min().unwrap_or(place);
        }
        let mut order: Vec<_> = (0..insts.len()).collect();
        order.sort_by_key(|&place| needed_at[place]);
        order.into_iter()
    }

    pub(super) fn edges_of(&self, place: usize) -> std::ops::Range<usize> {
        self.starts[place] as usize..self.starts[place + 1] as usize
    }

    pub(super) fn edge(&self, index: usize) -> Edge {
        self.edges[index]
    }
}
