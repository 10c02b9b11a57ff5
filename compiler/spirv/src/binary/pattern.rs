//! What operand comes next. The reader and the assembler both follow it.

use super::Import;
use crate::grammar::rows::{any, one};
use crate::{Category, Kind, Op, OperandInfo, Quantity};

const UNKNOWN: &[OperandInfo] = &[any(Kind::Unknown, "")];
const IDS: &[OperandInfo] = &[any(Kind::IdRef, "")];

/// The operands that an instruction may still have.
#[derive(Debug, Clone)]
pub(crate) struct Pattern {
    operands: &'static [OperandInfo],
    /// The rest of the last enumerant's parameters, which come before `operands`.
    parameters: &'static [OperandInfo],
    /// The bits of the last mask whose parameters are still to come.
    mask: (Kind, u32),
    /// The second half of a pair.
    second: Option<Kind>,
    /// Later revisions of a non-semantic set may add ids.
    open_ended: bool,
    /// Something that is not pending in `operands` may be.
    nested: bool,
    is_switch: bool,
}

impl Pattern {
    #[inline]
    pub(crate) fn new(op: Op) -> Self {
        Self {
            operands: op.info().map_or(UNKNOWN, |info| info.operands),
            parameters: &[],
            mask: (Kind::Unknown, 0),
            second: None,
            open_ended: false,
            nested: false,
            is_switch: op == Op::Switch,
        }
    }

    /// What follows the operands that are one word each and decide nothing.
    #[inline]
    pub(crate) fn after_plain(op: Op) -> Self {
        let pattern = Self::new(op);
        Self { operands: &pattern.operands[op.info().map_or(0, |info| info.shape.plain.into())..], ..pattern }
    }

    /// Takes the next operand, which is never a pair.
    #[inline(always)]
    pub(crate) fn next(&mut self) -> Option<OperandInfo> {
        let operand = if self.nested { self.next_nested() } else { take(&mut self.operands) }?;
        Some(if operand.kind.category() == Category::Pair { self.split(operand) } else { operand })
    }

    #[inline(always)]
    fn next_nested(&mut self) -> Option<OperandInfo> {
        if let Some(kind) = self.second.take() {
            return Some(one(kind, ""));
        }
        while let ([], (kind, bits @ 1..)) = (self.parameters, self.mask) {
            let lowest = bits & bits.wrapping_neg();
            self.mask.1 ^= lowest;
            match kind.enumerant(lowest) {
                Some(enumerant) => self.parameters = enumerant.parameters,
                None => self.give_up(),
            }
        }
        let open_end = self.open_ended.then_some(IDS[0]);
        take(&mut self.parameters).or_else(|| take(&mut self.operands)).or(open_end)
    }

    #[inline]
    fn split(&mut self, pair: OperandInfo) -> OperandInfo {
        let bases = pair.kind.bases();
        (self.second, self.nested) = (Some(bases[1]), true);
        // The grammar does not say that a case is as wide as the selector.
        OperandInfo { kind: if self.is_switch { Kind::LiteralContextDependentNumber } else { bases[0] }, ..pair }
    }

    /// Notes the value of an enum or a mask, which its parameters follow.
    #[inline]
    pub(crate) fn follow_enumerant(&mut self, operand: OperandInfo, word: u32) {
        if !operand.has_parameters {
            return;
        }
        self.nested = true;
        if operand.kind.category() == Category::Mask {
            self.mask = (operand.kind, word);
        } else if let Some(enumerant) = operand.kind.enumerant(word) {
            self.parameters = enumerant.parameters;
        } else {
            self.give_up();
        }
    }

    /// Notes which extended instruction this is.
    pub(crate) fn follow_extended(&mut self, import: Import, number: u32) {
        let unknown = if import.non_semantic { IDS } else { UNKNOWN };
        self.operands = import.set.and_then(|set| set.instruction(number)).map_or(unknown, |info| info.operands);
        (self.open_ended, self.nested) = (import.non_semantic, import.non_semantic);
    }

    /// Notes the opcode of an `OpSpecConstantOp`.
    pub(crate) fn follow_spec_opcode(&mut self, opcode: u32) {
        let info = u16::try_from(opcode).ok().and_then(|opcode| Op(opcode).info());
        self.operands = info.map_or(UNKNOWN, |info| info.args());
    }

    /// Takes all that is left as words of no known meaning.
    pub(crate) fn give_up(&mut self) {
        (self.operands, self.parameters, self.mask.1, self.second) = (UNKNOWN, &[], 0, None);
    }
}

#[inline]
fn take(operands: &mut &'static [OperandInfo]) -> Option<OperandInfo> {
    let (first, rest) = operands.split_first()?;
    if first.quantity != Quantity::Any {
        *operands = rest;
    }
    Some(*first)
}
