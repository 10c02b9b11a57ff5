//! What the generated tables say about an operation, and the flags that an instruction carries.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign};

use crate::{Kinds, Op, Type, generated};

/// The row of one operation.
#[derive(Debug)]
#[non_exhaustive]
pub struct OpInfo {
    /// Its name in IR text.
    pub name: &'static str,
    /// What it carries beside its operands.
    pub attribute: AttributeKind,
    /// The operands that it always has.
    pub operands: &'static [Slot],
    /// Whether any number of operands follow those.
    pub more_operands: bool,
    /// The results that it always has.
    pub results: &'static [Slot],
    /// Whether any number of results follow those.
    pub more_results: bool,
    pub(crate) properties: u16,
}

impl OpInfo {
    pub(crate) const fn new(
        name: &'static str,
        attribute: AttributeKind,
        properties: u16,
        (operands, more_operands): (&'static [Slot], bool),
        (results, more_results): (&'static [Slot], bool),
    ) -> Self {
        Self { name, attribute, operands, more_operands, results, more_results, properties }
    }
}

/// The type of one operand or result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    /// This type, or in an elementwise operation a vector of it.
    Fixed(Type),
    /// The type that this letter stands for throughout the signature. It, or its components, are of these kinds.
    Whole(char, Kinds),
    /// A component of the type that this letter stands for.
    Component(char),
    /// A type that the verifier has a rule of its own for.
    Described,
}

impl Slot {
    /// Whether it is the whole type that `letter` stands for.
    pub fn is_whole(self, letter: char) -> bool {
        matches!(self, Self::Whole(own, _) if own == letter)
    }
}

/// Which variant of [`Attribute`](crate::Attribute) an operation carries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "`Attribute` describes them")]
pub enum AttributeKind {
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

impl Op {
    /// Its row in the table.
    #[inline]
    pub fn info(self) -> &'static OpInfo {
        &generated::INFO[self as usize]
    }

    /// Its name in IR text.
    pub fn name(self) -> &'static str {
        self.info().name
    }

    /// Whether its results depend on its operands alone, and it does nothing else.
    #[inline]
    pub fn is_pure(self) -> bool {
        let is_control = self.is_structured() || self.is_terminator();
        !(self.reads() || self.writes() || self.is_unique() || self.is_convergent() || is_control)
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// What an instruction permits, promises or asks for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Flags(pub(crate) u32);

impl Flags {
    /// No flag.
    pub const NONE: Self = Self(0);
    /// The flags that loosen floating-point arithmetic.
    pub const FLOAT: Self = Self(
        Self::FUSE.0
            | Self::REASSOCIATE.0
            | Self::APPROXIMATE.0
            | Self::NO_NAN.0
            | Self::NO_INF.0
            | Self::NO_SIGNED_ZERO.0,
    );

    /// Whether all of `other` are set.
    #[inline]
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether any of `other` is set.
    #[inline]
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// These flags and `other`.
    #[inline]
    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// These flags less `other`.
    #[inline]
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Flags {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Flags {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Flags {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
