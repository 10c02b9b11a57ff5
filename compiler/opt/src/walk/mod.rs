//! Copies a function through a rewriter. On the way it inlines calls, follows constant branches and unrolls loops.

mod branches;
mod loops;
mod trips;

use std::rc::Rc;

use opsmith_ir::{
    Arena, Attribute, Diagnostic, Flags, Function, FunctionId, Inst, InstData, Linkage, Op, Region, Type, Value,
};
use rustc_hash::FxHashMap;

use crate::lower::Halves;
use crate::{Instruction, Label, Rewriter, Values};
use trips::{Survey, Test};

/// The most instructions that inlining and unrolling may make or read.
const MAX_INSTRUCTIONS: usize = 1 << 23;

/// What a pass does in a walk, beside what the rewriter does.
pub(crate) trait Pass {
    /// Whether constructs carry scalars only.
    const SPLITS_COMPOSITES: bool = false;
    /// Whether a short loop with many trips is given several in each. That is for one walk to do.
    const UNROLLS_PARTLY: bool = false;

    /// How constructs carry the 16-bit components of a vector.
    fn halves(&self) -> Halves {
        Halves::Apart
    }

    /// Appends what stands for an instruction, and gives its result if it has one.
    #[inline(always)]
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
    /// The tests of the loops around that are known not to leave them in this copy.
    passed_tests: Vec<Test>,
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
    /// The bits of each integer that are known to be 0, or 0 for a value of which nothing is known.
    pub zeros: Arena<Value, u64>,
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
    let zeros = std::mem::take(&mut walk.rewriter.zeros);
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
    Ok(Copied { function, has_unrolled, zeros })
}

impl<'f> Frame<'f> {
    fn new(source: &'f Function, survey: Rc<Survey>) -> Self {
        let map = Arena::filled(source.value_count(), Value::FALSE);
        Self { source, survey, map, targets: Vec::new(), passed_tests: Vec::new() }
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
        mapped.iter().for_each(|&value| self.rewriter.push_leaves(value, self.pass.halves(), &mut leaves));
        leaves
    }

    /// Makes `places` of the source stand for what an edge has carried.
    fn bind(&mut self, frame: &mut Frame<'_>, places: &[Value], carried: &[Value]) {
        let mut carried = carried.iter().copied();
        for &place in places {
            let ty = frame.source.type_of(self.rewriter.pool, place);
            let value = match P::SPLITS_COMPOSITES && !ty.is_scalar() {
                true => self.rewriter.join_leaves(ty, self.pass.halves(), &mut carried),
                false => carried.next(),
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
        let mut rest = &source[region].insts[..];
        loop {
            rest = self.plain(frame, rest);
            let &inst = rest.first()?;
            self.rewriter.position = source[inst].position;
            if self.rewriter.fault.is_some() {
                self.rewriter.terminate(Op::Unreachable, Attribute::None, &[]);
                return None;
            } else if source[inst].op.is_terminator() {
                return self.exit(frame, inst);
            }
            let (row, len) = self.row(frame, rest);
            self.rewriter.position = source[inst].position;
            let results = self.nested(frame, &row)?;
            let places: Values = row.iter().flat_map(|&inst| source.results(inst)).copied().collect();
            self.bind(frame, &places, &results);
            rest = &rest[len..];
        }
    }

    /// Copies `insts` up to the first construct, call or terminator, or until the rewriter gives up. Gives the rest.
    #[inline(never)]
    fn plain<'i>(&mut self, frame: &mut Frame<'_>, mut insts: &'i [Inst]) -> &'i [Inst] {
        let source = frame.source;
        while let &[inst, ref rest @ ..] = insts {
            let InstData { op, attribute, flags, position, .. } = source[inst];
            if op.is_terminator() || op.is_structured() || op == Op::Call || self.rewriter.fault.is_some() {
                break;
            }
            let operands: &[Value] = match *source.operands(inst) {
                [x] => &[frame.get(x)],
                [x, y] => &[frame.get(x), frame.get(y)],
                [x, y, z] => &[frame.get(x), frame.get(y), frame.get(z)],
                ref all => &frame.mapped(all),
            };
            let result = source.results(inst).first().copied();
            let ty = result.map_or(Type::VOID, |result| source.type_of(self.rewriter.pool, result));
            self.rewriter.position = position;
            let value = self.pass.instruction(&mut self.rewriter, Instruction { op, attribute, flags, ty, operands });
            if let (Some(value), Some(result)) = (value, result) {
                frame.map[result] = value;
            }
            insts = rest;
        }
        insts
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

    /// Copies a call, a construct or a row of them, and gives the results if control gets past it.
    fn nested(&mut self, frame: &mut Frame<'f>, row: &[Inst]) -> Option<Values> {
        let inst = row[0];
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
                None => self.branches(frame, row),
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

    fn arguments(&mut self, frame: &Frame<'_>, inst: Inst) -> Values {
        self.carried(frame, &frame.source.operands(inst)[frame.source[inst].op.info().operands.len()..])
    }
}
