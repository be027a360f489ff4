//! Shape matching that fits only a translation. The goals keep the body's first rotation, which is in `more_params`.
//!
//! The twin of `shaders/soft/support/fixed.wgsl`.

use glam::{Quat, Vec3, Vec4};
use serde::{Deserialize, Serialize};

use super::Method;
use super::matching::{self, DEFAULT_STRENGTH, frequency_setting};
use super::method::{BodyInfo, GoalRotation, Kernel, MethodInstance, MethodView};
use crate::base::Growth;
use crate::base::Invalid;
use crate::base::setting::{Setting, field};
use crate::gpu::shader::wgsl;
use crate::lanes::*;
use crate::soft::cpu::points::{Points, load_rest};
use crate::soft::cpu::solver::{MethodSolver, PointFunction};
use crate::soft::cpu::support_fit::goal_error;

const KERNEL: Kernel = Kernel::new(
    "fixed shape matching",
    |shader| shader.file(wgsl!("soft/support/fixed.wgsl")),
    &["measure_goal_error", "pull_to_goals"],
    pull_to_goals,
);

/// `shape-fixed`: a pull toward the rest shape as it was placed, so that the body also turns back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FixedMatching {
    /// Each point is accelerated by (2π·`frequency`)² toward its goal (Hz).
    pub frequency: Option<f32>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Method for FixedMatching {
    const NAME: &str = "shape-fixed";
    const DOC: &str = "pulls each point toward its place in the rest shape as placed, about the centre of mass";
    const KERNELS: &[&Kernel] = &[&KERNEL];

    fn settings() -> Vec<Setting<Self>> {
        vec![frequency_setting::<Self>(field!(frequency), DEFAULT_STRENGTH)]
    }

    fn instantiate(&self, info: &BodyInfo<'_>) -> Result<MethodInstance, Invalid> {
        let (params, vibration) = matching::strength(info, self.frequency, DEFAULT_STRENGTH);
        Ok(MethodInstance {
            more_params: Vec4::from(info.def.rotation),
            vibration,
            energy: |view| matching::energy(view, Quat::from_vec4(view.method.more_params)),
            goals: |method, topology| {
                matching::goals(topology, GoalRotation::Fixed(Quat::from_vec4(method.more_params)))
            },
            ..MethodInstance::over_points(&KERNEL, info, params)
        })
    }
}

/// Each point's offset from its goal, less the given mean offset, times its share of the mass.
struct GoalError(Vec3);

impl PointFunction for GoalError {
    #[inline(always)]
    fn evaluate<S: Simd>(&self, view: &MethodView<'_>, block: usize, own: &Points<S>) -> V3<S> {
        let (rest, share) = load_rest(own.position.simd(), view.topology, block);
        (goal_error(own, rest.rotate(Quat::from_vec4(view.method.more_params)), view.h) - self.0) * share
    }
}

fn pull_to_goals(solver: &mut MethodSolver<'_>) {
    solver.gather(&GoalError(solver.sum(&GoalError(Vec3::ZERO))));
    let [_, omega_squared, mass, _] = solver.method.params.to_array();
    solver.apply_impulses(Vec3::splat(-mass * matching::matching_share(omega_squared, solver.h()) / solver.h()));
}
