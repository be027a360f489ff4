//! The textures that a frame is drawn into.

use glam::UVec2;

use crate::gpu::Gpu;

/// Linear radiance, before tone mapping.
pub const HDR_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba16Float;
/// Of distances along the view (m).
pub const DISTANCE_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::R32Float;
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

/// The type of a texture that can be filtered, and of one that cannot.
pub const FILTERED: wgpu::BindingType = texture_type(wgpu::TextureSampleType::Float { filterable: true }, false);
pub const UNFILTERED: wgpu::BindingType = depths_type(false);
pub const FILTERING: wgpu::BindingType = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering);

pub const fn texture_type(sample_type: wgpu::TextureSampleType, multisampled: bool) -> wgpu::BindingType {
    wgpu::BindingType::Texture { sample_type, view_dimension: wgpu::TextureViewDimension::D2, multisampled }
}

/// That of the picture's depths, which `declare_depths` declares.
pub const fn depths_type(multisampled: bool) -> wgpu::BindingType {
    texture_type(wgpu::TextureSampleType::Float { filterable: false }, multisampled)
}

pub fn declare_depths(group: u32, multisampled: bool) -> String {
    let kind = if multisampled { "texture_multisampled_2d" } else { "texture_2d" };
    format!("@group({group}) @binding(0) var depths: {kind}<f32>;")
}

/// A layout with each of `types` at its index.
pub fn group_layout(gpu: &Gpu, types: &[wgpu::BindingType]) -> wgpu::BindGroupLayout {
    let visibility = wgpu::ShaderStages::VERTEX_FRAGMENT | wgpu::ShaderStages::COMPUTE;
    let entry = |(binding, &ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
    let entries: Vec<_> = (0..).zip(types).map(entry).collect();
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

    /// Begins a pass that draws over what an earlier one has.
    pub fn resume<'a>(&self, encoder: &'a mut wgpu::CommandEncoder) -> wgpu::RenderPass<'a> {
        let depth_ops = Some(wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store });
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                ops: attach_over(&self.hdr).ops,
                ..self.attachment()
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &self.depth,
                depth_ops,
                stencil_ops: None,
            }),
            ..Default::default()
        })
    }
}
