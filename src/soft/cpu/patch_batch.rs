//! Solves eight patches that have identical springs, as in a sheet or a rope, with a patch in each SIMD lane.
//!
//! A spring then needs no gather, which is several times as fast as `springs.rs`. The arithmetic and its order are the
//! same.

use super::points::{Points, Rows};
use super::spring_law::{SpringLaw, SpringWords};
use crate::lanes::*;
use crate::soft::patches::PATCH_POINTS;
use crate::soft::spring_tables::PatchBatch;

#[inline(always)]
pub fn solve_patch_batch<S: Simd, const FLAGS: u32>(
    simd: S,
    law: SpringLaw<FLAGS>,
    batch: &PatchBatch,
    patches: &mut [[Rows; PATCH_POINTS]; LANES],
    mut words: SpringWords<'_>,
) {
    let zero = V3::zero(simd);
    let mut tile = [Points { position: zero, inverse_mass: zero.x, velocity: zero }; PATCH_POINTS];
    for (place, points) in tile.iter_mut().enumerate() {
        *points = Points::gather(simd, patches.each_ref().map(|patch| &patch[place]));
    }
    for (row, (&ends, made)) in batch.ends.iter().zip(&batch.lengths).enumerate() {
        let delta = predicted_delta(&tile, ends, law.h);
        let lengths = [delta.length(), F::load_array_ref(simd, made)];
        let scale = law.impulse_per_length(&mut words, row, lengths, inverse_mass(&tile, ends));
        pull_together(&mut tile, ends, delta * scale);
    }
    for (place, Points { velocity, .. }) in tile.iter().enumerate() {
        for (lane, pair) in transpose([velocity.x, velocity.y, velocity.z, zero.x]).into_iter().enumerate() {
            [patches[lane][place][1], patches[lane + 4][place][1]] = split(pair);
        }
    }
}

/// From the second end to the first, where they will be after `h` seconds.
#[inline(always)]
pub fn predicted_delta<S: Simd>(tile: &[Points<S>; PATCH_POINTS], ends: [u8; 2], h: f32) -> V3<S> {
    let (a, b) = (&tile[usize::from(ends[0])], &tile[usize::from(ends[1])]);
    (a.position - b.position) + (a.velocity - b.velocity) * h
}

/// The sum over both ends.
#[inline(always)]
pub fn inverse_mass<S: Simd>(tile: &[Points<S>; PATCH_POINTS], ends: [u8; 2]) -> F<S> {
    tile[usize::from(ends[0])].inverse_mass + tile[usize::from(ends[1])].inverse_mass
}

#[inline(always)]
pub fn pull_together<S: Simd>(tile: &mut [Points<S>; PATCH_POINTS], ends: [u8; 2], impulse: V3<S>) {
    let first = &mut tile[usize::from(ends[0])];
    first.velocity -= impulse * first.inverse_mass;
    let second = &mut tile[usize::from(ends[1])];
    second.velocity += impulse * second.inverse_mass;
}
