//! What the rules in `grammars/rules/spirv` are given: guards, builders, and the emitter of instructions.

use opsmith_ir::matching::{Emitter, Matcher};
use opsmith_ir::{AddressSpace, Flags, Function, Pool, Type, TypeData, Value};
use opsmith_spirv::{ExtSet, Op, PackedVectorFormat, Scope, Version, ext};

pub(crate) use crate::Context;
use crate::forms::Form;
pub(crate) use crate::values::Term;
use crate::values::Words;

#[derive(Clone, Copy)]
pub(crate) enum Opcode {
    Core(Op),
    Extended(ExtSet, u32),
}

/// What an instruction needs of the operands that a rule gives it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Operands {
    /// A bit for each operand that must be a vector if the result is one.
    pub spread: u8,
    /// Whether the subgroup scope comes before them.
    pub is_scoped: bool,
}

impl Operands {
    const ELEMENTWISE: Self = Self { spread: u8::MAX, is_scoped: false };
}

impl Matcher for Context<'_> {
    #[inline]
    fn pool(&self) -> &Pool {
        self.pool
    }

    #[inline]
    fn function(&self) -> &Function {
        self.function
    }
}

impl Emitter for Context<'_> {
    type Term = Term;

    #[inline]
    fn term(&mut self, value: Value) -> Term {
        self.any(value)
    }

    #[inline]
    fn term_type(&self, term: Term) -> Type {
        term.form.ty
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Term {
        let value = self.pool.scalar(ty, bits);
        self.constant_term(value)
    }

    #[inline]
    fn shaped(&mut self, scalar: Type, like: Type) -> Type {
        if scalar.is_scalar() { self.pool.shaped(scalar, like) } else { scalar }
    }
}

/// Instructions.
impl Context<'_> {
    pub(crate) fn emit(&mut self, opcode: Opcode, needs: Operands, ty: Type, operands: &[Term]) -> Term {
        let mut args = Words::new();
        let (op, takes_any_signedness) = match opcode {
            Opcode::Core(op) => (op, op.is_sign_agnostic()),
            Opcode::Extended(set, number) => {
                args.extend([self.out.import(set).0, number]);
                (Op::ExtInst, set == ExtSet::Glsl)
            }
        };
        if needs.is_scoped {
            args.push(self.word(Scope::Subgroup.0));
        }
        for (place, mut operand) in operands.iter().copied().enumerate() {
            if !takes_any_signedness && self.pool.space(operand.form.ty).is_none() {
                operand = self.convert(operand, Form::plain(operand.form.ty));
            }
            if needs.spread >> place & 1 != 0 {
                operand = self.spread(operand, ty);
            }
            args.push(operand.id.0);
        }
        let term = self.compute(op, Form::plain(ty), &args);
        if op.is_contractible() && !self.flags.contains(Flags::FUSE) {
            self.forbid_contraction();
        }
        term
    }

    fn forbid_contraction(&mut self) {
        match self.code.last() {
            Some(line) if !self.profile.is_kernel => line.is_exact = true,
            _ => self.forbids_contraction = true,
        }
    }
}

/// Guards.
impl Context<'_> {
    pub(crate) fn kernel(&self) -> bool {
        self.profile.is_kernel
    }

    pub(crate) fn supports(&self, opcode: Opcode) -> bool {
        let target = &self.profile.target;
        match opcode {
            Opcode::Core(op) => op.info().is_some_and(|info| target.supports(info.requirements)),
            Opcode::Extended(set, number) => set
                .instruction(number)
                .is_some_and(|info| info.requirements.extensions.iter().all(|&extension| target.allows(extension))),
        }
    }

    pub(crate) fn used_once(&self, value: Value) -> bool {
        self.is_used_once(value)
    }

    pub(crate) fn scalar(&self, value: Value) -> bool {
        self.type_of(value).is_scalar()
    }

    pub(crate) fn matrix(&self, value: Value) -> bool {
        matches!(self.pool[self.type_of(value)], TypeData::Matrix { .. })
    }

    pub(crate) fn lacks_unsigned_conversion(&self) -> bool {
        self.constants.is_evaluating() && !self.profile.is_kernel && !self.profile.is_at_least(Version::V1_4)
    }

    pub(crate) fn dynamic_broadcast(&self) -> bool {
        self.profile.is_at_least(Version::V1_5)
    }

    pub(crate) fn is_address_pair(&self, value: Value) -> bool {
        !self.profile.is_kernel && self.pool[self.type_of(value)] == TypeData::Vector { element: Type::I32, len: 2 }
    }
}

/// Builders.
impl Context<'_> {
    fn member(&mut self, pair: Term, index: u32) -> Term {
        let form = self.value_element(pair.form, index);
        self.compute(Op::CompositeExtract, form, &[pair.id.0, index])
    }

    pub(crate) fn high_half(&mut self, opcode: Opcode, x: Term, y: Term) -> Term {
        let ty = if x.form.ty.is_scalar() { y.form.ty } else { x.form.ty };
        let operands = [x, y].map(|term| self.spread(term, ty));
        let pair = self.pair_form([ty; 2]).ty;
        let pair = self.emit(opcode, Operands::default(), pair, &operands);
        self.member(pair, 1)
    }

    pub(crate) fn packed_dot(&mut self, opcode: Opcode, x: Term, y: Term) -> Term {
        let Opcode::Core(op) = opcode else { return Term::NOTHING };
        let [x, y] = [x, y].map(|term| self.convert(term, Form::plain(term.form.ty)).id.0);
        self.compute(op, Form::plain(Type::I32), &[x, y, PackedVectorFormat::PackedVectorFormat4x8Bit.0])
    }

    /// The significand and the exponent.
    fn frexp(&mut self, x: Term) -> [Term; 2] {
        let (ty, exponent) = (x.form.ty, self.pool.shaped(Type::I32, x.form.ty));
        if self.profile.is_kernel {
            let variable = self.local(Form::plain(exponent));
            let opcode = Opcode::Extended(ExtSet::OpenCl, ext::OpenCl::frexp.0);
            let mantissa = self.emit(opcode, Operands::default(), ty, &[x, variable]);
            self.code.last().into_iter().for_each(|line| line.has_effect = true);
            return [mantissa, self.compute(Op::Load, Form::plain(exponent), &[variable.id.0])];
        }
        let pair = self.pair_form([ty, exponent]).ty;
        let pair = self.emit(Opcode::Extended(ExtSet::Glsl, ext::Glsl::FrexpStruct.0), Operands::default(), pair, &[x]);
        [0, 1].map(|index| self.member(pair, index))
    }

    pub(crate) fn mantissa(&mut self, x: Term) -> Term {
        self.frexp(x)[0]
    }

    pub(crate) fn exponent(&mut self, x: Term) -> Term {
        self.frexp(x)[1]
    }

    pub(crate) fn convert_towards_zero(&mut self, x: Term, bits: u64) -> Term {
        let ty = self.pool.shaped(Type::float(bits as u32).unwrap_or(Type::F32), x.form.ty);
        let term = self.compute(Op::FConvert, Form::plain(ty), &[x.id.0]);
        self.code.last().into_iter().for_each(|line| line.rounds_towards_zero = true);
        term
    }

    pub(crate) fn exact_fma(&mut self, x: Term, y: Term, z: Term) -> Term {
        let ty = [x, y].iter().map(|term| term.form.ty).find(|ty| !ty.is_scalar()).unwrap_or(z.form.ty);
        let exact = Op::from_name("OpFmaKHR").map(Opcode::Core).filter(|&opcode| self.supports(opcode));
        let opcode = exact.unwrap_or(Opcode::Extended(ExtSet::Glsl, ext::Glsl::Fma.0));
        let term = self.emit(opcode, Operands::ELEMENTWISE, ty, &[x, y, z]);
        self.forbid_contraction();
        term
    }

    pub(crate) fn lane(&mut self) -> Term {
        self.builtin(opsmith_ir::Builtin::Lane, 0)
    }

    pub(crate) fn compare_pointers(&mut self, as_pointers: Opcode, as_integers: Opcode, x: Value, y: Value) -> Term {
        let (ty, terms) = (self.type_of(x), [self.own(x), self.own(y)]);
        let space = self.pool.space(ty).unwrap_or(AddressSpace::Generic);
        let may_compare =
            self.profile.is_kernel && self.supports(as_pointers) && !self.options.translator_compatibility;
        if self.profile.is_physical(space) && !may_compare {
            let addresses = [x, y].map(|pointer| self.address(pointer));
            return self.emit(as_integers, Operands::default(), Type::BOOL, &addresses);
        }
        let form = self.common_form(ty, &terms);
        let terms = terms.map(|term| self.convert(term, form));
        self.emit(as_pointers, Operands::default(), Type::BOOL, &terms)
    }
}
