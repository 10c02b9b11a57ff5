//! Rules as they were written, with families and groups spelled out.

use std::fmt;
use std::path::Path;

use crate::Error;
use crate::ir::{Scalar, ScalarSet, Slot};

/// A line of a file of rules.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Place<'a> {
    pub(super) file: &'a Path,
    pub(super) line: usize,
}

impl Place<'_> {
    pub(super) fn error(self, cause: impl fmt::Display) -> Error {
        Error::at(self.file, self.line, cause)
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

/// Everything in one folder.
#[derive(Debug, Default)]
pub(super) struct Items<'a> {
    pub(super) rules: Vec<(Pattern, Clause<'a>)>,
    pub(super) definitions: Vec<Definition<'a>>,
    pub(super) declarations: Vec<Declaration<'a>>,
    pub(super) lists: Vec<OpcodeList<'a>>,
}

/// Opcodes that Rust chooses among by their properties.
#[derive(Debug)]
pub(super) struct OpcodeList<'a> {
    pub(super) name: String,
    pub(super) opcodes: Vec<(Place<'a>, String)>,
}

/// What a rule and a clause of a `def` have in common.
#[derive(Debug)]
pub(super) struct Clause<'a> {
    pub(super) place: Place<'a>,
    pub(super) priority: i64,
    pub(super) conditions: Vec<Expr<'a>>,
    pub(super) steps: Vec<(Vec<String>, Expr<'a>)>,
    pub(super) results: Vec<Expr<'a>>,
}

/// The name of a callable thing, and what it takes.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Header {
    pub(super) name: String,
    pub(super) parameters: Vec<Parameter>,
    pub(super) gives: Gives,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Parameter {
    Term(Slot),
    Number,
    Value,
    Opcode,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Gives {
    Terms(Vec<Slot>),
    Truth,
    Number,
    /// A variant of the Rust enum of this name.
    Variant(String),
}

/// One clause of a `def`.
#[derive(Debug)]
pub(super) struct Definition<'a> {
    pub(super) header: Header,
    pub(super) parameter_names: Vec<String>,
    pub(super) is_exported: bool,
    pub(super) clause: Clause<'a>,
}

/// A method of the pass's context.
#[derive(Debug)]
pub(super) struct Declaration<'a> {
    pub(super) header: Header,
    pub(super) place: Place<'a>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Pattern {
    pub(super) name: Option<String>,
    /// What the rule says about the type, which must be tested.
    pub(super) stated: ScalarSet,
    /// What the type can be, given the whole pattern.
    pub(super) possible: ScalarSet,
    pub(super) shape: Shape,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Shape {
    Any,
    Constant,
    Literal(Literal),
    Op { name: String, flags: Vec<String>, index: Option<Index>, operands: Vec<Pattern> },
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Index {
    Equal(u64),
    Named(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Literal {
    Int(u64),
    Float(f64),
    Bool(bool),
}

#[derive(Debug, Clone)]
pub(super) struct Expr<'a> {
    pub(super) place: Place<'a>,
    /// The type written after it.
    pub(super) stated: Option<Scalar>,
    pub(super) kind: ExprKind<'a>,
}

#[derive(Debug, Clone)]
pub(super) enum ExprKind<'a> {
    Name(String),
    Literal(Literal),
    Text(String),
    Unary(&'static str, Box<Expr<'a>>),
    Binary(&'static str, Box<Expr<'a>>, Box<Expr<'a>>),
    Is(Box<Expr<'a>>, String),
    Call(Call<'a>),
}

#[derive(Debug, Clone)]
pub(super) struct Call<'a> {
    pub(super) name: String,
    pub(super) modifiers: Vec<String>,
    pub(super) index: Option<Box<Expr<'a>>>,
    pub(super) arguments: Vec<Expr<'a>>,
}
