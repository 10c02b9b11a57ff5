//! One instruction as a value.

mod operand;
mod packed;
mod usual;

use std::fmt;
use std::hash::{Hash, Hasher};

pub use self::operand::{Half, Operand, Reg, RegFile, SrcMods};
pub use self::packed::{Counter, DelayAlu, DepCtr, DppCtrl, HwReg, Waitcnt};
pub(crate) use self::packed::{DELAY_PARTS, DEPCTR_PARTS, WAITCNT_PARTS, dpp_symbol};
pub(crate) use self::usual::Usual;
use crate::generated::symbols::{MAX_OPERANDS, ROLES, SPECIAL_VARIANTS};
use crate::{Encoding, Form, Opcode, Property, Role, Special};

/// The first roles are the ones that may hold 64 bits.
const WIDE_ROLES: usize = Role::Imm as usize + 1;

/// The roles of a pair's first half that its second half has too, and what they are called there.
const SECOND_ROLES: [(Role, Role); 5] = [
    (Role::Vdst, Role::VdstY),
    (Role::Src0, Role::Src0Y),
    (Role::Src1, Role::Src1Y),
    (Role::Src2, Role::Src2Y),
    (Role::Imm, Role::ImmY),
];

/// What a slot's value is.
#[derive(Clone, Copy)]
enum Tag {
    Usual,
    /// Any other register.
    Reg,
    Special,
    Positive,
    Negative,
    Wide,
    Literal,
    Literal64,
}

/// An operand in eight bytes.
#[derive(Clone, Copy)]
struct Slot {
    value: u32,
    tag: Tag,
    role: Role,
    /// As bits of its code.
    mods: u16,
}

const EMPTY: Slot = Slot { value: 0, tag: Tag::Usual, role: Role::Src0, mods: 0 };

impl Slot {
    #[inline]
    fn unusual_reg(self) -> Reg {
        let [low, high, dwords, kind] = self.value.to_le_bytes();
        let file = [RegFile::Sgpr, RegFile::Vgpr, RegFile::Agpr, RegFile::Ttmp][usize::from(kind % 4)];
        let half = [None, Some(Half::Low), Some(Half::High), None][usize::from(kind / 4 % 4)];
        Reg { file, index: u16::from_le_bytes([low, high]), dwords, half }
    }

    #[inline]
    fn reg(self) -> Option<Reg> {
        match self.tag {
            Tag::Usual => Some(Usual(self.value).reg()),
            Tag::Reg => Some(self.unusual_reg()),
            _ => None,
        }
    }
}

/// An opcode, a form, and operands by their roles. It is a plain value that owns no memory.
///
/// The addressing variant of a memory instruction follows from the operands that are present, and an atomic returns
/// its result if it has a destination. Fields may be left out, as may a tied source and the `vcc` of a short form.
///
/// ```
/// use opsmith_isa::{Inst, Opcode, Reg, Role, Target};
///
/// let target: Target = "gfx1100".parse()?;
/// let load = Inst::new(Opcode::GlobalLoadDword)
///     .with(Role::Vdst, Reg::v(1))
///     .with(Role::Vaddr, Reg::v(0))
///     .with(Role::Saddr, Reg::sgprs(2, 2))
///     .with(Role::Offset, -16);
/// assert_eq!(load.display(target).to_string(), "global_load_b32 v1, v0, s[2:3] offset:-16");
/// assert_eq!(opsmith_isa::encode(&load, target)?.words(), [0xdc521ff0, 0x01020000]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy)]
pub struct Inst {
    /// What it does.
    pub opcode: Opcode,
    /// Which encoding it uses.
    pub form: Form,
    pub(crate) partner: Option<Opcode>,
    count: u8,
    /// For each role, one more than the index of its slot, or 0. Only the first `count` slots mean anything.
    places: [u8; ROLES.len()],
    slots: [Slot; MAX_OPERANDS],
    high_words: [u32; WIDE_ROLES],
}

impl Inst {
    /// An instruction with no operands yet, in its most general plain form: `E64` where it has one.
    #[inline]
    pub fn new(opcode: Opcode) -> Self {
        let (form, slots) = (opcode.default_form(), [EMPTY; MAX_OPERANDS]);
        Self { opcode, form, partner: None, count: 0, places: [0; ROLES.len()], slots, high_words: [0; WIDE_ROLES] }
    }

    /// Makes it what [`Self::new`] gives, which is cheaper than replacing it.
    #[inline]
    pub fn clear(&mut self, opcode: Opcode) {
        (self.opcode, self.form, self.partner) = (opcode, opcode.default_form(), None);
        (self.count, self.places) = (0, [0; ROLES.len()]);
    }

    /// Makes it an instruction of an encoding, with no operands yet.
    #[inline]
    pub(crate) fn reset(&mut self, encoding: Encoding) {
        (self.opcode, self.form, self.partner) = (encoding.opcode(), encoding.form(), encoding.partner());
        (self.count, self.places) = (0, [0; ROLES.len()]);
    }

    /// The same in another form.
    #[inline]
    pub fn in_form(mut self, form: Form) -> Self {
        self.form = form;
        self
    }

    /// The same with an operand set.
    #[inline]
    pub fn with(mut self, role: Role, operand: impl Into<Operand>) -> Self {
        self.set(role, operand);
        self
    }

    /// The same with the modifiers of a source set. See [`Self::set_mods`].
    pub fn with_mods(mut self, role: Role, mods: SrcMods) -> Self {
        self.set_mods(role, mods);
        self
    }

    /// Whether it has an operand in this role.
    #[inline]
    pub fn has(&self, role: Role) -> bool {
        self.places[role as usize] != 0
    }

    #[inline(always)]
    fn slot(&self, role: Role) -> Option<&Slot> {
        self.slots.get(usize::from(self.places[role as usize]).wrapping_sub(1))
    }

    /// A bit that stands for the operand in a role. All roles without one share the lowest.
    #[inline]
    pub(crate) fn bit(&self, role: Role) -> u32 {
        1 << (self.places[role as usize] % 32)
    }

    /// The bits of all its operands.
    #[inline]
    pub(crate) fn bits(&self) -> u32 {
        (2 << self.count) - 2
    }

    /// Sets an operand, and keeps its modifiers.
    ///
    /// A number beyond 32 bits, in a role that can never hold one, is kept as `i64::MAX`, which no field accepts.
    ///
    /// # Panics
    /// If it already has 28 operands, which is more than any instruction takes.
    #[inline]
    pub fn set(&mut self, role: Role, operand: impl Into<Operand>) {
        self.store(role, operand.into());
    }

    #[inline(always)]
    fn store(&mut self, role: Role, operand: Operand) -> &mut Slot {
        let mut keep_high = |bits: u64| {
            if let Some(high) = self.high_words.get_mut(role as usize) {
                *high = (bits >> 32) as u32;
            }
            bits as u32
        };
        let (tag, value) = match operand {
            Operand::Reg(reg @ Reg { file, index, dwords, half }) => match Usual::of(reg) {
                Some(usual) => (Tag::Usual, usual.0),
                None => {
                    let kind = file as u32 + half.map_or(0, |half| half as u32 + 1) * 4;
                    (Tag::Reg, u32::from(index) | u32::from(dwords) << 16 | kind << 24)
                }
            },
            Operand::Special(special) => (Tag::Special, special as u32),
            Operand::Imm(value) if value >> 32 == 0 => (Tag::Positive, value as u32),
            Operand::Imm(value) if value >> 32 == -1 => (Tag::Negative, value as u32),
            Operand::Imm(value) => (Tag::Wide, keep_high(value as u64)),
            Operand::Literal(word) => (Tag::Literal, word),
            Operand::Literal64(words) => (Tag::Literal64, keep_high(words)),
        };
        self.put(role, tag, value)
    }

    #[inline(always)]
    fn put(&mut self, role: Role, tag: Tag, value: u32) -> &mut Slot {
        let slot = match self.places[role as usize] {
            0 => {
                let slot = self.slots.get_mut(usize::from(self.count)).expect("no instruction has so many operands");
                self.count += 1;
                (self.places[role as usize], slot.role, slot.mods) = (self.count, role, 0);
                slot
            }
            place => &mut self.slots[usize::from(place - 1)],
        };
        (slot.tag, slot.value) = (tag, value);
        slot
    }

    /// Sets an operand and its modifiers.
    #[inline(always)]
    pub(crate) fn set_source(&mut self, role: Role, operand: impl Into<Operand>, mods: SrcMods) {
        self.store(role, operand.into()).mods = mods.bits();
    }

    /// Sets a register, and its modifiers as bits of its code.
    #[inline(always)]
    pub(crate) fn set_usual(&mut self, role: Role, register: Usual, modifiers: u64) {
        self.put(role, Tag::Usual, register.0).mods = modifiers as u16;
    }

    /// Sets a register, and gives the modifiers that it keeps, as bits of its code.
    #[inline(always)]
    pub(crate) fn renumber(&mut self, role: Role, register: Usual) -> u64 {
        self.put(role, Tag::Usual, register.0).mods.into()
    }

    /// Exchanges `Src0` and `Src1`, with their modifiers.
    pub(crate) fn swap_sources(&mut self) {
        if let (Some(first), Some(second)) = (self.source(Role::Src0), self.source(Role::Src1)) {
            self.set_source(Role::Src0, second.0, second.1);
            self.set_source(Role::Src1, first.0, first.1);
        }
    }

    /// Takes an operand away, with its modifiers.
    pub fn remove(&mut self, role: Role) {
        if let Some(index) = std::mem::take(&mut self.places[role as usize]).checked_sub(1) {
            self.slots.copy_within(usize::from(index) + 1..self.count.into(), index.into());
            self.count -= 1;
            self.slots[index.into()..self.count.into()].iter().for_each(|slot| self.places[slot.role as usize] -= 1);
        }
    }

    /// Sets the modifiers of a source.
    ///
    /// # Panics
    /// If there is a modifier, and no operand in this role to put it on.
    #[inline]
    pub fn set_mods(&mut self, role: Role, mods: SrcMods) {
        match self.places[role as usize] {
            0 => assert!(mods == SrcMods::NONE, "{role:?} must be set before its modifiers"),
            place => self.slots[usize::from(place - 1)].mods = mods.bits(),
        }
    }

    /// The modifiers of a source.
    #[inline]
    pub fn mods(&self, role: Role) -> SrcMods {
        SrcMods::from_bits(self.slot(role).map_or(0, |slot| slot.mods))
    }

    /// The operand in a role.
    #[inline]
    pub fn get(&self, role: Role) -> Option<Operand> {
        self.slot(role).map(|&slot| self.load(slot))
    }

    /// The operand in a role, and its modifiers.
    #[inline]
    pub fn source(&self, role: Role) -> Option<(Operand, SrcMods)> {
        self.slot(role).map(|&slot| (self.load(slot), SrcMods::from_bits(slot.mods)))
    }

    #[inline(always)]
    fn load(&self, slot: Slot) -> Operand {
        let Slot { value, tag, role, .. } = slot;
        let wide = || self.high_words.get(role as usize).map(|&high| u64::from(high) << 32 | u64::from(value));
        match tag {
            Tag::Usual => Usual(value).reg().into(),
            Tag::Reg => slot.unusual_reg().into(),
            Tag::Special => Operand::Special(SPECIAL_VARIANTS[value as usize]),
            Tag::Positive => Operand::Imm(value.into()),
            Tag::Negative => Operand::Imm(-1 << 32 | i64::from(value)),
            Tag::Wide => Operand::Imm(wide().map_or(i64::MAX, |bits| bits as i64)),
            Tag::Literal => Operand::Literal(value),
            Tag::Literal64 => wide().map_or(Operand::Imm(i64::MAX), Operand::Literal64),
        }
    }

    /// The operand in a role, if it is a numbered register.
    #[inline]
    pub fn reg(&self, role: Role) -> Option<Reg> {
        self.slot(role)?.reg()
    }

    /// The operand in a role, if it is a usual register.
    #[inline(always)]
    pub(crate) fn usual(&self, role: Role) -> Option<Usual> {
        self.usual_source(role).map(|(register, _)| register)
    }

    /// The same with its modifiers, as bits of its code.
    #[inline(always)]
    pub(crate) fn usual_source(&self, role: Role) -> Option<(Usual, u64)> {
        self.slot(role).filter(|slot| matches!(slot.tag, Tag::Usual)).map(|slot| (Usual(slot.value), slot.mods.into()))
    }

    /// Raises each of `ends` to the number after the last register that it names in that file, and shows each named
    /// register to `visit`.
    #[inline]
    pub(crate) fn reach(&self, ends: &mut [u32; 4], mut visit: impl FnMut(Special)) {
        for slot in &self.slots[..self.count.into()] {
            let (file, end) = match (slot.tag, Usual(slot.value)) {
                (Tag::Usual, it) => {
                    let file = if it.is_vector() { RegFile::Vgpr } else { RegFile::Sgpr };
                    (file, u32::from(it.index()) + u32::from(it.dwords()))
                }
                (Tag::Reg, _) => (slot.unusual_reg().file, slot.unusual_reg().end()),
                (Tag::Special, _) => {
                    visit(SPECIAL_VARIANTS[slot.value as usize]);
                    continue;
                }
                _ => continue,
            };
            ends[file as usize] = ends[file as usize].max(end);
        }
    }

    /// Whether the operand in a role is this named register.
    #[inline]
    pub(crate) fn names(&self, role: Role, special: Special) -> bool {
        self.slot(role).is_some_and(|slot| matches!(slot.tag, Tag::Special) && slot.value == special as u32)
    }

    /// The number in a role, or the role's default.
    #[inline]
    pub fn imm(&self, role: Role) -> i64 {
        match self.slot(role) {
            None => role.default_value(),
            Some(&Slot { tag: Tag::Positive | Tag::Literal, value, .. }) => value.into(),
            Some(&slot) => match self.load(slot) {
                Operand::Imm(value) => value,
                Operand::Literal64(words) => words as i64,
                _ => role.default_value(),
            },
        }
    }

    /// Whether a field is not zero.
    #[inline]
    pub fn flag(&self, role: Role) -> bool {
        self.imm(role) != 0
    }

    /// Whether a 16-bit operand is the high half of its register, by `v1.h` or by its bit of `OpSel`.
    pub fn high_half(&self, role: Role) -> bool {
        let bit = [Role::Src0, Role::Src1, Role::Src2, Role::Vdst].iter().position(|&other| other == role);
        self.reg(role).is_some_and(|reg| reg.half == Some(Half::High))
            || bit.is_some_and(|bit| self.imm(Role::OpSel) >> bit & 1 != 0)
    }

    /// Every operand that it has, with its role, in the order in which they were set.
    #[inline]
    pub fn operands(&self) -> impl Iterator<Item = (Role, Operand)> + '_ {
        self.slots[..self.count.into()].iter().map(|&slot| (slot.role, self.load(slot)))
    }

    /// Its operands in an order that does not depend on how it was made.
    fn sorted(&self) -> impl Iterator<Item = (Role, (Operand, SrcMods))> + '_ {
        Role::all().filter_map(|role| Some((role, self.source(role)?)))
    }

    /// How far a direct branch or call goes, in bytes from the next instruction.
    #[inline]
    pub fn branch_offset(&self) -> Option<i32> {
        let jumps = self.opcode.is(Property::Branch) || self.opcode.is(Property::Call);
        (jumps && !self.opcode.is(Property::IndirectBranch)).then(|| i32::from(self.imm(Role::Simm16) as i16) * 4)
    }

    /// Two vector instructions as one dual-issued pair, in the form `Dual`.
    pub fn dual(first: &Self, second: &Self) -> Self {
        let mut pair = Self { form: Form::Dual, partner: Some(second.opcode), ..*first };
        for (role, operand) in second.operands() {
            let renamed = SECOND_ROLES.iter().find(|&&(own, _)| own == role).map_or(role, |&(_, renamed)| renamed);
            pair.set(renamed, operand);
            pair.set_mods(renamed, second.mods(role));
        }
        pair
    }

    /// The two instructions of a dual-issued pair. Both read their sources before either writes.
    #[inline]
    pub fn halves(&self) -> Option<[Self; 2]> {
        let mut second = Self::new(self.partner?);
        let mut first = Self { form: self.opcode.default_form(), partner: None, ..*self };
        for (own, renamed) in SECOND_ROLES.into_iter().chain([(Role::Bitop3, Role::Bitop3)]) {
            if let Some((operand, mods)) = self.source(renamed) {
                second = second.with(own, operand).with_mods(own, mods);
                first.remove(renamed);
            }
        }
        Some([first, second])
    }
}

impl PartialEq for Inst {
    fn eq(&self, other: &Self) -> bool {
        (self.opcode, self.form, self.partner, self.count) == (other.opcode, other.form, other.partner, other.count)
            && self.operands().all(|(role, _)| self.source(role) == other.source(role))
    }
}

impl Eq for Inst {}

impl Hash for Inst {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.opcode, self.form, self.partner).hash(state);
        self.sorted().for_each(|operand| operand.hash(state));
    }
}

impl fmt::Debug for Inst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.opcode)?;
        if let Some(partner) = self.partner {
            write!(f, " :: {partner}")?;
        }
        if self.form != Form::Native {
            write!(f, " ({:?})", self.form)?;
        }
        for (role, (operand, SrcMods { neg, abs, sext })) in self.sorted() {
            let mods = [(neg, "neg "), (abs, "abs "), (sext, "sext ")].map(|(on, name)| if on { name } else { "" });
            write!(f, " {}={}", role.name(), mods.concat())?;
            match operand {
                Operand::Reg(reg) => write!(f, "{reg}")?,
                Operand::Special(special) => write!(f, "{}", special.name())?,
                Operand::Imm(value @ ..1024) => write!(f, "{value}")?,
                Operand::Imm(value) => write!(f, "{value:#x}")?,
                Operand::Literal(word) => write!(f, "lit({word:#x})")?,
                Operand::Literal64(words) => write!(f, "lit64({words:#x})")?,
            }
        }
        Ok(())
    }
}
