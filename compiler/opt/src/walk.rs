//! Copies a function through a rewriter. On the way it inlines calls, follows constant branches and unrolls loops.

use std::rc::Rc;

use opsmith_ir::{Arena, Attribute, Diagnostic, Flags, Function, FunctionId, Inst, Linkage, Op, Region, Type, Value};
use rustc_hash::FxHashMap;

use crate::trips::{Survey, Trips};
use crate::{Instruction, Label, Rewriter, Values};

/// The most instructions that inlining and unrolling may make or read.
const MAX_INSTRUCTIONS: usize = 1 << 23;
/// Unrolling stops once a function has this many instructions.
const MAX_UNROLLED: usize = 1 << 19;

/// What a pass does in a walk, beside what the rewriter does.
pub(crate) trait Pass {
    /// Whether constructs carry scalars only.
    const SPLITS_COMPOSITES: bool = false;

    /// Appends what stands for an instruction, and gives its result if it has one.
    fn instruction(&mut self, rewriter: &mut Rewriter<'_>, new: Instruction<'_>) -> Option<Value> {
        if new.ty != Type::VOID {
            return Some(rewriter.value(new));
        }
        rewriter.effect(new);
        None
    }
}

/// The pass that adds nothing.
pub(crate) struct Copying;

impl Pass for Copying {}

/// Where the exits that name a construct of the source lead.
#[derive(Debug, Clone, Copy)]
struct Target {
    source: Inst,
    leave: Option<Label>,
    /// For an unrolled loop, the block of this trip.
    trip: Option<Label>,
}

/// One function that is being copied.
struct Frame<'f> {
    source: &'f Function,
    survey: Rc<Survey>,
    map: Arena<Value, Value>,
    targets: Vec<Target>,
}

struct Walk<'r, 'f, P> {
    rewriter: Rewriter<'r>,
    pass: P,
    functions: &'f Arena<FunctionId, Function>,
    surveys: FxHashMap<FunctionId, Rc<Survey>>,
    /// The calls that are being inlined, each with the block that an early return leaves.
    calls: Vec<(FunctionId, Option<Label>)>,
    depth: usize,
    steps: usize,
    has_unrolled: bool,
}

/// What a walk has made.
pub(crate) struct Copied {
    pub function: Function,
    pub has_unrolled: bool,
}

/// Copies `source`, whose callees are among `functions`.
pub(crate) fn copy<P: Pass>(
    mut rewriter: Rewriter<'_>,
    pass: P,
    source: &Function,
    functions: &Arena<FunctionId, Function>,
) -> Result<Copied, Diagnostic> {
    rewriter.reserve(source.inst_count());
    let mut walk = Walk {
        rewriter,
        pass,
        functions,
        surveys: FxHashMap::default(),
        calls: Vec::new(),
        depth: 0,
        steps: 0,
        has_unrolled: false,
    };
    let mut frame = Frame::new(source, Rc::new(Survey::of(source)));
    for &parameter in source.parameters(Function::BODY) {
        let ty = source.type_of(walk.rewriter.pool, parameter);
        frame.map[parameter] = walk.rewriter.function.add_parameter(Function::BODY, ty);
    }
    walk.region(&mut frame, Function::BODY);
    let (has_unrolled, mut function) = (walk.has_unrolled, walk.rewriter.finish()?);
    function.name.clone_from(&source.name);
    function.result_types.clone_from(&source.result_types);
    function.parameter_details.clone_from(&source.parameter_details);
    function.decorations.clone_from(&source.decorations);
    (function.linkage, function.position) = (source.linkage.clone(), source.position);
    let mut is_named = Arena::filled(function.value_count(), false);
    for (value, name) in &source.value_names {
        let new = frame.map.get(*value).copied().filter(|new| !new.is_constant());
        function
            .value_names
            .extend(new.filter(|&new| !std::mem::replace(&mut is_named[new], true)).map(|new| (new, name.clone())));
    }
    Ok(Copied { function, has_unrolled })
}

impl<'f> Frame<'f> {
    fn new(source: &'f Function, survey: Rc<Survey>) -> Self {
        Self { source, survey, map: Arena::filled(source.value_count(), Value::FALSE), targets: Vec::new() }
    }

    #[inline]
    fn get(&self, value: Value) -> Value {
        self.map.get(value).copied().unwrap_or(value)
    }

    #[inline]
    fn mapped(&self, values: &[Value]) -> Values {
        let mut mapped = Values::from_slice(values);
        mapped.iter_mut().for_each(|value| *value = self.get(*value));
        mapped
    }
}

/// How a region's copy ended, if its terminator is left to the caller: the operation and what it carries.
type End = Option<(Op, Values)>;

impl<'f, P: Pass> Walk<'_, 'f, P> {
    /// What an edge carries for `values` of the source.
    fn carried(&mut self, frame: &Frame<'_>, values: &[Value]) -> Values {
        let mapped = frame.mapped(values);
        if !P::SPLITS_COMPOSITES {
            return mapped;
        }
        let mut leaves = Values::new();
        mapped.into_iter().for_each(|value| self.rewriter.push_leaves(value, &mut leaves));
        leaves
    }

    /// Makes `places` of the source stand for what an edge has carried.
    fn bind(&mut self, frame: &mut Frame<'_>, places: &[Value], carried: &[Value]) {
        let mut carried = carried.iter().copied();
        for &place in places {
            let ty = frame.source.type_of(self.rewriter.pool, place);
            let value = if P::SPLITS_COMPOSITES && !ty.is_scalar() {
                self.rewriter.join_leaves(ty, &mut carried)
            } else {
                carried.next()
            };
            frame.map[place] = value.unwrap_or_else(|| self.rewriter.pool.undefined(ty));
        }
    }

    fn region(&mut self, frame: &mut Frame<'f>, region: Region) -> End {
        let source = frame.source;
        self.steps += source[region].insts.len();
        if self.steps > MAX_INSTRUCTIONS {
            self.rewriter
                .refuse(format!("with its calls inlined, a function has more than {MAX_INSTRUCTIONS} instructions"));
        }
        for &inst in &source[region].insts {
            self.rewriter.position = source[inst].position;
            if self.rewriter.fault.is_some() {
                self.rewriter.terminate(Op::Unreachable, Attribute::None, &[]);
                return None;
            }
            let op = source[inst].op;
            if op.is_terminator() {
                return self.exit(frame, inst);
            } else if op.is_structured() || op == Op::Call {
                let results = self.nested(frame, inst)?;
                self.bind(frame, source.results(inst), &results);
            } else {
                self.instruction(frame, inst);
            }
        }
        None
    }

    #[inline(never)]
    fn instruction(&mut self, frame: &mut Frame<'_>, inst: Inst) {
        let (source, data) = (frame.source, &frame.source[inst]);
        let (old, result) = (source.operands(inst), source.results(inst).first().copied());
        let (mut short, long);
        let operands: &[Value] = if old.len() <= 4 {
            short = [Value::FALSE; 4];
            short.iter_mut().zip(old).for_each(|(new, &old)| *new = frame.get(old));
            &short[..old.len()]
        } else {
            long = frame.mapped(old);
            &long
        };
        let ty = result.map_or(Type::VOID, |result| source.type_of(self.rewriter.pool, result));
        let new = Instruction { op: data.op, attribute: data.attribute, flags: data.flags, ty, operands };
        if let (Some(value), Some(result)) = (self.pass.instruction(&mut self.rewriter, new), result) {
            frame.map[result] = value;
        }
    }

    #[inline(never)]
    fn exit(&mut self, frame: &Frame<'_>, inst: Inst) -> End {
        let (data, operands) = (frame.source[inst], frame.source.operands(inst));
        let target = match data.attribute {
            Attribute::Target(source) => frame.targets.iter().rfind(|target| target.source == source).copied(),
            _ => None,
        };
        let values = self.carried(frame, operands);
        match (data.op, target, self.calls.last()) {
            (Op::Continue, Some(Target { trip: Some(label), .. }), _)
            | (Op::Break, Some(Target { leave: Some(label), .. }), _)
            | (Op::Return, _, Some(&(_, Some(label)))) => self.rewriter.leave(label, &values),
            (Op::Continue, Some(Target { leave: Some(label), .. }), _) => self.rewriter.continue_loop(label, &values),
            (Op::Yield | Op::Fallthrough, ..) | (Op::Return, _, Some(_)) => return Some((data.op, values)),
            _ => _ = self.rewriter.terminate(data.op, data.attribute, &frame.mapped(operands)),
        }
        None
    }

    /// Copies a construct or a call, and gives its results if control gets past it.
    fn nested(&mut self, frame: &mut Frame<'f>, inst: Inst) -> Option<Values> {
        self.depth += 1;
        if self.depth > opsmith_ir::MAX_NESTING {
            self.rewriter
                .refuse(format!("calls and control flow are nested deeper than {} levels", opsmith_ir::MAX_NESTING));
        }
        let results = match (frame.source[inst].op, frame.source[inst].attribute) {
            (_, Attribute::Callee(id)) => self.call(frame, inst, id),
            (Op::Loop, _) => self.copy_loop(frame, inst),
            _ => match self.known_start(frame, inst) {
                Some(place) => self.straight(frame, inst, place),
                None => self.branches(frame, inst),
            },
        };
        self.depth -= 1;
        results
    }

    /// Runs `fill` in a new block if that `is_needed`, and else in place. It gives the results if it gets to its end.
    fn in_block(
        &mut self,
        is_needed: bool,
        fill: impl FnOnce(&mut Self, Option<Label>) -> Option<Values>,
    ) -> Option<Values> {
        if !is_needed {
            return fill(self, None);
        }
        let label = self.rewriter.open(Op::Block, Flags::NONE, &[], 1);
        self.rewriter.enter(label, 0);
        if let Some(results) = fill(self, Some(label)) {
            self.rewriter.leave(label, &results);
        }
        self.rewriter.close()
    }

    /// Copies a region while exits that name its construct lead to `target`.
    fn within(&mut self, frame: &mut Frame<'f>, target: Target, place: usize, parameters: Option<&[Value]>) -> End {
        let region = frame.source.regions(target.source).at(place);
        if let Some(parameters) = parameters {
            self.bind(frame, frame.source.parameters(region), parameters);
        }
        frame.targets.push(target);
        let end = self.region(frame, region);
        frame.targets.pop();
        end
    }

    #[inline(never)]
    fn call(&mut self, frame: &mut Frame<'f>, inst: Inst, id: FunctionId) -> Option<Values> {
        let (callee, operands) = (&self.functions[id], frame.mapped(frame.source.operands(inst)));
        let is_recursive = self.calls.iter().any(|call| call.0 == id);
        if is_recursive {
            let name = callee.name.as_deref().map_or("a function".to_owned(), |name| format!("`{name}`"));
            self.rewriter.refuse(format!("{name} calls itself, and recursion is not supported"));
        } else if let (Linkage::Import(name), Some(_)) = (&callee.linkage, self.rewriter.backend) {
            self.rewriter.refuse(format!("`{name}` is not defined, and this target cannot import functions"));
        }
        if is_recursive || callee[Function::BODY].insts.is_empty() {
            let new =
                Instruction { attribute: Attribute::Callee(id), ..Instruction::new(Op::Call, Type::VOID, &operands) };
            return Some(self.rewriter.verbatim(new, callee.result_types.iter().copied()));
        }
        let mut inner =
            Frame::new(callee, self.surveys.entry(id).or_insert_with(|| Rc::new(Survey::of(callee))).clone());
        callee
            .parameters(Function::BODY)
            .iter()
            .zip(operands)
            .for_each(|(&parameter, value)| inner.map[parameter] = value);
        self.in_block(inner.survey.returns_early, |walk, label| {
            walk.calls.push((id, label));
            let end = walk.region(&mut inner, Function::BODY);
            walk.calls.pop();
            Some(end?.1)
        })
    }

    /// The region that a construct starts with, if that is the same for all lanes on all runs.
    fn known_start(&self, frame: &Frame<'_>, inst: Inst) -> Option<usize> {
        let (source, regions) = (frame.source, frame.source.regions(inst));
        if regions.len() == 1 {
            return Some(0);
        }
        let selector = self.rewriter.pool.bits(frame.get(source.operands(inst)[0]))?;
        if source[inst].op == Op::If {
            return Some(usize::from(selector == 0));
        }
        let matching = regions.iter().position(|region| source[region].case.values.contains(&selector));
        matching.or_else(|| regions.iter().position(|region| source[region].case.is_default))
    }

    fn arguments(&mut self, frame: &Frame<'_>, inst: Inst) -> Values {
        self.carried(frame, &frame.source.operands(inst)[frame.source[inst].op.info().operands.len()..])
    }

    fn straight(&mut self, frame: &mut Frame<'f>, inst: Inst, mut place: usize) -> Option<Values> {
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

    fn branches(&mut self, frame: &mut Frame<'f>, inst: Inst) -> Option<Values> {
        let (source, regions) = (frame.source, frame.source.regions(inst));
        let mut operands = self.arguments(frame, inst);
        operands.insert(0, frame.get(source.operands(inst)[0]));
        // Swapping the regions of an `if` saves a negation.
        let negated =
            self.rewriter.operands_of(operands[0], Op::Not).filter(|_| source[inst].op == Op::If).map(|it| it[0]);
        operands[0] = negated.unwrap_or(operands[0]);
        let label = self.rewriter.open(source[inst].op, source[inst].flags, &operands, regions.len());
        let condition = Some(source.operands(inst)[0]).filter(|it| source[inst].op == Op::If && !it.is_constant());
        let outside = condition.map(|condition| (condition, frame.map[condition]));
        for place in 0..regions.len() {
            let parameters = self.rewriter.enter(label, place);
            let (region, place) = (self.rewriter.region(), place ^ usize::from(negated.is_some()));
            condition.inspect(|&condition| frame.map[condition] = if place == 0 { Value::TRUE } else { Value::FALSE });
            self.rewriter.function[region].case.clone_from(&source[regions.at(place)].case);
            match self.within(frame, Target { source: inst, leave: Some(label), trip: None }, place, Some(&parameters))
            {
                Some((Op::Yield, results)) => self.rewriter.leave(label, &results),
                Some((op, values)) => _ = self.rewriter.terminate(op, Attribute::None, &values),
                None => {}
            }
        }
        outside.inspect(|&(condition, value)| frame.map[condition] = value);
        self.rewriter.close()
    }

    #[inline(never)]
    fn copy_loop(&mut self, frame: &mut Frame<'f>, inst: Inst) -> Option<Values> {
        let mut values = self.arguments(frame, inst);
        let count = Trips::new(frame.source, &frame.survey, &frame.map, inst).worth_unrolling(&self.rewriter);
        let Some(count) = count else { return self.rolled(frame, inst, &values) };
        let has_continue = frame.survey.loops[&inst].has_continue;
        self.has_unrolled = true;
        self.in_block(true, |walk, leave| {
            for trip in 0..count {
                if trip > 0 && walk.rewriter.function.inst_count() > MAX_UNROLLED {
                    break;
                }
                let body = |walk: &mut Self, trip| {
                    Some(walk.within(frame, Target { source: inst, leave, trip }, 0, Some(&values))?.1)
                };
                let handed = walk.in_block(has_continue, body)?;
                values = walk.within(frame, Target { source: inst, leave, trip: None }, 1, Some(&handed))?.1;
            }
            walk.rolled(frame, inst, &values)
        })
    }

    /// Copies a loop as a loop that starts with `arguments`, less the parameters that never change.
    fn rolled(&mut self, frame: &mut Frame<'f>, inst: Inst, arguments: &[Value]) -> Option<Values> {
        let source = frame.source;
        let all = source.parameters(source.regions(inst).at(0));
        let trips = Trips::new(source, &frame.survey, &frame.map, inst);
        let changes: Vec<bool> = (0..all.len()).map(|place| !trips.is_invariant(place)).collect();
        let changing: Values =
            all.iter().zip(&changes).filter(|(_, changes)| **changes).map(|(&value, _)| value).collect();
        self.bind(frame, all, arguments);
        let arguments = self.carried(frame, &changing);
        let label = self.rewriter.open(Op::Loop, source[inst].flags, &arguments, 2);
        let target = Target { source: inst, leave: Some(label), trip: None };
        let parameters = self.rewriter.enter(label, 0);
        self.bind(frame, &changing, &parameters);
        if let Some((_, values)) = self.within(frame, target, 0, None) {
            self.rewriter.continue_loop(label, &values);
        }
        if let Some(handed) = self.rewriter.enter_continuing(label)
            && let Some((_, next)) = self.within(frame, target, 1, Some(&handed))
        {
            self.bind(frame, all, &next);
            let next = self.carried(frame, &changing);
            self.rewriter.terminate(Op::Yield, Attribute::None, &next);
        }
        self.rewriter.close()
    }
}
