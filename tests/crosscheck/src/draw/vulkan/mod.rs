//! Draws a scene or runs a job with a Vulkan driver. Each run is a process of its own, so nothing is ever freed.
//! Lavapipe has no use for image layouts, so none is ever changed.
#![allow(unsafe_code, reason = "Vulkan is a C interface")]

mod graphics;
mod images;
mod resources;

use anyhow::{Context, Result};
use ash::vk;
use opsmith_job::Job;

use super::Results;

pub(super) struct Vulkan {
    device: ash::Device,
}

#[derive(Clone, Copy)]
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
                | Usage::TRANSFER_SRC
                | Usage::UNIFORM_TEXEL_BUFFER
                | Usage::STORAGE_TEXEL_BUFFER
                | Usage::UNIFORM_BUFFER
                | Usage::STORAGE_BUFFER
                | Usage::INDEX_BUFFER
                | Usage::VERTEX_BUFFER,
        );
        unsafe {
            let handle = device.create_buffer(
                &vk::BufferCreateInfo::default().size(contents.len().max(1) as u64).usage(usage),
                None,
            )?;
            let memory = self.memory(device.get_buffer_memory_requirements(handle))?;
            device.bind_buffer_memory(handle, memory, 0)?;
            let start = device.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?.cast::<u8>();
            start.copy_from(contents.as_ptr(), contents.len());
            Ok(Buffer { handle, bytes: std::ptr::slice_from_raw_parts(start, contents.len()) })
        }
    }

    fn stage(&self, words: &[u32], stage: vk::ShaderStageFlags) -> Result<vk::PipelineShaderStageCreateInfo<'static>> {
        let info = vk::ShaderModuleCreateInfo::default().code(words);
        let module = unsafe { self.device.create_shader_module(&info, None)? };
        Ok(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main"))
    }

    fn begin(&self) -> Result<vk::CommandBuffer> {
        unsafe {
            let pool = self.device.create_command_pool(&vk::CommandPoolCreateInfo::default(), None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let commands = self.device.allocate_command_buffers(&info)?[0];
            self.device.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;
            Ok(commands)
        }
    }

    fn barrier(&self, commands: vk::CommandBuffer) {
        let (all, flags) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::DependencyFlags::empty());
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        unsafe { self.device.cmd_pipeline_barrier(commands, all, all, flags, &[barrier], &[], &[]) }
    }

    fn submit(&self, commands: vk::CommandBuffer) -> Result<()> {
        unsafe {
            self.device.end_command_buffer(commands)?;
            let (queue, all) = (self.device.get_device_queue(0, 0), [commands]);
            self.device.queue_submit(queue, &[vk::SubmitInfo::default().command_buffers(&all)], vk::Fence::null())?;
            Ok(self.device.device_wait_idle()?)
        }
    }

    fn dispatch(
        &self,
        commands: vk::CommandBuffer,
        words: Vec<u32>,
        job: &Job,
        resources: &[resources::Resource],
    ) -> Result<()> {
        let (point, stage) = (vk::PipelineBindPoint::COMPUTE, self.stage(&words, vk::ShaderStageFlags::COMPUTE)?);
        let (layout, [x, y, z]) = (self.layout(&[words], job)?, job.groups);
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout.handle);
        self.bind_job(commands, point, &layout, job, resources)?;
        unsafe {
            let made = self.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            self.device.cmd_bind_pipeline(commands, point, made.map_err(|(_, error)| error)?[0]);
            self.device.cmd_dispatch(commands, x, y, z);
        }
        self.barrier(commands);
        Ok(())
    }

    /// Runs a compute shader, and gives the arguments as `argN`.
    pub(super) fn run(&self, words: Vec<u32>, job: &Job) -> Result<Results> {
        let commands = self.begin()?;
        let resources = self.upload(commands, job)?;
        self.dispatch(commands, words, job, &resources)?;
        self.finish(commands, job, &resources)
    }
}
