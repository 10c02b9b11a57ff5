//! Prints programs and shaders.

use std::fmt::{self, Write};

use super::{CHANNEL_LETTERS, SELECT_LETTERS, directives};
use crate::terascale::alu::MODIFIERS;
use crate::terascale::group::SLOT_NAMES;
use crate::terascale::program::SELECT_BITS;
use crate::terascale::tables::Style;
use crate::terascale::{
    Alu, Chan, Dst, Error, Field, Inst, Opcode, Processor, Program, Property, Shader, Source, Src, Symbol, encode,
};

impl fmt::Display for Chan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char(CHANNEL_LETTERS.as_bytes()[*self as usize].into())
    }
}

fn relative(rel: bool) -> &'static str {
    if rel { "[i]" } else { "" }
}

/// Bits as the integer or the float that they most likely are.
fn number(bits: u32) -> String {
    let (integer, float) = (bits.cast_signed(), f32::from_bits(bits));
    match float.abs() {
        _ if integer.unsigned_abs() <= 4096 => integer.to_string(),
        1e-9..1e10 => format!("{float:?}"),
        _ => format!("{bits:#x}"),
    }
}

impl fmt::Display for Src {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = match self.source {
            Source::Gpr(gpr) => format!("r{gpr}"),
            Source::Constant { buffer, index } => format!("cb{buffer}[{index}]"),
            Source::Cache { set, index } => format!("kc{set}[{index}]"),
            Source::File(index) => format!("c{index}"),
            Source::Parameter(index) => format!("param{index}"),
            Source::Literal(bits) if Src::bits(bits).source == self.source => number(bits),
            Source::Literal(bits) => format!("lit({})", number(bits)),
            Source::Special(special) => self.source.bits().map_or_else(|| special.name().to_owned(), number),
        };
        text.push_str(relative(self.rel));
        if self.source.is_vector() {
            write!(text, ".{}", self.chan)?;
        }
        let bar = if self.abs { "|" } else { "" };
        match self.neg {
            true if self.source.bits().is_some() => write!(f, "neg({bar}{text}{bar})"),
            true => write!(f, "-{bar}{text}{bar}"),
            false => write!(f, "{bar}{text}{bar}"),
        }
    }
}

impl fmt::Display for Dst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { gpr, chan, rel, write } = *self;
        match write {
            true => write!(f, "r{gpr}{}.{chan}", relative(rel)),
            false if *self == Self::none(chan) => write!(f, "_.{chan}"),
            false => write!(f, "(r{gpr}{}.{chan})", relative(rel)),
        }
    }
}

impl fmt::Display for Alu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.opcode.name())?;
        let dst = (!self.opcode.has(Property::Lds)).then_some(&self.dst as &dyn fmt::Display);
        for (index, operand) in dst.into_iter().chain(self.sources().iter().map(|src| src as _)).enumerate() {
            write!(f, "{} {operand}", if index == 0 { "" } else { "," })?;
        }
        let modifiers = self.modifiers();
        MODIFIERS.into_iter().filter(|&it| !modifiers.is_default(it)).try_for_each(|it| field(f, it, modifiers.get(it)))
    }
}

fn value(field: Field, value: i32) -> String {
    let select = |index| {
        char::from(SELECT_LETTERS.as_bytes()[value as usize >> (index * SELECT_BITS) & ((1 << SELECT_BITS) - 1)])
    };
    match field.style() {
        Style::Number | Style::Flag | Style::Address => value.to_string(),
        Style::Chan => Chan::ALL[value as usize % 4].to_string(),
        Style::Swizzle => (0..4).map(select).collect(),
        Style::Mask if value == 0 => "_".to_owned(),
        Style::Mask => {
            CHANNEL_LETTERS.char_indices().filter(|(bit, _)| value >> bit & 1 != 0).map(|(_, letter)| letter).collect()
        }
        Style::Symbol(symbols) => match symbols.iter().find(|symbol| i32::from(symbol.1) == value) {
            Some(symbol) => symbol.0.to_owned(),
            None => value.to_string(),
        },
    }
}

fn field(out: &mut dyn Write, field: Field, number: i32) -> fmt::Result {
    match field.style() {
        Style::Flag if number == 1 => write!(out, " {}", field.name()),
        _ => write!(out, " {}:{}", field.name(), value(field, number)),
    }
}

/// Whether a field is written before the others, by its position.
pub(super) fn is_positional(opcode: Opcode, field: Field) -> bool {
    opcode.operands().iter().any(|&(register, channels)| register == field || channels == Some(field))
        || field == Field::Addr && opcode.has(Property::Jumps)
}

impl Inst {
    /// Its line of assembly. A jump names the label of its target, which is `L` and its index.
    pub fn to_text(&self, processor: Processor) -> String {
        let mut text = self.opcode.name().to_owned();
        for (index, &(register, channels)) in self.opcode.operands().iter().enumerate() {
            _ = write!(text, "{} r{}", if index == 0 { "" } else { "," }, self.get(register));
            text.extend(channels.map(|channels| format!(".{}", value(channels, self.get(channels)))));
        }
        text.extend(self.target().map(|target| format!(" L{target}")));
        for &(it, _) in self.opcode.layout(processor).1 {
            // These say what the instruction is about, so they are written even at their defaults.
            let is_subject = matches!(it, Field::Target | Field::Resource | Field::Rat | Field::RatOp)
                || it == Field::ArrayBase && self.opcode.has(Property::Exports);
            if !is_positional(self.opcode, it) && (is_subject || !self.is_default(it)) {
                _ = field(&mut text, it, self.get(it));
            }
        }
        text
    }
}

impl Program {
    /// Its assembly. With `numbers`, comments give the indices by which errors name instructions and groups.
    pub fn to_listing(&self, processor: Processor, numbers: bool) -> String {
        let mut is_target = vec![false; self.cf.len()];
        self.cf
            .iter()
            .filter_map(|cf| cf.inst.target())
            .filter(|&at| at < self.cf.len())
            .for_each(|at| is_target[at] = true);
        let mut text = String::new();
        let mut line = |line: String, number: Option<String>| match number.filter(|_| numbers) {
            Some(number) => _ = writeln!(text, "{line:79} ; {number}"),
            None => _ = writeln!(text, "{line}"),
        };
        for (index, cf) in self.cf.iter().enumerate() {
            if is_target[index] {
                line(format!("L{index}:"), None);
            }
            line(format!("    {}", cf.inst.to_text(processor)), Some(index.to_string()));
            for (place, fetch) in cf.fetches().iter().enumerate() {
                line(format!("        {}", fetch.to_text(processor)), Some(format!("{index}.{place}")));
            }
            for (place, group) in cf.groups().iter().enumerate() {
                let mut number = Some(format!("{index}.{place}"));
                for (slot, alu) in group.iter() {
                    let join = if number.is_some() { "  " } else { "||" };
                    line(format!("        {join} {}: {alu}", SLOT_NAMES[slot]), number.take());
                }
            }
        }
        text
    }

    /// Its assembly.
    pub fn to_text(&self, processor: Processor) -> String {
        self.to_listing(processor, false)
    }
}

impl Shader {
    /// Its assembly, with the directives that make the same file again.
    pub fn disassemble(&self) -> Result<String, Error> {
        self.to_listing(false)
    }

    /// Like [`Self::disassemble`], and with `numbers` as in [`Program::to_listing`].
    pub fn to_listing(&self, numbers: bool) -> Result<String, Error> {
        let (processor, program) = (self.processor, self.program()?);
        let remark = match encode(&program, processor) {
            Ok(code) if code == self.code => String::new(),
            Ok(_) => {
                "; This assembles to other bytes with the same meaning: unused bits or the order of literals differ.\n"
                    .to_owned()
            }
            Err(error) => format!("; This does not assemble: {error}\n"),
        };
        let (meta, config) = (self.meta.to_text(), directives::config_text(&self.config, processor));
        Ok(format!("{remark}.target {processor}\n{meta}{config}\n{}", program.to_listing(processor, numbers)))
    }
}
