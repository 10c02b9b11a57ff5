//! The pure instructions so far, by what they compute. Entries are never removed: the caller passes over stale ones.

use std::hash::{Hash, Hasher};

use opsmith_ir::{Attribute, Flags, Function, Inst, Key, Pool};
use rustc_hash::FxHasher;

use super::Instruction;

/// Promises that two merged instructions need not share: the one that stays keeps those that both make.
const PROMISES: Flags = Flags::NO_SIGNED_WRAP.with(Flags::NO_UNSIGNED_WRAP);

/// The hash is never 0, which marks a free entry.
#[inline(always)]
pub(super) fn hash(new: &Instruction<'_>) -> u32 {
    let mut hasher = FxHasher::default();
    (new.op, new.ty).hash(&mut hasher);
    match *new.operands {
        [x] => x.hash(&mut hasher),
        [x, y] => (x, y).hash(&mut hasher),
        [x, y, z] => (x, y, z).hash(&mut hasher),
        ref all => all.hash(&mut hasher),
    }
    if !matches!(new.attribute, Attribute::None) {
        new.attribute.hash(&mut hasher);
    }
    hasher.finish() as u32 | 1 << 31
}

pub(super) fn is_same(pool: &Pool, function: &Function, inst: Inst, new: &Instruction<'_>) -> bool {
    let data = &function[inst];
    (data.op, data.attribute, data.flags.without(PROMISES)) == (new.op, new.attribute, new.flags.without(PROMISES))
        && function.operands(inst) == new.operands
        && function.type_of(pool, function.result(inst)) == new.ty
}

/// An open-addressed table of hashes and instructions, at most half full.
#[derive(Debug)]
pub(super) struct Table {
    entries: Vec<(u32, Inst)>,
    len: usize,
}

impl Default for Table {
    fn default() -> Self {
        Self { entries: vec![(0, Inst::new(0)); 64], len: 0 }
    }
}

impl Table {
    /// The first entry on the way from the home of `hash` that is free, or that `accepts` takes.
    #[inline]
    fn probe(&self, hash: u32, accepts: impl Fn(Inst) -> bool) -> usize {
        let mask = self.entries.len() - 1;
        let mut place = hash as usize & mask;
        while let (own @ 1.., inst) = self.entries[place]
            && !(own == hash && accepts(inst))
        {
            place = (place + 1) & mask;
        }
        place
    }

    #[inline]
    pub(super) fn find(&self, hash: u32, is_match: impl Fn(Inst) -> bool) -> Option<Inst> {
        let (own, inst) = self.entries[self.probe(hash, is_match)];
        (own != 0).then_some(inst)
    }

    #[inline]
    pub(super) fn insert(&mut self, hash: u32, inst: Inst, is_stale: impl Fn(Inst) -> bool) {
        let place = self.probe(hash, is_stale);
        if self.entries[place].0 == 0 {
            self.len += 1;
        }
        self.entries[place] = (hash, inst);
        if 2 * self.len > self.entries.len() {
            self.reserve(2 * self.len);
        }
    }

    pub(super) fn reserve(&mut self, count: usize) {
        let capacity = (2 * count).next_power_of_two().max(self.entries.len());
        for entry in std::mem::replace(&mut self.entries, vec![(0, Inst::new(0)); capacity]) {
            if entry.0 != 0 {
                let place = self.probe(entry.0, |_| false);
                self.entries[place] = entry;
            }
        }
    }
}
