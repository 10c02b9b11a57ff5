//! Private memory, which is a run of GPRs with 16 bytes in each. The address register picks the GPR, and a channel that
//! is not known is picked with selects.

use opsmith_isa::terascale::{Chan, Opcode, Src};

use super::{Selector, Term};
use crate::machine::{Inst, Kind, Operand, State, Word};
use crate::rules::emit_blend;

/// The most channels that one instruction writes, so that a group can always read its sources.
const WRITTEN_AT_ONCE: usize = 2;

/// A dword of private memory.
#[derive(Clone, Copy)]
pub(super) struct Element {
    /// The part of its offset that is computed, and whether that is a multiple of 16.
    pub(super) dynamic: Option<(Term, bool)>,
    pub(super) constant: u32,
}

impl Selector<'_> {
    /// The GPR from which the index of an element counts, and that index. It is kept among the arrays, whatever the
    /// shader has computed.
    fn gpr_of(&mut self, element: Element) -> (u8, Option<Term>) {
        let (first, last) = (self.program.input_gprs, self.program.memory.private_bytes.saturating_sub(1) / 16);
        let Some((bytes, is_aligned)) = element.dynamic else {
            return ((first + last.min(element.constant / 16)) as u8, None);
        };
        let bytes = self.plus(bytes, element.constant & if is_aligned { !15 } else { !0 });
        let index = self.alu(Opcode::LshrInt, &[bytes, Term::int(4)]);
        (first as u8, Some(self.alu(Opcode::MinUint, &[index, Term::int(last)])))
    }

    /// The part of an element's offset that is within its GPR, as a term if it is computed.
    fn channel_of(&mut self, element: Element) -> Result<usize, Term> {
        match element.dynamic {
            Some((bytes, false)) => Err(self.plus(bytes, element.constant)),
            _ => Ok(element.constant as usize / 4 % 4),
        }
    }

    fn read_gpr(&mut self, (gpr, index): (u8, Option<Term>)) -> [Term; 4] {
        let results = Chan::ALL.map(|chan| self.registers.fresh(index.map(|_| chan)));
        let insts = match index {
            Some(index) => {
                vec![Inst { results: results.map(Some), ..Inst::new(Kind::ReadArray(gpr), None, &[index.operand()]) }]
            }
            None => results
                .iter()
                .zip(Chan::ALL)
                .map(|(&to, chan)| Inst::copy(to, Word::Fixed(Src::gpr(gpr, chan)).into()))
                .collect(),
        };
        self.insts.extend(insts.into_iter().map(|inst| Inst { reads: State::ARRAYS, ..inst }));
        results.map(|vreg| Word::Register(vreg).into())
    }

    fn write_gpr(&mut self, (gpr, index): (u8, Option<Term>), first: usize, words: &[Word]) {
        for (chans, words) in Chan::ALL[first..].chunks(WRITTEN_AT_ONCE).zip(words.chunks(WRITTEN_AT_ONCE)) {
            // The clause may have no lock left for a constant, by the time that the address register is set.
            let source =
                |&word: &Word| if matches!(word, Word::Fixed(_)) { self.in_register(word) } else { word }.into();
            let sources: Vec<Operand> = words.iter().map(source).chain(index.map(Term::operand)).collect();
            self.effect(Inst::new(Kind::WriteArray(gpr, chans[..words.len()].into()), None, &sources), State::ARRAYS);
        }
    }

    /// Cuts `len` dwords into runs that are known to lie in one GPR.
    fn runs(element: Element, len: usize) -> impl Iterator<Item = (Element, std::ops::Range<usize>)> {
        let mut done = 0;
        std::iter::from_fn(move || {
            let element = Element { constant: element.constant.wrapping_add(4 * done as u32), ..element };
            let room =
                if matches!(element.dynamic, Some((_, false))) { 1 } else { 4 - element.constant as usize / 4 % 4 };
            let run = done..len.min(done + room);
            done = run.end;
            (!run.is_empty()).then_some((element, run))
        })
    }

    pub(super) fn read_array(&mut self, element: Element, len: usize) -> Term {
        let mut loaded = Term::NOTHING;
        for (element, run) in Self::runs(element, len) {
            let gpr = self.gpr_of(element);
            let channels = self.read_gpr(gpr);
            match self.channel_of(element) {
                Ok(first) => run.zip(&channels[first..]).for_each(|(place, term)| loaded.words[place] = term.words[0]),
                Err(bytes) => {
                    let [odd, high] = [4, 8].map(|bit| self.alu(Opcode::AndInt, &[bytes, Term::int(bit)]));
                    let [lower, upper] =
                        [0, 2].map(|first| self.alu(Opcode::CndeInt, &[odd, channels[first], channels[first + 1]]));
                    loaded.words[run.start] = self.alu(Opcode::CndeInt, &[high, lower, upper]).words[0];
                }
            }
        }
        loaded
    }

    pub(super) fn write_array(&mut self, element: Element, words: &[Word]) {
        for (element, run) in Self::runs(element, words.len()) {
            let gpr = self.gpr_of(element);
            match self.channel_of(element) {
                Ok(first) => self.write_gpr(gpr, first, &words[run]),
                Err(bytes) => {
                    let (old, offset) = (self.read_gpr(gpr), self.alu(Opcode::AndInt, &[bytes, Term::int(12)]));
                    let new = [0, 1, 2, 3].map(|chan| {
                        let distance = self.plus(offset, (4 * chan as u32).wrapping_neg());
                        self.alu(Opcode::CndeInt, &[distance, words[run.start].into(), old[chan]]).words[0]
                    });
                    self.write_gpr(gpr, 0, &new);
                }
            }
        }
    }

    /// Changes the bits of a dword that `mask` has.
    pub(super) fn update_array(&mut self, element: Element, mask: Term, bits: Term) {
        let old = self.read_array(element, 1);
        let new = emit_blend(self, mask, bits, old);
        self.write_array(element, &new.words[..1]);
    }
}
