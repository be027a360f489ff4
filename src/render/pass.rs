//! Draws a world into a render pass that someone else has begun.

use glam::{Mat4, UVec2, Vec3};

use super::crowd::{Chore, Crowd};
use super::lines::Lines;
use super::model::Models;
use super::painter::{Draw, Layer, Painter, Studio};
use super::particles::{self, Crowds};
use super::past::Past;
use super::smoke::Smoke;
use super::soft::Skins;
use super::solids::Solids;
use super::targets::{DEPTH_FORMAT, LIGHT_FORMAT, ShadowMap, begin_pass};
use super::view::{Call, View, Viewpoint};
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
            color: LIGHT_FORMAT,
            depth: DEPTH_FORMAT,
            samples: 1,
            reversed_depth: false,
            backdrop: false,
            _growth: Growth,
        }
    }
}

/// Draws worlds, lit and with their own shadows, into a program's own render pass with its own camera.
/// It does not splat; [`Renderer`](super::Renderer) does.
pub struct PassRenderer {
    pub(super) studio: Studio,
    uniforms: Bindings,
    views: Uniform<View>,
    calls: Uniform<Call>,
    shadow: ShadowMap,
    models: Models,
    solids: Solids,
    particles: Option<Painter>,
    smoke: Option<Smoke>,
    skins: Option<Skins>,
    pub(super) lines: Option<Lines>,
    past: Past,
    /// What is prepared: the calls in order, and the group of their uniforms.
    draws: Vec<Draw>,
    group: Option<wgpu::BindGroup>,
}

impl PassRenderer {
    /// One for passes like `def`.
    pub fn new(gpu: &Gpu, def: PassDef) -> Self {
        let stages = wgpu::ShaderStages::VERTEX_FRAGMENT | wgpu::ShaderStages::COMPUTE;
        let (uniforms, shadow) = (Bindings::new(gpu, stages, &[Access::UniformAtOffset; 2]), ShadowMap::new(gpu));
        Self {
            studio: Studio { gpu: gpu.clone(), def, uniforms: uniforms.layout.clone(), shadow: shadow.layout.clone() },
            uniforms,
            views: Uniform::new(gpu),
            calls: Uniform::new(gpu),
            shadow,
            models: Models::default(),
            solids: Solids::new(gpu),
            particles: None,
            smoke: None,
            skins: None,
            lines: None,
            past: Past::default(),
            draws: Vec::new(),
            group: None,
        }
    }

    /// Notes where things are, on the device. Call it just before the last step of a frame that is to be drawn with a lag.
    pub fn remember(&mut self, world: &mut World) -> Result<()> {
        self.past.remember(&self.studio.gpu, world)
    }

    /// Has worlds drawn this share of a step, from 0 to 1, of the way back to what was [remembered](Self::remember).
    pub fn set_lag(&mut self, share: f32) {
        self.past.wanted_lag = if share > 0.0 { share.min(1.0) } else { 0.0 };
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
        let mut encoder = self.studio.gpu.encoder();
        let (chores, _) =
            self.plan(world, &Viewpoint::from_matrices(view, projection, focus), size, 0.0, &mut encoder)?;
        self.lead_in(&mut encoder, &chores, &[]);
        self.studio.gpu.queue().submit([encoder.finish()]);
        self.studio.gpu.health()
    }

    /// Draws what was last prepared. It changes the pass's pipeline, its first three bind groups and its buffers.
    pub fn record(&self, pass: &mut wgpu::RenderPass<'_>) {
        pass.set_bind_group(2, &self.shadow.group, &[]);
        self.record_view(pass, 0, |draw| Some(&draw.pipelines.picture));
    }

    fn record_view(
        &self,
        pass: &mut wgpu::RenderPass<'_>,
        view: u32,
        pipeline: fn(&Draw) -> Option<&wgpu::RenderPipeline>,
    ) {
        for (number, draw) in (0..).zip(&self.draws) {
            let Some(pipeline) = pipeline(draw) else { continue };
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, self.group.as_ref(), &[view * UNIFORM_STRIDE, number * UNIFORM_STRIDE]);
            draw.record(pass);
        }
    }

    /// Lists the frame's draw calls. Gives the dispatches that must come before them, and the sprites of under `splat_pixels`
    /// in radius, which it leaves out.
    pub(super) fn plan(
        &mut self,
        world: &mut World,
        viewpoint: &Viewpoint,
        size: UVec2,
        splat_pixels: f32,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<(Vec<Chore>, Vec<Crowd>)> {
        self.draws.clear();
        world.prepare()?;
        let (studio, lag) = (&self.studio, self.past.settle(world));
        let views = View::pair(viewpoint, size, &studio.def).map(|view| View {
            lag: lag / world.def().step_rate as f32,
            lag_share: lag,
            ..view
        });
        self.views.write(&studio.gpu, &views);
        let (mut draws, mut chores, mut crowds) = (Vec::new(), Vec::new(), Crowds::default());
        self.solids.plan(studio, &mut self.models, world, &self.past, &mut draws)?;
        if !world.systems.soft.bodies.is_empty() {
            let skins = self.skins.get_or_insert_with(|| Skins::new(&studio.gpu));
            skins.plan(studio, &mut world.systems.soft, &self.past, &mut draws)?;
        }
        if !world.systems.particles.is_empty() {
            let painter = self.particles.get_or_insert_with(|| particles::painter(&studio.gpu));
            let radius = splat_pixels * views[0].pixel_angle * views[0].distance;
            crowds =
                particles::plan(painter, studio, &mut self.models, &mut world.systems.particles, radius, &mut draws)?;
        }
        if !crowds.smoke.is_empty() {
            let (own, draw) =
                self.smoke.get_or_insert_with(|| Smoke::new(studio)).plan(studio, &crowds.smoke, encoder)?;
            chores = own;
            draws.push(draw);
        }
        if let Some(lines) = self.lines.as_mut().filter(|lines| !lines.strokes.table().is_empty()) {
            lines.plan(studio, &mut draws)?;
        }
        self.models.end_frame();
        draws.retain(|draw| studio.def.backdrop || draw.pipelines.layer != Layer::Backdrop);
        draws.sort_by_key(|draw| draw.pipelines.layer);
        self.draws = draws;
        Ok((chores, crowds.splatted))
    }

    /// Records the shadow map and the `early` dispatches. The `late` ones get their uniforms after those.
    pub(super) fn lead_in(&mut self, encoder: &mut wgpu::CommandEncoder, early: &[Chore], late: &[Chore]) {
        let calls = self.draws.iter().map(|draw| draw.call).chain(early.iter().chain(late).map(|chore| chore.call));
        self.calls.write(&self.studio.gpu, &calls.collect::<Vec<_>>());
        self.group = Some(self.uniforms.group(&self.studio.gpu, 0, &[&self.views.buffer, &self.calls.buffer]));
        self.record_view(&mut begin_pass(encoder, None, Some(&self.shadow.depth)), 1, |draw| {
            draw.pipelines.shadow.as_ref()
        });
        self.dispatch(encoder, early, 0, None);
    }

    /// `before` is the number of the frame's dispatches that precede these.
    pub(super) fn dispatch(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        chores: &[Chore],
        before: usize,
        more: Option<&wgpu::BindGroup>,
    ) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_bind_group(2, &self.shadow.group, &[]);
        pass.set_bind_group(3, more, &[]);
        for (number, chore) in ((self.draws.len() + before) as u32..).zip(chores) {
            pass.set_bind_group(0, self.group.as_ref(), &[0, number * UNIFORM_STRIDE]);
            chore.record(&mut pass);
        }
    }

    /// Binds the camera's view and the shadow map.
    pub(super) fn bind(&self, pass: &mut wgpu::RenderPass<'_>) {
        pass.set_bind_group(0, self.group.as_ref(), &[0, 0]);
        pass.set_bind_group(2, &self.shadow.group, &[]);
    }

    pub(super) fn glows(&self) -> bool {
        self.draws.iter().any(|draw| draw.pipelines.layer == Layer::Glow)
    }
}
