//! Conditions whose outcome is known because of the branches that led here.

use opsmith_ir::{Op, Region, Value};
use rustc_hash::FxHashMap;

use super::Rewriter;
use crate::Level;

/// What a condition asks, in a form that it shares with its opposite.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Question {
    Compares(Op, Value, Value),
    Holds(Value),
}

/// Each answer stands for the rest of its region.
#[derive(Debug, Default)]
pub(super) struct Facts(FxHashMap<Question, (bool, Region)>);

impl Rewriter<'_> {
    /// The question, and the answer for which `condition` holds.
    fn question(&self, condition: Value) -> (Question, bool) {
        match self.function.producer(condition).map(|inst| (self.function[inst].op, self.function.operands(inst))) {
            Some((op @ (Op::Ieq | Op::Ult | Op::Slt), &[x, y])) => (Question::Compares(op, x, y), true),
            Some((Op::Ine, &[x, y])) => (Question::Compares(Op::Ieq, x, y), false),
            Some((Op::Ule, &[x, y])) => (Question::Compares(Op::Ult, y, x), false),
            Some((Op::Sle, &[x, y])) => (Question::Compares(Op::Slt, y, x), false),
            Some((Op::Not, &[opposite])) => (Question::Holds(opposite), false),
            _ => (Question::Holds(condition), true),
        }
    }

    /// Notes what `condition` is from here to the end of the region.
    pub(super) fn assume(&mut self, condition: Value, truth: bool) {
        if self.level == Level::Full {
            let (question, holds) = self.question(condition);
            self.facts.0.insert(question, (truth == holds, self.flow.region));
        }
    }

    /// What `condition` is for every lane that gets here, if that is known.
    pub(crate) fn known_truth(&self, condition: Value) -> Option<bool> {
        if condition.is_constant() {
            return self.pool.bits(condition).map(|bits| bits != 0);
        }
        let (question, holds) = self.question(condition);
        self.facts
            .0
            .get(&question)
            .filter(|&&(_, region)| self.flow.is_within(region))
            .map(|&(answer, _)| answer == holds)
    }
}
