//! Which values differ between the lanes of a wave, and where lanes part ways.
//!
//! Lanes that take a divergent exit wait at its label while the wave runs on for the others. From then on the construct
//! of that label is *split*, and every later exit through it is divergent too, because it leaves those lanes behind.

pub(crate) use opsmith_backend::control::Label;
use opsmith_ir::{AddressSpace, Arena, Attribute, Function, Inst, Op, Pool, Region, Scope, Value};

/// How lanes reach one label.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Meeting {
    /// Some come while others are still on their way.
    pub(crate) is_split: bool,
    /// Some leave by a divergent exit to a label further out, and never come.
    pub(crate) leaks: bool,
}

/// The place of a label among those that enclose a point, the outermost first. A loop has two, and `End` is 0.
pub(crate) type Depth = usize;

/// The arms of an `if` in the order in which the wave runs them, and whether that is the reverse of how they stand.
/// An arm that leaves comes first, so that the other can run on as if it were part of the enclosing region.
pub(crate) fn ordered_arms(function: &Function, construct: Inst) -> ([Region; 2], bool) {
    let (then, otherwise) = (function.regions(construct).at(0), function.regions(construct).at(1));
    let is_empty = |arm: Region| function[arm].insts.len() == 1;
    let is_reversed =
        yields(function, then) && (!yields(function, otherwise) || is_empty(then) && !is_empty(otherwise));
    (if is_reversed { [otherwise, then] } else { [then, otherwise] }, is_reversed)
}

pub(crate) fn yields(function: &Function, region: Region) -> bool {
    function.terminator(region).is_some_and(|last| function[last].op == Op::Yield)
}

/// What the analysis found out about one construct or exit.
#[derive(Debug, Clone, Copy, Default)]
struct Facts {
    /// After the construct, and at its continuing region.
    meetings: [Meeting; 2],
    /// The innermost label at which lanes may be waiting: after each of those two, or as an exit is taken.
    resumes: [Option<u16>; 2],
    /// The same as a loop goes round again.
    waiting_around: Option<u16>,
}

pub(crate) struct Divergence {
    values: Arena<Value, bool>,
    facts: Arena<Inst, Facts>,
}

impl Divergence {
    pub(crate) fn of(pool: &Pool, function: &Function) -> Self {
        let values = Arena::filled(function.value_count(), false);
        let result = Self { values, facts: Arena::filled(function.inst_count(), Facts::default()) };
        let mut analysis = Analysis { pool, function, result, open: Vec::new(), is_stale: true };
        while std::mem::take(&mut analysis.is_stale) {
            analysis.open = vec![(Label::End, false)];
            analysis.region(Function::BODY);
        }
        analysis.result
    }

    pub(crate) fn is_divergent(&self, value: Value) -> bool {
        self.values.get(value).is_some_and(|is_divergent| *is_divergent)
    }

    pub(crate) fn meeting(&self, label: Label) -> Meeting {
        label.slot().map_or(Meeting::default(), |(construct, which)| self.facts[construct].meetings[which])
    }

    /// Where the wave looks for lanes to run once those that took `exit` have stopped.
    pub(crate) fn resume_after_exit(&self, exit: Inst) -> Option<Depth> {
        self.facts[exit].resumes[0].map(Depth::from)
    }

    /// Where the wave looks for lanes to run if none has come to `label`, or to the second arm of an `if`.
    pub(crate) fn resume_after(&self, label: Label) -> Depth {
        label.slot().and_then(|(construct, which)| self.facts[construct].resumes[which]).map_or(0, Depth::from)
    }
}

struct Analysis<'a> {
    pool: &'a Pool,
    function: &'a Function,
    result: Divergence,
    /// The enclosing labels, and whether lanes may be waiting at each.
    open: Vec<(Label, bool)>,
    /// Whether something has changed that an earlier part of the walk depends on.
    is_stale: bool,
}

impl Analysis<'_> {
    fn innermost_waiting(&self) -> Option<u16> {
        self.open.iter().rposition(|&(_, has_waiting)| has_waiting).map(|depth| depth as u16)
    }

    fn update(&mut self, label: Label, change: impl FnOnce(&mut Meeting)) {
        if let Some((construct, which)) = label.slot() {
            change(&mut self.result.facts[construct].meetings[which]);
        }
    }

    fn close(&mut self) {
        if let Some((construct, which)) = self.open.pop().and_then(|(label, _)| label.slot()) {
            self.result.facts[construct].resumes[which] = self.innermost_waiting();
        }
    }

    /// Passes divergence from `arguments` to `receivers`, and says whether any receiver is newly divergent.
    fn pass(&mut self, arguments: &[Value], receivers: &[Value], is_split: bool) -> bool {
        let mut has_changed = false;
        for (&argument, &receiver) in arguments.iter().zip(receivers) {
            if is_split || self.result.is_divergent(argument) {
                has_changed |= !std::mem::replace(&mut self.result.values[receiver], true);
            }
        }
        has_changed
    }

    /// Walks `region`, whose `yield` goes to the innermost label.
    fn region(&mut self, region: Region) {
        if let Some(last) = self.up_to_yield(region) {
            self.exit(last, self.open.len() - 1);
        }
    }

    /// Walks `region`, and gives its `yield`.
    fn up_to_yield(&mut self, region: Region) -> Option<Inst> {
        let function = self.function;
        for &inst in &function[region].insts {
            match function[inst].op {
                Op::If => self.branch(inst),
                Op::Loop => self.repeat(inst),
                Op::Block => {
                    self.open.push((Label::After(inst), false));
                    self.region(function.regions(inst).at(0));
                    self.close();
                }
                Op::Yield => return Some(inst),
                op if op.is_terminator() => {
                    let label = Label::of_exit(function, inst);
                    self.exit(inst, self.open.iter().rposition(|(open, _)| *open == label).unwrap_or(0));
                }
                _ => match *function.results(inst) {
                    [] => {}
                    [result] => self.result.values[result] = self.result.values[result] || self.varies(inst),
                    ref results => results.iter().for_each(|&result| self.result.values[result] |= self.varies(inst)),
                },
            }
        }
        None
    }

    fn exit(&mut self, exit: Inst, depth: Depth) {
        let label = self.open[depth].0;
        let resume = self.innermost_waiting().filter(|&waiting| Depth::from(waiting) >= depth);
        self.result.facts[exit].resumes[0] = resume;
        if resume.is_some() {
            self.open[depth].1 = true;
            self.update(label, |meeting| meeting.is_split = true);
            (depth + 1..self.open.len())
                .for_each(|inner| self.update(self.open[inner].0, |meeting| meeting.leaks = true));
        }
        self.pass(self.function.operands(exit), label.receivers(self.function), resume.is_some());
    }

    fn branch(&mut self, construct: Inst) {
        let is_divergent = self.result.is_divergent(self.function.operands(construct)[0]);
        let ([first, second], _) = ordered_arms(self.function, construct);
        let depth = self.open.len();
        self.open.push((Label::After(construct), is_divergent));
        self.region(first);
        self.open[depth].1 &= yields(self.function, first);
        self.region(second);
        self.close();
    }

    fn repeat(&mut self, construct: Inst) {
        let function = self.function;
        let (body, continuing) = (function.regions(construct).at(0), function.regions(construct).at(1));
        self.pass(function.operands(construct), function.parameters(body), false);
        self.open.push((Label::After(construct), false));
        if let Some(depth) = self.result.facts[construct].waiting_around {
            self.open[Depth::from(depth)].1 = true;
        }
        let waiting_before = self.innermost_waiting();
        self.open.push((Label::Continuing(construct), false));
        self.region(body);
        self.close();
        if let Some(last) = self.up_to_yield(continuing) {
            self.is_stale |= self.pass(function.operands(last), function.parameters(body), false);
        }
        if self.innermost_waiting() > waiting_before {
            self.result.facts[construct].waiting_around = self.innermost_waiting();
            self.is_stale = true;
        }
        self.close();
    }

    fn varies(&self, inst: Inst) -> bool {
        let (data, operands) = (&self.function[inst], self.function.operands(inst));
        let is_own_memory = |&pointer: &Value| {
            let space = self.pool.space(self.function.type_of(self.pool, pointer));
            matches!(space, Some(AddressSpace::Function | AddressSpace::Private))
        };
        match data.attribute {
            Attribute::Builtin(builtin, _) => builtin.uniform_in() == Scope::Invocation,
            Attribute::Group(_, 0) if data.op == Op::Reduce => false,
            _ if data.op.is_uniform() => false,
            _ if data.op.is_per_lane() || data.op.is_atomic() && data.op != Op::AtomicLoad => true,
            _ if data.op.reads() && operands.first().is_some_and(is_own_memory) => true,
            _ => operands.iter().any(|&operand| self.result.is_divergent(operand)),
        }
    }
}
