//! A world's state one step ago, for interpolating between steps.

use glam::{Quat, Vec3};
use slotmap::SecondaryMap;

use crate::base::Result;
use crate::gpu::Gpu;
use crate::rigid::{BodyId, BodyState};
use crate::world::World;

#[derive(Default)]
pub struct PreviousState {
    /// The step count and the serial of the soft bodies' layout, when it was copied.
    when: Option<(u64, u64)>,
    poses: SecondaryMap<BodyId, (Vec3, Quat)>,
    /// Copies of the soft bodies' points and frames.
    soft: Vec<wgpu::Buffer>,
    /// The share of a step by which to draw behind.
    pub wanted_lag: f32,
    /// The same, or 0 if the copy is out of date.
    pub lag: f32,
}

impl PreviousState {
    pub fn remember(&mut self, gpu: &Gpu, world: &mut World) -> Result<()> {
        world.prepare()?;
        self.when = Some((world.steps(), world.systems.soft.layout().serial));
        self.poses.clear();
        self.poses.extend(world.bodies.iter().map(|(id, _, state)| (id, (state.position, state.orientation))));
        let soft = &mut world.systems.soft;
        if soft.bodies.is_empty() {
            return Ok(());
        }
        let now = [soft.points.buffer(gpu)?, soft.frames.buffer(gpu)?];
        let mut encoder = gpu.encoder();
        if !self.soft.iter().map(wgpu::Buffer::size).eq(now.iter().map(wgpu::Buffer::size)) {
            let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST;
            self.soft = now.iter().map(|buffer| gpu.buffer("earlier points", buffer.size(), usage)).collect();
        }
        now.iter().zip(&self.soft).for_each(|(now, copy)| encoder.copy_buffer_to_buffer(now, 0, copy, 0, None));
        gpu.queue().submit([encoder.finish()]);
        gpu.health()
    }

    pub fn set_lag(&mut self, share: f32) {
        self.wanted_lag = if share > 0.0 { share.min(1.0) } else { 0.0 };
    }

    /// Returns the share of a step by which `world` is drawn behind: 0, unless the copy is from just before its last
    /// step.
    pub fn update_lag(&mut self, world: &World) -> f32 {
        let fits = self.when == Some((world.steps().wrapping_sub(1), world.systems.soft.layout().serial));
        self.lag = if fits { self.wanted_lag } else { 0.0 };
        self.lag
    }

    /// A body's state, interpolated by the lag.
    pub fn pose(&self, id: BodyId, mut state: BodyState) -> BodyState {
        if let Some(&(position, rotation)) = self.poses.get(id).filter(|_| self.lag > 0.0) {
            state.position = state.position.lerp(position, self.lag);
            state.orientation = state.orientation.slerp(rotation, self.lag);
        }
        state
    }

    /// The earlier points and frames, if they are to be drawn.
    pub fn soft(&self) -> Option<[&wgpu::Buffer; 2]> {
        (self.lag > 0.0).then(|| [&self.soft[0], &self.soft[1]])
    }
}
