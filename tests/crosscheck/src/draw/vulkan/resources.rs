//! A job's arguments as Vulkan's resources, and their descriptors.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use ash::vk;
use opsmith_job::{Arg, Dimension, Job};
use opsmith_spirv::reflect::DescriptorKind;

use super::images::Direction;
use super::{Buffer, Results, Vulkan, format};

const STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::ALL;
const MAX_PUSH_BYTES: u32 = 128;

pub(super) struct Layout {
    pub handle: vk::PipelineLayout,
    sets: Vec<vk::DescriptorSetLayout>,
    /// The type and the number of the descriptors at each set and binding.
    bindings: BTreeMap<(u32, u32), (vk::DescriptorType, u32)>,
}

/// One argument. Its bytes are always in the buffer, and the handles that it lacks are null.
#[derive(Clone, Copy)]
pub(super) struct Resource {
    pub buffer: Buffer,
    pub image: vk::Image,
    pub view: vk::ImageView,
    texels: vk::BufferView,
    sampler: vk::Sampler,
}

fn descriptor_type(kind: DescriptorKind) -> Result<vk::DescriptorType> {
    Ok(match kind {
        DescriptorKind::Sampler => vk::DescriptorType::SAMPLER,
        DescriptorKind::CombinedImageSampler => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
        DescriptorKind::SampledImage => vk::DescriptorType::SAMPLED_IMAGE,
        DescriptorKind::StorageImage => vk::DescriptorType::STORAGE_IMAGE,
        DescriptorKind::UniformTexelBuffer => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        DescriptorKind::StorageTexelBuffer => vk::DescriptorType::STORAGE_TEXEL_BUFFER,
        DescriptorKind::UniformBuffer => vk::DescriptorType::UNIFORM_BUFFER,
        DescriptorKind::StorageBuffer => vk::DescriptorType::STORAGE_BUFFER,
        DescriptorKind::InputAttachment => vk::DescriptorType::INPUT_ATTACHMENT,
        other => bail!("{other:?} descriptors are not bound here"),
    })
}

impl Vulkan {
    /// The bindings that the modules declare. An array is as long as the job makes it.
    pub(super) fn layout(&self, modules: &[Vec<u32>], job: &Job) -> Result<Layout> {
        let (mut bindings, mut sets) = (BTreeMap::new(), Vec::new());
        for words in modules {
            for it in opsmith_spirv::reflect(&opsmith_spirv::Module::parse(&words[..])?).bindings {
                let count = job.elements(it.set, it.binding).map(|(element, _)| element + 1).max();
                let count = count.with_context(|| format!("nothing is at set {}, binding {}", it.set, it.binding))?;
                bindings.insert((it.set, it.binding), (descriptor_type(it.kind)?, count));
            }
        }
        for set in 0..bindings.keys().last().map_or(0, |&(last, _)| last + 1) {
            let describe = |(&(_, binding), &(kind, count))| {
                let described = vk::DescriptorSetLayoutBinding::default().binding(binding).stage_flags(STAGES);
                described.descriptor_type(kind).descriptor_count(count)
            };
            let own: Vec<_> = bindings.range((set, 0)..(set + 1, 0)).map(describe).collect();
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&own);
            sets.push(unsafe { self.device.create_descriptor_set_layout(&info, None)? });
        }
        let ranges = [vk::PushConstantRange { stage_flags: STAGES, offset: 0, size: MAX_PUSH_BYTES }];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges);
        Ok(Layout { handle: unsafe { self.device.create_pipeline_layout(&info, None)? }, sets, bindings })
    }

    /// A resource for each of a job's arguments.
    pub(super) fn upload(&self, commands: vk::CommandBuffer, job: &Job) -> Result<Vec<Resource>> {
        let resources = job.args.iter().map(|arg| self.resource(commands, arg)).collect();
        self.barrier(commands);
        resources
    }

    fn resource(&self, commands: vk::CommandBuffer, arg: &Arg) -> Result<Resource> {
        let (image, view, texels, sampler) = Default::default();
        let mut new = Resource { buffer: self.buffer(&arg.bytes)?, image, view, texels, sampler };
        let Some(handle) = arg.handle() else { return Ok(new) };
        new.sampler = self.sampler(handle)?;
        match &handle.image {
            Some(image) if image.dimension == Dimension::Buffer => {
                let info = vk::BufferViewCreateInfo::default().buffer(new.buffer.handle).range(vk::WHOLE_SIZE);
                let info = info.format(format(&image.format.to_string())?);
                new.texels = unsafe { self.device.create_buffer_view(&info, None)? };
            }
            Some(image) => {
                (new.image, new.view) = self.image(image)?;
                self.copy(commands, image, new, Direction::ToImage)?;
            }
            None => {}
        }
        Ok(new)
    }

    pub(super) fn bind_job(
        &self,
        commands: vk::CommandBuffer,
        point: vk::PipelineBindPoint,
        layout: &Layout,
        job: &Job,
        resources: &[Resource],
    ) -> Result<()> {
        let device = &self.device;
        if let Some(constants) = job.push_constants() {
            unsafe { device.cmd_push_constants(commands, layout.handle, STAGES, 0, &constants.bytes) };
        }
        if layout.sets.is_empty() {
            return Ok(());
        }
        let size = |&(ty, descriptor_count)| vk::DescriptorPoolSize { ty, descriptor_count };
        let sizes: Vec<_> = layout.bindings.values().map(size).collect();
        let pool = vk::DescriptorPoolCreateInfo::default().max_sets(layout.sets.len() as u32).pool_sizes(&sizes);
        let info = vk::DescriptorSetAllocateInfo::default().set_layouts(&layout.sets);
        let sets = unsafe {
            device.allocate_descriptor_sets(&info.descriptor_pool(device.create_descriptor_pool(&pool, None)?))?
        };
        for (&(set, binding), &(kind, _)) in &layout.bindings {
            for (element, index) in job.elements(set, binding) {
                let Resource { buffer, view: image_view, texels, sampler, .. } = resources[index];
                let buffers = [vk::DescriptorBufferInfo::default().buffer(buffer.handle).range(vk::WHOLE_SIZE)];
                let images = [vk::DescriptorImageInfo { sampler, image_view, image_layout: vk::ImageLayout::GENERAL }];
                let (texels, write) = ([texels], vk::WriteDescriptorSet::default().dst_set(sets[set as usize]));
                // Vulkan ignores the two lists that the type has no use for.
                let write = write.buffer_info(&buffers).image_info(&images).texel_buffer_view(&texels);
                let write = write.dst_binding(binding).dst_array_element(element).descriptor_type(kind);
                unsafe { device.update_descriptor_sets(&[write], &[]) };
            }
        }
        unsafe { device.cmd_bind_descriptor_sets(commands, point, layout.handle, 0, &sets, &[]) };
        Ok(())
    }

    /// Runs the commands, and gives the bytes of each argument that is a result as `argN`.
    pub(super) fn finish(&self, commands: vk::CommandBuffer, job: &Job, resources: &[Resource]) -> Result<Results> {
        let results = || job.args.iter().zip(resources).enumerate().filter(|(_, (arg, _))| arg.is_result());
        for (_, (arg, &resource)) in results() {
            if let Some(image) = arg.image().filter(|image| image.dimension != Dimension::Buffer) {
                self.copy(commands, image, resource, Direction::ToBuffer)?;
            }
        }
        self.submit(commands)?;
        Ok(results().map(|(index, (_, it))| (format!("arg{index}"), unsafe { &*it.buffer.bytes }.to_vec())).collect())
    }
}
