//! Bind groups that are made again only when one of their buffers is replaced, and uniform buffers.

use std::marker::PhantomData;

use encase::ShaderType;
use encase::internal::WriteInto;

use super::Gpu;

/// How a shader uses a buffer.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Uniform,
    /// One of many uniforms in a buffer, chosen at each dispatch.
    UniformAtOffset,
    Read,
    ReadWrite,
}

/// The distance between the uniforms of one buffer (bytes): the largest alignment that WebGPU lets a device ask for.
pub const UNIFORM_STRIDE: u32 = 256;

/// A layout of buffers numbered from 0, and any number of bind groups of it.
pub struct Bindings {
    pub layout: wgpu::BindGroupLayout,
    accesses: Vec<Access>,
    groups: Vec<Option<(Vec<wgpu::Buffer>, wgpu::BindGroup)>>,
}

impl Bindings {
    pub fn new(gpu: &Gpu, visibility: wgpu::ShaderStages, accesses: &[Access]) -> Self {
        let entry = |(binding, &access): (u32, &Access)| {
            let ty = match access {
                Access::Uniform | Access::UniformAtOffset => wgpu::BufferBindingType::Uniform,
                Access::Read | Access::ReadWrite => {
                    wgpu::BufferBindingType::Storage { read_only: access == Access::Read }
                }
            };
            let has_dynamic_offset = access == Access::UniformAtOffset;
            let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset, min_binding_size: None };
            wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None }
        };
        let entries: Vec<_> = (0..).zip(accesses).map(entry).collect();
        let descriptor = wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries };
        Self {
            layout: gpu.device().create_bind_group_layout(&descriptor),
            accesses: accesses.to_vec(),
            groups: Vec::new(),
        }
    }

    /// The group kept in `slot`, made to hold `buffers`.
    pub fn group(&mut self, gpu: &Gpu, slot: usize, buffers: &[&wgpu::Buffer]) -> wgpu::BindGroup {
        self.groups.resize(self.groups.len().max(slot + 1), None);
        if let Some((held, group)) = &self.groups[slot]
            && held.iter().eq(buffers.iter().copied())
        {
            return group.clone();
        }
        let entry = |(index, &buffer)| {
            let size = (self.accesses[index] == Access::UniformAtOffset).then_some(u64::from(UNIFORM_STRIDE));
            let binding = wgpu::BufferBinding { buffer, offset: 0, size: size.and_then(wgpu::BufferSize::new) };
            wgpu::BindGroupEntry { binding: index as u32, resource: wgpu::BindingResource::Buffer(binding) }
        };
        let entries: Vec<_> = buffers.iter().enumerate().map::<_, _>(|pair: (usize, _)| entry(pair)).collect();
        let descriptor = wgpu::BindGroupDescriptor { label: None, layout: &self.layout, entries: &entries };
        gpu.count_made(1);
        let group = gpu.device().create_bind_group(&descriptor);
        self.groups[slot] = Some((buffers.iter().copied().cloned().collect(), group.clone()));
        group
    }
}

/// A buffer of uniforms of type `T`.
pub struct Uniform<T> {
    pub buffer: wgpu::Buffer,
    bytes: Vec<u8>,
    holds: PhantomData<T>,
}

impl<T: ShaderType + WriteInto> Uniform<T> {
    pub fn new(gpu: &Gpu) -> Self {
        Self { buffer: Self::allocate(gpu, T::min_size().get()), bytes: Vec::new(), holds: PhantomData }
    }

    fn allocate(gpu: &Gpu, size: u64) -> wgpu::Buffer {
        let size = size.next_multiple_of(UNIFORM_STRIDE.into());
        gpu.buffer(std::any::type_name::<T>(), size, wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST)
    }

    /// Sets what the next submission sees.
    pub fn write(&mut self, gpu: &Gpu, values: &[T]) {
        self.bytes.clear();
        let mut writer = encase::DynamicUniformBuffer::new_with_alignment(&mut self.bytes, UNIFORM_STRIDE.into());
        for value in values {
            writer.write(value).expect("a vector grows to hold what is written");
        }
        if self.bytes.len() as u64 > self.buffer.size() {
            self.buffer = Self::allocate(gpu, self.bytes.len() as u64);
        }
        gpu.queue().write_buffer(&self.buffer, 0, &self.bytes);
    }
}
