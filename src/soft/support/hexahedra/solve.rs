//! A substep of a solid's hexahedra, one to a lane. The twin of `shaders/soft/support/hexahedra.wgsl`.

use glam::{Vec3, Vec3Swizzles};
use rayon::prelude::*;

use super::{LEAST_TENSION, MAX_PLASTIC_BEND, PLASTIC_WORDS};
use crate::lanes::*;
use crate::soft::cpu::points::{Rows, rows};
use crate::soft::cpu::solver::MethodSolver;
use crate::soft::records::Words;
use crate::soft::support::cells::{Cells, TASK_BATCHES, all_batches, collide_all};
use crate::soft::support::explicit::{gather_impulses, stable_limit};
use crate::soft::support::method::MethodInstance;
use crate::soft::support::neo_hookean::{Columns, IDENTITY, Metric, cofactors, shear_stress};

/// The index of each hourglass mode: that without x, without y, without z, and with all three.
const HOURGLASS_MODES: [usize; 4] = [6, 5, 3, 7];

/// A vector for each hourglass mode.
type Modes<S> = [V3<S>; 4];

/// On each corner of eight cells (N·s).
type Impulses = [[Row; LANES]; 8];

/// The constants of a body's cells. Moduli are in Pa.
pub struct Material {
    /// 2 over the sides (1/m).
    gradients: Vec3,
    shear: f32,
    lame: f32,
    poisson: f32,
    young: f32,
    /// At most the least stiffness of any hourglass mode (Pa/m²). It acts in all directions, so that a cell crushed flat has it too.
    least_stiffness: f32,
    /// The density times the ω² of the fastest vibration at rest, and the most that that may be (Pa/m²).
    stiffness: f32,
    limit: f32,
}

impl Material {
    /// If ω² would pass `limit` (1/s²), Poisson's ratio is lowered first, as far as a quarter.
    #[inline(always)]
    pub fn new(method: &MethodInstance, limit: f32) -> Self {
        let (gradients, limit) = (method.more_params.truncate(), limit * method.more_params.w);
        let (squares, shear) = (gradients * gradients, method.params.y);
        let of_shear = 2.0 * shear * squares.max_element();
        let lame = ((limit - of_shear) / squares.element_sum()).max(shear).min(method.params.z);
        let poisson = lame / (2.0 * (lame + shear) + TINY);
        Self {
            gradients,
            shear,
            lame,
            poisson,
            young: 2.0 * shear * (1.0 + poisson),
            least_stiffness: shear * (2.0 / 9.0) * (squares * squares.yzx()).min_element() / squares.max_element(),
            stiffness: lame * squares.element_sum() + of_shear,
            limit,
        }
    }
}

/// Along each axis in turn, replaces the vectors at the two ends with their sum and their difference. That turns corners into
/// modes, or if it `is_inverse`, forces on modes into forces on corners.
#[inline(always)]
fn butterflies<S: Simd>(vectors: &mut [V3<S>; 8], is_inverse: bool) {
    macro_rules! mix {
        ($($low:literal $high:literal,)*) => {$(
            let (low, high) = (vectors[$low], vectors[$high]);
            (vectors[$low], vectors[$high]) = if is_inverse { (low - high, low + high) } else { (high + low, high - low) };
        )*};
    }
    mix!(0 1, 2 3, 4 5, 6 7, 0 2, 1 3, 4 6, 5 7, 0 4, 1 5, 2 6, 3 7,);
}

/// F and the hourglass modes (m), `lookahead` seconds on.
#[inline(always)]
pub fn modes<S: Simd>(
    simd: S,
    points: &[Rows],
    cells: &Cells,
    material: &Material,
    lookahead: f32,
) -> (Columns<S>, Modes<S>) {
    let mut vectors = [V3::zero(simd); 8];
    for (vector, slots) in vectors.iter_mut().zip(&cells.corners).skip(1) {
        let mut pairs = [F::splat(simd, 0.0); 4];
        for (lane, pair) in pairs.iter_mut().enumerate() {
            let (low, high) = (&points[slots[lane] as usize], &points[slots[lane + 4] as usize]);
            let (first_low, first_high) =
                (&points[cells.corners[0][lane] as usize], &points[cells.corners[0][lane + 4] as usize]);
            let offset = join(simd, &low[0], &high[0]) - join(simd, &first_low[0], &first_high[0]);
            *pair = offset + (join(simd, &low[1], &high[1]) - join(simd, &first_low[1], &first_high[1])) * lookahead;
        }
        let [x, y, z, _] = transpose(pairs);
        *vector = V3::new(x, y, z) * 0.125;
    }
    butterflies(&mut vectors, false);
    let [x, y, z] = material.gradients.to_array();
    let [a, b, c, d] = HOURGLASS_MODES;
    ([vectors[1] * x, vectors[2] * y, vectors[4] * z], [vectors[a], vectors[b], vectors[c], vectors[d]])
}

#[inline(always)]
pub fn load_rests<S: Simd>(simd: S, words: &[Words]) -> Modes<S> {
    let rows = words[IDENTITY.len()..].as_chunks().0;
    [V3::load(simd, &rows[0]), V3::load(simd, &rows[1]), V3::load(simd, &rows[2]), V3::load(simd, &rows[3])]
}

/// How far the hourglass modes are from their places of rest.
#[inline(always)]
pub fn from_rest<S: Simd>([x, y, z]: Columns<S>, mut modes: Modes<S>, rests: Modes<S>) -> Modes<S> {
    for (mode, rest) in modes.iter_mut().zip(rests) {
        *mode -= x * rest.x + y * rest.y + z * rest.z;
    }
    modes
}

/// The hourglass modes' energy density (Pa), and its derivatives.
pub struct Hourglass<S: Simd> {
    pub energy: F<S>,
    by_modes: Modes<S>,
    by_columns: Columns<S>,
}

#[inline(always)]
pub fn hourglass<S: Simd>(material: &Material, f: Columns<S>, modes: Modes<S>) -> Hourglass<S> {
    let (zero, g) = (F::splat(f[0].simd(), 0.0), material.gradients.to_array());
    // The cell's axes. Each is of length 1 at rest, is never over √2, and goes smoothly through zero.
    let (mut axes, mut scales, mut along) = (f, [zero; 3], [[zero; 3]; 4]);
    for axis in 0..3 {
        scales[axis] = (2.0 / (f[axis].dot(f[axis]) + 1.0)).sqrt();
        axes[axis] = f[axis] * scales[axis];
        for mode in 0..4 {
            along[mode][axis] = modes[mode].dot(axes[axis]);
        }
    }
    // The strains that vary along k are two stretches, in plane stress, and the shear between them. Their mean square is a third.
    let (mut loads, plane) = ([[zero; 3]; 4], 2.0 * material.shear / (3.0 * (1.0 - material.poisson)));
    for [k, i, j] in [[0, 1, 2], [1, 2, 0], [2, 0, 1]] {
        let (first, second) = (along[j][i] * g[i], along[i][j] * g[j]);
        loads[j][i] = (first + second * material.poisson) * (plane * g[i]);
        loads[i][j] = (second + first * material.poisson) * (plane * g[j]);
        let twist = (along[j][j] * g[i] + along[i][i] * g[j]) * (material.shear / 3.0);
        loads[j][j] += twist * g[i];
        loads[i][i] += twist * g[j];
        loads[3][k] = along[3][k] * (material.young / 9.0 * g[k] * g[k]);
    }
    let (mut by_modes, mut by_axes, mut energy) = (modes, [V3::zero(zero.token()); 3], zero);
    for mode in 0..4 {
        by_modes[mode] = modes[mode] * material.least_stiffness;
        for axis in 0..3 {
            let load = loads[mode][axis] - along[mode][axis] * material.least_stiffness;
            by_modes[mode] += axes[axis] * load;
            by_axes[axis] += modes[mode] * load;
        }
        energy += by_modes[mode].dot(modes[mode]) * 0.5;
    }
    for axis in 0..3 {
        by_axes[axis] = (by_axes[axis] - axes[axis] * (axes[axis].dot(by_axes[axis]) * 0.5)) * scales[axis];
    }
    Hourglass { energy, by_modes, by_columns: by_axes }
}

#[inline(always)]
fn sum_of_squares<S: Simd>([a, b, c, d]: Modes<S>) -> F<S> {
    a.dot(a) + b.dot(b) + c.dot(c) + d.dot(d)
}

#[inline(always)]
fn stress_cells<S: Simd, const IS_PLASTIC: bool>(
    simd: S,
    solver: &MethodSolver<'_>,
    material: &Material,
    cells: &Cells,
    words: &mut [Words],
    impulses: &mut Impulses,
) {
    let (h, zero) = (solver.h(), V3::zero(simd));
    let (f, mut modes) = modes(simd, rows(solver.points), cells, material, solver.context.body.lookahead * h);
    let rests = if IS_PLASTIC { load_rests(simd, words) } else { [zero; 4] };
    if IS_PLASTIC {
        modes = from_rest(f, modes, rests);
    }
    let Hourglass { energy, mut by_modes, mut by_columns } = hourglass(material, f, modes);
    let cofactors = cofactors(f);
    let volume = f[0].dot(cofactors[0]);
    let pressure = (volume - 1.0) * (material.lame + material.shear);

    // A cell that is far from rest is stiffer. It acts with the share of its stiffness that is stable.
    let (squares, [x, y, z]) = (material.gradients * material.gradients, cofactors);
    let areas = (x.dot(x) * squares.x + y.dot(y) * squares.y + z.dot(z) * squares.z) / squares.element_sum();
    let stiffening = if IS_PLASTIC { Metric::load(simd, words).stiffening() } else { F::splat(simd, 1.0) };
    let growth = areas.at_least(stiffening) + sum_of_squares(rests) * squares.max_element();
    let size = ((f[0].dot(f[0]) + f[1].dot(f[1]) + f[2].dot(f[2])) * (4.0 / 3.0)).sqrt();
    let geometric = pressure.abs() * size
        + (size - 2.0).at_least(0.0) * material.shear
        + sum_of_squares(modes) * (material.young * squares.max_element());
    let acting =
        (material.limit / (growth * material.stiffness + geometric * squares.max_element() + TINY)).at_most(1.0);
    // However little that is, a tension that is linear in the modes remains, and draws the cell back together.
    let least = (material.limit / (stiffening * material.stiffness + TINY)).at_most(1.0) * LEAST_TENSION;
    let tension = (least - acting).at_least(0.0) * material.shear;
    let acting = acting * (acting / (least + TINY) * 0.5 + 0.5).at_most(1.0);

    let mut stretched = f;
    if IS_PLASTIC {
        // The hourglass modes in the cell's own axes, times J; and its bend so far.
        let (mut local, mut bend, mut outward) = (modes, zero.x, zero.x);
        for mode in 0..4 {
            local[mode] = V3::new(x.dot(modes[mode]), y.dot(modes[mode]), z.dot(modes[mode]));
            bend += (rests[mode] * squares).dot(rests[mode]);
            outward += (rests[mode] * squares).dot(local[mode]);
        }
        let can_bend = bend.simd_lt(MAX_PLASTIC_BEND * MAX_PLASTIC_BEND) | outward.simd_lt(0.0);
        // A beam's hinge flows when the mean square of its elastic stress would be 3/4 of the yield strength's square.
        let bending_squared = (energy * (material.young * 8.0 / 3.0) * acting * acting).only(can_bend);
        let mut metric = Metric::load(simd, words);
        let left = metric.flow(f, cofactors, [acting * material.shear, bending_squared], solver.method.params.w);
        let left = can_bend.select(left, F::splat(simd, 1.0));
        metric.store(words);
        stretched = metric.stretch(f);
        let flowed = ((1.0 - left) / volume).only(left.simd_lt(1.0));
        by_columns = [by_columns[0] * left * left, by_columns[1] * left * left, by_columns[2] * left * left];
        for (mode, rows) in words[IDENTITY.len()..].as_chunks_mut().0.iter_mut().enumerate().take(4) {
            let rest = rests[mode] + local[mode] * flowed;
            *rows = rest.to_arrays();
            by_modes[mode] = by_modes[mode] * left;
            by_columns[0] -= by_modes[mode] * rest.x;
            by_columns[1] -= by_modes[mode] * rest.y;
            by_columns[2] -= by_modes[mode] * rest.z;
        }
    }
    let shear_stress = shear_stress(f, stretched, cofactors);
    let scale = F::load_array_ref(simd, &cells.volumes) * (-0.125 * h);
    let mut vectors = [zero; 8];
    for axis in 0..3 {
        let stress = shear_stress[axis] * material.shear + cofactors[axis] * pressure + by_columns[axis];
        vectors[1 << axis] = (stress * acting + stretched[axis] * tension) * (scale * material.gradients[axis]);
    }
    for (mode, index) in HOURGLASS_MODES.into_iter().enumerate() {
        vectors[index] = (by_modes[mode] * acting + modes[mode] * (tension * squares.min_element())) * scale;
    }
    butterflies(&mut vectors, true);
    for (impulse, rows) in vectors.into_iter().zip(impulses) {
        *rows = scatter(impulse, zero.x);
    }
}

pub fn solve<const IS_PLASTIC: bool>(solver: &mut MethodSolver<'_>) {
    let (batches, h) = (all_batches(solver.method), solver.h());
    let material = Material::new(solver.method, stable_limit(solver.context.body.lookahead) / (h * h));
    let (mut scratch, frames) = (std::mem::take(solver.scratch), std::mem::take(&mut solver.frames));
    scratch.resize(scratch.len().max(8 * LANES * batches.len()), Row::default());
    let impulses = &mut bytemuck::cast_slice_mut(&mut scratch)[..batches.len()];
    let (mut words, row_count): (&mut [Words], _) =
        (bytemuck::cast_slice_mut(frames), PLASTIC_WORDS * usize::from(IS_PLASTIC));
    let seen = &*solver;
    let run = |(batches, impulses, mut words): (&[Cells], &mut [Impulses], &mut [Words])| {
        with_simd!(seen.context.step.level, simd => for (cells, impulses) in batches.iter().zip(impulses) {
            let own = words.split_off_mut(..row_count).unwrap_or_default();
            stress_cells::<_, IS_PLASTIC>(simd, seen, &material, cells, own, impulses);
        });
    };
    if batches.len() < 4 * TASK_BATCHES {
        run((batches, impulses, words));
    } else {
        let tasks = batches.chunks(2 * TASK_BATCHES).zip(impulses.chunks_mut(2 * TASK_BATCHES));
        let tasks = tasks
            .map(|(own, impulses)| (own, impulses, words.split_off_mut(..own.len() * row_count).unwrap_or_default()));
        Vec::from_iter(tasks).into_par_iter().for_each(run);
    }
    gather_impulses(solver, &scratch);
    *solver.scratch = scratch;
    solver.frames = frames;
    collide_all(solver);
}
