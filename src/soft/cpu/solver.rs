//! What a support method's CPU kernel is given. The twin of `shaders/soft/support/solver.wgsl`.

use glam::Vec3;

use super::points::{Points, rows, rows_mut};
use super::support_fit::Gradient;
use super::{Context, PATCH_BLOCKS, TASK_PATCHES};
use crate::base::tasks::in_tasks;
use crate::lanes::*;
use crate::soft::records::{Frame, Point};
use crate::soft::support::method::{MethodInstance, MethodView};

/// A vector at each point, usually a force, which may depend on all the points.
pub trait PointFunction: Sync {
    /// The blocks that are worth a task of their own.
    const TASK_BLOCKS: usize = TASK_PATCHES * PATCH_BLOCKS;

    /// Its value at the eight points `own` of `block`. It must be `#[inline(always)]`.
    fn evaluate<S: Simd>(&self, view: &MethodView<'_>, block: usize, own: &Points<S>) -> V3<S>;
}

/// One method on one body, for one substep.
pub struct MethodSolver<'a> {
    pub context: Context<'a>,
    pub method: &'a MethodInstance,
    /// The body's frame.
    pub frame: Frame,
    /// How far into the step the substep begins (s).
    pub time: f32,
    pub points: &'a mut [Point],
    /// The points of a solid's surface.
    pub embedded: &'a mut [Point],
    /// The method's own frames.
    pub frames: &'a mut [Frame],
    /// What `gather` stored, for each block.
    pub forces: &'a mut [Gradient],
    /// Its own to use, within the call.
    pub scratch: &'a mut Vec<Row>,
}

impl MethodSolver<'_> {
    pub fn h(&self) -> f32 {
        self.context.step.uniforms.h
    }

    pub fn view(&self) -> MethodView<'_> {
        let (topology, rotation) = (self.context.topology, self.frame.rotation);
        MethodView { topology, method: self.method, points: self.points, frames: self.frames, rotation, h: self.h() }
    }

    /// Evaluates `force` at every point, and stores it for `apply_impulses`.
    pub fn gather<T: PointFunction>(&mut self, force: &T) {
        let forces = std::mem::take(&mut self.forces);
        let (view, level) = (self.view(), self.context.step.level);
        in_tasks(forces, T::TASK_BLOCKS, &|first, forces| {
            with_simd!(level, simd => for (block, found) in (first..).zip(forces) {
                *found = force.evaluate(&view, block, &view.block(simd, block)).to_arrays();
            });
        });
        self.forces = forces;
    }

    /// The sum of `force` over the points.
    pub fn sum(&self, force: &impl PointFunction) -> Vec3 {
        let view = self.view();
        with_simd!(self.context.step.level, simd => {
            let mut sum = V3::zero(simd);
            for (block, rows) in rows(self.points).as_chunks().0.iter().enumerate() {
                sum += force.evaluate(&view, block, &Points::load(simd, rows));
            }
            sum.total()
        })
    }

    /// Gives each point the impulse (N·s) that is its stored vector times `scale`, axis by axis.
    pub fn apply_impulses(&mut self, scale: Vec3) {
        let (forces, level) = (&*self.forces, self.context.step.level);
        in_tasks(rows_mut(self.points).as_chunks_mut().0, 4 * TASK_PATCHES * PATCH_BLOCKS, &|first, blocks| {
            with_simd!(level, simd => for (rows, force) in blocks.iter_mut().zip(&forces[first..]) {
                let mut points = Points::load(simd, rows);
                points.velocity += V3::load(simd, force) * scale * points.inverse_mass;
                points.store(rows);
            });
        });
    }

    /// Applies `force` (N) for the length of the substep.
    pub fn apply_forces(&mut self, force: &impl PointFunction) {
        self.gather(force);
        self.apply_impulses(Vec3::splat(self.h()));
    }
}
