//! Rust names for a grammar's names, whatever those hold.

use heck::ToSnakeCase;
use proc_macro2::{Ident, Span};
use rustc_hash::FxHashSet;

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum extern false final fn \
    for gen if impl in let loop macro match mod move mut override priv pub ref return static struct trait true try \
    type typeof unsafe unsized use virtual where while yield";

/// `IAdd` for `OpIAdd`.
pub(super) fn without_op(name: &str) -> &str {
    name.strip_prefix("Op").filter(|rest| rest.starts_with(|c: char| !c.is_ascii_lowercase())).unwrap_or(name)
}

/// `name` with its case kept, after `prefix` if it does not start with a letter.
pub(super) fn constant(name: &str, prefix: &str) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let name = if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("{prefix}{name}") };
    match name.as_str() {
        "self" | "Self" | "super" | "crate" => name + "_",
        _ if KEYWORDS.split(' ').any(|keyword| keyword == name) => format!("r#{name}"),
        _ => name,
    }
}

/// `name` as a function, a field or a module.
pub(super) fn snake(name: &str) -> String {
    constant(&name.replace(|c: char| !c.is_ascii(), " ").to_snake_case(), "n")
}

/// The token for a name that this module made.
pub(super) fn ident(name: &str) -> Ident {
    match name.strip_prefix("r#") {
        Some(keyword) => Ident::new_raw(keyword, Span::call_site()),
        None => Ident::new(name, Span::call_site()),
    }
}

/// The names in use in one Rust scope.
pub(super) struct Scope(FxHashSet<String>);

impl Scope {
    /// A scope that already holds the names in `reserved`, which spaces separate.
    pub(super) fn new(reserved: &str) -> Self {
        Self(reserved.split_whitespace().map(str::to_owned).collect())
    }

    /// Takes `name`, or else the first free one of `name_2`, `name_3` and so on.
    pub(super) fn claim(&mut self, name: String) -> Ident {
        let stem = name.trim_start_matches("r#").trim_end_matches('_');
        let mut candidates = std::iter::once(name.clone()).chain((2..).map(|number| format!("{stem}_{number}")));
        ident(&candidates.find(|candidate| self.0.insert(candidate.clone())).expect("numbers do not run out"))
    }
}
