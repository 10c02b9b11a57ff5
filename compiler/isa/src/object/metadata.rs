//! The MessagePack note that tells a runtime about kernels and their arguments.
//!
//! Fields are declared in the order of their keys, which is the order in which LLVM writes them.

use serde::{Deserialize, Serialize};

/// The metadata of a code object. Keys that are not listed here are skipped.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Metadata {
    /// One entry for each kernel.
    #[serde(rename = "amdhsa.kernels")]
    pub kernels: Vec<KernelMetadata>,
    /// The format strings of `printf`.
    #[serde(rename = "amdhsa.printf", default, skip_serializing_if = "Vec::is_empty")]
    pub printf: Vec<String>,
    /// The triple and the target id.
    #[serde(rename = "amdhsa.target", skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// The major and minor version of the metadata.
    #[serde(rename = "amdhsa.version")]
    pub version: [u32; 2],
}

impl Metadata {
    /// How deeply maps and lists may nest.
    pub(crate) const MAX_DEPTH: usize = 32;

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, rmp_serde::decode::Error> {
        let mut deserializer = rmp_serde::Deserializer::from_read_ref(bytes);
        deserializer.set_max_depth(Self::MAX_DEPTH);
        Self::deserialize(&mut deserializer)
    }

    /// The index, among the arguments of all kernels, of the first one whose kind is not known.
    pub(crate) fn unknown_argument(&self) -> Option<usize> {
        self.kernels.iter().flat_map(|kernel| &kernel.args).position(|argument| argument.kind == ArgumentKind::Unknown)
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        rmp_serde::to_vec_named(self).expect("every field has a MessagePack form")
    }
}

/// What a runtime needs to know to launch one kernel.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KernelMetadata {
    /// The AGPRs that it uses, on processors that have them.
    #[serde(rename = ".agpr_count", skip_serializing_if = "Option::is_none")]
    pub agpr_count: Option<u32>,
    /// Its arguments, the hidden ones included.
    #[serde(rename = ".args", default)]
    pub args: Vec<Argument>,
    /// Bytes of LDS, before any that arguments add.
    #[serde(rename = ".group_segment_fixed_size")]
    pub group_segment_fixed_size: u32,
    /// The alignment of the arguments.
    #[serde(rename = ".kernarg_segment_align")]
    pub kernarg_segment_align: u32,
    /// Bytes of arguments.
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_segment_size: u32,
    /// The most work-items that a workgroup may have.
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_flat_workgroup_size: u32,
    /// Its name.
    #[serde(rename = ".name")]
    pub name: String,
    /// Bytes of scratch for each work-item.
    #[serde(rename = ".private_segment_fixed_size")]
    pub private_segment_fixed_size: u32,
    /// The only workgroup size that it may be launched with.
    #[serde(rename = ".reqd_workgroup_size", skip_serializing_if = "Option::is_none")]
    pub reqd_workgroup_size: Option<[u32; 3]>,
    /// The SGPRs that it uses, the reserved ones included.
    #[serde(rename = ".sgpr_count")]
    pub sgpr_count: u32,
    /// How many SGPRs were spilled.
    #[serde(rename = ".sgpr_spill_count", default)]
    pub sgpr_spill_count: u32,
    /// The symbol of its descriptor.
    #[serde(rename = ".symbol")]
    pub symbol: String,
    /// Whether the size of its stack is unknown.
    #[serde(rename = ".uses_dynamic_stack", default)]
    pub uses_dynamic_stack: bool,
    /// The vector registers that it uses.
    #[serde(rename = ".vgpr_count")]
    pub vgpr_count: u32,
    /// How many VGPRs were spilled.
    #[serde(rename = ".vgpr_spill_count", default)]
    pub vgpr_spill_count: u32,
    /// Lanes in a wave.
    #[serde(rename = ".wavefront_size")]
    pub wavefront_size: u32,
    /// 1 if a workgroup may spread over a pair of compute units. Only written: producers disagree on its type, and
    /// the descriptor has it too.
    #[serde(rename = ".workgroup_processor_mode", skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub(super) workgroup_processor_mode: Option<u32>,
}

/// One argument of a kernel.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Argument {
    /// What the source lets the kernel do with an image or a pipe.
    #[serde(rename = ".access", skip_serializing_if = "Option::is_none")]
    pub access: Option<Access>,
    /// What the kernel does with the memory.
    #[serde(rename = ".actual_access", skip_serializing_if = "Option::is_none")]
    pub actual_access: Option<Access>,
    /// What a pointer points into.
    #[serde(rename = ".address_space", skip_serializing_if = "Option::is_none")]
    pub address_space: Option<AddressSpace>,
    /// Whether the memory is `const`.
    #[serde(rename = ".is_const", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_const: bool,
    /// Whether the pointer is `restrict`.
    #[serde(rename = ".is_restrict", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_restrict: bool,
    /// Whether the memory is `volatile`.
    #[serde(rename = ".is_volatile", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_volatile: bool,
    /// Its name.
    #[serde(rename = ".name", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its offset among the arguments, in bytes.
    #[serde(rename = ".offset")]
    pub offset: u32,
    /// The alignment of the LDS that a dynamic shared pointer is given.
    #[serde(rename = ".pointee_align", skip_serializing_if = "Option::is_none")]
    pub pointee_align: Option<u32>,
    /// Its size in bytes.
    #[serde(rename = ".size")]
    pub size: u32,
    /// Its type in the source.
    #[serde(rename = ".type_name", skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    /// What the runtime puts there.
    #[serde(rename = ".value_kind")]
    pub kind: ArgumentKind,
}

impl Argument {
    /// An argument with no name. A pointer gets the address space that its kind implies.
    pub fn new(kind: ArgumentKind, offset: u32, size: u32) -> Self {
        let address_space = match kind {
            ArgumentKind::GlobalBuffer => Some(AddressSpace::Global),
            ArgumentKind::DynamicSharedPointer => Some(AddressSpace::Local),
            _ => None,
        };
        Self {
            access: None,
            actual_access: None,
            address_space,
            is_const: false,
            is_restrict: false,
            is_volatile: false,
            name: None,
            offset,
            pointee_align: None,
            size,
            type_name: None,
            kind,
        }
    }

    /// The same, with a name.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    pub(crate) fn end(&self) -> u32 {
        self.offset.saturating_add(self.size)
    }
}

/// What a kernel does with memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// It only reads.
    ReadOnly,
    /// It only writes.
    WriteOnly,
    /// It does both.
    ReadWrite,
}

/// What a pointer points into.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AddressSpace {
    /// Scratch.
    Private,
    /// Device memory.
    Global,
    /// Device memory that nothing writes during the dispatch.
    Constant,
    /// LDS.
    Local,
    /// Any of these.
    Generic,
    /// GDS.
    Region,
}

macro_rules! argument_kinds {
    ($($variant:ident $name:literal $(at $offset:literal size $size:literal)?,)*) => {
        /// What the runtime puts in an argument. It fills the hidden ones by itself.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum ArgumentKind {
            $(#[doc = concat!("`", $name, "`")] #[serde(rename = $name)] $variant,)*
            /// A kind that is newer than this crate, or misspelled.
            #[serde(other, rename = "unknown")]
            Unknown,
        }

        impl ArgumentKind {
            /// Its name in the metadata.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Unknown => "unknown",
                }
            }

            /// The offset and size of a hidden argument in the block that follows the explicit ones.
            pub(crate) fn hidden_slot(self) -> Option<(u32, u32)> {
                match self {
                    $($(Self::$variant => Some(($offset, $size)),)?)*
                    _ => None,
                }
            }
        }
    };
}

argument_kinds! {
    ByValue "by_value",
    GlobalBuffer "global_buffer",
    DynamicSharedPointer "dynamic_shared_pointer",
    Sampler "sampler",
    Image "image",
    Pipe "pipe",
    Queue "queue",
    HiddenNone "hidden_none",
    HiddenBlockCountX "hidden_block_count_x" at 0 size 4,
    HiddenBlockCountY "hidden_block_count_y" at 4 size 4,
    HiddenBlockCountZ "hidden_block_count_z" at 8 size 4,
    HiddenGroupSizeX "hidden_group_size_x" at 12 size 2,
    HiddenGroupSizeY "hidden_group_size_y" at 14 size 2,
    HiddenGroupSizeZ "hidden_group_size_z" at 16 size 2,
    HiddenRemainderX "hidden_remainder_x" at 18 size 2,
    HiddenRemainderY "hidden_remainder_y" at 20 size 2,
    HiddenRemainderZ "hidden_remainder_z" at 22 size 2,
    HiddenGlobalOffsetX "hidden_global_offset_x" at 40 size 8,
    HiddenGlobalOffsetY "hidden_global_offset_y" at 48 size 8,
    HiddenGlobalOffsetZ "hidden_global_offset_z" at 56 size 8,
    HiddenGridDims "hidden_grid_dims" at 64 size 2,
    HiddenPrintfBuffer "hidden_printf_buffer" at 72 size 8,
    HiddenHostcallBuffer "hidden_hostcall_buffer" at 80 size 8,
    HiddenMultigridSyncArg "hidden_multigrid_sync_arg" at 88 size 8,
    HiddenHeapV1 "hidden_heap_v1" at 96 size 8,
    HiddenDefaultQueue "hidden_default_queue" at 104 size 8,
    HiddenCompletionAction "hidden_completion_action" at 112 size 8,
    HiddenDynamicLdsSize "hidden_dynamic_lds_size" at 120 size 4,
    HiddenPrivateBase "hidden_private_base" at 192 size 4,
    HiddenSharedBase "hidden_shared_base" at 196 size 4,
    HiddenQueuePtr "hidden_queue_ptr" at 200 size 8,
}

impl ArgumentKind {
    /// The size of the block of hidden arguments.
    pub(super) const HIDDEN_BYTES: u32 = 256;

    /// Whether the runtime fills it without being given a value.
    pub fn is_hidden(self) -> bool {
        self == Self::HiddenNone || self.hidden_slot().is_some()
    }
}
