//! Sections, symbols and relocations in memory: what the assembler makes, the linker takes and the disassembler prints.

use object::read::elf::NoteIterator;
use object::{LittleEndian as LE, elf};

use super::{Descriptor, Header};

/// The most bytes that the sections of one object may hold, and that its image may span.
pub(crate) const MAX_BYTES: u64 = 1 << 28;
/// The largest alignment of a section.
pub(crate) const MAX_ALIGN: u64 = 1 << 16;
/// The suffix that turns a kernel's name into that of its descriptor.
pub(crate) const DESCRIPTOR_SUFFIX: &str = ".kd";

const METADATA_OWNER: &[u8; 8] = b"AMDGPU\0\0";
const METADATA_TYPE: u32 = 32;

#[derive(Debug, Clone)]
pub(crate) struct Unit {
    pub(crate) header: Header,
    pub(crate) sections: Vec<Section>,
    pub(crate) symbols: Vec<Symbol>,
    pub(crate) relocations: Vec<Relocation>,
}

/// What a section holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SectionKind {
    /// Instructions.
    Code,
    /// Constants and descriptors.
    ReadOnly,
    /// Variables, or constants that the loader relocates.
    Writable,
    /// Variables that start as zero, and take no room in the file.
    Zeroed,
    /// Notes, such as the metadata.
    Note,
    /// Anything that is not loaded.
    Unloaded,
}

#[derive(Debug, Clone)]
pub(crate) struct Section {
    pub(crate) name: String,
    pub(crate) kind: SectionKind,
    pub(crate) align: u64,
    /// 0 unless the section comes from a linked file.
    pub(crate) address: u64,
    pub(crate) bytes: Vec<u8>,
}

impl Section {
    pub(crate) fn new(name: impl Into<String>, kind: SectionKind, align: u64) -> Self {
        Self { name: name.into(), kind, align, address: 0, bytes: Vec::new() }
    }

    pub(crate) fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// A section whose one note holds this MessagePack.
    pub(crate) fn metadata(body: &[u8]) -> Self {
        let head = [METADATA_OWNER.len() as u32 - 1, body.len() as u32, METADATA_TYPE].map(u32::to_le_bytes);
        let mut bytes = [head.as_flattened(), METADATA_OWNER, body].concat();
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        Self { bytes, ..Self::new(".note", SectionKind::Note, 4) }
    }

    /// The MessagePack of each metadata note. A linker leaves one for each of its inputs.
    pub(crate) fn metadata_notes(&self) -> impl Iterator<Item = &[u8]> {
        let bytes = if self.kind == SectionKind::Note { self.bytes.as_slice() } else { &[] };
        let notes =
            NoteIterator::<elf::FileHeader64<LE>>::new(LE, 4, bytes).into_iter().flatten().map_while(Result::ok);
        notes
            .filter(|note| note.name() == &METADATA_OWNER[..6] && note.n_type(LE).0 == METADATA_TYPE)
            .map(|note| note.desc())
    }
}

/// A byte of a section, or its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Location {
    pub(crate) section: usize,
    pub(crate) offset: u64,
}

impl Location {
    pub(crate) fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Definition {
    Undefined,
    Absolute(u64),
    At(Location),
}

#[derive(Debug, Clone)]
pub(crate) struct Symbol {
    /// Empty for a place that only relocations refer to.
    pub(crate) name: String,
    pub(crate) definition: Definition,
    pub(crate) size: u64,
    pub(crate) kind: elf::SymbolType,
    pub(crate) binding: elf::SymbolBind,
    pub(crate) visibility: elf::SymbolVisibility,
}

impl Symbol {
    pub(crate) fn local(name: impl Into<String>, definition: Definition) -> Self {
        let (kind, binding, visibility) = (elf::STT_NOTYPE, elf::STB_LOCAL, elf::STV_DEFAULT);
        Self { name: name.into(), definition, size: 0, kind, binding, visibility }
    }

    pub(crate) fn location(&self) -> Option<Location> {
        match self.definition {
            Definition::At(location) => Some(location),
            _ => None,
        }
    }

    /// Whether the loader sees it.
    pub(crate) fn is_exported(&self) -> bool {
        self.binding != elf::STB_LOCAL && matches!(self.visibility, elf::STV_DEFAULT | elf::STV_PROTECTED)
    }

    /// Whether the loader looks it up by name, since another object may define it.
    pub(crate) fn is_preemptible(&self) -> bool {
        self.is_exported() && (self.visibility == elf::STV_DEFAULT || self.definition == Definition::Undefined)
    }

    /// The name of the kernel whose descriptor this is.
    pub(crate) fn described_kernel(&self) -> Option<&str> {
        let is_shaped = self.kind == elf::STT_OBJECT && self.size == Descriptor::SIZE as u64;
        self.name.strip_suffix(DESCRIPTOR_SUFFIX).filter(|_| is_shaped && self.location().is_some())
    }
}

/// A field that holds `symbol + addend`, or the distance to it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Relocation {
    pub(crate) at: Location,
    pub(crate) kind: RelocationKind,
    pub(crate) symbol: usize,
    pub(crate) addend: i64,
}

/// `R_AMDGPU_*`, by its ELF number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RelocationKind {
    Abs32Lo = 1,
    Abs32Hi = 2,
    Abs64 = 3,
    Rel32 = 4,
    Rel64 = 5,
    Abs32 = 6,
    Got = 7,
    GotLo = 8,
    GotHi = 9,
    Rel32Lo = 10,
    Rel32Hi = 11,
    Branch = 14,
}

impl RelocationKind {
    /// The ELF number of the dynamic relocation that adds the load address.
    pub(super) const RELATIVE: u32 = 13;

    /// Each kind, with the suffix that asks for it in assembly.
    pub(crate) const ALL: [(Self, &'static str); 12] = [
        (Self::Abs32Lo, "@abs32@lo"),
        (Self::Abs32Hi, "@abs32@hi"),
        (Self::Abs64, "@abs64"),
        (Self::Rel32, "@rel32"),
        (Self::Rel64, "@rel64"),
        (Self::Abs32, ""),
        (Self::Got, "@gotpcrel"),
        (Self::GotLo, "@gotpcrel32@lo"),
        (Self::GotHi, "@gotpcrel32@hi"),
        (Self::Rel32Lo, "@rel32@lo"),
        (Self::Rel32Hi, "@rel32@hi"),
        (Self::Branch, ""),
    ];

    pub(crate) fn suffix(self) -> &'static str {
        Self::ALL.iter().find(|(kind, _)| *kind == self).map_or("", |(_, suffix)| suffix)
    }

    /// The size of the field in bytes.
    pub(crate) fn size(self) -> usize {
        match self {
            Self::Branch => 2,
            Self::Abs64 | Self::Rel64 => 8,
            _ => 4,
        }
    }

    pub(crate) fn is_absolute(self) -> bool {
        matches!(self, Self::Abs32Lo | Self::Abs32Hi | Self::Abs32 | Self::Abs64)
    }

    /// Whether it reaches a slot that holds the symbol's address, and not the symbol.
    pub(crate) fn uses_got(self) -> bool {
        matches!(self, Self::Got | Self::GotLo | Self::GotHi)
    }

    /// Fills `field`, which starts at the address `place`, so that it refers to the address `to`.
    pub(crate) fn apply(self, field: &mut [u8], place: u64, to: u64) -> Result<(), String> {
        let distance = to.wrapping_sub(place) as i64;
        let value = match self {
            Self::Abs32Lo | Self::Abs32 | Self::Abs64 => to as i64,
            Self::Abs32Hi => to as i64 >> 32,
            Self::Rel32 | Self::Rel64 | Self::Rel32Lo | Self::Got | Self::GotLo => distance,
            Self::Rel32Hi | Self::GotHi => distance >> 32,
            Self::Branch if distance % 4 != 0 => return Err("a branch's target must be aligned to 4 bytes".into()),
            Self::Branch => {
                let words = distance / 4 - 1;
                let too_far =
                    |_| format!("the target is {words} words away, and a branch reaches from -32768 to 32767");
                i16::try_from(words).map_err(too_far)?.into()
            }
        };
        field[..self.size()].copy_from_slice(&value.to_le_bytes()[..self.size()]);
        Ok(())
    }
}

impl Unit {
    pub(crate) fn new(header: Header) -> Self {
        Self { header, sections: Vec::new(), symbols: Vec::new(), relocations: Vec::new() }
    }

    pub(crate) fn add_symbol(&mut self, symbol: Symbol) -> usize {
        self.symbols.push(symbol);
        self.symbols.len() - 1
    }

    /// Makes the symbol `descriptor`, which is at `at`, that of the symbol `kernel`, and points it there.
    pub(crate) fn describe(&mut self, kernel: usize, descriptor: usize, at: Location) {
        let Symbol { binding, visibility, .. } = self.symbols[kernel];
        let symbol = &mut self.symbols[descriptor];
        (symbol.kind, symbol.size) = (elf::STT_OBJECT, Descriptor::SIZE as u64);
        (symbol.binding, symbol.visibility) = (binding, visibility);
        // The distance to the entry is fixed now, so no other object may take over its name.
        if visibility == elf::STV_DEFAULT {
            self.symbols[kernel].visibility = elf::STV_PROTECTED;
        }
        let (at, addend) = (at.plus(Descriptor::ENTRY_AT as u64), Descriptor::ENTRY_AT as i64);
        self.relocations.push(Relocation { at, kind: RelocationKind::Rel64, symbol: kernel, addend });
    }

    /// The descriptor at `at`, if the section is long enough for one.
    pub(crate) fn descriptor_at(&self, at: Location) -> Option<Descriptor> {
        let bytes = self.sections[at.section].bytes.get(at.offset as usize..)?.first_chunk()?;
        Some(Descriptor::from_bytes(self.header.target, bytes))
    }

    /// What is at `address` in a linked file.
    pub(crate) fn locate(&self, address: u64) -> Option<Location> {
        let within = |slack: u64| {
            self.sections.iter().enumerate().find_map(|(index, section)| {
                let offset = address.checked_sub(section.address)?;
                let found = section.kind != SectionKind::Unloaded && offset < section.size() + slack;
                found.then_some(Location { section: index, offset })
            })
        };
        within(0).or_else(|| within(1))
    }

    pub(crate) fn address(&self, at: Location) -> u64 {
        self.sections[at.section].address.wrapping_add(at.offset)
    }
}
