//! Springs and joints between bodies.

use std::f32::consts::TAU;

use glam::{Quat, Vec3};
use serde::{Deserialize, Serialize};

use super::joint_warnings::Overload;
use super::solver::{Constraint, ConstraintKind, Impulses, JointFrame, Spring};
use super::{Bodies, BodyId, Store, VehicleId};
use crate::base::Growth;
use crate::base::check;
use crate::base::{Error, Result};

slotmap::new_key_type! {
    /// Names a spring or a joint in its world. It goes stale when that is removed, or either of its bodies is.
    pub struct JointId;
}

/// Turns a hinge, or drives a slider.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Motor {
    /// The speed that it aims for (rad/s; for a slider, m/s).
    pub speed: f32,
    /// The most torque that it has (N·m); for a slider, the most force (N).
    pub torque: f32,
}

/// What a joint does. Its points and axes are in the world, as the bodies stand when it is added.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(deny_unknown_fields)]
pub enum JointKind {
    /// Pulls and pushes along the line between two points.
    Spring {
        /// Where it holds `a`, and `b` or the world (m).
        ends: [Vec3; 2],
        /// N/m.
        stiffness: f32,
        /// N·s/m.
        damping: f32,
        /// At rest (m). By default that is its length now.
        length: Option<f32>,
    },
    /// Holds a point of each together.
    Ball {
        /// That point (m).
        anchor: Vec3,
    },
    /// Lets them only turn about one axis.
    Hinge {
        /// A point on the axis (m).
        anchor: Vec3,
        /// Its direction. Angles are those of `a` against `b` about this, from how they stand now.
        axis: Vec3,
        /// The least and the greatest angle (rad). They may be many turns apart.
        limits: Option<[f32; 2]>,
        /// What drives it.
        motor: Option<Motor>,
    },
    /// Allows no motion between them.
    Fixed {
        /// Where it joins them (m).
        anchor: Vec3,
    },
    /// Lets them only slide along one axis.
    Slider {
        /// A point on the axis (m).
        anchor: Vec3,
        /// Its direction. Travel is that of `a` against `b` along this, from where they stand now.
        axis: Vec3,
        /// The least and the greatest travel (m).
        limits: Option<[f32; 2]>,
        /// What drives it.
        motor: Option<Motor>,
    },
}

/// A spring or a joint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JointDef {
    /// A name for people.
    pub name: String,
    /// The body that it holds.
    pub a: BodyId,
    /// What it holds that to: another body, or the world.
    pub b: Option<BodyId>,
    /// What it does.
    pub kind: JointKind,
    /// Whether the two bodies collide. By default those on a spring do, and others do not.
    pub collides: Option<bool>,
    /// Whether it holds. A joint that is switched on again takes hold where `a` then has its anchor.
    pub enabled: bool,
    /// A number for the program's own use. The engine only keeps it and hands it back.
    pub user_data: u64,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Default for JointDef {
    fn default() -> Self {
        Self {
            user_data: 0,
            _growth: Growth,
            name: String::new(),
            a: BodyId::default(),
            b: None,
            kind: JointKind::Ball { anchor: Vec3::ZERO },
            collides: None,
            enabled: true,
        }
    }
}

impl JointKind {
    /// Where it holds `b` and `a`, and its unit axis.
    fn placement(&self) -> ([Vec3; 2], Vec3) {
        match *self {
            Self::Spring { ends: [on_a, on_b], .. } => ([on_b, on_a], Vec3::Y),
            Self::Ball { anchor } | Self::Fixed { anchor } => ([anchor; 2], Vec3::Y),
            Self::Hinge { anchor, axis, .. } | Self::Slider { anchor, axis, .. } => ([anchor; 2], axis.normalize()),
        }
    }

    pub(super) fn constraint_kind(&self) -> ConstraintKind {
        match *self {
            Self::Spring { ends: [on_a, on_b], stiffness, damping, length } => ConstraintKind::Spring {
                spring: Spring { stiffness, damping },
                length: length.unwrap_or(on_a.distance(on_b)),
            },
            Self::Ball { .. } => ConstraintKind::Ball,
            Self::Hinge { limits, motor, .. } => ConstraintKind::Hinge { limits, motor },
            Self::Fixed { .. } => ConstraintKind::Fixed,
            Self::Slider { limits, motor, .. } => ConstraintKind::Slider { limits, motor },
        }
    }
}

pub struct Joint {
    pub def: JointDef,
    /// Its frames on `b` and on `a`, each in that body's axes. A frame on the world is relative to the origin.
    pub(super) frames: [JointFrame; 2],
    /// Those that it was added with, once it has been switched.
    pub(super) first_frames: Option<[JointFrame; 2]>,
    /// Whether it and its bodies are enabled.
    pub holds: bool,
    pub(super) kind: ConstraintKind,
    pub impulses: Impulses,
    /// The angle of a hinge with limits after the last step, counting whole turns (rad).
    pub angle: f32,
    pub overload: Overload,
}

/// What an active constraint belongs to, and so where its impulses are stored between steps.
#[derive(Clone, Copy)]
pub enum Owner {
    Joint(JointId),
    Wheel(VehicleId, usize),
}

/// A joint, spring or wheel that is solved in this step. An id of none is the world.
pub struct ActiveConstraint {
    pub ids: [Option<BodyId>; 2],
    pub constraint: Constraint,
    pub owner: Owner,
}

/// The centre of mass and the rotation of a body, or of the world.
fn pose_of(bodies: &Store, id: Option<BodyId>) -> (Vec3, Quat) {
    id.map_or((Vec3::ZERO, Quat::IDENTITY), |id| (bodies[id].center, bodies[id].rotation))
}

impl Joint {
    pub fn ids(&self) -> [Option<BodyId>; 2] {
        [self.def.b, Some(self.def.a)]
    }

    /// Its anchor on one of its two bodies, from that body's centre of mass and in its axes (m).
    pub fn arm_on(&self, id: BodyId) -> Vec3 {
        self.frames[usize::from(id == self.def.a)].arm
    }

    pub fn disables_collision_with(&self, other: BodyId) -> bool {
        self.ids().contains(&Some(other)) && !self.def.collides.unwrap_or(self.is_spring())
    }

    pub fn is_spring(&self) -> bool {
        matches!(self.kind, ConstraintKind::Spring { .. })
    }

    /// Its constraint for a step that starts with the bodies as they are.
    pub fn constraint(&self, bodies: &Store) -> Constraint {
        let [(first, own), (second, other)] = self.ids().map(|id| pose_of(bodies, id));
        let frames = [self.frames[0].turned(own), self.frames[1].turned(other)];
        let angle = match self.kind {
            ConstraintKind::Hinge { limits: Some([low, high]), .. } => {
                // If the limits are less than a turn apart, the angle is the one nearest to their middle.
                let near = if self.counts_turns() { self.angle } else { (low + high) / 2.0 };
                let within_a_turn = frames[0].angle_to(&frames[1]);
                within_a_turn + TAU * ((near - within_a_turn) / TAU).round()
            }
            _ => 0.0,
        };
        let constraint = Constraint { frames, offset: second - first, kind: self.kind, impulses: self.impulses, angle };
        match self.def.b {
            Some(_) => constraint,
            // The world is treated as a body whose centre is at the anchor, which keeps the numbers small.
            None => Constraint {
                frames: [JointFrame { arm: Vec3::ZERO, ..frames[0] }, frames[1]],
                offset: second - frames[0].arm,
                ..constraint
            },
        }
    }

    /// Moves its frame on `b` to where `a` now has its anchor and its axis.
    pub(super) fn take_hold(&mut self, bodies: &Store) {
        let [(first, own), (second, other)] = self.ids().map(|id| pose_of(bodies, id));
        let (on_b, on_a) = (self.frames[0].turned(own), self.frames[1].turned(other));
        let anchor = second - first + on_a.arm;
        let held = match self.kind {
            ConstraintKind::Fixed => JointFrame { arm: anchor, ..on_a },
            // It keeps its travel, as a hinge keeps its angle.
            ConstraintKind::Slider { .. } => {
                JointFrame { arm: anchor - on_a.axis * (anchor - on_b.arm).dot(on_b.axis), ..on_a }
            }
            _ => JointFrame {
                arm: anchor,
                ..on_b.turned(Quat::from_rotation_arc(on_b.axis.normalize(), on_a.axis.normalize()))
            },
        };
        self.frames[0] = held.turned(own.conjugate());
    }

    /// Whether it is a hinge whose limits are a whole turn apart or more, so that its turns must be counted.
    pub fn counts_turns(&self) -> bool {
        matches!(self.kind, ConstraintKind::Hinge { limits: Some([low, high]), .. } if high - low >= TAU)
    }

    /// Its anchors on `b` and on `a`, in the world.
    pub fn ends(&self, bodies: &Store) -> [Vec3; 2] {
        [0, 1].map(|side| {
            let (center, rotation) = pose_of(bodies, self.ids()[side]);
            center + rotation * self.frames[side].arm
        })
    }

    /// The energy in a spring (J); 0 for a joint.
    pub fn elastic_energy(&self, bodies: &Store) -> f64 {
        let (ConstraintKind::Spring { spring, length }, [from, to]) = (self.kind, self.ends(bodies)) else {
            return 0.0;
        };
        0.5 * f64::from(self.holds) * f64::from(spring.stiffness) * f64::from(from.distance(to) - length).powi(2)
    }
}

impl Bodies {
    pub fn add_joint(&mut self, def: JointDef) -> Result<JointId> {
        def.kind.validate()?;
        let ids = [def.b, Some(def.a)];
        let dynamic = ids
            .into_iter()
            .flatten()
            .map(|id| self.get(id).map(|body| body.is_dynamic()))
            .collect::<Result<Vec<_>>>()?;
        check::that(def.b != Some(def.a), "b", "must be another body than `a`")?;
        check::that(dynamic.contains(&true), "a", "one of the bodies must be dynamic")?;
        let (points, axis) = def.kind.placement();
        let kind = def.kind.constraint_kind();
        let frames = [0, 1].map(|side| {
            let (center, rotation) = pose_of(&self.store, ids[side]);
            JointFrame { arm: points[side] - center, axis, reference: axis.any_orthonormal_vector() }
                .turned(rotation.conjugate())
        });
        let id = self.joints.insert(Joint {
            def,
            frames,
            first_frames: None,
            holds: true,
            kind,
            impulses: Impulses::default(),
            angle: 0.0,
            overload: Overload::default(),
        });
        for body in ids.into_iter().flatten() {
            self.store[body].joints.push(id);
            self.wake_edited(body);
        }
        if let [Some(b), Some(a)] = ids.map(|body| body.filter(|&body| self.joints[id].disables_collision_with(body))) {
            self.drop_pair(a, b);
        }
        self.switch_joint(id);
        Ok(id)
    }

    /// The angle of each hinge that [counts turns](Joint::counts_turns), for a snapshot.
    pub fn hinge_angles(&self) -> Vec<f32> {
        self.joints.values().filter(|joint| joint.counts_turns()).map(|joint| joint.angle).collect()
    }

    pub fn remove_joint(&mut self, id: JointId) -> Result<()> {
        for body in self.joints.remove(id).ok_or(Error::StaleHandle)?.ids().into_iter().flatten() {
            self.store[body].joints.retain(|&joint| joint != id);
            self.wake_edited(body);
        }
        Ok(())
    }
}
