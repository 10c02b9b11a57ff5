//! Regions as blocks with merges and phis.
//!
//! SPIR-V can leave only the innermost loop or switch. So an `if` or a `block` that some `break` names is wrapped in a
//! switch, and an exit that goes further *escapes*: it goes to the innermost merge with a flag set, and on from there.

mod constructs;
mod loops;

use opsmith_ir::{self as ir, Attribute, Inst, Value};
use opsmith_spirv::{Id, Op, SelectionControl};
use smallvec::SmallVec;

use crate::Context;
use crate::forms::Form;
use crate::values::{Term, Words};

type Terms = SmallVec<[Term; 4]>;

/// Where a `break` or a `continue` goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Break(Inst),
    Continue(Inst),
}

/// A block where edges meet, and what each of them brings.
struct Join {
    label: Id,
    /// The first edge decides them.
    forms: SmallVec<[Form; 4]>,
    edges: Vec<(Id, Words)>,
}

impl Join {
    fn at(label: Id) -> Self {
        Self { label, forms: SmallVec::new(), edges: Vec::new() }
    }
}

/// A loop or a switch that is open.
struct Frame {
    exit: Exit,
    merge: Join,
    /// A loop's continue target, and the exit that goes there, if one does.
    continuing: Option<(Option<Exit>, Join)>,
    /// The exits that pass through its merge.
    escapes: Vec<(Exit, Join)>,
}

pub(crate) struct Flow {
    /// The label of the block being written.
    pub block: Id,
    /// Whether that block is no merge, case or header, so that it could still become a continue target.
    is_plain: bool,
    /// The operands of the `OpLoopMerge` that it needs, if it is a loop's header.
    loop_merge: Option<[u32; 3]>,
    /// The line of each open loop's `OpLoopMerge`.
    loop_merges: Vec<usize>,
    frames: Vec<Frame>,
}

impl Default for Flow {
    fn default() -> Self {
        Self { block: Id(0), is_plain: false, loop_merge: None, loop_merges: Vec::new(), frames: Vec::new() }
    }
}

/// Blocks and edges.
impl Context<'_> {
    fn label(&mut self, label: Id) {
        self.push(Op::Label, None, Some(label), &[]);
        (self.flow.block, self.flow.is_plain) = (label, false);
    }

    fn terminate(&mut self, op: Op, args: &[u32]) {
        if let Some(merge) = self.flow.loop_merge.take() {
            self.flow.loop_merges.push(self.code.lines.len());
            self.statement(Op::LoopMerge, &merge);
        }
        self.statement(op, args);
    }

    /// Leaves a loop's header, which can end only in a branch with no merge of its own.
    fn leave_header(&mut self) {
        if self.flow.loop_merge.is_some() {
            let next = self.out.reserve();
            self.terminate(Op::Branch, &[next.0]);
            self.label(next);
        }
    }

    fn join(&mut self) -> Join {
        Join::at(self.out.reserve())
    }

    /// The operands of a terminator.
    fn passed(&mut self, values: &[Value]) -> Terms {
        values.iter().map(|&value| self.own(value)).collect()
    }

    /// Notes an edge from this block, and gives the label that it goes to.
    fn edge(&mut self, join: &mut Join, terms: &[Term]) -> u32 {
        if join.edges.is_empty() {
            join.forms = terms.iter().map(|&term| self.common_form(term.form.ty, &[term])).collect();
        }
        let ids = terms.iter().zip(&join.forms).map(|(&term, &form)| self.convert(term, form).id.0).collect();
        join.edges.push((self.flow.block, ids));
        join.label.0
    }

    fn branch(&mut self, join: &mut Join, terms: &[Term]) {
        let label = self.edge(join, terms);
        self.terminate(Op::Branch, &[label]);
    }

    /// A phi with these pairs of a value and a parent, unless all give one value.
    fn phi(&mut self, form: Form, pairs: &[u32]) -> Term {
        if pairs.chunks(2).all(|pair| pair[0] == pairs[0]) {
            return Term { id: Id(pairs[0]), form };
        }
        self.compute(Op::Phi, form, pairs)
    }

    /// What the edges of `join` bring. Edges from `others` also arrive, and bring nothing.
    fn phis(&mut self, join: &Join, others: &[Id]) -> Terms {
        let phi = |(place, &form): (usize, &Form)| {
            let mut pairs: Words = join.edges.iter().flat_map(|(block, ids)| [ids[place], block.0]).collect();
            if !others.is_empty() {
                let nothing = self.nothing(form);
                pairs.extend(others.iter().flat_map(|block| [nothing, block.0]));
            }
            self.phi(form, &pairs)
        };
        join.forms.iter().enumerate().map(phi).collect()
    }

    fn nothing(&mut self, form: Form) -> u32 {
        let ty = self.type_id(form);
        if self.pool.space(form.ty).is_some() { self.out.constant_null(ty).0 } else { self.out.undef(ty).0 }
    }

    /// Starts the block of `join`, and gives what arrives there, if anything does.
    fn land(&mut self, join: &Join) -> Option<Terms> {
        self.label(join.label);
        if join.edges.is_empty() {
            self.terminate(Op::Unreachable, &[]);
            return None;
        }
        Some(self.phis(join, &[]))
    }

    fn bind(&mut self, values: &[Value], terms: &[Term]) {
        values.iter().zip(terms).for_each(|(&value, &term)| self.body.terms[value] = term);
    }
}

/// Exits.
impl Context<'_> {
    fn exit_of(&self, terminator: Inst) -> Option<Exit> {
        match (self.function[terminator].op, self.function[terminator].attribute) {
            (ir::Op::Break, Attribute::Target(construct)) => Some(Exit::Break(construct)),
            (ir::Op::Continue, Attribute::Target(construct)) => Some(Exit::Continue(construct)),
            _ => None,
        }
    }

    /// Notes an edge that takes `exit`, and gives the label that it goes to first.
    fn take(&mut self, exit: Exit, terms: &[Term]) -> u32 {
        let mut frames = std::mem::take(&mut self.flow.frames);
        let mut label = 0;
        // The innermost loop can be left from within switches, but a switch only from the innermost one.
        let is_target =
            |frame: &Frame| frame.exit == exit || frame.continuing.as_ref().is_some_and(|it| it.0 == Some(exit));
        let nearest = frames.iter().rposition(|frame| is_target(frame) || frame.continuing.is_some());
        let direct = nearest.filter(|&place| frames[place].continuing.is_some());
        if let Some(frame) = direct.or(frames.len().checked_sub(1)).map(|place| &mut frames[place]) {
            let join = match &mut frame.continuing {
                _ if frame.exit == exit => &mut frame.merge,
                Some((Some(own), join)) if *own == exit => join,
                _ => {
                    let place = frame.escapes.iter().position(|(other, _)| *other == exit).unwrap_or_else(|| {
                        frame.escapes.push((exit, Join::at(frame.merge.label)));
                        frame.escapes.len() - 1
                    });
                    &mut frame.escapes[place].1
                }
            };
            label = self.edge(join, terms);
        }
        self.flow.frames = frames;
        label
    }

    fn jump(&mut self, exit: Exit, terms: &[Term]) {
        let label = self.take(exit, terms);
        self.terminate(Op::Branch, &[label]);
    }

    /// Takes `exit` if `condition` is `when`, and otherwise goes on in a new block.
    fn guard(&mut self, condition: Term, when: bool, exit: Exit, terms: &[Term]) {
        let (taken, next) = (self.take(exit, terms), self.out.reserve());
        let [if_true, if_false] = if when { [taken, next.0] } else { [next.0, taken] };
        self.terminate(Op::BranchConditional, &[condition.id.0, if_true, if_false]);
        self.label(next);
        self.flow.is_plain = true;
    }

    /// Closes the innermost frame and sends on what escapes through it. Gives what is left, if anything is.
    fn close_frame(&mut self) -> Option<Terms> {
        let Frame { merge, escapes, .. } = self.flow.frames.pop()?;
        if escapes.is_empty() {
            return self.land(&merge);
        }
        self.label(merge.label);
        let joins = || escapes.iter().map(|(_, join)| join).chain([&merge]);
        let blocks = |join: &Join| join.edges.iter().map(|(block, _)| *block).collect::<Vec<_>>();
        let others = |own: &Join| joins().filter(|join| !std::ptr::eq(*join, own)).flat_map(blocks).collect::<Vec<_>>();
        let results = (!merge.edges.is_empty()).then(|| self.phis(&merge, &others(&merge)));
        let mut arrivals = Vec::new();
        for (place, (exit, join)) in escapes.iter().enumerate() {
            let is_last_way = results.is_none() && place + 1 == escapes.len();
            let flag = (!is_last_way).then(|| {
                let [yes, no] = [Value::TRUE, Value::FALSE].map(|truth| self.constant_term(truth).id.0);
                let set = blocks(join).into_iter().map(|block| [yes, block.0]);
                let pairs: Words = set.chain(others(join).into_iter().map(|block| [no, block.0])).flatten().collect();
                self.phi(Form::plain(ir::Type::BOOL), &pairs)
            });
            arrivals.push((*exit, flag, self.phis(join, &others(join))));
        }
        for (exit, flag, terms) in arrivals {
            match flag {
                Some(flag) => self.guard(flag, true, exit, &terms),
                None => self.jump(exit, &terms),
            }
        }
        results
    }

    /// Runs `fill` within a switch that has only a default, which `exit` leaves.
    fn wrapped(&mut self, exit: Exit, fill: impl FnOnce(&mut Self) -> Option<Terms>) -> Option<Terms> {
        self.leave_header();
        let (merge, body, zero) = (self.join(), self.out.reserve(), self.word(0));
        self.statement(Op::SelectionMerge, &[merge.label.0, SelectionControl::None.0]);
        self.terminate(Op::Switch, &[zero, body.0]);
        self.label(body);
        self.flow.frames.push(Frame { exit, merge, continuing: None, escapes: Vec::new() });
        if let Some(terms) = fill(self) {
            self.jump(exit, &terms);
        }
        self.close_frame()
    }
}
