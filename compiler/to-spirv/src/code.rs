//! A function's instructions, kept until it is whole: phis can still be completed, and what a rule made needless is
//! never written.

use std::ops::Range;

use opsmith_ir::{Flags, Position};
use opsmith_spirv::{Decoration, FPRoundingMode, Id, Op};

use crate::Context;
use crate::forms::Form;
use crate::values::Term;

pub(crate) struct Line {
    pub op: Op,
    pub form: Option<Form>,
    pub result: Option<Id>,
    args: Range<u32>,
    position: Position,
    /// It stays even if its result is unused.
    pub has_effect: bool,
    pub flags: Flags,
    pub is_exact: bool,
    pub rounds_towards_zero: bool,
}

#[derive(Default)]
pub(crate) struct Code {
    pub lines: Vec<Line>,
    args: Vec<u32>,
    /// How often each id is among the arguments of lines that stay. A literal may add to a count, which does no harm.
    uses: Vec<u32>,
}

impl Code {
    pub(crate) fn args_mut(&mut self, line: usize) -> &mut [u32] {
        let Range { start, end } = self.lines[line].args;
        &mut self.args[start as usize..end as usize]
    }

    fn args(&self, line: &Line) -> &[u32] {
        &self.args[line.args.start as usize..line.args.end as usize]
    }

    pub(crate) fn last(&mut self) -> Option<&mut Line> {
        self.lines.last_mut()
    }

    pub(crate) fn is_used(&self, id: Id) -> bool {
        self.uses.get(id.0 as usize).is_some_and(|&uses| uses > 0)
    }

    fn count_uses(&mut self, line: usize) {
        let Range { start, end } = self.lines[line].args;
        for &arg in &self.args[start as usize..end as usize] {
            self.uses.get_mut(arg as usize).into_iter().for_each(|uses| *uses += 1);
        }
    }

    /// Turns the lines that nothing needs into `OpNop`. Only a phi uses what comes after it.
    fn sweep(&mut self) {
        let bound = self.lines.iter().filter_map(|line| line.result).max().map_or(0, |id| id.0 as usize + 1);
        self.uses.resize(bound.max(self.uses.len()), 0);
        for place in 0..self.lines.len() {
            if self.lines[place].op == Op::Phi {
                self.count_uses(place);
            }
        }
        for place in (0..self.lines.len()).rev() {
            let line = &self.lines[place];
            if !line.has_effect && !line.result.is_some_and(|id| self.is_used(id)) {
                self.lines[place].op = Op::Nop;
            } else if line.op != Op::Phi {
                self.count_uses(place);
            }
        }
        let dead = self.lines.iter().filter(|line| line.op == Op::Nop).filter_map(|line| line.result);
        dead.for_each(|id| self.uses[id.0 as usize] = 0);
    }

    /// Where a bitcast only changes the signedness of the line before it, has that line give the type itself.
    fn fold_casts(&mut self) {
        let mut previous: Option<usize> = None;
        for place in 0..self.lines.len() {
            let line = &self.lines[place];
            if let (Op::Bitcast, Some(before), Some(form)) = (line.op, previous, line.form)
                && let (source, &[operand]) = (&self.lines[before], self.args(line))
                && (source.result == Some(Id(operand)) && self.uses[operand as usize] == 1)
                && source.op.is_result_sign_agnostic()
                && source.form.is_some_and(|own| own.ty == form.ty && own.pointee == form.pointee)
            {
                (self.lines[before].form, self.lines[before].result) = (line.form, line.result);
                self.lines[place].op = Op::Nop;
            } else if line.op != Op::Nop {
                previous = Some(place);
            }
        }
    }
}

impl Context<'_> {
    #[inline]
    pub(crate) fn push(&mut self, op: Op, form: Option<Form>, result: Option<Id>, args: &[u32]) {
        let start = self.code.args.len() as u32;
        self.code.args.extend_from_slice(args);
        self.code.lines.push(Line {
            op,
            form,
            result,
            args: start..self.code.args.len() as u32,
            position: self.position,
            has_effect: form.is_none(),
            flags: Flags::NONE,
            is_exact: false,
            rounds_towards_zero: false,
        });
    }

    /// Appends an instruction with no result.
    pub(crate) fn statement(&mut self, op: Op, args: &[u32]) {
        self.push(op, None, None, args);
    }

    /// The result of an instruction that does nothing else. Outside functions it is a specialization expression.
    #[inline]
    pub(crate) fn compute(&mut self, op: Op, form: Form, args: &[u32]) -> Term {
        if self.constants.is_evaluating() {
            return self.specialization_op(op, form, args);
        }
        let id = self.out.reserve();
        self.push(op, Some(form), Some(id), args);
        Term { id, form }
    }

    /// The result of an instruction that must run.
    pub(crate) fn perform(&mut self, op: Op, form: Form, args: &[u32]) -> Term {
        let term = self.compute(op, form, args);
        self.code.last().into_iter().for_each(|line| line.has_effect = true);
        term
    }

    /// Hands the function's lines to the builder.
    pub(crate) fn flush(&mut self) {
        let mut code = std::mem::take(&mut self.code);
        code.sweep();
        code.fold_casts();
        let mut position = Position::Unknown;
        for line in code.lines.iter().filter(|line| line.op != Op::Nop) {
            if self.options.lines.is_some() {
                self.line_information(line, &mut position);
            }
            let Some(result) = line.result else {
                self.out.emit(line.op, code.args(line));
                continue;
            };
            let ty = line.form.map(|form| self.type_id(form));
            self.out.defining(result).emit_result(line.op, ty, code.args(line));
            self.decorate_result(result, line);
        }
        code.lines.clear();
        code.args.clear();
        self.code = code;
    }

    fn decorate_result(&mut self, result: Id, line: &Line) {
        if line.is_exact {
            self.out.decorate(result, Decoration::NoContraction);
        }
        if line.flags.contains(Flags::RELAXED) && !self.profile.is_kernel {
            self.out.decorate(result, Decoration::RelaxedPrecision);
        }
        if line.flags.contains(Flags::NON_UNIFORM) {
            self.out.decorate(result, Decoration::NonUniform);
        }
        if line.rounds_towards_zero {
            self.out.decorate(result, Decoration::fp_rounding_mode(FPRoundingMode::RTZ));
        }
    }

    /// Writes `OpLine` before `line`, if the position that is in force is another.
    fn line_information(&mut self, line: &Line, current: &mut Position) {
        // Nothing may stand between a merge and its branch, and a block starts afresh.
        let follows_merge = line.op.is_terminator() && self.body.has_merged;
        self.body.has_merged = matches!(line.op, Op::SelectionMerge | Op::LoopMerge);
        if line.op == Op::Label {
            *current = Position::Unknown;
        }
        if matches!(line.op, Op::Label | Op::Phi | Op::Variable | Op::Branch)
            || follows_merge
            || line.position == *current
        {
            return;
        }
        let (file, number, column) = match line.position {
            Position::Source { file, line, column } => (self.files.get(usize::from(file.0)), line, column),
            Position::Text { line, column } => (self.options.lines.as_ref(), line, column),
            _ => return,
        };
        if let Some(file) = file {
            let file = self.out.string(file.as_str());
            self.out.line(file, number, column.into());
            *current = line.position;
        }
    }
}
