//! Bending of a sheet or a rope, with a quadratic energy (Bergou et al. 2006, "A Quadratic Bending Model for
//! Inextensible Surfaces").
//!
//! Both are straight at rest and hardly stretch, so curvature is the second derivative of position x (m), here by
//! finite differences. A rope's energy is ½·EI·∫|x″|², with EI in N·m². A sheet's is ½·D·∫(|x_uu|² + 2·|x_uv|² +
//! |x_vv|²), with D in N·m. The force is then a constant sparse matrix times the predicted positions.
//!
//! The twin of `shaders/soft/bending/quadratic.wgsl`.

use glam::Vec4;
use rustc_hash::FxHashSet;

use crate::geometry::Shape;
use crate::gpu::shader::wgsl;
use crate::lanes::*;
use crate::soft::cpu::points::{Points, neighbours, rows};
use crate::soft::cpu::solver::PointFunction;
use crate::soft::substeps::{Underresolved, Vibration};
use crate::soft::support::method::{BodyInfo, Kernel, MethodInstance, MethodView};
use crate::soft::support::sparse::{SparseEntry, sparse_columns, table_of};
use crate::soft::topology::Topology;

pub const KERNEL: Kernel = Kernel::new(
    "bending",
    |shader| shader.file(wgsl!("soft/bending/quadratic.wgsl")),
    &["gather_bending", "apply_forces"],
    |solver| solver.apply_forces(&BendingForce),
);

/// Calls `visit` with each finite difference d in the energy ½·stiffness·Σ weight·|d|²: its weight, and its points with
/// their coefficients.
fn differences(topology: &Topology, mut visit: impl FnMut(f32, &[(u32, f32)])) {
    let second = |middle: u32, stride: u32| [(middle - stride, 1.0), (middle, -2.0), (middle + stride, 1.0)];
    match topology.shape {
        Shape::Rope { from, to, points } => {
            let weight = (from.distance(to) / (points - 1) as f32).powi(-3);
            let links = topology.torn.as_ref().map(|torn| FxHashSet::from_iter(&torn.springs));
            let is_linked = |point: u32| {
                let ends = [point - 1, point].map(|end| topology.slots[end as usize]);
                links.as_ref().is_none_or(|links| links.contains(&ends))
            };
            let middles = (1..points - 1).filter(|&middle| is_linked(middle) && is_linked(middle + 1));
            middles.for_each(|middle| visit(weight, &second(middle, 1)));
        }
        Shape::Sheet { size, resolution: glam::UVec2 { x: wide, y: long } } => {
            let (u, v) = (size.x / (wide - 1) as f32, size.y / (long - 1) as f32);
            for (i, j) in (0..long).flat_map(|j| (0..wide).map(move |i| (i, j))) {
                let point = i + j * wide;
                let inner_u = (1..wide - 1).contains(&i);
                let inner_v = (1..long - 1).contains(&j);
                // A row along the rim has half a cell's width.
                if inner_u {
                    visit(v / u.powi(3) * if inner_v { 1.0 } else { 0.5 }, &second(point, 1));
                }
                if inner_v {
                    visit(u / v.powi(3) * if inner_u { 1.0 } else { 0.5 }, &second(point, wide));
                }
                if i > 0 && j > 0 {
                    visit(
                        2.0 / (u * v),
                        &[(point, 1.0), (point - 1, -1.0), (point - wide, -1.0), (point - wide - 1, 1.0)],
                    );
                }
            }
        }
        _ => {}
    }
}

/// `params` are the stiffness, and the limit on stiffness·h² that keeps the explicit force stable.
pub fn instantiate(info: &BodyInfo<'_>) -> MethodInstance {
    let topology = info.topology;
    let mut products = Vec::new();
    differences(topology, |weight, terms| {
        for (&(a, first), &(b, second)) in terms.iter().flat_map(|a| terms.iter().map(move |b| (a, b))) {
            products.push(([a, b].map(|point| topology.slots[point as usize]), -weight * first * second));
        }
    });
    products.sort_by_key(|(slots, _)| *slots);
    // By Gershgorin's theorem, no eigenvalue of M⁻¹·K exceeds the largest absolute row sum.
    let (mut entries, mut sums) = (Vec::new(), vec![0.0; topology.node_count]);
    for alike in products.chunk_by(|a, b| a.0 == b.0) {
        let [slot, other] = alike[0].0;
        let value = alike.iter().map(|(_, value)| value).sum::<f32>();
        sums[slot as usize] += value.abs() * info.inverse_mass(slot);
        entries.extend((slot != other).then_some(SparseEntry { slot, other, value, mass: 0.0 }));
    }
    let inverse_effective_mass = sums.into_iter().fold(f32::MIN_POSITIVE, f32::max);
    MethodInstance {
        data: table_of(topology.slot_count(), entries),
        inverse_effective_mass,
        energy,
        ..MethodInstance::over_points(&KERNEL, info, Vec4::new(0.0, inverse_effective_mass.recip(), 0.0, 0.0))
    }
}

pub fn follow_strengths(instance: &mut MethodInstance) {
    let omega_squared = instance.params.x * instance.inverse_effective_mass;
    instance.vibration = Some(Vibration { omega_squared, key: "bending", underresolved: Underresolved::Clamps });
}

fn energy(view: &MethodView<'_>) -> f64 {
    let mut sum = 0.0;
    differences(view.topology, |weight, terms| {
        let term =
            |&(point, factor): &(u32, f32)| view.position(view.topology.slots[point as usize]) * f64::from(factor);
        sum += f64::from(weight) * terms.iter().map(term).sum::<glam::DVec3>().length_squared();
    });
    0.5 * f64::from(view.method.params.x) * sum
}

struct BendingForce;

impl PointFunction for BendingForce {
    #[inline(always)]
    fn evaluate<S: Simd>(&self, view: &MethodView<'_>, block: usize, own: &Points<S>) -> V3<S> {
        let (simd, h) = (own.position.simd(), view.h);
        let [stiffness, limit, ..] = view.method.params.to_array();
        let (x, mut sum) = (own.predicted(h), V3::zero(simd));
        for column in sparse_columns(view.method, block) {
            sum +=
                (neighbours(simd, rows(view.points), &column.indices, h) - x) * F::load_array_ref(simd, &column.values);
        }
        sum * (limit / (h * h)).min(stiffness)
    }
}
