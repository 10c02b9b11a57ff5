//! LLVM's types as the IR's, with the sizes that the data layout gives them.
//!
//! An integer of an odd width is held in the next wider type, with zeros above it. A vector of a length that the
//! platform lacks is an array. Padding is no member of a struct. Offsets and strides are stated only where the IR's own
//! layout would differ.

use opsmith_ir::{AddressSpace, Layout, Member, Struct, Type, TypeData};

use super::Context;
use crate::syntax::{self, TypeId};
use crate::{MAX_TYPE_DEPTH, Result};

/// Vectors are taken apart lane by lane, so their length is limited.
const MAX_LANES: u32 = 1024;

#[derive(Clone, Copy)]
pub(super) struct TypeInfo {
    pub(super) ir: Type,
    /// The bytes that a store writes.
    pub(super) size: u32,
    pub(super) align: u32,
    /// Whether, in a shader, it is or holds a pointer or a resource's handle. Those never reach memory.
    pub(super) has_handles: bool,
    /// Whether it is or holds a pointer into AMD's LDS or scratch, where address 0 is a real place.
    pub(super) has_segment_pointers: bool,
}

impl TypeInfo {
    /// The bytes from one in an array to the next.
    pub(super) fn stride(self) -> u32 {
        self.size.next_multiple_of(self.align)
    }

    pub(super) fn plain(ir: Type, size: u32, align: u32) -> Self {
        Self { ir, size, align, has_handles: false, has_segment_pointers: false }
    }
}

/// The narrowest of the IR's integers that holds so many bits.
pub(super) fn holder(bits: u32) -> Option<Type> {
    if bits == 1 { Some(Type::BOOL) } else { Type::int(bits.max(8).checked_next_power_of_two()?) }
}

impl Context<'_> {
    #[inline]
    pub(super) fn ty(&mut self, id: TypeId) -> Result<Type> {
        Ok(self.info(id)?.ir)
    }

    #[inline]
    pub(super) fn info(&mut self, id: TypeId) -> Result<TypeInfo> {
        if let Some(info) = self.types[id.index()] {
            return Ok(info);
        }
        if self.type_depth == MAX_TYPE_DEPTH {
            let name = self.source.types.describe(id);
            return Err(self.error(format_args!("the type `{name}` holds itself, or nests over {MAX_TYPE_DEPTH} deep")));
        }
        self.type_depth += 1;
        let info = self.new_info(id)?;
        self.type_depth -= 1;
        self.types[id.index()] = Some(info);
        Ok(info)
    }

    #[cold]
    pub(super) fn refuse_type<T>(&self, id: TypeId) -> Result<T> {
        self.refuse(format_args!("the type `{}`", self.source.types.describe(id)))
    }

    fn new_info(&mut self, id: TypeId) -> Result<TypeInfo> {
        let number = |cx: &Self, ir: Option<Type>, kind, bits: u32| match ir {
            Some(ir) => Ok(TypeInfo::plain(ir, bits.div_ceil(8), cx.layout.align(kind, bits))),
            None => cx.refuse_type(id),
        };
        match &self.source.types[id] {
            syntax::Type::Void => Ok(TypeInfo::plain(Type::VOID, 0, 1)),
            &syntax::Type::Int(bits @ 65..=128) => {
                Ok(TypeInfo::plain(self.ir.pool.vector(Type::I64, 2), bits.div_ceil(8), self.layout.align('i', bits)))
            }
            &syntax::Type::Int(bits) => number(self, holder(bits), 'i', bits),
            &syntax::Type::Float(bits) => number(self, Type::float(bits), 'f', bits),
            &syntax::Type::Pointer(number) => {
                // In a shader, address space 0 is wherever the optimizer finds that it points.
                let space = if self.is_shader && number == 0 { AddressSpace::Generic } else { self.space(number)? };
                Ok(self.pointer_info(space))
            }
            &syntax::Type::Vector { element, len } => {
                let (scalar, bits) = (self.ty(element)?, self.source.types.bits(element));
                if !scalar.is_scalar() || len > MAX_LANES {
                    return self.refuse_type(id);
                }
                let ir = self.vector(scalar, len);
                number(self, Some(ir), 'v', bits * len)
            }
            &syntax::Type::Array { element, len } => {
                let element = self.info(element)?;
                self.array(element, len, element.stride())
            }
            syntax::Type::Struct { name, members, is_packed } => match self.padded_array(id) {
                Some((element, len, step)) => {
                    let (element, stride) = (self.info(element)?, self.info(step)?.stride());
                    let array = self.array(element, len, stride)?;
                    self.structure(id, None, members, None)?;
                    Ok(TypeInfo { size: array.size - stride + element.stride(), align: 1, ..array })
                }
                None => self.structure(id, *name, members, (!is_packed).then_some(&[])),
            },
            syntax::Type::Target { .. } => self.target_type(id),
            syntax::Type::Other(_) | syntax::Type::Undefined(..) => self.refuse_type(id),
        }
    }

    pub(super) fn space(&self, number: u32) -> Result<AddressSpace> {
        self.platform.address_space(number).map_or_else(|| self.refuse(format_args!("address space {number}")), Ok)
    }

    pub(super) fn pointer_info(&mut self, space: AddressSpace) -> TypeInfo {
        let stated =
            self.layout.pointer_bits.filter(|_| self.platform.is_hlsl()).map(|bits| if bits == 32 { 4 } else { 8 });
        let size = stated.unwrap_or(self.ir.pool.addressing.pointer_size(space));
        let has_segment_pointers = self.platform.is_segment(space);
        TypeInfo {
            ir: self.ir.pool.pointer(space),
            size,
            align: size,
            has_handles: self.is_shader,
            has_segment_pointers,
        }
    }

    pub(super) fn vector(&mut self, scalar: Type, len: u32) -> Type {
        match len {
            1 => scalar,
            _ if self.platform.has_vectors_of(len) => self.ir.pool.vector(scalar, len as u8),
            _ => self.ir.pool.array(scalar, len, None),
        }
    }

    /// The type of the memory that holds `info`.
    pub(super) fn in_memory(&self, info: TypeInfo) -> Type {
        if info.has_handles && self.ir.pool.space(info.ir).is_some() { Type::I32 } else { info.ir }
    }

    fn checked_size(&self, size: u64) -> Result<u32> {
        if size <= i32::MAX as u64 { Ok(size as u32) } else { self.refuse("a type of 2 GiB or more") }
    }

    fn array(&mut self, element: TypeInfo, len: u64, stride: u32) -> Result<TypeInfo> {
        let size = self.checked_size(len.saturating_mul(stride.max(1).into()))? * stride.min(1);
        let (ty, pool) = (self.in_memory(element), &mut self.ir.pool);
        let natural = pool.layout(ty);
        let stride = (natural.size.checked_next_multiple_of(natural.align) != Some(stride)).then_some(stride);
        Ok(TypeInfo { ir: pool.array(ty, len as u32, stride), size, ..element })
    }

    /// A constant buffer's array is `<{ [N x <{ T, padding }>], T }>`. Gives T, the length and the padded type.
    fn padded_array(&self, id: TypeId) -> Option<(TypeId, u64, TypeId)> {
        let pair = |id| match &self.source.types[id] {
            syntax::Type::Struct { name: None, members, is_packed: true } => <[TypeId; 2]>::try_from(&members[..]).ok(),
            _ => None,
        };
        let [most, last] = pair(id)?;
        let syntax::Type::Array { element: padded, len } = self.source.types[most] else { return None };
        pair(padded)
            .filter(|[first, rest]| *first == last && self.is_padding(*rest))
            .map(|_| (last, len.saturating_add(1), padded))
    }

    /// Whether a member only takes up room. HLSL has no bytes, so clang's are padding.
    pub(super) fn is_padding(&self, id: TypeId) -> bool {
        match self.source.types[id] {
            syntax::Type::Target { name, .. } => name.ends_with(".Padding"),
            syntax::Type::Array { len: 0, .. } => true,
            syntax::Type::Array { element, .. } => self.is_shader && element == TypeId::I8,
            _ => self.is_shader && id == TypeId::I8,
        }
    }

    /// `stated` holds the offsets of the first members; the rest are aligned. Without it the struct is packed.
    pub(super) fn structure(
        &mut self,
        id: TypeId,
        name: Option<&str>,
        members: &[TypeId],
        stated: Option<&[u32]>,
    ) -> Result<TypeInfo> {
        let (mut end, mut align, mut has_handles, mut has_segment_pointers) = (0u32, 1, false, false);
        let (mut natural_end, mut natural_align, mut is_natural) = (0u32, 1, true);
        let (mut kept, mut offsets) = (Vec::new(), Vec::new());
        for (index, &member) in members.iter().enumerate() {
            let info = self.info(member)?;
            let member_align = if stated.is_some() { info.align } else { 1 };
            let offset =
                stated.and_then(|stated| stated.get(index).copied()).unwrap_or(end.next_multiple_of(member_align));
            end = end.max(self.checked_size(u64::from(offset) + u64::from(info.stride()))?);
            (align, has_handles) = (align.max(member_align), has_handles || info.has_handles);
            has_segment_pointers |= info.has_segment_pointers;
            offsets.push(offset);
            if !self.is_padding(member) {
                let ty = self.in_memory(info);
                let natural = self.ir.pool.layout(ty);
                is_natural &= natural_end.checked_next_multiple_of(natural.align) == Some(offset);
                (natural_end, natural_align) = (offset.saturating_add(natural.size), natural_align.max(natural.align));
                kept.push(Member { offset: Some(offset), ..Member::new(ty) });
            }
        }
        self.member_offsets.insert(id, offsets.into());
        let size = self.checked_size(end.next_multiple_of(align).into())?;
        let is_natural = is_natural && natural_end.checked_next_multiple_of(natural_align) == Some(size);
        if is_natural && name.is_none() {
            let ir = self.tuple(kept.iter().map(|member| member.ty).collect());
            return Ok(TypeInfo { ir, size, align, has_handles, has_segment_pointers });
        }
        kept.iter_mut().filter(|_| is_natural).for_each(|member| member.offset = None);
        let name = name.map(|name| syntax::Name::Text(name.trim_start_matches("struct.")).to_string());
        // The struct's own layout is stated too, so that nested types never make it dear to ask for.
        let layout = Some(Layout {
            size,
            align: if is_natural { natural_align } else { natural_align.min(1 << size.trailing_zeros().min(3)) },
        });
        let ir = self.ir.pool.declare_struct(Struct { name, members: kept, layout, ..Struct::default() });
        Ok(TypeInfo { ir, size, align, has_handles, has_segment_pointers })
    }

    /// The nameless struct of these members.
    pub(super) fn tuple(&mut self, members: Box<[Type]>) -> Type {
        *self.tuples.entry(members).or_insert_with_key(|members| {
            let members = members.iter().copied().map(Member::new).collect();
            let ty = self.ir.pool.declare_struct(Struct { members, ..Struct::default() });
            if let (layout, TypeData::Struct(id)) = (self.ir.pool.layout(ty), self.ir.pool[ty]) {
                self.ir.pool.struct_mut(id).layout = Some(layout);
            }
            ty
        })
    }

    /// The type of a struct's member, and its offset. `None` for any other type.
    pub(super) fn member(&mut self, id: TypeId, index: u64) -> Result<Option<(TypeId, u32)>> {
        let members = match &self.source.types[id] {
            syntax::Type::Struct { members, .. } => members,
            syntax::Type::Target { name, types, .. } if name.ends_with(".Layout") => {
                let Some(syntax::Type::Struct { members, .. }) = types.first().map(|ty| &self.source.types[*ty]) else {
                    return self.refuse_type(id);
                };
                members
            }
            _ => return Ok(None),
        };
        self.info(id)?;
        match members.get(index as usize) {
            Some(&member) => Ok(Some((member, self.member_offsets[&id][index as usize]))),
            None => Err(self.error(format_args!("`{}` has no member {index}", self.source.types.describe(id)))),
        }
    }

    /// The width of a type's integers, if the IR has no type of that width.
    #[inline]
    pub(super) fn odd_width(&self, id: TypeId) -> Option<u32> {
        match self.source.types[self.source.types.scalar(id)] {
            syntax::Type::Int(bits) if !matches!(bits, 8 | 16 | 32 | 64) => Some(bits),
            _ => None,
        }
    }
}
