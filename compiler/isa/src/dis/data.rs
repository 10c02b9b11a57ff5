//! Bytes that are not instructions.

use std::fmt::Write;

use super::names::with_addend;
use super::{Printer, put};
use crate::object::Descriptor;
use crate::object::unit::{Location, RelocationKind};
use crate::syntax::Text;

const BYTES_PER_LINE: usize = 16;

impl Printer<'_> {
    pub(super) fn data_section(&mut self, text: &mut Text, section: usize) {
        let size = self.unit.sections[section].size();
        let mut at = Location { section, offset: 0 };
        while at.offset < size {
            let stop = self.names.within(section, at.offset + 1..size).next().unwrap_or(size);
            let mut line = Text::default();
            let length = self.datum(&mut line, at, stop);
            for offset in self.names.within(section, at.offset..at.offset + length) {
                self.names.define(text, Location { section, offset }, offset - at.offset);
            }
            text.push_str(&line.into_string());
            at = at.plus(length);
        }
        self.names.define(text, at, 0);
    }

    /// Prints what is at `at`, and returns its size. Only a descriptor or a relocated field goes past `stop`.
    pub(super) fn datum(&mut self, text: &mut Text, at: Location, stop: u64) -> u64 {
        if let Some(block) = self.blocks.get(&at) {
            self.block(text, block);
            return Descriptor::SIZE as u64;
        }
        if let Some(relocation) = self.relocations.get(&at).filter(|it| it.kind != RelocationKind::Branch) {
            let directive = if relocation.kind.size() == 8 { "quad" } else { "long" };
            let value = match relocation.kind {
                RelocationKind::Abs64 => with_addend(self.names.symbol(relocation.symbol), relocation.addend),
                _ => self.names.reference(relocation),
            };
            put!(text, "\t.{directive} {value}\n");
            return relocation.kind.size() as u64;
        }
        let after = at.plus(1)..Location { offset: stop, ..at };
        let special = self
            .relocations
            .range(after.clone())
            .map(|it| it.0)
            .take(1)
            .chain(self.blocks.range(after).map(|it| it.0).take(1));
        let stop = special.map(|it| it.offset).fold(stop, u64::min);
        plain(text, &self.unit.sections[at.section].bytes[at.offset as usize..stop as usize], at.offset) as u64
    }
}

/// Prints one line of `bytes`, which start at `offset`, and returns how many it took.
fn plain(text: &mut Text, bytes: &[u8], offset: u64) -> usize {
    let zeros = bytes.iter().position(|&byte| byte != 0).map_or(bytes.len(), |count| count / 4 * 4);
    if zeros >= BYTES_PER_LINE || zeros == bytes.len() {
        put!(text, "\t.zero {zeros}\n");
        return zeros;
    }
    let (words, _) = bytes[..bytes.len().min(BYTES_PER_LINE)].as_chunks::<4>();
    let (directive, values, length): (_, Vec<_>, _) = if offset.is_multiple_of(4) && !words.is_empty() {
        ("long", words.iter().map(|&word| format!("{:#010x}", u32::from_le_bytes(word))).collect(), 4 * words.len())
    } else {
        let length = bytes.len().min(4 - offset as usize % 4);
        ("byte", bytes[..length].iter().map(|byte| format!("{byte:#04x}")).collect(), length)
    };
    put!(text, "\t.{directive} {}\n", values.join(", "));
    length
}
