//! Follows a handle back to the descriptor that it was loaded from.

use opsmith_ir::{AddressSpace, Attribute, Constant, GlobalId, ImageUse, Inst, Op, Pool, Type, TypeData, Value};

use super::Lowering;
use crate::words::converted;

/// One element of a variable that holds handles.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Descriptor {
    pub global: GlobalId,
    /// An `i32` that counts through all dimensions of the variable's array. It may differ between lanes.
    pub index: Value,
}

/// How many steps are followed back from one handle.
const MAX_STEPS: u32 = 256;

const UNTRACED: &str = "an image or a sampler must come from one variable, and cannot be kept in memory, \
                        carried round a loop or chosen among several variables";

/// What an array of any depth is made of; any other type itself.
pub fn element_of(pool: &Pool, mut ty: Type) -> Type {
    while let TypeData::Array { element, .. } = pool[ty] {
        ty = element;
    }
    ty
}

impl Lowering<'_, '_> {
    /// Whether an instruction with a result of type `ty` is only a step on the way to a descriptor or a texel.
    pub(super) fn only_picks_resource(&self, op: Op, ty: Type) -> bool {
        match op {
            Op::SampledImage | Op::ImageOf | Op::TexelPointer => true,
            Op::Load | Op::Extract | Op::Select | Op::Chain => self.names_resource(ty),
            _ => false,
        }
    }

    fn names_resource(&self, ty: Type) -> bool {
        let pool = &*self.builder.pool;
        pool.is_handle(element_of(pool, ty))
            || matches!(pool.space(ty), Some(AddressSpace::Handle | AddressSpace::Image))
    }

    /// Nothing that is kept may use a handle, since those are gone.
    pub(super) fn check_takes_no_handle(&self, inst: Inst) -> Result<(), String> {
        let function = &*self.builder.function;
        match function[inst].attribute {
            _ if !function.operands(inst).iter().any(|&it| self.names_resource(self.builder.type_of(it))) => Ok(()),
            Attribute::Opaque(id) => Err(format!("this {} cannot be compiled for AMD", self.builder.pool[id].name)),
            _ => Err(UNTRACED.to_owned()),
        }
    }

    /// The texel that `inst` reaches, if it is an atomic access to an image.
    pub(super) fn texel_of_atomic(&self, inst: Inst) -> Result<Option<ImageUse>, String> {
        let function = &*self.builder.function;
        let is_texel =
            |&pointer: &Value| self.builder.pool.space(self.builder.type_of(pointer)) == Some(AddressSpace::Image);
        let pointer = function.operands(inst).first().copied().filter(|_| function[inst].op.is_atomic());
        let Some(pointer) = pointer.filter(is_texel) else { return Ok(None) };
        let named = |it: Inst| ImageUse::of(function[it].op, function[it].attribute, function.operands(it));
        let texel = function.producer(pointer).and_then(named);
        texel.map(Some).ok_or_else(|| "a pointer to a texel cannot be chosen among several".to_owned())
    }

    /// Those of the image, and of the sampler if it `samples`.
    pub(super) fn descriptors(
        &mut self,
        handle: Value,
        samples: bool,
    ) -> Result<(Descriptor, Option<Descriptor>), String> {
        let mut find = |part| self.trace(handle, part, &mut { MAX_STEPS }).ok_or(UNTRACED);
        Ok((find(0)?, samples.then(|| find(1)).transpose()?))
    }

    /// `value` is a handle, an array of them or a pointer to either. `part` is 0 for the image, and 1 for the sampler.
    fn trace(&mut self, value: Value, part: usize, steps: &mut u32) -> Option<Descriptor> {
        if let Some(&Constant::Global(global)) = self.builder.pool.get(value) {
            return self.globals[global].binding.map(|_| Descriptor { global, index: self.builder.pool.i32(0) });
        }
        *steps = steps.checked_sub(1)?;
        let inst = self.builder.function.producer(value)?;
        let (data, operands) = (self.builder.function[inst], self.builder.function.operands(inst).to_vec());
        let (mut array, indices) = match (data.op, data.attribute) {
            (Op::SampledImage, _) => return self.trace(operands[part], part, steps),
            (Op::Load | Op::ImageOf, _) => return self.trace(operands[0], part, steps),
            (Op::Select, _) => {
                let (one, other) = (self.trace(operands[1], part, steps)?, self.trace(operands[2], part, steps)?);
                let index = self.builder.typed(Op::Select, Type::I32, &[operands[0], one.index, other.index]);
                return (one.global == other.global).then_some(Descriptor { index, ..one });
            }
            (Op::Chain, Attribute::Type(array)) => (array, operands[1..].to_vec()),
            (Op::Extract, Attribute::Index(index)) => {
                (self.builder.type_of(operands[0]), vec![self.builder.pool.i32(index)])
            }
            _ => return None,
        };
        let mut descriptor = self.trace(operands[0], part, steps)?;
        for index in indices {
            let builder = &mut self.builder;
            let TypeData::Array { element, .. } = builder.pool[array] else { return None };
            let resize = if builder.type_of(index) == Type::I64 { Op::Narrow } else { Op::Zext };
            let len = builder.pool.i32(builder.pool.element_count(array).unwrap_or(0));
            let operands =
                [builder.op(Op::Imul, &[descriptor.index, len]), converted(builder, resize, index, Type::I32)];
            (descriptor.index, array) = (builder.op(Op::Iadd, &operands), element);
        }
        Some(descriptor)
    }
}
