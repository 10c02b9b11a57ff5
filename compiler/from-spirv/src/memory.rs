//! Variables, access chains, loads and stores.

use opsmith_ir::{Access, AddressSpace, Attribute, Builtin, Flags, Op, Type, TypeData, Value};
use opsmith_spirv::{self as spv, Decoration, Id, Instruction, MemoryAccess};
use smallvec::SmallVec;

use crate::globals::access_flags;
use crate::ids::{BuiltinVariable, Entry, TypeEntry};
use crate::instructions::Operation;
use crate::{Reader, Result};

/// How many words the first set of memory operands in `words` takes.
fn memory_operands_len(words: &[u32]) -> usize {
    let Some(&mask) = words.first() else { return 0 };
    let parameters = |bit: u32| MemoryAccess(mask & 1 << bit).info().map_or(0, |info| info.parameters.len());
    (1 + (0..u32::BITS).map(parameters).sum::<usize>()).min(words.len())
}

impl<'a> Reader<'a> {
    pub(crate) fn variable(&mut self, inst: Instruction, id: Id, pointer: TypeEntry) -> Result<()> {
        let pointee = pointer.pointee.filter(|_| self.module.pool.space(pointer.ty) == Some(AddressSpace::Function));
        let ty = self.type_entry(pointee.ok_or_else(|| self.error("its type is not a Function pointer"))?)?.ty;
        let align = self.alignment(self.annotations.find(id, Decoration::Alignment).map_or(0, |note| note.word()))?;
        let variable = self.emit(Op::Variable, Attribute::Access(Access { ty, align }), pointer.ty, &[]);
        self.function.value_names.extend(self.annotations.name(id).map(|name| (variable, name)));
        self.define_pointer(id, variable, ty, Flags::NONE);
        if let Some(&initializer) = inst.args().get(1) {
            let value = self.value(initializer)?;
            self.store(id, value, &[])?;
        }
        Ok(())
    }

    pub(crate) fn access_chain(&mut self, inst: Instruction<'a>, operation: Operation) -> Result<()> {
        let (base, mut indices) = (Id(operation.arg(0)), operation.args.get(1..).unwrap_or_default());
        let has_element = matches!(operation.op, spv::Op::PtrAccessChain | spv::Op::InBoundsPtrAccessChain);
        if let Entry::Builtin { builtin, index } = *self.ids.get(base) {
            let index = match (index, indices.get(usize::from(has_element)..)) {
                (_, Some([])) => index,
                (None, Some(&[index])) => Some(Id(index)),
                _ => return Err(self.error("it has too many indices for a built-in variable")),
            };
            self.ids.set(operation.id, Entry::Builtin { builtin, index });
            return Ok(());
        }
        let (entry, mut pointer) = (self.value_entry(base)?, self.value(base.0)?);
        if entry.pointee == Type::VOID {
            return if self.flow.is_in_function() {
                self.carry(Op::Opaque, inst)
            } else {
                Err(self.error("its base is not a pointer"))
            };
        }
        let mut inherited = entry.inherited | self.flags & Flags::NON_UNIFORM;
        let element = if has_element { Some(self.value(operation.arg(1))?) } else { None };
        indices = indices.get(usize::from(has_element)..).unwrap_or_default();
        let (mut ty, mut operands) = (entry.pointee, SmallVec::<[Value; 8]>::from_slice(&[pointer]));
        for &id in indices {
            let (mut index, mut place) = (self.value(id)?, 0);
            inherited |= self.value_entry(Id(id))?.inherited & Flags::NON_UNIFORM;
            match self.module.pool[ty] {
                TypeData::Opaque(_) => return self.carry(Op::Opaque, inst),
                TypeData::Struct(declaration) => {
                    place = self.module.pool.bits(index).and_then(|bits| bits.try_into().ok()).unwrap_or(u32::MAX);
                    let member = self.module.pool[declaration].members.get(place as usize);
                    inherited |= member.map_or(Flags::NONE, |member| access_flags(member.qualifiers));
                    if self.type_of(index) != Type::I32 {
                        index = self.module.pool.i32(place);
                    }
                }
                _ => {}
            }
            let element = self.module.pool.element(ty, place);
            ty = element.ok_or_else(|| self.error(format_args!("the index %{id} picks no element")))?;
            operands.push(index);
        }
        self.flags = inherited & Flags::NON_UNIFORM;
        let pointer_type = self.type_of(pointer);
        if let Some(element) = element.filter(|&element| self.module.pool.bits(element) != Some(0)) {
            pointer = self.emit(Op::PtrIndex, self.stepping(base)?, pointer_type, &[pointer, element]);
            operands[0] = pointer;
        }
        if operands.len() > 1 {
            pointer = self.emit(Op::Chain, Attribute::Type(entry.pointee), pointer_type, &operands);
        }
        self.define_pointer(operation.id, pointer, ty, inherited);
        Ok(())
    }

    /// The elements that the pointer `id` steps over.
    fn stepping(&self, id: Id) -> Result<Attribute> {
        let ty = self.value_entry(id)?.pointee;
        let stated = self.source.type_of(id).and_then(|ty| self.annotations.find(ty, Decoration::ArrayStride));
        let natural = || if self.is_kernel { self.kernel_layout(ty).size } else { self.module.pool.layout(ty).size };
        Ok(Attribute::Element(ty, stated.map_or_else(natural, |note| note.word())))
    }

    pub(crate) fn pointer_difference(&mut self, operation: Operation) -> Result<Value> {
        let pointers = [self.value(operation.arg(0))?, self.value(operation.arg(1))?];
        Ok(self.emit(Op::PtrDiff, self.stepping(Id(operation.arg(0)))?, operation.ty, &pointers))
    }

    pub(crate) fn array_length(&mut self, operation: Operation) -> Result<Value> {
        let (block, pointer) = (self.value_entry(Id(operation.arg(0)))?.pointee, self.value(operation.arg(0))?);
        let length = self.emit(Op::ArrayLength, Attribute::Type(block), Type::I32, &[pointer]);
        self.resize(length, operation.ty, false)
    }

    /// Whether `pointer` has a type that the IR has no form for, as an untyped one does.
    pub(crate) fn is_opaque_pointer(&self, pointer: Id) -> bool {
        self.has_opaque_types && self.value_entry(pointer).is_ok_and(|entry| self.is_opaque(self.type_of(entry.value)))
    }

    /// The pointer `id` and the access through it. Adds the flags that the access gets.
    #[inline]
    fn access(&mut self, id: Id, memory_operands: &[u32]) -> Result<(Value, Access)> {
        let entry = self.value_entry(id)?;
        if entry.pointee == Type::VOID {
            return Err(self.error(format_args!("{id} is not a pointer to a value")));
        }
        let mut access = Access::of(entry.pointee);
        self.flags |= entry.inherited.without(Flags::NON_UNIFORM);
        if !access.ty.is_scalar() {
            self.flags |= self.member_flags(access.ty);
            if self.is_opaque(access.ty) || self.module.pool.is_handle(access.ty) {
                self.flags |= entry.inherited;
            }
        }
        if let [mask, parameters @ ..] = memory_operands {
            let mask = MemoryAccess(*mask);
            if mask.contains(MemoryAccess::Aligned) {
                access.align = self.alignment(parameters.first().copied().unwrap_or(0))?;
            }
            let meanings = [
                (MemoryAccess::Volatile, Flags::VOLATILE),
                (MemoryAccess::Nontemporal, Flags::NONTEMPORAL),
                (MemoryAccess::MakePointerAvailable | MemoryAccess::MakePointerVisible, Flags::COHERENT),
            ];
            meanings.iter().filter(|(bits, _)| mask.intersects(*bits)).for_each(|(_, flag)| self.flags |= *flag);
        }
        Ok((self.value(id.0)?, access))
    }

    /// The flags that the members within `ty` ask of an access to all of it.
    fn member_flags(&self, ty: Type) -> Flags {
        match self.module.pool[ty] {
            TypeData::Array { element, .. } => self.member_flags(element),
            TypeData::Struct(id) => self.module.pool[id].members.iter().fold(Flags::NONE, |flags, member| {
                flags | access_flags(member.qualifiers) | self.member_flags(member.ty)
            }),
            _ => Flags::NONE,
        }
    }

    #[inline]
    pub(crate) fn load_instruction(&mut self, inst: Instruction) -> Result<Option<Value>> {
        if self.is_opaque_pointer(inst.id(0)) {
            return Ok(None);
        }
        self.load(inst.id(0), &inst.args()[1..]).map(Some)
    }

    pub(crate) fn load(&mut self, pointer: Id, memory_operands: &[u32]) -> Result<Value> {
        if let Entry::Builtin { builtin, index } = *self.ids.get(pointer) {
            let ty = self.type_entry(self.type_entry_of(pointer)?.pointee.unwrap_or(Id(0)))?.ty;
            return self.load_builtin(builtin, index, ty);
        }
        let (pointer, access) = self.access(pointer, memory_operands)?;
        let ty = self.module.pool.value_type(access.ty);
        Ok(self.emit(Op::Load, Attribute::Access(access), ty, &[pointer]))
    }

    fn load_builtin(&mut self, variable: BuiltinVariable, index: Option<Id>, ty: Type) -> Result<Value> {
        let BuiltinVariable { builtin, counts_invocations } = variable;
        let (count, scalar) = (builtin.components(), self.module.pool.component(ty));
        let component = |reader: &mut Self, place: u8| {
            let mut value = reader.emit(Op::Builtin, Attribute::Builtin(builtin, place), Type::I32, &[]);
            if counts_invocations {
                let size = reader.emit(Op::Builtin, Attribute::Builtin(Builtin::GroupSize, place), Type::I32, &[]);
                value = reader.apply(Op::Imul, &[value, size]);
            }
            reader.resize(value, scalar, false)
        };
        let index = index.map(|index| self.value(index.0)).transpose()?;
        match index.and_then(|index| self.module.pool.bits(index)) {
            Some(place) if place < count.into() => return component(self, place as u8),
            _ if count == 1 => return component(self, 0),
            _ => {}
        }
        let parts: SmallVec<[Value; 4]> = (0..count).map(|place| component(self, place)).collect::<Result<_>>()?;
        let vector = self.module.pool.vector(scalar, count);
        let whole = self.apply_as(Op::Construct, vector, &parts);
        Ok(index.map_or(whole, |index| self.apply_as(Op::ExtractDynamic, scalar, &[whole, index])))
    }

    #[inline]
    pub(crate) fn store_instruction(&mut self, inst: Instruction) -> Result<bool> {
        if self.is_opaque_pointer(inst.id(0)) {
            return Ok(false);
        }
        let value = self.value(inst.arg(1))?;
        self.store(inst.id(0), value, &inst.args()[2..]).map(|()| true)
    }

    pub(crate) fn store(&mut self, pointer: Id, value: Value, memory_operands: &[u32]) -> Result<()> {
        let (pointer, access) = self.access(pointer, memory_operands)?;
        self.append(Op::Store, Attribute::Access(access), &[pointer, value]);
        Ok(())
    }

    pub(crate) fn copy_memory(&mut self, inst: Instruction) -> Result<bool> {
        let (to, from, is_sized) = (inst.id(0), inst.id(1), inst.op() == spv::Op::CopyMemorySized);
        if self.is_opaque_pointer(to) || self.is_opaque_pointer(from) {
            return Ok(false);
        }
        let operands = &inst.args()[2 + usize::from(is_sized)..];
        let (of_target, rest) = operands.split_at(memory_operands_len(operands));
        let of_source = if rest.is_empty() { of_target } else { rest };
        if is_sized {
            let ((to, target), (from, source)) = (self.access(to, of_target)?, self.access(from, of_source)?);
            let access = Access { ty: Type::I8, align: target.align.min(source.align) };
            let bytes = self.value(inst.arg(2))?;
            self.append(Op::CopyMemory, Attribute::Access(access), &[to, from, bytes]);
        } else {
            let value = self.load(from, of_source)?;
            self.flags = Flags::NONE;
            self.store(to, value, of_target)?;
        }
        Ok(true)
    }
}
