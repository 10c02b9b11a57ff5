//! What each type of handle stands for.

use opsmith_ir::{AddressSpace, Member, Struct, Type, TypeData};
use opsmith_spirv::StorageClass;

use crate::syntax::{self, TypeId};
use crate::translate::Context;
use crate::{RegisterClass, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Contents {
    Elements,
    /// Words that are found by their offsets in bytes.
    Bytes,
    Members,
    Texels,
}

#[derive(Clone, Copy)]
pub(super) struct ResourceType {
    /// A block or an image.
    pub(super) ty: Type,
    pub(super) space: AddressSpace,
    pub(super) class: RegisterClass,
    pub(super) contents: Contents,
}

impl ResourceType {
    pub(super) fn name(self) -> &'static str {
        match (self.contents, self.class == RegisterClass::UnorderedAccess) {
            (Contents::Elements, true) => "RWStructuredBuffer",
            (Contents::Elements, false) => "StructuredBuffer",
            (Contents::Bytes, true) => "RWByteAddressBuffer",
            (Contents::Bytes, false) => "ByteAddressBuffer",
            (Contents::Texels, true) => "RWBuffer",
            (Contents::Texels, false) => "Buffer",
            (Contents::Members, true) => "counter",
            (Contents::Members, false) => "cbuffer",
        }
    }
}

impl Context<'_> {
    /// Where a handle of this type points, if it is one.
    pub(in crate::translate) fn handle_space(&self, id: TypeId) -> Option<AddressSpace> {
        let syntax::Type::Target { name, integers, .. } = &self.source.types[id] else { return None };
        Some(match *name {
            "spirv.VulkanBuffer" if integers.first() == Some(&StorageClass::Uniform.0) => AddressSpace::Uniform,
            "spirv.VulkanBuffer" | "dx.RawBuffer" => AddressSpace::Storage,
            "dx.CBuffer" => AddressSpace::Uniform,
            "spirv.Image" | "spirv.SignedImage" | "dx.TypedBuffer" => AddressSpace::Handle,
            _ => return None,
        })
    }

    pub(super) fn resource_type(&mut self, id: TypeId) -> Result<ResourceType> {
        if let Some(&known) = self.resources.types.get(&id) {
            return Ok(known);
        }
        let (syntax::Type::Target { name, types, integers }, Some(space)) =
            (&self.source.types[id], self.handle_space(id))
        else {
            return self.refuse_type(id);
        };
        let (contents, ty, is_writable) = match (*name, &types[..], &integers[..]) {
            (_, &[members], _) if space == AddressSpace::Uniform => {
                let members = self.ty(members)?;
                (Contents::Members, self.block(members, false), false)
            }
            ("dx.RawBuffer", &[element], &[is_writable, _]) => {
                let stride = self.info(element)?.stride();
                self.elements(element, stride, is_writable != 0)?
            }
            ("spirv.VulkanBuffer", &[contents], &[_, is_writable]) => match self.source.types[contents] {
                // Unlike any other array, this one does not round its elements up to their alignment.
                syntax::Type::Array { element, len: 0 } => {
                    let stride = self.info(element)?.size;
                    self.elements(element, stride, is_writable != 0)?
                }
                _ => {
                    let members = self.ty(contents)?;
                    (Contents::Members, self.block(members, is_writable == 0), is_writable != 0)
                }
            },
            ("dx.TypedBuffer", _, &[is_writable, ..]) => (Contents::Texels, self.spirv_type(id)?, is_writable != 0),
            (_, _, &[_, _, _, _, sampled, ..]) => (Contents::Texels, self.spirv_type(id)?, sampled != 1),
            _ => return self.refuse_type(id),
        };
        let class = match space {
            AddressSpace::Uniform => RegisterClass::ConstantBuffer,
            _ if is_writable => RegisterClass::UnorderedAccess,
            _ => RegisterClass::ShaderResource,
        };
        let known = ResourceType { ty, space, class, contents };
        self.resources.types.insert(id, known);
        Ok(known)
    }

    pub(super) fn counter_type(&mut self) -> ResourceType {
        let ty = self.block(Type::I32, false);
        ResourceType {
            ty,
            space: AddressSpace::Storage,
            class: RegisterClass::UnorderedAccess,
            contents: Contents::Members,
        }
    }

    fn elements(&mut self, element: TypeId, stride: u32, is_writable: bool) -> Result<(Contents, Type, bool)> {
        let (contents, element, stride) = match element {
            TypeId::I8 => (Contents::Bytes, Type::I32, 4),
            _ => (Contents::Elements, self.ty(element)?, stride),
        };
        let array = self.ir.pool.intern(TypeData::Array { element, len: None, stride: Some(stride) });
        Ok((contents, self.block(array, !is_writable), is_writable))
    }

    /// The block that has the members of the struct `ty`, or has any other type as its one member.
    pub(in crate::translate) fn block(&mut self, ty: Type, is_read_only: bool) -> Type {
        let pool = &mut self.ir.pool;
        let mut block = match pool[ty] {
            TypeData::Struct(id) => pool[id].clone(),
            _ => Struct { members: vec![Member::new(ty)], ..Struct::default() },
        };
        for (index, member) in (0..).zip(&mut block.members) {
            member.offset = Some(if member.ty == ty { 0 } else { pool.element_offset(ty, index) });
            member.qualifiers.read_only = is_read_only;
        }
        block.name = block.name.map(|name| name.trim_start_matches("__cblayout_").to_owned());
        pool.declare_struct(Struct { is_block: true, ..block })
    }
}
