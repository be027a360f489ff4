//! Constraints other than contacts, and the solver for the compliant ones: springs and wheels, which are solved one at
//! a time. Joints are solved in `joints`.

use glam::{Vec2, Vec3};
use serde::{Deserialize, Serialize};

use super::body_states::{BodyStates, Jacobian, Slot};
use crate::rigid::joint::Motor;

/// A spring's implicitness is this times ω²h², up to 1. So a slow spring is explicit and loses no energy, and a fast
/// one is implicit and stable.
const IMPLICIT_FROM: f32 = 20.0;
/// A suspension at the end of its travel is this many times as stiff.
const BUMP_STOP: f32 = 50.0;

/// A constraint's anchor and axes on one body. They are in the world's axes during a step.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JointFrame {
    /// From the centre of mass to the anchor (m).
    pub arm: Vec3,
    pub axis: Vec3,
    /// Perpendicular to the axis. A hinge's angle is that between its two frames' references.
    pub reference: Vec3,
}

impl JointFrame {
    pub fn turned(&self, by: glam::Quat) -> Self {
        Self { arm: by * self.arm, axis: by * self.axis, reference: by * self.reference }
    }

    /// The angle from it to `other` about its axis, from -π to π.
    pub fn angle_to(&self, other: &Self) -> f32 {
        libm::atan2f(self.reference.cross(other.reference).dot(self.axis), self.reference.dot(other.reference))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Spring {
    /// N/m.
    pub stiffness: f32,
    /// N·s/m.
    pub damping: f32,
}

/// A wheel on the ground, for one step.
#[derive(Clone, Copy, Debug)]
pub struct WheelContact {
    /// The spring, converted to act along the ground's normal, as are the two lengths that follow.
    pub suspension: Spring,
    /// How far the suspension is compressed at the start of the step, and how far it can be (m).
    pub compression: f32,
    pub travel: f32,
    /// The direction in which the wheel moves, and the ground's extra slope that way, beyond its tangent plane's.
    pub heading: Vec3,
    pub climb: f32,
    /// The ground's normal, then the wheel's forward and sideways directions.
    pub axes: [Vec3; 3],
    pub friction: f32,
    /// The engine's force, and the brake's largest force (N).
    pub drive: f32,
    pub brake: f32,
    pub rolling_resistance: f32,
}

#[derive(Clone, Copy, Debug)]
pub enum ConstraintKind {
    Spring { spring: Spring, length: f32 },
    Ball,
    Hinge { limits: Option<[f32; 2]>, motor: Option<Motor> },
    Fixed,
    Slider { limits: Option<[f32; 2]>, motor: Option<Motor> },
    Wheel(WheelContact),
}

impl ConstraintKind {
    /// The limits and the motor of a hinge or a slider.
    pub fn axial(self) -> (Option<[f32; 2]>, Option<Motor>) {
        match self {
            Self::Hinge { limits, motor } | Self::Slider { limits, motor } => (limits, motor),
            _ => (None, None),
        }
    }

    /// The same without those.
    pub fn bare(self) -> Self {
        match self {
            Self::Hinge { .. } => Self::Hinge { limits: None, motor: None },
            Self::Slider { .. } => Self::Slider { limits: None, motor: None },
            other => other,
        }
    }
}

/// A constraint's accumulated impulses, from its last substep.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Impulses {
    /// A joint's, at its anchor; a spring's, in `x`; or a wheel's, along each of its `axes` (N·s).
    pub linear: Vec3,
    /// A joint's, about the axes that it holds (N·m·s). A wheel keeps in `x` the linear impulse that its climb costs (N·s).
    pub angular: Vec3,
    /// About a hinge's axis (N·m·s), or along a slider's (N·s): those of its lower limit, its upper limit and its motor.
    pub axial: Vec3,
}

impl Impulses {
    pub fn scaled(self, by: f32) -> Self {
        Self { linear: self.linear * by, angular: self.angular * by, axial: self.axial * by }
    }
}

/// A spring, joint or wheel between two bodies, as the solver takes it.
#[derive(Clone, Copy, Debug)]
pub struct Constraint {
    /// At the start of the step.
    pub frames: [JointFrame; 2],
    /// From the first's centre of mass to the second's, at the start of the step.
    pub offset: Vec3,
    pub kind: ConstraintKind,
    pub impulses: Impulses,
    /// The angle of a hinge with limits, counting whole turns (rad).
    pub angle: f32,
}

/// One of the three passes over the constraints in a substep.
#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    WarmStart,
    /// Before positions are integrated: springs and friction act.
    Solve,
    /// After that: only friction acts.
    Relax,
}

/// Solves single rows between two bodies.
struct RowSolver<'a> {
    states: &'a mut BodyStates,
    slots: [Slot; 2],
    h: f32,
}

impl RowSolver<'_> {
    fn speed(&self, jacobian: &Jacobian) -> f32 {
        jacobian.of(&self.states.velocities, self.slots)
    }

    /// 1 / (J·M⁻¹·Jᵀ), or 0 if neither body can move.
    fn effective_mass(&self, jacobian: &Jacobian) -> f32 {
        Some(self.states.mobility(self.slots, jacobian, jacobian).recip())
            .filter(|mass| mass.is_finite())
            .unwrap_or(0.0)
    }

    /// Applies the difference between `total` and the `accumulated` impulse, which becomes `total`.
    fn set_impulse(&mut self, jacobian: &Jacobian, accumulated: &mut f32, total: f32) {
        self.states.apply_impulse(self.slots, jacobian, total - std::mem::replace(accumulated, total));
    }

    /// The new accumulated impulse of a spring that is `stretch` longer than at rest (m).
    ///
    /// It solves λ = −h·k·x − h·(c + θ·h·k)·v′, for the stiffness k (N/m), the damping c (N·s/m), the stretch x, the
    /// implicitness θ, and the speed v′ after the impulse.
    fn spring_impulse(&self, spring: Spring, jacobian: &Jacobian, stretch: f32, accumulated: f32) -> f32 {
        let mobility = self.states.mobility(self.slots, jacobian, jacobian);
        let h = self.h;
        let implicitness = (spring.stiffness * h * h * mobility * IMPLICIT_FROM).min(1.0);
        let resistance = h * (spring.damping + implicitness * h * spring.stiffness);
        accumulated
            - (h * spring.stiffness * stretch + resistance * self.speed(jacobian) + accumulated)
                / (1.0 + resistance * mobility)
    }

    fn solve_wheel(
        &mut self,
        wheel: &WheelContact,
        [up, forward, sideways, ahead]: &[Jacobian; 4],
        pass: Pass,
        impulses: &mut Impulses,
    ) {
        let accumulated = &mut impulses.linear;
        if pass == Pass::Solve {
            let climbed = wheel.climb * ahead.of(&self.states.displacements, self.slots).max(0.0);
            let mut compression = wheel.compression - up.of(&self.states.displacements, self.slots) + climbed;
            let mut spring = wheel.suspension;
            if compression > wheel.travel {
                spring.stiffness *= BUMP_STOP;
                compression += wheel.travel / BUMP_STOP - wheel.travel;
            }
            let total = if compression > 0.0 {
                self.spring_impulse(spring, up, -compression, accumulated.x).max(0.0)
            } else {
                0.0
            };
            self.set_impulse(up, &mut accumulated.x, total);
        }
        // The work of a climb is taken from the forward speed. That can stop the wheel, but not throw it back.
        let climb_impulse = (impulses.angular.x - self.speed(ahead) * self.effective_mass(ahead))
            .max(-wheel.climb * accumulated.x)
            .min(0.0);
        self.set_impulse(ahead, &mut impulses.angular.x, climb_impulse);

        let drive = wheel.drive * self.h;
        let brake = wheel.brake * self.h + wheel.rolling_resistance * accumulated.x;
        let rolling =
            (accumulated.y - self.speed(forward) * self.effective_mass(forward)).max(drive - brake).min(drive + brake);
        let total = Vec2::new(rolling, accumulated.z - self.speed(sideways) * self.effective_mass(sideways));
        let total = total * (wheel.friction * accumulated.x / total.length()).min(1.0);
        self.set_impulse(forward, &mut accumulated.y, total.x);
        self.set_impulse(sideways, &mut accumulated.z, total.y);
    }
}

impl Constraint {
    /// Whether a motor or an engine drives it, however slowly.
    pub fn is_driven(&self) -> bool {
        match self.kind {
            ConstraintKind::Wheel(wheel) => wheel.drive != 0.0,
            kind => kind.axial().1.is_some_and(|motor| motor.speed != 0.0 && motor.torque > 0.0),
        }
    }

    /// Whether it is a joint, which a mechanism solves.
    pub fn is_joint(&self) -> bool {
        !matches!(self.kind, ConstraintKind::Spring { .. } | ConstraintKind::Wheel(_))
    }

    /// How far the second's anchor is along the first's axis at the start of the step (m).
    pub fn travel(&self) -> f32 {
        (self.offset + self.frames[1].arm - self.frames[0].arm).dot(self.frames[0].axis)
    }

    /// One pass over a spring or a wheel. A joint is left alone.
    pub fn solve(&mut self, states: &mut BodyStates, slots: [Slot; 2], pass: Pass, h: f32) {
        let impulses = &mut self.impulses;
        match &self.kind {
            ConstraintKind::Spring { spring, length } if pass != Pass::Relax => {
                let arms = [0, 1].map(|side| states.turn(slots[side]) * self.frames[side].arm);
                let [from, to] = slots.map(|slot| states.displacements[slot as usize][0].truncate());
                let gap = self.offset + (to - from) + (arms[1] - arms[0]);
                let jacobian = Jacobian::at(arms, gap.normalize_or_zero());
                if pass == Pass::WarmStart {
                    return states.apply_impulse(slots, &jacobian, impulses.linear.x);
                }
                let mut solver = RowSolver { states, slots, h };
                let total = solver.spring_impulse(*spring, &jacobian, gap.length() - length, impulses.linear.x);
                solver.set_impulse(&jacobian, &mut impulses.linear.x, total);
            }
            ConstraintKind::Wheel(wheel) => {
                // The contact stays under its wheel, so its arms do not rotate with the bodies.
                let [up, forward, sideways] = wheel.axes;
                let arms = self.frames.map(|frame| frame.arm);
                let rows = [up, forward, sideways, wheel.heading].map(|axis| Jacobian::at(arms, axis));
                if pass == Pass::WarmStart {
                    let accumulated = impulses.linear.extend(impulses.angular.x);
                    return (0..4).for_each(|index| states.apply_impulse(slots, &rows[index], accumulated[index]));
                }
                RowSolver { states, slots, h }.solve_wheel(wheel, &rows, pass, impulses);
            }
            _ => {}
        }
    }
}
