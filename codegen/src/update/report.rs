//! What an import has to say. As JSON it is these types, field for field.

use serde::Serialize;

/// What a release changes, what that touches, and what is left for a person.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of this format.
    pub format: u32,
    /// What is imported, such as `SPIRV-Headers`.
    pub source: &'static str,
    /// The release in the tree, unless there is none that can be read.
    pub from: Option<String>,
    /// The new release.
    pub to: String,
    /// Whether the tree now has the new release.
    pub written: bool,
    /// Each difference in meaning.
    pub changes: Vec<Change>,
    /// The lines of overlays, rules and Rust that name something which changed or went.
    pub mentions: Vec<Mention>,
    /// How many public Rust names are new.
    pub new_rust_names: usize,
    /// The public Rust names that go, or get another signature.
    pub breaks: Vec<Break>,
    /// What is left for a person.
    pub tasks: Vec<Task>,
}

impl Report {
    pub(crate) fn new(source: &'static str, from: Option<String>, to: String) -> Self {
        let (changes, mentions, breaks, tasks) = Default::default();
        Self { format: 1, source, from, to, written: false, changes, mentions, new_rust_names: 0, breaks, tasks }
    }
}

/// One difference between two releases.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The sort of thing: `instruction`, `enumerant`, `operand kind`, `extended set`, `processor` and so on.
    pub subject: &'static str,
    /// The extended set or operand kind that it belongs to, or nothing.
    pub scope: String,
    /// Its name: the new one, unless it was removed.
    pub name: String,
    /// What happened to it.
    pub difference: Difference,
    /// Its old name, if it was renamed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_name: Option<String>,
    /// The particulars, such as a number, or what an operand was and is.
    pub detail: String,
}

/// What happened to something.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Difference {
    /// It is new.
    Added,
    /// It is gone.
    Removed,
    /// It has another name.
    Renamed,
    /// It has another opcode or value.
    Renumbered,
    /// Its operands, layout or requirements differ.
    Changed,
}

/// A line that names something which changed or went.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Mention {
    /// The file, from the root of the tree.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// What it names.
    pub name: String,
}

/// A public Rust name whose users no longer build.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Break {
    /// Such as `Builder::i_add` or `Decoded::IAdd.result`.
    pub path: String,
    /// Its type or signature as it is.
    pub before: String,
    /// And as it will be, unless it goes.
    pub after: Option<String>,
}

impl Break {
    /// Whether the name is made from that of the instruction or enumerant `name`, in whichever case.
    pub(super) fn concerns(&self, name: &str) -> bool {
        let letters = |text: &str| text.replace(|c: char| !c.is_ascii_alphanumeric(), "").to_ascii_lowercase();
        let name = letters(name.strip_prefix("Op").unwrap_or(name));
        // A method may have its set's name before it, and an optional operand's after it.
        let parts = self.path.split([':', '.']).map(|part| letters(part.split("_with_").next().unwrap_or(part)));
        parts.skip(1).any(|part| part.ends_with(&name))
    }
}

/// Something that a person must do or decide.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Task {
    /// What, and why.
    pub text: String,
    /// The overlay that `entry` goes in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// A proposed row. `…` stands for what the inputs do not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<String>,
}

impl Task {
    pub(crate) fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), file: None, entry: None }
    }

    pub(crate) fn with_entry(self, file: impl Into<String>, entry: impl ToString) -> Self {
        Self { file: Some(file.into()), entry: Some(entry.to_string()), ..self }
    }
}
