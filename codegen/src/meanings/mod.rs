//! `grammars/ir/spirv.json`: what SPIR-V's instructions and enumerants are in the IR.
//!
//! The SPIR-V front end gets every table. The back end, which selects by rules, gets the one-to-one tables reversed:
//! there the first row for an IR name wins.

mod emit;
mod formula;

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;

use crate::release::Release;
use crate::{Output, Result, Source, ir, spirv};
use formula::Formula;

const OVERLAY: &str = "grammars/ir/spirv.json";

/// What the overlay says, checked against both grammars. SPIR-V names are kept as Rust paths.
#[derive(Debug, Default)]
pub(crate) struct Model {
    values: Vec<Value>,
    atomics: Vec<Pair>,
    reductions: Vec<Pair>,
    enums: Vec<(&'static Enum, Vec<Pair>)>,
    effects: Vec<(Vec<String>, BTreeSet<Effect>)>,
}

/// What selection rules may know of an instruction.
#[derive(Default)]
pub(crate) struct Meaning<'a> {
    /// The operation whose signature it has.
    pub(crate) operation: Option<&'a ir::Operation>,
    /// Whether a scope comes before those operands.
    pub(crate) is_scoped: bool,
}

/// An instruction that computes its result from its operands.
#[derive(Debug)]
struct Value {
    /// The Rust name of its extended set.
    set: Option<String>,
    name: String,
    formula: Formula,
    row: ValueRow,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ValueRow {
    /// `OpName`, or an extended set's import name, a space and a name.
    spirv: String,
    ir: String,
    /// A flag that its operations always get.
    flag: Option<String>,
    /// A flag that they get in a shader.
    in_shaders: Option<String>,
    /// It is floating-point arithmetic, though no signature says so.
    #[serde(default)]
    float: bool,
    /// It is never loosened, whatever the module permits.
    #[serde(default)]
    exact: bool,
    /// Its first operand is a scope, and the formula holds for the subgroup.
    #[serde(default)]
    scoped: bool,
    since: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Pair {
    spirv: String,
    ir: String,
    /// A reduction's operands are booleans.
    #[serde(default)]
    boolean: bool,
}

/// A SPIR-V enum, and the IR's enum for it.
#[derive(Debug)]
struct Enum {
    function: &'static str,
    spirv: &'static str,
    ir: &'static str,
}

static ENUMS: [Enum; 4] = [
    Enum { function: "builtin", spirv: "BuiltIn", ir: "Builtin" },
    Enum { function: "stage", spirv: "ExecutionModel", ir: "Stage" },
    Enum { function: "scope", spirv: "Scope", ir: "Scope" },
    Enum { function: "space", spirv: "StorageClass", ir: "AddressSpace" },
];

/// All that some opaque instructions do.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EffectsRow {
    does: BTreeSet<Effect>,
    spirv: String,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Effect {
    Read,
    Write,
    Converge,
}

impl Model {
    /// Reads and checks the overlay under `root`.
    pub(crate) fn read(root: &Path, ir: &ir::Model, spirv: &spirv::Model) -> Result<Self> {
        let source = Source::read(root, OVERLAY)?;
        let names = ["values", "atomics", "reductions", "effects", "builtins", "stages", "scopes", "spaces"];
        let [values, atomics, reductions, effects, enums @ ..] = source.tables(names)?;
        let mut checker = Checker { ir, spirv, taken: BTreeSet::new() };
        let mut model = Self {
            values: source.rows(&values, |row| checker.value(row))?.into_iter().flatten().collect(),
            atomics: source.rows(&atomics, |row| checker.operation(row))?,
            reductions: source.rows(&reductions, |row| checker.operation(row))?,
            effects: source.rows(&effects, |row| checker.effects(row))?,
            enums: Vec::new(),
        };
        for (kind, table) in ENUMS.iter().zip(enums) {
            model.enums.push((kind, source.rows(&table, |row| checker.enumerant(kind, row))?));
        }
        Ok(model)
    }

    /// Adds the tables of the SPIR-V front end and back end to `output`.
    pub(crate) fn emit(&self, output: &mut Output) {
        output.add(emit::front_end(self));
        output.add(emit::back_end(self));
    }

    /// What is known of the instruction with this Rust name, in the core or in an extended set.
    pub(crate) fn of<'a>(&self, set: Option<&str>, name: &str, ir: &'a ir::Model) -> Meaning<'a> {
        let value = self.values.iter().find(|value| value.set.as_deref() == set && value.name == name);
        value.map_or_else(Meaning::default, |value| Meaning {
            operation: value.formula.operation().and_then(|name| ir.operation(name)),
            is_scoped: value.row.scoped,
        })
    }
}

struct Checker<'a> {
    ir: &'a ir::Model,
    spirv: &'a spirv::Model,
    /// The instructions and enumerants that have a row, each by its set or kind and its number.
    taken: BTreeSet<(String, u32)>,
}

impl<'a> Checker<'a> {
    fn take(&mut self, among: &str, number: u32, name: &str) -> Result<(), String> {
        if self.taken.insert((among.to_owned(), number)) { Ok(()) } else { Err(format!("{name} has a row already")) }
    }

    fn instruction(&mut self, set: &'a spirv::InstructionSet, name: &str) -> Result<&'a spirv::Instruction, String> {
        let instruction = set.instruction(name).ok_or(format!("SPIR-V {} has no {name}", self.spirv.release))?;
        self.take(&set.file, instruction.opcode, name)?;
        Ok(instruction)
    }

    fn value(&mut self, row: ValueRow) -> Result<Option<Value>, String> {
        if let Some(since) = &row.since
            && Release::parse(since)? > Release::parse(&self.spirv.release)?
        {
            return Ok(None);
        }
        let (set, name) = match row.spirv.split_once(' ') {
            Some((set, name)) => (Some(self.spirv.set(set).ok_or(format!("there is no extended set {set}"))?), name),
            None => (None, row.spirv.as_str()),
        };
        let instruction = self.instruction(set.unwrap_or(&self.spirv.core), name)?;
        let formula = Formula::parse(&row.ir, self.ir)?;
        if formula.operands() + usize::from(row.scoped) > instruction.args().len() {
            return Err(format!("{name} has only {} operands", instruction.args().len()));
        }
        let is_unknown = |flag: &&String| self.ir.flags().all(|known| known != *flag);
        if let Some(flag) = row.flag.iter().chain(&row.in_shaders).find(is_unknown) {
            return Err(format!("the IR has no flag `{flag}`"));
        }
        Ok(Some(Value { set: set.map(|set| set.rust_name.clone()), name: instruction.rust_name(), formula, row }))
    }

    fn operation(&mut self, row: Pair) -> Result<Pair, String> {
        self.ir.operation(&row.ir).ok_or(format!("the IR has no operation `{}`", row.ir))?;
        Ok(Pair { spirv: self.instruction(&self.spirv.core, &row.spirv)?.rust_name(), ..row })
    }

    fn effects(&mut self, row: EffectsRow) -> Result<(Vec<String>, BTreeSet<Effect>), String> {
        let names = row.spirv.split_whitespace().map(|name| Ok(self.instruction(&self.spirv.core, name)?.rust_name()));
        Ok((names.collect::<Result<_, String>>()?, row.does))
    }

    fn enumerant(&mut self, kind: &Enum, row: Pair) -> Result<Pair, String> {
        let found = self.spirv.kind(kind.spirv).and_then(|found| found.enumerant(&row.spirv));
        self.take(kind.spirv, found.ok_or(format!("{} has no {}", kind.spirv, row.spirv))?.value, &row.spirv)?;
        Ok(row)
    }
}
