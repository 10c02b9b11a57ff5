//! From compiled stages to a pipeline's ELF file.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use super::metadata::{self, ApiShader, HardwareStage, Note};
use super::{Interface, Registers, Setting, Stage, UserData};
use crate::Target;
use crate::object::unit::{Section, Unit};
use crate::object::{Error, Field, Header, Kernel, Os};

/// The spill threshold that says that all user data is in registers.
const NEVER_SPILLED: u32 = 0xffff;

/// One stage of a pipeline that is to be written.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Shader {
    /// Where it runs.
    pub stage: Stage,
    /// Its code, registers, float modes, scratch, constants and arguments.
    pub kernel: Kernel,
    /// What each of its user SGPRs gets.
    pub user_data: Vec<Option<UserData>>,
}

impl Shader {
    /// A stage with no user data.
    pub fn new(stage: Stage, kernel: Kernel) -> Self {
        Self { stage, kernel, user_data: Vec::new() }
    }
}

fn hash(contents: impl Hash) -> [u64; 2] {
    [FxBuildHasher.hash_one(contents); 2]
}

/// Writes a pipeline. The settings that follow from each stage's kernel and user data are added to `registers`.
pub fn write(
    target: Target,
    shaders: &[Shader],
    mut registers: Registers,
    interface: Interface,
) -> Result<Vec<u8>, Error> {
    let mut unit = Unit::for_kernels(Header { os: Os::Pal, ..Header::hsa(target) });
    let mut pipeline = metadata::Pipeline::default();
    for Shader { stage, kernel, user_data } in shaders {
        let descriptor =
            kernel.descriptor(target).map_err(|cause| Error::Kernel { name: kernel.name.clone(), cause })?;
        kernel.add_code(&mut unit, &stage.symbol());

        let settings = stage.settings();
        registers.set(settings.resources, descriptor.resources());
        registers.set(settings.memory_ordered, descriptor.get(Field::MemoryOrdered));
        registers.set(settings.scratch, kernel.scratch_bytes > 0);
        registers.set(settings.wave32, descriptor.get(Field::WavefrontSize32));
        registers.set(settings.user_sgprs, user_data.len() as u32);
        for (index, UserData(source)) in (0..).zip(user_data).filter_map(|(index, source)| Some((index, (*source)?))) {
            registers.set_element(settings.user_data, index, source);
        }

        let taken = kernel.resources(target);
        let hardware = HardwareStage {
            entry_point: stage.symbol(),
            scratch_bytes: kernel.scratch_bytes,
            sgprs: taken.sgprs,
            vgprs: taken.vgprs,
            lanes: target.wave.lanes(),
            arguments: kernel.arguments.clone(),
        };
        pipeline.stages.insert(stage.key(), hardware);
        let api_stage = if *stage == Stage::Pixel { ".pixel" } else { ".vertex" };
        pipeline
            .shaders
            .insert(api_stage.to_owned(), ApiShader { hash: hash(&kernel.code), stages: vec![stage.key()] });
        pipeline.user_data_limit = pipeline.user_data_limit.max(stage.argument_entry() + 2);
    }
    unit.end_code();

    let is_primitive_shader = shaders.iter().any(|shader| shader.stage == Stage::Primitive);
    let pipeline = metadata::Pipeline {
        api: "Vulkan".to_owned(),
        hash: hash((unit.sections.iter().map(|section| &section.bytes).collect::<Vec<_>>(), &registers.0)),
        interpolants: registers.get(Setting::InputCount),
        registers,
        spill_threshold: NEVER_SPILLED,
        kind: if is_primitive_shader { "Ngg" } else { "VsPs" }.to_owned(),
        interface: Some(interface),
        ..pipeline
    };
    let note = Note { pipelines: vec![pipeline], version: Some(metadata::VERSION) };
    unit.sections.push(Section::metadata(&rmp_serde::to_vec_named(&note).expect("every field has a MessagePack form")));
    Ok(unit.link()?.bytes)
}
