//! What a walk must know about a construct before it copies it: what jumps to it, and how often a loop runs.

use opsmith_ir::eval;
use opsmith_ir::{Arena, Attribute, Definition, Flags, Function, Inst, Op, Region, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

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
const LOADING: Budget = Budget { trips: 64, instructions: 640 };
const PLAIN: Budget = Budget { trips: 32, instructions: 256 };
/// For the trips that one trip of a partly unrolled loop does.
const PARTLY: Budget = Budget { trips: 16, instructions: 160 };

/// A way out of a loop that is tested on every trip.
#[derive(Debug, Clone, Copy)]
pub(super) struct Test {
    /// The `if`, and its condition or a half of that which is enough to leave.
    pub inst: Inst,
    condition: Value,
    pub leaves_if: bool,
}

/// A parameter of a loop's body that counts up from a constant, until a test of it leaves.
#[derive(Debug, Clone, Copy)]
pub(super) struct Counter {
    pub parameter: Value,
    first: u64,
    step: u64,
    pub test: Test,
    /// The trip in which that happens, counted from 0.
    pub last: u64,
}

impl Counter {
    /// The bits that it may have set in every trip whose number is a multiple of `stride`.
    pub(super) fn possible(&self, stride: u64) -> u64 {
        let highest = self.first + self.last * self.step;
        u64::MAX.unbounded_shr(highest.leading_zeros())
            & u64::MAX << (self.first | (stride * self.step)).trailing_zeros()
    }
}

#[derive(Debug, Default)]
pub(super) struct Loop {
    /// The terminators that lead to its continuing region.
    continues: SmallVec<[Inst; 2]>,
    pub has_continue: bool,
    /// The places of its instructions in the function's order.
    span: std::ops::Range<u32>,
    indexes_variable: bool,
    has_loop: bool,
    has_load: bool,
}

/// Facts about one function.
#[derive(Debug, Default)]
pub(super) struct Survey {
    order: Arena<Inst, u32>,
    pub is_broken: Arena<Inst, bool>,
    pub returns_early: bool,
    pub loops: FxHashMap<Inst, Loop>,
    len: u32,
    /// Where the last dynamic step into a variable was, the last load and the last loop.
    last_indexing: u32,
    last_load: u32,
    last_loop: u32,
}

impl Survey {
    pub(super) fn of(function: &Function) -> Self {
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
                (Op::Load, _) => self.last_load = self.len,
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
                        (facts.has_loop, facts.has_load) = (self.last_loop > start, self.last_load > start);
                        self.last_loop = self.len;
                    }
                }
                _ => {}
            }
        }
    }
}

/// One loop of a function that is being copied.
pub(super) struct Trips<'a> {
    source: &'a Function,
    survey: &'a Survey,
    facts: &'a Loop,
    inst: Inst,
    /// What the values before the loop have become.
    map: &'a Arena<Value, Value>,
}

impl<'a> Trips<'a> {
    pub(super) fn new(source: &'a Function, survey: &'a Survey, map: &'a Arena<Value, Value>, inst: Inst) -> Self {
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
    pub(super) fn is_invariant(&self, place: usize) -> bool {
        let same = [self.source.parameters(self.region(0))[place], self.source.operands(self.inst)[place]];
        self.next_arguments()
            .is_none_or(|next| self.in_body(next[place], place).is_some_and(|next| same.contains(&next)))
    }

    /// How many times the body starts at most, if that is known and the loop should be unrolled.
    pub(super) fn worth_unrolling(&self, rewriter: &Rewriter<'_>) -> Option<u32> {
        let Some(next) = self.next_arguments() else { return Some(1) };
        let flags = self.source[self.inst].flags;
        let budget = match () {
            () if rewriter.level != Level::Full || flags.contains(Flags::KEEP) => Budget { trips: 0, instructions: 0 },
            () if flags.contains(Flags::FLATTEN) => MARKED,
            // Its size is not known until the loops within it are unrolled.
            () if self.facts.has_loop => Budget { trips: 0, instructions: 0 },
            () if self.facts.indexes_variable => INDEXING,
            () if self.facts.has_load => LOADING,
            () => PLAIN,
        };
        let most = budget.trips.min(budget.instructions / self.facts.span.len() as u32).max(1);
        let tests = self.exit_tests();
        let arguments = self.source.operands(self.inst).iter();
        let mut state: SmallVec<[_; 8]> =
            arguments.map(|&argument| self.evaluate(rewriter, &[], argument, 0)).collect();
        let mut following = SmallVec::new();
        // The last start of the body only tests, so it is not counted against the budget.
        for trip in 1..=most + 1 {
            let mut is_decided = false;
            for &Test { inst, condition, leaves_if } in &tests {
                let outcome = self.evaluate(rewriter, &state, condition, 0);
                let is_first = self.survey.order[inst] - self.facts.span.start <= 2 * MAX_DEPTH;
                if outcome == Some(leaves_if.into()) && (trip <= most || (is_first && !flags.contains(Flags::KEEP))) {
                    return Some(trip);
                }
                is_decided |= outcome.is_some();
            }
            if !is_decided {
                break;
            }
            following.clear();
            for (&next, old) in next.iter().zip(&state) {
                following.push(old.and_then(|_| self.evaluate(rewriter, &state, next, 0)));
            }
            std::mem::swap(&mut state, &mut following);
        }
        None
    }

    /// The counter that ends the loop, if it has one. The map must have the first values of the body's parameters.
    pub(super) fn counter(&self, rewriter: &Rewriter<'_>) -> Option<Counter> {
        let next = self.next_arguments().filter(|_| rewriter.level == Level::Full)?;
        let is_never_passed = |test: &Test| {
            let (source, place) = (self.source, self.survey.order[test.inst]);
            let leaving = source.regions(test.inst).at(usize::from(!test.leaves_if));
            let is_before_continues = self.facts.continues.iter().all(|&edge| self.survey.order[edge] > place);
            let is_continuing = source[self.region(1)].insts.contains(&test.inst);
            !self.facts.has_continue || source[leaving].insts.len() == 1 && (is_before_continues || is_continuing)
        };
        self.exit_tests().into_iter().filter(is_never_passed).find_map(|test| self.counter_of(rewriter, next, test))
    }

    fn counter_of(&self, rewriter: &Rewriter<'_>, next: &[Value], test: Test) -> Option<Counter> {
        let (source, parameters) = (self.source, self.source.parameters(self.region(0)));
        let constant = |value| self.evaluate(rewriter, &[], value, 0);
        // A parameter, and a constant that is added to it.
        let stepped = |value| {
            let value = self.in_body(value, 0)?;
            let (base, step) = match source.producer(value).map(|inst| (source[inst].op, source.operands(inst))) {
                Some((Op::Iadd, &[base, step])) => (self.in_body(base, 0)?, constant(step)?),
                _ => (value, 0),
            };
            Some((place_of(parameters, base, 0)?, step))
        };
        let compare = source.producer(self.in_body(test.condition, 0)?)?;
        let (Op::Ult | Op::Ule | Op::Slt | Op::Sle | Op::Ieq | Op::Ine, &[x, y]) =
            (source[compare].op, source.operands(compare))
        else {
            return None;
        };
        let ((place, ahead), bound) = stepped(x).zip(constant(y)).or_else(|| stepped(y).zip(constant(x)))?;
        let (_, step) = stepped(next[place]).filter(|&(own, step)| own == place && step > 0)?;
        let (parameter, first) = (parameters[place], rewriter.pool.bits(self.map[parameters[place]])?);
        // Within these limits nothing wraps or is negative, so the test changes its outcome only near the bound.
        let limit = source.type_of(rewriter.pool, parameter).mask() / 64;
        let distance = bound.checked_sub(first.checked_add(ahead)?).filter(|_| bound.max(step) <= limit)?;
        let mut state: SmallVec<[_; 8]> = smallvec![None; place + 1];
        let mut leaves = |trip: u64| {
            state[place] = Some(first + trip * step);
            self.evaluate(rewriter, &state, test.condition, 0) == Some(test.leaves_if.into())
        };
        let last = [0, distance / step, distance / step + 1].into_iter().find(|&trip| leaves(trip))?;
        Some(Counter { parameter, first, step, test, last })
    }

    /// How many trips of a loop that stays to do in each, so that their loads overlap and share their addresses.
    pub(super) fn copies(&self, counter: &Counter) -> u64 {
        let is_whole_test = self.source.operands(counter.test.inst)[0] == counter.test.condition;
        let is_wanted =
            self.facts.has_load && !self.facts.has_loop && !self.source[self.inst].flags.contains(Flags::KEEP);
        let most = PARTLY.trips.min(PARTLY.instructions / self.facts.span.len() as u32).max(1);
        // The test that stays should be the first or the last thing that a trip does.
        let divides = |copies: &u64| counter.last.is_multiple_of(*copies) || (counter.last + 1).is_multiple_of(*copies);
        (1..=most.ilog2())
            .rev()
            .map(|power| 1 << power)
            .find(divides)
            .filter(|_| is_wanted && is_whole_test)
            .unwrap_or(1)
    }

    fn exit_tests(&self) -> SmallVec<[Test; 2]> {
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
            // Either half of `a || b` may leave the loop, and so may either half of `!(a && b)`.
            let (condition, joining) = (&source.operands(inst)[..1], if side == 0 { Op::Or } else { Op::And });
            let halves = source.producer(condition[0]).filter(|&join| source[join].op == joining);
            let conditions = halves.map_or(condition, |join| source.operands(join));
            tests.extend(conditions.iter().map(|&condition| Test { inst, condition, leaves_if: side == 0 }));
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
