//! The directives that state a shader's needs and registers. The former are also the text of `.opsmith.meta`.

use std::fmt::{self, Write};

use super::FORMAT;
use super::cursor::{Cursor, Result, quoted};
use crate::terascale::config::{REGISTER_BYTES, mask, registers};
use crate::terascale::tables::{RegisterRow, unknown};
use crate::terascale::{Argument, Attribute, Binding, Config, Content, Descriptor, Meta, Processor, Slot, Stage};

const DIRECTIVES: &str = "target register format stage entry group_size bind argument attribute color samples";

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constants(number) => write!(f, "constants {number}"),
            Self::Resource(number) => write!(f, "resource {number}"),
            Self::Sampler(number) => write!(f, "sampler {number}"),
            Self::Rat(number) => write!(f, "rat {number}"),
        }
    }
}

impl fmt::Display for Descriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "set:{} binding:{}", self.set, self.binding)?;
        if self.element == 0 { Ok(()) } else { write!(f, " element:{}", self.element) }
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Buffer(descriptor) => write!(f, "buffer {descriptor}"),
            Self::Image(descriptor) => write!(f, "image {descriptor}"),
            Self::Sampler(descriptor) => write!(f, "sampler {descriptor}"),
            Self::PushConstants => f.write_str("push_constants"),
            Self::Arguments => f.write_str("arguments"),
            Self::Words(words) => {
                f.write_str("words").and_then(|()| words.iter().try_for_each(|word| write!(f, " {word:#x}")))
            }
            Self::VertexBuffer { binding, stride, per_instance } => {
                write!(
                    f,
                    "vertex_buffer binding:{binding} stride:{stride}{}",
                    if *per_instance { " per_instance" } else { "" }
                )
            }
            Self::Global => f.write_str("global"),
            Self::Returns => f.write_str("returns"),
        }
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::GroupCount(axis) => write!(f, "group_count {axis}"),
            Self::GlobalSize(axis) => write!(f, "global_size {axis}"),
            Self::GroupSize(axis) => write!(f, "group_size {axis}"),
            Self::BaseVertex => f.write_str("base_vertex"),
            Self::BaseInstance => f.write_str("base_instance"),
            Self::DrawIndex => f.write_str("draw_index"),
            Self::Size(descriptor) => write!(f, "size {descriptor}"),
            Self::Address(descriptor) => write!(f, "address {descriptor}"),
            Self::Length(descriptor) => write!(f, "length {descriptor}"),
            Self::Kernel(index) => write!(f, "kernel {index}"),
        }
    }
}

/// A word, and how to read what follows it.
type Form<T> = (&'static str, fn(&mut Cursor) -> Result<T>);

const SLOTS: [Form<Slot>; 4] = [
    ("constants", |line| line.number().map(Slot::Constants)),
    ("resource", |line| line.number().map(Slot::Resource)),
    ("sampler", |line| line.number().map(Slot::Sampler)),
    ("rat", |line| line.number().map(Slot::Rat)),
];

const CONTENTS: [Form<Content>; 9] = [
    ("buffer", |line| descriptor(line).map(Content::Buffer)),
    ("image", |line| descriptor(line).map(Content::Image)),
    ("sampler", |line| descriptor(line).map(Content::Sampler)),
    ("push_constants", |_| Ok(Content::PushConstants)),
    ("arguments", |_| Ok(Content::Arguments)),
    ("words", |line| {
        std::iter::from_fn(|| (!line.is_done()).then(|| line.bits())).collect::<Result<_>>().map(Content::Words)
    }),
    ("vertex_buffer", |line| {
        let (binding, stride) = (line.named("binding")?, line.named("stride")?);
        Ok(Content::VertexBuffer { binding, stride, per_instance: line.eat("per_instance") })
    }),
    ("global", |_| Ok(Content::Global)),
    ("returns", |_| Ok(Content::Returns)),
];

const ARGUMENTS: [Form<Argument>; 10] = [
    ("group_count", |line| axis(line).map(Argument::GroupCount)),
    ("global_size", |line| axis(line).map(Argument::GlobalSize)),
    ("group_size", |line| axis(line).map(Argument::GroupSize)),
    ("base_vertex", |_| Ok(Argument::BaseVertex)),
    ("base_instance", |_| Ok(Argument::BaseInstance)),
    ("draw_index", |_| Ok(Argument::DrawIndex)),
    ("size", |line| descriptor(line).map(Argument::Size)),
    ("address", |line| descriptor(line).map(Argument::Address)),
    ("length", |line| descriptor(line).map(Argument::Length)),
    ("kernel", |line| line.number().map(Argument::Kernel)),
];

fn one_of<T>(line: &mut Cursor, kind: &str, forms: &[Form<T>]) -> Result<T> {
    line.choice(kind, forms.iter().copied())?(line)
}

fn descriptor(line: &mut Cursor) -> Result<Descriptor> {
    Ok(Descriptor {
        set: line.named("set")?,
        binding: line.named("binding")?,
        element: line.optional("element")?.unwrap_or(0),
    })
}

fn axis(line: &mut Cursor) -> Result<u8> {
    line.choice("axis", [("0", 0), ("1", 1), ("2", 2)].into_iter())
}

impl Meta {
    /// The name and the rest of each directive after the stage and the entry point.
    pub(in crate::terascale) fn needs(&self) -> Vec<(&'static str, String)> {
        let mut lines = Vec::from_iter(self.group_size.map(|[x, y, z]| ("group_size", format!("{x} {y} {z}"))));
        lines.extend(self.bindings.iter().map(|Binding { slot, content }| ("bind", format!("{slot} = {content}"))));
        lines.extend(self.arguments.iter().map(|(offset, argument)| ("argument", format!("{offset} = {argument}"))));
        lines.extend(self.attributes.iter().map(|Attribute { location, binding, offset, format }| {
            ("attribute", format!("{location} = {} binding:{binding} offset:{offset}", quoted(format)))
        }));
        lines.extend(
            self.targets.iter().map(|(location, format)| ("color", format!("{location} = {}", quoted(format)))),
        );
        lines.extend((self.samples != 1).then(|| ("samples", self.samples.to_string())));
        lines
    }

    pub(in crate::terascale) fn to_text(&self) -> String {
        let head = format!(".format {FORMAT}\n.stage {}\n.entry {}\n", self.stage.name(), quoted(&self.entry));
        self.needs().iter().fold(head, |text, (name, rest)| text + &format!(".{name} {rest}\n"))
    }

    /// Reads a directive, after its point.
    pub(super) fn read(&mut self, mut line: Cursor) -> Result<()> {
        let start = line;
        let numbered = |line: &mut Cursor| line.number().and_then(|number| line.expect("=").map(|()| number));
        match line.word() {
            "format" => match line.number()? {
                FORMAT => {}
                other => return Err(start.error(format!("this is format {other}; only {FORMAT} is known"))),
            },
            "stage" => self.stage = line.choice("stage", Stage::ALL.into_iter().map(|stage| (stage.name(), stage)))?,
            "entry" => self.entry = line.name()?,
            "group_size" => self.group_size = Some([line.number()?, line.number()?, line.number()?]),
            "samples" => self.samples = line.number()?,
            "bind" => {
                let slot = one_of(&mut line, "kind of slot", &SLOTS)?;
                line.expect("=")?;
                self.bindings.push(Binding { slot, content: one_of(&mut line, "content", &CONTENTS)? });
            }
            "argument" => self.arguments.push((numbered(&mut line)?, one_of(&mut line, "argument", &ARGUMENTS)?)),
            "color" => self.targets.push((numbered(&mut line)?, line.name()?)),
            "attribute" => {
                let (location, format) = (numbered(&mut line)?, line.name()?);
                let (binding, offset) = (line.named("binding")?, line.optional("offset")?.unwrap_or(0));
                self.attributes.push(Attribute { location, binding, offset, format });
            }
            other => return Err(start.error(unknown("directive", other, DIRECTIVES.split(' ')))),
        }
        line.finish()
    }
}

pub(super) fn config_text(config: &Config, processor: Processor) -> String {
    let mut text = String::new();
    for &(offset, mut value) in &config.0 {
        let index_in = |row: &RegisterRow| (0..row.3).find(|index| row.2 + index * REGISTER_BYTES == offset);
        match registers(processor).find_map(|row| Some((row, index_in(row)?))) {
            Some((&RegisterRow(name, _, _, count, repeats, fields), index)) => {
                _ = write!(text, ".register {name}{}", if count > 1 { format!(" {index}") } else { String::new() });
                for &(_, name, first, width) in fields {
                    let parts: Vec<_> = (0..repeats).map(|nth| value >> (first + nth * width) & mask(width)).collect();
                    value &= !(mask(width * repeats) << first);
                    if parts.iter().any(|&part| part != 0) {
                        let part = |part: &u32| if width > 16 { format!("{part:#x}") } else { part.to_string() };
                        _ = write!(text, " {name}:{}", Vec::from_iter(parts.iter().map(part)).join(","));
                    }
                }
            }
            None => _ = write!(text, ".register {offset:#x}"),
        }
        text.extend((value != 0).then(|| format!(" bits:{value:#x}")));
        text.push('\n');
    }
    text
}

/// Reads what follows `.register`, as an offset and a value.
pub(super) fn read_register(mut line: Cursor, processor: Processor) -> Result<(u32, u32)> {
    let (offset, repeats, fields) = if line.is_at_number() {
        (line.number()?, 1, &[][..])
    } else {
        let &RegisterRow(name, _, offset, count, repeats, fields) =
            line.choice("register", registers(processor).map(|row| (row.0, row)))?;
        let (start, index) = (line, if count > 1 { line.number()? } else { 0 });
        if index >= count {
            return Err(start.error(format!("there are {count} of {name}")));
        }
        (offset + index * REGISTER_BYTES, repeats, fields)
    };
    let mut value = 0;
    while !line.is_done() {
        let known = fields.iter().map(|&(_, name, first, width)| (name, (first, width, repeats)));
        let (first, width, repeats) = line.choice("field", known.chain([("bits", (0, u32::BITS, 1))]))?;
        line.expect(":")?;
        for nth in 0..repeats {
            if nth > 0 && !line.eat(",") {
                break;
            }
            let (start, part) = (line, line.number::<u32>()?);
            if part > mask(width) {
                return Err(start.error(format!("this field holds at most {}", mask(width))));
            }
            value |= part << (first + nth * width);
        }
    }
    Ok((offset, value))
}
