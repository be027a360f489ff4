//! Draws a world from the buffers that its kernels write. Nothing is read back to draw; on the CPU path the same
//! buffers are filled by upload.

mod coat;
mod compute;
mod film;
pub(crate) mod glow;
mod lighting;
#[cfg_attr(not(feature = "viewer"), expect(dead_code, reason = "only the viewer draws lines"))]
pub(crate) mod lines;
pub(crate) mod liquid;
mod model;
pub(crate) mod occlusion;
#[cfg(feature = "viewer")]
pub(crate) mod overlays;
pub(crate) mod particles;
mod pass;
mod picture;
mod pipeline;
mod posed;
pub(crate) mod post;
mod previous;
pub(crate) mod rigid;
pub(crate) mod smoke;
pub(crate) mod soft;
pub(crate) mod splats;
pub(crate) mod targets;
mod textures;
pub(crate) mod trails;
pub(crate) mod unpack;
mod view;

pub use film::Film;
use glam::UVec2;
use liquid::LiquidSurface;
use occlusion::{Occlusion, OcclusionPipelines};
use pass::Extras;
pub use pass::{PassDef, PassRenderer};
pub use picture::Picture;
use pipeline::RenderQueue;
use post::PostProcess;
use splats::Splats;
use targets::{Targets, attach_over, begin_pass};
pub use unpack::{ParticleInstances, SoftMesh, Unpacker};
use view::Viewpoint;

use crate::base::Growth;
use crate::base::{Result, check};
use crate::gpu::Gpu;
use crate::scene::Camera;
use crate::world::World;

/// An emitter's sprites can be splatted if their radius, at the distance of the camera's target, is under this
/// (pixels).
const SMALL_PIXELS: f32 = 1.5;
/// The most pixels in a picture: 8192 × 4320. With four samples they take 2 GB.
const MAX_PIXELS: u64 = 8192 * 4320;

/// How a renderer draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RendererDef {
    /// The format of the textures that it draws into.
    pub format: wgpu::TextureFormat,
    /// Whether it smooths edges, with four samples a pixel. On the GL back end it never does.
    pub antialias: bool,
    /// In a world of more particles than this, small sprites are added into their pixels by a compute pass, and
    /// not drawn as triangles.
    pub splat_above: u64,
    /// A picture of more pixels than this is drawn with this many, and enlarged.
    pub most_pixels: u64,
    #[doc(hidden)]
    pub _growth: Growth,
}

impl Default for RendererDef {
    fn default() -> Self {
        Self {
            format: wgpu::TextureFormat::Rgba8UnormSrgb,
            antialias: true,
            splat_above: 2_000_000,
            most_pixels: MAX_PIXELS,
            _growth: Growth,
        }
    }
}

/// Draws worlds. A world on the GPU path should be on the renderer's device, or its state is copied for each frame.
pub struct Renderer {
    def: RendererDef,
    pass_renderer: PassRenderer,
    targets: Option<(Targets, Occlusion)>,
    occlusion: OcclusionPipelines,
    /// Whether it draws the sky of a look that is transparent.
    pub(crate) is_opaque: bool,
    post_process: PostProcess,
    splats: Option<Splats>,
    liquid: Option<LiquidSurface>,
}

impl Renderer {
    /// A renderer on `gpu`.
    pub fn new(gpu: &Gpu, def: RendererDef) -> Self {
        // The GL back end cannot make a texture of several samples that shaders read.
        let can_smooth = gpu.adapter().get_info().backend != wgpu::Backend::Gl;
        let pass = PassDef {
            samples: if def.antialias && can_smooth { 4 } else { 1 },
            reversed_depth: true,
            backdrop: true,
            ..PassDef::default()
        };
        let pass_renderer = PassRenderer::new(gpu, pass);
        Self {
            def,
            targets: None,
            occlusion: OcclusionPipelines::new(&pass_renderer.context),
            is_opaque: false,
            post_process: PostProcess::new(&pass_renderer.context, def.format),
            pass_renderer,
            splats: None,
            liquid: None,
        }
    }

    fn gpu(&self) -> &Gpu {
        &self.pass_renderer.context.gpu
    }

    /// As [`PassRenderer::remember`].
    pub fn remember(&mut self, world: &mut World) -> Result<()> {
        self.pass_renderer.remember(world)
    }

    /// As [`PassRenderer::set_lag`].
    pub fn set_lag(&mut self, share: f32) {
        self.pass_renderer.set_lag(share);
    }

    /// Sets the lines that are drawn over every picture from now on.
    #[cfg(feature = "viewer")]
    pub(crate) fn set_lines(&mut self, segments: Vec<lines::Segment>) {
        let pass_renderer = &mut self.pass_renderer;
        pass_renderer
            .lines
            .get_or_insert_with(|| lines::Lines::new(&pass_renderer.context.gpu))
            .segments
            .replace(segments);
    }

    /// Sets the overlays of soft bodies that are drawn over every picture from now on.
    #[cfg(feature = "viewer")]
    pub(crate) fn set_overlays(&mut self, shown: overlays::Shown) {
        let PassRenderer { overlays, context, .. } = &mut self.pass_renderer;
        if overlays.is_some() || shown != overlays::Shown::default() {
            overlays.get_or_insert_with(|| overlays::Overlays::new(&context.gpu)).shown = shown;
        }
    }

    /// Fails if it cannot draw a picture of this width and height.
    pub fn check_size(&self, size: UVec2) -> Result<()> {
        let longest = self.gpu().device().limits().max_texture_dimension_2d;
        check::range("size", size.min_element(), 1..=longest)?;
        check::range("size", size.max_element(), 1..=longest)?;
        let pixels = size.as_u64vec2().element_product();
        Ok(check::that(pixels <= MAX_PIXELS, "size", format_args!("makes {pixels} pixels; the most is {MAX_PIXELS}"))?)
    }

    /// Submits the drawing of `world` into the whole of `output`, and does not wait for it.
    pub fn draw(&mut self, world: &mut World, camera: &Camera, output: &wgpu::TextureView) -> Result<()> {
        let size = UVec2::new(output.texture().width(), output.texture().height());
        self.check_size(size)?;
        let shrink = (self.def.most_pixels as f64 / size.as_dvec2().element_product()).sqrt().min(1.0);
        let size = (size.as_dvec2() * shrink).round().as_uvec2().max(UVec2::ONE);
        let gpu = &self.gpu().clone();
        let samples = self.pass_renderer.context.def.samples;
        self.targets.take_if(|(targets, _)| targets.size != size);
        let (targets, occlusion) = self.targets.get_or_insert_with(|| {
            let targets = Targets::new(gpu, size, samples);
            self.post_process.set_source(gpu, &targets);
            let occlusion = self.occlusion.sized(&self.pass_renderer.context, &targets);
            (targets, occlusion)
        });
        let may_splat = world.systems.particles.slots > self.def.splat_above && splats::fit(gpu, size);
        let mut encoder = gpu.encoder();
        let splat_pixels = if may_splat { SMALL_PIXELS } else { 0.0 };
        let extras = Extras { splat_pixels, distances: occlusion.distances(), is_opaque: self.is_opaque };
        let early =
            self.pass_renderer.collect_calls(world, &Viewpoint::of(camera, size), size, Some(extras), &mut encoder)?;
        let splats = (!early.splatted.is_empty()).then(|| {
            let context = &self.pass_renderer.context;
            self.splats.get_or_insert_with(|| Splats::new(context)).collect_calls(
                context,
                &early.splatted,
                targets,
                &mut encoder,
            )
        });
        self.pass_renderer.record_prepasses(
            &mut encoder,
            &early,
            splats.as_ref().map_or(&[], |calls| &calls.compute_calls),
        );

        let drawn = &self.pass_renderer;
        record_picture(drawn, targets, occlusion, world.look().contact_shadows, &mut encoder);
        if drawn.draws(|queue| queue == RenderQueue::Liquid) {
            self.liquid.get_or_insert_with(|| LiquidSurface::new(&drawn.context)).record(drawn, targets, &mut encoder);
        }
        if let Some(calls) = &splats {
            drawn.dispatch(&mut encoder, &calls.compute_calls, early.dispatches(), Some(&calls.depths));
            let mut pass = begin_pass(&mut encoder, Some(attach_over(&targets.hdr)), None);
            pass.set_bind_group(3, &calls.depths, &[]);
            drawn.cover(&mut pass, &calls.show, Some(&calls.storage));
        }
        let glows = world.systems.particles.emitters.values().any(|emitter| emitter.def.glow > 0.0);
        self.post_process.record(drawn, &mut encoder, output, glows);
        gpu.queue().submit([encoder.finish()]);
        gpu.health()
    }

    /// Draws `world`, waits, and brings the picture back. The renderer's format must be 8-bit RGBA or BGRA. The picture has
    /// alpha if the world's look is transparent.
    pub fn picture(&mut self, world: &mut World, camera: &Camera, size: UVec2) -> Result<Picture> {
        self.check_size(size)?;
        let output = self.texture(size);
        self.draw(world, camera, &output)?;
        Picture::read_with(self.gpu(), output.texture(), world.look().transparent && !self.is_opaque)
    }

    /// A texture that it can draw into.
    pub(crate) fn texture(&self, size: UVec2) -> wgpu::TextureView {
        targets::texture(self.gpu(), size, self.def.format, 1, wgpu::TextureUsages::COPY_SRC)
    }
}

/// Draws the surfaces, their contact shadows, and then what is blended over both.
fn record_picture(
    world: &PassRenderer,
    targets: &Targets,
    occlusion: &Occlusion,
    has_shadows: bool,
    encoder: &mut wgpu::CommandEncoder,
) {
    let is_blended = |queue| queue >= RenderQueue::Ribbons;
    let has_blended = world.draws(is_blended);
    let mut first = targets.attachment();
    first.resolve_target.take_if(|_| has_blended);
    let is_surface = |queue| !is_blended(queue) && queue != RenderQueue::Liquid;
    world.record_queues(&mut begin_pass(encoder, Some(first), Some(&targets.depth)), is_surface);
    if has_shadows || world.draws(|queue| queue == RenderQueue::Blended) {
        occlusion.measure(world, has_shadows, encoder);
    }
    if has_blended {
        let mut pass = targets.resume(encoder);
        if has_shadows {
            occlusion.darken_within(world, &mut pass);
        }
        world.record_queues(&mut pass, is_blended);
    } else if has_shadows {
        occlusion.darken(world, targets, encoder);
    }
}
