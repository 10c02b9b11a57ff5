//! Operations across lanes.
//!
//! Reductions and scans share one butterfly: at each step every lane swaps its running total with the other half of a
//! group twice as large. It runs with all lanes enabled, the inactive ones holding the identity.

use opsmith_ir::{Attribute, Op, Type};
use opsmith_isa::{DppCtrl, Feature, Form, Opcode, Role, Special};
use smallvec::SmallVec;

use super::control::MOVE;
use super::term::Words;
use super::{Selector, Term, Word};
use crate::machine::{Exit, File, Kind, Operand, Place, Test};
use crate::rules;

const ENABLE_LANES: [Opcode; 2] = [Opcode::SOrSaveexecB32, Opcode::SOrSaveexecB64];

impl Selector<'_> {
    /// The operation and the cluster size of the current reduction or scan.
    fn group(&self) -> (Op, u32) {
        let lanes = self.target.wave.lanes();
        match self.function[self.root].attribute {
            Attribute::Group(op, 0) => (op, lanes),
            Attribute::Group(op, cluster) => (op, lanes.min(cluster.into())),
            _ => (self.function[self.root].op, lanes),
        }
    }

    pub(crate) fn combining(&self) -> Op {
        self.group().0
    }

    /// The identity of the current reduction, widened as its operand is.
    fn identity(&self, len: u8) -> Term {
        let (op, ty) = (self.combining(), self.type_of(self.function.result(self.root)));
        let ty = if ty == Type::F16 { Type::F32 } else { ty };
        let bits = op.identity(ty).unwrap_or(0);
        Term::long(if matches!(op, Op::Smin | Op::Smax) { ty.sign_extend(bits) as u64 } else { bits }).part(0, len)
    }

    fn combine(&mut self, a: Term, b: Term) -> Term {
        if a.len() == 1 { rules::emit_combine(self, a, b) } else { rules::emit_combine_long(self, a, b) }
    }

    fn each_word(&mut self, value: Term, mut map: impl FnMut(&mut Self, u8, Term) -> Term) -> Term {
        let words: Words = (0..value.len()).map(|index| map(self, index, value.part(index, 1)).at(0)).collect();
        self.gathered(&words, File::Vector)
    }

    fn choose(&mut self, truth: Term, yes: Term, no: Term) -> Term {
        self.each_word(yes, |this, index, yes| rules::emit_choose(this, truth, yes, no.part(index, 1)))
    }

    /// The current reduction or scan of `value`, which has 32 or 64 bits.
    pub(crate) fn across(&mut self, value: Term) -> Term {
        let (op, (_, cluster), value) = (self.function[self.root].op, self.group(), self.plain(value));
        let (identity, is_uniform) = (self.identity(value.len()), self.is_uniform());
        let active = self.new_mask(ENABLE_LANES, &[(-1).into()]);
        self.memos.clear();
        (self.is_whole_wave, self.is_scalar) = (true, false);

        let mut total = self.choose(Term::of(active, Type::BOOL), value, identity);
        let mut prefix = if op == Op::ScanExclusive { identity } else { total };
        for step in (0..cluster.ilog2()).map(|place| 1 << place) {
            if op == Op::Reduce
                && let Some(fused) = self.combine_with_dpp(total, step)
            {
                total = fused;
                continue;
            }
            let other = self.each_word(total, |this, _, word| this.other_half(word, step));
            if op != Op::Reduce {
                let upper_halves = (0..64).filter(|lane| lane & step != 0).fold(0, |mask, lane| mask | 1 << lane);
                let extended = self.combine(other, prefix);
                prefix = self.choose(self.constant_mask(upper_halves), extended, prefix);
            }
            // The last step of wave64 has only the lower half's total, in every lane.
            let own = if step == 32 {
                self.each_word(total, |this, _, word| rules::emit_read_lane(this, word, Term::int(32)))
            } else {
                total
            };
            total = self.combine(other, own);
        }

        self.set_exec(MOVE, &[active.into()]);
        self.memos.clear();
        self.is_whole_wave = false;
        let result = if op == Op::Reduce { total } else { prefix };
        Term::of(self.copied(&result.words(), if is_uniform { File::Scalar } else { File::Vector }), Type::VOID)
    }

    /// The pattern that reads the other half of each group of `2 * step` lanes, if all lanes of a half agree.
    fn half_swap(&self, step: u32) -> Option<DppCtrl> {
        let pattern = match step {
            1 | 2 => DppCtrl::QuadPerm([0, 1, 2, 3].map(|lane| lane ^ step as u8)),
            4 => DppCtrl::RowHalfMirror,
            8 => DppCtrl::RowMirror,
            _ => return None,
        };
        self.target.has(Feature::Dpp).then_some(pattern)
    }

    fn other_half(&mut self, word: Term, step: u32) -> Term {
        match self.half_swap(step) {
            Some(pattern) => self.dpp_move(word, pattern),
            None if step == 32 => rules::emit_read_lane(self, word, Term::int(0)),
            None => rules::emit_swap_lanes(self, word, step.into()),
        }
    }

    fn dpp_fields(pattern: DppCtrl) -> [Operand; 2] {
        [Operand::read(Role::DppCtrl, i64::from(pattern.pack())), Operand::read(Role::BoundCtrl, 1)]
    }

    fn dpp_move(&mut self, word: Term, pattern: DppCtrl) -> Term {
        let (from, to) = (self.in_file(&word.words(), File::Vector), self.fresh(File::Vector, 1));
        let [control, bound] = Self::dpp_fields(pattern);
        let operands = [Operand::write(Role::Vdst, to), Operand::read(Role::Src0, from), control, bound];
        self.push(Kind::Formed(Opcode::VMovB32, Form::Dpp16), &operands);
        Term::of(to, Type::I32)
    }

    /// One step of a reduction as one instruction, if combining takes just one and it has a DPP form.
    fn combine_with_dpp(&mut self, total: Term, step: u32) -> Option<Term> {
        let (pattern, before) = (self.half_swap(step)?, self.insts.len());
        let combined = self.combine(total, total);
        let &[inst] = &self.insts[before..] else { return None };
        let opcode = inst
            .kind
            .opcode()
            .filter(|&opcode| total.len() == 1 && self.target.encoding(opcode, Form::Dpp16).is_some())?;
        let mut operands: SmallVec<[Operand; 8]> = self.code.operands(&inst).into();
        if operands.iter().any(|operand| operand.place == Place::Special(Special::Null)) {
            return None;
        }
        operands.extend(Self::dpp_fields(pattern));
        self.insts.pop();
        self.push(Kind::Formed(opcode, Form::Dpp16), &operands);
        Some(combined)
    }

    /// Reads within each quad by `pattern`, which has two bits for each lane.
    pub(crate) fn quad_permute(&mut self, word: Term, pattern: u64) -> Term {
        let word = self.plain(word);
        self.dpp_move(word, DppCtrl::QuadPerm([0, 2, 4, 6].map(|shift| (pattern >> shift) as u8 & 3)))
    }

    /// An instruction that moves data between lanes through the LDS crossbar.
    pub(crate) fn crossbar(&mut self, opcode: Opcode, offset: u64, address: Term, data: Term) -> Term {
        let to = self.fresh(File::Vector, 1);
        let mut operands =
            SmallVec::<[_; 4]>::from_iter([Operand::write(Role::Vdst, to), Operand::read(Role::Offset, offset as i64)]);
        for (role, term) in [(Role::Vaddr, address), (Role::Data0, data)] {
            if self.target.encodings(opcode).any(|encoding| encoding.operand(role).is_some()) {
                let words = self.plain(term).words();
                operands.push(Operand::read(role, self.in_file(&words, File::Vector)));
            }
        }
        self.push(Kind::Machine(opcode), &operands);
        Term::of(to, Type::I32)
    }

    /// A shuffle with no instruction for it: a loop that serves all lanes which want one source lane at a time.
    pub(crate) fn shuffle_by_turns(&mut self, word: Term, lane: Term) -> Term {
        let (word, exec) = (self.plain(word), self.exec());
        let (result, pending) =
            (self.copied(&[Word::Const(0)], File::Vector), self.copied(&exec.words(), File::Scalar));
        let (word, lane) = (self.in_file(&word.words(), File::Vector), self.in_file(&lane.words(), File::Vector));
        let header = self.name_block();
        self.cut(Exit::Next, &[header], header);
        self.flow.depth += 1;
        self.is_scalar = false;
        let terms = [word, lane, result, pending].map(|tuple| Term::of(tuple, Type::VOID));
        let [chosen, left] = rules::emit_shuffle_turn(self, terms[0], terms[1], terms[2], terms[3]);
        self.copy(result.first, chosen.at(0));
        let more = rules::emit_any_bit(self, left);
        pending.iter().zip(left.words()).for_each(|(to, from)| self.copy(to, from));
        self.branch_on_flag(more, Test::FlagSet, header);
        self.flow.depth -= 1;
        Term::of(result, Type::I32)
    }
}
