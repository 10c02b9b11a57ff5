//! Reads the grammar files of Khronos and of vendors, in the forms that any release has used.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::import::{CORE, Import, REGISTRY};
use super::model::*;
use super::{GRAMMAR_SUFFIX, KHRONOS};
use crate::{Error, Result, Source};

const FILE_FIELDS: &str =
    "copyright magic_number major_version minor_version version revision instruction_printing_class";
const ROW_FIELDS: &str = "aliases capabilities capability extensions version lastVersion provisional";

#[derive(Deserialize)]
struct FileRow<'a> {
    major_version: Option<u8>,
    minor_version: Option<u8>,
    #[serde(default, borrow)]
    instructions: Vec<&'a RawValue>,
    #[serde(default, borrow)]
    operand_kinds: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct KindRow<'a> {
    category: String,
    kind: String,
    #[serde(default, borrow)]
    enumerants: Vec<&'a RawValue>,
    #[serde(default)]
    bases: Vec<String>,
}

/// An instruction or an enumerant: they differ in little but the names of their fields.
#[derive(Deserialize)]
struct ItemRow {
    #[serde(alias = "enumerant")]
    opname: String,
    #[serde(alias = "value")]
    opcode: serde_json::Value,
    #[serde(default)]
    class: String,
    #[serde(default, alias = "parameters")]
    operands: Vec<OperandRow>,
    #[serde(default)]
    aliases: Vec<String>,
    #[serde(default)]
    capabilities: Vec<String>,
    capability: Option<String>,
    #[serde(default)]
    extensions: Vec<String>,
    version: Option<String>,
    #[serde(rename = "lastVersion")]
    last_version: Option<Version>,
    #[serde(default)]
    provisional: bool,
}

#[derive(Deserialize)]
pub(super) struct OperandRow {
    kind: String,
    #[serde(default)]
    quantifier: Quantity,
    #[serde(default)]
    name: String,
    #[serde(flatten)]
    unknown: BTreeMap<String, IgnoredAny>,
}

impl From<OperandRow> for Operand {
    fn from(row: OperandRow) -> Self {
        // A list is named by its first members, as in "'Member 0 type', +\n'member 1 type', +\n...".
        let first = row.name.split([',', '\n']).next().unwrap_or_default();
        let name = first.replace(['\'', '~'], "").trim_matches([' ', '+', '.']).to_owned();
        Self { kind: row.kind, quantity: row.quantifier, name }
    }
}

struct Reader {
    model: Model,
    /// Releases before `aliases` gave an item's other names by repeating its row.
    repeats_are_aliases: bool,
    reported: FxHashSet<String>,
}

pub(super) fn read(import: &Import, fragments: Vec<Source>) -> Result<Model> {
    let core = import.source(CORE).ok_or_else(|| Error::in_file(KHRONOS, format!("{CORE} is missing")))?;
    let model = Model {
        release: import.release.clone(),
        version: Version(1, 0),
        core: InstructionSet { file: CORE.to_owned(), rust_name: "Op".to_owned(), ..Default::default() },
        sets: Vec::new(),
        kinds: Vec::new(),
        extensions: Vec::new(),
        generators: import.source(REGISTRY).map(|registry| generators(registry.text())).unwrap_or_default(),
        unknown_fields: Vec::new(),
        facts: Default::default(),
    };
    let repeats_are_aliases = !core.text().contains("\"aliases\"");
    let mut reader = Reader { model, repeats_are_aliases, reported: FxHashSet::default() };
    reader.file(core)?;
    let others = import.files.keys().filter(|name| name.ends_with(GRAMMAR_SUFFIX) && *name != CORE);
    for source in others.filter_map(|name| import.source(name)) {
        reader.file(source)?;
    }
    reader.repeats_are_aliases = false;
    for source in fragments {
        reader.file(source)?;
    }
    let mut model = reader.model;
    model.sets.sort_by(|a, b| a.file.cmp(&b.file));
    resolve(&mut model)?;
    Ok(model)
}

impl Reader {
    fn file(&mut self, source: Source) -> Result<()> {
        let source = Arc::new(source);
        let file: FileRow = source.json()?;
        self.note_unknown(&source, source.text(), &[FILE_FIELDS, "instructions operand_kinds"]);
        let name = source.path().file_name().unwrap_or_default().display().to_string();
        let is_set = name.starts_with("extinst.");
        if name == CORE {
            let version = file.major_version.zip(file.minor_version).filter(|_| !file.instructions.is_empty());
            let lacking = || Error::in_file(source.path(), "it needs major_version, minor_version and instructions");
            self.model.version = version.map(|(major, minor)| Version(major, minor)).ok_or_else(lacking)?;
        }

        let kinds: Vec<KindRow> = file.operand_kinds.iter().map(|row| source.row(row)).collect::<Result<_>>()?;
        let own: FxHashSet<_> = kinds.iter().filter(|_| is_set).map(|row| row.kind.clone()).collect();
        let qualify = |kind: &str| if own.contains(kind) { format!("{name}/{kind}") } else { kind.to_owned() };
        for (kind, raw) in kinds.into_iter().zip(&file.operand_kinds) {
            self.note_unknown(&source, raw.get(), &["category kind enumerants bases doc"]);
            self.kind(&source, kind, Place::new(&source, raw.get()), &qualify)?;
        }

        let mut instructions = if is_set { Vec::new() } else { std::mem::take(&mut self.model.core.instructions) };
        for raw in file.instructions {
            let instruction = self.item(&source, raw, "opname opcode class operands", &qualify)?;
            if !is_set && instruction.opcode > u32::from(u16::MAX) {
                return Err(instruction.place.error(format!("the opcode of {} needs over 16 bits", instruction.name)));
            }
            instructions.push(instruction);
        }
        let instructions = self.merge(instructions, "opcode")?;
        if !is_set {
            self.model.core.instructions = instructions;
        } else if self.model.sets.iter().any(|set| set.file == name) {
            return Err(Error::in_file(source.path(), "an imported file has the same name"));
        } else {
            self.model.sets.push(InstructionSet { file: name, instructions, ..Default::default() });
        }
        Ok(())
    }

    /// Declares a kind, or adds a fragment's enumerants to one.
    fn kind(&mut self, source: &Arc<Source>, row: KindRow, at: Place, qualify: &dyn Fn(&str) -> String) -> Result<()> {
        let category = category(&row).ok_or_else(|| {
            at.error(format!("the reader does not know how to read {}, of the category {}", row.kind, row.category))
        })?;
        let name = qualify(&row.kind);
        let index = self.model.kinds.iter().position(|kind| kind.name == name).unwrap_or_else(|| {
            let bases = row.bases.iter().map(|base| qualify(base)).collect();
            self.model.kinds.push(Kind { name, category, enumerants: Vec::new(), bases, place: at.clone() });
            self.model.kinds.len() - 1
        });
        if self.model.kinds[index].category != category {
            return Err(at.error(format!("{} is already declared with another category", row.kind)));
        }
        let known = std::mem::take(&mut self.model.kinds[index].enumerants);
        let mut items: Vec<_> = known.into_iter().map(Instruction::from).collect();
        for raw in row.enumerants {
            items.push(self.item(source, raw, "enumerant value parameters", qualify)?);
        }
        self.model.kinds[index].enumerants = self.merge(items, "value")?.into_iter().map(Enumerant::from).collect();
        Ok(())
    }

    fn item(
        &mut self,
        source: &Arc<Source>,
        raw: &RawValue,
        fields: &str,
        qualify: &dyn Fn(&str) -> String,
    ) -> Result<Instruction> {
        let (row, place): (ItemRow, _) = (source.row(raw)?, Place::new(source, raw.get()));
        self.note_unknown(source, raw.get(), &[fields, ROW_FIELDS]);
        for field in row.operands.iter().flat_map(|operand| operand.unknown.keys()) {
            self.note(&place, field);
        }
        let opcode = match &row.opcode {
            serde_json::Value::String(text) => match text.strip_prefix("0x") {
                Some(hex) => u32::from_str_radix(hex, 16).ok(),
                None => text.parse().ok(),
            },
            other => other.as_u64().and_then(|number| number.try_into().ok()),
        };
        let opcode = opcode.ok_or_else(|| place.error(format!("{} is not a 32-bit number", row.opcode)))?;
        let version = match row.version {
            // With no version, an item is as old as SPIR-V, unless an extension brought it.
            None => row.extensions.is_empty().then_some(Version(1, 0)),
            Some(none) if none == "None" => None,
            Some(text) => Some(text.try_into().map_err(|cause| place.error(cause))?),
        };
        let requirements = Requirements {
            capabilities: row.capabilities.into_iter().chain(row.capability).collect(),
            extensions: row.extensions,
            version,
            last_version: row.last_version,
            provisional: row.provisional,
        };
        let operands = row.operands.into_iter().map(Operand::from);
        let operands = operands.map(|operand| Operand { kind: qualify(&operand.kind), ..operand }).collect();
        let ItemRow { opname: name, aliases, class, .. } = row;
        Ok(Instruction { name, aliases, opcode, class, operands, requirements, decoded_as: None, place })
    }

    /// Sorts items by their numbers, which like their names must be distinct.
    fn merge(&self, mut items: Vec<Instruction>, number: &str) -> Result<Vec<Instruction>> {
        let mut names = FxHashSet::default();
        for item in &items {
            if let Some(name) = item.names().find(|name| name.is_empty() || !names.insert(*name)) {
                return Err(item.place.error(format!("the name {name:?} is empty or already taken")));
            }
        }
        items.sort_by_key(|item| item.opcode);
        let mut merged: Vec<Instruction> = Vec::with_capacity(items.len());
        for item in items {
            let Some(first) = merged.last_mut().filter(|first| first.opcode == item.opcode) else {
                merged.push(item);
                continue;
            };
            let same = first.operands.iter().map(|o| &o.kind).eq(item.operands.iter().map(|o| &o.kind));
            if !(self.repeats_are_aliases && same) {
                let cause = format!("{} has the {number} {} of {}", item.name, item.opcode, first.name);
                return Err(item.place.error(cause));
            }
            first.aliases.push(item.name);
            first.requirements.capabilities.extend(item.requirements.capabilities);
            first.requirements.extensions.extend(item.requirements.extensions);
            first.requirements.version = first.requirements.version.or(item.requirements.version);
        }
        Ok(merged)
    }

    fn note_unknown(&mut self, source: &Arc<Source>, object: &str, known: &[&str]) {
        let fields: BTreeMap<String, IgnoredAny> = serde_json::from_str(object).unwrap_or_default();
        for field in fields.keys().filter(|field| !known.iter().any(|list| list.split(' ').any(|name| name == *field)))
        {
            self.note(&Place::new(source, object), field);
        }
    }

    fn note(&mut self, place: &Place, field: &str) {
        if self.reported.insert(field.to_owned()) {
            self.model.unknown_fields.push(place.error(format!("the reader does not know the field {field:?}")));
        }
    }
}

impl From<Instruction> for Enumerant {
    fn from(Instruction { name, aliases, opcode, operands, requirements, place, .. }: Instruction) -> Self {
        Self { name, aliases, value: opcode, parameters: operands, requirements, place }
    }
}

impl From<Enumerant> for Instruction {
    fn from(Enumerant { name, aliases, value: opcode, parameters: operands, requirements, place }: Enumerant) -> Self {
        Self { name, aliases, opcode, class: String::new(), operands, requirements, decoded_as: None, place }
    }
}

fn category(row: &KindRow) -> Option<Category> {
    Some(match (row.category.as_str(), row.kind.as_str()) {
        ("ValueEnum", _) => Category::Value,
        ("BitEnum", _) => Category::Mask,
        ("Composite", _) if row.bases.len() == 2 => Category::Pair,
        ("Id", "IdResultType") => Category::ResultType,
        ("Id", "IdResult") => Category::Result,
        ("Id", _) => Category::Id,
        ("Literal", "LiteralInteger") => Category::Integer,
        ("Literal", "LiteralFloat") => Category::Float,
        ("Literal", "LiteralString") => Category::String,
        ("Literal", "LiteralContextDependentNumber") => Category::Number,
        ("Literal", "LiteralExtInstInteger") => Category::ExtInstNumber,
        ("Literal", "LiteralSpecConstantOpInteger") => Category::SpecOpcode,
        _ => return None,
    })
}

/// Checks what rows say of each other, gives capabilities their present names, and gathers the extensions.
pub(super) fn resolve(model: &mut Model) -> Result<()> {
    let kinds: FxHashMap<_, _> = model.kinds.iter().map(|kind| (kind.name.as_str(), kind)).collect();
    for instruction in model.all_sets().flat_map(|set| &set.instructions) {
        let results = instruction.operands.len() - instruction.args().len();
        let leading = instruction.operands[..results].iter().map(|operand| operand.kind.as_str());
        if !leading.eq(["IdResultType", "IdResult"][2 - results..].iter().copied()) {
            return Err(instruction.place.error("the result type and the result must come first, in that order"));
        }
        check_operands(&kinds, instruction.args(), &instruction.place)?;
    }
    for kind in &model.kinds {
        let is_word = |base: &Kind| matches!(base.category, Category::Id | Category::Integer);
        if let Some(base) = kind.bases.iter().find(|base| !kinds.get(base.as_str()).is_some_and(|base| is_word(base))) {
            return Err(kind.place.error(format!("{base} is not declared as an id or an integer")));
        }
        for Enumerant { parameters, place, .. } in &kind.enumerants {
            check_operands(&kinds, parameters, place)?;
            if let Some(nested) = parameters.iter().find(|parameter| kinds[parameter.kind.as_str()].has_parameters()) {
                return Err(place.error(format!("the parameter {} cannot have parameters of its own", nested.kind)));
            }
        }
    }

    let capabilities = kinds.get("Capability").into_iter().flat_map(|kind| &kind.enumerants);
    let present: FxHashMap<_, _> =
        capabilities.flat_map(|item| item.names().map(|name| (name.to_owned(), item.name.clone()))).collect();
    let sets = std::iter::once(&mut model.core).chain(&mut model.sets);
    let instructions = sets.flat_map(|set| &mut set.instructions).map(|item| (&mut item.requirements, &item.place));
    let enumerants = model.kinds.iter_mut().flat_map(|kind| &mut kind.enumerants);
    let mut extensions: BTreeSet<_> = model.extensions.drain(..).collect();
    for (requirements, place) in instructions.chain(enumerants.map(|item| (&mut item.requirements, &item.place))) {
        for name in &mut requirements.capabilities {
            *name = present.get(name).ok_or_else(|| place.error(format!("there is no capability {name}")))?.clone();
        }
        for names in [&mut requirements.capabilities, &mut requirements.extensions] {
            let mut seen = FxHashSet::default();
            names.retain(|name| seen.insert(name.clone()));
        }
        extensions.extend(requirements.extensions.iter().cloned());
    }
    model.extensions = extensions.into_iter().collect();
    Ok(())
}

fn check_operands(kinds: &FxHashMap<&str, &Kind>, operands: &[Operand], place: &Place) -> Result<()> {
    let mut previous = Quantity::One;
    for Operand { kind, quantity, .. } in operands {
        let declared =
            kinds.get(kind.as_str()).ok_or_else(|| place.error(format!("the kind {kind} is not declared")))?;
        if matches!(declared.category, Category::Result | Category::ResultType) {
            return Err(place.error(format!("{kind} is out of place")));
        }
        if previous == Quantity::Any || (previous == Quantity::Optional && *quantity == Quantity::One) {
            return Err(place.error(format!("the {kind} operand cannot be told from the one before it")));
        }
        previous = *quantity;
    }
    Ok(())
}

/// The registry's `<id value="8" vendor="Khronos" tool="Glslang Reference Front End"/>` rows.
fn generators(registry: &str) -> Vec<(u16, String)> {
    let row = |element: &str| {
        let element = element.split_once("/>")?.0;
        let attribute = |name: &str| element.split_once(&format!("{name}=\""))?.1.split('"').next();
        let name: Vec<_> = [attribute("vendor"), attribute("tool")].into_iter().flatten().collect();
        Some((attribute("value")?.parse().ok()?, name.join(" ").replace("&amp;", "&")))
    };
    registry.split("<id ").skip(1).filter_map(row).collect()
}
