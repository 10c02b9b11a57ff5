//! Dual issue. A vector instruction moves up to share the place of an earlier one, if nothing between them minds.

use opsmith_isa::{self as isa, Implicit, Opcode, Pairable, Property, Special, Target, Unit};

use super::assemble::Failure;
use super::convert::convert;
use crate::machine::{File, Function, Inst, Operand, Place, VCC};

/// The most instructions that are held back.
const CAPACITY: usize = 32;
/// How many vector registers there can be. The scalar ones are numbered after them.
const VGPRS: usize = 256;
const REGISTERS: usize = VGPRS + VCC as usize + 2;

/// The latest instructions of a block, from the first one on that still has no partner.
pub(super) struct Window {
    target: Target,
    has_pairs: bool,
    /// As many as there are `codes` are held, and the others are room.
    insts: Vec<isa::Inst>,
    /// The words of each that is held, and what it was made from.
    codes: Vec<(isa::Code, Inst)>,
    /// The places of those that may still get a partner.
    single: Vec<(usize, Pairable)>,
    /// The position of the first that is held. Positions count through the function, so that older ones need no clearing.
    start: u32,
    /// For each register, the earliest position at which it may be read, and that at which it may be written.
    readable: [u32; REGISTERS],
    writable: [u32; REGISTERS],
}

impl Window {
    pub(super) fn new(target: Target) -> Self {
        let (has_pairs, none) = (Pairable::exists_on(target), [0; REGISTERS]);
        let (insts, codes, single) = Default::default();
        Self { target, has_pairs, insts, codes, single, start: 0, readable: none, writable: none }
    }

    /// Encodes the instructions of a block, and gives them to `emit` in their final order, each with its origin.
    pub(super) fn run(
        &mut self,
        function: &Function,
        insts: &[Inst],
        mut emit: impl FnMut(&isa::Inst, &isa::Code, &Inst) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        for inst in insts {
            let place = self.codes.len();
            if place == self.insts.len() {
                self.insts.push(isa::Inst::new(Opcode::SNop));
            }
            let code = convert(function, inst, self.target, &mut self.insts[place])?;
            let half = self.has_pairs.then(|| Pairable::of(&self.insts[place], &code, self.target)).flatten();
            if place == 0 && half.is_none() {
                emit(&self.insts[0], &code, inst)?;
                continue;
            }
            let operands = function.operands(inst);
            // Only the allocator's registers are followed, so what reads another cannot move.
            let is_movable = operands.iter().all(|it| matches!(it.place, Place::Virtual(_) | Place::Imm(_)));
            let partner = half.filter(|_| is_movable).and_then(|half| self.join(&half, function, operands));
            self.note(function, operands, partner.unwrap_or(place));
            if partner.is_none() {
                self.codes.push((code, *inst));
                self.single.extend(half.map(|half| (place, half)));
            }
            let is_stopped = half.is_none() && is_wall(&self.insts[place], operands);
            if is_stopped || self.single.is_empty() || self.codes.len() == CAPACITY {
                self.flush(&mut emit)?;
            }
        }
        self.flush(&mut emit)
    }

    fn flush(
        &mut self,
        emit: &mut impl FnMut(&isa::Inst, &isa::Code, &Inst) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        self.start += self.codes.len() as u32;
        self.single.clear();
        self.insts.iter().zip(self.codes.drain(..)).try_for_each(|(inst, (code, origin))| emit(inst, &code, &origin))
    }

    /// Pairs `half` with the earliest instruction that it can, and gives that one's place.
    fn join(&mut self, half: &Pairable, function: &Function, operands: &[Operand]) -> Option<usize> {
        let earliest = |operand: &Operand| {
            let times = if operand.access.writes() { &self.writable } else { &self.readable };
            times[registers(function, operand)].iter().copied().max()
        };
        let first = operands.iter().filter_map(earliest).max().unwrap_or(0).saturating_sub(self.start) as usize;
        for (index, &(place, other)) in self.single.iter().enumerate().filter(|(_, (place, _))| *place >= first) {
            if let Some(pair) = other.pair(half, self.target) {
                (self.insts[place], self.codes[place].0) = pair;
                self.single.remove(index);
                return Some(place);
            }
        }
        None
    }

    /// Both halves of a pair read before either writes, so a register may be written at the position of its last read.
    fn note(&mut self, function: &Function, operands: &[Operand], place: usize) {
        let position = self.start + place as u32;
        for operand in operands {
            for register in registers(function, operand) {
                if operand.access.writes() {
                    (self.readable[register], self.writable[register]) = (position + 1, position + 1);
                } else {
                    self.writable[register] = self.writable[register].max(position);
                }
            }
        }
    }
}

fn registers(function: &Function, operand: &Operand) -> std::ops::Range<usize> {
    let (first, len) = match operand.tuple().map(|tuple| (function.file(tuple), tuple.len)) {
        Some((File::Vector, len)) => (0, len),
        Some((File::Scalar, len)) => (VGPRS, len),
        _ => return 0..0,
    };
    let first = first + usize::from(operand.physical);
    first..first + usize::from(len)
}

/// Whether no vector instruction may move up across `inst`: it waits, or changes what its operands do not show.
fn is_wall(inst: &isa::Inst, operands: &[Operand]) -> bool {
    let opcode = inst.opcode;
    let writes_special =
        |it: &Operand| it.access.writes() && matches!(it.place, Place::Special(special) if special != Special::Null);
    match opcode.unit() {
        Unit::Valu | Unit::Salu => {
            let is_hidden = [Property::SideEffects, Property::Swaps].into_iter().any(|property| opcode.is(property));
            is_hidden
                || opcode.implicit_defs().intersects(Implicit::EXEC | Implicit::MODE)
                || operands.iter().any(writes_special)
        }
        Unit::Smem | Unit::Lds | Unit::Buffer | Unit::Flat | Unit::Global | Unit::Scratch | Unit::Image => false,
        _ => true,
    }
}
