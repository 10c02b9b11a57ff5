//! Matches the items of two releases by name, then by alias, then by number.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Change, Difference};

/// Anything that has a name in a release.
#[derive(Debug, Default)]
pub(crate) struct Item {
    pub(crate) name: String,
    pub(crate) aliases: Vec<String>,
    /// What identifies it in a binary, or nothing. An item with the number of one that went is that one, renamed.
    pub(crate) number: String,
    /// Said when it comes or goes.
    pub(crate) summary: String,
    /// Each aspect's name and value, in the same order for all items of a sort.
    pub(crate) aspects: Vec<(&'static str, String)>,
    /// Aspects that are sets of words.
    pub(crate) sets: Vec<(&'static str, BTreeSet<String>)>,
}

impl Change {
    pub(crate) fn new(subject: &'static str, scope: &str, name: &str, difference: Difference, detail: String) -> Self {
        Self { subject, scope: scope.to_owned(), name: name.to_owned(), difference, old_name: None, detail }
    }

    /// Says what `new` gained and lost, if anything.
    pub(crate) fn between<T: Ord + AsRef<str>>(aspect: &str, old: &BTreeSet<T>, new: &BTreeSet<T>) -> Option<String> {
        let list = |verb: &str, from: &BTreeSet<T>, without| {
            let words: Vec<_> = from.difference(without).map(AsRef::as_ref).collect();
            (!words.is_empty()).then(|| format!("{verb} {}", words.join(", ")))
        };
        let parts: Vec<_> = list("gained", new, old).into_iter().chain(list("lost", old, new)).collect();
        (!parts.is_empty()).then(|| format!("{aspect} {}", parts.join("; ")))
    }
}

/// Appends the differences to `changes`, and returns the index in `old` and in `new` of each item that both have.
pub(crate) fn compare(
    subject: &'static str,
    scope: &str,
    old: &[Item],
    new: &[Item],
    changes: &mut Vec<Change>,
) -> Vec<(usize, usize)> {
    let mut partners: Vec<Option<usize>> = vec![None; new.len()];
    let mut is_taken = vec![false; old.len()];
    let keys: [fn(&Item) -> Vec<&String>; 3] = [
        |item| vec![&item.name],
        |item| [&item.name].into_iter().chain(&item.aliases).collect(),
        |item| vec![&item.number],
    ];
    for keys in keys {
        let free = old.iter().enumerate().filter(|&(index, _)| !is_taken[index]);
        let free: FxHashMap<_, _> =
            free.flat_map(|(index, item)| keys(item).into_iter().map(move |key| (key, index))).collect();
        for (item, partner) in new.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
            let mut found =
                keys(item).into_iter().filter(|key| !key.is_empty()).filter_map(|key| free.get(key).copied());
            *partner = found.find(|&index| !std::mem::replace(&mut is_taken[index], true));
        }
    }
    let change = |item: &Item, difference, detail| Change::new(subject, scope, &item.name, difference, detail);
    for (item, partner) in new.iter().zip(&partners) {
        let Some(before) = partner.map(|index| &old[index]) else {
            changes.push(change(item, Difference::Added, item.summary.clone()));
            continue;
        };
        if before.name != item.name {
            let kept = if item.aliases.contains(&before.name) { ", which stays as an alias" } else { "" };
            let detail = format!("was {}{kept}", before.name);
            changes.push(Change { old_name: Some(before.name.clone()), ..change(item, Difference::Renamed, detail) });
        }
        if before.number != item.number {
            changes.push(change(item, Difference::Renumbered, format!("from {} to {}", before.number, item.number)));
        }
        let aliases = |it: &Item| {
            it.aliases.iter().filter(|&name| ![&before.name, &item.name].contains(&name)).cloned().collect()
        };
        let or_none = |value: &str| if value.is_empty() { "none".to_owned() } else { value.to_owned() };
        let aspects = before.aspects.iter().zip(&item.aspects).filter(|(a, b)| a != b);
        let aspects =
            aspects.map(|((aspect, from), (_, to))| format!("{aspect} from {} to {}", or_none(from), or_none(to)));
        let sets = before
            .sets
            .iter()
            .zip(&item.sets)
            .filter_map(|((aspect, from), (_, to))| Change::between(aspect, from, to));
        let details = aspects.chain(sets).chain(Change::between("aliases", &aliases(before), &aliases(item)));
        changes.extend(details.map(|detail| change(item, Difference::Changed, detail)));
    }
    let gone = old.iter().zip(is_taken).filter(|(_, is_taken)| !is_taken);
    changes.extend(gone.map(|(item, _)| change(item, Difference::Removed, item.summary.clone())));
    partners.into_iter().enumerate().filter_map(|(index, partner)| Some((partner?, index))).collect()
}
