//! Blocks and branches as regions, by the [`Plan`](opsmith_ir::structure::Plan).
//!
//! Throughout, `next` is the node that is reached by running off the end of the current region.

use opsmith_ir::{Attribute, Case, Flags, MAX_NESTING, Op, Type, Value};
use opsmith_library::Lanes;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::body::{Values, Walk};
use super::scopes::ConstructId;
use super::{Body, Item};
use crate::Result;
use crate::syntax::{self, BlockId, Kind, Metadata, Operand};
use opsmith_ir::structure::NodeId;

/// Past this depth an `if` gives up one arm to the region around it, so that a long chain of early exits stays flat.
const NESTING_WORTH_KEEPING: usize = 24;

#[derive(Clone, Copy)]
pub(super) enum Label {
    Break(ConstructId),
    Continue(ConstructId),
}

/// A way into a node, with the values of its phis.
struct Edge {
    to: NodeId,
    arguments: Values,
}

/// Where the current region goes on, unless it has ended.
type Step = Result<Option<Edge>>;

struct Choice {
    /// A boolean chooses between two arms, and an integer by their cases.
    selector: Value,
    arms: Vec<(Edge, Case)>,
}

impl<'a> Body<'_, 'a> {
    /// Fills the rest of the current region with a function whose parameters have been defined.
    pub(super) fn blocks(&mut self, walk: Walk<'_, 'a>) -> Result<()> {
        self.follow(walk, Some(Edge { to: 0, arguments: Values::new() }), None)
    }

    fn follow(&mut self, walk: Walk<'_, 'a>, mut step: Option<Edge>, next: Option<NodeId>) -> Result<()> {
        while let Some(edge) = step {
            let node = walk.outline.plan.node(edge.to);
            step = match node.is_header {
                true => {
                    self.before(walk, &node.loop_followers, next, edge.to, |body, exit| body.repeat(walk, &edge, exit))?
                }
                false => self.node(walk, edge.to, &edge.arguments, next)?,
            };
        }
        Ok(())
    }

    fn node(&mut self, walk: Walk<'_, 'a>, id: NodeId, arguments: &[Value], next: Option<NodeId>) -> Step {
        self.frame.block = id;
        if id as usize >= walk.source.blocks.len() {
            let choice = self.dispatch(walk, id, arguments);
            return self.choose(walk, id, choice, next);
        }
        let insts = walk.source.insts(id);
        for (local, argument) in insts.iter().filter_map(|phi| phi.result).zip(arguments) {
            self.define(local, Item::Value(*argument));
        }
        for inst in &insts[arguments.len()..insts.len() - 1] {
            self.instruction(walk, inst)?;
        }
        let terminator = walk.source.terminator(id);
        self.cx.position = terminator.position;
        let operands = self.cx.source.operands(terminator);
        match terminator.kind {
            Kind::Return => self.leave_function(walk, operands.first().copied()),
            Kind::Unreachable => Ok(self.end(Op::Unreachable)),
            _ => {
                let mut choice = self.choice(walk, id, operands)?;
                match choice.arms.len() {
                    1 => choice.arms.pop().map_or(Ok(None), |(edge, _)| self.take(edge, next)),
                    _ => self.choose(walk, id, choice, next),
                }
            }
        }
    }

    fn end(&mut self, op: Op) -> Option<Edge> {
        self.build().inst(op, Attribute::None, &[]);
        None
    }

    fn leave_function(&mut self, walk: Walk<'_, 'a>, result: Option<Operand>) -> Step {
        let results = Values::from_iter(result.map(|result| self.exact(Some(walk), result)).transpose()?);
        match self.frame.exit {
            Some(exit) => {
                self.leave(exit, self.function.regions(self.scopes.inst(exit)).at(0) == self.region, &results)
            }
            None => _ = self.build().inst(Op::Return, Attribute::None, &results),
        }
        Ok(None)
    }

    fn leave(&mut self, construct: ConstructId, is_at_end: bool, results: &[Value]) {
        let target = Attribute::Target(self.scopes.inst(construct));
        let (op, attribute) = if is_at_end { (Op::Yield, Attribute::None) } else { (Op::Break, target) };
        let exit = self.build().inst(op, attribute, results);
        self.scopes.add_exit(construct, exit);
    }

    /// Whether a branch from the current node to `to` leaves a region, rather than being followed by `to`.
    fn is_exit(&self, to: NodeId) -> bool {
        self.frame.labels[to as usize].is_some()
    }

    fn take(&mut self, edge: Edge, next: Option<NodeId>) -> Step {
        let is_at_end = next == Some(edge.to);
        match self.frame.labels[edge.to as usize] {
            None => return Ok(Some(edge)),
            Some(Label::Break(construct)) => self.leave(construct, is_at_end, &edge.arguments),
            Some(Label::Continue(_)) if is_at_end => _ = self.build().inst(Op::Yield, Attribute::None, &edge.arguments),
            Some(Label::Continue(construct)) => {
                let target = Attribute::Target(self.scopes.inst(construct));
                self.build().inst(Op::Continue, target, &edge.arguments);
            }
        }
        Ok(None)
    }

    /// The arms of a branch or a switch, one for each block that it may go to.
    fn choice(&mut self, walk: Walk<'_, 'a>, from: BlockId, operands: &[Operand]) -> Result<Choice> {
        let mut choice = Choice { selector: Value::TRUE, arms: Vec::with_capacity(2) };
        if operands.len() > 1 {
            choice.selector = self.item_value(Some(walk), operands[0])?;
        }
        let is_switch = matches!(walk.source.terminator(from).kind, Kind::Switch);
        if is_switch && self.type_of(choice.selector) == Type::BOOL {
            choice.selector = self.build().resize(Op::Zext, choice.selector, Type::I32);
        }
        let mask = u64::MAX.unbounded_shr(64 - self.cx.source.types.bits(operands[0].ty).min(64));
        let mut places = FxHashMap::default();
        for (index, to) in
            operands.iter().enumerate().filter_map(|(index, operand)| Some((index, operand.value.block()?)))
        {
            let place = match is_switch {
                true => *places.entry(to).or_insert(choice.arms.len()),
                false if index == 2 && operands[1].value == operands[2].value => 0,
                false => choice.arms.len(),
            };
            if place == choice.arms.len() {
                choice.arms.push((self.edge(walk, from, to)?, Case { values: Vec::new(), is_default: index == 1 }));
            }
            if is_switch && index > 1 {
                let value =
                    operands[index - 1].value.integer().ok_or_else(|| self.cx.error("a case must be an integer"))?;
                choice.arms[place].1.values.push(value & mask);
            }
        }
        Ok(choice)
    }

    fn edge(&mut self, walk: Walk<'_, 'a>, from: BlockId, to: BlockId) -> Result<Edge> {
        let (position, mut arguments) = (self.cx.position, Values::new());
        for phi in walk.source.phis(to) {
            self.cx.position = phi.position;
            let pairs = self.cx.source.operands(phi).as_chunks::<2>().0;
            let Ok(place) = pairs.binary_search_by_key(&Some(from), |[_, label]| label.value.block()) else {
                return Err(self.cx.error("this phi lacks a value for one of the branches to its block"));
            };
            arguments.push(self.exact(Some(walk), pairs[place][0])?);
        }
        self.cx.position = position;
        let Some(dispatcher) = walk.outline.plan.node(to).dispatcher else { return Ok(Edge { to, arguments }) };
        let mut all = Values::from_elem(Value::FALSE, 1);
        for (index, &entry) in walk.outline.plan.successors(dispatcher).iter().enumerate() {
            if entry == to {
                all[0] = self.cx.ir.pool.i32(index as u32);
                all.extend_from_slice(&arguments);
            } else {
                all.extend(self.parameter_types(walk, entry)?.into_iter().map(|ty| self.cx.ir.pool.undefined(ty)));
            }
        }
        Ok(Edge { to: dispatcher, arguments: all })
    }

    /// A dispatch header takes the number of an entry, and then the phis of each.
    fn parameter_types(&mut self, walk: Walk<'_, 'a>, id: NodeId) -> Result<SmallVec<[Type; 4]>> {
        if (id as usize) < walk.source.blocks.len() {
            return walk.source.phis(id).iter().map(|phi| self.cx.ty(phi.ty)).collect();
        }
        let mut types = SmallVec::from_elem(Type::I32, 1);
        for &entry in walk.outline.plan.successors(id) {
            types.extend(self.parameter_types(walk, entry)?);
        }
        Ok(types)
    }

    fn dispatch(&mut self, walk: Walk<'_, 'a>, id: NodeId, arguments: &[Value]) -> Choice {
        let (mut selector, mut rest) = (arguments[0], &arguments[1..]);
        let arm = |(index, &to): (usize, &NodeId)| {
            let own;
            (own, rest) = rest.split_at(walk.source.phis(to).len());
            (Edge { to, arguments: own.into() }, Case { values: vec![index as u64], is_default: index == 0 })
        };
        let arms: Vec<_> = walk.outline.plan.successors(id).iter().enumerate().map(arm).collect();
        if arms.len() == 2 {
            selector = self.build().apply_with(Op::Ieq, selector, 0);
        }
        Choice { selector, arms }
    }

    fn choose(&mut self, walk: Walk<'_, 'a>, id: NodeId, mut choice: Choice, next: Option<NodeId>) -> Step {
        let plan = &walk.outline.plan;
        let followers = &plan.node(id).followers;
        let is_if = self.type_of(choice.selector) == Type::BOOL;
        if is_if && followers.is_empty() {
            // An arm that runs off the end, or else the larger one, need not be nested.
            let [first, second] = [0, 1].map(|arm| match choice.arms[arm].0.to {
                to if self.is_exit(to) => (next == Some(to), 0),
                to => (next.is_some_and(|next| plan.leads_to(to, next)), plan.weight(to)),
            });
            if !(first.0 && second.0) || self.depth > NESTING_WORTH_KEEPING {
                let is_first_flat =
                    if self.depth > NESTING_WORTH_KEEPING { first.1 > second.1 } else { first > second };
                let flat = choice.arms.remove(usize::from(!is_first_flat)).0;
                let construct = self.open(walk, Op::If, &[choice.selector], 2, None)?;
                for place in 0..2 {
                    let nested = if is_first_flat == (place == 1) { choice.arms.pop() } else { None };
                    self.enter(construct, place)?;
                    match nested {
                        Some((edge, _)) => self.arm(walk, edge, None)?,
                        None => self.leave(construct, true, &[]),
                    }
                    self.close();
                }
                return self.take(flat, next);
            }
        }
        self.before(walk, followers, next, id, |body, exit| {
            let op = if is_if { Op::If } else { Op::Switch };
            let construct = body.open(walk, op, &[choice.selector], choice.arms.len(), exit)?;
            for (place, (edge, case)) in choice.arms.into_iter().enumerate() {
                body.enter(construct, place)?;
                if !is_if {
                    body.function[body.region].case = case;
                }
                body.arm(walk, edge, exit)?;
                body.close();
            }
            Ok(construct)
        })
    }

    fn arm(&mut self, walk: Walk<'_, 'a>, edge: Edge, next: Option<NodeId>) -> Result<()> {
        let step = self.take(edge, next)?;
        self.follow(walk, step, next)
    }

    /// Makes the construct of the node `id`, inside a block for each follower but the first. `make` is told which node
    /// comes right after the construct: the first follower, or else `next` if the node's branches lead there.
    fn before(
        &mut self,
        walk: Walk<'_, 'a>,
        followers: &[NodeId],
        next: Option<NodeId>,
        id: NodeId,
        make: impl FnOnce(&mut Self, Option<NodeId>) -> Result<ConstructId>,
    ) -> Step {
        let results = |body: &Self, construct, to| Edge {
            to,
            arguments: body.function.results(body.scopes.inst(construct)).into(),
        };
        let Some((&first, later)) = followers.split_first() else {
            let Some(next) = next.filter(|next| walk.outline.plan.leads_to(id, *next)) else {
                make(self, None)?;
                return Ok(self.end(Op::Unreachable));
            };
            let label = self.frame.labels[next as usize];
            let construct = make(self, Some(next))?;
            self.frame.labels[next as usize] = label;
            return self.take(results(self, construct, next), Some(next));
        };
        let mut blocks = Vec::with_capacity(later.len());
        for &follower in later.iter().rev() {
            let block = self.open(walk, Op::Block, &[], 1, Some(follower))?;
            self.enter(block, 0)?;
            blocks.push((block, follower));
        }
        let construct = make(self, Some(first))?;
        let mut edge = results(self, construct, first);
        for (block, follower) in blocks.into_iter().rev() {
            self.follow(walk, Some(edge), Some(follower))?;
            self.close();
            edge = results(self, block, follower);
        }
        Ok(Some(edge))
    }

    fn repeat(&mut self, walk: Walk<'_, 'a>, entry: &Edge, exit: Option<NodeId>) -> Result<ConstructId> {
        let construct = self.open(walk, Op::Loop, &entry.arguments, 2, exit)?;
        self.function[self.scopes.inst(construct)].flags = self.loop_hints(walk, entry.to);
        self.frame.labels[entry.to as usize] = Some(Label::Continue(construct));
        let types = self.parameter_types(walk, entry.to)?;
        for place in 0..2 {
            self.enter(construct, place)?;
            let parameters: Values = types.iter().map(|ty| self.function.add_parameter(self.region, *ty)).collect();
            if place == 0 {
                let step = self.node(walk, entry.to, &parameters, Some(entry.to))?;
                self.follow(walk, step, Some(entry.to))?;
            } else {
                self.build().inst(Op::Yield, Attribute::None, &parameters);
            }
            self.close();
        }
        Ok(construct)
    }

    fn loop_hints(&self, walk: Walk<'_, 'a>, header: NodeId) -> Flags {
        let module = self.cx.source;
        let latches = walk
            .outline
            .plan
            .node(header)
            .predecessors
            .iter()
            .filter(|from| walk.outline.plan.dominates(header, **from));
        let node = |latch: &NodeId| match walk.source.terminator(*latch).kind {
            syntax::Kind::Branch { hints } => module.metadata.get(&hints?),
            _ => None,
        };
        let hints = latches.filter(|latch| (**latch as usize) < walk.source.blocks.len()).filter_map(node).flatten();
        let flag = |hint| match module.tuple(hint).first().and_then(Metadata::text)? {
            "llvm.loop.unroll.full" | "llvm.loop.unroll.enable" => Some(Flags::FLATTEN),
            "llvm.loop.unroll.disable" => Some(Flags::KEEP),
            _ => None,
        };
        hints.filter_map(flag).next().unwrap_or_default()
    }

    /// Starts a construct. If a node comes after it, its results are that node's phis.
    fn open(
        &mut self,
        walk: Walk<'_, 'a>,
        op: Op,
        operands: &[Value],
        regions: usize,
        exit: Option<NodeId>,
    ) -> Result<ConstructId> {
        let types = exit.map(|exit| self.parameter_types(walk, exit)).transpose()?;
        let construct = self.construct(op, operands, regions, &types.unwrap_or_default());
        if let Some(exit) = exit {
            self.frame.labels[exit as usize] = Some(Label::Break(construct));
        }
        Ok(construct)
    }

    pub(super) fn construct(&mut self, op: Op, operands: &[Value], regions: usize, results: &[Type]) -> ConstructId {
        let inst = self.build().construct(op, operands, regions).0;
        for ty in results {
            self.function.add_result(inst, *ty);
        }
        self.scopes.add(&self.function, inst, self.region)
    }

    pub(super) fn enter(&mut self, construct: ConstructId, place: usize) -> Result<()> {
        self.region = self.function.regions(self.scopes.inst(construct)).at(place);
        self.descend()
    }

    pub(super) fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth < MAX_NESTING {
            Ok(())
        } else {
            Err(self.cx.error(format_args!("control flow nests over {MAX_NESTING} deep")))
        }
    }

    pub(super) fn close(&mut self) {
        self.region = self.scopes.close(&self.function, self.region);
        self.depth -= 1;
    }
}
