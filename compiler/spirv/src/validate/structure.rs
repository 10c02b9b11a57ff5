//! Structured control flow: constructs nest, and are left only in the ways that the specification lists.
//!
//! Dominance here is structural: a header also has an edge to its merge block and to its continue target. So both
//! are children of the header in the dominator tree, and one walk down that tree finds each block's construct.

use super::control::Flow;
use super::dominators::{Dominators, Graph};
use super::outline::Block;
use super::{Checked, Reach, Validator};
use crate::{Id, Op};

const NONE: usize = usize::MAX;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Sort {
    Function,
    Selection,
    Switch,
    Case,
    Loop,
    Continue,
}

#[derive(Debug, Clone, Copy)]
struct Construct {
    sort: Sort,
    /// The block with the merge instruction.
    header: usize,
    /// The block at which it starts.
    entry: usize,
    /// The header of the innermost loop, and that of the innermost switch within that loop.
    loop_header: usize,
    switch_header: usize,
    depth: u32,
}

#[derive(Debug, Clone, Copy)]
struct Role {
    merge: usize,
    continue_target: usize,
    /// The construct that it is in, and the one that its terminator is in: they differ for a header.
    outer: usize,
    inner: usize,
    is_merge: bool,
    /// The switch of which it is a target.
    case_of: usize,
    /// For a loop's header, the block of its back edge.
    back_edge: usize,
    /// For a case, the case that follows it without a break.
    falls_into: usize,
    is_fallen_into: bool,
    /// An earlier header or conditional branch names it.
    is_announced: bool,
}

struct Structure<'s, 'a> {
    blocks: &'s [Block<'a>],
    successors: &'s Graph,
    dominators: Dominators,
    roles: Vec<Role>,
    constructs: Vec<Construct>,
    deepest: u32,
}

impl<'a> Validator<'_, 'a> {
    pub(super) fn check_structure(&self, flow: &Flow<'a>) -> Checked {
        let range = flow.first_block..flow.first_block + flow.block_count;
        let blocks = &self.blocks[range.clone()];
        let unset = Role {
            merge: NONE,
            continue_target: NONE,
            outer: 0,
            inner: 0,
            is_merge: false,
            case_of: NONE,
            back_edge: NONE,
            falls_into: NONE,
            is_fallen_into: false,
            is_announced: false,
        };
        let (mut roles, mut edges) = (vec![unset; blocks.len()], Vec::new());
        for (index, block) in blocks.iter().enumerate() {
            if let Some(instruction) = block.merge {
                let merge = self.block_named(instruction, 1, &range)?;
                ensure!(merge != index && merge != 0, instruction.at(0), "a merge block must come after its header");
                ensure!(
                    !roles[merge].is_merge,
                    instruction.at(0),
                    "{} is already the merge block of another header",
                    instruction.id(0)
                );
                (roles[index].merge, roles[merge].is_merge) = (merge, true);
                edges.push((index as u32, merge as u32));
                if instruction.op() == Op::LoopMerge {
                    roles[index].continue_target = self.block_named(instruction, 2, &range)?;
                    edges.push((index as u32, roles[index].continue_target as u32));
                }
            }
            edges.extend(flow.successors.of(index).iter().map(|to| (index as u32, *to)));
        }
        let graph = Graph::new(blocks.len(), edges.iter().copied());
        let dominators = Dominators::new(&graph, &graph.reversed());
        let function = Construct {
            sort: Sort::Function,
            header: NONE,
            entry: 0,
            loop_header: NONE,
            switch_header: NONE,
            depth: 0,
        };
        let (constructs, deepest) = (vec![function], self.options.limits.control_flow_nesting_depth);
        let mut structure = Structure { blocks, successors: &flow.successors, dominators, roles, constructs, deepest };
        let order = std::mem::take(&mut structure.dominators.order);
        order.iter().try_for_each(|block| structure.place(*block as usize))?;
        order.iter().try_for_each(|block| structure.check_exits(*block as usize))?;
        order.iter().try_for_each(|block| structure.check_header(*block as usize))?;
        let is_join = |block: &usize| flow.predecessors.of(*block).chunk_by(u32::eq).nth(1).is_some();
        if let Some(join) =
            order.iter().map(|block| *block as usize).filter(is_join).find(|block| !structure.is_named(*block))
        {
            self.limit(blocks[join].label.whole(), "a join that no merge instruction names", Reach::LooseReconvergence);
        }
        Ok(())
    }
}

impl Structure<'_, '_> {
    fn label(&self, block: usize) -> Id {
        self.blocks[block].label.defined()
    }

    /// Whether it is a loop's header, a merge block, a continue target or a case.
    fn is_named(&self, block: usize) -> bool {
        let (role, above) = (self.roles[block], self.roles[self.dominators.parent(block)]);
        role.continue_target != NONE || role.is_merge || role.case_of != NONE || above.continue_target == block
    }

    fn open(&mut self, sort: Sort, header: usize, entry: usize, parent: usize) -> usize {
        let mut construct = Construct { sort, header, entry, ..self.constructs[parent] };
        match sort {
            Sort::Loop => (construct.loop_header, construct.switch_header) = (header, NONE),
            Sort::Switch => construct.switch_header = header,
            _ => {}
        }
        construct.depth += u32::from(header == entry);
        self.constructs.push(construct);
        self.constructs.len() - 1
    }

    /// Finds the construct of a block whose dominators have theirs, and opens its own if it is a header.
    fn place(&mut self, block: usize) -> Checked {
        let parent = self.dominators.parent(block);
        let above = self.roles[parent];
        let outer = match block {
            0 => 0,
            _ if above.merge == block => above.outer,
            _ if above.continue_target == block => self.open(Sort::Continue, parent, block, above.inner),
            _ if self.roles[block].case_of == parent => self.open(Sort::Case, parent, block, above.inner),
            _ => above.inner,
        };
        (self.roles[block].outer, self.roles[block].inner) = (outer, outer);
        let (role, terminator) = (self.roles[block], self.blocks[block].terminator);
        let Some(merge) = self.blocks[block].merge else {
            ensure!(
                terminator.op() != Op::Switch,
                terminator.whole(),
                "in a shader, OpSwitch must follow OpSelectionMerge"
            );
            return Ok(());
        };
        let is_child = |child: usize| self.dominators.parent(child) == block;
        ensure!(is_child(role.merge), merge.at(0), "the header does not dominate its merge block");
        let sort = match (merge.op(), terminator.op()) {
            (Op::LoopMerge, _) => {
                let is_dominated = role.continue_target == block || is_child(role.continue_target);
                ensure!(is_dominated, merge.at(1), "the loop's header does not dominate its continue target");
                Sort::Loop
            }
            (_, Op::Switch) => {
                for target in self.successors.of(block).iter().map(|target| *target as usize) {
                    ensure!(
                        is_child(target),
                        terminator.whole(),
                        "the switch does not dominate its case {}",
                        self.label(target)
                    );
                    self.roles[target].case_of = block;
                }
                Sort::Switch
            }
            _ => Sort::Selection,
        };
        let inner = self.open(sort, block, block, outer);
        ensure!(
            self.constructs[inner].depth <= self.deepest,
            merge.whole(),
            "control flow nests over {} deep",
            self.deepest
        );
        self.roles[block].inner = inner;
        Ok(())
    }

    fn check_exits(&mut self, block: usize) -> Checked {
        let (role, terminator, targets) = (self.roles[block], self.blocks[block].terminator, self.successors.of(block));
        let loop_header = self.constructs[role.inner].loop_header;
        let continuing =
            self.roles.get(loop_header).map(|header| header.continue_target).filter(|target| *target != loop_header);
        let is_continuing = continuing.is_some_and(|target| self.dominators.dominates(target, block));
        ensure!(
            !is_continuing || !targets.is_empty(),
            terminator.whole(),
            "a continue construct can only be left by its back edge"
        );
        for announced in [role.merge, role.continue_target].into_iter().filter(|block| *block != NONE) {
            self.roles[announced].is_announced = true;
        }
        let mut new_targets = 0;
        for target in targets.iter().map(|target| *target as usize) {
            self.check_edge(block, target, is_continuing)?;
            if terminator.op() != Op::Branch {
                new_targets += usize::from(!std::mem::replace(&mut self.roles[target].is_announced, true));
            }
        }
        let is_selection = self.blocks[block].merge.is_some_and(|merge| merge.op() == Op::SelectionMerge);
        ensure!(
            is_selection || new_targets < 2,
            terminator.whole(),
            "in a shader, a branch that neither breaks nor continues must follow OpSelectionMerge"
        );
        Ok(())
    }

    fn check_edge(&mut self, from: usize, to: usize, is_continuing: bool) -> Checked {
        let (inner, spot, label) = (self.roles[from].inner, self.blocks[from].terminator.whole(), self.label(to));
        let construct = self.constructs[inner];
        let merge_of = |header: usize| self.roles.get(header).map_or(NONE, |header| header.merge);
        if self.dominators.retreats(from, to) {
            let target = self.roles[to].continue_target;
            ensure!(target != NONE, spot, "a back edge must go to a loop's header, which {label} is not");
            ensure!(
                self.roles[to].back_edge == NONE || self.roles[to].back_edge == from,
                spot,
                "the loop at {label} has two back edges"
            );
            let is_last = construct.header == to && self.dominators.dominates(target, from);
            ensure!(is_last, spot, "the back edge to {label} must end that loop's continue construct");
            self.roles[to].back_edge = from;
            return Ok(());
        }
        let in_loop = self.roles.get(construct.loop_header).copied();
        let is_allowed = if in_loop.is_some_and(|header| header.merge == to) {
            !is_continuing || self.successors.of(from).contains(&(construct.loop_header as u32))
        } else if in_loop.is_some_and(|header| header.continue_target == to) {
            true
        } else if construct.sort == Sort::Case
            && self.roles[to].case_of == construct.header
            && to != merge_of(construct.header)
        {
            return self.fall_through(construct.entry, to, from);
        } else {
            self.roles[to].outer == inner
                || self.roles[to].case_of == from
                || to == merge_of(construct.header)
                || to == merge_of(construct.switch_header)
        };
        let start = self.label(construct.entry);
        ensure!(
            is_allowed,
            spot,
            "the branch to {label} leaves the construct that starts at {start}, or enters another, in a way that is not structured"
        );
        Ok(())
    }

    fn fall_through(&mut self, case: usize, next: usize, from: usize) -> Checked {
        let (spot, label) = (self.blocks[from].terminator.whole(), self.label(next));
        if self.roles[case].falls_into != next {
            ensure!(self.roles[case].falls_into == NONE, spot, "the case {} falls into two others", self.label(case));
            ensure!(!self.roles[next].is_fallen_into, spot, "two cases fall into {label}");
            (self.roles[case].falls_into, self.roles[next].is_fallen_into) = (next, true);
        }
        Ok(())
    }

    fn check_header(&self, block: usize) -> Checked {
        let (role, Block { merge, terminator, .. }) = (self.roles[block], &self.blocks[block]);
        if let Some(merge) = merge.filter(|_| role.continue_target != NONE) {
            ensure!(role.back_edge != NONE, merge.whole(), "the loop has no back edge");
        }
        let (Op::Switch, [default, cases @ ..]) = (terminator.op(), self.successors.of(block)) else { return Ok(()) };
        // A default that is no case has no place in the list, so falling into it is falling into what it falls into.
        let is_listed = cases.contains(default);
        let mut distinct = cases.chunk_by(u32::eq).map(|same| same[0] as usize).peekable();
        while let Some(case) = distinct.next() {
            let mut next = if case == role.merge { NONE } else { self.roles[case].falls_into };
            if next == *default as usize && !is_listed {
                next = self.roles[next].falls_into;
            }
            let is_adjacent = next == NONE || distinct.peek() == Some(&next);
            ensure!(
                is_adjacent,
                terminator.whole(),
                "{} falls into {}, so it must be listed just before it",
                self.label(case),
                self.label(next)
            );
        }
        Ok(())
    }
}
