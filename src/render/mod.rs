//! Draws a world from the buffers that its kernels write. Nothing is read back to draw; on the CPU path the same
//! buffers are filled by upload.

mod compute;
#[cfg_attr(not(feature = "viewer"), expect(dead_code, reason = "only the viewer draws lines"))]
pub(crate) mod lines;
pub(crate) mod liquid;
mod model;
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
mod view;

use glam::UVec2;
use liquid::LiquidSurface;
pub use pass::{PassDef, PassRenderer};
pub use picture::Picture;
use pipeline::RenderQueue;
use post::PostProcess;
use splats::Splats;
use targets::{Targets, attach_over, begin_pass};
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
    targets: Option<Targets>,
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
        Self {
            def,
            pass_renderer: PassRenderer::new(gpu, pass),
            targets: None,
            post_process: PostProcess::new(gpu, def.format),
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
        self.targets.take_if(|targets| targets.size != size);
        let targets = self.targets.get_or_insert_with(|| {
            let targets = Targets::new(gpu, size, samples);
            self.post_process.set_source(gpu, &targets);
            targets
        });
        let may_splat = world.systems.particles.slots > self.def.splat_above && splats::fit(gpu, size);
        let mut encoder = gpu.encoder();
        let small = if may_splat { SMALL_PIXELS } else { 0.0 };
        let (compute_calls, batches) =
            self.pass_renderer.collect_calls(world, &Viewpoint::of(camera, size), size, small, &mut encoder)?;
        let splats = (!batches.is_empty()).then(|| {
            let context = &self.pass_renderer.context;
            self.splats.get_or_insert_with(|| Splats::new(context)).collect_calls(
                context,
                &batches,
                targets,
                &mut encoder,
            )
        });
        self.pass_renderer.record_prepasses(
            &mut encoder,
            &compute_calls,
            splats.as_ref().map_or(&[], |calls| &calls.compute_calls),
        );
        self.pass_renderer.record_all_but_liquids(&mut begin_pass(
            &mut encoder,
            Some(targets.attachment()),
            Some(&targets.depth),
        ));
        if self.pass_renderer.draws(RenderQueue::Liquid) {
            let surface = self.liquid.get_or_insert_with(|| LiquidSurface::new(&self.pass_renderer.context));
            surface.record(&self.pass_renderer, targets, &mut encoder);
        }
        if let Some(calls) = &splats {
            self.pass_renderer.dispatch(&mut encoder, &calls.compute_calls, compute_calls.len(), Some(&calls.depths));
            let mut pass = begin_pass(&mut encoder, Some(attach_over(&targets.hdr)), None);
            self.pass_renderer.bind(&mut pass);
            pass.set_pipeline(&calls.show);
            pass.set_bind_group(1, &calls.storage, &[]);
            pass.set_bind_group(3, &calls.depths, &[]);
            pass.draw(0..3, 0..1);
        }
        self.post_process.record(
            &mut encoder,
            output,
            self.pass_renderer.draws(RenderQueue::Additive) || batches.iter().any(|batch| !batch.lit),
        );
        gpu.queue().submit([encoder.finish()]);
        gpu.health()
    }

    /// Draws `world`, waits, and brings the picture back. The renderer's format must be 8-bit RGBA or BGRA.
    pub fn picture(&mut self, world: &mut World, camera: &Camera, size: UVec2) -> Result<Picture> {
        self.check_size(size)?;
        let output = self.texture(size);
        self.draw(world, camera, &output)?;
        Picture::read(self.gpu(), output.texture())
    }

    /// A texture that it can draw into.
    pub(crate) fn texture(&self, size: UVec2) -> wgpu::TextureView {
        targets::texture(self.gpu(), size, self.def.format, 1, wgpu::TextureUsages::COPY_SRC)
    }
}
