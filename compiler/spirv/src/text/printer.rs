//! The disassembler.

use std::io::Write;
use std::ops::Range;

use super::layout::Layout;
use super::number::write_unsigned;
use super::{NUMERIC_IDS, Names, NumberType};
use crate::binary::string_bytes;
use crate::{Category, Id, Instruction, Module, Op, Operand};

/// The column of opcodes.
const INDENT: usize = 15;

/// How [`disassemble`] prints.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct DisassembleOptions {
    /// Print each id as its number, not as a name made from debug names, types and constants.
    pub raw_id: bool,
    /// Start with the header, as comments. On by default.
    pub header: bool,
    /// Line opcodes up. On by default.
    pub indent: bool,
    /// End each line with a comment that gives the instruction's offset in bytes.
    pub offsets: bool,
    /// Add headings, each named id's number, and beside each result its decorations.
    pub comments: bool,
    /// Indent blocks by their depth in structured control flow.
    pub nested_indent: bool,
    /// Print blocks in the order of structured control flow. The text is then of another module, with the same meaning.
    pub reorder_blocks: bool,
    /// Colour ids and literals for a terminal.
    pub color: bool,
}

impl Default for DisassembleOptions {
    fn default() -> Self {
        let (raw_id, offsets, comments, nested_indent, reorder_blocks, color) = Default::default();
        Self { raw_id, header: true, indent: true, offsets, comments, nested_indent, reorder_blocks, color }
    }
}

/// The text of `module`, from which [`assemble`](crate::assemble) makes the same instructions again.
///
/// What no grammar explains is printed as raw words. Some of those may be ids, so such a module keeps its ids'
/// numbers, and says so in a comment that the assembler obeys.
pub fn disassemble(module: &Module, options: &DisassembleOptions) -> String {
    let names = if options.raw_id || module.has_unknown_words() { Names::default() } else { Names::new(module) };
    let mut printer = Printer::new(module, &names);
    (printer.indent, printer.color) = (if options.indent { INDENT } else { 0 }, options.color);
    printer.out.reserve(module.words().len() * 12);
    if options.header {
        printer.header();
    }
    if module.has_unknown_words() {
        _ = writeln!(printer.out, "{NUMERIC_IDS} (raw words may be ids, so give spirv-as --preserve-numeric-ids)");
    }
    if options.offsets || options.comments || options.nested_indent || options.reorder_blocks {
        Layout::print(&mut printer, options);
    } else {
        for instruction in module.instructions() {
            printer.instruction(instruction, 0);
            printer.out.push(b'\n');
        }
    }
    into_string(printer.out)
}

/// One instruction on one short line, and where in it the operand at `word` of the instruction is.
pub(crate) fn excerpt<'a>(
    module: &Module<'a>,
    names: &Names,
    instruction: Instruction<'a>,
    word: usize,
) -> (String, Option<Range<usize>>) {
    let mut printer = Printer { mark: Some((word, 0..0)), ..Printer::new(module, names) };
    printer.instruction(instruction, 0);
    printer.out.iter_mut().filter(|byte| byte.is_ascii_control()).for_each(|byte| *byte = b' ');
    let mut text = into_string(printer.out);
    if text.len() > 400 {
        text.replace_range(text.floor_char_boundary(400).., " ...");
    }
    let operand = printer.mark.map(|(_, range)| range).filter(|range| !range.is_empty() && range.end <= 400);
    (text, operand)
}

fn into_string(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).expect("a string that is not UTF-8 is printed as raw words")
}

/// The codes of a terminal.
#[derive(Clone, Copy)]
pub(super) enum Color {
    Red = 31,
    Green = 32,
    Yellow = 33,
    Blue = 34,
    Grey = 90,
}

pub(super) struct Printer<'p, 'a> {
    pub(super) module: &'p Module<'a>,
    pub(super) names: &'p Names,
    pub(super) out: Vec<u8>,
    pub(super) indent: usize,
    color: bool,
    /// How many bytes of `out` only set colours.
    pub(super) unseen: usize,
    /// The word of an operand whose place is wanted, and that place.
    mark: Option<(usize, Range<usize>)>,
}

impl<'p, 'a> Printer<'p, 'a> {
    fn new(module: &'p Module<'a>, names: &'p Names) -> Self {
        Self { module, names, out: Vec::new(), indent: 0, color: false, unseen: 0, mark: None }
    }

    #[inline(always)]
    pub(super) fn painted<T>(&mut self, color: Color, print: impl FnOnce(&mut Self) -> T) -> T {
        if self.color {
            self.escape(color as u8);
        }
        let result = print(self);
        if self.color {
            self.escape(0);
        }
        result
    }

    #[cold]
    fn escape(&mut self, code: u8) {
        let start = self.out.len();
        _ = write!(self.out, "\x1b[{code}m");
        self.unseen += self.out.len() - start;
    }

    fn header(&mut self) {
        let header = self.module.header();
        _ = write!(self.out, "; SPIR-V\n; Version: {}\n; Generator: ", header.version);
        _ = match header.generator_name() {
            Some(name) => write!(self.out, "{name}"),
            None => write!(self.out, "Unknown({})", header.generator >> 16),
        };
        _ = writeln!(
            self.out,
            "; {}\n; Bound: {}\n; Schema: {}",
            header.generator & 0xffff,
            header.bound,
            header.schema
        );
    }

    /// Prints `instruction`, with `nesting` more spaces before its opcode.
    #[inline]
    pub(super) fn instruction(&mut self, instruction: Instruction<'a>, nesting: usize) {
        match instruction.result() {
            Some(result) => {
                let width = self.names.get(result).map_or_else(|| result.0.ilog10() as usize + 1, <[u8]>::len);
                self.spaces(self.indent.saturating_sub(width + 4));
                self.painted(Color::Blue, |printer| printer.name(result));
                self.out.extend_from_slice(b" = ");
            }
            None => self.spaces(self.indent),
        }
        self.out.resize(self.out.len() + nesting, b' ');
        let Some(info) = instruction.op().info() else { return self.unknown(instruction) };
        self.out.extend_from_slice(info.name.as_bytes());
        let shape = info.shape;
        if shape.has_only_ids(instruction.words().len()) && self.mark.is_none() && !self.module.has_unknown_words() {
            if let Some(ty) = instruction.result_type() {
                self.id(ty);
            }
            return instruction.args().iter().for_each(|id| self.id(Id(*id)));
        }
        self.operands(instruction, 1);
    }

    /// Prints the operands from the word `first` on, each after a space.
    pub(super) fn operands(&mut self, instruction: Instruction<'a>, first: usize) {
        // After one raw word an assembler no longer knows the operands' kinds, so the rest must be raw or ids.
        let mut raw = false;
        for operand in self.module.operands(instruction) {
            let (start, unseen) = (self.out.len(), self.unseen);
            match operand.kind.category() {
                _ if operand.index < first => continue,
                Category::Result => continue,
                Category::Id | Category::ResultType => self.id(Id(operand.word())),
                category => {
                    self.out.push(b' ');
                    let print = |printer: &mut Self| printer.literal(instruction, operand).is_some();
                    raw = raw
                        || !match category {
                            Category::Value | Category::Mask => print(self),
                            Category::String => self.painted(Color::Green, print),
                            _ => self.painted(Color::Red, print),
                        };
                    if raw {
                        self.out.truncate(start);
                        self.unseen = unseen;
                        operand.words.iter().for_each(|word| _ = write!(self.out, " !{word}"));
                    }
                }
            }
            if let Some((_, place)) = self.mark.as_mut().filter(|(word, _)| *word == operand.index) {
                *place = start + 1..self.out.len();
            }
        }
    }

    #[inline]
    fn spaces(&mut self, count: usize) {
        let end = self.out.len() + count;
        self.out.extend_from_slice(&[b' '; INDENT + 1]);
        self.out.truncate(end);
    }

    #[inline]
    fn id(&mut self, id: Id) {
        self.out.push(b' ');
        self.painted(Color::Yellow, |printer| printer.name(id));
    }

    #[inline(always)]
    fn name(&mut self, id: Id) {
        self.out.push(b'%');
        self.names.write(id, &mut self.out);
    }

    fn unknown(&mut self, instruction: Instruction) {
        _ = write!(self.out, "OpUnknown({}, {})", instruction.op().0, instruction.words().len());
        for (index, &word) in instruction.args().iter().enumerate() {
            // Where a result would be, an id that nothing else defines is printed as one, to count toward the bound.
            if index < 2 && (1..self.module.header().bound).contains(&word) && self.module.def(Id(word)).is_none() {
                self.id(Id(word));
            } else {
                _ = write!(self.out, " {word}");
            }
        }
    }

    /// Prints any operand but an id, unless text could not give its words back.
    fn literal(&mut self, instruction: Instruction<'a>, operand: Operand) -> Option<()> {
        let (word, out) = (operand.word(), &mut self.out);
        match operand.kind.category() {
            Category::Integer => write_unsigned(word.into(), out),
            Category::Float => NumberType::SINGLE.write(operand.words, out),
            Category::Number => {
                let ty = self.module.literal_type(instruction).and_then(|ty| NumberType::of(ty.op(), ty.args()));
                ty.filter(|ty| ty.is_canonical(operand.words))?.write(operand.words, out);
            }
            Category::String => {
                let (start, mut length) = (out.len(), 0);
                out.push(b'"');
                for byte in string_bytes(operand.words) {
                    if matches!(byte, b'"' | b'\\') {
                        out.push(b'\\');
                    }
                    out.push(byte);
                    length += 1;
                }
                out.push(b'"');
                let padding = operand.words.last()? >> (length % 4 * 8);
                str::from_utf8(&out[start..]).ok().filter(|_| padding == 0)?;
            }
            Category::ExtInstNumber => {
                let import = self.module.import(instruction.id(0));
                match import.set.filter(|set| !set.info().printed_by_number).and_then(|set| set.instruction(word)) {
                    Some(info) => out.extend_from_slice(info.name.as_bytes()),
                    None => import.non_semantic.then(|| write_unsigned(word.into(), out))?,
                }
            }
            Category::SpecOpcode => out.extend(Op(word.try_into().ok()?).name()?.strip_prefix("Op")?.bytes()),
            Category::Mask if word != 0 => {
                for enumerant in operand.kind.enumerants_in(word) {
                    out.extend_from_slice(enumerant?.name.as_bytes());
                    out.push(b'|');
                }
                out.pop();
            }
            _ => out.extend_from_slice(operand.kind.enumerant(word)?.name.as_bytes()),
        }
        Some(())
    }
}
