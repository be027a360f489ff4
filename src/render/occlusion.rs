//! Contact shadows, in screen space, and the distances that they and soft sprites are made from. `shaders/render/occlusion.wgsl` has the
//! method.

use glam::UVec2;

use super::pass::PassRenderer;
use super::pipeline::RenderContext;
use super::post::{screen_pipeline, screen_pipeline_within};
use super::targets::{
    DISTANCE_FORMAT, FILTERED, FILTERING, HDR_FORMAT, Targets, UNFILTERED, attach, attach_over, begin_pass, bind,
    declare_depths, depths_type, group_layout, linear_sampler, texture,
};
use super::view;
use crate::gpu::shader::{Shader, wgsl};

const SHARE_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::R8Unorm;

pub fn shader(multisampled: bool) -> Shader {
    view::shader("contact shadows")
        .file(&declare_depths(1, multisampled))
        .file(wgsl!("render/screen.wgsl"))
        .file(wgsl!("render/occlusion.wgsl"))
}

/// One pass: what it runs, what it reads and what it draws into.
struct Pass {
    pipeline: wgpu::RenderPipeline,
    sources: wgpu::BindGroup,
    target: wgpu::TextureView,
}

/// The passes for one size of picture.
pub struct Occlusion {
    /// Finding the distances, estimating the shares, and smoothing them.
    passes: [Pass; 3],
    smooth: wgpu::BindGroup,
    /// For the picture alone, and within a pass that has its samples and depths.
    darken: [wgpu::RenderPipeline; 2],
}

/// What does not depend on the size.
pub struct OcclusionPipelines {
    layout: wgpu::BindGroupLayout,
    passes: [wgpu::RenderPipeline; 3],
    darken: [wgpu::RenderPipeline; 2],
}

impl OcclusionPipelines {
    pub fn new(context: &RenderContext) -> Self {
        let (gpu, multisampled) = (&context.gpu, context.def.samples > 1);
        let layout = group_layout(gpu, &[depths_type(multisampled), UNFILTERED, FILTERED, FILTERING]);
        let (whole, module) = (context.layout(&layout, None), shader(multisampled).compile(gpu));
        let passes = [("find_distances", DISTANCE_FORMAT), ("estimate", SHARE_FORMAT), ("smooth_shares", SHARE_FORMAT)];
        let over =
            wgpu::ColorTargetState { blend: Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING), ..HDR_FORMAT.into() };
        Self {
            passes: passes.map(|(entry, format)| screen_pipeline(gpu, &whole, &module, entry, format.into())),
            darken: [None, Some(&context.def)]
                .map(|pass| screen_pipeline_within(gpu, &whole, &module, "darken", over.clone(), pass)),
            layout,
        }
    }

    pub fn sized(&self, context: &RenderContext, targets: &Targets) -> Occlusion {
        use wgpu::BindingResource::{Sampler, TextureView};
        let (gpu, usage) = (&context.gpu, wgpu::TextureUsages::TEXTURE_BINDING);
        let half = |format| texture(gpu, (targets.size + UVec2::ONE) / 2, format, 1, usage);
        let [distances, noisy, smooth] = [DISTANCE_FORMAT, SHARE_FORMAT, SHARE_FORMAT].map(half);
        let sampler = linear_sampler(gpu, None);
        let group = |[depths, source, shares]: [&wgpu::TextureView; 3]| {
            bind(gpu, &self.layout, &[TextureView(depths), TextureView(source), TextureView(shares), Sampler(&sampler)])
        };
        // A pass may not bind what it draws into, so what it does not read is bound to something else.
        let no_depths = texture(gpu, UVec2::ONE, context.def.depth, context.def.samples, usage);
        let pass = |index: usize, sources, target: &wgpu::TextureView| Pass {
            pipeline: self.passes[index].clone(),
            sources: group(sources),
            target: target.clone(),
        };
        Occlusion {
            passes: [
                pass(0, [&targets.depth, &noisy, &noisy], &distances),
                pass(1, [&no_depths, &distances, &smooth], &noisy),
                pass(2, [&no_depths, &distances, &noisy], &smooth),
            ],
            smooth: group([&no_depths, &distances, &smooth]),
            darken: self.darken.clone(),
        }
    }
}

impl Occlusion {
    /// Of the surfaces, at half the size of the picture.
    pub fn distances(&self) -> &wgpu::TextureView {
        &self.passes[0].target
    }

    /// Finds the distances of what has been drawn, and if `has_shadows`, its contact shadows.
    pub fn measure(&self, world: &PassRenderer, has_shadows: bool, encoder: &mut wgpu::CommandEncoder) {
        for Pass { pipeline, sources, target } in &self.passes[..if has_shadows { 3 } else { 1 }] {
            world.cover(&mut begin_pass(encoder, Some(attach(target)), None), pipeline, Some(sources));
        }
    }

    /// Darkens a picture that nothing is to be blended into.
    pub fn darken(&self, world: &PassRenderer, targets: &Targets, encoder: &mut wgpu::CommandEncoder) {
        world.cover(
            &mut begin_pass(encoder, Some(attach_over(&targets.hdr)), None),
            &self.darken[0],
            Some(&self.smooth),
        );
    }

    /// The same at the start of a pass that [`Targets::resume`] has begun.
    pub fn darken_within(&self, world: &PassRenderer, pass: &mut wgpu::RenderPass<'_>) {
        world.cover(pass, &self.darken[1], Some(&self.smooth));
    }
}
