//! Which lines of the constant buffers an ALU clause holds in the cache.

use super::{Field, Group, Inst, LockMode, Opcode, Program, Source};

/// The vectors in a line.
const LINE: u16 = 16;
/// The sets that a clause has without `alu_ext`.
const SETS: usize = 2;
/// Each set's buffer, mode, first line and index register.
pub(super) const SET_FIELDS: [[Field; 4]; 4] = [
    [Field::Bank0, Field::Lock0, Field::Line0, Field::BankIndex0],
    [Field::Bank1, Field::Lock1, Field::Line1, Field::BankIndex1],
    [Field::Bank2, Field::Lock2, Field::Line2, Field::BankIndex2],
    [Field::Bank3, Field::Lock3, Field::Line3, Field::BankIndex3],
];

/// The constants that a clause reads, kept within what it can lock.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Locks {
    /// Buffers and lines, sorted. Each set locks two lines, and there is room for one that does not fit.
    lines: [(u8, u16); 2 * SETS + 1],
    count: usize,
}

impl Locks {
    /// Adds a vector of a buffer, or changes nothing and returns false if one clause cannot have that too.
    pub fn add(&mut self, buffer: u8, index: u16) -> bool {
        let Err(place) = self.lines[..self.count].binary_search(&(buffer, index / LINE)) else { return true };
        let mut more = *self;
        more.lines.copy_within(place..self.count, place + 1);
        (more.lines[place], more.count) = ((buffer, index / LINE), self.count + 1);
        let fits = more.sets().count() <= SETS;
        if fits {
            *self = more;
        }
        fits
    }

    /// Adds all that a group reads, or changes nothing and returns false.
    pub(crate) fn add_group(&mut self, group: &Group) -> bool {
        let mut more = *self;
        let fits = group.iter().flat_map(|(_, alu)| alu.sources()).all(|src| match src.source {
            Source::Constant { buffer, index } => more.add(buffer, index),
            _ => true,
        });
        if fits {
            *self = more;
        }
        fits
    }

    /// The fewest sets that cover the lines: each one's buffer, first line and mode.
    fn sets(&self) -> impl Iterator<Item = (u8, u16, LockMode)> {
        let mut lines = self.lines[..self.count].iter().copied().peekable();
        std::iter::from_fn(move || {
            let (buffer, line) = lines.next()?;
            Some((
                buffer,
                line,
                lines.next_if_eq(&(buffer, line + 1)).map_or(LockMode::OneLine, |_| LockMode::TwoLines),
            ))
        })
    }

    /// Writes the locks into a clause's instruction.
    pub(super) fn apply(&self, inst: &mut Inst) {
        for ((buffer, line, mode), [bank, lock, first, _]) in self.sets().zip(SET_FIELDS) {
            inst.set(bank, buffer);
            inst.set(lock, mode);
            inst.set(first, line);
        }
    }
}

/// What one set of the cache holds during a clause.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Window {
    /// The constant buffer.
    pub buffer: u8,
    /// Its first vector that is locked.
    pub first: u16,
    /// How many are.
    pub count: u16,
    /// Whether the loop index or an index register moves it.
    pub is_indexed: bool,
}

/// The sets of a clause's instruction, and of the `alu_ext` before it.
pub(super) fn windows(inst: &Inst, before: Option<&Inst>) -> [Window; 4] {
    let extension = before.filter(|before| before.opcode == Opcode::AluExt);
    std::array::from_fn(|set| {
        let [bank, lock, line, index] = SET_FIELDS[set];
        let owner = if set < SETS { inst } else { extension.unwrap_or(inst) };
        let mode = owner.symbol(lock).unwrap_or(LockMode::None);
        Window {
            buffer: owner.get(bank) as u8,
            first: (owner.get(line) as u16).wrapping_mul(LINE),
            count: match mode {
                LockMode::None => 0,
                LockMode::OneLine => LINE,
                LockMode::TwoLines | LockMode::LoopIndex => 2 * LINE,
            },
            is_indexed: mode == LockMode::LoopIndex || extension.is_some_and(|extension| extension.is(index)),
        }
    })
}

/// The first set that plainly holds a constant, and its place there.
pub(super) fn find(windows: &[Window; 4], buffer: u8, index: u16) -> Option<(u8, u8)> {
    (0..).zip(windows).find_map(|(set, window)| {
        let place = index.checked_sub(window.first).filter(|&place| place < window.count)?;
        (window.buffer == buffer && !window.is_indexed).then_some((set, place as u8))
    })
}

impl Program {
    /// The sets of the cache that the clause with this index has once it is encoded.
    pub fn locked(&self, index: usize) -> [Window; 4] {
        let stated = self.windows(index);
        if stated.iter().any(|window| window.count != 0) {
            return stated;
        }
        let (mut locks, mut header) = (Locks::default(), self.cf[index].inst.clone());
        self.cf[index].groups().iter().for_each(|group| _ = locks.add_group(group));
        locks.apply(&mut header);
        windows(&header, None)
    }

    /// The sets of the cache that the instruction with this index states. It states none if the encoder is to choose.
    pub fn windows(&self, index: usize) -> [Window; 4] {
        windows(&self.cf[index].inst, index.checked_sub(1).map(|before| &self.cf[before].inst))
    }
}
