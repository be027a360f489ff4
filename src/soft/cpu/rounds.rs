//! The kernels that run over a body's patches, round by round. The twin of `shaders/soft/large.wgsl`.

use glam::{Mat4, Vec3};
use rayon::prelude::*;

use super::contact::{collide_and_move, end_substep_in_contact};
use super::external::{ExternalForces, apply_external, sample_external};
use super::motion::{RigidMotion, begin_step, motion_terms};
use super::patch_batch::solve_patch_batch;
use super::points::{Points, Rows, Sums, load_rest, rows, rows_mut};
use super::spring_law::{SpringWords, with_law};
use super::springs::solve_springs;
use super::support_fit::{SupportFit, apply_support};
use super::{Context, PATCH_BLOCKS, Scratch, TASK_PATCHES};
use crate::collision::NodeContacts;
use crate::gpu::Arena;
use crate::lanes::*;
use crate::soft::patches::PATCH_POINTS;
use crate::soft::records::{FIELDS, Patch, Point, SPRINGS, TETHERED};
use crate::soft::tethers::solve_tethers;

/// What `first_round` applies to each point before it begins its own substep. The two are fused to save a pass over
/// memory.
pub enum Before {
    /// This is the first substep: damp, and shift the origin.
    Step(RigidMotion),
    /// End the previous substep: its support, tethers, collision and position update.
    Substep(Option<SupportFit>),
}

pub struct FirstRound<'a> {
    pub before: &'a Before,
    pub substep: u32,
    pub origin: Vec3,
    pub scratch: &'a Scratch,
}

/// Samples the external forces on the patch that starts at block `first`, and sums its `motion_terms`.
#[inline(always)]
pub fn measure_motion<S: Simd>(
    simd: S,
    context: Context<'_>,
    origin: Vec3,
    all: &[Point],
    first: usize,
    externals: &mut [ExternalForces],
) -> Mat4 {
    let (all, mut sums) = (rows(all), Sums::new(simd));
    for ((block, rows), external_forces) in (first..).zip(&all.as_chunks().0[first..]).zip(externals) {
        let points = Points::load(simd, rows);
        let mut acceleration = V3::zero(simd);
        if context.body.flags & FIELDS != 0 {
            *external_forces = sample_external(context, origin, all, block, &points);
            acceleration = V3::load(simd, &external_forces.acceleration);
        }
        motion_terms(&mut sums, &points, load_rest(simd, context.topology, block).1, acceleration);
    }
    sums.total()
}

/// Ends substep n − 1, applies the external forces of substep n, and solves the springs within the patch. With n =
/// `substeps` it only ends. `points` are those of one patch, or of a batch of eight that starts at `patch`.
/// `words` are theirs, and so are `contacts`, which are empty unless the body is in contact.
#[inline(always)]
pub fn first_round<S: Simd>(
    simd: S,
    context: Context<'_>,
    round: &FirstRound<'_>,
    patch: usize,
    points: &mut [Point],
    contacts: &mut [NodeContacts],
    mut words: SpringWords<'_>,
) {
    let (body, uniforms, points) = (context.body, context.step.uniforms, rows_mut(points));
    let (begins_substep, is_tethered) = (round.substep < uniforms.substeps, body.flags & TETHERED != 0);
    let origin = V3::splat(simd, round.origin);
    let blocks = (patch * PATCH_BLOCKS..).zip(points.as_chunks_mut().0);
    if contacts.is_empty() {
        for (block, rows) in blocks {
            let mut points = Points::load(simd, rows);
            let external_forces = &round.scratch.external_forces[block];
            match round.before {
                Before::Step(motion) => {
                    begin_step(body, motion, &mut points, external_forces.load_burst_velocity(simd, body))
                }
                Before::Substep(support) => {
                    if let Some(support) = support {
                        apply_support(context, support, block, &round.scratch.gradients[block], &mut points);
                    }
                    if is_tethered {
                        solve_tethers(context, block, round.substep - 1, &mut points);
                    }
                    collide_and_move(context, origin, (round.substep - 1) as f32 * uniforms.h, &mut points);
                }
            }
            if begins_substep {
                apply_external(body, external_forces, uniforms.h, &mut points);
            }
            points.store(rows);
        }
    } else {
        vectorized!(
            simd,
            for ((block, rows), contacts) in blocks.zip(contacts) {
                let mut points = Points::load(simd, rows);
                let external_forces = &round.scratch.external_forces[block];
                if let Before::Step(motion) = round.before {
                    begin_step(body, motion, &mut points, external_forces.load_burst_velocity(simd, body));
                }
                end_substep_in_contact(context, origin, round.substep, block, contacts, &mut points);
                if begins_substep {
                    apply_external(body, external_forces, uniforms.h, &mut points);
                }
                // Contacts must see what the tethers do.
                if begins_substep && is_tethered {
                    solve_tethers(context, block, round.substep, &mut points);
                }
                points.store(rows);
            }
        );
    }
    if begins_substep && body.flags & SPRINGS != 0 {
        match points.as_chunks_mut().0.try_into() {
            Ok(eight) => {
                let batch = &context.topology.tables.patch_batches[patch / LANES];
                with_law!(context, law => vectorized!(simd, solve_patch_batch(simd, law, batch, eight, words)))
            }
            Err(_) => solve_springs(simd, context, &context.topology.patches(0)[patch], points, &mut words),
        }
    }
}

/// A body's points, which the patches of one round write from several threads.
struct SharedPoints {
    first: *mut Rows,
    len: usize,
}

// SAFETY: it is used only by `solve_scattered`, whose callers keep the threads to different points.
unsafe impl Sync for SharedPoints {}

/// Solves the springs of a round after the first. Its patches are not contiguous, so they are gathered and scattered.
/// Their words are taken off the front of `words`.
pub fn later_round(context: Context<'_>, round: usize, points: &mut [Point], words: &mut SpringWords<'_>) {
    let (patches, points) = (context.topology.patches(round), rows_mut(points));
    let points = SharedPoints { first: points.as_mut_ptr(), len: points.len() };
    let solve = |patches: &[Patch], words: &mut SpringWords<'_>| {
        let mut tile = [Point::default(); PATCH_POINTS];
        for patch in patches {
            let mut own = words.split_off(|| context.topology.rows_of(patch));
            // SAFETY: the points are borrowed mutably for this whole call, and no two patches of a round share a slot
            // (`patches::rounds` makes them so, and its test checks it). Solving these rounds on one thread instead
            // makes the `cloth` benchmark take 1.17 times as long on two.
            unsafe { solve_scattered(context, patch, &points, rows_mut(&mut tile), &mut own) };
        }
    };
    if patches.len() < 2 * TASK_PATCHES {
        solve(patches, words);
    } else if words.widths.is_empty() {
        patches.par_chunks(TASK_PATCHES).for_each(|patches| solve(patches, &mut SpringWords::default()));
    } else {
        let rows = |patches: &[Patch]| patches.iter().map(|patch| context.topology.rows_of(patch)).sum();
        let shares = Vec::from_iter(patches.chunks(TASK_PATCHES).map(|patches| words.split_off(|| rows(patches))));
        patches.par_chunks(TASK_PATCHES).zip(shares).for_each(|(patches, mut words)| solve(patches, &mut words));
    }
}

/// Gathers a patch into `tile`, solves it, and puts its velocities back.
///
/// # Safety
/// `points` must be alive, and no other thread may touch the patch's slots meanwhile.
unsafe fn solve_scattered(
    context: Context<'_>,
    patch: &Patch,
    points: &SharedPoints,
    tile: &mut [Rows],
    words: &mut SpringWords<'_>,
) {
    let slots: &[u32] = Arena::slice(&context.topology.quads, patch.slots, patch.slot_count);
    for (local, &slot) in tile.iter_mut().zip(slots) {
        assert!((slot as usize) < points.len);
        // SAFETY: the slot is in bounds, and this thread's alone.
        *local = unsafe { *points.first.add(slot as usize) };
    }
    with_simd!(context.step.level, simd => solve_springs(simd, context, patch, tile, words));
    for (local, &slot) in tile.iter().zip(slots) {
        // SAFETY: the same slots as above.
        unsafe { (*points.first.add(slot as usize))[1] = local[1] };
    }
}
