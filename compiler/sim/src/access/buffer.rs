//! Buffer descriptors.

use opsmith_isa::resource::{self, Field, RangeCheck};
use opsmith_isa::{Feature, Target};

use crate::descriptors;
use crate::error::{Result, fault};
use crate::wave::{Place, Wave};

/// A descriptor, and the fields that an address depends on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Descriptor {
    pub words: resource::Buffer,
    pub base: u64,
    stride: u64,
    records: u64,
    counts_bytes: bool,
    /// The size of an element and the number of indices that are interleaved.
    swizzle: Option<(u64, u64)>,
    adds_lane: bool,
    has_format: bool,
    /// From GFX10 on, which range check applies.
    check: Option<RangeCheck>,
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
    pub(crate) fn for_scratch(base: u64, target: Target) -> [u64; 4] {
        let words = descriptors::buffer(target, base, 0, 0, u32::MAX as usize)
            .with(Field::BufferSwizzle, 1)
            .with(Field::BufferElementSize, 1)
            .with(Field::BufferIndexStride, (target.wave.lanes().ilog2() - 3).into())
            .with(Field::BufferAddsLane, 1)
            .with(Field::BufferRangeCheck, RangeCheck::Nothing.code());
        let words =
            if target.has(Feature::StrideInDataFormat) { words.with(Field::BufferDataFormat, 0) } else { words };
        words.words.map(u64::from)
    }

    pub(super) fn read(wave: &Wave, place: Place, target: Target) -> Result<Self> {
        let words: resource::Buffer = descriptors::read(wave, place, target, "the buffer descriptor")?;
        let stated = |field: Field| field.bits(target.processor).map(|bits| bits.get(&words.words));
        let element_size = match (words.get(Field::BufferSwizzle), stated(Field::BufferElementSize)) {
            (0, _) => None,
            (_, Some(size)) => Some(2 << size),
            (3, _) => Some(16),
            _ => Some(4),
        };
        Ok(Self {
            words,
            base: words.get(Field::BufferAddress),
            stride: words.get(Field::BufferStride),
            records: words.get(Field::BufferRecords),
            counts_bytes: target.has(Feature::BufferRecordsInBytes),
            swizzle: element_size.map(|size| (size, 8 << words.get(Field::BufferIndexStride))),
            adds_lane: words.get(Field::BufferAddsLane) != 0,
            has_format: stated(Field::BufferFormat).or_else(|| stated(Field::BufferDataFormat)) != Some(0),
            check: stated(Field::BufferRangeCheck).and_then(RangeCheck::from_code),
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
            Some(RangeCheck::IndexAndOffset) => in_record && offset + size <= self.stride,
            Some(RangeCheck::Index) => in_record,
            Some(RangeCheck::Nothing) => self.records != 0,
            Some(_) if self.swizzle.is_some() && self.stride != 0 => in_record && offset + size <= self.stride,
            None if self.adds_lane && index.is_none() => true,
            None if self.counts_bytes && self.swizzle.is_none() => {
                index.unwrap_or(0) * self.stride + scalar_offset + offset + size <= self.records
            }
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
