//! Encodes an instruction again with other register numbers, and leaves the rest of its bits as they are.

use super::pack::{Packed, Reads, pack_operand};
use super::{Code, rules};
use crate::inst::Usual;
use crate::tables::Words;
use crate::{Encoding, Inst, OperandInfo, Role, Target, Unit};

/// A legal instruction whose usual registers are holes.
pub(crate) struct Stencil {
    /// As it was last filled.
    pub inst: Inst,
    encoding: Encoding,
    target: Target,
    /// With zeros in the holes.
    code: Code,
    reads: Reads,
    holes: Box<[&'static OperandInfo]>,
    /// An operand that the text does not show, and the one whose register it is.
    ties: Box<[(Role, Role)]>,
}

impl Stencil {
    /// Gives `None` unless `registers` are all the usual registers of `inst`, in the order of its text.
    pub(crate) fn cut(
        inst: &Inst,
        encoding: Encoding,
        target: Target,
        packed: &Packed,
        registers: &[Usual],
    ) -> Option<Self> {
        let own = || encoding.operands().filter(|info| info.tied_to().is_none() && inst.usual(info.role()).is_some());
        // A compressed export keeps a register in the bits of another operand.
        if inst.opcode.unit() == Unit::Export
            || !own().filter_map(|info| inst.usual(info.role())).eq(registers.iter().copied())
        {
            return None;
        }
        let (mut code, mut mask) = (packed.code, Words::default());
        // The bits of modifiers stay, as a field such as `op_sel` may share them.
        own().for_each(|info| info.scatter(Usual::CODES as u64 - 1, &mut mask));
        code.combine(&mask, |word, mask| word & !mask);
        let ties = encoding.operands().filter_map(|info| Some((info.role(), info.tied_to()?))).collect();
        Some(Self { inst: *inst, encoding, target, code, reads: packed.reads, holes: own().collect(), ties })
    }

    /// The words with these registers, which have the files and widths of those before, if that is legal.
    #[inline]
    pub(crate) fn fill(&mut self, registers: &[Usual], target: Target) -> Option<Code> {
        if target != self.target {
            return None;
        }
        let (mut bits, usual_widths) = (Words::default(), target.processor.usual_widths());
        for (info, &register) in self.holes.iter().zip(registers) {
            let modifiers = self.inst.renumber(info.role(), register);
            // Of the operands that depend on another, only a pair's second result is a register, and it comes later.
            let value = match info.holds(register, target.wave, usual_widths) {
                true => register.code() | modifiers,
                false => pack_operand(&self.inst, self.encoding, target, info).ok()?,
            };
            info.scatter(value, &mut bits);
        }
        for &(role, other) in &self.ties {
            if let Some(register) = self.inst.usual(other) {
                self.inst.renumber(role, register);
            }
        }
        rules::check(&self.inst, self.encoding, target, self.reads).ok()?;
        let mut code = self.code;
        code.combine(&bits, |word, bits| word | bits);
        Some(code)
    }
}
