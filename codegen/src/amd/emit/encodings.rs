//! The table of encodings, the shapes that they share, and the index of their mnemonics.

use std::collections::BTreeMap;
use std::fmt::Write;

use quote::quote;

use super::opcodes::Implicit;
use super::{numbers, operands, set};
use crate::amd::instructions::{Instructions, Row};
use crate::amd::operand::Kind;
use crate::amd::processors::Availability;
use crate::amd::shape::{Form, Shape};
use crate::amd::{Interner, Model, ProcessorSet};
use crate::{Error, File, Result};

pub(super) fn emit(model: &Model, file: &mut File) -> Result<()> {
    let instructions = &model.instructions;
    if instructions.rows.len() > usize::from(u16::MAX) {
        return Err(Error::in_file("grammars/amd", "there are more encodings than 16 bits can number"));
    }
    file.items(quote! {
        use super::opcodes::{Format as M, Opcode as O};
        use super::symbols::{self, Role as R};
        use crate::tables::Piece::{self, *};
        use crate::tables::{
            Access, Alias, Availability, Field, Form as F, Kind, Layout, Listed, OperandInfo, Set, Shape, Style, Symbols, Type,
            bits, operand,
        };
    })?;
    let partner = |row: &Row| &instructions.shapes[row.shape].partner;
    let is_same = |a: &Row, b: &Row| (a.opcode, &a.mnemonic, partner(a)) == (b.opcode, &b.mnemonic, partner(b));
    let spellings: Vec<_> = instructions.rows.chunk_by(is_same).collect();

    let (mut layouts, mut syntaxes, mut all_operands) = (Interner::default(), Interner::default(), Interner::default());
    let (mut shapes, mut availabilities, implicit) = (Interner::default(), Interner::default(), Implicit::new(model));
    let (mut listing, mut index) = (Vec::new(), 0);
    for rows in &spellings {
        let second = partner(&rows[0]).as_ref().and_then(|(opcode, mnemonic)| {
            Some(format!("Some(&(O::{}, {mnemonic:?}))", model.opcode(opcode)?.variant))
        });
        let (opcode, mnemonic) = (&instructions.opcodes[rows[0].opcode].variant, &rows[0].mnemonic);
        let mut text = format!("(O::{opcode}, {mnemonic:?}, {}, &[\n", second.as_deref().unwrap_or("None"));
        for row in *rows {
            // A row holds the first word of its fixed bits, and its layout the few that are beyond.
            let Shape { form, format, size, suffix, mask, ignored, syntax, operands, defs, uses, .. } =
                &instructions.shapes[row.shape];
            let shape = shapes.index((
                layouts.index((form, format, size, suffix, [*mask, *ignored, row.bits >> 32 << 32])),
                syntaxes.index(syntax),
                operands.iter().map(|operand| all_operands.index(operand)).collect::<Vec<_>>(),
                [implicit.bits(defs), implicit.bits(uses)],
            ));
            let availability = availabilities.index((row.availability, has_rival(instructions, index)));
            _ = writeln!(text, "({:#010x}, {shape}, {availability}),", row.bits as u32);
            index += 1;
        }
        listing.push(text + "])");
    }
    file.array("LISTING", "Listed", listing);
    file.raw(&format!("pub(crate) const ROW_COUNT: usize = {index};\n"));

    let row = |(Availability { wave32, wave64, true16 }, has_rival): &_| {
        format!("Availability([{}, {}], {true16}, {has_rival})", set(*wave32), set(*wave64))
    };
    file.array("AVAILABILITIES", "Availability", availabilities.items.iter().map(row));
    let rows = shapes
        .items
        .iter()
        .map(|(layout, syntax, operands, implicit)| format!("Shape({layout}, {syntax}, &{operands:?}, {implicit:?})"));
    file.array("SHAPES", "Shape", rows);
    let rows = layouts.items.iter().map(|(form, format, size, suffix, [mask, ignored, bits])| {
        format!("Layout(F::{form:?}, M::{format}, {size}, {suffix:?}, [{mask:#x}, {ignored:#x}, {bits:#x}])")
    });
    file.array("LAYOUTS", "Layout", rows);
    file.array("SYNTAXES", "&[Piece]", syntaxes.items.iter().map(|syntax| format!("&{syntax:?}")));
    operands::emit(&all_operands.items, file);
    emit_dual_halves(model, file);
    emit_mnemonics(model, &spellings, file)
}

/// The opcodes of 64-bit pairs, each with the processors on which it may come first, and those on which second.
fn emit_dual_halves(model: &Model, file: &mut File) {
    let (instructions, mut halves) = (&model.instructions, BTreeMap::<_, [ProcessorSet; 2]>::new());
    for row in &instructions.rows {
        let shape = &instructions.shapes[row.shape];
        let second = shape.partner.as_ref().and_then(|(opcode, _)| model.opcode(opcode));
        let Some(second) = second.filter(|_| shape.form == Form::Dual) else { continue };
        for (side, opcode) in [&instructions.opcodes[row.opcode], second].into_iter().enumerate() {
            halves.entry(&opcode.variant).or_default()[side] |= row.availability.wave32;
        }
    }
    let rows =
        halves.iter().map(|(opcode, [first, second])| format!("(O::{opcode}, [{}, {}])", set(*first), set(*second)));
    file.array("DUAL_HALVES", "(O, [Set; 2])", rows);
}

/// Whether an encoder, which takes the first row that fits, might find an earlier one for what this row decodes to.
fn has_rival(instructions: &Instructions, index: usize) -> bool {
    let row = &instructions.rows[index];
    let shape = &instructions.shapes[row.shape];
    let needs_more = |a: &Shape, b: &Shape| {
        let mut registers =
            a.operands.iter().filter(|operand| operand.kind == Kind::Plain && operand.class.ty.is_empty());
        registers.any(|register| b.operands.iter().all(|other| other.role != register.role))
    };
    instructions.rows[instructions.opcodes[row.opcode].rows.start..index].iter().any(|earlier| {
        let other = &instructions.shapes[earlier.shape];
        row.availability.meets(earlier.availability)
            && (other.form, &other.partner) == (shape.form, &shape.partner)
            && !needs_more(shape, other)
            && !needs_more(other, shape)
    })
}

const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// The same as the function that [`emit_mnemonics`] writes.
fn hash(name: &[u8]) -> usize {
    let word = |at: usize| name[at..].first_chunk().map(|&bytes| u64::from_le_bytes(bytes));
    let spare = name.len().saturating_sub(8);
    let words =
        [0, spare / 2, spare].map(|at| word(at).unwrap_or_else(|| name.iter().map(|&byte| u64::from(byte)).sum()));
    (words.iter().fold(0, |hash: u64, word| (hash.rotate_left(23) ^ word).wrapping_mul(MULTIPLIER)) >> 40) as usize
}

/// The aliases, and a hash table with linear probing. A slot holds one more than the index of an alias, or, after
/// those, of the first spelling in a run with one mnemonic. As in llvm-mc, an alias is found before a mnemonic.
fn emit_mnemonics(model: &Model, spellings: &[&[Row]], file: &mut File) -> Result<()> {
    let is_pair = |row: &Row| model.instructions.shapes[row.shape].partner.is_some();
    let (mut runs, mut start) = (Vec::new(), 0);
    for run in spellings.chunk_by(|a, b| is_pair(&a[0]) && a[0].mnemonic == b[0].mnemonic) {
        runs.push((run[0][0].mnemonic.as_str(), start, run));
        start += run.len();
    }
    runs.sort_by_key(|&(mnemonic, ..)| mnemonic);
    let mut aliases = Vec::new();
    for ((alias, mnemonic), &on) in &model.instructions.aliases {
        let first = runs.partition_point(|&(other, ..)| other < mnemonic.as_str());
        for &(_, start, run) in runs[first..].iter().take_while(|&&(other, ..)| other == mnemonic) {
            if run.iter().copied().flatten().any(|row| !(row.availability.processors() & on).is_empty()) {
                aliases.push((alias.as_str(), start, on));
            }
        }
    }
    let rows = aliases.iter().map(|(alias, start, on)| format!("Alias({alias:?}, {start}, {})", set(*on)));
    file.array("ALIASES", "Alias", rows);

    let entries = aliases.iter().enumerate().rev().map(|(index, &(alias, ..))| (alias, index));
    let entries = entries.chain(runs.iter().map(|&(mnemonic, start, _)| (mnemonic, aliases.len() + start)));
    let mut slots = vec![0; ((aliases.len() + runs.len()) * 2).next_power_of_two()];
    for (name, entry) in entries {
        let free = (hash(name.as_bytes())..).map(|slot| slot % slots.len()).find(|&slot| slots[slot] == 0);
        slots[free.expect("half of the slots stay free")] = entry + 1;
    }
    file.table(&format!("pub(crate) static MNEMONIC_SLOTS: [u16; {}] = ", slots.len()), numbers(&slots));
    file.items(quote! {
        #[inline]
        pub(crate) fn hash(name: &[u8]) -> usize {
            let word = |at: usize| name[at..].first_chunk().map(|&bytes| u64::from_le_bytes(bytes));
            let spare = name.len().saturating_sub(8);
            let mix = |hash: u64, at| {
                let word = word(at).unwrap_or_else(|| name.iter().map(|&byte| u64::from(byte)).sum());
                (hash.rotate_left(23) ^ word).wrapping_mul(#MULTIPLIER)
            };
            (mix(mix(mix(0, 0), spare / 2), spare) >> 40) as usize
        }
    })?;
    Ok(())
}
