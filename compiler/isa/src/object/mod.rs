//! HSA code objects: the ELF files that ROCm loads.
//!
//! [`write()`] makes one from [`Kernel`]s, and [`CodeObject::read`] takes one apart. No linker is needed: the assembler
//! and [`write()`] both fill a relocatable unit in memory, which is then laid out as `ld.lld -shared` would.

mod descriptor;
mod dynamic;
#[rustfmt::skip]
#[path = "generated/descriptor.rs"]
mod generated;
mod header;
mod info;
mod inputs;
mod kernel;
mod link;
mod metadata;
pub mod pal;
mod parse;
mod read;
pub(crate) mod unit;

pub use descriptor::{Denormals, Descriptor, FloatMode, Rounding};
pub(crate) use descriptor::{Place, Settings, most_numbered_sgprs, reserved_sgprs, total_vgprs};
pub(crate) use header::{Header, Os};
pub use header::{is_amd, target_of};
pub use info::{ArgumentInfo, Info, KernelInfo};
pub use inputs::{Input, InputLayout, Inputs};
pub(crate) use kernel::{CodeEnd, filler};
pub use kernel::{DataReference, Kernel, write};
pub use metadata::{Access, AddressSpace, Argument, ArgumentKind, KernelMetadata, Metadata};
pub use read::{CodeObject, LoadedKernel, Section};
pub use unit::SectionKind;

pub use generated::Field;

/// Why a code object cannot be read or written.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes are no ELF file for an AMD GPU.
    #[error("not an AMD GPU code object")]
    NotACodeObject,
    /// The file contradicts itself, or ends early.
    #[error("damaged code object: {0}")]
    Damaged(String),
    /// The file may be sound, but holds something that this crate does not handle.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// A kernel cannot be described, as when it breaks a limit of the processor.
    #[error("kernel `{name}`: {cause}")]
    Kernel {
        /// The kernel's name.
        name: String,
        /// What is wrong with it.
        cause: String,
    },
}

impl From<::object::read::Error> for Error {
    fn from(error: ::object::read::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}
