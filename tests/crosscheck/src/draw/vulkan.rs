//! Draws a scene with a Vulkan driver. Each run is a process of its own, so nothing is ever freed.
#![allow(unsafe_code, reason = "Vulkan is a C interface")]

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use ash::vk;
use opsmith_isa::object::pal::Interface;
use opsmith_job::{Blend, Compare, Cull, Numeric, Scene, TexelFormat, Topology};
use opsmith_spirv::reflect::DescriptorKind;

const STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::ALL_GRAPHICS;
const DEPTH: vk::Format = vk::Format::D32_SFLOAT;
const MAX_PUSH_BYTES: u32 = 128;

pub(super) struct Vulkan {
    device: ash::Device,
}

pub(super) struct Pipeline {
    handle: vk::Pipeline,
    layout: vk::PipelineLayout,
    sets: Vec<vk::DescriptorSetLayout>,
    kinds: BTreeMap<(u32, u32), vk::DescriptorType>,
    targets: Vec<Option<TexelFormat>>,
    samples: u32,
}

struct Buffer {
    handle: vk::Buffer,
    bytes: *const [u8],
}

fn format(name: &str) -> Result<vk::Format> {
    let found = (0..128).map(vk::Format::from_raw).find(|format| format!("{format:?}").eq_ignore_ascii_case(name));
    found.with_context(|| format!("Vulkan has no format {name}"))
}

impl Vulkan {
    /// The first device of the driver that the environment names, with all its features.
    pub(super) fn new() -> Result<Self> {
        // SAFETY: here and below, every handle is this device's, and every structure outlives the call that reads it.
        unsafe {
            let entry = Box::leak(Box::new(ash::Entry::load().context("install the Vulkan loader (libvulkan1)")?));
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let instance =
                entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            let physical = *instance.enumerate_physical_devices()?.first().context("the driver has no device")?;
            let mut first = vk::PhysicalDeviceVulkan11Features::default();
            let mut second = vk::PhysicalDeviceVulkan12Features::default();
            let mut third = vk::PhysicalDeviceVulkan13Features::default();
            let mut features = vk::PhysicalDeviceFeatures2::default()
                .push_next(&mut first)
                .push_next(&mut second)
                .push_next(&mut third);
            instance.get_physical_device_features2(physical, &mut features);
            features.features.robust_buffer_access = vk::FALSE;
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut features);
            Ok(Self { device: instance.create_device(physical, &info, None)? })
        }
    }

    /// The formats that the scene leaves open are those of `defaults`.
    pub(super) fn pipeline(&self, modules: &[Vec<u32>; 2], scene: &Scene, defaults: &Interface) -> Result<Pipeline> {
        let (device, state) = (&self.device, scene.pipeline.clone().unwrap_or_default());
        let (mut bindings, mut attributes) = (Vec::new(), Vec::new());
        for (binding, buffer) in (0..).zip(&state.vertex_buffers) {
            let input_rate = vk::VertexInputRate::from_raw(buffer.per_instance.into());
            bindings.push(vk::VertexInputBindingDescription { binding, stride: buffer.element_stride(), input_rate });
            for it in &buffer.attributes {
                attributes.push(vk::VertexInputAttributeDescription {
                    location: it.location,
                    binding,
                    format: format(&it.format.to_string())?,
                    offset: it.offset,
                });
            }
        }
        for it in defaults.attributes.iter().filter(|_| state.vertex_buffers.is_empty()) {
            bindings.push(vk::VertexInputBindingDescription::default().binding(it.location).stride(it.stride));
            attributes.push(
                vk::VertexInputAttributeDescription::default()
                    .location(it.location)
                    .binding(it.location)
                    .format(format(&it.format)?),
            );
        }
        let mut targets = state.targets.clone();
        targets.extend(defaults.targets.values().filter(|_| state.targets.is_empty()).map(|name| name.parse().ok()));
        let formats: Vec<_> = targets
            .iter()
            .map(|it| it.map_or(Ok(vk::Format::UNDEFINED), |it| format(&it.to_string())))
            .collect::<Result<_>>()?;
        let (own, other) = match scene.blend {
            Blend::Alpha => (vk::BlendFactor::SRC_ALPHA, vk::BlendFactor::ONE_MINUS_SRC_ALPHA),
            _ => (vk::BlendFactor::ONE, vk::BlendFactor::ONE),
        };
        let blend = vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(scene.blend != Blend::None)
            .src_color_blend_factor(own)
            .dst_color_blend_factor(other)
            .src_alpha_blend_factor(vk::BlendFactor::ONE)
            .dst_alpha_blend_factor(other)
            .color_write_mask(vk::ColorComponentFlags::RGBA);
        let blends = vec![blend; targets.len()];

        let mut kinds = BTreeMap::new();
        for words in modules {
            for binding in opsmith_spirv::reflect(&opsmith_spirv::Module::parse(&words[..])?).bindings {
                let kind = match binding.kind {
                    DescriptorKind::UniformBuffer => vk::DescriptorType::UNIFORM_BUFFER,
                    DescriptorKind::StorageBuffer => vk::DescriptorType::STORAGE_BUFFER,
                    other => bail!("{other:?} descriptors are not bound here"),
                };
                kinds.insert((binding.set, binding.binding), kind);
            }
        }
        let ([width, height], samples) = (scene.size, state.samples.unwrap_or(1));
        let viewports = [vk::Viewport {
            x: 0.0,
            y: 0.0,
            width: width as f32,
            height: height as f32,
            min_depth: 0.0,
            max_depth: 1.0,
        }];
        let scissors = [vk::Extent2D { width, height }.into()];
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(match scene.topology {
            Topology::Points => vk::PrimitiveTopology::POINT_LIST,
            Topology::TriangleStrip => vk::PrimitiveTopology::TRIANGLE_STRIP,
            _ => vk::PrimitiveTopology::TRIANGLE_LIST,
        });
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0).cull_mode(match scene.cull {
            Cull::None => vk::CullModeFlags::NONE,
            Cull::Front => vk::CullModeFlags::FRONT,
            Cull::Back => vk::CullModeFlags::BACK,
        });
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::from_raw(samples));
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(scene.depth_test != Compare::Always)
            .depth_write_enable(true)
            .depth_compare_op(if scene.depth_test == Compare::Less {
                vk::CompareOp::LESS
            } else {
                vk::CompareOp::LESS_OR_EQUAL
            });
        let blending = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&formats)
            .depth_attachment_format(DEPTH);
        unsafe {
            let mut sets = Vec::new();
            for set in 0..kinds.keys().last().map_or(0, |&(last, _)| last + 1) {
                let describe = |(&(_, binding), &kind)| {
                    vk::DescriptorSetLayoutBinding::default()
                        .binding(binding)
                        .descriptor_type(kind)
                        .descriptor_count(1)
                        .stage_flags(STAGES)
                };
                let bindings: Vec<_> = kinds.range((set, 0)..(set + 1, 0)).map(describe).collect();
                sets.push(device.create_descriptor_set_layout(
                    &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
                    None,
                )?);
            }
            let ranges = [vk::PushConstantRange { stage_flags: STAGES, offset: 0, size: MAX_PUSH_BYTES }];
            let layout = device.create_pipeline_layout(
                &vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges),
                None,
            )?;
            let mut stages = Vec::new();
            for (words, stage) in modules.iter().zip([vk::ShaderStageFlags::VERTEX, vk::ShaderStageFlags::FRAGMENT]) {
                let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None)?;
                stages.push(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main"));
            }
            let info = vk::GraphicsPipelineCreateInfo::default()
                .stages(&stages)
                .vertex_input_state(&input)
                .input_assembly_state(&assembly)
                .viewport_state(&viewport)
                .rasterization_state(&raster)
                .multisample_state(&multisample)
                .depth_stencil_state(&depth)
                .color_blend_state(&blending)
                .layout(layout)
                .push_next(&mut rendering);
            let handle = device
                .create_graphics_pipelines(vk::PipelineCache::null(), &[info], None)
                .map_err(|(_, error)| error)?[0];
            Ok(Pipeline { handle, layout, sets, kinds, targets, samples })
        }
    }

    /// Lavapipe's one kind of memory serves everything, and the host sees it.
    fn memory(&self, needs: vk::MemoryRequirements) -> Result<vk::DeviceMemory> {
        Ok(unsafe {
            self.device.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(needs.size), None)?
        })
    }

    fn buffer(&self, contents: &[u8]) -> Result<Buffer> {
        use vk::BufferUsageFlags as Usage;
        let (device, usage) = (
            &self.device,
            Usage::TRANSFER_DST
                | Usage::UNIFORM_BUFFER
                | Usage::STORAGE_BUFFER
                | Usage::INDEX_BUFFER
                | Usage::VERTEX_BUFFER,
        );
        unsafe {
            let handle = device
                .create_buffer(&vk::BufferCreateInfo::default().size(contents.len() as u64).usage(usage), None)?;
            let memory = self.memory(device.get_buffer_memory_requirements(handle))?;
            device.bind_buffer_memory(handle, memory, 0)?;
            let start = device.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?.cast::<u8>();
            start.copy_from(contents.as_ptr(), contents.len());
            Ok(Buffer { handle, bytes: std::ptr::slice_from_raw_parts(start, contents.len()) })
        }
    }

    fn attachment(&self, format: vk::Format, extent: vk::Extent2D, samples: u32) -> Result<(vk::Image, vk::ImageView)> {
        let (usage, aspect) = match format {
            DEPTH => (vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT, vk::ImageAspectFlags::DEPTH),
            _ => {
                (vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC, vk::ImageAspectFlags::COLOR)
            }
        };
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(extent.into())
            .mip_levels(1)
            .array_layers(1);
        unsafe {
            let image =
                self.device.create_image(&info.samples(vk::SampleCountFlags::from_raw(samples)).usage(usage), None)?;
            self.device.bind_image_memory(image, self.memory(self.device.get_image_memory_requirements(image))?, 0)?;
            let range = vk::ImageSubresourceRange::default().aspect_mask(aspect).level_count(1).layer_count(1);
            let view = vk::ImageViewCreateInfo::default()
                .image(image)
                .view_type(vk::ImageViewType::TYPE_2D)
                .format(format)
                .subresource_range(range);
            Ok((image, self.device.create_image_view(&view, None)?))
        }
    }

    /// Binds the scene's resources, and gives its buffers by their places among its arguments.
    fn bind(&self, commands: vk::CommandBuffer, pipeline: &Pipeline, scene: &Scene) -> Result<Vec<(usize, Buffer)>> {
        let (device, mut buffers) = (&self.device, Vec::new());
        unsafe {
            if let Some(constants) = scene.resources.push_constants() {
                device.cmd_push_constants(commands, pipeline.layout, STAGES, 0, &constants.bytes);
            }
            if pipeline.sets.is_empty() {
                return Ok(buffers);
            }
            let sizes: Vec<_> =
                pipeline.kinds.values().map(|&ty| vk::DescriptorPoolSize { ty, descriptor_count: 1 }).collect();
            let pool = device.create_descriptor_pool(
                &vk::DescriptorPoolCreateInfo::default().max_sets(pipeline.sets.len() as u32).pool_sizes(&sizes),
                None,
            )?;
            let sets = device.allocate_descriptor_sets(
                &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&pipeline.sets),
            )?;
            for (&(set, binding), &kind) in &pipeline.kinds {
                let index = scene.resources.bound(set, binding, 0).context("the scene lacks a resource")?;
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(sets[set as usize])
                    .dst_binding(binding)
                    .descriptor_type(kind);
                let buffer = self.buffer(&scene.resources.args[index].bytes)?;
                device.update_descriptor_sets(
                    &[write.buffer_info(&[vk::DescriptorBufferInfo::default()
                        .buffer(buffer.handle)
                        .range(vk::WHOLE_SIZE)])],
                    &[],
                );
                buffers.push((index, buffer));
            }
            device.cmd_bind_descriptor_sets(commands, vk::PipelineBindPoint::GRAPHICS, pipeline.layout, 0, &sets, &[]);
        }
        Ok(buffers)
    }

    /// Gives each target's pixels as `targetN`, and each buffer as `argN`. Lavapipe has no use for image layouts.
    pub(super) fn draw(&self, pipeline: &Pipeline, scene: &Scene) -> Result<BTreeMap<String, Vec<u8>>> {
        let (device, general, extent) =
            (&self.device, vk::ImageLayout::GENERAL, vk::Extent2D { width: scene.size[0], height: scene.size[1] });
        let cleared = |view, value| {
            vk::RenderingAttachmentInfo::default()
                .image_view(view)
                .image_layout(general)
                .load_op(vk::AttachmentLoadOp::CLEAR)
                .clear_value(value)
        };
        let (mut attachments, mut outputs) = (Vec::new(), Vec::new());
        for (location, target) in pipeline.targets.iter().enumerate() {
            let attachment = attachments.push_mut(vk::RenderingAttachmentInfo::default());
            let Some(target) = *target else { continue };
            let (format, is_integer) = (format(&target.to_string())?, target.numeric().is_integer());
            let color = if is_integer {
                vk::ClearColorValue { int32: scene.clear.map(|it| it as i32) }
            } else {
                vk::ClearColorValue { float32: scene.clear }
            };
            let (image, view) = self.attachment(format, extent, 1)?;
            *attachment = cleared(view, vk::ClearValue { color });
            if pipeline.samples > 1 {
                let resolved = attachment
                    .resolve_mode(vk::ResolveModeFlags::AVERAGE)
                    .resolve_image_view(view)
                    .resolve_image_layout(general);
                *attachment = resolved.image_view(self.attachment(format, extent, pipeline.samples)?.1);
            }
            outputs.push((
                location,
                target,
                image,
                self.buffer(&vec![0; (extent.width * extent.height * target.size()) as usize])?,
            ));
        }
        let far = vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 } };
        let depth = cleared(self.attachment(DEPTH, extent, pipeline.samples)?.1, far);
        unsafe {
            let pool = device.create_command_pool(&vk::CommandPoolCreateInfo::default(), None)?;
            let commands = device.allocate_command_buffers(
                &vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1),
            )?[0];
            device.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;
            let buffers = self.bind(commands, pipeline, scene)?;
            let area = vk::RenderingInfo::default().render_area(extent.into()).layer_count(1);
            device.cmd_begin_rendering(commands, &area.color_attachments(&attachments).depth_attachment(&depth));
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline.handle);
            for (binding, bytes) in &scene.vertex_buffers {
                device.cmd_bind_vertex_buffers(commands, *binding, &[self.buffer(bytes)?.handle], &[0]);
            }
            if let Some(indices) = &scene.indices {
                let bytes: Vec<_> = indices.iter().flat_map(|index| index.to_le_bytes()).collect();
                device.cmd_bind_index_buffer(commands, self.buffer(&bytes)?.handle, 0, vk::IndexType::UINT32);
                device.cmd_draw_indexed(
                    commands,
                    indices.len() as u32,
                    scene.instance_count,
                    0,
                    scene.first_vertex as i32,
                    scene.first_instance,
                );
            } else {
                device.cmd_draw(
                    commands,
                    scene.vertex_count.unwrap_or(3),
                    scene.instance_count,
                    scene.first_vertex,
                    scene.first_instance,
                );
            }
            device.cmd_end_rendering(commands);
            let everything = vk::PipelineStageFlags::ALL_COMMANDS;
            let barrier = vk::MemoryBarrier::default()
                .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
                .dst_access_mask(vk::AccessFlags::MEMORY_READ);
            device.cmd_pipeline_barrier(
                commands,
                everything,
                everything,
                vk::DependencyFlags::empty(),
                &[barrier],
                &[],
                &[],
            );
            let layer = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
            for (_, _, image, buffer) in &outputs {
                let region = vk::BufferImageCopy::default().image_subresource(layer).image_extent(extent.into());
                device.cmd_copy_image_to_buffer(commands, *image, general, buffer.handle, &[region]);
            }
            device.end_command_buffer(commands)?;
            device.queue_submit(
                device.get_device_queue(0, 0),
                &[vk::SubmitInfo::default().command_buffers(&[commands])],
                vk::Fence::null(),
            )?;
            device.device_wait_idle()?;
            let pictures = outputs
                .iter()
                .map(|(location, format, _, buffer)| (format!("target{location}"), shown(&*buffer.bytes, *format)));
            Ok(pictures
                .chain(buffers.iter().map(|(index, buffer)| (format!("arg{index}"), (*buffer.bytes).to_vec())))
                .collect())
        }
    }
}

/// Texels as `opsmith draw` shows them: four bytes each.
fn shown(texels: &[u8], format: TexelFormat) -> Vec<u8> {
    let texel = |bytes: &[u8]| {
        let all = bytes.iter().rfold(0u128, |all, &byte| all << 8 | u128::from(byte));
        [0, 1, 2, 3].map(|index| {
            let Some(channel) = format.channel(index) else { return if index == 3 { 255 } else { 0 } };
            let largest = (1u128 << channel.bits) - 1;
            let bits = all >> channel.low & largest;
            let number = match (format.numeric(), channel.bits) {
                (Numeric::Uint | Numeric::Sint, _) => return bits as u8,
                (Numeric::Sfloat, 16) => half::f16::from_bits(bits as u16).to_f32(),
                (Numeric::Sfloat, _) => f32::from_bits(bits as u32),
                _ => bits as f32 / largest as f32,
            };
            (255.0 * number).round() as u8
        })
    };
    texels.chunks(format.size() as usize).flat_map(texel).collect()
}
