//! A pipeline as a driver sees it.

use serde::Deserialize;

use super::metadata::{self, Note};
use super::{Interface, PixelInput, Registers, Setting, Stage};
use crate::object::unit::Unit;
use crate::object::{CodeObject, Descriptor, Error, Field, KernelMetadata, LoadedKernel, Metadata, Os, SectionKind};
use crate::{Feature, Problem};

/// The stages of a graphics pipeline, and its register settings.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Pipeline {
    /// Its stages, in the order in which they run.
    pub shaders: Vec<LoadedShader>,
    /// What the driver sets.
    pub registers: Registers,
    /// The formats that it was compiled for, if it says.
    pub interface: Option<Interface>,
}

/// One stage of a [`Pipeline`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LoadedShader {
    /// Where it runs.
    pub stage: Stage,
    /// Its code and arguments, with a descriptor that says what its register settings do.
    pub kernel: LoadedKernel,
}

impl CodeObject {
    /// The graphics pipeline that it holds, if it has PAL's metadata for one.
    pub fn pipeline(&self) -> Result<Option<Pipeline>, Error> {
        Pipeline::read(&self.unit)
    }
}

impl Pipeline {
    pub(crate) fn read(unit: &Unit) -> Result<Option<Self>, Error> {
        let mut notes = unit.sections.iter().flat_map(|section| section.metadata_notes());
        let Some(note) = notes.next().filter(|_| unit.header.os == Os::Pal) else { return Ok(None) };
        let mut deserializer = rmp_serde::Deserializer::from_read_ref(note);
        deserializer.set_max_depth(Metadata::MAX_DEPTH);
        let note = Note::deserialize(&mut deserializer)
            .map_err(|error| Error::Damaged(format!("in the metadata: {error}")))?;
        // Version 3 names its settings, and has no table of registers.
        let is_known = note.version.is_none_or(|[major, _]| major == metadata::VERSION[0]);
        let Some(pipeline) = note.pipelines.into_iter().next().filter(|_| is_known) else { return Ok(None) };
        let described = Stage::ALL.into_iter().filter_map(|stage| Some((stage, pipeline.stages.get(&stage.key())?)));
        let shaders: Vec<_> =
            described.map(|(stage, entry)| load(unit, stage, entry, &pipeline.registers)).collect::<Result<_, _>>()?;
        Ok((!shaders.is_empty()).then_some(Self {
            shaders,
            registers: pipeline.registers,
            interface: pipeline.interface,
        }))
    }

    /// What is wrong with its settings.
    pub(crate) fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        for LoadedShader { stage, kernel } in &self.shaders {
            let (descriptor, registers, processor) = (&kernel.descriptor, &self.registers, kernel.target.processor);
            let mut require = |holds: bool, message: &str| {
                problems.extend((!holds).then(|| Problem {
                    function: Some(kernel.name.clone()),
                    offset: None,
                    message: message.to_owned(),
                }));
            };
            let has_scratch = registers.get(stage.settings().scratch) != 0;
            let used = kernel.metadata.as_ref().map_or(0, |metadata| metadata.vgpr_count);
            require(
                kernel.entry.is_multiple_of(Descriptor::ENTRY_ALIGN),
                "its code does not start at a multiple of 256 bytes",
            );
            require(used <= descriptor.vgprs(), ".vgpr_count is more than its registers allocate");
            require(
                has_scratch || descriptor.get(Field::PrivateSegmentFixedSize) == 0,
                "it has scratch, but does not turn scratch on",
            );
            if *stage == Stage::Pixel {
                let (enabled, placed) = (registers.get(Setting::InputsEnabled), registers.get(Setting::InputsPlaced));
                require(enabled & !placed == 0, "it enables an input that has no place");
                require(
                    PixelInput::completed(enabled) == enabled,
                    "it enables none of the barycentrics that the hardware needs",
                );
                require(
                    PixelInput::registers(placed) <= descriptor.vgprs(),
                    "its inputs take more VGPRs than it allocates",
                );
            } else {
                require(
                    *stage != Stage::Vertex || !processor.has(Feature::PrimitiveShaders),
                    "the processor has no such stage",
                );
            }
        }
        problems
    }
}

fn load(
    unit: &Unit,
    stage: Stage,
    entry: &metadata::HardwareStage,
    registers: &Registers,
) -> Result<LoadedShader, Error> {
    let name = if entry.entry_point.is_empty() { stage.symbol() } else { entry.entry_point.clone() };
    let symbol = unit.symbols.iter().find(|symbol| symbol.name == name);
    let found = symbol.and_then(|symbol| Some((symbol.location()?, symbol.size)));
    let Some((start, size)) = found.filter(|(start, _)| unit.sections[start.section].kind == SectionKind::Code) else {
        return Err(Error::Damaged(format!("the metadata names the entry point `{name}`, which is not in the code")));
    };
    let settings = stage.settings();
    let fields = [
        (Field::WavefrontSize32, registers.get(settings.wave32)),
        (Field::MemoryOrdered, registers.get(settings.memory_ordered)),
        (Field::PrivateSegmentFixedSize, entry.scratch_bytes),
    ];
    let descriptor = Descriptor::of_stage(
        unit.header.target,
        registers.get(settings.resources),
        registers.get(settings.scratch),
        fields,
    );
    let metadata = KernelMetadata {
        kernarg_segment_size: entry.arguments.iter().map(|argument| argument.end()).max().unwrap_or(0),
        args: entry.arguments.clone(),
        max_flat_workgroup_size: descriptor.target().wave.lanes(),
        sgpr_count: entry.sgprs,
        vgpr_count: entry.vgprs,
        ..KernelMetadata::default()
    };
    let room = unit.sections[start.section].size().saturating_sub(start.offset);
    let kernel = LoadedKernel {
        name,
        target: descriptor.target(),
        entry: unit.address(start),
        code_bytes: if size == 0 { room } else { size.min(room) },
        descriptor_address: 0,
        descriptor,
        metadata: Some(metadata),
    };
    Ok(LoadedShader { stage, kernel })
}
