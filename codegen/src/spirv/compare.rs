//! What one release of the grammars changes against another, and the overlay rows that this calls for.

use std::path::Path;

use serde_json::{Value, json};

use super::import::MANIFEST;
use super::model::{Enumerant, Instruction, InstructionSet, Kind, Model, Operand, Quantity, Requirements};
use super::{FOLDER, Import, KHRONOS};
use crate::update::{Change, Difference, Draft, Item, Report, Task, Update, compare};
use crate::{Result, Source};

impl Import {
    /// Checks these files, and compares them with those that are vendored under `root`.
    pub fn update(mut self, root: &Path) -> Result<Update> {
        self.complete_from(root);
        let new = Model::without_overlays(&self)?;
        let old = Self::vendored(root).and_then(|old| Model::without_overlays(&old));
        let mut report =
            Report::new("SPIRV-Headers", old.as_ref().ok().map(|old| old.release.clone()), new.release.clone());
        report
            .tasks
            .extend(new.unknown_fields.iter().map(|field| Task::new(format!("Decide whether this matters: {field}"))));
        let manifest = self.manifest().into_bytes();
        let files = self.files.into_iter().chain([(MANIFEST.to_owned(), manifest)]).collect();
        let draft = Draft::new(report, KHRONOS, files, "compiler/spirv");
        let sets = Source::read(root, sets_path()).and_then(|source| source.json::<Value>())?;
        let mut comparison = Comparison { draft, new: &new, sets };
        match &old {
            Ok(old) => comparison.compare(old),
            Err(error) => comparison.draft.report.tasks.push(Task::new(format!("Nothing was compared, since {error}"))),
        }
        comparison.ask_for_import_names();
        comparison.draft.complete(root)
    }
}

fn sets_path() -> String {
    format!("{FOLDER}/sets.json")
}

struct Comparison<'a> {
    draft: Draft,
    new: &'a Model,
    /// The overlay that names the extended sets.
    sets: Value,
}

impl Comparison<'_> {
    /// What `sets.json` says under `key` of the set in `file`.
    fn set_fact(&self, file: &str, key: &str) -> Option<&str> {
        self.sets["sets"].as_array()?.iter().find(|row| row["file"] == file)?[key].as_str()
    }

    fn set_name(&self, file: &str) -> String {
        self.set_fact(file, "import").unwrap_or(file).to_owned()
    }

    fn ask_for_import_names(&mut self) {
        for (index, set) in self.new.sets.iter().enumerate() {
            if self.set_fact(&set.file, "import").is_none() {
                let row = |rust: &str, import: &str| json!({"file": set.file, "rust": rust, "import": import, "since": self.new.release});
                let text = format!(
                    "Name the extended set of {}. Its specification gives the string for OpExtInstImport",
                    set.file
                );
                self.draft.report.tasks.push(Task::new(text).with_entry(sets_path(), row("…", "…")));
                let name = format!("Unnamed{index}");
                self.draft.stand_ins.push((sets_path(), "sets", row(&name, &name)));
            }
        }
    }

    fn compare(&mut self, old: &Model) {
        let new = self.new;
        if old.version != new.version {
            let detail = format!("the newest was {}", old.version);
            self.draft.report.changes.push(Change::new(
                "version",
                "",
                &new.version.to_string(),
                Difference::Changed,
                detail,
            ));
        }
        self.instructions(&old.core, &new.core, "", "Op");

        let set = |set: &InstructionSet| {
            let summary = Vec::from_iter(set.instructions.iter().map(|it| it.name.as_str())).join(", ");
            Item { name: self.set_name(&set.file), summary, ..Item::default() }
        };
        let [before, after] = [old, new].map(|model| model.sets.iter().map(set).collect::<Vec<_>>());
        for (from, to) in compare("extended set", "", &before, &after, &mut self.draft.report.changes) {
            let rust_name = self.set_fact(&new.sets[to].file, "rust").unwrap_or_default().to_owned();
            self.instructions(&old.sets[from], &new.sets[to], &after[to].name, &rust_name);
        }

        let kind = |kind: &Kind| {
            let (file, name) = kind.split_name();
            let enumerants: Vec<_> = kind.enumerants.iter().map(|enumerant| enumerant.name.as_str()).collect();
            Item {
                name: file.map_or(name.to_owned(), |file| format!("{}/{name}", self.set_name(file))),
                summary: format!("{:?} {}", kind.category, enumerants.join(", ")).trim_end().to_owned(),
                aspects: vec![("category", format!("{:?}", kind.category)), ("parts", kind.bases.join(", "))],
                ..Item::default()
            }
        };
        let [before, after] = [old, new].map(|model| model.kinds.iter().map(kind).collect::<Vec<_>>());
        for (from, to) in compare("operand kind", "", &before, &after, &mut self.draft.report.changes) {
            self.enumerants(&old.kinds[from], &new.kinds[to], &after[to].name);
        }

        let extensions = |model: &Model| {
            model.extensions.iter().map(|name| Item { name: name.clone(), ..Item::default() }).collect::<Vec<_>>()
        };
        compare("extension", "", &extensions(old), &extensions(new), &mut self.draft.report.changes);
        let tool = |(number, name): &(u16, String)| Item {
            name: number.to_string(),
            summary: name.clone(),
            aspects: vec![("name", name.clone())],
            ..Item::default()
        };
        let [before, after] = [old, new].map(|model| model.generators.iter().map(tool).collect::<Vec<_>>());
        compare("generator", "", &before, &after, &mut self.draft.report.changes);

        let removed = self.draft.report.changes.iter().filter(|change| change.difference == Difference::Removed);
        if removed.into_iter().any(|change| ["instruction", "enumerant"].contains(&change.subject)) {
            let text =
                format!("To keep a removed instruction or enumerant, copy its old entry into a fragment in {FOLDER}");
            self.draft.report.tasks.push(Task::new(text));
        }
    }

    /// `kind` is the set's name in `corrections.json`.
    fn instructions(&mut self, old: &InstructionSet, new: &InstructionSet, scope: &str, kind: &str) {
        let model = self.new;
        let describe = |it: &Instruction| {
            let mut item = item(model, &it.name, &it.aliases, it.opcode, ("operands", &it.operands), &it.requirements);
            item.aspects.push(("class", it.class.clone()));
            item
        };
        let [before, after] = [old, new].map(|set| set.instructions.iter().map(describe).collect::<Vec<_>>());
        for (from, to) in compare("instruction", scope, &before, &after, &mut self.draft.report.changes) {
            let (from, to) = (&old.instructions[from], &new.instructions[to]);
            self.keep_names(kind, from.names(), &to.name, &to.aliases);
            self.keep_operands(kind, [&from.name, &to.name], &from.operands, &to.operands);
            if from.name != to.name {
                let text = format!("Keep the variant of Decoded that {} had as {}", to.name, from.name);
                self.propose(&from.name, text, json!({"kind": kind, "name": to.name, "decoded_as": from.name}));
            }
        }
    }

    fn enumerants(&mut self, old: &Kind, new: &Kind, scope: &str) {
        let model = self.new;
        let describe = |it: &Enumerant| {
            item(model, &it.name, &it.aliases, it.value, ("parameters", &it.parameters), &it.requirements)
        };
        let [before, after] = [old, new].map(|kind| kind.enumerants.iter().map(describe).collect::<Vec<_>>());
        for (from, to) in compare("enumerant", scope, &before, &after, &mut self.draft.report.changes) {
            let (from, to) = (&old.enumerants[from], &new.enumerants[to]);
            self.keep_names(&new.name, from.names(), &to.name, &to.aliases);
            self.keep_operands(&new.name, [&from.name, &to.name], &from.parameters, &to.parameters);
        }
    }

    fn keep_names<'n>(&mut self, kind: &str, old_names: impl Iterator<Item = &'n str>, name: &str, aliases: &[String]) {
        for lost in old_names.filter(|&old| old != name && !aliases.iter().any(|alias| alias == old)) {
            let text = format!("Keep {lost} as a name of {name}, in text and in Rust");
            self.propose(lost, text, json!({"kind": kind, "name": name, "alias": lost}));
        }
    }

    /// Proposes the old operands, followed by any new ones as optional, which keeps every signature.
    fn keep_operands(&mut self, kind: &str, [old_name, name]: [&str; 2], old: &[Operand], new: &[Operand]) {
        let optional = |it: &Operand| Operand { quantity: Quantity::Optional, ..it.clone() };
        let kept: Vec<_> = old.iter().cloned().chain(new.iter().skip(old.len()).map(optional)).collect();
        let row = |operand: &Operand| {
            let fields = [("kind", short_kind(operand)), ("quantifier", quantifier(operand)), ("name", &operand.name)];
            Value::from_iter(fields.into_iter().filter(|(_, value)| !value.is_empty()))
        };
        if kept != new {
            let text = format!(
                "Keep the Rust signature of {name}, if its old operands still describe its words; else mend its users"
            );
            self.propose(
                old_name,
                text,
                json!({"kind": kind, "name": name, "operands": Value::from_iter(kept.iter().map(row))}),
            );
        }
    }

    fn propose(&mut self, old_name: &str, text: String, mut row: Value) {
        (row["since"], row["reason"]) = (self.new.release.as_str().into(), "It keeps callers building.".into());
        self.draft
            .remedies
            .push((old_name.to_owned(), Task::new(text).with_entry(format!("{FOLDER}/corrections.json"), row)));
    }
}

/// An operand's kind, without the file of its extended set.
fn short_kind(operand: &Operand) -> &str {
    operand.kind.rsplit_once(".json/").map_or(&operand.kind, |(_, name)| name)
}

fn quantifier(operand: &Operand) -> &'static str {
    match operand.quantity {
        Quantity::One => "",
        Quantity::Optional => "?",
        Quantity::Any => "*",
    }
}

/// Capabilities go by their names in `new`, so that renaming one does not change all that needs it.
fn item(
    new: &Model,
    name: &str,
    aliases: &[String],
    number: u32,
    (aspect, operands): (&'static str, &[Operand]),
    needs: &Requirements,
) -> Item {
    let operand = |it: &Operand| format!("{}{} {}", short_kind(it), quantifier(it), it.name).trim_end().to_owned();
    let version = |version: Option<super::Version>| version.map_or(String::new(), |version| version.to_string());
    let capability = |name: &String| {
        new.kind("Capability").and_then(|kind| kind.enumerant(name)).map_or(name, |it| &it.name).clone()
    };
    Item {
        name: name.to_owned(),
        aliases: aliases.to_vec(),
        number: number.to_string(),
        summary: number.to_string(),
        aspects: vec![
            (aspect, format!("({})", operands.iter().map(operand).collect::<Vec<_>>().join(", "))),
            ("first version", version(needs.version)),
            ("last version", version(needs.last_version)),
            ("status", if needs.provisional { "provisional" } else { "final" }.to_owned()),
        ],
        sets: vec![
            ("capabilities", needs.capabilities.iter().map(capability).collect()),
            ("extensions", needs.extensions.iter().cloned().collect()),
        ],
    }
}
