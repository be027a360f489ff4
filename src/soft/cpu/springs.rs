//! Solves a patch's springs, eight at a time. The twin of `shaders/soft/springs.wgsl`.

use super::Context;
use super::points::Rows;
use crate::gpu::Arena;
use crate::lanes::*;
use crate::soft::patches::PATCH_POINTS;
use crate::soft::records::{Batch, Patch};

#[inline(always)]
pub fn solve_springs<S: Simd>(simd: S, context: Context<'_>, patch: &Patch, points: &mut [Rows]) {
    let batches: &[Batch] = Arena::slice(&context.topology.quads, patch.batches, patch.batch_count);
    let (softness, h) = (context.body.softness, context.step.tick.h);
    // A byte cannot index past a full patch, so the first copy of the loop has no bounds checks.
    match <&mut [Rows; PATCH_POINTS]>::try_from(&mut *points) {
        Ok(full) => vectorized!(simd, solve_batches(simd, batches, softness, h, full)),
        Err(_) => vectorized!(simd, solve_batches(simd, batches, softness, h, points)),
    }
}

#[inline(always)]
fn solve_batches<S: Simd>(simd: S, batches: &[Batch], softness: f32, h: f32, points: &mut [Rows]) {
    let zero = F::splat(simd, 0.0);
    // Subtracts the positions and adds the inverse masses in one go.
    let signs = F::load_array(simd, [-1.0, -1.0, -1.0, 1.0, -1.0, -1.0, -1.0, 1.0]);
    let xyz = signs.simd_lt(0.0);
    for batch in batches {
        // Each vector holds two springs, `lane` and `lane + 4`.
        let (mut a, mut b, mut spans) = ([[zero; 2]; 4], [[zero; 2]; 4], [zero; 4]);
        for lane in 0..4 {
            a[lane] = load_ends(simd, points, &batch.a, lane);
            b[lane] = load_ends(simd, points, &batch.b, lane);
            spans[lane] = (a[lane][0] + b[lane][0] * signs) + (a[lane][1] - b[lane][1]) * h;
        }
        let [x, y, z, inverse_masses] = transpose(spans);
        let length = (x * x + y * y + z * z).sqrt();
        // XPBD, one iteration: the impulse is stretch / (w_a + w_b + compliance / h²) / h, here over the length too.
        let stretch = length - F::load_array_ref(simd, &batch.length);
        let impulses = stretch / ((inverse_masses + softness) * length * h + TINY);
        for lane in 0..4 {
            let impulse = spans[lane] * broadcast(impulses, lane).only(xyz);
            store_velocities(points, &batch.a, lane, a[lane][1] - impulse * broadcast(a[lane][0], 3));
            store_velocities(points, &batch.b, lane, b[lane][1] + impulse * broadcast(b[lane][0], 3));
        }
    }
}

#[inline(always)]
fn load_ends<S: Simd>(simd: S, points: &[Rows], ends: &[u8; LANES], lane: usize) -> [F<S>; 2] {
    let (low, high) = (&points[usize::from(ends[lane])], &points[usize::from(ends[lane + 4])]);
    [join(simd, &low[0], &high[0]), join(simd, &low[1], &high[1])]
}

#[inline(always)]
fn store_velocities<S: Simd>(points: &mut [Rows], ends: &[u8; LANES], lane: usize, velocities: F<S>) {
    [points[usize::from(ends[lane])][1], points[usize::from(ends[lane + 4])][1]] = split(velocities);
}
