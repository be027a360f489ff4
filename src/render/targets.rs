//! The textures that a frame is drawn into.

use glam::UVec2;

use super::view::SHADOW_SIDE;
use crate::gpu::Gpu;

/// Linear radiance, before tone mapping.
pub const HDR_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba16Float;
pub const DEPTH_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;

/// A texture to draw into, and to use as `also` says.
pub fn texture(
    gpu: &Gpu,
    size: UVec2,
    format: wgpu::TextureFormat,
    samples: u32,
    also: wgpu::TextureUsages,
) -> wgpu::TextureView {
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: samples,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | also,
        view_formats: &[],
    };
    gpu.device().create_texture(&descriptor).create_view(&Default::default())
}

/// Binds each resource at its index.
pub fn bind(gpu: &Gpu, layout: &wgpu::BindGroupLayout, resources: &[wgpu::BindingResource<'_>]) -> wgpu::BindGroup {
    let entries: Vec<_> = (0..)
        .zip(resources)
        .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource: resource.clone() })
        .collect();
    gpu.device().create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}

/// A layout of textures of these types, then a sampler.
pub fn sampling_layout(
    gpu: &Gpu,
    textures: &[wgpu::TextureSampleType],
    sampler: wgpu::SamplerBindingType,
) -> wgpu::BindGroupLayout {
    let view_dimension = wgpu::TextureViewDimension::D2;
    let types = textures.iter().map(|&sample_type| wgpu::BindingType::Texture {
        sample_type,
        view_dimension,
        multisampled: false,
    });
    let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::FRAGMENT | wgpu::ShaderStages::COMPUTE,
        ty,
        count: None,
    };
    let entries: Vec<_> = (0..).zip(types.chain([wgpu::BindingType::Sampler(sampler)])).map(entry).collect();
    gpu.device().create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
}

pub fn linear_sampler(gpu: &Gpu, compare: Option<wgpu::CompareFunction>) -> wgpu::Sampler {
    let linear = wgpu::FilterMode::Linear;
    gpu.device().create_sampler(&wgpu::SamplerDescriptor {
        mag_filter: linear,
        min_filter: linear,
        compare,
        ..Default::default()
    })
}

/// Begins a render pass. Depth is reversed, so it is cleared to 0.
pub fn begin_pass<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    color: Option<wgpu::RenderPassColorAttachment<'_>>,
    depth: Option<&wgpu::TextureView>,
) -> wgpu::RenderPass<'a> {
    let depth_ops = Some(wgpu::Operations { load: wgpu::LoadOp::Clear(0.0), store: wgpu::StoreOp::Store });
    let colors = [color];
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &colors[..colors.iter().flatten().count()],
        depth_stencil_attachment: depth.map(|view| wgpu::RenderPassDepthStencilAttachment {
            view,
            depth_ops,
            stencil_ops: None,
        }),
        ..Default::default()
    })
}

/// An attachment that is cleared to black.
pub fn attach(view: &wgpu::TextureView) -> wgpu::RenderPassColorAttachment<'_> {
    wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops: Default::default() }
}

/// An attachment that keeps what it holds.
pub fn attach_over(view: &wgpu::TextureView) -> wgpu::RenderPassColorAttachment<'_> {
    wgpu::RenderPassColorAttachment {
        ops: wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store },
        ..attach(view)
    }
}

pub struct ShadowMap {
    pub depth: wgpu::TextureView,
    pub layout: wgpu::BindGroupLayout,
    pub group: wgpu::BindGroup,
}

impl ShadowMap {
    pub fn new(gpu: &Gpu) -> Self {
        use wgpu::BindingResource::{Sampler, TextureView};
        let depth = texture(gpu, UVec2::splat(SHADOW_SIDE), DEPTH_FORMAT, 1, wgpu::TextureUsages::TEXTURE_BINDING);
        let layout = sampling_layout(gpu, &[wgpu::TextureSampleType::Depth], wgpu::SamplerBindingType::Comparison);
        let sampler = linear_sampler(gpu, Some(wgpu::CompareFunction::GreaterEqual));
        Self { group: bind(gpu, &layout, &[TextureView(&depth), Sampler(&sampler)]), depth, layout }
    }
}

/// The HDR colour and depth targets for one picture size.
pub struct Targets {
    pub size: UVec2,
    pub hdr: wgpu::TextureView,
    multisampled: Option<wgpu::TextureView>,
    pub depth: wgpu::TextureView,
}

impl Targets {
    pub fn new(gpu: &Gpu, size: UVec2, samples: u32) -> Self {
        let only_drawn = wgpu::TextureUsages::empty();
        Self {
            size,
            hdr: texture(
                gpu,
                size,
                HDR_FORMAT,
                1,
                wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_SRC,
            ),
            multisampled: (samples > 1).then(|| texture(gpu, size, HDR_FORMAT, samples, only_drawn)),
            depth: texture(gpu, size, DEPTH_FORMAT, samples, wgpu::TextureUsages::TEXTURE_BINDING),
        }
    }

    pub fn attachment(&self) -> wgpu::RenderPassColorAttachment<'_> {
        match &self.multisampled {
            Some(samples) => wgpu::RenderPassColorAttachment { resolve_target: Some(&self.hdr), ..attach(samples) },
            None => attach(&self.hdr),
        }
    }
}
