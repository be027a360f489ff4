//! Post-processing of the HDR image: bloom, tone mapping, dither and sRGB encoding.
//!
//! Bloom downsamples the whole image into a chain of halved copies, and blends each back into the next larger one.
//!
//! The twin of `shaders/render/post.wgsl`.

use super::pass::PassRenderer;
use super::pipeline::RenderContext;
use super::targets::{
    FILTERED, FILTERING, HDR_FORMAT, Targets, attach, attach_over, begin_pass, bind, group_layout, linear_sampler,
    texture,
};
use super::view;
use crate::gpu::Gpu;
use crate::gpu::shader::{Shader, wgsl};

/// The bloom chain ends before its height falls under this (pixels).
const SMALLEST_LEVEL: u32 = 12;

pub fn shader(encodes_srgb: bool) -> Shader {
    view::shader("post-processing")
        .constant("ENCODES_SRGB", u32::from(encodes_srgb))
        .file(wgsl!("render/screen.wgsl"))
        .file(wgsl!("render/post.wgsl"))
}

/// A pipeline that runs the fragment shader `entry` on every pixel. The module must have one vertex shader.
pub fn screen_pipeline(
    gpu: &Gpu,
    layout: &wgpu::PipelineLayout,
    module: &wgpu::ShaderModule,
    entry: &str,
    target: wgpu::ColorTargetState,
) -> wgpu::RenderPipeline {
    screen_pipeline_within(gpu, layout, module, entry, target, None)
}

/// The same, for a pass with the depths and the samples of `pass`, if that is given.
pub fn screen_pipeline_within(
    gpu: &Gpu,
    layout: &wgpu::PipelineLayout,
    module: &wgpu::ShaderModule,
    entry: &str,
    target: wgpu::ColorTargetState,
    pass: Option<&super::PassDef>,
) -> wgpu::RenderPipeline {
    gpu.device().create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some(entry),
        layout: Some(layout),
        vertex: wgpu::VertexState { module, entry_point: None, compilation_options: Default::default(), buffers: &[] },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: Some(entry),
            compilation_options: Default::default(),
            targets: &[Some(target)],
        }),
        primitive: Default::default(),
        depth_stencil: pass.map(|def| wgpu::DepthStencilState {
            format: def.depth,
            depth_write_enabled: Some(false),
            depth_compare: Some(wgpu::CompareFunction::Always),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: wgpu::MultisampleState { count: pass.map_or(1, |def| def.samples), ..Default::default() },
        multiview_mask: None,
        cache: None,
    })
}

/// One image of the bloom chain, and the bind group that samples it.
struct Level {
    view: wgpu::TextureView,
    source: wgpu::BindGroup,
}

pub struct PostProcess {
    layout: wgpu::BindGroupLayout,
    downsample: wgpu::RenderPipeline,
    upsample: wgpu::RenderPipeline,
    plain: wgpu::RenderPipeline,
    with_bloom: wgpu::RenderPipeline,
    /// The HDR image, and then its halved copies.
    levels: Vec<Level>,
    /// Binds the HDR image and its first copy, for the last pass.
    both: Option<wgpu::BindGroup>,
}

impl PostProcess {
    pub fn new(context: &RenderContext, format: wgpu::TextureFormat) -> Self {
        let gpu = &context.gpu;
        let layout = group_layout(gpu, &[FILTERED, FILTERED, FILTERING]);
        let pipeline_layout = context.layout(&layout, None);
        let module = &shader(!format.is_srgb()).compile(gpu);
        let pipeline = |entry, target| screen_pipeline(gpu, &pipeline_layout, module, entry, target);
        let blended = wgpu::ColorTargetState { blend: Some(wgpu::BlendState::ALPHA_BLENDING), ..HDR_FORMAT.into() };
        Self {
            downsample: pipeline("resample", HDR_FORMAT.into()),
            upsample: pipeline("resample", blended),
            plain: pipeline("post_plain", format.into()),
            with_bloom: pipeline("post_with_bloom", format.into()),
            layout,
            levels: Vec::new(),
            both: None,
        }
    }

    /// Makes the bloom chain for the HDR image of `targets`.
    pub fn set_source(&mut self, gpu: &Gpu, targets: &Targets) {
        use wgpu::BindingResource::{Sampler, TextureView};
        let sampler = linear_sampler(gpu, None);
        let group =
            |source, bloom| bind(gpu, &self.layout, &[TextureView(source), TextureView(bloom), Sampler(&sampler)]);
        let halve = |size: &glam::UVec2| (*size + 1) / 2;
        let sizes = std::iter::successors(Some(halve(&targets.size)), |size| {
            (size.y >= 2 * SMALLEST_LEVEL).then(|| halve(size))
        });
        let copies = sizes.map(|size| texture(gpu, size, HDR_FORMAT, 1, wgpu::TextureUsages::TEXTURE_BINDING));
        let views: Vec<_> = [targets.hdr.clone()].into_iter().chain(copies).collect();
        self.levels = views.iter().map(|view| Level { source: group(view, view), view: view.clone() }).collect();
        self.both = Some(group(&views[0], &views[1]));
    }

    pub fn record(
        &self,
        world: &PassRenderer,
        encoder: &mut wgpu::CommandEncoder,
        output: &wgpu::TextureView,
        bloom: bool,
    ) {
        let mut cover = |pipeline, source: Option<&wgpu::BindGroup>, target| {
            world.cover(&mut begin_pass(encoder, Some(target), None), pipeline, source);
        };
        if bloom {
            for [larger, smaller] in self.levels.array_windows() {
                cover(&self.downsample, Some(&larger.source), attach(&smaller.view));
            }
            for [larger, smaller] in self.levels[1..].array_windows().rev() {
                cover(&self.upsample, Some(&smaller.source), attach_over(&larger.view));
            }
        }
        cover(if bloom { &self.with_bloom } else { &self.plain }, self.both.as_ref(), attach(output));
    }
}
