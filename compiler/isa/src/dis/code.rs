//! Sections of instructions.

use std::fmt::Write;

use super::names::with_addend;
use super::{Printer, put};
use crate::asm::WAVE_SYMBOL;
use crate::codec::decode_exactly;
use crate::object::unit::{Location, RelocationKind};
use crate::syntax::Text;
use crate::{Decoded, Expressions, Opcode, Operand, ParseError, Reg, Role, Value, decode, encode, parse_with};

/// Where the comment with an instruction's address and words starts.
const COMMENT_COLUMN: usize = 60;
/// So many equal words before a symbol or the end are taken for padding.
const SHORTEST_PADDING: usize = 8;
/// How many bytes after `s_getpc_b64` its result is still looked for.
const PC_REACH: u64 = 64;

/// Where the lines of one section are in the text, which still lacks their labels.
pub(super) struct Listing {
    section: usize,
    start: usize,
    /// For each line, how many bytes of the section it stands for, and how many of the text it takes.
    lines: Vec<(u32, u32)>,
}

/// The lines that were printed for instructions of one or two words, by a hash of the first. Code repeats itself.
pub(super) struct Recent([Line; 256]);

#[derive(Clone, Copy, Default)]
struct Line {
    words: u64,
    /// The bits of `words` that are the instruction's. With none, there is no line.
    mask: u64,
    text: (usize, usize),
}

impl Recent {
    pub(super) fn new() -> Self {
        Self([Line::default(); 256])
    }

    #[inline]
    fn at(&mut self, words: u64) -> &mut Line {
        &mut self.0[((words as u32).wrapping_mul(0x9e37_79b9) >> 24) as usize]
    }
}

/// A program counter that `s_getpc_b64` put in a pair of registers.
#[derive(Clone, Copy)]
struct Pc {
    pair: Reg,
    at: Location,
    /// What was added to its low half.
    distance: Option<i64>,
}

impl Printer<'_> {
    pub(super) fn list(&mut self, text: &mut Text, section: usize) -> Listing {
        let bytes = self.unit.sections[section].bytes.as_slice();
        let (size, start) = (bytes.len() as u64, Location { section, offset: 0 });
        let mut listing = Listing { section, start: text.len(), lines: Vec::with_capacity(bytes.len() / 4) };
        text.reserve(8 * bytes.len());
        // No instruction reaches across a symbol, a kernel's entry or a descriptor.
        let others = self
            .entries
            .range(start..start.plus(size))
            .map(|it| it.0)
            .chain(self.blocks.range(start..start.plus(size)).map(|it| it.0));
        let mut stops: Vec<_> = self
            .names
            .within(section, 0..size)
            .filter(|&offset| !self.names.symbols_at(start.plus(offset)).is_empty())
            .collect();
        stops.extend(others.map(|at| at.offset));
        stops.retain(|offset| offset % 4 == 0);
        stops.push(size);
        stops.sort_unstable();
        let mut at = start;
        for stop in stops {
            if at.offset < stop {
                at = self.list_until(text, &mut listing.lines, at, stop);
            }
        }
        listing
    }

    fn list_until(&mut self, text: &mut Text, lines: &mut Vec<(u32, u32)>, mut at: Location, stop: u64) -> Location {
        let bytes = &self.unit.sections[at.section].bytes[..stop as usize];
        let mut line_start = text.len();
        if let Some(target) = self.entries.get(&at).and_then(|&wave| self.target.with_wave(wave).ok())
            && std::mem::replace(&mut self.target, target).wave != target.wave
        {
            put!(text, "\t.set {WAVE_SYMBOL}, {}\n", target.wave.lanes());
            self.recent = Recent::new();
        }
        let has_relocations = self.relocations.range(at..Location { offset: stop, ..at }).next().is_some();
        let padding =
            if has_relocations || self.unit.symbols.is_empty() { stop } else { padding_start(bytes, at.offset) };
        let (mut pc, mut is_data, mut decoded) = (None, self.blocks.contains_key(&at), Decoded::blank());
        let is_plain = !has_relocations && !self.options.show_encoding && self.comments.is_empty();
        while at.offset < stop {
            if is_plain && !is_data && pc.is_none() && at.offset.is_multiple_of(4) && line_start == text.len() {
                at.offset = self.list_plain(
                    text,
                    lines,
                    &mut decoded,
                    &bytes[..padding.min(stop) as usize],
                    at.offset as usize,
                ) as u64;
                line_start = text.len();
                if at.offset == stop {
                    break;
                }
            }
            for line in self.comments.get(&at).into_iter().flat_map(|comment| comment.split(['\n', '\r'])) {
                put!(text, "; {line}\n");
            }
            let rest = &bytes[at.offset as usize..];
            let length = if std::mem::take(&mut is_data) || !at.offset.is_multiple_of(4) || rest.len() < 4 {
                self.datum(text, at, stop.min((at.offset + 1).next_multiple_of(4)))
            } else if at.offset >= padding
                && let end = self.names.within(at.section, at.offset + 1..stop).next().unwrap_or(stop)
                && let count @ SHORTEST_PADDING.. = (end - at.offset) as usize / 4
                && decode(rest, self.target).is_ok_and(|it| it.size == 4 && it.inst.branch_offset().is_none())
            {
                put!(text, "\t.fill {count}, 4, {:#010x} ; ", word(rest));
                decode(rest, self.target).inspect(|decoded| decoded.write(self.target, text, None)).ok();
                text.push('\n');
                4 * count as u64
            } else {
                self.instruction(text, &mut decoded, at, rest, &mut pc, has_relocations)
            };
            lines.push((length as u32, (text.len() - line_start) as u32));
            (at, line_start) = (at.plus(length), text.len());
        }
        at
    }

    /// Prints instructions for as long as their text depends on nothing but their bytes, and gives the offset after them.
    #[inline(never)]
    fn list_plain(
        &mut self,
        text: &mut Text,
        lines: &mut Vec<(u32, u32)>,
        decoded: &mut Decoded,
        bytes: &[u8],
        mut at: usize,
    ) -> usize {
        let target = self.target;
        while let Some(rest) = bytes.get(at..)
            && let Some(&words) = rest.first_chunk()
        {
            let (words, start) = (u64::from_le_bytes(words), text.len());
            let line = self.recent.at(words);
            let size = if (line.words ^ words) & line.mask == 0 && line.mask != 0 {
                text.repeat(line.text.0..line.text.1);
                if line.mask == u64::MAX { 8 } else { 4 }
            } else {
                let is_exact = decode_exactly(decoded, rest, target) == Ok(true);
                if !is_exact || decoded.inst.opcode == Opcode::SGetpcB64 || decoded.inst.branch_offset().is_some() {
                    break;
                }
                text.push('\t');
                decoded.write(target, text, None);
                text.push('\n');
                if decoded.size <= 8 {
                    *line = Line { words, mask: u64::MAX >> (64 - 8 * decoded.size), text: (start, text.len()) };
                }
                decoded.size
            };
            lines.push((size as u32, (text.len() - start) as u32));
            at += size;
        }
        at
    }

    /// Prints the instruction at the start of `bytes`, or else its words, and returns its size.
    fn instruction(
        &mut self,
        text: &mut Text,
        decoded: &mut Decoded,
        at: Location,
        bytes: &[u8],
        pc: &mut Option<Pc>,
        has_relocations: bool,
    ) -> u64 {
        let is_exact = decode_exactly(decoded, bytes, self.target).ok();
        let bytes = &bytes[..if is_exact.is_some() { decoded.size } else { 4 }];
        let (start, end) = (text.len(), at.plus(bytes.len() as u64));
        text.push('\t');
        if has_relocations && self.relocations.range(at..end).next().is_some() {
            if is_exact != Some(true) || !self.with_relocation(text, decoded, bytes, at) {
                text.truncate(start);
                let mut next = at;
                while next < end {
                    next = next.plus(self.datum(text, next, end.offset));
                }
                return next.offset - at.offset;
            }
        } else if is_exact == Some(true) {
            let may_refer = self.is_linked && (pc.is_some() || decoded.inst.opcode == Opcode::SGetpcB64);
            let reference = if may_refer { self.follow_pc(pc, decoded, at) } else { None };
            if !reference.is_some_and(|(offset, expression)| self.with_expression(text, bytes, offset, &expression)) {
                self.with_label(text, decoded, end);
            }
        } else {
            for (index, bytes) in bytes.chunks(4).enumerate() {
                put!(text, "{}{:#010x}", if index == 0 { ".long " } else { ", " }, word(bytes));
            }
            if is_exact.is_some() {
                text.push_str(" ; ");
                decoded.write(self.target, text, None);
            }
        }
        if self.options.show_encoding {
            let gap = COMMENT_COLUMN.saturating_sub(text.len() - start).max(1);
            put!(text, "{:gap$}// {:012X}:", "", self.unit.address(at));
            bytes.chunks(4).for_each(|bytes| put!(text, " {:08X}", word(bytes)));
        }
        text.push('\n');
        bytes.len() as u64
    }

    /// Prints an instruction whose one relocation is its branch offset or its literal, and tells whether it is.
    fn with_relocation(&mut self, text: &mut Text, decoded: &Decoded, bytes: &[u8], at: Location) -> bool {
        let mut relocations = self.relocations.range(at..at.plus(bytes.len() as u64)).map(|(_, relocation)| relocation);
        let (Some(relocation), None) = (relocations.next(), relocations.next()) else { return false };
        let (offset, expression) = ((relocation.at.offset - at.offset) as usize, self.names.reference(relocation));
        if relocation.kind == RelocationKind::Branch {
            decoded.write(self.target, text, Some(&expression));
            return true;
        }
        encode(&decoded.inst, self.target).is_ok_and(|code| code.literal_offset() == Some(offset))
            && offset + relocation.kind.size() == bytes.len()
            && self.with_expression(text, bytes, offset, &expression)
    }

    /// Prints an instruction, with a label for its target if it is a branch that stays in the section.
    #[inline]
    fn with_label(&mut self, text: &mut Text, decoded: &Decoded, next: Location) {
        let offset = decoded.inst.branch_offset().and_then(|distance| next.offset.checked_add_signed(distance.into()));
        match offset.filter(|&offset| offset <= self.unit.sections[next.section].size()) {
            Some(offset) => decoded.write(self.target, text, Some(&self.names.label(Location { offset, ..next }))),
            None => decoded.write(self.target, text, None),
        }
    }

    /// Prints an instruction with `expression` for the literal at `offset`, if that reads back as the same bytes.
    fn with_expression(&self, text: &mut Text, bytes: &[u8], offset: usize, expression: &str) -> bool {
        /// A literal that is never an inline constant, and whose text nothing else in an instruction has.
        const STAND_IN: u64 = 0x5eed_f00d_5eed_f00d;
        let (mut bytes, mut line) = (bytes.to_vec(), String::new());
        let size = bytes.len() - offset;
        bytes[offset..].copy_from_slice(&STAND_IN.to_le_bytes()[..size]);
        let Ok(decoded) = decode(&bytes, self.target) else { return false };
        decoded.print(self.target, &mut line);
        let line = line.replace(&format!("{:#x}", STAND_IN >> (64 - 8 * size)), expression);
        bytes[offset..].fill(0);
        let parsed = parse_with(&line, self.target, &mut Only(expression));
        let is_same = parsed.is_ok_and(|parsed| parsed.fixup.is_some() && parsed.code.is(&bytes));
        if is_same {
            text.push_str(&line);
        }
        is_same
    }

    /// Finds the literals that linking made of `symbol@rel32@lo` and its like: distances that are added to a program
    /// counter. Gives the literal's offset and its expression.
    fn follow_pc(&mut self, state: &mut Option<Pc>, decoded: &Decoded, at: Location) -> Option<(usize, String)> {
        let inst = &decoded.inst;
        if inst.opcode == Opcode::SGetpcB64 {
            *state = inst.reg(Role::Sdst).map(|pair| Pc { pair, at: at.plus(decoded.size as u64), distance: None });
            return None;
        }
        state.take_if(|pc| at.offset - pc.at.offset > PC_REACH);
        let (pc, code) = (state.as_mut()?, encode(inst, self.target).ok()?);
        let offset = code.literal_offset()?;
        let literal = match code.words()[offset / 4..] {
            [low] => i64::from(low as i32),
            [low, high] => i64::from(low) | i64::from(high) << 32,
            _ => return None,
        };
        let reads = |index: u16, dwords: u8| {
            let is_pc = |operand| matches!(operand, Operand::Reg(reg) if (reg.file, reg.index, reg.dwords) == (pc.pair.file, index, dwords));
            [Role::Src0, Role::Src1].into_iter().filter_map(|role| inst.get(role)).any(is_pc)
        };
        let (distance, kinds) = match pc.distance {
            None if inst.opcode == Opcode::SAddU32 && reads(pc.pair.index, 1) => {
                (literal, [RelocationKind::Rel32Lo, RelocationKind::GotLo])
            }
            None if code.size() - offset == 8 && reads(pc.pair.index, 2) => {
                (literal, [RelocationKind::Rel64, RelocationKind::Got])
            }
            Some(distance)
                if inst.opcode == Opcode::SAddcU32 && reads(pc.pair.index + 1, 1) && literal == distance >> 32 =>
            {
                (distance, [RelocationKind::Rel32Hi, RelocationKind::GotHi])
            }
            _ => return None,
        };
        pc.distance = Some(distance);
        let to = self.unit.locate(self.unit.address(pc.at).wrapping_add_signed(distance))?;
        let name = match self.relocations.get(&to).filter(|_| self.unit.sections[to.section].name == ".got") {
            Some(slot) => self.names.symbol(slot.symbol) + kinds[1].suffix(),
            None => self.names.place(to) + kinds[0].suffix(),
        };
        // A relocation counts from its own field, and the code from the program counter.
        Some((offset, with_addend(name, (at.offset + offset as u64 - pc.at.offset) as i64)))
    }

    /// Puts labels and symbols between the lines of listings.
    pub(super) fn insert_labels(&self, text: &mut Text, listings: &[Listing]) {
        let (mut labels, mut places) = (Text::default(), Vec::new());
        for &Listing { section, start, ref lines } in listings {
            let (mut lines, mut line_offset, mut position) = (lines.iter().peekable(), 0, start);
            let size = self.unit.sections[section].size();
            for offset in self.names.within(section, 0..size + 1) {
                let is_passed =
                    |size_of_line: u32, from: u64| from + u64::from(size_of_line) <= offset || offset == size;
                while let Some(&(bytes, length)) = lines.next_if(|line| is_passed(line.0, line_offset)) {
                    (line_offset, position) = (line_offset + u64::from(bytes), position + length as usize);
                }
                self.names.define(&mut labels, Location { section, offset }, offset.saturating_sub(line_offset));
                places.push((position, labels.len()));
            }
        }
        text.interleave(&labels, &places);
    }
}

fn word(bytes: &[u8]) -> u32 {
    bytes.first_chunk().map_or(0, |&word| u32::from_le_bytes(word))
}

/// Where the run of equal words at the end of `bytes` starts, which is not before `from`.
fn padding_start(bytes: &[u8], from: u64) -> u64 {
    let (words, _) = bytes[from.next_multiple_of(4).min(bytes.len() as u64) as usize..].as_chunks::<4>();
    let equal = words.iter().rev().take_while(|&word| Some(word) == words.last()).count();
    from.next_multiple_of(4) + 4 * (words.len() - equal) as u64
}

/// Knows one expression, whose value comes later.
struct Only<'a>(&'a str);

impl Expressions for Only<'_> {
    fn evaluate(&mut self, text: &str, primary: bool) -> Result<(Value, usize), ParseError> {
        if text.starts_with(self.0) && !primary {
            Ok((Value::Deferred(0), self.0.len()))
        } else {
            Err(ParseError { span: 0..0, message: String::new() })
        }
    }
}
