//! What all overlays share: entries that select instructions and processors, lie dormant, and must not be stale.

use std::cell::Cell;
use std::fmt::Display;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::condition::{self, ProcessorSet};
use super::processors::Processors;
use super::signature::Signature;
use super::tables::{Rows, Tables};
use crate::release::Release;
use crate::{Error, Result, Source};

pub(super) const FOLDER: &str = "grammars/amd/overlays";

/// What entries are read against.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub open: &'a dyn Fn(&str) -> Result<Source>,
    pub tables: &'a Tables,
    pub release: &'a Release,
    pub processors: &'a Processors,
}

/// The keys that any entry may have.
#[derive(Default, Deserialize)]
struct Common {
    since: Option<String>,
    on: Option<String>,
    opcodes: Option<String>,
    traits: Option<String>,
    having: Option<String>,
    reason: Option<String>,
}

const COMMON_KEYS: [&str; 6] = ["since", "on", "opcodes", "traits", "having", "reason"];

/// Whether every entry of a file must give its reason. Corrections must; descriptions may.
#[derive(PartialEq, Eq)]
pub(super) enum Reasons {
    Required,
    Optional,
}

pub(super) struct Entry<T> {
    pub line: usize,
    /// Empty while the entry is dormant.
    pub on: ProcessorSet,
    pub dormant: bool,
    pub reason: String,
    pub value: T,
    opcodes: Option<String>,
    /// For each set of traits in the tables, whether the entry applies.
    traits: Option<Vec<bool>>,
    having: Option<String>,
    used: Cell<bool>,
}

impl<T> Entry<T> {
    /// Records that the entry changed something.
    pub(super) fn take(&self) -> &T {
        self.used.set(true);
        &self.value
    }

    pub(super) fn selects(&self, opcode: &str) -> bool {
        self.opcodes.as_ref().is_none_or(|patterns| matches_any(patterns, opcode))
    }

    pub(super) fn names_opcodes(&self) -> bool {
        self.opcodes.is_some()
    }

    /// Whether it applies to a row, of an opcode for which [`Overlay::for_opcode`] gave it.
    pub(super) fn applies(&self, traits: usize, signature: &Signature) -> bool {
        self.traits.as_ref().is_none_or(|applies| applies[traits])
            && self.having.as_ref().is_none_or(|word| signature.has(word))
    }
}

pub(super) struct Overlay<T> {
    entries: Rows<Entry<T>>,
}

impl<T: DeserializeOwned> Overlay<T> {
    pub(super) fn read(context: Context, name: &str, reasons: Reasons) -> Result<Self> {
        let rows: Rows<Map<String, Value>> = Rows::read(&(context.open)(&format!("{FOLDER}/{name}.json"))?)?;
        let mut lines = rows.rows.iter().map(|&(line, _)| line).collect::<Vec<_>>().into_iter();
        let entry = |mut row: Map<String, Value>| {
            let common: Map<_, _> = COMMON_KEYS.iter().filter_map(|&key| row.remove_entry(key)).collect();
            let common: Common = serde_json::from_value(common.into()).map_err(|error| error.to_string())?;
            let value = serde_json::from_value(row.into()).map_err(|error| error.to_string())?;
            if reasons == Reasons::Required && common.reason.as_ref().is_none_or(|reason| reason.trim().is_empty()) {
                return Err("this entry needs a `reason`".into());
            }
            let since = common.since.map(|since| Release::parse(&since));
            let dormant = since.transpose()?.is_some_and(|since| since > *context.release);
            let on = if dormant {
                ProcessorSet::EMPTY
            } else {
                context.processors.select(common.on.as_deref().unwrap_or("all"))?
            };
            let traits =
                common.traits.filter(|_| !dormant).map(|text| select_traits(context.tables, &text)).transpose()?;
            Ok(Entry {
                line: lines.next().unwrap_or_default(),
                reason: common.reason.unwrap_or_default(),
                opcodes: common.opcodes,
                having: common.having,
                used: Cell::new(false),
                on,
                dormant,
                traits,
                value,
            })
        };
        Ok(Self { entries: rows.try_map(entry)? })
    }
}

impl<T> Overlay<T> {
    /// Every entry, dormant or not.
    pub(super) fn all(&self) -> impl Iterator<Item = &Entry<T>> {
        self.entries.iter()
    }

    /// The entries that are not dormant and select some processor.
    pub(super) fn live(&self) -> impl Iterator<Item = &Entry<T>> {
        self.all().filter(|entry| !entry.on.is_empty())
    }

    pub(super) fn for_opcode(&self, name: &str) -> Vec<&Entry<T>> {
        self.live().filter(|entry| entry.selects(name)).collect()
    }

    pub(super) fn error(&self, entry: &Entry<T>, cause: impl Display) -> Error {
        self.entries.error(entry.line, cause)
    }

    /// Fails on the first entry that is awake and changed nothing.
    pub(super) fn check_used(&self) -> Result<()> {
        match self.all().find(|entry| !entry.dormant && !entry.used.get()) {
            Some(stale) => Err(self.error(stale, "this entry changes nothing; remove it, or give it a `since`")),
            None => Ok(()),
        }
    }
}

fn select_traits(tables: &Tables, text: &str) -> Result<Vec<bool>, String> {
    let expression = condition::Expression::parse(text)?;
    if let Some(unknown) = expression.names().find(|name| !tables.traits.iter().flatten().any(|known| known == name)) {
        return Err(format!("no instruction has the trait `{unknown}`"));
    }
    let holds = |set: &Vec<String>| expression.evaluate(1, &|name| Ok(set.iter().any(|known| known == name).into()));
    tables.traits.iter().map(|set| Ok(holds(set)? != 0)).collect()
}

/// Whether `name` matches one of the patterns and none of those that start with `!`. A `*` stands for any text.
pub(crate) fn matches_any(patterns: &str, name: &str) -> bool {
    let mut matched = false;
    for pattern in patterns.split(' ') {
        match pattern.strip_prefix('!') {
            Some(excluded) if matches(excluded.as_bytes(), name.as_bytes()) => return false,
            Some(_) => {}
            None => matched = matched || matches(pattern.as_bytes(), name.as_bytes()),
        }
    }
    matched
}

fn matches(pattern: &[u8], name: &[u8]) -> bool {
    // On a mismatch only the last star needs to take more.
    let (mut at, mut next, mut star) = (0, 0, None);
    while next < name.len() {
        if at < pattern.len() && pattern[at] == b'*' {
            at += 1;
            star = Some((at, next));
        } else if at < pattern.len() && pattern[at] == name[next] {
            (at, next) = (at + 1, next + 1);
        } else if let Some((after, taken)) = star {
            (at, next, star) = (after, taken + 1, Some((after, taken + 1)));
        } else {
            return false;
        }
    }
    pattern[at..].iter().all(|&byte| byte == b'*')
}
