//! The dominator tree of a graph without its retreating edges. For a reducible graph that is its own tree.

use std::ops::Range;

use super::{Graph, NodeId};

pub(super) struct Dominators {
    /// The reachable nodes, in reverse postorder.
    pub(super) order: Vec<NodeId>,
    /// The same, each before those that it dominates.
    pub(super) preorder: Vec<NodeId>,
    nodes: Vec<Entry>,
}

#[derive(Clone, Default)]
struct Entry {
    rank: u32,
    parent: Option<NodeId>,
    depth: u32,
    /// A farther ancestor, spaced so that a climb takes logarithmic time.
    skip: NodeId,
    /// The places in the preorder of all that it dominates; empty if it is unreachable.
    span: Range<u32>,
}

impl Dominators {
    pub(super) fn new(graph: &Graph) -> Self {
        let order = reverse_postorder(graph);
        let mut tree =
            Self { preorder: vec![0; order.len()], order: Vec::new(), nodes: vec![Entry::default(); graph.len()] };
        for (rank, &id) in order.iter().enumerate() {
            tree.nodes[id as usize].rank = rank as u32;
        }
        for &id in &order {
            if let Some(parent) = tree.entry(id).parent {
                let [near, far, farthest] = [parent, tree.entry(parent).skip, tree.entry(tree.entry(parent).skip).skip];
                let depths = [near, far, farthest].map(|id| tree.entry(id).depth);
                let entry = &mut tree.nodes[id as usize];
                entry.depth = depths[0] + 1;
                entry.skip = if depths[0] - depths[1] == depths[1] - depths[2] { farthest } else { near };
            }
            for &to in &graph[id as usize] {
                if tree.entry(to).rank > tree.entry(id).rank {
                    let parent = tree.entry(to).parent.map_or(id, |other| tree.common_ancestor(id, other));
                    tree.nodes[to as usize].parent = Some(parent);
                }
            }
        }
        let mut sizes = vec![1; graph.len()];
        for &id in order[1..].iter().rev() {
            sizes[tree.parent(id) as usize] += sizes[id as usize];
        }
        // Each span starts with the node alone, and grows by a subtree as each child takes its place.
        for &id in &order {
            let start = tree.entry(id).parent.map_or(0, |parent| {
                tree.nodes[parent as usize].span.end += sizes[id as usize];
                tree.entry(parent).span.end - sizes[id as usize]
            });
            tree.nodes[id as usize].span = start..start + 1;
            tree.preorder[start as usize] = id;
        }
        Self { order, ..tree }
    }

    fn entry(&self, id: NodeId) -> &Entry {
        &self.nodes[id as usize]
    }

    pub(super) fn parent(&self, id: NodeId) -> NodeId {
        self.entry(id).parent.unwrap_or(id)
    }

    pub(super) fn span(&self, id: NodeId) -> Range<u32> {
        self.entry(id).span.clone()
    }

    pub(super) fn dominates(&self, above: NodeId, below: NodeId) -> bool {
        !self.span(below).is_empty() && self.span(above).contains(&self.span(below).start)
    }

    /// Whether every retreating edge goes to a dominator.
    pub(super) fn is_reducible(&self, graph: &Graph) -> bool {
        let is_plain = |from, to| self.entry(to).rank > self.entry(from).rank || self.dominates(to, from);
        self.order.iter().all(|&from| graph[from as usize].iter().all(|&to| is_plain(from, to)))
    }

    fn common_ancestor(&self, a: NodeId, b: NodeId) -> NodeId {
        let depth = self.entry(a).depth.min(self.entry(b).depth);
        let [mut a, mut b] = [a, b].map(|mut id| {
            while self.entry(id).depth > depth {
                let skip = self.entry(id).skip;
                id = if self.entry(skip).depth >= depth { skip } else { self.parent(id) };
            }
            id
        });
        while a != b {
            let skips = (self.entry(a).skip, self.entry(b).skip);
            (a, b) = if skips.0 != skips.1 { skips } else { (self.parent(a), self.parent(b)) };
        }
        a
    }
}

fn reverse_postorder(graph: &Graph) -> Vec<NodeId> {
    let (mut order, mut seen) = (Vec::with_capacity(graph.len()), vec![false; graph.len()]);
    let mut path = vec![(0, graph[0].iter().rev())];
    seen[0] = true;
    while let Some((id, successors)) = path.last_mut() {
        match successors.find(|next| !std::mem::replace(&mut seen[**next as usize], true)) {
            Some(&next) => path.push((next, graph[next as usize].iter().rev())),
            None => {
                order.push(*id);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
