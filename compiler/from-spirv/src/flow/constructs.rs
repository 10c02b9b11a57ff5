//! The walk over blocks: branches, selections and loops.

use std::ops::Range;

use opsmith_ir::{Attribute, Flags, Inst, MAX_NESTING, Op, Region, Regions, Value};
use opsmith_spirv::{self as spv, Id, Instruction, LoopControl, SelectionControl};

use super::{BlockId, JoinId, Outline, Place, Role, Scope, ScopeId, Source};
use crate::ids::Entry;
use crate::{Reader, Result};

/// Where the current region goes on, unless it has ended.
pub(super) type Next = Option<(BlockId, Source)>;

/// The block after a selection.
#[derive(Clone, Copy)]
pub(super) struct Merge {
    pub block: BlockId,
    pub hints: Flags,
}

impl Merge {
    /// What the control of an `OpSelectionMerge` or an `OpLoopMerge` asks for.
    pub(super) fn hints(merge: Instruction) -> Flags {
        let (selection, repeat) = (SelectionControl(merge.arg(1)), LoopControl(merge.arg(2)));
        let (flatten, keep) = match merge.op() {
            spv::Op::LoopMerge => (repeat.contains(LoopControl::Unroll), repeat.contains(LoopControl::DontUnroll)),
            _ => (selection.contains(SelectionControl::Flatten), selection.contains(SelectionControl::DontFlatten)),
        };
        match (flatten, keep) {
            (_, true) => Flags::KEEP,
            (true, _) => Flags::FLATTEN,
            _ => Flags::NONE,
        }
    }
}

impl<'a> Reader<'a> {
    pub(crate) fn function_body(&mut self, entry: BlockId) -> Result<()> {
        if self.is_kernel {
            self.plan_function(entry)?;
        }
        self.follow(Some((entry, Source::Start)))
    }

    /// Reads blocks until the current region ends.
    pub(super) fn follow(&mut self, mut next: Next) -> Result<()> {
        while let Some((block, source)) = next {
            let (block, source) = self.redirect(block, source);
            if self.flow.blocks[block].role != Role::Plain {
                return self.exit(block, source);
            }
            next = self.enter(block, source)?;
        }
        Ok(())
    }

    pub(super) fn enter(&mut self, block: BlockId, source: Source) -> Result<Next> {
        if std::mem::replace(&mut self.flow.blocks[block].is_read, true) {
            return Err(self.error("control flow is not structured: two paths meet at a block that no merge names"));
        }
        if self.is_kernel {
            return self.enter_planned(block, source);
        }
        match self.merge_of(block).filter(|merge| merge.op() == spv::Op::LoopMerge) {
            Some(merge) => {
                self.visit(merge);
                let targets = (Some(self.block(merge.arg(0))?), self.block(merge.arg(1))?);
                self.read_loop(block, source, targets, Merge::hints(merge))
            }
            None => {
                let Outline { code, phis_end, .. } = &self.flow.blocks[block].outline;
                if *phis_end > code.start {
                    let values = self.phi_inputs(block, source)?;
                    self.define_phis(block, &values)?;
                }
                self.read_block(block)
            }
        }
    }

    /// Finds the parts of the block that has this code.
    pub(crate) fn outline(&self, code: Range<usize>) -> Outline {
        let is_line = |place: usize| matches!(self.code[place].op(), spv::Op::Line | spv::Op::NoLine);
        let is_phi = |&place: &usize| self.code[place].op() == spv::Op::Phi;
        let is_among_phis =
            |place: &usize| is_phi(place) || is_line(*place) || self.is_debug_information(self.code[*place]);
        let phis_end = code.clone().take_while(is_among_phis).filter(is_phi).last().map_or(code.start, |last| last + 1);
        let merge = code.clone().rev().skip(1).find(|&place| !is_line(place));
        let merge =
            merge.filter(|&place| matches!(self.code[place].op(), spv::Op::LoopMerge | spv::Op::SelectionMerge));
        Outline { code, phis_end, merge }
    }

    pub(super) fn merge_of(&self, block: BlockId) -> Option<Instruction<'a>> {
        self.flow.blocks[block].outline.merge.map(|place| self.code[place])
    }

    pub(super) fn block(&self, id: u32) -> Result<BlockId> {
        match *self.ids.get(Id(id)) {
            Entry::Block(block) if self.flow.blocks[block].function == self.flow.function => Ok(block),
            _ => Err(self.error(format_args!("%{id} is not a block of this function"))),
        }
    }

    /// Reads all of a block but its phis and its terminator, which it gives.
    #[inline(never)]
    pub(super) fn read_instructions(&mut self, block: BlockId) -> Result<Instruction<'a>> {
        let Outline { mut code, phis_end, merge } = self.flow.blocks[block].outline.clone();
        self.function[self.flow.region].insts.reserve(code.len() + 1);
        let last = code.next_back().ok_or_else(|| self.error("it leads to a block with no terminator"))?;
        self.line = None;
        for place in code {
            let inst = self.code[place];
            if !(place < phis_end && inst.op() == spv::Op::Phi || Some(place) == merge) {
                self.instruction(inst)?;
            }
        }
        self.visit(self.code[last]);
        Ok(self.code[last])
    }

    fn read_block(&mut self, block: BlockId) -> Result<Next> {
        let merge = self.merge_of(block);
        let terminator = self.read_instructions(block)?;
        let selection = merge.filter(|merge| merge.op() == spv::Op::SelectionMerge);
        let merge = selection.map(|merge| Ok(Merge { block: self.block(merge.arg(0))?, hints: Merge::hints(merge) }));
        self.branch(block, terminator, merge.transpose()?)
    }

    pub(super) fn branch(
        &mut self,
        block: BlockId,
        terminator: Instruction<'a>,
        selection: Option<Merge>,
    ) -> Result<Next> {
        self.flags = selection.map_or(Flags::NONE, |merge| merge.hints);
        let selection = selection.map(|merge| merge.block);
        match terminator.op() {
            spv::Op::Branch => Ok(Some((self.block(terminator.arg(0))?, Source::Block(block)))),
            spv::Op::BranchConditional => self.conditional(block, terminator, selection),
            spv::Op::Switch => self.switch(block, terminator, selection),
            _ => self.leave_function(terminator).map(|()| None),
        }
    }

    #[inline(never)]
    fn leave_function(&mut self, terminator: Instruction<'a>) -> Result<()> {
        let (op, operands) = match terminator.op() {
            spv::Op::Return | spv::Op::ReturnValue => (Op::Return, self.values(terminator.args())?),
            spv::Op::Kill => (Op::Kill, Default::default()),
            spv::Op::Unreachable => (Op::Unreachable, Default::default()),
            op if op.is_terminator() => return self.carry(Op::OpaqueTerminator, terminator),
            _ => return Err(self.error("it ends a block, but is not a terminator")),
        };
        self.append(op, Attribute::None, &operands);
        Ok(())
    }

    /// Ends the current region with a branch to a block that has a role.
    #[inline(never)]
    fn exit(&mut self, target: BlockId, source: Source) -> Result<()> {
        self.flags = Flags::NONE;
        let (role, scope) = (self.flow.blocks[target].role, self.flow.scopes[self.flow.scope]);
        match role {
            Role::Break(join, construct) | Role::Continue(join, construct) => {
                let inst = match role {
                    _ if scope.yields_to == Some(join) => self.append(Op::Yield, Attribute::None, &[]),
                    Role::Break(..) => self.append(Op::Break, Attribute::Target(construct), &[]),
                    _ => self.append(Op::Continue, Attribute::Target(construct), &[]),
                };
                let exit = self.flow.exit(inst, source);
                self.flow.joins[join].exits.push(exit);
            }
            Role::BackEdge(continuing) if continuing == self.flow.scope => {
                let values = self.phi_inputs(target, source)?;
                self.append(Op::Yield, Attribute::None, &values);
            }
            Role::Case(switch, place) if scope.results == Some(switch) => {
                let inst = self.append(Op::Fallthrough, Attribute::None, &[]);
                let exit = self.flow.exit(inst, source);
                self.flow.fallthroughs.push((place, exit));
            }
            _ => return Err(self.error("it branches to a loop's header or a switch's case from a nested construct")),
        }
        Ok(())
    }

    /// Appends a construct, and gives the join of its results.
    pub(super) fn open_construct(&mut self, op: Op, operands: &[Value], count: usize) -> (Inst, Regions, JoinId) {
        let regions = self.function.create_regions(count);
        let inst = self.append(op, Attribute::Regions(regions), operands);
        (inst, regions, self.flow.add_join(Place::Results(inst), self.flow.scope))
    }

    /// Goes on after a construct, at `merge` if anything gets there.
    pub(super) fn close_construct(&mut self, results: JoinId, merge: Option<BlockId>) -> Next {
        if self.flow.reach_join(results) {
            return merge.map(|merge| (merge, Source::Join(results)));
        }
        self.flags = Flags::NONE;
        self.append(Op::Unreachable, Attribute::None, &[]);
        None
    }

    /// Starts to fill a region of the construct with these results. Gives the scope to come back to.
    pub(super) fn open_region(&mut self, region: Region, results: JoinId) -> Result<ScopeId> {
        self.flow.depth += 1;
        if self.flow.depth > MAX_NESTING {
            return Err(self.error(format_args!("constructs nest over {MAX_NESTING} deep")));
        }
        let scope = Scope { region, results: Some(results), yields_to: Some(results), ..Scope::OUTERMOST };
        self.flow.region = region;
        Ok(std::mem::replace(&mut self.flow.scope, self.flow.scopes.push(scope)))
    }

    pub(super) fn close_region(&mut self, outer: ScopeId) {
        self.flow.close_scope();
        self.flow.depth -= 1;
        (self.flow.scope, self.flow.region) = (outer, self.flow.scopes[outer].region);
    }

    pub(super) fn swap_role(&mut self, block: BlockId, role: Role) -> Role {
        std::mem::replace(&mut self.flow.blocks[block].role, role)
    }

    fn conditional(&mut self, block: BlockId, branch: Instruction, merge: Option<BlockId>) -> Result<Next> {
        let condition = self.value(branch.arg(0))?;
        let (targets, source) = ([self.block(branch.arg(1))?, self.block(branch.arg(2))?], Source::Block(block));
        let roles = targets.map(|target| self.flow.blocks[target].role);
        let merge = match (merge, roles) {
            (Some(_), _) => merge,
            _ if targets[0] == targets[1] => return Ok(Some((targets[0], source))),
            (_, [_, Role::Break(..)]) => return self.guard(condition, targets, 1, source),
            (_, [Role::Break(..) | Role::Continue(..), _]) => return self.guard(condition, targets, 0, source),
            (_, [_, Role::Continue(..)]) => return self.guard(condition, targets, 1, source),
            // A fallthrough must end its case, so the block that it goes to serves as the merge.
            _ => targets.into_iter().find(|&target| self.flow.blocks[target].role != Role::Plain),
        };
        let (op, operands, targets) = match targets[0] == targets[1] {
            true => (Op::Block, &[][..], &targets[..1]),
            false => (Op::If, &[condition][..], &targets[..]),
        };
        self.selection(op, operands, targets, merge, source)
    }

    /// Reads a construct with a region for each target.
    pub(super) fn selection(
        &mut self,
        op: Op,
        operands: &[Value],
        targets: &[BlockId],
        merge: Option<BlockId>,
        source: Source,
    ) -> Result<Next> {
        let (inst, regions, results) = self.open_construct(op, operands, targets.len());
        let outer_role = merge.map(|merge| (merge, self.swap_role(merge, Role::Break(results, inst))));
        for (region, &target) in regions.iter().zip(targets) {
            let outer = self.open_region(region, results)?;
            self.follow(Some((target, source)))?;
            self.close_region(outer);
        }
        outer_role.map(|(merge, role)| self.swap_role(merge, role));
        Ok(self.close_construct(results, merge))
    }

    /// A branch with no merge, one side of which leaves: the other side goes on after an `if`, not within it.
    #[inline(never)]
    fn guard(&mut self, condition: Value, targets: [BlockId; 2], leaving: usize, source: Source) -> Result<Next> {
        let (_, regions, results) = self.open_construct(Op::If, &[condition], 2);
        for (side, region) in regions.iter().enumerate() {
            let outer = self.open_region(region, results)?;
            if side == leaving {
                self.exit(targets[side], source)?;
            } else {
                self.append(Op::Yield, Attribute::None, &[]);
            }
            self.close_region(outer);
        }
        Ok(Some((targets[1 - leaving], source)))
    }

    /// Reads a loop with this merge block and continue target.
    pub(super) fn read_loop(
        &mut self,
        header: BlockId,
        source: Source,
        (merge, continue_target): (Option<BlockId>, BlockId),
        hints: Flags,
    ) -> Result<Next> {
        let (inst, regions, results) = self.open_loop(header, source, hints)?;
        let continuing = self.flow.add_join(Place::Parameters(regions.at(1)), self.flow.scope);
        let merge_role = merge.map(|merge| (merge, self.swap_role(merge, Role::Break(results, inst))));
        let continue_role = self.swap_role(continue_target, Role::Continue(continuing, inst));

        let outer = self.open_region(regions.at(0), results)?;
        let body = &mut self.flow.scopes[self.flow.scope];
        (body.continuing, body.yields_to) = (Some(continuing), Some(continuing));
        let parameters = self.function.parameters(regions.at(0)).to_vec();
        self.define_phis(header, &parameters)?;
        let next = if self.is_kernel { self.read_planned(header) } else { self.read_block(header) }?;
        self.follow(next)?;
        self.close_region(outer);
        self.swap_role(continue_target, continue_role);

        self.open_region(regions.at(1), results)?;
        self.flow.scopes[self.flow.scope].yields_to = None;
        let header_role = self.swap_role(header, Role::BackEdge(self.flow.scope));
        let next = self.close_construct(continuing, Some(continue_target));
        self.follow(next)?;
        self.close_region(outer);
        self.swap_role(header, header_role);
        merge_role.map(|(merge, role)| self.swap_role(merge, role));
        Ok(self.close_construct(results, merge))
    }

    #[inline(never)]
    fn open_loop(&mut self, header: BlockId, source: Source, hints: Flags) -> Result<(Inst, Regions, JoinId)> {
        let arguments = self.phi_inputs(header, source)?;
        self.flags = hints;
        let (inst, regions, results) = self.open_construct(Op::Loop, &arguments, 2);
        for argument in arguments {
            self.function.add_parameter(regions.at(0), self.type_of(argument));
        }
        Ok((inst, regions, results))
    }
}
