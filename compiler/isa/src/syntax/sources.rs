//! Reads a register or constant operand with its modifiers, and gives a number the meaning that LLVM does.

use half::{bf16, f16};

use super::cursor::{Cursor, Number, Parse};
use super::failure::Reason;
use crate::codec::{Cause, Constant};
use crate::tables::Kind;
use crate::{Accept, Feature, Form, Operand, OperandInfo, SrcMods, Target, Type};

pub(super) enum Source {
    Operand(Operand),
    Deferred(u32),
    /// It is well formed, and the operand cannot hold it.
    Refused(Cause),
}

impl Cursor<'_> {
    /// Except in a pair, which has a longer form with them, modifiers for which the encoding has no bits are applied to a constant.
    #[inline]
    pub(super) fn source(&mut self, info: &OperandInfo, form: Form) -> Parse<(Source, SrcMods)> {
        if self.peek().is_ascii_digit() && (info.accepts(Accept::Inline) || info.accepts(Accept::Literal)) {
            let mut mods = SrcMods::NONE;
            return Ok((self.constant(info, false, form, &mut mods)?, mods));
        }
        match self.register()? {
            Some(register) => Ok((Source::Operand(register), SrcMods::NONE)),
            None => self.modified_source(info, form),
        }
    }

    /// A minus before a number is its sign, not a modifier.
    fn eat_negation(&mut self) -> Parse<bool> {
        let start = self.start();
        if !self.eat(b'-') {
            return Ok(false);
        }
        let operand = self.at;
        let negates = self.usual_register().is_some()
            || self.peek() == b'|'
            || self.eat_call("abs")
            || self.eat_call("lit")
            || self.register()?.is_some();
        self.at = if negates { operand } else { start };
        Ok(negates)
    }

    fn modified_source(&mut self, info: &OperandInfo, form: Form) -> Parse<(Source, SrcMods)> {
        let sext = self.eat_call("sext");
        let minus = self.eat_negation()?;
        let neg = !minus && self.eat_call("neg");
        let abs = self.eat_call("abs");
        let bars = !abs && self.eat(b'|');
        let mut mods = SrcMods { neg: minus || neg, abs: abs || bars, sext };
        let usual = self.usual_register().map(|usual| usual.reg().into());
        let source = match if usual.is_some() { usual } else { self.register()? } {
            Some(register) => Source::Operand(register),
            None if !info.accepts(Accept::Inline) && !info.accepts(Accept::Literal) => {
                return Err(self.here(Reason::Fault(crate::codec::Fault {
                    role: Some(info.role()),
                    cause: Cause::Class,
                    progress: 0,
                })));
            }
            None => self.constant(info, bars, form, &mut mods)?,
        };
        for (opened, closing) in [(bars, b'|'), (abs, b')'), (neg, b')'), (sext, b')')] {
            if opened {
                self.expect(closing)?;
            }
        }
        Ok((source, mods))
    }

    fn constant(&mut self, info: &OperandInfo, primary: bool, form: Form, mods: &mut SrcMods) -> Parse<Source> {
        let (one_word, two_words) = (self.eat_call("lit"), self.eat_call("lit64"));
        let number = self.number(primary && !one_word && !two_words)?;
        for _ in 0..u8::from(one_word) + u8::from(two_words) {
            self.expect(b')')?;
        }
        let ty = info.ty();
        let folds =
            form != Form::Dual && !info.takes_neg() && matches!(ty, Type::F16 | Type::Bf16 | Type::F32 | Type::F64);
        let (neg, abs) = (folds && mods.neg, folds && mods.abs);
        let fold = |bits: i64, width: u32| (bits & !(i64::from(abs) << (width - 1))) ^ i64::from(neg) << (width - 1);
        let operand = match number {
            Number::Deferred(id) => return Ok(Source::Deferred(id)),
            Number::Integer(_) if (neg || abs) && ty == Type::F64 => Err(Cause::Modifier),
            Number::Integer(value) if two_words => Ok(Operand::Literal64(value as u64)),
            Number::Integer(value) if one_word => {
                fits(value, 32).map(|()| Operand::Literal(fold(value, ty.bits()) as u32))
            }
            Number::Integer(value) => integer_operand(fold(value, ty.bits()), info, form, self.target),
            Number::Float(value) => {
                float_operand(f64::from_bits(fold(value.to_bits() as i64, 64) as u64), info, self.target).and_then(
                    |operand| match operand {
                        Operand::Imm(bits) if two_words => Ok(Operand::Literal64(bits as u64)),
                        Operand::Imm(bits) if one_word && (ty == Type::B64 || ty == Type::F64 && bits as u32 != 0) => {
                            Err(Cause::Inexact)
                        }
                        Operand::Imm(bits) if one_word => Ok(Operand::Literal((bits >> (ty.bits() / 64 * 32)) as u32)),
                        operand => Ok(operand),
                    },
                )
            }
        };
        (mods.neg, mods.abs) = (mods.neg && !neg, mods.abs && !abs);
        Ok(operand.map_or_else(Source::Refused, Source::Operand))
    }
}

/// Whether a value is a signed or an unsigned number of this many bits.
fn fits(value: i64, bits: u32) -> Result<(), Cause> {
    if value >> bits == 0 || value >> (bits - 1) == -1 { Ok(()) } else { Err(Cause::TooWide) }
}

fn is_inline(bits: i64, info: &OperandInfo, target: Target) -> bool {
    matches!(Constant::choose(bits.into(), info, target), Ok(Constant::Inline(_)))
}

/// The operand for an integer in the text.
pub(super) fn integer_operand(value: i64, info: &OperandInfo, form: Form, target: Target) -> Result<Operand, Cause> {
    let stored = |word: u32| Constant::Literal(word).operand(info, target).ok_or(Cause::Class);
    let is_mandatory = matches!(info.kind, Kind::Constant);
    let has_two_words = target.has(Feature::Literal64) && form != Form::E64;
    match info.ty() {
        Type::F64 | Type::B64 if is_inline(value, info, target) => Ok(value.into()),
        // 32 bits are the high half of a double.
        Type::F64 if fits(value, 32).is_ok() => Ok((value << 32).into()),
        Type::B64 if fits(value, 32).is_ok() && !has_two_words => stored(value as u32),
        Type::F64 | Type::B64 => Ok(value.into()),
        // A negative number is sign-extended to the whole literal, and 0xffff is not the inline -1.
        ty @ (Type::B16 | Type::F16 | Type::Bf16) if ty == Type::B16 || is_mandatory => {
            fits(value, 16)?;
            if value < 0x8000 && is_inline(value, info, target) {
                Ok((value as u16).into())
            } else {
                stored(value as u32)
            }
        }
        ty => fits(value, ty.bits()).map(|()| (value & ((1 << ty.bits()) - 1)).into()),
    }
}

/// The operand for a float in the text. It may be rounded, but not to infinity or out of the normal range.
fn float_operand(value: f64, info: &OperandInfo, target: Target) -> Result<Operand, Cause> {
    let (bits, rounded, is_normal) = match info.ty() {
        Type::F64 => return Ok(value.into()),
        Type::B64 if is_inline(value.to_bits() as i64, info, target) => return Ok(value.into()),
        Type::B64 => {
            return Err(Cause::Rule("a 64-bit integer operand takes only the floats that are inline constants"));
        }
        Type::F16 if is_inline((value as f32).to_bits().into(), info, target) && value != 0.0 => {
            return Ok((value as f32).into());
        }
        Type::F16 | Type::V2F16 => {
            let half = f16::from_f64(value);
            (u32::from(half.to_bits()), half.to_f64(), half.is_normal())
        }
        Type::Bf16 | Type::V2Bf16 => {
            // The inline 1/(2 pi) is cut short, where a conversion would round it up.
            let cut = (value as f32).to_bits() >> 16;
            let is_cut = is_inline(cut.into(), info, target)
                && crate::is_inline((value as f32).to_bits().into(), Type::F32, target.processor);
            let brain = if is_cut { bf16::from_bits(cut as u16) } else { bf16::from_f64(value) };
            (u32::from(brain.to_bits()), brain.to_f64(), brain.is_normal())
        }
        _ => ((value as f32).to_bits(), f64::from(value as f32), (value as f32).is_normal()),
    };
    match info.ty() {
        _ if !is_normal && rounded != value => Err(Cause::TooWide),
        Type::B16 if !is_inline(bits.into(), info, target) => {
            Err(Cause::Rule("a 16-bit integer operand takes only the floats that are inline constants"))
        }
        _ => Ok(bits.into()),
    }
}
