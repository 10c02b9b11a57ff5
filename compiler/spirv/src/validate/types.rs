//! A summary of each type, and the type of each value.

use super::{Checked, Validator};
use crate::binary::decode_number;
use crate::text::NumberType;
use crate::{Decoration, Id, Instruction, Op, StorageClass};

/// What the scalars of a scalar, a vector or a matrix are.
pub(crate) mod class {
    pub(crate) const BOOL: u8 = 1;
    pub(crate) const UINT: u8 = 2;
    pub(crate) const INT: u8 = UINT | 4;
    pub(crate) const FLOAT: u8 = 8;
    pub(crate) const ANY: u8 = u8::MAX;
    pub(in crate::validate) const SINT: u8 = 4;
    pub(in crate::validate) const OTHER: u8 = 16;
}

pub(crate) mod shape {
    pub(crate) const SCALAR: u8 = 1;
    pub(crate) const VECTOR: u8 = 2;
    pub(crate) const MATRIX: u8 = 4;
    pub(crate) const COOPERATIVE: u8 = 8;
}

/// What a type is or holds, not counting what it points to.
pub(super) mod holds {
    pub(in crate::validate) const BOOL: u16 = 1;
    pub(in crate::validate) const RUNTIME_ARRAY: u16 = 2;
    pub(in crate::validate) const OPAQUE: u16 = 4;
    pub(in crate::validate) const BLOCK: u16 = 8;
    pub(in crate::validate) const BUILT_IN: u16 = 16;
    /// An offset or a stride.
    pub(in crate::validate) const LAYOUT: u16 = 32;
    pub(in crate::validate) const NO_NULL: u16 = 64;
    pub(in crate::validate) const PHYSICAL_POINTER: u16 = 128;
    /// Something of which too little is known to check its uses.
    pub(in crate::validate) const UNKNOWN: u16 = 256;
}

/// Later passes recurse over types, so their depth is bounded here. The specification limits structures alone.
const DEEPEST: u16 = 512;

#[derive(Debug, Clone, Copy)]
pub(super) struct Type {
    pub(super) id: Id,
    pub(super) op: Op,
    pub(super) class: u8,
    pub(super) shape: u8,
    /// The bits of each scalar.
    pub(super) width: u32,
    /// Its components, columns, elements or members. 1 for a scalar, and 0 if that is not known.
    pub(super) count: u32,
    /// Its component, column, element, pointee or image.
    pub(super) element: Id,
    /// The type of its scalars.
    pub(super) component: Id,
    pub(super) storage: StorageClass,
    pub(super) holds: u16,
    /// It is a float that is not IEEE's.
    pub(super) is_encoded: bool,
    depth: u16,
    structure_depth: u16,
}

impl Type {
    const NONE: Self = Self {
        id: Id(0),
        op: Op::Nop,
        class: class::OTHER,
        shape: 0,
        width: 0,
        count: 0,
        element: Id(0),
        component: Id(0),
        storage: StorageClass(u32::MAX),
        holds: 0,
        is_encoded: false,
        depth: 0,
        structure_depth: 0,
    };

    #[inline]
    pub(super) fn is(&self, class: u8, shape: u8) -> bool {
        self.class & class != 0 && self.shape & shape != 0
    }

    pub(super) fn is_int32(&self) -> bool {
        self.is(class::INT, shape::SCALAR) && self.width == 32
    }

    pub(super) fn is_pointer(&self) -> bool {
        self.op.is_pointer_type()
    }

    pub(super) fn is_array(&self) -> bool {
        matches!(self.op, Op::TypeArray | Op::TypeRuntimeArray)
    }

    pub(super) fn has(&self, holds: u16) -> bool {
        self.holds & holds != 0
    }
}

pub(super) struct Types {
    /// The first stands for no type.
    list: Vec<Type>,
    /// By id: the place in `list` of a type or of a value's type, and the flags below.
    slots: Vec<u32>,
    /// Some type has [`holds::UNKNOWN`].
    pub(super) any_unknown: bool,
}

const IS_TYPE: u32 = 1 << 31;
/// A function or a non-semantic result, which has a type but is not an operand like any other.
const IS_SPECIAL: u32 = 1 << 30;

impl Types {
    pub(super) fn new(id_limit: usize) -> Self {
        Self { list: vec![Type::NONE], slots: vec![0; id_limit], any_unknown: false }
    }

    #[inline]
    fn slot(&self, id: Id) -> u32 {
        self.slots.get(id.index()).copied().unwrap_or(0)
    }

    /// The type `id`.
    #[inline]
    pub(super) fn get(&self, id: Id) -> &Type {
        self.list.get((self.slot(id) ^ IS_TYPE) as usize).unwrap_or(&Type::NONE)
    }

    /// The type of the value `id`.
    #[inline]
    pub(super) fn of(&self, id: Id) -> &Type {
        self.list.get((self.slot(id) & !IS_SPECIAL) as usize).unwrap_or(&Type::NONE)
    }

    #[inline]
    pub(super) fn is_type(&self, id: Id) -> bool {
        self.slot(id) & IS_TYPE != 0
    }

    #[inline]
    pub(super) fn is_value(&self, id: Id) -> bool {
        (1..IS_SPECIAL).contains(&self.slot(id))
    }

    #[inline]
    pub(super) fn result_of(&self, instruction: Instruction) -> &Type {
        self.get(instruction.result_type().unwrap_or(Id(0)))
    }

    /// `ty` without the arrays around it.
    pub(super) fn innermost<'t>(&'t self, mut ty: &'t Type) -> &'t Type {
        while ty.is_array() {
            ty = self.get(ty.element);
        }
        ty
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Type> {
        self.list[1..].iter()
    }

    pub(super) fn add_value(&mut self, id: Id, ty: Id, is_special: bool) {
        self.slots[id.index()] = self.slot(ty) & !IS_TYPE | if is_special { IS_SPECIAL } else { 0 };
    }

    pub(super) fn add_unknown(&mut self, id: Id) {
        self.any_unknown = true;
        self.add(Type { id, holds: holds::UNKNOWN, ..Type::NONE });
    }

    /// Notes that the last structure has more members than its own instruction could hold.
    pub(super) fn continue_last(&mut self) {
        self.any_unknown = true;
        self.list.iter_mut().skip(1).next_back().into_iter().for_each(|last| last.holds |= holds::UNKNOWN);
    }

    fn add(&mut self, ty: Type) {
        let place = self.list.len() as u32;
        match self.slots.get_mut(ty.id.index()) {
            Some(slot) if *slot & IS_TYPE != 0 => self.list[(*slot ^ IS_TYPE) as usize] = ty,
            Some(slot) => {
                *slot = place | IS_TYPE;
                self.list.push(ty);
            }
            None => {}
        }
    }
}

impl<'a> Validator<'_, 'a> {
    /// Makes the pointer that `OpTypeForwardPointer` names usable before its declaration.
    pub(super) fn forward_declare(&mut self, forward: Instruction) -> Checked {
        let id = forward.id(0);
        let pointer = self.module.def(id).filter(|def| def.op().is_pointer_type());
        let Some(pointer) = pointer else {
            return Err(forward.at(0).fault(format_args!("{id} is not a pointer type")));
        };
        ensure!(pointer.arg(0) == forward.arg(1), forward.at(1), "{id} is declared with another storage class");
        self.forward_pointers.entry(id).or_insert(forward.offset());
        self.types.add(summarize_pointer(pointer));
        Ok(())
    }

    pub(super) fn declare_type(&mut self, instruction: Instruction<'a>) -> Checked {
        let (id, op, first) = (instruction.defined(), instruction.op(), instruction.id(0));
        let parts = match op {
            Op::TypeStruct | Op::TypeFunction => instruction.args(),
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray => &instruction.args()[..1],
            Op::TypeImage | Op::TypeSampledImage => &instruction.args()[..1],
            _ if op.is_cooperative_matrix_type() || op.is_vector_id_type() => &instruction.args()[..1],
            _ => &[],
        };
        let mut ty = Type { id, op, component: id, ..Type::NONE };
        for (index, part) in parts.iter().map(|part| Id(*part)).enumerate() {
            let inner = self.types.get(part);
            let is_later = self.module.offset_of(part) >= instruction.offset();
            ensure!(inner.id == part || !is_later, instruction.at(index), "{part} is used before it is declared");
            ensure!(self.types.is_type(part), instruction.at(index), "{part} is not a type");
            (ty.holds, ty.depth) = (ty.holds | inner.holds, ty.depth.max(inner.depth + 1));
            ty.structure_depth = ty.structure_depth.max(inner.structure_depth);
        }
        let inner = *self.types.get(first);
        let scalar = |class| Type { class, shape: shape::SCALAR, count: 1, width: instruction.arg(0), ..ty };
        let of_inner = |shape, count| Type { id, op, shape, count, element: first, depth: ty.depth, ..inner };
        let length = |id| self.constant(id).map_or(0, |length| length.try_into().unwrap_or(u32::MAX));
        ty = match op {
            Op::TypeBool => Type { holds: holds::BOOL, ..scalar(class::BOOL) },
            Op::TypeInt if instruction.arg(1) == 0 => scalar(class::UINT),
            Op::TypeInt => scalar(class::SINT),
            Op::TypeFloat => Type { is_encoded: instruction.args().len() > 1, ..scalar(class::FLOAT) },
            Op::TypeVector => of_inner(shape::VECTOR, instruction.arg(1)),
            Op::TypeMatrix => of_inner(shape::MATRIX, instruction.arg(1)),
            Op::TypeArray => Type { element: first, count: length(instruction.id(1)), ..ty },
            Op::TypeRuntimeArray => {
                Type { element: first, holds: ty.holds | holds::RUNTIME_ARRAY | holds::NO_NULL, ..ty }
            }
            Op::TypeStruct => Type { count: parts.len() as u32, structure_depth: ty.structure_depth + 1, ..ty },
            _ if op.is_pointer_type() => summarize_pointer(instruction),
            _ if op.is_vector_id_type() => of_inner(shape::VECTOR, length(instruction.id(1))),
            _ if op.is_cooperative_matrix_type() => of_inner(shape::COOPERATIVE, 0),
            _ => {
                let opaque = if op.is_opaque_type() { holds::OPAQUE } else { 0 };
                let holds = ty.holds & holds::UNKNOWN | opaque | if op.is_nullable_type() { 0 } else { holds::NO_NULL };
                Type { element: Id(parts.first().copied().unwrap_or(0)), holds, ..ty }
            }
        };
        for decorated in self.decorations.of(id).iter().filter(|_| !op.is_pointer_type()) {
            ty.holds |= match decorated.decoration {
                Decoration::Block | Decoration::BufferBlock => holds::BLOCK,
                Decoration::BuiltIn => holds::BUILT_IN,
                Decoration::Offset | Decoration::ArrayStride | Decoration::MatrixStride => holds::LAYOUT,
                _ => 0,
            };
        }
        let (whole, deepest) = (instruction.whole(), self.options.limits.struct_depth);
        ensure!(u32::from(ty.structure_depth) <= deepest, whole, "structures nest over {deepest} deep");
        ensure!(ty.depth <= DEEPEST, whole, "types nest over {DEEPEST} deep");
        self.types.add(ty);
        Ok(())
    }

    /// The members of a structure, or the result and parameters of a function type.
    pub(super) fn members(&self, ty: &Type) -> &'a [u32] {
        let has_members = matches!(ty.op, Op::TypeStruct | Op::TypeFunction);
        self.module.def(ty.id).filter(|_| has_members).map_or(&[], Instruction::args)
    }

    /// The value of an integer constant that cannot be specialized, extended by its sign.
    pub(super) fn constant(&self, id: Id) -> Option<u64> {
        let (def, ty) = (self.module.def(id)?, self.types.of(id));
        let is_integer = ty.is(class::INT, shape::SCALAR) && (1..=64).contains(&ty.width);
        let number = NumberType::Integer { width: ty.width, signed: ty.class == class::SINT };
        (is_integer && matches!(def.op(), Op::Constant | Op::ConstantNull))
            .then(|| number.extend(decode_number(def.args())))
    }

    /// The opcode that defines `id`.
    #[inline]
    pub(super) fn op_of(&self, id: Id) -> Op {
        match self.module.offset_of(id) {
            0 => Op::Nop,
            offset => Op(self.module.words()[offset] as u16),
        }
    }
}

fn summarize_pointer(pointer: Instruction) -> Type {
    let (id, storage) = (pointer.defined(), StorageClass(pointer.arg(0)));
    let holds =
        if storage == StorageClass::PhysicalStorageBuffer { holds::PHYSICAL_POINTER | holds::NO_NULL } else { 0 };
    Type { id, op: pointer.op(), component: id, element: pointer.id(1), storage, holds, ..Type::NONE }
}
