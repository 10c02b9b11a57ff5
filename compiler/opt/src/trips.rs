//! What a walk must know about a construct before it copies it: what jumps to it, and how often a loop runs.

use opsmith_ir::eval;
use opsmith_ir::{Arena, Attribute, Definition, Flags, Function, Inst, Op, Region, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Level, Rewriter};

/// How deep the expressions of an exit test and of a counter may be.
const MAX_DEPTH: u32 = 8;

/// The most trips, and instructions in all, for which a loop is unrolled.
#[derive(Debug, Clone, Copy)]
struct Budget {
    trips: u32,
    instructions: u32,
}

const MARKED: Budget = Budget { trips: 1024, instructions: 1 << 17 };
/// Unrolling may make an index constant, and so keep an array in registers.
const INDEXING: Budget = Budget { trips: 64, instructions: 4096 };
const PLAIN: Budget = Budget { trips: 32, instructions: 256 };

#[derive(Debug, Default)]
pub(crate) struct Loop {
    /// The terminators that lead to its continuing region.
    continues: SmallVec<[Inst; 2]>,
    pub has_continue: bool,
    /// The places of its instructions in the function's order.
    span: std::ops::Range<u32>,
    indexes_variable: bool,
    has_loop: bool,
}

/// Facts about one function.
#[derive(Debug, Default)]
pub(crate) struct Survey {
    order: Arena<Inst, u32>,
    pub is_broken: Arena<Inst, bool>,
    pub returns_early: bool,
    pub loops: FxHashMap<Inst, Loop>,
    len: u32,
    /// Where the last dynamic step into a variable was, and the last loop.
    last_indexing: u32,
    last_loop: u32,
}

impl Survey {
    pub(crate) fn of(function: &Function) -> Self {
        let count = function.inst_count();
        let mut survey =
            Self { order: Arena::filled(count, 0), is_broken: Arena::filled(count, false), ..Self::default() };
        survey.region(function, Function::BODY);
        survey
    }

    fn region(&mut self, function: &Function, region: Region) {
        for &inst in &function[region].insts {
            self.len += 1;
            self.order[inst] = self.len;
            match (function[inst].op, function[inst].attribute) {
                (Op::Break, Attribute::Target(target)) => self.is_broken[target] = true,
                (Op::Continue, Attribute::Target(target)) => {
                    let facts = self.loops.entry(target).or_default();
                    facts.continues.push(inst);
                    facts.has_continue = true;
                }
                (Op::Return, _) => self.returns_early |= region != Function::BODY,
                (Op::Chain | Op::PtrIndex, _) => {
                    let operands = function.operands(inst);
                    let is_variable =
                        function.producer(operands[0]).is_some_and(|root| function[root].op == Op::Variable);
                    if is_variable && !operands[1..].iter().all(|index| index.is_constant()) {
                        self.last_indexing = self.len;
                    }
                }
                (op, Attribute::Regions(regions)) => {
                    regions.iter().for_each(|inner| self.region(function, inner));
                    if op == Op::Loop {
                        let (facts, start) = (self.loops.entry(inst).or_default(), self.order[inst]);
                        facts
                            .continues
                            .extend(function.terminator(regions.at(0)).filter(|&end| function[end].op == Op::Yield));
                        (facts.span, facts.indexes_variable) = (start..self.len + 1, self.last_indexing > start);
                        facts.has_loop = self.last_loop > start;
                        self.last_loop = self.len;
                    }
                }
                _ => {}
            }
        }
    }
}

/// One loop of a function that is being copied.
pub(crate) struct Trips<'a> {
    source: &'a Function,
    survey: &'a Survey,
    facts: &'a Loop,
    inst: Inst,
    /// What the values before the loop have become.
    map: &'a Arena<Value, Value>,
}

impl<'a> Trips<'a> {
    pub(crate) fn new(source: &'a Function, survey: &'a Survey, map: &'a Arena<Value, Value>, inst: Inst) -> Self {
        Self { source, survey, facts: &survey.loops[&inst], inst, map }
    }

    fn region(&self, place: usize) -> Region {
        self.source.regions(self.inst).at(place)
    }

    /// What the continuing region passes to the next trip, if it can get there.
    fn next_arguments(&self) -> Option<&'a [Value]> {
        let end = self.source.terminator(self.region(1)).filter(|&end| self.source[end].op == Op::Yield)?;
        (!self.facts.continues.is_empty()).then(|| self.source.operands(end))
    }

    /// The value of the body that a parameter of the continuing region always is. Any other value stays itself.
    fn in_body(&self, value: Value, hint: usize) -> Option<Value> {
        if self.source.definition(value) != Some(Definition::Parameter(self.region(1))) {
            return Some(value);
        }
        let place = place_of(self.source.parameters(self.region(1)), value, hint)?;
        let mut sources = self.facts.continues.iter().map(|&edge| self.source.operands(edge)[place]);
        sources.next().filter(|&first| sources.all(|source| source == first))
    }

    /// Whether a parameter of the body keeps its first value.
    pub(crate) fn is_invariant(&self, place: usize) -> bool {
        let same = [self.source.parameters(self.region(0))[place], self.source.operands(self.inst)[place]];
        self.next_arguments()
            .is_none_or(|next| self.in_body(next[place], place).is_some_and(|next| same.contains(&next)))
    }

    /// How many times the body starts at most, if that is known and the loop should be unrolled.
    pub(crate) fn worth_unrolling(&self, rewriter: &Rewriter<'_>) -> Option<u32> {
        let Some(next) = self.next_arguments() else { return Some(1) };
        let flags = self.source[self.inst].flags;
        let budget = match () {
            () if rewriter.level != Level::Full || flags.contains(Flags::KEEP) => Budget { trips: 0, instructions: 0 },
            () if flags.contains(Flags::FLATTEN) => MARKED,
            // Its size is not known until the loops within it are unrolled.
            () if self.facts.has_loop => Budget { trips: 0, instructions: 0 },
            () if self.facts.indexes_variable => INDEXING,
            () => PLAIN,
        };
        let most = budget.trips.min(budget.instructions / self.facts.span.len() as u32).max(1);
        let tests = self.exit_tests();
        let arguments = self.source.operands(self.inst).iter();
        let mut state: SmallVec<[_; 8]> =
            arguments.map(|&argument| self.evaluate(rewriter, &[], argument, 0)).collect();
        // The last start of the body only tests, so it is not counted against the budget.
        for trip in 1..=most + 1 {
            let mut is_decided = false;
            for &(condition, leaves_if, is_first) in &tests {
                let outcome = self.evaluate(rewriter, &state, condition, 0);
                if outcome == Some(leaves_if) && (trip <= most || (is_first && !flags.contains(Flags::KEEP))) {
                    return Some(trip);
                }
                is_decided |= outcome.is_some();
            }
            if !is_decided {
                break;
            }
            state = next
                .iter()
                .zip(&state)
                .map(|(&next, old)| old.and_then(|_| self.evaluate(rewriter, &state, next, 0)))
                .collect();
        }
        None
    }

    /// Each condition that is tested on every trip, the value for which it leaves, and whether it is near the top.
    fn exit_tests(&self) -> SmallVec<[(Value, u64, bool); 2]> {
        let source = self.source;
        let leaves = |region| {
            source.terminator(region).is_some_and(|end| match source[end].attribute {
                Attribute::Target(target) => {
                    self.survey.order[target] < self.facts.span.start + u32::from(source[end].op == Op::Break)
                }
                _ => source[end].op == Op::Return,
            })
        };
        let insts = source.regions(self.inst).iter().flat_map(|region| &source[region].insts);
        let mut tests = SmallVec::new();
        for &inst in insts.filter(|&&inst| source[inst].op == Op::If) {
            let Some(side) = source.regions(inst).iter().position(leaves) else { continue };
            let is_first = self.survey.order[inst] - self.facts.span.start <= 2 * MAX_DEPTH;
            // Either half of `a || b` may leave the loop, and so may either half of `!(a && b)`.
            let (condition, joining) = (&source.operands(inst)[..1], if side == 0 { Op::Or } else { Op::And });
            let halves = source.producer(condition[0]).filter(|&join| source[join].op == joining);
            let conditions = halves.map_or(condition, |join| source.operands(join));
            tests.extend(conditions.iter().map(|&condition| (condition, u64::from(side == 0), is_first)));
        }
        tests
    }

    /// The bits of a scalar, given those of the body's parameters.
    fn evaluate(&self, rewriter: &Rewriter<'_>, state: &[Option<u64>], value: Value, depth: u32) -> Option<u64> {
        let (source, pool) = (self.source, &*rewriter.pool);
        let value = self.in_body(value, 0)?;
        let inst = match source.definition(value) {
            None => return pool.bits(value),
            Some(Definition::Parameter(region)) if region == self.region(0) => {
                return *state.get(place_of(source.parameters(region), value, 0)?)?;
            }
            Some(Definition::Result(inst)) if self.facts.span.contains(&self.survey.order[inst]) => inst,
            Some(_) => return pool.bits(self.map[value]),
        };
        let (op, operands, ty) = (source[inst].op, source.operands(inst), source.type_of(pool, value));
        if depth == MAX_DEPTH || !(op.is_pure() && op.is_elementwise() && ty.is_scalar()) {
            return None;
        }
        let mut bits = [0; 4];
        for (bits, &operand) in bits.iter_mut().zip(operands) {
            *bits = self.evaluate(rewriter, state, operand, depth + 1)?;
        }
        let types = [ty, source.type_of(pool, operands[0]), source.type_of(pool, operands[operands.len().min(2) - 1])];
        eval::scalar(op, types, bits, &rewriter.modes)
    }
}

fn place_of(values: &[Value], value: Value, hint: usize) -> Option<usize> {
    if values.get(hint) == Some(&value) { Some(hint) } else { values.iter().position(|&other| other == value) }
}
