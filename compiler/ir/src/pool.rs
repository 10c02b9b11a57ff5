//! A module's interned types and constants.

use std::hash::Hash;
use std::ops::Index;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{
    AddressSpace, Addressing, Arena, Constant, Key, Kinds, Opaque, OpaqueId, Struct, StructId, Type, TypeData, Value,
};

/// Most modules have fewer constants than this, and fewer than half as many types.
const USUAL_COUNT: usize = 112;

/// Types, constants and opaque SPIR-V. Index it with a [`Type`], a [`StructId`] or an [`OpaqueId`].
#[derive(Debug, Clone)]
pub struct Pool {
    /// How wide pointers are in memory.
    pub addressing: Addressing,
    types: Interner<TypeData>,
    structs: Arena<StructId, Struct>,
    constants: Interner<(Type, Constant)>,
    /// The scalar constants again, under a key that is quicker to hash.
    scalars: FxHashMap<(Type, u64), Value>,
    opaques: Interner<Opaque>,
}

#[derive(Debug, Clone)]
struct Interner<T> {
    items: Vec<T>,
    places: FxHashMap<T, u32>,
}

impl<T: Clone + Eq + Hash> Interner<T> {
    fn with_capacity(count: usize) -> Self {
        Self { items: Vec::with_capacity(count), places: FxHashMap::with_capacity_and_hasher(count, FxBuildHasher) }
    }

    fn intern(&mut self, item: T) -> u32 {
        *self.places.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() as u32 - 1
        })
    }
}

impl Default for Pool {
    fn default() -> Self {
        let mut pool = Self {
            addressing: Addressing::default(),
            types: Interner::with_capacity(USUAL_COUNT / 2),
            structs: Arena::default(),
            constants: Interner::with_capacity(USUAL_COUNT),
            scalars: FxHashMap::with_capacity_and_hasher(USUAL_COUNT, FxBuildHasher),
            opaques: Interner::with_capacity(0),
        };
        for data in Type::FIXED {
            pool.intern(data);
        }
        pool.scalar(Type::BOOL, 0);
        pool.scalar(Type::BOOL, 1);
        pool
    }
}

/// Types.
impl Pool {
    /// The handle of a type.
    pub fn intern(&mut self, data: TypeData) -> Type {
        Type(self.types.intern(data))
    }

    /// The handle of a type, if it has one.
    pub fn find(&self, data: TypeData) -> Option<Type> {
        self.types.places.get(&data).copied().map(Type)
    }

    /// A vector of `len` elements, or the element itself if `len` is 1.
    pub fn vector(&mut self, element: Type, len: u8) -> Type {
        if len == 1 { element } else { self.intern(TypeData::Vector { element, len }) }
    }

    /// A pointer into `space`.
    pub fn pointer(&mut self, space: AddressSpace) -> Type {
        self.intern(TypeData::Pointer(space))
    }

    /// An array of a known length.
    pub fn array(&mut self, element: Type, len: u32, stride: Option<u32>) -> Type {
        let len = Some(self.i32(len));
        self.intern(TypeData::Array { element, len, stride })
    }

    /// A new struct type.
    pub fn declare_struct(&mut self, declaration: Struct) -> Type {
        let id = self.structs.push(declaration);
        self.intern(TypeData::Struct(id))
    }

    /// A struct's declaration, to change.
    pub fn struct_mut(&mut self, id: StructId) -> &mut Struct {
        &mut self.structs[id]
    }

    /// The handle of a piece of opaque SPIR-V.
    pub fn intern_opaque(&mut self, opaque: Opaque) -> OpaqueId {
        OpaqueId(self.opaques.intern(opaque))
    }

    /// Every piece of opaque SPIR-V.
    pub fn opaques(&self) -> &[Opaque] {
        &self.opaques.items
    }

    /// How many types there are. Each was interned after the types that it is made of.
    pub fn type_count(&self) -> usize {
        self.types.items.len()
    }

    /// A vector's element; any other type itself.
    #[inline]
    pub fn component(&self, ty: Type) -> Type {
        if ty.is_scalar() {
            return ty;
        }
        match self[ty] {
            TypeData::Vector { element, .. } => element,
            _ => ty,
        }
    }

    /// A vector's length; 1 for any other type.
    #[inline]
    pub fn components(&self, ty: Type) -> u8 {
        match self[ty] {
            TypeData::Vector { len, .. } => len,
            _ => 1,
        }
    }

    /// `scalar`, or a vector of it if `like` is a vector.
    pub fn shaped(&mut self, scalar: Type, like: Type) -> Type {
        self.vector(scalar, self.components(like))
    }

    /// The kind of a type, or of a vector's components.
    #[inline]
    pub fn kind(&self, ty: Type) -> Kinds {
        match self.component(ty) {
            scalar if scalar.is_scalar() => Kinds(1 << scalar.0),
            other if self.space(other).is_some() => Kinds::POINTER,
            _ => Kinds::OTHER,
        }
    }

    /// Where a pointer type points.
    #[inline]
    pub fn space(&self, ty: Type) -> Option<AddressSpace> {
        match self[ty] {
            TypeData::Pointer(space) => Some(space),
            _ => None,
        }
    }

    /// How many elements a composite has, if that is known.
    #[inline]
    pub fn element_count(&self, ty: Type) -> Option<u32> {
        match self[ty] {
            TypeData::Vector { len, .. } | TypeData::Matrix { columns: len, .. } => Some(len.into()),
            TypeData::Column { vector, .. } => self.element_count(vector),
            TypeData::Array { len, .. } => self.bits(len?)?.try_into().ok(),
            TypeData::Struct(id) => Some(self[id].members.len() as u32),
            _ => None,
        }
    }

    /// The type in memory of a composite's element. `index` matters only for a struct.
    pub fn element(&mut self, ty: Type, index: u32) -> Option<Type> {
        match self[ty] {
            TypeData::Matrix { column, layout: Some(layout), .. } if layout.row_major => {
                Some(self.intern(TypeData::Column { vector: column, stride: layout.stride }))
            }
            _ => self.declared_element(ty, index),
        }
    }

    /// Like [`Self::element`], but a column is a plain vector however its matrix lies in memory.
    pub fn declared_element(&self, ty: Type, index: u32) -> Option<Type> {
        match self[ty] {
            TypeData::Vector { element, .. } | TypeData::Array { element, .. } => Some(element),
            TypeData::Column { vector, .. } => Some(self.component(vector)),
            TypeData::Matrix { column, .. } => Some(column),
            TypeData::Struct(id) => Some(self[id].members.get(index as usize)?.ty),
            _ => None,
        }
    }

    /// The type of the value that `extract` takes from a composite.
    pub fn value_element(&mut self, ty: Type, index: u32) -> Option<Type> {
        Some(self.value_type(self.declared_element(ty, index)?))
    }

    /// The type of what is loaded from memory of type `ty`: the same, less the layout of matrices outside structs.
    pub fn value_type(&mut self, ty: Type) -> Type {
        match self[ty] {
            TypeData::Column { vector, .. } => vector,
            TypeData::Matrix { column, columns, layout: Some(_) } => {
                self.intern(TypeData::Matrix { column, columns, layout: None })
            }
            TypeData::Array { element, len, stride } => {
                let element = self.value_type(element);
                self.intern(TypeData::Array { element, len, stride })
            }
            _ => ty,
        }
    }
}

/// Constants.
impl Pool {
    /// The handle of a constant. Prefer the methods below, which give each value one spelling.
    pub fn constant(&mut self, ty: Type, constant: Constant) -> Value {
        Value::constant(self.constants.intern((ty, constant)))
    }

    /// A scalar with the low bits of `bits`, or a vector of them.
    pub fn scalar(&mut self, ty: Type, bits: u64) -> Value {
        let element = self.component(ty);
        let bits = bits & element.mask();
        let intern = || Value::constant(self.constants.intern((element, Constant::Scalar(bits))));
        let scalar = *self.scalars.entry((element, bits)).or_insert_with(intern);
        if element == ty {
            return scalar;
        }
        self.constant(ty, Constant::Composite(vec![scalar; self.components(ty).into()].into()))
    }

    /// An `i32`.
    pub fn i32(&mut self, number: u32) -> Value {
        self.scalar(Type::I32, number.into())
    }

    /// The float nearest to `number`, or a vector of them.
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        self.scalar(ty, self.component(ty).encode_float(number))
    }

    /// The zero of any type.
    pub fn zero(&mut self, ty: Type) -> Value {
        if self.component(ty).is_scalar() { self.scalar(ty, 0) } else { self.constant(ty, Constant::Zero) }
    }

    /// Whether a value is a constant with nothing but zeros in it, however it is spelled.
    pub fn is_zero(&self, value: Value) -> bool {
        match self.get(value) {
            Some(Constant::Composite(parts)) => parts.iter().all(|&part| self.is_zero(part)),
            other => matches!(other, Some(Constant::Zero | Constant::Scalar(0))),
        }
    }

    /// The undefined value of any type.
    pub fn undefined(&mut self, ty: Type) -> Value {
        self.constant(ty, Constant::Undefined)
    }

    /// A composite of constants.
    pub fn composite(&mut self, ty: Type, elements: &[Value]) -> Value {
        self.constant(ty, Constant::Composite(elements.into()))
    }

    /// Makes a constant that has been replaced everywhere read as its replacement, if that is a scalar, or else as
    /// undefined. Whoever lists the pool's constants then no longer finds it.
    pub fn retire(&mut self, old: Value, new: Value) {
        let stand_in = self.bits(new).map_or(Constant::Undefined, Constant::Scalar);
        if let Some(item) = old.constant_index().map(|index| &mut self.constants.items[index]) {
            self.constants.places.remove(item);
            item.1 = stand_in;
        }
    }

    /// How many constants there are. Each was interned after the constants that it is made of.
    pub fn constant_count(&self) -> usize {
        self.constants.items.len()
    }

    /// Every constant.
    pub fn constants(&self) -> impl Iterator<Item = Value> + use<> {
        (0..self.constant_count() as u32).map(Value::constant)
    }

    /// What `value` stands for, if it is a constant.
    #[inline]
    pub fn get(&self, value: Value) -> Option<&Constant> {
        Some(&self.constants.items[value.constant_index()?].1)
    }

    /// The type of `value`, if it is a constant.
    #[inline]
    pub fn type_of(&self, value: Value) -> Option<Type> {
        Some(self.constants.items[value.constant_index()?].0)
    }

    /// The bits of `value`, if it is a scalar constant.
    #[inline]
    pub fn bits(&self, value: Value) -> Option<u64> {
        match self.get(value)? {
            Constant::Scalar(bits) => Some(*bits),
            _ => None,
        }
    }

    /// The bits of `value`, if it is a scalar constant or a vector whose components are one constant.
    #[inline]
    pub fn splat_bits(&self, value: Value) -> Option<u64> {
        match self.get(value)? {
            Constant::Scalar(bits) => Some(*bits),
            Constant::Composite(parts) => self.repeated_bits(value, parts),
            _ => None,
        }
    }

    fn repeated_bits(&self, composite: Value, parts: &[Value]) -> Option<u64> {
        let is_vector = self.components(self.type_of(composite)?) > 1;
        self.bits(*parts.first()?).filter(|_| is_vector && parts.iter().all(|part| *part == parts[0]))
    }

    /// One element of a constant composite, if it is known.
    pub fn constant_element(&mut self, value: Value, index: u32) -> Option<Value> {
        match self.get(value)? {
            Constant::Composite(parts) => parts.get(index as usize).copied(),
            Constant::Zero => self.value_element(self.type_of(value)?, index).map(|ty| self.zero(ty)),
            Constant::Undefined => self.value_element(self.type_of(value)?, index).map(|ty| self.undefined(ty)),
            _ => None,
        }
    }
}

impl Index<Type> for Pool {
    type Output = TypeData;

    #[inline]
    fn index(&self, ty: Type) -> &TypeData {
        &self.types.items[ty.index()]
    }
}

impl Index<StructId> for Pool {
    type Output = Struct;

    fn index(&self, id: StructId) -> &Struct {
        &self.structs[id]
    }
}

impl Index<OpaqueId> for Pool {
    type Output = Opaque;

    fn index(&self, id: OpaqueId) -> &Opaque {
        &self.opaques.items[id.index()]
    }
}
