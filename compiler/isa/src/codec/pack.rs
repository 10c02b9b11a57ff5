//! Puts each operand of an instruction into the bits of one encoding.

use super::{Cause, Constant, Fault};
use crate::generated::symbols::{LITERAL32_CODE, LITERAL64_CODE, class, code};
use crate::inst::{dpp_symbol, roles_of};
use crate::tables::{Kind, SpecialRow, Style, scatter};
use crate::{Encoding, Form, Half, Inst, Operand, OperandInfo, Reg, RegFile, Role, Special, SrcMods, Target};

const MAX_WORDS: usize = 6;
/// The bit of a 7-bit register number that the short forms use for the high half, and SDWA for a mask that is not `vcc`.
pub(super) const TOP_BIT: u64 = 0x80;

/// The words of one instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Code {
    pub(crate) words: [u32; MAX_WORDS],
    length: u8,
    /// The index of the literal's first word, or 0.
    literal: u8,
}

impl Code {
    /// Its words, the literal included.
    #[inline]
    pub fn words(&self) -> &[u32] {
        &self.words[..self.length.into()]
    }

    /// Its length in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        usize::from(self.length) * 4
    }

    /// Where its literal starts, in bytes.
    pub fn literal_offset(&self) -> Option<usize> {
        (self.literal != 0).then(|| usize::from(self.literal) * 4)
    }

    #[inline]
    pub(super) fn bytes(&self) -> [u8; MAX_WORDS * 4] {
        let mut bytes = [0; MAX_WORDS * 4];
        bytes.chunks_exact_mut(4).zip(self.words).for_each(|(chunk, word)| chunk.copy_from_slice(&word.to_le_bytes()));
        bytes
    }

    /// Appends its bytes.
    #[inline]
    pub fn append_to(&self, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(&self.bytes()[..self.size()]);
    }
}

/// An encoded instruction, and what packing it found out.
pub(crate) struct Packed {
    pub code: Code,
    /// A bit for each role that reads the literal.
    pub literal_roles: u128,
}

struct Packer<'a> {
    inst: &'a Inst,
    encoding: Encoding,
    target: Target,
    literal: Option<Constant>,
    literal_roles: u128,
    /// Where the literal lies, if it is a part of the encoding.
    mandatory_word: Option<u8>,
}

pub(crate) fn pack(inst: &Inst, encoding: Encoding, target: Target) -> Result<Packed, Fault> {
    let mut packer = Packer { inst, encoding, target, literal: None, literal_roles: 0, mandatory_word: None };
    let (mut bits, mut late, mut spare) = (encoding.bits(), 0, inst.role_mask());
    for (index, info) in encoding.operands().enumerate() {
        let value =
            packer.value(info).map_err(|cause| Fault { role: Some(info.role()), cause, progress: index as u8 })?;
        if info.is_late() {
            late |= scatter(info.segments, value) as u32;
        } else if value != 0 {
            bits |= scatter(info.segments, value);
        }
        spare &= !(1 << (info.role() as u8 & 127));
    }
    if let Some(role) = roles_of(spare).find(|&role| !is_default(inst, role)) {
        return Err(Fault { role: Some(role), cause: Cause::Unexpected, progress: Fault::PACKED - 1 });
    }
    let mut words = [bits as u32, (bits >> 32) as u32, (bits >> 64) as u32, (bits >> 96) as u32, late, 0];
    let (mut length, mut literal) = (encoding.size() / 4, packer.mandatory_word.unwrap_or(0));
    if let (Some(constant), None) = (packer.literal, packer.mandatory_word) {
        let (value, count) = literal_words(constant);
        (words[length], words[length + 1]) = (value as u32, (value >> 32) as u32);
        (literal, length) = (length as u8, length + count);
    }
    Ok(Packed { code: Code { words, length: length as u8, literal }, literal_roles: packer.literal_roles })
}

fn literal_words(constant: Constant) -> (u64, usize) {
    match constant {
        Constant::Inline(_) => (0, 0),
        Constant::Literal(word) => (word.into(), 1),
        Constant::Literal64(words) => (words, 2),
    }
}

/// Whether an operand that an encoding lacks says nothing. A zero in a source says something.
fn is_default(inst: &Inst, role: Role) -> bool {
    role > Role::Sdst && inst.get(role) == Some(Operand::Imm(role.default_value()))
}

/// How many operands an encoding needs and an instruction lacks, or the other way round.
pub(super) fn mismatched_roles(inst: &Inst, encoding: Encoding, target: Target) -> usize {
    let is_missing = |info: &&OperandInfo| match info.kind {
        Kind::Field(_) => info.covered == 0 && !info.marks_result() && !inst.flag(info.role()),
        Kind::Vcc | Kind::ExportSource => false,
        Kind::Tied(_) if !info.is_def() => false,
        _ => !inst.has(info.role()),
    };
    let has = |role| {
        encoding.operand(role).is_some_and(|info| !matches!(info.kind, Kind::Field(_)) || info.range(target).is_some())
    };
    let spare = inst.operands().filter(|&(role, _)| !has(role) && !is_default(inst, role));
    encoding.operands().filter(is_missing).count() + spare.count()
}

impl Packer<'_> {
    /// The value that an operand's segments spread over the instruction.
    #[inline]
    fn value(&mut self, info: &OperandInfo) -> Result<u64, Cause> {
        let given = self.inst.source(info.role());
        let exactly = |expected: Option<Operand>, cause| match given {
            Some((_, mods)) if mods != SrcMods::NONE => Err(Cause::Modifier),
            Some((operand, _)) if Some(operand) != expected => Err(cause),
            _ => Ok(0),
        };
        match info.kind {
            Kind::Field(_) => self.field(info, given),
            Kind::Vcc => exactly(Some(Special::vcc(self.target.wave).into()), Cause::Class),
            Kind::M0 | Kind::Tied(_) if given.is_none() && (info.is_def() || info.tied_to().is_none()) => {
                Err(Cause::Missing)
            }
            Kind::M0 => exactly(Some(Special::M0.into()), Cause::Class),
            Kind::Tied(role) => exactly(self.inst.get(role), Cause::Tied(role)),
            Kind::ExportSource => self.export_source(info),
            _ => {
                let (operand, mods) = given.ok_or(Cause::Missing)?;
                self.source(info, operand, mods)
            }
        }
    }

    fn field(&self, info: &OperandInfo, given: Option<(Operand, SrcMods)>) -> Result<u64, Cause> {
        let Some(field) = info.field(self.target.processor) else {
            let is_absent = info.implied == 0 && (given.is_none() || is_default(self.inst, info.role()));
            return if is_absent { Ok(0) } else { Err(Cause::Unexpected) };
        };
        let value = match given {
            None if field.required => return Err(Cause::Missing),
            None => field.default.into(),
            Some((Operand::Imm(value), SrcMods::NONE)) => value,
            Some(_) => return Err(Cause::Class),
        };
        let is_named = match field.style {
            Style::ExportTarget | Style::TemporalHint => {
                field.symbols.valued(value | info.implied as i64, self.target.processor).is_some()
            }
            Style::DppCtrl => dpp_symbol(field.symbols.on(self.target.processor), value).is_some(),
            _ => true,
        };
        // Bits of a list that it does not show belong to sources that the instruction lacks.
        let value = if field.listed != 0 && field.default != 0 { value & i64::from(field.listed | !7) } else { value };
        if value < field.range.0 || value > field.range.1 || !is_named {
            return Err(Cause::Range);
        }
        let bits = if value < 0 { value as u64 & info.covered } else { value as u64 + u64::from(field.bias) };
        match bits & !info.covered {
            spare if spare == info.implied || spare == 0 && info.marks_result() => Ok(bits),
            _ if info.covered == 0 => Err(Cause::Missing),
            _ => Err(Cause::Range),
        }
    }

    /// A compressed export holds `Src0` and `Src2` in its first two fields, and each enables two channels.
    fn export_source(&mut self, info: &OperandInfo) -> Result<u64, Cause> {
        let (role, inst) = (info.role(), self.inst);
        let (stored, enabling) = match role {
            _ if !inst.flag(Role::Compr) => (Some(role), role),
            Role::Src0 => (Some(Role::Src0), Role::Src0),
            Role::Src1 => (Some(Role::Src2), Role::Src0),
            _ => (None, Role::Src2),
        };
        if inst.has(role) && inst.get(role) != inst.get(enabling) {
            return Err(Cause::Tied(enabling));
        }
        let register =
            stored.and_then(|role| inst.source(role)).map(|(operand, mods)| self.source(info, operand, mods));
        Ok(register.transpose()?.unwrap_or(0) | if inst.has(enabling) { code::PRESENT } else { 0 })
    }

    #[inline]
    fn source(&mut self, info: &OperandInfo, operand: Operand, mods: SrcMods) -> Result<u64, Cause> {
        let mut bits = match operand {
            Operand::Reg(reg) => self.register(info, reg)?,
            Operand::Special(special) => {
                let Target { processor, wave, .. } = self.target;
                let fits = |row: &&SpecialRow| row.on.contains(processor) && row.widths & info.width_mask(wave) != 0;
                let row = special.rows().find(fits).filter(|row| info.allows(row.class));
                row.ok_or_else(|| if special.exists_on(processor) { Cause::Class } else { Cause::NoSpecial(special) })?
                    .code
                    .into()
            }
            _ => self.constant(info, operand)?,
        };
        if mods != SrcMods::NONE {
            if mods.neg && !info.takes_neg() || mods.abs && !info.takes_abs() || mods.sext && !info.takes_sext() {
                return Err(Cause::Modifier);
            }
            bits |=
                u64::from(mods.neg) * code::NEG + u64::from(mods.abs) * code::ABS + u64::from(mods.sext) * code::SEXT;
        }
        match info.kind {
            Kind::SdwaSource => bits ^= code::VECTOR,
            Kind::SdwaMask if operand == Special::vcc(self.target.wave).into() => bits = 0,
            Kind::SdwaMask if bits >= TOP_BIT => return Err(Cause::Class),
            Kind::SdwaMask => bits |= TOP_BIT,
            Kind::SecondResult
                if self.inst.reg(Role::Vdst).is_some_and(|first| u64::from(first.index) & 1 == bits & 1) =>
            {
                return Err(Cause::Rule(
                    "one result of a pair must be in an even register, and the other in an odd one",
                ));
            }
            Kind::SecondResult => bits &= !1,
            _ => {}
        }
        if bits & !info.covered == info.implied { Ok(bits) } else { Err(Cause::Class) }
    }

    #[inline]
    fn register(&self, info: &OperandInfo, reg: Reg) -> Result<u64, Cause> {
        let limits = self.target.processor.limits();
        let scalar_alignment = u32::from(reg.dwords).next_power_of_two().min(4);
        let vector_alignment = if reg.dwords == 1 || info.allows(class::UNALIGNED) { 1 } else { limits.vgpr_alignment };
        let vgprs = if info.allows(class::LO128) { TOP_BIT as u32 } else { limits.addressable_vgprs };
        let (class, count, alignment, first) = match reg.file {
            RegFile::Sgpr => (class::SGPR, limits.named_sgprs, scalar_alignment, 0),
            RegFile::Ttmp => (class::SGPR, limits.ttmps, scalar_alignment, limits.first_ttmp.into()),
            RegFile::Vgpr => (class::VGPR, vgprs, vector_alignment, code::VECTOR),
            RegFile::Agpr => (
                class::AGPR,
                limits.addressable_agprs,
                vector_alignment,
                code::VECTOR | info.covered & code::ACCUMULATOR,
            ),
        };
        let has_width = matches!(reg.dwords, 1..=32) && info.width_mask(self.target.wave) >> (reg.dwords - 1) & 1 != 0;
        let has_half = reg.half.is_none() || info.allows(class::HALF) && reg.file == RegFile::Vgpr;
        if !info.allows(class) || count == 0 || !has_width || !has_half {
            return Err(Cause::Class);
        }
        if reg.end() > count {
            return Err(Cause::Beyond(reg.file, count as u16));
        }
        if u32::from(reg.index) & (alignment - 1) != 0 {
            return Err(Cause::Alignment(alignment as u8));
        }
        let half = match reg.half {
            Some(Half::High) if info.allows(class::LO128) => TOP_BIT,
            Some(Half::High) => code::HIGH,
            Some(Half::Low) if self.inst.high_half(info.role()) => {
                return Err(Cause::Rule("op_sel picks the other half"));
            }
            _ => 0,
        };
        Ok((first + u64::from(reg.index)) | half)
    }

    fn constant(&mut self, info: &OperandInfo, operand: Operand) -> Result<u64, Cause> {
        let mut constant = Constant::choose(operand, info, self.target)?;
        if let Constant::Inline(code) = constant {
            return Ok(code.into());
        }
        let form = self.encoding.form();
        let is_wide = |other: &OperandInfo| matches!(other.kind, Kind::Constant) && other.ty().bits() == 64;
        if let Operand::Imm(bits) = operand
            && info.ty().bits() == 64
            && self.encoding.operands().any(is_wide)
        {
            constant = Constant::Literal64(bits as u64);
        }
        if !self.target.takes_literal(form) {
            return Err(Cause::NoLiteral);
        }
        if form == Form::E64 && matches!(constant, Constant::Literal64(_)) {
            return Err(Cause::Inexact);
        }
        if self.literal.replace(constant).is_some_and(|other| other != constant) {
            return Err(Cause::Rule("an instruction has only one literal, so two that differ do not fit"));
        }
        self.literal_roles |= 1 << (info.role() as u8 & 127);
        Ok(match (info.kind, constant) {
            (Kind::Constant, _) => {
                self.mandatory_word = Some(info.segments[0].2 / 32);
                literal_words(constant).0
            }
            (_, Constant::Literal64(_)) => LITERAL64_CODE.into(),
            _ => LITERAL32_CODE.into(),
        })
    }
}
