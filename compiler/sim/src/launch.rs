//! What a runtime and the dispatcher do for a kernel: the hidden arguments, the packet, and a wave's first registers.

use opsmith_isa::Feature;
use opsmith_isa::object::{ArgumentKind, Field, Input, KernelMetadata};
use opsmith_job::Job;

use crate::arguments::bind_kernel;
use crate::error::{Result, fault};
use crate::kernel::{Kernel, QUEUE_SCRATCH_OFFSET};
use crate::memory::{Memory, PRIVATE_APERTURE, SCRATCH_BASE, SHARED_APERTURE};
use crate::value::{Bytes, Value, ones};
use crate::wave::{EXEC, FLAT_SCRATCH, Place, TTMP, Wave};
use crate::{access, job};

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

impl Launch {
    pub(crate) fn new(kernel: &Kernel, metadata: &KernelMetadata, job: &Job, memory: &mut Memory) -> Result<Self> {
        let processor = kernel.target.processor;
        let most_items = metadata.max_flat_workgroup_size.min(processor.limits().max_workgroup_size);
        let group_size = job::group_size(job, metadata.reqd_workgroup_size, most_items)?;
        let fixed_lds = kernel.descriptor.get(Field::GroupSegmentFixedSize) as usize;
        let (mut kernarg, lds_bytes) = bind_kernel(kernel.target, metadata, job, memory, fixed_lds)?;
        job::check_lds(lds_bytes, processor, processor.limits().lds_bytes)?;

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

impl Kernel {
    /// Starts wave `index` of a workgroup. `number` counts it in the whole dispatch.
    pub(crate) fn start_wave(&self, launch: &Launch, group: [u32; 3], index: usize, number: u64) -> Wave {
        let mut wave = self.blank_wave(index, number);
        self.set_scalars(&mut wave, launch, group, index);

        let [width, height, _] = launch.group_size.map(u64::from);
        let items = (index * self.lanes..launch.items()).take(self.lanes);
        wave.set_scalar(Place::Scalar { slot: EXEC, dwords: 2 }, Value::known(ones(items.len() as u32)));
        let (axes, packed) = (self.descriptor.workitem_id_axes().min(3) as usize, self.target.has(Feature::PackedTid));
        for (lane, item) in items.map(|item| item as u64).enumerate() {
            let ids = &[item % width, item / width % height, item / width / height][..axes];
            let mut set = |index, id| wave.write(Place::Vector { index, dwords: 1 }, lane, Value::known(id));
            if packed {
                set(0, ids.iter().rfold(0, |all, id| all << 10 | id));
            } else {
                ids.iter().enumerate().for_each(|(axis, &id)| set(axis, id));
            }
        }
        wave
    }

    fn set_scalars(&self, wave: &mut Wave, launch: &Launch, group: [u32; 3], index: usize) {
        let (inputs, layout) = (self.descriptor.inputs(), self.descriptor.input_layout());
        let (scratch_offset, [x, y, z], index) = (wave.scratch_offset, group.map(u64::from), index as u64);
        let mut set = |slot, dwords, bits| wave.set_scalar(Place::Scalar { slot, dwords }, Value::known(bits));
        let mut next_user = 0;
        for (input, slot) in inputs.iter().filter_map(|input| Some((input, layout.sgpr(input)? as usize))) {
            let dwords = input.width() as usize;
            next_user += if input.is_user() { dwords } else { 0 };
            let bits = match input {
                Input::PrivateSegmentBuffer => {
                    let words = access::Descriptor::for_scratch(SCRATCH_BASE, self.target);
                    words.into_iter().enumerate().for_each(|(at, word)| set(slot + at, 1, word));
                    continue;
                }
                Input::DispatchPtr => launch.packet,
                Input::QueuePtr => launch.queue,
                Input::KernargSegmentPtr => launch.kernarg,
                Input::FlatScratchInit if self.target.has(Feature::FlatScratchAddress) => SCRATCH_BASE,
                Input::FlatScratchInit => (self.private_bytes as u64) << 32 | QUEUE_SCRATCH_OFFSET,
                Input::PrivateSegmentSize => self.private_bytes as u64,
                Input::WorkgroupIdX => x,
                Input::WorkgroupIdY => y,
                Input::WorkgroupIdZ => z,
                Input::WorkgroupInfo => {
                    let position = if self.target.has(Feature::HighWaveIndex) { index << 20 } else { index << 6 };
                    u64::from(index == 0) << 31 | position | launch.items().div_ceil(self.lanes) as u64
                }
                Input::ScratchWaveOffset => scratch_offset,
                _ => 0,
            };
            set(slot, dwords, bits);
        }
        for (slot, &word) in (next_user..self.sgprs).zip(&launch.preloaded) {
            set(slot, 1, word);
        }
        if self.target.has(Feature::ArchitectedFlatScratch) {
            set(FLAT_SCRATCH, 2, self.flat_scratch(scratch_offset));
        }
        if self.target.has(Feature::ArchitectedSgprs) {
            set(TTMP + 8, 1, index << 25);
            if inputs.contains(Input::WorkgroupIdX) {
                set(TTMP + 9, 1, x);
            }
            if inputs.contains(Input::WorkgroupIdZ) {
                set(TTMP + 7, 1, z << 16 | y & ones(16));
            } else if inputs.contains(Input::WorkgroupIdY) {
                set(TTMP + 7, 1, y & ones(16));
            }
        }
    }
}
