//! Draws a world into a render pass that someone else has begun.

use glam::{Mat4, UVec2, Vec3};

use super::compute::{ComputeCall, ParticleBatch};
use super::glow::{self, Glow};
use super::lighting::{Lighting, Sky};
use super::lines::Lines;
use super::model::Models;
use super::particles;
use super::pipeline::{Draw, Frame, PipelineSet, RenderContext, RenderQueue};
use super::previous::PreviousState;
use super::rigid::RigidDrawer;
use super::smoke::Smoke;
use super::soft::SoftDrawer;
use super::targets::{DEPTH_FORMAT, HDR_FORMAT, begin_pass};
use super::textures::Textures;
use super::trails::Trails;
use super::view::{CallUniforms, View, Viewpoint};
use crate::appearance::LookDef;
use crate::base::Growth;
use crate::base::{Result, check};
use crate::gpu::{Access, Bindings, Gpu, UNIFORM_STRIDE, Uniform};
use crate::step::Systems;
use crate::world::World;

/// The render pass that a [`PassRenderer`] draws into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PassDef {
    /// Of its one colour attachment. What is drawn is linear light that may pass 1, with no tone curve.
    pub color: wgpu::TextureFormat,
    /// Of its depth attachment.
    pub depth: wgpu::TextureFormat,
    /// In a pixel.
    pub samples: u32,
    /// Whether nearer things have the greater depth.
    pub reversed_depth: bool,
    /// Whether planes and the sky are drawn.
    pub backdrop: bool,
    #[doc(hidden)]
    pub _growth: Growth,
}

impl Default for PassDef {
    fn default() -> Self {
        Self {
            color: HDR_FORMAT,
            depth: DEPTH_FORMAT,
            samples: 1,
            reversed_depth: false,
            backdrop: false,
            _growth: Growth,
        }
    }
}

/// Draws worlds, lit and with their own shadows, into a program's own render pass with its own camera.
/// It does not splat, has no contact shadows, does not fade sprites where they meet a surface, and draws a liquid as its particles.
/// [`Renderer`](super::Renderer) does all that.
pub struct PassRenderer {
    pub(super) context: RenderContext,
    uniforms: Bindings,
    views: Uniform<View>,
    calls: Uniform<CallUniforms>,
    lighting: Lighting,
    models: Models,
    textures: Textures,
    rigid: RigidDrawer,
    particles: Option<PipelineSet>,
    smoke: Option<Smoke>,
    glow: Option<Glow>,
    trails: Option<Trails>,
    soft_drawer: Option<SoftDrawer>,
    pub(super) lines: Option<Lines>,
    #[cfg(feature = "viewer")]
    pub(super) overlays: Option<super::overlays::Overlays>,
    previous: PreviousState,
    /// The prepared draw calls, in order.
    draws: Vec<Draw>,
    /// The bind group of their uniforms.
    group: Option<wgpu::BindGroup>,
}

/// What a [`Renderer`](super::Renderer) adds to a frame.
pub(super) struct Extras<'a> {
    /// Sprites of a smaller radius are left for it to splat (pixels).
    pub splat_pixels: f32,
    /// Where it will put the distances of the surfaces, before the smoke is drawn.
    pub distances: &'a wgpu::TextureView,
    /// Whether it draws the sky even if the look is transparent.
    pub is_opaque: bool,
}

/// The work of a frame that is not a draw call.
#[derive(Default)]
pub(super) struct Preparation {
    /// Those that make the lights, and those that sort the smoke.
    pub glow: Vec<ComputeCall>,
    pub smoke: Vec<ComputeCall>,
    pub splatted: Vec<ParticleBatch>,
}

impl Preparation {
    pub fn dispatches(&self) -> usize {
        self.glow.len() + self.smoke.len()
    }
}

impl PassRenderer {
    /// One for passes like `def`.
    pub fn new(gpu: &Gpu, def: PassDef) -> Self {
        let stages = wgpu::ShaderStages::VERTEX_FRAGMENT | wgpu::ShaderStages::COMPUTE;
        let uniforms = Bindings::new(gpu, stages, &[Access::UniformAtOffset; 2]);
        let (lighting, textures) = (Lighting::new(gpu), Textures::new(gpu));
        Self {
            context: RenderContext {
                gpu: gpu.clone(),
                def,
                uniforms: uniforms.layout.clone(),
                lighting: lighting.layout.clone(),
            },
            uniforms,
            views: Uniform::new(gpu),
            calls: Uniform::new(gpu),
            lighting,
            models: Models::default(),
            rigid: RigidDrawer::new(gpu, &textures),
            textures,
            particles: None,
            smoke: None,
            glow: None,
            trails: None,
            soft_drawer: None,
            lines: None,
            #[cfg(feature = "viewer")]
            overlays: None,
            previous: PreviousState::default(),
            draws: Vec::new(),
            group: None,
        }
    }

    /// Copies the positions of bodies and soft points, to interpolate from. Call it just before the last step of a
    /// frame that is to be drawn with a lag.
    pub fn remember(&mut self, world: &mut World) -> Result<()> {
        self.previous.remember(&self.context.gpu, world)
    }

    /// Draws worlds this share of a step behind, from 0 to 1, by interpolating toward what was
    /// [remembered](Self::remember).
    pub fn set_lag(&mut self, share: f32) {
        self.previous.set_lag(share);
    }

    /// Submits what must come before the pass. `view` takes the world to a camera that looks along -z, `projection` takes
    /// that to wgpu's clip space, and `size` is the pass's in pixels. Shadows are sharpest around `focus` (m).
    ///
    /// Submit the pass before the world's next step.
    pub fn prepare(&mut self, world: &mut World, view: Mat4, projection: Mat4, size: UVec2, focus: Vec3) -> Result<()> {
        check::that(
            view.inverse().is_finite() && projection.is_finite(),
            "view",
            "must be finite, and have an inverse",
        )?;
        let mut encoder = self.context.gpu.encoder();
        let preparation =
            self.collect_calls(world, &Viewpoint::from_matrices(view, projection, focus), size, None, &mut encoder)?;
        self.record_prepasses(&mut encoder, &preparation, &[]);
        self.context.gpu.queue().submit([encoder.finish()]);
        self.context.gpu.health()
    }

    /// Draws what was last prepared. It changes the pass's pipeline, its first four bind groups and its buffers.
    pub fn record(&self, pass: &mut wgpu::RenderPass<'_>) {
        self.record_queues(pass, |_| true);
    }

    /// The same for the queues that are `wanted`.
    pub(super) fn record_queues(&self, pass: &mut wgpu::RenderPass<'_>, wanted: impl Fn(RenderQueue) -> bool) {
        pass.set_bind_group(2, &self.lighting.group, &[]);
        self.record_view(pass, 0, |draw| wanted(draw.pipelines.queue).then_some(&draw.pipelines.picture));
    }

    /// Makes each draw call that `pipeline` has one for, as the camera sees it or, with a `view` of 1, the sun.
    pub(super) fn record_view<'a>(
        &'a self,
        pass: &mut wgpu::RenderPass<'_>,
        view: u32,
        pipeline: impl Fn(&'a Draw) -> Option<&'a wgpu::RenderPipeline>,
    ) {
        for (number, draw) in (0..).zip(&self.draws) {
            let Some(pipeline) = pipeline(draw) else { continue };
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, self.group.as_ref(), &[view * UNIFORM_STRIDE, number * UNIFORM_STRIDE]);
            draw.record(pass);
        }
    }

    /// Lists the frame's draw calls, and returns what must precede them.
    pub(super) fn collect_calls(
        &mut self,
        world: &mut World,
        viewpoint: &Viewpoint,
        size: UVec2,
        extras: Option<Extras<'_>>,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<Preparation> {
        self.draws.clear();
        world.prepare()?;
        let (context, gpu, lag) = (&self.context, &self.context.gpu, self.previous.update_lag(world));
        let transparent = world.look().transparent && !extras.as_ref().is_some_and(|extras| extras.is_opaque);
        let look = LookDef { transparent, ..world.look().clone() };
        let mut sky =
            Sky { time: world.time() as f32, alpha: f32::from(extras.is_none() && !transparent), ..Sky::of(&look) };
        let step_time = world.def().step_rate.recip() as f32;
        let views = View::pair(viewpoint, size, &context.def, sky.sun_direction).map(|view| View {
            lag: lag * step_time,
            lag_share: lag,
            liquid_radius: 0.5 * world.systems.contacts.layout().needs.liquids.spacing,
            exposure: look.exposure,
            steps: world.steps() as u32,
            step_time,
            ..view
        });
        self.views.write(gpu, &views);

        let mut frame = Frame { context, models: &mut self.models, textures: &mut self.textures, draws: Vec::new() };
        let mut preparation = Preparation::default();
        self.rigid.collect_calls(&mut frame, world, &self.previous, look.filled_in().floor)?;
        let Systems { particles, soft, .. } = &mut world.systems;
        if !soft.bodies.is_empty() {
            let drawer = self.soft_drawer.get_or_insert_with(|| SoftDrawer::new(gpu, frame.textures));
            drawer.collect_calls(&mut frame, soft, &self.previous)?;
        }
        if !particles.is_empty() {
            let pipeline_set = self.particles.get_or_insert_with(|| particles::pipeline_set(gpu, frame.textures));
            let splat_pixels = extras.as_ref().map_or(0.0, |extras| extras.splat_pixels);
            let radius = splat_pixels * views[0].pixel_angle * views[0].distance;
            let batches = particles::collect_calls(pipeline_set, &mut frame, particles, radius)?;
            if !batches.smoke.is_empty() {
                let smoke = self.smoke.get_or_insert_with(|| Smoke::new(context));
                preparation.smoke =
                    smoke.collect_calls(&mut frame, &batches, extras.map(|extras| extras.distances), encoder)?;
            }
            preparation.splatted = batches.splatted;
        }
        if !glow::sources(particles).is_empty() {
            (preparation.glow, sky.light_count) =
                self.glow.get_or_insert_with(|| Glow::new(context)).collect_calls(context, particles)?;
        }
        if !particles.layout().trail_jobs.is_empty() {
            self.trails.get_or_insert_with(|| Trails::new(gpu)).collect_calls(&mut frame, particles)?;
        }
        if let Some(lines) = self.lines.as_mut().filter(|lines| !lines.segments.table().is_empty()) {
            lines.collect_calls(&mut frame)?;
        }
        #[cfg(feature = "viewer")]
        self.overlays.iter_mut().try_for_each(|overlays| overlays.collect_calls(&mut frame, world, encoder))?;
        self.draws = frame.draws;
        self.draws.retain(|draw| context.def.backdrop || draw.pipelines.queue != RenderQueue::Backdrop);
        self.draws.sort_by_key(|draw| draw.pipelines.queue);
        self.lighting.sky.write(gpu, &[sky]);
        self.models.end_frame();
        self.textures.end_frame();
        Ok(preparation)
    }

    /// Writes the uniforms of all calls, and records the shadow pass and the dispatches of `early`. The caller records the
    /// `late` ones after the main pass.
    pub(super) fn record_prepasses(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        early: &Preparation,
        late: &[ComputeCall],
    ) {
        let dispatches = early.glow.iter().chain(&early.smoke).chain(late).map(|compute_call| compute_call.call);
        self.calls.write(&self.context.gpu, &Vec::from_iter(self.draws.iter().map(|draw| draw.call).chain(dispatches)));
        self.group = Some(self.uniforms.group(&self.context.gpu, 0, &[&self.views.buffer, &self.calls.buffer]));
        self.record_view(&mut begin_pass(encoder, None, Some(&self.lighting.shadow_map)), 1, |draw| {
            draw.pipelines.shadow.as_ref()
        });
        if let Some(glow) = self.glow.as_ref().filter(|_| !early.glow.is_empty()) {
            self.dispatch(encoder, &early.glow, 0, None);
            encoder.copy_buffer_to_buffer(glow.lights(), 0, &self.lighting.lights, 0, self.lighting.lights.size());
        }
        self.dispatch(encoder, &early.smoke, early.glow.len(), None);
    }

    /// Records `compute_calls`. `before` is the number of the frame's dispatches that precede them, which locates their
    /// uniforms.
    pub(super) fn dispatch(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        compute_calls: &[ComputeCall],
        before: usize,
        more: Option<&wgpu::BindGroup>,
    ) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_bind_group(2, &self.lighting.group, &[]);
        pass.set_bind_group(3, more, &[]);
        for (number, compute_call) in ((self.draws.len() + before) as u32..).zip(compute_calls) {
            pass.set_bind_group(0, self.group.as_ref(), &[0, number * UNIFORM_STRIDE]);
            compute_call.record(&mut pass);
        }
    }

    /// Binds the camera's view and the lighting.
    pub(super) fn bind(&self, pass: &mut wgpu::RenderPass<'_>) {
        pass.set_bind_group(0, self.group.as_ref(), &[0, 0]);
        pass.set_bind_group(2, &self.lighting.group, &[]);
    }

    /// Runs `pipeline` on every pixel, with `sources` as its second group.
    pub(super) fn cover(
        &self,
        pass: &mut wgpu::RenderPass<'_>,
        pipeline: &wgpu::RenderPipeline,
        sources: Option<&wgpu::BindGroup>,
    ) {
        self.bind(pass);
        pass.set_pipeline(pipeline);
        pass.set_bind_group(1, sources, &[]);
        pass.draw(0..3, 0..1);
    }

    pub(super) fn draws(&self, wanted: impl Fn(RenderQueue) -> bool) -> bool {
        self.draws.iter().any(|draw| wanted(draw.pipelines.queue))
    }
}
