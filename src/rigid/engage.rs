//! The rigid side of two-way contact with soft bodies and grains.
//!
//! A dynamic body that their points may push in a step is *engaged*. This file keeps such bodies awake, and describes
//! their contacts and joints as constraint rows, so that their proxies are held as they are. `proxy_impulses` takes the
//! result back.

use glam::{Vec3, Vec4};
use smallvec::SmallVec;

use super::body::Activity;
use super::joint::ActiveConstraint;
use super::narrow::Manifold;
use super::solver::{Constraint, ConstraintKind, Jacobian};
use super::{Bodies, BodyId, Motor};
use crate::geometry::Aabb;

/// What decides which bodies are engaged in a step.
#[derive(Default)]
pub struct Engagement {
    /// The boxes that the points stay within.
    pub regions: Vec<Aabb>,
    /// The bodies that points are pinned to.
    pub pin_holders: Vec<BodyId>,
}

/// An impulse (N·s), with the work that it did on the body's proxy in `w` (J); and an angular impulse about the centre
/// of mass (N·m·s).
pub type ProxyImpulse = [Vec4; 2];

/// One row of a constraint between two bodies. A linear row is in N, m and m/s, and an angular one in N·m, rad and
/// rad/s.
#[derive(Clone, Copy)]
pub struct ConstraintRow {
    pub jacobian: Jacobian,
    /// Its force at the end of the last step, to warm start from.
    pub force: f32,
    /// The lower and upper bounds on the force.
    pub limits: [f32; 2],
    /// For a friction row, the coefficient: the limits widen by this times the force of the contact rows before it.
    pub friction: f32,
    /// How far it can close before it acts, as a speculative contact does.
    pub gap: f32,
    /// The target speed of a motor.
    pub speed: f32,
}

/// A contact manifold, joint, spring or wheel as rows, at the start of a step.
pub struct ProxyConstraint {
    pub ids: [Option<BodyId>; 2],
    pub rows: SmallVec<[ConstraintRow; 7]>,
    /// If one of the bodies deforms, how fast that moves its surface here (m/s).
    pub surface_velocity: Option<Vec3>,
}

impl ConstraintRow {
    /// A row with no bounds on its force.
    fn bilateral(jacobian: Jacobian, force: f32) -> Self {
        Self { jacobian, force, limits: [f32::MIN, f32::MAX], friction: 0.0, gap: 0.0, speed: 0.0 }
    }

    /// A row that applies the same force throughout the step.
    fn constant(jacobian: Jacobian, force: f32) -> Self {
        Self { limits: [force; 2], ..Self::bilateral(jacobian, force) }
    }
}

/// A row for each point, two for sliding friction and one for twisting friction. `rate` is the substeps per second,
/// which converts the manifold's impulses to forces.
fn manifold_rows(manifold: &Manifold, friction: f32, rate: f32) -> SmallVec<[ConstraintRow; 7]> {
    let normal = manifold.normal;
    let (first, second) = manifold.normal.any_orthonormal_pair();
    let points = manifold.points().iter().map(|point| ConstraintRow {
        limits: [0.0, f32::MAX],
        gap: point.separation.max(0.0),
        ..ConstraintRow::bilateral(Jacobian::at(point.arms, normal), point.impulse * rate)
    });
    let friction_row = |jacobian, force, friction| ConstraintRow {
        limits: [0.0; 2],
        friction,
        ..ConstraintRow::bilateral(jacobian, force)
    };
    let tangents = [first, second].map(|axis| {
        friction_row(Jacobian::at(manifold.arms, axis), manifold.friction_impulse.dot(axis) * rate, friction)
    });
    let spread = manifold.points().iter().map(|point| point.arms[0].distance(manifold.arms[0])).sum::<f32>();
    let twist = friction_row(
        Jacobian::about(normal),
        manifold.angular_impulse.dot(normal) * rate,
        friction * spread / manifold.count as f32,
    );
    points.chain(tangents).chain([twist]).collect()
}

/// If the constraint is in a coupled mechanism, its bilateral rows are left out: the mechanism's response enforces
/// those.
fn constraint_rows(constraint: &Constraint, rate: f32, is_coupled: bool) -> SmallVec<[ConstraintRow; 7]> {
    let arms = constraint.frames.map(|frame| frame.arm);
    let frame = constraint.frames[0];
    let impulses = constraint.impulses;
    let rows_along = |axes: [Vec3; 3], row: fn(Jacobian, f32) -> ConstraintRow| {
        (0..3).map(move |index| row(Jacobian::at(arms, axes[index]), impulses.linear[index] * rate))
    };
    let rows_about = |axes: &[Vec3]| -> SmallVec<[ConstraintRow; 3]> {
        axes.iter()
            .map(|&axis| ConstraintRow::bilateral(Jacobian::about(axis), impulses.angular.dot(axis) * rate))
            .collect()
    };
    let across = [frame.reference, frame.axis.cross(frame.reference)];
    match constraint.kind {
        ConstraintKind::Spring { .. } => {
            rows_along([(constraint.offset + arms[1] - arms[0]).normalize_or_zero(); 3], ConstraintRow::constant)
                .take(1)
                .collect()
        }
        ConstraintKind::Wheel(wheel) => rows_along(wheel.axes, ConstraintRow::constant).collect(),
        ConstraintKind::Ball => rows_along(Vec3::AXES, ConstraintRow::bilateral).filter(|_| !is_coupled).collect(),
        ConstraintKind::Fixed => rows_about(&Vec3::AXES)
            .into_iter()
            .chain(rows_along(Vec3::AXES, ConstraintRow::bilateral))
            .filter(|_| !is_coupled)
            .collect(),
        ConstraintKind::Hinge { .. } => {
            let bilateral_rows =
                rows_about(&across).into_iter().chain(rows_along(Vec3::AXES, ConstraintRow::bilateral));
            let axial = axial_rows(constraint, constraint.angle, rate, |sign| Jacobian::about(frame.axis * sign));
            axial.chain(bilateral_rows.filter(|_| !is_coupled)).collect()
        }
        ConstraintKind::Slider { .. } => {
            // It acts on the first body where the second's anchor has come to.
            let arms = [arms[0] + frame.axis * constraint.travel(), arms[1]];
            let sideways =
                across.map(|axis| ConstraintRow::bilateral(Jacobian::at(arms, axis), impulses.linear.dot(axis) * rate));
            let axial = axial_rows(constraint, constraint.travel(), rate, |sign| Jacobian::at(arms, frame.axis * sign));
            axial.chain(rows_about(&Vec3::AXES).into_iter().chain(sideways).filter(|_| !is_coupled)).collect()
        }
    }
}

/// The rows of the motor and the limits of a hinge or a slider that is at `place`. `along` gives the Jacobian of its motion, times a sign.
fn axial_rows(
    constraint: &Constraint,
    place: f32,
    rate: f32,
    along: impl Fn(f32) -> Jacobian,
) -> impl Iterator<Item = ConstraintRow> {
    let ((limits, motor), impulses) = (constraint.kind.axial(), constraint.impulses.axial);
    let motor = motor.map(|Motor { speed, torque }| ConstraintRow {
        limits: [-torque, torque],
        speed,
        ..ConstraintRow::bilateral(along(1.0), impulses.z * rate)
    });
    let stops = limits
        .into_iter()
        .flat_map(move |[low, high]| [(1.0, place - low, impulses.x), (-1.0, high - place, -impulses.y)]);
    motor.into_iter().chain(stops.map(move |(sign, room, impulse)| ConstraintRow {
        limits: [0.0, f32::MAX],
        gap: room.max(0.0),
        ..ConstraintRow::bilateral(along(sign), impulse * rate)
    }))
}

impl Bodies {
    /// Wakes the sleeping bodies that points may push.
    pub(super) fn wake_for(&mut self, engagement: &Engagement) {
        let sleeps = |body: &super::Body| matches!(body.activity, Activity::Asleep(_));
        engagement.regions.iter().for_each(|region| self.wake_within(region, sleeps));
        for &id in &engagement.pin_holders {
            if sleeps(&self.store[id]) {
                self.wake(id);
            }
        }
    }

    /// Lists the engaged bodies of this step. They stay awake, but their sleep timers run, so that they can sleep as soon as
    /// the points do.
    pub(super) fn engage(&mut self, engagement: &Engagement) {
        let mut engaged = engagement.pin_holders.clone();
        if !engagement.regions.is_empty() {
            self.refresh_trees();
        }
        engagement.regions.iter().for_each(|region| self.broad.overlapping(&self.store, region, |id| engaged.push(id)));
        let can_be_pushed = |body: &super::Body| body.is_dynamic() && body.is_enabled && body.awake_index().is_some();
        engaged.retain(|&id| can_be_pushed(&self.store[id]));
        engaged.sort_unstable();
        engaged.dedup();
        self.engaged = engaged;
    }

    /// Calls `visit` with each body whose fat box meets `bounds`.
    pub fn each_within(&self, bounds: &Aabb, mut visit: impl FnMut(BodyId, &super::Body)) {
        self.broad.overlapping(&self.store, bounds, |id| visit(id, &self.store[id]));
    }

    /// Whether any body that is awake and `wanted` reaches into `bounds`.
    pub fn any_within(&self, bounds: &Aabb, wanted: impl Fn(&super::Body) -> bool) -> bool {
        let mut is_found = false;
        if !self.awake.is_empty() && !bounds.is_empty() {
            self.each_within(bounds, |_, body| is_found |= body.awake_index().is_some() && wanted(body));
        }
        is_found
    }

    /// Wakes the dynamic bodies that reach into `bounds`, and starts their time at rest again: points may have left them.
    pub fn stir(&mut self, bounds: &Aabb) {
        let mut found = Vec::new();
        self.refresh_trees();
        self.each_within(bounds, |id, body| found.extend(body.is_dynamic().then_some(id)));
        found.sort_unstable();
        found.into_iter().for_each(|id| self.keep_awake(id));
    }

    /// The dynamic bodies that points may push in the current step, sorted.
    pub fn engaged(&self) -> &[BodyId] {
        &self.engaged
    }

    /// The world's rigid substeps in a step. An engaged body takes a [`ProxyImpulse`] in each.
    pub fn substeps(&self) -> u32 {
        self.substeps
    }

    /// Both bodies of every touching pair and every constraint in which one is `wanted`. The list may have repeats.
    pub fn neighbours(&self, wanted: impl Fn(BodyId) -> bool) -> Vec<BodyId> {
        let touching = self.pairs.iter().filter(|pair| pair.is_touching()).map(|pair| pair.ids.map(Some));
        let all = touching.chain(self.active_constraints.iter().map(|active| active.ids));
        all.filter(|ids| ids.iter().flatten().any(|&id| wanted(id))).flatten().flatten().collect()
    }

    /// The rows of every manifold and constraint that acts on a `wanted` body.
    pub fn proxy_constraints(&self, wanted: impl Fn(BodyId) -> bool) -> Vec<ProxyConstraint> {
        let rate = self.substeps as f32 / self.environment.dt();
        let mut constraints = Vec::new();
        for pair in self.pairs.iter().filter(|pair| !pair.manifolds.is_empty() && pair.ids.into_iter().any(&wanted)) {
            let friction = pair
                .ids
                .map(|id| self.environment.sqrt_friction(&self.store[id].properties.def.material))
                .iter()
                .product();
            constraints.extend(pair.manifolds.iter().enumerate().map(|(index, manifold)| ProxyConstraint {
                ids: pair.ids.map(Some),
                rows: manifold_rows(manifold, friction, rate),
                surface_velocity: pair.surface_velocities.as_ref().map(|velocities| velocities[index]),
            }));
        }
        let active_constraints =
            self.active_constraints.iter().filter(|active| active.ids.into_iter().flatten().any(&wanted));
        let is_coupled =
            |active: &ActiveConstraint| active.ids.into_iter().flatten().any(|id| self.is_in_coupled_mechanism(id));
        let others = active_constraints.map(|active| ProxyConstraint {
            ids: active.ids,
            rows: constraint_rows(&active.constraint, rate, is_coupled(active)),
            surface_velocity: None,
        });
        constraints.extend(others.filter(|constraint| !constraint.rows.is_empty()));
        constraints
    }
}
