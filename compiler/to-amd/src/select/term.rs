//! What stands for an IR value during selection, and how it gets into registers of the kind that an instruction needs.

use opsmith_ir::Type;
use opsmith_isa::{Opcode, Role, Special};
use smallvec::SmallVec;

use super::Selector;
use crate::allocate::alignment;
use crate::machine::{Constraint, File, Kind, Operand, Place, Tuple, Vreg};
use crate::rules;

/// One dword of a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Word {
    Reg(Vreg),
    Const(u32),
    Undefined,
    /// A half of EXEC, which is right only until the next change of it.
    Exec(Special),
}

pub(crate) type Words = SmallVec<[Word; 4]>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    /// A number of up to 32 bits, with anything above its width; a lane mask in wave32; or SCC.
    One(Word),
    Two(Word, Word),
    Wide(Tuple),
}

/// A value in registers or constants. A boolean is a lane mask whose inactive bits mean nothing, or SCC.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Term {
    pub(crate) storage: Storage,
    pub(crate) ty: Type,
    /// Still to be applied, `abs` first. Most float instructions do that for free.
    pub(crate) neg: bool,
    pub(crate) abs: bool,
    /// It is an f16 that has yet to be taken from the high half of its word. Some instructions do that for free too.
    pub(crate) is_high: bool,
}

impl Term {
    pub(crate) const NOTHING: Self = Self::new(Storage::One(Word::Undefined), Type::VOID);

    pub(crate) const fn new(storage: Storage, ty: Type) -> Self {
        Self { storage, ty, neg: false, abs: false, is_high: false }
    }

    pub(crate) const fn word(word: Word) -> Self {
        Self::new(Storage::One(word), Type::I32)
    }

    pub(crate) const fn int(bits: u32) -> Self {
        Self::word(Word::Const(bits))
    }

    pub(crate) const fn long(bits: u64) -> Self {
        Self::new(Storage::Two(Word::Const(bits as u32), Word::Const((bits >> 32) as u32)), Type::I64)
    }

    pub(crate) fn of(tuple: Tuple, ty: Type) -> Self {
        let word = |index| Word::Reg(tuple.at(index));
        let storage = match tuple.len {
            1 => Storage::One(word(0)),
            2 => Storage::Two(word(0), word(1)),
            _ => Storage::Wide(tuple),
        };
        Self::new(storage, ty)
    }

    pub(crate) fn len(self) -> u8 {
        match self.storage {
            Storage::One(_) => 1,
            Storage::Two(..) => 2,
            Storage::Wide(tuple) => tuple.len,
        }
    }

    /// One dword; zero past the last.
    pub(crate) fn at(self, index: u8) -> Word {
        match (self.storage, index) {
            (Storage::One(word) | Storage::Two(word, _), 0) | (Storage::Two(_, word), 1) => word,
            (Storage::Wide(tuple), _) if index < tuple.len => Word::Reg(tuple.at(index)),
            _ => Word::Const(0),
        }
    }

    /// One dword, or two, from `first` on.
    pub(crate) fn part(self, first: u8, len: u8) -> Self {
        match len {
            1 => Self::word(self.at(first)),
            _ => Self::new(Storage::Two(self.at(first), self.at(first + 1)), Type::I64),
        }
    }

    pub(crate) fn words(self) -> Words {
        match self.storage {
            Storage::One(word) => Words::from_buf_and_len([word; 4], 1),
            Storage::Two(low, high) => Words::from_buf_and_len([low, high, high, high], 2),
            Storage::Wide(tuple) => tuple.iter().map(Word::Reg).collect(),
        }
    }

    /// Its bits, if it is a constant. What is undefined may as well be zero.
    pub(crate) fn bits(self) -> Option<u64> {
        let bits = |word| match word {
            Word::Const(bits) => Some(u64::from(bits)),
            Word::Undefined => Some(0),
            _ => None,
        };
        Some(bits(self.at(0))? | bits(self.at(1))? << 32)
    }
}

impl Word {
    pub(super) fn place(self) -> Place {
        match self {
            Self::Reg(vreg) => vreg.into(),
            Self::Const(bits) => i64::from(bits).into(),
            Self::Undefined => 0.into(),
            Self::Exec(half) => half.into(),
        }
    }
}

/// Something that the current block has computed already.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Memo {
    InFile(Word, File),
    Mask(Vreg),
    Sum(Word, u32),
    HighHalf(Word),
    SignChange(Word, Type, bool, bool),
    Descriptor(Word, Word),
    /// A table, an offset in it, and the start and size of a descriptor there.
    Resource(Word, Word, u32, u32),
}

impl Selector<'_> {
    pub(super) fn fresh(&mut self, file: File, len: u8) -> Tuple {
        let tuple = self.code.fresh(file, len);
        if self.is_whole_wave && file == File::Vector {
            self.code.constrain(tuple, Constraint::WholeWave);
        }
        tuple
    }

    pub(super) fn remember(&mut self, memo: Memo, make: impl FnOnce(&mut Self) -> Term) -> Term {
        if let Some(&known) = self.memos.get(&memo) {
            return known;
        }
        let made = make(self);
        self.memos.insert(memo, made);
        made
    }

    pub(super) fn file_of(&self, word: Word) -> Option<File> {
        if let Word::Reg(vreg) = word { Some(self.code.file(vreg)) } else { None }
    }

    /// Whether any of it is in a vector register.
    pub(crate) fn is_vector(&self, term: Term) -> bool {
        (0..term.len().min(2)).any(|index| self.file_of(term.at(index)) == Some(File::Vector))
    }

    pub(crate) fn flag_of(&self, term: Term) -> Option<Vreg> {
        match term.storage {
            Storage::One(Word::Reg(vreg)) if self.code.file(vreg) == File::Flag => Some(vreg),
            _ => None,
        }
    }

    pub(super) fn copy(&mut self, to: Vreg, from: Word) {
        let written = Operand::write(Role::Vdst, to);
        match from {
            Word::Undefined if self.code.file(to) == File::Vector => self.push(Kind::Mention, &[written]),
            _ => self.push(Kind::Copy, &[written, Operand::read(Role::Src0, from.place())]),
        }
    }

    /// New registers that hold `words`.
    pub(super) fn copied(&mut self, words: &[Word], file: File) -> Tuple {
        let tuple = self.fresh(file, words.len() as u8);
        tuple.iter().zip(words).for_each(|(to, &from)| self.copy(to, from));
        tuple
    }

    /// `words` if they are one aligned run of registers already.
    pub(super) fn as_tuple(&self, words: &[Word]) -> Option<Tuple> {
        let Word::Reg(first) = words[0] else { return None };
        let (info, tuple) = (self.code.vregs[first], Tuple { first, len: words.len() as u8 });
        let fits = info.offset(first) + tuple.len <= info.tuple.len
            && info.offset(first) % alignment(self.target, info.file, tuple.len) == 0;
        (fits && tuple.iter().zip(words).all(|(vreg, word)| *word == Word::Reg(vreg))).then_some(tuple)
    }

    /// An aligned run of registers of `file` that holds `words`. Only a uniform value may be asked for as a scalar.
    pub(super) fn in_file(&mut self, words: &[Word], file: File) -> Tuple {
        if let Some(tuple) = self.as_tuple(words).filter(|&tuple| self.code.file(tuple) == file) {
            return tuple;
        }
        if let &[word @ (Word::Reg(_) | Word::Const(_))] = words
            && let Word::Reg(vreg) =
                self.remember(Memo::InFile(word, file), |this| Term::of(this.copied(words, file), Type::I32)).at(0)
        {
            return vreg.into();
        }
        self.copied(words, file)
    }

    /// One dword in a register of either file, with its sign changes applied.
    pub(crate) fn in_register(&mut self, term: Term) -> Term {
        match self.plain(term).at(0) {
            word @ Word::Reg(_) => Term::word(word),
            word => Term::of(self.in_file(&[word], File::Scalar), Type::I32),
        }
    }

    /// A term of any length for `words`.
    pub(super) fn gathered(&mut self, words: &[Word], file: File) -> Term {
        match *words {
            [word] => Term::word(word),
            [low, high] => Term::new(Storage::Two(low, high), Type::I64),
            _ => Term::of(self.in_file(words, file), Type::VOID),
        }
    }

    /// `term` in the low bits, with its sign changes applied.
    #[inline]
    pub(crate) fn plain(&mut self, term: Term) -> Term {
        let term = if term.is_high { self.shifted_down(term) } else { term };
        if term.neg || term.abs { self.with_sign_changed(term) } else { term }
    }

    pub(super) fn shifted_down(&mut self, term: Term) -> Term {
        let word = Term::word(term.at(0));
        let low = self.remember(Memo::HighHalf(term.at(0)), |this| {
            this.on_unit_of(&[word], |this| rules::emit_lshr(this, word, Term::int(16)))
        });
        Term { storage: low.storage, is_high: false, ..term }
    }

    fn with_sign_changed(&mut self, term: Term) -> Term {
        let top = term.at(term.len() - 1);
        let changed = self.remember(Memo::SignChange(top, term.ty, term.neg, term.abs), |this| {
            let (word, sign) = (Term::word(top), 1 << ((term.ty.bits() - 1) % 32));
            this.on_unit_of(&[word], |this| match (term.neg, term.abs) {
                (true, true) => rules::emit_or(this, word, Term::int(sign)),
                (true, false) => rules::emit_xor(this, word, Term::int(sign)),
                _ => rules::emit_and(this, word, Term::int(sign - 1)),
            })
        });
        Term::new(if term.len() == 1 { changed.storage } else { Storage::Two(term.at(0), changed.at(0)) }, term.ty)
    }

    /// Runs `emit` with `scalar()` true just if none of `sources` is in vector registers.
    pub(super) fn on_unit_of<T>(&mut self, sources: &[Term], emit: impl FnOnce(&mut Self) -> T) -> T {
        let is_scalar = !sources.iter().any(|&source| self.is_vector(source));
        let outer = std::mem::replace(&mut self.is_scalar, is_scalar);
        let result = emit(self);
        self.is_scalar = outer;
        result
    }

    pub(super) fn mask_len(&self) -> u8 {
        self.target.wave.mask_dwords()
    }

    pub(super) fn constant_mask(&self, bits: u64) -> Term {
        Term { ty: Type::BOOL, ..Term::long(bits).part(0, self.mask_len()) }
    }

    /// The one of two opcodes that works on a lane mask.
    pub(super) fn for_mask(&self, narrow: Opcode, wide: Opcode) -> Opcode {
        if self.mask_len() == 1 { narrow } else { wide }
    }

    /// A boolean as a lane mask.
    pub(crate) fn lanes(&mut self, truth: Term) -> Term {
        let Some(flag) = self.flag_of(truth) else { return truth };
        let (all, none) = (self.constant_mask(u64::MAX), self.constant_mask(0));
        self.remember(Memo::Mask(flag), |this| rules::emit_choose_mask(this, truth, all, none))
    }

    /// Puts a uniform boolean into SCC, and gives the register that stands for it there.
    pub(super) fn in_flag(&mut self, truth: Term) -> Vreg {
        let Some(flag) = self.flag_of(truth) else {
            let (opcode, exec) = (self.for_mask(Opcode::SAndB32, Opcode::SAndB64), self.exec());
            let [_, flag] = self.machine(opcode, &[], &[truth, exec]);
            return self.in_flag(flag);
        };
        if let Some((_, current)) = self.in_scc.filter(|(original, _)| *original == flag) {
            return current;
        }
        // Something has overwritten it. Computing it again is cheaper than keeping it in a register.
        let source = self.flag_sources[&flag];
        let mut operands: SmallVec<[Operand; 4]> = self.code.operands(&source).into();
        let mut again = flag;
        for operand in operands.iter_mut().filter(|operand| operand.access.writes()) {
            if let Some(old) = operand.tuple() {
                let new = self.fresh(self.code.file(old), old.len);
                (operand.place, again) = (new.into(), new.first);
            }
        }
        self.push(source.kind, &operands);
        self.in_scc = Some((flag, again));
        again
    }
}
