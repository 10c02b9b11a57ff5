//! Instruction selection: one walk over the lowered IR, in which rules choose the arithmetic and the modules here add
//! control flow, addresses and cross-lane code.
//!
//! An instruction is selected even if its user's rule folds it in; dead code is removed afterwards. A uniform value is
//! computed on the scalar unit if its operands are there, and otherwise stays where they are.

mod address;
mod control;
mod halves;
mod image;
mod inputs;
mod legalize;
mod memory;
mod ordering;
mod stage;
mod subgroup;
mod term;

use opsmith_ir::{self as ir, AddressSpace, Arena, Constant, Diagnostic, Op, Pool, Type, Value};
use opsmith_isa::object::Kernel;
use opsmith_isa::{Implicit, Property, Special, Target, Unit};
use rustc_hash::FxHashMap;

use crate::by_opcode::ByOpcode;
use crate::divergence::Divergence;
use crate::machine::{self, File, Kind, Operand, Place, Vreg};
use crate::prepare::Program;
use crate::rules;
pub(crate) use address::{Route, offset_range};
pub(crate) use image::Count;
pub(crate) use term::{Storage, Term, Word};

/// What later stages need to know about a kernel's private memory.
#[derive(Debug, Default)]
pub(crate) struct Frame {
    /// The bytes that variables take. Spills go after them.
    pub(crate) scratch_bytes: u32,
    /// Whether the kernel can reach scratch at all.
    pub(crate) has_scratch: bool,
    /// The first register of the descriptor through which it does, on processors that need one.
    pub(crate) scratch_descriptor: Option<u16>,
}

pub(crate) struct Selector<'a> {
    pub(crate) program: &'a Program,
    pub(crate) pool: &'a Pool,
    pub(crate) function: &'a ir::Function,
    pub(crate) target: Target,
    divergence: Divergence,
    kernel: &'a mut Kernel,
    /// The instruction that is being selected.
    pub(crate) root: ir::Inst,
    /// Whether it belongs on the scalar unit.
    pub(crate) is_scalar: bool,
    /// Whether every lane is enabled for now, whatever the program says.
    is_whole_wave: bool,
    scalar_cache: ordering::ScalarCache,
    terms: Arena<Value, Term>,
    code: machine::Function,
    /// The block that is being filled.
    insts: Vec<machine::Inst>,
    flow: control::Flow,
    inputs: inputs::Inputs,
    stage: stage::StageInputs,
    memos: FxHashMap<term::Memo, Term>,
    /// How much of images' and samplers' descriptors has been loaded since those in `memos` were dropped.
    descriptor_bytes: u32,
    signatures: ByOpcode<Option<legalize::Signature>>,
    /// The instruction that gives each value of SCC.
    flag_sources: FxHashMap<Vreg, machine::Inst>,
    /// Which of those values SCC holds now, and under which name.
    in_scc: Option<(Vreg, Vreg)>,
    refusal: Option<Diagnostic>,
}

/// Selects the code of `program`, and notes in `kernel` what it needs from the dispatch.
pub(crate) fn select(
    program: &Program,
    kernel: &mut Kernel,
    with_scratch: bool,
) -> Result<(machine::Function, Frame), Diagnostic> {
    let (pool, function) = (&program.module.pool, program.function());
    let mut selector = Selector {
        program,
        pool,
        function,
        target: program.target,
        divergence: Divergence::of(pool, function),
        kernel,
        root: ir::Key::new(0),
        is_scalar: false,
        is_whole_wave: false,
        scalar_cache: ordering::ScalarCache::Fresh,
        terms: Arena::filled(function.value_count(), Term::NOTHING),
        code: machine::Function::default(),
        insts: Vec::new(),
        flow: control::Flow::default(),
        inputs: inputs::Inputs::default(),
        stage: stage::StageInputs::default(),
        memos: FxHashMap::default(),
        descriptor_bytes: 0,
        signatures: ByOpcode::new(),
        flag_sources: FxHashMap::default(),
        in_scc: None,
        refusal: None,
    };
    selector.code.reserve(program.survey.instructions);
    selector.whole_function();
    selector.set_position(ir::Position::Unknown);
    let frame = selector.prologue(with_scratch || program.memory.scratch_bytes > 0);
    selector.refusal.map_or(Ok((selector.code, frame)), Err)
}

impl Selector<'_> {
    /// Gives up, at the current instruction. Selection runs on with whatever values, and its result is thrown away.
    pub(crate) fn refuse(&mut self, message: impl std::fmt::Display) -> Term {
        self.refusal.get_or_insert_with(|| Diagnostic::new(self.function[self.root].position, message));
        Term::NOTHING
    }

    fn set_position(&mut self, position: ir::Position) {
        if self.program.keeps_positions {
            self.code.set_position(position);
        }
    }

    fn push(&mut self, kind: Kind, operands: &[Operand]) {
        let (mut writes_any, mut writes_state) = (false, false);
        for operand in operands.iter().filter(|operand| operand.access.writes()) {
            writes_any = true;
            writes_state |= matches!(operand.place, Place::Special(it) if !matches!(it, Special::Null | Special::Vcc));
        }
        let mut has_effect = !writes_any || writes_state;
        if let Some(opcode) = kind.opcode().filter(|opcode| opcode.unit() != Unit::Valu) {
            let implicit = opcode.implicit_defs();
            has_effect |= implicit.contains(Implicit::EXEC) || opcode.is(Property::Atomic);
            self.in_scc.take_if(|_| implicit.contains(Implicit::SCC));
        }
        self.insts.push(self.code.create(kind, operands, has_effect));
    }

    /// Selects an instruction that holds no regions and ends none.
    fn instruction(&mut self, inst: ir::Inst) {
        let (function, result) = (self.function, self.function.results(inst).first().copied());
        if function[inst].op == Op::PtrOffset && self.is_folded(function.result(inst)) {
            return;
        }
        let is_in_lanes = |&operand: &Value| !operand.is_constant() && self.is_vector(self.terms[operand]);
        self.is_scalar = !result.is_some_and(|result| self.divergence.is_divergent(result))
            && !function.operands(inst).iter().any(is_in_lanes);
        self.watch_shared_cache();
        let term = match function[inst].op {
            Op::Construct if self.is_packed() => self.join_halves(),
            // The store that uses it reads its operands.
            Op::Construct => Term::NOTHING,
            Op::AccessImage | Op::UpdateImage => self.image_operation(),
            _ if let Some(term) = self.program.stage.and_then(|abi| self.stage_operation(abi)) => term,
            _ => rules::apply(self, inst).unwrap_or_else(|| self.refuse(self.program.cannot_compile(inst))),
        };
        if let Some(result) = result {
            self.terms[result] = Term { ty: self.type_of(result), ..term };
        }
    }

    fn type_of(&self, value: Value) -> Type {
        self.function.type_of(self.pool, value)
    }

    /// Whether the result of the current instruction is the same in all lanes.
    pub(crate) fn is_uniform(&self) -> bool {
        !self.is_whole_wave && !self.divergence.is_divergent(self.function.result(self.root))
    }

    /// The dwords that a value of this type takes.
    pub(crate) fn len_of(&self, ty: Type) -> u8 {
        match self.pool.space(ty) {
            Some(AddressSpace::Function | AddressSpace::Private | AddressSpace::Workgroup) => 1,
            Some(_) => 2,
            None if ty == Type::BOOL => self.mask_len(),
            None => self.pool.components(ty) * self.pool.component(ty).bits().div_ceil(32) as u8,
        }
    }

    /// A scalar constant. A narrow integer is sign-extended, so that small negative ones stay inline.
    pub(crate) fn scalar_constant(&self, ty: Type, bits: u64) -> Term {
        match ty {
            Type::BOOL => self.constant_mask((bits & 1).wrapping_neg()),
            Type::I8 | Type::I16 => Term { ty, ..Term::int(ty.sign_extend(bits) as u32) },
            _ => Term { ty, ..Term::long(bits).part(0, self.len_of(ty)) },
        }
    }

    pub(crate) fn value(&mut self, value: Value) -> Term {
        let Some(constant) = self.pool.get(value) else { return self.terms[value] };
        let ty = self.type_of(value);
        let term = match *constant {
            Constant::Scalar(bits) => self.scalar_constant(ty, bits),
            Constant::Undefined if ty == Type::BOOL => self.constant_mask(0),
            Constant::Undefined => {
                self.gathered(&[Word::Undefined; 4][..self.len_of(ty).clamp(1, 4).into()], File::Vector)
            }
            // Address 0 is a real place in LDS and scratch.
            Constant::Zero if self.pool.space(ty).is_some() => {
                [Term::int(u32::MAX), Term::long(0)][usize::from(self.len_of(ty) == 2)]
            }
            Constant::Global(global) => self.address_of(self.program.memory.homes[global]),
            _ => {
                self.refuse(format!("{} cannot be compiled for {}", self.program.describe_constant(value), self.target))
            }
        };
        Term { ty, ..term }
    }
}
