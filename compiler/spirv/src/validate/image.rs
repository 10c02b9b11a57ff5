//! Image types, and the instructions that sample, read, write and query images.

use super::signature::Stages;
use super::types::{Type, class, shape};
use super::{Checked, Reach, Validator};
use crate::{Capability, Dim, Id, ImageFormat, ImageOperands as Io, Instruction, Kind, Op, Version};

/// The operands of an `OpTypeImage`.
#[derive(Debug, Clone, Copy)]
struct Image {
    texel: Id,
    dim: Dim,
    is_arrayed: bool,
    is_multisampled: bool,
    /// 1 with a sampler, 2 without, and 0 if that is only known at run time.
    sampled: u32,
    format: ImageFormat,
}

impl Image {
    fn new(ty: Instruction) -> Self {
        let (is_arrayed, is_multisampled) = (ty.arg(3) != 0, ty.arg(4) != 0);
        Self {
            texel: ty.id(0),
            dim: Dim(ty.arg(1)),
            is_arrayed,
            is_multisampled,
            sampled: ty.arg(5),
            format: ImageFormat(ty.arg(6)),
        }
    }

    /// How many coordinates find a texel in one layer.
    fn plane(self) -> u32 {
        match self.dim {
            Dim::Dim1D | Dim::Buffer => 1,
            Dim::Dim3D | Dim::Cube => 3,
            _ => 2,
        }
    }

    fn has_levels(self) -> bool {
        matches!(self.dim, Dim::Dim1D | Dim::Dim2D | Dim::Dim3D | Dim::Cube)
    }
}

const VALUES: u8 = shape::SCALAR | shape::VECTOR;

impl<'a> Validator<'_, 'a> {
    pub(super) fn check_image_type(&self, ty: Instruction, inner: &Type) -> Checked {
        if ty.op() == Op::TypeSampledImage {
            let Some(image) = self.image(inner) else {
                return Err(ty.at(0).fault(format_args!("{} is not an image type", inner.id)));
            };
            ensure!(image.sampled != 2, ty.at(0), "a storage image cannot be sampled");
            ensure!(
                image.dim != Dim::Buffer || self.version < Version::V1_6,
                ty.at(0),
                "from SPIR-V 1.6 on, a buffer cannot be sampled"
            );
            return Ok(());
        }
        let (image, is_void) = (Image::new(ty), inner.op == Op::TypeVoid);
        ensure!(
            is_void || inner.is(class::INT | class::FLOAT, shape::SCALAR),
            ty.at(0),
            "the sampled type must be a number or void"
        );
        for (index, most) in [(2, 2), (3, 1), (4, 1), (5, 2)] {
            ensure!(ty.arg(index) <= most, ty.at(index), "this is at most {most}");
        }
        if image.dim == Dim::SubpassData {
            ensure!(
                image.sampled == 2 && image.format == ImageFormat::Unknown,
                ty.whole(),
                "SubpassData is not sampled and has an Unknown format"
            );
        } else if image.is_multisampled && image.sampled == 2 && image.dim <= Dim::SubpassData {
            ensure!(
                self.has(Capability::StorageImageMultisample),
                ty.at(4),
                "this needs the capability StorageImageMultisample"
            );
        }
        if self.is_vulkan {
            let is_texel = inner.width == 32
                || inner.width == 64 && inner.class != class::FLOAT
                || inner.width == 16 && self.has(Capability::Float16ImageAMD);
            ensure!(is_texel, ty.at(0), "under Vulkan, the sampled type is a 32-bit number or a 64-bit integer");
            ensure!(image.sampled != 0, ty.at(5), "under Vulkan, an image is sampled (1) or not (2)");
            ensure!(
                image.dim != Dim::SubpassData || !image.is_arrayed,
                ty.at(3),
                "under Vulkan, SubpassData is not arrayed"
            );
            let is_integer = inner.class != class::FLOAT;
            let agrees = image.format.is_integer() == is_integer && image.format.is_wide() == (inner.width == 64);
            ensure!(
                image.format == ImageFormat::Unknown || agrees,
                ty.at(6),
                "{} does not suit the sampled type {}",
                image.format,
                inner.id
            );
        } else if self.is_opencl() {
            ensure!(
                is_void && image.sampled == 0 && !image.is_multisampled,
                ty.whole(),
                "under OpenCL, the sampled type is void, and MS and Sampled are 0"
            );
            ensure!(ty.args().len() > 7, ty.whole(), "under OpenCL, an image has an access qualifier");
        }
        Ok(())
    }

    fn image(&self, ty: &Type) -> Option<Image> {
        self.module.def(ty.id).filter(|def| def.op() == Op::TypeImage).map(Image::new)
    }

    pub(super) fn check_image(&self, instruction: Instruction<'a>) -> Checked {
        let (op, at) = (instruction.op(), instruction.at(0));
        let mut ty = self.types.of(instruction.id(0));
        if op.is_image_sample() || op.is_image_gather() || matches!(op, Op::ImageQueryLod) {
            ensure!(ty.op == Op::TypeSampledImage, at, "{} is not a sampled image", instruction.id(0));
        }
        if op.is_image_sample() || op.is_image_gather() || matches!(op, Op::ImageQueryLod | Op::ImageTexelPointer) {
            ty = self.types.get(ty.element);
        }
        let Some(image) = self.image(ty) else {
            return Err(at.fault(format_args!("{} is not an image", instruction.id(0))));
        };
        let result = self.types.result_of(instruction);
        match op {
            Op::SampledImage => {
                let key = |ty: Id| self.module.def(ty).map(|ty| (ty.arg(0), ty.arg(1), ty.args_from(3)));
                ensure!(
                    key(result.element) == key(ty.id),
                    at,
                    "the image's type must be that in {}, but for its depth",
                    result.id
                );
                ensure!(image.sampled != 2 && image.dim != Dim::SubpassData, at, "a storage image cannot be sampled");
            }
            Op::ImageTexelPointer => self.check_texel_pointer(instruction, image, result)?,
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let count = image.plane() - u32::from(image.dim == Dim::Cube) + u32::from(image.is_arrayed);
                ensure!(result.count == count, instruction.at_type(), "this image's size has {count} components");
                let has_levels = image.has_levels() && !image.is_multisampled;
                let is_suited = match op {
                    Op::ImageQuerySizeLod => has_levels && (image.sampled == 1 || !self.is_vulkan),
                    _ => image.dim != Dim::SubpassData && !(has_levels && image.sampled == 1),
                };
                ensure!(
                    is_suited,
                    at,
                    "a sampled image with levels takes OpImageQuerySizeLod, and any other OpImageQuerySize"
                );
            }
            Op::ImageQueryLod | Op::ImageQueryLevels => {
                ensure!(image.has_levels() && (image.sampled == 1 || !self.is_vulkan), at, "this image has no levels");
                if op == Op::ImageQueryLod {
                    self.check_coordinate(
                        instruction,
                        if self.is_shader { class::FLOAT } else { class::ANY },
                        image.plane(),
                    )?;
                }
            }
            Op::ImageQuerySamples => {
                ensure!(image.dim == Dim::Dim2D && image.is_multisampled, at, "the image must be 2D and multisampled")
            }
            _ => self.check_texel_access(instruction, image)?,
        }
        Ok(())
    }

    fn check_coordinate(&self, instruction: Instruction, class: u8, least: u32) -> Checked {
        let (ty, what) = (self.types.of(instruction.id(1)), if class == class::INT { "integers" } else { "floats" });
        ensure!(ty.is(class & !class::BOOL, VALUES), instruction.at(1), "the coordinate must be {what}");
        ensure!(ty.width <= 32, instruction.at(1), "a coordinate has at most 32 bits");
        ensure!(ty.count >= least, instruction.at(1), "the coordinate needs {least} components, and has {}", ty.count);
        Ok(())
    }

    fn check_texel_pointer(&self, instruction: Instruction, image: Image, result: &Type) -> Checked {
        let pointee = self.types.get(result.element);
        let is_halves = pointee.shape == shape::VECTOR && pointee.width == 16;
        ensure!(
            result.element == image.texel || is_halves || result.op != Op::TypePointer,
            instruction.at_type(),
            "the result must point to a {}",
            image.texel
        );
        ensure!(image.dim != Dim::SubpassData, instruction.at(0), "SubpassData has no pointers");
        let count = if image.dim == Dim::Cube { 3 } else { image.plane() + u32::from(image.is_arrayed) };
        ensure!(
            self.types.of(instruction.id(1)).count == count,
            instruction.at(1),
            "the coordinate must have {count} components"
        );
        ensure!(
            image.is_multisampled || self.constant(instruction.id(2)) == Some(0),
            instruction.at(2),
            "the sample must be the constant 0"
        );
        ensure!(
            !self.is_vulkan || image.format.is_atomic() || is_halves,
            instruction.at(0),
            "under Vulkan, the format {} has no atomics",
            image.format
        );
        Ok(())
    }

    /// The type of what is read or written, without a sparse access's residency code.
    fn texel(&self, access: Instruction) -> Checked<&Type> {
        let result = self.types.result_of(access);
        match (access.op(), self.members(result)) {
            (Op::ImageWrite, _) => Ok(self.types.of(access.id(2))),
            (op, _) if !op.is_sparse() => Ok(result),
            (_, &[code, texel]) if self.types.get(Id(code)).is(class::INT, shape::SCALAR) => {
                Ok(self.types.get(Id(texel)))
            }
            _ => Err(access.at_type().fault(format_args!("the result must be a structure of an integer and a texel"))),
        }
    }

    fn check_texel_access(&self, access: Instruction<'a>, image: Image) -> Checked {
        let (op, at, texel) = (access.op(), access.at(0), self.texel(access)?);
        let (is_storage, filters) =
            (op.is_image_read() || op == Op::ImageWrite, op.is_image_sample() || op.is_image_gather());
        let at_texel = if op == Op::ImageWrite { access.at(2) } else { access.at_type() };
        ensure!(texel.is(class::INT | class::FLOAT, VALUES), at_texel, "a texel is a numeric scalar or vector");
        let is_free = op == Op::ImageWrite || op.is_image_read() && !self.is_vulkan;
        let count = if op.is_depth_comparing() && op.is_image_sample() { 1 } else { 4 };
        ensure!(is_free || texel.count == count, at_texel, "the texel must have {count} components");
        let is_void = self.types.get(image.texel).op == Op::TypeVoid;
        ensure!(is_void || texel.component == image.texel, at_texel, "the image's texels are made of {}", image.texel);

        let class = match op {
            Op::ImageSampleExplicitLod if !self.is_shader => class::ANY,
            _ if filters => class::FLOAT,
            _ => class::INT,
        };
        let extra =
            u32::from(image.is_arrayed && !(is_storage && image.dim == Dim::Cube)) + u32::from(op.is_projective());
        self.check_coordinate(access, class, image.plane() + extra)?;

        ensure!(!filters || !image.is_multisampled, at, "a multisampled image cannot be filtered");
        ensure!(
            !op.is_projective() || !image.is_arrayed && !matches!(image.dim, Dim::Cube | Dim::Buffer),
            at,
            "this image has no projection"
        );
        ensure!(
            !op.is_image_gather() || matches!(image.dim, Dim::Dim2D | Dim::Cube | Dim::Rect),
            at,
            "only 2D, Cube and Rect images are gathered"
        );
        ensure!(
            !op.is_image_fetch() || image.sampled == 1 && image.dim != Dim::Cube,
            at,
            "only a sampled image that is no cube is fetched"
        );
        if op.is_depth_comparing() {
            let reference = self.types.of(access.id(2));
            ensure!(
                reference.is(class::FLOAT, shape::SCALAR) && reference.width == 32,
                access.at(2),
                "the reference must be a 32-bit float"
            );
            ensure!(image.dim != Dim::Dim3D || !self.is_vulkan, at, "under Vulkan, a 3D image has no depth comparison");
        } else if op.is_image_gather() {
            ensure!(self.types.of(access.id(2)).is_int32(), access.at(2), "the component must be a 32-bit integer");
            ensure!(
                self.op_of(access.id(2)).is_constant() || !self.is_vulkan,
                access.at(2),
                "under Vulkan, the component must be a constant"
            );
        } else if is_storage {
            self.check_storage_access(access, image)?;
        }
        self.check_image_operands(
            access,
            image,
            2 + usize::from(op.is_depth_comparing() || op.is_image_gather() || op == Op::ImageWrite),
        )
    }

    fn check_storage_access(&self, access: Instruction, image: Image) -> Checked {
        let (op, at) = (access.op(), access.at(0));
        ensure!(image.sampled != 1, at, "a sampled image cannot be read or written");
        ensure!(
            image.dim != Dim::SubpassData || op == Op::ImageRead,
            at,
            "SubpassData can only be read by OpImageRead"
        );
        if image.dim == Dim::SubpassData {
            self.limit(at, "SubpassData", Reach::Only(Stages::of(Kind::Dim, image.dim.0)));
        }
        let by_dim = match image.dim {
            _ if image.sampled != 2 => None,
            Dim::Dim1D => Some(Capability::Image1D),
            Dim::Rect => Some(Capability::ImageRect),
            Dim::Buffer => Some(Capability::ImageBuffer),
            Dim::Cube if image.is_arrayed => Some(Capability::ImageCubeArray),
            _ => (image.is_arrayed && image.is_multisampled).then_some(Capability::ImageMSArray),
        };
        let formatless = match op {
            _ if image.format != ImageFormat::Unknown || image.dim == Dim::SubpassData || !self.is_vulkan => None,
            Op::ImageWrite => Some(Capability::StorageImageWriteWithoutFormat),
            _ => Some(Capability::StorageImageReadWithoutFormat),
        };
        for capability in by_dim.into_iter().chain(formatless) {
            ensure!(self.has(capability), at, "accessing this image needs the capability {capability}");
        }
        Ok(())
    }

    fn check_image_operands(&self, access: Instruction<'a>, image: Image, first: usize) -> Checked {
        let (op, mask, at_mask) = (access.op(), Io(access.arg(first)), access.at(first));
        ensure!(
            mask.contains(Io::Sample) == image.is_multisampled,
            access.whole(),
            "a multisampled image takes the Sample operand, and no other does"
        );
        let offsets = mask.0 & (Io::Offset | Io::ConstOffset | Io::ConstOffsets | Io::Offsets).0;
        ensure!(offsets.count_ones() <= 1, at_mask, "there can only be one kind of offset");
        ensure!(
            !op.is_explicit_lod() || mask.contains(Io::Lod) != mask.contains(Io::Grad),
            at_mask,
            "an explicit level is either Lod or Grad"
        );
        let is_implicit = op.is_image_sample() && !op.is_explicit_lod();
        let gathers_levels = op.is_image_gather() && self.has(Capability::ImageGatherBiasLodAMD);
        let stores_levels =
            !op.is_image_sample() && (self.has(Capability::ImageReadWriteLodAMD) || self.has(Capability::ImageMipmap));
        let mut index = first + 1;
        for bit in mask.bits() {
            let has_levels = image.has_levels() && !image.is_multisampled;
            // Whether the operand applies here, and the class and length of its parameters.
            let (applies, class, count) = match bit {
                Io::Bias => ((is_implicit || gathers_levels) && has_levels, class::FLOAT, 1),
                Io::Lod if op.is_explicit_lod() || gathers_levels => (has_levels, class::FLOAT, 1),
                Io::Lod => ((op.is_image_fetch() || stores_levels) && has_levels, class::INT, 1),
                Io::Grad => (op.is_explicit_lod(), class::FLOAT, image.plane()),
                Io::ConstOffset | Io::Offset => (image.dim != Dim::Cube, class::INT, image.plane()),
                Io::ConstOffsets | Io::Offsets => (op.is_image_gather() && image.dim != Dim::Cube, class::INT, 2),
                Io::Sample => (true, class::INT, 1),
                Io::MinLod => ((is_implicit || mask.contains(Io::Grad)) && has_levels, class::FLOAT, 1),
                Io::MakeTexelAvailable => (op == Op::ImageWrite && mask.contains(Io::NonPrivateTexel), class::INT, 1),
                Io::MakeTexelVisible => (op.is_image_read() && mask.contains(Io::NonPrivateTexel), class::INT, 1),
                _ => (true, class::ANY, 1),
            };
            ensure!(applies, at_mask, "{bit} does not apply to this instruction, this image or these other operands");
            for _ in bit.info().map_or(&[][..], |info| info.parameters) {
                self.check_image_parameter(access, index, bit, class, count)?;
                index += 1;
            }
        }
        Ok(())
    }

    fn check_image_parameter(&self, access: Instruction, index: usize, bit: Io, class: u8, count: u32) -> Checked {
        let (at, mut ty) = (access.at(index), self.types.of(access.id(index)));
        if matches!(bit, Io::ConstOffsets | Io::Offsets) {
            ensure!(ty.op == Op::TypeArray && matches!(ty.count, 0 | 4), at, "{bit} must be an array of four vectors");
            ty = self.types.get(ty.element);
        }
        let what = if class == class::FLOAT { "float" } else { "integer" };
        ensure!(
            ty.is(class, VALUES) && ty.count == count && ty.width <= 32,
            at,
            "{bit} must have {count} {what} components of up to 32 bits"
        );
        match bit {
            Io::ConstOffset | Io::ConstOffsets => {
                ensure!(self.op_of(access.id(index)).is_constant(), at, "{bit} must be a constant")
            }
            Io::Offset
                if self.is_vulkan
                    && !(self.options.allow_offset_texture_operand || self.options.before_hlsl_legalization) =>
            {
                ensure!(
                    access.op().is_image_gather(),
                    at,
                    "under Vulkan, only a gather can have an Offset that is not constant"
                );
            }
            Io::MakeTexelAvailable | Io::MakeTexelVisible => self.check_memory_scope(access, index)?,
            _ => {}
        }
        Ok(())
    }
}
