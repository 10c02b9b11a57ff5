//! Arranges the lines of a disassembly: headings, nesting, the order of blocks, and comments at the ends of lines.

use std::io::Write;

use rustc_hash::FxHashMap;

use super::printer::{Color, Printer};
use super::{DisassembleOptions, nesting};
use crate::{Id, Instruction, Op, Section};

/// Comments start at this column or later, and at a multiple of 4.
const COMMENT_COLUMN: usize = 50;

const HEADINGS: [&str; 3] = ["Debug Information", "Annotations", "Types, variables and constants"];

pub(super) struct Layout<'l, 'p, 'a> {
    printer: &'l mut Printer<'p, 'a>,
    options: &'l DisassembleOptions,
    has_heading: [bool; HEADINGS.len()],
    decorations: FxHashMap<Id, Vec<Instruction<'a>>>,
    /// The column of the comment on the line before, or 0.
    column: usize,
}

impl<'l, 'p, 'a> Layout<'l, 'p, 'a> {
    pub(super) fn print(printer: &'l mut Printer<'p, 'a>, options: &'l DisassembleOptions) {
        let module = printer.module;
        let mut layout =
            Self { printer, options, has_heading: Default::default(), decorations: FxHashMap::default(), column: 0 };
        let mut printed = 0;
        for instruction in module.instructions() {
            if instruction.offset() < printed {
                continue;
            } else if instruction.op() != Op::Label || !options.nested_indent && !options.reorder_blocks {
                layout.line(instruction, 0);
                continue;
            }
            for block in nesting::blocks(module, instruction, options.reorder_blocks) {
                let (label, level) = (Instruction::new(module.words(), block.words.start), block.level.unwrap_or(0));
                for next in module.instructions_from(label).take_while(|next| next.offset() < block.words.end) {
                    layout.line(next, 2 * (level + usize::from(next.op() != Op::Label)));
                }
                printed = printed.max(block.words.end);
            }
        }
    }

    fn line(&mut self, instruction: Instruction<'a>, nesting: usize) {
        let options = self.options;
        if options.comments {
            self.heading(instruction);
        }
        if options.nested_indent && instruction.op() == Op::Label {
            self.printer.out.push(b'\n');
        }
        let (start, unseen) = (self.printer.out.len(), self.printer.unseen);
        self.printer.instruction(instruction, if options.nested_indent { nesting } else { 0 });
        let end = self.printer.out.len();
        let width = end - start - (self.printer.unseen - unseen);
        let column = (width + 2).max(self.column).max(COMMENT_COLUMN).next_multiple_of(4);
        self.comment(instruction, column - width);
        // One long line, such as a source text, must not lengthen all that follow.
        self.column = if self.printer.out.len() > end { column.min(256) } else { 0 };
        self.printer.out.push(b'\n');
    }

    fn comment(&mut self, instruction: Instruction<'a>, padding: usize) {
        let (printer, mut is_first) = (&mut *self.printer, true);
        let mut separate = |out: &mut Vec<u8>| match std::mem::take(&mut is_first) {
            true => out.extend(std::iter::repeat_n(b' ', padding).chain([b';'])),
            false => out.push(b','),
        };
        if self.options.offsets {
            separate(&mut printer.out);
            printer.out.push(b' ');
            printer.painted(Color::Grey, |printer| _ = write!(printer.out, "{:#010x}", instruction.offset() * 4));
        }
        if !self.options.comments {
            return;
        }
        match instruction.op() {
            Op::Name => {
                separate(&mut printer.out);
                _ = write!(printer.out, " id {}", instruction.id(0));
            }
            Op::Decorate => self.decorations.entry(instruction.id(0)).or_default().push(instruction),
            _ => {}
        }
        for decoration in instruction.result().and_then(|id| self.decorations.remove(&id)).unwrap_or_default() {
            separate(&mut printer.out);
            let start = printer.out.len();
            printer.operands(decoration, 2);
            // A string must not end the comment.
            printer.out[start..].iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
        }
    }

    fn heading(&mut self, instruction: Instruction) {
        let (op, printer) = (instruction.op(), &mut *self.printer);
        let indent = printer.indent;
        if let Some(function) = instruction.result().filter(|_| op == Op::Function) {
            let gap = if self.options.nested_indent { "\n\n" } else { "\n" };
            _ = write!(printer.out, "{gap}{:indent$}; Function ", "");
            printer.names.write(function, &mut printer.out);
            return printer.out.push(b'\n');
        }
        let heading = match Section::of(op) {
            Some(Section::Sources | Section::Names | Section::Processes) => 0,
            Some(Section::Annotations) if op != Op::DecorationGroup => 1,
            _ if op.is_type() && op.has_result() => 2,
            _ => return,
        };
        if !std::mem::replace(&mut self.has_heading[heading], true) {
            _ = writeln!(printer.out, "\n{:indent$}; {}", "", HEADINGS[heading]);
        }
    }
}
