//! Instructions that read 16-bit numbers from either half of a register: packed arithmetic, and mixed multiply-adds.

use opsmith_ir::matching::Matcher;
use opsmith_ir::{Constant, Op, Type, Value};
use opsmith_isa::{Opcode, Role};
use smallvec::SmallVec;

use super::{Selector, Term, Word};
use crate::rules;

/// Where a 16-bit number is read from.
#[derive(Clone, Copy)]
struct Half {
    word: Word,
    is_high: bool,
    is_negated: bool,
}

impl Selector<'_> {
    fn operand_of(&self, value: Value, op: Op) -> Option<Value> {
        self.produced_by(value, op).map(|inst| self.function.operands(inst)[0])
    }

    /// The `i32` whose high half a 16-bit number is.
    fn word_under(&self, half: Value) -> Option<Value> {
        let shifted = self.operand_of(self.operand_of(half, Op::Bitcast).unwrap_or(half), Op::Narrow)?;
        let [word, count] = self.operands(self.produced_by(shifted, Op::Lshr)?)?;
        (self.is_int(count, 16) && self.type_of(word) == Type::I32).then_some(word)
    }

    pub(crate) fn high_half(&mut self, word: Term) -> Term {
        Term { ty: Type::F16, is_high: true, ..self.in_register(word) }
    }

    /// The f16 that `value` is widened from.
    fn narrower(&self, value: Value) -> Option<Value> {
        self.operand_of(value, Op::Fconvert).filter(|&half| self.type_of(half) == Type::F16)
    }

    pub(crate) fn has_half(&self, x: Value, y: Value) -> bool {
        self.narrower(x).or(self.narrower(y)).is_some()
    }

    pub(crate) fn mixed(&mut self, opcode: Opcode, x: Value, y: Value, z: Value) -> Term {
        let (mut halves, mut high_halves, mut place) = (0, 0, 0);
        let sources = [x, y, z].map(|value| {
            let half = self.narrower(value);
            let word = half.and_then(|half| self.word_under(half));
            halves |= i64::from(half.is_some()) << place;
            high_halves |= i64::from(word.is_some()) << place;
            place += 1;
            // An inline constant would be read as an f16 or an f32 by the same bit, so keep clear of them.
            let term = self.value(word.or(half).unwrap_or(value));
            self.in_register(term)
        });
        self.machine::<1>(opcode, &[(Role::OpSelHi, halves), (Role::OpSel, high_halves)], &sources)[0]
    }

    /// Whether the current instruction gives two 16-bit numbers in one register.
    pub(crate) fn is_packed(&self) -> bool {
        let ty = self.type_of(self.function.result(self.root));
        !ty.is_scalar() && self.pool.components(ty) == 2 && matches!(self.pool.component(ty), Type::F16 | Type::I16)
    }

    fn half(&mut self, value: Value, may_be_negated: bool) -> Half {
        let positive = self.operand_of(value, Op::Fneg).filter(|_| may_be_negated);
        let word = self.word_under(positive.unwrap_or(value));
        let term = self.value(word.or(positive).unwrap_or(value));
        Half { word: self.plain(term).at(0), is_high: word.is_some(), is_negated: positive.is_some() }
    }

    /// The current `construct`, which puts two halves into one register.
    pub(super) fn join_halves(&mut self) -> Term {
        let [low, high] = [0, 1].map(|place| self.half(self.function.operands(self.root)[place], false));
        let [low_word, high_word] = [low, high].map(|half| Term::word(half.word));
        rules::emit_join_halves(self, low_word, low.is_high.into(), high_word, high.is_high.into())
    }

    /// The two halves of a pair, which lie in one register.
    fn halves(&mut self, pair: Value) -> [Half; 2] {
        if let Some([low, high]) = self.produced_by(pair, Op::Construct).and_then(|inst| self.operands(inst))
            && let [low, high] = [low, high].map(|value| self.half(value, true))
            && low.word == high.word
        {
            return [low, high];
        }
        let word = match self.pool.get(pair) {
            Some(Constant::Composite(parts)) => {
                let [low, high] = [0, 1].map(|place| self.value(parts[place]).bits().unwrap_or(0) as u32);
                Word::Const(high << 16 | low & 0xffff)
            }
            Some(Constant::Zero | Constant::Undefined) => Word::Const(0),
            _ => self.value(pair).at(0),
        };
        [false, true].map(|is_high| Half { word, is_high, is_negated: false })
    }

    /// Packed arithmetic. `negated` has a bit for each of `pairs` that is to change its signs.
    fn packed(&mut self, opcode: Opcode, pairs: &[Value], negated: u64) -> Term {
        let mut fields = [(Role::OpSel, 0), (Role::OpSelHi, 0), (Role::NegLo, 0), (Role::NegHi, 0)];
        let mut sources = SmallVec::<[Term; 3]>::new();
        for (place, &pair) in pairs.iter().enumerate() {
            let ([low, high], is_negated) = (self.halves(pair), negated >> place & 1 != 0);
            let bits = [low.is_high, high.is_high, low.is_negated != is_negated, high.is_negated != is_negated];
            fields.iter_mut().zip(bits).for_each(|(field, bit)| field.1 |= i64::from(bit) << place);
            // The generations disagree on what an inline constant puts in the high half.
            sources.push(self.in_register(Term::word(low.word)));
        }
        let is_float = self.pool.component(self.type_of(pairs[0])) == Type::F16;
        self.machine::<1>(opcode, &fields[..if is_float { 4 } else { 2 }], &sources)[0]
    }

    pub(crate) fn packed2(&mut self, opcode: Opcode, x: Value, y: Value, negated: u64) -> Term {
        self.packed(opcode, &[x, y], negated)
    }

    pub(crate) fn packed3(&mut self, opcode: Opcode, x: Value, y: Value, z: Value, negated: u64) -> Term {
        self.packed(opcode, &[x, y, z], negated)
    }
}
