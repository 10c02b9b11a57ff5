//! Constants, specialization constants and expressions of them.

use opsmith_ir::{Constant, Signedness, Type, Value};
use opsmith_spirv::{BuiltIn, Decoration, Id, Instruction, Op};

use crate::instructions::Operation;
use crate::{Reader, Result};

impl<'a> Reader<'a> {
    pub(crate) fn declare_constant(&mut self, inst: Instruction<'a>) -> Result<()> {
        let (id, ty) = self.typed_result(inst)?;
        let inner = Op(inst.arg(0) as u16);
        if inst.op() == Op::SpecConstantOp && inner.is_access_chain() && !self.has_opaque_types {
            return self.access_chain(inst, Operation { op: inner, id, ty: ty.ty, args: &inst.args()[1..] });
        }
        let value = match self.known_constant(id, ty.ty, inst)? {
            Some(value) => value,
            None => {
                let opaque = self.opaque(inst, None)?;
                let opaque = self.module.pool.intern_opaque(opaque);
                self.module.pool.constant(ty.ty, Constant::Opaque(opaque))
            }
        };
        if let (Some(&Constant::Spec { id, .. }), Signedness::Signed) = (self.module.pool.get(value), ty.signedness) {
            self.module.spirv.signed_constants.push(id);
        }
        if let Some(Constant::Spec { .. } | Constant::Opaque(_)) = self.module.pool.get(value) {
            self.module.constant_names.extend(self.annotations.name(id).map(|name| (value, name)));
        }
        if self.annotations.find(id, Decoration::BuiltIn).is_some_and(|note| note.word() == BuiltIn::WorkgroupSize.0) {
            self.entries.workgroup_size = Some(value);
        }
        self.define(id, ty, value);
        Ok(())
    }

    /// The constant, if the IR has a form for it.
    fn known_constant(&mut self, id: Id, ty: Type, inst: Instruction<'a>) -> Result<Option<Value>> {
        let op = inst.op();
        let bits = match op {
            _ if ty == Type::VOID => return Err(self.error("a constant must have a type with values")),
            Op::Undef => return Ok(Some(self.module.pool.undefined(ty))),
            Op::ConstantNull => return Ok(Some(self.module.pool.zero(ty))),
            _ if self.is_opaque(ty) => return Ok(None),
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            Op::ConstantFalse | Op::SpecConstantFalse => 0,
            Op::Constant | Op::SpecConstant => (u64::from(inst.arg(1)) << 32 | u64::from(inst.arg(0))) & ty.mask(),
            Op::ConstantComposite | Op::SpecConstantComposite => return self.construct(ty, inst.args()),
            Op::SpecConstantOp => {
                let op = Op(inst.arg(0) as u16);
                return self.compute(Operation { op, id, ty, args: &inst.args()[1..] });
            }
            _ if op.is_replicate() => return self.replicate(ty, inst.arg(0)),
            _ => return Ok(None),
        };
        if !ty.is_scalar() {
            return Err(self.error("its type is not a scalar"));
        }
        let constant = match self.annotations.find(id, Decoration::SpecId) {
            Some(note) if op.is_spec_constant() => Constant::Spec { id: note.word(), default: bits },
            _ => Constant::Scalar(bits),
        };
        Ok(Some(self.module.pool.constant(ty, constant)))
    }
}
