//! The MODE register, and the habits of a processor's arithmetic that no register shows.

use crate::alu::{Format, Rounding};

const DENORMALS: u32 = 4;
const DX10_CLAMP: u32 = 1 << 8;
const IEEE: u32 = 1 << 9;
const FP16_OVERFLOW: u32 = 1 << 23;
const GPR_INDEXING: u32 = 1 << 27;
const VSKIP: u32 = 1 << 28;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Mode {
    pub register: u32,
    /// GFX12 has no IEEE and DX10_CLAMP bits: a NaN always clamps to 0 and always loses to a number.
    pub fixed_nan_rules: bool,
    /// Sine and cosine take at most 256 turns.
    pub short_trig_range: bool,
}

impl Mode {
    /// The register at a wave's start, from two bits for each of the rounding and denormal modes.
    pub(crate) fn initial(rounding: [u32; 2], denormals: [u32; 2], dx10_clamp: bool, ieee: bool) -> u32 {
        let floats = rounding[0] | rounding[1] << 2 | (denormals[0] | denormals[1] << 2) << DENORMALS;
        floats | (u32::from(dx10_clamp) * DX10_CLAMP) | (u32::from(ieee) * IEEE)
    }

    /// Where a format's two bits are, out of the four at `low`.
    #[inline(always)]
    const fn position(low: u32, format: Format) -> u32 {
        low + if matches!(format, Format::F32 | Format::Bf16) { 0 } else { 2 }
    }

    #[inline(always)]
    const fn field(self, low: u32, format: Format) -> u32 {
        self.register >> Self::position(low, format) & 3
    }

    #[inline(always)]
    pub(crate) const fn rounding(self, format: Format) -> Rounding {
        [Rounding::NearestEven, Rounding::Up, Rounding::Down, Rounding::TowardZero][self.field(0, format) as usize]
    }

    #[inline(always)]
    pub(crate) const fn keeps_denormal_inputs(self, format: Format) -> bool {
        self.field(DENORMALS, format) & 1 != 0
    }

    #[inline(always)]
    pub(crate) const fn keeps_denormal_outputs(self, format: Format) -> bool {
        self.field(DENORMALS, format) & 2 != 0
    }

    pub(crate) const fn allows_output_modifier(self, format: Format) -> bool {
        self.fixed_nan_rules || self.register & IEEE == 0 && !self.keeps_denormal_outputs(format)
    }

    pub(crate) const fn clamps_nan(self) -> bool {
        self.fixed_nan_rules || self.register & DX10_CLAMP != 0
    }

    /// Whether a signalling NaN wins in a minimum or a maximum.
    pub(crate) const fn honours_signalling_nans(self) -> bool {
        !self.fixed_nan_rules && self.register & IEEE != 0
    }

    pub(crate) const fn indexes_registers(self) -> bool {
        self.register & GPR_INDEXING != 0
    }

    /// The name of a bit that is set and that the simulator does not obey.
    pub(crate) fn unsupported_bit(self) -> Option<&'static str> {
        [(FP16_OVERFLOW, "FP16_OVFL"), (VSKIP, "VSKIP")].iter().find(|bit| self.register & bit.0 != 0).map(|bit| bit.1)
    }

    pub(crate) fn set_rounding(&mut self, modes: u32) {
        self.register = self.register & !0xF | modes & 0xF;
    }

    pub(crate) fn set_denormals(&mut self, modes: u32) {
        self.register = self.register & !(0xF << DENORMALS) | (modes & 0xF) << DENORMALS;
    }

    pub(crate) fn flush_denormals(&mut self, format: Format) {
        self.register &= !(3 << Self::position(DENORMALS, format));
    }

    pub(crate) fn set_register_indexing(&mut self, on: bool) {
        self.register = self.register & !GPR_INDEXING | (u32::from(on) * GPR_INDEXING);
    }
}
