//! The springs that support methods add, solved by Jacobi iteration.
//!
//! A point with n springs would need n colours, so each point instead gathers the forces of its own springs, at the
//! predicted positions. Its mass is split equally among them. A spring's stiffness is clamped at m/h², where m is the
//! effective mass of its two parts (kg) and h the substep (s), so it cannot overshoot. Both ends compute the same
//! force, which conserves momentum. In the sparse table, `value` is the rest length and `mass` is m.
//!
//! The twin of `shaders/soft/support/springs.wgsl`.

use glam::Vec4;

use super::method::{BodyInfo, Kernel, MethodInstance, MethodView};
use super::sparse::{SparseEntry, sparse_columns, table_of};
use crate::base::setting::{Field, Optional, STRENGTH, Setting, Slider};
use crate::gpu::Quad;
use crate::gpu::shader::wgsl;
use crate::lanes::*;
use crate::soft::cpu::points::{Points, neighbours, rows};
use crate::soft::cpu::solver::PointFunction;
use crate::soft::substeps::{Underresolved, Vibration};

/// The default stiffness of all of a method's springs together, in weights over the body's size.
const DEFAULT_STRENGTH: f32 = 200.0;

pub const KERNEL: Kernel = Kernel::new(
    "support springs",
    |shader| shader.file(wgsl!("soft/support/springs.wgsl")),
    &["gather_springs", "apply_forces"],
    |solver| solver.apply_forces(&SpringForce),
);

/// The key of a method that adds springs.
pub(super) fn stiffness_setting<D: 'static>(stiffness: Field<D, Option<f32>>) -> Setting<D> {
    Setting::strength("stiffness", stiffness, Optional(STRENGTH))
        .unit("N/m")
        .default_from(format!("{DEFAULT_STRENGTH} W/L over their count"))
        .slider(Slider::Logarithmic(100.0))
        .doc("of each support spring")
}

/// Gives each of a method's springs the stiffness that is `set` (N/m), or else its share of the default.
pub fn set_stiffness(info: &BodyInfo<'_>, set: Option<f32>, instance: &mut MethodInstance) {
    let count = instance.spring_count.max(1) as f32;
    let stiffness = set.unwrap_or(DEFAULT_STRENGTH * info.weight() / info.topology.size() / count);
    let omega_squared = stiffness * instance.inverse_effective_mass;
    instance.params.x = stiffness;
    instance.vibration = Some(Vibration { omega_squared, key: "stiffness", underresolved: Underresolved::Clamps });
}

/// A sparse table with an entry at both ends of each spring.
pub fn spring_table(info: &BodyInfo<'_>, springs: &[[u32; 2]], effective_mass: impl Fn([u32; 2]) -> f32) -> Vec<Quad> {
    let entry = |ends: [u32; 2]| SparseEntry {
        slot: ends[0],
        other: ends[1],
        value: info.topology.rest_distance(ends),
        mass: effective_mass(ends),
    };
    table_of(info.topology.slot_count(), springs.iter().flat_map(|&[a, b]| [[a, b], [b, a]]).map(entry))
}

/// A spring for each of `pairs` that has none yet. `set` is their stiffness (N/m), unless that is the default.
pub fn instantiate(info: &BodyInfo<'_>, set: Option<f32>, pairs: impl Iterator<Item = [u32; 2]>) -> MethodInstance {
    let pairs = pairs.filter(|[a, b]| a != b).map(|[a, b]| [a.min(b), a.max(b)]);
    let mut springs: Vec<_> = pairs.filter(|ends| info.springs.binary_search(ends).is_err()).collect();
    springs.sort_unstable();
    springs.dedup();
    let mut degrees = vec![0.0; info.topology.node_count];
    springs.as_flattened().iter().for_each(|&end| degrees[end as usize] += 1.0);
    let inverse_effective_mass =
        |ends: [u32; 2]| ends.map(|end| info.inverse_mass(end) * degrees[end as usize]).iter().sum::<f32>();
    let mut instance = MethodInstance {
        data: spring_table(info, &springs, |ends| inverse_effective_mass(ends).recip()),
        spring_count: springs.len(),
        inverse_effective_mass: springs.iter().copied().map(inverse_effective_mass).fold(0.0, f32::max),
        energy: |view| energy(view, view.method.springs.iter().copied()),
        springs,
        ..MethodInstance::over_points(&KERNEL, info, Vec4::ZERO)
    };
    set_stiffness(info, set, &mut instance);
    instance
}

pub fn energy(view: &MethodView<'_>, springs: impl Iterator<Item = [u32; 2]>) -> f64 {
    let rest = |slot: u32| view.topology.nodes()[slot as usize].truncate().as_dvec3();
    let stretch = |[a, b]: [u32; 2]| view.position(a).distance(view.position(b)) - rest(a).distance(rest(b));
    0.5 * f64::from(view.method.params.x) * springs.map(|ends| stretch(ends).powi(2)).sum::<f64>()
}

pub struct SpringForce;

impl PointFunction for SpringForce {
    #[inline(always)]
    fn evaluate<S: Simd>(&self, view: &MethodView<'_>, block: usize, own: &Points<S>) -> V3<S> {
        let (simd, h) = (own.position.simd(), view.h);
        let (x, mut force) = (own.predicted(h), V3::zero(simd));
        for column in sparse_columns(view.method, block) {
            let delta = neighbours(simd, rows(view.points), &column.indices, h) - x;
            let stiffness = (F::load_array_ref(simd, &column.masses) * (1.0 / (h * h))).at_most(view.method.params.x);
            force += delta * (stiffness * (1.0 - F::load_array_ref(simd, &column.values) / delta.safe_length()));
        }
        force
    }
}
