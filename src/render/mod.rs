//! Draws a world from the buffers that its kernels write. Nothing is read back to draw; on the CPU path the same
//! buffers are filled by upload.

pub(crate) mod develop;
mod model;
mod painter;
pub(crate) mod particles;
mod picture;
pub(crate) mod soft;
pub(crate) mod solids;
mod targets;
mod view;

use develop::Developer;
use glam::UVec2;
use model::Models;
use painter::{Draw, Layer, Painter, Studio};
pub use picture::Picture;
use soft::Skins;
use solids::Solids;
use targets::{ShadowMap, Targets, begin_pass};
use view::{Call, View};

use crate::base::{Invalid, Result, check};
use crate::gpu::{Access, Bindings, Gpu, UNIFORM_STRIDE, Uniform};
use crate::scene::Camera;
use crate::world::World;

/// The most pixels in a picture: 8192 × 4320. With four samples they take 2 GB.
const MOST_PIXELS: u64 = 8192 * 4320;

/// How a renderer draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RendererDef {
    /// The format of the textures that it draws into.
    pub format: wgpu::TextureFormat,
    /// Whether it smooths edges, with four samples a pixel.
    pub antialias: bool,
}

impl Default for RendererDef {
    fn default() -> Self {
        Self { format: wgpu::TextureFormat::Rgba8UnormSrgb, antialias: true }
    }
}

/// Draws worlds. A world on the GPU path should be on the renderer's device, or its state is copied for each frame.
pub struct Renderer {
    format: wgpu::TextureFormat,
    studio: Studio,
    uniforms: Bindings,
    views: Uniform<View>,
    calls: Uniform<Call>,
    shadow: ShadowMap,
    targets: Option<Targets>,
    developer: Developer,
    models: Models,
    solids: Solids,
    particles: Option<Painter>,
    skins: Option<Skins>,
}

impl Renderer {
    /// A renderer on `gpu`.
    pub fn new(gpu: &Gpu, def: RendererDef) -> Self {
        let uniforms = Bindings::new(gpu, wgpu::ShaderStages::VERTEX_FRAGMENT, &[Access::UniformAtOffset; 2]);
        let (shadow, samples) = (ShadowMap::new(gpu), if def.antialias { 4 } else { 1 });
        Self {
            format: def.format,
            studio: Studio {
                gpu: gpu.clone(),
                samples,
                uniforms: uniforms.layout.clone(),
                shadow: shadow.layout.clone(),
            },
            uniforms,
            views: Uniform::new(gpu),
            calls: Uniform::new(gpu),
            shadow,
            targets: None,
            developer: Developer::new(gpu, def.format),
            models: Models::default(),
            solids: Solids::new(gpu),
            particles: None,
            skins: None,
        }
    }

    /// Fails if it cannot draw a picture of this width and height.
    pub fn check_size(&self, size: UVec2) -> Result<()> {
        let longest = self.studio.gpu.device().limits().max_texture_dimension_2d;
        check::range("size", size.min_element(), 1..=longest).and(check::range(
            "size",
            size.max_element(),
            1..=longest,
        ))?;
        let pixels = size.as_u64vec2().element_product();
        Ok(check::that(
            pixels <= MOST_PIXELS,
            "size",
            format_args!("makes {pixels} pixels; the most is {MOST_PIXELS}"),
        )?)
    }

    /// Submits the drawing of `world` into the whole of `output`, and does not wait for it.
    pub fn draw(&mut self, world: &mut World, camera: &Camera, output: &wgpu::TextureView) -> Result<()> {
        let size = UVec2::new(output.texture().width(), output.texture().height());
        self.check_size(size)?;
        let draws = self.plan(world)?;
        let Studio { gpu, samples, .. } = &self.studio;
        self.views.write(gpu, &View::pair(camera, size, *samples));
        self.calls.write(gpu, &draws.iter().map(|draw| draw.call).collect::<Vec<_>>());
        let uniforms = self.uniforms.group(gpu, 0, &[&self.views.buffer, &self.calls.buffer]);
        self.targets.take_if(|targets| targets.size != size);
        let targets = self.targets.get_or_insert_with(|| {
            let targets = Targets::new(gpu, size, *samples);
            self.developer.aim(gpu, &targets);
            targets
        });

        let record =
            |mut pass: wgpu::RenderPass<'_>, view: u32, pipeline: fn(&Draw) -> Option<&wgpu::RenderPipeline>| {
                for (number, draw) in (0..).zip(&draws) {
                    let Some(pipeline) = pipeline(draw) else { continue };
                    pass.set_pipeline(pipeline);
                    pass.set_bind_group(0, &uniforms, &[view * UNIFORM_STRIDE, number * UNIFORM_STRIDE]);
                    draw.record(&mut pass);
                }
            };
        let mut encoder = gpu.encoder();
        record(begin_pass(&mut encoder, None, Some(&self.shadow.depth)), 1, |draw| draw.pipelines.shadow.as_ref());
        let mut pass = begin_pass(&mut encoder, Some(targets.attachment()), Some(&targets.depth));
        pass.set_bind_group(2, &self.shadow.group, &[]);
        record(pass, 0, |draw| Some(&draw.pipelines.picture));
        self.developer.record(&mut encoder, output, draws.iter().any(|draw| draw.pipelines.layer == Layer::Glow));
        gpu.queue().submit([encoder.finish()]);
        gpu.health()
    }

    /// Draws `world`, waits, and brings the picture back. The renderer's format must be 8-bit RGBA or BGRA.
    pub fn picture(&mut self, world: &mut World, camera: &Camera, size: UVec2) -> Result<Picture> {
        self.check_size(size)?;
        let blue_first = match self.format.remove_srgb_suffix() {
            wgpu::TextureFormat::Rgba8Unorm => false,
            wgpu::TextureFormat::Bgra8Unorm => true,
            other => return Err(Invalid::new("format", format!("a picture cannot be read from {other:?}")).into()),
        };
        let output = self.texture(size);
        self.draw(world, camera, &output)?;
        Picture::read(&self.studio.gpu, output.texture(), blue_first)
    }

    /// A texture that it can draw into.
    pub(crate) fn texture(&self, size: UVec2) -> wgpu::TextureView {
        targets::texture(&self.studio.gpu, size, self.format, 1, wgpu::TextureUsages::COPY_SRC)
    }

    /// The frame's draw calls, in order.
    fn plan(&mut self, world: &mut World) -> Result<Vec<Draw>> {
        world.prepare()?;
        let (studio, mut draws) = (&self.studio, Vec::new());
        self.solids.plan(studio, &mut self.models, world, &mut draws)?;
        if !world.systems.soft.bodies.is_empty() {
            self.skins.get_or_insert_with(|| Skins::new(&studio.gpu)).plan(
                studio,
                &mut world.systems.soft,
                &mut draws,
            )?;
        }
        if !world.systems.particles.is_empty() {
            let painter = self.particles.get_or_insert_with(|| particles::painter(&studio.gpu));
            particles::plan(painter, studio, &mut self.models, &mut world.systems.particles, &mut draws)?;
        }
        self.models.end_frame();
        draws.sort_by_key(|draw| draw.pipelines.layer);
        Ok(draws)
    }
}
