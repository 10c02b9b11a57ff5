//! Machine code before it is packed: scalar instructions on virtual registers, in blocks that mirror the hardware's
//! control flow.
//!
//! A virtual register is one channel of a GPR. Most are written once; those that carry a value out of a construct, or
//! round a loop, are written on each way in.

use opsmith_ir::{Arena, key};
use opsmith_isa::terascale::{self as isa, Chan, Opcode, Select, Src};
use smallvec::SmallVec;

key! {
    /// A virtual register.
    pub(crate) Vreg
}

key! {
    /// Up to four virtual registers that must be channels of one GPR.
    pub(crate) Bundle
}

/// What is decided about a virtual register.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Register {
    /// Packing picks it, unless an instruction dictates it.
    pub(crate) chan: Option<Chan>,
    pub(crate) bundle: Option<Bundle>,
    /// Allocation picks it, unless the hardware puts an input there.
    pub(crate) gpr: Option<u8>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Registers {
    pub(crate) all: Arena<Vreg, Register>,
    pub(crate) bundles: Arena<Bundle, SmallVec<[Vreg; 4]>>,
    /// Those that the hardware sets before the first instruction.
    pub(crate) inputs: Vec<Vreg>,
}

impl Registers {
    pub(crate) fn fresh(&mut self, chan: Option<Chan>) -> Vreg {
        self.all.push(Register { chan, ..Register::default() })
    }

    pub(crate) fn join(&mut self, vreg: Vreg, bundle: Bundle) {
        self.all[vreg].bundle = Some(bundle);
        self.bundles[bundle].push(vreg);
    }

    /// The members of its bundle, itself included; none if it has no bundle.
    pub(crate) fn siblings(&self, vreg: Vreg) -> &[Vreg] {
        self.all[vreg].bundle.map_or(&[], |bundle| &self.bundles[bundle])
    }

    /// The channels that it may still get.
    pub(crate) fn open_channels(&self, vreg: Vreg) -> [bool; 4] {
        let is_taken = |chan| self.siblings(vreg).iter().any(|&other| self.all[other].chan == Some(chan));
        Chan::ALL.map(|chan| self.all[vreg].chan.map_or_else(|| !is_taken(chan), |own| own == chan))
    }

    /// Only unreachable code reads a register that has no channel.
    pub(crate) fn chan(&self, vreg: Vreg) -> Chan {
        self.all[vreg].chan.unwrap_or(Chan::X)
    }

    pub(crate) fn gpr(&self, vreg: Vreg) -> u8 {
        self.all[vreg].gpr.unwrap_or(0)
    }
}

/// Where 32 bits come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Word {
    /// Any bits will do.
    Undefined,
    Register(Vreg),
    Bits(u32),
    /// A constant of a buffer, an element of an array, a parameter or a special source.
    Fixed(Src),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Operand {
    pub(crate) word: Word,
    pub(crate) neg: bool,
    pub(crate) abs: bool,
}

impl From<Word> for Operand {
    fn from(word: Word) -> Self {
        Self { word, neg: false, abs: false }
    }
}

impl From<Vreg> for Operand {
    fn from(vreg: Vreg) -> Self {
        Word::Register(vreg).into()
    }
}

impl Operand {
    pub(crate) const ZERO: Self = Self { word: Word::Bits(0), neg: false, abs: false };

    pub(crate) fn vreg(self) -> Option<Vreg> {
        if let Word::Register(vreg) = self.word { Some(vreg) } else { None }
    }

    /// Its register, if it reads that as it is.
    pub(crate) fn plain_vreg(self) -> Option<Vreg> {
        self.vreg().filter(|_| !self.neg && !self.abs)
    }

    /// What a swizzle gives for it without a register.
    pub(crate) fn swizzled(self) -> Option<Select> {
        match self.word {
            _ if self.neg || self.abs => None,
            Word::Undefined => Some(Select::Mask),
            Word::Bits(0) => Some(Select::Zero),
            Word::Bits(bits) if bits == 1f32.to_bits() => Some(Select::One),
            _ => None,
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Kind {
    /// One result at most. It fills as many slots as the tables say; a reduction has sources for each.
    Alu { opcode: Opcode, clamp: bool },
    /// An opcode for each of the first slots, each with its own sources and its own result.
    Wide(SmallVec<[Opcode; 4]>),
    /// It has a group to itself.
    Alone(Opcode),
    /// The test that ends a block, and leaves active the lanes that pass it.
    Branch(Opcode),
    /// What it returns is taken from the queue, in the next group.
    Lds { opcode: Opcode, returns: bool },
    /// Reads the channels of the GPR that its source counts from this one.
    ReadArray(u8),
    /// Writes a source to each of these channels of a GPR. One more source counts GPRs from that.
    WriteArray(u8, SmallVec<[Chan; 4]>),
    /// Fetches of one clause, each with four sources, of which the last has results. A vertex fetch has one source.
    Fetch(Vec<isa::Inst>),
    /// Four sources, in any channels of a GPR.
    Export(Box<isa::Inst>),
    /// Four sources, each in its own channel of a GPR, and an index in the first channel of another.
    Write(Box<isa::Inst>),
    /// No instruction. It only keeps others in order.
    Fence,
    /// A control-flow instruction with no operands.
    Control(Opcode),
}

/// A set of the kinds of state, other than virtual registers, that keep instructions in order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct State(u8);

impl State {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const LDS: Self = Self(1);
    pub(crate) const MEMORY: Self = Self(2);
    pub(crate) const ARRAYS: Self = Self(4);
    pub(crate) const EXPORTS: Self = Self(8);
    pub(crate) const COUNT: usize = 4;

    pub(crate) const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn members(self) -> impl Iterator<Item = usize> {
        (0..Self::COUNT).filter(move |place| self.0 >> place & 1 != 0)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Inst {
    pub(crate) kind: Kind,
    pub(crate) results: [Option<Vreg>; 4],
    pub(crate) sources: SmallVec<[Operand; 4]>,
    pub(crate) reads: State,
    pub(crate) writes: State,
}

impl Inst {
    pub(crate) fn new(kind: Kind, result: Option<Vreg>, sources: &[Operand]) -> Self {
        let results = [result, None, None, None];
        Self { kind, results, sources: SmallVec::from_slice(sources), reads: State::NONE, writes: State::NONE }
    }

    pub(crate) fn copy(to: Vreg, from: Operand) -> Self {
        Self::new(Kind::Alu { opcode: Opcode::Mov, clamp: false }, Some(to), &[from])
    }

    /// The registers to and from which it does nothing but copy.
    pub(crate) fn copied(&self) -> Option<(Vreg, Vreg)> {
        let is_move = matches!(self.kind, Kind::Alu { opcode: Opcode::Mov, clamp: false });
        is_move.then(|| self.results[0].zip(self.sources[0].plain_vreg()))?
    }

    pub(crate) fn uses(&self) -> impl Iterator<Item = Vreg> {
        self.sources.iter().filter_map(|source| source.vreg())
    }

    pub(crate) fn definitions(&self) -> impl Iterator<Item = Vreg> + use<> {
        self.results.into_iter().flatten()
    }

    pub(crate) fn has_effect(&self) -> bool {
        self.writes != State::NONE || matches!(self.kind, Kind::Branch(_))
    }
}

/// How a block ends. Constructs nest in the order of the blocks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    /// The block's last instruction is the test.
    If,
    Else,
    /// The end of an `if`.
    Join,
    Loop,
    /// Leaves the innermost loop.
    Break,
    /// The end of a loop.
    Repeat,
    Stop,
}

#[derive(Debug, Clone)]
pub(crate) struct Block<T> {
    pub(crate) items: Vec<T>,
    pub(crate) end: End,
}

/// For each block, those from which a lane may come.
pub(crate) fn predecessors<T>(blocks: &[Block<T>]) -> Vec<SmallVec<[usize; 2]>> {
    let mut all = vec![SmallVec::new(); blocks.len() + 1];
    // The block that skips the current arm of each `if`, and each loop's first block and exits.
    let (mut skips, mut loops) = (Vec::new(), Vec::<(usize, SmallVec<[usize; 2]>)>::new());
    for (place, block) in blocks.iter().enumerate() {
        if matches!(block.end, End::If | End::Join | End::Loop) {
            all[place + 1].push(place);
        }
        if matches!(block.end, End::Else | End::Join) {
            all[place + 1].extend(skips.pop());
        }
        match block.end {
            End::If | End::Else => skips.push(place),
            End::Loop => loops.push((place + 1, SmallVec::new())),
            End::Break if let Some((_, exits)) = loops.last_mut() => exits.push(place),
            End::Repeat if let Some((first, exits)) = loops.pop() => {
                all[first].push(place);
                all[place + 1] = exits;
            }
            _ => {}
        }
    }
    all
}
