//! The structurizer: decides where each block of any control-flow graph goes in a tree of regions.
//!
//! A block with one way in goes where that branch is. Any other block *follows* a construct, and is reached by leaving
//! it: the loop that it is an exit of, or else the branch of its immediate dominator. No block is duplicated. A cycle
//! with several entries first gets a dispatch header, through which every way into them leads.

mod dominators;
mod irreducible;

use smallvec::SmallVec;

use dominators::Dominators;

/// A block, or after the last block a dispatch header. The entry is 0.
pub type NodeId = u32;

/// The distinct successors of each node.
pub type Graph = Vec<SmallVec<[NodeId; 2]>>;

/// Where one block goes.
#[derive(Debug, Default, Clone)]
#[non_exhaustive]
pub struct Node {
    /// The header that branches to this block must go to instead.
    pub dispatcher: Option<NodeId>,
    /// Whether a loop starts here.
    pub is_header: bool,
    /// Whether it follows a construct.
    pub is_follower: bool,
    /// What follows this node's branch, in order.
    pub followers: SmallVec<[NodeId; 2]>,
    /// What follows the loop that starts here, in order.
    pub loop_followers: SmallVec<[NodeId; 2]>,
    /// The reachable nodes that branch here, in the order of the dominator tree.
    pub predecessors: SmallVec<[NodeId; 2]>,
}

/// Where each block of a function goes.
pub struct Plan {
    /// The blocks, and then the dispatch headers.
    pub nodes: Vec<Node>,
    graph: Graph,
    dominators: Dominators,
}

impl Plan {
    /// Each of `ties` is a loop's header and a block that must stay in that loop even if it never branches back:
    /// its convergent operations belong to one iteration.
    pub fn new(mut graph: Graph, ties: &[(NodeId, NodeId)]) -> Self {
        let mut dominators = Dominators::new(&graph);
        let mut dispatchers = Vec::new();
        if !dominators.is_reducible(&graph) {
            dispatchers = irreducible::add_dispatchers(&mut graph, &dominators.order);
            dominators = Dominators::new(&graph);
        }
        let mut plan = Self { nodes: vec![Node::default(); graph.len()], graph, dominators };
        for (node, dispatcher) in plan.nodes.iter_mut().zip(dispatchers) {
            node.dispatcher = dispatcher;
        }
        for &from in &plan.dominators.preorder {
            for &to in &plan.graph[from as usize] {
                let node = &mut plan.nodes[to as usize];
                node.predecessors.push(from);
                node.is_header |= plan.dominators.dominates(to, from);
            }
        }
        let loops = plan.find_loops(ties);
        plan.place(&loops);
        plan
    }

    /// One of the nodes.
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    /// For a dispatch header, the blocks that it chooses between.
    pub fn successors(&self, id: NodeId) -> &[NodeId] {
        &self.graph[id as usize]
    }

    /// Whether every way to `below` leads through `above`.
    pub fn dominates(&self, above: NodeId, below: NodeId) -> bool {
        self.dominators.dominates(above, below)
    }

    /// How many nodes this one dominates.
    pub fn weight(&self, id: NodeId) -> u32 {
        self.dominators.span(id).len() as u32
    }

    /// Whether `from`, or a node that it dominates, branches to `to`.
    pub fn leads_to(&self, from: NodeId, to: NodeId) -> bool {
        let (span, sources) = (self.dominators.span(from), &self.node(to).predecessors);
        let first = sources.partition_point(|source| self.dominators.span(*source).start < span.start);
        sources.get(first).is_some_and(|source| self.dominates(from, *source))
    }

    /// For each node, the header of the innermost loop around it. A header is not in its own loop.
    fn find_loops(&self, ties: &[(NodeId, NodeId)]) -> Vec<Option<NodeId>> {
        let mut ties = ties.to_vec();
        ties.sort_unstable();
        let mut around = vec![None; self.nodes.len()];
        // The outermost loop found so far around each node, as a union-find forest.
        let mut outermost: Vec<NodeId> = (0..self.nodes.len() as NodeId).collect();
        let mut work = Vec::new();
        for &header in self.dominators.order.iter().rev().filter(|id| self.node(**id).is_header) {
            let tied = ties[ties.partition_point(|tie| tie.0 < header)..].iter().take_while(|tie| tie.0 == header);
            let seeds = self.node(header).predecessors.iter().copied().chain(tied.map(|tie| tie.1));
            work.extend(seeds.filter(|seed| self.dominates(header, *seed)));
            while let Some(mut member) = work.pop() {
                while outermost[member as usize] != member {
                    outermost[member as usize] = outermost[outermost[member as usize] as usize];
                    member = outermost[member as usize];
                }
                if member != header {
                    (around[member as usize], outermost[member as usize]) = (Some(header), header);
                    work.extend(&self.node(member).predecessors);
                }
            }
        }
        around
    }

    fn place(&mut self, around: &[Option<NodeId>]) {
        for &id in &self.dominators.order[1..] {
            let parent = self.dominators.parent(id);
            let mut inner = if self.node(parent).is_header { Some(parent) } else { around[parent as usize] };
            let mut left = None;
            while let Some(header) = inner.filter(|_| inner != around[id as usize]) {
                (left, inner) = (inner, around[header as usize]);
            }
            let ways_in = self.node(id).predecessors.iter().filter(|from| !self.dominates(id, **from)).count();
            match left {
                Some(header) => self.nodes[header as usize].loop_followers.push(id),
                None if ways_in > 1 => self.nodes[parent as usize].followers.push(id),
                None => continue,
            }
            self.nodes[id as usize].is_follower = true;
        }
    }
}
