//! The fields that take a vector access to device memory past the caches which others do not see.

use crate::generated::caches::POLICIES;
use crate::{Processor, Role};

/// One row of `grammars/amd/overlays/caches.json`.
pub(crate) struct Policy(pub u128, pub &'static [Access], pub &'static [Reach], pub &'static [(Role, i64)]);

/// What an instruction does to memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// It reads.
    Load,
    /// It writes whole dwords.
    Store,
    /// It may write a part of a dword, as a store to an image does.
    NarrowStore,
    /// It reads and writes in one step.
    Atomic,
}

/// Who must agree with an access about what memory holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reach {
    /// The waves of one compute unit.
    Unit,
    /// All waves.
    Device,
    /// The host and other devices too.
    System,
}

/// The fields to set, with their values.
pub fn policy(processor: Processor, access: Access, reach: Reach) -> &'static [(Role, i64)] {
    let fits = |Policy(processors, accesses, reaches, _): &&Policy| {
        processors >> processor.index() & 1 != 0 && reaches.contains(&reach) && accesses.contains(&access)
    };
    POLICIES.iter().find(fits).map_or(&[], |row| row.3)
}
