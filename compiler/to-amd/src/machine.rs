//! Machine code with virtual registers.
//!
//! A virtual register is one dword, so the parts of a tuple live and die apart. Most are written once; those that stand
//! for a region's parameter or result are written by a copy on each edge into it.

use std::ops::Range;

use opsmith_ir::{Arena, Key, Position, key};
use opsmith_isa::{Form, Opcode, Role, Special, SrcMods};
use smallvec::SmallVec;

key! {
    /// A virtual register.
    pub(crate) Vreg
}

key! {
    /// A block. Blocks lie in memory in the order of their handles.
    pub(crate) BlockId
}

impl BlockId {
    pub(crate) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// A kind of register.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum File {
    /// One value for the wave. It lives along the wave's edges.
    Scalar,
    /// One value for each lane. It lives along the lanes' edges.
    Vector,
    /// SCC. Selection keeps each read next to its write, so it needs no allocation.
    Flag,
}

/// Virtual registers with consecutive handles, which get consecutive physical registers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Tuple {
    pub(crate) first: Vreg,
    pub(crate) len: u8,
}

impl Tuple {
    pub(crate) fn at(self, index: u8) -> Vreg {
        Vreg(self.first.0 + u32::from(index))
    }

    pub(crate) fn iter(self) -> impl DoubleEndedIterator<Item = Vreg> + Clone {
        (self.first.0..self.first.0 + u32::from(self.len)).map(Vreg)
    }

    pub(crate) fn part(self, start: u8, len: u8) -> Self {
        Self { first: self.at(start), len }
    }
}

impl From<Vreg> for Tuple {
    fn from(first: Vreg) -> Self {
        Self { first, len: 1 }
    }
}

/// What limits where a virtual register may be kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Constraint {
    None,
    /// A lane mask that a vector instruction writes: VCC gives shorter encodings.
    PrefersVcc,
    /// It is written in inactive lanes too, so it may share a register with nothing that is live in any lane.
    WholeWave,
    /// The hardware puts it in this register at the start.
    Input(u16),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct VregInfo {
    pub(crate) file: File,
    pub(crate) constraint: Constraint,
    /// All that were made together with it.
    pub(crate) tuple: Tuple,
}

impl VregInfo {
    /// The place of `vreg`, which this describes, in its tuple.
    pub(crate) fn offset(&self, vreg: Vreg) -> u8 {
        (vreg.0 - self.tuple.first.0) as u8
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    /// Written before every source has been read, so it overlaps none of them.
    EarlyWrite,
    /// Read, and written in place.
    Update,
}

impl Access {
    pub(crate) fn reads(self) -> bool {
        matches!(self, Self::Read | Self::Update)
    }

    pub(crate) fn writes(self) -> bool {
        self != Self::Read
    }
}

/// Where an operand is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Virtual(Tuple),
    Special(Special),
    /// A trap handler's register, in which some processors pass workgroup ids.
    Trap(u16),
    /// The bits of a constant, or the value of a field.
    Imm(i64),
    /// The distance to the kernel's data, which is known last.
    DataOffset,
}

impl From<Tuple> for Place {
    fn from(tuple: Tuple) -> Self {
        Self::Virtual(tuple)
    }
}

impl From<Vreg> for Place {
    fn from(vreg: Vreg) -> Self {
        Self::Virtual(vreg.into())
    }
}

impl From<Special> for Place {
    fn from(special: Special) -> Self {
        Self::Special(special)
    }
}

impl From<i64> for Place {
    fn from(bits: i64) -> Self {
        Self::Imm(bits)
    }
}

/// The number that allocation gives to VCC among the scalar registers. It is past all real ones.
pub(crate) const VCC: u16 = 126;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Operand {
    pub(crate) role: Role,
    pub(crate) access: Access,
    pub(crate) mods: SrcMods,
    pub(crate) place: Place,
    /// The first register of a virtual operand, once it is allocated.
    pub(crate) physical: u16,
}

impl Operand {
    pub(crate) fn new(role: Role, access: Access, place: impl Into<Place>) -> Self {
        Self { role, access, mods: SrcMods::default(), place: place.into(), physical: 0 }
    }

    pub(crate) fn read(role: Role, place: impl Into<Place>) -> Self {
        Self::new(role, Access::Read, place)
    }

    pub(crate) fn write(role: Role, place: impl Into<Place>) -> Self {
        Self::new(role, Access::Write, place)
    }

    pub(crate) fn tuple(&self) -> Option<Tuple> {
        if let Place::Virtual(tuple) = self.place { Some(tuple) } else { None }
    }

    pub(crate) fn vregs(&self) -> impl Iterator<Item = Vreg> + use<> {
        self.tuple().unwrap_or(Tuple { first: Vreg(0), len: 0 }).iter()
    }
}

/// The memory whose outstanding accesses a fence waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Drain {
    pub(crate) global: bool,
    pub(crate) lds: bool,
}

/// What an instruction does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Machine(Opcode),
    /// A real instruction in a form that its operands do not imply.
    Formed(Opcode, Form),
    /// Writes one dword, its first operand, from its second.
    Copy,
    /// Says that its operands are written or read here, and makes no code.
    Mention,
    Wait(Drain),
    /// Waits for all scalar loads.
    WaitForScalars,
    /// Stores its operand from this slot on: lanes of reserved VGPRs for a scalar one, and scratch for a vector one.
    Spill(u16),
    Reload(u16),
}

impl Kind {
    pub(crate) fn opcode(self) -> Option<Opcode> {
        match self {
            Self::Machine(opcode) | Self::Formed(opcode, _) => Some(opcode),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Inst {
    pub(crate) kind: Kind,
    /// It stays even if nothing reads what it writes.
    pub(crate) has_effect: bool,
    /// It is a load of memory that nothing writes.
    pub(crate) is_invariant: bool,
    operand_count: u8,
    first_operand: u32,
    /// Where in [`Function::accessed`] its reads start, its early writes and its other writes, and where those end.
    accesses: [u32; 4],
}

impl Inst {
    /// How many of the registers that it writes are [`Access::EarlyWrite`].
    pub(crate) fn early_writes(&self) -> usize {
        (self.accesses[2] - self.accesses[1]) as usize
    }

    pub(crate) fn operand_range(&self) -> Range<usize> {
        self.first_operand as usize..self.first_operand as usize + usize::from(self.operand_count)
    }
}

/// What a conditional branch tests.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Test {
    FlagClear,
    FlagSet,
    NoLanes,
    SomeLanes,
}

/// Where the wave goes at the end of a block.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Exit {
    #[default]
    Next,
    Jump(BlockId),
    /// Goes there if the test holds, and otherwise on.
    Branch(Test, BlockId),
    /// A branch over code that has no lanes to run. It may be dropped if that code is short and harmless.
    Skip(BlockId),
    End,
}

impl Exit {
    pub(crate) fn target(self) -> Option<BlockId> {
        match self {
            Self::Jump(target) | Self::Branch(_, target) | Self::Skip(target) => Some(target),
            Self::Next | Self::End => None,
        }
    }

    pub(crate) fn target_mut(&mut self) -> Option<&mut BlockId> {
        match self {
            Self::Jump(target) | Self::Branch(_, target) | Self::Skip(target) => Some(target),
            Self::Next | Self::End => None,
        }
    }

    pub(crate) fn falls_through(self) -> bool {
        !matches!(self, Self::Jump(_) | Self::End)
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Block {
    pub(crate) insts: Vec<Inst>,
    pub(crate) exit: Exit,
    /// Where its lanes run next. The wave may run other blocks, for other lanes, on the way there.
    pub(crate) lane_successors: SmallVec<[BlockId; 2]>,
    /// How many loops hold it.
    pub(crate) depth: u16,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Function {
    pub(crate) blocks: Arena<BlockId, Block>,
    pub(crate) vregs: Arena<Vreg, VregInfo>,
    pub(crate) operands: Vec<Operand>,
    /// The virtual registers of the operands again, dword by dword and sorted by access, for the passes that ask no more.
    accessed: Vec<Vreg>,
    /// Where the instructions came from whose operands start at each of these places, up to the next.
    pub(crate) positions: Vec<(u32, Position)>,
}

impl Function {
    /// Makes room for about `count` instructions.
    pub(crate) fn reserve(&mut self, count: usize) {
        self.operands.reserve(4 * count);
        self.accessed.reserve(4 * count);
        self.vregs.reserve(2 * count);
    }

    pub(crate) fn fresh(&mut self, file: File, len: u8) -> Tuple {
        let tuple = Tuple { first: Vreg::new(self.vregs.len()), len };
        (0..len).for_each(|_| _ = self.vregs.push(VregInfo { file, constraint: Constraint::None, tuple }));
        tuple
    }

    pub(crate) fn constrain(&mut self, tuple: Tuple, constraint: Constraint) {
        tuple.iter().for_each(|vreg| self.vregs[vreg].constraint = constraint);
    }

    pub(crate) fn file(&self, tuple: impl Into<Tuple>) -> File {
        self.vregs[tuple.into().first].file
    }

    /// Makes an instruction that no block lists yet.
    pub(crate) fn create(&mut self, kind: Kind, operands: &[Operand], has_effect: bool) -> Inst {
        let first_operand = self.operands.len() as u32;
        self.operands.extend_from_slice(operands);
        let accesses = [
            self.accessed.len() as u32,
            self.list(operands, Access::reads),
            self.list(operands, |access| access == Access::EarlyWrite),
            self.list(operands, |access| matches!(access, Access::Write | Access::Update)),
        ];
        Inst { kind, has_effect, is_invariant: false, operand_count: operands.len() as u8, first_operand, accesses }
    }

    /// Appends the registers of some operands to those that are accessed, and gives their end.
    #[inline(always)]
    fn list(&mut self, operands: &[Operand], is_wanted: impl Fn(Access) -> bool) -> u32 {
        for operand in operands {
            if is_wanted(operand.access) {
                operand.vregs().for_each(|vreg| self.accessed.push(vreg));
            }
        }
        self.accessed.len() as u32
    }

    pub(crate) fn reads(&self, inst: &Inst) -> &[Vreg] {
        &self.accessed[inst.accesses[0] as usize..inst.accesses[1] as usize]
    }

    /// The early ones come first, and SCC last.
    pub(crate) fn writes(&self, inst: &Inst) -> &[Vreg] {
        &self.accessed[inst.accesses[1] as usize..inst.accesses[3] as usize]
    }

    /// Each opcode that the function has, once.
    pub(crate) fn opcodes(&self) -> impl Iterator<Item = Opcode> {
        let mut is_seen = [false; Opcode::COUNT];
        let all = self.blocks.values().iter().flat_map(|block| &block.insts).filter_map(|inst| inst.kind.opcode());
        all.filter(move |opcode| !std::mem::replace(&mut is_seen[opcode.index()], true))
    }

    /// Says where the instructions that are made from now on come from.
    pub(crate) fn set_position(&mut self, position: Position) {
        if self.positions.last().is_none_or(|&(_, last)| last != position) {
            self.positions.push((self.operands.len() as u32, position));
        }
    }

    pub(crate) fn position(&self, inst: &Inst) -> Option<Position> {
        let next = self.positions.partition_point(|&(first, _)| first <= inst.first_operand);
        Some(self.positions[next.checked_sub(1)?].1).filter(|&position| position != Position::Unknown)
    }

    pub(crate) fn operands(&self, inst: &Inst) -> &[Operand] {
        &self.operands[inst.operand_range()]
    }

    /// The blocks that can run next for a register of `file`.
    pub(crate) fn successors(&self, block: BlockId, file: File) -> impl Iterator<Item = BlockId> {
        let Block { exit, lane_successors, .. } = &self.blocks[block];
        let (of_lanes, of_wave) = match file {
            File::Vector => (&lane_successors[..], [None; 2]),
            _ => (&[][..], [exit.falls_through().then_some(block.next()), exit.target()]),
        };
        of_lanes.iter().copied().chain(of_wave.into_iter().flatten())
    }
}

/// Runs `transfer` over the blocks until the state at each one's start stops growing. `join` merges a predecessor's state
/// into it, and says whether it grew. The last call for a block has its final state.
pub(crate) fn solve<S: Clone>(
    function: &Function,
    edges: File,
    initial: S,
    join: impl Fn(&mut S, &S) -> bool,
    mut transfer: impl FnMut(BlockId, &mut S),
) {
    let mut entries: Vec<Option<S>> = vec![None; function.blocks.len()];
    let mut is_stale = vec![false; function.blocks.len()];
    (entries[0], is_stale[0]) = (Some(initial), true);
    while is_stale.contains(&true) {
        for block in function.blocks.keys() {
            let Some(mut state) =
                std::mem::take(&mut is_stale[block.index()]).then(|| entries[block.index()].clone()).flatten()
            else {
                continue;
            };
            transfer(block, &mut state);
            for successor in function.successors(block, edges) {
                is_stale[successor.index()] |= match &mut entries[successor.index()] {
                    Some(entry) => join(entry, &state),
                    unreached => unreached.replace(state.clone()).is_none(),
                };
            }
        }
    }
}
