//! The constants that pack several values: waits, delays, hardware registers and DPP controls.

use crate::generated::symbols::{DELAY, DPP, HWREG, MOVED_SPECIALS, parts};
use crate::tables::{Part, Symbol};
use crate::{Operand, Processor, Special};

pub(crate) const WAITCNT_PARTS: [Part; 3] = [parts::VMCNT, parts::EXPCNT, parts::LGKMCNT];
pub(crate) const DEPCTR_PARTS: [Part; 7] = [
    parts::DEPCTR_HOLD_CNT,
    parts::DEPCTR_SA_SDST,
    parts::DEPCTR_VA_VDST,
    parts::DEPCTR_VA_SDST,
    parts::DEPCTR_VA_SSRC,
    parts::DEPCTR_VA_VCC,
    parts::DEPCTR_VM_VSRC,
];
pub(crate) const DELAY_PARTS: [Part; 3] = [parts::INSTID0, parts::INSTSKIP, parts::INSTID1];

/// A counter of `s_waitcnt`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Counter {
    /// Vector memory.
    Vm,
    /// Exports.
    Exp,
    /// The data shares, scalar memory and messages.
    Lgkm,
}

/// The operand of `s_waitcnt`: how many operations of each kind may remain. `None` does not wait.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Waitcnt {
    /// Vector memory.
    pub vm: Option<u8>,
    /// Exports.
    pub exp: Option<u8>,
    /// The data shares, scalar memory and messages.
    pub lgkm: Option<u8>,
}

/// A counter's highest value does not wait, so a count that is too high for it waits for one less.
fn count(value: Option<u8>, max: i64) -> i64 {
    value.map_or(max, |value| i64::from(value).min(max - 1))
}

impl Waitcnt {
    /// The highest value of a counter, which stands for no wait.
    pub fn max(counter: Counter, processor: Processor) -> u8 {
        WAITCNT_PARTS[counter as usize].on(processor).max() as u8
    }

    /// Its bits on a processor. A count that is too high waits for the highest that the processor can.
    pub fn pack(self, processor: Processor) -> u16 {
        let counters = WAITCNT_PARTS.map(|part| part.on(processor)).into_iter().zip([self.vm, self.exp, self.lgkm]);
        counters.fold(0, |bits, (part, value)| bits | part.place(count(value, part.max()))) as u16
    }

    /// What some bits mean on a processor.
    pub fn unpack(bits: u16, processor: Processor) -> Self {
        let [vm, exp, lgkm] = WAITCNT_PARTS.map(|part| {
            let part = part.on(processor);
            Some(part.get(bits.into())).filter(|&value| value != part.max()).map(|value| value as u8)
        });
        Self { vm, exp, lgkm }
    }
}

/// The operand of `s_waitcnt_depctr`: how many accesses of each kind may remain. `None` does not wait.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct DepCtr {
    /// The hold counter.
    pub hold_cnt: Option<u8>,
    /// Writes of scalar registers by the scalar ALU.
    pub sa_sdst: Option<u8>,
    /// Writes of vector registers by the vector ALU.
    pub va_vdst: Option<u8>,
    /// Writes of scalar registers by the vector ALU.
    pub va_sdst: Option<u8>,
    /// Reads of scalar registers by the vector ALU.
    pub va_ssrc: Option<u8>,
    /// Writes of `vcc` by the vector ALU.
    pub va_vcc: Option<u8>,
    /// Reads of registers by vector memory.
    pub vm_vsrc: Option<u8>,
}

impl DepCtr {
    /// Its bits. A count that is too high waits for the highest that fits.
    pub fn pack(self) -> u16 {
        let values = [self.hold_cnt, self.sa_sdst, self.va_vdst, self.va_sdst, self.va_ssrc, self.va_vcc, self.vm_vsrc];
        let counters = DEPCTR_PARTS.map(Part::bits).into_iter().zip(values);
        counters.fold(0, |bits, (part, value)| bits | part.place(count(value, part.max()))) as u16
    }

    /// What some bits mean.
    pub fn unpack(bits: u16) -> Self {
        let [hold_cnt, sa_sdst, va_vdst, va_sdst, va_ssrc, va_vcc, vm_vsrc] = DEPCTR_PARTS
            .map(Part::bits)
            .map(|part| Some(part.get(bits.into())).filter(|&value| value != part.max()).map(|value| value as u8));
        Self { hold_cnt, sa_sdst, va_vdst, va_sdst, va_ssrc, va_vcc, vm_vsrc }
    }
}

/// The operand of `s_delay_alu`: what the next instruction, and one a little later, depend on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct DelayAlu {
    /// The dependency of the next instruction, or 0.
    pub first: u8,
    /// How many instructions after it the second one is: 0 to 5.
    pub skip: u8,
    /// The dependency of the second instruction, or 0.
    pub second: u8,
}

impl DelayAlu {
    fn dependency(prefix: &str, number: u8) -> u8 {
        let is_it =
            |symbol: &&Symbol| symbol.name.strip_prefix(prefix).is_some_and(|digits| digits.parse() == Ok(number));
        DELAY.0.iter().find(is_it).map_or(0, |symbol| symbol.value as u8)
    }

    /// The dependency on the vector instruction 1 to 4 back. Any other needs no delay, and gives 0.
    pub fn valu(distance: u8) -> u8 {
        Self::dependency("VALU_DEP_", distance)
    }

    /// The dependency on the transcendental instruction 1 to 3 back, or 0.
    pub fn trans(distance: u8) -> u8 {
        Self::dependency("TRANS32_DEP_", distance)
    }

    /// A delay of 1 to 3 cycles after a scalar instruction, or 0.
    pub fn salu(cycles: u8) -> u8 {
        Self::dependency("SALU_CYCLE_", cycles)
    }

    /// Its bits.
    pub fn pack(self) -> u16 {
        let values = DELAY_PARTS.into_iter().zip([self.first, self.skip, self.second]);
        values.fold(0, |bits, (part, value)| bits | part.bits().place(value.into())) as u16
    }

    /// What some bits mean.
    pub fn unpack(bits: u16) -> Self {
        let [first, skip, second] = DELAY_PARTS.map(|part| part.bits().get(bits.into()) as u8);
        Self { first, skip, second }
    }
}

/// The operand of `s_getreg_b32` and `s_setreg_b32`: some bits of a hardware register.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct HwReg {
    /// The register's number on its processor.
    pub id: u8,
    /// The first bit: 0 to 31.
    pub offset: u8,
    /// How many bits: 1 to 32.
    pub size: u8,
}

impl HwReg {
    /// All of the register that a processor calls `name`, such as `HW_REG_MODE`.
    pub fn named(name: &str, processor: Processor) -> Option<Self> {
        HWREG.named(name, processor).map(|symbol| Self { id: symbol.value as u8, offset: 0, size: 32 })
    }

    /// The register that stands for `special` on a processor where only `s_setreg` and `s_getreg` reach it.
    pub fn of_special(special: Special, processor: Processor) -> Option<Self> {
        Self::named(MOVED_SPECIALS.iter().find(|(moved, _)| *moved == special)?.1, processor)
    }

    /// What a processor calls the register.
    pub fn name(self, processor: Processor) -> Option<&'static str> {
        HWREG.valued(self.id.into(), processor).map(|symbol| symbol.name)
    }

    /// Its bits.
    pub fn pack(self) -> u16 {
        let id = parts::HWREG_ID.bits().place(self.id.into());
        let offset = parts::HWREG_OFFSET.bits().place(self.offset.into());
        (id | offset | parts::HWREG_LAST_BIT.bits().place(i64::from(self.size) - 1)) as u16
    }

    /// What some bits mean.
    pub fn unpack(bits: u16) -> Self {
        let [id, offset, last] = [parts::HWREG_ID, parts::HWREG_OFFSET, parts::HWREG_LAST_BIT]
            .map(|part| part.bits().get(bits.into()) as u8);
        Self { id, offset, size: last + 1 }
    }
}

/// Which lane each lane of a DPP instruction reads. A row is 16 lanes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DppCtrl {
    /// Each lane of four reads the given one of the four.
    QuadPerm([u8; 4]),
    /// Reads the lane 1 to 15 higher in the row.
    RowShl(u8),
    /// Reads the lane 1 to 15 lower in the row.
    RowShr(u8),
    /// Reads the lane 1 to 15 lower in the row, wrapping around.
    RowRor(u8),
    /// Reads the next lane of the wave. Before GFX10.
    WaveShl,
    /// Reads the next lane of the wave, wrapping around. Before GFX10.
    WaveRol,
    /// Reads the previous lane of the wave. Before GFX10.
    WaveShr,
    /// Reads the previous lane of the wave, wrapping around. Before GFX10.
    WaveRor,
    /// Reverses each row.
    RowMirror,
    /// Reverses each half of a row.
    RowHalfMirror,
    /// Reads the last lane of the previous row. Before GFX10.
    RowBcast15,
    /// The upper 32 lanes read lane 31. Before GFX10.
    RowBcast31,
    /// Reads the given lane of the row. From GFX10, and as `row_newbcast` from gfx90a.
    RowShare(u8),
    /// Reads the lane of the row whose number is its own, exclusive-ored with a mask. From GFX10.
    RowXmask(u8),
}

/// The control with these bits among some symbols, and its argument.
pub(crate) fn dpp_symbol(
    mut symbols: impl Iterator<Item = &'static Symbol>,
    bits: i64,
) -> Option<(&'static Symbol, u8)> {
    symbols.find_map(|symbol| {
        let above = bits - i64::from(symbol.value);
        match symbol.pair {
            (only, last) if only == last => (above == 0).then_some((symbol, only)),
            _ => symbol.spans(above).then_some((symbol, above as u8)),
        }
    })
}

impl DppCtrl {
    fn name_and_argument(self) -> (&'static str, i64) {
        let (name, argument) = match self {
            Self::QuadPerm(lanes) if lanes.iter().any(|&lane| lane > 3) => return ("", 0),
            Self::QuadPerm(lanes) => ("quad_perm", lanes.iter().rev().fold(0, |bits, lane| bits << 2 | lane)),
            Self::RowShl(count) => ("row_shl", count),
            Self::RowShr(count) => ("row_shr", count),
            Self::RowRor(count) => ("row_ror", count),
            Self::WaveShl => ("wave_shl", 1),
            Self::WaveRol => ("wave_rol", 1),
            Self::WaveShr => ("wave_shr", 1),
            Self::WaveRor => ("wave_ror", 1),
            Self::RowMirror => ("row_mirror", 0),
            Self::RowHalfMirror => ("row_half_mirror", 0),
            Self::RowBcast15 => ("row_bcast", 15),
            Self::RowBcast31 => ("row_bcast", 31),
            Self::RowShare(lane) => ("row_share", lane),
            Self::RowXmask(mask) => ("row_xmask", mask),
        };
        (name, argument.into())
    }

    /// The bits of the control with this name and argument.
    pub(crate) fn find(mut symbols: impl Iterator<Item = &'static Symbol>, name: &str, argument: i64) -> Option<u16> {
        let symbol = symbols.find(|symbol| symbol.name == name && symbol.spans(argument))?;
        Some(symbol.value + if symbol.pair.0 == symbol.pair.1 { 0 } else { argument as u16 })
    }

    /// Its bits. An argument out of range gives bits that the encoder refuses.
    pub fn pack(self) -> u16 {
        let (name, argument) = self.name_and_argument();
        Self::find(DPP.0.iter(), name, argument).unwrap_or(u16::MAX)
    }

    /// What some bits mean.
    pub fn unpack(bits: u16) -> Option<Self> {
        let (symbol, argument) = dpp_symbol(DPP.0.iter(), bits.into())?;
        let controls = [
            Self::QuadPerm([0, 2, 4, 6].map(|shift| argument >> shift & 3)),
            Self::RowShl(argument),
            Self::RowShr(argument),
            Self::RowRor(argument),
            Self::WaveShl,
            Self::WaveRol,
            Self::WaveShr,
            Self::WaveRor,
            Self::RowMirror,
            Self::RowHalfMirror,
            Self::RowBcast15,
            Self::RowBcast31,
            Self::RowShare(argument),
            Self::RowXmask(argument),
        ];
        controls.into_iter().find(|control| control.name_and_argument() == (symbol.name, argument.into()))
    }
}

impl From<DppCtrl> for Operand {
    fn from(control: DppCtrl) -> Self {
        control.pack().into()
    }
}
