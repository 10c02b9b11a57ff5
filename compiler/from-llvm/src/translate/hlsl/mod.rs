//! HLSL's resources. A handle is the address of the resource's global, so it needs no type of its own.

mod bindings;
mod buffers;
mod handles;
mod images;

use opsmith_ir::{Attribute, MemoryKinds, Op, Ordering, Scope, Sync, Type, Value};
use opsmith_library::{Lanes, Special};

use super::memory::offset;
use super::{Body, Item};
use crate::Result;
use crate::syntax::{self, Operand, TypeId};
use bindings::{Declaration, Register};
use buffers::Contents;

pub(super) use bindings::Resources;
pub(super) use handles::Handles;
pub(super) use images::Texel;

/// The bytes in a row of a constant buffer.
const ROW_BYTES: u64 = 16;

impl Body<'_, '_> {
    pub(super) fn call_hlsl(
        &mut self,
        name: &str,
        special: Special,
        result: TypeId,
        arguments: &[Operand],
        values: &[Value],
    ) -> Result<Option<Item>> {
        if !self.cx.is_shader {
            return self.cx.refuse(format_args!("`{name}`, outside a shader,"));
        }
        let handle_type = arguments.first().map_or(TypeId::VOID, |first| first.ty);
        Ok(Some(Item::Value(match (special, values) {
            (Special::BoundResource | Special::UnboundResource, &[first, second, count, index, ref rest @ ..]) => {
                let [first, second, count] = [self.known(first)?, self.known(second)?, self.known(count)?];
                let (space, register) = match special {
                    Special::BoundResource => (first, Register::Stated(second)),
                    _ => (second, Register::Implicit(first)),
                };
                let name = rest.last().and_then(|name| self.string_at(*name));
                let resource = self.cx.declare(Declaration { ty: Some(result), space, register }, count, name)?;
                self.handle(resource, index)
            }
            (Special::BoundCounter | Special::UnboundCounter, &[owner, number, space]) => {
                let (number, space) = (self.known(number)?, self.known(space)?);
                let register = if special == Special::BoundCounter {
                    Register::Stated(number)
                } else {
                    Register::Implicit(number)
                };
                self.counter_of(owner, Some((space, register)))?
            }
            (Special::NonUniformIndex, &[index]) => {
                self.handles.non_uniform.insert(index);
                index
            }
            (Special::ResourceElement, &[handle, index]) => return self.element(handle_type, handle, index).map(Some),
            (Special::ResourceLength, &[handle]) => self.length(handle_type, handle)?,
            (Special::UpdateCounter, &[handle, step]) => self.update_counter(handle, step)?,
            (Special::LoadElement, &[handle, index, ref within @ ..]) => {
                let place = self.part_of_element(handle_type, handle, index, within)?;
                self.load_with_status(result, place)?
            }
            (Special::StoreElement, &[handle, index, ref within @ .., value]) => {
                let place = self.part_of_element(handle_type, handle, index, within)?;
                return self.store(arguments[arguments.len() - 1].ty, 0, place, Item::Value(value)).map(|()| None);
            }
            (Special::LoadRow, &[handle, row]) => self.load_row(result, handle, row)?,
            (Special::Discard, [] | [_]) => {
                self.discard(values.first().copied().unwrap_or(Value::TRUE));
                return Ok(None);
            }
            _ => return Err(self.cx.error(format_args!("`{name}` is called with the wrong arguments"))),
        })))
    }

    fn known(&self, value: Value) -> Result<u32> {
        let bits = self.cx.ir.pool.bits(value);
        bits.map(|bits| bits as u32)
            .ok_or_else(|| self.cx.error("a resource's register, space and count must be constants"))
    }

    fn element(&mut self, ty: TypeId, handle: Value, index: Value) -> Result<Item> {
        let kind = self.cx.resource_type(ty)?;
        let (pointer, first) = (self.type_of(handle), self.cx.ir.pool.i32(0));
        let mut builder = self.build();
        Ok(Item::Value(match kind.contents {
            Contents::Texels => return Ok(Item::Texel(Texel { image: handle, index, ty, offset: 0 })),
            Contents::Bytes => builder.op(Op::PtrOffset, &[handle, index]),
            Contents::Elements => builder.value(Op::Chain, Attribute::Type(kind.ty), pointer, &[handle, first, index]),
            Contents::Members => builder.value(Op::Chain, Attribute::Type(kind.ty), pointer, &[handle, index]),
        }))
    }

    fn part_of_element(&mut self, ty: TypeId, handle: Value, index: Value, within: &[Value]) -> Result<Item> {
        let within = within.first().copied().filter(|bytes| !self.is_undefined(*bytes));
        Ok(match (self.element(ty, handle, index)?, within) {
            (Item::Value(element), Some(bytes)) => Item::Value(self.build().op(Op::PtrOffset, &[element, bytes])),
            (element, _) => element,
        })
    }

    /// DirectX's loads also say whether the memory is mapped, which it always is.
    fn load_with_status(&mut self, result: TypeId, place: Item) -> Result<Value> {
        match &self.cx.source.types[result] {
            syntax::Type::Struct { members, .. } if members.get(1) == Some(&TypeId::I1) => {
                let (value, pair) = (self.load(members[0], 0, place)?, self.cx.ty(result)?);
                Ok(self.build().typed(Op::Construct, pair, &[value, Value::TRUE]))
            }
            _ => self.load(result, 0, place),
        }
    }

    fn load_row(&mut self, result: TypeId, handle: Value, row: Value) -> Result<Value> {
        let ty = self.cx.ty(result)?;
        let mut builder = self.build();
        let bytes = builder.apply_with(Op::Imul, row, ROW_BYTES);
        let (start, mut parts) = (builder.op(Op::PtrOffset, &[handle, bytes]), Vec::new());
        for index in 0..builder.pool.element_count(ty).unwrap_or(0).min(ROW_BYTES as u32) {
            let (part, bytes) =
                (builder.pool.declared_element(ty, index).unwrap_or(ty), builder.pool.element_offset(ty, index));
            let place = offset(&mut builder, start, bytes.into());
            parts.push(builder.load(opsmith_ir::Access::of(part), place));
        }
        Ok(builder.typed(Op::Construct, ty, &parts))
    }

    fn length(&mut self, ty: TypeId, handle: Value) -> Result<Value> {
        let kind = self.cx.resource_type(ty)?;
        if kind.contents == Contents::Texels {
            let image = self.build().load(opsmith_ir::Access::of(kind.ty), handle);
            return Ok(self.build().value(Op::ImageSize, images::PLAIN, Type::I32, &[image]));
        }
        let mut builder = self.build();
        let count = builder.value(Op::ArrayLength, Attribute::Type(kind.ty), Type::I32, &[handle]);
        Ok(if kind.contents == Contents::Bytes { builder.apply_with(Op::Imul, count, 4) } else { count })
    }

    /// Counting up gives the old count, and counting down the new one.
    fn update_counter(&mut self, handle: Value, step: Value) -> Result<Value> {
        let (counter, step) = (self.counter_of(handle, None)?, self.known(step)? as i8);
        let sync = Sync { scope: Scope::Device, ordering: Ordering::Relaxed, memory: MemoryKinds::default() };
        let mut builder = self.build();
        let change = builder.pool.i32(i32::from(step).cast_unsigned());
        let old = builder.value(Op::AtomicIadd, Attribute::Sync(sync), Type::I32, &[counter, change]);
        Ok(if step < 0 { builder.op(Op::Iadd, &[old, change]) } else { old })
    }

    fn discard(&mut self, condition: Value) {
        let mut builder = self.build();
        let arms = builder.construct(Op::If, &[condition], 2).1;
        builder.within(arms.at(0), |builder| builder.inst(Op::Kill, Attribute::None, &[]));
        builder.within(arms.at(1), |builder| builder.inst(Op::Yield, Attribute::None, &[]));
    }
}
