//! The words for enumerations, shared by the printer and the parser.

use crate::{
    AddressSpace, Addressing, Denormals, Dim, ImageOptions, ImageType, MemoryKinds, Ordering, Qualifiers, Scope, Stage,
    Type,
};

pub(super) type Words<T> = &'static [(T, &'static str)];
/// Words that each set one field of a `T`.
pub(super) type Switches<T> = Words<fn(&mut T) -> &mut bool>;

pub(super) fn word<T: PartialEq>(words: Words<T>, item: T) -> &'static str {
    words.iter().find(|row| row.0 == item).map_or("?", |row| row.1)
}

pub(super) const SCALARS: Words<Type> = &[
    (Type::BOOL, "bool"),
    (Type::I8, "i8"),
    (Type::I16, "i16"),
    (Type::I32, "i32"),
    (Type::I64, "i64"),
    (Type::F16, "f16"),
    (Type::F32, "f32"),
    (Type::F64, "f64"),
    (Type::VOID, "void"),
];

pub(super) const FLOATS: Words<usize> = &[(0, "f16"), (1, "f32"), (2, "f64")];

pub(super) const SPACES: Words<AddressSpace> = &[
    (AddressSpace::Function, "function"),
    (AddressSpace::Private, "private"),
    (AddressSpace::Workgroup, "workgroup"),
    (AddressSpace::Storage, "storage"),
    (AddressSpace::Uniform, "uniform"),
    (AddressSpace::PushConstant, "push_constant"),
    (AddressSpace::Global, "global"),
    (AddressSpace::Constant, "constant"),
    (AddressSpace::Handle, "handle"),
    (AddressSpace::Image, "image"),
    (AddressSpace::Generic, "generic"),
    (AddressSpace::Input, "input"),
    (AddressSpace::Output, "output"),
];

pub(super) const ADDRESSING: Words<Addressing> = &[
    (Addressing::Logical, "logical"),
    (Addressing::Physical32, "physical32"),
    (Addressing::Physical64, "physical64"),
    (Addressing::Segmented, "segmented"),
];

pub(super) const STAGES: Words<Stage> = &[
    (Stage::Compute, "compute"),
    (Stage::Kernel, "kernel"),
    (Stage::Vertex, "vertex"),
    (Stage::TessellationControl, "tessellation_control"),
    (Stage::TessellationEvaluation, "tessellation_evaluation"),
    (Stage::Geometry, "geometry"),
    (Stage::Fragment, "fragment"),
    (Stage::Task, "task"),
    (Stage::Mesh, "mesh"),
    (Stage::RayGeneration, "ray_generation"),
    (Stage::Intersection, "intersection"),
    (Stage::AnyHit, "any_hit"),
    (Stage::ClosestHit, "closest_hit"),
    (Stage::Miss, "miss"),
    (Stage::Callable, "callable"),
];

pub(super) const SCOPES: Words<Scope> = &[
    (Scope::Invocation, "invocation"),
    (Scope::Subgroup, "subgroup"),
    (Scope::Workgroup, "workgroup"),
    (Scope::ShaderCall, "shader_call"),
    (Scope::QueueFamily, "queue_family"),
    (Scope::Device, "device"),
    (Scope::System, "system"),
];

pub(super) const ORDERINGS: Words<Ordering> = &[
    (Ordering::Relaxed, "relaxed"),
    (Ordering::Acquire, "acquire"),
    (Ordering::Release, "release"),
    (Ordering::AcquireRelease, "acquire_release"),
    (Ordering::Sequential, "sequential"),
];

pub(super) const DENORMALS: Words<Denormals> = &[(Denormals::Preserve, "preserve"), (Denormals::Flush, "flush")];

pub(super) const DIMS: Words<Dim> = &[
    (Dim::D1, "1d"),
    (Dim::D2, "2d"),
    (Dim::D3, "3d"),
    (Dim::Cube, "cube"),
    (Dim::Buffer, "buffer"),
    (Dim::Subpass, "subpass"),
];

pub(super) const IMAGE_TRAITS: Switches<ImageType> = &[
    (|image| &mut image.is_arrayed, "arrayed"),
    (|image| &mut image.is_multisampled, "multisampled"),
    (|image| &mut image.is_storage, "storage"),
];

pub(super) const DEPTHS: Words<Option<bool>> = &[(Some(true), "depth"), (None, "maybe_depth")];

pub(super) const IMAGE_OPTIONS: Words<ImageOptions> = &[
    (ImageOptions::PROJECT, "project"),
    (ImageOptions::COMPARE, "compare"),
    (ImageOptions::COMPONENT, "component"),
    (ImageOptions::BIAS, "bias"),
    (ImageOptions::LOD, "lod"),
    (ImageOptions::GRADIENTS, "gradients"),
    (ImageOptions::OFFSET, "offset"),
    (ImageOptions::OFFSETS, "offsets"),
    (ImageOptions::SAMPLE, "sample"),
    (ImageOptions::MIN_LOD, "min_lod"),
];

pub(super) const MEMORY_KINDS: Switches<MemoryKinds> = &[
    (|kinds| &mut kinds.global, "global"),
    (|kinds| &mut kinds.workgroup, "workgroup"),
    (|kinds| &mut kinds.image, "image"),
    (|kinds| &mut kinds.output, "output"),
];

pub(super) const QUALIFIERS: Switches<Qualifiers> = &[
    (|qualifiers| &mut qualifiers.read_only, "read_only"),
    (|qualifiers| &mut qualifiers.write_only, "write_only"),
    (|qualifiers| &mut qualifiers.coherent, "coherent"),
    (|qualifiers| &mut qualifiers.volatile, "volatile"),
    (|qualifiers| &mut qualifiers.restrict, "restrict"),
    (|qualifiers| &mut qualifiers.aliased, "aliased"),
];

pub(super) const LACKED_EFFECTS: Switches<crate::Effects> = &[
    (|effects| &mut effects.reads, "no_reads"),
    (|effects| &mut effects.writes, "no_writes"),
    (|effects| &mut effects.convergent, "not_convergent"),
];

impl std::fmt::Display for AddressSpace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Other(number) => write!(f, "{number}"),
            space => f.write_str(word(SPACES, space)),
        }
    }
}
