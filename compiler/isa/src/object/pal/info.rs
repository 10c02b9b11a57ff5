//! A summary of a pipeline, for people and as JSON.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::{Interface, Pipeline, VertexAttribute};
use crate::object::KernelInfo;

/// What a graphics pipeline holds.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PipelineInfo {
    /// What each stage takes and needs.
    pub stages: Vec<KernelInfo>,
    /// The formats that it was compiled for.
    pub interface: Option<Interface>,
    /// Its register settings, by name.
    pub registers: BTreeMap<String, u32>,
}

impl PipelineInfo {
    pub(crate) fn of(pipeline: Pipeline) -> Self {
        let stages = pipeline.shaders.iter().map(|shader| KernelInfo::of(&shader.kernel)).collect();
        Self { stages, registers: pipeline.registers.named().collect(), interface: pipeline.interface }
    }
}

impl fmt::Display for PipelineInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for stage in &self.stages {
            writeln!(f, "\nstage {}, in waves of {}", stage.name.escape_debug(), stage.wave_size)?;
            stage.write_needs(f)?;
        }
        if let Some(Interface { attributes, samples, targets }) = &self.interface {
            writeln!(f, "\ninterface")?;
            for VertexAttribute { binding, format, location, offset, per_instance, stride } in attributes {
                let (format, rate) = (format.escape_debug(), if *per_instance { "an instance" } else { "a vertex" });
                writeln!(
                    f,
                    "  attribute {location}  {format} at {offset} in binding {binding}, {stride} bytes {rate}"
                )?;
            }
            targets
                .iter()
                .try_for_each(|(location, format)| writeln!(f, "  target {location}     {}", format.escape_debug()))?;
            writeln!(f, "  samples      {samples}")?;
        }
        writeln!(f, "\nregisters")?;
        self.registers.iter().try_for_each(|(name, value)| writeln!(f, "  {name:<28} {value:#010x}"))
    }
}
