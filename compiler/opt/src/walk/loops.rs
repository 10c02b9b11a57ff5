//! Copies a loop: unrolled, with several trips in each of its own, or as it is.

use opsmith_ir::{Attribute, Inst, Op, Value};

use super::trips::Trips;
use super::{Frame, Pass, Target, Walk};
use crate::{Label, Values};

/// Unrolling stops once a function has this many instructions.
const MAX_UNROLLED: usize = 1 << 19;

impl<'f, P: Pass> Walk<'_, 'f, P> {
    #[inline(never)]
    pub(super) fn copy_loop(&mut self, frame: &mut Frame<'f>, inst: Inst) -> Option<Values> {
        let mut values = self.arguments(frame, inst);
        let count = Trips::new(frame.source, &frame.survey, &frame.map, inst).worth_unrolling(&self.rewriter);
        let Some(count) = count else { return self.rolled(frame, inst, &values) };
        self.has_unrolled = true;
        self.in_block(true, |walk, leave| {
            for trip in 0..count {
                if trip > 0 && walk.rewriter.function.inst_count() > MAX_UNROLLED {
                    break;
                }
                values = walk.trip(frame, inst, leave, &values)?;
            }
            walk.rolled(frame, inst, &values)
        })
    }

    /// Copies both regions of a loop in line, and gives what the next trip starts with.
    fn trip(&mut self, frame: &mut Frame<'f>, inst: Inst, leave: Option<Label>, values: &[Value]) -> Option<Values> {
        let has_continue = frame.survey.loops[&inst].has_continue;
        let body =
            |walk: &mut Self, trip| Some(walk.within(frame, Target { source: inst, leave, trip }, 0, Some(values))?.1);
        let handed = self.in_block(has_continue, body)?;
        Some(self.within(frame, Target { source: inst, leave, trip: None }, 1, Some(&handed))?.1)
    }

    /// Copies a loop as a loop that starts with `arguments`, less the parameters that never change.
    fn rolled(&mut self, frame: &mut Frame<'f>, inst: Inst, arguments: &[Value]) -> Option<Values> {
        let source = frame.source;
        let all = source.parameters(source.regions(inst).at(0));
        self.bind(frame, all, arguments);
        let trips = Trips::new(source, &frame.survey, &frame.map, inst);
        let changing: Values = (0..all.len()).filter(|&place| !trips.is_invariant(place)).map(|it| all[it]).collect();
        let counter = trips.counter(&self.rewriter);
        let copies = counter.filter(|_| P::UNROLLS_PARTLY).map_or(1, |counter| trips.copies(&counter));

        let arguments = self.carried(frame, &changing);
        let label = self.rewriter.open(Op::Loop, source[inst].flags, &arguments, 2);
        let parameters = self.rewriter.enter(label, 0);
        self.bind(frame, &changing, &parameters);
        if let Some(counter) = counter.filter(|it| changing.contains(&it.parameter)) {
            self.rewriter.set_zeros(frame.map[counter.parameter], !counter.possible(copies));
        }
        // Only one of the copies can be the trip in which the counter's test leaves.
        let outer_tests = frame.passed_tests.len();
        let begin_copy = |frame: &mut Frame<'_>, copy| {
            frame.passed_tests.truncate(outer_tests);
            frame.passed_tests.extend(counter.filter(|it| it.last % copies != copy).map(|it| it.test));
        };
        let is_reached = (1..copies).all(|copy| {
            begin_copy(frame, copy - 1);
            let values = self.carried(frame, all);
            self.trip(frame, inst, Some(label), &values).map(|next| self.bind(frame, all, &next)).is_some()
        });
        begin_copy(frame, copies - 1);
        let target = Target { source: inst, leave: Some(label), trip: None };
        if is_reached && let Some((_, values)) = self.within(frame, target, 0, None) {
            self.rewriter.continue_loop(label, &values);
        }
        if let Some(handed) = self.rewriter.enter_continuing(label)
            && let Some((_, next)) = self.within(frame, target, 1, Some(&handed))
        {
            self.bind(frame, all, &next);
            let next = self.carried(frame, &changing);
            self.rewriter.terminate(Op::Yield, Attribute::None, &next);
        }
        frame.passed_tests.truncate(outer_tests);
        self.rewriter.close()
    }
}
