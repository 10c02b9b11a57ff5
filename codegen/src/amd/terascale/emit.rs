//! The tables of `opsmith_isa::terascale`.

use std::fmt::Write;

use heck::ToUpperCamelCase;

use super::Model;
use super::formats::Piece;
use crate::{File, Output};

const FOLDER: &str = "compiler/isa/src/terascale/generated";

/// A name in Rust. The underscores between numbers stay, as in `F8_8`.
fn camel(name: &str) -> String {
    let mut text = String::new();
    for word in name.split(['_', '-']) {
        let is_number = |c: char| c.is_ascii_digit();
        text.push_str(if text.ends_with(is_number) && word.starts_with(is_number) { "_" } else { "" });
        text.push_str(&word.to_upper_camel_case());
    }
    text
}

/// Appends an enum. Each variant is its text and perhaps a doc.
fn enumeration<'a>(file: &mut File, doc: &str, name: &str, variants: impl Iterator<Item = (String, Option<&'a str>)>) {
    let (mut body, mut all_documented) = (String::new(), true);
    for (variant, doc) in variants {
        all_documented &= doc.is_some();
        body.extend(doc.map(|doc| format!("    /// {doc}\n")));
        _ = writeln!(body, "    {variant},");
    }
    let allow = if all_documented { "" } else { "#[allow(missing_docs)]\n" };
    file.raw(&format!(
        "\n/// {doc}\n#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]\n{allow}#[non_exhaustive]\n\
         pub enum {name} {{\n{body}}}\n"
    ));
}

fn start(name: &str, imports: &str) -> File {
    let mut file = File::new(format!("{FOLDER}/{name}.rs"), "grammars/terascale");
    file.raw(&format!("\n{imports}\n"));
    file
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

pub(super) fn emit(model: &Model, output: &mut Output) {
    output.add(processors(model));
    output.add(opcodes(model));
    output.add(fields(model));
}

fn processors(Model { processors, vocabulary, .. }: &Model) -> File {
    let mut file = start("processors", "use crate::terascale::tables::{Generation::*, ProcessorRow, RegisterRow};");
    let features = processors.features.iter().map(|feature| (camel(&feature.name), Some(feature.doc.as_str())));
    enumeration(&mut file, "What some processors have or suffer from.", "Feature", features);
    file.raw(
        "\n/// How much a processor has of each thing.\n#[derive(Debug)]\n#[non_exhaustive]\npub struct Limits {\n",
    );
    for limit in &vocabulary.limits {
        file.raw(&format!("    /// {}\n    pub {}: u32,\n", limit.doc, limit.name));
    }
    file.raw("}\n");
    let row = |(index, processor): (usize, &super::Processor)| {
        let has = processors.features.iter().map(|feature| processors.sets[&feature.name] >> index & 1);
        let features = has.enumerate().fold(0, |bits, (bit, has)| bits | has << bit);
        let limits = list(vocabulary.limits.iter().map(|limit| format!("{}: {}", limit.name, limit.values[index])));
        let (name, generation, machine) = (&processor.name, camel(&processor.generation), processor.elf_machine);
        format!("ProcessorRow({name:?}, {generation}, {machine}, {features:#x}, Limits {{ {limits} }})")
    };
    file.table("pub(crate) static PROCESSORS: &[ProcessorRow] = &", processors.list.iter().enumerate().map(row));

    let mut settings: Vec<(String, String)> = Vec::new();
    for register in &vocabulary.registers {
        for (name, _) in &register.settings {
            if settings.iter().all(|(known, _)| *known != camel(name)) {
                settings.push((camel(name), format!("`{name}` of `{}`.", register.register)));
            }
        }
    }
    let variants = settings.iter().map(|(name, doc)| (name.clone(), Some(doc.as_str())));
    enumeration(&mut file, "A field of a register that a driver sets for a shader.", "Setting", variants);
    let rows = vocabulary.registers.iter().map(|it| {
        let field = |(name, Piece { first, width, .. }): &(String, Piece)| {
            format!("(Setting::{}, {name:?}, {first}, {width})", camel(name))
        };
        let (on, count, repeats) = (it.processors.bits(), it.count.unwrap_or(1), it.repeats.unwrap_or(1));
        let fields = list(it.settings.iter().map(field));
        format!("RegisterRow({:?}, {on:#x}, {}, {count}, {repeats}, &[{fields}])", it.register, it.offset)
    });
    file.table("pub(crate) static REGISTERS: &[RegisterRow] = &", rows);
    file
}

fn opcodes(Model { opcodes, .. }: &Model) -> File {
    let mut file = start("opcodes", "use crate::terascale::tables::{OpcodeRow as R, Slots::*, Unit::*};");
    let properties = opcodes.properties.iter().map(|(name, doc)| (name.clone(), Some(doc.as_str())));
    enumeration(&mut file, "What is true of some opcodes.", "Property", properties);
    let names = opcodes.properties.iter().map(|(name, doc)| format!("(Property::{name}, {doc:?})"));
    file.table("pub(crate) static PROPERTIES: &[(Property, &str)] = &", names);
    let variants = opcodes.list.iter().map(|opcode| (opcode.variant.clone(), None));
    enumeration(&mut file, "One operation, whatever its number on each generation.", "Opcode", variants);
    let rows = opcodes.list.iter().map(|it| {
        let has = opcodes.properties.iter().map(|(name, _)| u64::from(it.properties.contains(name)));
        let properties = has.enumerate().fold(0, |bits, (bit, has)| bits | has << bit);
        let short = |bits: u64| match bits.trailing_zeros() {
            shift @ 16..64 => format!("{:#x} << {shift}", bits >> shift),
            _ => format!("{bits:#x}"),
        };
        let (bits, slots, on) = (list(it.bits.map(short)), it.slots.join(", "), it.processors.bits());
        let (variant, name, unit, sources, format) = (&it.variant, &it.name, camel(&it.unit), it.sources, it.format);
        format!(
            "R(Opcode::{variant}, {name:?}, {unit}, {sources}, {on:#x}, {properties:#x}, {format}, [{bits}], [{slots}])"
        )
    });
    file.table("pub(crate) static OPCODES: &[R] = &", rows);
    file
}

fn fields(Model { vocabulary, formats, .. }: &Model) -> File {
    let imports = "use self::Field as F;\nuse crate::terascale::tables::{Codes, FieldRow, Format, Layout, Style, Symbol, Symbols};";
    let mut file = start("fields", imports);
    for set in &vocabulary.sets {
        let variants = set.symbols.iter().map(|(name, value, _)| (format!("{} = {value}", camel(name)), None));
        enumeration(&mut file, &set.doc, &set.name, variants);
        let all = list(set.symbols.iter().map(|(name, ..)| format!("Self::{}", camel(name))));
        file.raw(&format!("\nimpl Symbol for {} {{\nconst ALL: &[Self] = &[{all}];\n", set.name));
        let names = list(set.symbols.iter().map(|(name, value, on)| format!("({name:?}, {value}, {:#x})", on.bits())));
        file.raw(&format!("const NAMES: Symbols = &[{names}];\nfn value(self) -> u8 {{ self as u8 }}\n}}\n"));
    }
    file.raw("\n");
    for it in &vocabulary.codes {
        let (name, on) = (it.name.to_uppercase(), it.processors.bits());
        file.raw(&format!("pub(crate) const {name}: Codes = Codes({}, {}, {on:#x});\n", it.first, it.count));
    }
    for it in &vocabulary.ports {
        let orders = list(it.cycles.split(' ').map(|order| format!("[{}]", list(order.chars().map(String::from)))));
        file.raw(&format!("pub(crate) const {}: &[[u8; 3]] = &[{orders}];\n", it.name.to_uppercase()));
    }
    let variants = vocabulary.fields.iter().map(|field| (camel(&field.name), Some(field.doc.as_str())));
    enumeration(&mut file, "A part of an instruction, wherever each generation keeps it.", "Field", variants);
    let rows = vocabulary.fields.iter().map(|it| {
        let style = it.symbols.as_ref().map_or(format!("{:?}", it.style), |set| format!("Symbol({set}::NAMES)"));
        let (name, doc) = (&it.name, &it.doc);
        format!(
            "FieldRow(F::{}, {name:?}, Style::{style}, {}, {}, {}, {doc:?})",
            camel(name),
            it.default,
            it.bias,
            it.signed
        )
    });
    file.table(&format!("pub(crate) const FIELDS: [FieldRow; {}] = ", vocabulary.fields.len()), rows);

    let mut layouts = Vec::new();
    let mut rows = Vec::new();
    for format in &formats.0 {
        let indices = format.layouts.each_ref().map(|layout| {
            layouts.iter().position(|&known| known == layout).unwrap_or_else(|| {
                layouts.push(layout);
                layouts.len() - 1
            })
        });
        let operands = list(format.operands.iter().map(|(register, channels)| {
            let channels = channels.as_ref().map_or("None".into(), |name| format!("Some(F::{})", camel(name)));
            format!("(F::{}, {channels})", camel(register))
        }));
        rows.push(format!("Format(&[{operands}], {indices:?})"));
    }
    file.table("pub(crate) static FORMATS: &[Format] = &", rows);
    let rows = layouts.iter().map(|layout| {
        let pieces = |pieces: &[Piece]| list(pieces.iter().map(|piece| format!("({}, {})", piece.first, piece.width)));
        let fields = list(layout.fields.iter().map(|(name, at)| format!("(F::{}, &[{}])", camel(name), pieces(at))));
        format!("Layout({:#x}, &[{fields}])", layout.mask)
    });
    file.table("pub(crate) static LAYOUTS: &[Layout] = &", rows);
    file
}
