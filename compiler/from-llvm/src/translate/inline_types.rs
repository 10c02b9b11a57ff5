//! `target("…")` types: SPIR-V types spelled out in the source, images, and the handles of HLSL's resources.

use opsmith_ir::{ImageType, Layout, Opaque, OpaqueOperand, Signedness, Type, TypeData};
use opsmith_spirv as spv;

use super::Context;
use super::types::TypeInfo;
use crate::Result;
use crate::syntax::{self, TypeId};

impl Context<'_> {
    pub(super) fn target_type(&mut self, id: TypeId) -> Result<TypeInfo> {
        let syntax::Type::Target { name, types, integers } = &self.source.types[id] else {
            return self.refuse_type(id);
        };
        if self.is_shader
            && let Some(space) = self.handle_space(id)
        {
            return Ok(self.pointer_info(space));
        }
        match (*name, &types[..], &integers[..]) {
            ("spirv.Padding" | "dx.Padding", [], &[size]) if size <= i32::MAX as u32 => {
                Ok(TypeInfo::plain(self.ir.pool.array(Type::I8, size, None), size, 1))
            }
            ("spirv.Layout" | "dx.Layout", &[inner], &[size, ref offsets @ ..]) => match &self.source.types[inner] {
                syntax::Type::Struct { name, members, .. } => {
                    let info = self.structure(id, *name, members, Some(offsets))?;
                    Ok(TypeInfo { size: size.min(info.size), align: 1, ..info })
                }
                _ => self.refuse_type(id),
            },
            // Copies are done by the time they return, so an event holds nothing.
            ("spirv.Event", [], []) => {
                Ok(TypeInfo { ir: Type::I32, ..self.pointer_info(opsmith_ir::AddressSpace::Global) })
            }
            _ => {
                let ir = self.spirv_type(id)?;
                let Layout { size, align } = self.ir.pool.layout(ir);
                Ok(TypeInfo::plain(ir, size, align))
            }
        }
    }

    /// The type instruction that a target type stands for.
    pub(super) fn spirv_type(&mut self, id: TypeId) -> Result<Type> {
        let syntax::Type::Target { name, types, integers } = &self.source.types[id] else { return self.ty(id) };
        let words = integers.iter().copied().map(OpaqueOperand::Word);
        let (op, operands, layout) = match (*name, &types[..], &integers[..]) {
            ("spirv.Type", operands, &[opcode, size, align]) => {
                let Some(opcode) =
                    u16::try_from(opcode).ok().map(spv::Op).filter(|op| op.name().is_none() || op.is_type())
                else {
                    return Err(self.error(format_args!("{opcode} is not the opcode of a SPIR-V type")));
                };
                if align != 0 && !align.is_power_of_two() || size.max(align) > 1 << 30 {
                    return Err(self.error(format_args!("a SPIR-V type cannot have {size} bytes, aligned to {align}")));
                }
                let [size, align] = [size, align].map(|bytes| if bytes == 0 { 4 } else { bytes });
                let operands = operands.iter().map(|operand| self.type_operand(*operand)).collect::<Result<_>>()?;
                (opcode, operands, Some(Layout { size, align }))
            }
            ("spirv.Image" | "spirv.SignedImage", &[texel], [_, _, _, _, _, _, ..]) => {
                let signedness = if *name == "spirv.Image" { Signedness::Unsigned } else { Signedness::Signed };
                // Only a kernel's images have an access qualifier.
                let words = words.take(if texel == TypeId::VOID { 7 } else { 6 });
                (
                    spv::Op::TypeImage,
                    [OpaqueOperand::Type(self.ty(texel)?, signedness)].into_iter().chain(words).collect(),
                    None,
                )
            }
            ("dx.TypedBuffer", &[texel], &[is_writable, _, is_signed]) => {
                let signedness = if is_signed == 0 { Signedness::Unsigned } else { Signedness::Signed };
                let texel = OpaqueOperand::Type(self.ty(self.source.types.scalar(texel))?, signedness);
                let words = [spv::Dim::Buffer.0, 2, 0, 0, 1 + is_writable.min(1), spv::ImageFormat::Unknown.0];
                (spv::Op::TypeImage, [texel].into_iter().chain(words.map(OpaqueOperand::Word)).collect(), None)
            }
            ("spirv.Sampler", [], []) => (spv::Op::TypeSampler, Vec::new(), None),
            _ => return self.refuse_type(id),
        };
        // The IR has its own form for the plain types, and SPIR-V forbids declaring one twice.
        if let Some(ty) = self.plain_type(op, &operands, layout) {
            return Ok(ty);
        }
        let (name, opcode) = (op.name().unwrap_or_default().to_owned(), op.0.into());
        let opaque = self.ir.pool.intern_opaque(Opaque { name, opcode, operands, layout, ..Opaque::default() });
        Ok(self.ir.pool.intern(TypeData::Opaque(opaque)))
    }

    fn plain_type(&mut self, op: spv::Op, operands: &[OpaqueOperand], layout: Option<Layout>) -> Option<Type> {
        let word = |operand: &OpaqueOperand| if let OpaqueOperand::Word(word) = *operand { Some(word) } else { None };
        let ty = match (op, operands) {
            (spv::Op::TypeImage, &[OpaqueOperand::Type(texel, signedness), ref words @ ..]) => {
                let words: Option<Vec<_>> = words.iter().map(word).collect();
                self.ir.pool.intern(TypeData::Image(ImageType::from_spirv(texel, signedness, &words?)?))
            }
            (spv::Op::TypeSampler, []) if self.is_shader => self.ir.pool.intern(TypeData::Sampler),
            (spv::Op::TypeInt, &[OpaqueOperand::Word(bits), OpaqueOperand::Word(0)]) => Type::int(bits)?,
            (spv::Op::TypeFloat, &[OpaqueOperand::Word(bits)]) => Type::float(bits)?,
            _ => return None,
        };
        layout.is_none_or(|layout| layout == self.ir.pool.layout(ty)).then_some(ty)
    }

    fn type_operand(&mut self, id: TypeId) -> Result<OpaqueOperand> {
        let syntax::Type::Target { name, types, integers } = &self.source.types[id] else {
            return Ok(OpaqueOperand::Type(self.ty(id)?, Signedness::Unsigned));
        };
        Ok(match (*name, &types[..], &integers[..]) {
            ("spirv.Literal", [], &[word]) => OpaqueOperand::Word(word),
            ("spirv.IntegralConstant", &[ty], words @ ([_] | [_, _])) if self.source.types.bits(ty) > 0 => {
                let (ty, bits) = (self.ty(ty)?, words.iter().rev().fold(0, |bits, word| bits << 32 | u64::from(*word)));
                OpaqueOperand::Constant(self.ir.pool.scalar(ty, bits), Signedness::Unsigned)
            }
            ("spirv.Type", ..) => OpaqueOperand::Type(self.ty(id)?, Signedness::Unsigned),
            _ => OpaqueOperand::Type(self.spirv_type(id)?, Signedness::Unsigned),
        })
    }
}
