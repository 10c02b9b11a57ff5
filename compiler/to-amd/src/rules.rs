//! What the rules in `grammars/rules/amd` may ask and call, but for the builders that `select` has.

use opsmith_ir::matching::{Emitter, Matcher};
use opsmith_ir::{AddressSpace, Attribute, Builtin, Function, Inst, Op, Pool, Stage, Type, Value};
use opsmith_isa::{Opcode, Special, Target};

pub(crate) use crate::generated::select::*;
pub(crate) use crate::prepare::Level;
pub(crate) use crate::select::{Count, Route, Selector as Context, Term};
use crate::select::{Storage, Word};

/// The operation by which a reduction combines lanes.
pub(crate) type Combination = Op;

/// What an access does to an image.
pub(crate) type Action = Op;

/// A [`Matcher`] that also knows the target.
pub(crate) trait TargetMatcher: Matcher {
    fn target(&self) -> Target;

    fn supports(&self, opcode: Opcode) -> bool {
        self.target().processor.supports(opcode)
    }
}

/// Tells lowering which operations need no expansion.
pub(crate) struct Coverage {
    pub(crate) target: Target,
    pub(crate) stage: Stage,
}

struct Question<'a>(&'a Pool, &'a Function, Target);

impl Matcher for Question<'_> {
    fn pool(&self) -> &Pool {
        self.0
    }

    fn function(&self) -> &Function {
        self.1
    }
}

impl TargetMatcher for Question<'_> {
    fn target(&self) -> Target {
        self.2
    }
}

impl opsmith_opt::Backend for Coverage {
    fn subgroup_size(&self) -> u32 {
        self.target.wave.lanes()
    }

    fn covers(&self, pool: &Pool, function: &Function, inst: Inst) -> bool {
        use Builtin::*;
        match function[inst].attribute {
            Attribute::Builtin(GlobalOffset, _) => self.stage == Stage::Kernel,
            Attribute::Builtin(builtin, _) => {
                matches!(builtin, LocalId | GroupId | GroupSize | GroupCount | Dimensions | Lane)
            }
            _ => covers(&Question(pool, function, self.target), inst),
        }
    }

    fn packs_halves(&self) -> bool {
        self.target.processor.supports(Opcode::VPkFmaF16)
    }

    fn offsets_wrap(&self, space: AddressSpace) -> bool {
        !matches!(space, AddressSpace::Global | AddressSpace::Constant | AddressSpace::Generic)
    }
}

impl Matcher for Context<'_> {
    fn pool(&self) -> &Pool {
        self.pool
    }

    fn function(&self) -> &Function {
        self.function
    }
}

impl TargetMatcher for Context<'_> {
    fn target(&self) -> Target {
        self.target
    }
}

impl Emitter for Context<'_> {
    type Term = Term;

    fn term(&mut self, value: Value) -> Term {
        self.value(value)
    }

    fn term_type(&self, term: Term) -> Type {
        term.ty
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Term {
        self.scalar_constant(if ty.is_scalar() { ty } else { Type::I32 }, bits)
    }

    fn shaped(&mut self, scalar: Type, _: Type) -> Type {
        scalar
    }
}

/// Guards and computations.
impl Context<'_> {
    pub(crate) fn scalar(&self) -> bool {
        self.is_scalar
    }

    pub(crate) fn wave64(&self) -> bool {
        self.target.wave.lanes() == 64
    }

    pub(crate) fn used_once(&self, value: Value) -> bool {
        self.program.survey.uses.get(value) == Some(&1)
    }

    /// Whether anything reads the result of the current instruction.
    pub(crate) fn is_used(&self) -> bool {
        self.program.survey.uses[self.function.result(self.root)] > 0
    }

    /// Whether `value` is below two to the power of `bits`.
    pub(crate) fn fits(&self, value: Value, bits: u64) -> bool {
        (self.program.possible(value) & Matcher::type_of(self, value).mask()) >> bits == 0
    }

    pub(crate) fn is_zero(&self, term: Term) -> bool {
        term.bits() == Some(0)
    }

    pub(crate) fn is_null(&self, pointer: Value) -> bool {
        self.pool.get(pointer) == Some(&opsmith_ir::Constant::Zero)
    }

    pub(crate) fn is_flag(&self, term: Term) -> bool {
        self.flag_of(term).is_some()
    }

    pub(crate) fn is_pair(&self, value: Value) -> bool {
        self.len_of(Matcher::type_of(self, value)) == 2
    }

    pub(crate) fn flushes(&self) -> bool {
        self.program.flushes_f32()
    }

    pub(crate) fn ones(&self, bits: u64) -> u64 {
        bits.count_ones().into()
    }
}

/// Builders that only look at a value in another way.
impl Context<'_> {
    pub(crate) fn lo(&mut self, term: Term) -> Term {
        self.plain(term).part(0, 1)
    }

    pub(crate) fn hi(&mut self, term: Term) -> Term {
        self.plain(term).part(1, 1)
    }

    pub(crate) fn pair(&mut self, low: Term, high: Term) -> Term {
        Term::new(Storage::Two(self.lo(low).at(0), self.lo(high).at(0)), Type::I64)
    }

    pub(crate) fn neg(&mut self, term: Term) -> Term {
        Term { neg: !term.neg, ..term }
    }

    pub(crate) fn abs(&mut self, term: Term) -> Term {
        Term { neg: false, abs: true, ..term }
    }

    pub(crate) fn mask(&mut self, bits: Term) -> Term {
        Term { ty: Type::BOOL, ..bits }
    }

    pub(crate) fn component(&mut self, vector: Term, index: u64) -> Term {
        let len = self.len_of(Matcher::type_of(self, self.function.result(self.root)));
        vector.part(index as u8 * len, len)
    }

    pub(crate) fn exec(&mut self) -> Term {
        let both = Term::new(Storage::Two(Word::Exec(Special::ExecLo), Word::Exec(Special::ExecHi)), Type::BOOL);
        if self.wave64() { both } else { Term { ty: Type::BOOL, ..both.part(0, 1) } }
    }

    pub(crate) fn nothing(&mut self) -> Term {
        Term::NOTHING
    }

    /// A pointer in another address space, which is the same bits as long as both are in the same memory.
    pub(crate) fn recast(&mut self, pointer: Value) -> Term {
        let [from, to] =
            [pointer, self.function.result(self.root)].map(|value| self.len_of(Matcher::type_of(self, value)));
        if from == to {
            return self.value(pointer);
        }
        self.refuse("a generic pointer that may point to private or workgroup memory cannot be compiled for AMD")
    }
}
