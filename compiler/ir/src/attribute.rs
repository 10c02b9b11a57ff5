//! What an instruction carries beside its operands.

use crate::{AttributeKind, Builtin, FunctionId, ImageOptions, Inst, Op, OpaqueId, Regions, Type};

/// The constant part of an instruction. The table of operations says which variant each one has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Attribute {
    /// Nothing.
    None,
    /// A place in a composite, or another small number.
    Index(u32),
    /// The type that a pointer operand is taken to point to.
    Type(Type),
    /// The type of the elements that a pointer steps over, and the bytes from one to the next.
    Element(Type, u32),
    /// What is read, written or allocated.
    Access(Access),
    /// How an atomic access or a fence is ordered.
    Sync(Sync),
    /// The invocations that wait for each other, and the fence that goes with it.
    Barrier(Scope, Sync),
    /// A built-in value, and which of its components.
    Builtin(Builtin, u8),
    /// The binary operation that combines lanes, and the size of a cluster; 0 is the whole subgroup.
    Group(Op, u8),
    /// Which optional operands an image operation has.
    Image(ImageOptions),
    /// The regions of a construct: then and else, the cases, body and continuing, or one.
    Regions(Regions),
    /// The construct that an exit names.
    Target(Inst),
    /// The function that is called.
    Callee(FunctionId),
    /// The SPIR-V instruction that is carried.
    Opaque(OpaqueId),
}

impl Attribute {
    /// Which variant it is.
    pub fn kind(self) -> AttributeKind {
        match self {
            Self::None => AttributeKind::None,
            Self::Index(_) => AttributeKind::Index,
            Self::Type(_) => AttributeKind::Type,
            Self::Element(..) => AttributeKind::Element,
            Self::Access(_) => AttributeKind::Access,
            Self::Sync(_) => AttributeKind::Sync,
            Self::Barrier(..) => AttributeKind::Barrier,
            Self::Builtin(..) => AttributeKind::Builtin,
            Self::Group(..) => AttributeKind::Group,
            Self::Image(_) => AttributeKind::Image,
            Self::Regions(_) => AttributeKind::Regions,
            Self::Target(_) => AttributeKind::Target,
            Self::Callee(_) => AttributeKind::Callee,
            Self::Opaque(_) => AttributeKind::Opaque,
        }
    }
}

/// The type and alignment of a place in memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Access {
    /// The type in memory. What is loaded or stored has its [`value_type`](crate::Pool::value_type).
    pub ty: Type,
    /// The address is a multiple of this. 0 promises only the type's own alignment.
    pub align: u32,
}

impl Access {
    /// An access with the type's own alignment.
    pub fn of(ty: Type) -> Self {
        Self { ty, align: 0 }
    }
}

/// A set of invocations, from the narrowest up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Scope {
    /// This invocation alone.
    Invocation,
    /// The lanes of a wave.
    Subgroup,
    /// The invocations that share workgroup memory.
    Workgroup,
    /// The shaders of one ray's call chain.
    ShaderCall,
    /// Everything that one family of queues runs.
    QueueFamily,
    /// Everything on the device.
    Device,
    /// Other devices and the host too.
    System,
}

/// Which other accesses may not pass an atomic access or a fence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ordering {
    /// Any may pass.
    Relaxed,
    /// Later ones stay after it.
    Acquire,
    /// Earlier ones stay before it.
    Release,
    /// Both.
    AcquireRelease,
    /// Both, and all such operations have one order.
    Sequential,
}

impl Ordering {
    /// Whether later accesses stay after it.
    pub fn acquires(self) -> bool {
        !matches!(self, Self::Relaxed | Self::Release)
    }

    /// Whether earlier accesses stay before it.
    pub fn releases(self) -> bool {
        !matches!(self, Self::Relaxed | Self::Acquire)
    }
}

/// The kinds of memory that an ordering covers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct MemoryKinds {
    /// Buffers and global memory.
    pub global: bool,
    /// Workgroup memory.
    pub workgroup: bool,
    /// Images.
    pub image: bool,
    /// A stage's outputs.
    pub output: bool,
}

impl MemoryKinds {
    /// Everything that a compute invocation shares with others.
    pub const SHARED: Self = Self { global: true, workgroup: true, image: true, output: false };
}

/// How an atomic access or a fence orders memory. A release also makes writes available, and an acquire visible.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Sync {
    /// The invocations for which it holds.
    pub scope: Scope,
    /// What it keeps in order.
    pub ordering: Ordering,
    /// The memory that it covers.
    pub memory: MemoryKinds,
}
