//! The liquids' kernels of the CPU path. The twins of `shaders/contact/liquid/`.
//!
//! The particles, and the grains among them, are sorted so that each block of eight is a small cluster. A block has one list of all
//! that any of its particles has as a neighbour, and meets those one at a time, with a particle of its own in each lane. So nothing is
//! gathered and nothing scattered, and the lists take about 16 bytes for each particle.

mod density;
mod forces;
mod sort;
mod walls;

use std::ops::Range;

use super::TASK_BLOCKS;
use crate::gpu::Address;
use crate::lanes::*;

const NO_RANK: u32 = u32::MAX;
/// Up to this many, fetching ahead costs more than it saves.
const CACHED_RANKS: usize = 1 << 16;

/// Those of the 32 ranks from `first` on that are a block's neighbours.
#[derive(Clone, Copy)]
struct Window {
    first: u32,
    mask: u32,
}

/// The neighbours of a task's blocks.
#[derive(Clone, Default)]
struct List {
    windows: Vec<Window>,
    /// Where each block's start, and where the last one's end.
    starts: Vec<u32>,
}

impl List {
    /// Asks for what a block a little after this one will read of `all`. In a large liquid that is out of the cache, and far apart.
    #[inline(always)]
    fn prefetch_after<S: Simd>(&self, simd: S, block: usize, all: &[Row]) {
        for window in if all.len() > CACHED_RANKS && block + 3 < self.starts.len() { self.of(block + 2) } else { &[] } {
            for row in (0..(u32::BITS - window.mask.leading_zeros()) as usize + 3).step_by(4) {
                prefetch(simd, all.as_ptr().wrapping_add(window.first as usize + row));
            }
        }
    }

    #[inline(always)]
    fn of(&self, block: usize) -> &[Window] {
        &self.windows[self.starts[block] as usize..self.starts[block + 1] as usize]
    }
}

/// The ranks that a window may have.
const WINDOW: usize = u32::BITS as usize;

impl Window {
    /// The items that its bits stand for, of an array that has `WINDOW` more than there are ranks.
    #[inline(always)]
    fn items<T>(self, all: &[T]) -> &[T; WINDOW] {
        all[self.first as usize..].first_chunk().expect("the array has room for a window")
    }

    #[inline(always)]
    fn bits(self) -> impl Iterator<Item = usize> {
        each_bit(self.mask.into()).map(|bit| bit % WINDOW)
    }
}

/// A particle's *rank* is its place in the order. The last block is filled up with copies of the last.
#[derive(Default)]
pub struct Sorted {
    count: usize,
    /// The place among the grains of each rank, and the rank of each place.
    places: Vec<u32>,
    ranks: Vec<u32>,
    /// Each one's position in kernel radii, and in `w` the share of the density that its volume gives at its centre.
    balls: Vec<Row>,
    /// Each one's velocity, and in `w` its pressure.
    flows: Vec<Row>,
    /// Each one's body, unless all have the same.
    bodies: Vec<Address>,
    /// For each block: its densities, and what the liquid adds to its velocities in this substep.
    densities: Vec<[f32; LANES]>,
    changes: Vec<[[f32; LANES]; 3]>,
    lists: Vec<List>,
    /// By a grain's index: how near it is to a body that it pushes, from 0 to 1. It is empty if there can be none.
    near_bodies: Vec<f32>,
}

impl Sorted {
    fn block_count(&self) -> usize {
        self.count.div_ceil(LANES)
    }

    fn blocks_of(&self, task: usize) -> Range<usize> {
        task * TASK_BLOCKS..self.block_count().min((task + 1) * TASK_BLOCKS)
    }
}
