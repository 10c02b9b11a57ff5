//! What the rules in `grammars/rules/terascale` may ask and call, but for the builders that `select` has.

use opsmith_ir::matching::{Emitter, Matcher};
use opsmith_ir::{AddressSpace, Attribute, Builtin, Constant, Flags, Function, Inst, Op, Pool, Stage, Type, Value};
use opsmith_isa::terascale::{Opcode, Processor, Property};
use smallvec::SmallVec;

pub(crate) use crate::generated::select::*;
use crate::machine::{Kind, Operand, Word};
pub(crate) use crate::select::{Selector as Context, Term};

/// A [`Matcher`] that also knows the processor.
pub(crate) trait TargetMatcher: Matcher {
    fn processor(&self) -> Processor;
}

/// Tells lowering which operations need no expansion.
pub(crate) struct Coverage(pub(crate) Processor);

struct Question<'a>(&'a Pool, &'a Function, Processor);

impl Matcher for Question<'_> {
    fn pool(&self) -> &Pool {
        self.0
    }

    fn function(&self) -> &Function {
        self.1
    }
}

impl TargetMatcher for Question<'_> {
    fn processor(&self) -> Processor {
        self.2
    }
}

impl opsmith_opt::Backend for Coverage {
    fn subgroup_size(&self) -> u32 {
        self.0.limits().wave_size
    }

    fn covers(&self, pool: &Pool, function: &Function, inst: Inst) -> bool {
        use Builtin::*;
        match function[inst].attribute {
            Attribute::Builtin(builtin, _) => matches!(builtin, LocalId | GroupId | GroupSize | GroupCount),
            _ => covers(&Question(pool, function, self.0), inst),
        }
    }

    fn offsets_wrap(&self, space: AddressSpace) -> bool {
        matches!(
            space,
            AddressSpace::Workgroup | AddressSpace::Function | AddressSpace::Private | AddressSpace::Storage
        )
    }

    // Beyond four registers, relative addressing is cheaper.
    fn longest_selected_array(&self) -> u32 {
        64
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
    fn processor(&self) -> Processor {
        self.program.processor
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
        Term::constant(ty, bits)
    }

    fn shaped(&mut self, scalar: Type, _: Type) -> Type {
        scalar
    }
}

/// Guards, and builders that only look at a value in another way.
impl Context<'_> {
    pub(crate) fn used_once(&self, value: Value) -> bool {
        self.program.survey.uses.get(value) == Some(&1)
    }

    pub(crate) fn is_constant(&self, value: Value) -> bool {
        value.is_constant()
    }

    pub(crate) fn is_null(&self, pointer: Value) -> bool {
        self.pool.get(pointer) == Some(&Constant::Zero)
    }

    pub(crate) fn fits(&self, value: Value, bits: u64) -> bool {
        self.possible(value) >> bits == 0
    }

    pub(crate) fn possible(&self, value: Value) -> u64 {
        self.program.known_zeros.possible(self.pool, self.function, value)
    }

    pub(crate) fn lo(&mut self, term: Term) -> Term {
        self.component(term, 0)
    }

    pub(crate) fn hi(&mut self, term: Term) -> Term {
        self.component(term, 1)
    }

    pub(crate) fn component(&mut self, vector: Term, index: u64) -> Term {
        self.plain(vector).words[index as usize].into()
    }

    pub(crate) fn pair(&mut self, low: Term, high: Term) -> Term {
        Term::of(Type::I64, &[self.word(low), self.word(high)])
    }

    pub(crate) fn neg(&mut self, term: Term) -> Term {
        Term { neg: !term.neg, ..term }
    }

    pub(crate) fn abs(&mut self, term: Term) -> Term {
        Term { neg: false, abs: true, ..term }
    }
}

/// Floating-point builders.
impl Context<'_> {
    pub(crate) fn saturated(&mut self, value: Value) -> Term {
        let term = self.value(value);
        let own = self.producer(term).filter(|(opcode, _)| self.used_once(value) && opcode.has(Property::FloatResult));
        let (opcode, sources) = own.unwrap_or_else(|| (Opcode::Mov, [term.operand()][..].into()));
        self.computed(Kind::Alu { opcode, clamp: true }, &sources).into()
    }

    pub(crate) fn unfused(&mut self, opcode: Opcode, x: Term, y: Term, z: Term) -> Term {
        if self.program.module.entry_points[0].stage == Stage::Kernel {
            return self.unsupported("a kernel's fused multiply-add, which its exact division needs too,");
        }
        self.alu(opcode, &[x, y, z])
    }

    /// The factors of a chain of up to four products, two by two.
    fn factors(&self, mut sum: Value) -> Option<SmallVec<[Value; 8]>> {
        let mut factors = SmallVec::new();
        while factors.len() < 8 {
            let inst = self.function.producer(sum).filter(|&inst| self.flags(inst).contains(Flags::FUSE))?;
            let operands = self.function.operands(inst);
            factors.extend_from_slice(operands.get(..2)?);
            match self.function[inst].op {
                Op::Fmul => return Some(factors),
                Op::Fma if self.used_once(operands[2]) => sum = operands[2],
                _ => break,
            }
        }
        None
    }

    pub(crate) fn is_dot(&self, sum: Value) -> bool {
        let Some(factors) = self.factors(sum).filter(|factors| factors.len() > 4) else { return false };
        let mut ports = self.constant_ports();
        factors.iter().all(|&factor| ports.admit(self.known(factor).words[0]))
    }

    pub(crate) fn dot_product(&mut self, opcode: Opcode, sum: Value) -> Term {
        let factors = self.factors(sum).unwrap_or_default();
        let mut sources: SmallVec<[Operand; 8]> = factors.iter().map(|&factor| self.value(factor).operand()).collect();
        if sources.len() < 8 {
            // Adding -0 changes nothing.
            sources.extend([Operand { neg: true, ..Operand::ZERO }, Operand::ZERO]);
        }
        self.computed(Kind::Alu { opcode, clamp: false }, &sources).into()
    }

    pub(crate) fn cube_part(&mut self, opcode: Opcode, slot: u64, x: Term, y: Term, z: Term) -> Term {
        let mut direction = [x, y, z].map(Term::operand);
        self.share_constant_ports(&mut direction);
        let [x, y, z] = direction;
        Word::Register(self.wide(&[opcode; 4], &[z, y, z, x, x, z, y, z])[slot as usize]).into()
    }
}
