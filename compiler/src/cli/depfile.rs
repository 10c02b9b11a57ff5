//! The rules by which Make and Ninja learn what an output was made from.

use std::path::Path;

/// `TARGET: INPUT…`, on one line.
pub(super) fn rule<'a>(target: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> String {
    let inputs: String = inputs.into_iter().map(|input| format!(" {}", escape(input))).collect();
    format!("{}:{inputs}\n", escape(target))
}

fn escape(path: &Path) -> String {
    path.to_string_lossy().replace(' ', "\\ ").replace('#', "\\#").replace('$', "$$")
}
