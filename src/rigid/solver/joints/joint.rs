//! One joint in a mechanism: its position error, its Jacobian J, and its blocks of the system's matrix.
//!
//! J maps the two bodies' velocities to six relative ones, the second's minus the first's: that of the anchors (m/s),
//! and the spin (rad/s). A ball joint constrains only the first three. A hinge also constrains the two across its axis,
//! and the last while a limit or its motor is in the active set. A fixed joint constrains all six. So does a slider, but for the first
//! three along its axis, which are as a hinge's last; its anchor on the first body is wherever the second's has slid to.

use std::f64::consts::TAU;

use glam::{DMat3, DQuat, DVec3, Quat, Vec3};

use super::axial::Axial;
use super::cholesky::Block;
use crate::rigid::solver::body_states::{BodyStates, Slot};
use crate::rigid::solver::constraint::{Constraint, ConstraintKind, Impulses};

/// A linear part and an angular part in `f64`: of a velocity, a displacement or an impulse.
pub type DSpatialVector = [DVec3; 2];

/// A body's translation (m) and rotation.
pub type PoseChange = (Vec3, Quat);

/// The penalty weights ρ on an error of velocity: at the anchor (kg), and in spin (kg·m²).
#[derive(Clone, Copy, Default)]
pub struct Penalty {
    pub linear: f64,
    pub angular: f64,
}

#[derive(Clone, Copy)]
pub struct MechanismJoint {
    /// Its index in its batch's constraints.
    pub index: u32,
    pub constraint: Constraint,
    pub slots: [Slot; 2],
    /// Its bodies' indices in its mechanism's nodes.
    pub nodes: [u32; 2],
    /// Whether each body can rotate.
    pub turns: [bool; 2],
    /// The length that its errors are measured against (m).
    pub size: f64,
    pub arms: [DVec3; 2],
    /// A hinge's or a slider's axis in the world; zero for the others.
    axis: DVec3,
    /// A hinge's angle, counting whole turns (rad); or a slider's travel (m).
    angle: f64,
    pub axial: Option<Axial>,
    /// From the first's anchor to the second's (m), and from the first's axis or frame to the second's (rad).
    pub error: DSpatialVector,
    /// The target for J·v.
    pub target: DSpatialVector,
    /// The accumulated impulse on the second body in this substep, without that of `axial`.
    pub impulse: DSpatialVector,
}

/// `turn`·`vector` − `vector`, computed without cancellation.
fn moved_by(turn: Quat, vector: DVec3) -> DVec3 {
    let axis = turn.xyz().as_dvec3();
    let twice = axis.cross(vector) * 2.0;
    twice * f64::from(turn.w) + axis.cross(twice)
}

fn outer(a: DVec3, b: DVec3) -> DMat3 {
    DMat3::from_cols(a * b.x, a * b.y, a * b.z)
}

/// The matrix that takes v to `arm` × v.
fn skew(arm: DVec3) -> DMat3 {
    DMat3::from_cols(arm.cross(DVec3::X), arm.cross(DVec3::Y), arm.cross(DVec3::Z))
}

/// Adds a 3 × 3 matrix to one quarter of a block. `row` and `column` are 0 for linear, and 1 for angular.
pub fn add_quarter(block: &mut Block, row: usize, column: usize, quarter: DMat3) {
    for (to, from) in block[3 * column..].iter_mut().zip(quarter.to_cols_array_2d()) {
        (0..3).for_each(|index| to[3 * row + index] += from[index]);
    }
}

impl MechanismJoint {
    /// The impulses of `constraint` are those of a substep of `h` seconds.
    pub fn new(index: u32, constraint: Constraint, slots: [Slot; 2], size: f32, h: f32) -> Self {
        let (limits, motor) = constraint.kind.axial();
        let axial =
            (limits.is_some() || motor.is_some()).then(|| Axial::new(limits, motor, constraint.impulses.axial, h));
        Self {
            index,
            constraint,
            slots,
            nodes: [0; 2],
            turns: [false; 2],
            size: size.into(),
            arms: DSpatialVector::default(),
            axis: DVec3::ZERO,
            angle: constraint.angle.into(),
            axial,
            error: DSpatialVector::default(),
            target: DSpatialVector::default(),
            impulse: [constraint.impulses.linear.into(), constraint.impulses.angular.into()],
        }
    }

    fn slides(&self) -> bool {
        matches!(self.constraint.kind, ConstraintKind::Slider { .. })
    }

    /// Whether it allows no turn at all.
    fn is_locked(&self) -> bool {
        matches!(self.constraint.kind, ConstraintKind::Fixed | ConstraintKind::Slider { .. })
    }

    /// `vector` with `amount` added along its one freedom.
    fn plus_axial(&self, [linear, angular]: DSpatialVector, amount: f64) -> DSpatialVector {
        if self.slides() { [linear + self.axis * amount, angular] } else { [linear, angular + self.axis * amount] }
    }

    /// Updates its arms, axis, angle and error from the bodies' poses. They have moved at their present velocities for
    /// `elapsed` seconds since the last call, which tells what turn a hinge is in.
    pub fn measure(&mut self, states: &BodyStates, elapsed: f64) {
        let [first, second] = [0, 1].map(|side| self.constraint.frames[side].turned(states.turn(self.slots[side])));
        let [from, to] = self.slots.map(|slot| states.displacements[slot as usize][0].truncate().as_dvec3());
        self.arms = [first.arm.into(), second.arm.into()];
        self.error[0] = self.constraint.offset.as_dvec3() + (to - from) + (self.arms[1] - self.arms[0]);
        if self.is_locked() {
            let [own, other] =
                [first, second].map(|frame| [frame.axis, frame.reference, frame.axis.cross(frame.reference)]);
            self.error[1] = 0.5 * (0..3).map(|index| own[index].as_dvec3().cross(other[index].into())).sum::<DVec3>();
        }
        if self.slides() {
            self.axis = first.axis.as_dvec3().normalize();
            self.angle = self.error[0].dot(self.axis);
            self.arms[0] += self.axis * self.angle;
            self.error[0] -= self.axis * self.angle;
        }
        let ConstraintKind::Hinge { limits, .. } = self.constraint.kind else { return };
        let expected = self.angle + self.axial_speed(states) * elapsed;
        self.axis = first.axis.as_dvec3().normalize();
        self.error[1] = self.axis.cross(second.axis.into());
        if limits.is_some() {
            let within_a_turn = f64::from(first.angle_to(&second));
            self.angle = within_a_turn + TAU * ((expected - within_a_turn) / TAU).round();
        }
    }

    /// How far it is open, or past a limit: in metres, and in radians.
    pub fn violations(&self) -> [f64; 2] {
        let past = |[low, high]: [f32; 2]| (f64::from(low) - self.angle).max(self.angle - f64::from(high));
        let mut violations = self.error.map(DVec3::length);
        let axial = &mut violations[usize::from(!self.slides())];
        *axial = axial.max(self.constraint.kind.axial().0.map_or(0.0, past));
        violations
    }

    /// See [`Axial::set_speed_bounds`].
    pub fn set_speed_bounds(&mut self, h: f64, returns: bool) {
        self.axial.iter_mut().for_each(|axial| axial.set_speed_bounds(self.angle, h, returns));
    }

    /// J times a spatial vector of each body.
    pub fn relative(&self, [first, second]: [DSpatialVector; 2]) -> DSpatialVector {
        let at_anchor = |[linear, angular]: DSpatialVector, arm: DVec3| linear + angular.cross(arm);
        [at_anchor(second, self.arms[1]) - at_anchor(first, self.arms[0]), second[1] - first[1]]
    }

    pub fn velocity(&self, states: &BodyStates) -> DSpatialVector {
        self.relative(self.slots.map(|slot| states.velocities[slot as usize].map(|part| part.truncate().as_dvec3())))
    }

    pub fn axial_speed(&self, states: &BodyStates) -> f64 {
        if self.slides() {
            return self.velocity(states)[0].dot(self.axis);
        }
        let [first, second] = self.slots.map(|slot| states.velocities[slot as usize][1]);
        (second - first).truncate().as_dvec3().dot(self.axis)
    }

    /// The residual r: the change of J·v that would satisfy it.
    pub fn residual(&self, states: &BodyStates) -> DSpatialVector {
        let [linear, angular] = self.velocity(states);
        let constrained_speed = self.axial.and_then(|axial| axial.constrained_speed()).unwrap_or(0.0);
        let target = self.plus_axial(self.target, constrained_speed);
        [target[0] - linear, target[1] - angular]
    }

    /// What these changes of the bodies' poses would add to `error`, without linearising the rotations.
    pub fn drift(&self, [(from, first), (to, second)]: [PoseChange; 2]) -> DSpatialVector {
        let linear = (to - from).as_dvec3() + (moved_by(second, self.arms[1]) - moved_by(first, self.arms[0]));
        let (own, other) = (moved_by(first, self.axis), moved_by(second, self.axis));
        if !self.is_locked() {
            return [linear, (self.axis + own).cross(other - own)];
        }
        let (axis, turn): (_, DQuat) = (self.axis + own, second.as_dquat() * first.as_dquat().conjugate());
        [linear - axis * linear.dot(axis), turn.xyz() * 2f64.copysign(turn.w)]
    }

    /// The larger of an error's two parts: the linear as a share of `size`, and the angular in radians.
    pub fn norm(&self, error: DSpatialVector) -> f64 {
        (error[0].length_squared() / (self.size * self.size)).max(error[1].length_squared()).sqrt()
    }

    /// The part of a vector that it constrains whatever its limits and its motor do.
    pub fn across(&self, [linear, angular]: DSpatialVector) -> DSpatialVector {
        if self.is_locked() {
            [linear - self.axis * linear.dot(self.axis), angular]
        } else {
            [linear, self.axis.cross(angular.cross(self.axis))]
        }
    }

    fn is_axis_constrained(&self) -> bool {
        self.axial.is_some_and(|axial| axial.constrained_speed().is_some())
    }

    /// ρ·`residual`, over the rows that are constrained.
    pub fn penalty_impulse(&self, residual: DSpatialVector, penalty: Penalty) -> DSpatialVector {
        let [linear, angular] = if self.is_axis_constrained() { residual } else { self.across(residual) };
        [linear * penalty.linear, angular * penalty.angular]
    }

    /// `impulse`, and that which its motor has yet to give, or that a limit which has left the active set must take back.
    pub fn with_missing(&self, impulse: DSpatialVector) -> DSpatialVector {
        self.plus_axial(impulse, self.axial.map_or(0.0, |axial| axial.missing_impulse()))
    }

    /// Its accumulated impulse in this substep, with that of the limits and the motor.
    pub fn total_impulse(&self) -> DSpatialVector {
        self.plus_axial(self.impulse, self.axial.map_or(0.0, |axial| axial.impulse))
    }

    pub fn add_impulse(&mut self, impulse: DSpatialVector) {
        let ([linear, angular], along) = (self.across(impulse), impulse[usize::from(!self.slides())].dot(self.axis));
        self.impulse[0] += linear;
        self.impulse[1] += angular;
        self.axial.iter_mut().for_each(|axial| axial.impulse += along);
    }

    pub fn clear_impulse(&mut self) {
        self.impulse = DSpatialVector::default();
        self.axial.iter_mut().for_each(|axial| axial.impulse = 0.0);
    }

    /// Jᵀ · `impulse`, for one body.
    pub fn on_body(&self, side: usize, [linear, angular]: DSpatialVector) -> DSpatialVector {
        let sign = if side == 0 { -1.0 } else { 1.0 };
        let torque = if self.turns[side] { self.arms[side].cross(linear) + angular } else { DVec3::ZERO };
        [linear * sign, torque * sign]
    }

    /// Adds the block of Jᵀ·ρ·J that is in the row of one side and the column of another.
    pub fn add_block(&self, block: &mut Block, [row, column]: [usize; 2], penalty: Penalty) {
        let sign = if row == column { 1.0 } else { -1.0 };
        let (linear, angular) = (penalty.linear * sign, penalty.angular * sign);
        let (own, other) = (self.arms[row], self.arms[column]);
        add_quarter(block, 0, 0, DMat3::from_diagonal(DVec3::splat(linear)));
        if self.turns[row] {
            add_quarter(block, 1, 0, skew(own * linear));
        }
        if self.turns[column] {
            add_quarter(block, 0, 1, skew(other * -linear));
        }
        if self.turns[row] && self.turns[column] {
            let free_axis = if self.is_axis_constrained() || self.is_locked() { DVec3::ZERO } else { self.axis };
            let held = if self.is_locked() { 1.0 } else { self.axis.length_squared() };
            let diagonal = own.dot(other) * linear + held * angular;
            let off_diagonal = outer(other * linear, own) + outer(free_axis * angular, free_axis);
            add_quarter(block, 1, 1, DMat3::from_diagonal(DVec3::splat(diagonal)) - off_diagonal);
        }
        if self.slides() && !self.is_axis_constrained() {
            // The row along its axis is taken out again.
            let [own, other] = [row, column].map(|side| self.on_body(side, [self.axis, DVec3::ZERO]));
            for (row, column) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                add_quarter(block, row, column, outer(own[row] * -penalty.linear, other[column]));
            }
        }
    }

    /// Its constraint with the final impulses and angle, to be stored for the next step.
    pub fn outcome(&self) -> Constraint {
        let axial = self.axial.map_or(Vec3::ZERO, |axial| axial.parts());
        let impulses = Impulses { linear: self.impulse[0].as_vec3(), angular: self.impulse[1].as_vec3(), axial };
        Constraint { impulses, angle: self.angle as f32, ..self.constraint }
    }
}
