//! The logical layout of a module.

use crate::Op;

/// The parts of a module, in their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Section {
    /// `OpCapability`.
    Capabilities,
    /// `OpExtension`.
    Extensions,
    /// `OpExtInstImport`.
    Imports,
    /// `OpMemoryModel`.
    MemoryModel,
    /// `OpSamplerImageAddressingModeNV`.
    HandleAddressing,
    /// `OpEntryPoint`.
    EntryPoints,
    /// `OpExecutionMode` and `OpExecutionModeId`.
    ExecutionModes,
    /// `OpString` and the `OpSource` family.
    Sources,
    /// `OpName` and `OpMemberName`.
    Names,
    /// `OpModuleProcessed`.
    Processes,
    /// Decorations.
    Annotations,
    /// Types, constants and global variables.
    Globals,
    /// Functions without a body.
    Declarations,
    /// Functions with a body.
    Definitions,
    /// Graphs.
    Graphs,
}

impl Section {
    pub(crate) const COUNT: usize = Self::Graphs as usize + 1;

    /// The one section that `op` can be in. An instruction that can be in a function has none.
    #[inline]
    pub fn of(op: Op) -> Option<Self> {
        Some(match op {
            Op::ExtInstImport => Self::Imports,
            Op::MemoryModel => Self::MemoryModel,
            Op::SamplerImageAddressingModeNV => Self::HandleAddressing,
            Op::ExecutionMode | Op::ExecutionModeId => Self::ExecutionModes,
            Op::Name | Op::MemberName => Self::Names,
            Op::ModuleProcessed => Self::Processes,
            _ if op.is_type() || op.is_constant() || op.is_other_global() => Self::Globals,
            _ if op.is_annotation() => Self::Annotations,
            _ if op.is_capability() => Self::Capabilities,
            _ if op.is_extension() => Self::Extensions,
            _ if op.is_entry_point() => Self::EntryPoints,
            _ if op.is_debug_source() => Self::Sources,
            _ if op.is_graph() => Self::Graphs,
            _ => return None,
        })
    }
}
