//! Types. They are interned in a [`Pool`](crate::Pool), so equal handles mean equal types.

use crate::{Annotation, ImageType, OpaqueId, Qualifiers, Value, key};

key! {
    /// A type. The scalar ones have fixed handles, and can be told apart without the pool.
    pub Type
}

key! {
    /// A struct's declaration.
    pub StructId
}

#[expect(missing_docs, reason = "the names say it all")]
impl Type {
    pub const BOOL: Self = Self(0);
    pub const I8: Self = Self(1);
    pub const I16: Self = Self(2);
    pub const I32: Self = Self(3);
    pub const I64: Self = Self(4);
    pub const F16: Self = Self(5);
    pub const F32: Self = Self(6);
    pub const F64: Self = Self(7);
    /// The type of no value. Only opaque instructions need it.
    pub const VOID: Self = Self(8);

    /// What the fixed handles stand for.
    pub(crate) const FIXED: [TypeData; 9] = [
        TypeData::Bool,
        TypeData::Int(8),
        TypeData::Int(16),
        TypeData::Int(32),
        TypeData::Int(64),
        TypeData::Float(16),
        TypeData::Float(32),
        TypeData::Float(64),
        TypeData::Void,
    ];

    /// The integer type of this width.
    pub fn int(bits: u32) -> Option<Self> {
        [Self::I8, Self::I16, Self::I32, Self::I64].into_iter().find(|ty| ty.bits() == bits)
    }

    /// The float type of this width.
    pub fn float(bits: u32) -> Option<Self> {
        [Self::F16, Self::F32, Self::F64].into_iter().find(|ty| ty.bits() == bits)
    }

    /// Whether it is a scalar integer.
    #[inline]
    pub fn is_int(self) -> bool {
        (Self::I8..=Self::I64).contains(&self)
    }

    /// Whether it is a scalar float.
    #[inline]
    pub fn is_float(self) -> bool {
        (Self::F16..=Self::F64).contains(&self)
    }

    /// Whether it is one boolean or number.
    #[inline]
    pub fn is_scalar(self) -> bool {
        self <= Self::F64
    }

    /// The width of a scalar, which is 1 for a boolean; 0 for any other type.
    #[inline]
    pub fn bits(self) -> u32 {
        [1, 8, 16, 32, 64, 16, 32, 64].get(self.0 as usize).copied().unwrap_or(0)
    }

    /// The bits that a scalar of this type uses.
    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX.unbounded_shr(64 - self.bits())
    }

    /// Reads the bits of a scalar of this type as a signed number.
    #[inline]
    pub fn sign_extend(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        (bits as i64).unbounded_shl(unused).unbounded_shr(unused)
    }

    /// Reads the bits of a float of this type, exactly.
    pub fn decode_float(self, bits: u64) -> f64 {
        match self {
            Self::F16 => half::f16::from_bits(bits as u16).to_f64(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of the float of this type that is nearest to `number`.
    pub fn encode_float(self, number: f64) -> u64 {
        match self {
            Self::F16 => {
                // Rounding to odd on the way keeps the two roundings from adding up.
                let near = number as f32;
                let towards_zero = near.to_bits() - u32::from(f64::from(near).abs() > number.abs());
                let odd = f32::from_bits(towards_zero | u32::from(f64::from(near) != number));
                half::f16::from_f32(odd).to_bits().into()
            }
            Self::F32 => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        }
    }
}

/// A set of kinds of type: a bit for each scalar type by its handle, then one for pointers and one for the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Kinds(pub u16);

impl Kinds {
    pub(crate) const POINTER: Self = Self(1 << 8);
    pub(crate) const OTHER: Self = Self(1 << 9);

    /// Whether the two sets share a kind.
    #[inline]
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// What a [`Type`] stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TypeData {
    /// No value.
    Void,
    /// True or false. In memory it is a byte, 0 or 1.
    Bool,
    /// An integer of 8, 16, 32 or 64 bits.
    Int(u8),
    /// An IEEE float of 16, 32 or 64 bits.
    Float(u8),
    /// Two or more scalars.
    Vector {
        /// The type of each.
        element: Type,
        /// How many.
        len: u8,
    },
    /// A column of a row-major matrix in memory: a vector whose components lie apart. No value has this type.
    Column {
        /// The vector that is loaded from it.
        vector: Type,
        /// The bytes from one component to the next.
        stride: u32,
    },
    /// Column vectors.
    Matrix {
        /// The type of each.
        column: Type,
        /// How many.
        columns: u8,
        /// How it lies in a block. A value's type has none.
        layout: Option<MatrixLayout>,
    },
    /// Elements of one type.
    Array {
        /// The type of each.
        element: Type,
        /// An integer constant, perhaps still to be specialized; none if the buffer or the descriptor set decides.
        len: Option<Value>,
        /// The bytes from one element to the next, if the source states them.
        stride: Option<u32>,
    },
    /// Members. Two declarations are two types, however alike.
    Struct(StructId),
    /// An address.
    Pointer(AddressSpace),
    /// The handle of an image.
    Image(ImageType),
    /// The handle of a sampler.
    Sampler,
    /// The handles of an image and a sampler.
    SampledImage(ImageType),
    /// A SPIR-V type that the IR has no form for.
    Opaque(OpaqueId),
}

/// How a matrix lies in a block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct MatrixLayout {
    /// The bytes from one column to the next, or from one row to the next.
    pub stride: u32,
    /// Whether the components of a row are adjacent.
    pub row_major: bool,
}

/// Where a pointer points.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AddressSpace {
    /// The variables of one call.
    Function,
    /// Globals of which each invocation has its own.
    Private,
    /// Memory that a workgroup shares.
    Workgroup,
    /// Storage buffers.
    Storage,
    /// Uniform buffers.
    Uniform,
    /// Push constants.
    PushConstant,
    /// Device memory by its address: a kernel's global memory, or a shader's physical storage buffers.
    Global,
    /// A kernel's read-only device memory.
    Constant,
    /// Images, samplers and other resources that are reached by a handle.
    Handle,
    /// The texels of images, which only atomics reach by a pointer.
    Image,
    /// Function, workgroup or global memory.
    Generic,
    /// A stage's inputs.
    Input,
    /// A stage's outputs.
    Output,
    /// Another SPIR-V storage class, by its number.
    Other(u32),
}

/// How an interface declares the integers in a type. Arithmetic ignores it, but a pipeline does not.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Signedness {
    /// Unsigned, or not an integer.
    #[default]
    Unsigned,
    /// Signed.
    Signed,
}

/// A struct's declaration.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Struct {
    /// Its name in the source.
    pub name: Option<String>,
    /// Its members, in order.
    pub members: Vec<Member>,
    /// Whether it is the whole of a buffer or an interface block.
    pub is_block: bool,
    /// Its size and alignment, where the source fixes them.
    pub layout: Option<crate::Layout>,
    /// Its other decorations.
    pub decorations: Vec<Annotation>,
}

/// One member of a struct.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    /// Its name in the source.
    pub name: Option<String>,
    /// Its type in memory.
    pub ty: Type,
    /// Its offset in bytes, if the source states it.
    pub offset: Option<u32>,
    /// How its integers are declared.
    pub signedness: Signedness,
    /// How it may be accessed.
    pub qualifiers: Qualifiers,
    /// Its other decorations.
    pub decorations: Vec<Annotation>,
}

impl Member {
    /// A member with nothing but a type.
    pub fn new(ty: Type) -> Self {
        let (signedness, qualifiers, decorations) = Default::default();
        Self { name: None, ty, offset: None, signedness, qualifiers, decorations }
    }
}
