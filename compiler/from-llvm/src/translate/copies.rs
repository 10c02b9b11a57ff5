//! `memcpy` and its kin, and OpenCL's copies by a whole workgroup.

use opsmith_ir::{Access, Attribute, Builtin, Constant, Op, Pool, Type, TypeData, Value};
use opsmith_library::Lanes;

use super::Body;
use super::memory::offset;
use crate::Result;

/// A shader's copy of more scalars and vectors than this is left as bytes.
const MAX_TYPED_PIECES: usize = 4096;

impl Body<'_, '_> {
    /// The variable, global or array element that a pointer is a constant number of bytes into.
    pub(super) fn base_of(&self, mut pointer: Value) -> (Value, i64) {
        let mut bytes = 0i64;
        while let Some(inst) = self.function.producer(pointer).filter(|inst| self.function[*inst].op == Op::PtrOffset) {
            let operands = self.function.operands(inst);
            let Some(step) = self.cx.ir.pool.bits(operands[1]) else { break };
            (pointer, bytes) = (operands[0], bytes.wrapping_add(self.type_of(operands[1]).sign_extend(step)));
        }
        (pointer, bytes)
    }

    /// The scalars and vectors that are declared in so many bytes at `pointer`, with their offsets from it.
    fn declared_at(&self, pointer: Value, size: Value) -> Option<Vec<(i64, Type)>> {
        let pool = &self.cx.ir.pool;
        let ((base, start), size) = (self.base_of(pointer), i64::from(u32::try_from(pool.bits(size)?).ok()?));
        let ty = match (pool.get(base), self.function.producer(base).map(|inst| self.function[inst].attribute)) {
            (Some(&Constant::Global(global)), _) => self.cx.ir.globals[global].ty,
            (_, Some(Attribute::Access(Access { ty, .. }) | Attribute::Element(ty, _))) => ty,
            // A buffer's element.
            (_, Some(Attribute::Type(block))) => pool.declared_element(pool.declared_element(block, 0)?, 0)?,
            _ => return None,
        };
        let mut pieces = Vec::new();
        let is_inside = start >= 0 && start.saturating_add(size) <= pool.layout(ty).size.next_multiple_of(16).into();
        (self.cx.is_shader && is_inside).then(|| leaves(pool, ty, -start, size, &mut pieces))??;
        Some(pieces)
    }

    /// A shader's memory has types, so its copies are made piece by piece.
    pub(super) fn copy_memory(&mut self, [to, from, size]: [Value; 3], align: u32) -> Result<()> {
        if self.copy_handles(to, from, size)? {
            return Ok(());
        }
        let pieces = self.declared_at(to, size).or_else(|| self.declared_at(from, size));
        let mut builder = self.build();
        let Some(pieces) = pieces else {
            builder.inst(Op::CopyMemory, Attribute::Access(Access { ty: Type::I8, align }), &[to, from, size]);
            return Ok(());
        };
        for (start, ty) in pieces {
            let [to, from] = [to, from].map(|pointer| offset(&mut builder, pointer, start));
            builder.copy(Access::of(ty), to, from);
        }
        Ok(())
    }

    pub(super) fn fill_memory(&mut self, [to, byte, size]: [Value; 3], align: u32) {
        let pieces = self.declared_at(to, size).zip(self.cx.ir.pool.bits(byte));
        let mut builder = self.build();
        let Some((pieces, byte)) = pieces else {
            builder.inst(Op::FillMemory, Attribute::Access(Access { ty: Type::I8, align }), &[to, byte, size]);
            return;
        };
        for (start, ty) in pieces {
            let (place, value) =
                (offset(&mut builder, to, start), builder.filled(ty, u64::from_le_bytes([byte as u8; 8])));
            builder.store(Access::of(ty), place, value);
        }
    }

    /// The places may overlap.
    pub(super) fn move_memory(&mut self, [to, from, size]: [Value; 3], align: u32) -> Result<()> {
        let pieces = self.declared_at(to, size).or_else(|| self.declared_at(from, size));
        let byte = Access::of(Type::I8);
        if let Some(pieces) = pieces {
            let mut builder = self.build();
            let load = |&(start, ty): &(i64, Type)| {
                let place = offset(&mut builder, from, start);
                builder.load(Access::of(ty), place)
            };
            let values: Vec<_> = pieces.iter().map(load).collect();
            for ((start, ty), value) in pieces.into_iter().zip(values) {
                let place = offset(&mut builder, to, start);
                builder.store(Access::of(ty), place, value);
            }
            return Ok(());
        }
        let (ty, pointer) = (self.type_of(size), self.type_of(to));
        let can_overlap = pointer == self.type_of(from) || [to, from].iter().any(|pointer| self.is_generic(*pointer));
        if !can_overlap {
            return self.copy_memory([to, from, size], align);
        }
        let common = if self.is_generic(from) { self.type_of(from) } else { pointer };
        let [to, from] = [self.coerce(to, common)?, self.coerce(from, common)?];
        let mut builder = self.build();
        let addresses = [to, from].map(|pointer| builder.typed(Op::PtrToInt, Type::I64, &[pointer]));
        let (goes_up, last) = (builder.op(Op::Ult, &addresses), builder.apply_with(Op::Isub, size, 1));
        let [zero, one] = [0, 1].map(|number| builder.filled(ty, number));
        builder.count(zero, size, one, |builder, index| {
            let from_the_end = builder.op(Op::Isub, &[last, index]);
            let index = builder.op(Op::Select, &[goes_up, index, from_the_end]);
            let [to, from] = [to, from].map(|pointer| builder.op(Op::PtrOffset, &[pointer, index]));
            builder.copy(byte, to, from);
        });
        Ok(())
    }

    fn is_generic(&self, pointer: Value) -> bool {
        self.cx.ir.pool.space(self.type_of(pointer)) == Some(opsmith_ir::AddressSpace::Generic)
    }

    /// `async_work_group_copy`: each invocation copies its share at once. `stride` is that of the global side.
    pub(super) fn group_copy(&mut self, [to, from, count]: [Value; 3], stride: Option<Value>, size: u32) {
        let word = Type::int(8 * size.min(4)).unwrap_or(Type::I32);
        let element = if size > 4 { self.cx.ir.pool.array(word, size / 4, None) } else { word };
        let mut builder = self.build();
        let ty = builder.type_of(count);
        let [x, y, z] = [0, 1, 2].map(|axis| builder.builtin(Builtin::GroupSize, axis));
        let (area, first) = (builder.op(Op::Imul, &[x, y]), builder.builtin(Builtin::LocalIndex, 0));
        let volume = builder.op(Op::Imul, &[area, z]);
        let [first, step] = [first, volume].map(|value| builder.resize(Op::Zext, value, ty));
        builder.count(first, count, step, |builder, index| {
            let [to, from] = [to, from].map(|pointer| {
                let own = builder.type_of(pointer);
                let stride = stride.filter(|_| builder.pool.space(own) != Some(opsmith_ir::AddressSpace::Workgroup));
                let index = stride.map_or(index, |stride| builder.op(Op::Imul, &[index, stride]));
                builder.value(Op::PtrIndex, Attribute::Element(element, size), own, &[pointer, index])
            });
            builder.copy(Access { ty: element, align: size }, to, from);
        });
    }
}

/// Appends the pieces of a `ty` at `start` that lie in `0..end`. `None` if the range cuts a scalar, or they are too many.
fn leaves(pool: &Pool, ty: Type, start: i64, end: i64, pieces: &mut Vec<(i64, Type)>) -> Option<()> {
    let size = i64::from(pool.layout(ty).size);
    if start >= end || start + size <= 0 || size == 0 {
        return Some(());
    }
    let is_whole = start >= 0 && start + size <= end;
    match pool[ty] {
        TypeData::Bool | TypeData::Int(_) | TypeData::Float(_) | TypeData::Vector { .. } if is_whole => {
            pieces.push((start, ty));
            (pieces.len() <= MAX_TYPED_PIECES).then_some(())
        }
        _ => (0..pool.element_count(ty).filter(|count| *count as usize <= 16 * MAX_TYPED_PIECES)?).try_for_each(
            |index| {
                leaves(
                    pool,
                    pool.declared_element(ty, index)?,
                    start + i64::from(pool.element_offset(ty, index)),
                    end,
                    pieces,
                )
            },
        ),
    }
}
