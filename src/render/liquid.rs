//! Draws liquids as a surface, in screen space (van der Laan et al. 2009).
//!
//! The particles are drawn as balls twice: for the depth of the nearest, and at half the size of the picture for how much light they
//! absorb and scatter. The depth is smoothed with a narrow-range filter (Truong and Yuksel 2018). The last pass shades that surface, over
//! a copy of the picture that it refracts. `shaders/render/liquid/` has them all.

use glam::UVec2;

use super::pass::PassRenderer;
use super::pipeline::{RenderContext, RenderQueue};
use super::post::screen_pipeline;
use super::targets::{
    DEPTH_FORMAT, DISTANCE_FORMAT, FILTERED, FILTERING, HDR_FORMAT, Targets, UNFILTERED, attach, attach_over,
    begin_pass, bind, declare_depths, depths_type, group_layout, linear_sampler, texture,
};
use super::{compute, view};
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::{Access, Bindings};
use crate::particles::records;

/// The times that the depth is filtered across and then down.
const SMOOTHINGS: usize = 2;

/// The shader of the balls, and that of the passes over the screen.
pub fn shaders(page_blocks: u32, multisampled: bool) -> [Shader; 2] {
    let shared = |shader: Shader| shader.file(&declare_depths(3, multisampled)).file(wgsl!("render/liquid/depth.wgsl"));
    [
        shared(compute::shader("balls of liquid", page_blocks))
            .file(wgsl!("render/sprite.wgsl"))
            .file(wgsl!("render/liquid/balls.wgsl")),
        shared(view::shader("surface of liquid"))
            .file(wgsl!("render/screen.wgsl"))
            .file(wgsl!("render/liquid/smooth.wgsl"))
            .file(wgsl!("render/liquid/surface.wgsl")),
    ]
}

/// What the passes draw into, for one size of picture.
struct Images {
    /// That of the `Targets` that they go with.
    hdr: wgpu::TextureView,
    depth: wgpu::TextureView,
    distances: [wgpu::TextureView; 2],
    absorbed: wgpu::TextureView,
    scattered: wgpu::TextureView,
    behind: wgpu::TextureView,
    scene_depth: wgpu::BindGroup,
    /// With each of the `distances`.
    sources: [wgpu::BindGroup; 2],
}

pub struct LiquidSurface {
    depth_layout: wgpu::BindGroupLayout,
    source_layout: wgpu::BindGroupLayout,
    nearest: wgpu::RenderPipeline,
    thickness: wgpu::RenderPipeline,
    smooth: [wgpu::RenderPipeline; 2],
    shade: wgpu::RenderPipeline,
    images: Option<Images>,
}

impl LiquidSurface {
    pub fn new(context: &RenderContext) -> Self {
        let (gpu, multisampled) = (&context.gpu, context.def.samples > 1);
        let depth_layout = group_layout(gpu, &[depths_type(multisampled)]);
        let source_layout = group_layout(gpu, &[UNFILTERED, FILTERED, FILTERED, FILTERED, FILTERING]);
        let layout = |second| context.layout(second, Some(&depth_layout));
        let [balls, screen] = shaders(records::page_blocks(gpu), multisampled).map(|shader| shader.compile(gpu));
        let pool = Bindings::new(gpu, wgpu::ShaderStages::VERTEX_FRAGMENT, &[Access::Read; 2]);
        let (ball_layout, screen_layout) = (layout(&pool.layout), layout(&source_layout));
        let ball_pipeline = |entry, targets: &[_], depth_stencil| {
            let (module, compilation_options) = (&balls, wgpu::PipelineCompilationOptions::default);
            gpu.device().create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some(entry),
                layout: Some(&ball_layout),
                vertex: wgpu::VertexState {
                    module,
                    entry_point: None,
                    compilation_options: compilation_options(),
                    buffers: &[],
                },
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: Some(entry),
                    compilation_options: compilation_options(),
                    targets,
                }),
                primitive: Default::default(),
                depth_stencil,
                multisample: Default::default(),
                multiview_mask: None,
                cache: None,
            })
        };
        let nearest_wins = wgpu::DepthStencilState {
            format: DEPTH_FORMAT,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::GreaterEqual),
            stencil: Default::default(),
            bias: Default::default(),
        };
        let adding = wgpu::BlendComponent { dst_factor: wgpu::BlendFactor::One, ..wgpu::BlendComponent::REPLACE };
        let blended = |blend| wgpu::ColorTargetState { blend: Some(blend), ..HDR_FORMAT.into() };
        let summed = Some(blended(wgpu::BlendState { color: adding, alpha: adding }));
        let cover = |entry, target| screen_pipeline(gpu, &screen_layout, &screen, entry, target);
        Self {
            nearest: ball_pipeline("nearest_fragment", &[Some(DISTANCE_FORMAT.into())], Some(nearest_wins)),
            thickness: ball_pipeline("thickness_fragment", &[summed.clone(), summed], None),
            smooth: ["smooth_across", "smooth_down"].map(|entry| cover(entry, DISTANCE_FORMAT.into())),
            shade: cover("shade_liquid", blended(wgpu::BlendState::ALPHA_BLENDING)),
            depth_layout,
            source_layout,
            images: None,
        }
    }

    fn make_images(&self, context: &RenderContext, targets: &Targets) -> Images {
        use wgpu::BindingResource::{Sampler, TextureView};
        let (gpu, size, usage) = (&context.gpu, targets.size, wgpu::TextureUsages::TEXTURE_BINDING);
        let distances = [(); 2].map(|()| texture(gpu, size, DISTANCE_FORMAT, 1, usage));
        let [absorbed, scattered] = [(); 2].map(|()| texture(gpu, (size + UVec2::ONE) / 2, HDR_FORMAT, 1, usage));
        let (behind, sampler) =
            (texture(gpu, size, HDR_FORMAT, 1, usage | wgpu::TextureUsages::COPY_DST), linear_sampler(gpu, None));
        let source = |distances| {
            let textures = [distances, &absorbed, &scattered, &behind].map(TextureView);
            bind(gpu, &self.source_layout, &[&textures[..], &[Sampler(&sampler)]].concat())
        };
        Images {
            hdr: targets.hdr.clone(),
            depth: texture(gpu, size, DEPTH_FORMAT, 1, wgpu::TextureUsages::empty()),
            scene_depth: bind(gpu, &self.depth_layout, &[TextureView(&targets.depth)]),
            sources: distances.each_ref().map(source),
            distances,
            absorbed,
            scattered,
            behind,
        }
    }

    /// Draws the liquids that `world` has prepared over the picture in `targets`.
    pub fn record(&mut self, world: &PassRenderer, targets: &Targets, encoder: &mut wgpu::CommandEncoder) {
        let known = self.images.take().filter(|images| images.hdr == targets.hdr);
        let images = known.unwrap_or_else(|| self.make_images(&world.context, targets));
        let hdr = targets.hdr.texture();
        encoder.copy_texture_to_texture(hdr.as_image_copy(), images.behind.texture().as_image_copy(), hdr.size());
        let draw_balls = |mut pass: wgpu::RenderPass<'_>, pipeline| {
            world.bind(&mut pass);
            pass.set_bind_group(3, &images.scene_depth, &[]);
            world.record_view(&mut pass, 0, |draw| (draw.pipelines.queue == RenderQueue::Liquid).then_some(pipeline));
        };
        draw_balls(begin_pass(encoder, Some(attach(&images.distances[0])), Some(&images.depth)), &self.nearest);
        let color_attachments = &[&images.absorbed, &images.scattered].map(|view| Some(attach(view)));
        draw_balls(
            encoder.begin_render_pass(&wgpu::RenderPassDescriptor { color_attachments, ..Default::default() }),
            &self.thickness,
        );

        let mut cover = |pipeline, source: usize, target| {
            let mut pass = begin_pass(encoder, Some(target), None);
            pass.set_bind_group(3, &images.scene_depth, &[]);
            world.cover(&mut pass, pipeline, Some(&images.sources[source]));
        };
        for source in (0..2).cycle().take(2 * SMOOTHINGS) {
            cover(&self.smooth[source], source, attach(&images.distances[1 - source]));
        }
        cover(&self.shade, 0, attach_over(&targets.hdr));
        self.images = Some(images);
    }
}
