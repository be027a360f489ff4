//! Rotating shape matching (Müller et al. 2005), as an implicit spring to each point's goal.
//! The twin of `shaders/soft/support/matching.wgsl`.

use std::f32::consts::TAU;

use glam::{Mat3, Quat, Vec3};

use super::{Build, STANDARD_GRAVITY, Vibration};
use crate::base::check::{self, Checked};
use crate::soft::cpu::motion::solve_symmetric;
use crate::soft::records::{Body, MATCHING};

/// The default ω², in g over the body's size. It sags by a few per cent on a narrow foot.
const DEFAULT_STRENGTH: f32 = 600.0;
/// The fit turns no more than this in a substep (rad), since Newton's step is good only nearby.
pub const LARGEST_TURN: f32 = 0.5;

/// The settings of `shape-rotating`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Matching {
    /// Each point is accelerated by (2π·`frequency`)² toward its goal (Hz). By default it is enough for the body's size.
    pub frequency: Option<f32>,
}

impl Matching {
    pub(super) fn validate(&self) -> Checked {
        check::some("frequency", self.frequency, |key, value| check::range(key, value, 0.0..=1e6))
    }

    pub(crate) fn vibration(&self, build: Build<'_>) -> Vibration {
        let default = DEFAULT_STRENGTH * STANDARD_GRAVITY / build.topology.size();
        let omega_squared = self.frequency.map_or(default, |frequency| TAU * frequency * TAU * frequency);
        Vibration { omega_squared, set_by: self.frequency.map(|_| "frequency") }
    }

    pub(super) fn configure(&self, build: Build<'_>, h: f32, body: &mut Body) {
        let stiffness = self.vibration(build).omega_squared * h * h;
        body.flags |= MATCHING;
        body.matching = stiffness / (1.0 + stiffness);
    }
}

/// The rotation that best turns the goals r onto the points p, given B = Σ m·p·rᵀ.
///
/// It is one Newton step from last substep's fit: θ = (tr S·I − S)⁻¹·τ, with S the symmetric part of B and
/// τ = Σ m·r × p. What torque it leaves is of second order, so angular momentum is kept.
pub fn fit_turn(b: Mat3) -> Quat {
    let torque = Vec3::new(b.y_axis.z - b.z_axis.y, b.z_axis.x - b.x_axis.z, b.x_axis.y - b.y_axis.x);
    let diagonal = Vec3::new(b.x_axis.x, b.y_axis.y, b.z_axis.z);
    let across = Vec3::new(b.x_axis.y + b.y_axis.x, b.y_axis.z + b.z_axis.y, b.z_axis.x + b.x_axis.z) * 0.5;
    // Far from the best fit Newton's step leads away from it, and the torque alone does not.
    let angle = solve_symmetric(diagonal.element_sum() - diagonal, -across, torque)
        .unwrap_or(torque / (diagonal.abs().element_sum() + 1e-30));
    let angle = angle * (LARGEST_TURN / angle.length().max(LARGEST_TURN));
    let half = angle * 0.5;
    let w = 1.0 / (1.0 + half.length_squared()).sqrt();
    Quat::from_xyzw(half.x * w, half.y * w, half.z * w, w)
}
