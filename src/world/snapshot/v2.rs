//! Version 2, which docs/snapshots.md describes. Every earlier version is converted to these records.
//!
//! Files hold these fields in this order, so no record may change, or hold a type of the kernels'. New state goes in a
//! new section, whose default must stand for what a file without it meant.

use std::borrow::Cow;

use bytemuck::{Pod, Zeroable};
use glam::{Quat, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use super::Refusal;
use super::sections::{Reader, Writer};
use crate::rigid::saved::records::{Corners, Rigid};

/// The names of the two sections that are plain arrays.
pub const PARTICLES: &str = "particles";
pub const SOFT_POINTS: &str = "soft-points";

/// All of a snapshot but its [`Arrays`].
pub struct State {
    pub steps: u64,
    /// Of the world, and then of each body, emitter and soft body.
    pub fingerprints: Vec<u64>,
    pub rigid: Rigid,
    pub emitters: Vec<Emitter>,
    pub paces: Vec<Pace>,
    pub children: Vec<Children>,
    pub trails: Vec<Trail>,
    pub soft_bodies: Vec<SoftBody>,
    pub holds: Vec<Holds>,
    pub catches: Vec<Catch>,
    pub materials: Vec<Material>,
    pub partings: Vec<Parting>,
    pub contacts: Contacts,
    pub touches: Vec<Touch>,
    pub goals: Vec<Goal>,
}

/// The bytes of a record for each slot, thing after thing. They have no alignment.
pub struct Arrays<'a> {
    /// Each is a [`Particle`].
    pub particles: Cow<'a, [u8]>,
    /// Each is a [`SoftPoint`].
    pub soft_points: Cow<'a, [u8]>,
}

#[derive(Serialize, Deserialize)]
pub struct Emitter {
    /// Its count, rounded up to a multiple of 8. Birth n takes slot n mod count.
    pub slots: u64,
    /// Those that its schedule has run for.
    pub steps: u64,
    pub births: u64,
    /// Those of the births that its present schedule did not make.
    pub unscheduled_births: u64,
    /// `steps`, when a program last asked for births.
    pub last_demand: Option<u64>,
    /// `u64::MAX` once it is destroyed.
    pub resets: u64,
    pub hits: u64,
}

/// The progress of an emitter whose births have paused, or whose schedule a track has changed.
#[derive(Serialize, Deserialize)]
pub struct Pace {
    /// Its place among the emitters.
    pub emitter: usize,
    /// Those in which it was enabled.
    pub steps: u64,
    /// Since its last reset, the integral of its rate; or if it bears all at once, of its batches a second.
    pub due: f64,
    /// [`Emitter::steps`] at its last birth.
    pub last_birth: u64,
}

/// The births of an emitter that has a parent. [`Emitter::births`] is 0 for it.
#[derive(Serialize, Deserialize)]
pub struct Children {
    /// Its place among the emitters.
    pub emitter: usize,
    /// Those that were given a number and a slot.
    pub numbered: u64,
    /// Those of them that were not born, since a particle lived in that slot.
    pub blocked: u64,
    /// Those that were given none, since one step had more than the emitter's count.
    pub excess: u64,
}

/// The recent positions of an emitter's particles.
#[derive(Serialize, Deserialize)]
pub struct Trail {
    /// Its place among the emitters.
    pub emitter: usize,
    /// The steps from one row to the next.
    pub stride: u32,
    /// Rows of a point for each of its count (m). Row n, modulo their number, is of after n times `stride` steps of the world.
    pub points: Vec<Vec3>,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Particle {
    /// m.
    pub position: [f32; 3],
    /// m/s.
    pub velocity: [f32; 3],
    /// s.
    pub age: f32,
    /// 0 in an empty slot. Otherwise the high half sets its size within the emitter's variance, and the low half its lifetime.
    pub variation: u32,
}

#[derive(Serialize, Deserialize)]
pub struct SoftBody {
    pub slots: u64,
    /// The world's steps when it was added.
    pub first_step: u64,
    /// Its own, and then those that its support methods keep: for each cluster, its pose and the correction due to that.
    pub poses: Vec<Pose>,
}

/// The pins of a soft body, any of which has let go or taken hold since the body was added.
#[derive(Serialize, Deserialize)]
pub struct Holds {
    /// Its place among the soft bodies.
    pub soft_body: usize,
    pub pins: Vec<Hold>,
}

#[derive(Serialize, Deserialize)]
pub struct Hold {
    pub holds: bool,
    /// For each node on a rigid body that can move: its place from that body's centre of mass, in its axes (m).
    pub arms: Vec<Vec3>,
    /// For each node on a mesh that deforms.
    pub bindings: Vec<Binding>,
}

#[derive(Serialize, Deserialize)]
pub struct Binding {
    pub triangle: u32,
    /// The barycentric weights of its second and its third corner.
    pub weights: Vec2,
    /// Along its first side, across that, and along its normal (m).
    pub offset: Vec3,
}

/// A pin that a track has switched on. Its [`Hold`] has its place already.
#[derive(Serialize, Deserialize)]
pub struct Catch {
    /// Its body's place among the soft bodies, and its own among that's pins.
    pub soft_body: usize,
    pub pin: usize,
    /// The step before which it takes hold.
    pub holds_at: u64,
}

/// Those of [`Material::broken`] that a body is next to part at. Without this, that is all of them.
#[derive(Serialize, Deserialize)]
pub struct Parting {
    /// Its place among the soft bodies.
    pub soft_body: usize,
    pub springs: Vec<u32>,
}

/// A soft body that can flow or tear, has hinges, or has been cut. A list is empty if the body keeps none.
#[derive(Serialize, Deserialize)]
pub struct Material {
    /// Its place among the soft bodies.
    pub soft_body: usize,
    /// Whether it has ever had a `yield_strength`, and a `tear_strength`.
    pub yields: bool,
    pub tears: bool,
    pub torn: Option<Torn>,
    /// Of each spring at rest (m).
    pub lengths: Vec<f32>,
    /// The springs that have broken since it last parted, by their indices, and the step before which it parts there.
    pub broken: Vec<u32>,
    pub parts_at: Option<u64>,
    /// For each side of each triangle: the angle at rest across it, and the tilt of the normal at its middle (rad).
    pub hinges: Vec<f32>,
    /// For each cell: the xx, yy, zz, xy, yz and zx of the inverse plastic strain of each of its five tetrahedra; or of its
    /// hexahedron, and then its four hourglass modes at rest (m).
    pub cells: Vec<f32>,
}

/// What is left of a soft body's shape. Indices are slots, and the new nodes follow the old.
#[derive(Serialize, Deserialize)]
pub struct Torn {
    /// For each new node, the node of the shape that it was split from.
    pub sources: Vec<u32>,
    /// Each node's share of the mass.
    pub shares: Vec<f32>,
    pub springs: Vec<[u32; 2]>,
    pub triangles: Vec<[u32; 3]>,
    /// The springs that had broken when it last parted.
    pub broken: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Pose {
    /// m.
    pub origin: Vec3,
    pub rotation: Quat,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct SoftPoint {
    /// From its body's origin (m).
    pub position: [f32; 3],
    /// m/s.
    pub velocity: [f32; 3],
    /// 1/kg; 0 if it is pinned.
    pub inverse_mass: f32,
}

/// A thing, by its place in the order of those of its kind.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Thing {
    Body(u32),
    Emitter(u32),
    Soft(u32),
}

/// What contact that pushes both ways goes on from. Each field is a section.
#[derive(Default)]
pub struct Contacts {
    pub contacts: Vec<Contact>,
    pub velocities: Vec<ContactVelocities>,
    pub pins: Vec<Pin>,
    pub bounds: Vec<StepBounds>,
    pub rests: Vec<Rest>,
    pub refinement: Refinement,
}

#[derive(Serialize, Deserialize)]
pub struct Contact {
    pub thing: Thing,
    /// A vertex of a soft body's collision mesh, a grain's slot, or a rigid body's probe. A body's edges follow those.
    pub point: u32,
    pub other: Thing,
    /// A triangle of a soft body's collision mesh or of a rigid mesh, a capsule of a torus, or a grain's slot; else 0.
    /// For an edge, 3 times a triangle plus the corner that its side starts from. Bits 31 and 30 mark a vertex inside a closed body.
    pub piece: u32,
    /// Toward the point; zero if it has never been measured.
    pub normal: Vec3,
    /// In the last substep (N·s).
    pub friction_impulse: Vec3,
    /// The overlap that is not yet pushed against (m).
    pub allowed_overlap: f32,
    /// Whether it pushed in the last substep.
    pub is_active: bool,
}

/// What contacts added to the velocity of each slot of a soft body or an emitter in the last substep (m/s).
#[derive(Serialize, Deserialize)]
pub struct ContactVelocities {
    pub thing: Thing,
    pub velocities: Vec<Vec3>,
}

/// A pin between a soft body and a rigid body that can move.
#[derive(Serialize, Deserialize)]
pub struct Pin {
    pub soft_body: Thing,
    pub slot: u32,
    pub holder: Thing,
    /// In the last substep (N·s).
    pub impulse: Vec3,
}

/// Where the things that push were at the start of a recent step.
#[derive(Serialize, Deserialize)]
pub struct StepBounds {
    pub step: u64,
    pub extents: Vec<Extent>,
}

#[derive(Serialize, Deserialize)]
pub struct Extent {
    pub thing: Thing,
    pub bounds: Corners,
    /// Of its fastest point (m/s).
    pub speed: f32,
}

/// How long a soft body or an emitter of grains has been still.
#[derive(Serialize, Deserialize)]
pub struct Rest {
    pub thing: Thing,
    /// s.
    pub time: f32,
    /// Its box when that time began.
    pub anchor: Corners,
    /// Its last known box, and the speed of its fastest point then (m/s).
    pub extent: Option<(Corners, f32)>,
    pub is_asleep: bool,
}

/// The further substeps that are taken because something heavy is near something light.
#[derive(Default, Serialize, Deserialize)]
pub struct Refinement {
    /// How many times they are doubled, from 1,200 a second.
    pub doublings: u32,
    /// How long fewer would have done (s).
    pub spare_time: f32,
}

/// Two things that events have told of as touching, and not yet as parted.
#[derive(Serialize, Deserialize)]
pub struct Touch {
    pub things: [Thing; 2],
    /// Whether the first is a sensor.
    pub is_sensed: bool,
    /// m.
    pub point: Vec3,
}

/// Where a kinematic body is to stop when the next step ends.
#[derive(Serialize, Deserialize)]
pub struct Goal {
    /// Its place among the bodies.
    pub body: usize,
    /// Of mass (m).
    pub center: Vec3,
    pub rotation: Quat,
}

impl State {
    /// Adds all sections but the two arrays.
    pub fn write<'a>(&'a self, file: &mut Writer<'a>) {
        let Self {
            steps,
            fingerprints,
            rigid,
            emitters,
            paces,
            children,
            trails,
            soft_bodies,
            holds,
            catches,
            materials,
            partings,
            contacts,
            touches,
            goals,
        } = self;
        file.records("steps", steps);
        file.records("fingerprints", fingerprints);
        file.records("bodies", &rigid.bodies);
        file.records("islands", &rigid.islands);
        file.records("joints", &rigid.joints);
        file.records("vehicles", &rigid.vehicles);
        file.records("routes", &rigid.routes);
        file.records("body-bounds", &rigid.bounds);
        file.records("waiting-bodies", &rigid.waiting);
        file.records("switched-joints", &rigid.switched_joints);
        file.records("deformations", &rigid.deformations);
        file.records("emitters", emitters);
        file.records("paces", paces);
        file.records("children", children);
        file.records("trails", trails);
        file.records("soft-bodies", soft_bodies);
        file.records("holds", holds);
        file.records("catches", catches);
        file.records("materials", materials);
        file.records("partings", partings);
        file.records("point-bounds", &contacts.bounds);
        file.records("point-rests", &contacts.rests);
        file.records("refinement", &contacts.refinement);
        file.records("pins", &contacts.pins);
        file.records("contacts", &contacts.contacts);
        file.records("contact-velocities", &contacts.velocities);
        file.records("touches", touches);
        file.records("goals", goals);
    }
}

/// Reads what follows a file's header.
pub fn read(bytes: &[u8]) -> Result<(State, Arrays<'_>), Refusal> {
    let mut file = Reader::new(bytes)?;
    let state = State {
        steps: file.records("steps")?,
        fingerprints: file.records("fingerprints")?,
        rigid: Rigid {
            bodies: file.records("bodies")?,
            islands: file.records("islands")?,
            joints: file.records("joints")?,
            vehicles: file.records("vehicles")?,
            routes: file.records("routes")?,
            bounds: file.records("body-bounds")?,
            waiting: file.records("waiting-bodies")?,
            switched_joints: file.records("switched-joints")?,
            deformations: file.records("deformations")?,
        },
        emitters: file.records("emitters")?,
        paces: file.records("paces")?,
        children: file.records("children")?,
        trails: file.records("trails")?,
        soft_bodies: file.records("soft-bodies")?,
        holds: file.records("holds")?,
        catches: file.records("catches")?,
        materials: file.records("materials")?,
        partings: file.records("partings")?,
        touches: file.records("touches")?,
        goals: file.records("goals")?,
        contacts: Contacts {
            bounds: file.records("point-bounds")?,
            rests: file.records("point-rests")?,
            refinement: file.records("refinement")?,
            pins: file.records("pins")?,
            contacts: file.records("contacts")?,
            velocities: file.records("contact-velocities")?,
        },
    };
    let arrays = Arrays { particles: file.bytes(PARTICLES).into(), soft_points: file.bytes(SOFT_POINTS).into() };
    file.finish()?;
    Ok((state, arrays))
}
