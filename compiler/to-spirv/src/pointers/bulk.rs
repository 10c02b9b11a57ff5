//! `copy_memory` and `fill_memory`. Only a kernel has the first, and nothing the second.

use opsmith_ir::{Access, Attribute, Flags, Inst, Op, Pool, Type, TypeData, Value};

use super::transfer::{Action, extent, indexes_within, member_at};
use super::{Legalizer, Place, Pointee, Result};

/// A longer run that has no one type is moved by a loop.
const MAX_PIECES: usize = 1 << 10;

/// The largest part of a `ty` that starts at `offset` and fits in `room` bytes; nothing if padding is there.
fn piece_at(pool: &Pool, ty: Type, offset: i64, room: i64, scalars_only: bool) -> Option<Type> {
    let size = extent(pool, ty);
    if offset == 0 && (1..=room).contains(&size) && (ty.is_scalar() || !scalars_only) {
        return Some(ty);
    }
    match (pool[ty], pool.declared_element(ty, 0)) {
        (TypeData::Struct(id), _) => {
            let (_, member, start) = member_at(pool, ty, id, offset)?;
            piece_at(pool, member, offset - start, room, scalars_only)
        }
        _ if offset >= size => None,
        (_, Some(element)) => {
            piece_at(pool, element, offset.rem_euclid(pool.stride(ty).max(1).into()), room, scalars_only)
        }
        _ => Some(Type::I8),
    }
}

impl Legalizer<'_> {
    /// Says whether `inst` stays.
    pub(super) fn bulk(&mut self, inst: Inst, access: Access) -> Result<bool> {
        let data = self.builder.function[inst];
        let &[to, from, bytes] = self.builder.function.operands(inst) else { return Ok(true) };
        let is_copy = data.op == Op::CopyMemory;
        let size = self.builder.pool.bits(bytes);
        if self.profile.is_kernel && is_copy {
            return Ok(size != Some(0));
        }
        let are_logical = self.is_logical(to) && (!is_copy || self.is_logical(from));
        let scalars_only = !is_copy && self.builder.pool.bits(from) != Some(0);
        let pieces = size.filter(|_| are_logical).and_then(|size| self.pieces(to, size.try_into().ok()?, scalars_only));
        let Some(pieces) = pieces else { return self.bulk_loop(inst, access).map(|()| false) };
        for (start, ty) in pieces {
            let at = |this: &Self, pointer| {
                let Place { base, offset } = this.place(pointer);
                Place { base, offset: offset.plus(start) }
            };
            let align = access.align.max(1).min(1 << start.trailing_zeros().min(16));
            let value = match is_copy {
                true => self.access_at(at(self, from), Access { ty, align }, Action::Load, data.flags)?,
                false => Some(self.repeated(from, ty)),
            };
            self.access_at(at(self, to), Access { ty, align }, value.map_or(Action::Load, Action::Store), data.flags)?;
        }
        Ok(false)
    }

    /// The parts that the next `size` bytes at `pointer` are declared as, and where each starts.
    fn pieces(&self, pointer: Value, size: u32, scalars_only: bool) -> Option<Vec<(i64, Type)>> {
        let (place, pool) = (self.place(pointer), &*self.builder.pool);
        let Pointee::Typed(root) = self.pointee(place.base) else { return None };
        let (mut pieces, mut done) = (Vec::new(), 0);
        while done < i64::from(size) {
            let piece = piece_at(pool, root, place.offset.constant + done, i64::from(size) - done, scalars_only);
            // Where the offset is not known, what looks like padding may be none.
            let is_known = || indexes_within(pool, root, &place.offset);
            let piece = piece.or_else(|| (!is_known()).then_some(Type::I8));
            pieces.extend(piece.map(|ty| (done, ty)));
            done += piece.map_or(1, |ty| extent(pool, ty));
            if pieces.len() > MAX_PIECES || done > i64::from(i32::MAX >> 8) && piece.is_none() {
                return None;
            }
        }
        Some(pieces)
    }

    /// A `ty` whose every byte is `byte`.
    fn repeated(&mut self, byte: Value, ty: Type) -> Value {
        const ONES: u64 = u64::MAX / 0xff;
        match self.builder.pool.bits(byte) {
            Some(0) => self.builder.pool.zero(ty),
            Some(bits) => self.builder.pool.scalar(ty, bits * ONES),
            None if ty == Type::I8 => byte,
            None if ty == Type::BOOL => {
                let zero = self.builder.pool.zero(Type::I8);
                self.builder.op(Op::Ine, &[byte, zero])
            }
            None => {
                let integer = Type::int(ty.bits()).unwrap_or(Type::I32);
                let (wide, ones) =
                    (self.builder.typed(Op::Zext, integer, &[byte]), self.builder.pool.scalar(integer, ONES));
                let bits = self.builder.op(Op::Imul, &[wide, ones]);
                if ty == integer { bits } else { self.builder.typed(Op::Bitcast, ty, &[bits]) }
            }
        }
    }

    /// A loop over words where the size and the alignment allow it, and else over bytes.
    fn bulk_loop(&mut self, inst: Inst, access: Access) -> Result<()> {
        let data = self.builder.function[inst];
        let &[to, from, bytes] = self.builder.function.operands(inst) else { return Ok(()) };
        let has_words = access.align >= 4 && self.builder.pool.bits(bytes).is_some_and(|size| size % 4 == 0);
        let (unit, counter) = (Access::of(if has_words { Type::I32 } else { Type::I8 }), self.builder.type_of(bytes));
        let filling = (data.op == Op::FillMemory).then(|| self.repeated(from, unit.ty));
        let builder = &mut self.builder;
        let (zero, step) = (builder.pool.zero(counter), builder.pool.scalar(counter, (unit.ty.bits() / 8).into()));
        let (repeat, regions) = builder.construct(Op::Loop, &[zero], 2);
        let done = builder.function.add_parameter(regions.at(0), counter);
        builder.within(regions.at(0), |builder| {
            let is_left = builder.op(Op::Ult, &[done, bytes]);
            let (_, sides) = builder.construct(Op::If, &[is_left], 2);
            builder.within(sides.at(0), |builder| builder.inst(Op::Yield, Attribute::None, &[]));
            builder.within(sides.at(1), |builder| builder.inst(Op::Break, Attribute::Target(repeat), &[]));
            let next = builder.op(Op::Iadd, &[done, step]);
            let to = builder.op(Op::PtrOffset, &[to, done]);
            let from = filling.is_none().then(|| builder.op(Op::PtrOffset, &[from, done]));
            builder.flags = data.flags;
            let value = from.map(|from| builder.load(unit, from)).or(filling);
            value.into_iter().for_each(|value| _ = builder.store(unit, to, value));
            builder.flags = Flags::NONE;
            builder.inst(Op::Yield, Attribute::None, &[next]);
        });
        let next = builder.function.add_parameter(regions.at(1), counter);
        builder.within(regions.at(1), |builder| builder.inst(Op::Yield, Attribute::None, &[next]));
        self.region(regions.at(0))
    }
}
