//! Solves a patch's springs, a colour at a time.
//!
//! The twin of `shaders/soft/springs.wgsl`.

use super::Context;
use super::points::Rows;
use super::spring_law::{SpringLaw, SpringWords, with_law};
use crate::lanes::*;
use crate::soft::patches::PATCH_POINTS;
use crate::soft::records::{Patch, SpringBatch};

/// The springs of a colour share no point, so there are at most half as many as points.
const COLOR_BATCHES: usize = PATCH_POINTS / 2 / LANES;

/// The impulses of a batch of springs, before they are applied.
#[derive(Clone, Copy)]
struct Correction<S: Simd> {
    /// From end b to end a. Each vector holds two springs, `lane` and `lane + 4`.
    deltas: [F<S>; 4],
    /// The impulse over the length (kg/s), so that it multiplies `deltas`.
    impulses: F<S>,
}

/// `words` are the patch's own.
#[inline(always)]
pub fn solve_springs<S: Simd>(
    simd: S,
    context: Context<'_>,
    patch: &Patch,
    points: &mut [Rows],
    words: &mut SpringWords<'_>,
) {
    // A byte cannot index past a full patch, so the first copy of the loop has no bounds checks.
    with_law!(context, law => match <&mut [Rows; PATCH_POINTS]>::try_from(&mut *points) {
        Ok(full) => vectorized!(simd, solve_colors(simd, context, law, patch, full, words)),
        Err(_) => vectorized!(simd, solve_colors(simd, context, law, patch, points, words)),
    })
}

/// A whole colour is measured before any of it is applied, so that the processor overlaps the square roots and
/// divisions.
#[inline(always)]
fn solve_colors<S: Simd, const FLAGS: u32>(
    simd: S,
    context: Context<'_>,
    law: SpringLaw<FLAGS>,
    patch: &Patch,
    points: &mut [Rows],
    words: &mut SpringWords<'_>,
) {
    let zero = F::splat(simd, 0.0);
    let mut corrections = [Correction { deltas: [zero; 4], impulses: zero }; COLOR_BATCHES];
    let (all, mut words) = (context.topology.colors(patch), words.reborrow());
    let mut colors = all.iter();
    while let Some(color) = if context.backward { colors.next_back() } else { colors.next() } {
        let (batches, first_row) =
            (context.topology.batches(color), (color.first_word - all[0].first_word) as usize / LANES);
        for ((row, batch), correction) in (first_row..).zip(batches).zip(&mut corrections) {
            *correction = measure(simd, law, batch, points, &mut words, row);
        }
        // The lanes that pad the last batch get no impulse.
        let last = batches.len() - 1;
        corrections[last].impulses =
            corrections[last].impulses.only(count_from(simd, (last * LANES) as u32).simd_lt(color.count));
        for (batch, correction) in batches.iter().zip(&corrections) {
            for lane in 0..4 {
                let impulse = correction.deltas[lane] * broadcast(correction.impulses, lane);
                apply_to_ends(points, &batch.a, lane, -impulse);
                apply_to_ends(points, &batch.b, lane, impulse);
            }
        }
    }
}

#[inline(always)]
fn measure<S: Simd, const FLAGS: u32>(
    simd: S,
    law: SpringLaw<FLAGS>,
    batch: &SpringBatch,
    points: &[Rows],
    words: &mut SpringWords<'_>,
    row: usize,
) -> Correction<S> {
    // Subtracts the positions and adds the inverse masses in one go.
    let signs = F::load_array(simd, [-1.0, -1.0, -1.0, 1.0, -1.0, -1.0, -1.0, 1.0]);
    let mut deltas = [signs; 4];
    for (lane, delta) in deltas.iter_mut().enumerate() {
        let a = load_ends(simd, points, &batch.a, lane);
        let b = load_ends(simd, points, &batch.b, lane);
        *delta = (a[0] + b[0] * signs) + (a[1] - b[1]) * law.h;
    }
    let [x, y, z, inverse_masses] = transpose(deltas);
    let lengths = [(x * x + y * y + z * z).sqrt(), F::load_array_ref(simd, &batch.length)];
    for delta in &mut deltas {
        *delta = delta.only(signs.simd_lt(0.0));
    }
    Correction { deltas, impulses: law.impulse_per_length(words, row, lengths, inverse_masses) }
}

#[inline(always)]
fn load_ends<S: Simd>(simd: S, points: &[Rows], ends: &[u8; LANES], lane: usize) -> [F<S>; 2] {
    let low = &points[usize::from(ends[lane])];
    let high = &points[usize::from(ends[lane + 4])];
    [join(simd, &low[0], &high[0]), join(simd, &low[1], &high[1])]
}

#[inline(always)]
fn apply_to_ends<S: Simd>(points: &mut [Rows], ends: &[u8; LANES], lane: usize, impulse: F<S>) {
    let [positions, velocities] = load_ends(impulse.token(), points, ends, lane);
    let [low, high] = split(velocities + impulse * broadcast(positions, 3));
    // A padding lane may repeat the low lane's spring with no impulse, so the low lane is stored last.
    points[usize::from(ends[lane + 4])][1] = high;
    points[usize::from(ends[lane])][1] = low;
}
