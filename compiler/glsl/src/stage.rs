//! Shader stages, and the ways in which people name them.

use std::fmt;

/// A stage of a pipeline.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are the specification's")]
pub enum Stage {
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Task,
    Mesh,
    Fragment,
    Compute,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
}

/// Each stage with its file extension and glslc's name for it.
const NAMES: [(Stage, &str, &str); 14] = [
    (Stage::Vertex, "vert", "vertex"),
    (Stage::TessellationControl, "tesc", "tesscontrol"),
    (Stage::TessellationEvaluation, "tese", "tesseval"),
    (Stage::Geometry, "geom", "geometry"),
    (Stage::Task, "task", "task"),
    (Stage::Mesh, "mesh", "mesh"),
    (Stage::Fragment, "frag", "fragment"),
    (Stage::Compute, "comp", "compute"),
    (Stage::RayGeneration, "rgen", "raygen"),
    (Stage::Intersection, "rint", "intersect"),
    (Stage::AnyHit, "rahit", "anyhit"),
    (Stage::ClosestHit, "rchit", "closest"),
    (Stage::Miss, "rmiss", "miss"),
    (Stage::Callable, "rcall", "callable"),
];

impl Stage {
    /// The stage that an extension (`frag`) or a full name (`fragment`) stands for.
    pub fn from_name(name: &str) -> Option<Self> {
        NAMES.iter().find(|(_, short, long)| name == *short || name == *long).map(|row| row.0)
    }

    /// The stage that a file's name gives, as in `sky.frag` and `sky.frag.glsl`.
    pub fn from_path(path: &str) -> Option<Self> {
        let path = path.to_ascii_lowercase();
        Self::from_name(path.strip_suffix(".glsl").unwrap_or(&path).rsplit_once('.')?.1)
    }

    /// The stage that the source gives with `#pragma shader_stage(NAME)`.
    pub fn from_pragma(text: &str) -> Option<Self> {
        crate::tokens::directives(text).find_map(|directive| {
            let argument = directive.strip_prefix("pragma")?.trim_start().strip_prefix("shader_stage")?;
            Self::from_name(argument.trim_start().strip_prefix('(')?.split_once(')')?.0.trim())
        })
    }

    /// The file extensions of all stages.
    pub fn extensions() -> impl Iterator<Item = &'static str> {
        NAMES.iter().map(|row| row.1)
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES[*self as usize].2)
    }
}
