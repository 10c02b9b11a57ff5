//! What the dispatcher puts in SGPRs before a wave starts.

use super::Field;
use crate::{Feature, Target, WaveSize};

/// A value that a kernel can ask to find in SGPRs, in the order in which they are placed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Input {
    /// The buffer descriptor of scratch.
    PrivateSegmentBuffer,
    /// The address of the dispatch packet.
    DispatchPtr,
    /// The address of the queue.
    QueuePtr,
    /// The address of the arguments.
    KernargSegmentPtr,
    /// The number of the dispatch.
    DispatchId,
    /// What FLAT_SCRATCH is set up from.
    FlatScratchInit,
    /// The size of a work-item's scratch.
    PrivateSegmentSize,
    /// The workgroup's x.
    WorkgroupIdX,
    /// The workgroup's y.
    WorkgroupIdY,
    /// The workgroup's z.
    WorkgroupIdZ,
    /// The wave's place in its workgroup.
    WorkgroupInfo,
    /// The wave's offset in scratch. Asking for it turns scratch on, also where it takes no SGPR.
    ScratchWaveOffset,
}

impl Input {
    /// Every input, in the order in which they are placed.
    pub const ALL: [Self; 12] = [
        Self::PrivateSegmentBuffer,
        Self::DispatchPtr,
        Self::QueuePtr,
        Self::KernargSegmentPtr,
        Self::DispatchId,
        Self::FlatScratchInit,
        Self::PrivateSegmentSize,
        Self::WorkgroupIdX,
        Self::WorkgroupIdY,
        Self::WorkgroupIdZ,
        Self::WorkgroupInfo,
        Self::ScratchWaveOffset,
    ];

    /// How many SGPRs it takes.
    pub fn width(self) -> u32 {
        match self {
            Self::PrivateSegmentBuffer => 4,
            Self::DispatchPtr | Self::QueuePtr | Self::KernargSegmentPtr | Self::DispatchId | Self::FlatScratchInit => {
                2
            }
            _ => 1,
        }
    }

    /// Whether it is a user SGPR, which is the same for every wave of a dispatch.
    pub fn is_user(self) -> bool {
        (self as u8) < Self::WorkgroupIdX as u8
    }

    /// The field of the descriptor that asks for it.
    pub(super) fn field(self, target: Target) -> Field {
        match self {
            Self::PrivateSegmentBuffer => Field::UserSgprPrivateSegmentBuffer,
            Self::DispatchPtr => Field::UserSgprDispatchPtr,
            Self::QueuePtr => Field::UserSgprQueuePtr,
            Self::KernargSegmentPtr => Field::UserSgprKernargSegmentPtr,
            Self::DispatchId => Field::UserSgprDispatchId,
            Self::FlatScratchInit => Field::UserSgprFlatScratchInit,
            Self::PrivateSegmentSize => Field::UserSgprPrivateSegmentSize,
            Self::WorkgroupIdX => Field::SystemSgprWorkgroupIdX,
            Self::WorkgroupIdY => Field::SystemSgprWorkgroupIdY,
            Self::WorkgroupIdZ => Field::SystemSgprWorkgroupIdZ,
            Self::WorkgroupInfo => Field::SystemSgprWorkgroupInfo,
            Self::ScratchWaveOffset if target.has(Feature::ArchitectedFlatScratch) => Field::EnablePrivateSegment,
            Self::ScratchWaveOffset => Field::SystemSgprPrivateSegmentWavefrontOffset,
        }
    }

    fn takes_sgprs(self, target: Target) -> bool {
        match self {
            Self::WorkgroupIdX | Self::WorkgroupIdY | Self::WorkgroupIdZ => !target.has(Feature::ArchitectedSgprs),
            Self::PrivateSegmentBuffer | Self::FlatScratchInit | Self::ScratchWaveOffset => {
                !target.has(Feature::ArchitectedFlatScratch)
            }
            _ => true,
        }
    }
}

/// A set of [`Input`]s.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Inputs(u16);

impl Inputs {
    /// This set, and `input`.
    #[must_use]
    pub fn with(self, input: Input) -> Self {
        Self(self.0 | 1 << input as u8)
    }

    /// Adds `input`.
    pub fn insert(&mut self, input: Input) {
        *self = self.with(input);
    }

    /// Whether `input` is in the set.
    pub fn contains(self, input: Input) -> bool {
        self == self.with(input)
    }

    /// The inputs, in the order in which they are placed.
    pub fn iter(self) -> impl Iterator<Item = Input> {
        Input::ALL.into_iter().filter(move |&input| self.contains(input))
    }

    /// Where the inputs arrive in a kernel that [`write`](super::write) describes.
    pub fn layout(self, target: Target) -> InputLayout {
        /// With the erratum, a wave starts with wrong values unless it has this many.
        const FEWEST_SAFE: u32 = 16;
        let tight = self.layout_after(target, 0);
        if target.has(Feature::UserSgprInit16Bug) && target.wave == WaveSize::Wave32 && tight.sgprs < FEWEST_SAFE {
            return self.layout_after(target, tight.user_sgprs + FEWEST_SAFE - tight.sgprs);
        }
        tight
    }

    /// The layout when the system's SGPRs come after at least `user_sgprs` others.
    pub(super) fn layout_after(self, target: Target, user_sgprs: u32) -> InputLayout {
        let mut layout = InputLayout { first: [None; Input::ALL.len()], user_sgprs, sgprs: 0 };
        for input in self.iter().filter(|input| input.takes_sgprs(target)) {
            let first = if input.is_user() { layout.sgprs } else { layout.sgprs.max(user_sgprs) };
            layout.first[input as usize] = Some(first as u8);
            layout.sgprs = first + input.width();
            if input.is_user() {
                layout.user_sgprs = layout.sgprs.max(user_sgprs);
            }
        }
        layout.sgprs = layout.sgprs.max(user_sgprs);
        layout
    }
}

impl FromIterator<Input> for Inputs {
    fn from_iter<I: IntoIterator<Item = Input>>(inputs: I) -> Self {
        inputs.into_iter().fold(Self::default(), Self::with)
    }
}

/// Which SGPRs hold a kernel's [`Inputs`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct InputLayout {
    first: [Option<u8>; Input::ALL.len()],
    /// How many SGPRs come before the system's.
    pub user_sgprs: u32,
    /// How many SGPRs are set up in all.
    pub sgprs: u32,
}

impl InputLayout {
    /// The first SGPR of `input`, unless it was not asked for or arrives elsewhere: GFX12 has the workgroup's id in
    /// trap temporaries, and architected scratch needs no SGPR.
    pub fn sgpr(&self, input: Input) -> Option<u32> {
        self.first[input as usize].map(u32::from)
    }
}
