//! What a shader needs bound: the contents of `.opsmith.meta`.

use serde::Serialize;

/// Where a shader runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Stage {
    Vertex,
    Fragment,
    Compute,
}

impl Stage {
    pub(super) const ALL: [Self; 3] = [Self::Vertex, Self::Fragment, Self::Compute];

    /// Its name in assembly.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vertex => "vertex",
            Self::Fragment => "fragment",
            Self::Compute => "compute",
        }
    }
}

/// What a shader is, and what it needs from outside.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Meta {
    /// Where it runs.
    pub stage: Stage,
    /// Its entry point's name.
    pub entry: String,
    /// The size of its workgroups, unless each dispatch gives one.
    pub group_size: Option<[u32; 3]>,
    /// What is in each of its slots.
    pub bindings: Vec<Binding>,
    /// What is at each offset of [`Content::Arguments`].
    pub arguments: Vec<(u32, Argument)>,
    /// The vertex attributes that it was compiled for.
    pub attributes: Vec<Attribute>,
    /// The location and the Vulkan format of each colour target that it was compiled for.
    pub targets: Vec<(u32, String)>,
    /// The samples in a pixel.
    pub samples: u32,
}

impl Meta {
    /// A shader that needs nothing.
    pub fn new(stage: Stage, entry: impl Into<String>) -> Self {
        let (bindings, arguments, attributes, targets) = Default::default();
        Self { stage, entry: entry.into(), group_size: None, bindings, arguments, attributes, targets, samples: 1 }
    }

    /// What is in a slot.
    pub fn content(&self, slot: Slot) -> Option<&Content> {
        self.bindings.iter().find(|binding| binding.slot == slot).map(|binding| &binding.content)
    }
}

/// One slot and what is in it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Binding {
    /// The slot.
    pub slot: Slot,
    /// What is in it.
    pub content: Content,
}

/// A place in the hardware's state that instructions name by number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Slot {
    /// A constant buffer, for ALU operands.
    Constants(u8),
    /// A texture or a buffer, for fetches.
    Resource(u8),
    /// A sampler.
    Sampler(u8),
    /// A random access target, for writes and atomics.
    Rat(u8),
}

/// A resource as a shader's source names it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Descriptor {
    /// Its set.
    pub set: u32,
    /// Its binding.
    pub binding: u32,
    /// Its place in an array, or 0.
    pub element: u32,
}

/// What a driver puts in a slot. Fetches index buffers by byte, unless a stride is given here.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Content {
    /// A uniform or storage buffer.
    Buffer(Descriptor),
    /// An image or a texel buffer.
    Image(Descriptor),
    /// A sampler, which may be that of a combined image.
    Sampler(Descriptor),
    /// The push constants.
    PushConstants,
    /// The block that [`Meta::arguments`] describes.
    Arguments,
    /// Constants of the shader's own.
    Words(Vec<u32>),
    /// A vertex buffer.
    VertexBuffer {
        /// Its binding.
        binding: u32,
        /// The bytes from one element to the next.
        stride: u32,
        /// Whether it has an element for each instance, and not for each vertex.
        per_instance: bool,
    },
    /// All buffers, in one space of 32-bit addresses.
    Global,
    /// Where atomics leave their results. Its stride is 4.
    Returns,
}

/// One value in the block of arguments. All but some of a kernel's have 32 bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Argument {
    /// The workgroups along an axis.
    GroupCount(u8),
    /// The invocations along an axis.
    GlobalSize(u8),
    /// The invocations of one workgroup along an axis.
    GroupSize(u8),
    /// What is added to each vertex's index.
    BaseVertex,
    /// The index of the first instance.
    BaseInstance,
    /// The index of the draw.
    DrawIndex,
    /// A buffer's size in bytes.
    Size(Descriptor),
    /// A buffer's address in [`Content::Global`].
    Address(Descriptor),
    /// What not every processor's fetches tell: a texel buffer's texels, or a cube array's layers.
    Length(Descriptor),
    /// The kernel's argument with this index: its bytes, or an address in global or shared memory.
    Kernel(u32),
}

/// One input of a vertex shader.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Attribute {
    /// Its location.
    pub location: u32,
    /// The binding of its vertex buffer.
    pub binding: u32,
    /// Its offset in an element.
    pub offset: u32,
    /// Its Vulkan format.
    pub format: String,
}
