//! The rigid bodies' sections of a snapshot of version 2.
//!
//! Files hold these fields in this order, so no record may change, or hold a type of the solver's. Vectors are in the
//! world's axes, and an impulse is that of the last substep.

use glam::{Quat, Vec3};
use serde::{Deserialize, Serialize};

/// A body's place in the order of the world's bodies.
pub type Rank = usize;
/// The lowest and the highest corner of a box (m).
pub type Corners = [Vec3; 2];

/// Each field is a section.
pub struct Rigid {
    pub bodies: Vec<Body>,
    pub bounds: Vec<Bounds>,
    pub islands: Islands,
    pub joints: Vec<Joint>,
    pub vehicles: Vec<Vehicle>,
    /// In the order of their bodies.
    pub routes: Vec<Route>,
    /// The bodies that are switched off.
    pub waiting: Vec<Rank>,
    pub switched_joints: Vec<SwitchedJoint>,
    /// In the order of the bodies that deform.
    pub deformations: Vec<Deformation>,
}

/// A joint that is off, or has been.
#[derive(Serialize, Deserialize)]
pub struct SwitchedJoint {
    /// Its place among the joints.
    pub joint: usize,
    pub holds: bool,
    /// On `b`, in that body's axes: the anchor from its centre of mass (m), the axis, and the direction of angle 0.
    pub frame: [Vec3; 3],
}

#[derive(Serialize, Deserialize)]
pub struct Deformation {
    /// How far its clip has played (s).
    pub time: f64,
    /// If a program poses it: its vertices, and those that were given for the next step (m).
    pub vertices: Vec<Vec3>,
    pub next_vertices: Vec<Vec3>,
}

#[derive(Serialize, Deserialize)]
pub struct Body {
    /// Of mass (m).
    pub center: Vec3,
    pub rotation: Quat,
    /// m/s.
    pub velocity: Vec3,
    /// rad/s.
    pub spin: Vec3,
    /// By all but contacts and joints (m/s²).
    pub free_acceleration: Vec3,
    /// By contacts and joints (m/s²).
    pub constraint_acceleration: Vec3,
    /// How long it has been nearly still (s).
    pub sleep_time: f32,
    /// The force (N) and the torque (N·m) that a program has applied for the next step.
    pub load: Option<[Vec3; 2]>,
    /// Whether it was stopped for a speed that cannot be simulated.
    pub stopped: bool,
}

/// What decides when a body's pairs and contacts are looked for again.
#[derive(Serialize, Deserialize)]
pub struct Bounds {
    /// Its box in the broad phase.
    pub fat_box: Corners,
    /// Whether that box has yet to be searched for pairs.
    pub is_new: bool,
    pub last_move: Move,
    /// At its present velocity.
    pub next_move: Move,
    /// A ball that anything must enter to get a contact with it (m).
    pub center: Vec3,
    pub radius: f32,
}

/// A body's move in one step.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Move {
    /// m.
    pub shift: Vec3,
    /// The farthest that turning takes any of its surface (m).
    pub arc: f32,
}

/// Which bodies are awake, and the contacts of all.
#[derive(Default, Serialize, Deserialize)]
pub struct Islands {
    /// In the order that they are stepped in.
    pub awake: Vec<Rank>,
    /// Those with an awake body.
    pub pairs: Vec<Pair>,
    pub resting: Vec<Island>,
    pub active_region: Corners,
    /// Where edits since the last step have changed what sleeping bodies may rest on.
    pub disturbed: Vec<Corners>,
    /// The bodies that those edits have put elsewhere.
    pub teleported: Vec<Rank>,
}

#[derive(Serialize, Deserialize)]
pub struct Island {
    /// Whether it is outside the active region, and not asleep.
    pub parked: bool,
    pub bodies: Vec<Rank>,
    pub pairs: Vec<Pair>,
}

#[derive(Serialize, Deserialize)]
pub struct Pair {
    /// The lower first.
    pub bodies: [Rank; 2],
    /// How much more they may move against each other before their contacts are found again (m).
    pub reuse_distance: f32,
    pub manifolds: Vec<Manifold>,
}

#[derive(Serialize, Deserialize)]
pub struct Manifold {
    /// From the first body toward the second.
    pub normal: Vec3,
    pub points: Vec<ContactPoint>,
    /// From each body's centre of mass to where friction acts (m).
    pub friction_arms: [Vec3; 2],
    /// N·s.
    pub friction_impulse: Vec3,
    /// Against twisting and rolling (N·m·s).
    pub angular_impulse: Vec3,
}

#[derive(Serialize, Deserialize)]
pub struct ContactPoint {
    /// From each body's centre of mass (m).
    pub arms: [Vec3; 2],
    /// m.
    pub separation: f32,
    /// Along the normal (N·s).
    pub impulse: f32,
}

#[derive(Serialize, Deserialize)]
pub struct Joint {
    /// Holding its two points together (N·s). That of a spring is along the spring, and is in `x`.
    pub impulse: Vec3,
    /// Holding a hinge's two axes in line (N·m·s).
    pub angular_impulse: Vec3,
    /// About a hinge's axis, of its lower and its upper stop (N·m·s).
    pub stop_impulses: [f32; 2],
    /// N·m·s.
    pub motor_impulse: f32,
    /// Of a hinge with limits, with whole turns counted (rad).
    pub angle: f32,
}

#[derive(Serialize, Deserialize)]
pub struct Vehicle {
    pub throttle: f32,
    pub steering: f32,
    pub brake: f32,
    /// The entries of its plan that have been followed or dropped.
    pub planned: usize,
    pub wheels: Vec<Wheel>,
}

#[derive(Serialize, Deserialize)]
pub struct Wheel {
    /// Of its suspension (m).
    pub compression: f32,
    /// N.
    pub load: f32,
    /// To the left (rad).
    pub steering: f32,
    /// Forward (rad).
    pub roll: f32,
    /// Along its suspension, forward and sideways (N·s).
    pub impulse: Vec3,
    /// What a climb takes from its speed (N·s).
    pub climb_impulse: f32,
}

#[derive(Serialize, Deserialize)]
pub struct Route {
    /// The one that it heads for, or circles.
    pub waypoint: usize,
    pub orbit: Option<Orbit>,
}

#[derive(Serialize, Deserialize)]
pub struct Orbit {
    /// From the waypoint to where the circle began (m).
    pub start: Vec3,
    pub axis: Vec3,
    /// rad.
    pub angle: f32,
}
