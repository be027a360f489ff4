//! The gas law of `implicit_pressure` on the volume of the bounding box, which is cheaper to find than the true volume
//! (Matyka and Ollila 2003, "Pressure Model of Soft Body Simulation"). The force on a point is the pressure times its
//! area vector a (m²). w is its inverse mass (1/kg).
//!
//! The twin of `shaders/soft/support/boxed.wgsl`.

use glam::{Vec3, Vec4};
use serde::{Deserialize, Serialize};

use super::Method;
use super::gas::{implicit_pressure, pressure_settings};
use super::method::{BodyInfo, Kernel, MethodInstance, MethodView};
use crate::base::Growth;
use crate::base::Invalid;
use crate::base::setting::{Setting, field};
use crate::geometry::Aabb;
use crate::gpu::shader::wgsl;
use crate::lanes::*;
use crate::soft::cpu::points::{Points, area_vector, rows};
use crate::soft::cpu::solver::{MethodSolver, PointFunction};
use crate::soft::cpu::support_fit::Gradient;

/// The default bulk modulus, in weights over the surface's area.
pub(super) const DEFAULT_MODULUS: f32 = 30.0;

const KERNEL: Kernel = Kernel::new(
    "box pressure",
    |shader| shader.file(wgsl!("soft/support/boxed.wgsl")),
    &["measure_box", "apply_box_pressure"],
    apply_box_pressure,
);

/// `pressure-box`: p = `bulk_modulus` · (`volume_ratio` · V₀ / V − 1), where V is the volume of the bounding box along
/// the world's axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BoxPressure {
    /// Pa.
    pub bulk_modulus: Option<f32>,
    /// The volume that it aims for, over that of the rest shape as placed. By default 1.
    pub volume_ratio: Option<f32>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Method for BoxPressure {
    const NAME: &str = "pressure-box";
    const DOC: &str = "the law of `pressure-gas`, where V is the volume of the bounding box along the world's axes";
    const NEEDS_CLOSED_SURFACE: bool = true;
    const KERNELS: &[&Kernel] = &[&KERNEL];

    fn settings() -> Vec<Setting<Self>> {
        pressure_settings::<Self>(field!(bulk_modulus), DEFAULT_MODULUS, field!(volume_ratio))
    }

    fn instantiate(&self, info: &BodyInfo<'_>) -> Result<MethodInstance, Invalid> {
        Ok(instantiate(&KERNEL, info, self.bulk_modulus, self.volume_ratio))
    }
}

/// `params` are the bulk modulus (Pa), and the box's relative growth for each m³ that the surface sweeps. `more_params`
/// is the box's target size (m).
pub(super) fn instantiate(
    kernel: &'static Kernel,
    info: &BodyInfo<'_>,
    modulus: Option<f32>,
    ratio: Option<f32>,
) -> MethodInstance {
    let (topology, ratio) = (info.topology, ratio.unwrap_or(1.0));
    let modulus = modulus.unwrap_or(DEFAULT_MODULUS * info.weight() / topology.area);
    let size = Aabb::of(topology.nodes().iter().map(|rest| info.def.rotation * rest.truncate())).size();
    let growth = (2.0 / size.element_product()).max(topology.hull_volume.recip()) / ratio.min(1.0);
    let more_params = (size * libm::cbrtf(ratio)).extend(0.0);
    MethodInstance { more_params, ..MethodInstance::over_points(kernel, info, Vec4::new(modulus, growth, 0.0, 0.0)) }
}

struct Areas;

impl PointFunction for Areas {
    #[inline(always)]
    fn evaluate<S: Simd>(&self, view: &MethodView<'_>, block: usize, own: &Points<S>) -> V3<S> {
        area_vector(view.topology, rows(view.points), block, own.predicted(view.h), view.h)
    }
}

/// w·a² along each axis, for the area vectors a.
struct InverseEffectiveMass<'a>(&'a [Gradient]);

impl PointFunction for InverseEffectiveMass<'_> {
    #[inline(always)]
    fn evaluate<S: Simd>(&self, _: &MethodView<'_>, block: usize, own: &Points<S>) -> V3<S> {
        let V3 { x, y, z } = V3::load(own.position.simd(), &self.0[block]);
        V3::new(x * x, y * y, z * z) * own.inverse_mass
    }
}

/// Stores the area vectors. Returns, for each axis, the box's size over its target, and the relative growth that a
/// pressure of one bulk modulus would cause in this substep.
pub(super) fn measure_box(solver: &mut MethodSolver<'_>) -> (Vec3, Vec3) {
    solver.gather(&Areas);
    let h = solver.h();
    let [modulus, growth, ..] = solver.method.params.to_array();
    let (mut low, mut high) = (Vec4::MAX, Vec4::MIN);
    for [position, velocity] in &rows(solver.points)[..solver.context.topology.node_count] {
        let predicted = Vec4::from_array(*position) + Vec4::from_array(*velocity) * h;
        (low, high) = (low.min(predicted), high.max(predicted));
    }
    (
        (high - low).truncate() / solver.method.more_params.truncate(),
        solver.sum(&InverseEffectiveMass(solver.forces)) * (h * h * modulus * growth),
    )
}

fn apply_box_pressure(solver: &mut MethodSolver<'_>) {
    let (size, expansion) = measure_box(solver);
    let modulus = solver.method.params.x;
    let pressure = modulus * implicit_pressure(size.element_product(), expansion.element_sum());
    solver.apply_impulses(Vec3::splat(pressure * solver.h()));
}
