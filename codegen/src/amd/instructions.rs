//! Opcodes and their encodings: the imported rows, corrected, classified and given their shapes.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::Interner;
use super::condition::ProcessorSet;
use super::corrections::{Corrected, Groups, Overlays};
use super::names::{Member, members};
use super::overlay::{Context, Entry, Overlay, Reasons};
use super::processors::Availability;
use super::shape::{Form, Parts, Shape};
use super::tables::{ImageRow, Tables};
use super::vocabulary::{Symbol, Vocabulary};
use crate::Result;

/// One meaning, on every processor that has it and in every form.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Opcode {
    /// The canonical name, such as `v_add_co_u32`.
    pub name: String,
    /// Its variant of `Opcode`.
    pub variant: String,
    /// Its variant of `Unit`.
    pub unit: String,
    /// Those that have it.
    pub processors: ProcessorSet,
    /// Its variants of `Property`.
    pub properties: BTreeSet<String>,
    /// How many bytes it accesses at one address.
    pub access_bytes: Option<u8>,
    /// The registers that it writes with no operand for them, such as `scc`.
    pub implicit_defs: BTreeSet<String>,
    /// The registers that it reads with no operand for them.
    pub implicit_uses: BTreeSet<String>,
    /// The opcode that computes the same with its first two sources swapped.
    pub commuted: Option<String>,
    pub(super) image: Option<ImageRow>,
    pub(super) rows: std::ops::Range<usize>,
}

/// One encoding.
#[derive(Debug)]
pub(super) struct Row {
    pub opcode: usize,
    pub mnemonic: String,
    pub bits: u128,
    pub shape: usize,
    pub availability: Availability,
    line: usize,
}

#[derive(Debug)]
pub(super) struct Instructions {
    /// In the order of their names.
    pub opcodes: Vec<Opcode>,
    /// By opcode, then by mnemonic and second half, then in the order of preference.
    pub rows: Vec<Row>,
    pub shapes: Vec<Shape>,
    /// Alias, mnemonic, and where it holds.
    pub aliases: BTreeMap<(String, String), ProcessorSet>,
    pub roles: Vec<Member>,
    pub units: Vec<Member>,
    pub formats: Vec<Member>,
    pub properties: Vec<Member>,
}

impl Instructions {
    pub(super) fn read(context: Context, vocabulary: &Vocabulary) -> Result<Self> {
        let tables = context.tables;
        let overlays = Overlays::read(context)?;
        let roles = members(&Overlay::read(context, "roles", Reasons::Optional)?, u128::BITS as usize)?;
        overlays.check_names(&roles, vocabulary)?;
        let availability = |(line, text): &(usize, String)| {
            context.processors.availability(text).map_err(|cause| tables.conditions.error(*line, cause))
        };
        let conditions = tables.conditions.rows.iter().map(availability).collect::<Result<Vec<_>>>()?;
        let (groups, renamed) = overlays.correct(tables, &conditions);
        let opcodes = groups.iter().map(|(name, rows)| overlays.classify(tables, name, rows)).collect::<Result<_>>()?;
        let mut this = Self {
            opcodes,
            rows: Vec::new(),
            shapes: Vec::new(),
            aliases: BTreeMap::new(),
            units: members(&overlays.units, 256)?,
            formats: members(&overlays.formats, 256)?,
            properties: members(&overlays.properties, u64::BITS as usize)?,
            roles,
        };
        this.add_imported_facts(tables, &overlays, &renamed);
        this.add_rows(tables, &overlays, &groups, vocabulary)?;
        this.check_distinct(tables)?;
        for (alias, mnemonic, condition) in tables.aliases.iter() {
            *this.aliases.entry((alias.clone(), mnemonic.clone())).or_default() |= conditions[*condition].processors();
        }
        for entry in overlays.corrections.live() {
            let Some(mnemonic) = &entry.value.alias_of else { continue };
            for row in tables.opcodes.iter().filter(|row| entry.selects(&row.name)) {
                *this.aliases.entry((row.name.clone(), mnemonic.clone())).or_default() |= entry.on;
            }
        }
        overlays.check_used()?;
        Ok(this)
    }

    pub(super) fn find(&self, name: &str) -> Option<usize> {
        self.opcodes.binary_search_by(|opcode| opcode.name.as_str().cmp(name)).ok()
    }

    fn add_imported_facts(&mut self, tables: &Tables, overlays: &Overlays, renamed: &FxHashMap<&str, &str>) {
        let find = |this: &Self, name: &str| this.find(name).or_else(|| this.find(renamed.get(name)?));
        for row in tables.opcodes.iter() {
            let Some(index) = find(self, &row.name) else { continue };
            let commuted =
                row.commuted.as_deref().and_then(|name| find(self, name)).map(|other| self.opcodes[other].name.clone());
            let opcode = &mut self.opcodes[index];
            opcode.commuted = opcode.commuted.take().or(commuted);
            opcode.image = row.image;
        }
        for entry in overlays.corrections.live() {
            let Some(commutable) = entry.value.commutable else { continue };
            for opcode in self.opcodes.iter_mut().filter(|opcode| entry.selects(&opcode.name)) {
                if opcode.commuted.is_some() != commutable {
                    entry.take();
                    opcode.commuted = commutable.then(|| opcode.name.clone());
                }
            }
        }
    }

    fn add_rows(
        &mut self,
        tables: &Tables,
        overlays: &Overlays,
        groups: &Groups,
        vocabulary: &Vocabulary,
    ) -> Result<()> {
        let (mut shapes, mut profiles, mut cache) = (Interner::default(), Interner::default(), FxHashMap::default());
        for (index, (name, group)) in groups.iter().enumerate() {
            let (operands, fields) = (overlays.operands.for_opcode(name), overlays.fields.for_opcode(name));
            let (fillers, formats) = (overlays.fillers.for_opcode(name), overlays.formats.for_opcode(name));
            let opcode = &self.opcodes[index];
            let is = |property: &str| opcode.properties.contains(property);
            let (atomic, dimensions) = (is("Atomic"), vocabulary.dimensions(is("Multisampled")));
            // Opcodes that the same entries name share their shapes.
            let profile =
                profiles.index(([lines(&operands), lines(&fields), lines(&fillers), lines(&formats)], atomic));
            let mut rows: Vec<Row> = Vec::new();
            let results: &[bool] = if is("OptionalResult") { &[false, true] } else { &[false] };
            let variants =
                group.iter().flat_map(|row| results.iter().map(move |&without_result| (row, without_result)));
            for (&Corrected { line, row, partner, availability }, without_result) in variants {
                let error = |cause: String| tables.instructions.error(line, format!("{}: {cause}", row.mnemonic));
                if let Some(partner) = partner.filter(|partner| self.find(partner).is_none()) {
                    return Err(error(format!("its second half, {partner}, is no instruction of its own; rename it")));
                }
                let selects =
                    |name| self.find(name).is_some_and(|index| self.opcodes[index].properties.contains("Selects"));
                let selects = partner.map_or([false; 2], |partner| [selects(name), selects(partner)]);
                let processors = availability.processors();
                let key = (row.layout, row.signature, row.traits, processors, profile, selects, without_result);
                let shape = match cache.get(&key) {
                    Some(&shape) => shape,
                    None => {
                        let signature = &tables.signatures[row.signature];
                        let format = formats.iter().find(|entry| entry.applies(row.traits, signature));
                        let format = format.ok_or_else(|| error("no entry of formats.json matches".into()))?;
                        let parts = Parts {
                            layout: &tables.layouts[row.layout],
                            traits: &tables.traits[row.traits],
                            traits_index: row.traits,
                            processors,
                            format: &format.take().name,
                            roles: &self.roles,
                            operands: &operands,
                            fields: &fields,
                            fillers: &fillers,
                            signature,
                            partner,
                            selects,
                            atomic,
                            without_result,
                        };
                        *cache.entry(key).or_insert(shapes.index(parts.build().map_err(error)?))
                    }
                };
                let built = &shapes.items[shape];
                if opcode.image.is_none_or(|image| address_fits(image, built, &dimensions)) {
                    let (mnemonic, bits) = (row.mnemonic.clone(), row.bits | built.bits);
                    merge(&mut rows, Row { opcode: index, mnemonic, bits, shape, availability, line });
                }
            }
            self.append(index, rows, &shapes.items);
        }
        self.shapes = shapes.items;
        Ok(())
    }

    /// Gives an opcode its rows, and what they say of its implicit registers.
    fn append(&mut self, opcode: usize, mut rows: Vec<Row>, shapes: &[Shape]) {
        rows.sort_by_cached_key(|row| preference(row, &shapes[row.shape]));
        let opcode = &mut self.opcodes[opcode];
        for shape in rows.iter().map(|row| &shapes[row.shape]).filter(|shape| shape.partner.is_none()) {
            opcode.implicit_defs.extend(shape.defs.iter().cloned());
            opcode.implicit_uses.extend(shape.uses.iter().cloned());
        }
        opcode.rows = self.rows.len()..self.rows.len() + rows.len();
        self.rows.append(&mut rows);
    }

    /// On one processor, no two opcodes may have one encoding, and no instruction may have two.
    fn check_distinct(&self, tables: &Tables) -> Result<()> {
        let mut seen: FxHashMap<_, Vec<&Row>> = FxHashMap::default();
        for (index, row) in self.rows.iter().enumerate() {
            let mask = self.shapes[row.shape].mask;
            let others = seen.entry((mask, row.bits & mask)).or_default();
            let meets = |other: &Row| row.availability.meets(other.availability);
            let is_twin = |other: &&Row| {
                meets(other) && other.bits != row.bits && self.shapes[other.shape].reads_like(&self.shapes[row.shape])
            };
            if let Some(other) = self.rows[self.opcodes[row.opcode].rows.start..index].iter().find(is_twin) {
                let cause = format!("{} has a second encoding, on line {}; remove one", row.mnemonic, other.line);
                return Err(tables.instructions.error(row.line, cause));
            }
            if let Some(other) = others.iter().find(|other| other.opcode != row.opcode && meets(other)) {
                let cause = format!("{} has the encoding of {}, on line {}", row.mnemonic, other.mnemonic, other.line);
                return Err(tables.instructions.error(row.line, cause));
            }
            others.push(row);
        }
        Ok(())
    }
}

/// Adds a row, or its processors to one that differs in nothing else.
fn merge(rows: &mut Vec<Row>, new: Row) {
    let is_same = |row: &&mut Row| {
        (row.shape, row.bits, row.availability.true16) == (new.shape, new.bits, new.availability.true16)
            && row.mnemonic == new.mnemonic
    };
    match rows.iter_mut().find(is_same) {
        Some(same) => {
            same.availability.wave32 |= new.availability.wave32;
            same.availability.wave64 |= new.availability.wave64;
        }
        None => rows.push(new),
    }
}

/// The records have an encoding for every number of address registers up to the highest. Some no dimension calls for.
fn address_fits(image: ImageRow, shape: &Shape, dimensions: &[&Symbol]) -> bool {
    let parts: Vec<_> = shape.operands.iter().filter(|operand| operand.role.starts_with("Vaddr")).collect();
    let [before @ .., last] = parts.as_slice() else { return true };
    let fits = |(coordinates, gradients): (u8, u8), a16: bool| {
        let components = u8::from(image.coordinates) * coordinates + u8::from(image.lod);
        let gradients =
            if image.g16 { (gradients / 2).next_multiple_of(2) } else { u8::from(image.gradients) * gradients };
        let registers = image.extra + gradients + components.div_ceil(1 + u8::from(a16));
        usize::from(registers).checked_sub(before.len() + 1).is_some_and(|spare| last.class.widths >> spare & 1 != 0)
    };
    shape.operands.iter().all(|operand| operand.role != "Dim")
        || dimensions.iter().any(|dimension| fits(dimension.pair, false) || fits(dimension.pair, true))
}

fn lines<T>(entries: &[&Entry<T>]) -> Vec<usize> {
    entries.iter().filter(|entry| entry.names_opcodes()).map(|entry| entry.line).collect()
}

/// Short encodings come first. An encoder takes the first that fits, so of two that both might, the one that needs
/// more operands comes first.
fn preference(row: &Row, shape: &Shape) -> impl Ord + use<> {
    let required = shape.operands.iter().filter(|operand| operand.fields.iter().any(|field| field.required)).count();
    (
        shape.form >= Form::Dual,
        row.mnemonic.clone(),
        shape.partner.clone(),
        shape.form,
        shape.size,
        row.availability.true16,
        std::cmp::Reverse(required),
    )
}
