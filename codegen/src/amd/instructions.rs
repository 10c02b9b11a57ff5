//! Opcodes and their encodings: the imported rows, corrected, classified and given their shapes.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::Interner;
use super::condition::ProcessorSet;
use super::names::{Member, members, variant};
use super::operand::{FieldEntry, FillerEntry, Names, OperandEntry};
use super::overlay::{Context, Entry, Overlay, Reasons, matches_any};
use super::processors::Availability;
use super::shape::{Form, Parts, Shape};
use super::tables::{ImageRow, Instruction, Tables};
use super::vocabulary::{Symbol, Vocabulary};
use crate::Result;

const MEMORY_PROPERTIES: [&str; 2] = ["MayLoad", "MayStore"];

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

/// An entry of `opcodes.json`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Correction {
    mnemonics: Option<Names>,
    /// Patterns for the first word's fixed bits, in eight hexadecimal digits.
    word: Option<String>,
    /// The new name. `=` stands for the mnemonic.
    rename: Option<String>,
    #[serde(default)]
    remove: bool,
    /// With `remove`: the mnemonic that the opcode's name then stands for.
    alias_of: Option<String>,
    commutable: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Size {
    bytes: u8,
}

/// An imported row that survived the corrections.
struct Corrected<'a> {
    line: usize,
    row: &'a Instruction,
    partner: Option<&'a str>,
    availability: Availability,
}

struct Overlays {
    corrections: Overlay<Correction>,
    units: Overlay<Member>,
    formats: Overlay<Member>,
    properties: Overlay<Member>,
    sizes: Overlay<Size>,
    operands: Overlay<OperandEntry>,
    fields: Overlay<FieldEntry>,
    fillers: Overlay<FillerEntry>,
}

type Groups<'a> = BTreeMap<&'a str, Vec<Corrected<'a>>>;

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
            let atomic = self.opcodes[index].properties.contains("Atomic");
            // Opcodes that the same entries name share their shapes.
            let profile =
                profiles.index(([lines(&operands), lines(&fields), lines(&fillers), lines(&formats)], atomic));
            let dimensions = vocabulary.dimensions(self.opcodes[index].properties.contains("Multisampled"));
            let mut rows: Vec<Row> = Vec::new();
            let results: &[bool] =
                if self.opcodes[index].properties.contains("OptionalResult") { &[false, true] } else { &[false] };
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
                let key = (
                    row.layout,
                    row.signature,
                    row.traits,
                    availability.processors(),
                    profile,
                    selects,
                    without_result,
                );
                let shape = match cache.get(&key) {
                    Some(&shape) => shape,
                    None => {
                        let signature = &tables.signatures[row.signature];
                        let format = formats.iter().find(|entry| entry.applies(row.traits, signature));
                        let parts = Parts {
                            layout: &tables.layouts[row.layout],
                            traits: &tables.traits[row.traits],
                            traits_index: row.traits,
                            processors: availability.processors(),
                            format: &format
                                .ok_or_else(|| error("no entry of formats.json matches".into()))?
                                .take()
                                .name,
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
                if self.opcodes[index]
                    .image
                    .is_some_and(|image| !address_fits(image, &shapes.items[shape], &dimensions))
                {
                    continue;
                }
                let bits = row.bits | shapes.items[shape].bits;
                let is_same = |other: &&mut Row| {
                    (other.shape, other.bits, other.availability.true16) == (shape, bits, availability.true16)
                        && other.mnemonic == row.mnemonic
                };
                match rows.iter_mut().find(is_same) {
                    Some(same) => {
                        same.availability.wave32 |= availability.wave32;
                        same.availability.wave64 |= availability.wave64;
                    }
                    None => rows.push(Row {
                        opcode: index,
                        mnemonic: row.mnemonic.clone(),
                        bits,
                        shape,
                        availability,
                        line,
                    }),
                }
            }
            rows.sort_by_cached_key(|row| preference(row, &shapes.items[row.shape]));
            let opcode = &mut self.opcodes[index];
            for shape in rows.iter().map(|row| &shapes.items[row.shape]).filter(|shape| shape.partner.is_none()) {
                opcode.implicit_defs.extend(shape.defs.difference(&opcode.implicit_defs).cloned().collect::<Vec<_>>());
                opcode.implicit_uses.extend(shape.uses.difference(&opcode.implicit_uses).cloned().collect::<Vec<_>>());
            }
            opcode.rows = self.rows.len()..self.rows.len() + rows.len();
            self.rows.append(&mut rows);
        }
        self.shapes = shapes.items;
        Ok(())
    }

    /// On one processor, no two opcodes may have one encoding, and no instruction may have two.
    fn check_distinct(&self, tables: &Tables) -> Result<()> {
        let mut seen: FxHashMap<_, Vec<&Row>> = FxHashMap::default();
        for (index, row) in self.rows.iter().enumerate() {
            let mask = self.shapes[row.shape].mask;
            let others = seen.entry((mask, row.bits & mask)).or_default();
            let meets = |other: &Row| {
                let (a, b) = (row.availability, other.availability);
                !(a.wave32 & b.wave32 | a.wave64 & b.wave64).is_empty()
            };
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

impl Overlays {
    fn read(context: Context) -> Result<Self> {
        Ok(Self {
            corrections: Overlay::read(context, "opcodes", Reasons::Required)?,
            units: Overlay::read(context, "units", Reasons::Optional)?,
            formats: Overlay::read(context, "formats", Reasons::Optional)?,
            properties: Overlay::read(context, "properties", Reasons::Optional)?,
            sizes: Overlay::read(context, "sizes", Reasons::Optional)?,
            operands: Overlay::read(context, "operands", Reasons::Optional)?,
            fields: Overlay::read(context, "fields", Reasons::Optional)?,
            fillers: Overlay::read(context, "fillers", Reasons::Required)?,
        })
    }

    fn check_names(&self, roles: &[Member], vocabulary: &Vocabulary) -> Result<()> {
        let unknown =
            |name: &str| roles.iter().all(|role| role.name != name).then(|| format!("`{name}` is not in roles.json"));
        for entry in self.operands.all() {
            unknown(&entry.value.role).map_or(Ok(()), |cause| Err(self.operands.error(entry, cause)))?;
        }
        for entry in self.fields.all() {
            let missing = entry.value.symbols.as_ref().filter(|set| !vocabulary.symbols.contains_key(*set));
            let cause = unknown(&entry.value.role).or(missing.map(|set| format!("`{set}` is not in symbols.json")));
            cause.map_or(Ok(()), |cause| Err(self.fields.error(entry, cause)))?;
        }
        Ok(())
    }

    fn check_used(&self) -> Result<()> {
        self.corrections.check_used()?;
        [&self.units, &self.formats, &self.properties].into_iter().try_for_each(Overlay::check_used)?;
        self.sizes.check_used()?;
        self.operands.check_used()?;
        self.fields.check_used()?;
        self.fillers.check_used()
    }

    /// Groups the rows that some processor has by their corrected opcodes, and lists what was renamed.
    fn correct<'a>(
        &'a self,
        tables: &'a Tables,
        conditions: &[Availability],
    ) -> (Groups<'a>, FxHashMap<&'a str, &'a str>) {
        let (mut groups, mut renamed) = (Groups::new(), FxHashMap::default());
        for run in tables.instructions.rows.chunk_by(|(_, a), (_, b)| a.opcode == b.opcode) {
            let pair = run[0].1.opcode.as_str();
            let (imported, partner) = pair.split_once(" :: ").map_or((pair, None), |(x, y)| (x, Some(y)));
            let entries = self.corrections.for_opcode(imported);
            let partner = partner.map(|name| {
                let renames = |entry: &&Entry<Correction>| entry.names_opcodes() && entry.value.rename.is_some();
                self.corrections
                    .for_opcode(name)
                    .into_iter()
                    .find(renames)
                    .and_then(|entry| entry.take().rename.as_deref())
                    .unwrap_or(name)
            });
            for (line, row) in run {
                let (mut name, mut availability) = (imported, conditions[row.condition]);
                for entry in &entries {
                    let Correction { mnemonics, word, rename, remove, .. } = &entry.value;
                    if mnemonics.as_ref().is_some_and(|names| !names.contains(&row.mnemonic))
                        || (entry.on & availability.processors()).is_empty()
                        || !entry.applies(row.traits, &tables.signatures[row.signature])
                        || word.as_ref().is_some_and(|word| !matches_any(word, &format!("{:08x}", row.bits as u32)))
                    {
                        continue;
                    }
                    if *remove {
                        entry.take();
                        availability.wave32 = availability.wave32.without(entry.on);
                        availability.wave64 = availability.wave64.without(entry.on);
                    }
                    let new = rename.as_ref().map(|new| if new == "=" { &row.mnemonic } else { new });
                    if let Some(new) = new.filter(|new| *new != name) {
                        entry.take();
                        name = new;
                        renamed.insert(imported, name);
                    }
                }
                if !availability.processors().is_empty() {
                    groups.entry(name).or_default().push(Corrected { line: *line, row, partner, availability });
                }
            }
        }
        (groups, renamed)
    }

    fn classify(&self, tables: &Tables, name: &str, rows: &[Corrected]) -> Result<Opcode> {
        let error = |cause: String| tables.instructions.error(rows[0].line, cause);
        // The traits of a pair are those of both halves.
        let is_paired = rows.iter().all(|row| row.partner.is_some());
        let own = rows.iter().filter(|row| is_paired || row.partner.is_none());
        let kinds: BTreeMap<_, _> = own.map(|row| (row.row.traits, &tables.signatures[row.row.signature])).collect();
        let applies =
            |entry: &&Entry<Member>| kinds.iter().any(|(&traits, signature)| entry.applies(traits, signature));
        let unit = self.units.for_opcode(name).into_iter().find(applies);
        let unit = unit.ok_or_else(|| error(format!("no entry of units.json matches {name}")))?;
        let properties: BTreeSet<_> = self
            .properties
            .for_opcode(name)
            .into_iter()
            .filter(applies)
            .map(|entry| entry.take().name.clone())
            .collect();
        let accesses = MEMORY_PROPERTIES.iter().any(|&property| properties.contains(property));
        let size = accesses.then(|| self.sizes.for_opcode(name).first().copied()).flatten();
        Ok(Opcode {
            name: name.into(),
            variant: variant(name).map_err(error)?,
            unit: unit.take().name.clone(),
            processors: rows.iter().fold(ProcessorSet::EMPTY, |set, row| set | row.availability.processors()),
            access_bytes: size.map(|entry| entry.take().bytes),
            implicit_defs: BTreeSet::new(),
            implicit_uses: BTreeSet::new(),
            commuted: None,
            image: None,
            rows: 0..0,
            properties,
        })
    }
}
