//! Loops: a header with phis, the body, and a continue construct that ends in the back edge.

use opsmith_ir::{self as ir, Attribute, Flags, Inst, Region};
use opsmith_spirv::{Id, LoopControl, Op};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Exit, Frame, Join, Terms};
use crate::Context;
use crate::forms::Form;

/// A loop whose header is written.
struct Header {
    label: Id,
    /// The line of its first phi, and the forms of all.
    first_phi: usize,
    forms: SmallVec<[Form; 4]>,
}

impl Context<'_> {
    pub(super) fn write_loop(&mut self, inst: Inst) -> Option<Terms> {
        let function = self.function;
        let (body, continuing) = (function.regions(inst).at(0), function.regions(inst).at(1));
        let shape = self.continue_construct(inst);
        let header = self.open_loop(inst, shape.is_some());
        let mut last = match shape {
            Some(_) => self.region(body),
            // What SPIR-V forbids in a continue construct goes at the end of the body.
            None => self.wrapped(Exit::Continue(inst), |cx| cx.region(body)).and_then(|terms| {
                self.bind(function.parameters(continuing), &terms);
                self.region(continuing)
            }),
        };
        last = self.continue_target(last);
        let mut test = None;
        if let (Some((insts, guard)), Some(terms)) = (shape, &last) {
            self.bind(function.parameters(continuing), terms);
            last = self
                .instructions(&function[continuing].insts[..insts])
                .and_then(|()| self.terminator(function.terminator(continuing)?));
            test = guard;
        }
        self.back_edge(&header, last, test);
        self.close_frame()
    }

    /// If the continuing region can be a continue construct: how many of its instructions come before the back edge,
    /// and the `if` that makes that edge conditional.
    #[inline(never)]
    fn continue_construct(&self, inst: Inst) -> Option<(usize, Option<Inst>)> {
        let (function, region) = (self.function, self.function.regions(inst).at(1));
        let (&terminator, mut insts) = function[region].insts.split_last()?;
        let is_test = |&last: &Inst| {
            function[last].op == ir::Op::If
                && function.results(last).is_empty()
                && self.guarding_side(last).is_some_and(|(side, _, exit)| {
                    exit == Exit::Break(inst) && self.is_bare_yield(function.regions(last).at(1 - side))
                })
        };
        let test = insts.last().copied().filter(is_test);
        insts = &insts[..insts.len() - usize::from(test.is_some())];
        let (mut within, mut stays) = (FxHashSet::default(), true);
        for &construct in insts.iter().filter(|&&inner| function[inner].op.is_structured()) {
            within.insert(construct);
            for region in function.regions(construct).iter() {
                function.walk(region, &mut |inner| match (function[inner].op, function[inner].attribute) {
                    (_, Attribute::Regions(_)) => _ = within.insert(inner),
                    (_, Attribute::Target(target)) => stays &= within.contains(&target),
                    (op, _) => stays &= !op.is_terminator() || matches!(op, ir::Op::Yield | ir::Op::Fallthrough),
                });
            }
        }
        let is_dead = function[terminator].op == ir::Op::Unreachable && function[region].insts.len() == 1;
        let is_ever_reached =
            || self.body.continued.contains(&inst) || self.ends_in_yield(function.regions(inst).at(0));
        (stays && (function[terminator].op == ir::Op::Yield || is_dead && !is_ever_reached()))
            .then_some((insts.len(), test))
    }

    fn ends_in_yield(&self, region: Region) -> bool {
        self.function.terminator(region).is_some_and(|last| self.function[last].op == ir::Op::Yield)
    }

    #[inline(never)]
    fn open_loop(&mut self, inst: Inst, is_continued_directly: bool) -> Header {
        let (function, mut entry) = (self.function, self.join());
        let arguments = self.passed(function.operands(inst));
        self.branch(&mut entry, &arguments);
        self.label(entry.label);
        let (first_phi, (parent, ids)) = (self.code.lines.len(), &entry.edges[0]);
        for (place, &parameter) in function.parameters(function.regions(inst).at(0)).iter().enumerate() {
            self.body.terms[parameter] = self.compute(Op::Phi, entry.forms[place], &[ids[place], parent.0, 0, 0]);
        }
        let (merge, continuing) = (self.join(), self.join());
        let control = match function[inst].flags {
            flags if flags.contains(Flags::KEEP) => LoopControl::DontUnroll,
            flags if flags.contains(Flags::FLATTEN) => LoopControl::Unroll,
            _ => LoopControl::None,
        };
        self.flow.loop_merge = Some([merge.label.0, continuing.label.0, control.0]);
        let continuing = Some((is_continued_directly.then_some(Exit::Continue(inst)), continuing));
        self.flow.frames.push(Frame { exit: Exit::Break(inst), merge, continuing, escapes: Vec::new() });
        Header { label: entry.label, first_phi, forms: entry.forms }
    }

    /// Goes from the end of the body, which passes `last`, to the continue target. Gives what arrives there.
    #[inline(never)]
    fn continue_target(&mut self, last: Option<Terms>) -> Option<Terms> {
        let slot = &mut self.flow.frames.last_mut()?.continuing.as_mut()?.1;
        let mut join = std::mem::replace(slot, Join::at(slot.label));
        if let Some(terms) = &last {
            if let (true, true, Some(&merge)) =
                (join.edges.is_empty(), self.flow.is_plain, self.flow.loop_merges.last())
            {
                self.code.args_mut(merge)[1] = self.flow.block.0;
                return last;
            }
            self.branch(&mut join, terms);
        }
        self.label(join.label);
        (!join.edges.is_empty()).then(|| self.phis(&join, &[]))
    }

    #[inline(never)]
    fn back_edge(&mut self, header: &Header, terms: Option<Terms>, test: Option<Inst>) {
        let is_reached = terms.is_some();
        for (place, &form) in header.forms.iter().enumerate() {
            let id = match &terms {
                Some(terms) => self.convert(terms[place], form).id.0,
                None => self.nothing(form),
            };
            self.code.args_mut(header.first_phi + place)[2..].copy_from_slice(&[id, self.flow.block.0]);
        }
        match test.filter(|_| is_reached).and_then(|test| Some((test, self.guarding_side(test)?))) {
            Some((test, (side, terminator, exit))) => {
                let (condition, results) =
                    (self.any(self.function.operands(test)[0]), self.passed(self.function.operands(terminator)));
                let mut args = [condition.id.0, header.label.0, header.label.0];
                args[1 + side] = self.take(exit, &results);
                self.terminate(Op::BranchConditional, &args);
            }
            None => self.terminate(Op::Branch, &[header.label.0]),
        }
        self.flow.loop_merges.pop();
    }
}
