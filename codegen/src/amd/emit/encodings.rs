//! The table of encodings, the shapes that they share, and the index of their mnemonics.

use std::collections::BTreeMap;

use quote::quote;

use super::opcodes::Implicit;
use super::{list, numbers, operands, set};
use crate::amd::processors::Availability;
use crate::amd::{Interner, Model, ProcessorSet};
use crate::{Error, File, Result};

/// Consecutive rows that a name may mean, and the processors on which it does.
type Run = (usize, usize, ProcessorSet);

pub(super) fn emit(model: &Model, file: &mut File) -> Result<()> {
    let instructions = &model.instructions;
    if instructions.rows.len() > usize::from(u16::MAX) {
        return Err(Error::in_file("grammars/amd", "there are more encodings than 16 bits can number"));
    }
    file.items(quote! {
        use super::opcodes::{Format as M, Opcode as O};
        use super::symbols::{self, Role as R};
        use crate::tables::{
            Access, Availability, Field, Form as F, Kind, Mnemonic, OperandInfo, Piece, Row, Run, Segment, Set, Shape, Style,
            Symbols, Type, operand,
        };
    })?;
    let spellings = spellings(model);
    let names: Vec<_> = spellings.keys().copied().collect();
    let name_index = |name: &str| names.binary_search(&name).expect("every mnemonic has a spelling");

    // A row holds the first word of its fixed bits, and its shape the few that are beyond.
    let (mut shapes, mut availabilities) = (Interner::default(), Interner::default());
    let rows = instructions.rows.iter().map(|row| {
        format!(
            "Row(O::{}, {}, {}, {}, {:#010x})",
            instructions.opcodes[row.opcode].variant,
            name_index(&row.mnemonic),
            shapes.index((row.shape, row.bits >> 32 << 32)),
            availabilities.index(row.availability),
            row.bits as u32,
        )
    });
    file.table("pub(crate) static ROWS: &[Row] = &", rows);
    let row = |Availability { wave32, wave64, true16 }: &_| {
        format!("Availability([{}, {}], {true16})", set(*wave32), set(*wave64))
    };
    file.table("pub(crate) static AVAILABILITIES: &[Availability] = &", availabilities.items.iter().map(row));

    let (mut all_operands, mut syntaxes, implicit) = (Interner::default(), Interner::default(), Implicit::new(model));
    let rows = shapes.items.iter().map(|&(shape, bits)| {
        let shape = &instructions.shapes[shape];
        let partner = shape
            .partner
            .as_ref()
            .and_then(|(opcode, mnemonic)| Some(format!("Some((O::{}, {mnemonic:?}))", model.opcode(opcode)?.variant)));
        format!(
            "Shape(F::{:?}, M::{}, {}, {:?}, [{:#x}, {:#x}, {bits:#x}], S{}, {}, [{}, {}], {})",
            shape.form,
            shape.format,
            shape.size,
            shape.suffix,
            shape.mask,
            shape.ignored,
            syntaxes.index(&shape.syntax),
            list(&shape.operands, |operand| all_operands.index(operand).to_string()),
            implicit.bits(&shape.defs),
            implicit.bits(&shape.uses),
            partner.as_deref().unwrap_or("None"),
        )
    });
    file.table("pub(crate) static SHAPES: &[Shape] = &", rows);
    for (index, syntax) in syntaxes.items.iter().enumerate() {
        let pieces = list(*syntax, |piece| format!("Piece::{piece:?}"));
        file.raw(&format!("#[rustfmt::skip]\nconst S{index}: &[Piece] = {pieces};\n"));
    }
    operands::emit(&all_operands.items, file);
    emit_mnemonics(model, &spellings, file)
}

/// Every mnemonic and alias. As in llvm-mc, an alias is tried before a mnemonic of the same name.
fn spellings(model: &Model) -> BTreeMap<&str, Vec<Run>> {
    let mut own: BTreeMap<&str, Vec<Run>> = BTreeMap::new();
    let mut start = 0;
    for run in model.instructions.rows.chunk_by(|a, b| a.mnemonic == b.mnemonic) {
        own.entry(&run[0].mnemonic).or_default().push((start, run.len(), model.all_processors()));
        start += run.len();
    }
    let mut spellings = own.clone();
    for ((alias, mnemonic), &on) in &model.instructions.aliases {
        for &(start, length, _) in own.get(mnemonic.as_str()).into_iter().flatten() {
            let rows = &model.instructions.rows[start..start + length];
            if rows.iter().any(|row| !(row.availability.processors() & on).is_empty()) {
                spellings.entry(alias).or_default().insert(0, (start, length, on));
            }
        }
    }
    spellings
}

const FNV_OFFSET: u32 = 0x811c_9dc5;
const FNV_PRIME: u32 = 0x0100_0193;

/// The names, and a hash table of their indices plus one, with linear probing.
fn emit_mnemonics(model: &Model, spellings: &BTreeMap<&str, Vec<Run>>, file: &mut File) -> Result<()> {
    let run = |&(start, length, on): &Run| {
        format!("Run({start}, {length}, {})", if on == model.all_processors() { "Set::ALL".into() } else { set(on) })
    };
    let rows = spellings.iter().map(|(name, runs)| format!("Mnemonic({name:?}, {})", list(runs, run)));
    file.table("pub(crate) static MNEMONICS: &[Mnemonic] = &", rows);

    let mut slots = vec![0; (spellings.len() * 2).next_power_of_two()];
    for (index, name) in spellings.keys().enumerate() {
        let hash = name.bytes().fold(FNV_OFFSET, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(FNV_PRIME));
        let free = (hash as usize..).map(|slot| slot % slots.len()).find(|&slot| slots[slot] == 0);
        slots[free.expect("half of the slots stay free")] = index + 1;
    }
    file.table(&format!("pub(crate) static MNEMONIC_SLOTS: [u16; {}] = ", slots.len()), numbers(&slots));
    file.items(quote! {
        pub(crate) fn hash(name: &str) -> u32 {
            name.bytes().fold(#FNV_OFFSET, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(#FNV_PRIME))
        }
    })?;
    Ok(())
}
