//! What the ELF header says: the target, the runtime and the version of the ABI.

use object::read::elf::FileHeader as _;
use object::write::elf::FileHeader;
use object::{LittleEndian as LE, elf};

use super::Error;
use crate::{Feature, Processor, Setting, Target};

pub(super) const MACHINE: elf::Machine = elf::EM_AMDGPU;

// The parts of `e_flags`, as shifts.
const XNACK: u32 = 8;
const SRAMECC: u32 = 10;
const SRAMECC_V3: u32 = 9;
const GENERIC_VERSION: u32 = 24;

/// Whether `bytes` start as an ELF file for an AMD GPU does.
pub fn is_amd(bytes: &[u8]) -> bool {
    let machine = std::mem::offset_of!(elf::FileHeader64<LE>, e_machine);
    bytes.starts_with(&elf::ELFMAG) && bytes.get(machine..machine + 2) == Some(&MACHINE.0.to_le_bytes())
}

/// The target that a code object's header names. Only its kernels know their wave size.
pub fn target_of(bytes: &[u8]) -> Result<Target, Error> {
    Ok(Header::decode(super::parse::file_header(bytes)?)?.target)
}

impl Target {
    /// This target with the settings of `other` where it leaves them open, unless the two contradict each other.
    pub fn merge(mut self, other: Self) -> Option<Self> {
        for (own, other) in [(&mut self.xnack, other.xnack), (&mut self.sramecc, other.sramecc)] {
            match (*own, other) {
                (Setting::Any, _) => *own = other,
                (Setting::On, Setting::Off) | (Setting::Off, Setting::On) => return None,
                _ => {}
            }
        }
        (self.processor == other.processor).then_some(self)
    }
}

/// The runtime that loads an object, numbered as in `EI_OSABI`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Os {
    None = 0,
    Hsa = 64,
    Pal = 65,
    Mesa = 66,
}

impl Os {
    pub(crate) const ALL: [Self; 4] = [Self::None, Self::Hsa, Self::Pal, Self::Mesa];

    /// Its part of a target triple.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::None => "unknown",
            Self::Hsa => "amdhsa",
            Self::Pal => "amdpal",
            Self::Mesa => "mesa3d",
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Header {
    pub(crate) target: Target,
    pub(crate) os: Os,
    /// The version of an HSA code object.
    pub(crate) version: u8,
}

impl Header {
    /// Version 5, which more runtimes load, unless the target needs version 6.
    pub(crate) fn hsa(target: Target) -> Self {
        Self { target, os: Os::Hsa, version: if target.processor.is_generic() { 6 } else { 5 } }
    }

    /// The triple and the target id, as `.amdgcn_target` and the metadata have them.
    pub(crate) fn triple(&self) -> String {
        format!("amdgcn-amd-{}--{}", self.os.name(), self.target)
    }

    pub(super) fn encode(&self) -> Result<FileHeader, Error> {
        let Target { processor, xnack, sramecc, .. } = self.target;
        let machine = processor.elf_machine().ok_or_else(|| {
            Error::Unsupported(format!("a code object for {processor}, whose ELF number no overlay gives,"))
        })?;
        let code = |feature, setting| match setting {
            _ if !processor.has(feature) => 0,
            Setting::Any => 1,
            Setting::Off => 2,
            Setting::On => 3,
        };
        let (xnack, sramecc) = (code(Feature::XnackSupport, xnack), code(Feature::SrameccSupport, sramecc));
        let features = if self.os == Os::Hsa {
            xnack << XNACK | sramecc << SRAMECC | u32::from(processor.is_generic()) << GENERIC_VERSION
        } else {
            // One bit each, which "any" sets too.
            (xnack & 1) << XNACK | (sramecc & 1) << SRAMECC_V3
        };
        Ok(FileHeader {
            os_abi: elf::OsAbi(self.os as u8),
            abi_version: if self.os == Os::Hsa { self.version - 2 } else { 0 },
            e_type: elf::ET_DYN,
            e_machine: MACHINE,
            e_entry: 0,
            e_flags: elf::FileFlags(u32::from(machine) | features),
        })
    }

    pub(super) fn decode(header: &elf::FileHeader64<LE>) -> Result<Self, Error> {
        let ident = header.e_ident();
        let os = Os::ALL.into_iter().find(|&os| os as u8 == ident.os_abi.0);
        let os = os.ok_or_else(|| Error::Unsupported(format!("the OS ABI {}", ident.os_abi.0)))?;
        let version = ident.abi_version.saturating_add(2);
        if os == Os::Hsa && !(3..=6).contains(&version) {
            return Err(Error::Unsupported(format!("code object version {version}")));
        }
        let flags = header.e_flags(LE).0;
        let processor = Processor::from_elf_machine(flags as u8)
            .ok_or_else(|| Error::Unsupported(format!("the processor with ELF number {:#x}", flags as u8)))?;
        let setting = |feature, shift: u32| match flags >> shift & 3 {
            _ if os != Os::Hsa || version < 4 || !processor.has(feature) => Setting::Any,
            2 => Setting::Off,
            3 => Setting::On,
            _ => Setting::Any,
        };
        let mut target = Target::new(processor);
        target.xnack = setting(Feature::XnackSupport, XNACK);
        target.sramecc = setting(Feature::SrameccSupport, SRAMECC);
        Ok(Self { target, os, version })
    }
}
