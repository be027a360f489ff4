//! Solves the tetrahedra of a solid's cells, a cell to a lane. The twin of `shaders/soft/support/tetrahedra.wgsl`.

use glam::{Vec3, Vec4};

use super::{TETRAHEDRA, inverse_sides, is_mirrored};
use crate::lanes::*;
use crate::soft::cpu::points::{Points, rows};
use crate::soft::cpu::solver::MethodSolver;
use crate::soft::records::Words;
use crate::soft::support::cells::{COLORS, Cells, Solved, collide_all, load_corners, run_sweep, store_corners};
use crate::soft::support::neo_hookean::{IDENTITY, Metric, cofactors, shear_stress};

/// For the central tetrahedron, turns its edges into vectors along the cell's axes, or forces along the axes into
/// forces on its corners. The other tetrahedra's edges lie along the axes already.
#[inline(always)]
fn mix_edges<S: Simd>(is_central: bool, [a, b, c]: [V3<S>; 3]) -> [V3<S>; 3] {
    if is_central { [a - b - c, b - a - c, c - a - b] } else { [a, b, c] }
}

/// A matrix, given by its columns, times the gradient of each corner's shape function.
#[inline(always)]
fn times_shape_gradients<S: Simd>(is_central: bool, inverse_sides: Vec3, [x, y, z]: [V3<S>; 3]) -> [V3<S>; 4] {
    let [b, c, d] = mix_edges(is_central, [x * inverse_sides.x, y * inverse_sides.y, z * inverse_sides.z]);
    [V3::zero(x.simd()) - (b + c + d), b, c, d]
}

/// The edge between two corners' predicted positions.
#[inline(always)]
fn edge<S: Simd>(from: &Points<S>, to: &Points<S>, h: f32) -> V3<S> {
    (to.position - from.position) + (to.velocity - from.velocity) * h
}

/// The first Piola-Kirchhoff stress is μ·(F·G − C) + p·C, where C is the cofactor matrix of F. The shear term is
/// explicit, with μ clamped for stability, and is 0 at rest whatever the clamp. The pressure p = (λ + μ)·(J − 1) is
/// implicit, so any Poisson's ratio is stable.
#[inline(always)]
fn solve_tetrahedron<S: Simd, const IS_PLASTIC: bool, const INDEX: usize>(
    cell: &mut [Points<S>; 8],
    words: &mut [Words],
    params: Vec4,
    per_side: Vec3,
    volume: F<S>,
    h: f32,
) {
    let [a, b, c, d] = TETRAHEDRA[INDEX];
    let is_central = INDEX == 4;
    let inverse_sides = inverse_sides(INDEX, per_side);
    let [x, y, z] =
        mix_edges(is_central, [edge(&cell[a], &cell[b], h), edge(&cell[a], &cell[c], h), edge(&cell[a], &cell[d], h)]);
    let f = [x * inverse_sides.x, y * inverse_sides.y, z * inverse_sides.z];
    let cofactors = cofactors(f);
    let w = [cell[a].inverse_mass, cell[b].inverse_mass, cell[c].inverse_mass, cell[d].inverse_mass];
    let squares = inverse_sides * inverse_sides;
    let inverse_effective_mass = match is_central {
        true => (w[0] + w[1] + w[2] + w[3]) * squares.element_sum(),
        false => w[0] * squares.element_sum() + w[1] * squares.x + w[2] * squares.y + w[3] * squares.z,
    };
    let volume_h = volume * (h * if is_central { 1.0 / 3.0 } else { 1.0 / 6.0 });
    let [_, mu, lambda, strength] = params.to_array();
    let stable_shear = 1.0 / (volume_h * inverse_effective_mass * h + TINY);
    let (mut shear, mut stretched) = (stable_shear.at_most(mu), f);
    if IS_PLASTIC {
        let words = &mut words[INDEX * IDENTITY.len()..];
        let mut metric = Metric::load(volume.token(), words);
        shear = (stable_shear / metric.stiffening()).at_most(mu);
        metric.flow(f, cofactors, [shear, F::splat(volume.token(), 0.0)], strength);
        metric.store(words);
        stretched = metric.stretch(f);
    }
    let shear_gradients = times_shape_gradients(is_central, inverse_sides, shear_stress(f, stretched, cofactors));
    let volume_gradients = times_shape_gradients(is_central, inverse_sides, cofactors);
    // How the shear impulse and the pressure's own impulse change J within the substep.
    let mut shear_effect = F::splat(volume.token(), 0.0);
    let mut volume_inverse_mass = F::splat(volume.token(), 0.0);
    for corner in 0..4 {
        shear_effect += volume_gradients[corner].dot(shear_gradients[corner]) * w[corner];
        volume_inverse_mass += volume_gradients[corner].dot(volume_gradients[corner]) * w[corner];
    }
    let bulk = shear + lambda;
    let pressure = bulk * (f[0].dot(cofactors[0]) - 1.0 - volume_h * h * shear * shear_effect)
        / (bulk * volume_h * h * volume_inverse_mass + 1.0);
    for (corner, index) in TETRAHEDRA[INDEX].into_iter().enumerate() {
        cell[index].velocity -=
            (shear_gradients[corner] * shear + volume_gradients[corner] * pressure) * (volume_h * w[corner]);
    }
}

#[inline(always)]
fn solve_cells<S: Simd, const IS_PLASTIC: bool>(
    simd: S,
    solver: &MethodSolver<'_>,
    color: usize,
    cells: &Cells,
    words: &mut [Words],
    solved: &mut Solved,
) {
    let mut cell = load_corners(simd, rows(solver.points), cells);
    let (params, volume, h) = (solver.method.params, F::load_array_ref(simd, &cells.volumes), solver.h());
    let per_side = solver.method.more_params.truncate() * Vec3::ONE.with_x(if is_mirrored(color) { -1.0 } else { 1.0 });
    macro_rules! solve {
        ($($index:literal)*) => {{ $(solve_tetrahedron::<S, IS_PLASTIC, $index>(&mut cell, words, params, per_side, volume, h);)* }};
    }
    if solver.context.backward {
        solve!(4 3 2 1 0)
    } else {
        solve!(0 1 2 3 4)
    }
    store_corners(cell, solved);
}

/// Every sweep of a substep. The first eight are elasticity, and the next eight collision.
pub fn sweep_all<const IS_PLASTIC: bool>(solver: &mut MethodSolver<'_>) {
    for order in 0..COLORS {
        let color = if solver.context.backward { COLORS - 1 - order } else { order };
        run_sweep(solver, color, &|solver, cells, words, solved| {
            with_simd!(solver.context.step.level, simd => solve_cells::<_, IS_PLASTIC>(simd, solver, color, cells, words, solved));
        });
    }
    collide_all(solver);
}
