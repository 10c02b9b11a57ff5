//! What to compile for.

use std::fmt;
use std::str::FromStr;

use opsmith_isa::{Processor, WaveSize, terascale};

use crate::{Diagnostic, Error, Result};

/// What to compile for. Parse one from its name, such as `vulkan1.3`, `spirv64` or `gfx90a:xnack-`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Target {
    /// SPIR-V, in an environment.
    Spirv(opsmith_spirv::Target),
    /// An AMD processor, with a wave size.
    Amd(opsmith_isa::Target),
    /// An AMD processor from R600 to Cayman.
    TeraScale(terascale::Processor),
}

impl Target {
    /// The names that can be parsed, beside triples and the ids of processors with features.
    pub fn names() -> impl Iterator<Item = &'static str> {
        opsmith_spirv::Target::names()
            .chain(terascale::Processor::all().map(terascale::Processor::name))
            .chain(Processor::all().map(Processor::name))
    }

    /// Sets the lanes in a wave: 32 or 64. SPIR-V leaves that to the driver.
    pub fn with_wave_size(self, lanes: u32) -> Result<Self> {
        let wave = [WaveSize::Wave32, WaveSize::Wave64].into_iter().find(|wave| wave.lanes() == lanes);
        let wave = wave.ok_or_else(|| Diagnostic::error(format!("a wave has 32 or 64 lanes, not {lanes}")))?;
        match self {
            Self::Amd(target) => Ok(Self::Amd(target.with_wave(wave).map_err(Diagnostic::error)?)),
            Self::TeraScale(processor) if processor.limits().wave_size != lanes => {
                Err(Diagnostic::error(format!("the waves of {processor} have {} lanes", processor.limits().wave_size))
                    .into())
            }
            Self::Spirv(_) | Self::TeraScale(_) => Ok(self),
        }
    }

    /// Says which extensions SPIR-V output may use: `+A,-B`, `all` or `khr`.
    pub fn with_spirv_extensions(self, list: &str) -> Result<Self> {
        match self {
            Self::Spirv(target) => Ok(Self::Spirv(target.with_extensions(list)?)),
            target => Err(Diagnostic::error(format!("{target} has no SPIR-V extensions")).into()),
        }
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if let Some(processor) = terascale::Processor::from_name(name) {
            return Ok(Self::TeraScale(processor));
        }
        let processor = name.split(':').next().unwrap_or(name);
        if Processor::from_name(processor).is_some() {
            return Ok(Self::Amd(name.parse().map_err(Diagnostic::error)?));
        }
        let error = match opsmith_spirv::Target::parse(name) {
            Ok(target) => return Ok(Self::Spirv(target)),
            Err(error) => error,
        };
        if name.starts_with("spirv") {
            return Err(error.into());
        }
        let distance = |known: &str| strsim::damerau_levenshtein(known, &processor.to_ascii_lowercase());
        let advice = match Self::names().min_by_key(|known| distance(known)).filter(|known| distance(known) <= 2) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => "`opsmith targets` lists the known ones".to_owned(),
        };
        Err(Diagnostic::error(format!("unknown target `{name}`; {advice}")).into())
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Spirv(target) => f.write_str(target.name()),
            Self::Amd(target) => write!(f, "{target}"),
            Self::TeraScale(processor) => f.write_str(processor.name()),
        }
    }
}
