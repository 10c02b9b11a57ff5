//! From a mnemonic or an alias to the encodings that it may mean.

use super::rows::{SPELLINGS, Spelling};
use super::{Encoding, Set, Target};
use crate::generated::encodings::{ALIASES, MNEMONIC_SLOTS, hash};

/// A name, the index of the first spelling of the mnemonic that it stands for, and the processors on which it does.
pub(crate) struct Alias(pub &'static str, pub u16, pub Set);

/// A name for some of the encodings of one opcode. One word may be several.
#[derive(Clone, Copy)]
pub(crate) struct Mnemonic {
    pub name: &'static str,
    pub on: &'static Set,
    spelling: usize,
}

impl Mnemonic {
    #[inline]
    fn in_slot(entry: u16) -> Option<Self> {
        let index = usize::from(entry.checked_sub(1)?);
        Some(match ALIASES.get(index) {
            Some(Alias(name, spelling, on)) => Self { name, on, spelling: usize::from(*spelling) },
            None => {
                let spelling = index - ALIASES.len();
                Self { name: SPELLINGS[spelling].mnemonic, on: &Set::ALL, spelling }
            }
        })
    }

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        MNEMONIC_SLOTS.iter().filter_map(|&entry| Self::in_slot(entry))
    }

    /// The meanings of a word, in the order in which an assembler tries them.
    #[inline]
    pub(crate) fn find(name: &str) -> impl Iterator<Item = Self> + Clone {
        let entries = (hash(name.as_bytes())..).map(|slot| MNEMONIC_SLOTS[slot % MNEMONIC_SLOTS.len()]);
        entries.map_while(Self::in_slot).filter(move |mnemonic| mnemonic.name == name)
    }

    /// What a word may mean on a target.
    pub(crate) fn encodings_of(name: &str, target: Target) -> impl Iterator<Item = Encoding> + Clone {
        Self::find(name).flat_map(move |mnemonic| mnemonic.encodings_on(target, None))
    }

    /// The first half of a pair has one spelling for each second half, and any other mnemonic just one.
    #[inline]
    fn spellings(self) -> std::slice::Iter<'static, Spelling> {
        SPELLINGS[self.spelling..][..SPELLINGS[self.spelling].run.into()].iter()
    }

    /// Its encodings on all processors.
    pub(crate) fn encodings(self) -> impl Iterator<Item = Encoding> {
        self.spellings().flat_map(|spelling| spelling.first..spelling.end).map(Encoding)
    }

    /// Its encodings on a target. With `second`, the pairs that have another second half are left out.
    #[inline]
    pub(crate) fn encodings_on(self, target: Target, second: Option<&str>) -> impl Iterator<Item = Encoding> + Clone {
        let first = &SPELLINGS[self.spelling];
        let rows = match second {
            _ if !self.on.contains(target.processor) => 0..0,
            Some(second) if first.partner.is_some() => self.paired_with(second),
            _ => first.first..self.spellings().next_back().unwrap_or(first).end,
        };
        Encoding::among(rows, target)
    }

    /// Whether it is the first half of pairs.
    #[inline]
    pub(crate) fn is_paired(self) -> bool {
        SPELLINGS[self.spelling].partner.is_some()
    }

    fn paired_with(self, second: &str) -> std::ops::Range<u16> {
        let found = self.spellings().find(|spelling| spelling.partner.is_some_and(|&(_, name)| name == second));
        found.map_or(0..0, |spelling| spelling.first..spelling.end)
    }
}
