//! The recent positions of particles that have a trail.
//!
//! An emitter keeps a ring of rows, each with a point for every slot. Row n mod `rows` has the positions after n · `stride` steps. A
//! particle that is born writes its birthplace into the latest row, so its trail starts there. `shaders/particles/trails.wgsl` is the twin.

use std::ops::Range;

use glam::Vec3;
use rayon::prelude::*;

use super::records::{Block, LOOK_OFFSET, Look};
use super::{EmitterDef, EmitterId, Particles};
use crate::base::{Result, check, limits};
use crate::collision::lane_of;
use crate::gpu::{Arena, Quad};
use crate::kernel::StepUniforms;
use crate::lanes::LANES;

/// The most rows that a trail spans.
const SEGMENTS: f64 = 16.0;
/// The fewest blocks that are worth a task.
const TASK_BLOCKS: usize = 2048;

/// An emitter's part of the points. It has no rows if there is no trail.
#[derive(Clone, Default)]
pub struct Trail {
    pub points: Range<usize>,
    pub rows: u32,
    /// The steps from one row to the next.
    pub stride: u32,
}

/// Writes into `row` what `point` gives for each slot, if anything.
fn write_row(row: &mut [Quad], blocks: &[Block], point: impl Fn(&Block, usize) -> Option<Vec3> + Sync) {
    row.par_chunks_mut(LANES).zip(blocks).with_min_len(TASK_BLOCKS).for_each(|(points, block)| {
        for (lane, own) in points.iter_mut().enumerate().filter(|(lane, _)| block.traits[*lane] != 0) {
            *own = point(block, lane).map_or(*own, |point| point.extend(0.0));
        }
    });
}

impl Particles {
    pub(super) fn allocate_trail(&mut self, def: &EmitterDef, step_rate: f64) -> Result<Trail> {
        let Some(seconds) = def.trail else { return Ok(Trail::default()) };
        let steps = f64::from(seconds) * step_rate;
        let stride = (steps / SEGMENTS).ceil().max(1.0);
        let rows = (steps / stride).ceil() as u32 + 2;
        let points = self.trail_ranges.allocate(rows as usize * def.count as usize);
        let (all, most) = (points.end as u64, limits::TRAIL_POINTS);
        let problem =
            format_args!("keeps {rows} points of each particle, which makes {all} in the world; the most is {most}");
        let zeroed = check::that(all <= most, "trail", problem).map_err(Into::into);
        zeroed
            .and_then(|()| self.trails.zero(points.clone()))
            .inspect_err(|_| self.trail_ranges.free(points.clone()))?;
        Ok(Trail { points, rows, stride: stride as u32 })
    }

    pub fn record_trails(&mut self, uniforms: &StepUniforms) -> Result<()> {
        let Some(layout) = &self.layout else { return Ok(()) };
        let (pool, all) = (self.pool.host()?, self.trails.host_mut()?);
        for run in layout.runs.iter().filter(|run| run.has_trail) {
            let look: &Look = Arena::get(self.tables.table(), run.emitter + LOOK_OFFSET);
            let (blocks, slots) = (&pool[run.blocks.clone()], self.emitters[run.id].def.count as usize);
            let row_at = |steps: u32| {
                let first = look.trail_points as usize + (steps / look.trail_stride % look.trail_rows) as usize * slots;
                first..first + slots
            };
            write_row(&mut all[row_at(uniforms.step)], blocks, |block, lane| {
                let age = block.age[lane];
                (age <= uniforms.dt).then(|| lane_of(&block.position, lane) - lane_of(&block.velocity, lane) * age)
            });
            let done = uniforms.step.wrapping_add(1);
            if uniforms.dt > 0.0 && done.is_multiple_of(look.trail_stride) {
                write_row(&mut all[row_at(done)], blocks, |block, lane| Some(lane_of(&block.position, lane)));
            }
        }
        Ok(())
    }

    /// Has an emitter's trails start from where its particles are.
    pub fn restart_trail(&mut self, id: EmitterId) -> Result<()> {
        let state = &self.emitters[id];
        let blocks = &self.pool.host()?[state.blocks.clone()];
        for row in self.trails.overwrite(state.trail.points.clone()).chunks_mut(state.def.count as usize) {
            write_row(row, blocks, |block, lane| Some(lane_of(&block.position, lane)));
        }
        Ok(())
    }
}
