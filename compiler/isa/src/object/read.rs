//! A code object as a loader sees it.

use object::read::elf::{FileHeader as _, ProgramHeader as _};
use object::{LittleEndian as LE, elf};
use rustc_hash::FxHashMap;

use super::parse::file_header;
use super::unit::{Definition, MAX_BYTES, Unit};
use super::{Descriptor, Error, Field, KernelMetadata, Metadata, Os, SectionKind};
use crate::Target;
use crate::occupancy::Resources;

/// A loaded code object. Addresses are offsets into its [image](Self::image).
#[derive(Debug, Clone)]
pub struct CodeObject {
    pub(crate) unit: Unit,
    /// False for a relocatable object, which was linked on the way in.
    pub(crate) was_linked: bool,
    image: Vec<u8>,
    sections: Vec<Section>,
    kernels: Vec<LoadedKernel>,
    metadata: Option<Metadata>,
}

/// A part of the image.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section {
    /// Its name, such as `.text`.
    pub name: String,
    /// Where it starts.
    pub address: u64,
    /// Its size in bytes.
    pub size: u64,
    /// What it holds.
    pub kind: SectionKind,
}

/// A kernel of a [`CodeObject`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LoadedKernel {
    /// The name in its metadata, or else that of its descriptor without `.kd`.
    pub name: String,
    /// The object's target, with this kernel's wave size.
    pub target: Target,
    /// The address of its first instruction, which is in a code section.
    pub entry: u64,
    /// The size of its symbol, or else the distance to the next function or the end of the section.
    pub code_bytes: u64,
    /// The address of its descriptor.
    pub descriptor_address: u64,
    /// Its descriptor.
    pub descriptor: Descriptor,
    /// Its entry in the metadata. Hand-written code may lack one.
    pub metadata: Option<KernelMetadata>,
}

impl LoadedKernel {
    /// The only workgroup size that it may be launched with.
    pub fn group_size(&self) -> Option<[u32; 3]> {
        self.metadata.as_ref()?.reqd_workgroup_size.filter(|&size| size != [0; 3])
    }

    /// What it takes of a compute unit, with its largest workgroup: one wave, if the metadata does not say.
    pub fn resources(&self) -> Resources {
        let most = self.metadata.as_ref().map_or(self.target.wave.lanes(), |metadata| metadata.max_flat_workgroup_size);
        Resources {
            vgprs: self.descriptor.vgprs(),
            sgprs: self.descriptor.sgprs(),
            lds_bytes: self.descriptor.get(Field::GroupSegmentFixedSize),
            group_size: self.group_size().map_or(most, |size| size.into_iter().fold(1, u32::saturating_mul)),
            wgp_mode: self.descriptor.get(Field::WorkgroupProcessorMode) == 1,
        }
    }
}

impl CodeObject {
    /// Reads a code object of version 3 to 6. A relocatable one is linked first, and its references to what it does
    /// not define stay 0.
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let (unit, is_linked) = Unit::parse(bytes)?;
        if !is_linked {
            return Ok(Self { was_linked: false, ..Self::read(&unit.link()?.bytes)? });
        }
        let image = image(bytes)?;
        let mut sections = Vec::new();
        for section in &unit.sections {
            let (name, address, size, kind) = (section.name.clone(), section.address, section.size(), section.kind);
            if kind != SectionKind::Note
                && size > 0
                && image.get(address as usize..(address + size) as usize) != Some(&section.bytes)
            {
                return Err(Error::Damaged(format!("no segment loads the section `{name}`")));
            }
            sections.push(Section { name, address, size, kind });
        }
        let metadata = metadata(&unit)?;
        let kernels = kernels(&unit, metadata.as_ref())?;
        Ok(Self { unit, was_linked: true, image, sections, kernels, metadata })
    }

    /// The target, with the wave size of the first kernel.
    pub fn target(&self) -> Target {
        self.kernels.first().map_or(self.unit.header.target, |kernel| kernel.target)
    }

    /// The version of the code object, if it is for the HSA runtime.
    pub fn version(&self) -> Option<u8> {
        (self.unit.header.os == Os::Hsa).then_some(self.unit.header.version)
    }

    /// The segments at their addresses, from 0, before any relocation.
    pub fn image(&self) -> &[u8] {
        &self.image
    }

    /// The image as it is once loaded at `base`. Symbols that the object does not define are 0.
    pub fn load(&self, base: u64) -> Vec<u8> {
        let mut image = self.image.clone();
        for relocation in self.unit.relocations.iter().filter(|relocation| relocation.kind.is_absolute()) {
            let value = match self.unit.symbols[relocation.symbol].definition {
                Definition::Undefined => 0,
                Definition::Absolute(value) => value,
                Definition::At(at) => base.wrapping_add(self.unit.address(at)),
            };
            let at = self.unit.address(relocation.at) as usize;
            if let Some(field) = image.get_mut(at..at + relocation.kind.size()) {
                let applied = relocation.kind.apply(field, 0, value.wrapping_add_signed(relocation.addend));
                applied.expect("only branches can be out of reach");
            }
        }
        image
    }

    /// The parts of the image.
    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    /// The kernels, in the order of their code.
    pub fn kernels(&self) -> &[LoadedKernel] {
        &self.kernels
    }

    /// The kernel of this name.
    pub fn kernel(&self, name: &str) -> Option<&LoadedKernel> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }

    /// The metadata, with the kernels of every note.
    pub fn metadata(&self) -> Option<&Metadata> {
        self.metadata.as_ref()
    }
}

fn image(bytes: &[u8]) -> Result<Vec<u8>, Error> {
    let mut image = Vec::new();
    for segment in file_header(bytes)?.program_headers(LE, bytes)?.iter().filter(|it| it.p_type(LE) == elf::PT_LOAD) {
        let (start, size) = (segment.p_vaddr(LE), segment.p_memsz(LE));
        let damaged = |fault: &str| Error::Damaged(format!("the segment at {start:#x} {fault}"));
        let data = segment.data(LE, bytes).map_err(|()| damaged("reaches past the end of the file"))?;
        if start.saturating_add(size) > MAX_BYTES || data.len() as u64 > size {
            return Err(damaged("has an impossible size"));
        }
        if start < image.len() as u64 {
            return Err(damaged("overlaps the one before it"));
        }
        image.resize(start as usize, 0);
        image.extend_from_slice(data);
        image.resize((start + size) as usize, 0);
    }
    Ok(image)
}

fn metadata(unit: &Unit) -> Result<Option<Metadata>, Error> {
    let mut merged: Option<Metadata> = None;
    for note in unit.sections.iter().flat_map(|section| section.metadata_notes()).filter(|_| unit.header.os == Os::Hsa)
    {
        let metadata = Metadata::decode(note).map_err(|error| Error::Damaged(format!("in the metadata: {error}")))?;
        match &mut merged {
            Some(merged) => merged.kernels.extend(metadata.kernels),
            None => merged = Some(metadata),
        }
    }
    Ok(merged)
}

fn kernels(unit: &Unit, metadata: Option<&Metadata>) -> Result<Vec<LoadedKernel>, Error> {
    let entries = metadata.iter().flat_map(|metadata| &metadata.kernels);
    let entries: FxHashMap<&str, _> = entries.map(|kernel| (kernel.symbol.as_str(), kernel)).collect();
    let functions = unit.symbols.iter().filter(|symbol| symbol.kind == elf::STT_FUNC || symbol.is_exported());
    let mut functions: Vec<_> = functions.filter_map(|symbol| Some((symbol.location()?, symbol.size))).collect();
    functions.sort_unstable();
    let mut kernels = Vec::new();
    for symbol in &unit.symbols {
        let metadata = entries.get(symbol.name.as_str()).copied();
        let name = metadata.map(|metadata| metadata.name.as_str()).or(symbol.described_kernel());
        let (Some(name), Some(at)) = (name, symbol.location()) else { continue };
        let fault = |cause: &str| Error::Kernel { name: name.to_owned(), cause: cause.to_owned() };
        let descriptor = unit.descriptor_at(at).ok_or_else(|| fault("its descriptor is cut short"))?;
        let entry = unit.address(at).wrapping_add_signed(descriptor.entry_offset());
        let start = unit.locate(entry).filter(|start| unit.sections[start.section].kind == SectionKind::Code);
        let start = start.ok_or_else(|| fault("its descriptor points outside the code"))?;
        let (before, after) = functions.split_at(functions.partition_point(|&(at, _)| at <= start));
        let room = unit.sections[start.section].size() - start.offset;
        let code_bytes = match (before.last(), after.first()) {
            (Some(&(at, size)), _) if at == start && size > 0 => size.min(room),
            (_, Some((next, _))) if next.section == start.section => next.offset - start.offset,
            _ => room,
        };
        let (name, target, metadata) = (name.to_owned(), descriptor.target(), metadata.cloned());
        kernels.push(LoadedKernel {
            name,
            target,
            entry,
            code_bytes,
            descriptor_address: unit.address(at),
            descriptor,
            metadata,
        });
    }
    kernels.sort_by_key(|kernel| kernel.entry);
    Ok(kernels)
}
