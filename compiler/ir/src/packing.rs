//! The operations that pack a vector of f32 into a word, or unpack it.

use crate::{Op, Type};

/// What a packing operation does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Packing {
    /// The type of each field of the word.
    pub field: Type,
    /// Whether it makes the word, rather than takes it apart.
    pub packs: bool,
    /// For normalized fields, the number that the lowest stands for: 0 or -1. The highest stands for 1.
    pub range: Option<i8>,
}

impl Packing {
    /// What `op` does, if it packs or unpacks.
    pub fn of(op: Op) -> Option<Self> {
        let (pack, field, range) = match op {
            Op::PackSnorm4x8 | Op::UnpackSnorm4x8 => (Op::PackSnorm4x8, Type::I8, Some(-1)),
            Op::PackUnorm4x8 | Op::UnpackUnorm4x8 => (Op::PackUnorm4x8, Type::I8, Some(0)),
            Op::PackSnorm2x16 | Op::UnpackSnorm2x16 => (Op::PackSnorm2x16, Type::I16, Some(-1)),
            Op::PackUnorm2x16 | Op::UnpackUnorm2x16 => (Op::PackUnorm2x16, Type::I16, Some(0)),
            Op::PackHalf2x16 | Op::UnpackHalf2x16 => (Op::PackHalf2x16, Type::F16, None),
            _ => return None,
        };
        Some(Self { field, packs: op == pack, range })
    }

    /// How many fields the word has.
    pub fn fields(self) -> u8 {
        (32 / self.field.bits()) as u8
    }

    /// The normalized field that stands for 1.
    pub fn scale(self) -> u64 {
        self.field.mask() >> u32::from(self.range != Some(0))
    }
}
