//! Variables, addresses, loads and stores.

use opsmith_ir::{Access, AddressSpace, Attribute, Builder, Flags, Op, Type, Value};
use opsmith_library::{Lanes, Widen};

use super::{Body, Item};
use crate::Result;
use crate::syntax::{self, Operand, TypeId};

/// `pointer` plus a number of bytes.
pub(super) fn offset(builder: &mut Builder<'_>, pointer: Value, bytes: i64) -> Value {
    if bytes == 0 {
        return pointer;
    }
    let bytes = builder.pool.scalar(if i32::try_from(bytes).is_ok() { Type::I32 } else { Type::I64 }, bytes as u64);
    let flags = std::mem::take(&mut builder.flags);
    let moved = builder.op(Op::PtrOffset, &[pointer, bytes]);
    builder.flags = flags;
    moved
}

impl Body<'_, '_> {
    pub(super) fn allocate(&mut self, element: TypeId, align: u32, count: Option<Value>) -> Result<Value> {
        let info = self.cx.info(element)?;
        let ty = self.cx.in_memory(info);
        let ty = match count.map(|count| self.cx.ir.pool.bits(count)) {
            None | Some(Some(1)) => ty,
            Some(Some(count)) if count.saturating_mul(info.stride().max(1).into()) <= i32::MAX as u64 => {
                self.cx.ir.pool.array(ty, count as u32, Some(info.stride()))
            }
            Some(_) => return self.cx.refuse("an `alloca` whose size is not a constant below 2 GiB"),
        };
        Ok(self.variable(self.access(ty, align.max(info.align))))
    }

    pub(super) fn variable(&mut self, access: Access) -> Value {
        let pointer = self.cx.ir.pool.pointer(AddressSpace::Function);
        Builder { flags: Flags::NONE, ..self.build() }.value(Op::Variable, Attribute::Access(access), pointer, &[])
    }

    /// In a shader, everything is aligned to its scalars, whatever clang says of packed structs.
    pub(super) fn access(&self, ty: Type, align: u32) -> Access {
        Access { ty, align: if self.cx.is_shader { 0 } else { align } }
    }

    /// `getelementptr`: a step for each index that varies, and one for all the rest.
    pub(super) fn address(&mut self, element: TypeId, operands: &[Operand], items: &[Item]) -> Result<Item> {
        self.flags = Flags::NONE;
        let (mut base, mut bytes, mut ty) = (items[0], 0i64, element);
        for (place, (operand, item)) in operands.iter().zip(items).enumerate().skip(1) {
            let mut index = self.plain(*item)?;
            let bits = self.cx.source.types.bits(operand.ty);
            if !self.type_of(index).is_scalar() {
                return self.cx.refuse("a vector of addresses");
            }
            let spare = 64 - bits;
            let constant = self.cx.ir.pool.bits(index).map(|value| (value as i64) << spare >> spare);
            if place > 1 {
                if let Some((member, offset)) = self.cx.member(ty, constant.unwrap_or(-1) as u64)? {
                    (ty, bytes) = (member, bytes.wrapping_add(offset.into()));
                    continue;
                }
                let (syntax::Type::Array { element, .. } | syntax::Type::Vector { element, .. }) =
                    self.cx.source.types[ty]
                else {
                    return Err(self.cx.error(format_args!("`{}` has no elements", self.cx.source.types.describe(ty))));
                };
                ty = element;
            }
            if constant == Some(0) {
                continue;
            }
            let info = self.cx.info(ty)?;
            if let Some(constant) = constant {
                bytes = bytes.wrapping_add(constant.wrapping_mul(info.stride().into()));
                continue;
            }
            if self.cx.odd_width(operand.ty).is_some() {
                index = self.widen(index, bits, Widen::Sign);
            }
            if self.cx.is_shader {
                index = self.build().resize(Op::Sext, index, Type::I32);
            }
            let (pointer, step) = (self.plain(base)?, Attribute::Element(self.cx.in_memory(info), info.stride()));
            let own = self.type_of(pointer);
            base = Item::Value(match info.stride() {
                0 => pointer,
                1 => self.build().typed(Op::PtrOffset, own, &[pointer, index]),
                _ => self.build().value(Op::PtrIndex, step, own, &[pointer, index]),
            });
        }
        Ok(match base {
            Item::Packet(packet) => Item::Packet(packet.plus(bytes)),
            Item::Texel(texel) => Item::Texel(texel.plus(bytes)),
            _ => {
                let pointer = self.plain(base)?;
                Item::Value(offset(&mut self.build(), pointer, bytes))
            }
        })
    }

    pub(super) fn load(&mut self, written: TypeId, align: u32, from: Item) -> Result<Value> {
        let info = self.cx.info(written)?;
        let pointer = match from {
            Item::Packet(packet) => return self.load_from_packet(packet, info),
            Item::Texel(texel) => return self.load_texel(texel, info.ir),
            _ => self.plain(from)?,
        };
        if info.has_handles {
            return self.load_handle(pointer, info.ir);
        }
        let align = if align == 0 { info.align } else { align };
        let Some(bits) = self.odd_in_memory(written)? else {
            let access = self.access(info.ir, align);
            return Ok(self.build().load(access, pointer));
        };
        let mut builder = self.build();
        let mut whole = builder.filled(info.ir, 0);
        for (start, access) in pieces(info.size, align) {
            let place = offset(&mut builder, pointer, start.into());
            let piece = builder.load(access, place);
            let wide = builder.resize(Op::Zext, piece, info.ir);
            let raised = builder.apply_with(Op::Shl, wide, (8 * start).into());
            whole = builder.op(Op::Or, &[whole, raised]);
        }
        Ok(self.keep_low(whole, bits))
    }

    pub(super) fn store(&mut self, written: TypeId, align: u32, to: Item, value: Item) -> Result<()> {
        let (info, value) = (self.cx.info(written)?, self.plain(value)?);
        let pointer = match to {
            Item::Texel(texel) => return self.store_texel(texel, value),
            _ => self.plain(to)?,
        };
        if info.has_handles {
            return self.store_handle(pointer, value);
        }
        let align = if align == 0 { info.align } else { align };
        if self.odd_in_memory(written)?.is_none() {
            let (access, value) = (self.access(info.ir, align), self.coerce(value, info.ir)?);
            self.build().store(access, pointer, value);
            return Ok(());
        }
        let mut builder = self.build();
        for (start, access) in pieces(info.size, align) {
            let (place, lowered) =
                (offset(&mut builder, pointer, start.into()), builder.apply_with(Op::Lshr, value, (8 * start).into()));
            let piece = builder.resize(Op::Zext, lowered, access.ty);
            builder.store(access, place, piece);
        }
        Ok(())
    }

    /// The width of an integer that must be accessed in pieces.
    fn odd_in_memory(&self, ty: TypeId) -> Result<Option<u32>> {
        match self.cx.odd_width(ty) {
            Some(128) => Ok(None),
            Some(bits) if bits > 64 || self.cx.source.types.scalar(ty) != ty => {
                self.cx.refuse(format_args!("`{}` in memory", self.cx.source.types.describe(ty)))
            }
            bits => Ok(bits.filter(|bits| *bits > 1)),
        }
    }
}

/// The offsets and accesses that cover so many bytes, widest first.
fn pieces(size: u32, align: u32) -> impl Iterator<Item = (u32, Access)> {
    let widths = [Type::I64, Type::I32, Type::I16, Type::I8].into_iter().filter(move |ty| size & (ty.bits() / 8) != 0);
    widths.scan(0, move |end, ty| {
        let start = std::mem::replace(end, *end + ty.bits() / 8);
        Some((start, Access { ty, align: align.min(ty.bits() / 8) }))
    })
}
