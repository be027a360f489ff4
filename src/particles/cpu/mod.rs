//! Steps the particles on the CPU, a block of eight at a time. Blocks are independent, so threads change no bit.

mod birth;
mod flight;
mod step;

pub use flight::{GRAZE, MOST_ADVANCES, MOST_BOUNCES};
use rayon::prelude::*;

use super::Particles;
use super::layout::Run;
use super::records::Block;
use crate::base::Result;
use crate::gpu::Quad;
use crate::lanes::*;
use crate::points::CpuStep;

/// The blocks in one task: about 10 µs of work.
const TASK_BLOCKS: usize = 512;

impl Particles {
    pub fn step_cpu(&mut self, step: &CpuStep<'_>) -> Result<()> {
        let runs = self.layout.as_ref().map_or(&[][..], |layout| &layout.runs);
        let Some(last) = runs.last() else { return Ok(()) };
        let (tables, pool) = (self.tables.table(), &mut self.pool.host_mut()?[..last.blocks.end]);
        pool.par_chunks_mut(TASK_BLOCKS)
            .enumerate()
            .for_each(|(task, blocks)| step_task(step, tables, runs, task * TASK_BLOCKS, blocks));
        Ok(())
    }
}

/// Steps `blocks`, which start at `first` in the pool and may belong to several emitters.
fn step_task(step: &CpuStep<'_>, tables: &[Quad], runs: &[Run], first: usize, blocks: &mut [Block]) {
    let end = first + blocks.len();
    let runs = &runs[runs.partition_point(|run| run.blocks.end <= first)..];
    for run in runs.iter().take_while(|run| run.blocks.start < end) {
        let start = run.blocks.start.max(first);
        let blocks = &mut blocks[start - first..run.blocks.end.min(end) - first];
        let first_slot = ((start - run.blocks.start) * LANES) as u32;
        with_simd!(step.level, simd => step::step_particles(simd, step, tables, run.emitter, first_slot, blocks));
    }
}
