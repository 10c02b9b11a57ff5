//! The overlays that speak of instructions, and the two steps that need no shapes: correcting and classifying.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::condition::ProcessorSet;
use super::instructions::Opcode;
use super::names::{Member, variant};
use super::operand::{FieldEntry, FillerEntry, Names, OperandEntry};
use super::overlay::{Context, Entry, Overlay, Reasons, matches_any};
use super::processors::Availability;
use super::tables::{Instruction, Tables};
use super::vocabulary::Vocabulary;
use crate::Result;

const MEMORY_PROPERTIES: [&str; 2] = ["MayLoad", "MayStore"];

/// An entry of `opcodes.json`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Correction {
    mnemonics: Option<Names>,
    /// Patterns for the first word's fixed bits, in eight hexadecimal digits.
    word: Option<String>,
    /// The new name. `=` stands for the mnemonic.
    rename: Option<String>,
    #[serde(default)]
    remove: bool,
    /// With `remove`: the mnemonic that the opcode's name then stands for.
    pub alias_of: Option<String>,
    pub commutable: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Size {
    bytes: u8,
}

/// An imported row that survived the corrections.
pub(super) struct Corrected<'a> {
    pub line: usize,
    pub row: &'a Instruction,
    pub partner: Option<&'a str>,
    pub availability: Availability,
}

pub(super) struct Overlays {
    pub corrections: Overlay<Correction>,
    pub units: Overlay<Member>,
    pub formats: Overlay<Member>,
    pub properties: Overlay<Member>,
    sizes: Overlay<Size>,
    pub operands: Overlay<OperandEntry>,
    pub fields: Overlay<FieldEntry>,
    pub fillers: Overlay<FillerEntry>,
}

/// The rows of each opcode.
pub(super) type Groups<'a> = BTreeMap<&'a str, Vec<Corrected<'a>>>;

impl Overlays {
    pub(super) fn read(context: Context) -> Result<Self> {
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

    pub(super) fn check_names(&self, roles: &[Member], vocabulary: &Vocabulary) -> Result<()> {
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

    pub(super) fn check_used(&self) -> Result<()> {
        self.corrections.check_used()?;
        [&self.units, &self.formats, &self.properties].into_iter().try_for_each(Overlay::check_used)?;
        self.sizes.check_used()?;
        self.operands.check_used()?;
        self.fields.check_used()?;
        self.fillers.check_used()
    }

    /// Groups the rows that some processor has by their corrected opcodes, and lists what was renamed.
    pub(super) fn correct<'a>(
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

    pub(super) fn classify(&self, tables: &Tables, name: &str, rows: &[Corrected]) -> Result<Opcode> {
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
