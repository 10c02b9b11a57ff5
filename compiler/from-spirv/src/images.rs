//! Image types and instructions. Those that the IR's forms do not fit, such as sparse ones, stay opaque.

use opsmith_ir::{self as ir, Attribute, Flags, ImageType, ImageUse, Type, TypeData, Value};
use opsmith_spirv::{Id, ImageOperands, Instruction, Op};

use crate::instructions::Operation;
use crate::{Reader, Result};

impl Reader<'_> {
    /// An image or a sampler type, if the IR has a form for it. A kernel's images have no texel type, so have none.
    pub(crate) fn handle_type(&mut self, inst: Instruction) -> Result<Option<Type>> {
        let data = match inst.op() {
            Op::TypeSampler => (!self.is_kernel).then_some(TypeData::Sampler),
            Op::TypeSampledImage => self.module.pool.image(self.type_entry(inst.id(0))?.ty).map(TypeData::SampledImage),
            _ => {
                let texel = self.type_entry(inst.id(0))?;
                ImageType::from_spirv(texel.ty, texel.signedness, &inst.args()[1..]).map(TypeData::Image)
            }
        };
        Ok(data.map(|data| self.module.pool.intern(data)))
    }

    /// The result of an image instruction, if it is one that the IR has a form for.
    #[inline]
    pub(crate) fn image_instruction(&mut self, operation: Operation) -> Result<Option<Value>> {
        let op = match operation.op {
            Op::SampledImage | Op::Image => return self.combine_or_split(operation),
            Op::ImageSampleImplicitLod
            | Op::ImageSampleDrefImplicitLod
            | Op::ImageSampleProjImplicitLod
            | Op::ImageSampleProjDrefImplicitLod => ir::Op::ImageSample,
            Op::ImageSampleExplicitLod
            | Op::ImageSampleDrefExplicitLod
            | Op::ImageSampleProjExplicitLod
            | Op::ImageSampleProjDrefExplicitLod => ir::Op::ImageSampleLod,
            Op::ImageGather | Op::ImageDrefGather => ir::Op::ImageGather,
            Op::ImageFetch => ir::Op::ImageFetch,
            Op::ImageRead => ir::Op::ImageRead,
            Op::ImageTexelPointer => ir::Op::TexelPointer,
            Op::ImageQueryLod => ir::Op::ImageLod,
            Op::ImageQuerySize | Op::ImageQuerySizeLod => ir::Op::ImageSize,
            Op::ImageQueryLevels => ir::Op::ImageLevels,
            Op::ImageQuerySamples => ir::Op::ImageSamples,
            _ => return Ok(None),
        };
        let inst = self.append_image(op, operation)?;
        Ok(inst.map(|inst| self.function.add_result(inst, operation.ty)))
    }

    pub(crate) fn image_write(&mut self, inst: Instruction) -> Result<bool> {
        let operation = Operation { op: inst.op(), id: Id(0), ty: Type::VOID, args: inst.args() };
        Ok(self.append_image(ir::Op::ImageWrite, operation)?.is_some())
    }

    fn combine_or_split(&mut self, Operation { op, ty, args, .. }: Operation) -> Result<Option<Value>> {
        if !self.module.pool.is_handle(ty) {
            return Ok(None);
        }
        let handles = args.iter().map(|&id| self.value(id)).collect::<Result<Vec<_>>>()?;
        for &id in args {
            self.flags |= self.value_entry(Id(id))?.inherited & Flags::NON_UNIFORM;
        }
        let op = if op == Op::Image { ir::Op::ImageOf } else { ir::Op::SampledImage };
        Ok(Some(self.emit(op, Attribute::None, ty, &handles)))
    }

    fn append_image(&mut self, op: ir::Op, operation: Operation) -> Result<Option<ir::Inst>> {
        let declared = self.flags;
        let named = self.image_use(op, operation)?;
        let fits = |it: &ImageUse| it.check(op, &self.module.pool, |value| self.type_of(value), operation.ty).is_ok();
        let Some((attribute, operands)) = named.filter(fits).map(|it| it.encode()) else {
            self.flags = declared;
            return Ok(None);
        };
        Ok(Some(self.append(op, attribute, &operands)))
    }

    /// Names the operands, and adds the flags that they ask for.
    fn image_use(&mut self, op: ir::Op, operation: Operation) -> Result<Option<ImageUse>> {
        if op == ir::Op::TexelPointer {
            return self.texel_pointer(operation);
        }
        let (source, mut place) = (operation.op, 0);
        let mut next = |reader: &mut Self, is_there: bool| {
            place += usize::from(is_there);
            is_there.then(|| reader.value(operation.arg(place))).transpose()
        };
        let mut it = ImageUse::new(self.value(operation.arg(0))?, next(self, op.info().operands.len() > 1)?);
        let is_projected_comparison =
            matches!(source, Op::ImageSampleProjDrefImplicitLod | Op::ImageSampleProjDrefExplicitLod);
        let is_comparison =
            matches!(source, Op::ImageSampleDrefImplicitLod | Op::ImageSampleDrefExplicitLod | Op::ImageDrefGather);
        it.is_projected = is_projected_comparison
            || matches!(source, Op::ImageSampleProjImplicitLod | Op::ImageSampleProjExplicitLod);
        it.compare = next(self, is_comparison || is_projected_comparison)?;
        it.component = next(self, source == Op::ImageGather)?;
        it.texel = next(self, source == Op::ImageWrite)?;
        it.lod = next(self, source == Op::ImageQuerySizeLod)?;
        let Some((&mask, ids)) = operation.args.get(place + 1..).and_then(<[u32]>::split_first) else {
            return Ok(Some(it));
        };
        let mask = ImageOperands(mask & !self.implied_extension(Id(operation.arg(0))).0);
        Ok(self.optional_operands(&mut it, mask, ids)?.then_some(it))
    }

    /// Says whether the IR has a form for all of them.
    fn optional_operands(&mut self, it: &mut ImageUse, mask: ImageOperands, ids: &[u32]) -> Result<bool> {
        let mut ids = ids.iter().copied();
        for bit in (0..u32::BITS).map(|bit| ImageOperands(1 << bit)).filter(|&bit| mask.contains(bit)) {
            let mut next = || self.value(ids.next().unwrap_or(0));
            match bit {
                ImageOperands::Bias => it.bias = Some(next()?),
                ImageOperands::Lod => it.lod = Some(next()?),
                ImageOperands::Grad => it.gradients = Some([next()?, next()?]),
                ImageOperands::ConstOffset | ImageOperands::Offset => it.offset = Some(next()?),
                ImageOperands::ConstOffsets => it.offsets = Some(next()?),
                ImageOperands::Sample => it.sample = Some(next()?),
                ImageOperands::MinLod => it.min_lod = Some(next()?),
                ImageOperands::MakeTexelAvailable | ImageOperands::MakeTexelVisible => {
                    next()?;
                    self.flags |= Flags::COHERENT;
                }
                ImageOperands::VolatileTexel => self.flags |= Flags::VOLATILE,
                ImageOperands::Nontemporal => self.flags |= Flags::NONTEMPORAL,
                ImageOperands::NonPrivateTexel => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    /// SPIR-V names the image by a pointer, and always gives a sample.
    fn texel_pointer(&mut self, operation: Operation) -> Result<Option<ImageUse>> {
        let variable = self.value_entry(Id(operation.arg(0)))?;
        let Some(image) = self.module.pool.image(variable.pointee) else { return Ok(None) };
        self.flags |= variable.inherited & Flags::NON_UNIFORM;
        let mut it = ImageUse::new(self.load(Id(operation.arg(0)), &[])?, Some(self.value(operation.arg(1))?));
        it.sample = image.is_multisampled.then(|| self.value(operation.arg(2))).transpose()?;
        self.flags = self.flags & Flags::NON_UNIFORM;
        Ok(Some(it))
    }
}
