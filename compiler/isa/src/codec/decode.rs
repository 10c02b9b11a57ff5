//! Bytes to instructions.

use super::pack::TOP_BIT;
use super::{Constant, widths};
use crate::generated::decoder::candidates;
use crate::generated::symbols::{LITERAL32_CODE, LITERAL64_CODE, SPECIALS, class, code};
use crate::tables::{Kind, gather};
use crate::{Encoding, Feature, Form, Half, Inst, Operand, OperandInfo, Reg, RegFile, Role, Special, SrcMods, Target};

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
    let bits = four_words(bytes);
    let rows = candidates(target.processor.index(), bits as u32).iter().map(|&row| Encoding(row));
    let matching =
        rows.filter(|encoding| encoding.exists_on(target) && (bits ^ encoding.bits()) & encoding.fixed_mask() == 0);
    // Prefer an encoding that accounts for every bit, and then the spelling of halves that LLVM prints.
    let prints_halves = target.has(Feature::RealTrue16);
    let rank = |encoding: Encoding| {
        let has_stray_bits = (bits ^ encoding.bits()) & encoding.ignored_mask() != 0;
        u8::from(has_stray_bits) * 2 + u8::from(encoding.is_true16() && !prints_halves)
    };
    let mut is_truncated = bytes.len() < 4;
    for pass in 0..4 {
        for encoding in matching.clone().filter(|&encoding| rank(encoding) == pass) {
            let mut reader = Reader { bytes, bits, encoding, target, size: encoding.size() };
            let inst = reader.read();
            match inst {
                _ if reader.size > bytes.len() => is_truncated = true,
                Some(inst) => return Ok(Decoded { inst, size: reader.size, encoding }),
                None => {}
            }
        }
    }
    Err(if is_truncated { DecodeError::Truncated } else { DecodeError::Invalid(bits as u32, target.processor) })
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
    bits: u128,
    encoding: Encoding,
    target: Target,
    /// The length, with the literal once one is seen.
    size: usize,
}

impl Reader<'_> {
    #[inline]
    fn read(&mut self) -> Option<Inst> {
        let Self { encoding, target, .. } = *self;
        let mut inst = Inst::new(encoding.opcode());
        (inst.form, inst.partner) = (encoding.form(), encoding.partner());
        for info in encoding.operands() {
            let bits = if info.is_late() { four_words(self.bytes.get(size_of::<u128>()..)?) } else { self.bits };
            let (role, value) = (info.role(), gather(info.segments, bits) | info.implied);
            match info.kind {
                Kind::Field(_) => self.field(&mut inst, info, value)?,
                Kind::Vcc | Kind::M0 => inst.set(role, info.fixed(target.wave)?),
                Kind::Tied(other) => inst.set(role, inst.get(other)?),
                Kind::Constant if info.ty().bits() == 64 => inst.set(role, value),
                Kind::Constant => inst.set(role, Constant::Literal(value as u32).operand(info, target)?),
                Kind::ExportSource if value & code::PRESENT == 0 => {}
                _ => {
                    let operand = self.source(&inst, info, value)?;
                    inst.set(role, operand);
                    if value & (code::NEG | code::ABS | code::SEXT) != 0 {
                        let [neg, abs, sext] = [code::NEG, code::ABS, code::SEXT].map(|bit| value & bit != 0);
                        inst.set_mods(role, SrcMods { neg, abs, sext });
                    }
                }
            }
        }
        if inst.has(Role::Compr) {
            self.spread_compressed(&mut inst)?;
        }
        if widths::vary(encoding) {
            self.resize(&mut inst)?;
        }
        Some(inst)
    }

    #[inline]
    fn field(&self, inst: &mut Inst, info: &OperandInfo, bits: u64) -> Option<()> {
        let Some(field) = info.field(self.target.processor) else { return (info.implied == 0).then_some(()) };
        let spare = info.covered.leading_zeros() % 64;
        let value =
            if field.range.0 < 0 { (bits << spare) as i64 >> spare } else { bits as i64 - i64::from(field.bias) };
        if field.bias != 0 && !(field.range.0..=field.range.1).contains(&value) {
            return None;
        }
        let default = info.role().default_value();
        if value != default || i64::from(field.default) != default || field.required || field.name.is_empty() {
            inst.set(info.role(), value);
        }
        Some(())
    }

    #[inline]
    fn source(&mut self, inst: &Inst, info: &OperandInfo, mut bits: u64) -> Option<Operand> {
        let target = self.target;
        match info.kind {
            Kind::SdwaSource => bits ^= code::VECTOR,
            Kind::SdwaMask if bits & TOP_BIT == 0 => return Some(Special::vcc(target.wave).into()),
            Kind::SdwaMask => bits &= !TOP_BIT,
            Kind::SecondResult => bits |= !u64::from(inst.reg(Role::Vdst)?.index) & 1,
            _ => {}
        }
        let (number, dwords, limits) = (bits as u8, info.dwords(target.wave), target.processor.limits());
        let register = |file, index: u32, count: u32, class| {
            let reg = Reg::new(file, index as u16, dwords);
            (reg.end() <= count && info.allows(class)).then_some(reg)
        };
        if bits & code::VECTOR != 0 {
            if bits & code::ACCUMULATOR != 0 || !info.allows(class::VGPR) {
                return register(RegFile::Agpr, number.into(), limits.addressable_agprs, class::AGPR).map(Operand::Reg);
            }
            let is_short = info.allows(class::LO128);
            let high = if is_short { bits & TOP_BIT } else { bits & code::HIGH } != 0;
            let number = if is_short { number & !(TOP_BIT as u8) } else { number };
            let reg = register(RegFile::Vgpr, number.into(), limits.addressable_vgprs, class::VGPR)?;
            let half = info.allows(class::HALF).then_some(if high { Half::High } else { Half::Low });
            return (half.is_some() || !high).then_some(Reg { half, ..reg }.into());
        }
        let index = u32::from(number);
        if index < limits.named_sgprs {
            return register(RegFile::Sgpr, index, limits.named_sgprs, class::SGPR).map(Operand::Reg);
        }
        if let Some(index) = index.checked_sub(limits.first_ttmp).filter(|&index| index < limits.ttmps) {
            return register(RegFile::Ttmp, index, limits.ttmps, class::SGPR).map(Operand::Reg);
        }
        if let Some(inline) = Constant::Inline(number).operand(info, target) {
            return info.allows(class::INLINE).then_some(inline);
        }
        if number == LITERAL32_CODE || number == LITERAL64_CODE && target.has(Feature::Literal64) {
            return self.literal(info, number == LITERAL64_CODE);
        }
        let widths = info.width_mask(target.wave);
        let row = SPECIALS
            .iter()
            .find(|row| row.code == number && row.widths & widths != 0 && row.on.contains(target.processor))?;
        info.allows(class::SGPR | row.class).then_some(row.special.into())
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
        let start = mandatory.map_or(self.encoding.size(), |mandatory| usize::from(mandatory.segments[0].2 / 8));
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
                inst.set(role, Reg::v((gather(self.encoding.operand(field)?.segments, self.bits) as u8).into()));
            }
        }
        Some(())
    }

    /// Gives each operand the width that the others call for.
    fn resize(&self, inst: &mut Inst) -> Option<()> {
        for info in self.encoding.operands() {
            let required = widths::required(inst, self.encoding, info, self.target);
            if let (Some(reg), Some(dwords)) = (inst.reg(info.role()), required) {
                let dwords = info.widths(self.target.wave).find(|&width| widths::fits(info.role(), width, dwords))?;
                let reg = Some(Reg { dwords, ..reg })
                    .filter(|reg| reg.end() <= self.target.processor.limits().addressable_vgprs);
                inst.set(info.role(), reg?);
            }
        }
        Some(())
    }
}
