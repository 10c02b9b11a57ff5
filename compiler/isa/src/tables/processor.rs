//! Processors, their features and their limits.

use std::fmt;

use super::{Feature, Opcode, WaveSize, join};
use crate::generated::processors::{FEATURES, LIMITS, PROCESSORS};
use crate::inst::Usual;

/// Processors by their indices.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Set(pub u128);

impl Set {
    pub(crate) const ALL: Self = Self(u128::MAX);

    #[inline]
    pub(crate) fn contains(&self, processor: Processor) -> bool {
        // While all processors fit the low half, this is one instruction.
        let half = if PROCESSORS.len() <= 64 || processor.0 < 64 { self.0 as u64 } else { (self.0 >> 64) as u64 };
        half >> (processor.0 % 64) & 1 != 0
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Processor> {
        Processor::all().filter(move |&processor| self.contains(processor))
    }
}

/// Names the members briefly, as in `GFX9, gfx1030 to gfx1036 and GFX11`.
impl fmt::Display for Set {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let real: Vec<_> = Processor::all().filter(|processor| !processor.is_generic()).collect();
        let mut names = Vec::new();
        for generation in real.chunk_by(|a, b| a.version().major == b.version().major) {
            let runs = generation.split(|&processor| !self.contains(processor));
            for run in runs {
                match run {
                    [first, ..] if run.len() == generation.len() => names.push(format!("GFX{}", first.version().major)),
                    [first, _, .., last] => names.push(format!("{first} to {last}")),
                    _ => names.extend(run.iter().map(ToString::to_string)),
                }
            }
        }
        f.write_str(&join(names, "and"))
    }
}

pub(crate) struct FeatureRow(pub Feature, pub &'static str, pub Set);

pub(crate) struct ProcessorRow {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub version: (u8, u8, u8),
    pub elf_machine: Option<u8>,
    pub reviewed: bool,
    pub waves: [bool; 2],
    pub limits: u8,
}

/// How much a processor has of each resource.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// How many scalar registers a kernel may use, not counting `vcc` and the like.
    pub addressable_sgprs: u32,
    /// The scalar registers of one SIMD.
    pub physical_sgprs: u32,
    /// A wave gets a multiple of this many scalar registers.
    pub sgpr_granule: u32,
    /// The unit in which a kernel descriptor counts scalar registers.
    pub sgpr_encoding_granule: u32,
    /// How many scalar registers can be set before a wave starts.
    pub max_user_sgprs: u32,
    /// How many vector registers an instruction can name.
    pub addressable_vgprs: u32,
    /// How many accumulation registers an instruction can name.
    pub addressable_agprs: u32,
    /// A tuple of vector registers starts at a multiple of this.
    pub vgpr_alignment: u32,
    /// How many waves one SIMD can hold.
    pub max_waves_per_simd: u32,
    /// The SIMDs of a compute unit. A workgroup processor has two compute units.
    pub simds_per_cu: u32,
    /// The bytes of local data share that one workgroup may use.
    pub lds_bytes: u32,
    /// The bytes of local data share in a compute unit.
    pub lds_bytes_per_cu: u32,
    /// A workgroup gets a multiple of this many bytes of local data share.
    pub lds_granule: u32,
    /// The most invocations in a workgroup.
    pub max_workgroup_size: u32,
    /// How many scalar registers and literals a vector instruction may read.
    pub constant_bus: u32,
    /// The most separate registers in an image address, or 0 if it must be one tuple.
    pub nsa_max_size: u32,
    /// The most instructions that one `s_clause` covers, or 0 if there is no such instruction.
    pub max_clause: u32,
    pub(crate) faulty_branch_offset: u32,
    pub(crate) wave_scratch_bytes: u32,
    pub(crate) named_sgprs: u32,
    /// A tuple that starts among the addressable vector registers may reach this far.
    pub(crate) vgpr_tuple_end: u32,
    pub(crate) first_ttmp: u32,
    pub(crate) ttmps: u32,
    pub(crate) physical_vgprs: [u32; 2],
    pub(crate) vgpr_granule: [u32; 2],
    pub(crate) vgpr_encoding_granule: [u32; 2],
}

/// For the code of each usual register, bit `n - 1` if `n` registers may start there.
pub(crate) type UsualWidths = [u8; Usual::CODES];

static USUAL_WIDTHS: [UsualWidths; LIMITS.len()] = {
    const FILE: usize = Usual::CODES / 2;
    const fn up_to(count: u32) -> u8 {
        !u8::MAX.unbounded_shl(count)
    }
    let (mut widths, mut at) = ([[0; Usual::CODES]; LIMITS.len()], 0);
    while at < LIMITS.len() * FILE {
        let (limits, index) = (&LIMITS[at / FILE], (at % FILE) as u32);
        let scalar = if index % 4 == 0 { u8::MAX } else { up_to(2 - index % 2) };
        let vector = if index % limits.vgpr_alignment == 0 { u8::MAX } else { up_to(1) };
        widths[at / FILE][at % FILE] = scalar & up_to(limits.named_sgprs.saturating_sub(index));
        widths[at / FILE][at % FILE + FILE] = vector & up_to(limits.addressable_vgprs.saturating_sub(index));
        at += 1;
    }
    widths
};

/// A major version of the architecture. CDNA is `Gfx9`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Generation {
    /// GCN 1, Southern Islands.
    Gfx6,
    /// GCN 2, Sea Islands.
    Gfx7,
    /// GCN 3 and 4, Volcanic Islands and Polaris.
    Gfx8,
    /// GCN 5, Vega, and CDNA 1 to 4.
    Gfx9,
    /// RDNA 1 and 2.
    Gfx10,
    /// RDNA 3 and 3.5.
    Gfx11,
    /// RDNA 4 and what follows it.
    Gfx12,
}

/// The version in a processor's name: gfx90a is 9.0.10.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The generation.
    pub major: u8,
    /// The revision of the instruction set.
    pub minor: u8,
    /// The chip. It is 0 for a generic target.
    pub stepping: u8,
}

/// A processor, or a generic target that stands for several.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Processor(u8);

impl Processor {
    /// Every processor and generic target, oldest first.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> + Clone {
        (0..PROCESSORS.len() as u8).map(Self)
    }

    /// The processor with this name or alias, such as `gfx1100`, `tahiti` or `gfx11-generic`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|processor| processor.name() == name || processor.aliases().contains(&name))
    }

    /// The processor with this number in the flags of an ELF header.
    pub fn from_elf_machine(machine: u8) -> Option<Self> {
        Self::all().find(|processor| processor.elf_machine() == Some(machine))
    }

    #[inline]
    fn row(self) -> &'static ProcessorRow {
        &PROCESSORS[self.index()]
    }

    /// Its position in [`Self::all`], which may change when the tables are updated.
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// LLVM's name for it.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// Its other names.
    pub fn aliases(self) -> &'static [&'static str] {
        self.row().aliases
    }

    /// Its version.
    #[inline]
    pub fn version(self) -> Version {
        let (major, minor, stepping) = self.row().version;
        Version { major, minor, stepping }
    }

    /// Its generation.
    #[inline]
    pub fn generation(self) -> Generation {
        match self.version().major {
            ..=6 => Generation::Gfx6,
            7 => Generation::Gfx7,
            8 => Generation::Gfx8,
            9 => Generation::Gfx9,
            10 => Generation::Gfx10,
            11 => Generation::Gfx11,
            12.. => Generation::Gfx12,
        }
    }

    /// Whether it stands for a family, such as `gfx11-generic`.
    pub fn is_generic(self) -> bool {
        self.name().ends_with("-generic")
    }

    /// Its number in the flags of an ELF header. A newly imported processor has none until an overlay gives it.
    pub fn elf_machine(self) -> Option<u8> {
        self.row().elf_machine
    }

    /// Whether its hazards and features have been reviewed. A compiler must refuse a processor that is not.
    pub fn is_reviewed(self) -> bool {
        self.row().reviewed
    }

    /// Whether it has a feature.
    #[inline]
    pub fn has(self, feature: Feature) -> bool {
        FEATURES[feature as usize].2.contains(self)
    }

    /// All of its features.
    pub fn features(self) -> impl Iterator<Item = Feature> {
        Feature::all().filter(move |&feature| self.has(feature))
    }

    /// Whether it has an opcode, in any form and wave size.
    #[inline]
    pub fn supports(self, opcode: Opcode) -> bool {
        opcode.processor_set().contains(self)
    }

    /// Whether it runs waves of this size.
    pub fn supports_wave(self, wave: WaveSize) -> bool {
        self.row().waves[wave as usize]
    }

    /// Wave32 where it exists, and otherwise wave64.
    pub fn default_wave(self) -> WaveSize {
        if self.supports_wave(WaveSize::Wave32) { WaveSize::Wave32 } else { WaveSize::Wave64 }
    }

    /// How much it has of each resource. What depends on the wave size is in [`Target`](crate::Target).
    #[inline]
    pub fn limits(self) -> &'static Limits {
        &LIMITS[usize::from(self.row().limits)]
    }

    /// The offset, in words, that no branch may have because the processor mishandles it.
    pub fn faulty_branch_offset(self) -> Option<u32> {
        Some(self.limits().faulty_branch_offset).filter(|&words| words != 0)
    }

    #[inline]
    pub(crate) fn usual_widths(self) -> &'static UsualWidths {
        &USUAL_WIDTHS[usize::from(self.row().limits)]
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Feature {
    /// Every feature.
    pub fn all() -> impl Iterator<Item = Self> {
        FEATURES.iter().map(|row| row.0)
    }

    /// Its name, such as `flat-global-insts`.
    pub fn name(self) -> &'static str {
        FEATURES[self as usize].1
    }

    /// The feature with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        FEATURES.binary_search_by_key(&name, |row| row.1).ok().map(|index| FEATURES[index].0)
    }
}
