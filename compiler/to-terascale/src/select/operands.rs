//! Appends ALU operations, with their operands moved to registers where no group could read them as they are.

use opsmith_ir::Key;
use opsmith_isa::terascale::{Chan, Limits, Locks, Opcode, Property, Source, Src};
use smallvec::SmallVec;

use super::{Selector, Term};
use crate::machine::{Inst, Kind, Operand, Vreg, Word};

/// How far back the instruction that gives a register is looked for.
const LOOK_BACK: usize = 64;
const SIGN: u32 = 1 << 31;

/// The constants that one instruction reads.
pub(crate) struct ConstantPorts {
    limits: &'static Limits,
    ports: SmallVec<[(u8, u16, u32); 4]>,
    literals: SmallVec<[u32; 4]>,
    locks: Locks,
}

impl ConstantPorts {
    /// Whether one group can read this as well.
    pub(crate) fn admit(&mut self, word: Word) -> bool {
        fn add<T: PartialEq>(list: &mut SmallVec<[T; 4]>, item: T, most: u32) -> bool {
            list.contains(&item) || list.len() < most as usize && (list.push(item), true).1
        }
        match word {
            Word::Bits(bits) if matches!(Src::bits(bits).source, Source::Literal(_)) => {
                add(&mut self.literals, bits, self.limits.literals)
            }
            Word::Fixed(Src { source: Source::Constant { buffer, index }, chan, .. }) => {
                let port = (buffer, index, chan as u32 / self.limits.constant_port_width);
                self.locks.add(buffer, index) && add(&mut self.ports, port, self.limits.constant_ports)
            }
            _ => true,
        }
    }
}

impl Selector<'_> {
    pub(crate) fn constant_ports(&self) -> ConstantPorts {
        let (ports, literals, locks) = Default::default();
        ConstantPorts { limits: self.program.processor.limits(), ports, literals, locks }
    }

    pub(crate) fn share_constant_ports(&mut self, operands: &mut [Operand]) {
        let mut ports = self.constant_ports();
        for operand in operands.iter_mut().filter(|operand| !ports.admit(operand.word)) {
            operand.word = self.moved(operand.word.into());
        }
    }

    pub(crate) fn alu(&mut self, opcode: Opcode, terms: &[Term]) -> Term {
        let mut sources: SmallVec<[Operand; 3]> = terms.iter().map(|&term| self.source(opcode, term)).collect();
        self.share_constant_ports(&mut sources);
        self.computed(Kind::Alu { opcode, clamp: false }, &sources).into()
    }

    /// An operand with just the modifiers that `opcode` has.
    fn source(&mut self, opcode: Opcode, term: Term) -> Operand {
        match self.plain_constant(term) {
            _ if !opcode.has(Property::FloatSources) => self.word(term).into(),
            // The inline constants have no negative floats.
            Some(bits) if [1f32, 0.5].map(|it| (-it).to_bits()).contains(&bits) => {
                Operand { neg: true, ..Word::Bits(bits & !SIGN).into() }
            }
            Some(bits) => Word::Bits(bits).into(),
            None if term.abs && opcode.has(Property::Op3) => {
                Operand { neg: term.neg, ..self.word(Term { neg: false, ..term }).into() }
            }
            None => term.operand(),
        }
    }

    fn plain_constant(&self, term: Term) -> Option<u32> {
        let Word::Bits(bits) = term.words[0] else { return None };
        Some((bits & !(u32::from(term.abs) * SIGN)) ^ (u32::from(term.neg) * SIGN))
    }

    /// The same value with no change of sign pending.
    pub(crate) fn plain(&mut self, term: Term) -> Term {
        if !term.neg && !term.abs {
            return term;
        }
        let word = self.plain_constant(term).map_or_else(|| self.moved(term.operand()), Word::Bits);
        Term::of(term.ty, &[word])
    }

    pub(crate) fn word(&mut self, term: Term) -> Word {
        self.plain(term).words[0]
    }

    fn moved(&mut self, operand: Operand) -> Word {
        self.computed(Kind::Alu { opcode: Opcode::Mov, clamp: false }, &[operand])
    }

    pub(super) fn in_register(&mut self, word: Word) -> Word {
        if matches!(word, Word::Register(_)) { word } else { self.moved(word.into()) }
    }

    /// The result of an ALU operation, which is appended unless the same straight code has it already.
    pub(crate) fn computed(&mut self, kind: Kind, sources: &[Operand]) -> Word {
        let Kind::Alu { opcode, clamp } = kind else { return Word::Undefined };
        Word::Register(*self.computed.entry((opcode, clamp, sources.into())).or_insert_with(|| {
            let result = self.registers.fresh(None);
            self.insts.push(Inst::new(kind, Some(result), sources));
            result
        }))
    }

    /// The same for operations that share a group, each in its own slot. Gives the result of each slot.
    pub(crate) fn wide(&mut self, opcodes: &[Opcode], sources: &[Operand]) -> [Vreg; 4] {
        let first = *self.computed.entry((opcodes[0], false, sources.into())).or_insert_with(|| {
            let (inst, results) = (
                Inst::new(Kind::Wide(opcodes.into()), None, sources),
                Chan::ALL.map(|chan| self.registers.fresh(Some(chan))),
            );
            self.insts.push(Inst { results: results.map(Some), ..inst });
            results[0]
        });
        std::array::from_fn(|slot| Vreg::new(first.index() + slot))
    }

    /// The operation that has just computed a term, and its sources.
    pub(crate) fn producer(&self, term: Term) -> Option<(Opcode, SmallVec<[Operand; 4]>)> {
        let vreg = term.operand().plain_vreg()?;
        let inst = self.insts.iter().rev().take(LOOK_BACK).find(|inst| inst.results[0] == Some(vreg))?;
        match inst.kind {
            Kind::Alu { opcode, clamp: false } if inst.reads == Default::default() => {
                Some((opcode, inst.sources.clone()))
            }
            _ => None,
        }
    }

    /// `term` plus a constant.
    pub(super) fn plus(&mut self, term: Term, number: u32) -> Term {
        match term.words[0] {
            Word::Bits(bits) => Term::int(bits.wrapping_add(number)),
            _ if number == 0 => term,
            _ => self.alu(Opcode::AddInt, &[term, Term::int(number)]),
        }
    }
}
