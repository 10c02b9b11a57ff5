//! LLVM's text IR, parsed into flat arenas that borrow from the text.
//!
//! The parser keeps what affects meaning and passes over the rest. What opsmith cannot translate is kept by name, and
//! refused only if an entry point or an export reaches it.

mod attributes;
mod instructions;
mod lexer;
mod metadata;
mod parser;
mod types;
mod values;

use std::borrow::Cow;
use std::ops::Range;

use opsmith_ir::{Flags, Op, Ordering, Position, Scope};
use rustc_hash::FxHashMap;

pub(crate) use attributes::Attributes;
pub(crate) use metadata::Metadata;
pub(crate) use parser::parse;
pub(crate) use types::{Type, TypeId, Types};

/// A function's parameter, result or label.
pub(crate) type LocalId = u32;
/// A place in [`Module::symbols`].
pub(crate) type SymbolId = u32;
/// A place in [`Function::blocks`].
pub(crate) type BlockId = u32;

#[derive(Default)]
pub(crate) struct Module<'a> {
    pub(crate) triple: &'a str,
    pub(crate) triple_position: Position,
    pub(crate) data_layout: &'a str,
    pub(crate) types: Types<'a>,
    pub(crate) symbols: Vec<Symbol<'a>>,
    /// Aggregates and constant expressions.
    pub(crate) expressions: Vec<Inst<'a>>,
    pub(crate) operands: Vec<Operand>,
    pub(crate) attribute_groups: FxHashMap<u32, Attributes<'a>>,
    /// The elements of each tuple, by its number.
    pub(crate) metadata: FxHashMap<u32, Vec<Metadata<'a>>>,
    pub(crate) named_metadata: Vec<(&'a str, Vec<Metadata<'a>>)>,
}

impl<'a> Module<'a> {
    pub(crate) fn operands(&self, inst: &Inst<'_>) -> &[Operand] {
        &self.operands[inst.operands.start as usize..inst.operands.end as usize]
    }

    pub(crate) fn symbol(&self, id: SymbolId) -> &Symbol<'a> {
        &self.symbols[id as usize]
    }

    pub(crate) fn function(&self, id: SymbolId) -> Option<&Function<'a>> {
        match &self.symbol(id).definition {
            Definition::Function(function) => Some(function),
            _ => None,
        }
    }

    pub(crate) fn functions(&self) -> impl Iterator<Item = (SymbolId, &Function<'a>)> {
        (0..self.symbols.len() as SymbolId).filter_map(|id| Some((id, self.function(id)?)))
    }

    pub(crate) fn variable(&self, id: SymbolId) -> Option<&Variable<'a>> {
        match &self.symbol(id).definition {
            Definition::Variable(variable) => Some(variable),
            _ => None,
        }
    }

    pub(crate) fn find(&self, name: &str) -> Option<SymbolId> {
        self.symbols.iter().position(|symbol| symbol.name == name).map(|id| id as SymbolId)
    }

    /// The elements of a constant aggregate; none for any other value.
    pub(crate) fn elements(&self, value: Value) -> &[Operand] {
        match value {
            Value::Expression(id) if matches!(self.expressions[id as usize].kind, Kind::Aggregate) => {
                self.operands(&self.expressions[id as usize])
            }
            _ => &[],
        }
    }

    /// The symbol that `value` is, through casts and aliases.
    pub(crate) fn symbol_behind(&self, mut value: Value) -> Option<SymbolId> {
        for _ in 0..crate::MAX_TYPE_DEPTH {
            value = match value {
                Value::Symbol(id) => match self.symbol(id).definition {
                    Definition::Alias(target) => target.value,
                    _ => return Some(id),
                },
                Value::Expression(id) => match &self.expressions[id as usize] {
                    cast @ Inst { kind: Kind::Cast(Cast::Bits | Cast::Space), .. } => self.operands(cast)[0].value,
                    _ => return None,
                },
                _ => return None,
            };
        }
        None
    }
}

/// Something named with `@`.
pub(crate) struct Symbol<'a> {
    pub(crate) name: Cow<'a, str>,
    /// Where it is defined, or else first used.
    pub(crate) position: Position,
    /// Whether other modules may use it.
    pub(crate) is_visible: bool,
    pub(crate) attachments: Vec<(&'a str, Metadata<'a>)>,
    pub(crate) definition: Definition<'a>,
}

impl<'a> Symbol<'a> {
    pub(crate) fn attachment(&self, name: &str) -> Option<&Metadata<'a>> {
        self.attachments.iter().find(|(key, _)| *key == name).map(|(_, node)| node)
    }
}

pub(crate) enum Definition<'a> {
    /// Only while parsing.
    Missing,
    Variable(Variable<'a>),
    Function(Box<Function<'a>>),
    Alias(Operand),
}

pub(crate) struct Variable<'a> {
    pub(crate) ty: TypeId,
    pub(crate) space: u32,
    pub(crate) is_constant: bool,
    pub(crate) initializer: Option<Operand>,
    pub(crate) align: u32,
    pub(crate) attributes: Attributes<'a>,
}

#[derive(Default)]
pub(crate) struct Function<'a> {
    pub(crate) convention: &'a str,
    pub(crate) result: TypeId,
    /// They are the first locals.
    pub(crate) parameters: Vec<Parameter<'a>>,
    pub(crate) is_variadic: bool,
    pub(crate) attributes: Attributes<'a>,
    /// Empty for a declaration.
    pub(crate) blocks: Vec<Block>,
    pub(crate) insts: Vec<Inst<'a>>,
    pub(crate) locals: Vec<Local<'a>>,
}

impl<'a> Function<'a> {
    pub(crate) fn insts(&self, block: BlockId) -> &[Inst<'a>] {
        let range = &self.blocks[block as usize].insts;
        &self.insts[range.start as usize..range.end as usize]
    }

    pub(crate) fn phis(&self, block: BlockId) -> &[Inst<'a>] {
        &self.insts(block)[..self.blocks[block as usize].phis as usize]
    }

    pub(crate) fn terminator(&self, block: BlockId) -> &Inst<'a> {
        &self.insts[self.blocks[block as usize].insts.end as usize - 1]
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Local<'a> {
    pub(crate) name: Name<'a>,
    /// The block that defines it, or that it labels.
    pub(crate) block: Option<BlockId>,
    pub(crate) is_label: bool,
    pub(crate) first_use: Position,
}

/// A name as it is written, without its sigil and quotes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Name<'a> {
    Number(u32),
    Text(&'a str),
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Text(text) => f.write_str(&lexer::unescape_text(text)),
        }
    }
}

#[derive(Default)]
pub(crate) struct Parameter<'a> {
    pub(crate) ty: TypeId,
    pub(crate) name: Option<Cow<'a, str>>,
    /// What the pointer stands for, under `byval` or `byref`.
    pub(crate) by_value: Option<TypeId>,
    /// What it points to, under `sret`.
    pub(crate) returns: Option<TypeId>,
    pub(crate) align: u32,
    pub(crate) no_alias: bool,
    pub(crate) read_only: bool,
    pub(crate) write_only: bool,
}

/// Phis, other instructions, and one terminator.
pub(crate) struct Block {
    insts: Range<u32>,
    phis: u32,
}

/// An instruction or a constant expression.
#[derive(Clone)]
pub(crate) struct Inst<'a> {
    pub(crate) kind: Kind<'a>,
    pub(crate) result: Option<LocalId>,
    /// The result's type where the text spells it out, and otherwise the first operand's.
    pub(crate) ty: TypeId,
    pub(crate) flags: Flags,
    operands: Range<u32>,
    pub(crate) position: Position,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind<'a> {
    /// Arithmetic that the IR has an operation for.
    Arithmetic(Op),
    /// The operands are in the order that the IR's operation takes.
    Compare(Op),
    /// `fcmp ord`, or `fcmp uno` with false.
    Ordered(bool),
    /// `fcmp true` or `fcmp false`.
    Always(bool),
    Cast(Cast),
    Select,
    Freeze,
    /// Pairs of a value and a label, sorted by block.
    Phi,
    ExtractElement,
    InsertElement,
    Shuffle,
    /// The indices are the last operands.
    ExtractValue,
    InsertValue,
    /// The operand is the count, and the type a pointer.
    Alloca {
        element: TypeId,
        align: u32,
    },
    /// The pointer is the first operand of these four.
    Load {
        align: u32,
        atomic: Option<Atomic>,
    },
    Store {
        align: u32,
        atomic: Option<Atomic>,
    },
    CompareExchange(Atomic),
    Modify(&'a str, Atomic),
    Fence(Atomic),
    Address {
        element: TypeId,
    },
    /// The callee is the first operand. Each pointer among the arguments is a multiple of `align`.
    Call {
        token: Option<LocalId>,
        align: u32,
    },
    /// Labels follow the condition, if there is one. `hints` is the node of `!llvm.loop`.
    Branch {
        hints: Option<u32>,
    },
    /// The selector and the default label, then pairs of a value and a label.
    Switch,
    Return,
    Unreachable,
    Aggregate,
    Splat,
    /// The low and the high word of a literal of 65 to 128 bits.
    WideInteger([u64; 2]),
    /// The text of `c"…"`.
    Bytes(&'a str),
    /// Says what it is, for the refusal.
    Unsupported(&'a str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cast {
    /// One that the IR has an operation for.
    Number(Op),
    Bits,
    Space,
    PointerToInteger,
    IntegerToPointer,
}

#[derive(Clone, Copy)]
pub(crate) struct Atomic {
    pub(crate) scope: Scope,
    pub(crate) ordering: Ordering,
}

#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub(crate) ty: TypeId,
    pub(crate) value: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Value {
    Local(LocalId),
    Block(BlockId),
    Symbol(SymbolId),
    /// The bits of an integer or a float; a negative integer is sign-extended.
    Bits(u64),
    Zero,
    Undefined,
    /// A place in [`Module::expressions`].
    Expression(u32),
}

impl Value {
    pub(crate) fn integer(self) -> Option<u64> {
        match self {
            Self::Bits(bits) => Some(bits),
            Self::Zero => Some(0),
            _ => None,
        }
    }

    pub(crate) fn block(self) -> Option<BlockId> {
        if let Self::Block(block) = self { Some(block) } else { None }
    }
}

pub(crate) use lexer::unescape;
