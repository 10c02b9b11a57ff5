//! Allocates a job's buffers, and writes the arguments that a kernel's or a stage's metadata asks for.

use opsmith_isa::Target;
use opsmith_isa::object::{Argument, ArgumentKind, KernelMetadata};
use opsmith_job::{ArgKind, Dimension, Job};

use crate::error::{Result, fault};
use crate::memory::{Memory, Region};
use crate::value::Bytes;
use crate::{descriptors, job};

/// Runtimes allocate the kernarg segment in blocks of this size, and LLVM's loads may reach into the last one.
const KERNARG_BLOCK: usize = 64;
const MAX_KERNARG_BYTES: u32 = 1 << 20;

/// The state while the arguments are being bound.
struct Binder<'a> {
    target: Target,
    job: &'a Job,
    /// What the user knows the job as.
    source: &'static str,
    metadata: &'a KernelMetadata,
    memory: &'a mut Memory,
    /// The address of each of the job's arguments that is a buffer or an image.
    addresses: Vec<u64>,
    lds_bytes: usize,
}

/// Allocates a job's buffers. Gives the kernarg segment without its hidden arguments, and a workgroup's bytes of LDS.
pub(crate) fn bind_kernel(
    target: Target,
    metadata: &KernelMetadata,
    job: &Job,
    memory: &mut Memory,
    fixed_lds: usize,
) -> Result<(Bytes, usize)> {
    let mut binder = Binder::new(target, job, metadata, memory, fixed_lds)?;
    Ok((binder.explicit_arguments()?, binder.lds_bytes))
}

/// Allocates a job's buffers once, and gives the address of each graphics stage's arguments.
pub(crate) fn bind_stages(
    target: Target,
    stages: &[KernelMetadata; 2],
    job: &Job,
    memory: &mut Memory,
) -> Result<[u64; 2]> {
    let (mut binder, mut addresses) = (Binder::new(target, job, &stages[0], memory, 0)?, [0; 2]);
    for (metadata, address) in stages.iter().zip(&mut addresses) {
        (binder.metadata, binder.source) = (metadata, "scene");
        let arguments = binder.explicit_arguments()?;
        *address = binder.memory.add_constant("a stage's arguments", arguments)?;
    }
    Ok(addresses)
}

/// The set and binding in a name such as `set0_binding1`.
fn slot_named(name: &str) -> Option<(u32, u32)> {
    let (set, binding) = name.strip_prefix("set")?.split_once("_binding")?;
    Some((set.parse().ok()?, binding.parse().ok()?))
}

impl<'a> Binder<'a> {
    fn new(
        target: Target,
        job: &'a Job,
        metadata: &'a KernelMetadata,
        memory: &'a mut Memory,
        lds_bytes: usize,
    ) -> Result<Self> {
        job.check().map_err(|error| fault!(Job, "{error}"))?;
        let first = memory.regions.len();
        let addresses: Vec<_> = (0..job.args.len()).map(|index| Memory::base(first + index)).collect();
        for (index, arg) in job.args.iter().enumerate() {
            let bytes = if arg.is_buffer() || arg.handle().is_some() {
                arg.bytes_with_addresses(|index| addresses[index])
            } else {
                Vec::new()
            };
            memory.add(Region {
                name: job::argument_name(index, arg),
                bytes: Bytes::known(bytes),
                writable: true,
                argument: arg.is_result().then_some(index),
            })?;
        }
        Ok(Self { target, job, source: "job", metadata, memory, addresses, lds_bytes })
    }

    /// The kernarg segment. What no argument covers is undefined.
    fn explicit_arguments(&mut self) -> Result<Bytes> {
        let size = self.metadata.kernarg_segment_size;
        if size > MAX_KERNARG_BYTES {
            return Err(fault!(Object, "a kernarg segment of {size} bytes is over the limit of {MAX_KERNARG_BYTES}"));
        } else if let Some(stray) =
            self.metadata.args.iter().find(|argument| argument.offset.saturating_add(argument.size) > size)
        {
            return Err(fault!(
                Object,
                "the argument at offset {} lies outside the {size} bytes of the kernarg segment",
                stray.offset
            ));
        }
        let mut segment = Bytes::undefined((size as usize).next_multiple_of(KERNARG_BLOCK));
        let explicit: Vec<_> = self.metadata.args.iter().filter(|argument| !argument.kind.is_hidden()).collect();
        let is_bound = |name: &str| name == "push_constants" || slot_named(name.trim_end_matches("_size")).is_some();
        let by_name = explicit.iter().all(|argument| argument.name.as_deref().is_some_and(is_bound))
            && (self.job.group_size.is_none() || self.job.args.iter().any(|arg| arg.slot().is_some()));
        if !by_name && explicit.len() != self.job.args.len() {
            return Err(fault!(
                Job,
                "the kernel takes {} arguments, and the job gives {}",
                explicit.len(),
                self.job.args.len()
            ));
        }
        for (index, argument) in explicit.into_iter().enumerate() {
            let bytes = if by_name { self.named(argument)? } else { self.positional(argument, index)? };
            if bytes.len() != argument.size as usize {
                return Err(fault!(
                    Job,
                    "the kernel's argument {index} has {} bytes, and the job gives {}",
                    argument.size,
                    bytes.len()
                ));
            }
            segment.write(argument.offset as usize, &bytes);
        }
        Ok(segment)
    }

    fn positional(&mut self, argument: &Argument, index: usize) -> Result<Vec<u8>> {
        let arg = &self.job.args[index];
        match (argument.kind, arg.kind) {
            (ArgumentKind::GlobalBuffer, ArgKind::Buffer(_)) => Ok(self.addresses[index].to_le_bytes().into()),
            (ArgumentKind::GlobalBuffer, ArgKind::Handle(_)) => {
                let bytes =
                    Bytes::known(self.descriptors(index, Wanted::of(argument), &format!("argument {index}"))?);
                Ok(self
                    .memory
                    .add_constant(format!("the descriptors of argument {index}"), bytes)?
                    .to_le_bytes()
                    .into())
            }
            (ArgumentKind::ByValue | ArgumentKind::GlobalBuffer, ArgKind::ByValue) => {
                Ok(arg.bytes_with_addresses(|index| self.addresses[index]))
            }
            (ArgumentKind::DynamicSharedPointer, ArgKind::Local(size)) => {
                let start = self.lds_bytes.next_multiple_of(argument.pointee_align.unwrap_or(16).max(1) as usize);
                self.lds_bytes = start + size as usize;
                Ok((start as u32).to_le_bytes().into())
            }
            (ArgumentKind::GlobalBuffer, _) => {
                Err(fault!(Job, "the kernel's argument {index} is a buffer, and the job's is not"))
            }
            (ArgumentKind::ByValue, _) => Err(fault!(Job, "argument {index} needs \"by_value\": true")),
            (ArgumentKind::DynamicSharedPointer, _) => Err(fault!(Job, "argument {index} needs \"local\"")),
            (other, _) => {
                Err(fault!(Unsupported, "argument {index} is of the kind `{}`, which jobs lack", other.name()))
            }
        }
    }

    fn named(&mut self, argument: &Argument) -> Result<Vec<u8>> {
        let name = argument.name.as_deref().unwrap_or_default();
        let Some((set, binding)) = slot_named(name.trim_end_matches("_size")) else {
            let arg = self
                .job
                .push_constants()
                .ok_or_else(|| fault!(Job, "the shader uses push constants, and the {} has none", self.source))?;
            // The block may be padded, or used only in part.
            let mut bytes = arg.bytes_with_addresses(|index| self.addresses[index]);
            bytes.resize(argument.size as usize, 0);
            return Ok(bytes);
        };
        let elements: Vec<_> = self.job.elements(set, binding).collect();
        let size = |index: usize| (self.job.args[index].bytes.len() as u32).to_le_bytes();
        let is_array = |index: usize| self.job.args[index].slot().is_some_and(|slot| slot.element.is_some());
        let (wanted, place) = (Wanted::of(argument), format!("set {set}, binding {binding}"));
        let source = self.source;
        let has_handle = elements.iter().any(|&(_, index)| self.job.args[index].handle().is_some());
        match elements[..] {
            [] => Err(fault!(
                Job,
                "the shader uses {} at {place}, and the {source} has none",
                wanted.map_or("the buffer", Wanted::noun)
            )),
            _ if wanted.is_some() || has_handle => {
                let records = elements.iter().map(|&(at, index)| Ok((at, self.descriptors(index, wanted, &place)?)));
                self.table(records.collect::<Result<_>>()?, format!("the descriptors at {place}"))
            }
            [(_, index), ..] if name.ends_with("_size") => Ok(size(index).into()),
            [(_, index)] if !is_array(index) => Ok(self.addresses[index].to_le_bytes().into()),
            _ => {
                let record = |index: usize| [&self.addresses[index].to_le_bytes()[..], &size(index), &[0; 4]].concat();
                let records = elements.iter().map(|&(element, index)| (element, record(index))).collect();
                self.table(records, format!("the array of buffers at {place}"))
            }
        }
    }

    /// The address of an array with records of one size. Those that the job lacks are undefined.
    fn table(&mut self, records: Vec<(u32, Vec<u8>)>, name: String) -> Result<Vec<u8>> {
        let count = records.iter().map(|&(element, _)| element as usize + 1).max().unwrap_or(0);
        let size = records.iter().map(|(_, record)| record.len()).max().unwrap_or(0);
        if count * size > MAX_KERNARG_BYTES as usize {
            return Err(fault!(Job, "an array of {count} elements is too long"));
        }
        let mut table = Bytes::undefined(count * size);
        records.iter().for_each(|(element, record)| table.write(*element as usize * size, record));
        Ok(self.memory.add_constant(name, table)?.to_le_bytes().into())
    }

    /// Those that are wanted of an argument, or else all that it has.
    fn descriptors(&self, index: usize, wanted: Option<Wanted>, place: &str) -> Result<Vec<u8>> {
        let (arg, source) = (&self.job.args[index], self.source);
        let (image, sampler) = arg.handle().map_or((None, None), |handle| (handle.image, handle.sampler));
        let is_buffer = image.map(|image| image.dimension == Dimension::Buffer);
        let (image, sampler) = match (wanted, is_buffer) {
            (None, _) => (image, sampler),
            (Some(Wanted::Image), Some(false)) | (Some(Wanted::TexelBuffer), Some(true)) => (image, None),
            (Some(Wanted::Combined), Some(false)) => (image, Some(sampler.unwrap_or_default())),
            (Some(Wanted::Sampler), _) if sampler.is_some() => (None, sampler),
            (Some(wanted), _) => {
                return Err(fault!(
                    Job,
                    "the shader uses {} at {place}, and the {source} has {}",
                    wanted.noun(),
                    arg.noun()
                ));
            }
        };
        let describe = |image| descriptors::of_image(self.target, &image, self.addresses[index]);
        let mut bytes = image.map_or(Ok(Vec::new()), describe)?;
        bytes.extend(sampler.iter().flat_map(|sampler| descriptors::of_sampler(self.target, sampler).bytes()));
        Ok(bytes)
    }
}

/// The descriptors that an argument points to, by its `.type_name`.
#[derive(Clone, Copy)]
enum Wanted {
    Image,
    Sampler,
    Combined,
    TexelBuffer,
}

impl Wanted {
    fn of(argument: &Argument) -> Option<Self> {
        Some(match argument.type_name.as_deref()? {
            "image" => Self::Image,
            "sampler" => Self::Sampler,
            "combined" => Self::Combined,
            "texel_buffer" => Self::TexelBuffer,
            _ => return None,
        })
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Image | Self::Combined => "an image",
            Self::Sampler => "a sampler",
            Self::TexelBuffer => "a texel buffer",
        }
    }
}
