//! Instruction selection: one walk over the lowered IR, in which rules choose the arithmetic and the modules here add
//! control flow, memory and a stage's inputs and outputs.
//!
//! Every instruction is selected, even one that its user's rule folds in; dead code is removed afterwards.

mod arrays;
mod control;
mod memory;
mod operands;
mod stage;

use opsmith_ir::{self as ir, AddressSpace, Arena, Attribute, Constant, Diagnostic, Op, Pool, Type, Value};
use opsmith_isa::terascale::{Chan, Opcode};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::machine::{Block, Inst, Operand, Registers, Vreg, Word};
use crate::prepare::{Program, Resources};
use crate::{rules, structure};

/// A value of the IR, in machine terms.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Term {
    pub(crate) words: [Word; 4],
    pub(crate) ty: Type,
    /// Changes of sign that are still to be applied.
    pub(crate) neg: bool,
    pub(crate) abs: bool,
}

impl From<Word> for Term {
    fn from(word: Word) -> Self {
        Self::of(Type::I32, &[word])
    }
}

impl Term {
    const NOTHING: Self = Self { words: [Word::Undefined; 4], ty: Type::I32, neg: false, abs: false };

    pub(crate) fn of(ty: Type, words: &[Word]) -> Self {
        Self {
            words: std::array::from_fn(|place| words.get(place).copied().unwrap_or(Word::Undefined)),
            ty,
            ..Self::NOTHING
        }
    }

    pub(crate) fn constant(ty: Type, bits: u64) -> Self {
        let bits = if ty == Type::BOOL { (bits & 1).wrapping_neg() } else { bits };
        Self::of(ty, &[Word::Bits(bits as u32), Word::Bits((bits >> 32) as u32)])
    }

    fn int(bits: u32) -> Self {
        Word::Bits(bits).into()
    }

    pub(crate) fn operand(self) -> Operand {
        Operand { word: self.words[0], neg: self.neg, abs: self.abs }
    }
}

pub(crate) struct Selector<'a> {
    pub(crate) program: &'a Program,
    pub(crate) pool: &'a Pool,
    pub(crate) function: &'a ir::Function,
    resources: &'a mut Resources,
    /// The instruction that is being selected.
    root: ir::Inst,
    terms: Arena<Value, Term>,
    registers: Registers,
    /// The straight code that is being written, and what it has computed.
    insts: Vec<Inst>,
    computed: FxHashMap<(Opcode, bool, SmallVec<[Operand; 3]>), Vreg>,
    flow: control::Flow,
    /// Whether a write to a buffer may be on its way, and whether any has been selected.
    is_writing: bool,
    has_written: bool,
    has_exported: bool,
    refusal: Option<Diagnostic>,
}

pub(crate) fn select(
    program: &Program,
    resources: &mut Resources,
) -> Result<(Vec<Block<Inst>>, Registers), Diagnostic> {
    let (pool, function) = (&program.module.pool, program.function());
    let mut selector = Selector {
        program,
        pool,
        function,
        resources,
        root: ir::Key::new(0),
        terms: Arena::filled(function.value_count(), Term::NOTHING),
        registers: Registers::default(),
        insts: Vec::new(),
        computed: FxHashMap::default(),
        flow: control::Flow::default(),
        is_writing: false,
        has_written: false,
        has_exported: false,
        refusal: None,
    };
    for &(offset, bits) in &program.memory.initializers {
        selector.write_array(arrays::Element { dynamic: None, constant: offset }, &[Word::Bits(bits)]);
    }
    let mut nodes = selector.whole_function();
    nodes.extend(selector.missing_exports());
    let Selector { mut registers, flow, refusal, .. } = selector;
    refusal.map_or_else(|| Ok((structure::flatten(nodes, flow.receivers, &mut registers), registers)), Err)
}

impl Selector<'_> {
    /// Gives up, at the current instruction. Selection runs on with whatever values, and its result is thrown away.
    fn refuse(&mut self, message: impl std::fmt::Display) -> Term {
        self.refusal.get_or_insert_with(|| Diagnostic::new(self.function[self.root].position, message));
        Term::NOTHING
    }

    pub(crate) fn unsupported(&mut self, what: &str) -> Term {
        self.refuse(format!("{what} cannot be compiled for {}", self.program.processor))
    }

    /// A slot, unless the processor has run out of them.
    fn granted(&mut self, slot: Result<u8, String>) -> u8 {
        slot.map_err(|cause| self.refuse(cause)).unwrap_or(0)
    }

    /// Selects an instruction that holds no regions and ends none.
    fn instruction(&mut self, inst: ir::Inst) {
        let (function, result) = (self.function, self.function.results(inst).first().copied());
        let (op, operands) = (function[inst].op, function.operands(inst));
        let term = match (op, function[inst].attribute) {
            (Op::Construct, _) => {
                let words: SmallVec<[Word; 4]> = operands.iter().map(|&part| self.word_of(part)).collect();
                Term::of(Type::I32, &words)
            }
            (Op::Variable, _) => Term::int(self.program.memory.variables[&inst]),
            (Op::Load | Op::AtomicLoad, _) => self.load(),
            (Op::Store | Op::AtomicStore, _) => self.store(),
            (Op::Fence | Op::Barrier, _) => self.barrier(),
            (Op::CastSpace, _) => self.cast_space(),
            // A constant buffer has no address. What reads it looks at the pointer itself.
            (Op::Chain | Op::PtrOffset, _) if self.constants_at(function.result(inst)).is_some() => Term::NOTHING,
            (_, Attribute::Builtin(builtin, axis)) => self.builtin(builtin, axis),
            _ if let Some(term) = self.stage_operation() => term,
            _ => rules::apply(self, inst).unwrap_or_else(|| {
                let typed = result.iter().chain(operands).next();
                let ty = typed.map(|&value| format!(" of {}", ir::text::type_name(self.pool, self.type_of(value))));
                self.unsupported(&format!("`{op}`{}", ty.unwrap_or_default()))
            }),
        };
        if let Some(result) = result {
            self.terms[result] = Term { ty: self.type_of(result), ..term };
        }
    }

    fn type_of(&self, value: Value) -> Type {
        self.function.type_of(self.pool, value)
    }

    fn space_of(&self, pointer: Value) -> Option<AddressSpace> {
        self.pool.space(self.type_of(pointer))
    }

    /// The registers that a value of this type takes.
    fn len_of(&self, ty: Type) -> usize {
        (usize::from(self.pool.components(ty)) * self.pool.component(ty).bits().div_ceil(32).max(1) as usize).min(4)
    }

    /// The term of a number, or of a value that has been selected.
    pub(crate) fn known(&self, value: Value) -> Term {
        let constant = self.pool.bits(value).map(|bits| Term::constant(self.type_of(value), bits));
        constant.or(self.terms.get(value).copied()).unwrap_or(Term::NOTHING)
    }

    pub(crate) fn value(&mut self, value: Value) -> Term {
        let (ty, space) = (self.type_of(value), self.space_of(value));
        let term = match self.pool.get(value) {
            _ if space.is_some() && self.constants_at(value).is_some() => {
                self.unsupported("a pointer to uniforms or constants that is kept, compared or chosen among several")
            }
            None | Some(Constant::Scalar(_) | Constant::Undefined) => self.known(value),
            Some(Constant::Composite(parts)) if self.pool.component(ty).bits() == 32 => {
                Term::of(ty, &parts.iter().map(|&part| self.known(part).words[0]).collect::<SmallVec<[Word; 4]>>())
            }
            // Address 0 is a real place, but no kernel's buffer.
            Some(Constant::Zero) if space.is_some() => Term::int(
                if matches!(space, Some(AddressSpace::Global | AddressSpace::Constant | AddressSpace::Generic)) {
                    0
                } else {
                    u32::MAX
                },
            ),
            Some(&Constant::Global(global)) => self.address_of(global),
            Some(&Constant::Opaque(opaque)) => self.unsupported(&self.pool[opaque].name),
            Some(_) => self.unsupported(&format!("a constant of {}", ir::text::type_name(self.pool, ty))),
        };
        Term { ty, ..term }
    }

    fn word_of(&mut self, value: Value) -> Word {
        let term = self.value(value);
        self.word(term)
    }

    /// One channel of a GPR that the hardware sets.
    fn input(&mut self, gpr: u8, chan: Chan) -> Term {
        let is_it = |&vreg: &Vreg| (self.registers.gpr(vreg), self.registers.chan(vreg)) == (gpr, chan);
        let vreg = self.registers.inputs.iter().copied().find(is_it).unwrap_or_else(|| {
            let registers = &mut self.registers;
            let neighbour = registers.inputs.iter().find(|&&other| registers.gpr(other) == gpr);
            let bundle = neighbour.and_then(|&other| registers.all[other].bundle);
            let (bundle, vreg) =
                (bundle.unwrap_or_else(|| registers.bundles.push(SmallVec::new())), registers.fresh(Some(chan)));
            registers.all[vreg].gpr = Some(gpr);
            registers.join(vreg, bundle);
            *registers.inputs.push_mut(vreg)
        });
        Word::Register(vreg).into()
    }
}
