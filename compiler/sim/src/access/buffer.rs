//! Buffer descriptors.

use opsmith_isa::Generation;

use crate::error::{Result, fault};
use crate::value::ones;
use crate::wave::{Place, Wave};

/// The fields of a descriptor that unformatted accesses use.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Descriptor {
    pub base: u64,
    stride: u64,
    records: u64,
    /// The size of an element and the number of indices that are interleaved.
    swizzle: Option<(u64, u64)>,
    adds_lane: bool,
    has_format: bool,
    /// From GFX10 on, which range check applies.
    check: Option<u64>,
}

/// The parts of a lane's address in a buffer.
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub index: Option<u64>,
    pub offset: u64,
    pub scalar_offset: u64,
    pub size: u64,
}

impl Descriptor {
    /// The four dwords that the dispatcher gives a kernel for its private memory: dwords interleaved by lane.
    pub(crate) fn for_scratch(base: u64, lanes: usize, generation: Generation) -> [u64; 4] {
        let (swizzled, element_size, index_stride, adds_lane) = (1 << 31, 1 << 19, (lanes.ilog2() - 3) << 21, 1 << 23);
        let rest = match generation {
            Generation::Gfx6 | Generation::Gfx7 => element_size | 4 << 15,
            Generation::Gfx8 => element_size,
            Generation::Gfx9 => 0,
            _ => 22 << 12 | 1 << 24 | 2 << 28,
        };
        [base & ones(32), base >> 32 | swizzled, ones(32), u64::from(index_stride | adds_lane | rest)]
    }

    pub(super) fn read(wave: &Wave, place: Place, generation: Generation) -> Result<Self> {
        let half = |first| wave.scalar(place.part(first, 2)).defined("the buffer descriptor");
        let (low, high) = (half(0)?, half(2)?);
        let field = |at: u32, count| high >> (32 + at) & ones(count);
        let element_size = match (generation, low >> 62) {
            (_, 0) => None,
            (generation, 1) if generation < Generation::Gfx11 => None,
            (generation, _) if generation < Generation::Gfx9 => Some(2 << field(19, 2)),
            (generation, 3) if generation >= Generation::Gfx11 => Some(16),
            _ => Some(4),
        };
        Ok(Self {
            base: low & ones(48),
            stride: low >> 48 & ones(14),
            records: high & ones(32),
            swizzle: element_size.map(|size| (size, 8 << field(21, 2))),
            adds_lane: field(23, 1) != 0,
            has_format: if generation < Generation::Gfx10 { field(15, 4) } else { field(12, 7) } != 0,
            check: (generation >= Generation::Gfx10).then(|| field(28, 2)),
        })
    }

    /// Whether a scalar load may read the bytes at an offset.
    pub(super) fn holds(&self, offset: u64, size: u32) -> bool {
        offset + u64::from(size) <= self.records * self.stride.max(1)
    }

    /// Whether the range check lets an access through. Others read zero and write nothing.
    pub(super) fn in_range(&self, Element { index, offset, scalar_offset, size }: Element) -> bool {
        let in_record = index.unwrap_or(0) < self.records;
        let in_bytes = scalar_offset + offset + size <= self.records;
        match self.check {
            Some(0) => in_record && offset + size <= self.stride,
            Some(1) => in_record,
            Some(2) => self.records != 0,
            Some(_) if self.swizzle.is_some() && self.stride != 0 => in_record && offset + size <= self.stride,
            None if self.adds_lane && index.is_none() => true,
            None if self.stride != 0 && index.is_some() => in_record,
            _ => in_bytes,
        }
    }

    pub(super) fn address(&self, element: Element, lane: usize) -> Result<u64> {
        if !self.has_format && !self.adds_lane {
            return Err(fault!(
                Memory,
                "the buffer descriptor has no data format, so the hardware takes it for unbound"
            ));
        }
        let (index, offset) =
            (element.index.unwrap_or(0) + if self.adds_lane { lane as u64 } else { 0 }, element.offset);
        let within = match self.swizzle {
            Some((size, count)) => {
                (index / count * self.stride + offset / size * size) * count + index % count * size + offset % size
            }
            None => index * self.stride + offset,
        };
        Ok(self.base + element.scalar_offset + within)
    }
}
