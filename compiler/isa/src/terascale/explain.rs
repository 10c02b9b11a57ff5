//! Describes an instruction from the tables.

use std::fmt::Write;

use super::generated::opcodes::PROPERTIES;
use super::tables::{Style, unknown};
use super::{Error, Opcode, Processor, Unit};

/// What the tables say of a mnemonic, on one processor or on all that have it.
pub fn explain(mnemonic: &str, processor: Option<Processor>) -> Result<String, Error> {
    let opcode = Opcode::named(mnemonic);
    let opcode = opcode.ok_or_else(|| Error::new(unknown("instruction", mnemonic, Opcode::all().map(Opcode::name))))?;
    processor.map(|processor| opcode.require(processor)).transpose().map_err(Error::new)?;
    let mut text = match opcode.unit() {
        Unit::Alu => format!("{mnemonic}: a TeraScale ALU operation with {} of 3 sources\n", opcode.sources()),
        Unit::Fetch => format!("{mnemonic}: a TeraScale fetch\n"),
        Unit::Cf => format!("{mnemonic}: a TeraScale control flow instruction\n"),
    };
    for (_, doc) in PROPERTIES.iter().filter(|(property, _)| opcode.has(*property)) {
        _ = writeln!(text, "  {doc}");
    }
    let mut processors: Vec<_> =
        Processor::all().filter(|&it| opcode.is_on(it) && processor.is_none_or(|one| one == it)).collect();
    processors.sort_by_key(|processor| processor.generation());
    text.push('\n');
    for alike in processors.chunk_by(|a, b| a.generation() == b.generation()) {
        let names = Vec::from_iter(alike.iter().map(|processor| processor.name())).join(", ");
        let slots = opcode.slots(alike[0]).map(|slots| format!(", in {}", slots.describe())).unwrap_or_default();
        let (bits, mask) = (opcode.bits(alike[0]), opcode.layout(alike[0]).0);
        _ = writeln!(text, "{names}: {bits:#018x} under the mask {mask:#018x}{slots}");
    }
    let Some(&newest) = processors.last() else { return Ok(text) };
    _ = writeln!(text, "\nFields on {newest}:");
    for &(field, pieces) in opcode.layout(newest).1 {
        let run = |&(first, width): &(u8, u8)| {
            if width == 1 { first.to_string() } else { format!("{first}-{}", first + width - 1) }
        };
        _ = writeln!(
            text,
            "  {:18}{:14} {}",
            field.name(),
            Vec::from_iter(pieces.iter().map(run)).join(","),
            field.doc()
        );
        if let Style::Symbol(symbols) = field.style() {
            let names = symbols.iter().filter(|symbol| newest.is_in(symbol.2)).map(|symbol| symbol.0);
            _ = writeln!(text, "{:35}{}", "", Vec::from_iter(names).join(" "));
        }
    }
    Ok(text)
}
