//! A summary of a code object, for people and as JSON.

use std::fmt;

use serde::Serialize;

use super::pal::PipelineInfo;
use super::{Argument, CodeObject, Field, LoadedKernel};
use crate::occupancy;

/// What a code object holds. `Display` lays it out for people.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Info {
    /// The target id.
    pub target: String,
    /// The version, if it is an HSA code object.
    pub code_object_version: Option<u8>,
    /// False for a relocatable object, which no runtime loads.
    pub linked: bool,
    /// Its kernels.
    pub kernels: Vec<KernelInfo>,
    /// Its graphics pipeline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pipeline: Option<PipelineInfo>,
}

/// What one kernel takes and needs.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct KernelInfo {
    /// Its name.
    pub name: String,
    /// Lanes in a wave.
    pub wave_size: u32,
    /// The only workgroup size that it may be launched with.
    pub group_size: Option<[u32; 3]>,
    /// The most work-items in a workgroup.
    pub max_group_size: Option<u32>,
    /// The size of its code.
    pub code_bytes: u64,
    /// The vector registers that it uses by its metadata, or else that it allocates.
    pub vgprs: u32,
    /// The AGPRs that it uses by its metadata.
    pub agprs: Option<u32>,
    /// The SGPRs that it uses by its metadata, or else that it allocates.
    pub sgprs: u32,
    /// Bytes of LDS for a workgroup.
    pub lds_bytes: u32,
    /// Bytes of scratch for each lane.
    pub scratch_bytes: u32,
    /// The waves that fit on a SIMD, with its largest workgroup.
    pub waves_per_simd: u32,
    /// The waves that a SIMD can hold.
    pub max_waves_per_simd: u32,
    /// The size of its arguments.
    pub argument_bytes: u32,
    /// Its arguments.
    pub arguments: Vec<ArgumentInfo>,
}

/// One argument of a kernel.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ArgumentInfo {
    /// Its name.
    pub name: Option<String>,
    /// What the runtime puts there.
    pub kind: &'static str,
    /// Its type in the source, or the descriptors that it points to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    /// Its offset in bytes.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
}

impl CodeObject {
    /// Its kernels, with their arguments, registers, memory and occupancy.
    pub fn info(&self) -> Info {
        let kernels = self.kernels().iter().map(KernelInfo::of).collect();
        Info {
            target: self.target().to_string(),
            code_object_version: self.version(),
            linked: self.was_linked,
            kernels,
            pipeline: self.pipeline().ok().flatten().map(PipelineInfo::of),
        }
    }
}

impl KernelInfo {
    pub(super) fn of(kernel: &LoadedKernel) -> Self {
        let (metadata, resources) = (kernel.metadata.as_ref(), kernel.resources());
        let argument = |it: &Argument| ArgumentInfo {
            name: it.name.clone(),
            kind: it.kind.name(),
            type_name: it.type_name.clone(),
            offset: it.offset,
            size: it.size,
        };
        Self {
            name: kernel.name.clone(),
            wave_size: kernel.target.wave.lanes(),
            group_size: kernel.group_size(),
            max_group_size: metadata.map(|it| it.max_flat_workgroup_size),
            code_bytes: kernel.code_bytes,
            vgprs: metadata.map_or(resources.vgprs, |it| it.vgpr_count),
            agprs: metadata.and_then(|it| it.agpr_count),
            sgprs: metadata.map_or(resources.sgprs, |it| it.sgpr_count),
            lds_bytes: resources.lds_bytes,
            scratch_bytes: kernel.descriptor.get(Field::PrivateSegmentFixedSize),
            waves_per_simd: occupancy::waves_per_simd(kernel.target, &resources),
            max_waves_per_simd: occupancy::max_waves(kernel.target),
            argument_bytes: metadata.map_or(kernel.descriptor.get(Field::KernargSize), |it| it.kernarg_segment_size),
            arguments: metadata.iter().flat_map(|it| &it.args).map(argument).collect(),
        }
    }
}

impl fmt::Display for Info {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} for {}", if self.linked { "code object" } else { "relocatable object" }, self.target)?;
        self.code_object_version.map_or(Ok(()), |version| write!(f, ", version {version}"))?;
        writeln!(f)?;
        self.kernels.iter().try_for_each(|kernel| write!(f, "\n{kernel}"))?;
        self.pipeline.iter().try_for_each(|pipeline| write!(f, "{pipeline}"))
    }
}

impl fmt::Display for KernelInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "kernel {}", self.name.escape_debug())?;
        match (self.group_size, self.max_group_size) {
            (Some([x, y, z]), _) => write!(f, "  workgroup  {x} x {y} x {z}")?,
            (None, Some(most)) => write!(f, "  workgroup  up to {most}")?,
            (None, None) => write!(f, "  workgroup  not stated")?,
        }
        writeln!(f, ", in waves of {}", self.wave_size)?;
        self.write_needs(f)
    }
}

impl KernelInfo {
    pub(super) fn write_needs(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "  code       {} bytes", self.code_bytes)?;
        let agprs =
            self.agprs.filter(|&count| count > 0).map_or(String::new(), |count| format!(" (with {count} AGPRs)"));
        writeln!(f, "  registers  {} VGPRs{agprs}, {} SGPRs", self.vgprs, self.sgprs)?;
        writeln!(f, "  LDS        {} bytes", self.lds_bytes)?;
        writeln!(f, "  scratch    {} bytes a lane", self.scratch_bytes)?;
        writeln!(f, "  occupancy  {} of {} waves a SIMD", self.waves_per_simd, self.max_waves_per_simd)?;
        writeln!(f, "  arguments  {} bytes", self.argument_bytes)?;
        for ArgumentInfo { name, kind, type_name, offset, size } in &self.arguments {
            let label = [name, type_name].into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join(": ");
            let line = format!("    at {offset:<4} size {size:<3} {kind:<22} {}", label.escape_debug());
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
