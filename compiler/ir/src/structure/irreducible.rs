//! Gives each cycle one entry.

use super::{Graph, NodeId};

/// Adds a dispatch header for each cycle with several entries, and leads every edge into those entries to it instead.
/// Gives the header that stands in for each block.
pub(super) fn add_dispatchers(graph: &mut Graph, reachable: &[NodeId]) -> Vec<Option<NodeId>> {
    let mut predecessors = vec![Vec::new(); graph.len()];
    for &from in reachable {
        graph[from as usize].iter().for_each(|&to| predecessors[to as usize].push(from));
    }
    let mut dispatchers = vec![None; graph.len()];
    let mut headers = Vec::new();
    let mut marks = Marks { marks: vec![0; graph.len()], last: 0 };
    // Each is a loop's body without its entries, in which to look for inner cycles.
    let mut bodies = vec![reachable.to_vec()];
    while let Some(body) = bodies.pop() {
        for cycle in cycles(graph, &predecessors, &body, &mut marks) {
            let inside = marks.mark(&cycle);
            let is_entry = |id: &NodeId| predecessors[*id as usize].iter().any(|from| !marks.has(*from, inside));
            let (entries, rest): (Vec<_>, Vec<_>) = cycle.into_iter().partition(is_entry);
            if entries.len() > 1 {
                let header = (graph.len() + headers.len()) as NodeId;
                entries.iter().for_each(|&entry| dispatchers[entry as usize] = Some(header));
                headers.push(entries.into());
            }
            bodies.push(rest);
        }
    }
    for to in graph.iter_mut().flatten() {
        *to = dispatchers[*to as usize].unwrap_or(*to);
    }
    graph.extend(headers);
    dispatchers
}

/// Puts each node in at most one set at a time, with no need to clear the sets.
struct Marks {
    marks: Vec<usize>,
    last: usize,
}

impl Marks {
    /// Makes a new set of `nodes`.
    fn mark(&mut self, nodes: &[NodeId]) -> usize {
        self.last += 1;
        nodes.iter().for_each(|&id| self.marks[id as usize] = self.last);
        self.last
    }

    fn has(&self, id: NodeId, set: usize) -> bool {
        self.marks[id as usize] == set
    }

    /// Takes a node out of `set`, and says whether it was in it.
    fn take(&mut self, id: NodeId, set: usize) -> bool {
        self.has(id, set) && std::mem::take(&mut self.marks[id as usize]) == set
    }
}

/// The strongly connected components of `body` that have several nodes, by Kosaraju's two searches.
fn cycles(graph: &Graph, predecessors: &[Vec<NodeId>], body: &[NodeId], marks: &mut Marks) -> Vec<Vec<NodeId>> {
    let unseen = marks.mark(body);
    let (mut finished, mut path) = (Vec::with_capacity(body.len()), Vec::new());
    for &root in body {
        if marks.take(root, unseen) {
            path.push((root, graph[root as usize].iter()));
        }
        while let Some((_, successors)) = path.last_mut() {
            match successors.find(|next| marks.take(**next, unseen)) {
                Some(&next) => path.push((next, graph[next as usize].iter())),
                None => finished.extend(path.pop().map(|(id, _)| id)),
            }
        }
    }
    let unassigned = marks.mark(body);
    let mut cycles = Vec::new();
    for &root in finished.iter().rev() {
        let mut component = Vec::from_iter(marks.take(root, unassigned).then_some(root));
        let mut searched = 0;
        while let Some(&id) = component.get(searched) {
            component.extend(predecessors[id as usize].iter().filter(|from| marks.take(**from, unassigned)));
            searched += 1;
        }
        if component.len() > 1 {
            cycles.push(component);
        }
    }
    cycles
}
