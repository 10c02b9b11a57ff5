//! Steps from a variable down to the bytes that an access means, and splits the access where it spans several parts.

use opsmith_ir::text::type_name;
use opsmith_ir::{
    Access, AddressSpace, Attribute, Builder, Flags, MemoryKinds, Op, Ordering, Pool, Scope, StructId, Sync, Type,
    TypeData, Value,
};
use smallvec::SmallVec;

use super::offset::{Offset, divide};
use super::{Legalizer, Result};

/// The longest array that is moved element by element.
const MAX_ELEMENTS: u32 = 1 << 14;

/// So many bytes into what a well-typed pointer points to.
#[derive(Clone)]
pub(super) struct Cursor {
    pub pointer: Value,
    pub ty: Type,
    pub offset: Offset,
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    Load,
    Store(Value),
    /// What this atomic instruction does.
    Atomic(opsmith_ir::Inst),
}

impl Action {
    /// The type of what it gives when it accesses a `ty`.
    pub(super) fn result(self, builder: &mut Builder, ty: Type) -> Option<Type> {
        match self {
            Self::Load => Some(builder.pool.value_type(ty)),
            Self::Store(_) => None,
            Self::Atomic(inst) => builder.function.results(inst).first().map(|_| ty),
        }
    }
}

/// The bytes that a type takes. An array of unknown length goes on without end.
pub(super) fn extent(pool: &Pool, ty: Type) -> i64 {
    match pool[ty] {
        TypeData::Array { .. } if pool.element_count(ty).is_none() => u32::MAX.into(),
        TypeData::Struct(id)
            if pool[id].members.last().is_some_and(|last| extent(pool, last.ty) == u32::MAX.into()) =>
        {
            u32::MAX.into()
        }
        _ => pool.layout(ty).size.into(),
    }
}

/// The member that holds the byte at `offset`, and where it starts.
pub(super) fn member_at(pool: &Pool, ty: Type, id: StructId, offset: i64) -> Option<(u32, Type, i64)> {
    let mut members = (0..)
        .zip(&pool[id].members)
        .map(|(index, member)| (index, member.ty, i64::from(pool.element_offset(ty, index))));
    members.find(|&(_, member, start)| (start..start + extent(pool, member)).contains(&offset))
}

/// Whether the terms of `offset` index arrays within a `ty` from their first elements. Those are taken to stay in
/// bounds, as the source language demands. Any other offset may have been rearranged, and is resolved at run time.
pub(super) fn indexes_within(pool: &Pool, ty: Type, offset: &Offset) -> bool {
    match (pool[ty], pool.declared_element(ty, 0)) {
        _ if offset.terms.is_empty() => true,
        (TypeData::Struct(id), _) => member_at(pool, ty, id, offset.constant)
            .is_some_and(|(_, member, start)| indexes_within(pool, member, &offset.plus(-start))),
        (_, Some(element)) if pool.stride(ty) != 0 => {
            let (steps, rest) = offset.split(pool.stride(ty));
            (steps.constant == 0 || steps.terms.is_empty()) && indexes_within(pool, element, &rest)
        }
        _ => false,
    }
}

fn integer(bytes: i64) -> Type {
    Type::int(bytes as u32 * 8).unwrap_or(Type::I8)
}

impl Legalizer<'_> {
    /// Does `action` to the `ty` at `cursor`.
    pub(super) fn transfer(&mut self, cursor: Cursor, ty: Type, action: Action, flags: Flags) -> Result<Option<Value>> {
        let pool = &*self.builder.pool;
        let (own, wanted) = (pool.component(cursor.ty), pool.component(ty));
        let is_recast =
            own.bits() > 1 && own.bits() == wanted.bits() && pool.components(cursor.ty) == pool.components(ty);
        if cursor.offset.is_zero() && (cursor.ty == ty || is_recast) {
            return self.act(&cursor, ty, action, flags);
        }
        match pool[cursor.ty] {
            TypeData::Struct(id) => self.enter_struct(cursor, id, ty, action, flags),
            TypeData::Matrix { layout: Some(layout), .. } if layout.row_major => {
                Err(self.error("a row-major matrix is reached by bytes"))
            }
            TypeData::Array { .. } | TypeData::Vector { .. } | TypeData::Matrix { .. } => {
                self.enter_array(cursor, ty, action, flags)
            }
            _ if cursor.ty.is_scalar() => self.within_scalar(cursor, ty, action, flags),
            _ => Err(self.mismatch(cursor.ty, ty)),
        }
    }

    fn mismatch(&self, own: Type, wanted: Type) -> opsmith_ir::Diagnostic {
        let [own, wanted] = [own, wanted].map(|ty| type_name(self.builder.pool, ty));
        self.error(format_args!("memory of type {own} is accessed as {wanted}"))
    }

    fn flagged<T>(&mut self, flags: Flags, append: impl FnOnce(&mut Builder) -> T) -> T {
        self.builder.flags = flags;
        let result = append(&mut self.builder);
        self.builder.flags = Flags::NONE;
        result
    }

    fn cast(&mut self, value: Value, ty: Type) -> Value {
        if self.builder.type_of(value) == ty { value } else { self.builder.typed(Op::Bitcast, ty, &[value]) }
    }

    /// Does `action` to all that `cursor` points to, which has the bits of a `ty`.
    fn act(&mut self, cursor: &Cursor, ty: Type, action: Action, flags: Flags) -> Result<Option<Value>> {
        let (access, [own, wanted]) =
            (Access::of(cursor.ty), [cursor.ty, ty].map(|ty| self.builder.pool.value_type(ty)));
        let value = match action {
            Action::Load => Some(self.flagged(flags, |builder| builder.load(access, cursor.pointer))),
            Action::Store(value) => {
                let value = self.cast(value, own);
                self.flagged(flags, |builder| builder.store(access, cursor.pointer, value));
                None
            }
            Action::Atomic(inst) => {
                let data = self.builder.function[inst];
                if own != wanted && !matches!(data.op, Op::AtomicLoad | Op::AtomicStore | Op::AtomicExchange) {
                    return Err(self.mismatch(own, wanted));
                }
                let mut operands = SmallVec::<[Value; 3]>::from_slice(self.builder.function.operands(inst));
                operands[1..].iter_mut().for_each(|operand| *operand = self.cast(*operand, own));
                operands[0] = cursor.pointer;
                let atomic = self.flagged(flags, |builder| builder.inst(data.op, data.attribute, &operands));
                (data.op != Op::AtomicStore).then(|| self.builder.function.add_result(atomic, own))
            }
        };
        Ok(value.map(|value| self.cast(value, wanted)))
    }

    fn step(&mut self, cursor: &Cursor, index: Value, ty: Type, offset: Offset) -> Cursor {
        let pointer_type = self.builder.type_of(cursor.pointer);
        let inherited = self
            .builder
            .function
            .producer(cursor.pointer)
            .map_or(Flags::NONE, |inst| self.builder.function[inst].flags);
        let chain = |builder: &mut Builder| {
            builder.value(Op::Chain, Attribute::Type(cursor.ty), pointer_type, &[cursor.pointer, index])
        };
        Cursor { pointer: self.flagged(inherited & Flags::NON_UNIFORM, chain), ty, offset }
    }

    fn enter_array(&mut self, cursor: Cursor, ty: Type, action: Action, flags: Flags) -> Result<Option<Value>> {
        let pool = &*self.builder.pool;
        let (element, stride) =
            (pool.declared_element(cursor.ty, 0).unwrap_or(Type::VOID), pool.stride(cursor.ty).max(1));
        let (size, (steps, mut rest)) = (extent(pool, ty), cursor.offset.split(stride));
        let is_resolved = indexes_within(pool, element, &rest);
        let granule = if is_resolved { stride } else { rest.granule(stride) };
        if rest.constant % i64::from(granule) + size > granule.into() {
            return self.split(cursor, ty, action, flags);
        }
        let index = if is_resolved {
            steps.value(&mut self.builder)
        } else {
            let bytes = cursor.offset.value(&mut self.builder);
            let within = divide(&mut self.builder, Op::Urem, bytes, stride);
            let granules = divide(&mut self.builder, Op::Udiv, within, granule);
            rest = Offset {
                constant: rest.constant % i64::from(granule),
                terms: SmallVec::from_slice(&[(granules, granule)]),
            };
            divide(&mut self.builder, Op::Udiv, bytes, stride)
        };
        let cursor = self.step(&cursor, index, element, rest);
        self.transfer(cursor, ty, action, flags)
    }

    fn enter_struct(
        &mut self,
        cursor: Cursor,
        id: StructId,
        ty: Type,
        action: Action,
        flags: Flags,
    ) -> Result<Option<Value>> {
        let (pool, offset) = (&*self.builder.pool, &cursor.offset);
        let (size, granule) = (extent(pool, ty), i64::from(offset.granule(0)));
        let members = (0..)
            .zip(&pool[id].members)
            .map(|(index, member)| (pool.element_offset(cursor.ty, index), (index, member.ty)));
        // The first and the last place that the access may have within a member, if it may start there.
        let is_resolved = indexes_within(pool, cursor.ty, offset);
        let reach = |&(start, (_, member)): &(u32, (u32, Type))| {
            let (first, room) = (offset.constant - i64::from(start), extent(pool, member));
            let first = if is_resolved { first } else { first.rem_euclid(granule) };
            let last = if is_resolved { first } else { first + (room - 1 - first) / granule * granule };
            (0..room).contains(&first).then_some((last, room))
        };
        let mut choices: Vec<_> = members.filter(|member| reach(member).is_some()).collect();
        let may_straddle =
            |member| reach(member).is_some_and(|(last, room)| last + size > room && room < u32::MAX.into());
        if choices.iter().any(may_straddle) || choices.is_empty() && !ty.is_scalar() {
            return self.split(cursor, ty, action, flags);
        }
        choices.sort_by_key(|&(start, _)| start);
        let selector = if choices.len() > 1 { offset.value(&mut self.builder) } else { Value::FALSE };
        let result = action.result(&mut self.builder, ty);
        self.choose(selector, &choices, result, &mut |this, (start, (index, member))| {
            let index = this.builder.pool.i32(index);
            let inner = this.step(&cursor, index, member, cursor.offset.plus(-i64::from(start)));
            this.transfer(inner, ty, action, flags)
        })
    }

    /// Accesses the elements of a composite one by one, or the halves of a scalar.
    fn split(&mut self, cursor: Cursor, ty: Type, action: Action, flags: Flags) -> Result<Option<Value>> {
        let parts = if ty.bits() > 8 { self.builder.pool.vector(integer(i64::from(ty.bits()) / 16), 2) } else { ty };
        let count = self.builder.pool.element_count(parts).filter(|&count| count <= MAX_ELEMENTS);
        let (Some(count), Action::Load | Action::Store(_)) = (count, action) else {
            return Err(self.mismatch(cursor.ty, ty));
        };
        let stored = if let Action::Store(value) = action {
            Some(if parts == ty { value } else { self.cast(value, parts) })
        } else {
            None
        };
        let mut loaded = Vec::new();
        for index in 0..count {
            let part = stored.map(|whole| {
                self.builder.pool.constant_element(whole, index).unwrap_or_else(|| self.builder.extract(whole, index))
            });
            let offset = cursor.offset.plus(self.builder.pool.element_offset(parts, index).into());
            let element = self.builder.pool.element(parts, index).unwrap_or(Type::VOID);
            loaded.extend(self.transfer(
                Cursor { offset, ..cursor.clone() },
                element,
                part.map_or(Action::Load, Action::Store),
                flags,
            )?);
        }
        if stored.is_some() {
            return Ok(None);
        }
        let [parts, ty] = [parts, ty].map(|ty| self.builder.pool.value_type(ty));
        let whole = self.builder.typed(Op::Construct, parts, &loaded);
        Ok(Some(self.cast(whole, ty)))
    }

    /// The bits of a scalar, zero-extended to the integer type `wide`.
    fn widened(&mut self, mut value: Value, wide: Type) -> Value {
        let ty = self.builder.type_of(value);
        if ty.is_float() {
            value = self.cast(value, integer(i64::from(ty.bits()) / 8));
        }
        if ty.bits() == wide.bits() { value } else { self.builder.typed(Op::Zext, wide, &[value]) }
    }

    /// The scalar of type `ty` in the low bits of an integer.
    fn narrowed(&mut self, mut value: Value, ty: Type) -> Value {
        let wide = self.builder.type_of(value);
        if ty == Type::BOOL {
            let one = self.builder.pool.scalar(wide, 1);
            let low = self.builder.op(Op::And, &[value, one]);
            return self.builder.op(Op::Ieq, &[low, one]);
        }
        if ty.bits() < wide.bits() {
            value = self.builder.typed(Op::Narrow, integer(i64::from(ty.bits()) / 8), &[value]);
        }
        self.cast(value, ty)
    }

    fn within_scalar(&mut self, mut cursor: Cursor, ty: Type, action: Action, flags: Flags) -> Result<Option<Value>> {
        let (room, size) = (extent(self.builder.pool, cursor.ty), extent(self.builder.pool, ty));
        let granule = i64::from(cursor.offset.granule(0));
        if granule >= room {
            let offset = Offset { constant: cursor.offset.constant.rem_euclid(granule), ..Offset::default() };
            return self.transfer(Cursor { offset, ..cursor }, ty, action, flags);
        }
        let (first, limit) = if granule == 0 {
            (cursor.offset.constant, room)
        } else {
            (cursor.offset.constant.rem_euclid(granule), granule)
        };
        if !(0..limit).contains(&first) && ty.is_scalar() {
            return Ok(action.result(&mut self.builder, ty).map(|ty| self.builder.pool.undefined(ty)));
        }
        if first + size > limit || !ty.is_scalar() {
            return self.split(cursor, ty, action, flags);
        }
        let (word, mut offset) = (integer(room), std::mem::take(&mut cursor.offset));
        offset.constant *= 8;
        offset.terms.iter_mut().for_each(|(_, factor)| *factor *= 8);
        let shift = (!offset.is_zero()).then(|| offset.value(&mut self.builder));
        let shifted = |this: &mut Self, op, value| shift.map_or(value, |shift| this.builder.op(op, &[value, shift]));
        let load = |this: &mut Self| {
            let whole = this.flagged(flags, |builder| builder.load(Access::of(cursor.ty), cursor.pointer));
            this.widened(whole, word)
        };
        let value = match action {
            Action::Atomic(_) => return Err(self.mismatch(cursor.ty, ty)),
            Action::Store(value) => value,
            Action::Load => {
                let whole = load(self);
                let field = shifted(self, Op::Lshr, whole);
                return Ok(Some(self.narrowed(field, ty)));
            }
        };
        let (field, mask) = (self.widened(value, word), self.builder.pool.scalar(word, integer(size).mask()));
        let (mut field, mask) = (shifted(self, Op::Shl, field), shifted(self, Op::Shl, mask));
        if size < room {
            let kept = self.builder.op(Op::Not, &[mask]);
            if self.store_atomically(&cursor, kept, field) {
                return Ok(None);
            }
            let whole = load(self);
            let rest = self.builder.op(Op::And, &[whole, kept]);
            field = self.builder.op(Op::Or, &[rest, field]);
        }
        let whole = self.narrowed(field, cursor.ty);
        self.act(&cursor, cursor.ty, Action::Store(whole), flags)
    }

    /// Replaces part of a word whose other parts another invocation may be writing.
    fn store_atomically(&mut self, cursor: &Cursor, kept: Value, field: Value) -> bool {
        let scope = match self.builder.pool.space(self.builder.type_of(cursor.pointer)) {
            Some(AddressSpace::Storage) if cursor.ty == Type::I32 => Scope::Device,
            Some(AddressSpace::Workgroup) if cursor.ty == Type::I32 => Scope::Workgroup,
            _ => return false,
        };
        let sync = Attribute::Sync(Sync { scope, ordering: Ordering::Relaxed, memory: MemoryKinds::default() });
        self.builder.value(Op::AtomicAnd, sync, Type::I32, &[cursor.pointer, kept]);
        self.builder.value(Op::AtomicOr, sync, Type::I32, &[cursor.pointer, field]);
        true
    }
}
