//! A job's images and samplers as Vulkan's.

use anyhow::{Result, ensure};
use ash::vk;
use opsmith::{CompileOptions, Module, ReadOptions, Source};
use opsmith_job::{Arg, ArgKind, Dimension, Handle, Image, Job, Sampler, Slot};

use super::resources::Resource;
use super::{Vulkan, format};

/// No command copies between a buffer and a multisampled image.
const COPY_SAMPLES: &str = "#version 450
layout(binding = 0, r32ui) uniform uimage2DMSArray image;
layout(binding = 1) buffer Texels { uint texels[]; };
layout(push_constant) uniform Constants { uint to_buffer; };
void main() {
    ivec3 at = ivec3(gl_WorkGroupID), size = imageSize(image);
    for (int n = 0; n < imageSamples(image); n++) {
        int index = ((at.z * size.y + at.y) * size.x + at.x) * imageSamples(image) + n;
        if (to_buffer != 0) texels[index] = imageLoad(image, at, n).x;
        else imageStore(image, at, n, uvec4(texels[index]));
    }
}";

#[derive(Clone, Copy)]
pub(super) enum Direction {
    ToImage,
    ToBuffer,
}

fn aspect(image: &Image) -> vk::ImageAspectFlags {
    if image.is_depth { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR }
}

/// A level's extent and its layers, of which each face of a cube is one.
fn extent(image: &Image, level: u32) -> (vk::Extent3D, u32) {
    let [width, height, slices] = image.extent(level);
    let (depth, layers) = if image.dimension == Dimension::D3 { (slices, 1) } else { (1, slices) };
    (vk::Extent3D { width, height, depth }, layers)
}

impl Vulkan {
    pub(super) fn image(&self, image: &Image) -> Result<(vk::Image, vk::ImageView)> {
        use vk::{ImageCreateFlags as Flags, ImageType, ImageUsageFlags as Usage, ImageViewType as View};
        let format = match image.format.bits() {
            16 if image.is_depth => vk::Format::D16_UNORM,
            _ if image.is_depth => vk::Format::D32_SFLOAT,
            _ => format(&image.format.to_string())?,
        };
        let (ty, flags, views) = match image.dimension {
            Dimension::D1 => (ImageType::TYPE_1D, Flags::empty(), [View::TYPE_1D, View::TYPE_1D_ARRAY]),
            Dimension::D3 => (ImageType::TYPE_3D, Flags::empty(), [View::TYPE_3D; 2]),
            Dimension::Cube => (ImageType::TYPE_2D, Flags::CUBE_COMPATIBLE, [View::CUBE, View::CUBE_ARRAY]),
            _ => (ImageType::TYPE_2D, Flags::MUTABLE_FORMAT, [View::TYPE_2D, View::TYPE_2D_ARRAY]),
        };
        let is_storable = !image.is_depth && image.format.numeric() != opsmith_job::Numeric::Srgb;
        let usage = Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::SAMPLED | Usage::INPUT_ATTACHMENT;
        let (extent, layers) = extent(image, 0);
        let info = vk::ImageCreateInfo::default()
            .image_type(ty)
            .flags(flags)
            .format(format)
            .extent(extent)
            .mip_levels(image.levels)
            .array_layers(layers)
            .samples(vk::SampleCountFlags::from_raw(image.samples))
            .usage(if is_storable { usage | Usage::STORAGE } else { usage });
        let handle = self.allocated_image(&info)?;
        let (view, first_layer) = (views[usize::from(image.layers.is_some())], image.first_layer * image.faces());
        Ok((handle, self.view(handle, view, format, aspect(image), [image.first_level, first_layer])?))
    }

    pub(super) fn allocated_image(&self, info: &vk::ImageCreateInfo) -> Result<vk::Image> {
        unsafe {
            let image = self.device.create_image(info, None)?;
            self.device.bind_image_memory(image, self.memory(self.device.get_image_memory_requirements(image))?, 0)?;
            Ok(image)
        }
    }

    /// A view of everything from a level and a layer on.
    pub(super) fn view(
        &self,
        image: vk::Image,
        ty: vk::ImageViewType,
        format: vk::Format,
        aspect_mask: vk::ImageAspectFlags,
        [base_mip_level, base_array_layer]: [u32; 2],
    ) -> Result<vk::ImageView> {
        let (level_count, layer_count) = (vk::REMAINING_MIP_LEVELS, vk::REMAINING_ARRAY_LAYERS);
        let range =
            vk::ImageSubresourceRange { aspect_mask, base_mip_level, level_count, base_array_layer, layer_count };
        let info =
            vk::ImageViewCreateInfo::default().image(image).view_type(ty).format(format).subresource_range(range);
        Ok(unsafe { self.device.create_image_view(&info, None)? })
    }

    pub(super) fn copy(
        &self,
        commands: vk::CommandBuffer,
        image: &Image,
        resource: Resource,
        to: Direction,
    ) -> Result<()> {
        if image.samples > 1 {
            return self.copy_samples(commands, image, resource, to);
        }
        let region = |level| {
            let ((extent, layers), part) = (extent(image, level), vk::ImageSubresourceLayers::default());
            let part = part.aspect_mask(aspect(image)).mip_level(level).layer_count(layers);
            vk::BufferImageCopy::default()
                .buffer_offset(image.offset(level))
                .image_subresource(part)
                .image_extent(extent)
        };
        let regions: Vec<_> = (0..image.levels).map(region).collect();
        let (buffer, image, layout) = (resource.buffer.handle, resource.image, vk::ImageLayout::GENERAL);
        match to {
            Direction::ToImage => unsafe {
                self.device.cmd_copy_buffer_to_image(commands, buffer, image, layout, &regions)
            },
            Direction::ToBuffer => unsafe {
                self.device.cmd_copy_image_to_buffer(commands, image, layout, buffer, &regions)
            },
        }
        Ok(())
    }

    fn copy_samples(
        &self,
        commands: vk::CommandBuffer,
        image: &Image,
        mut resource: Resource,
        to: Direction,
    ) -> Result<()> {
        ensure!(image.format.size() == 4 && !image.is_depth, "only colour samples of 4 bytes are copied here");
        let (ty, format) = (vk::ImageViewType::TYPE_2D_ARRAY, vk::Format::R32_UINT);
        resource.view = self.view(resource.image, ty, format, aspect(image), [0; 2])?;
        let module = Module::read(&Source::new("copy.comp", COPY_SAMPLES), &ReadOptions::default())?;
        let spirv = module.compile(&"vulkan1.3".parse()?, &CompileOptions::default())?.bytes;
        let mut job = Job::new(image.extent(0));
        let slots = [0, 1].map(|binding| Slot { set: 0, binding, element: None });
        job.args.extend(slots.map(|slot| Arg::new(ArgKind::Buffer(Some(slot)), [])));
        job.args.push(Arg::new(ArgKind::PushConstants, (to as u32).to_le_bytes()));
        self.dispatch(commands, opsmith_spirv::words_from_bytes(&spirv)?, &job, &[resource; 2])
    }

    /// Vulkan must be told whether a sampler compares: here one does if its image holds depths, or it has a test of
    /// its own. The enumerations of jobs are in Vulkan's order.
    pub(super) fn sampler(&self, &Handle { image, sampler, .. }: &Handle) -> Result<vk::Sampler> {
        let sampler = sampler.unwrap_or_default();
        let compares = image.is_some_and(|image| image.is_depth) || sampler.compare != Sampler::default().compare;
        let is_integer = image.is_some_and(|image| image.format.numeric().is_integer());
        let [u, v, w] = sampler.wrap.map(|wrap| vk::SamplerAddressMode::from_raw(wrap as i32));
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(vk::Filter::from_raw(sampler.mag_filter as i32))
            .min_filter(vk::Filter::from_raw(sampler.min_filter as i32))
            .mipmap_mode(vk::SamplerMipmapMode::from_raw(sampler.level_filter as i32))
            .address_mode_u(u)
            .address_mode_v(v)
            .address_mode_w(w)
            .border_color(vk::BorderColor::from_raw(2 * sampler.border as i32 + i32::from(is_integer)))
            .compare_enable(compares)
            .compare_op(vk::CompareOp::from_raw(sampler.compare as i32))
            .mip_lod_bias(sampler.lod_bias)
            .min_lod(sampler.min_lod)
            .max_lod(sampler.max_lod)
            .unnormalized_coordinates(sampler.unnormalized);
        Ok(unsafe { self.device.create_sampler(&info, None)? })
    }
}
