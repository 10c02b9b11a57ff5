//! Type declarations.

use opsmith_ir::{AddressSpace, Layout, MatrixLayout, Member, Signedness, Struct, Type, TypeData};
use opsmith_spirv::{Decoration, Id, Instruction, Op, StorageClass};

use crate::ids::{Entry, TypeEntry};
use crate::{Reader, Result, generated};

/// Passes walk a type by recursion, so its tree must be neither deep nor, through sharing, huge.
const MAX_DEPTH: u16 = 255;
const MAX_WEIGHT: u32 = 1 << 20;

impl TypeEntry {
    fn leaf(ty: Type) -> Self {
        Self { ty, signedness: Signedness::Unsigned, is_buffer_block: false, pointee: None, depth: 0, weight: 1 }
    }

    /// The entry of `ty`, which repeats this type.
    fn repeated(self, ty: Type) -> Self {
        Self { ty, pointee: None, depth: self.depth + 1, ..self }
    }

    fn include(&mut self, part: Self) {
        self.depth = self.depth.max(part.depth + 1);
        self.weight = self.weight.saturating_add(part.weight);
    }
}

impl<'a> Reader<'a> {
    pub(crate) fn declare_type(&mut self, inst: Instruction<'a>) -> Result<()> {
        let forward = self.source.def(inst.id(0)).filter(|_| inst.op() == Op::TypeForwardPointer);
        let id = forward.unwrap_or(inst).result().ok_or_else(|| self.error("it declares no type of its own"))?;
        let entry = match self.known_type(id, inst)? {
            Some(entry) => entry,
            None => self.opaque_type(inst)?,
        };
        if entry.depth > MAX_DEPTH || entry.weight > MAX_WEIGHT {
            return Err(self.error(format_args!("types nest over {MAX_DEPTH} deep, or have over {MAX_WEIGHT} parts")));
        }
        self.ids.set(id, Entry::Type(entry));
        Ok(())
    }

    /// The type, if the IR has a form for it.
    fn known_type(&mut self, id: Id, inst: Instruction<'a>) -> Result<Option<TypeEntry>> {
        Ok(match inst.op() {
            // A function's type is spelled out by its parameters and its result.
            Op::TypeVoid | Op::TypeFunction => Some(TypeEntry::leaf(Type::VOID)),
            Op::TypeBool => Some(TypeEntry::leaf(Type::BOOL)),
            Op::TypeInt => {
                let signedness = if inst.arg(1) == 0 { Signedness::Unsigned } else { Signedness::Signed };
                Type::int(inst.arg(0)).map(|ty| TypeEntry { signedness, ..TypeEntry::leaf(ty) })
            }
            Op::TypeFloat => Type::float(inst.arg(0)).filter(|_| inst.args().len() == 1).map(TypeEntry::leaf),
            Op::TypeVector => {
                let (element, len) = (self.part(inst.id(0))?, self.component_count(inst.arg(1))?);
                element.ty.is_scalar().then(|| element.repeated(self.module.pool.vector(element.ty, len)))
            }
            Op::TypeMatrix => {
                let (column, columns) = (self.part(inst.id(0))?, self.component_count(inst.arg(1))?);
                let data = TypeData::Matrix { column: column.ty, columns, layout: None };
                (self.module.pool.components(column.ty) > 1).then(|| column.repeated(self.module.pool.intern(data)))
            }
            Op::TypeArray | Op::TypeRuntimeArray if !self.annotations.of(id).iter().any(|note| note.has_ids()) => {
                Some(self.array(id, inst)?)
            }
            Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage => self.handle_type(inst)?.map(TypeEntry::leaf),
            Op::TypeStruct => Some(self.structure(id, inst)?),
            Op::TypePointer => Some(self.pointer(StorageClass(inst.arg(0)), Some(inst.id(1)))),
            Op::TypeForwardPointer => Some(self.pointer(StorageClass(inst.arg(1)), None)),
            _ => None,
        })
    }

    fn part(&self, id: Id) -> Result<TypeEntry> {
        let entry = self.type_entry(id)?;
        if entry.ty == Type::VOID { Err(self.error(format_args!("{id} cannot be part of a type"))) } else { Ok(entry) }
    }

    fn component_count(&self, count: u32) -> Result<u8> {
        let fitting = u8::try_from(count).ok().filter(|&count| count >= 2);
        fitting.ok_or_else(|| self.error(format_args!("it has {count} parts, but may have 2 to {}", u8::MAX)))
    }

    fn array(&mut self, id: Id, inst: Instruction) -> Result<TypeEntry> {
        let element = self.part(inst.id(0))?;
        let mut len = inst.args().get(1).map(|&len| self.constant(len)).transpose()?;
        if let Some(value) = len {
            let count = self.module.pool.bits(value).map(u32::try_from);
            match count {
                _ if !self.type_of(value).is_int() => return Err(self.error("its length is not an integer")),
                Some(Ok(0) | Err(_)) => return Err(self.error("its length is not between 1 and 4294967295")),
                Some(Ok(count)) => len = Some(self.module.pool.i32(count)),
                None => {}
            }
        }
        let mut stride = self.annotations.find(id, Decoration::ArrayStride).map(|note| note.word());
        if self.is_kernel && stride.is_none() && self.module.pool.components(element.ty) == 3 {
            stride = Some(self.kernel_layout(element.ty).size);
        }
        Ok(element.repeated(self.module.pool.intern(TypeData::Array { element: element.ty, len, stride })))
    }

    fn pointer(&mut self, class: StorageClass, pointee: Option<Id>) -> TypeEntry {
        let target = pointee.and_then(|id| self.type_entry(id).ok());
        let space = match generated::space(class).unwrap_or(AddressSpace::Other(class.0)) {
            AddressSpace::Uniform if target.is_some_and(|target| target.is_buffer_block) => AddressSpace::Storage,
            AddressSpace::Handle if self.is_kernel => AddressSpace::Constant,
            space => space,
        };
        TypeEntry { pointee, ..TypeEntry::leaf(self.module.pool.pointer(space)) }
    }

    fn structure(&mut self, id: Id, inst: Instruction<'a>) -> Result<TypeEntry> {
        let mut entry = TypeEntry::leaf(Type::VOID);
        let mut declaration = Struct { name: self.annotations.name(id), ..Struct::default() };
        for &member in inst.args() {
            let part = self.part(Id(member))?;
            entry.include(part);
            declaration.members.push(Member { signedness: part.signedness, ..Member::new(part.ty) });
        }
        let mut matrices = vec![(None, false); inst.args().len()];
        let mut is_packed = false;
        for note in self.annotations.of(id) {
            let Some(place) = note.member.map(|place| place as usize) else {
                match note.kind() {
                    None | Some(Decoration::GLSLShared | Decoration::GLSLPacked) => {}
                    Some(Decoration::Block) => declaration.is_block = true,
                    Some(Decoration::BufferBlock) => (declaration.is_block, entry.is_buffer_block) = (true, true),
                    Some(Decoration::CPacked) => is_packed = true,
                    _ => declaration.decorations.push(self.carried(note)?),
                }
                continue;
            };
            let Some(member) = declaration.members.get_mut(place) else {
                return Err(self.error(format_args!("{id} has no member {place} to name or decorate")));
            };
            match note.kind() {
                None => member.name = Some(note.name()),
                Some(Decoration::Offset) => member.offset = Some(note.word()),
                Some(Decoration::MatrixStride) => matrices[place].0 = Some(note.word()),
                Some(Decoration::RowMajor) => matrices[place].1 = true,
                Some(Decoration::ColMajor) => {}
                _ if note.qualifies(&mut member.qualifiers) => {}
                _ => member.decorations.push(self.carried(note)?),
            }
        }
        for (member, (stride, row_major)) in declaration.members.iter_mut().zip(matrices) {
            if let Some(stride) = stride {
                member.ty = self.with_matrix_layout(member.ty, MatrixLayout { stride, row_major });
            }
        }
        if self.is_kernel {
            self.lay_out_for_kernel(&mut declaration, is_packed);
        }
        entry.ty = self.module.pool.declare_struct(declaration);
        Ok(entry)
    }

    /// Notes what the device addresses in each struct point to, which may be declared after it.
    pub(crate) fn note_pointees(&mut self) {
        let declarations = self.source.instructions().take_while(|inst| inst.op() != Op::Function);
        for inst in declarations.filter(|inst| inst.op() == Op::TypeStruct) {
            let entry = inst.result().and_then(|id| self.type_entry(id).ok());
            let Some(TypeData::Struct(id)) = entry.map(|entry| self.module.pool[entry.ty]) else { continue };
            for (place, &member) in (0..).zip(inst.args()) {
                let pointee = self.stored_pointee(Id(member));
                self.module.spirv.pointees.extend(pointee.map(|entry| (id, place, entry.ty, entry.signedness)));
            }
        }
    }

    fn stored_pointee(&self, member: Id) -> Option<TypeEntry> {
        let is_array = |ty: &Instruction| matches!(ty.op(), Op::TypeArray | Op::TypeRuntimeArray);
        let levels = std::iter::successors(self.source.def(member), |ty| self.source.def(ty.id(0)));
        let pointer = levels.take(MAX_DEPTH.into()).find(|ty| !is_array(ty))?;
        let is_address = pointer.op() == Op::TypePointer && pointer.arg(0) == StorageClass::PhysicalStorageBuffer.0;
        // Only a pointer to a struct can be declared ahead of it, as a cycle needs.
        let levels = std::iter::successors(self.source.def(pointer.id(1)), |ty| self.source.def(ty.id(0)));
        let (depth, leaf) = levels.take(MAX_DEPTH.into()).enumerate().find(|(_, ty)| !is_array(ty))?;
        let is_safe =
            matches!((depth, leaf.op()), (0, Op::TypeStruct) | (_, Op::TypeInt | Op::TypeFloat | Op::TypeVector));
        (is_address && is_safe).then(|| self.type_entry(pointer.id(1)).ok())?
    }

    fn with_matrix_layout(&mut self, ty: Type, layout: MatrixLayout) -> Type {
        let data = match self.module.pool[ty] {
            TypeData::Matrix { column, columns, .. } => TypeData::Matrix { column, columns, layout: Some(layout) },
            TypeData::Array { element, len, stride } => {
                TypeData::Array { element: self.with_matrix_layout(element, layout), len, stride }
            }
            other => other,
        };
        self.module.pool.intern(data)
    }

    /// The room that a type takes in OpenCL, where a vector is aligned to its size and three components take four.
    pub(crate) fn kernel_layout(&self, ty: Type) -> Layout {
        let layout = self.module.pool.layout(ty);
        match self.module.pool[ty] {
            TypeData::Vector { .. } => {
                Layout { size: layout.size.next_power_of_two(), align: layout.size.next_power_of_two() }
            }
            TypeData::Array { element, .. } => Layout { align: self.kernel_layout(element).align, ..layout },
            _ => layout,
        }
    }

    fn lay_out_for_kernel(&self, declaration: &mut Struct, is_packed: bool) {
        let round_up = |offset: u32, align| offset.checked_next_multiple_of(align).unwrap_or(u32::MAX);
        let mut whole = Layout { size: 0, align: 1 };
        for member in &mut declaration.members {
            let layout = self.kernel_layout(member.ty);
            let align = if is_packed { 1 } else { layout.align };
            let offset = *member.offset.get_or_insert(round_up(whole.size, align));
            whole = Layout { size: offset.saturating_add(layout.size), align: whole.align.max(align) };
        }
        declaration.layout = Some(Layout { size: round_up(whole.size, whole.align), ..whole });
    }

    fn opaque_type(&mut self, inst: Instruction<'a>) -> Result<TypeEntry> {
        self.has_opaque_types = true;
        let opaque = self.opaque(inst, None)?;
        let data = TypeData::Opaque(self.module.pool.intern_opaque(opaque));
        let mut entry = TypeEntry::leaf(self.module.pool.intern(data));
        for id in self.source.operands(inst).filter_map(|operand| operand.id()) {
            self.type_entry(id).into_iter().for_each(|part| entry.include(part));
        }
        Ok(entry)
    }

    #[inline]
    pub(crate) fn is_opaque(&self, ty: Type) -> bool {
        self.has_opaque_types && matches!(self.module.pool[ty], TypeData::Opaque(_))
    }

    /// The id that an instruction defines, and its type.
    #[inline]
    pub(crate) fn typed_result(&self, inst: Instruction) -> Result<(Id, TypeEntry)> {
        match inst.result().zip(inst.result_type()) {
            Some((id, ty)) => Ok((id, self.type_entry(ty)?)),
            None if inst.op().info().is_none() => Err(self.unknown_opcode()),
            None => Err(self.error("it cannot stand here")),
        }
    }
}
