//! Copies `if`, `switch` and `block`: just the region that runs if that is known, and a row of like `if`s as one.

use opsmith_ir::{Attribute, Function, Inst, Op, Value};
use smallvec::{SmallVec, smallvec};

use super::{Frame, Pass, Target, Walk};
use crate::{Level, Values};

/// Constructs that are copied as one.
pub(super) type Row = SmallVec<[Inst; 2]>;

/// The most `if`s in a row, and the most instructions between two of them.
const LONGEST_ROW: usize = 16;
const LONGEST_GAP: usize = 8;

/// Whether `inst` is an `if` whose second region only passes values on, and whose first ends by doing so.
fn is_one_sided(source: &Function, inst: Inst) -> bool {
    let yields = |region| source.terminator(region).is_some_and(|end| source[end].op == Op::Yield);
    let regions = source.regions(inst);
    source[inst].op == Op::If && source[regions.at(1)].insts.len() == 1 && regions.iter().all(yields)
}

impl<'f, P: Pass> Walk<'_, 'f, P> {
    /// The first of `insts`, with the `if`s of its condition that follow it. Copies what stands between them, and says how
    /// many instructions that makes in all.
    pub(super) fn row(&mut self, frame: &mut Frame<'f>, insts: &[Inst]) -> (Row, usize) {
        let (source, first) = (frame.source, insts[0]);
        let may_join = |frame: &Frame<'_>, inst| is_one_sided(source, inst) && !frame.survey.is_broken[inst];
        let (mut row, mut len): (Row, _) = (smallvec![first], 1);
        if self.rewriter.level != Level::Full || !may_join(frame, first) || self.known_start(frame, first).is_some() {
            return (row, len);
        }
        while row.len() < LONGEST_ROW {
            let is_from_row = |&value: &Value| source.producer(value).is_some_and(|inst| row.contains(&inst));
            let may_rise = |&&inst: &&Inst| source[inst].op.is_pure() && !source.operands(inst).iter().any(is_from_row);
            let gap = insts[len..].iter().take(LONGEST_GAP).take_while(may_rise).count();
            let is_like = |&&next: &&Inst| may_join(frame, next) && source.operands(next) == source.operands(first);
            let Some(&next) = insts.get(len + gap).filter(is_like) else { break };
            self.plain(frame, &insts[len..len + gap]);
            row.push(next);
            len += gap + 1;
        }
        (row, len)
    }

    /// The region that a construct starts with, if that is the same for all lanes on all runs.
    pub(super) fn known_start(&self, frame: &Frame<'_>, inst: Inst) -> Option<usize> {
        let (source, regions) = (frame.source, frame.source.regions(inst));
        if regions.len() == 1 {
            return Some(0);
        }
        let selector = frame.get(source.operands(inst)[0]);
        if source[inst].op == Op::If {
            let passed = frame.passed_tests.iter().find(|test| test.inst == inst).map(|test| !test.leaves_if);
            return passed.or_else(|| self.rewriter.known_truth(selector)).map(|truth| usize::from(!truth));
        }
        let selector = self.rewriter.pool.bits(selector)?;
        let matching = regions.iter().position(|region| source[region].case.values.contains(&selector));
        matching.or_else(|| regions.iter().position(|region| source[region].case.is_default))
    }

    pub(super) fn straight(&mut self, frame: &mut Frame<'f>, inst: Inst, mut place: usize) -> Option<Values> {
        let mut values = self.arguments(frame, inst);
        self.in_block(frame.survey.is_broken[inst], |walk, leave| {
            loop {
                match walk.within(frame, Target { source: inst, leave, trip: None }, place, Some(&values))? {
                    (Op::Fallthrough, next) => (place, values) = (place + 1, next),
                    (_, results) => return Some(results),
                }
            }
        })
    }

    /// Gives the results of all of `row`.
    pub(super) fn branches(&mut self, frame: &mut Frame<'f>, row: &[Inst]) -> Option<Values> {
        let (source, inst) = (frame.source, row[0]);
        let (regions, is_if) = (source.regions(inst), source[inst].op == Op::If);
        let mut operands = self.arguments(frame, inst);
        operands.insert(0, frame.get(source.operands(inst)[0]));
        // Swapping the regions of an `if` saves a negation.
        let negated = self.rewriter.operands_of(operands[0], Op::Not).filter(|_| is_if).map(|it| it[0]);
        operands[0] = negated.unwrap_or(operands[0]);
        let label = self.rewriter.open(source[inst].op, source[inst].flags, &operands, regions.len());
        let condition = Some(source.operands(inst)[0]).filter(|it| is_if && !it.is_constant());
        let outside = condition.map(|condition| (condition, frame.map[condition]));
        'regions: for place in 0..regions.len() {
            let parameters = self.rewriter.enter(label, place);
            let (region, place) = (self.rewriter.region(), place ^ usize::from(negated.is_some()));
            condition.inspect(|&condition| frame.map[condition] = if place == 0 { Value::TRUE } else { Value::FALSE });
            self.rewriter.function[region].case.clone_from(&source[regions.at(place)].case);
            let mut all = Values::new();
            for (index, &inst) in row.iter().enumerate() {
                match self.within(
                    frame,
                    Target { source: inst, leave: Some(label), trip: None },
                    place,
                    Some(&parameters),
                ) {
                    Some((Op::Yield, results)) => {
                        if index + 1 < row.len() {
                            self.bind(frame, source.results(inst), &results);
                        }
                        all.extend_from_slice(&results);
                    }
                    Some((op, values)) => {
                        self.rewriter.terminate(op, Attribute::None, &values);
                        continue 'regions;
                    }
                    None => continue 'regions,
                }
            }
            self.rewriter.leave(label, &all);
        }
        outside.inspect(|&(condition, value)| frame.map[condition] = value);
        self.rewriter.close()
    }
}
