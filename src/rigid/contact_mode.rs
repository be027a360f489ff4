//! Classifies a pair by what its contacts need within a step: nothing more, the impact solver, or a new narrow phase in
//! each substep.

use glam::Vec3;

use super::body::Body;
use super::narrow::Manifold;

/// The approach speed above which a contact is an impact (m/s).
const IMPACT_SPEED: f32 = 0.3;
/// The rotation in a step (rad) above which a pair is turning: for a kinematic or jointed body; for any other; and for
/// any other if both shapes are compounds, whose narrow phase is costly.
const FAST_TURNS: [f32; 3] = [0.05, 0.1, 0.3];
/// A pair is also turning if a surface point's arc leaves its tangent by this share of the margin in a step.
const FAST_DEVIATION: f32 = 0.1;
/// A body with a larger ratio of principal moments always makes a turning pair: a slight rotation changes its inverse
/// inertia greatly.
const SLENDER_RATIO: f32 = 100.0;
/// A pair in which one body carries the other round, as a turntable does, is turning if a straight step would leave the
/// circle by this share of the margin.
const CARRYING_DEVIATION: f32 = 2e-5;
/// Two bodies rotate together while their spins differ by less than this share.
const TOGETHER: f32 = 0.1;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ContactMode {
    /// The contacts of the step's start are used for the whole step.
    Steady,
    /// The same, but the bodies approach fast enough for an impact.
    Impact,
    /// The contacts are found again in each substep.
    Turning,
}

/// Whether something other than contact can rotate it: it is not dynamic, or it has joints.
fn is_driven(body: &Body) -> bool {
    !body.is_dynamic() || !body.joints.is_empty()
}

impl ContactMode {
    /// For two bodies that are near enough to touch within a step of `dt`.
    pub fn of([a, b]: [&Body; 2], manifolds: &[Manifold], dt: f32) -> Self {
        let margin = a.margin().min(b.margin());
        let travel = a.velocity.distance(b.velocity) * dt;
        let both_compound = a.collision_shape.piece_count() > 1 && b.collision_shape.piece_count() > 1;
        let turns_fast = |body: &Body| {
            let angle = if body.core_extent > 0.0 { body.spin.length() * dt } else { 0.0 };
            let deviates = angle * (angle * body.core_extent + travel) > FAST_DEVIATION * margin;
            match (is_driven(body), both_compound) {
                (true, _) => deviates || angle > FAST_TURNS[0],
                (false, false) => deviates || angle > FAST_TURNS[1],
                (false, true) => angle > FAST_TURNS[2],
            }
        };
        let slower = if a.spin.length_squared() <= b.spin.length_squared() { a } else { b };
        let carries = slower.spin.length() * dt * travel > CARRYING_DEVIATION * margin
            && (is_driven(slower) || a.spin.distance(b.spin) < TOGETHER * slower.spin.length());
        let is_turning =
            carries || [a, b].into_iter().any(|body| turns_fast(body) || body.inertia_ratio() > SLENDER_RATIO);
        // A deforming mesh is posed only for the ends of a step.
        if is_turning && a.deforming().or(b.deforming()).is_none() {
            return Self::Turning;
        }
        let closing = |normal: Vec3, arms: [Vec3; 2]| (a.velocity_at(arms[0]) - b.velocity_at(arms[1])).dot(normal);
        let hits = |manifold: &Manifold| {
            manifold.points().iter().any(|point| closing(manifold.normal, point.arms) > IMPACT_SPEED)
        };
        if manifolds.iter().any(hits) { Self::Impact } else { Self::Steady }
    }
}
