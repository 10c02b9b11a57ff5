//! Constants in source operands: which values are inline, and what a literal stands for.

use super::Cause;
use crate::generated::symbols::{FLOAT_CONSTANTS, INTEGER_CONSTANTS, class};
use crate::tables::Kind;
use crate::{Feature, Operand, OperandInfo, Processor, Target, Type};

/// How a constant is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Constant {
    Inline(u8),
    Literal(u32),
    Literal64(u64),
}

/// Which of a float constant's formats an operand reads. Integer operands of up to 32 bits read the `f32`, and so does
/// an `f16` on a processor that can only convert one.
#[inline]
fn float_format(ty: Type, processor: Processor) -> usize {
    match ty {
        Type::F16 | Type::V2F16 if processor.has(Feature::_16BitInsts) => 0,
        Type::Bf16 | Type::V2Bf16 => 1,
        Type::B64 | Type::F64 => 3,
        _ => 2,
    }
}

#[inline]
fn mask(ty: Type) -> u64 {
    u64::MAX >> (64 - ty.bits())
}

/// The integer that an inline code stands for.
#[inline]
pub(crate) fn inline_integer(code: u8) -> Option<i64> {
    INTEGER_CONSTANTS.iter().find_map(|&(first_code, first, last)| {
        let steps = code.checked_sub(first_code).filter(|&steps| steps <= first.abs_diff(last))?;
        Some(i64::from(first) + i64::from(steps) * i64::from((last - first).signum()))
    })
}

pub(crate) fn float_text(code: u8, ty: Type) -> Option<&'static str> {
    FLOAT_CONSTANTS.iter().find(|float| float.code == code).map(|float| float.text[usize::from(ty.bits() == 64)])
}

#[inline]
pub(crate) fn inline_code(bits: u64, ty: Type, processor: Processor) -> Option<u8> {
    let spare = 64 - ty.bits();
    let signed = (bits << spare) as i64 >> spare;
    for &(code, first, last) in INTEGER_CONSTANTS.iter().filter(|_| bits & !mask(ty) == 0) {
        if (i64::from(first.min(last))..=i64::from(first.max(last))).contains(&signed) {
            return Some(code + signed.abs_diff(first.into()) as u8);
        }
    }
    let format = float_format(ty, processor);
    let float = FLOAT_CONSTANTS.iter().find(|float| float.bits[format] == bits)?;
    float.on.contains(processor).then_some(float.code)
}

/// Whether an operand of this type can read exactly these bits, zero-extended, from an inline constant.
pub fn is_inline(bits: u64, ty: Type, processor: Processor) -> bool {
    inline_code(bits, ty, processor).is_some()
}

#[inline]
fn splats(info: &OperandInfo, target: Target) -> bool {
    info.allows(class::SPLAT) && target.has(Feature::SplatPackedInline)
}

impl Constant {
    /// How an operand that is not a register is stored: inline if it can be, and otherwise in the shortest literal.
    #[inline]
    pub(crate) fn choose(operand: Operand, info: &OperandInfo, target: Target) -> Result<Self, Cause> {
        let ty = info.ty();
        let is_mandatory = matches!(info.kind, Kind::Constant);
        let takes_two_words = || ty.bits() == 64 && target.has(Feature::Literal64);
        let value = match operand {
            Operand::Imm(value) if info.allows(class::INLINE | class::LITERAL) => value,
            Operand::Literal(word) if info.allows(class::LITERAL) && !(is_mandatory && ty.bits() == 64) => {
                return Ok(Self::Literal(word));
            }
            Operand::Literal64(words) if info.allows(class::LITERAL) && takes_two_words() => {
                return Ok(Self::Literal64(words));
            }
            _ => return Err(Cause::Class),
        };
        // A negative value is taken at the operand's width, if it fits there.
        let bits =
            if ty.bits() < 64 && value >> (ty.bits() - 1) == -1 { value as u64 & mask(ty) } else { value as u64 };
        let code = match () {
            () if !info.allows(class::INLINE) => None,
            () if splats(info, target) => {
                let is_integer = |code: &u8| inline_integer(*code).is_some();
                let float = inline_code(bits >> 16, ty, target.processor)
                    .filter(|code| !is_integer(code) && bits >> 16 == bits & 0xffff);
                float.or(inline_code(bits, ty, target.processor).filter(is_integer))
            }
            () => inline_code(bits, ty, target.processor),
        };
        match code {
            Some(code) => Ok(Self::Inline(code)),
            None if bits & !mask(ty) != 0 => Err(Cause::TooWide),
            None if !info.allows(class::LITERAL) => Err(Cause::NoLiteral),
            None if ty.bits() < 64 => Ok(Self::Literal(bits as u32)),
            None if is_mandatory => Ok(Self::Literal64(bits)),
            None if ty == Type::F64 && bits as u32 == 0 => Ok(Self::Literal((bits >> 32) as u32)),
            // Whether bit 31 is extended depends on the opcode.
            None if ty == Type::B64 && bits >> 31 == 0 => Ok(Self::Literal(bits as u32)),
            None if takes_two_words() => Ok(Self::Literal64(bits)),
            None => Err(Cause::Inexact),
        }
    }

    /// The operand for which [`Self::choose`] gives this constant.
    #[inline]
    pub(crate) fn operand(self, info: &OperandInfo, target: Target) -> Option<Operand> {
        let ty = info.ty();
        let (bits, stored) = match self {
            Self::Inline(code) => {
                let float =
                    || FLOAT_CONSTANTS.iter().find(|float| float.code == code && float.on.contains(target.processor));
                let integer = inline_integer(code).map(|value| value as u64 & mask(ty));
                let copies = || if splats(info, target) { 0x1_0001 } else { 1 };
                return integer
                    .or_else(|| Some(float()?.bits[float_format(ty, target.processor)] * copies()))
                    .map(Operand::from);
            }
            Self::Literal(word) if ty == Type::F64 => (u64::from(word) << 32, Operand::Literal(word)),
            Self::Literal(word) => (word.into(), Operand::Literal(word)),
            Self::Literal64(words) => (words, Operand::Literal64(words)),
        };
        Some(if Self::choose(bits.into(), info, target) == Ok(self) { bits.into() } else { stored })
    }
}
