//! Sorts grains into a hashed grid (Teschner et al. 2003). The twin of `shaders/contact/grains/grid.wgsl`.

use glam::{IVec3, Vec3};
use rayon::prelude::*;

use super::Motion;
use crate::contact::neighbours::{CELL_RADII, CELL_STRIDES, CROWDED_LOAD, GRAIN_LOAD};
use crate::geometry::Aabb;
use crate::kernel::BufferOffsets;
use crate::lanes::*;

pub const NO_BUCKET: u32 = u32::MAX;

/// How space is cut into cells, and those are given buckets.
#[derive(Clone, Copy, Default)]
pub struct Cells {
    /// m.
    side: f32,
    strides: [u32; 2],
    last_bucket: u32,
}

impl Cells {
    #[inline(always)]
    fn cell_of(&self, position: Vec3) -> IVec3 {
        let scaled = (position / self.side).clamp(Vec3::splat(-1e9), Vec3::splat(1e9));
        let whole = scaled.as_ivec3();
        whole - IVec3::from(scaled.cmplt(whole.as_vec3()))
    }

    #[inline(always)]
    fn moved(&self, bucket: u32, y: i32, z: i32) -> u32 {
        let [y, z] = [(y as u32).wrapping_mul(self.strides[0]), (z as u32).wrapping_mul(self.strides[1])];
        bucket.wrapping_add(y).wrapping_add(z) & self.last_bucket
    }

    #[inline(always)]
    pub fn bucket_of(&self, position: Vec3) -> u32 {
        let cell = self.cell_of(position);
        self.moved(cell.x as u32, cell.y, cell.z)
    }
}

#[derive(Default)]
pub struct Grid {
    pub cells: Cells,
    /// Of each grain.
    buckets: Vec<[u32; LANES]>,
    /// Where each bucket starts in `order`.
    starts: Vec<u32>,
    /// The grains that have a bucket, in the order of those; and then eight more numbers, so that any of them can start a vector.
    order: Vec<u32>,
    /// Theirs, axis by axis.
    positions: [Vec<f32>; 3],
}

impl Grid {
    /// The cells for grains within `bounds`. If there is a bucket for each of those, near cells have near buckets.
    pub fn cells(offsets: &BufferOffsets, bounds: Aabb) -> Cells {
        let counts = (bounds.size().max(Vec3::ZERO) / offsets.cell).ceil() + 3.0;
        let fits = counts.element_product() <= offsets.bucket_count as f32;
        let strides = if fits { [counts.x as u32, (counts.x * counts.y) as u32] } else { CELL_STRIDES };
        Cells { side: offsets.cell, strides, last_bucket: offsets.bucket_count - 1 }
    }

    /// Sorts grains by their `buckets`, and leaves out those that have `NO_BUCKET`.
    pub fn sort(&mut self, cells: Cells, buckets: impl IndexedParallelIterator<Item = [u32; LANES]>) {
        self.cells = cells;
        buckets.collect_into_vec(&mut self.buckets);
        self.counting_sort();
    }

    fn counting_sort(&mut self) {
        let sorted = || (0..).zip(self.buckets.as_flattened()).filter(|(_, bucket)| **bucket != NO_BUCKET);
        self.starts.clear();
        // Bucket b is counted at b + 2 and filled through b + 1, which leaves its start at b.
        self.starts.resize(self.cells.last_bucket as usize + 3, 0);
        sorted().for_each(|(_, &bucket)| self.starts[bucket as usize + 2] += 1);
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        self.order.resize(total as usize + LANES, 0);
        // The padding is read too, and may hold grains that are gone.
        self.order[total as usize..].fill(0);
        for (grain, &bucket) in sorted() {
            let next = &mut self.starts[bucket as usize + 1];
            self.order[*next as usize] = grain;
            *next += 1;
        }
    }

    #[inline(always)]
    pub fn bucket(&self, grain: u32) -> u32 {
        self.buckets.as_flattened()[grain as usize]
    }

    pub fn order(&self) -> &[u32] {
        &self.order[..self.order.len() - LANES]
    }

    /// Takes the grains of crowded buckets out, and gives them.
    pub fn remove_crowded(&mut self, motions: &[Motion]) -> Vec<u32> {
        let load = |&grain: &u32| {
            let size = motions[grain as usize][0][3].abs() * CELL_RADII / self.cells.side;
            (GRAIN_LOAD * size * size * size).clamp(1.0, GRAIN_LOAD) as u64
        };
        let full = self.starts.windows(2).filter(|ends| ends[1] - ends[0] > CROWDED_LOAD / GRAIN_LOAD as u32);
        let full = full.map(|ends| &self.order[ends[0] as usize..ends[1] as usize]);
        let crowded = Vec::from_iter(
            full.filter(|grains| grains.iter().map(load).sum::<u64>() > CROWDED_LOAD.into()).flatten().copied(),
        );
        if !crowded.is_empty() {
            crowded.iter().for_each(|&grain| self.buckets.as_flattened_mut()[grain as usize] = NO_BUCKET);
            self.counting_sort();
        }
        crowded
    }

    /// Copies the sorted grains' positions, for `candidates`.
    pub fn place(&mut self, motions: &[Motion]) {
        self.positions.iter_mut().for_each(|along| along.resize(self.order.len(), 0.0));
        let [x, y, z] = &mut self.positions;
        (x, y, z, &self.order).into_par_iter().with_min_len(4096).for_each(|(x, y, z, &grain)| {
            [*x, *y, *z, _] = motions[grain as usize][0];
        });
    }

    /// Fills the start of `found` with the grains that are within a cell's side of `position`, which is in `bucket`, and gives their
    /// number. There are at least eight more numbers after them.
    #[inline(always)]
    pub fn candidates<S: Simd>(&self, simd: S, bucket: u32, position: Vec3, found: &mut Vec<u32>) -> usize {
        let (Cells { side, last_bucket, .. }, mut count) = (self.cells, 0);
        for row in 0..9 {
            let middle = self.cells.moved(bucket, row % 3 - 1, row / 3 - 1);
            let mut buckets = middle.saturating_sub(1)..(middle + 1).min(last_bucket) + 1;
            // A row at either end of the buckets goes on at the other.
            let mut wrapped = (buckets.len() < 3).then(|| last_bucket - middle..last_bucket - middle + 1);
            loop {
                let (start, end) =
                    (self.starts[buckets.start as usize] as usize, self.starts[buckets.end as usize] as usize);
                if found.len() < count + (end - start) + 2 * LANES {
                    found.resize(2 * (count + (end - start) + LANES), 0);
                }
                for first in (start..end).step_by(LANES) {
                    let [x, y, z] = &self.positions;
                    let apart = V3::new(
                        F::from_slice(simd, &x[first..first + LANES]),
                        F::from_slice(simd, &y[first..first + LANES]),
                        F::from_slice(simd, &z[first..first + LANES]),
                    ) - position;
                    let is_near =
                        apart.dot(apart).simd_le(side * side) & count_from(simd, first as u32).simd_lt(end as u32);
                    let grains = U::from_slice(simd, &self.order[first..first + LANES]);
                    grains.compress(is_near).store_slice(&mut found[count..count + LANES]);
                    count += is_near.to_bitmask().count_ones() as usize;
                }
                let Some(rest) = wrapped.take() else { break };
                buckets = rest;
            }
        }
        count
    }
}
