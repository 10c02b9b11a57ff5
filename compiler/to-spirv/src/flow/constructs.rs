//! Regions, selections and switches. Each gives the values with which control goes on, if it does.

use opsmith_ir::matching::Matcher;
use opsmith_ir::{self as ir, Flags, Function, Inst, Region};
use opsmith_spirv::{Id, Op, SelectionControl};
use smallvec::SmallVec;

use super::{Exit, Frame, Join, Terms};
use crate::Context;
use crate::forms::Form;

impl Context<'_> {
    pub(crate) fn function_body(&mut self) {
        let entry = self.out.reserve();
        self.label(entry);
        self.region(Function::BODY);
    }

    pub(super) fn region(&mut self, region: Region) -> Option<Terms> {
        let (&terminator, insts) = self.function[region].insts.split_last()?;
        self.instructions(insts)?;
        self.terminator(terminator)
    }

    pub(super) fn instructions(&mut self, insts: &[Inst]) -> Option<()> {
        let function = self.function;
        for &inst in insts {
            (self.flags, self.position) = (function[inst].flags, function[inst].position);
            let results = match function[inst].op {
                ir::Op::If | ir::Op::Block if self.body.broken.contains(&inst) => {
                    self.wrapped(Exit::Break(inst), |cx| cx.selection(inst))
                }
                ir::Op::If | ir::Op::Block => self.selection(inst),
                ir::Op::Switch => self.switch(inst),
                ir::Op::Loop => self.write_loop(inst),
                _ => {
                    self.instruction(inst);
                    continue;
                }
            };
            self.bind(function.results(inst), &results?);
        }
        Some(())
    }

    #[inline(never)]
    pub(super) fn terminator(&mut self, inst: Inst) -> Option<Terms> {
        let (op, operands) = (self.function[inst].op, self.function.operands(inst));
        self.position = self.function[inst].position;
        if matches!(op, ir::Op::Yield | ir::Op::Fallthrough) {
            return Some(self.passed(operands));
        }
        if let Some(exit) = self.exit_of(inst) {
            let terms = self.passed(operands);
            self.jump(exit, &terms);
            return None;
        }
        self.leave_header();
        match (op, operands.first().zip(self.body.result)) {
            (ir::Op::Return, Some((&value, form))) => {
                let value = self.value_as(value, form);
                self.terminate(Op::ReturnValue, &[value.id.0]);
            }
            (ir::Op::Return, None) => self.terminate(Op::Return, &[]),
            (ir::Op::Kill, _) => self.terminate(Op::Kill, &[]),
            (ir::Op::OpaqueTerminator, _) => self.instruction(inst),
            _ => self.terminate(Op::Unreachable, &[]),
        }
        None
    }

    /// A region's terminator, if it has nothing else.
    fn bare(&self, region: Region) -> Option<Inst> {
        if let [only] = self.function[region].insts[..] { Some(only) } else { None }
    }

    pub(super) fn is_bare_yield(&self, region: Region) -> bool {
        self.bare(region).is_some_and(|only| self.function[only].op == ir::Op::Yield)
    }

    /// The side of an `if` that does nothing but exit, with its terminator.
    pub(super) fn guarding_side(&self, inst: Inst) -> Option<(usize, Inst, Exit)> {
        let side = |(place, region)| self.bare(region).and_then(|only| Some((place, only, self.exit_of(only)?)));
        self.function.regions(inst).iter().enumerate().find_map(side)
    }

    fn selection_merge(&mut self, inst: Inst, merge: Id) {
        let control = match self.function[inst].flags {
            flags if flags.contains(Flags::KEEP) => SelectionControl::DontFlatten,
            flags if flags.contains(Flags::FLATTEN) => SelectionControl::Flatten,
            _ => SelectionControl::None,
        };
        self.statement(Op::SelectionMerge, &[merge.0, control.0]);
    }

    /// The label for each region of an `if` or a `switch`: the merge's for one that only yields.
    #[inline(never)]
    fn arm_labels(&mut self, inst: Inst, merge: &mut Join) -> SmallVec<[Id; 2]> {
        let (function, mut is_fallen_into) = (self.function, false);
        let label = |region| {
            let terminator = function.terminator(region).unwrap_or(inst);
            let is_direct = self.is_bare_yield(region) && function.parameters(region).is_empty() && !is_fallen_into;
            is_fallen_into = function[terminator].op == ir::Op::Fallthrough;
            // A block has one edge to the merge, so only one arm can pass values on it.
            match (is_direct, merge.edges.is_empty(), function.operands(terminator)) {
                (true, true, operands) => {
                    let terms = self.passed(operands);
                    Id(self.edge(merge, &terms))
                }
                (true, false, []) if function[inst].op == ir::Op::Switch => merge.label,
                _ => self.out.reserve(),
            }
        };
        function.regions(inst).iter().map(label).collect()
    }

    /// An `if` or a `block`, within its wrapper if it needs one.
    fn selection(&mut self, inst: Inst) -> Option<Terms> {
        let regions = self.function.regions(inst);
        let Some(&condition) = self.function.operands(inst).first() else { return self.region(regions.at(0)) };
        let condition = self.any(condition);
        if let Some((side, terminator, exit)) = self.guarding_side(inst) {
            let terms = self.passed(self.function.operands(terminator));
            self.guard(condition, side == 0, exit, &terms);
            return self.region(regions.at(1 - side));
        }
        self.leave_header();
        let mut merge = self.join();
        let labels = self.arm_labels(inst, &mut merge);
        self.selection_merge(inst, merge.label);
        self.terminate(Op::BranchConditional, &[condition.id.0, labels[0].0, labels[1].0]);
        for (region, label) in regions.iter().zip(labels) {
            if label != merge.label {
                self.label(label);
                if let Some(terms) = self.region(region) {
                    self.branch(&mut merge, &terms);
                }
            }
        }
        self.land(&merge)
    }

    fn switch(&mut self, inst: Inst) -> Option<Terms> {
        let (function, exit) = (self.function, Exit::Break(inst));
        let (merge, mut cases) = self.open_switch(inst);
        self.flow.frames.push(Frame { exit, merge, continuing: None, escapes: Vec::new() });
        for (place, region) in function.regions(inst).iter().enumerate() {
            let Some(case) = cases[place].take() else { continue };
            let parameters = self.land(&case)?;
            self.bind(function.parameters(region), &parameters);
            let falls = function.terminator(region).is_some_and(|last| function[last].op == ir::Op::Fallthrough);
            match (self.region(region), cases.get_mut(place + 1)) {
                (Some(terms), Some(Some(next))) if falls => self.branch(next, &terms),
                (Some(terms), _) => self.jump(exit, &terms),
                (None, _) => {}
            }
        }
        self.close_frame()
    }

    /// Writes `OpSwitch`. Gives its merge, and the join of each case that has a block.
    #[inline(never)]
    fn open_switch(&mut self, inst: Inst) -> (Join, Vec<Option<Join>>) {
        self.leave_header();
        let (function, mut merge) = (self.function, self.join());
        let labels = self.arm_labels(inst, &mut merge);
        let selector = function.operands(inst)[0];
        let selector = self.value_as(selector, Form::plain(self.type_of(selector)));
        let arguments = self.passed(&function.operands(inst)[1..]);
        let (mut args, mut cases) = (vec![selector.id.0, merge.label.0], Vec::new());
        for (region, label) in function.regions(inst).iter().zip(labels) {
            let mut case = (label != merge.label).then(|| Join::at(label));
            case.iter_mut().for_each(|case| _ = self.edge(case, &arguments));
            cases.push(case);
            if function[region].case.is_default {
                args[1] = label.0;
            }
            for &bits in &function[region].case.values {
                args.push(bits as u32);
                args.extend((selector.form.ty.bits() > 32).then_some((bits >> 32) as u32));
                args.push(label.0);
            }
        }
        self.selection_merge(inst, merge.label);
        self.terminate(Op::Switch, &args);
        (merge, cases)
    }
}
