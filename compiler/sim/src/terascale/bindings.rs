//! What a driver does before a shader runs: it places the job's buffers, and fills the slots that the shader names.

use std::collections::BTreeMap;

use opsmith_isa::terascale::{Content, Descriptor, Shader, Slot};
use opsmith_job::{Dimension, Job, Outcome, Sampler};

use crate::error::{Result, fault};
use crate::job;
use crate::raster::VertexBuffer;
use crate::texture::{Format, Surface};
use crate::value::Bytes;

/// Buffers are spread evenly over so many bytes, so that an address names its buffer even when it is out of bounds.
const GLOBAL_BYTES: u64 = 1 << 31;
const BUFFER_ALIGNMENT: u64 = 256;
/// A dword for each lane of 256 waves in each of two shader engines.
const RETURN_BYTES: usize = 4 * 64 * 256 * 2;
/// Push constants are padded with zeros to what a constant buffer holds.
const CONSTANT_BUFFER_BYTES: usize = 1 << 16;

pub(super) struct Region {
    pub name: String,
    pub bytes: Bytes,
}

/// All memory but the shared one. The first regions are the job's arguments.
pub(super) struct Memory {
    pub regions: Vec<Region>,
    /// The address and the region of each buffer, in order.
    buffers: Vec<(u32, usize)>,
    /// The bytes between two buffers.
    gap: u64,
    /// What the user knows the job as.
    source: &'static str,
}

impl Memory {
    pub(super) fn new(job: &Job, source: &'static str) -> Result<Self> {
        job.check().map_err(|error| fault!(Job, "{error}"))?;
        let buffers = job.args.iter().enumerate().filter(|(_, arg)| arg.is_buffer());
        let sizes = buffers.map(|(index, arg)| (index, (arg.bytes.len() as u64).next_multiple_of(BUFFER_ALIGNMENT)));
        let free = GLOBAL_BYTES.saturating_sub(sizes.clone().map(|(_, size)| size).sum());
        let gap = free / (sizes.clone().count() as u64 + 1) / BUFFER_ALIGNMENT * BUFFER_ALIGNMENT;
        if gap == 0 {
            return Err(fault!(Job, "the {source}'s buffers do not fit in the 2 GiB that are simulated"));
        }
        let (mut memory, mut end) = (Self { regions: Vec::new(), buffers: Vec::new(), gap, source }, 0);
        for (index, size) in sizes {
            memory.buffers.push(((end + gap) as u32, index));
            end += gap + size;
        }
        for (index, arg) in job.args.iter().enumerate() {
            let bytes = Bytes::known(arg.bytes_with_addresses(|index| memory.address(index).into()));
            memory.add(job::argument_name(index, arg), bytes);
        }
        Ok(memory)
    }

    fn add(&mut self, name: impl Into<String>, bytes: Bytes) -> usize {
        self.regions.push(Region { name: name.into(), bytes });
        self.regions.len() - 1
    }

    /// The index of the job's argument that is at a descriptor.
    pub(super) fn find(
        &self,
        job: &Job,
        Descriptor { set, binding, element }: Descriptor,
        noun: &str,
    ) -> Result<usize> {
        let within = if element == 0 { String::new() } else { format!(", element {element}") };
        let lack = |found| {
            fault!(
                Job,
                "the shader uses {noun} at set {set}, binding {binding}{within}, and the {} has {found}",
                self.source
            )
        };
        let index = job.bound(set, binding, element).ok_or_else(|| lack("none"))?;
        let arg = &job.args[index];
        let fits = match noun {
            BUFFER => arg.is_buffer(),
            IMAGE => arg.image().is_some(),
            _ => arg.handle().is_some(),
        };
        if fits { Ok(index) } else { Err(lack(arg.noun())) }
    }

    /// The address of the job's argument, or 0 if it is no buffer.
    pub(super) fn address(&self, argument: usize) -> u32 {
        self.buffers.binary_search_by_key(&argument, |buffer| buffer.1).map_or(0, |place| self.buffers[place].0)
    }

    /// The region and the offset of `size` bytes at an offset in a buffer.
    pub(super) fn locate(&self, buffer: Buffer, at: u64, size: u32) -> Result<(usize, usize)> {
        let (index, offset) = match buffer.region {
            Some(index) => (index, at),
            None => {
                let after = self.buffers.partition_point(|&(start, _)| u64::from(start) <= at + self.gap / 2);
                let nearest = after.checked_sub(1).map(|place| self.buffers[place]);
                let (start, index) = nearest.ok_or_else(|| fault!(Memory, "the address {at:#x} is in no buffer"))?;
                (index, at.wrapping_sub(start.into()))
            }
        };
        let Region { name, bytes } = &self.regions[index];
        if !bytes.holds(offset, size) {
            let (offset, length) = (offset as i64, bytes.len());
            return Err(fault!(Memory, "{size} bytes at offset {offset} are outside {name}, which has {length}"));
        }
        Ok((index, offset as usize))
    }

    pub(super) fn outcome(self, job: &Job) -> Outcome {
        let (mut outcome, arguments) = (Outcome::default(), self.regions.into_iter().zip(&job.args).enumerate());
        let results = arguments.filter(|(_, (_, arg))| arg.is_result());
        outcome.buffers = results.map(|(index, (region, _))| (index, region.bytes.into_data())).collect();
        outcome
    }
}

/// Bytes that a slot reaches.
#[derive(Clone, Copy)]
pub(super) struct Buffer {
    /// With none, all buffers by their addresses.
    pub region: Option<usize>,
    pub stride: u32,
    /// The format of a texel buffer.
    pub format: Option<Format>,
}

impl Buffer {
    const GLOBAL: Self = Self { region: None, stride: 1, format: None };

    fn of(region: usize) -> Self {
        Self { region: Some(region), ..Self::GLOBAL }
    }
}

enum Bound {
    Buffer(Buffer),
    Texture(Box<Surface>, usize),
    Sampler(Sampler),
}

/// What is in the slots of one stage.
pub(super) struct Bindings {
    pub slots: Slots,
    /// The region in which atomics leave their results.
    pub returns: Option<usize>,
    /// What a fetch for an instance adds to its index.
    pub first_instance: u32,
}

pub(super) struct Slots(BTreeMap<Slot, Bound>);

pub(super) const BUFFER: &str = "a buffer";
pub(super) const IMAGE: &str = "an image";
const SAMPLER: &str = "a sampler";

/// Where LLVM's kernels expect things. They state no bindings.
const LLVM_BINDINGS: [(Slot, Content); 4] = [
    (Slot::Constants(0), Content::Arguments),
    (Slot::Resource(1), Content::Global),
    (Slot::Resource(3), Content::Arguments),
    (Slot::Rat(0), Content::Global),
];

impl Bindings {
    pub(super) fn new(
        shader: &Shader,
        job: &Job,
        arguments: Bytes,
        vertex_buffers: &[VertexBuffer],
        memory: &mut Memory,
    ) -> Result<Self> {
        let arguments = memory.add("the block of arguments", arguments);
        let stated = shader.meta.bindings.iter().map(|binding| (binding.slot, binding.content.clone()));
        let implied = LLVM_BINDINGS.into_iter().filter(|_| super::arguments::follows_llvm(shader));
        let (mut slots, mut returns) = (BTreeMap::new(), None);
        for (slot, content) in stated.chain(implied) {
            let mut own = |name: &str, bytes: Vec<u8>| Buffer::of(memory.add(name, Bytes::known(bytes)));
            let buffer = match content {
                Content::Global => Buffer::GLOBAL,
                Content::Arguments => Buffer::of(arguments),
                Content::Buffer(descriptor) => Buffer::of(memory.find(job, descriptor, BUFFER)?),
                Content::Words(words) => {
                    own("the shader's table", words.into_iter().flat_map(u32::to_le_bytes).collect())
                }
                Content::PushConstants => {
                    let arg = job.push_constants();
                    let arg = arg.ok_or_else(|| {
                        fault!(Job, "the shader uses push constants, and the {} has none", memory.source)
                    })?;
                    let mut bytes = arg.bytes_with_addresses(|index| memory.address(index).into());
                    bytes.resize(CONSTANT_BUFFER_BYTES, 0);
                    Buffer::of(memory.add("the push constants", Bytes::known(bytes)))
                }
                Content::VertexBuffer { binding, stride, .. } => {
                    let given = vertex_buffers.iter().find(|buffer| buffer.binding == binding);
                    let given = given.ok_or_else(|| fault!(Object, "no attribute is in vertex buffer {binding}"))?;
                    Buffer { stride, ..own(&format!("the vertex buffer at binding {binding}"), given.bytes.clone()) }
                }
                Content::Returns => {
                    let add = || memory.add("the results of atomics", Bytes::undefined(RETURN_BYTES));
                    Buffer { stride: 4, ..Buffer::of(*returns.get_or_insert_with(add)) }
                }
                Content::Image(descriptor) => {
                    slots.insert(slot, image(job, memory.find(job, descriptor, IMAGE)?)?);
                    continue;
                }
                Content::Sampler(descriptor) => {
                    slots.insert(slot, sampler(job, memory.find(job, descriptor, SAMPLER)?)?);
                    continue;
                }
                _ => return Err(fault!(Unsupported, "binding {content} is not simulated")),
            };
            slots.insert(slot, Bound::Buffer(buffer));
        }
        Ok(Self { slots: Slots(slots), returns, first_instance: 0 })
    }
}

fn image(job: &Job, index: usize) -> Result<Bound> {
    let lack = || fault!(Job, "argument {index} is no image that TeraScale reads");
    let image = job.args[index].image().copied().filter(|it| it.format.bits() < 64).ok_or_else(lack)?;
    let (format, faces) = (Format::of(image.format), image.faces());
    if image.dimension == Dimension::Buffer {
        return Ok(Bound::Buffer(Buffer { stride: format.size(), format: Some(format), ..Buffer::of(index) }));
    }
    let (layers, levels) =
        (image.first_layer * faces..image.layers.unwrap_or(1) * faces, image.first_level..image.levels);
    let surface = Surface::new(format, image.dimension, image.size, layers, levels, image.samples).ok_or_else(lack)?;
    Ok(Bound::Texture(Box::new(surface), index))
}

fn sampler(job: &Job, index: usize) -> Result<Bound> {
    match job.args[index].handle().and_then(|handle| handle.sampler).unwrap_or_default() {
        sampler if sampler.unnormalized => {
            Err(fault!(Job, "argument {index} is an unnormalized sampler, and on TeraScale only a fetch can say that"))
        }
        sampler => Ok(Bound::Sampler(sampler)),
    }
}

impl Slots {
    pub(super) fn buffer(&self, slot: Slot) -> Result<Buffer> {
        match self.0.get(&slot) {
            Some(Bound::Buffer(buffer)) => Ok(*buffer),
            _ => Err(fault!(Memory, "no buffer is bound as {slot}")),
        }
    }

    /// A texture, and the region of its texels.
    pub(super) fn texture(&self, slot: Slot) -> Result<(&Surface, usize)> {
        match self.0.get(&slot) {
            Some(Bound::Texture(surface, region)) => Ok((surface, *region)),
            _ => Err(fault!(Memory, "no texture is bound as {slot}")),
        }
    }

    pub(super) fn sampler(&self, slot: Slot) -> Result<Sampler> {
        match self.0.get(&slot) {
            Some(Bound::Sampler(sampler)) => Ok(*sampler),
            _ => Err(fault!(Memory, "no sampler is bound as {slot}")),
        }
    }
}
