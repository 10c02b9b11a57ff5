//! One ALU group as it fills. A result's slot decides its channel, so channels are picked here.

use opsmith_isa::terascale::{
    Alu, Chan, Dst, Feature, Group, IndexMode, Locks, Opcode, Processor, Property, Slots, Source, Special, Src,
};
use smallvec::SmallVec;

use crate::machine::{Inst, Kind, Operand, Registers, Vreg, Word};

const TRANS: usize = 4;

/// What one slot does.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Op {
    pub(crate) opcode: Opcode,
    pub(crate) sources: [Operand; 3],
    pub(crate) result: Option<Vreg>,
    /// Its channel; and with no result, all that it writes.
    dst: Dst,
    clamp: bool,
}

pub(crate) type Ops = [Option<Op>; 5];

impl Op {
    pub(super) fn new(opcode: Opcode, result: Option<Vreg>, given: &[Operand]) -> Self {
        let sources = std::array::from_fn(|place| given.get(place).copied().unwrap_or(Operand::ZERO));
        Self { opcode, sources, result, dst: Dst::none(Chan::X), clamp: false }
    }

    /// The instruction, once `locate` has turned each register into a source, and the result has `gpr`.
    pub(crate) fn resolve(&self, gpr: u8, mut locate: impl FnMut(Word) -> Src) -> Alu {
        let source = |operand: Operand| {
            let mut source = match operand.word {
                Word::Undefined => Src::bits(0),
                Word::Bits(bits) => Src::bits(bits),
                word => locate(word),
            };
            (source.neg, source.abs) = (operand.neg, operand.abs);
            source
        };
        let dst = if self.result.is_some() { Dst::gpr(gpr, self.dst.chan) } else { self.dst };
        let mut alu = Alu::new(self.opcode, dst, &self.sources.map(source)[..self.opcode.sources()]);
        let is_branch = self.opcode.has(Property::SetsPredicate);
        (alu.clamp, alu.update_exec_mask, alu.update_pred) = (self.clamp, is_branch, is_branch);
        if self.opcode == Opcode::MovaGprInt {
            alu.index_mode = IndexMode::Loop;
        }
        alu
    }
}

/// What is known outside the group.
pub(super) struct Surroundings<'a> {
    pub(super) processor: Processor,
    pub(super) registers: &'a Registers,
    /// What each slot of the group before has given.
    pub(super) previous: [Option<Vreg>; 5],
    /// How much each channel should be avoided.
    pub(super) costs: [u32; 4],
}

#[derive(Clone, Default)]
pub(super) struct Draft {
    pub(super) ops: Ops,
    /// The same for the hardware's checks, with a number for each register that it reads. Two that are read together
    /// from one channel will get different GPRs, so the read ports work out the same after allocation.
    pub(super) group: Group,
    numbered: SmallVec<[Word; 16]>,
    /// Those of its whole clause.
    pub(super) locks: Locks,
}

/// Whether an instruction has a second half, which must be in the next group.
pub(super) fn has_tail(inst: &Inst) -> bool {
    match &inst.kind {
        Kind::Lds { returns, .. } => *returns,
        Kind::ReadArray(_) => true,
        Kind::WriteArray(_, chans) => inst.sources.len() > chans.len(),
        _ => false,
    }
}

/// The vector slots that an instruction cannot do without.
pub(super) fn needed_slots(inst: &Inst, processor: Processor, registers: &Registers) -> std::ops::Range<usize> {
    match &inst.kind {
        Kind::Alu { opcode, .. } => {
            match (opcode.slots(processor), inst.results[0].and_then(|it| registers.all[it].chan)) {
                (Some(Slots::Three), _) => 0..3,
                (Some(Slots::Four), _) => 0..4,
                (Some(Slots::Any | Slots::Vector), Some(chan)) => chan as usize..chan as usize + 1,
                _ => 0..0,
            }
        }
        Kind::Wide(opcodes) => 0..opcodes.len(),
        Kind::Lds { .. } => 0..1,
        _ => 0..0,
    }
}

impl Draft {
    pub(super) fn is_empty(&self) -> bool {
        self.ops.iter().all(Option::is_none)
    }

    pub(super) fn is_full(&self, processor: Processor) -> bool {
        self.ops[..TRANS + usize::from(processor.has(Feature::Trans))].iter().all(Option::is_some)
    }

    /// A quick test that lets through all that [`Self::with`] takes.
    pub(super) fn may_take(&self, inst: &Inst, processor: Processor) -> bool {
        let Kind::Alu { opcode, .. } = inst.kind else { return true };
        match opcode.slots(processor) {
            Some(Slots::Trans) => self.ops[TRANS].is_none(),
            Some(Slots::Three | Slots::Four) => self.ops[..3].iter().all(Option::is_none),
            _ => true,
        }
    }

    /// The group with an instruction added, or its tail, if the hardware allows that.
    pub(super) fn with(&self, inst: &Inst, is_tail: bool, around: &Surroundings) -> Option<Self> {
        let (mut draft, result, sources) = (self.clone(), inst.results[0], &inst.sources[..]);
        let moved = |result, source: Src| Op::new(Opcode::Mov, result, &[Word::Fixed(source).into()]);
        match &inst.kind {
            &Kind::Alu { opcode, clamp } => {
                draft.place(Op { clamp, ..Op::new(opcode, result, sources) }, sources, around)?
            }
            &Kind::Alone(opcode) => draft.put(0, Chan::X, Op::new(opcode, None, sources), around)?,
            &Kind::Branch(opcode) => draft.place(Op::new(opcode, None, sources), sources, around)?,
            Kind::Wide(opcodes) => {
                for (slot, (&opcode, sources)) in
                    opcodes.iter().zip(sources.chunks(sources.len() / opcodes.len())).enumerate()
                {
                    draft.put(slot, Chan::ALL[slot], Op::new(opcode, inst.results[slot], sources), around)?;
                }
            }
            Kind::Lds { .. } if is_tail => {
                draft.place(moved(result, Src::special(Special::LdsOqAPop, Chan::X)), &[], around)?
            }
            &Kind::Lds { opcode, .. } => draft.put(0, Chan::X, Op::new(opcode, None, sources), around)?,
            _ if has_tail(inst) && !is_tail => {
                let by_gpr = around.processor.has(Feature::AddressByGpr);
                let (slot, opcode) = if by_gpr { (TRANS, Opcode::MovaGprInt) } else { (0, Opcode::MovaInt) };
                draft.put(slot, Chan::X, Op::new(opcode, None, &sources[sources.len() - 1..]), around)?
            }
            &Kind::ReadArray(gpr) => {
                for (chan, result) in Chan::ALL.into_iter().zip(inst.results).filter(|(_, result)| result.is_some()) {
                    let mut source = Src::gpr(gpr, chan);
                    source.rel = true;
                    draft.put(chan as usize, chan, moved(result, source), around)?;
                }
            }
            Kind::WriteArray(gpr, chans) => {
                for (&chan, &source) in chans.iter().zip(sources) {
                    let mut dst = Dst::gpr(*gpr, chan);
                    dst.rel = is_tail;
                    draft.put(chan as usize, chan, Op { dst, ..Op::new(Opcode::Mov, None, &[source]) }, around)?;
                }
            }
            _ => return None,
        }
        draft.group.choose_bank_swizzles(around.processor).ok()?;
        Some(draft)
    }

    /// Finds the slots and the channel for an operation. A reduction takes its sources from `all`.
    fn place(&mut self, op: Op, all: &[Operand], around: &Surroundings) -> Option<()> {
        let is_open = op.result.map_or([true; 4], |result| around.registers.open_channels(result));
        let best = |is_allowed: &dyn Fn(usize) -> bool| {
            (0..4).filter(|&chan| is_open[chan] && is_allowed(chan)).min_by_key(|&chan| around.costs[chan])
        };
        let slots = op.opcode.slots(around.processor)?;
        if matches!(slots, Slots::Three | Slots::Four) {
            let chan = best(&|chan| chan < 3 || slots == Slots::Four).or_else(|| best(&|_| true))?;
            for slot in 0..if slots == Slots::Four { 4 } else { 3.max(chan + 1) } {
                let own = if op.opcode.has(Property::Reduction) { all.chunks(all.len() / 4).nth(slot)? } else { all };
                let part = Op::new(op.opcode, op.result.filter(|_| slot == chan), own);
                self.put(slot, Chan::ALL[slot], Op { clamp: op.clamp, ..part }, around)?;
            }
            return Some(());
        }
        if let Some(chan) = best(&|chan| self.ops[chan].is_none()).filter(|_| slots != Slots::Trans) {
            return self.put(chan, Chan::ALL[chan], op, around);
        }
        let chan = best(&|_| true).filter(|_| slots != Slots::Vector && around.processor.has(Feature::Trans))?;
        self.put(TRANS, Chan::ALL[chan], op, around)
    }

    fn put(&mut self, slot: usize, chan: Chan, mut op: Op, around: &Surroundings) -> Option<()> {
        if self.ops[slot].is_some() {
            return None;
        }
        op.dst.chan = chan;
        for source in &mut op.sources {
            match source.word {
                Word::Register(vreg) if let Some(from) = around.previous.iter().position(|&it| it == Some(vreg)) => {
                    let forwarded = Chan::ALL.get(from).map(|&chan| Src::special(Special::Pv, chan));
                    source.word = Word::Fixed(forwarded.unwrap_or(Src::special(Special::Ps, Chan::X)));
                }
                Word::Fixed(Src { source: Source::Constant { buffer, index }, .. }) => {
                    self.locks.add(buffer, index).then_some(())?
                }
                _ => {}
            }
        }
        let mut number = |word: Word| {
            let known = self.numbered.iter().position(|&other| other == word);
            known.unwrap_or_else(|| (self.numbered.push(word), self.numbered.len() - 1).1) as u8
        };
        self.group.slots[slot] = Some(op.resolve(slot as u8, |word| match word {
            Word::Register(vreg) => Src::gpr(number(word), around.registers.chan(vreg)),
            Word::Fixed(mut source) => {
                if let Source::Gpr(gpr) = &mut source.source {
                    *gpr = number(word);
                }
                source
            }
            _ => Src::bits(0),
        }));
        self.ops[slot] = Some(op);
        Some(())
    }

    /// Each register that it writes, with the channel that it has got.
    pub(super) fn results(&self) -> impl Iterator<Item = (Vreg, Chan)> {
        self.ops.iter().flatten().filter_map(|op| Some((op.result?, op.dst.chan)))
    }

    /// What the next group can take from each slot. A reduction forwards its result from the first alone.
    pub(super) fn forwarded(&self) -> [Option<Vreg>; 5] {
        let forwards = |slot: usize, op: &Op| slot == 0 || !op.opcode.has(Property::Reduction);
        std::array::from_fn(|slot| self.ops[slot].filter(|op| forwards(slot, op))?.result)
    }
}
