//! The disassembler. What it prints assembles again to the same code: whatever would not is printed as data.
//!
//! Code is printed first, which finds the places that need labels, and the labels are then put between its lines.

mod code;
mod data;
mod names;

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::asm::{WAVE_SYMBOL, yaml};
use crate::object::pal::Pipeline;
use crate::object::unit::{Definition, Location, Relocation, RelocationKind, Section, Symbol, Unit};
use crate::object::{Descriptor, Error, Field, Header, Metadata, Os, SectionKind, Settings};
use crate::syntax::Text;
use crate::{Target, WaveSize};
use names::{Names, quoted};

/// Appends to text, which cannot fail.
macro_rules! put {
    ($text:expr, $($format:tt)*) => {{
        let _ = write!($text, $($format)*);
    }};
}
use put;

/// How to disassemble.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Options {
    /// Adds each instruction's address and words, as a comment.
    pub show_encoding: bool,
    /// The wave size of an object that has no kernel to say it.
    pub wave: Option<WaveSize>,
}

/// Prints a code object, linked or relocatable, with its labels, descriptors, data and metadata.
pub fn disassemble(bytes: &[u8], options: &Options) -> Result<String, Error> {
    disassemble_with_comments(bytes, options, [])
}

/// Like [`disassemble`], with a comment before some instructions. Each is given as a symbol, an offset from it and a text.
pub fn disassemble_with_comments<'a>(
    bytes: &[u8],
    options: &Options,
    comments: impl IntoIterator<Item = (&'a str, usize, &'a str)>,
) -> Result<String, Error> {
    let (mut unit, is_linked) = Unit::parse(bytes)?;
    if let Some(wave) = options.wave {
        unit.header.target =
            unit.header.target.with_wave(wave).map_err(|error| Error::Unsupported(error.to_string()))?;
    }
    if is_linked {
        recover_entry_relocations(&mut unit);
    }
    let starts: BTreeMap<_, _> =
        unit.symbols.iter().filter_map(|it| Some((it.name.as_str(), it.location()?))).collect();
    let place = |(symbol, offset, text)| Some((starts.get(symbol)?.plus(offset as u64), text));
    let comments = comments.into_iter().filter_map(place).collect();
    Ok(Printer { comments, ..Printer::new(&unit, is_linked, options) }.object())
}

/// Prints bare instructions, with labels where they branch to.
///
/// ```
/// let text = opsmith_isa::dis::disassemble_raw(&[0xff, 0xff, 0xa0, 0xbf], "gfx1100".parse()?, &Default::default());
/// assert_eq!(text, ".L0:\n\ts_branch .L0\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn disassemble_raw(code: &[u8], target: Target, options: &Options) -> String {
    let mut unit = Unit::new(Header::hsa(target));
    unit.sections.push(Section { bytes: code.to_vec(), ..Section::new(".text", SectionKind::Code, 4) });
    let mut printer = Printer::new(&unit, false, options);
    let mut text = Text::default();
    let listing = printer.list(&mut text, 0);
    printer.insert_labels(&mut text, &[listing]);
    text.into_string()
}

/// Linking left only a distance in each descriptor. This names its end again.
fn recover_entry_relocations(unit: &mut Unit) {
    let descriptors: Vec<_> =
        unit.symbols.iter().filter(|it| it.described_kernel().is_some()).filter_map(Symbol::location).collect();
    for at in descriptors {
        let Some(descriptor) = unit.descriptor_at(at) else { continue };
        let Some(entry) = unit.locate(unit.address(at).wrapping_add_signed(descriptor.entry_offset())) else {
            continue;
        };
        let symbol = unit.add_symbol(Symbol::local("", Definition::At(entry)));
        let (at, addend) = (at.plus(Descriptor::ENTRY_AT as u64), Descriptor::ENTRY_AT as i64);
        unit.relocations.push(Relocation { at, kind: RelocationKind::Rel64, symbol, addend });
    }
}

/// A descriptor that an `.amdhsa_kernel` block gives back exactly.
struct Block {
    kernel: usize,
    settings: Settings,
}

struct Printer<'a> {
    unit: &'a Unit,
    is_linked: bool,
    options: &'a Options,
    names: Names<'a>,
    relocations: BTreeMap<Location, Relocation>,
    blocks: BTreeMap<Location, Block>,
    comments: BTreeMap<Location, &'a str>,
    /// The wave size of each kernel, by its entry.
    entries: BTreeMap<Location, WaveSize>,
    /// The target, with the wave size of the code that was printed last.
    target: Target,
    recent: code::Recent,
}

impl<'a> Printer<'a> {
    fn new(unit: &'a Unit, is_linked: bool, options: &'a Options) -> Self {
        let relocations = unit.relocations.iter().map(|&relocation| (relocation.at, relocation)).collect();
        let (names, target) = (Names::new(unit, is_linked), unit.header.target);
        let mut printer = Self {
            unit,
            is_linked,
            options,
            names,
            relocations,
            blocks: BTreeMap::new(),
            comments: BTreeMap::new(),
            entries: BTreeMap::new(),
            target,
            recent: code::Recent::new(),
        };
        for symbol in 0..unit.symbols.len() {
            printer.note_kernel(symbol);
        }
        for shader in Pipeline::read(unit).into_iter().flatten().flat_map(|pipeline| pipeline.shaders) {
            let entry = unit.symbols.iter().find(|symbol| symbol.name == shader.kernel.name).and_then(Symbol::location);
            printer.entries.extend(entry.map(|entry| (entry, shader.kernel.target.wave)));
        }
        if let Some((_, &wave)) = printer.entries.first_key_value() {
            printer.target = target.with_wave(wave).unwrap_or(target);
        }
        printer
    }

    fn note_kernel(&mut self, symbol: usize) -> Option<()> {
        let unit = self.unit;
        let (name, at) = (unit.symbols[symbol].described_kernel()?, unit.symbols[symbol].location()?);
        let descriptor = unit.descriptor_at(at)?;
        let mut within = self.relocations.range(at..at.plus(Descriptor::SIZE as u64)).map(|(_, relocation)| relocation);
        let pointer = within
            .next()
            .filter(|it| it.kind == RelocationKind::Rel64 && it.at == at.plus(Descriptor::ENTRY_AT as u64))?;
        let entry = unit.symbols[pointer.symbol]
            .location()?
            .plus((pointer.addend as u64).wrapping_sub(Descriptor::ENTRY_AT as u64));
        self.entries.insert(entry, descriptor.target().wave);
        let kernel = self.names.symbols_at(entry).iter().copied().find(|&other| unit.symbols[other].name == name)?;
        let is_plain = within.next().is_none()
            && at.offset % Descriptor::SIZE as u64 == 0
            && unit.sections[entry.section].kind == SectionKind::Code
            && unit.sections[at.section].kind != SectionKind::Zeroed
            && self.names.symbols_at(at).contains(&symbol);
        let settings = descriptor.settings().filter(|_| is_plain)?;
        self.blocks.insert(at, Block { kernel, settings });
        self.names.describe(kernel, symbol);
        Some(())
    }

    fn object(mut self) -> String {
        let (unit, mut text) = (self.unit, Text::default());
        put!(text, "\t.amdgcn_target \"{}\"\n", unit.header.triple());
        if unit.header.os == Os::Hsa {
            put!(text, "\t.amdhsa_code_object_version {}\n", unit.header.version.max(4));
        }
        let usual = Target::new(self.target.processor).wave;
        if self.target.wave != usual || self.entries.values().any(|&wave| wave != usual) {
            put!(text, "\t.set {WAVE_SYMBOL}, {}\n", self.target.wave.lanes());
        }
        // The linker makes the global offset table anew, with its slots in the order in which symbols are first named.
        let got = unit.sections.iter().position(|section| self.is_linked && section.name == ".got");
        let slots = self.relocations.values().filter(|relocation| Some(relocation.at.section) == got);
        let mut unlinked: Vec<_> =
            unit.relocations.iter().filter(|it| it.kind.uses_got()).map(|it| it.symbol).collect();
        unlinked.sort_unstable();
        self.names.declare_ahead(&mut text, slots.map(|relocation| relocation.symbol).chain(unlinked));
        for relocation in &unit.relocations {
            self.names.reference(relocation);
        }
        let of_kind =
            |kind| (0..unit.sections.len()).filter(move |&it| unit.sections[it].kind == kind && Some(it) != got);
        let mut listings = Vec::new();
        for section in of_kind(SectionKind::Code) {
            start_section(&mut text, &unit.sections[section]);
            listings.push(self.list(&mut text, section));
        }
        self.insert_labels(&mut text, &listings);
        for section in [SectionKind::ReadOnly, SectionKind::Writable, SectionKind::Zeroed, SectionKind::Note]
            .into_iter()
            .flat_map(of_kind)
        {
            if !self.metadata(&mut text, section) {
                start_section(&mut text, &unit.sections[section]);
                self.data_section(&mut text, section);
            }
        }
        text.into_string()
    }

    /// Prints a section as YAML, if it holds nothing but metadata that reads back.
    fn metadata(&self, text: &mut Text, index: usize) -> bool {
        let section = &self.unit.sections[index];
        let notes: Vec<_> = section.metadata_notes().collect();
        let is_whole = notes.iter().map(|note| Section::metadata(note).size()).sum::<u64>() == section.size();
        let directive = if self.unit.header.os == Os::Pal { "amdgpu_pal_metadata" } else { "amdgpu_metadata" };
        let is_known = |note: &[u8]| {
            self.unit.header.os == Os::Pal || Metadata::decode(note).is_ok_and(|it| it.unknown_argument().is_none())
        };
        let documents: Option<Vec<_>> =
            notes.iter().map(|note| yaml::from_message_pack(note).filter(|_| is_known(note))).collect();
        let Some(documents) = documents.filter(|it| is_whole && !it.is_empty() && !self.names.has_any_in(index)) else {
            return false;
        };
        for document in documents {
            put!(text, "\n\t.{directive}\n{document}\t.end_{directive}\n");
        }
        true
    }

    fn block(&self, text: &mut Text, block: &Block) {
        put!(text, "\t.amdhsa_kernel {}\n", quoted(&self.unit.symbols[block.kernel].name));
        for (field, value) in Field::all().filter_map(|field| Some((field, block.settings.get(field)?))) {
            put!(text, "\t\t.amdhsa_{} {value}\n", field.name());
        }
        text.push_str("\t.end_amdhsa_kernel\n");
    }
}

fn start_section(text: &mut Text, section: &Section) {
    let flags = match section.kind {
        SectionKind::Code => "\"ax\",@progbits",
        SectionKind::Writable => "\"aw\",@progbits",
        SectionKind::Zeroed => "\"aw\",@nobits",
        SectionKind::Note => "\"a\",@note",
        _ => "\"a\",@progbits",
    };
    match (section.name.as_str(), section.kind) {
        (".text", SectionKind::Code) => text.push_str("\n\t.text\n"),
        ("", _) => put!(text, "\n\t.section .unnamed,{flags}\n"),
        (name, _) => put!(text, "\n\t.section {},{flags}\n", quoted(name)),
    }
    if section.align > 1 {
        put!(text, "\t.p2align {}\n", section.align.ilog2());
    }
}
