//! Emits one ALU instruction, moving whatever operands it cannot take as they are. The tables say what it can.

use opsmith_ir::Type;
use opsmith_isa::{
    self as isa, Accept, Feature, Form, Implicit, Opcode, OperandInfo, Property, Role, Special, Target, Unit,
};
use smallvec::SmallVec;

use super::Selector;
use super::term::{Storage, Term, Word};
use crate::machine::{Access, Constraint, File, Kind, Operand, Place};

/// What an ALU instruction takes and gives on one target, in the order that rules use.
#[derive(Clone, Copy, Default)]
pub(super) struct Signature {
    sources: [Option<&'static OperandInfo>; 3],
    results: [Option<&'static OperandInfo>; 2],
    reads_flag: bool,
    writes_flag: bool,
    is_vector: bool,
    has_short_form: bool,
    commutes: bool,
    bus_limit: u32,
}

impl Signature {
    fn of(opcode: Opcode, target: Target) -> Option<Self> {
        let encoding =
            target.encoding(opcode, isa::Inst::new(opcode).form).or_else(|| target.encodings(opcode).next())?;
        let is_vector = opcode.unit() == Unit::Valu;
        Some(Self {
            sources: [Role::Src0, Role::Src1, Role::Src2].map(|role| encoding.operand(role)),
            results: [Role::Vdst, Role::Sdst].map(|role| encoding.operand(role).filter(|operand| operand.is_def())),
            reads_flag: encoding.implicit_uses().contains(Implicit::SCC),
            writes_flag: encoding.implicit_defs().contains(Implicit::SCC),
            is_vector,
            has_short_form: target.encoding(opcode, Form::E32).is_some(),
            commutes: opcode.commuted().is_some_and(|other| target.encoding(other, Form::E32).is_some()),
            bus_limit: if is_vector { target.constant_bus_limit(opcode) } else { u32::MAX },
        })
    }
}

/// The scalar values that one instruction reads.
#[derive(Default)]
struct Bus {
    values: SmallVec<[Place; 3]>,
    literal: Option<Place>,
}

impl Bus {
    fn admit(&mut self, place: Place, limit: u32) -> bool {
        let is_new = !self.values.contains(&place);
        let has_room = (self.values.len() as u32) < limit;
        if is_new && has_room {
            self.values.push(place);
        }
        !is_new || has_room
    }
}

impl Selector<'_> {
    fn signature(&mut self, opcode: Opcode) -> Option<Signature> {
        let target = self.target;
        *self.signatures.entry(opcode).or_insert_with(|| Signature::of(opcode, target))
    }

    /// Emits `opcode` with these fields and sources, and gives its first `N` results.
    pub(crate) fn machine<const N: usize>(
        &mut self,
        opcode: Opcode,
        fields: &[(Role, i64)],
        sources: &[Term],
    ) -> [Term; N] {
        let Some(signature) = self.signature(opcode) else {
            self.refuse(format!("{} lacks {}", self.target, opcode.name()));
            return [Term::NOTHING; N];
        };
        let mut operands = SmallVec::<[Operand; 8]>::new();
        self.sources(&signature, sources, N == 1 && fields.is_empty(), &mut operands);
        if let Some(&truth) = sources.last().filter(|_| signature.reads_flag) {
            operands.push(Operand::read(Role::Src2, self.in_flag(truth)));
        }
        fields.iter().for_each(|&(role, value)| operands.push(Operand::read(role, value)));

        let mut results = [Term::NOTHING; N];
        let mut wanted = results.iter_mut();
        for info in signature.results.into_iter().flatten() {
            let Some(result) = wanted.next() else {
                // An unwanted carry goes where the short encoding puts it, unless it can be thrown away.
                let sink = if self.target.has(Feature::Gfx10Insts) { Special::Null } else { Special::Vcc };
                operands.push(Operand::write(info.role(), sink));
                continue;
            };
            let tuple = self.fresh(
                if info.accepts(Accept::Vgpr) { File::Vector } else { File::Scalar },
                info.dwords(self.target.wave),
            );
            let is_mask = info.ty() == isa::Type::LaneMask;
            if is_mask {
                self.code.constrain(tuple, Constraint::PrefersVcc);
            }
            // In wave64 the first half of such an instruction writes its mask before the second has read its sources.
            let runs_twice = is_mask && tuple.len == 2 && self.target.has(Feature::Gfx10Insts);
            let is_early = runs_twice
                || opcode.is(Property::EarlyClobber)
                || tuple.len == 2
                    && signature.is_vector
                    && self.target.has(Feature::MadIntraFwdBug)
                    && signature.results[1].is_some();
            operands.push(Operand::new(info.role(), if is_early { Access::EarlyWrite } else { Access::Write }, tuple));
            *result = Term::of(tuple, value_type(info));
        }
        let flag = wanted.next().filter(|_| signature.writes_flag).map(|result| {
            let flag = self.fresh(File::Flag, 1);
            operands.push(Operand::write(Role::Sdst, flag));
            *result = Term::of(flag, Type::BOOL);
            flag.first
        });
        self.push(Kind::Machine(opcode), &operands);
        if let Some((flag, &source)) = flag.zip(self.insts.last()) {
            self.flag_sources.insert(flag, source);
            self.in_scc = Some((flag, flag));
        }
        results
    }

    fn sources(
        &mut self,
        signature: &Signature,
        terms: &[Term],
        is_simple: bool,
        operands: &mut SmallVec<[Operand; 8]>,
    ) {
        let infos = signature.sources.into_iter().flatten();
        // Most instructions read nothing but vector registers as they are.
        let plain = infos.clone().zip(terms).map_while(|(info, &term)| self.as_it_is(info, term));
        plain.for_each(|operand| operands.push(operand));
        if operands.len() == terms.len() {
            return;
        }
        operands.clear();
        let mut sources = SmallVec::<[_; 3]>::new();
        for (info, mut term) in infos.zip(terms.iter().copied()) {
            let is_float = matches!(info.ty(), isa::Type::F16 | isa::Type::F32 | isa::Type::F64)
                && info.ty().bits() == term.ty.bits();
            if !(is_float && (info.takes_neg() || !term.neg) && (info.takes_abs() || !term.abs)) {
                term = self.plain(term);
            }
            if info.ty() == isa::Type::LaneMask {
                term = self.lanes(term);
            }
            sources.push((info, term));
        }
        // Before GFX10 only the short encoding has room for a literal, as its first source beside a vector register.
        let is_short = signature.has_short_form
            && is_simple
            && signature.results[0].is_some()
            && sources.iter().all(|(_, term)| !term.neg && !term.abs);
        let literal_place = match &sources[..] {
            [_] if is_short => Some(0),
            [_, (_, other)] if is_short && self.is_vector(*other) => Some(0),
            [(_, other), _] if is_short && signature.commutes && self.is_vector(*other) => Some(1),
            _ => None,
        };
        let any_takes_literal = !signature.is_vector || self.target.has(Feature::Vop3Literal);
        let mut bus = Bus::default();
        // Operands that cannot be in a vector register have first claim on the bus.
        for may_be_vector in [false, true] {
            for (index, &(info, term)) in
                sources.iter().enumerate().filter(|(_, (info, _))| info.accepts(Accept::Vgpr) == may_be_vector)
            {
                let takes_literal = any_takes_literal && info.accepts(Accept::Literal) || literal_place == Some(index);
                let mut operand =
                    Operand::read(info.role(), self.source(info, term, takes_literal, signature.bus_limit, &mut bus));
                (operand.mods.neg, operand.mods.abs) = (term.neg, term.abs);
                operands.push(operand);
            }
        }
    }

    #[inline]
    fn as_it_is(&self, info: &OperandInfo, term: Term) -> Option<Operand> {
        let Term { storage: Storage::One(Word::Reg(vreg)), neg: false, abs: false, .. } = term else { return None };
        let fits = info.accepts(Accept::Vgpr) && info.dwords(self.target.wave) == 1;
        (fits && self.code.file(vreg) == File::Vector).then(|| Operand::read(info.role(), vreg))
    }

    fn source(&mut self, info: &OperandInfo, term: Term, takes_literal: bool, limit: u32, bus: &mut Bus) -> Place {
        let term = term.part(0, info.dwords(self.target.wave));
        if let Some(operand) = self.as_it_is(info, term) {
            return operand.place;
        }
        let mut words = term.words();
        if let Some(bits) = term.bits() {
            let bits = if info.ty().bits() == 16 { bits & 0xffff } else { bits };
            let constant = Place::Imm(bits as i64);
            if info.accepts(Accept::Inline)
                && info.ty() != isa::Type::LaneMask
                && isa::is_inline(bits, info.ty(), self.target.processor)
            {
                return constant;
            }
            if takes_literal
                && term.len() == 1
                && bus.literal.is_none_or(|other| other == constant)
                && bus.admit(constant, limit)
            {
                bus.literal = Some(constant);
                return constant;
            }
            words.iter_mut().filter(|word| **word == Word::Undefined).for_each(|word| *word = Word::Const(0));
        }
        if let Storage::One(Word::Exec(_)) | Storage::Two(Word::Exec(_), _) = term.storage
            && limit == u32::MAX
        {
            return if term.len() == 2 { Special::Exec.into() } else { words[0].place() };
        }
        let may_be_scalar = info.accepts(Accept::Sgpr) && !self.is_vector(term);
        let is_on_bus = self.as_tuple(&words).is_some_and(|tuple| bus.values.contains(&tuple.into()));
        if info.accepts(Accept::Vgpr) && !(may_be_scalar && (is_on_bus || (bus.values.len() as u32) < limit)) {
            return self.in_file(&words, File::Vector).into();
        }
        let place = self.in_file(&words, File::Scalar).into();
        bus.admit(place, limit);
        place
    }
}

fn value_type(info: &OperandInfo) -> Type {
    match info.ty() {
        isa::Type::LaneMask => Type::BOOL,
        isa::Type::F16 => Type::F16,
        isa::Type::F32 => Type::F32,
        isa::Type::F64 => Type::F64,
        isa::Type::B64 => Type::I64,
        _ => Type::I32,
    }
}
