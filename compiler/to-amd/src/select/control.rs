//! Control flow: regions to blocks, branches and EXEC masks.
//!
//! EXEC is never empty at the start of code that could mind: wherever lanes may have run out, the wave branches to the
//! innermost place at which others wait. docs/amd-back-end.md shows the sequences.

use opsmith_ir::{self as ir, Key, Op, Region, Type, Value};
use opsmith_isa::{Opcode, Role, Special};
use smallvec::SmallVec;

use super::{Selector, Term, Word};
use crate::divergence::{Depth, Label, ordered_arms, yields};
use crate::machine::{Block, BlockId, Exit, File, Kind, Operand, Place, Test, Tuple};
use crate::rules;

/// The registers that receive the values carried to one place.
type Receivers = SmallVec<[Tuple; 4]>;

/// A label that encloses the code being selected.
struct Open {
    label: Label,
    block: BlockId,
    /// Where the wave goes to run the lanes that wait for this construct.
    resume: BlockId,
    /// None if only the last `yield` comes here, and its operands can simply be the results.
    receivers: Option<Receivers>,
    lanes: Lanes,
}

/// How the lanes that come to a label are found again.
#[derive(Clone, Copy)]
enum Lanes {
    /// They come together.
    Together,
    /// They are all that entered the construct.
    Entered(Tuple),
    /// Each exit adds its lanes to this mask.
    Collected(Tuple),
}

/// Until the function is complete, a [`BlockId`] is a name that is later given a place.
#[derive(Default)]
pub(super) struct Flow {
    open: Vec<Open>,
    places: Vec<BlockId>,
    pub(super) depth: u16,
}

/// Blocks.
impl Selector<'_> {
    pub(super) fn name_block(&mut self) -> BlockId {
        self.flow.places.push(BlockId(0));
        BlockId::new(self.flow.places.len() - 1)
    }

    /// Ends the current block, and begins the one called `next`.
    pub(super) fn cut(&mut self, exit: Exit, lane_successors: &[BlockId], next: BlockId) {
        // A copy of the exact size saves each block from growing its own list.
        let insts = self.insts.to_vec();
        self.insts.clear();
        self.code.blocks.push(Block { insts, exit, lane_successors: lane_successors.into(), depth: self.flow.depth });
        self.flow.places[next.index()] = BlockId::new(self.code.blocks.len());
        self.memos.clear();
        self.in_scc = None;
    }

    /// Ends the current block, from which the lanes that `exit` does not take go on to a new one.
    pub(super) fn cut_and_go_on(&mut self, exit: Exit, taken: Option<BlockId>) {
        let next = self.name_block();
        self.cut(exit, &taken.into_iter().chain([next]).collect::<SmallVec<[_; 2]>>(), next);
    }

    pub(super) fn branch_on_flag(&mut self, truth: Term, test: Test, target: BlockId) {
        let flag = self.in_flag(truth);
        self.push(Kind::Mention, &[Operand::read(Role::Src0, flag)]);
        self.cut_and_go_on(Exit::Branch(test, target), Some(target));
    }

    pub(super) fn whole_function(&mut self) {
        // The first block is left for the prologue.
        self.cut_and_go_on(Exit::Next, None);
        self.enter_kernel();
        self.enter(Label::End, true);
        self.region_and_label(ir::Function::BODY);
        self.cut_and_go_on(Exit::End, None);
        self.code.blocks.values_mut().last_mut().into_iter().for_each(|last| last.lane_successors.clear());
        for Block { exit, lane_successors, .. } in self.code.blocks.values_mut() {
            exit.target_mut()
                .into_iter()
                .chain(lane_successors)
                .for_each(|name| *name = self.flow.places[name.index()]);
        }
    }
}

/// Masks.
impl Selector<'_> {
    pub(super) fn exec_place(&self) -> Place {
        Special::exec(self.target.wave).into()
    }

    pub(super) fn mask_place(&mut self, truth: Term) -> Place {
        let mask = self.lanes(truth);
        self.in_file(&mask.words(), File::Scalar).into()
    }

    pub(super) fn mask_op(&mut self, [narrow, wide]: [Opcode; 2], to: Place, sources: &[Place]) {
        let sources =
            [Role::Src0, Role::Src1].into_iter().zip(sources).map(|(role, &place)| Operand::read(role, place));
        let operands: SmallVec<[_; 3]> = sources.chain([Operand::write(Role::Sdst, to)]).collect();
        self.push(Kind::Machine(self.for_mask(narrow, wide)), &operands);
    }

    pub(super) fn new_mask(&mut self, opcodes: [Opcode; 2], sources: &[Place]) -> Tuple {
        let mask = self.fresh(File::Scalar, self.mask_len());
        self.mask_op(opcodes, mask.into(), sources);
        mask
    }

    pub(super) fn set_exec(&mut self, opcodes: [Opcode; 2], sources: &[Place]) {
        self.mask_op(opcodes, self.exec_place(), sources);
    }
}

pub(super) const MOVE: [Opcode; 2] = [Opcode::SMovB32, Opcode::SMovB64];
pub(super) const AND: [Opcode; 2] = [Opcode::SAndB32, Opcode::SAndB64];
pub(super) const AND_NOT: [Opcode; 2] = [Opcode::SAndn2B32, Opcode::SAndn2B64];
const OR: [Opcode; 2] = [Opcode::SOrB32, Opcode::SOrB64];
const NARROW_EXEC: [Opcode; 2] = [Opcode::SAndSaveexecB32, Opcode::SAndSaveexecB64];

/// Values that cross edges.
impl Selector<'_> {
    fn receivers(&mut self, values: &[Value], is_split: bool) -> Receivers {
        let receiver = |&value: &Value| match self.type_of(value) {
            // Lanes that come at different times cannot each write their bit of a mask.
            Type::BOOL if is_split => self.fresh(File::Vector, 1),
            ty => {
                let is_vector = ty != Type::BOOL && (ty.is_float() || self.divergence.is_divergent(value));
                self.fresh(if is_vector { File::Vector } else { File::Scalar }, self.len_of(ty).max(1))
            }
        };
        values.iter().map(receiver).collect()
    }

    /// Copies `values` into `receivers`, as if all at once.
    fn send(&mut self, values: &[Value], receivers: &[Tuple]) {
        let range = receivers.first().zip(receivers.last()).map(|(first, last)| first.first..last.at(last.len));
        let mut copies = SmallVec::<[_; 8]>::new();
        for (&value, &receiver) in values.iter().zip(receivers) {
            let term = self.value(value);
            let term = match (term.ty, self.code.file(receiver), term.bits()) {
                (Type::BOOL, File::Vector, Some(mask)) => Term::int(mask as u32 & 1),
                (Type::BOOL, File::Vector, None) => rules::emit_from_truth(self, term),
                (Type::BOOL, ..) => self.lanes(term),
                _ => self.plain(term),
            };
            for (to, from) in receiver.iter().zip(term.words()).filter(|&(to, from)| from != Word::Reg(to)) {
                let is_overwritten =
                    matches!(from, Word::Reg(vreg) if range.as_ref().is_some_and(|range| range.contains(&vreg)));
                copies.push((
                    to,
                    if is_overwritten { Word::Reg(self.copied(&[from], self.code.file(to)).first) } else { from },
                ));
            }
        }
        copies.into_iter().for_each(|(to, from)| self.copy(to, from));
    }

    fn receive(&mut self, values: &[Value], receivers: &[Tuple]) {
        for (&value, &receiver) in values.iter().zip(receivers) {
            let term = Term::of(receiver, self.type_of(value));
            let is_spread_truth = term.ty == Type::BOOL && self.is_vector(term);
            self.terms[value] = if is_spread_truth { rules::emit_to_truth(self, term) } else { term };
        }
    }

    /// Sends the operands of `exit` to the label at `depth`.
    fn send_to(&mut self, exit: ir::Inst, depth: Depth) {
        let (function, open) = (self.function, &self.flow.open[depth]);
        match open.receivers.clone() {
            Some(receivers) => self.send(function.operands(exit), &receivers),
            None => {
                for (&value, &operand) in open.label.receivers(function).iter().zip(function.operands(exit)) {
                    self.terms[value] = self.value(operand);
                }
            }
        }
    }
}

/// Constructs.
impl Selector<'_> {
    /// Opens `label`. It `is_joined` if more than the last `yield` may come to it.
    fn enter_with(&mut self, label: Label, is_joined: bool, lanes: Lanes) {
        let is_split = self.divergence.meeting(label).is_split;
        let receivers = is_joined.then(|| self.receivers(label.receivers(self.function), is_split));
        let block = self.name_block();
        self.flow.open.push(Open { label, block, resume: block, receivers, lanes });
    }

    fn enter(&mut self, label: Label, is_joined: bool) {
        let meeting = self.divergence.meeting(label);
        let lanes = match (meeting.is_split, meeting.leaks) {
            (false, _) => Lanes::Together,
            (true, false) => Lanes::Entered(self.new_mask(MOVE, &[self.exec_place()])),
            (true, true) => Lanes::Collected(self.new_mask(MOVE, &[0.into()])),
        };
        self.enter_with(label, is_joined, lanes);
    }

    /// Closes the innermost label, whose block has just begun.
    fn leave(&mut self) {
        let Some(Open { label, receivers, lanes, .. }) = self.flow.open.pop() else { return };
        if let Lanes::Entered(mask) | Lanes::Collected(mask) = lanes {
            self.set_exec(MOVE, &[mask.into()]);
        }
        if let Lanes::Collected(_) = lanes {
            self.resume_if_empty(label, None);
        }
        self.receive(label.receivers(self.function), receivers.as_deref().unwrap_or_default());
    }

    fn resume_if_empty(&mut self, label: Label, taken: Option<BlockId>) {
        let resume = self.flow.open[self.divergence.resume_after(label)].resume;
        self.cut_and_go_on(Exit::Branch(Test::NoLanes, resume), taken);
    }

    fn innermost(&self) -> Depth {
        self.flow.open.len() - 1
    }

    /// The depth of the label that a terminator goes to.
    fn depth_of(&self, exit: ir::Inst) -> Depth {
        let label = Label::of_exit(self.function, exit);
        let is_named = |open: &Open| open.label == label;
        if self.function[exit].op == Op::Yield {
            self.innermost()
        } else {
            self.flow.open.iter().rposition(is_named).unwrap_or(0)
        }
    }

    /// Selects all of `region` but its terminator, and gives that.
    fn up_to_terminator(&mut self, region: Region) -> ir::Inst {
        let function = self.function;
        for &inst in &function[region].insts {
            self.root = inst;
            if region == ir::Function::BODY {
                self.watch_scalar_cache(inst);
            }
            self.set_position(function[inst].position);
            match function[inst].op {
                Op::If => self.branch(inst),
                Op::Loop => self.repeat(inst),
                Op::Block => self.labelled(Label::After(inst), function.regions(inst).at(0)),
                Op::Kill | Op::OpaqueTerminator => _ = self.refuse(self.program.cannot_compile(inst)),
                op if op.is_terminator() => {}
                _ => self.instruction(inst),
            }
        }
        self.root = function.terminator(region).unwrap_or(self.root);
        self.root
    }

    /// Takes `exit`, and begins the block called `next`.
    fn exit(&mut self, exit: ir::Inst, next: BlockId) {
        let depth = self.depth_of(exit);
        self.send_to(exit, depth);
        let Open { block, lanes, .. } = self.flow.open[depth];
        if let Lanes::Collected(mask) = lanes {
            self.mask_op(OR, mask.into(), &[mask.into(), self.exec_place()]);
        }
        let resume = self.divergence.resume_after_exit(exit).map_or(block, |depth| self.flow.open[depth].resume);
        self.cut(Exit::Jump(resume), &[block], next);
    }

    /// Selects `region`, and then the innermost label.
    fn region_and_label(&mut self, region: Region) {
        let last = self.up_to_terminator(region);
        let open = &self.flow.open[self.innermost()];
        if open.receivers.is_none() && self.function[last].op == Op::Yield {
            self.send_to(last, self.innermost());
        } else {
            self.exit(last, open.block);
        }
        self.leave();
    }

    fn labelled(&mut self, label: Label, region: Region) {
        self.enter(label, self.program.survey.is_named(label));
        self.region_and_label(region);
    }

    fn repeat(&mut self, construct: ir::Inst) {
        let function = self.function;
        let (body, continuing) = (function.regions(construct).at(0), function.regions(construct).at(1));
        let carried = self.receivers(function.parameters(body), false);
        self.send(function.operands(construct), &carried);
        self.enter(Label::After(construct), true);
        let (header, after) = (self.name_block(), self.flow.open[self.innermost()].block);
        self.cut(Exit::Next, &[header], header);
        self.flow.depth += 1;
        self.receive(function.parameters(body), &carried);
        self.labelled(Label::Continuing(construct), body);
        let last = self.up_to_terminator(continuing);
        if function[last].op == Op::Yield {
            self.send(function.operands(last), &carried);
            self.cut(Exit::Jump(header), &[header], after);
        } else {
            self.exit(last, after);
        }
        self.flow.depth -= 1;
        self.leave();
    }

    fn branch(&mut self, construct: ir::Inst) {
        let (function, label) = (self.function, Label::After(construct));
        let ([first, second], is_reversed) = ordered_arms(function, construct);
        let condition = function.operands(construct)[0];
        let (is_divergent, truth) = (self.divergence.is_divergent(condition), self.value(condition));
        let lone_terminator = |arm: Region| function.terminator(arm).filter(|_| function[arm].insts.len() == 1);
        let is_joined = yields(function, first);
        self.enter_with(label, is_joined, Lanes::Together);
        let (depth, after) = (self.innermost(), self.flow.open[self.innermost()].block);

        if let Some(exit) = lone_terminator(first).filter(|_| is_divergent && !is_joined) {
            self.divergent_exit(exit, truth, is_reversed, label);
            return self.region_and_label(second);
        }
        // An arm that only passes values does so beforehand, for all lanes, and needs no code of its own.
        let bare_yield = lone_terminator(second).filter(|_| is_joined);
        bare_yield.into_iter().for_each(|last| self.send_to(last, depth));
        let otherwise = if bare_yield.is_some() { after } else { self.name_block() };
        self.flow.open[depth].resume = otherwise;

        let mut rest = None;
        if is_divergent {
            let (lanes, waiting) =
                self.split(truth, is_reversed, is_joined, self.divergence.meeting(label).leaks, bare_yield.is_some());
            (self.flow.open[depth].lanes, rest) = (lanes, waiting);
            self.cut_and_go_on(Exit::Skip(otherwise), Some(otherwise));
        } else {
            self.branch_on_flag(truth, if is_reversed { Test::FlagSet } else { Test::FlagClear }, otherwise);
        }
        let last = self.up_to_terminator(first);
        self.exit(last, otherwise);
        if bare_yield.is_some() {
            return self.leave();
        }

        self.flow.open[depth].resume = after;
        match (rest, self.flow.open[depth].lanes) {
            (Some(rest), _) => self.set_exec(MOVE, &[rest.into()]),
            (None, Lanes::Entered(entered)) => self.set_exec(AND_NOT, &[entered.into(), self.exec_place()]),
            (None, _) => {}
        }
        match (is_divergent, is_joined) {
            (true, true) => self.cut_and_go_on(Exit::Skip(after), None),
            (true, false) => self.resume_if_empty(label, None),
            (false, _) => {}
        }
        self.region_and_label(second);
    }

    /// Enables just the lanes of a divergent `if`'s first arm. Says how its lanes are found again, and which are left for
    /// the second arm if that cannot be told from EXEC.
    fn split(
        &mut self,
        truth: Term,
        is_reversed: bool,
        is_joined: bool,
        leaks: bool,
        has_one_arm: bool,
    ) -> (Lanes, Option<Tuple>) {
        if is_joined && !leaks {
            let truth = if is_reversed { rules::emit_mask_not(self, truth) } else { truth };
            let mask = self.mask_place(truth);
            return (Lanes::Entered(self.new_mask(NARROW_EXEC, &[mask])), None);
        }
        let (exec, mask) = (self.exec_place(), self.mask_place(truth));
        let (taken, left) = if is_reversed { (AND_NOT, AND) } else { (AND, AND_NOT) };
        let rest = self.new_mask(left, &[exec, mask]);
        let lanes = match (is_joined, has_one_arm) {
            (false, _) => Lanes::Together,
            (true, true) => Lanes::Collected(rest),
            (true, false) => Lanes::Collected(self.new_mask(MOVE, &[0.into()])),
        };
        self.set_exec(taken, &[exec, mask]);
        (lanes, Some(rest))
    }

    /// An arm that is nothing but an exit: its values are sent for all lanes, and its lanes are switched off.
    fn divergent_exit(&mut self, exit: ir::Inst, truth: Term, is_reversed: bool, label: Label) {
        let depth = self.depth_of(exit);
        self.send_to(exit, depth);
        let (exec, mask) = (self.exec_place(), self.mask_place(truth));
        let (taken, left) = if is_reversed { (AND_NOT, AND) } else { (AND, AND_NOT) };
        let Open { block, lanes, .. } = self.flow.open[depth];
        if let Lanes::Collected(arrived) = lanes {
            let leaving = self.new_mask(taken, &[exec, mask]);
            self.mask_op(OR, arrived.into(), &[arrived.into(), leaving.into()]);
        }
        self.set_exec(left, &[exec, mask]);
        self.resume_if_empty(label, Some(block));
    }
}
