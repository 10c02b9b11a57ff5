//! Reads an ELF file, linked or not, into a unit. Every location in the result lies within its section.

use object::read::elf::{
    FileHeader as _, Rel as _, Rela as _, SectionHeader as _, SectionTable, Sym as _, SymbolTable,
};
use object::{LittleEndian as LE, SectionIndex, SymbolIndex, elf};
use rustc_hash::FxHashMap;

use super::unit::{Definition, Location, MAX_ALIGN, MAX_BYTES, Relocation, RelocationKind, Section, Symbol, Unit};
use super::{Error, Header, SectionKind, is_amd};

type Elf = elf::FileHeader64<LE>;

pub(super) fn file_header(bytes: &[u8]) -> Result<&Elf, Error> {
    if !is_amd(bytes) {
        return Err(Error::NotACodeObject);
    }
    if bytes[elf::ELFMAG.len()] == elf::ELFCLASS32.0 {
        return Err(Error::Unsupported("a 32-bit (TeraScale) object".into()));
    }
    let header = Elf::parse(bytes)?;
    header.endian()?;
    Ok(header)
}

impl Unit {
    /// The unit, and whether the file was linked. The relocations of a linked file are those left to the loader.
    pub(crate) fn parse(bytes: &[u8]) -> Result<(Self, bool), Error> {
        let header = file_header(bytes)?;
        let is_linked = match header.e_type(LE) {
            elf::ET_REL => false,
            elf::ET_DYN | elf::ET_EXEC => true,
            other => return Err(Error::Unsupported(format!("the ELF file type {}", other.0))),
        };
        let table = header.sections(LE, bytes)?;
        if table.is_empty() {
            return Err(Error::Unsupported("a code object without section headers".into()));
        }
        let unit = Self::new(Header::decode(header)?);
        let mut parser =
            Parser { bytes, table, is_linked, unit, kept: Vec::new(), taken: FxHashMap::default(), room: MAX_BYTES };
        parser.sections()?;
        parser.symbols()?;
        parser.relocations()?;
        Ok((parser.unit, is_linked))
    }
}

struct Parser<'a> {
    bytes: &'a [u8],
    table: SectionTable<'a, Elf>,
    is_linked: bool,
    unit: Unit,
    /// For each section of the file, its index in the unit.
    kept: Vec<Option<usize>>,
    /// The symbols that are in the unit. A linked file has the exported ones in two tables.
    taken: FxHashMap<(&'a [u8], u16, u64), usize>,
    /// How many more bytes may be copied: sections and names can overlap in the file, and so multiply.
    room: u64,
}

impl<'a> Parser<'a> {
    fn spend(&mut self, bytes: u64) -> Result<(), Error> {
        let too_large = || Error::Unsupported(format!("an object of over {} MiB", MAX_BYTES >> 20));
        self.room = self.room.checked_sub(bytes).ok_or_else(too_large)?;
        Ok(())
    }

    fn name(&mut self, bytes: &[u8]) -> Result<String, Error> {
        self.spend(bytes.len() as u64)?;
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }

    fn sections(&mut self) -> Result<(), Error> {
        for header in self.table.iter() {
            let has = |flag: elf::SectionFlags| header.sh_flags(LE).0 & flag.0 != 0;
            let kind = match header.sh_type(LE) {
                elf::SHT_NOTE => Some(SectionKind::Note),
                _ if !has(elf::SHF_ALLOC) => None,
                elf::SHT_NOBITS => Some(SectionKind::Zeroed),
                elf::SHT_PROGBITS if has(elf::SHF_EXECINSTR) => Some(SectionKind::Code),
                elf::SHT_PROGBITS | elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY if has(elf::SHF_WRITE) => {
                    Some(SectionKind::Writable)
                }
                elf::SHT_PROGBITS => Some(SectionKind::ReadOnly),
                _ => None,
            };
            let name = self.table.section_name(LE, header)?;
            let kind = kind.filter(|_| name != b".relro_padding");
            self.kept.push(kind.map(|_| self.unit.sections.len()));
            let Some(kind) = kind else { continue };
            let (name, size, align) = (self.name(name)?, header.sh_size(LE), header.sh_addralign(LE).max(1));
            let address = if self.is_linked { header.sh_addr(LE) } else { 0 };
            if !align.is_power_of_two() || align > MAX_ALIGN || address > MAX_BYTES {
                return Err(Error::Damaged(format!("section `{name}` has address {address:#x} and alignment {align}")));
            }
            self.spend(size)?;
            let bytes = match kind {
                SectionKind::Zeroed => vec![0; size as usize],
                _ => header.data(LE, self.bytes)?.to_vec(),
            };
            self.unit.sections.push(Section { name, kind, align, address, bytes });
        }
        Ok(())
    }

    fn symbols(&mut self) -> Result<(), Error> {
        for kind in [elf::SHT_SYMTAB, elf::SHT_DYNSYM] {
            let table = self.table.symbols(LE, self.bytes, kind)?;
            for (index, symbol) in table.enumerate().skip(1) {
                if !matches!(symbol.st_type(), elf::STT_FILE | elf::STT_SECTION) {
                    self.symbol(&table, index)?;
                }
            }
        }
        Ok(())
    }

    /// The unit's index of a symbol, unless it is in a section that was left out.
    fn symbol(&mut self, table: &SymbolTable<'a, Elf>, index: SymbolIndex) -> Result<Option<usize>, Error> {
        let symbol = table.symbol(index)?;
        let name = if symbol.st_type() == elf::STT_SECTION { &[] } else { table.symbol_name(LE, symbol)? };
        let (shndx, value) = (symbol.st_shndx(LE), symbol.st_value(LE));
        if let Some(&index) = self.taken.get(&(name, shndx.0, value)) {
            return Ok(Some(index));
        }
        let text = self.name(name)?;
        let definition = match table.symbol_section(LE, symbol, index)? {
            None if shndx == elf::SHN_ABS => Definition::Absolute(value),
            None => Definition::Undefined,
            Some(SectionIndex(section)) => {
                let Some(&Some(section)) = self.kept.get(section) else { return Ok(None) };
                let offset = value.wrapping_sub(self.unit.sections[section].address);
                if offset > self.unit.sections[section].size() {
                    return Err(Error::Damaged(format!("the symbol `{text}` lies outside its section")));
                }
                Definition::At(Location { section, offset })
            }
        };
        let index = self.unit.add_symbol(Symbol {
            name: text,
            definition,
            size: symbol.st_size(LE),
            kind: if name.is_empty() { elf::STT_NOTYPE } else { symbol.st_type() },
            binding: if name.is_empty() { elf::STB_LOCAL } else { symbol.st_bind() },
            visibility: symbol.st_visibility(),
        });
        self.taken.insert((name, shndx.0, value), index);
        Ok(Some(index))
    }

    fn relocations(&mut self) -> Result<(), Error> {
        for header in self.table.iter() {
            let (entries, link): (Vec<_>, _) = if let Some((entries, link)) = header.rela(LE, self.bytes)? {
                let entry = |it: &elf::Rela64<LE>| {
                    (it.r_offset(LE), it.r_type(LE, false).0, it.r_sym(LE, false), Some(it.r_addend(LE)))
                };
                (entries.iter().map(entry).collect(), link)
            } else if let Some((entries, link)) = header.rel(LE, self.bytes)? {
                (entries.iter().map(|it| (it.r_offset(LE), it.r_type(LE).0, it.r_sym(LE), None)).collect(), link)
            } else {
                continue;
            };
            self.spend(header.sh_size(LE))?;
            let patched = self.kept.get(header.sh_info(LE) as usize).copied().flatten();
            let is_dynamic = header.sh_flags(LE).0 & elf::SHF_ALLOC.0 != 0;
            if if self.is_linked { !is_dynamic } else { patched.is_none() } {
                continue;
            }
            let table = self.table.symbol_table_by_index(LE, self.bytes, link)?;
            for (offset, number, symbol, addend) in entries.into_iter().filter(|&(_, number, ..)| number != 0) {
                let at = if self.is_linked {
                    self.unit.locate(offset)
                } else {
                    patched.map(|section| Location { section, offset })
                };
                let relocation = self.relocation(&table, at, number, symbol, addend)?;
                let stray =
                    || Error::Damaged(format!("the relocation at {offset:#x} refers to nothing that is loaded"));
                self.unit.relocations.push(relocation.ok_or_else(stray)?);
            }
        }
        Ok(())
    }

    fn relocation(
        &mut self,
        table: &SymbolTable<'a, Elf>,
        at: Option<Location>,
        number: u32,
        symbol: u32,
        addend: Option<i64>,
    ) -> Result<Option<Relocation>, Error> {
        let is_relative = number == RelocationKind::RELATIVE;
        let kind = RelocationKind::ALL.into_iter().map(|(kind, _)| kind).find(|&kind| kind as u32 == number);
        let kind = kind.or(is_relative.then_some(RelocationKind::Abs64));
        let kind = kind.ok_or_else(|| Error::Unsupported(format!("the relocation type {number}")))?;
        let field = |at: Location| self.unit.sections[at.section].bytes.get(at.offset as usize..)?.get(..kind.size());
        let Some((at, field)) = at.and_then(|at| Some((at, field(at)?))) else { return Ok(None) };
        // Without an addend of its own, a relocation has it in the field.
        let stored = field
            .iter()
            .rev()
            .fold(i64::from(field[field.len() - 1] as i8) >> 8, |sum, &byte| sum << 8 | i64::from(byte));
        let addend = addend.unwrap_or(if kind == RelocationKind::Branch { 0 } else { stored });
        let (symbol, addend) = if is_relative {
            let to = self.unit.locate(addend as u64);
            (to.map(|to| self.unit.add_symbol(Symbol::local("", Definition::At(to)))), 0)
        } else if symbol == 0 {
            (Some(self.unit.add_symbol(Symbol::local("", Definition::Absolute(0)))), addend)
        } else {
            (self.symbol(table, SymbolIndex(symbol as usize))?, addend)
        };
        Ok(symbol.map(|symbol| Relocation { at, kind, symbol, addend }))
    }
}
