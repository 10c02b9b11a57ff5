//! Sections of instructions.

use std::fmt::Write;

use super::names::with_addend;
use super::{Printer, put};
use crate::asm::WAVE_SYMBOL;
use crate::object::unit::{Location, RelocationKind};
use crate::{
    Code, Decoded, Expressions, Opcode, Operand, ParseError, Reg, Role, Value, decode, encode, parse_with, print_with,
};

/// Where the comment with an instruction's address and words starts.
const COMMENT_COLUMN: usize = 60;
/// So many equal words before a symbol or the end are taken for padding.
const SHORTEST_PADDING: usize = 8;
/// How many bytes after `s_getpc_b64` its result is still looked for.
const PC_REACH: u64 = 64;

/// The text of one section, still without labels.
pub(super) struct Listing {
    pub(super) section: usize,
    text: String,
    /// For each line, its offset in the section and its start in `text`.
    lines: Vec<(u32, usize)>,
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
    pub(super) fn list(&mut self, section: usize) -> Listing {
        let bytes = self.unit.sections[section].bytes.as_slice();
        let (size, start) = (bytes.len() as u64, Location { section, offset: 0 });
        let mut listing = Listing { section, text: String::with_capacity(6 * bytes.len()), lines: Vec::new() };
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
                at = self.list_until(&mut listing, at, stop);
            }
        }
        listing
    }

    fn list_until(&mut self, listing: &mut Listing, mut at: Location, stop: u64) -> Location {
        let bytes = &self.unit.sections[at.section].bytes[..stop as usize];
        let Listing { text, lines, .. } = listing;
        let mut line_start = text.len();
        if let Some(target) = self.entries.get(&at).and_then(|&wave| self.target.with_wave(wave).ok())
            && std::mem::replace(&mut self.target, target).wave != target.wave
        {
            put!(text, "\t.set {WAVE_SYMBOL}, {}\n", target.wave.lanes());
        }
        let has_relocations = self.relocations.range(at..Location { offset: stop, ..at }).next().is_some();
        let padding =
            if has_relocations || self.unit.symbols.is_empty() { stop } else { padding_start(bytes, at.offset) };
        let (mut pc, mut is_data) = (None, self.blocks.contains_key(&at));
        while at.offset < stop {
            lines.push((at.offset as u32, line_start));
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
                decode(rest, self.target).inspect(|decoded| decoded.print(self.target, text)).ok();
                text.push('\n');
                4 * count as u64
            } else {
                self.instruction(text, at, rest, &mut pc, has_relocations)
            };
            (at, line_start) = (at.plus(length), text.len());
        }
        at
    }

    /// Prints the instruction at the start of `bytes`, or else its words, and returns its size.
    fn instruction(
        &mut self,
        text: &mut String,
        at: Location,
        bytes: &[u8],
        pc: &mut Option<Pc>,
        has_relocations: bool,
    ) -> u64 {
        let decoded = decode(bytes, self.target).ok();
        let bytes = &bytes[..decoded.as_ref().map_or(4, |decoded| decoded.size)];
        let end = at.plus(bytes.len() as u64);
        let code =
            decoded.as_ref().and_then(|it| encode(&it.inst, self.target).ok()).filter(|code| is_same(code, bytes));
        let relocations: Vec<_> =
            if has_relocations { self.relocations.range(at..end).map(|it| *it.1).collect() } else { Vec::new() };
        let start = text.len();
        text.push('\t');
        let is_printed = match (&decoded, code, relocations.as_slice()) {
            (Some(decoded), Some(code), []) => {
                let reference = if self.is_linked { self.follow_pc(pc, decoded, &code, at) } else { None };
                if !reference.is_some_and(|(offset, expression)| self.with_expression(text, bytes, offset, &expression))
                {
                    self.with_label(text, decoded, end);
                }
                true
            }
            (Some(decoded), Some(_), [relocation]) if relocation.kind == RelocationKind::Branch => {
                print_with(&decoded.inst, self.target, text, &self.names.reference(relocation));
                true
            }
            (Some(_), Some(code), [relocation]) => {
                let offset = (relocation.at.offset - at.offset) as usize;
                let expression = self.names.reference(relocation);
                code.literal_offset() == Some(offset)
                    && offset + relocation.kind.size() == bytes.len()
                    && self.with_expression(text, bytes, offset, &expression)
            }
            _ => false,
        };
        if !is_printed && !relocations.is_empty() {
            text.truncate(start);
            let mut next = at;
            while next < end {
                next = next.plus(self.datum(text, next, end.offset));
            }
            return next.offset - at.offset;
        } else if !is_printed {
            for (index, bytes) in bytes.chunks(4).enumerate() {
                put!(text, "{}{:#010x}", if index == 0 { ".long " } else { ", " }, word(bytes));
            }
            if let Some(decoded) = &decoded {
                text.push_str(" ; ");
                decoded.print(self.target, text);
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

    /// Prints an instruction, with a label for its target if it is a branch that stays in the section.
    fn with_label(&mut self, text: &mut String, decoded: &Decoded, next: Location) {
        let offset = decoded.inst.branch_offset().and_then(|distance| next.offset.checked_add_signed(distance.into()));
        match offset.filter(|&offset| offset <= self.unit.sections[next.section].size()) {
            Some(offset) => {
                print_with(&decoded.inst, self.target, text, &self.names.label(Location { offset, ..next }))
            }
            None => decoded.print(self.target, text),
        }
    }

    /// Prints an instruction with `expression` for the literal at `offset`, if that reads back as the same bytes.
    fn with_expression(&self, text: &mut String, bytes: &[u8], offset: usize, expression: &str) -> bool {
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
        let is_same = parsed.is_ok_and(|parsed| parsed.fixup.is_some() && is_same(&parsed.code, &bytes));
        if is_same {
            text.push_str(&line);
        }
        is_same
    }

    /// Finds the literals that linking made of `symbol@rel32@lo` and its like: distances that are added to a program
    /// counter. Gives the literal's offset and its expression.
    fn follow_pc(
        &mut self,
        state: &mut Option<Pc>,
        decoded: &Decoded,
        code: &Code,
        at: Location,
    ) -> Option<(usize, String)> {
        let inst = &decoded.inst;
        if inst.opcode == Opcode::SGetpcB64 {
            *state = inst.reg(Role::Sdst).map(|pair| Pc { pair, at: at.plus(decoded.size as u64), distance: None });
            return None;
        }
        let pc = state.as_mut().filter(|pc| at.offset - pc.at.offset <= PC_REACH)?;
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

    /// Appends a listing with its labels and symbols.
    pub(super) fn with_labels(&self, text: &mut String, listing: &Listing) {
        let (section, size) = (listing.section, self.unit.sections[listing.section].size());
        text.reserve(listing.text.len() + listing.text.len() / 8);
        let mut copied = 0;
        for offset in self.names.within(section, 0..size) {
            let (start, position) =
                listing.lines[listing.lines.partition_point(|line| u64::from(line.0) <= offset) - 1];
            text.push_str(&listing.text[std::mem::replace(&mut copied, position)..position]);
            self.names.define(text, Location { section, offset }, offset - u64::from(start));
        }
        text.push_str(&listing.text[copied..]);
        self.names.define(text, Location { section, offset: size }, 0);
    }
}

fn word(bytes: &[u8]) -> u32 {
    bytes.first_chunk().map_or(0, |&word| u32::from_le_bytes(word))
}

fn is_same(code: &Code, bytes: &[u8]) -> bool {
    code.words().iter().copied().eq(bytes.chunks(4).map(word))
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
