//! A module: functions, globals and entry points.

use crate::{AddressSpace, Constant, TypeData};
use crate::{Annotation, Arena, Function, Pool, Position, Signedness, SpirvDeclarations, Type, Value, key};

key! {
    /// One of a module's functions.
    pub FunctionId
}

key! {
    /// One of a module's globals.
    pub GlobalId
}

/// A whole program, or a library. The fields are apart so that a pass can change a function and the pool together.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Module {
    /// Types and constants.
    pub pool: Pool,
    /// Variables outside functions.
    pub globals: Arena<GlobalId, Global>,
    /// Functions, with or without a body.
    pub functions: Arena<FunctionId, Function>,
    /// Where a dispatch or a draw may start.
    pub entry_points: Vec<EntryPoint>,
    /// The names that the source gave to constants, such as specialization constants.
    pub constant_names: Vec<(Value, String)>,
    /// The files that [`Position::Source`] names.
    pub files: Vec<String>,
    /// What a SPIR-V input declared.
    pub spirv: SpirvDeclarations,
    /// The shader model that HLSL was compiled for.
    pub shader_model: Option<Version>,
    /// The DXIL validator that HLSL was compiled for: LLVM's `dx.valver`.
    pub validator_version: Option<Version>,
}

/// A version number, written `MAJOR.MINOR`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

impl std::str::FromStr for Version {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (major, minor) = text.split_once('.').unwrap_or_default();
        let numbers = major.parse().ok().zip(minor.parse().ok());
        numbers.map(|(major, minor)| Self { major, minor }).ok_or("expected MAJOR.MINOR")
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl Module {
    /// Adds `global`, and gives the constant that is its address.
    pub fn add_global(&mut self, global: Global) -> Value {
        let id = self.globals.push(global);
        self.address_of(id)
    }

    /// The constant that is the address of a global.
    pub fn address_of(&mut self, global: GlobalId) -> Value {
        let pointer = self.pool.intern(TypeData::Pointer(self.globals[global].space));
        self.pool.constant(pointer, Constant::Global(global))
    }
}

/// A variable outside functions.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Global {
    /// Its name in the source.
    pub name: Option<String>,
    /// What it holds. With a binding, an outermost array is an array of descriptors.
    pub ty: Type,
    /// Where it lives.
    pub space: AddressSpace,
    /// Its first value, a constant.
    pub initializer: Option<Value>,
    /// Its place among the descriptors.
    pub binding: Option<Binding>,
    /// Its address is a multiple of this. 0 promises only the type's own alignment.
    pub align: u32,
    /// How its integers are declared.
    pub signedness: Signedness,
    /// How it may be accessed.
    pub qualifiers: Qualifiers,
    /// Whether other modules see it.
    pub linkage: Linkage,
    /// Its other decorations.
    pub decorations: Vec<Annotation>,
    /// Where it was declared.
    pub position: Position,
}

impl Global {
    /// A global with nothing but a type and a space.
    pub fn new(ty: Type, space: AddressSpace) -> Self {
        let (name, initializer, binding, align, signedness, qualifiers, linkage, decorations, position) =
            Default::default();
        Self { name, ty, space, initializer, binding, align, signedness, qualifiers, linkage, decorations, position }
    }
}

/// A resource's place among the descriptors. Globals that share one may alias.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Binding {
    /// The descriptor set.
    pub set: u32,
    /// The binding in that set.
    pub binding: u32,
}

/// What the source says about how memory is accessed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers {
    /// It is never written through this declaration.
    pub read_only: bool,
    /// It is never read through this declaration.
    pub write_only: bool,
    /// Other workgroups see its writes. Each access also has the `coherent` flag.
    pub coherent: bool,
    /// It may change at any time. Each access also has the `volatile` flag.
    pub volatile: bool,
    /// No other declaration reaches the same memory.
    pub restrict: bool,
    /// Other declarations reach the same memory. Aliased workgroup blocks all start at one address.
    pub aliased: bool,
}

/// Whether other modules see a function or a global.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Linkage {
    /// They do not.
    #[default]
    Internal,
    /// They may use it by this name.
    Export(String),
    /// Another module defines it under this name.
    Import(String),
}

/// Where a dispatch or a draw may start.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntryPoint {
    /// The name by which it is started.
    pub name: String,
    /// What each invocation runs. Only a kernel's has parameters.
    pub function: FunctionId,
    /// Its stage.
    pub stage: Stage,
    /// Three `i32` constants, perhaps still to be specialized. A kernel may leave the size to its dispatch.
    pub workgroup_size: Option<[Value; 3]>,
    /// The most invocations that such a dispatch will have in a workgroup.
    pub max_workgroup_invocations: Option<u32>,
    /// How it treats f16, f32 and f64.
    pub float_controls: [FloatControls; 3],
    /// The globals that are part of its interface even if it does not use them.
    pub interface: Vec<GlobalId>,
    /// Its other execution modes.
    pub modes: Vec<Annotation>,
}

impl EntryPoint {
    /// An entry point with no modes.
    pub fn new(name: impl Into<String>, function: FunctionId, stage: Stage) -> Self {
        let (workgroup_size, max_workgroup_invocations, float_controls, interface, modes) = Default::default();
        let name = name.into();
        Self { name, function, stage, workgroup_size, max_workgroup_invocations, float_controls, interface, modes }
    }
}

/// The part of a pipeline that an entry point is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
#[non_exhaustive]
pub enum Stage {
    /// A Vulkan-style compute shader, whose resources are globals.
    Compute,
    /// An OpenCL-style kernel, whose resources are arguments.
    Kernel,
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Fragment,
    Task,
    Mesh,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
    /// Another SPIR-V execution model, by its number.
    Other(u32),
}

/// How an entry point treats floats of one width.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct FloatControls {
    /// What becomes of denormals.
    pub denormals: Denormals,
    /// Whether arithmetic rounds towards zero, and not to nearest.
    pub round_to_zero: bool,
}

/// What becomes of denormal floats.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Denormals {
    /// The source does not say: a shader may flush those of f32, and all others are kept.
    #[default]
    Unspecified,
    /// They are kept.
    Preserve,
    /// They become zero.
    Flush,
}
