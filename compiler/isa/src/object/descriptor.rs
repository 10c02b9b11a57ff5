//! The kernel descriptor: 64 bytes that tell the dispatcher how to start a kernel.

use super::generated::{FIELDS, PLACES};
use super::{Field, Input, InputLayout, Inputs};
use crate::{Feature, Processor, Setting, Target, WaveSize};

/// AGPRs that share a file with VGPRs start at a multiple of this.
const ACCUM_GRANULE: u32 = 4;
/// What a kernel must ask for on processors that initialize SGPRs wrongly otherwise.
const SGPRS_WITH_INIT_BUG: u32 = 96;

/// Where some processors keep a field. A directive that only feeds other fields has no width.
#[derive(Debug)]
pub(crate) struct Place {
    pub(crate) bit: u16,
    pub(crate) width: u8,
    pub(crate) default: u32,
    /// One bit for each processor.
    pub(crate) processors: u128,
}

impl Place {
    fn max(&self) -> u32 {
        if self.width == 0 { u32::MAX } else { u32::MAX >> (32 - self.width) }
    }
}

impl Field {
    /// Every field, in the order in which directives are printed.
    pub fn all() -> impl Iterator<Item = Self> {
        FIELDS.iter().map(|&(field, ..)| field)
    }

    /// Its name, which is its directive without `.amdhsa_`.
    pub fn name(self) -> &'static str {
        FIELDS[self as usize].1
    }

    /// Whether it follows from other fields, and so has no directive.
    pub fn is_computed(self) -> bool {
        FIELDS[self as usize].2
    }

    /// Whether `processor` has it.
    pub fn exists_on(self, processor: Processor) -> bool {
        self.place(processor).is_some()
    }

    /// The largest value that it holds on `processor`.
    pub(super) fn max(self, processor: Processor) -> u32 {
        self.place(processor).map_or(0, Place::max)
    }

    fn place(self, processor: Processor) -> Option<&'static Place> {
        PLACES[self as usize].iter().find(|place| place.processors >> processor.index() & 1 != 0)
    }
}

/// How floats are rounded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Rounding {
    /// To the nearest, and ties to even.
    #[default]
    NearestEven,
    /// Toward positive infinity.
    Up,
    /// Toward negative infinity.
    Down,
    /// Toward zero.
    Zero,
}

/// Which denormals become zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Denormals {
    /// Inputs and results.
    Flush,
    /// Results only.
    FlushOutputs,
    /// Inputs only.
    FlushInputs,
    /// None.
    #[default]
    Keep,
}

/// The float settings that a wave starts with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct FloatMode {
    /// The rounding of f32.
    pub round_32: Rounding,
    /// The rounding of f16 and f64.
    pub round_16_64: Rounding,
    /// The denormals of f32.
    pub denormals_32: Denormals,
    /// The denormals of f16 and f64.
    pub denormals_16_64: Denormals,
    /// Signalling NaNs are quieted. GFX12 has no such setting.
    pub ieee: bool,
    /// Clamping turns NaN into 0. GFX12 has no such setting.
    pub dx10_clamp: bool,
}

impl Default for FloatMode {
    fn default() -> Self {
        let (round, denormals) = Default::default();
        Self {
            round_32: round,
            round_16_64: round,
            denormals_32: denormals,
            denormals_16_64: denormals,
            ieee: true,
            dx10_clamp: true,
        }
    }
}

/// The SGPRs after the numbered ones that hold VCC, XNACK_MASK and FLAT_SCRATCH. Each one needs room for those
/// before it too.
pub(crate) fn reserved_sgprs(target: Target, vcc: bool, flat_scratch: bool) -> u32 {
    let flat_scratch = flat_scratch || target.has(Feature::ArchitectedFlatScratch);
    match (flat_scratch, may_replay(target)) {
        _ if !Field::GranulatedSgprCount.exists_on(target.processor) => 2 * u32::from(vcc),
        (true, _) if Field::ReserveXnackMask.exists_on(target.processor) => 6,
        (true, _) | (_, true) => 4,
        _ => 2 * u32::from(vcc),
    }
}

fn may_replay(target: Target) -> bool {
    target.has(Feature::XnackSupport) && target.xnack != Setting::Off
}

/// The vector registers to allocate: AGPRs follow the VGPRs, or have a file of their own that is as long.
pub(crate) fn total_vgprs(processor: Processor, vgprs: u32, agprs: u32) -> u32 {
    if agprs > 0 && Field::AccumOffset.exists_on(processor) {
        accum_offset(vgprs).saturating_add(agprs)
    } else {
        vgprs.max(agprs)
    }
}

pub(super) fn accum_offset(vgprs: u32) -> u32 {
    vgprs.max(1).div_ceil(ACCUM_GRANULE).saturating_mul(ACCUM_GRANULE)
}

/// The directives of one `.amdhsa_kernel` block.
#[derive(Debug, Clone)]
pub(crate) struct Settings([Option<u32>; FIELDS.len()]);

impl Default for Settings {
    fn default() -> Self {
        Self([None; FIELDS.len()])
    }
}

impl Settings {
    pub(crate) fn get(&self, field: Field) -> Option<u32> {
        self.0[field as usize]
    }

    pub(crate) fn set(&mut self, field: Field, value: impl Into<u32>) {
        self.0[field as usize] = Some(value.into());
    }
}

/// The 64 bytes that tell the dispatcher how to start a kernel.
#[derive(Debug, Clone, Copy)]
pub struct Descriptor {
    target: Target,
    words: [u32; Self::SIZE / 4],
}

impl Descriptor {
    /// Its size and alignment, in bytes.
    pub const SIZE: usize = 64;
    /// The alignment of a kernel's first instruction.
    pub const ENTRY_ALIGN: u64 = 256;
    /// Where the distance from the descriptor to that instruction is kept, in eight bytes.
    pub(crate) const ENTRY_AT: usize = 16;
    /// Which word is `COMPUTE_PGM_RSRC1`.
    const RESOURCES: usize = 12;

    /// Reads the descriptor of a kernel for `target`. It gives the wave size itself.
    pub fn from_bytes(target: Target, bytes: &[u8; Self::SIZE]) -> Self {
        let words = std::array::from_fn(|index| u32::from_le_bytes(bytes.as_chunks().0[index]));
        Self { target: target.with_wave(Self { target, words }.wave()).unwrap_or(target), words }
    }

    /// The descriptor that says what the settings of a graphics stage do.
    pub(super) fn of_stage(target: Target, resources: u32, has_scratch: u32, fields: [(Field, u32); 3]) -> Self {
        let mut words = [0; Self::SIZE / 4];
        words[Self::RESOURCES] = resources;
        for (field, value) in fields.into_iter().chain([(Input::ScratchWaveOffset.field(target), has_scratch)]) {
            if let Some(place) = field.place(target.processor) {
                words[usize::from(place.bit / 32)] |= (value & place.max()) << (place.bit % 32);
            }
        }
        Self::from_bytes(target, &Self { target, words }.to_bytes())
    }

    /// The register with its counts and float modes, whose low bits every graphics stage has too.
    pub(super) fn resources(&self) -> u32 {
        self.words[Self::RESOURCES]
    }

    /// Its bytes.
    pub fn to_bytes(&self) -> [u8; Self::SIZE] {
        std::array::from_fn(|index| self.words[index / 4].to_le_bytes()[index % 4])
    }

    /// The target, with this kernel's wave size.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The value of `field`: 0 if the processor lacks it or it takes no bits.
    pub fn get(&self, field: Field) -> u32 {
        let place = field.place(self.target.processor).filter(|place| place.width > 0);
        place.map_or(0, |place| self.words[usize::from(place.bit / 32)] >> (place.bit % 32) & place.max())
    }

    /// The distance in bytes from the descriptor to the kernel's first instruction.
    pub fn entry_offset(&self) -> i64 {
        i64::from(self.words[Self::ENTRY_AT / 4]) | i64::from(self.words[Self::ENTRY_AT / 4 + 1]) << 32
    }

    /// The inputs that it asks for.
    pub fn inputs(&self) -> Inputs {
        Input::ALL.into_iter().filter(|input| self.get(input.field(self.target)) != 0).collect()
    }

    /// Where they arrive.
    pub fn input_layout(&self) -> InputLayout {
        self.inputs().layout_after(self.target, self.get(Field::UserSgprCount))
    }

    /// How many axes of the work-item's id are set up.
    pub fn workitem_id_axes(&self) -> u32 {
        self.get(Field::SystemVgprWorkitemId) + 1
    }

    /// The float settings.
    pub fn float_mode(&self) -> FloatMode {
        let round =
            |field| [Rounding::NearestEven, Rounding::Up, Rounding::Down, Rounding::Zero][self.get(field) as usize];
        let denormals = |field| {
            [Denormals::Flush, Denormals::FlushOutputs, Denormals::FlushInputs, Denormals::Keep]
                [self.get(field) as usize]
        };
        let on_unless_off = |field: Field| self.get(field) != 0 || !field.exists_on(self.target.processor);
        FloatMode {
            round_32: round(Field::FloatRoundMode32),
            round_16_64: round(Field::FloatRoundMode1664),
            denormals_32: denormals(Field::FloatDenormMode32),
            denormals_16_64: denormals(Field::FloatDenormMode1664),
            ieee: on_unless_off(Field::IeeeMode),
            dx10_clamp: on_unless_off(Field::Dx10Clamp),
        }
    }

    /// The vector registers that it allocates, with any AGPRs that share their file.
    pub fn vgprs(&self) -> u32 {
        (self.get(Field::GranulatedVgprCount) + 1) * self.target.vgpr_encoding_granule()
    }

    /// How many of [`Self::vgprs`] come before the AGPRs, where the two share a file.
    pub fn accum_offset(&self) -> Option<u32> {
        let shared = Field::AccumOffset.exists_on(self.target.processor);
        shared.then(|| (self.get(Field::GranulatedAccumOffset) + 1) * ACCUM_GRANULE)
    }

    /// The SGPRs that it allocates, which before GFX10 include those for VCC, XNACK_MASK and FLAT_SCRATCH.
    pub fn sgprs(&self) -> u32 {
        let limits = self.target.processor.limits();
        if Field::GranulatedSgprCount.exists_on(self.target.processor) {
            (self.get(Field::GranulatedSgprCount) + 1) * limits.sgpr_encoding_granule
        } else {
            limits.addressable_sgprs
        }
    }

    /// How many user SGPRs the enabled inputs and preloaded arguments fill.
    pub(crate) fn filled_user_sgprs(&self) -> u32 {
        self.inputs().layout_after(self.target, 0).user_sgprs + self.get(Field::UserSgprKernargPreloadLength)
    }

    /// Packs `settings`, leaving the entry's offset 0. Settings that the processor lacks are ignored.
    pub(crate) fn new(target: Target, settings: &Settings) -> Result<Self, (Field, String)> {
        let processor = target.processor;
        let mut descriptor = Self { target, words: Default::default() };
        for field in Field::all() {
            let default = match field {
                Field::WavefrontSize32 => u32::from(target.wave == WaveSize::Wave32),
                _ => field.place(processor).map_or(0, |place| place.default),
            };
            descriptor.put(field, settings.get(field).unwrap_or(default))?;
        }
        descriptor.target =
            target.with_wave(descriptor.wave()).map_err(|error| (Field::WavefrontSize32, error.to_string()))?;
        descriptor.count_user_sgprs(settings)?;
        descriptor.count_vgprs(settings)?;
        descriptor.count_sgprs(settings)?;
        Ok(descriptor)
    }

    /// Directives that give these bytes again, if there are any.
    pub(crate) fn settings(&self) -> Option<Settings> {
        let processor = self.target.processor;
        let mut settings = Settings::default();
        for field in Field::all().filter(|field| field.exists_on(processor) && !field.is_computed()) {
            let value = match field {
                Field::NextFreeVgpr => self.vgprs(),
                Field::AccumOffset => self.accum_offset()?,
                Field::ReserveXnackMask => continue,
                _ => self.get(field),
            };
            settings.set(field, value);
        }
        // The bytes keep only the sum of numbered and reserved SGPRs, so reserve the most that gives that sum.
        [(true, true), (true, false), (false, false)].into_iter().find_map(|(vcc, flat_scratch)| {
            let mut settings = settings.clone();
            settings.set(Field::ReserveVcc, vcc);
            let has_choice = Field::ReserveFlatScratch.exists_on(processor);
            if has_choice {
                settings.set(Field::ReserveFlatScratch, flat_scratch);
            }
            let counted = Field::GranulatedSgprCount.exists_on(processor);
            let reserved = if counted { reserved_sgprs(self.target, vcc, flat_scratch || !has_choice) } else { 0 };
            settings.set(
                Field::NextFreeSgpr,
                self.sgprs().checked_sub(reserved)?.min(processor.limits().addressable_sgprs),
            );
            let mut words = Self::new(self.target, &settings).ok()?.words;
            let entry = Self::ENTRY_AT / 4..Self::ENTRY_AT / 4 + 2;
            words[entry.clone()].copy_from_slice(&self.words[entry]);
            (words == self.words).then_some(settings)
        })
    }

    /// The wave size that it states, which the processor may lack.
    pub(crate) fn wave(&self) -> WaveSize {
        if self.get(Field::WavefrontSize32) == 1 { WaveSize::Wave32 } else { WaveSize::Wave64 }
    }

    fn put(&mut self, field: Field, value: u32) -> Result<(), (Field, String)> {
        let Some(place) = field.place(self.target.processor).filter(|place| place.width > 0) else { return Ok(()) };
        if value > place.max() {
            return Err((field, format!("{} is {value}, but must be from 0 to {}", field.name(), place.max())));
        }
        let (word, shift) = (&mut self.words[usize::from(place.bit / 32)], place.bit % 32);
        *word = *word & !(place.max() << shift) | value << shift;
        Ok(())
    }

    fn count_user_sgprs(&mut self, settings: &Settings) -> Result<(), (Field, String)> {
        let (filled, limit) = (self.filled_user_sgprs(), self.target.processor.limits().max_user_sgprs);
        let count = settings.get(Field::UserSgprCount).unwrap_or(filled);
        if count < filled {
            return Err((Field::UserSgprCount, format!("the enabled inputs take {filled} user SGPRs, not {count}")));
        }
        let preloaded = self.get(Field::UserSgprKernargPreloadLength);
        if preloaded > limit {
            return Err((Field::UserSgprKernargPreloadLength, format!("at most {limit} words can be preloaded")));
        }
        let (end, size) =
            (4 * (preloaded + self.get(Field::UserSgprKernargPreloadOffset)), self.get(Field::KernargSize));
        if preloaded > 0 && size > 0 && end > size {
            let cause = format!("the preloaded arguments end at byte {end}, and kernarg_size is {size}");
            return Err((Field::UserSgprKernargPreloadLength, cause));
        }
        self.put(Field::UserSgprCount, count)
    }

    fn count_vgprs(&mut self, settings: &Settings) -> Result<(), (Field, String)> {
        let (processor, granule) = (self.target.processor, self.target.vgpr_encoding_granule());
        let vgprs = required(settings, Field::NextFreeVgpr)?;
        let granules = vgprs.max(1).div_ceil(granule) - 1;
        let most = (Field::GranulatedVgprCount.max(processor) + 1) * granule;
        let too_many =
            |_| (Field::NextFreeVgpr, format!("{vgprs} VGPRs are more than the {most} that can be asked for"));
        self.put(Field::GranulatedVgprCount, granules).map_err(too_many)?;
        let shared = self.get(Field::SharedVgprCount);
        if shared > 0 && (self.target.wave == WaveSize::Wave32 || (granules + 1) * granule + 8 * shared > most) {
            let cause = format!("shared VGPRs need wave64, and count toward its limit of {most} VGPRs");
            return Err((Field::SharedVgprCount, cause));
        }
        if Field::AccumOffset.exists_on(processor) {
            let offset = required(settings, Field::AccumOffset)?;
            let last = accum_offset(vgprs).min(processor.limits().addressable_vgprs);
            if offset != accum_offset(offset) || offset > last {
                let cause = format!("accum_offset is {offset}, but must be a multiple of 4 from 4 to {last}");
                return Err((Field::AccumOffset, cause));
            }
            self.put(Field::GranulatedAccumOffset, offset / ACCUM_GRANULE - 1)?;
        }
        Ok(())
    }

    fn count_sgprs(&mut self, settings: &Settings) -> Result<(), (Field, String)> {
        let Self { target, .. } = *self;
        let numbered = required(settings, Field::NextFreeSgpr)?;
        if settings.get(Field::ReserveXnackMask).is_some_and(|value| value != u32::from(may_replay(target))) {
            let cause = format!("reserve_xnack_mask must be {} for {target}", u32::from(may_replay(target)));
            return Err((Field::ReserveXnackMask, cause));
        }
        let reserves = |field: Field| match settings.get(field).unwrap_or(1) {
            value @ (0 | 1) => Ok(value == 1),
            value => Err((field, format!("{} is {value}, but must be 0 or 1", field.name()))),
        };
        let reserved = reserved_sgprs(target, reserves(Field::ReserveVcc)?, reserves(Field::ReserveFlatScratch)?);
        if !Field::GranulatedSgprCount.exists_on(target.processor) {
            return Ok(());
        }
        let most = most_numbered_sgprs(target, reserved);
        if numbered > most {
            let cause = format!("{numbered} SGPRs are more than the {most} that {target} has beside the reserved ones");
            return Err((Field::NextFreeSgpr, cause));
        }
        let total = if target.has(Feature::SgprInitBug) { SGPRS_WITH_INIT_BUG } else { numbered + reserved };
        self.put(Field::GranulatedSgprCount, total.max(1).div_ceil(target.processor.limits().sgpr_encoding_granule) - 1)
    }
}

/// How many numbered SGPRs a kernel can have beside `reserved` others.
pub(crate) fn most_numbered_sgprs(target: Target, reserved: u32) -> u32 {
    let addressable = target.processor.limits().addressable_sgprs;
    if target.has(Feature::SgprInitBug) {
        SGPRS_WITH_INIT_BUG - reserved
    } else if target.has(Feature::SpecialsAmongSgprs) {
        addressable - reserved
    } else {
        addressable
    }
}

fn required(settings: &Settings, field: Field) -> Result<u32, (Field, String)> {
    settings.get(field).ok_or_else(|| (field, format!("`.amdhsa_{}` is required", field.name())))
}
