//! Finds the overlays, rules and hand-written Rust that name what a release changes.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::folder::{GRAMMARS, files_under};
use super::{Difference, Mention, Report};
use crate::Source;

/// `imported` is the folder that is replaced, and `package` that of the crate which is generated from it.
pub(super) fn find(root: &Path, imported: &str, package: &str, report: &Report) -> Vec<Mention> {
    let changed = report.changes.iter().filter(|change| change.difference != Difference::Added);
    // An enumerant's name is a common word as often as not, so its line must name its kind too.
    let names: FxHashSet<(&str, &str)> = changed
        .map(|change| {
            (
                change.old_name.as_ref().unwrap_or(&change.name),
                if change.subject == "enumerant" { &*change.scope } else { "" },
            )
        })
        .flat_map(|(name, kind)| [(name.as_str(), kind), (name.strip_prefix("Op").unwrap_or(name), kind)])
        .collect();
    let words: FxHashSet<_> = names.iter().map(|&(name, _)| name).collect();
    let overlays = files_under(root, Path::new(imported).parent().unwrap_or(Path::new(GRAMMARS)));
    let data = overlays
        .into_iter()
        .filter(|path| !path.starts_with(imported))
        .chain(files_under(root, format!("{GRAMMARS}/rules")));
    let mut mentions = search(root, data, |line| {
        let found = line.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).filter(|word| words.contains(word));
        found
            .filter(|&word| names.iter().any(|&(name, kind)| name == word && line.contains(kind)))
            .map(str::to_owned)
            .collect()
    });
    // A method is used after a dot, and anything else after its type. A field is used after its variant.
    let usage = |path: &str| match path.split('.').next().unwrap_or(path).rsplit("::").collect::<Vec<_>>()[..] {
        [method, "Builder", ..] => format!(".{method}("),
        [name, owner, ..] => format!("{owner}::{name}"),
        _ => path.to_owned(),
    };
    let usages: Vec<_> = report.breaks.iter().map(|broken| (usage(&broken.path), &broken.path)).collect();
    let is_hand_written = |path: &PathBuf| {
        path.extension().is_some_and(|it| it == "rs")
            && !path.iter().any(|part| part == "generated")
            && !usages.is_empty()
    };
    let crates = Path::new(package).parent().unwrap_or(Path::new(package));
    mentions.extend(search(root, files_under(root, crates).into_iter().filter(is_hand_written), |line| {
        let is_whole = |usage: &str, at: usize| {
            usage.ends_with('(') || !line[at + usage.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '_')
        };
        let used = usages
            .iter()
            .filter(|(usage, _)| line.contains(usage) && line.match_indices(usage).any(|(at, _)| is_whole(usage, at)));
        used.map(|(_, path)| (*path).clone()).collect()
    }));
    mentions
}

fn search(root: &Path, files: impl Iterator<Item = PathBuf>, names_in: impl Fn(&str) -> Vec<String>) -> Vec<Mention> {
    let mut mentions = Vec::new();
    for source in files.filter_map(|path| Source::read(root, path).ok()) {
        for (text, line) in source.text().lines().zip(1..) {
            let file = || source.path().display().to_string();
            mentions.extend(names_in(text).into_iter().map(|name| Mention { file: file(), line, name }));
        }
    }
    mentions.dedup();
    mentions
}
