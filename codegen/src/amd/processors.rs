//! Processors, their features and their limits.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::condition::{Expression, ProcessorSet};
use super::names::variant;
use super::overlay::{Context, Overlay, Reasons};
use super::tables::{FeatureRow, ProcessorRow, Tables};
use crate::Result;

const WAVE32: &str = "wavefrontsize32";
const WAVE64: &str = "wavefrontsize64";
const TRUE16: &str = "real-true16";

/// A processor or a generic target.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Processor {
    /// LLVM's name, such as `gfx90a`.
    pub name: String,
    /// Other names, such as `tahiti`.
    pub aliases: Vec<String>,
    /// The major version: 6 for GFX6.
    pub generation: u8,
    /// The minor version and the stepping.
    pub revision: (u8, u8),
    /// Its number in an ELF header, once an overlay gives it.
    pub elf_machine: Option<u8>,
    /// Whether an overlay says that its hazards and features are known.
    pub reviewed: bool,
    pub(super) limits: BTreeMap<String, Limit>,
}

/// A number, or one for wave32 and one for wave64.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(untagged, expecting = "a limit is a number, or a pair for wave32 and wave64")]
pub(super) enum Limit {
    One(u32),
    ByWave([u32; 2]),
}

/// Something that a processor has or lacks.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Feature {
    /// Its name, such as `flat-global-insts`.
    pub name: String,
    /// Its variant of `Feature`.
    pub variant: String,
    /// What it means.
    pub doc: String,
    /// Those that have it.
    pub processors: ProcessorSet,
}

/// Where an instruction exists.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Availability {
    pub wave32: ProcessorSet,
    pub wave64: ProcessorSet,
    /// It is the spelling with halves of registers, which some processors have and LLVM does not print by default.
    pub true16: bool,
}

impl Availability {
    pub(super) fn processors(self) -> ProcessorSet {
        self.wave32 | self.wave64
    }

    /// Whether some processor has both in one wave size.
    pub(super) fn meets(self, other: Self) -> bool {
        !(self.wave32 & other.wave32 | self.wave64 & other.wave64).is_empty()
    }
}

#[derive(Debug)]
pub(super) struct Processors {
    pub list: Vec<Processor>,
    pub features: BTreeMap<String, Feature>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProcessorEntry {
    name: String,
    elf_machine: u8,
    reviewed: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FeatureEntry {
    name: String,
    when: String,
}

/// `gfx90a` is 9.0.10, and `gfx10-3-generic` is 10.3.0.
fn version(name: &str) -> Option<(u8, u8, u8)> {
    let digits = name.strip_prefix("gfx")?;
    if let Some(family) = digits.strip_suffix("-generic") {
        let (major, minor) = family.split_once('-').unwrap_or((family, "0"));
        return Some((major.parse().ok()?, minor.parse().ok()?, 0));
    }
    let (major, rest) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
    let rest = u8::from_str_radix(rest, 16).ok()?;
    Some((major.parse().ok()?, rest >> 4, rest & 15))
}

impl Processors {
    /// The processors and features as they were imported.
    pub(super) fn new(tables: &Tables) -> Result<Self> {
        let mut features = BTreeMap::new();
        let mut implied = BTreeMap::new();
        for (line, FeatureRow(name, implies, doc)) in &tables.features.rows {
            let variant = variant(name).map_err(|cause| tables.features.error(*line, cause))?;
            let feature = Feature { name: name.clone(), variant, doc: doc.clone(), processors: ProcessorSet::EMPTY };
            features.insert(name.clone(), feature);
            implied.insert(name.as_str(), implies);
        }
        let mut list = Vec::new();
        for (index, (line, ProcessorRow(name, aliases, own))) in tables.processors.rows.iter().enumerate() {
            let error = |cause: String| tables.processors.error(*line, cause);
            let (generation, minor, stepping) =
                version(name).ok_or_else(|| error(format!("`{name}` does not hold a version, as gfx90a does")))?;
            if index >= u128::BITS as usize {
                return Err(error(format!("there is room for {} processors", u128::BITS)));
            }
            let mut pending: Vec<_> = own.split_whitespace().collect();
            while let Some(name) = pending.pop() {
                let feature = features.get_mut(name).ok_or_else(|| error(format!("there is no feature `{name}`")))?;
                if !feature.processors.contains(index) {
                    feature.processors |= ProcessorSet::from_iter([index]);
                    pending.extend(implied[name].split_whitespace());
                }
            }
            list.push(Processor {
                name: name.clone(),
                aliases: aliases.clone(),
                generation,
                revision: (minor, stepping),
                elf_machine: None,
                reviewed: false,
                limits: BTreeMap::new(),
            });
        }
        Ok(Self { list, features })
    }

    /// The same with what the overlays add.
    pub(super) fn with_overlays(context: Context) -> Result<Self> {
        let mut this = Self { list: context.processors.list.clone(), features: context.processors.features.clone() };
        let overlay = Overlay::<FeatureEntry>::read(context, "features", Reasons::Required)?;
        for entry in overlay.all() {
            let FeatureEntry { name, when } = &entry.value;
            let error = |cause| overlay.error(entry, cause);
            let processors = if entry.dormant { ProcessorSet::EMPTY } else { this.select(when).map_err(error)? };
            let variant = variant(name).map_err(error)?;
            if this.features.values().any(|other| other.variant == variant) {
                return Err(error(format!("there already is a feature `{name}`")));
            }
            if !processors.is_empty() {
                entry.take();
            }
            this.features
                .insert(name.clone(), Feature { name: name.clone(), variant, doc: entry.reason.clone(), processors });
        }
        overlay.check_used()?;

        let overlay = Overlay::<ProcessorEntry>::read(context, "processors", Reasons::Optional)?;
        for entry in overlay.live() {
            if let Some(other) = this.list.iter().find(|other| other.elf_machine == Some(entry.value.elf_machine)) {
                return Err(overlay.error(entry, format!("{} has the same ELF number", other.name)));
            }
            if let Some(processor) = this.list.iter_mut().find(|processor| processor.name == entry.value.name) {
                (processor.elf_machine, processor.reviewed) = (Some(entry.take().elf_machine), entry.value.reviewed);
            }
        }
        overlay.check_used()?;

        let overlay = Overlay::read(Context { processors: &this, ..context }, "limits", Reasons::Required)?;
        this.set_limits(&overlay)?;
        Ok(this)
    }

    /// Later entries override earlier ones. Only an entry for all processors may bring in a new limit.
    fn set_limits(&mut self, overlay: &Overlay<BTreeMap<String, Limit>>) -> Result<()> {
        let all = self.all();
        for entry in overlay.live() {
            for (index, (name, &limit)) in
                entry.on.iter().flat_map(|index| entry.value.iter().map(move |pair| (index, pair)))
            {
                match self.list[index].limits.insert(name.clone(), limit) {
                    None if entry.on != all => return Err(overlay.error(entry, format!("there is no limit `{name}`"))),
                    Some(old) if old == limit => {}
                    _ => _ = entry.take(),
                }
            }
        }
        overlay.check_used()
    }

    pub(super) fn all(&self) -> ProcessorSet {
        (0..self.list.len()).collect()
    }

    fn those(&self, test: impl Fn(&Processor) -> bool) -> ProcessorSet {
        (0..self.list.len()).filter(|&index| test(&self.list[index])).collect()
    }

    /// What a name in a condition selects: `all`, `gfx9`, `gfx10.3+`, a processor or a feature.
    fn named(&self, name: &str) -> Result<ProcessorSet, String> {
        let family = || {
            let digits = name.strip_prefix("gfx")?.trim_end_matches('+');
            let (major, minor) = digits.split_once('.').map_or((digits, None), |(major, minor)| (major, Some(minor)));
            let major = major.parse::<u8>().ok().filter(|&major| major < 60)?;
            let minor = minor.map(str::parse::<u8>).transpose().ok()?;
            Some(self.those(|processor| match name.ends_with('+') {
                true => (processor.generation, processor.revision.0) >= (major, minor.unwrap_or(0)),
                false => processor.generation == major && minor.is_none_or(|minor| minor == processor.revision.0),
            }))
        };
        let processor = || Some(self.those(|processor| processor.name == name)).filter(|set| !set.is_empty());
        let found = (name == "all").then(|| self.all()).or_else(family);
        let found = found.or_else(|| self.features.get(name).map(|feature| feature.processors)).or_else(processor);
        found.ok_or_else(|| format!("`{name}` is not a feature, a processor or a generation"))
    }

    pub(super) fn select(&self, condition: &str) -> Result<ProcessorSet, String> {
        Expression::parse(condition)?.evaluate(self.all().0, &|name| Ok(self.named(name)?.0)).map(ProcessorSet)
    }

    /// Those that run in wave32, and those that run in wave64. A feature pins a processor to one size.
    pub(super) fn wave_sizes(&self) -> [ProcessorSet; 2] {
        [WAVE64, WAVE32].map(|other| self.all().without(self.named(other).unwrap_or_default()))
    }

    /// Evaluates an instruction's condition with each choice that is the user's rather than the processor's.
    pub(super) fn availability(&self, condition: &str) -> Result<Availability, String> {
        let (expression, all) = (Expression::parse(condition)?, self.all().0);
        let evaluate = |wave: &str, true16: bool| {
            let name = |name: &str| match name {
                WAVE32 | WAVE64 => Ok(if name == wave { all } else { 0 }),
                TRUE16 => Ok(if true16 { all } else { 0 }),
                _ => Ok(self.named(name)?.0),
            };
            expression.evaluate(all, &name).map(ProcessorSet)
        };
        let [wave32, wave64] = self.wave_sizes();
        Ok(Availability {
            wave32: evaluate(WAVE32, true)? & wave32,
            wave64: evaluate(WAVE64, true)? & wave64,
            true16: (evaluate(WAVE32, false)? | evaluate(WAVE64, false)?).is_empty(),
        })
    }
}
