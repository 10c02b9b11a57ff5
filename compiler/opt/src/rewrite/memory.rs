//! Loads whose value is known already, and copies that touch variables.

use opsmith_ir::{
    Access, AddressSpace, Addressing, Attribute, Builtin, Constant, Flags, Function, Inst, Linkage, Op, Type, TypeData,
    Value,
};
use rustc_hash::FxHashMap;

use super::{Instruction, Rewriter};
use crate::place::{self, aligned};
use crate::{Level, Values};

/// The longest copy that is split so that its variable can be promoted.
const SPLIT_BYTES: u64 = 1024;

/// Memory that no pointer of another class reaches.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Class {
    Own,
    Workgroup,
    Device,
    Unchanging,
}

impl Class {
    pub(crate) const COUNT: usize = 4;

    /// The class of an access, unless it may reach several or must stay as it is.
    pub(crate) fn of(space: AddressSpace, flags: Flags) -> Option<Self> {
        Some(match space {
            _ if flags.intersects(Flags::VOLATILE | Flags::COHERENT) => return None,
            AddressSpace::Function | AddressSpace::Private => Self::Own,
            AddressSpace::Workgroup => Self::Workgroup,
            AddressSpace::Storage | AddressSpace::Global | AddressSpace::Input | AddressSpace::Handle => Self::Device,
            AddressSpace::Uniform | AddressSpace::PushConstant | AddressSpace::Constant => Self::Unchanging,
            _ => return None,
        })
    }
}

/// What memory is known to hold. A write to a class of memory starts a new epoch for it, which outdates all that.
#[derive(Debug, Default)]
pub(super) struct Contents {
    epochs: [u32; Class::COUNT],
    /// By pointer and type: the load or store, its value and its epoch.
    known: FxHashMap<(Value, Type), (Inst, Value, u32)>,
    block_sizes: FxHashMap<Type, u32>,
}

impl Contents {
    pub(super) fn reserve(&mut self, count: usize) {
        self.known.reserve(count);
    }

    pub(super) fn forget(&mut self) {
        self.epochs[..Class::Unchanging as usize].iter_mut().for_each(|epoch| *epoch += 1);
    }
}

impl Rewriter<'_> {
    /// Appends `load`.
    pub fn load(&mut self, access: Access, flags: Flags, pointer: Value) -> Value {
        let (ty, attribute) = (self.pool.value_type(access.ty), Attribute::Access(access));
        self.value(Instruction { op: Op::Load, attribute, flags, ty, operands: &[pointer] })
    }

    /// Appends `store`.
    pub fn store(&mut self, access: Access, flags: Flags, pointer: Value, value: Value) {
        let attribute = Attribute::Access(access);
        self.effect(Instruction { op: Op::Store, attribute, flags, ty: Type::VOID, operands: &[pointer, value] });
    }

    /// `pointer` plus a constant number of bytes.
    pub fn offset(&mut self, pointer: Value, bytes: u32) -> Value {
        let ty = self.type_of(pointer);
        let bytes = self.pool.scalar(place::offset_type(self.pool, ty), bytes.into());
        self.typed(Op::PtrOffset, ty, &[pointer, bytes])
    }

    fn class(&self, pointer: Value, flags: Flags) -> Option<Class> {
        Class::of(self.pool.space(self.type_of(pointer))?, flags).filter(|_| self.level != Level::Minimal)
    }

    pub(super) fn load_value(&mut self, new: Instruction<'_>) -> Value {
        let pointer = self.specific_pointer(new.operands[0]);
        if let (Attribute::Access(access), Some(class)) = (new.attribute, self.class(pointer, new.flags)) {
            if let Some(&(inst, value, epoch)) = self.memory.known.get(&(pointer, access.ty))
                && epoch == self.memory.epochs[class as usize]
                && self.flow.is_in_scope(inst)
            {
                return value;
            }
            if let Some(constant) = self.constant_at(pointer, new.ty) {
                return constant;
            }
        }
        self.impure_value(&Instruction { operands: &[pointer], ..new })
    }

    /// What a load gives from a global that never changes.
    fn constant_at(&mut self, pointer: Value, wanted: Type) -> Option<Value> {
        let space = self.pool.space(self.type_of(pointer))?;
        if !matches!(space, AddressSpace::Constant | AddressSpace::Private | AddressSpace::Global) {
            return None;
        }
        let (root, mut offset) = place::constant_place(self.pool, &self.function, pointer);
        let &Constant::Global(id) = self.pool.get(root)? else { return None };
        let global = &self.globals[id];
        let is_fixed =
            (space == AddressSpace::Constant || global.qualifiers.read_only) && global.linkage == Linkage::Internal;
        let (mut value, mut ty) =
            (global.initializer.filter(|_| is_fixed && place::is_sized(self.pool, global.ty))?, global.ty);
        while (offset, ty) != (0, wanted) {
            let index = place::element_at(self.pool, ty, offset)?;
            offset -= self.pool.element_offset(ty, index);
            (value, ty) = (self.pool.constant_element(value, index)?, self.pool.element(ty, index)?);
        }
        Some(value)
    }

    /// Whether an instruction gives the same throughout an invocation, and can run anywhere at no risk: a built-in
    /// value, a push constant or the address of one. Once at the top of the function is the best place for those.
    #[inline(always)]
    pub(super) fn belongs_at_top(&mut self, op: Op, inst: Inst) -> bool {
        matches!(op, Op::Builtin | Op::Load | Op::Chain | Op::PtrOffset)
            && self.level == Level::Full
            && self.flow.region != Function::BODY
            && self.is_fixed(inst)
    }

    fn is_fixed(&mut self, inst: Inst) -> bool {
        let (data, operands) = (self.function[inst], self.function.operands(inst));
        let pointer = match data.op {
            Op::Builtin => {
                return matches!(data.attribute, Attribute::Builtin(builtin, _) if self.dispatch.is_compute || builtin == Builtin::Lane);
            }
            Op::Load if !data.flags.contains(Flags::VOLATILE) => operands[0],
            Op::Chain | Op::PtrOffset if operands.iter().all(|operand| operand.is_constant()) => {
                return self.pool.space(self.type_of(operands[0])) == Some(AddressSpace::PushConstant);
            }
            _ => return false,
        };
        let is_at_top = self.function.producer(pointer).is_none_or(|step| self.flow.is_at_top(step));
        if !is_at_top || self.pool.space(self.type_of(pointer)) != Some(AddressSpace::PushConstant) {
            return false;
        }
        let (root, offset) = place::constant_place(self.pool, &self.function, pointer);
        let (Some(&Constant::Global(id)), Attribute::Access(access)) = (self.pool.get(root), data.attribute) else {
            return false;
        };
        let ty = self.globals[id].ty;
        let size = *self.memory.block_sizes.entry(ty).or_insert_with(|| self.pool.layout(ty).size);
        offset.saturating_add(self.pool.layout(access.ty).size) <= size
    }

    /// Updates what memory is known to hold, after an instruction that is not pure.
    pub(super) fn note_effect(&mut self, inst: Inst) {
        let (data, operands) = (&self.function[inst], self.function.operands(inst));
        if let (Op::Load | Op::Store, Attribute::Access(access)) = (data.op, data.attribute)
            && let Some(class) = self.class(operands[0], data.flags)
        {
            let epoch = &mut self.memory.epochs[class as usize];
            if data.op == Op::Store {
                *epoch += 1;
            }
            let value = operands.get(1).copied().unwrap_or_else(|| self.function.result(inst));
            self.memory.known.insert((operands[0], access.ty), (inst, value, *epoch));
        } else if data.op.writes() {
            self.memory.forget();
        }
    }

    /// Appends something better than `new`, if there is such a thing.
    pub(super) fn simplify_effect(&mut self, new: Instruction<'_>) -> bool {
        let Attribute::Access(access) = new.attribute else { return false };
        let pointers = if new.op == Op::CopyMemory { 2 } else { 1 };
        if new.operands[..pointers].iter().any(|&pointer| self.specific_pointer(pointer) != pointer) {
            let mut operands = Values::from_slice(new.operands);
            operands[..pointers].iter_mut().for_each(|pointer| *pointer = self.specific_pointer(*pointer));
            self.effect(Instruction { operands: &operands, ..new });
            return true;
        }
        match *new.operands {
            [_, value] => self.is_undefined(value) && !new.flags.contains(Flags::VOLATILE),
            [to, from, bytes] => self.split_copy(new, access.align.max(1), to, from, bytes).is_some(),
            _ => false,
        }
    }

    /// Turns a copy or a fill of a variable into accesses of the types that the variable is declared with.
    fn split_copy(&mut self, new: Instruction<'_>, align: u32, to: Value, from: Value, bytes: Value) -> Option<()> {
        let len = self.pool.bits(bytes).filter(|&len| len <= SPLIT_BYTES)? as u32;
        let fill = if new.op == Op::FillMemory { Some(self.pool.bits(from)?) } else { None };
        let (declared, start) = [to, from].into_iter().find_map(|pointer| {
            let (root, offset) = place::constant_place(self.pool, &self.function, pointer);
            let data = &self.function[self.function.producer(root)?];
            if let (Op::Variable, Attribute::Access(access)) = (data.op, data.attribute) {
                Some((access.ty, offset))
            } else {
                None
            }
        })?;
        let (is_physical, mut done) = (self.pool.addressing != Addressing::Logical, 0);
        while done < len {
            let align = aligned(align, done);
            let declared = self.piece_at(declared, start.saturating_add(done), len - done);
            let suits = |&ty: &Type| !is_physical || ty != Type::I8;
            let Some(ty) = declared
                .filter(suits)
                .or(Type::int(8 * align.min(4).min(1 << (len - done).ilog2())).filter(|_| is_physical))
            else {
                done += 1;
                continue;
            };
            let access = Access { ty, align };
            let value = match fill {
                Some(0) => self.pool.zero(ty),
                Some(byte) if self.pool.component(ty).is_scalar() => self.pool.scalar(ty, byte * (u64::MAX / 0xff)),
                Some(byte) => {
                    let bits = self.pool.scalar(Type::I64, byte * (u64::MAX / 0xff));
                    self.typed(Op::IntToPtr, ty, &[bits])
                }
                None => {
                    let from = self.offset(from, done);
                    self.load(access, new.flags, from)
                }
            };
            let to = self.offset(to, done);
            self.store(access, new.flags, to, value);
            done += self.pool.layout(ty).size.max(1);
        }
        Some(())
    }

    /// The scalar, vector or pointer that starts at `offset` in `ty`, and has at most `room` bytes.
    fn piece_at(&mut self, mut ty: Type, mut offset: u32, room: u32) -> Option<Type> {
        while offset != 0
            || self.pool.layout(ty).size > room
            || self.pool.element_count(ty).is_some() && !matches!(self.pool[ty], TypeData::Vector { .. })
        {
            let index = place::element_at(self.pool, ty, offset)?;
            offset -= self.pool.element_offset(ty, index);
            ty = self.pool.element(ty, index)?;
        }
        Some(ty)
    }
}
