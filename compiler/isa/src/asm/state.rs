//! The assembler's state, and its loop over statements: labels, assignments and instructions.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::conditions::Conditions;
use super::cursor::Cursor;
use super::expression::{Reader, Term};
use super::kernel::PendingKernel;
use super::macros::Macro;
use super::source::{Buffer, Fault, Lines, Outcome, Site, fault, offset_in};
use super::symbols::{Symbols, WAVE_SYMBOL};
use super::{Diagnostic, MAX_ERRORS, Options, Severity};
use crate::object::unit::{Location, MAX_BYTES, Section};
use crate::object::{Os, SectionKind};
use crate::syntax::{Parser, word_length};
use crate::{Expressions, FixupKind, ParseError, RegFile, Target, Value, WaveSize};

/// What a statement does to those after it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Go,
    /// `.exitm`
    LeaveMacro,
    /// `.end`
    End,
    /// An error after which the rest would only give false ones.
    GiveUp,
}

/// What is written once an expression has a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Slot {
    Branch,
    /// A literal of so many bytes.
    Literal(usize),
    /// Data of so many bytes.
    Data(usize),
}

pub(super) struct Pending<'o> {
    pub(super) at: Location,
    pub(super) slot: Slot,
    pub(super) term: Term,
    pub(super) site: Site<'o>,
}

pub(super) struct Assembler<'o> {
    pub(super) options: &'o Options,
    /// The text that statements are slices of.
    pub(super) buffer: Rc<Buffer<'o>>,
    pub(super) flow: Flow,
    /// Each with its place in the order of reading.
    pub(super) diagnostics: Vec<(Vec<usize>, Diagnostic)>,
    reported: FxHashSet<(Vec<usize>, String)>,

    pub(super) os: Os,
    pub(super) version: Option<u8>,
    pub(super) symbols: Symbols,
    pub(super) sections: Vec<Section>,
    pub(super) section: usize,
    pub(super) previous_section: usize,
    pub(super) section_stack: Vec<(usize, usize)>,
    /// The bytes of all sections together.
    size: u64,

    pub(super) pending: Vec<Pending<'o>>,
    /// The `.size` of symbols.
    pub(super) sizes: Vec<(usize, Term, Site<'o>)>,
    /// Where each variable was last set to what is not a plain number.
    pub(super) assignments: FxHashMap<usize, Site<'o>>,
    pub(super) kernels: Vec<PendingKernel<'o>>,
    /// The wave sizes that descriptors state, which mostly come after their code.
    pub(super) kernel_waves: FxHashMap<String, WaveSize>,
    /// The variables that count the VGPRs and SGPRs in use.
    next_free: [usize; 2],
    parser: Parser,

    pub(super) macros: FxHashMap<String, Rc<Macro>>,
    pub(super) depth: usize,
    pub(super) macro_calls: u64,
    pub(super) expanded_statements: u64,
    pub(super) expanded_bytes: u64,
}

impl<'o> Assembler<'o> {
    pub(super) fn new(options: &'o Options, buffer: &Rc<Buffer<'o>>) -> Self {
        let mut symbols = Symbols::default();
        let next_free = [".amdgcn.next_free_vgpr", ".amdgcn.next_free_sgpr"].map(|name| symbols.intern(name));
        for symbol in next_free {
            symbols.assign(symbol, Term::Number(0));
        }
        Self {
            options,
            buffer: Rc::clone(buffer),
            flow: Flow::Go,
            diagnostics: Vec::new(),
            reported: FxHashSet::default(),
            os: Os::Hsa,
            version: None,
            symbols,
            sections: vec![Section::new(".text", SectionKind::Code, 4)],
            section: 0,
            previous_section: 0,
            section_stack: Vec::new(),
            size: 0,
            pending: Vec::new(),
            sizes: Vec::new(),
            assignments: FxHashMap::default(),
            kernels: Vec::new(),
            kernel_waves: FxHashMap::default(),
            next_free,
            parser: Parser::new(),
            macros: FxHashMap::default(),
            depth: 0,
            macro_calls: 0,
            expanded_statements: 0,
            expanded_bytes: 0,
        }
    }

    pub(super) fn run_file(&mut self, buffer: &Rc<Buffer<'o>>) {
        self.note_kernel_waves(&buffer.text);
        if self.depth == 0
            && let Some(target) = self.options.target
            && let Err(message) = self.adopt(target)
        {
            self.flow = Flow::GiveUp;
            self.report(Severity::Error, &buffer.site(&buffer.text[..0]), message);
        }
        self.run(buffer, &buffer.text);
    }

    /// Assembles `text`, a slice of `buffer`.
    pub(super) fn run(&mut self, buffer: &Rc<Buffer<'o>>, text: &str) {
        let outer = std::mem::replace(&mut self.buffer, Rc::clone(buffer));
        let (mut lines, mut conditions) = (Lines::new(text), Conditions::default());
        while self.flow == Flow::Go
            && let Some(statement) = lines.next()
        {
            if !statement.is_empty() {
                let outcome = self.statement(statement, &mut lines, &mut conditions);
                self.note(outcome);
            }
        }
        if self.flow == Flow::Go {
            self.note(conditions.end());
        }
        self.buffer = outer;
    }

    /// Reports the fault, if there is one.
    #[inline]
    pub(super) fn note(&mut self, outcome: Outcome) {
        if let Err(Fault { at, message }) = outcome {
            self.report(Severity::Error, &self.buffer.site(at), message);
        }
    }

    pub(super) fn give_up<'a, T>(&mut self, at: &'a str, message: String) -> Outcome<'a, T> {
        self.flow = Flow::GiveUp;
        fault(at, message)
    }

    pub(super) fn report(&mut self, severity: Severity, site: &Site, mut message: String) {
        const CALLERS_KEPT: usize = 4;
        let order = site.order();
        // A repeat would say the same each time.
        if self.diagnostics.len() > MAX_ERRORS || !self.reported.insert((order.clone(), message.clone())) {
            return;
        }
        let mut severity = severity;
        if self.diagnostics.len() == MAX_ERRORS {
            (severity, self.flow) = (Severity::Error, Flow::GiveUp);
            message = format!("giving up after {MAX_ERRORS} errors and warnings");
        }
        let is_kept = |&(index, _): &(usize, _)| index < CALLERS_KEPT - 1 || index + 2 == order.len();
        let callers = site.callers().enumerate().filter(is_kept).map(|(_, caller)| caller.position()).collect();
        self.diagnostics.push((order, Diagnostic { severity, message, position: site.position(), callers }));
    }

    fn statement<'a>(
        &mut self,
        mut text: &'a str,
        lines: &mut Lines<'a>,
        conditions: &mut Conditions<'a>,
    ) -> Outcome<'a> {
        loop {
            let (word, rest) = text.split_at(word_length(text));
            // Most statements are instructions with operands.
            if let ([b'a'..=b'z', ..], [b' ', b'>'..=b'~' | b'0'..=b'9', ..]) = (word.as_bytes(), rest.as_bytes())
                && !conditions.is_skipping()
                && (self.macros.is_empty() || !self.macros.contains_key(word))
            {
                return self.instruction(text, word.len());
            }
            let mut cursor = Cursor::new(rest);
            if word.starts_with('.') && cursor.peek() != Some(b':') && self.condition(word, &mut cursor, conditions)? {
                return Ok(());
            }
            if conditions.is_skipping() {
                return Ok(());
            }
            let name = if text.starts_with('"') { cursor.name()? } else { word.into() };
            let spelling = cursor.since(text);
            if name.is_empty() {
                return cursor.expected("an instruction, a directive or a label");
            } else if cursor.eat(":") {
                let defined = self.label(&name, spelling);
                self.note(defined);
                text = cursor.rest;
                if text.is_empty() {
                    return Ok(());
                }
            } else if cursor.eat("=") {
                return self.assignment(&name, spelling, &mut cursor);
            } else if !self.macros.is_empty()
                && let Some(found) = self.macros.get(&*name)
            {
                return self.call_macro(&Rc::clone(found), spelling, cursor);
            } else if word.starts_with('.') {
                return self.directive(word, &mut cursor, lines);
            } else {
                return self.instruction(text, word.len());
            }
        }
    }

    fn label<'a>(&mut self, name: &str, spelling: &'a str) -> Outcome<'a> {
        if spelling.starts_with(|c: char| c.is_ascii_digit()) {
            let Ok(number) = name.parse() else {
                return fault(spelling, "a label that starts with a digit must be a number");
            };
            self.symbols.define_numbered(number, self.here());
            return Ok(());
        }
        self.symbols.define_label(name, self.here()).map_err(|message| Fault { at: spelling, message })?;
        if let Some(&wave) = self.kernel_waves.get(name) {
            // A size that the processor lacks is reported at the descriptor.
            self.set_wave(wave).ok();
        }
        Ok(())
    }

    pub(super) fn assignment<'a>(&mut self, name: &str, spelling: &'a str, cursor: &mut Cursor<'a>) -> Outcome<'a> {
        if spelling == "." {
            return self.move_to(cursor);
        }
        let (term, at) = self.term(cursor)?;
        cursor.end()?;
        let symbol = self.symbols.intern(name);
        if self.symbols.table[symbol].location().is_some() {
            return fault(spelling, format!("`{name}` is already a label"));
        }
        if name == WAVE_SYMBOL {
            let wave =
                [WaveSize::Wave32, WaveSize::Wave64].into_iter().find(|it| term == Term::Number(it.lanes().into()));
            let Some(wave) = wave else { return fault(at, "a wave has 32 or 64 lanes") };
            self.target(spelling)?;
            return self.set_wave(wave).map_err(|message| Fault { at, message });
        }
        if matches!(term, Term::Node(_)) {
            // Evaluating what can be now keeps chains such as `p = p + 4` short.
            self.symbols.value(term).ok();
            self.assignments.insert(symbol, self.buffer.site(at));
        }
        self.symbols.assign(symbol, term);
        Ok(())
    }

    fn instruction<'a>(&mut self, text: &'a str, mnemonic_length: usize) -> Outcome<'a> {
        let (target, here) = (self.target(text)?, self.here());
        let mut operands =
            Operands { reader: Reader { symbols: &mut self.symbols, here }, is_eager: false, deferred: false };
        let mut ends = [0; 4];
        let mut parsed =
            self.parser.parse(text, mnemonic_length, target, &mut operands, |inst| inst.reach(&mut ends, drop));
        if let Err(first) = &parsed
            && operands.deferred
        {
            // A distance between labels is a literal where it can be, as with LLVM, but also fits other fields.
            operands.is_eager = true;
            let again =
                self.parser.parse(text, mnemonic_length, target, &mut operands, |inst| inst.reach(&mut ends, drop));
            if again.as_ref().err().is_none_or(|error| error.span.start == first.span.start) {
                parsed = again;
            }
        }
        let (code, fixup) = match parsed {
            Ok(parsed) => parsed,
            Err(ParseError { span, message, .. }) => return fault(text.get(span).unwrap_or(text), message),
        };
        if here.offset % 4 != 0 {
            self.align_after_error();
            return fault(text, "an instruction must start at a multiple of 4 bytes; add `.p2align 2` before it");
        }
        code.append_to(self.grow(text, code.size() as u64, false)?);
        if let Some(fixup) = fixup {
            let slot = match fixup.kind {
                FixupKind::Branch => Slot::Branch,
                FixupKind::Literal32 => Slot::Literal(4),
                FixupKind::Literal64 => Slot::Literal(8),
            };
            let site = self.buffer.site(text.get(fixup.span).unwrap_or(text));
            self.pending.push(Pending { at: here.plus(fixup.offset as u64), slot, term: Term::Node(fixup.id), site });
        }
        for (symbol, file) in [(self.next_free[0], RegFile::Vgpr), (self.next_free[1], RegFile::Sgpr)] {
            if let Some(variable) = &mut self.symbols.variables[symbol]
                && let Term::Number(count) = &mut variable.current
            {
                *count = (*count).max(ends[file as usize].into());
            }
        }
        Ok(())
    }

    /// Keeps one misplaced instruction from making an error of each one after it.
    fn align_after_error(&mut self) {
        let bytes = &mut self.sections[self.section].bytes;
        bytes.resize(bytes.len().next_multiple_of(4), 0);
    }

    /// The target, which the statement `at` needs.
    #[inline]
    pub(super) fn target<'a>(&mut self, at: &'a str) -> Outcome<'a, Target> {
        match self.symbols.target {
            Some(target) => Ok(target),
            None => self.give_up(at, NO_TARGET.into()),
        }
    }

    #[inline]
    pub(super) fn here(&self) -> Location {
        Location { section: self.section, offset: self.sections[self.section].size() }
    }

    /// The bytes of the current section, to which the statement `at` is about to add `count`.
    #[inline]
    pub(super) fn grow<'a>(&mut self, at: &'a str, count: u64, all_zero: bool) -> Outcome<'a, &mut Vec<u8>> {
        self.size = self.size.saturating_add(count);
        if self.size > MAX_BYTES {
            return self.give_up(at, format!("the output would pass the limit of {} MiB", MAX_BYTES >> 20));
        }
        let section = &mut self.sections[self.section];
        if section.kind == SectionKind::Zeroed && !all_zero {
            return fault(at, format!("the section `{}` can hold only zeros", section.name));
        }
        Ok(&mut section.bytes)
    }

    /// Reads an expression, and gives its text too.
    pub(super) fn term<'a>(&mut self, cursor: &mut Cursor<'a>) -> Outcome<'a, (Term, &'a str)> {
        let (start, here) = (cursor.rest, self.here());
        let term = Reader { symbols: &mut self.symbols, here }.expression(cursor)?;
        Ok((term, cursor.since(start)))
    }

    /// Reads an expression whose value is needed at once, and must be within `range`.
    pub(super) fn number<'a>(
        &mut self,
        cursor: &mut Cursor<'a>,
        range: std::ops::RangeInclusive<i64>,
    ) -> Outcome<'a, i64> {
        let (term, at) = self.term(cursor)?;
        let number = self.symbols.number(term).map_err(|message| Fault { at, message })?;
        if !range.contains(&number) {
            return fault(at, format!("{number} is not from {} to {}", range.start(), range.end()));
        }
        Ok(number)
    }
}

pub(super) const NO_TARGET: &str = "the target is not known: name one, or start with `.amdgcn_target`";

/// Gives the instruction parser the values of its operands.
struct Operands<'s> {
    reader: Reader<'s>,
    /// Whether every value must be known now, as a distance between two labels can be.
    is_eager: bool,
    deferred: bool,
}

impl Expressions for Operands<'_> {
    fn evaluate(&mut self, text: &str, primary: bool) -> Result<(Value, usize), ParseError> {
        let mut cursor = Cursor::new(text);
        let term = if primary { self.reader.primary(&mut cursor, 0) } else { self.reader.expression(&mut cursor) };
        let term = term.map_err(|Fault { at, message }| {
            let start = offset_in(text, at);
            ParseError { span: start..start + at.len(), message }
        })?;
        let unknown = |message| ParseError { span: 0..cursor.since(text).len(), message };
        let known = if self.is_eager { Term::Number(self.reader.symbols.number(term).map_err(unknown)?) } else { term };
        let value = match known {
            Term::Number(number) => Value::Known(number),
            Term::Node(id) => {
                self.deferred = true;
                Value::Deferred(id)
            }
        };
        Ok((value, cursor.since(text).len()))
    }
}
