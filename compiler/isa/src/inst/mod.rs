//! One instruction as a value.

mod operand;
mod packed;

use std::fmt;

pub use self::operand::{Half, Operand, Reg, RegFile, SrcMods};
pub use self::packed::{Counter, DelayAlu, DepCtr, DppCtrl, HwReg, Waitcnt};
pub(crate) use self::packed::{DELAY_PARTS, DEPCTR_PARTS, WAITCNT_PARTS, dpp_symbol};
use crate::generated::symbols::{MAX_OPERANDS, SPECIAL_VARIANTS};
use crate::{Form, Opcode, Property, Role};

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

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tag {
    Reg,
    Special,
    Positive,
    Negative,
    Wide,
    Literal,
    Literal64,
}

/// An operand in eight bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Slot {
    value: u32,
    tag: Tag,
    mods: SrcMods,
}

const EMPTY: Slot = Slot { value: 0, tag: Tag::Reg, mods: SrcMods::NONE };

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
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Inst {
    /// What it does.
    pub opcode: Opcode,
    /// Which encoding it uses.
    pub form: Form,
    pub(crate) partner: Option<Opcode>,
    count: u8,
    /// A bit for each role. The slots are in the order of their roles.
    roles: [u64; 2],
    slots: [Slot; MAX_OPERANDS],
    high_words: [u32; WIDE_ROLES],
}

impl Inst {
    /// An instruction with no operands yet, in its most general plain form: `E64` where it has one.
    #[inline]
    pub fn new(opcode: Opcode) -> Self {
        let (form, slots) = (opcode.default_form(), [EMPTY; MAX_OPERANDS]);
        Self { opcode, form, partner: None, count: 0, roles: [0; 2], slots, high_words: [0; WIDE_ROLES] }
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

    /// A bit for each role that has an operand.
    #[inline]
    pub(crate) fn role_mask(&self) -> u128 {
        u128::from(self.roles[1]) << 64 | u128::from(self.roles[0])
    }

    /// Whether it has an operand in this role.
    #[inline]
    pub fn has(&self, role: Role) -> bool {
        self.roles[role as usize / 64 % 2] >> (role as u8 % 64) & 1 != 0
    }

    /// Where a role's slot is, or would be.
    #[inline]
    fn position(&self, role: Role) -> usize {
        let below = |word: u64| (word & ((1 << (role as u8 % 64)) - 1)).count_ones() as usize;
        if (role as u8) < 64 {
            below(self.roles[0])
        } else {
            self.roles[0].count_ones() as usize + below(self.roles[1])
        }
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

    fn store(&mut self, role: Role, operand: Operand) {
        let (tag, bits) = match operand {
            Operand::Reg(Reg { file, index, dwords, half }) => {
                let half = half.map_or(0, |half| half as u64 + 1);
                (Tag::Reg, u64::from(index) | u64::from(dwords) << 16 | (file as u64) << 24 | half << 26)
            }
            Operand::Special(special) => (Tag::Special, special as u64),
            Operand::Imm(value) if value >> 32 == 0 => (Tag::Positive, value as u64),
            Operand::Imm(value) if value >> 32 == -1 => (Tag::Negative, u64::from(value as u32)),
            Operand::Imm(value) => (Tag::Wide, value as u64),
            Operand::Literal(word) => (Tag::Literal, word.into()),
            Operand::Literal64(words) => (Tag::Literal64, words),
        };
        let position = self.position(role);
        if !self.has(role) {
            assert!(usize::from(self.count) < MAX_OPERANDS, "no instruction has more than {MAX_OPERANDS} operands");
            for index in (position..usize::from(self.count)).rev() {
                self.slots[index + 1] = self.slots[index];
            }
            self.slots[position] = EMPTY;
            self.roles[role as usize / 64 % 2] |= 1 << (role as u8 % 64);
            self.count += 1;
        }
        (self.slots[position].tag, self.slots[position].value) = (tag, bits as u32);
        if let Some(high) = self.high_words.get_mut(role as usize) {
            *high = (bits >> 32) as u32;
        }
    }

    /// Takes an operand away, with its modifiers.
    pub fn remove(&mut self, role: Role) {
        if self.has(role) {
            let position = self.position(role);
            self.slots.copy_within(position + 1.., position);
            self.slots[MAX_OPERANDS - 1] = EMPTY;
            self.roles[role as usize / 64 % 2] &= !(1 << (role as u8 % 64));
            self.count -= 1;
            if let Some(high) = self.high_words.get_mut(role as usize) {
                *high = 0;
            }
        }
    }

    /// Sets the modifiers of a source.
    ///
    /// # Panics
    /// If there is a modifier, and no operand in this role to put it on.
    #[inline]
    pub fn set_mods(&mut self, role: Role, mods: SrcMods) {
        if self.has(role) {
            let position = self.position(role);
            self.slots[position].mods = mods;
        } else {
            assert!(mods == SrcMods::NONE, "{role:?} must be set before its modifiers");
        }
    }

    /// The modifiers of a source.
    #[inline]
    pub fn mods(&self, role: Role) -> SrcMods {
        if self.has(role) { self.slots[self.position(role)].mods } else { SrcMods::NONE }
    }

    /// The operand in a role.
    #[inline]
    pub fn get(&self, role: Role) -> Option<Operand> {
        self.source(role).map(|(operand, _)| operand)
    }

    /// The operand in a role, and its modifiers.
    #[inline]
    pub fn source(&self, role: Role) -> Option<(Operand, SrcMods)> {
        if !self.has(role) {
            return None;
        }
        let Slot { value, tag, mods } = self.slots[self.position(role)];
        let wide = || self.high_words.get(role as usize).map(|&high| u64::from(high) << 32 | u64::from(value));
        let operand = match tag {
            Tag::Reg => Operand::Reg(Reg {
                file: [RegFile::Sgpr, RegFile::Vgpr, RegFile::Agpr, RegFile::Ttmp][value as usize >> 24 & 3],
                index: value as u16,
                dwords: (value >> 16) as u8,
                half: [None, Some(Half::Low), Some(Half::High), None][value as usize >> 26 & 3],
            }),
            Tag::Special => Operand::Special(SPECIAL_VARIANTS[value as usize]),
            Tag::Positive => Operand::Imm(value.into()),
            Tag::Negative => Operand::Imm(-1 << 32 | i64::from(value)),
            Tag::Wide => Operand::Imm(wide().map_or(i64::MAX, |bits| bits as i64)),
            Tag::Literal => Operand::Literal(value),
            Tag::Literal64 => wide().map_or(Operand::Imm(i64::MAX), Operand::Literal64),
        };
        Some((operand, mods))
    }

    /// The operand in a role, if it is a numbered register.
    #[inline]
    pub fn reg(&self, role: Role) -> Option<Reg> {
        if let Operand::Reg(reg) = self.get(role)? { Some(reg) } else { None }
    }

    /// The number in a role, or the role's default.
    #[inline]
    pub fn imm(&self, role: Role) -> i64 {
        match self.get(role) {
            Some(Operand::Imm(value)) => value,
            Some(Operand::Literal(word)) => word.into(),
            Some(Operand::Literal64(words)) => words as i64,
            _ => role.default_value(),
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

    /// Every operand that it has, with its role.
    pub fn operands(&self) -> impl Iterator<Item = (Role, Operand)> + '_ {
        roles_of(self.role_mask()).filter_map(|role| Some((role, self.get(role)?)))
    }

    /// How far a direct branch or call goes, in bytes from the next instruction.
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

/// The roles whose bits are set.
pub(crate) fn roles_of(mut mask: u128) -> impl Iterator<Item = Role> {
    std::iter::from_fn(move || {
        let index = (mask != 0).then(|| mask.trailing_zeros())?;
        mask &= mask - 1;
        Some(Role::from_index(index))
    })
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
        for (role, operand) in self.operands() {
            let SrcMods { neg, abs, sext } = self.mods(role);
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
