//! Solves eight patches that have identical springs, as in a sheet or a rope, with a patch in each SIMD lane.
//!
//! A spring then needs no gather, which is several times as fast as `springs.rs`. The arithmetic and its order are the
//! same.

use super::Context;
use super::points::{Points, Rows};
use crate::lanes::*;
use crate::soft::patches::PATCH_POINTS;
use crate::soft::topology::PatchBatch;

#[inline(always)]
pub fn solve_patch_batch<S: Simd>(
    simd: S,
    context: Context<'_>,
    patch_batches: &PatchBatch,
    patches: &mut [[Rows; PATCH_POINTS]; LANES],
) {
    let (scaled_compliance, h) = (context.body.scaled_compliance, context.step.uniforms.h);
    let zero = V3::zero(simd);
    let mut tile = [Points { position: zero, inverse_mass: zero.x, velocity: zero }; PATCH_POINTS];
    for (place, points) in tile.iter_mut().enumerate() {
        *points = Points::gather(simd, patches.each_ref().map(|patch| &patch[place]));
    }
    for (&ends, rest) in patch_batches.ends.iter().zip(&patch_batches.lengths) {
        let delta = predicted_delta(&tile, ends, h);
        let scale =
            impulse_per_length(&tile, ends, [delta.length(), F::load_array_ref(simd, rest)], scaled_compliance, h);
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

/// The XPBD update of `springs.rs`, as the impulse over the `length` (kg/s).
#[inline(always)]
pub fn impulse_per_length<S: Simd>(
    tile: &[Points<S>; PATCH_POINTS],
    ends: [u8; 2],
    [length, rest]: [F<S>; 2],
    scaled_compliance: f32,
    h: f32,
) -> F<S> {
    let inverse_mass = tile[usize::from(ends[0])].inverse_mass + tile[usize::from(ends[1])].inverse_mass;
    (length - rest) / ((inverse_mass + scaled_compliance) * length * h + TINY)
}

#[inline(always)]
pub fn pull_together<S: Simd>(tile: &mut [Points<S>; PATCH_POINTS], ends: [u8; 2], impulse: V3<S>) {
    let first = &mut tile[usize::from(ends[0])];
    first.velocity -= impulse * first.inverse_mass;
    let second = &mut tile[usize::from(ends[1])];
    second.velocity += impulse * second.inverse_mass;
}
