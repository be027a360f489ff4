//! Draws a world into a render pass that someone else has begun.

use glam::{Mat4, UVec2, Vec3};

use super::compute::{ComputeCall, ParticleBatch};
use super::lines::Lines;
use super::model::Models;
use super::particles::{self, ComputeBatches};
use super::pipeline::{Draw, PipelineSet, RenderContext, RenderQueue};
use super::previous::PreviousState;
use super::rigid::RigidDrawer;
use super::smoke::Smoke;
use super::soft::SoftDrawer;
use super::targets::{DEPTH_FORMAT, HDR_FORMAT, ShadowMap, begin_pass};
use super::view::{CallUniforms, View, Viewpoint};
use crate::base::Growth;
use crate::base::{Result, check};
use crate::gpu::{Access, Bindings, Gpu, UNIFORM_STRIDE, Uniform};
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
/// It does not splat, and draws a liquid as its particles; [`Renderer`](super::Renderer) draws its surface.
pub struct PassRenderer {
    pub(super) context: RenderContext,
    uniforms: Bindings,
    views: Uniform<View>,
    calls: Uniform<CallUniforms>,
    shadow: ShadowMap,
    models: Models,
    rigid: RigidDrawer,
    particles: Option<PipelineSet>,
    smoke: Option<Smoke>,
    soft_drawer: Option<SoftDrawer>,
    pub(super) lines: Option<Lines>,
    previous: PreviousState,
    /// The prepared draw calls, in order.
    draws: Vec<Draw>,
    /// The bind group of their uniforms.
    group: Option<wgpu::BindGroup>,
}

impl PassRenderer {
    /// One for passes like `def`.
    pub fn new(gpu: &Gpu, def: PassDef) -> Self {
        let stages = wgpu::ShaderStages::VERTEX_FRAGMENT | wgpu::ShaderStages::COMPUTE;
        let uniforms = Bindings::new(gpu, stages, &[Access::UniformAtOffset; 2]);
        let shadow = ShadowMap::new(gpu);
        Self {
            context: RenderContext {
                gpu: gpu.clone(),
                def,
                uniforms: uniforms.layout.clone(),
                shadow: shadow.layout.clone(),
            },
            uniforms,
            views: Uniform::new(gpu),
            calls: Uniform::new(gpu),
            shadow,
            models: Models::default(),
            rigid: RigidDrawer::new(gpu),
            particles: None,
            smoke: None,
            soft_drawer: None,
            lines: None,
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
        self.previous.wanted_lag = if share > 0.0 { share.min(1.0) } else { 0.0 };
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
        let (compute_calls, _) =
            self.collect_calls(world, &Viewpoint::from_matrices(view, projection, focus), size, 0.0, &mut encoder)?;
        self.record_prepasses(&mut encoder, &compute_calls, &[]);
        self.context.gpu.queue().submit([encoder.finish()]);
        self.context.gpu.health()
    }

    /// Draws what was last prepared. It changes the pass's pipeline, its first three bind groups and its buffers.
    pub fn record(&self, pass: &mut wgpu::RenderPass<'_>) {
        pass.set_bind_group(2, &self.shadow.group, &[]);
        self.record_view(pass, 0, |draw| Some(&draw.pipelines.picture));
    }

    /// The same without the liquids.
    pub(super) fn record_all_but_liquids(&self, pass: &mut wgpu::RenderPass<'_>) {
        pass.set_bind_group(2, &self.shadow.group, &[]);
        self.record_view(pass, 0, |draw| {
            (draw.pipelines.queue != RenderQueue::Liquid).then_some(&draw.pipelines.picture)
        });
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

    /// Lists the frame's draw calls. Returns the dispatches that must precede them, and the batches of sprites whose
    /// radius is under `splat_pixels`, which it leaves for the caller to splat.
    pub(super) fn collect_calls(
        &mut self,
        world: &mut World,
        viewpoint: &Viewpoint,
        size: UVec2,
        splat_pixels: f32,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<(Vec<ComputeCall>, Vec<ParticleBatch>)> {
        self.draws.clear();
        world.prepare()?;
        let (context, lag) = (&self.context, self.previous.update_lag(world));
        let views = View::pair(viewpoint, size, &context.def).map(|view| View {
            lag: lag / world.def().step_rate as f32,
            lag_share: lag,
            liquid_radius: 0.5 * world.systems.contacts.layout().needs.liquids.spacing,
            ..view
        });
        self.views.write(&context.gpu, &views);
        let mut draws = Vec::new();
        let mut compute_calls = Vec::new();
        let mut batches = ComputeBatches::default();
        self.rigid.collect_calls(context, &mut self.models, world, &self.previous, &mut draws)?;
        if !world.systems.soft.bodies.is_empty() {
            let soft_drawer = self.soft_drawer.get_or_insert_with(|| SoftDrawer::new(&context.gpu));
            soft_drawer.collect_calls(context, &mut world.systems.soft, &self.previous, &mut draws)?;
        }
        if !world.systems.particles.is_empty() {
            let pipeline_set = self.particles.get_or_insert_with(|| particles::pipeline_set(&context.gpu));
            let radius = splat_pixels * views[0].pixel_angle * views[0].distance;
            batches = particles::collect_calls(
                pipeline_set,
                context,
                &mut self.models,
                &mut world.systems.particles,
                radius,
                &mut draws,
            )?;
        }
        if !batches.smoke.is_empty() {
            let (own, draw) = self.smoke.get_or_insert_with(|| Smoke::new(context)).collect_calls(
                context,
                &batches.smoke,
                encoder,
            )?;
            compute_calls = own;
            draws.push(draw);
        }
        if let Some(lines) = self.lines.as_mut().filter(|lines| !lines.segments.table().is_empty()) {
            lines.collect_calls(context, &mut draws)?;
        }
        self.models.end_frame();
        draws.retain(|draw| context.def.backdrop || draw.pipelines.queue != RenderQueue::Backdrop);
        draws.sort_by_key(|draw| draw.pipelines.queue);
        self.draws = draws;
        Ok((compute_calls, batches.splatted))
    }

    /// Writes the uniforms of all calls, and records the shadow pass and the `early` dispatches. The caller records the
    /// `late` ones after the main pass.
    pub(super) fn record_prepasses(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        early: &[ComputeCall],
        late: &[ComputeCall],
    ) {
        let calls = self
            .draws
            .iter()
            .map(|draw| draw.call)
            .chain(early.iter().chain(late).map(|compute_call| compute_call.call));
        self.calls.write(&self.context.gpu, &calls.collect::<Vec<_>>());
        self.group = Some(self.uniforms.group(&self.context.gpu, 0, &[&self.views.buffer, &self.calls.buffer]));
        self.record_view(&mut begin_pass(encoder, None, Some(&self.shadow.depth)), 1, |draw| {
            draw.pipelines.shadow.as_ref()
        });
        self.dispatch(encoder, early, 0, None);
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
        pass.set_bind_group(2, &self.shadow.group, &[]);
        pass.set_bind_group(3, more, &[]);
        for (number, compute_call) in ((self.draws.len() + before) as u32..).zip(compute_calls) {
            pass.set_bind_group(0, self.group.as_ref(), &[0, number * UNIFORM_STRIDE]);
            compute_call.record(&mut pass);
        }
    }

    /// Binds the camera's view and the shadow map.
    pub(super) fn bind(&self, pass: &mut wgpu::RenderPass<'_>) {
        pass.set_bind_group(0, self.group.as_ref(), &[0, 0]);
        pass.set_bind_group(2, &self.shadow.group, &[]);
    }

    pub(super) fn draws(&self, queue: RenderQueue) -> bool {
        self.draws.iter().any(|draw| draw.pipelines.queue == queue)
    }
}
