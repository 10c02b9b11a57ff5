//! Typed buffers, which are images.

use opsmith_ir::{Access, Attribute, Builder, Flags, ImageOptions, Op, Type, Value};
use opsmith_library::Lanes;
use opsmith_spirv as spv;

use crate::syntax::{self, TypeId};
use crate::translate::Body;
use crate::{RegisterClass, Result};

pub(super) const PLAIN: Attribute = Attribute::Image(ImageOptions::NONE);

/// So many bytes into one element.
#[derive(Clone, Copy)]
pub(in crate::translate) struct Texel {
    pub(in crate::translate) image: Value,
    pub(in crate::translate) index: Value,
    pub(in crate::translate) ty: TypeId,
    pub(in crate::translate) offset: i64,
}

impl Texel {
    pub(in crate::translate) fn plus(self, bytes: i64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

/// What an access needs to know.
struct Image {
    value: Value,
    /// Every image instruction works on four components.
    whole: Type,
    is_writable: bool,
    /// The components that are accessed.
    lanes: std::ops::Range<u32>,
}

impl Body<'_, '_> {
    fn image(&mut self, texel: Texel, accessed: Type) -> Result<Image> {
        let kind = self.cx.resource_type(texel.ty)?;
        let mut builder = self.build();
        let Some(scalar) = builder.pool.image(kind.ty).map(|it| it.texel) else { return self.cx.refuse_type(texel.ty) };
        let (bytes, len) = (i64::from(scalar.bits() / 8).max(1), builder.lanes_of(accessed));
        let first = u32::try_from(texel.offset / bytes)
            .ok()
            .filter(|first| first.saturating_add(len) <= 4 && texel.offset % bytes == 0);
        let Some(first) = first.filter(|_| builder.scalar_of(accessed).bits() == scalar.bits() && scalar.is_scalar())
        else {
            return self.cx.refuse("an access to a typed buffer that is not to whole components");
        };
        let (value, whole) = (builder.load(Access::of(kind.ty), texel.image), builder.pool.vector(scalar, 4));
        Ok(Image { value, whole, is_writable: kind.class == RegisterClass::UnorderedAccess, lanes: first..first + len })
    }

    fn read(&mut self, image: &Image, index: Value) -> Value {
        let op = if image.is_writable { Op::ImageRead } else { Op::ImageFetch };
        Builder { flags: Flags::NONE, ..self.build() }.value(op, PLAIN, image.whole, &[image.value, index])
    }

    pub(in crate::translate) fn load_texel(&mut self, texel: Texel, ty: Type) -> Result<Value> {
        let image = self.image(texel, ty)?;
        let whole = self.read(&image, texel.index);
        let mut builder = self.build();
        let whole = builder.reinterpret(whole, builder.scalar_of(ty));
        Ok(builder.gather(ty, |builder, index| builder.lane(whole, image.lanes.start + index)))
    }

    pub(in crate::translate) fn store_texel(&mut self, texel: Texel, value: Value) -> Result<()> {
        let image = self.image(texel, self.type_of(value))?;
        let is_partial = image.lanes.start > 0 || image.lanes.end < self.components(texel.ty);
        let old = if is_partial { self.read(&image, texel.index) } else { self.cx.ir.pool.zero(image.whole) };
        let mut builder = self.build();
        let value = builder.reinterpret(value, builder.scalar_of(image.whole));
        let new = builder.gather(image.whole, |builder, index| match image.lanes.contains(&index) {
            true => builder.lane(value, index - image.lanes.start),
            false => builder.lane(old, index),
        });
        Builder { flags: Flags::NONE, ..builder }.inst(Op::ImageWrite, PLAIN, &[image.value, texel.index, new]);
        Ok(())
    }

    /// How many components an element has. A SPIR-V image tells only by its format, and without one may have four.
    fn components(&self, ty: TypeId) -> u32 {
        let syntax::Type::Target { types, integers, .. } = &self.cx.source.types[ty] else { return 4 };
        match (types.first().map(|texel| &self.cx.source.types[*texel]), integers.get(5)) {
            (Some(syntax::Type::Vector { len, .. }), _) => *len,
            (_, Some(&format)) => {
                let name = spv::ImageFormat(format).name().filter(|name| name.starts_with('R')).unwrap_or("Rgba");
                name.chars().take_while(char::is_ascii_alphabetic).count() as u32
            }
            _ => 1,
        }
    }
}
