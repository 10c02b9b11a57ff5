//! Turns a unit into a loadable ELF file.
//!
//! Sections get the addresses that `ld.lld -shared` gives them, so that code with PC-relative references has the same
//! bytes whichever of the two made it.

use object::write::elf::{Encoder, FileHeaderLayout, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, elf};

use super::dynamic::Dynamic;
use super::header::MACHINE;
use super::unit::{Definition, Location, MAX_BYTES, Symbol, Unit};
use super::{Error, SectionKind};

const PAGE: u64 = 0x1000;

/// A loadable file. Relocations that could not be applied are listed by index, each with the cause.
pub(crate) struct Linked {
    pub(crate) bytes: Vec<u8>,
    pub(crate) unresolved: Vec<(usize, String)>,
}

/// What a section of the output is, in the order of the file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Note,
    DynamicSymbols,
    GnuHash,
    Hash,
    DynamicNames,
    DynamicRelocations,
    ReadOnly,
    Code,
    RelocatedConstants,
    Dynamic,
    Got,
    Writable,
    Zeroed,
    Unloaded,
    Symbols,
    Names,
    SectionNames,
}

/// A run of sections that is loaded with the same permissions.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Segment {
    ReadOnly,
    Code,
    ReadOnlyOnceRelocated,
    Writable,
}

impl Rank {
    fn segment(self) -> Option<Segment> {
        match self {
            _ if self <= Self::ReadOnly => Some(Segment::ReadOnly),
            Self::Code => Some(Segment::Code),
            _ if self <= Self::Got => Some(Segment::ReadOnlyOnceRelocated),
            _ if self <= Self::Zeroed => Some(Segment::Writable),
            _ => None,
        }
    }
}

/// A section of the output.
pub(super) struct Part<'a> {
    rank: Rank,
    name: &'a str,
    pub(super) header: SectionHeader,
    pub(super) bytes: Vec<u8>,
}

impl<'a> Part<'a> {
    /// A section that takes `size` bytes once it is filled.
    pub(super) fn new(rank: Rank, name: &'a str, header: SectionHeader, size: u64) -> Self {
        Self { rank, name, header: SectionHeader { sh_size: size, ..header }, bytes: Vec::new() }
    }

    pub(super) fn plain(rank: Rank, name: &'a str, align: u64, size: u64) -> Self {
        let sh_type = match rank {
            Rank::Note => elf::SHT_NOTE,
            Rank::Zeroed => elf::SHT_NOBITS,
            _ => elf::SHT_PROGBITS,
        };
        let sh_flags = match rank.segment() {
            None => elf::SectionFlags(0),
            Some(Segment::ReadOnly) => elf::SHF_ALLOC,
            Some(Segment::Code) => elf::SHF_ALLOC | elf::SHF_EXECINSTR,
            Some(_) => elf::SHF_ALLOC | elf::SHF_WRITE,
        };
        Self::new(rank, name, SectionHeader { sh_type, sh_flags, sh_addralign: align, ..Default::default() }, size)
    }

    fn file_size(&self) -> u64 {
        if self.rank == Rank::Zeroed { 0 } else { self.header.sh_size }
    }
}

/// The output under construction.
pub(super) struct Layout<'a> {
    pub(super) unit: &'a Unit,
    pub(super) encoder: Encoder<LE>,
    parts: Vec<Part<'a>>,
    /// For each section of the unit, its part and its offset there.
    homes: Vec<Location>,
}

impl Unit {
    pub(crate) fn link(&self) -> Result<Linked, Error> {
        let encoder = Encoder::new(LE, true, MACHINE);
        let dynamic = Dynamic::plan(self);
        let mut layout = Layout::new(self, encoder, dynamic.parts(encoder))?;
        let segment_count = layout.segments().len();
        layout.place(encoder.file_header_size() + segment_count as u64 * encoder.program_header_size());
        let unresolved = layout.relocate(&dynamic);
        dynamic.fill(&mut layout);
        Ok(Linked { bytes: layout.write()?, unresolved })
    }
}

/// The rank and the name of the output section that takes in a section.
fn destination(name: &str, kind: SectionKind) -> (Rank, &str) {
    let is_in = |family: &&str| name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let name = [".text", ".rodata", ".data.rel.ro", ".data", ".bss"].into_iter().find(is_in).unwrap_or(name);
    let rank = match kind {
        SectionKind::Note => Rank::Note,
        SectionKind::ReadOnly => Rank::ReadOnly,
        SectionKind::Code => Rank::Code,
        SectionKind::Writable if name == ".data.rel.ro" => Rank::RelocatedConstants,
        SectionKind::Writable => Rank::Writable,
        SectionKind::Zeroed => Rank::Zeroed,
        SectionKind::Unloaded => Rank::Unloaded,
    };
    (rank, name)
}

/// Appends `name` to a string table, and returns its offset.
pub(super) fn add_name(table: &mut Vec<u8>, name: &str) -> u32 {
    let offset = table.len() as u32;
    table.extend(name.bytes().chain([0]));
    offset
}

impl<'a> Layout<'a> {
    fn new(unit: &'a Unit, encoder: Encoder<LE>, mut parts: Vec<Part<'a>>) -> Result<Self, Error> {
        let too_large = || Error::Unsupported(format!("an object of over {} MiB or 1000 sections", MAX_BYTES >> 20));
        parts.extend([
            Part::new(Rank::Symbols, ".symtab", encoder.symtab_section_header(0, 0), 0),
            Part::new(Rank::Names, ".strtab", encoder.strtab_section_header(), 0),
            Part::new(Rank::SectionNames, ".shstrtab", encoder.strtab_section_header(), 0),
        ]);
        let find = |parts: &[Part], key| parts.iter().position(|part| (part.rank, part.name) == key);
        for (rank, name) in unit.sections.iter().map(|section| destination(&section.name, section.kind)) {
            if find(&parts, (rank, name)).is_none() {
                parts.push(Part::plain(rank, name, 1, 0));
            }
            if parts.len() > 1000 {
                return Err(too_large());
            }
        }
        parts.sort_by_key(|part| part.rank);
        let (mut homes, mut total) = (Vec::with_capacity(unit.sections.len()), 0);
        for section in &unit.sections {
            total += section.align + section.size();
            if total > MAX_BYTES {
                return Err(too_large());
            }
            let index = find(&parts, destination(&section.name, section.kind)).expect("it was added above");
            let Part { header, bytes, .. } = &mut parts[index];
            bytes.resize(bytes.len().next_multiple_of(section.align as usize), 0);
            homes.push(Location { section: index, offset: bytes.len() as u64 });
            bytes.extend_from_slice(&section.bytes);
            header.sh_size = bytes.len() as u64;
            header.sh_addralign = header.sh_addralign.max(section.align);
        }
        Ok(Self { unit, encoder, parts, homes })
    }

    /// Gives the loaded parts addresses and offsets, from `start` on.
    fn place(&mut self, start: u64) {
        let (mut address, mut offset, mut current) = (start, start, Segment::ReadOnly);
        for part in &mut self.parts {
            let Some(segment) = part.rank.segment() else { break };
            if segment != current {
                // A fresh page, at the same place in it, so that the file needs no padding.
                (address, current) = (address.next_multiple_of(PAGE) + address % PAGE, segment);
            }
            let aligned = address.next_multiple_of(part.header.sh_addralign);
            offset += aligned - address;
            (part.header.sh_addr, part.header.sh_offset) = (aligned, offset);
            address = aligned + part.header.sh_size;
            offset += part.file_size();
        }
    }

    fn segments(&self) -> Vec<ProgramHeader> {
        let span = |p_type, p_flags, p_align, keep: &dyn Fn(Rank) -> bool| {
            let parts = || self.parts.iter().filter(|part| keep(part.rank));
            let (first, last) = (&parts().next()?.header, &parts().next_back()?.header);
            let stored = parts().rfind(|part| part.file_size() > 0);
            Some(ProgramHeader {
                p_type,
                p_flags,
                p_offset: first.sh_offset,
                p_vaddr: first.sh_addr,
                p_paddr: first.sh_addr,
                p_filesz: stored.map_or(0, |part| part.header.sh_offset + part.file_size() - first.sh_offset),
                p_memsz: last.sh_addr + last.sh_size - first.sh_addr,
                p_align,
            })
        };
        let load = |segment, flags| span(elf::PT_LOAD, flags, PAGE, &|rank| rank.segment() == Some(segment));
        let from_start = |p_type, p_flags, p_align, start, size| ProgramHeader {
            p_type,
            p_flags,
            p_offset: start,
            p_vaddr: start,
            p_paddr: start,
            p_filesz: size,
            p_memsz: size,
            p_align,
        };
        let writable = elf::PF_R | elf::PF_W;
        let rest = [
            // The first segment holds the headers too.
            load(Segment::ReadOnly, elf::PF_R)
                .map(|it| from_start(elf::PT_LOAD, elf::PF_R, PAGE, 0, it.p_vaddr + it.p_memsz)),
            load(Segment::Code, elf::PF_R | elf::PF_X),
            load(Segment::ReadOnlyOnceRelocated, writable),
            load(Segment::Writable, writable),
            span(elf::PT_DYNAMIC, writable, 8, &|rank| rank == Rank::Dynamic),
            span(elf::PT_GNU_RELRO, elf::PF_R, 1, &|rank| rank.segment() == Some(Segment::ReadOnlyOnceRelocated)),
            Some(from_start(elf::PT_GNU_STACK, writable, 0, 0, 0)),
            span(elf::PT_NOTE, elf::PF_R, 4, &|rank| rank == Rank::Note),
        ];
        let size = (1 + rest.iter().flatten().count() as u64) * self.encoder.program_header_size();
        let table = from_start(elf::PT_PHDR, elf::PF_R, 8, self.encoder.file_header_size(), size);
        [Some(table)].into_iter().chain(rest).flatten().collect()
    }

    /// The ELF index of the first part of this rank, or 0.
    pub(super) fn index(&self, rank: Rank) -> u32 {
        self.parts.iter().position(|part| part.rank == rank).map_or(0, |index| index as u32 + 1)
    }

    pub(super) fn part(&mut self, rank: Rank) -> Option<&mut Part<'a>> {
        self.parts.iter_mut().find(|part| part.rank == rank)
    }

    /// The address of the first part of this rank, or 0.
    pub(super) fn start(&self, rank: Rank) -> u64 {
        self.parts.iter().find(|part| part.rank == rank).map_or(0, |part| part.header.sh_addr)
    }

    pub(super) fn address(&self, at: Location) -> u64 {
        let home = self.homes[at.section];
        (self.parts[home.section].header.sh_addr + home.offset).wrapping_add(at.offset)
    }

    pub(super) fn value(&self, symbol: &Symbol) -> u64 {
        match symbol.definition {
            Definition::Undefined => 0,
            Definition::Absolute(value) => value,
            Definition::At(at) => self.address(at),
        }
    }

    /// Appends `symbol` to a symbol table, and its name to `names`.
    pub(super) fn write_symbol(&self, table: &mut Vec<u8>, names: &mut Vec<u8>, symbol: &Symbol) {
        let entry = Sym {
            section: symbol.location().map(|at| self.homes[at.section].section as u32 + 1),
            st_name: add_name(names, &symbol.name),
            st_info: elf::SymbolInfo::new(
                if symbol.is_exported() { symbol.binding } else { elf::STB_LOCAL },
                symbol.kind,
            ),
            st_other: symbol.visibility.into(),
            st_shndx: if symbol.definition == Definition::Undefined { elf::SHN_UNDEF } else { elf::SHN_ABS },
            st_value: self.value(symbol),
            st_size: symbol.size,
        };
        self.encoder.symbol(table, &entry);
    }

    fn relocate(&mut self, dynamic: &Dynamic) -> Vec<(usize, String)> {
        let mut unresolved = Vec::new();
        let unit = self.unit;
        for (index, relocation) in unit.relocations.iter().enumerate() {
            let (symbol, kind) = (&unit.symbols[relocation.symbol], relocation.kind);
            let is_loaded = unit.sections[relocation.at.section].kind != SectionKind::Unloaded;
            let to = match symbol.definition {
                _ if Dynamic::applies(unit, relocation) => continue,
                _ if kind.uses_got() => Ok(self.start(Rank::Got) + dynamic.got_offset(relocation.symbol)),
                Definition::Undefined => Err(format!("`{}` is not defined", symbol.name)),
                Definition::At(_) if kind.is_absolute() && is_loaded => {
                    Err("an address takes 64 bits and is known only once the object is loaded; use `@rel32@lo` and \
                         `@rel32@hi` after s_getpc_b64, or `.quad`"
                        .to_owned())
                }
                _ => Ok(self.value(symbol)),
            };
            let (place, home) = (self.address(relocation.at), self.homes[relocation.at.section]);
            let field = &mut self.parts[home.section].bytes[(home.offset + relocation.at.offset) as usize..];
            if let Err(cause) = to.and_then(|to| kind.apply(field, place, to.wrapping_add_signed(relocation.addend))) {
                unresolved.push((index, cause));
            }
        }
        unresolved
    }

    /// Fills the tables that only tools read.
    fn fill_names(&mut self) {
        let (mut table, mut names, mut section_names) = (Vec::new(), vec![0], vec![0]);
        self.encoder.null_symbol(&mut table);
        let named = || self.unit.symbols.iter().filter(|symbol| !symbol.name.is_empty());
        let locals = || named().filter(|symbol| !symbol.is_exported());
        for symbol in locals().chain(named().filter(|symbol| symbol.is_exported())) {
            self.write_symbol(&mut table, &mut names, symbol);
        }
        let header = self.encoder.symtab_section_header(self.index(Rank::Names), 1 + locals().count() as u32);
        if let Some(part) = self.part(Rank::Symbols) {
            part.header = header;
        }
        for part in &mut self.parts {
            part.header.sh_name = add_name(&mut section_names, part.name);
        }
        for (rank, bytes) in [(Rank::Symbols, table), (Rank::Names, names), (Rank::SectionNames, section_names)] {
            if let Some(part) = self.part(rank) {
                (part.header.sh_size, part.bytes) = (bytes.len() as u64, bytes);
            }
        }
    }

    fn write(mut self) -> Result<Vec<u8>, Error> {
        self.fill_names();
        let mut end = 0u64;
        for Part { rank, header, .. } in &mut self.parts {
            if rank.segment().is_none() {
                header.sh_offset = end.next_multiple_of(header.sh_addralign);
            }
            end = header.sh_offset + if *rank == Rank::Zeroed { 0 } else { header.sh_size };
        }
        let (encoder, segments) = (self.encoder, self.segments());
        let layout = FileHeaderLayout {
            e_phoff: encoder.file_header_size(),
            segment_num: segments.len() as u32,
            e_shoff: end.next_multiple_of(8),
            section_num: self.parts.len() as u32 + 1,
            shstrtab_index: self.index(Rank::SectionNames),
        };
        let size = layout.e_shoff + u64::from(layout.section_num) * encoder.section_header_size();
        let mut file = Vec::with_capacity(size as usize);
        let header = self.unit.header.encode()?;
        encoder.file_header(&mut file, &header, &layout).map_err(|error| Error::Unsupported(error.to_string()))?;
        for segment in &segments {
            encoder.program_header(&mut file, segment);
        }
        for part in self.parts.iter().filter(|part| part.rank != Rank::Zeroed) {
            debug_assert_eq!(part.bytes.len() as u64, part.header.sh_size, "{} was planned at another size", part.name);
            file.resize(part.header.sh_offset as usize, 0);
            file.extend_from_slice(&part.bytes);
        }
        file.resize(layout.e_shoff as usize, 0);
        encoder.null_section_header(&mut file, &layout);
        for part in &self.parts {
            encoder.section_header(&mut file, &part.header);
        }
        Ok(file)
    }
}
