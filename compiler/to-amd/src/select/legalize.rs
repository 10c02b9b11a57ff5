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
    /// Whether `op_sel` picks the half of each 16-bit source.
    selects_halves: bool,
    bus_limit: u32,
}

impl Signature {
    #[inline(never)]
    fn of(opcode: Opcode, target: Target) -> Option<Self> {
        let encoding =
            target.encoding(opcode, isa::Inst::new(opcode).form).or_else(|| target.encodings(opcode).next())?;
        let is_vector = opcode.unit() == Unit::Valu;
        let has_field = |role| encoding.operand(role).is_some_and(|field| field.range(target).is_some());
        Some(Self {
            sources: [Role::Src0, Role::Src1, Role::Src2].map(|role| encoding.operand(role)),
            results: [Role::Vdst, Role::Sdst].map(|role| encoding.operand(role).filter(|operand| operand.is_def())),
            reads_flag: encoding.implicit_uses().contains(Implicit::SCC),
            writes_flag: encoding.implicit_defs().contains(Implicit::SCC),
            is_vector,
            has_short_form: target.encoding(opcode, Form::E32).is_some(),
            commutes: opcode.commuted().is_some_and(|other| target.encoding(other, Form::E32).is_some()),
            selects_halves: has_field(Role::OpSel) && !has_field(Role::OpSelHi) && !opcode.is(Property::Dot),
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
    /// Emits `opcode` with these fields and sources, and gives its first `N` results.
    #[inline]
    pub(crate) fn machine<const N: usize>(
        &mut self,
        opcode: Opcode,
        fields: &[(Role, i64)],
        sources: &[Term],
    ) -> [Term; N] {
        let mut results = [Term::NOTHING; N];
        self.emit(opcode, fields, sources, &mut results);
        results
    }

    #[inline(never)]
    fn emit(&mut self, opcode: Opcode, fields: &[(Role, i64)], sources: &[Term], results: &mut [Term]) {
        let Some(signature) = *self.signatures.get(opcode, || Signature::of(opcode, self.target)) else {
            self.refuse(format!("{} lacks {}", self.target, opcode.name()));
            return;
        };
        let mut operands = SmallVec::<[Operand; 8]>::new();
        self.sources(&signature, sources, results.len() == 1 && fields.is_empty(), &mut operands);
        if let Some(&truth) = sources.last().filter(|_| signature.reads_flag) {
            operands.push(Operand::read(Role::Src2, self.in_flag(truth)));
        }
        fields.iter().for_each(|&(role, value)| operands.push(Operand::read(role, value)));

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
    }

    fn sources(
        &mut self,
        signature: &Signature,
        terms: &[Term],
        is_simple: bool,
        operands: &mut SmallVec<[Operand; 8]>,
    ) {
        let mut scalars = 0;
        for (info, term) in signature.sources.iter().flatten().zip(terms) {
            let Some(place) = self.as_it_is(info, term, &mut scalars) else { break };
            operands.push(Operand::read(info.role(), place));
        }
        if operands.len() < terms.len() || scalars > signature.bus_limit {
            operands.clear();
            self.moved_sources(signature, terms, is_simple, operands);
        }
    }

    /// The place of a dword that needs no modifier, move or literal, as most sources do. Counts it if it takes the bus.
    #[inline(always)]
    fn as_it_is(&self, info: &OperandInfo, term: &Term, scalars: &mut u32) -> Option<Place> {
        let &Term { storage: Storage::One(word), neg: false, abs: false, is_high: false, .. } = term else {
            return None;
        };
        let fits = match word {
            _ if info.dwords(self.target.wave) != 1 => false,
            Word::Reg(vreg) if self.code.file(vreg) == File::Vector => info.accepts(Accept::Vgpr),
            Word::Reg(vreg) if self.code.file(vreg) == File::Scalar => {
                *scalars += 1;
                info.accepts(Accept::Sgpr)
            }
            Word::Const(bits) => return self.inline_constant(info, bits.into()),
            _ => false,
        };
        fits.then(|| word.place())
    }

    fn inline_constant(&self, info: &OperandInfo, bits: u64) -> Option<Place> {
        let bits = constant_bits(info, bits);
        let is_taken = info.accepts(Accept::Inline) && info.ty() != isa::Type::LaneMask;
        (is_taken && isa::is_inline(bits, info.ty(), self.target.processor)).then_some(Place::Imm(bits as i64))
    }

    #[inline(never)]
    fn moved_sources(
        &mut self,
        signature: &Signature,
        terms: &[Term],
        is_simple: bool,
        operands: &mut SmallVec<[Operand; 8]>,
    ) {
        let mut sources = SmallVec::<[_; 3]>::new();
        for (&info, mut term) in signature.sources.iter().flatten().zip(terms.iter().copied()) {
            let is_float = matches!(info.ty(), isa::Type::F16 | isa::Type::F32 | isa::Type::F64)
                && info.ty().bits() == term.ty.bits();
            if !(is_float && (info.takes_neg() || !term.neg) && (info.takes_abs() || !term.abs)) {
                term = self.plain(term);
            } else if term.is_high && !signature.selects_halves {
                term = self.shifted_down(term);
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
            && sources.iter().all(|(_, term)| !term.neg && !term.abs && !term.is_high);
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
        let high_halves = sources.iter().rfold(0, |bits, (_, term)| bits << 1 | i64::from(term.is_high));
        if high_halves != 0 {
            operands.push(Operand::read(Role::OpSel, high_halves));
        }
    }

    fn source(&mut self, info: &OperandInfo, term: Term, takes_literal: bool, limit: u32, bus: &mut Bus) -> Place {
        let (term, mut scalars) = (term.part(0, info.dwords(self.target.wave)), 0);
        if let Some(place) = self.as_it_is(info, &term, &mut scalars)
            && (scalars == 0 || bus.admit(place, limit))
        {
            return place;
        }
        let mut words = term.words();
        if let Some(bits) = term.bits() {
            if let Some(constant) = self.inline_constant(info, bits) {
                return constant;
            }
            let constant = Place::Imm(constant_bits(info, bits) as i64);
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

fn constant_bits(info: &OperandInfo, bits: u64) -> u64 {
    if info.ty().bits() == 16 { bits & 0xffff } else { bits }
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
