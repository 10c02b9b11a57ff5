//! What the right sides of a folder of rules are made of.

mod amd;
mod ir;
mod spirv;
mod terascale;

use proc_macro2::TokenStream;

use crate::Model;
use crate::ir::{ScalarSet, Slot};

pub(super) fn ir(model: &Model) -> Box<dyn Dialect + '_> {
    Box::new(ir::Ir(&model.ir))
}

pub(super) fn spirv(model: &Model) -> Box<dyn Dialect + '_> {
    Box::new(spirv::Spirv::new(model))
}

pub(super) fn amd(model: &Model) -> Box<dyn Dialect + '_> {
    Box::new(amd::Amd::new(&model.amd))
}

pub(super) fn terascale(model: &Model) -> Box<dyn Dialect + '_> {
    Box::new(terascale::TeraScale(&model.terascale))
}

fn list_processors(names: Vec<&str>) -> String {
    match &names[..] {
        [first, others @ ..] if others.len() > 2 => format!("{first} and {} other processors", others.len()),
        _ => names.join(", "),
    }
}

/// A set of the processors for which rules are written. A dialect that has none has one bit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Targets(pub(super) u128);

impl Targets {
    pub(super) const NONE: Self = Self(0);

    pub(super) fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub(super) fn is_empty(self) -> bool {
        self == Self::NONE
    }
}

/// The type of an instruction on a right side.
pub(super) struct Instruction {
    pub(super) operands: Vec<Slot>,
    pub(super) results: Vec<Slot>,
    /// Whether [`Emission::ty`] must say the type of its result.
    pub(super) needs_type: bool,
}

/// One use of an instruction, with the Rust for its parts.
pub(super) struct Emission<'a> {
    pub(super) name: &'a str,
    /// The words in `[…]`.
    pub(super) modifiers: &'a [String],
    /// The number in `{…}`.
    pub(super) index: Option<TokenStream>,
    pub(super) ty: Option<TokenStream>,
    pub(super) arguments: Vec<TokenStream>,
    /// How many of its results are taken.
    pub(super) results: usize,
}

/// The instructions that right sides may use.
pub(super) trait Dialect {
    /// The `use` items that its Rust needs.
    fn imports(&self) -> TokenStream;

    /// Every instruction's name, for suggestions.
    fn names(&self) -> Vec<&str>;

    /// The Rust for the opcode of this name, if there is one.
    fn opcode(&self, name: &str) -> Option<TokenStream>;

    /// The type of the instruction `name` with `count` operands on `targets`; none if there is no such instruction.
    fn instruction(&self, name: &str, count: usize, targets: Targets) -> Option<Result<Instruction, String>>;

    /// The Rust that emits an instruction through `cx`, and gives a term, or an array if it has several results.
    fn emit(&self, emission: Emission) -> Result<TokenStream, String>;

    /// Whether a constant is always the second operand of a commutative operation in the IR that it matches.
    fn sorts_operands(&self) -> bool {
        false
    }

    /// The trait through which `covers` reads the IR and the target, if the back end asks what its rules cover.
    fn matcher(&self) -> Option<TokenStream> {
        None
    }

    /// Whether a term is an IR value as it is.
    fn terms_are_values(&self) -> bool {
        false
    }

    /// Widens a set of types to all that its instructions cannot tell from them.
    fn erasure(&self) -> fn(ScalarSet) -> ScalarSet {
        |set| set
    }

    /// Every target.
    fn targets(&self) -> Targets {
        Targets(1)
    }

    /// The targets that have the instruction of this name.
    fn availability(&self, _name: &str) -> Targets {
        self.targets()
    }

    /// The targets on which `has(name)` holds, and the Rust that tests it.
    fn has(&self, _name: &str) -> Result<(Targets, TokenStream), String> {
        Err("`has` is for AMD rules".to_owned())
    }

    /// Names some of `targets` in a message.
    fn describe(&self, _targets: Targets) -> String {
        "any target".to_owned()
    }

    /// Whether the tables are older than `release`.
    fn is_dormant(&self, _release: &str) -> bool {
        false
    }
}
