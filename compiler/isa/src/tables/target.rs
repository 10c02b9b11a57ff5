//! A processor together with the choices that code for it makes.

use std::fmt;
use std::str::FromStr;

use super::{Encoding, Feature, Form, Opcode, Processor, Property, closest};

/// How many lanes a wave has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WaveSize {
    /// 32 lanes.
    Wave32,
    /// 64 lanes.
    Wave64,
}

impl WaveSize {
    /// The size with this many lanes.
    pub fn from_lanes(lanes: u32) -> Option<Self> {
        [Self::Wave32, Self::Wave64].into_iter().find(|wave| wave.lanes() == lanes)
    }

    /// 32 or 64.
    pub fn lanes(self) -> u32 {
        32 * u32::from(self.mask_dwords())
    }

    /// How many scalar registers a lane mask takes.
    #[inline]
    pub fn mask_dwords(self) -> u8 {
        self as u8 + 1
    }
}

/// What code assumes of a mode that the system chooses.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Setting {
    /// It runs either way.
    #[default]
    Any,
    /// It needs the mode off.
    Off,
    /// It needs the mode on.
    On,
}

/// A processor, a wave size, and the modes of a target id such as `gfx90a:xnack-`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Target {
    /// The processor.
    pub processor: Processor,
    /// The wave size.
    pub wave: WaveSize,
    /// Whether memory accesses are replayed after page faults.
    pub xnack: Setting,
    /// Whether on-chip memory has error correction.
    pub sramecc: Setting,
}

/// Why a target does not exist.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TargetError {
    /// No processor has this name.
    #[error("there is no AMD processor `{0}`{hint}", hint = processor_hint(.0))]
    UnknownProcessor(String),
    /// The text after a colon is not a mode and a sign, or repeats one.
    #[error("`{0}` does not belong in a target id, which may have each of xnack and sramecc once, with + or -")]
    BadMode(String),
    /// The processor lacks the mode.
    #[error("{0} has no {1} mode")]
    UnsupportedMode(Processor, &'static str),
    /// The processor has only the other wave size.
    #[error("{0} does not run wave{lanes}", lanes = .1.lanes())]
    UnsupportedWave(Processor, WaveSize),
}

fn processor_hint(name: &str) -> String {
    closest(name, Processor::all().map(Processor::name))
        .map(|other| format!("; the closest is {other}"))
        .unwrap_or_default()
}

impl Target {
    /// A processor in its default wave size, with no assumption about its modes.
    pub fn new(processor: Processor) -> Self {
        Self { processor, wave: processor.default_wave(), xnack: Setting::Any, sramecc: Setting::Any }
    }

    /// The same in another wave size.
    pub fn with_wave(self, wave: WaveSize) -> Result<Self, TargetError> {
        match self.processor.supports_wave(wave) {
            true => Ok(Self { wave, ..self }),
            false => Err(TargetError::UnsupportedWave(self.processor, wave)),
        }
    }

    /// Whether the processor has a feature.
    #[inline]
    pub fn has(self, feature: Feature) -> bool {
        self.processor.has(feature)
    }

    /// The vector registers of one SIMD, for waves of this size.
    pub fn physical_vgprs(self) -> u32 {
        self.processor.limits().physical_vgprs[self.wave as usize]
    }

    /// A wave gets a multiple of this many vector registers.
    pub fn vgpr_granule(self) -> u32 {
        self.processor.limits().vgpr_granule[self.wave as usize]
    }

    /// The unit in which a kernel descriptor counts vector registers.
    pub fn vgpr_encoding_granule(self) -> u32 {
        self.processor.limits().vgpr_encoding_granule[self.wave as usize]
    }

    /// The encodings of an opcode, shortest first.
    #[inline]
    pub fn encodings(self, opcode: Opcode) -> impl Iterator<Item = Encoding> + Clone {
        opcode.encodings_on(self)
    }

    /// The first encoding of an opcode in a form.
    #[inline]
    pub fn encoding(self, opcode: Opcode, form: Form) -> Option<Encoding> {
        opcode.has_form(form).then(|| self.encodings(opcode).find(|encoding| encoding.form() == form))?
    }

    /// How many different scalar registers and literals a vector instruction may read.
    #[inline]
    pub fn constant_bus_limit(self, opcode: Opcode) -> u32 {
        if opcode.is(Property::OneScalarSource) { 1 } else { self.processor.limits().constant_bus }
    }

    /// Whether an instruction in this form can carry a literal, for an operand that accepts one.
    #[inline]
    pub fn takes_literal(self, form: Form) -> bool {
        match form {
            Form::Native | Form::E32 | Form::Dual => true,
            Form::E64 => self.has(Feature::Vop3Literal),
            _ => false,
        }
    }
}

impl From<Processor> for Target {
    fn from(processor: Processor) -> Self {
        Self::new(processor)
    }
}

impl FromStr for Target {
    type Err = TargetError;

    fn from_str(id: &str) -> Result<Self, TargetError> {
        let mut parts = id.split(':');
        let name = parts.next().unwrap_or_default();
        let mut target =
            Self::new(Processor::from_name(name).ok_or_else(|| TargetError::UnknownProcessor(name.into()))?);
        for part in parts {
            let bad = || TargetError::BadMode(part.into());
            let signed = |sign, setting| Some((part.strip_suffix(sign)?, setting));
            let (mode, setting) = signed('+', Setting::On).or(signed('-', Setting::Off)).ok_or_else(bad)?;
            let (slot, feature, mode) = match mode {
                "xnack" => (&mut target.xnack, Feature::XnackSupport, "xnack"),
                "sramecc" => (&mut target.sramecc, Feature::SrameccSupport, "sramecc"),
                _ => return Err(bad()),
            };
            if !target.processor.has(feature) {
                return Err(TargetError::UnsupportedMode(target.processor, mode));
            }
            if std::mem::replace(slot, setting) != Setting::Any {
                return Err(bad());
            }
        }
        Ok(target)
    }
}

/// The target id, which does not show the wave size.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.processor.name())?;
        for (mode, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            match setting {
                Setting::Any => {}
                Setting::Off => write!(f, ":{mode}-")?,
                Setting::On => write!(f, ":{mode}+")?,
            }
        }
        Ok(())
    }
}
