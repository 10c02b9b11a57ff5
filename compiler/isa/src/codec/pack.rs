//! Puts each operand of an instruction into the bits of one encoding.

use super::{Cause, Constant, Fault};
use crate::generated::symbols::{LITERAL32_CODE, LITERAL64_CODE, class, code};
use crate::inst::{Usual, dpp_symbol};
use crate::tables::{Field, Kind, SpecialRow, Style, Words, scalar_alignment};
use crate::{
    Encoding, Form, Half, Inst, Operand, OperandInfo, Processor, Reg, RegFile, Role, Special, SrcMods, Target,
};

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
        // A copy of a fixed size needs no call.
        let end = bytes.len() + self.size();
        bytes.extend_from_slice(&self.bytes());
        bytes.truncate(end);
    }

    /// Changes each word by the same bits of `other`.
    #[inline]
    pub(super) fn combine(&mut self, other: &Words, operation: impl Fn(u32, u32) -> u32) {
        for (index, word) in self.words.iter_mut().enumerate() {
            *word = operation(*word, (other[index / 2] >> (index % 2 * 32)) as u32);
        }
    }

    /// Whether these are its bytes.
    pub(crate) fn is(&self, bytes: &[u8]) -> bool {
        self.bytes()[..self.size()] == *bytes
    }
}

/// An encoded instruction, and what packing it found out.
pub(crate) struct Packed {
    pub code: Code,
    pub reads: Reads,
}

/// What an instruction's operands may put on the constant bus.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reads {
    /// The [`Inst::bit`] of each that reads the literal.
    pub literal: u32,
    /// How many read the literal, a scalar register or a named one.
    pub scalars: u32,
}

impl Reads {
    #[inline]
    pub(super) fn add_register(&mut self, info: &OperandInfo) {
        self.scalars += u32::from(info.is_use());
    }

    #[inline]
    pub(super) fn add_usual(&mut self, info: &OperandInfo, register: Usual) {
        self.scalars += u32::from(info.is_use() & !register.is_vector());
    }

    #[inline]
    pub(super) fn add_literal(&mut self, reader: u32) {
        (self.literal, self.scalars) = (self.literal | reader, self.scalars + 1);
    }
}

struct Packer<'a> {
    inst: &'a Inst,
    encoding: Encoding,
    target: Target,
    literal: Option<Constant>,
    reads: Reads,
    /// Where the literal lies, if it is a part of the encoding.
    mandatory_word: Option<u8>,
}

pub(crate) fn pack(inst: &Inst, encoding: Encoding, target: Target) -> Result<Packed, Fault> {
    let mut packer = Packer::new(inst, encoding, target);
    let mut bits: Words = [encoding.bits() as u64, (encoding.bits() >> 64) as u64, 0, 0];
    let (mut packed, usual_widths) = (0, target.processor.usual_widths());
    for info in encoding.operands() {
        let value = match inst.usual_source(info.role()) {
            Some((register, mods)) if info.holds(register, target.wave, usual_widths) && mods & !info.covered == 0 => {
                packer.reads.add_usual(info, register);
                register.code() | mods
            }
            _ if info.is_quiet && !inst.has(info.role()) => continue,
            _ => packer.value(info).map_err(|cause| packer.fault(info, cause))?,
        };
        info.scatter(value, &mut bits);
        packed |= inst.bit(info.role());
    }
    if inst.bits() & !packed != 0
        && let Some(role) = unexpected(inst, packed)
    {
        return Err(Fault { role: Some(role), cause: Cause::Unexpected, progress: Fault::PACKED - 1 });
    }
    let mut length = encoding.size() / 4;
    let mut literal = packer.mandatory_word.unwrap_or(0);
    if let (Some(constant), None) = (packer.literal, packer.mandatory_word) {
        let (value, count) = literal_words(constant);
        let shifted = u128::from(value) << (length % 2 * 32);
        bits[length / 2 % 4] |= shifted as u64;
        bits[(length / 2 + 1) % 4] |= (shifted >> 64) as u64;
        (literal, length) = (length as u8, length + count);
    }
    let words = std::array::from_fn(|index| (bits[index / 2] >> (index % 2 * 32)) as u32);
    Ok(Packed { code: Code { words, length: length as u8, literal }, reads: packer.reads })
}

/// The value of one operand that is no literal.
pub(super) fn pack_operand(inst: &Inst, encoding: Encoding, target: Target, info: &OperandInfo) -> Result<u64, Cause> {
    Packer::new(inst, encoding, target).value(info)
}

/// The first operand that says something, and whose bit is not among those that were packed.
#[inline(never)]
fn unexpected(inst: &Inst, packed: u32) -> Option<Role> {
    let roles = inst.operands().map(|(role, _)| role);
    roles.filter(|&role| packed & inst.bit(role) == 0 && !is_default(inst, role)).min()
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

/// The code of a register or a constant, if an operand has bits for all of it.
#[inline]
fn held(info: &OperandInfo, code: u64) -> Result<u64, Cause> {
    if code & !info.covered == info.implied { Ok(code) } else { Err(Cause::Class) }
}

/// The bits for the value of a field.
#[inline]
pub(super) fn field_code(info: &OperandInfo, field: &Field, value: i64, processor: Processor) -> Result<u64, Cause> {
    let is_named = match field.style {
        Style::ExportTarget | Style::TemporalHint => {
            field.symbols.valued(value | info.implied as i64, processor).is_some()
        }
        Style::DppCtrl => dpp_symbol(field.symbols.on(processor), value).is_some(),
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

/// The code of a named register.
#[inline]
pub(super) fn special_code(info: &OperandInfo, special: Special, target: Target) -> Result<u64, Cause> {
    let fits = |row: &&SpecialRow| row.on.contains(target.processor) && row.widths & info.width_mask(target.wave) != 0;
    match special.rows().find(fits).filter(|row| info.allows(row.class)) {
        Some(row) => Ok(row.code.into()),
        None if special.exists_on(target.processor) => Err(Cause::Class),
        None => Err(Cause::NoSpecial(special)),
    }
}

/// The code of whole registers.
#[inline(always)]
pub(super) fn register_code(info: &OperandInfo, reg: Reg, target: Target) -> Result<u64, Cause> {
    let limits = target.processor.limits();
    // It is called apart for each file, so that each gets code of its own.
    #[inline(always)]
    fn code(info: &OperandInfo, reg: Reg, target: Target, file: (u16, u32, u32, u64)) -> Result<u64, Cause> {
        let (class, count, alignment, first) = file;
        let has_width = info.width_mask(target.wave).unbounded_shr(u32::from(reg.dwords).wrapping_sub(1)) & 1 != 0;
        if !info.allows(class) || !has_width {
            Err(Cause::Class)
        } else if reg.end() > count && !runs_into_next_bank(info, reg, target) {
            Err(if count == 0 { Cause::Class } else { Cause::Beyond(reg.file, count as u16) })
        } else if u32::from(reg.index) & (alignment - 1) != 0 {
            Err(Cause::Alignment(alignment as u8))
        } else {
            Ok(first + u64::from(reg.index))
        }
    }
    let scalar = || scalar_alignment(reg.dwords);
    let vector = || if reg.dwords == 1 || info.allows(class::UNALIGNED) { 1 } else { limits.vgpr_alignment };
    match reg.file {
        RegFile::Vgpr => {
            let count = if info.allows(class::LO128) { TOP_BIT as u32 } else { limits.addressable_vgprs };
            code(info, reg, target, (class::VGPR, count, vector(), code::VECTOR))
        }
        RegFile::Sgpr => code(info, reg, target, (class::SGPR, limits.named_sgprs, scalar(), 0)),
        RegFile::Ttmp => code(info, reg, target, (class::SGPR, limits.ttmps, scalar(), limits.first_ttmp.into())),
        RegFile::Agpr => {
            let first = code::VECTOR | info.covered & code::ACCUMULATOR;
            code(info, reg, target, (class::AGPR, limits.addressable_agprs, vector(), first))
        }
    }
}

/// Where there are more vector registers than an instruction can name, only a tuple's first must have a name.
#[cold]
pub(super) fn runs_into_next_bank(info: &OperandInfo, reg: Reg, target: Target) -> bool {
    let limits = target.processor.limits();
    let is_named = reg.file == RegFile::Vgpr && u32::from(reg.index) < limits.addressable_vgprs;
    is_named && !info.allows(class::LO128) && reg.end() <= limits.vgpr_tuple_end
}

impl<'a> Packer<'a> {
    #[inline]
    fn new(inst: &'a Inst, encoding: Encoding, target: Target) -> Self {
        Self { inst, encoding, target, literal: None, reads: Reads::default(), mandatory_word: None }
    }

    #[cold]
    fn fault(&self, info: &OperandInfo, cause: Cause) -> Fault {
        let progress = self.encoding.operands().take_while(|&other| !std::ptr::eq(other, info)).count() as u8;
        Fault { role: Some(info.role()), cause, progress }
    }

    /// The value that an operand's segments spread over the instruction.
    #[inline(never)]
    fn value(&mut self, info: &OperandInfo) -> Result<u64, Cause> {
        if let Kind::Field(_) = info.kind {
            return self.field(info, self.inst.source(info.role()));
        }
        let given = self.inst.source(info.role());
        let exactly = |expected: Option<Operand>, cause| match given {
            Some((_, mods)) if mods != SrcMods::NONE => Err(Cause::Modifier),
            Some((operand, _)) if Some(operand) != expected => Err(cause),
            _ => Ok(0),
        };
        if matches!(info.kind, Kind::Vcc | Kind::M0) {
            self.reads.add_register(info);
        }
        match info.kind {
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

    #[inline]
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
        field_code(info, field, value, self.target.processor)
    }

    /// A compressed export holds `Src0` and `Src2` in its first two fields, and each enables two channels.
    #[inline(never)]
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

    #[inline(always)]
    fn source(&mut self, info: &OperandInfo, operand: Operand, mods: SrcMods) -> Result<u64, Cause> {
        let mut bits = match operand {
            Operand::Reg(reg @ Reg { half: None, .. }) => self.register(info, reg)?,
            Operand::Reg(reg) => self.half(info, reg)?,
            Operand::Special(special) => {
                self.reads.add_register(info);
                special_code(info, special, self.target)?
            }
            _ => self.constant(info, operand)?,
        };
        if mods != SrcMods::NONE {
            if mods.neg && !info.takes_neg() || mods.abs && !info.takes_abs() || mods.sext && !info.takes_sext() {
                return Err(Cause::Modifier);
            }
            bits |= u64::from(mods.bits());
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
        held(info, bits)
    }

    #[inline(always)]
    fn register(&mut self, info: &OperandInfo, reg: Reg) -> Result<u64, Cause> {
        if !reg.file.is_vector() {
            self.reads.add_register(info);
        }
        register_code(info, reg, self.target)
    }

    fn half(&self, info: &OperandInfo, reg: Reg) -> Result<u64, Cause> {
        if !info.allows(class::HALF) || reg.file != RegFile::Vgpr {
            return Err(Cause::Class);
        }
        let whole = register_code(info, reg, self.target)?;
        match reg.half {
            Some(Half::High) => Ok(whole | if info.allows(class::LO128) { TOP_BIT } else { code::HIGH }),
            _ if self.inst.high_half(info.role()) => Err(Cause::Rule("op_sel picks the other half")),
            _ => Ok(whole),
        }
    }

    #[inline]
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
        self.reads.add_literal(self.inst.bit(info.role()));
        Ok(match (info.kind, constant) {
            (Kind::Constant, _) => {
                self.mandatory_word = Some(info.segments[0].position / 32);
                literal_words(constant).0
            }
            (_, Constant::Literal64(_)) => LITERAL64_CODE.into(),
            _ => LITERAL32_CODE.into(),
        })
    }
}
