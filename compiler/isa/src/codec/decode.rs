//! Bytes to instructions.

use super::pack::{Reads, TOP_BIT, field_code, register_code, runs_into_next_bank, special_code};
use super::{Constant, encode, inline_integer, rules, widths};
use crate::generated::decoder::candidates;
use crate::generated::symbols::{LITERAL32_CODE, LITERAL64_CODE, SPECIALS, class, code};
use crate::tables::{Kind, Words};
use crate::{
    Encoding, Feature, Form, Half, Inst, Opcode, Operand, OperandInfo, Reg, RegFile, Role, Special, SrcMods, Target,
};

const MODIFIERS: u64 = code::NEG | code::ABS | code::SEXT;

/// An instruction that was read from bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decoded {
    /// The instruction, with its tied and implied operands.
    pub inst: Inst,
    /// Its length in bytes.
    pub size: usize,
    /// Its row of the tables.
    pub encoding: Encoding,
}

/// Why some bytes are not an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// The bytes end inside an instruction.
    #[error("the code ends inside an instruction")]
    Truncated,
    /// No instruction of the target starts with this word, or its operands name nothing.
    #[error("{0:#010x} does not start an instruction of {1}")]
    Invalid(u32, crate::Processor),
}

/// Reads the instruction at the start of `bytes`.
///
/// Like the hardware, this ignores unused bits and does not look at constraints. Use [`check`](crate::check) for those,
/// and compare [`encode`](crate::encode) with the bytes to know that nothing was lost.
pub fn decode(bytes: &[u8], target: Target) -> Result<Decoded, DecodeError> {
    let mut decoded = Decoded::blank();
    read_into(&mut decoded, bytes, target).map(|_| decoded)
}

/// Decodes into `decoded`, and tells whether the instruction is legal and [`encode`] gives the same bytes for it.
#[inline]
pub(crate) fn decode_exactly(decoded: &mut Decoded, bytes: &[u8], target: Target) -> Result<bool, DecodeError> {
    Ok(match read_into(decoded, bytes, target)? {
        Some(reads) => rules::check(&decoded.inst, decoded.encoding, target, reads).is_ok(),
        None => encode(&decoded.inst, target).is_ok_and(|code| code.is(&bytes[..decoded.size])),
    })
}

impl Decoded {
    /// Room for [`decode_exactly`].
    pub(crate) fn blank() -> Self {
        Self { inst: Inst::new(Opcode::SNop), size: 0, encoding: Encoding(0) }
    }
}

/// Gives what packing the instruction would, if that is known to give the same bytes.
fn read_into(decoded: &mut Decoded, bytes: &[u8], target: Target) -> Result<Option<Reads>, DecodeError> {
    let bits = four_words(bytes);
    let fifth =
        bytes.get(size_of::<u128>()..).and_then(<[u8]>::first_chunk).map_or(0, |&word| u32::from_le_bytes(word));
    let words = [bits as u64, (bits >> 64) as u64, fifth.into(), 0];
    let rows = candidates(target.processor.index(), bits as u32).iter().map(|&row| Encoding(row));
    let matches =
        |encoding: &Encoding| (bits ^ encoding.bits()) & encoding.fixed_mask() == 0 && encoding.exists_on(target);
    // Prefer an encoding that accounts for every bit, and then the spelling of halves that LLVM prints.
    let has_stray_bits = |encoding: Encoding| (bits ^ encoding.bits()) & encoding.ignored_mask() != 0;
    let rank =
        |encoding: Encoding| (has_stray_bits(encoding), encoding.is_true16() && !target.has(Feature::RealTrue16));
    let mut read = |encoding: Encoding| {
        let (size, reads) = (encoding.size(), Reads::default());
        // The masks do not reach a fifth word.
        let is_exact = !has_stray_bits(encoding) && !encoding.has_rival() && size <= size_of_val(&bits);
        let mut reader = Reader { bytes, words: &words, encoding, target, size, reads, is_exact };
        let is_read = reader.read(&mut decoded.inst).is_some();
        (decoded.size, decoded.encoding) = (reader.size, encoding);
        match is_read {
            _ if reader.size > bytes.len() => Err(DecodeError::Truncated),
            true => Ok(reader.is_exact.then_some(reader.reads)),
            false => Err(DecodeError::Invalid(bits as u32, target.processor)),
        }
    };
    if let Some(first) = rows.clone().find(matches)
        && rank(first) == (false, false)
        && let Ok(reads) = read(first)
    {
        return Ok(reads);
    }
    let mut error =
        if bytes.len() < 4 { DecodeError::Truncated } else { DecodeError::Invalid(bits as u32, target.processor) };
    for wanted in [(false, false), (false, true), (true, false), (true, true)] {
        for encoding in rows.clone().filter(matches).filter(|&encoding| rank(encoding) == wanted) {
            match read(encoding) {
                Ok(reads) => return Ok(reads),
                Err(DecodeError::Truncated) => error = DecodeError::Truncated,
                Err(_) => {}
            }
        }
    }
    Err(error)
}

/// The first four words, with zeros for what is missing.
#[inline]
fn four_words(bytes: &[u8]) -> u128 {
    u128::from_le_bytes(bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 16];
        padded[..bytes.len()].copy_from_slice(bytes);
        padded
    }))
}

struct Reader<'a> {
    bytes: &'a [u8],
    words: &'a Words,
    encoding: Encoding,
    target: Target,
    /// The length, with the literal once one is seen.
    size: usize,
    reads: Reads,
    /// Each operand so far was put through the encoder's step for it, and gave its own bits. The rare ones whose bits
    /// depend on other operands are not tried, and clear this.
    is_exact: bool,
}

impl Reader<'_> {
    #[inline(always)]
    fn read(&mut self, inst: &mut Inst) -> Option<()> {
        let Self { encoding, target, .. } = *self;
        let (words, usual_widths) = (self.words, target.processor.usual_widths());
        inst.reset(encoding);
        for info in encoding.operands() {
            let value = info.gather(words);
            match info.usual_at(value & !MODIFIERS, target.wave, usual_widths) {
                Some(register) => {
                    inst.set_usual(info.role(), register, value & MODIFIERS);
                    self.reads.add_usual(info, register);
                }
                None if info.is_quiet && value == 0 => {}
                None => self.operand(inst, info, value)?,
            }
        }
        if inst.has(Role::Compr) {
            self.spread_compressed(inst)?;
        }
        if widths::vary(encoding) {
            self.is_exact = false;
            self.resize(inst)?;
        }
        Some(())
    }

    #[inline(never)]
    fn operand(&mut self, inst: &mut Inst, info: &OperandInfo, value: u64) -> Option<()> {
        let (role, target) = (info.role(), self.target);
        let (operand, mods) = match info.kind {
            Kind::Field(_) => return self.field(inst, info, value),
            Kind::Vcc | Kind::M0 => {
                self.reads.add_register(info);
                (info.fixed(target.wave)?.into(), SrcMods::NONE)
            }
            Kind::Tied(other) => (inst.get(other)?, SrcMods::NONE),
            Kind::Constant => {
                self.is_exact = false;
                let word = || Constant::Literal(value as u32).operand(info, target);
                (if info.ty().bits() == 64 { value.into() } else { word()? }, SrcMods::NONE)
            }
            Kind::ExportSource if value & code::PRESENT == 0 => {
                self.is_exact = false;
                return Some(());
            }
            _ => (self.source(inst, info, value & !MODIFIERS)?, SrcMods::from_bits(value as u16)),
        };
        inst.set_source(role, operand, mods);
        Some(())
    }

    #[inline]
    fn field(&mut self, inst: &mut Inst, info: &OperandInfo, bits: u64) -> Option<()> {
        let Some(field) = info.field(self.target.processor) else {
            self.is_exact &= bits == 0;
            return (info.implied == 0).then_some(());
        };
        let spare = || info.covered.leading_zeros() % 64;
        let value =
            if field.range.0 < 0 { (bits << spare()) as i64 >> spare() } else { bits as i64 - i64::from(field.bias) };
        if field.bias != 0 && !(field.range.0..=field.range.1).contains(&value) {
            return None;
        }
        let default = info.role().default_value();
        if value != default || i64::from(field.default) != default || field.required || field.name.is_empty() {
            inst.set_source(info.role(), value, SrcMods::NONE);
        }
        self.is_exact &= matches!(field_code(info, field, value, self.target.processor), Ok(own) if own == bits);
        Some(())
    }

    #[inline]
    fn source(&mut self, inst: &mut Inst, info: &OperandInfo, mut bits: u64) -> Option<Operand> {
        let target = self.target;
        match info.kind {
            Kind::SdwaSource => bits ^= code::VECTOR,
            Kind::SdwaMask | Kind::ExportSource => self.is_exact = false,
            Kind::SecondResult => bits |= !u64::from(inst.reg(Role::Vdst)?.index) & 1,
            _ => {}
        }
        if let Kind::SdwaMask = info.kind {
            if bits & TOP_BIT == 0 {
                return Some(Special::vcc(target.wave).into());
            }
            bits &= !TOP_BIT;
        }
        let (number, limits) = (bits as u8, target.processor.limits());
        let is_ttmp = u32::from(number).wrapping_sub(limits.first_ttmp) < limits.ttmps;
        if bits & code::VECTOR != 0 || u32::from(number) < limits.named_sgprs || is_ttmp {
            let reg = self.register(info, bits)?;
            self.is_exact &= reg.half.is_none() && matches!(register_code(info, reg, target), Ok(own) if own == bits);
            if !reg.file.is_vector() {
                self.reads.add_register(info);
            }
            return Some(reg.into());
        }
        self.is_exact &= bits == number.into();
        if number == LITERAL32_CODE || number == LITERAL64_CODE && target.has(Feature::Literal64) {
            self.is_exact &= number == LITERAL32_CODE;
            let literal = self.literal(info, number == LITERAL64_CODE)?;
            inst.set(info.role(), literal);
            self.reads.add_literal(inst.bit(info.role()));
            return Some(literal);
        }
        if let Some(integer) = inline_integer(number) {
            return info.allows(class::INLINE).then_some((integer as u64 & u64::MAX >> (64 - info.ty().bits())).into());
        }
        if let Some(inline) = Constant::Inline(number).operand(info, target) {
            self.is_exact &=
                matches!(Constant::choose(inline, info, target), Ok(Constant::Inline(own)) if own == number);
            return info.allows(class::INLINE).then_some(inline);
        }
        let widths = info.width_mask(target.wave);
        let row = SPECIALS
            .iter()
            .find(|row| row.code == number && row.widths & widths != 0 && row.on.contains(target.processor))?;
        self.is_exact &= matches!(special_code(info, row.special, target), Ok(own) if own == bits);
        self.reads.add_register(info);
        info.allows(class::SGPR | row.class).then_some(row.special.into())
    }

    fn register(&self, info: &OperandInfo, bits: u64) -> Option<Reg> {
        let (number, limits) = (u32::from(bits as u8), self.target.processor.limits());
        let register = |file, index: u32, count: u32, class| {
            let reg = Reg::new(file, index as u16, info.dwords(self.target.wave));
            ((reg.end() <= count || runs_into_next_bank(info, reg, self.target)) && info.allows(class)).then_some(reg)
        };
        if bits & code::VECTOR == 0 && number < limits.named_sgprs {
            return register(RegFile::Sgpr, number, limits.named_sgprs, class::SGPR);
        } else if bits & code::VECTOR == 0 {
            return register(RegFile::Ttmp, number - limits.first_ttmp, limits.ttmps, class::SGPR);
        } else if bits & code::ACCUMULATOR != 0 || !info.allows(class::VGPR) {
            return register(RegFile::Agpr, number, limits.addressable_agprs, class::AGPR);
        }
        let is_short = info.allows(class::LO128);
        let high = if is_short { bits & TOP_BIT } else { bits & code::HIGH } != 0;
        let number = if is_short { number & !(TOP_BIT as u32) } else { number };
        let reg = register(RegFile::Vgpr, number, limits.addressable_vgprs, class::VGPR)?;
        let half = info.allows(class::HALF).then_some(if high { Half::High } else { Half::Low });
        (half.is_some() || !high).then_some(Reg { half, ..reg })
    }

    /// The literal follows the instruction, unless it is the mandatory one.
    fn literal(&mut self, info: &OperandInfo, is_wide: bool) -> Option<Operand> {
        let form = self.encoding.form();
        let fits = !is_wide || info.ty().bits() == 64 && form != Form::E64;
        if !info.allows(class::LITERAL) || !self.target.takes_literal(form) || !fits {
            return None;
        }
        let mandatory = self.encoding.operands().find(|other| matches!(other.kind, Kind::Constant));
        if mandatory.is_some_and(|mandatory| (mandatory.ty().bits() == 64) != is_wide) {
            return None;
        }
        let start = mandatory.map_or(self.encoding.size(), |mandatory| usize::from(mandatory.segments[0].position / 8));
        self.size = self.size.max(start + if is_wide { 8 } else { 4 });
        let bytes = self.bytes.get(start..)?;
        match is_wide {
            true if mandatory.is_some() => {
                let words = u64::from_le_bytes(*bytes.first_chunk()?);
                let is_inline = matches!(Constant::choose(words.into(), info, self.target), Ok(Constant::Inline(_)));
                Some(if is_inline { Operand::Literal64(words) } else { words.into() })
            }
            true => Constant::Literal64(u64::from_le_bytes(*bytes.first_chunk()?)).operand(info, self.target),
            false => Constant::Literal(u32::from_le_bytes(*bytes.first_chunk()?)).operand(info, self.target),
        }
    }

    /// Each of the first two fields of a compressed export serves two channels.
    fn spread_compressed(&self, inst: &mut Inst) -> Option<()> {
        for (role, field) in [(Role::Src1, Role::Src0), (Role::Src2, Role::Src1), (Role::Src3, Role::Src1)] {
            if inst.has(role) {
                inst.set(role, Reg::v((self.encoding.operand(field)?.gather(self.words) as u8).into()));
            }
        }
        Some(())
    }

    /// Gives each operand the width that the others call for.
    #[inline(never)]
    fn resize(&self, inst: &mut Inst) -> Option<()> {
        for info in self.encoding.operands() {
            let required = widths::required(inst, self.encoding, info, self.target);
            if let (Some(reg), Some(dwords)) = (inst.reg(info.role()), required) {
                let dwords = info.widths(self.target.wave).find(|&width| widths::fits(info.role(), width, dwords))?;
                let reg = Some(Reg { dwords, ..reg })
                    .filter(|reg| reg.end() <= self.target.processor.limits().vgpr_tuple_end);
                inst.set(info.role(), reg?);
            }
        }
        Some(())
    }
}
