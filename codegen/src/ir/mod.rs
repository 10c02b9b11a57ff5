//! The IR's operations, flags and built-in values, from `grammars/ir`.

mod emit;
mod reference;
mod signature;

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::output::check_snake_case;
use crate::{Output, Result, Source};
pub use signature::{Scalar, ScalarSet, Signature, Slot, Variable};

const GRAMMAR: &str = "grammars/ir/operations.json";

/// What `grammars/ir` says, checked.
#[derive(Debug)]
pub struct Model {
    groups: Vec<Group>,
    flags: Vec<Flag>,
    builtins: Vec<Builtin>,
}

#[derive(Debug)]
struct Group {
    title: String,
    operations: Vec<Operation>,
}

/// One operation.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Operation {
    /// Its name in IR text and in rules.
    pub name: String,
    /// The types that it takes and gives.
    #[serde(rename = "type")]
    pub signature: Signature,
    /// What it carries beside its operands.
    #[serde(default)]
    pub attribute: Attribute,
    #[serde(default, rename = "is")]
    properties: BTreeSet<Property>,
    doc: String,
}

impl Operation {
    /// Whether it has `property`.
    pub fn is(&self, property: Property) -> bool {
        self.properties.contains(&property)
    }
}

/// The kinds of thing that an instruction carries beside its operands, as `opsmith_ir::Attribute` has them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "documented where they are defined for users")]
pub enum Attribute {
    #[default]
    None,
    Index,
    Type,
    Element,
    Access,
    Sync,
    Barrier,
    Builtin,
    Group,
    Image,
    Regions,
    Target,
    Callee,
    Opaque,
}

/// A fact about an operation that passes ask for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "`Property::ALL` describes them")]
pub enum Property {
    Elementwise,
    Commutative,
    Associative,
    Reads,
    Writes,
    Atomic,
    Unique,
    Convergent,
    Uniform,
    PerLane,
    Structured,
    Terminator,
    Costly,
}

impl Property {
    const ALL: [(Self, &str); 13] = [
        (Self::Elementwise, "Works on each component of a vector apart. A scalar operand serves every component."),
        (Self::Commutative, "Its first two operands may be swapped."),
        (Self::Associative, "May be regrouped with no change of result."),
        (Self::Reads, "Reads memory."),
        (Self::Writes, "Writes memory or has another effect, so it stays even when its results are unused."),
        (Self::Atomic, "Is an atomic access through its first operand."),
        (Self::Unique, "Gives a new result each time, so two of them are never merged."),
        (Self::Convergent, "Depends on which lanes run it together, so it never moves across control flow."),
        (Self::Uniform, "Gives every active lane the same result."),
        (Self::PerLane, "May give lanes different results even when its operands are uniform."),
        (Self::Structured, "Holds regions."),
        (Self::Terminator, "Ends a region."),
        (Self::Costly, "Takes many instructions on some targets, so it is never run in vain to save a branch."),
    ];
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Flag {
    name: String,
    doc: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Builtin {
    name: String,
    components: u8,
    varies_by: Variation,
    doc: String,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Variation {
    Invocation,
    Subgroup,
    Workgroup,
    Dispatch,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawGroup<'a> {
    title: String,
    #[serde(borrow)]
    operations: Vec<&'a RawValue>,
}

impl Model {
    /// Reads and checks the grammar under `root`.
    pub fn read(root: &Path) -> Result<Self> {
        Self::parse(&Source::read(root, GRAMMAR)?)
    }

    /// Checks the text of a grammar.
    pub fn parse(source: &Source) -> Result<Self> {
        let [raw_groups, flags, builtins] = source.tables(["groups", "flags", "builtins"])?;
        if let Some(extra) = flags.get(u32::BITS as usize) {
            return Err(source.error(extra.get(), "an instruction has room for 32 flags"));
        }
        let mut names = BTreeSet::new();
        let mut groups = Vec::new();
        for group in raw_groups {
            let group: RawGroup = source.row(group)?;
            let operations = named_rows(source, &group.operations, &mut names, |row: &Operation| &row.name)?;
            groups.push(Group { title: group.title, operations });
        }
        let flags = named_rows(source, &flags, &mut BTreeSet::new(), |row: &Flag| &row.name)?;
        let builtins = named_rows(source, &builtins, &mut BTreeSet::new(), |row: &Builtin| &row.name)?;
        Ok(Self { groups, flags, builtins })
    }

    /// Every operation, in the order of the grammar.
    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.groups.iter().flat_map(|group| &group.operations)
    }

    /// The operation of this name.
    pub fn operation(&self, name: &str) -> Option<&Operation> {
        self.operations().find(|operation| operation.name == name)
    }

    /// The names of the flags. A flag's bit is its place here.
    pub fn flags(&self) -> impl Iterator<Item = &str> {
        self.flags.iter().map(|flag| flag.name.as_str())
    }

    /// Adds the Rust tables and the reference page to `output`.
    pub fn emit(&self, output: &mut Output) -> Result<()> {
        output.add(emit::tables(self)?);
        output.add_text("docs/ir.md", reference::page(self));
        Ok(())
    }
}

/// Parses rows whose names must be identifiers that are not yet in `taken`.
fn named_rows<'a, T: Deserialize<'a>>(
    source: &Source,
    rows: &[&'a RawValue],
    taken: &mut BTreeSet<String>,
    name_of: impl Fn(&T) -> &String,
) -> Result<Vec<T>> {
    source.rows(rows, |row: T| {
        let name = name_of(&row);
        check_snake_case(name)?;
        if !taken.insert(name.replace('_', "")) {
            return Err(format!("`{name}` is defined twice"));
        }
        Ok(row)
    })
}
