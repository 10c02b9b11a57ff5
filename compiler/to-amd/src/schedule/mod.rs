//! Hides latency, as far as the registers of the chosen occupancy allow.
//!
//! A list scheduler runs over each stretch of code between two walls. It keeps the given order until an instruction would
//! stall, and then takes later ones that are ready. Loads, and what makes their addresses, go first, so they gather into
//! runs. The registers that this costs are charged to each instruction that was overtaken.

mod graph;
mod pressure;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use opsmith_isa::Target;

use crate::allocate::Budget;
use crate::machine::{Function, Inst};
use graph::{Cycle, Graph, NodeId};
use pressure::Headroom;
pub(crate) use pressure::Pressure;

/// How many nodes one may overtake.
const WINDOW: NodeId = 256;
/// How many nodes a load may overtake for each cycle of its latency, when nothing stalls.
const LEAD: usize = 3;
/// How many nodes that are ready are tried before a stall is accepted.
const TRIES: usize = 3;

/// A set of nodes.
#[derive(Default)]
struct Nodes(Vec<u64>);

impl Nodes {
    fn reset(&mut self, count: usize) {
        self.0.clear();
        self.0.resize(count / 64 + 1, 0);
    }

    fn set(&mut self, node: NodeId, is_member: bool) {
        let (word, place) = (&mut self.0[node / 64], node % 64);
        *word = *word & !(1 << place) | u64::from(is_member) << place;
    }

    /// The first member from `start` up to `end`.
    fn first(&self, start: NodeId, end: NodeId) -> Option<NodeId> {
        let mut index = start / 64;
        let mut word = self.0.get(index)? & u64::MAX << (start % 64);
        while word == 0 && 64 * (index + 1) < end {
            index += 1;
            word = *self.0.get(index)?;
        }
        Some(64 * index + word.trailing_zeros() as usize).filter(|&node| word != 0 && node < end)
    }
}

struct Scheduler<'a> {
    graph: Graph<'a>,
    headroom: Headroom<'a>,
    now: Cycle,
    /// The nodes that could issue now, and those of them that lead to a load.
    ready: Nodes,
    urgent: Nodes,
    /// The nodes that wait only for time to pass.
    pending: BinaryHeap<Reverse<(Cycle, u32)>>,
}

/// The instructions of all blocks, one block after another.
pub(crate) struct Order(Vec<Inst>);

impl Order {
    /// Puts the function in this order, and keeps the one that it had.
    pub(crate) fn swap(&mut self, function: &mut Function) {
        let mut rest = &mut self.0[..];
        for block in function.blocks.values_mut() {
            let own;
            (own, rest) = rest.split_at_mut(block.insts.len());
            own.swap_with_slice(&mut block.insts);
        }
    }
}

/// An order of each block for which about the registers of `budget` suffice.
pub(crate) fn schedule(function: &Function, pressure: &Pressure, target: Target, budget: Budget) -> Order {
    let (ready, urgent, pending) = Default::default();
    let (graph, headroom) = (Graph::new(function, &pressure.ranges, target), Headroom::new(function, pressure, budget));
    let mut scheduler = Scheduler { graph, headroom, now: 0, ready, urgent, pending };
    let mut order = Vec::with_capacity(function.blocks.values().iter().map(|block| block.insts.len()).sum());
    for (id, block) in function.blocks.iter() {
        let (mut rest, mut point) = (&block.insts[..], pressure.ranges.blocks[id].start);
        while !rest.is_empty() {
            let (movable, len) = scheduler.graph.build(rest, point);
            scheduler.stretch(&rest[..movable], point, &mut order);
            order.extend_from_slice(&rest[movable..len]);
            (rest, point) = (&rest[len..], point + 2 * len as u32);
        }
    }
    Order(order)
}

impl Scheduler<'_> {
    /// Appends `insts`, which the graph was just built for, to `order`.
    fn stretch(&mut self, insts: &[Inst], point: crate::live::Point, order: &mut Vec<Inst>) {
        let count = self.graph.nodes.len();
        self.ready.reset(count);
        self.urgent.reset(count);
        self.pending.clear();
        self.headroom.enter(insts, point);
        for node in 0..count {
            if self.graph.nodes[node].predecessors == 0 {
                self.release(node);
            }
        }
        let mut oldest = 0;
        while oldest < count {
            let node = self.pick(insts, oldest);
            self.ready.set(node, false);
            self.urgent.set(node, false);
            let own = self.graph.nodes[node].insts();
            self.headroom.place(insts, self.graph.nodes[oldest].insts().start, own.clone());
            insts[own].iter().for_each(|&inst| order.push(inst));
            self.issue(insts, node);
            while self.graph.nodes.get(oldest).is_some_and(|node| node.is_placed) {
                oldest += 1;
            }
        }
    }

    fn issue(&mut self, insts: &[Inst], node: NodeId) {
        let start = self.now.max(self.graph.nodes[node].ready);
        self.now = self.graph.issue(insts, node, start);
        while let Some(successor) = self.graph.next_released(node, start) {
            self.release(successor);
        }
    }

    /// Notes that all which `node` depends on has been placed.
    fn release(&mut self, node: NodeId) {
        let data = &self.graph.nodes[node];
        if data.ready > self.now {
            self.pending.push(Reverse((data.ready, node as u32)));
        } else if !data.is_placed {
            self.ready.set(node, true);
            self.urgent.set(node, data.urgency > 0);
        }
    }

    /// The node to place next. `oldest` is the first that is left, which is always allowed.
    fn pick(&mut self, insts: &[Inst], oldest: NodeId) -> NodeId {
        loop {
            while let Some(&Reverse((_, node))) = self.pending.peek().filter(|first| first.0.0 <= self.now) {
                self.pending.pop();
                self.release(node as NodeId);
            }
            let (nodes, end) = (&self.graph.nodes, oldest + WINDOW);
            let first = nodes[oldest].insts().start;
            let is_due = |&node: &NodeId| node - oldest <= LEAD * usize::from(nodes[node].urgency);
            let urgent = self.urgent.first(oldest, end).filter(is_due);
            let ready = std::iter::successors(self.ready.first(oldest, end), |node| self.ready.first(node + 1, end));
            let mut candidates = urgent.into_iter().chain(ready.take(TRIES));
            if let Some(node) =
                candidates.find(|&node| node == oldest || self.headroom.allows(insts, first, nodes[node].insts()))
            {
                return node;
            }
            match self.pending.peek() {
                Some(&Reverse((cycle, _))) if cycle < nodes[oldest].ready => self.now = cycle,
                _ => return oldest,
            }
        }
    }
}
