//! The hazards overlay, and the table that `opsmith_isa::hazard` runs. docs/hazards.md describes its language.

mod pattern;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use heck::ToUpperCamelCase;
use serde::Deserialize;

use self::pattern::Patterns;
use super::sourced;
use crate::{File, Result, Source, amd};

const OVERLAY: &str = "grammars/amd/overlays/hazards.json";
/// The tracker keeps a bit for each hazard, and two counts for each chain.
const MAX_HAZARDS: usize = 64;
const MAX_COUNTS: usize = 2;
/// What one `s_nop` gives on every processor.
const MAX_STATES: u8 = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Class {
    name: String,
    is: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    on: String,
    needs: Option<Needs>,
    since: Option<String>,
    fix: Fix,
    steps: Vec<Step>,
    reason: String,
    source: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Needs {
    Wave64,
    Xnack,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Fix {
    Nop,
    BreakClause,
    WaitLgkm,
    WaitVscnt,
    DrainVaVdst,
    DrainVaSdst,
    DrainVaVcc,
    DrainVmVsrc,
    DrainSaSdst,
    ScalarMove,
    VectorMove,
    RewriteVcc,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    #[serde(rename = "match")]
    pattern: String,
    also: Option<String>,
    #[serde(default)]
    lasts: BTreeMap<String, u8>,
    #[serde(default)]
    until: Vec<String>,
    #[serde(default)]
    keeps_age: bool,
    #[serde(default)]
    at_once: bool,
}

pub(super) fn read(root: &Path, amd: &amd::Model) -> Result<File> {
    let source = Source::read(root, OVERLAY)?;
    let [classes, hazards] = source.tables(["classes", "hazards"])?;
    let (mut patterns, mut rows, mut names) = (Patterns::new(amd), Vec::new(), BTreeSet::new());
    source.rows(&classes, |class: Class| patterns.define(&class.name, &class.is))?;
    source.rows(&hazards, |entry: Entry| {
        let named = |cause: &str| format!("hazard `{}`: {cause}", entry.name);
        if !names.insert(entry.name.clone()) {
            return Err(named("the name is taken"));
        } else if rows.len() == MAX_HAZARDS {
            return Err(named(&format!("the tracker has room for {MAX_HAZARDS} hazards")));
        } else if !entry.since.as_ref().is_some_and(|since| amd.is_dormant(since)) {
            rows.push(entry.row(amd, &patterns).map_err(|cause| named(&cause))?);
        }
        Ok(())
    })?;
    let mut file = File::new("compiler/isa/src/generated/hazards.rs", OVERLAY);
    file.raw("\n#![allow(unused_parens, unused_variables, clippy::all)]\n");
    file.raw("\nuse crate::hazard::{Fix, Hazard, Needs, Registers, Step, when};\n");
    file.raw("use crate::{Opcode, Property, Role, Unit};\n");
    file.table("pub(crate) static HAZARDS: &[Hazard] = &", rows);
    Ok(file)
}

impl Entry {
    fn row(&self, amd: &amd::Model, patterns: &Patterns) -> Result<String, String> {
        let Self { name, reason, source, fix, .. } = self;
        let processors = sourced(amd, &self.on, source)?.bits();
        let Some((victim, steps @ [.., last])) = self.steps.split_last() else {
            return Err("it needs at least two steps".into());
        };
        if reason.is_empty() {
            return Err("it needs a reason".into());
        } else if *victim != (Step { pattern: victim.pattern.clone(), ..Step::default() }) {
            return Err("the last step takes only `match`".into());
        } else if !fix.ends(last) {
            return Err("its fix does not end the step before the last, so inserting it would never stop".into());
        }
        let steps = steps.iter().map(|step| step.code(patterns)).collect::<Result<Vec<_>, _>>()?.concat();
        let (may_suffer, victim) = (patterns.may_match(&victim.pattern)?, patterns.pattern(&victim.pattern)?);
        let needs = self.needs.as_ref().map_or("Nothing".into(), |needs| format!("{needs:?}"));
        let by_opcode = [&steps, &victim].iter().any(|code| code.contains("i.same()"));
        Ok(format!(
            "Hazard {{ name: {name:?}, processors: {processors:#x}, needs: Needs::{needs}, fix: Fix::{fix:?}, \
             by_opcode: {by_opcode},\n        reason: {reason:?}, source: {source:?},\n        steps: &[{steps}],\n        \
             victim: |i| {victim},\n        may_suffer: |i| {may_suffer} }}"
        ))
    }
}

impl Fix {
    /// Whether the step names this fix among the things that end it.
    fn ends(&self, step: &Step) -> bool {
        let states = step.lasts.get("states").filter(|_| step.lasts.len() == 1);
        let test = match self {
            Self::Nop | Self::BreakClause => return states.is_some_and(|&states| states <= MAX_STATES),
            Self::ScalarMove => "Salu".into(),
            Self::VectorMove => "Valu".into(),
            Self::RewriteVcc => "WritesWholeVcc".into(),
            _ => format!("{self:?}").replace("Drain", "Drains").replace("Wait", "Drains"),
        };
        let mut names = step.until.iter().flat_map(|until| until.split([' ', '(', ')']));
        names.any(|name| name.to_upper_camel_case() == test)
    }
}

impl Step {
    fn code(&self, patterns: &Patterns) -> Result<String, String> {
        if self.lasts.len() > MAX_COUNTS || self.lasts.values().any(|limit| !(1..128).contains(limit)) {
            return Err(format!("`lasts` takes up to {MAX_COUNTS} counts, each from 1 to 127"));
        }
        let optional = |code: Option<String>| code.map_or("None".into(), |code| format!("Some(|i| {code})"));
        let lasts = self.lasts.iter().map(|(counted, limit)| match counted.as_str() {
            "states" => Ok(format!("(|i| i.states(), {limit})")),
            test => Ok(format!("(|i| u8::from({}), {limit})", patterns.test(test)?)),
        });
        let until = self.until.iter().map(|until| patterns.pattern(until)).collect::<Result<Vec<_>, _>>()?;
        Ok(format!(
            "\n            Step {{ matches: |i| {}, also: {}, lasts: &[{}], until: {}, keeps_age: {}, at_once: {} }},",
            patterns.pattern(&self.pattern)?,
            optional(self.also.as_ref().map(|also| patterns.registers(also)).transpose()?),
            lasts.collect::<Result<Vec<_>, String>>()?.join(", "),
            optional((!until.is_empty()).then(|| until.join(" | "))),
            self.keeps_age,
            self.at_once,
        ))
    }
}
