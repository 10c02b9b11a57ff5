//! A kernel's blocks, which have no merge annotations. The IR's structurizer says which constructs they form.

use opsmith_ir::structure::{Graph, NodeId, Plan};
use opsmith_ir::{Flags, Key, Op, Region, Type, Value};
use opsmith_spirv::{self as spv, Id, Instruction};
use smallvec::SmallVec;

use super::constructs::{Merge, Next};
use super::{Block, BlockId, Outline, Role, Source, Time};
use crate::{Reader, Result};

pub(super) struct Structure {
    plan: Plan,
    /// The block of each node. A dispatch header has one with no code.
    blocks: Vec<BlockId>,
    /// The number of the entry that the dispatch header being read was entered for.
    selector: Value,
}

impl<'a> Reader<'a> {
    /// Plans the function whose first block is `entry`.
    pub(super) fn plan_function(&mut self, entry: BlockId) -> Result<()> {
        let own = (entry.index()..self.flow.blocks.len()).map(BlockId::new);
        let mut blocks: Vec<_> =
            own.take_while(|&block| self.flow.blocks[block].function == self.flow.function).collect();
        let graph: Graph = blocks.iter().map(|&block| self.successors(block, entry)).collect::<Result<_>>()?;
        let plan = Plan::new(graph, &[]);
        while blocks.len() < plan.nodes.len() {
            blocks.push(self.flow.blocks.push(Block::new(Block::DISPATCH, Outline::default())));
        }
        (0..).zip(&blocks).for_each(|(node, &block)| self.flow.blocks[block].node = node);
        self.flow.structure = Some(Structure { plan, blocks, selector: Value::FALSE });
        Ok(())
    }

    fn successors(&mut self, block: BlockId, entry: BlockId) -> Result<SmallVec<[NodeId; 2]>> {
        let mut successors = SmallVec::<[NodeId; 2]>::new();
        let Some(&last) = self.code[self.flow.blocks[block].outline.code.clone()].last() else { return Ok(successors) };
        self.visit(last);
        let conditions = match last.op() {
            spv::Op::Branch => 0,
            spv::Op::BranchConditional | spv::Op::Switch => 1,
            _ => return Ok(successors),
        };
        for Id(label) in self.source.operands(last).filter_map(|operand| operand.id()).skip(conditions) {
            match self.block(label)? {
                target if target == entry => return Err(self.error("it branches to the function's first block")),
                target => successors.push((target.index() - entry.index()) as NodeId),
            }
        }
        successors.sort_unstable();
        successors.dedup();
        Ok(successors)
    }

    fn planned(&self, block: BlockId, nodes: impl Fn(&Plan, NodeId) -> &[NodeId]) -> Vec<BlockId> {
        let of = |it: &Structure| {
            nodes(&it.plan, self.flow.blocks[block].node).iter().map(|&node| it.blocks[node as usize]).collect()
        };
        self.flow.structure.as_ref().map(of).unwrap_or_default()
    }

    /// Leads an edge into a cycle with several entries to that cycle's dispatch header.
    pub(super) fn redirect(&self, target: BlockId, source: Source) -> (BlockId, Source) {
        let dispatcher =
            |it: &Structure| Some(it.blocks[it.plan.node(self.flow.blocks[target].node).dispatcher? as usize]);
        match (source, self.flow.structure.as_ref().and_then(dispatcher)) {
            (Source::Block(parent), Some(header)) => (header, Source::Redirected(parent, target)),
            _ => (target, source),
        }
    }

    /// The blocks that `block` chooses between, if it is a dispatch header.
    #[inline]
    pub(super) fn dispatched(&self, block: BlockId) -> Option<Vec<BlockId>> {
        (self.flow.blocks[block].function == Block::DISPATCH).then(|| self.planned(block, Plan::successors))
    }

    pub(super) fn enter_planned(&mut self, block: BlockId, source: Source) -> Result<Next> {
        if !self.flow.structure.as_ref().is_some_and(|it| it.plan.node(self.flow.blocks[block].node).is_header) {
            if !matches!(source, Source::Dispatch) {
                let values = self.phi_inputs(block, source)?;
                self.define_phis(block, &values)?;
            }
            return self.read_planned(block);
        }
        let hints = self.merge_of(block).map_or(Flags::NONE, Merge::hints);
        let followers = self.planned(block, |plan, node| &plan.node(node).loop_followers);
        self.before(&followers, &mut |reader, merge| reader.read_loop(block, source, (merge, block), hints))
    }

    /// Reads a block whose phis are defined.
    pub(super) fn read_planned(&mut self, block: BlockId) -> Result<Next> {
        let terminator = match self.dispatched(block) {
            Some(_) => None,
            None => Some(self.read_instructions(block)?),
        };
        let followers = self.planned(block, |plan, node| &plan.node(node).followers);
        self.before(&followers, &mut |reader, merge| match terminator {
            Some(terminator) => {
                reader.branch(block, terminator, merge.map(|block| Merge { block, hints: Flags::NONE }))
            }
            None => reader.dispatch(block, merge),
        })
    }

    /// Reads the construct that the first of `followers` comes after, within a `block` for each of the others.
    fn before(
        &mut self,
        followers: &[BlockId],
        read: &mut dyn FnMut(&mut Self, Option<BlockId>) -> Result<Next>,
    ) -> Result<Next> {
        let Some((&last, earlier @ [_, ..])) = followers.split_last() else {
            return read(self, followers.first().copied());
        };
        self.flags = Flags::NONE;
        let (inst, regions, results) = self.open_construct(Op::Block, &[], 1);
        let (role, outer) =
            (self.swap_role(last, Role::Break(results, inst)), self.open_region(regions.at(0), results)?);
        let next = self.before(earlier, read)?;
        self.follow(next)?;
        self.close_region(outer);
        self.swap_role(last, role);
        Ok(self.close_construct(results, Some(last)))
    }

    fn dispatch(&mut self, header: BlockId, merge: Option<BlockId>) -> Result<Next> {
        let selector = self.flow.structure.as_ref().map_or(Value::FALSE, |it| it.selector);
        let (entries, first) = (self.planned(header, Plan::successors), self.function.region_count());
        self.flags = Flags::NONE;
        let next = self.selection(Op::Switch, &[selector], &entries, merge, Source::Dispatch)?;
        for (place, entry) in entries.into_iter().enumerate() {
            let case = &mut self.function[Region::new(first + place)].case;
            (case.values, case.is_default) = (vec![entry.index() as u64], place == 0);
        }
        Ok(next)
    }

    /// What a dispatch header is given: which entry is meant, and then the phis of every entry.
    pub(super) fn dispatch_inputs(&mut self, entries: &[BlockId], source: Source) -> Result<Vec<Value>> {
        let mut values = vec![self.dispatch_input(None, source, self.flow.now)?];
        for &entry in entries {
            for phi in self.phis(entry) {
                self.select_phi(phi)?;
                values.push(self.dispatch_input(Some((entry, phi)), source, self.flow.now)?);
            }
        }
        Ok(values)
    }

    fn dispatch_input(&mut self, phi: Option<(BlockId, Instruction<'a>)>, source: Source, time: Time) -> Result<Value> {
        let ty = phi.map_or(Ok(Type::I32), |(_, phi)| self.typed_result(phi).map(|(_, ty)| ty.ty))?;
        match (source, phi) {
            (Source::Join(join), _) => {
                self.widen(join, ty, |reader, exit| reader.dispatch_input(phi, exit.source, exit.time))
            }
            (Source::Redirected(_, target), None) => Ok(self.module.pool.i32(target.index() as u32)),
            (Source::Redirected(parent, target), Some((entry, phi))) if entry == target => {
                self.phi_input(phi, Source::Block(parent), time)
            }
            _ => Ok(self.module.pool.undefined(ty)),
        }
    }

    pub(super) fn define_dispatched(&mut self, entries: &[BlockId], values: &[Value]) -> Result<()> {
        self.flow.structure.iter_mut().for_each(|structure| structure.selector = values[0]);
        entries.iter().try_fold(&values[1..], |values, &entry| {
            let (own, rest) = values.split_at(self.phis(entry).len());
            self.define_phis(entry, own).map(|()| rest)
        })?;
        Ok(())
    }
}
