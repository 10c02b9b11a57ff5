//! What is true of an opcode on every processor.

use std::fmt;
use std::ops::BitOr;

use super::rows::FLAT;
use super::{Encoding, Form, Mnemonic, Opcode, Processor, Property, Set, Target, Unit};
use crate::generated::opcodes::{FACTS, OPCODES, PROPERTIES};

/// What opcodes share: the unit, the default form, a bit for each form and for each property, the access size, the
/// implicit writes and reads, the processors, and the image address.
pub(crate) struct Facts(pub Unit, pub Form, pub u16, pub u64, pub u8, pub [u16; 2], pub Set, pub Option<ImageAddress>);

/// What the address of an image operation is made of.
#[derive(Clone, Copy)]
pub(crate) struct ImageAddress {
    /// How many of offset, bias and comparison value it has. Each takes a whole register.
    pub extra: u8,
    pub gradients: bool,
    pub g16: bool,
    pub coordinates: bool,
    /// A level of detail, its clamp, or a mip level.
    pub lod: bool,
}

/// A set of registers that an instruction uses with no operand for them.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Implicit(pub(crate) u16);

impl Implicit {
    /// The empty set.
    pub const NONE: Self = Self(0);

    /// Whether it has all of `other`.
    #[inline]
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether it has any of `other`.
    #[inline]
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether it has no member.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The names of its members, such as `scc`.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Self::NAMES.iter().enumerate().filter(move |(index, _)| self.0 >> index & 1 != 0).map(|(_, &name)| name)
    }
}

impl BitOr for Implicit {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl fmt::Debug for Implicit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.names()).finish()
    }
}

impl Opcode {
    /// How many opcodes there are.
    pub const COUNT: usize = OPCODES.len();

    /// Every opcode, in the order of their names.
    pub fn all() -> impl Iterator<Item = Self> {
        OPCODES.iter().map(|row| row.0)
    }

    /// A number below [`Self::COUNT`], which may change when the tables are updated.
    #[inline]
    pub fn index(self) -> usize {
        self as usize
    }

    #[inline]
    fn facts(self) -> &'static Facts {
        &FACTS[usize::from(OPCODES[self.index()].2)]
    }

    /// The canonical name, which is its mnemonic on most of the processors that have it.
    pub fn name(self) -> &'static str {
        OPCODES[self.index()].1
    }

    /// The opcode with this canonical name.
    pub fn from_name(name: &str) -> Option<Self> {
        OPCODES.binary_search_by_key(&name, |row| row.1).ok().map(|index| OPCODES[index].0)
    }

    /// The opcodes that some processor spells this way.
    pub fn from_mnemonic(mnemonic: &str) -> impl Iterator<Item = Self> + use<> {
        let encodings = Mnemonic::find(mnemonic).flat_map(Mnemonic::encodings);
        encodings.map(Encoding::opcode).collect::<std::collections::BTreeSet<_>>().into_iter()
    }

    /// What executes it.
    #[inline]
    pub fn unit(self) -> Unit {
        self.facts().0
    }

    #[inline]
    pub(crate) fn default_form(self) -> Form {
        self.facts().1
    }

    /// Whether it has a property.
    #[inline]
    pub fn is(self, property: Property) -> bool {
        self.facts().3 >> property as u8 & 1 != 0
    }

    /// All of its properties.
    pub fn properties(self) -> impl Iterator<Item = Property> {
        PROPERTIES.iter().copied().filter(move |&property| self.is(property))
    }

    /// How many bytes a lane accesses at one address. Formatted and image accesses have no fixed size.
    #[inline]
    pub fn access_bytes(self) -> Option<u32> {
        Some(self.facts().4.into()).filter(|&bytes| bytes != 0)
    }

    /// What it writes with no operand for it, on any processor.
    #[inline]
    pub fn implicit_defs(self) -> Implicit {
        Implicit(self.facts().5[0])
    }

    /// What it reads with no operand for it, on any processor.
    #[inline]
    pub fn implicit_uses(self) -> Implicit {
        Implicit(self.facts().5[1])
    }

    /// The opcode that computes the same when `Src0` and `Src1` are swapped. A processor may lack it.
    #[inline]
    pub fn commuted(self) -> Option<Self> {
        OPCODES[self.index()].3
    }

    #[inline]
    pub(crate) fn processor_set(self) -> Set {
        self.facts().6
    }

    /// The processors that have it.
    pub fn processors(self) -> impl Iterator<Item = Processor> {
        self.processor_set().iter()
    }

    /// Its encodings on all processors.
    #[inline]
    pub fn encodings(self) -> impl Iterator<Item = Encoding> + Clone {
        let span = FLAT.spans[self.index()];
        (span.first..span.end).map(Encoding)
    }

    /// Its encodings on a target that have this form and this second half.
    #[inline]
    pub(crate) fn candidates(
        self,
        form: Form,
        partner: Option<Self>,
        target: Target,
    ) -> impl Iterator<Item = Encoding> + Clone {
        let rows = if self.has_form(form) { FLAT.spans[self.index()].with(partner) } else { 0..0 };
        Encoding::among(rows, target).filter(move |encoding| encoding.form() == form && encoding.partner() == partner)
    }

    /// Whether any processor has it in this form.
    #[inline]
    pub(crate) fn has_form(self, form: Form) -> bool {
        self.facts().2 >> form as u8 & 1 != 0
    }

    #[inline]
    pub(super) fn encodings_on(self, target: Target) -> impl Iterator<Item = Encoding> + Clone {
        let span = FLAT.spans[self.index()];
        Encoding::among(span.first..span.end, target)
    }

    #[inline]
    pub(crate) fn image_address(self) -> Option<ImageAddress> {
        self.facts().7
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
