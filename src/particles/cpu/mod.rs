//! Steps the particles on the CPU, a block of eight at a time. Blocks are independent, so threads change no bit.

mod birth;
mod family;
mod grains;
mod step;
mod trajectory;

use rayon::prelude::*;
pub use trajectory::{
    GRAZE, LARGEST_TURN, MAX_ADVANCES, MAX_BOUNCES, MAX_FOLLOWED_TURN, MAX_TURNS, MIN_SLACK, RESTING_SAMPLE_TIME,
    SERIES_TERMS,
};

use self::step::{Destination, step_particles};
use super::Particles;
use super::layout::Run;
use super::records::Block;
use crate::base::Result;
use crate::base::tasks::in_tasks;
use crate::collision::{Grain, SoftMeshes};
use crate::gpu::{Arena, Quad};
use crate::kernel::CpuStep;
use crate::lanes::*;

/// The blocks in one task: about 10 µs of work.
const TASK_BLOCKS: usize = 512;

impl Particles {
    /// Begins the step of the particles that take substeps, and makes them `grains`.
    pub fn release_grains(&mut self, step: &CpuStep<'_>, grains: &mut Vec<Grain>) -> Result<()> {
        let Some(layout) = self.layout.as_ref().filter(|layout| layout.grain_count > 0) else { return Ok(()) };
        let (tables, pool) = (self.tables.table(), self.pool.host_mut()?);
        crate::base::memory::reserve(grains, layout.grain_count.saturating_sub(grains.len()))?;
        grains.resize(layout.grain_count, Grain::default());
        for (run, own) in layout.runs.iter().filter_map(|run| Some((run, run.grains.clone()?))) {
            let tasks = pool[run.blocks.clone()]
                .par_chunks_mut(TASK_BLOCKS)
                .zip(grains[own].par_chunks_mut(TASK_BLOCKS * LANES));
            tasks.enumerate().for_each(|(task, (blocks, grains))| {
                let first = (task * TASK_BLOCKS * LANES) as u32;
                let destination = Destination::Grains(grains.as_chunks_mut().0);
                step_run(step, tables, run, first, blocks, destination);
            });
        }
        Ok(())
    }

    /// Takes back the `grains`, and steps all the other particles.
    pub fn step_particles(&mut self, step: &CpuStep<'_>, grains: &[Grain], soft_meshes: &SoftMeshes) -> Result<()> {
        let runs = self.layout.as_ref().map_or(&[][..], |layout| &layout.runs);
        let Some(last) = runs.last() else { return Ok(()) };
        let tables = self.tables.table();
        let pool = &mut self.pool.host_mut()?[..last.blocks.end];
        in_tasks(pool, TASK_BLOCKS, &|first, blocks| {
            let end = first + blocks.len();
            let runs = &runs[runs.partition_point(|run| run.blocks.end <= first)..];
            for run in runs.iter().take_while(|run| run.blocks.start < end).filter(|run| !run.is_relative) {
                let start = run.blocks.start.max(first);
                let blocks = &mut blocks[start - first..run.blocks.end.min(end) - first];
                let first_slot = (start - run.blocks.start) * LANES;
                match &run.grains {
                    None => {
                        step_run(step, tables, run, first_slot as u32, blocks, Destination::Trajectory(soft_meshes))
                    }
                    Some(own) => {
                        grains[own.start + first_slot..].as_chunks().0.iter().zip(blocks).for_each(|(grains, block)| {
                            grains::collect_grains(Arena::get(tables, run.emitter), grains, block)
                        })
                    }
                }
            }
        });
        Ok(())
    }
}

fn step_run(
    step: &CpuStep<'_>,
    tables: &[Quad],
    run: &Run,
    first_slot: u32,
    blocks: &mut [Block],
    destination: Destination<'_>,
) {
    with_simd!(step.level, simd => step_particles(simd, step, tables, run.emitter, first_slot, blocks, destination));
}
