//! A shader: its code, its registers and its bindings.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::{
    Config, Error, Export, Feature, Field, IndexMode, Location, Meta, Processor, Program, Property, Select, Setting,
    Source, Stage, WriteType, decode, encode,
};

/// All that one ELF file holds.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shader {
    /// What it runs on.
    pub processor: Processor,
    /// Its encoded program.
    pub code: Vec<u8>,
    /// The registers that a driver sets for it.
    pub config: Config,
    /// What it needs bound.
    pub meta: Meta,
    /// The first setting that had no room for its value.
    pub(super) overflow: Option<(Setting, u32)>,
}

impl Stage {
    /// The settings for its count of registers, its stack size, and whether `clamp` makes 0 of a NaN.
    pub fn settings(self) -> [Setting; 3] {
        match self {
            Self::Vertex => [Setting::VsGprs, Setting::VsStack, Setting::VsDx10Clamp],
            Self::Fragment => [Setting::PsGprs, Setting::PsStack, Setting::PsDx10Clamp],
            Self::Compute => [Setting::CsGprs, Setting::CsStack, Setting::CsDx10Clamp],
        }
    }
}

/// The pairs of barycentric coordinates, in the order in which they fill the first registers.
const BARYCENTRICS: [Setting; 6] = [
    Setting::PerspSample,
    Setting::PerspCenter,
    Setting::PerspCentroid,
    Setting::LinearSample,
    Setting::LinearCenter,
    Setting::LinearCentroid,
];

impl Program {
    /// Each use of a register by its number.
    pub(super) fn gprs(&self, processor: Processor) -> Vec<(Location, u32)> {
        let mut uses = Vec::new();
        for (index, cf) in self.cf.iter().enumerate() {
            for (place, group) in cf.groups().iter().enumerate() {
                for (slot, alu) in group.iter().filter(|(_, alu)| alu.index_mode != IndexMode::Global) {
                    let gpr = |src: &super::Src| if let Source::Gpr(gpr) = src.source { Some(gpr) } else { None };
                    let gprs = alu.sources().iter().filter_map(gpr).chain(alu.dst.write.then_some(alu.dst.gpr));
                    uses.extend(gprs.map(|gpr| (Location::Group(index, place, Some(slot)), gpr.into())));
                }
            }
        }
        for (at, inst) in self.insts() {
            let is_indexed = matches!(inst.symbol(Field::Write), Some(WriteType::Indexed | WriteType::IndexedAck));
            let more = inst.get(Field::Burst) - 1;
            for (field, more) in [(Field::Gpr, more), (Field::DstGpr, more), (Field::SrcGpr, 0), (Field::IndexGpr, 0)] {
                if inst.opcode.has_field(processor, field) && (field != Field::IndexGpr || is_indexed) {
                    uses.push((at, (inst.get(field) + more) as u32));
                }
            }
        }
        uses
    }

    /// The channels that it exports to each place, a bit for each.
    pub(super) fn exported(&self, processor: Processor) -> BTreeMap<Export, u32> {
        let mut exported = BTreeMap::new();
        for cf in &self.cf {
            let selects = cf.inst.swizzle(Field::Sel).map_or([Select::Mask; 4], |swizzle| swizzle.0);
            let mask = selects.iter().rev().fold(0, |mask, &select| mask << 1 | u32::from(select != Select::Mask));
            cf.inst.exports(processor).flatten().for_each(|place| *exported.entry(place).or_default() |= mask);
        }
        exported
    }

    pub(super) fn kills(&self) -> bool {
        let mut operations = self.groups().flat_map(|group| group.iter().map(|(_, alu)| alu.opcode));
        operations.any(|opcode| opcode.has(Property::Kills))
            || self.cf.iter().any(|cf| cf.inst.opcode.has(Property::Kills))
    }
}

impl Shader {
    /// Encodes a program, and sets the registers that follow from it.
    pub fn new(processor: Processor, meta: Meta, program: &Program) -> Result<Self, Error> {
        let (limits, [gprs, stack, clamp]) = (processor.limits(), meta.stage.settings());
        if meta.stage == Stage::Compute && !processor.has(Feature::Compute) {
            let capable = Processor::all().filter(|other| other.has(Feature::Compute));
            return Err(Error::new(processor.lacks("compute shaders", capable.map(|other| 1 << other.index()).sum())));
        }
        let mut shader = Self::from_parts(processor, encode(program, processor)?, Config::default(), meta);
        let depth = program.stack_depth(processor);
        if depth > limits.stack_entries {
            return Err(Error::new(format!(
                "it needs {depth} stack entries, and {processor} has {}",
                limits.stack_entries
            )));
        }
        let highest = program.gprs(processor).into_iter().map(|(_, gpr)| gpr).filter(|&gpr| gpr < limits.gprs).max();
        shader.set(gprs, highest.map_or(0, |gpr| gpr + 1));
        shader.set(stack, depth);
        shader.set(clamp, 1);
        let exported = program.exported(processor);
        match shader.meta.stage {
            Stage::Vertex => {
                let last =
                    exported.keys().filter_map(|place| if let Export::Parameter(n) = place { Some(*n) } else { None });
                shader.set(Setting::LastParameter, last.max().unwrap_or(0).into());
            }
            Stage::Fragment => {
                let colors =
                    exported.iter().filter_map(
                        |(place, &mask)| if let Export::Color(n) = place { Some(mask << (4 * n)) } else { None },
                    );
                let depth = exported.get(&Export::Depth).copied();
                shader.set(Setting::ColorCount, colors.clone().count() as u32);
                shader.set(Setting::ColorMasks, colors.sum());
                shader.set(Setting::ExportsDepth, depth.is_some().into());
                for (bit, setting) in
                    [Setting::ZExport, Setting::StencilExport, Setting::MaskExport].into_iter().enumerate()
                {
                    shader.set(setting, depth.unwrap_or(0) >> bit & 1);
                }
                shader.set(Setting::KillEnable, program.kills().into());
            }
            Stage::Compute => shader.set(Setting::LdsDwords, 0),
        }
        Ok(shader)
    }

    /// A shader of code and registers that are taken as they are.
    pub(crate) fn from_parts(processor: Processor, code: Vec<u8>, config: Config, meta: Meta) -> Self {
        Self { processor, code, config, meta, overflow: None }
    }

    /// Decodes its code.
    pub fn program(&self) -> Result<Program, Error> {
        decode(&self.code, self.processor)
    }

    /// A setting, or 0.
    pub fn get(&self, setting: Setting) -> u32 {
        self.get_nth(setting, 0)
    }

    /// A setting of the `nth` input or parameter, or 0.
    pub fn get_nth(&self, setting: Setting, nth: u32) -> u32 {
        self.config.get(self.processor, setting, nth).unwrap_or(0)
    }

    /// Sets a setting. See [`Self::set_nth`].
    pub fn set(&mut self, setting: Setting, value: u32) {
        self.set_nth(setting, 0, value);
    }

    /// Sets a setting of the `nth` input or parameter, with those that must go with it, and declares the registers
    /// that the hardware then fills. A value that does not fit is a fault for [`Self::validate`].
    pub fn set_nth(&mut self, setting: Setting, nth: u32, value: u32) {
        let processor = self.processor;
        if !self.config.set(processor, setting, nth, value) {
            self.overflow.get_or_insert((setting, value));
        }
        let companions: &[_] = match setting {
            _ if value == 0 => &[],
            Setting::InFlat => &[(Setting::FlatShading, 1)],
            // The point's s and t, then 0 and 1.
            Setting::PointSprite => &[(Setting::SpriteX, 2), (Setting::SpriteY, 3), (Setting::SpriteW, 1)],
            _ => &[],
        };
        let gprs = (self.meta.stage.settings()[0], self.gprs().max(self.input_gprs()));
        for &(setting, value) in companions.iter().chain([&gprs]) {
            self.config.set(processor, setting, 0, value);
        }
    }

    /// The registers that it declares.
    pub fn gprs(&self) -> u32 {
        self.get(self.meta.stage.settings()[0])
    }

    /// The stack entries that it declares.
    pub fn stack_entries(&self) -> u32 {
        self.get(self.meta.stage.settings()[1])
    }

    /// The pairs of barycentric coordinates that a fragment shader gets, in the order of their registers.
    pub fn barycentrics(&self) -> impl Iterator<Item = Setting> {
        BARYCENTRICS.into_iter().filter(|&setting| self.get(setting) != 0)
    }

    /// The registers that are filled before it starts.
    fn input_gprs(&self) -> u32 {
        let placed = [
            (Setting::Position, Setting::PositionGpr),
            (Setting::FrontFace, Setting::FrontFaceGpr),
            (Setting::FixedPosition, Setting::FixedPositionGpr),
        ];
        let placed = placed.into_iter().filter(|&(enable, _)| self.get(enable) != 0).map(|(_, gpr)| self.get(gpr) + 1);
        let first = match self.meta.stage {
            Stage::Vertex => 1,
            Stage::Compute => 2,
            Stage::Fragment if self.processor.has(Feature::InterpInstructions) => {
                self.barycentrics().count().div_ceil(2) as u32
            }
            Stage::Fragment => self.get(Setting::InputCount),
        };
        placed.fold(first.max(1), u32::max)
    }

    /// Its size and its needs.
    pub fn info(&self) -> Result<Info, Error> {
        let program = self.program()?;
        Ok(Info {
            target: self.processor.name(),
            code_bytes: self.code.len(),
            control_flow: program.cf.len(),
            alu_groups: program.groups().count(),
            alu_operations: program.groups().map(|group| group.iter().count()).sum(),
            fetches: program.cf.iter().map(|cf| cf.fetches().len()).sum(),
            gprs: self.gprs(),
            stack_entries: self.stack_entries(),
            lds_bytes: self.get(Setting::LdsDwords) * 4,
            meta: self.meta.clone(),
        })
    }
}

/// What `opsmith info` says of a shader.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Info {
    pub target: &'static str,
    pub code_bytes: usize,
    pub control_flow: usize,
    pub alu_groups: usize,
    pub alu_operations: usize,
    pub fetches: usize,
    pub gprs: u32,
    pub stack_entries: u32,
    pub lds_bytes: u32,
    #[serde(flatten)]
    pub meta: Meta,
}

impl fmt::Display for Info {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} shader {} for {}", self.meta.stage.name(), self.meta.entry.escape_debug(), self.target)?;
        let figures = [
            ("code bytes", self.code_bytes),
            ("control flow", self.control_flow),
            ("ALU groups", self.alu_groups),
            ("ALU operations", self.alu_operations),
            ("fetches", self.fetches),
            ("registers", self.gprs as usize),
            ("stack entries", self.stack_entries as usize),
            ("LDS bytes", self.lds_bytes as usize),
        ];
        figures.iter().try_for_each(|(name, figure)| writeln!(f, "  {name:16}{figure}"))?;
        self.meta.needs().iter().try_for_each(|(name, text)| writeln!(f, "  {name:16}{text}"))
    }
}
