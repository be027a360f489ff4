//! A separate pressure along each of the world's axes. Each follows the gas law of `implicit_pressure`, with the
//! bounding box's extent along that axis in place of a volume.
//!
//! The twin of `shaders/soft/support/axes.wgsl`.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::gas::{implicit_pressure, pressure_settings};
use super::method::{BodyInfo, Kernel, MethodInstance};
use super::{Method, boxed};
use crate::base::Growth;
use crate::base::Invalid;
use crate::base::setting::{Setting, field};
use crate::gpu::shader::wgsl;
use crate::soft::cpu::solver::MethodSolver;

const KERNEL: Kernel = Kernel::new(
    "axis pressure",
    |shader| shader.file(wgsl!("soft/support/boxed.wgsl")).file(wgsl!("soft/support/axes.wgsl")),
    &["measure_box", "apply_axis_pressure"],
    apply_axis_pressure,
);

/// `pressure-axes`: a pressure for each of the world's axes, from the body's extent along it, which acts along it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AxisPressure {
    /// Pa.
    pub bulk_modulus: Option<f32>,
    /// Each extent aims for the cube root of this times that of the rest shape as placed. By default 1.
    pub volume_ratio: Option<f32>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Method for AxisPressure {
    const NAME: &str = "pressure-axes";
    const DOC: &str =
        "the law of `pressure-box` for each axis alone, whose extent aims for ∛`volume_ratio` of that at rest";
    const NEEDS_CLOSED_SURFACE: bool = true;
    const KERNELS: &[&Kernel] = &[&KERNEL];

    fn settings() -> Vec<Setting<Self>> {
        pressure_settings::<Self>(field!(bulk_modulus), boxed::DEFAULT_MODULUS, field!(volume_ratio))
    }

    fn instantiate(&self, info: &BodyInfo<'_>) -> Result<MethodInstance, Invalid> {
        Ok(boxed::instantiate(&KERNEL, info, self.bulk_modulus, self.volume_ratio))
    }
}

fn apply_axis_pressure(solver: &mut MethodSolver<'_>) {
    let (size, expansion) = boxed::measure_box(solver);
    let shares = Vec3::new(
        implicit_pressure(size.x, expansion.x),
        implicit_pressure(size.y, expansion.y),
        implicit_pressure(size.z, expansion.z),
    );
    solver.apply_impulses(shares * (solver.method.params.x * solver.h()));
}
