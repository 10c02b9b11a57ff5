//! Graphics pipelines and draws.

use anyhow::Result;
use ash::vk;
use opsmith_isa::object::pal::Interface;
use opsmith_job::{Blend, Compare, Cull, Numeric, Scene, TexelFormat, Topology};

use super::resources::Layout;
use super::{Results, Vulkan, format};

const DEPTH: vk::Format = vk::Format::D32_SFLOAT;

pub(crate) struct Pipeline {
    handle: vk::Pipeline,
    layout: Layout,
    targets: Vec<Option<TexelFormat>>,
    samples: u32,
}

impl Vulkan {
    /// The formats that the scene leaves open are those of `defaults`.
    pub(crate) fn pipeline(&self, modules: &[Vec<u32>; 2], scene: &Scene, defaults: &Interface) -> Result<Pipeline> {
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

        let layout = self.layout(modules, &scene.resources)?;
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
            .depth_compare_op(vk::CompareOp::from_raw(scene.depth_test as i32));
        let blending = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&formats)
            .depth_attachment_format(DEPTH);
        unsafe {
            let stages = [
                self.stage(&modules[0], vk::ShaderStageFlags::VERTEX)?,
                self.stage(&modules[1], vk::ShaderStageFlags::FRAGMENT)?,
            ];
            let info = vk::GraphicsPipelineCreateInfo::default()
                .stages(&stages)
                .vertex_input_state(&input)
                .input_assembly_state(&assembly)
                .viewport_state(&viewport)
                .rasterization_state(&raster)
                .multisample_state(&multisample)
                .depth_stencil_state(&depth)
                .color_blend_state(&blending)
                .layout(layout.handle)
                .push_next(&mut rendering);
            let handle = device
                .create_graphics_pipelines(vk::PipelineCache::null(), &[info], None)
                .map_err(|(_, error)| error)?[0];
            Ok(Pipeline { handle, layout, targets, samples })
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
        let image = self.allocated_image(&info.samples(vk::SampleCountFlags::from_raw(samples)).usage(usage))?;
        Ok((image, self.view(image, vk::ImageViewType::TYPE_2D, format, aspect, [0; 2])?))
    }

    /// Gives each target's pixels as `targetN`, and the arguments as `argN`.
    pub(crate) fn draw(&self, pipeline: &Pipeline, scene: &Scene) -> Result<Results> {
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
            let commands = self.begin()?;
            let resources = self.upload(commands, &scene.resources)?;
            self.bind_job(commands, vk::PipelineBindPoint::GRAPHICS, &pipeline.layout, &scene.resources, &resources)?;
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
            self.barrier(commands);
            let layer = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
            for (_, _, image, buffer) in &outputs {
                let region = vk::BufferImageCopy::default().image_subresource(layer).image_extent(extent.into());
                device.cmd_copy_image_to_buffer(commands, *image, general, buffer.handle, &[region]);
            }
            let buffers = self.finish(commands, &scene.resources, &resources)?;
            let pictures = outputs
                .iter()
                .map(|(location, format, _, buffer)| (format!("target{location}"), shown(&*buffer.bytes, *format)));
            Ok(pictures.chain(buffers).collect())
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
