//! Graphs of blocks, and their dominator trees.

/// Directed edges between blocks that are numbered from 0.
#[derive(Debug, Default)]
pub(super) struct Graph {
    /// Where each block's neighbours start in `neighbours`, and then their end.
    starts: Vec<u32>,
    neighbours: Vec<u32>,
}

impl Graph {
    /// The graph with these edges. Each block's neighbours keep their order.
    pub(super) fn new(blocks: usize, edges: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut starts = vec![0; blocks + 2];
        edges.clone().for_each(|(from, _)| starts[from as usize + 2] += 1);
        (2..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut neighbours = vec![0; starts[blocks + 1] as usize];
        for (from, to) in edges {
            neighbours[starts[from as usize + 1] as usize] = to;
            starts[from as usize + 1] += 1;
        }
        starts.pop();
        Self { starts, neighbours }
    }

    pub(super) fn of(&self, block: usize) -> &[u32] {
        &self.neighbours[self.starts[block] as usize..self.starts[block + 1] as usize]
    }

    pub(super) fn edges(&self) -> impl Iterator<Item = (u32, u32)> + Clone {
        (0..self.blocks()).flat_map(|from| self.of(from).iter().map(move |to| (from as u32, *to)))
    }

    pub(super) fn reversed(&self) -> Self {
        Self::new(self.blocks(), self.edges().map(|(from, to)| (to, from)))
    }

    fn blocks(&self) -> usize {
        self.starts.len() - 1
    }
}

const UNREACHED: u32 = u32::MAX;

/// The dominator tree of what block 0 reaches, by the algorithm of Lengauer and Tarjan in its Semi-NCA form.
#[derive(Debug)]
pub(super) struct Dominators {
    /// The blocks that are reached, each before its successors but for those of retreating edges.
    pub(super) order: Vec<u32>,
    nodes: Vec<Node>,
}

#[derive(Debug, Clone, Copy)]
struct Node {
    parent: u32,
    /// Its place in `order`.
    rank: u32,
    /// The numbers of its subtree in a walk of the tree.
    first: u32,
    size: u32,
}

impl Dominators {
    pub(super) fn new(successors: &Graph, predecessors: &Graph) -> Self {
        let mut nodes = vec![Node { parent: 0, rank: UNREACHED, first: 0, size: 1 }; successors.blocks()];
        let walk = Walk::new(successors);
        let parents = walk.immediate_dominators(predecessors);
        for (block, parent) in walk.preorder.iter().zip(parents) {
            nodes[*block as usize].parent = walk.preorder[parent as usize];
        }
        let mut order = walk.postorder;
        for &block in &order[..order.len().saturating_sub(1)] {
            let Node { parent, size, .. } = nodes[block as usize];
            // For now `first` is the distance from the parent's.
            nodes[block as usize].first = nodes[parent as usize].size;
            nodes[parent as usize].size += size;
        }
        order.reverse();
        for (rank, &block) in order.iter().enumerate() {
            let base = nodes[nodes[block as usize].parent as usize].first;
            let node = &mut nodes[block as usize];
            (node.rank, node.first) = (rank as u32, node.first + base);
        }
        Self { order, nodes }
    }

    #[inline]
    pub(super) fn reaches(&self, block: usize) -> bool {
        self.nodes[block].rank != UNREACHED
    }

    /// Whether `a` dominates `b`, which is reached. A block dominates itself.
    #[inline]
    pub(super) fn dominates(&self, a: usize, b: usize) -> bool {
        self.reaches(a) && self.nodes[b].first.wrapping_sub(self.nodes[a].first) < self.nodes[a].size
    }

    /// The immediate dominator of a block that is reached. Block 0 is its own.
    pub(super) fn parent(&self, block: usize) -> usize {
        self.nodes[block].parent as usize
    }

    /// Whether an edge between blocks that are reached closes a cycle.
    pub(super) fn retreats(&self, from: usize, to: usize) -> bool {
        self.nodes[to].rank <= self.nodes[from].rank
    }
}

/// A depth-first walk from block 0.
struct Walk {
    preorder: Vec<u32>,
    postorder: Vec<u32>,
    /// By block: its place in `preorder`.
    numbers: Vec<u32>,
    /// By number: the number of the block from which the walk came.
    parents: Vec<u32>,
}

impl Walk {
    fn new(graph: &Graph) -> Self {
        let list = || Vec::with_capacity(graph.blocks());
        let mut walk =
            Self { preorder: list(), postorder: list(), numbers: vec![UNREACHED; graph.blocks()], parents: list() };
        let (mut stack, mut next) = (Vec::new(), (graph.blocks() > 0).then_some((0, 0)));
        loop {
            if let Some((block, parent)) = next.take() {
                walk.numbers[block as usize] = walk.preorder.len() as u32;
                walk.preorder.push(block);
                walk.parents.push(parent);
                stack.push((block, graph.of(block as usize).iter()));
            }
            let Some((block, successors)) = stack.last_mut() else { return walk };
            match successors.find(|successor| walk.numbers[**successor as usize] == UNREACHED) {
                Some(successor) => next = Some((*successor, walk.numbers[*block as usize])),
                None => walk.postorder.extend(stack.pop().map(|(block, _)| block)),
            }
        }
    }

    /// By number: the number of each block's immediate dominator.
    fn immediate_dominators(&self, predecessors: &Graph) -> Vec<u32> {
        let count = self.preorder.len();
        let mut semi: Vec<u32> = (0..count as u32).collect();
        // The forest of the blocks that are done, with the least semidominator on the way to each one's ancestor.
        let (mut ancestors, mut least, mut path) = (self.parents.clone(), semi.clone(), Vec::new());
        for number in (1..count).rev() {
            let sources = predecessors.of(self.preorder[number] as usize).iter();
            for source in sources.map(|source| self.numbers[*source as usize]).filter(|source| *source != UNREACHED) {
                let mut node = source as usize;
                while node > number && ancestors[node] as usize > number {
                    path.push(node);
                    node = ancestors[node] as usize;
                }
                while let Some(below) = path.pop() {
                    (least[below], ancestors[below]) = (least[below].min(least[node]), ancestors[node]);
                    node = below;
                }
                semi[number] = semi[number].min(least[source as usize]);
            }
            least[number] = semi[number];
        }
        let mut dominators = self.parents.clone();
        for number in 1..count {
            while dominators[number] > semi[number] {
                dominators[number] = dominators[dominators[number] as usize];
            }
        }
        dominators
    }
}
