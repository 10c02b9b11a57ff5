//! Turns an instruction's operands into places, and records each register that it reads or writes.

use opsmith_isa::{Half, Inst, Operand, Reg, RegFile, Role, Special};

use crate::alu::{Format, Type};
use crate::error::{Result, fault};
use crate::kernel::Kernel;
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::value::{Value, ones, signed};
use crate::wave::{EXEC, FLAT_SCRATCH, M0, Place, TTMP, VCC};

/// One access to registers.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Use {
    pub place: Place,
    pub writes: bool,
    /// The half of the register, if the other is left alone.
    pub half: Option<Half>,
    /// It reaches inactive lanes too.
    pub every_lane: bool,
}

impl Use {
    pub(crate) fn read(place: Place) -> Self {
        Self { place, writes: false, half: None, every_lane: false }
    }

    pub(crate) fn write(place: Place) -> Self {
        Self { writes: true, ..Self::read(place) }
    }
}

/// An arithmetic source: some bits of a place, and its modifiers.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Source {
    pub place: Place,
    pub low: u32,
    pub bits: u32,
    /// The sign is extended, up to this mask.
    pub extend: Option<u64>,
    /// The sign bits that `abs` clears.
    pub clear: u64,
    /// Those that `neg` then flips.
    pub flip: u64,
}

impl Source {
    pub(crate) const NONE: Self = Self::whole(Place::NONE);

    pub(crate) const fn whole(place: Place) -> Self {
        Self { place, low: 0, bits: 64, extend: None, clear: 0, flip: 0 }
    }

    /// Whether [`Self::shape`] would change nothing.
    pub(crate) fn is_plain(&self) -> bool {
        self.bits as usize >= 32 * self.place.dwords() && self.low == 0 && self.clear | self.flip == 0
    }

    #[inline]
    pub(crate) fn shape(&self, value: Value) -> Value {
        let mut value = value.field(self.low, self.bits);
        if let Some(mask) = self.extend {
            value = value.sign_extended(self.bits);
            value = Value { bits: value.bits & mask, undefined: value.undefined & mask };
        }
        Value { bits: value.bits & !self.clear ^ self.flip, undefined: value.undefined & !self.clear }
    }

    pub(crate) fn half(&self) -> Option<Half> {
        match (self.low, self.low + self.bits) {
            (_, ..=16) => Some(Half::Low),
            (16.., ..=32) => Some(Half::High),
            _ => None,
        }
    }
}

/// The operands of the instruction that is being prepared.
pub(crate) struct Operands<'a> {
    pub kernel: &'a Kernel,
    pub inst: Inst,
    pub uses: Vec<Use>,
}

impl Operands<'_> {
    pub(crate) fn note(&mut self, used: Use) -> Place {
        if matches!(used.place, Place::Scalar { .. } | Place::Vector { .. }) {
            self.uses.push(used);
        } else if let Place::IsZero(slot) = used.place {
            self.uses.push(Use::read(self.mask(slot)));
        }
        used.place
    }

    pub(crate) fn has(&self, role: Role) -> bool {
        self.inst.get(role).is_some_and(|operand| operand != Operand::Special(Special::Null))
    }

    /// The lane mask that starts at a slot.
    pub(crate) fn mask(&self, slot: usize) -> Place {
        Place::Scalar { slot, dwords: self.kernel.lanes / 32 }
    }

    pub(crate) fn read(&mut self, role: Role) -> Result<Place> {
        Ok(self.note(Use::read(self.place(role)?)))
    }

    pub(crate) fn read_every_lane(&mut self, role: Role) -> Result<Place> {
        Ok(self.note(Use { every_lane: true, ..Use::read(self.place(role)?) }))
    }

    pub(crate) fn write(&mut self, role: Role) -> Result<Place> {
        Ok(self.note(Use::write(self.place(role)?)))
    }

    /// A source of a type, with `abs`, `neg` and the choice of a half. Its use is left to the caller to note.
    pub(crate) fn source(&self, role: Role, ty: Type) -> Result<Source> {
        let bits = if ty.bits() == 16 { 16 } else { ty.bits().max(32) };
        let place = match (self.inst.get(role), ty) {
            (Some(Operand::Literal(word)), Type::Float(Format::F64)) => Place::Constant(u64::from(word) << 32),
            (Some(Operand::Literal(word)), Type::Signed(64)) => Place::Constant(signed(word.into(), 32) as u64),
            (Some(Operand::Imm(value)), Type::Signed(_)) if role == Role::Simm16 => {
                Place::Constant(signed(value as u64, 16) as u64 & ones(32))
            }
            (Some(Operand::Imm(value)), _) if role == Role::Simm16 => Place::Constant(value as u64 & ones(16)),
            _ => self.place(role)?,
        };
        let (mods, sign) = (self.inst.mods(role), 1 << (bits - 1));
        let low = if bits == 16 && self.inst.high_half(role) { 16 } else { 0 };
        let (clear, flip) = (u64::from(mods.abs) * sign, u64::from(mods.neg) * sign);
        Ok(Source { place, low, bits, extend: None, clear, flip })
    }

    /// An operand's place, without noting a use.
    pub(crate) fn place(&self, role: Role) -> Result<Place> {
        match self.inst.get(role) {
            None => Ok(Place::NONE),
            Some(Operand::Reg(reg)) => self.register(reg),
            Some(Operand::Special(special)) => self.special(special),
            Some(Operand::Imm(value)) => Ok(Place::Constant(value as u64)),
            Some(Operand::Literal(word)) => Ok(Place::Constant(word.into())),
            Some(_) => Err(fault!(Unsupported, "64-bit literals are not simulated")),
        }
    }

    fn register(&self, reg: Reg) -> Result<Place> {
        let (first, dwords) = (usize::from(reg.index), usize::from(reg.dwords));
        let Kernel { sgprs, vgprs, agprs, .. } = *self.kernel;
        let (place, name, count) = match reg.file {
            RegFile::Sgpr => (Place::Scalar { slot: first, dwords }, "SGPRs", sgprs),
            RegFile::Ttmp => (Place::Scalar { slot: TTMP + first, dwords }, "trap registers", M0 - TTMP),
            RegFile::Vgpr => (Place::Vector { index: first, dwords }, "VGPRs", vgprs),
            RegFile::Agpr => (Place::Vector { index: vgprs + first, dwords }, "AGPRs", agprs),
        };
        if first + dwords > count {
            return Err(fault!(Register, "{reg} lies beyond the {count} {name} that the kernel descriptor allocates"));
        }
        Ok(place)
    }

    fn special(&self, special: Special) -> Result<Place> {
        let scalar = |slot, dwords| Place::Scalar { slot, dwords };
        Ok(match special {
            Special::Vcc => scalar(VCC, 2),
            Special::VccLo => scalar(VCC, 1),
            Special::VccHi => scalar(VCC + 1, 1),
            Special::Exec => scalar(EXEC, 2),
            Special::ExecLo => scalar(EXEC, 1),
            Special::ExecHi => scalar(EXEC + 1, 1),
            Special::FlatScratch => scalar(FLAT_SCRATCH, 2),
            Special::FlatScratchLo => scalar(FLAT_SCRATCH, 1),
            Special::FlatScratchHi => scalar(FLAT_SCRATCH + 1, 1),
            Special::M0 => Place::M0,
            Special::Null => Place::NONE,
            Special::Scc => Place::Scc,
            Special::Vccz => Place::IsZero(VCC),
            Special::Execz => Place::IsZero(EXEC),
            Special::SharedBase => Place::Constant(SHARED_APERTURE),
            Special::SharedLimit => Place::Constant(SHARED_APERTURE | ones(32)),
            Special::PrivateBase => Place::Constant(PRIVATE_APERTURE),
            Special::PrivateLimit => Place::Constant(PRIVATE_APERTURE | ones(32)),
            other => return Err(fault!(Unsupported, "the operand {} is not simulated", other.name())),
        })
    }
}
