//! A kernel's limits, modes and names, as its descriptor and its processor set them.

use std::rc::Rc;

use opsmith_isa::hazard::Tracker;
use opsmith_isa::object::{Descriptor, Field, Input};
use opsmith_isa::{Counter, Feature, Opcode, Target, Waitcnt};

use crate::error::{Result, fault};
use crate::memory::SCRATCH_BASE;
use crate::mode::Mode;
use crate::value::Bytes;
use crate::waits::Queue;
use crate::wave::{EXEC, FLAT_SCRATCH, M0, Place, TTMP, VCC, Wave};

/// The stack that a kernel gets beyond its fixed size, if its depth is not known. HIP's default is smaller.
const DYNAMIC_STACK_BYTES: usize = 16 << 10;
/// The most private memory that any processor gives a lane.
const MAX_PRIVATE_BYTES: usize = 2 << 20;
/// Before GFX9, where the dispatch's scratch memory lies in that of all queues.
pub(crate) const QUEUE_SCRATCH_OFFSET: u64 = 0x10000;

pub(crate) struct Kernel {
    pub target: Target,
    pub descriptor: Descriptor,
    pub entry: u64,
    pub lanes: usize,
    pub sgprs: usize,
    pub vgprs: usize,
    pub agprs: usize,
    /// For each lane.
    pub private_bytes: usize,
    pub wgp_mode: bool,
    /// Where samples count: with the loads, if the two finish in one order.
    pub sample_queue: Queue,
    mode: Mode,
    /// The highest count of each [`Queue`]'s counter.
    counter_limits: [u64; Queue::COUNT],
    hazards: Rc<Tracker>,
}

impl Kernel {
    pub(crate) fn new(descriptor: Descriptor, entry: u64) -> Result<Self> {
        let target = descriptor.target();
        let processor = target.processor;
        if target.has(Feature::Gfx1250Insts) {
            return Err(fault!(Unsupported, "{processor} is not simulated"));
        }
        let dynamic = descriptor.get(Field::UsesDynamicStack) as usize * DYNAMIC_STACK_BYTES;
        let private_bytes = (descriptor.get(Field::PrivateSegmentFixedSize) as usize + dynamic).next_multiple_of(4);
        if private_bytes > MAX_PRIVATE_BYTES {
            return Err(fault!(
                Object,
                "{private_bytes} bytes of private memory are over the limit of {MAX_PRIVATE_BYTES}"
            ));
        } else if private_bytes > dynamic && !descriptor.inputs().contains(Input::ScratchWaveOffset) {
            return Err(fault!(
                Object,
                "the kernel descriptor has a private segment size, but does not enable the segment"
            ));
        }
        let floats = descriptor.float_mode();
        let register = Mode::initial(
            [floats.round_32 as u32, floats.round_16_64 as u32],
            [floats.denormals_32 as u32, floats.denormals_16_64 as u32],
            floats.dx10_clamp,
            floats.ieee,
        );
        if descriptor.get(Field::Fp16Overflow) != 0 {
            return Err(fault!(Unsupported, "the mode FP16_OVFL is not simulated"));
        }
        let (allocated, limits) = (descriptor.vgprs(), processor.limits());
        let vgprs = descriptor.accum_offset().unwrap_or(allocated).min(allocated);
        let agprs = descriptor.accum_offset().map_or(allocated, |_| allocated - vgprs).min(limits.addressable_agprs);
        let limit = |counter| u64::from(Waitcnt::max(counter, processor));
        let is_unordered = Field::MemoryOrdered.exists_on(processor) && descriptor.get(Field::MemoryOrdered) == 0;
        let counts_samples = is_unordered || processor.supports(Opcode::SWaitSamplecnt);
        Ok(Self {
            target,
            descriptor,
            entry,
            lanes: target.wave.lanes() as usize,
            sgprs: descriptor.sgprs().min(limits.addressable_sgprs) as usize,
            vgprs: vgprs as usize,
            agprs: agprs as usize,
            private_bytes,
            wgp_mode: descriptor.get(Field::WorkgroupProcessorMode) != 0,
            sample_queue: if counts_samples { Queue::Sample } else { Queue::Vector },
            mode: Mode {
                register,
                fixed_nan_rules: !Field::IeeeMode.exists_on(processor),
                short_trig_range: target.has(Feature::TrigReducedRange),
            },
            counter_limits: [
                limit(Counter::Vm),
                limit(Counter::Lgkm),
                u64::MAX,
                limit(Counter::Exp),
                limit(Counter::Vm),
            ],
            hazards: Rc::new(Tracker::new(target)),
        })
    }

    pub(crate) fn counter_limit(&self, queue: Queue) -> u64 {
        self.counter_limits[queue as usize]
    }

    /// Whether a queue's results reach their registers in order, so that one load may overwrite another's.
    pub(crate) fn writes_in_order(&self, queue: Queue) -> bool {
        queue == Queue::Lds
            || matches!(queue, Queue::Vector | Queue::Sample) && self.target.has(Feature::VmemWriteVgprInOrder)
    }

    pub(crate) fn wait_text(&self, queue: Queue, count: u64) -> String {
        let (shared, own) = match queue {
            Queue::Vector => ("vmcnt", "loadcnt"),
            Queue::Sample => ("vmcnt", "samplecnt"),
            Queue::Lds => ("lgkmcnt", "dscnt"),
            Queue::Scalar => ("lgkmcnt", "kmcnt"),
            Queue::Export => ("expcnt", "expcnt"),
        };
        if self.target.processor.supports(Opcode::SWaitLoadcnt) {
            format!("s_wait_{own} {count}")
        } else {
            format!("s_waitcnt {shared}({count})")
        }
    }

    /// The name of a place's first register.
    pub(crate) fn register_name(&self, place: Place) -> String {
        let half = |slot: usize| ["lo", "hi"][slot & 1];
        match place {
            Place::Scalar { slot: M0, .. } => "m0".into(),
            Place::Scalar { slot: slot @ FLAT_SCRATCH.., .. } => format!("flat_scratch_{}", half(slot)),
            Place::Scalar { slot: slot @ EXEC.., .. } => format!("exec_{}", half(slot)),
            Place::Scalar { slot: slot @ TTMP.., .. } => format!("ttmp{}", slot - TTMP),
            Place::Scalar { slot: slot @ VCC.., .. } => format!("vcc_{}", half(slot)),
            Place::Scalar { slot, .. } => format!("s{slot}"),
            Place::Vector { index, .. } if index >= self.vgprs => format!("a{}", index - self.vgprs),
            Place::Vector { index, .. } => format!("v{index}"),
            _ => "scc".into(),
        }
    }

    /// What FLAT_SCRATCH must hold for a wave: an address, or a size and an offset in units of 256 bytes.
    pub(crate) fn flat_scratch(&self, scratch_offset: u64) -> u64 {
        if self.target.has(Feature::FlatScratchAddress) {
            return SCRATCH_BASE + scratch_offset;
        }
        (QUEUE_SCRATCH_OFFSET + scratch_offset) >> 8 << 32 | self.private_bytes as u64
    }

    /// A wave at the entry, with its private memory and no register set.
    pub(crate) fn blank_wave(&self, index: usize, number: u64) -> Wave {
        let mut wave = Wave::new(number, self.lanes, self.vgprs + self.agprs, self.mode, self.hazards.clone());
        wave.pc = self.entry;
        wave.private = Bytes::undefined(self.private_bytes * self.lanes);
        // No wave's offset is 0, so that leaving it out shows.
        wave.scratch_offset =
            (index as u64 + 1) * (self.private_bytes * self.lanes).next_multiple_of(1024).max(1024) as u64;
        wave
    }
}
