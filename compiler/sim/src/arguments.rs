//! What a runtime does before a dispatch: it allocates the job's buffers, and fills the kernarg segment and the packet.

use opsmith_isa::Target;
use opsmith_isa::object::{Argument, ArgumentKind, Field, KernelMetadata};
use opsmith_job::{ArgKind, Dimension, Job};

use crate::descriptors;
use crate::error::{Result, fault};
use crate::kernel::Kernel;
use crate::memory::{Memory, PRIVATE_APERTURE, Region, SHARED_APERTURE};
use crate::value::Bytes;

/// Runtimes allocate the kernarg segment in blocks of this size, and LLVM's loads may reach into the last one.
const KERNARG_BLOCK: usize = 64;
const MAX_KERNARG_BYTES: u32 = 1 << 20;

/// A dispatch, as its waves see it.
pub(crate) struct Launch {
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
    pub lds_bytes: usize,
    pub kernarg: u64,
    pub packet: u64,
    pub queue: u64,
    /// The dwords of the kernarg segment that arrive in SGPRs.
    pub preloaded: Vec<u64>,
}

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

impl Launch {
    pub(crate) fn new(kernel: &Kernel, metadata: &KernelMetadata, job: &Job, memory: &mut Memory) -> Result<Self> {
        job.check().map_err(|error| fault!(Job, "{error}"))?;
        let group_size = group_size(kernel, metadata, job)?;
        let fixed_lds = kernel.descriptor.get(Field::GroupSegmentFixedSize) as usize;
        let mut binder = Binder::new(kernel.target, job, metadata, memory, fixed_lds)?;
        let mut kernarg = binder.explicit_arguments()?;
        let (lds_bytes, limit) = (binder.lds_bytes, kernel.target.processor.limits().lds_bytes);
        if lds_bytes > limit as usize {
            return Err(fault!(
                Job,
                "a workgroup needs {lds_bytes} bytes of LDS, and {} has {limit}",
                kernel.target.processor
            ));
        }

        let mut queue = Bytes::undefined(256);
        queue.write(0x40, &(PRIVATE_APERTURE | SHARED_APERTURE >> 32).to_le_bytes());
        let queue = memory.add_constant("the queue", queue)?;
        let mut launch =
            Self { groups: job.groups, group_size, lds_bytes, kernarg: 0, packet: 0, queue, preloaded: Vec::new() };
        for argument in metadata.args.iter().filter(|argument| argument.kind.is_hidden()) {
            let mut bytes = launch.hidden(argument.kind, fixed_lds).to_le_bytes().to_vec();
            bytes.resize(argument.size as usize, 0);
            kernarg.write(argument.offset as usize, &bytes);
        }
        let [first, count] = [Field::UserSgprKernargPreloadOffset, Field::UserSgprKernargPreloadLength]
            .map(|field| kernel.descriptor.get(field));
        let preloaded = (first..first + count).take_while(|&dword| kernarg.holds(4 * u64::from(dword), 4));
        launch.preloaded = preloaded.map(|dword| kernarg.load(4 * dword as usize, 4).bits).collect();
        launch.kernarg = memory.add_constant("the kernarg segment", kernarg)?;
        launch.packet = memory.add_constant("the dispatch packet", launch.dispatch_packet(kernel)?)?;
        Ok(launch)
    }

    /// The work-items in a workgroup.
    pub(crate) fn items(&self) -> usize {
        self.group_size.iter().map(|&size| size as usize).product()
    }

    fn dimensions(&self) -> u16 {
        (1..3).rfind(|&axis| self.groups[axis] > 1 || self.group_size[axis] > 1).map_or(1, |axis| axis as u16 + 1)
    }

    fn hidden(&self, kind: ArgumentKind, fixed_lds: usize) -> u64 {
        match kind {
            ArgumentKind::HiddenBlockCountX => self.groups[0].into(),
            ArgumentKind::HiddenBlockCountY => self.groups[1].into(),
            ArgumentKind::HiddenBlockCountZ => self.groups[2].into(),
            ArgumentKind::HiddenGroupSizeX => self.group_size[0].into(),
            ArgumentKind::HiddenGroupSizeY => self.group_size[1].into(),
            ArgumentKind::HiddenGroupSizeZ => self.group_size[2].into(),
            ArgumentKind::HiddenGridDims => self.dimensions().into(),
            ArgumentKind::HiddenDynamicLdsSize => (self.lds_bytes - fixed_lds) as u64,
            ArgumentKind::HiddenPrivateBase => PRIVATE_APERTURE >> 32,
            ArgumentKind::HiddenSharedBase => SHARED_APERTURE >> 32,
            ArgumentKind::HiddenQueuePtr => self.queue,
            _ => 0,
        }
    }

    /// An `hsa_kernel_dispatch_packet_t`.
    fn dispatch_packet(&self, kernel: &Kernel) -> Result<Bytes> {
        const KERNEL_DISPATCH: u16 = 2;
        let [x, y, z] = self.group_size.map(|size| size as u16);
        let mut packet: Vec<u8> =
            [KERNEL_DISPATCH, self.dimensions(), x, y, z, 0].into_iter().flat_map(u16::to_le_bytes).collect();
        for (groups, size) in self.groups.into_iter().zip(self.group_size) {
            let items = groups
                .checked_mul(size)
                .ok_or_else(|| fault!(Job, "{groups} workgroups of {size} overflow the 32 bits of a grid's size"))?;
            packet.extend(items.to_le_bytes());
        }
        packet.extend([kernel.private_bytes as u32, self.lds_bytes as u32].into_iter().flat_map(u32::to_le_bytes));
        packet.extend([0, self.kernarg, 0, 0].into_iter().flat_map(u64::to_le_bytes));
        Ok(Bytes::known(packet))
    }
}

/// Allocates a job's buffers once, and gives the address of each graphics stage's arguments.
pub(crate) fn bind_stages(
    target: Target,
    stages: &[KernelMetadata; 2],
    job: &Job,
    memory: &mut Memory,
) -> Result<[u64; 2]> {
    job.check().map_err(|error| fault!(Job, "{error}"))?;
    let (mut binder, mut addresses) = (Binder::new(target, job, &stages[0], memory, 0)?, [0; 2]);
    for (metadata, address) in stages.iter().zip(&mut addresses) {
        (binder.metadata, binder.source) = (metadata, "scene");
        let arguments = binder.explicit_arguments()?;
        *address = binder.memory.add_constant("a stage's arguments", arguments)?;
    }
    Ok(addresses)
}

fn group_size(kernel: &Kernel, metadata: &KernelMetadata, job: &Job) -> Result<[u32; 3]> {
    let size = match (job.group_size, metadata.reqd_workgroup_size) {
        (Some(given), Some(required)) if given != required => {
            return Err(fault!(Job, "the job's \"group_size\" is {given:?}, and the kernel requires {required:?}"));
        }
        (Some(size), _) | (_, Some(size)) => size,
        (None, None) => {
            return Err(fault!(Job, "the kernel has no fixed workgroup size, so the job needs a \"group_size\""));
        }
    };
    let limit = metadata.max_flat_workgroup_size.min(kernel.target.processor.limits().max_workgroup_size);
    if !(1..=limit).contains(&size.into_iter().fold(1, u32::saturating_mul)) {
        return Err(fault!(Job, "a workgroup of {size:?} is outside the kernel's limit of 1 to {limit} work-items"));
    }
    Ok(size)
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
        let first = memory.regions.len();
        let addresses: Vec<_> = (0..job.args.len()).map(|index| Memory::base(first + index)).collect();
        for (index, arg) in job.args.iter().enumerate() {
            let slot = arg.slot().map(|slot| format!(" (set {}, binding {})", slot.set, slot.binding));
            let bytes = if arg.is_buffer() || arg.handle().is_some() {
                arg.bytes_with_addresses(|index| addresses[index])
            } else {
                Vec::new()
            };
            memory.add(Region {
                name: format!("argument {index}{}", slot.unwrap_or_default()),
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
