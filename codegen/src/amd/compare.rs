//! What one release of the tables changes against another, and the overlay rows that this calls for.
//!
//! Instructions are compared on the processors that both releases have, so a new processor changes none of them but by
//! giving one a new name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Value, json};

use super::condition::ProcessorSet;
use super::overlay;
use super::processors::Processors;
use super::tables::{self, LayoutRow, Rows, SignatureRow, Tables};
use crate::update::{Change, Difference, Draft, Item, Report, Task, Update, compare};
use crate::{Output, Result, Source};

fn opcodes_overlay() -> String {
    format!("{}/opcodes.json", overlay::FOLDER)
}

/// One release, without overlays.
struct Imported {
    tables: Tables,
    processors: Processors,
    /// Who meets each condition.
    available: Vec<ProcessorSet>,
    /// The fields of each layout and the operands of each signature, as the tables spell them.
    fields: Vec<Vec<String>>,
    operands: Vec<Vec<String>>,
    /// The rows of each opcode.
    opcodes: BTreeMap<String, Vec<usize>>,
}

impl Imported {
    fn read(open: &dyn Fn(&str) -> Result<Source>) -> Result<Self> {
        let tables = Tables::read(open)?;
        let processors = Processors::new(&tables)?;
        let meets = |(line, text): &(usize, String)| {
            processors
                .availability(text)
                .map(|it| it.processors())
                .map_err(|cause| tables.conditions.error(*line, cause))
        };
        let available = tables.conditions.rows.iter().map(meets).collect::<Result<_>>()?;
        let layouts = Rows::<(String, LayoutRow)>::read(&open(tables::LAYOUTS)?)?;
        let fields = layouts.iter().map(|(_, row)| row.2.split_whitespace().map(str::to_owned).collect()).collect();
        let signatures = Rows::<(String, SignatureRow)>::read(&open(tables::SIGNATURES)?)?;
        let operands = signatures.iter().map(|(_, row)| row.1.clone()).collect();
        let mut opcodes: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, row) in tables.instructions.iter().enumerate() {
            opcodes.entry(row.opcode.clone()).or_default().push(index);
        }
        Ok(Self { tables, processors, available, fields, operands, opcodes })
    }

    /// No two opcodes may have one encoding on one processor, unless an overlay under `root` renames or removes one.
    fn check_distinct(&self, root: &Path) -> Result<()> {
        let overlay = Rows::<Value>::read(&Source::read(root, opcodes_overlay())?)?;
        let is_settled = |name: &str| {
            let mut settling = overlay.iter().filter(|row| row["rename"].is_string() || row["remove"] == true);
            settling.any(|row| row["opcodes"].as_str().is_some_and(|patterns| overlay::matches_any(patterns, name)))
        };
        let differ = |a: &str, b: &str| a != b && !is_settled(a) && !is_settled(b);
        let (table, mut seen) = (&self.tables.instructions, BTreeMap::<_, Vec<usize>>::new());
        for (index, (line, row)) in table.rows.iter().enumerate() {
            let (layout, processors) = (&self.tables.layouts[row.layout], self.having(index));
            let twins = seen.entry((layout.size, layout.mask, row.bits)).or_default();
            let clashes = |&&other: &&usize| {
                !(self.having(other) & processors).is_empty() && differ(&table[other].opcode, &row.opcode)
            };
            if let Some(&other) = twins.iter().find(clashes) {
                let on = self.describe(self.having(other) & processors, self.processors.all());
                let cause =
                    format!("{} and {} would both be {:#x} on {on}", table[other].mnemonic, row.mnemonic, row.bits);
                return Err(table.error(
                    *line,
                    format!("{cause}; if they are one instruction, remove one in {}", opcodes_overlay()),
                ));
            }
            twins.push(index);
        }
        Ok(())
    }

    fn having(&self, row: usize) -> ProcessorSet {
        self.available[self.tables.instructions[row].condition]
    }

    /// A row's mnemonic, with the suffix of its form.
    fn spelling(&self, row: usize) -> String {
        let row = &self.tables.instructions[row];
        format!("{}{}", row.mnemonic, self.tables.signatures[row.signature].suffix)
    }

    /// The mnemonics of some rows, each with the processors that have it.
    fn mnemonics(&self, rows: &[usize]) -> BTreeMap<&str, ProcessorSet> {
        let mut mnemonics = BTreeMap::<_, ProcessorSet>::new();
        for &row in rows {
            *mnemonics.entry(self.tables.instructions[row].mnemonic.as_str()).or_default() |= self.having(row);
        }
        mnemonics
    }

    /// Names a set among `all`: by generation, where it holds the whole of one.
    fn describe(&self, set: ProcessorSet, all: ProcessorSet) -> String {
        let list = &self.processors.list;
        let mut members: Vec<_> = all.iter().collect();
        members.sort_by_key(|&index| (list[index].generation, list[index].revision));
        let mut names = Vec::new();
        for generation in members.chunk_by(|&a, &b| list[a].generation == list[b].generation) {
            if generation.iter().all(|&index| set.contains(index)) {
                names.push(format!("GFX{}", list[generation[0]].generation));
            } else {
                names.extend(
                    generation.iter().filter(|&&index| set.contains(index)).map(|&index| list[index].name.clone()),
                );
            }
        }
        if names.is_empty() { "no processor".into() } else { names.join(", ") }
    }

    fn processor_items(&self) -> Vec<Item> {
        let item = |(index, processor): (usize, &super::Processor)| {
            let features = self.processors.features.values().filter(|feature| feature.processors.contains(index));
            Item {
                name: processor.name.clone(),
                aliases: processor.aliases.clone(),
                summary: format!("GFX{}", processor.generation),
                sets: vec![("features", features.map(|feature| feature.name.clone()).collect())],
                ..Item::default()
            }
        };
        self.processors.list.iter().enumerate().map(item).collect()
    }

    fn feature_items(&self) -> Vec<Item> {
        let item = |it: &super::Feature| Item { name: it.name.clone(), summary: it.doc.clone(), ..Item::default() };
        self.processors.features.values().map(item).collect()
    }

    /// `common` lists the processors that both releases have, in the same order for both.
    fn opcode_items(&self, common: &[usize]) -> Vec<Item> {
        let item = |(name, rows): (&String, &Vec<usize>)| {
            let all = rows.iter().fold(ProcessorSet::EMPTY, |all, &row| all | self.having(row));
            // The lowest encoding on the first processor that has it, which a renaming leaves alone.
            let lowest = |&processor: &usize| {
                let own = rows.iter().filter(|&&row| self.having(row).contains(processor));
                let lowest = own
                    .map(|&row| &self.tables.instructions[row])
                    .map(|row| (self.tables.layouts[row.layout].size, row.bits))
                    .min()?;
                Some(format!("{:#x} on {}", lowest.1, self.processors.list[processor].name))
            };
            let others: BTreeSet<_> = rows
                .iter()
                .map(|&row| self.tables.instructions[row].mnemonic.as_str())
                .filter(|it| it != name)
                .collect();
            let spelled =
                if others.is_empty() { String::new() } else { format!("as {} ", Vec::from_iter(others).join(" or ")) };
            let summary = format!("{spelled}on {}", self.describe(all, self.processors.all()));
            Item {
                name: name.clone(),
                number: common.iter().find_map(lowest).unwrap_or_default(),
                summary,
                ..Item::default()
            }
        };
        self.opcodes.iter().map(item).collect()
    }

    fn alias_items(&self) -> Vec<Item> {
        let mut targets: BTreeMap<&String, BTreeSet<String>> = BTreeMap::new();
        for (alias, mnemonic, _) in self.tables.aliases.iter() {
            targets.entry(alias).or_default().insert(mnemonic.clone());
        }
        targets
            .into_iter()
            .map(|(name, set)| Item { name: name.clone(), sets: vec![("meanings", set)], ..Item::default() })
            .collect()
    }
}

/// Compares the tables that [`import`](super::import) made with those under `root`.
pub fn update(root: &Path, tables: &Output) -> Result<Update> {
    let path_of = |name: &str| format!("{}/{name}", tables::FOLDER);
    let name_of = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
    let texts: BTreeMap<_, _> = tables.files().map(|(path, text)| (name_of(path), text)).collect();
    let new = Imported::read(&|name| Ok(Source::new(path_of(name), texts[name])))?;
    new.check_distinct(root)?;
    let old = Imported::read(&|name| Source::read(root, path_of(name)));
    let from = old.as_ref().ok().map(|old| old.tables.manifest.release.clone());
    let report = Report::new("LLVM's AMDGPU records", from, new.tables.manifest.release.clone());
    let files = texts.into_iter().map(|(name, text)| (name, text.into())).collect();
    let mut draft = Draft::new(report, tables::FOLDER, files, "compiler/isa");
    match &old {
        Ok(old) => compare_releases(old, &new, &mut draft),
        Err(error) => draft.report.tasks.push(Task::new(format!("Nothing was compared, since {error}"))),
    }
    for flag in &new.tables.manifest.unread_flags {
        let text =
            format!("Decide whether the importer should read the flag {flag} of instructions, which it does not know");
        draft.report.tasks.push(Task::new(text));
    }
    ask_about_processors(root, old.as_ref().ok(), &new, &mut draft.report)?;
    draft.complete(root)
}

fn compare_releases(old: &Imported, new: &Imported, draft: &mut Draft) {
    let changes = &mut draft.report.changes;
    let common = compare("processor", "", &old.processor_items(), &new.processor_items(), changes);
    compare("feature", "", &old.feature_items(), &new.feature_items(), changes);
    let (in_old, in_new): (Vec<_>, Vec<_>) = common.iter().copied().unzip();
    let (before, after) = (old.opcode_items(&in_old), new.opcode_items(&in_new));
    let mut found = Vec::new();
    let pairs = compare("instruction", "", &before, &after, &mut found);
    // An opcode has a number for each form and processor, and those are compared below.
    changes.extend(found.into_iter().filter(|change| change.difference != Difference::Renumbered));
    for (from, to) in pairs.into_iter().map(|(from, to)| (&before[from].name, &after[to].name)) {
        let sides = [(old, &old.opcodes[from]), (new, &new.opcodes[to])];
        changes.extend(compare_opcode(sides, to, &common));
        changes.extend(compare_mnemonics(sides, [from, to]));
        if from != to {
            let row = json!({"opcodes": to, "rename": from, "since": draft.report.to, "reason": "It keeps rules and callers building."});
            let task = Task::new(format!("Keep {from} as the opcode of {to}"));
            draft.remedies.push((from.clone(), task.with_entry(opcodes_overlay(), row)));
        }
    }
    compare("other spelling", "", &old.alias_items(), &new.alias_items(), changes);
    let words = |release: &Imported| release.tables.traits.iter().flatten().cloned().collect::<BTreeSet<_>>();
    let unheard: Vec<_> = words(new).difference(&words(old)).cloned().collect();
    if !unheard.is_empty() {
        let text = format!(
            "Decide whether overlays should give these new traits of instructions a meaning: {}",
            unheard.join(", ")
        );
        draft.report.tasks.push(Task::new(text));
    }
}

/// The differences of one opcode, each with the processors that it holds for.
fn compare_opcode(sides: [(&Imported, &Vec<usize>); 2], name: &str, common: &[(usize, usize)]) -> Vec<Change> {
    let mut groups: BTreeMap<[Vec<usize>; 2], ProcessorSet> = BTreeMap::new();
    for &(before, after) in common {
        let on = |(release, rows): (&Imported, &Vec<usize>), processor| {
            rows.iter().copied().filter(|&row| release.having(row).contains(processor)).collect()
        };
        *groups.entry([on(sides[0], before), on(sides[1], after)]).or_default() |= ProcessorSet::from_iter([after]);
    }
    let ([old, new], mut found) = (sides.map(|side| side.0), BTreeMap::<_, ProcessorSet>::new());
    for (rows, processors) in groups {
        for difference in compare_rows([(old, &rows[0]), (new, &rows[1])]) {
            *found.entry(difference).or_default() |= processors;
        }
    }
    let all = common.iter().map(|&(_, after)| after).collect();
    let change = |((difference, detail), set)| {
        Change::new("instruction", "", name, difference, format!("on {}, {detail}", new.describe(set, all)))
    };
    found.into_iter().map(change).collect()
}

/// The other names that an opcode gains or loses, on whichever processors: a new one may have its own for an old opcode.
fn compare_mnemonics(sides: [(&Imported, &Vec<usize>); 2], names: [&String; 2]) -> Vec<Change> {
    let mnemonics = sides.map(|(release, rows)| release.mnemonics(rows));
    let mut changes = Vec::new();
    for (side, verb) in [(1, "is now"), (0, "is no longer")] {
        let release = sides[side].0;
        for (&mnemonic, &set) in &mnemonics[side] {
            if !mnemonics[1 - side].contains_key(mnemonic) && (mnemonic != names[side] || names[0] == names[1]) {
                let detail =
                    format!("on {}, it {verb} called {mnemonic}", release.describe(set, release.processors.all()));
                changes.push(Change::new("instruction", "", names[1], Difference::Changed, detail));
            }
        }
    }
    changes
}

/// The differences between an opcode's old and new rows on one processor.
fn compare_rows(sides: [(&Imported, &Vec<usize>); 2]) -> Vec<(Difference, String)> {
    match sides.map(|(_, rows)| rows.is_empty()) {
        [true, true] => return Vec::new(),
        [true, false] => return vec![(Difference::Changed, "it is new".into())],
        [false, true] => return vec![(Difference::Changed, "it is gone".into())],
        [false, false] => {}
    }
    let forms = sides.map(|(release, rows)| rows.iter().map(|&row| release.spelling(row)).collect::<BTreeSet<_>>());
    // The rest is compared in the forms that both have, unless it was respelled and there are none.
    let is_kept = |form: &String| forms[0].is_disjoint(&forms[1]) || forms.iter().all(|side| side.contains(form));
    let kept = sides.map(|(release, rows)| {
        (release, rows.iter().filter(|&&row| is_kept(&release.spelling(row))).collect::<Vec<_>>())
    });
    let gather = |aspect: &str, words: fn(&Imported, &tables::Instruction) -> Vec<String>| {
        let [before, after] = kept.each_ref().map(|(release, rows)| {
            rows.iter().flat_map(|&&row| words(release, &release.tables.instructions[row])).collect::<BTreeSet<_>>()
        });
        (Change::between(aspect, &before, &after), before.is_disjoint(&after))
    };
    let (bits, are_all_new) = gather("fixed bits", |_, row| vec![format!("{:#x}", row.bits)]);
    let others = [
        Change::between("spellings", &forms[0], &forms[1]),
        gather("layout", |release, row| release.fields[row.layout].clone()).0,
        gather("operands", |release, row| release.operands[row.signature].clone()).0,
        gather("traits", |release, row| release.tables.traits[row.traits].clone()).0,
    ];
    let bits = bits.map(|detail| (if are_all_new { Difference::Renumbered } else { Difference::Changed }, detail));
    bits.into_iter().chain(others.into_iter().flatten().map(|detail| (Difference::Changed, detail))).collect()
}

/// A processor's record has no ELF number, and nothing in it says whether the overlays know all its hazards.
fn ask_about_processors(root: &Path, old: Option<&Imported>, new: &Imported, report: &mut Report) -> Result<()> {
    let path = format!("{}/processors.json", overlay::FOLDER);
    let rows = Rows::<Value>::read(&Source::read(root, &path)?)?;
    for (index, processor) in new.processors.list.iter().enumerate() {
        if rows.iter().any(|row| row["name"] == processor.name) {
            continue;
        }
        let is_new = |name: &String| {
            old.is_some_and(|old| old.processors.features.get(name).is_none_or(|it| it.processors.is_empty()))
        };
        let features = new.processors.features.values().filter(|it| it.processors.contains(index) && is_new(&it.name));
        let features: Vec<_> = features.map(|feature| feature.name.as_str()).collect();
        let features = if features.is_empty() {
            String::new()
        } else {
            format!(" and its new features ({})", features.join(", "))
        };
        let text = format!(
            "Give {} its ELF number, which AMDGPUUsage lists as EF_AMDGPU_MACH. `compile` refuses it until you have \
             checked its hazards{features} and set `reviewed`",
            processor.name
        );
        let (name, since) = (json!(processor.name), json!(report.to));
        let row = format!(r#"{{"name": {name}, "elf_machine": …, "reviewed": false, "since": {since}}}"#);
        report.tasks.push(Task::new(text).with_entry(&path, row));
    }
    Ok(())
}
