//! Shape matching (Müller et al. 2005, "Meshless Deformations Based on Shape Matching").
//!
//! Each point's *goal* is its place in the best rigid fit of the rest shape. It is pulled there by an implicit spring
//! of angular frequency ω (rad/s), so the stiffness does not depend on the substep h.
//!
//! The twin of `shaders/soft/support/matching.wgsl`.

use std::f32::consts::TAU;

use glam::{DVec3, Mat3, Quat, Vec3, Vec4};
use serde::{Deserialize, Serialize};

use super::Method;
use super::method::{Action, BodyInfo, GoalRotation, Kernel, MatchedPart, MethodInstance, MethodView};
use crate::base::Growth;
use crate::base::Invalid;
use crate::base::setting::{Field, Number, Optional, Setting, Slider, field};
use crate::forces::STANDARD_GRAVITY;
use crate::soft::Topology;
use crate::soft::cpu::motion::solve_symmetric;
use crate::soft::records::{Body, MATCHING};
use crate::soft::substeps::{Underresolved, Vibration};

/// The default ω², in g over the body's size. A body on a narrow foot then sags by a few per cent.
pub(super) const DEFAULT_STRENGTH: f32 = 600.0;
/// The fit rotates by at most this in a substep (rad), since Newton's step is accurate only nearby.
pub const MAX_FIT_ANGLE: f32 = 0.5;

/// `shape-rotating`: a pull toward the best-fit rotation of the rest shape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Matching {
    /// Each point is accelerated by (2π·`frequency`)² toward its goal (Hz).
    pub frequency: Option<f32>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Method for Matching {
    const NAME: &str = "shape-rotating";
    const DOC: &str = "pulls each point toward the best-fit rotation of the rest shape";
    const KERNELS: &[&Kernel] = &[];

    fn settings() -> Vec<Setting<Self>> {
        vec![frequency_setting::<Self>(field!(frequency), DEFAULT_STRENGTH)]
    }

    fn instantiate(&self, info: &BodyInfo<'_>) -> Result<MethodInstance, Invalid> {
        let (params, vibration) = strength(info, self.frequency, DEFAULT_STRENGTH);
        Ok(MethodInstance {
            vibration,
            energy: |view| energy(view, view.rotation),
            goals: |_, topology| goals(topology, GoalRotation::Body),
            ..MethodInstance::new(Action::Fused(configure), params)
        })
    }
}

fn configure(method: &MethodInstance, h: f32, body: &mut Body) {
    body.flags |= MATCHING;
    body.matching = matching_share(method.params.y, h);
}

/// `default` is ω² in g over the size.
pub(super) fn frequency_setting<D: 'static>(frequency: Field<D, Option<f32>>, default: f32) -> Setting<D> {
    Setting::strength("frequency", frequency, Optional(Number(0.0..=1e6)))
        .unit("Hz")
        .default_from(format!("ω² = {default} g/L"))
        .slider(Slider::Logarithmic(10.0))
        .doc("a point is accelerated by ω² times its distance from its goal, with ω = 2π · `frequency`")
}

/// A matching method's `params`, which are the frequency (Hz), ω² and the body's mass; and its vibration. `set` is the
/// frequency, and `default` the ω² without one, in g over the body's size.
pub(super) fn strength(info: &BodyInfo<'_>, set: Option<f32>, default: f32) -> (Vec4, Option<Vibration>) {
    let omega_squared =
        set.map_or(default * STANDARD_GRAVITY / info.topology.size(), |hertz| TAU * hertz * TAU * hertz);
    let vibration =
        Vibration { omega_squared, key: "frequency", underresolved: Underresolved::Softens { chosen: set.is_some() } };
    (Vec4::new(omega_squared.sqrt() / TAU, omega_squared, info.mass, 0.0), Some(vibration))
}

/// The share of the way to its goal that a point moves in a substep: ω²·h² / (1 + ω²·h²), the paper's α.
pub(super) fn matching_share(omega_squared: f32, h: f32) -> f32 {
    let stiffness = omega_squared * h * h;
    stiffness / (1.0 + stiffness)
}

/// Those of the whole rest shape.
pub(super) fn goals(topology: &Topology, rotation: GoalRotation) -> Vec<MatchedPart> {
    vec![MatchedPart { rotation, arms: (0..).zip(topology.nodes().iter().copied()).collect() }]
}

/// The energy (J) in the springs to the goals, when those have this `rotation`.
pub(super) fn energy(view: &MethodView<'_>, rotation: Quat) -> f64 {
    energy_of(view, rotation, view.topology.nodes().iter().map(|rest| rest.w).enumerate())
}

/// The same for some slots, each with a share of the body's mass.
pub(super) fn energy_of(view: &MethodView<'_>, rotation: Quat, shares: impl Iterator<Item = (usize, f32)>) -> f64 {
    let (mut total, mut sum, mut squares) = (0.0, DVec3::ZERO, 0.0);
    for (slot, share) in shares {
        let goal = rotation * view.topology.rest()[slot].truncate();
        let goal_error = view.position(slot as u32) - goal.as_dvec3();
        let share = f64::from(share);
        total += share;
        sum += goal_error * share;
        squares += goal_error.length_squared() * share;
    }
    0.5 * f64::from(view.method.params.y * view.method.params.z) * (squares - sum.length_squared() / total).max(0.0)
}

/// The rotation that best takes the goals r onto the points p, given B = Σ m·p·rᵀ for masses m.
///
/// The goals already have the last substep's rotation, so one Newton step suffices: θ = (tr S·I − S)⁻¹·τ, where S is
/// the symmetric part of B and τ = Σ m·r × p. The torque that remains is of second order, so angular momentum is
/// conserved.
pub fn extract_rotation(b: Mat3) -> Quat {
    let torque = Vec3::new(b.y_axis.z - b.z_axis.y, b.z_axis.x - b.x_axis.z, b.x_axis.y - b.y_axis.x);
    let diagonal = Vec3::new(b.x_axis.x, b.y_axis.y, b.z_axis.z);
    let off_diagonal = Vec3::new(b.x_axis.y + b.y_axis.x, b.y_axis.z + b.z_axis.y, b.z_axis.x + b.x_axis.z) * 0.5;
    // Far from the best fit the matrix is not positive definite. The step is then along τ, as in Müller et al. 2016,
    // "A Robust Method to Extract the Rotational Part of Deformations".
    let angle = solve_symmetric(diagonal.element_sum() - diagonal, -off_diagonal, torque)
        .unwrap_or(torque / (diagonal.abs().element_sum() + 1e-30));
    let angle = angle * (MAX_FIT_ANGLE / angle.length().max(MAX_FIT_ANGLE));
    let half = angle * 0.5;
    let w = 1.0 / (1.0 + half.length_squared()).sqrt();
    Quat::from_xyzw(half.x * w, half.y * w, half.z * w, w)
}
