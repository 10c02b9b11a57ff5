//! A shader's file: a 32-bit relocatable ELF, as LLVM writes it, with one more section.

use object::read::elf::{FileHeader as _, SectionHeader as _};
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, SectionHeader, Sym};
use object::{LittleEndian as LE, elf};

use super::text::parse_meta;
use super::{Config, Error, Meta, Processor, Shader, Stage};

const TEXT: &str = ".text";
const CONFIG: &str = ".AMDGPU.config";
const META: &str = ".opsmith.meta";
/// A shader's address is given in units of this many bytes.
const CODE_ALIGN: u64 = 256;

/// Whether `bytes` start as the file of a TeraScale shader does.
pub fn is_object(bytes: &[u8]) -> bool {
    crate::object::is_amd(bytes) && bytes[elf::ELFMAG.len()] == elf::ELFCLASS32.0
}

impl Shader {
    /// Its file.
    pub fn to_elf(&self) -> Vec<u8> {
        const CODE_SECTION: u32 = 1;
        const NAMES_SECTION: u32 = 5;
        let encoder = Encoder::new(LE, false, elf::EM_AMDGPU);
        let titles = [TEXT, CONFIG, META, ".symtab", ".strtab", &self.meta.entry];
        let mut names = vec![0];
        let offsets = titles.map(|title| {
            names.extend(title.bytes().chain([0]));
            (names.len() - title.len() - 1) as u32
        });
        let mut symbols = Vec::new();
        encoder.null_symbol(&mut symbols);
        let entry = Sym {
            section: Some(CODE_SECTION),
            st_name: offsets[titles.len() - 1],
            st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_FUNC),
            st_other: elf::STV_DEFAULT.into(),
            st_shndx: elf::SHN_UNDEF,
            st_value: 0,
            st_size: self.code.len() as u64,
        };
        encoder.symbol(&mut symbols, &entry);
        let config: Vec<_> =
            self.config.0.iter().flat_map(|&(offset, value)| [offset, value]).flat_map(u32::to_le_bytes).collect();
        let meta = self.meta.to_text().into_bytes();
        let plain = |sh_type, sh_addralign| SectionHeader { sh_type, sh_addralign, ..SectionHeader::default() };
        let sections = [
            (
                SectionHeader { sh_flags: elf::SHF_ALLOC | elf::SHF_EXECINSTR, ..plain(elf::SHT_PROGBITS, CODE_ALIGN) },
                &self.code,
            ),
            (plain(elf::SHT_PROGBITS, 4), &config),
            (plain(elf::SHT_PROGBITS, 1), &meta),
            (encoder.symtab_section_header(NAMES_SECTION, 1), &symbols),
            (plain(elf::SHT_STRTAB, 1), &names),
        ];

        let mut file = vec![0; encoder.file_header_size() as usize];
        let mut headers = Vec::new();
        for ((header, bytes), sh_name) in sections.into_iter().zip(offsets) {
            file.resize(file.len().next_multiple_of(header.sh_addralign as usize), 0);
            headers.push(SectionHeader {
                sh_name,
                sh_offset: file.len() as u64,
                sh_size: bytes.len() as u64,
                ..header
            });
            file.extend(bytes);
        }
        file.resize(file.len().next_multiple_of(4), 0);
        let layout = FileHeaderLayout {
            e_phoff: 0,
            segment_num: 0,
            e_shoff: file.len() as u64,
            section_num: headers.len() as u32 + 1,
            shstrtab_index: NAMES_SECTION,
        };
        encoder.null_section_header(&mut file, &layout);
        headers.iter().for_each(|header| encoder.section_header(&mut file, header));
        let header = FileHeader {
            os_abi: elf::ELFOSABI_NONE,
            abi_version: 0,
            e_type: elf::ET_REL,
            e_machine: elf::EM_AMDGPU,
            e_entry: 0,
            e_flags: elf::FileFlags(self.processor.elf_machine()),
        };
        let mut start = Vec::new();
        encoder.file_header(&mut start, &header, &layout).expect("a few sections fit in a header");
        file[..start.len()].copy_from_slice(&start);
        file
    }

    /// Reads a file of ours or of LLVM's. The latter has no bindings, and its registers tell its stage.
    pub fn from_elf(bytes: &[u8]) -> Result<Self, Error> {
        if !is_object(bytes) {
            return Err(Error::new("this is not the ELF file of a TeraScale shader"));
        }
        let damaged = |error: object::Error| Error::new(format!("the ELF file is damaged: {error}"));
        let header = elf::FileHeader32::<LE>::parse(bytes).map_err(damaged)?;
        let table = header.endian().and_then(|endian| header.sections(endian, bytes)).map_err(damaged)?;
        let machine = header.e_flags(LE).0;
        let processor = Processor::all().find(|processor| processor.elf_machine() == machine);
        let processor =
            processor.ok_or_else(|| Error::new(format!("no TeraScale processor has the ELF flags {machine:#x}")))?;
        let optional = |name: &str| {
            table
                .section_by_name(LE, name.as_bytes())
                .map(|(_, section)| section.data(LE, bytes).map_err(damaged))
                .transpose()
        };
        let required =
            |name: &str| optional(name)?.ok_or_else(|| Error::new(format!("the file has no section {name}")));

        let symbols = table.symbols(LE, bytes, elf::SHT_SYMTAB).map_err(damaged)?;
        let functions: Vec<_> = symbols.iter().filter(|symbol| symbol.st_type() == elf::STT_FUNC).collect();
        if functions.len() > 1 {
            return Err(Error::new(format!("the file has {} shaders; compile each into its own", functions.len())));
        } else if table.iter().any(|section| [elf::SHT_REL, elf::SHT_RELA].contains(&section.sh_type(LE))) {
            return Err(Error::new("the file has relocations, which are not supported"));
        }
        let (pairs, rest) = required(CONFIG)?.as_chunks();
        if !rest.is_empty() {
            return Err(Error::new(format!("{CONFIG} is not pairs of 32-bit words")));
        }
        let config = Config(
            pairs.iter().map(|&pair| u64::from_le_bytes(pair)).map(|pair| (pair as u32, (pair >> 32) as u32)).collect(),
        );
        let meta = match optional(META)? {
            Some(text) => {
                parse_meta(&String::from_utf8_lossy(text)).map_err(|error| Error::new(format!("{META}:{error}")))?
            }
            None => {
                let stage =
                    Stage::ALL.into_iter().find(|stage| config.get(processor, stage.settings()[0], 0).is_some());
                let name =
                    functions.first().map(|symbol| symbols.symbol_name(LE, symbol)).transpose().map_err(damaged)?;
                let stage = stage.ok_or_else(|| Error::new("it is no vertex, fragment or compute shader"))?;
                Meta::new(stage, String::from_utf8_lossy(name.unwrap_or(b"main")))
            }
        };
        Ok(Self::from_parts(processor, required(TEXT)?.to_vec(), config, meta))
    }
}
