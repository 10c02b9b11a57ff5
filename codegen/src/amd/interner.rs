//! Numbering distinct values, for the tables whose rows share their parts.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Numbers distinct values in the order in which they first come.
pub(super) struct Interner<T> {
    pub items: Vec<T>,
    indices: FxHashMap<T, usize>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { items: Vec::new(), indices: Default::default() }
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    pub(super) fn index(&mut self, item: T) -> usize {
        *self.indices.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }
}
