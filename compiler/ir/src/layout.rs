//! Sizes and offsets. Where the source states none, things lie as in C, with a vector aligned like its component.

use crate::{AddressSpace, Member, Pool, Type, TypeData};

/// How wide a module's pointers are when they are stored, or turned into integers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Addressing {
    /// A shader's: only pointers to global memory are ever stored, in 64 bits.
    #[default]
    Logical,
    /// All have 32 bits.
    Physical32,
    /// All have 64 bits.
    Physical64,
    /// Pointers to an invocation's or a workgroup's memory have 32 bits, and the rest 64.
    Segmented,
}

impl Addressing {
    /// The bytes in a pointer into `space`.
    pub fn pointer_size(self, space: AddressSpace) -> u32 {
        match (self, space) {
            (Self::Physical32, _) => 4,
            (Self::Segmented, AddressSpace::Function | AddressSpace::Private | AddressSpace::Workgroup) => 4,
            _ => 8,
        }
    }
}

/// The room that a type takes in memory. A size that would pass 4 GiB is `u32::MAX`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Layout {
    /// Bytes. An array whose length is not known counts as empty.
    pub size: u32,
    /// Its address is a multiple of this power of two.
    pub align: u32,
}

fn round_up(offset: u32, align: u32) -> u32 {
    offset.checked_next_multiple_of(align).unwrap_or(u32::MAX)
}

impl Pool {
    /// The size and alignment of `ty`.
    pub fn layout(&self, ty: Type) -> Layout {
        let word = |size| Layout { size, align: size };
        match self[ty] {
            TypeData::Void => Layout { size: 0, align: 1 },
            TypeData::Bool => word(1),
            TypeData::Int(bits) | TypeData::Float(bits) => word(u32::from(bits) / 8),
            TypeData::Pointer(space) => word(self.addressing.pointer_size(space)),
            TypeData::Image(_) | TypeData::Sampler => word(4),
            TypeData::SampledImage(_) => word(8),
            TypeData::Opaque(id) => self[id].layout.unwrap_or(word(4)),
            TypeData::Matrix { column, layout: Some(layout), .. } if layout.row_major => {
                let size = layout.stride.saturating_mul(self.components(column).into());
                Layout { size, ..self.layout(column) }
            }
            TypeData::Vector { element, .. }
            | TypeData::Array { element, .. }
            | TypeData::Matrix { column: element, .. }
            | TypeData::Column { vector: element, .. } => {
                let element = self.layout(element);
                let stride = self.stated_stride(ty).unwrap_or(round_up(element.size, element.align));
                Layout { size: stride.saturating_mul(self.element_count(ty).unwrap_or(0)), align: element.align }
            }
            TypeData::Struct(id) => self[id].layout.unwrap_or_else(|| {
                let (end, align) = self.placed(&self[id].members).fold((0, 1), |(end, align), (offset, member)| {
                    (offset.saturating_add(member.size).max(end), member.align.max(align))
                });
                Layout { size: round_up(end, align), align }
            }),
        }
    }

    /// The bytes from one element of an array, a vector or a matrix to the next.
    pub fn stride(&self, ty: Type) -> u32 {
        self.stated_stride(ty).unwrap_or_else(|| {
            let element = self.layout(self.declared_element(ty, 0).unwrap_or(ty));
            round_up(element.size, element.align)
        })
    }

    /// The offset in bytes of one element of a composite.
    pub fn element_offset(&self, ty: Type, index: u32) -> u32 {
        match self[ty] {
            TypeData::Struct(id) => {
                let (members, index) = (&self[id].members, index as usize);
                let stated = members.get(index).and_then(|member| member.offset);
                stated.or_else(|| Some(self.placed(members).nth(index)?.0)).unwrap_or(u32::MAX)
            }
            _ => self.stride(ty).saturating_mul(index),
        }
    }

    fn stated_stride(&self, ty: Type) -> Option<u32> {
        match self[ty] {
            TypeData::Array { stride, .. } => stride,
            TypeData::Column { stride, .. } => Some(stride),
            TypeData::Matrix { column, layout: Some(layout), .. } => {
                Some(if layout.row_major { self.layout(self.component(column)).size } else { layout.stride })
            }
            _ => None,
        }
    }

    /// Each member's offset and layout.
    fn placed(&self, members: &[Member]) -> impl Iterator<Item = (u32, Layout)> {
        members.iter().scan(0, |end, member| {
            let layout = self.layout(member.ty);
            let offset = member.offset.unwrap_or(round_up(*end, layout.align));
            *end = offset.saturating_add(layout.size);
            Some((offset, layout))
        })
    }
}
