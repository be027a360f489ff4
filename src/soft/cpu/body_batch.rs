//! Steps up to eight identical small bodies together, with a body in each SIMD lane.
//!
//! Springs and rings then need no gathers, which is several times as fast as one body at a time. The arithmetic and its
//! order are the same, so a body's result does not depend on whether it was batched.

use glam::{Mat4, Quat, UVec4, Vec4};

use super::contact::collide_and_move;
use super::external::{ExternalForces, apply_external};
use super::motion::begin_step;
use super::patch_batch::{inverse_mass, predicted_delta, pull_together};
use super::points::{Points, Sums, rows, rows_mut};
use super::spring_law::{SpringLaw, SpringWords, with_law};
use super::support_fit::{SupportFit, fit_support, gas_terms, goal_error, matching_terms};
use super::{Context, Task};
use crate::gpu::Arena;
use crate::lanes::*;
use crate::soft::inelastic::has_broken;
use crate::soft::patches::PATCH_POINTS;
use crate::soft::records::{Body, FIELDS, GAS, MATCHING, SMALL, SPRINGS, Span, TETHERED, Words};

/// With fewer bodies, too many lanes are idle for this to pay.
pub const MIN_BODIES: usize = 3;

/// Whether two bodies can share a batch: both are small and untethered, and their substeps read the same constants.
pub(super) fn are_alike(a: &Task<'_>, b: &Task<'_>) -> bool {
    let shared_part = |task: &Task<'_>| Body {
        first_point: 0,
        frame: 0,
        scratch: 0,
        tethers: 0,
        widths: 0,
        lengths: 0,
        forces: UVec4::ZERO,
        ..*task.context.body
    };
    a.context.body.flags & (SMALL | TETHERED) == SMALL
        && bytemuck::bytes_of(&shared_part(a)) == bytemuck::bytes_of(&shared_part(b))
}

/// Transposes a `Vec4` of each body into xyz and w lanes.
#[inline(always)]
fn gather_lanes<S: Simd>(simd: S, each: [Vec4; LANES]) -> (V3<S>, F<S>) {
    gather(simd, each.each_ref().map(AsRef::as_ref))
}

/// A row for each of the bodies' words, with a body in each lane.
#[inline(always)]
fn side_by_side<S: Simd>(simd: S, each: [&[Words]; LANES]) -> Vec<Words> {
    let mut rows = Vec::with_capacity(each[0].len() * LANES);
    for half in 0..2 * each[0].len() {
        let (xyz, w) = gather(simd, each.map(|own| &bytemuck::cast_slice::<Words, Row>(own)[half]));
        rows.extend([xyz.x, xyz.y, xyz.z, w].map(|row| row.to_array()));
    }
    rows
}

fn take_lane(own: &mut [Words], rows: &[Words], lane: usize) {
    own.as_flattened_mut().iter_mut().zip(rows).for_each(|(word, row)| *word = row[lane]);
}

#[inline(always)]
pub(super) fn step_body_batch<S: Simd>(simd: S, tasks: &mut [Task<'_>]) {
    for task in &mut *tasks {
        let (motion, body) = (task.begin(), task.context.body);
        for (rows, external_forces) in
            rows_mut(task.points).as_chunks_mut().0.iter_mut().zip(&task.scratch.external_forces)
        {
            let mut points = Points::load(simd, rows);
            begin_step(body, &motion, &mut points, external_forces.load_burst_velocity(simd, body));
            points.store(rows);
        }
    }
    // Idle lanes repeat the last body.
    let each: [&Task<'_>; LANES] = std::array::from_fn(|lane| &tasks[lane.min(tasks.len() - 1)]);
    let (mut context, zero) = (each[0].context, V3::zero(simd));
    let body = context.body;
    let uniforms = context.step.uniforms;
    let count = context.topology.node_count;
    let origin = gather_lanes(simd, each.map(|task| task.frame.origin.extend(0.0))).0;
    let mut rotations = each.map(|task| task.frame.rotation);
    let mut tile = [Points { position: zero, inverse_mass: zero.x, velocity: zero }; PATCH_POINTS];
    for (slot, points) in tile[..count].iter_mut().enumerate() {
        *points = Points::gather(simd, each.map(|task| &rows(task.points)[slot]));
    }
    let external_of = |slot: usize| {
        ExternalForces::from_lanes(each.map(|task| &task.scratch.external_forces[slot / LANES]), slot % LANES)
    };
    let externals = (0..count).take_while(|_| body.flags & FIELDS != 0).map(external_of).collect::<Vec<_>>();
    let mut widths = side_by_side(simd, each.map(|task| &*task.springs.widths));
    let mut lengths = side_by_side(simd, each.map(|task| &*task.springs.lengths));
    let none = ExternalForces::default();
    let (mut predictions, mut gradients) = ([zero; PATCH_POINTS], [zero; PATCH_POINTS]);

    for substep in 0..uniforms.substeps {
        context.backward = context.is_backward(substep);
        for (slot, points) in tile[..count].iter_mut().enumerate() {
            apply_external(body, externals.get(slot).unwrap_or(&none), uniforms.h, points);
        }
        if body.flags & SPRINGS != 0 {
            let words = SpringWords { widths: &mut widths, lengths: &mut lengths };
            with_law!(context, law => vectorized!(simd, solve_springs(simd, context, law, &mut tile, words)));
        }
        if body.flags & (GAS | MATCHING) != 0 {
            let sums = vectorized!(
                simd,
                measure_support(context, rotations, &tile[..count], &mut predictions, &mut gradients)
            );
            let supports: [SupportFit; LANES] =
                std::array::from_fn(|lane| fit_support(body, rotations[lane], sums[lane], uniforms.h));
            vectorized!(simd, apply_supports(simd, context, &supports, &gradients, &mut tile[..count]));
            rotations = supports.map(|support| support.rotation_after());
        }
        for points in &mut tile[..count] {
            collide_and_move(context, origin, substep as f32 * uniforms.h, points);
        }
    }

    let any_is_broken = has_broken(widths.as_flattened());
    for (lane, task) in tasks.iter_mut().enumerate() {
        if any_is_broken {
            take_lane(task.springs.widths, &widths, lane);
        }
        take_lane(task.springs.lengths, &lengths, lane);
        task.frame.rotation = rotations[lane];
        for (point, all) in task.points.iter_mut().zip(&tile[..count]) {
            point.position = all.position.lane(lane);
            point.velocity = all.velocity.lane(lane);
        }
    }
}

#[inline(always)]
fn solve_springs<S: Simd, const FLAGS: u32>(
    simd: S,
    context: Context<'_>,
    law: SpringLaw<FLAGS>,
    tile: &mut [Points<S>; PATCH_POINTS],
    mut words: SpringWords<'_>,
) {
    let (topology, h) = (context.topology, law.h);
    let (mut deltas, mut scales) = ([V3::zero(simd); LANES], [F::splat(simd, 0.0); LANES]);
    let mut colors = topology.colors(&topology.patches(0)[0]).iter();
    while let Some(color) = if context.backward { colors.next_back() } else { colors.next() } {
        for (number, batch) in topology.batches(color).iter().enumerate() {
            let count = (color.count as usize - number * LANES).min(LANES);
            // The springs of a colour share no point. Taking them through each phase together overlaps the square roots and divisions.
            for place in 0..count {
                deltas[place] = predicted_delta(tile, [batch.a[place], batch.b[place]], h);
                scales[place] = deltas[place].length();
            }
            for (place, scale) in scales[..count].iter_mut().enumerate() {
                let lengths = [*scale, F::splat(simd, batch.length[place])];
                let row = color.first_word as usize + number * LANES + place;
                *scale = law.impulse_per_length(
                    &mut words,
                    row,
                    lengths,
                    inverse_mass(tile, [batch.a[place], batch.b[place]]),
                );
            }
            for place in 0..count {
                pull_together(tile, [batch.a[place], batch.b[place]], deltas[place] * scales[place]);
            }
        }
    }
}

/// Each body's sums, added in the order of `support_fit::measure_support`: first over the slots that share a lane
/// there.
#[inline(always)]
fn measure_support<S: Simd>(
    context: Context<'_>,
    rotations: [Quat; LANES],
    tile: &[Points<S>],
    predictions: &mut [V3<S>; PATCH_POINTS],
    gradients: &mut [V3<S>; PATCH_POINTS],
) -> [Mat4; LANES] {
    let simd = predictions[0].simd();
    let topology = context.topology;
    let flags = context.body.flags;
    let h = context.step.uniforms.h;
    let mut sums = [Sums::new(simd); LANES];
    let (axis, w) = gather_lanes(simd, rotations.map(Vec4::from));
    if flags & MATCHING != 0 {
        for (slot, (points, rest)) in tile.iter().zip(topology.rest()).enumerate() {
            let goal = V3::splat(simd, rest.truncate());
            matching_terms(
                &mut sums[slot % LANES],
                points,
                goal + goal.displacement(axis, w),
                F::splat(simd, rest.w),
                h,
            );
        }
    }
    if flags & GAS != 0 {
        for (predicted, points) in predictions.iter_mut().zip(tile) {
            *predicted = points.predicted(h);
        }
        for (block, points) in tile.chunks(LANES).enumerate() {
            let ring: &Span = Arena::get(&topology.quads, topology.rings + block as u32);
            let ring: &[[u32; LANES]] = Arena::slice(&topology.quads, ring.address, ring.count);
            let Some((first, others)) = ring.split_first() else { continue };
            for (place, points) in (0..LANES).zip(points) {
                let center = predictions[block * LANES + place];
                let mut sum = V3::zero(simd);
                let mut last = predictions[first[place] as usize % PATCH_POINTS] - center;
                for slots in others {
                    let spoke = predictions[slots[place] as usize % PATCH_POINTS] - center;
                    sum += last.cross(spoke);
                    last = spoke;
                }
                gradients[block * LANES + place] = sum * (1.0 / 6.0);
                gas_terms(&mut sums[place], center, sum * (1.0 / 6.0), points.inverse_mass);
            }
        }
    }
    Sums::total_across(&sums)
}

#[inline(always)]
fn apply_supports<S: Simd>(
    simd: S,
    context: Context<'_>,
    supports: &[SupportFit; LANES],
    gradients: &[V3<S>],
    tile: &mut [Points<S>],
) {
    let (body, h) = (context.body, context.step.uniforms.h);
    let rotation = gather_lanes(simd, supports.map(|support| support.rotation.into()));
    let delta_rotation = gather_lanes(simd, supports.map(|support| support.delta_rotation.into()));
    let (mean_error, gas_impulse) =
        gather_lanes(simd, supports.map(|support| support.mean_error.extend(support.gas_impulse)));
    for ((points, rest), &gradient) in tile.iter_mut().zip(context.topology.rest()).zip(gradients) {
        let mut velocity = points.velocity;
        if body.flags & MATCHING != 0 {
            let rest = V3::splat(simd, rest.truncate());
            let goal = rest + rest.displacement(rotation.0, rotation.1);
            velocity += (goal.displacement(delta_rotation.0, delta_rotation.1)
                - (goal_error(points, goal, h) - mean_error))
                * (body.matching / h);
        }
        if body.flags & GAS != 0 {
            velocity += gradient * (points.inverse_mass * gas_impulse);
        }
        points.set_velocity(velocity);
    }
}
