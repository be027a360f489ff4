//! A substep of a surface's hinges, one to a lane. The twin of `shaders/soft/bending/hinges.wgsl`.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use rayon::prelude::*;

use super::{Hinges, MAX_BEND, MAX_STIFFENING, RELAXATION, SCRATCH_ROWS, batches};
use crate::lanes::*;
use crate::soft::cpu::points::{Rows, neighbours, rows};
use crate::soft::cpu::solver::MethodSolver;
use crate::soft::records::Words;
use crate::soft::support::explicit::{gather_impulses, stable_limit};

/// The batches in a task: about 10 µs of work.
const TASK_BATCHES: usize = 192;

/// A batch's scratch. It holds the angles' gradients, axis by axis, and then the corners' impulses, a row for each.
type Corners = [Words; 16];

/// The angle of a vector, within 10⁻⁵ rad, by a polynomial for the arctangent from 0 to 1.
#[inline(always)]
fn angle_of<S: Simd>(x: F<S>, y: F<S>) -> F<S> {
    let (across, along) = (y.abs(), x.abs());
    let ratio = across.at_most(along) / (across.at_least(along) + TINY);
    let square = ratio * ratio;
    let angle = ratio
        * ((((square * 0.020_835_1 - 0.085_133) * square + 0.180_141) * square - 0.330_299_5) * square + 0.999_866);
    let angle = across.simd_gt(along).select(FRAC_PI_2 - angle, angle);
    let angle = x.simd_lt(0.0).select(PI - angle, angle);
    y.simd_lt(0.0).select(-angle, angle)
}

#[inline(always)]
fn measure_hinges<S: Simd>(
    simd: S,
    (points, lookahead): (&[Rows], f32),
    hinges: &Hinges,
    [rest_angles, tilts]: &[Words; 2],
    gradients: &mut Corners,
    leans: &mut [Words; 2],
) {
    let start = neighbours(simd, points, &hinges.corners[0], lookahead);
    let edge = neighbours(simd, points, &hinges.corners[1], lookahead) - start;
    let near_arm = neighbours(simd, points, &hinges.corners[2], lookahead) - start;
    let far_arm = neighbours(simd, points, &hinges.corners[3], lookahead) - start;
    let (near_normal, far_normal) = (edge.cross(near_arm), far_arm.cross(edge));
    let (length, leverage) = (edge.length(), F::load_array_ref(simd, &hinges.leverages));
    let angle = angle_of(near_normal.dot(far_normal) * length, near_normal.cross(far_normal).dot(edge));
    let bend = angle - F::load_array_ref(simd, rest_angles);
    let bend = bend.simd_gt(PI).select(bend - TAU, bend.simd_lt(-PI).select(bend + TAU, bend));
    let (half, tilt) = (bend.only(leverage.simd_gt(0.0)) * 0.5, F::load_array_ref(simd, tilts));
    *leans = [(half + tilt).to_array(), (half - tilt).to_array()];

    let near = near_normal * (-length / (near_normal.dot(near_normal) + TINY));
    let far = far_normal * (-length / (far_normal.dot(far_normal) + TINY));
    let per_square = 1.0 / (length * length + TINY);
    let end = -(near * (near_arm.dot(edge) * per_square) + far * (far_arm.dot(edge) * per_square));
    let others = end + near + far;
    let square = others.dot(others) + end.dot(end) + near.dot(near) + far.dot(far);
    let share = (leverage * MAX_STIFFENING / (square + TINY)).at_most(1.0);
    for (gradient, rows) in [end * share, near * share, far * share].into_iter().zip(gradients.as_chunks_mut().0) {
        *rows = gradient.to_arrays();
    }
}

/// `limit` is the most that ω² may be (1/s²).
#[inline(always)]
fn balance_hinges<S: Simd>(
    simd: S,
    [bending, plastic_moment, limit, h]: [f32; 4],
    hinges: &Hinges,
    (own_leans, leans): (&[Words; 2], &[f32]),
    [rest_angles, tilts]: &mut [Words; 2],
    corners: &mut Corners,
) {
    let zero = F::splat(simd, 0.0);
    let (mut moments, mut stiffness, mut stable_stiffness) = ([zero; 2], zero + TINY, zero);
    for ((moment, wing), own) in moments.iter_mut().zip(&hinges.wings).zip(own_leans) {
        let stable = F::load_array_ref(simd, &wing.limits) * limit;
        let acting = stable.at_most(bending);
        let coupling = F::load_array_ref(simd, &wing.couplings[0]);
        *moment = coupling * F::load_array_ref(simd, own);
        for (others, couplings) in wing.others.iter().zip(&wing.couplings[1..]) {
            *moment +=
                F::load_array_ref(simd, couplings) * F::load_array(simd, others.map(|other| leans[other as usize]));
        }
        *moment *= acting;
        stiffness += coupling * acting;
        stable_stiffness += coupling * stable;
    }
    let give = RELAXATION / stiffness;
    *tilts = (F::load_array_ref(simd, tilts) - (moments[0] - moments[1]) * give).to_array();
    let (moment, most) = ((moments[0] + moments[1]) * 0.5, F::load_array_ref(simd, &hinges.lengths) * plastic_moment);
    let borne = moment.at_most(most).at_least(-most);
    let rest_angle = F::load_array_ref(simd, rest_angles) + (moment - borne) * give * 4.0;
    *rest_angles = rest_angle.at_most(PI).at_least(-PI).to_array();

    let gradients = corners.as_chunks().0;
    let most = stable_stiffness * (MAX_BEND / 4.0);
    let impulse = borne.at_most(most).at_least(-most) * -h;
    let end = V3::load(simd, &gradients[0]) * impulse;
    let near = V3::load(simd, &gradients[1]) * impulse;
    let far = V3::load(simd, &gradients[2]) * impulse;
    let rows: &mut [[Row; LANES]; 4] = bytemuck::cast_mut(corners);
    for (impulse, rows) in [-(end + near + far), end, near, far].into_iter().zip(rows) {
        *rows = scatter(impulse, zero);
    }
}

pub fn solve(solver: &mut MethodSolver<'_>) {
    let (batches, level, h) = (batches(solver.method), solver.context.step.level, solver.h());
    let mut scratch = std::mem::take(solver.scratch);
    scratch.resize(scratch.len().max(SCRATCH_ROWS * batches.len()), Row::default());
    let (corners, leans) = scratch.split_at_mut(4 * LANES * batches.len());
    let corners: &mut [Corners] = bytemuck::cast_slice_mut(corners);
    let leans: &mut [[Words; 2]] = bytemuck::cast_slice_mut(&mut leans[..4 * batches.len()]);
    let words: &mut [[Words; 2]] = bytemuck::cast_slice_mut(solver.frames);
    let (lookahead, params) = (solver.context.body.lookahead, solver.method.params);
    let is_shared = batches.len() >= 2 * TASK_BATCHES;

    let (points, seen) = ((rows(solver.points), lookahead * h), &*words);
    let measure = |(task, (corners, leans)): (usize, (&mut [Corners], &mut [[Words; 2]]))| {
        let own = batches[task * TASK_BATCHES..].iter().zip(&seen[task * TASK_BATCHES..]);
        with_simd!(level, simd => for (((hinges, words), corners), leans) in own.zip(corners).zip(leans) {
            measure_hinges(simd, points, hinges, words, corners, leans);
        });
    };
    match is_shared {
        true => {
            corners.par_chunks_mut(TASK_BATCHES).zip(leans.par_chunks_mut(TASK_BATCHES)).enumerate().for_each(measure)
        }
        false => measure((0, (corners, leans))),
    }

    let (constants, leans) = ([params.x, params.y, stable_limit(lookahead) / (h * h), h], &*leans);
    let balance = |(task, (corners, words)): (usize, (&mut [Corners], &mut [[Words; 2]]))| {
        let own = batches[task * TASK_BATCHES..].iter().zip(&leans[task * TASK_BATCHES..]);
        with_simd!(level, simd => for (((hinges, own_leans), corners), words) in own.zip(corners).zip(words) {
            balance_hinges(simd, constants, hinges, (own_leans, bytemuck::cast_slice(leans)), words, corners);
        });
    };
    match is_shared {
        true => {
            corners.par_chunks_mut(TASK_BATCHES).zip(words.par_chunks_mut(TASK_BATCHES)).enumerate().for_each(balance)
        }
        false => balance((0, (corners, words))),
    }
    gather_impulses(solver, &scratch);
    *solver.scratch = scratch;
}
