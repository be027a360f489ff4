//! Rigid bodies, joints and vehicles. They run on the CPU, whichever path the particles and soft bodies take.
//!
//! The design follows Box2D 3: contacts are found once a step, ahead of time, and the solver takes substeps against
//! them. The cost is in proportion to the number of awake bodies. `step` has the order:
//!
//! 1. `deform`, `route` and `goals` set the kinematic bodies going, and `flight` samples the forces.
//! 2. `broad` finds the pairs of nearby bodies, and `narrow` their contact manifolds.
//! 3. `islands` groups the bodies and puts groups to sleep, and `substepping` chooses each group's substeps.
//! 4. `engage` and `coupled_mechanism` describe the bodies that points may push, and `proxy_impulses` takes the result.
//! 5. `solver` solves contacts and joints, and moves the bodies. One that has neither is moved by `flight`.
//!
//! Throughout, `dt` is the step and `h` the substep (s), *spin* is angular velocity (rad/s), and an *arm* is a vector
//! from a body's centre of mass (m). *Points* are those of soft bodies, and grains.

mod body;
mod broad;
mod change;
mod contact_mode;
mod coupled_mechanism;
mod def;
mod deform;
mod deforming_pair;
mod edit;
mod engage;
mod flight;
mod geometric_stiffness;
mod goals;
mod islands;
mod joint;
mod joint_warnings;
pub(crate) mod keys;
mod narrow;
mod pair;
mod pinned_inertia;
mod placed_shape;
mod proxy_impulses;
mod query;
mod region;
mod route;
pub(crate) mod saved;
mod sleep;
mod solver;
mod step;
mod substepping;
mod switches;
mod touches;
mod vehicle;
mod wheels;

pub use body::BodyState;
pub(crate) use body::{Body, displacement_by};
pub(crate) use broad::number;
pub use def::{BodyDef, BroadPhase, Deformation, Layers, Mass, Motion};
pub(crate) use engage::{Engagement, ProxyConstraint, ProxyImpulse};
pub(crate) use islands::TIME_TO_SLEEP;
pub use joint::{JointDef, JointId, JointKind, Motor};
pub(crate) use narrow::{Impact, Piece};
pub(crate) use pinned_inertia::PinnedPoint;
pub(crate) use placed_shape::PlacedShape;
pub use query::RayHit;
pub use region::ActiveRegion;
pub use route::{Route, Target};
pub(crate) use touches::RigidTouch;
pub use vehicle::{Controls, VehicleDef, VehicleId, VehicleState, Wheel, WheelState};

use crate::base::registry::Registry;
use crate::base::{Error, Result};
use crate::forces::Environment;
use crate::geometry::Aabb;

slotmap::new_key_type! {
    /// Names a rigid body in its world. It goes stale when the body is removed.
    pub struct BodyId;
}

type Store = Registry<BodyId, Body>;

pub(crate) struct Bodies {
    environment: Environment,
    /// The substeps in a step, which an island may multiply.
    substeps: u32,
    /// Whether an island that needs more substeps takes them.
    adaptive_substeps: bool,
    sleep: bool,
    pub store: Store,
    pub joints: Registry<JointId, joint::Joint>,
    pub vehicles: Registry<VehicleId, vehicle::Vehicle>,
    route_followers: std::collections::BTreeMap<BodyId, route::RouteFollower>,
    /// Of each body that deforms.
    players: std::collections::BTreeMap<BodyId, deform::Player>,
    /// Where kinematic bodies are to be at the end of the next step.
    goals: Vec<goals::Goal>,
    /// Whether any joint has ever been switched off, and so may be missing from its bodies' lists.
    has_switched_joints: bool,
    region: Option<ActiveRegion>,
    /// The box of the active region in this step.
    active_cells: Aabb,
    /// The dynamic bodies that are neither asleep nor parked, and the kinematic ones that move.
    awake: Vec<BodyId>,
    /// Whether any of those was a mesh or a torus when the last step began. It bears only on how work is shared among threads.
    has_awake_compounds: bool,
    islands: slotmap::SlotMap<islands::IslandId, islands::Island>,
    broad: broad::Broad,
    step_motions: slotmap::SecondaryMap<BodyId, pair::StepMotion>,
    /// The pairs that have an awake body, sorted by `pair_key`.
    pairs: Vec<pair::Pair>,
    /// Boxes in which edits have changed what sleeping bodies may rest on. The next step wakes what overlaps them.
    disturbed: Vec<Aabb>,
    /// The same for the soft bodies and grains, until the world hands them on.
    edited: Vec<Aabb>,
    /// The bodies whose pose has been set since the last step.
    teleported: Vec<BodyId>,
    /// The bodies that edits have made lighter, and whose contacts still hold the impulses of their old weight.
    lightened: Vec<BodyId>,
    shapes: edit::Shapes,
    /// The bodies that hold pinned points, or whose inertia those have raised.
    pin_holders: Vec<BodyId>,

    // What `begin_step` leaves for `finish_step`.
    active_constraints: Vec<joint::ActiveConstraint>,
    /// The bodies that points may push, sorted.
    engaged: Vec<BodyId>,
    coupled_mechanisms: Vec<coupled_mechanism::CoupledMechanism>,
    /// The bodies of those mechanisms.
    coupled_members: rustc_hash::FxHashSet<BodyId>,
    proxy_impulses: proxy_impulses::ProxyImpulses,
    batches: Vec<solver::Batch>,
    /// For each awake body, its slot in its batch.
    slots: Vec<u32>,
    /// The awake bodies that are in no batch: kinematic ones, and those with no contacts or constraints.
    free: Vec<BodyId>,
}

impl Bodies {
    pub fn new(
        environment: Environment,
        substeps: u32,
        adaptive_substeps: bool,
        sleep: bool,
        broad_phase: BroadPhase,
    ) -> Self {
        Self {
            environment,
            substeps,
            adaptive_substeps,
            sleep,
            store: Store::default(),
            joints: Registry::default(),
            vehicles: Registry::default(),
            route_followers: Default::default(),
            players: Default::default(),
            goals: Vec::new(),
            has_switched_joints: false,
            region: None,
            active_cells: Aabb::EVERYTHING,
            awake: Vec::new(),
            has_awake_compounds: false,
            islands: Default::default(),
            broad: broad::Broad::new(broad_phase),
            step_motions: Default::default(),
            pairs: Vec::new(),
            disturbed: Vec::new(),
            edited: Vec::new(),
            teleported: Vec::new(),
            lightened: Vec::new(),
            shapes: Default::default(),
            active_constraints: Vec::new(),
            engaged: Vec::new(),
            coupled_mechanisms: Vec::new(),
            coupled_members: Default::default(),
            proxy_impulses: Default::default(),
            pin_holders: Vec::new(),
            batches: Vec::new(),
            slots: Vec::new(),
            free: Vec::new(),
        }
    }

    pub fn get(&self, id: BodyId) -> Result<&Body> {
        self.store.get(id).ok_or(Error::StaleHandle)
    }

    pub fn iter(&self) -> impl Iterator<Item = (BodyId, &BodyDef, BodyState)> {
        self.store.iter().map(|(id, body)| (id, &body.properties.def, body.state()))
    }

    /// Every manifold with the ids of its pair, including those of inactive islands, but not those of a body that has just been removed.
    fn manifolds(&self) -> impl Iterator<Item = ([BodyId; 2], &narrow::Manifold)> {
        let pairs = self.pairs.iter().chain(self.islands.values().flat_map(|island| &island.pairs));
        let pairs = pairs.filter(|pair| pair.ids.iter().all(|&id| self.store.contains_key(id)));
        pairs.flat_map(|pair| pair.manifolds.iter().map(|manifold| (pair.ids, manifold)))
    }

    /// The position and the normal of each contact point that has an impulse.
    #[cfg(feature = "viewer")]
    pub fn contacts(&self) -> impl Iterator<Item = [glam::Vec3; 2]> {
        self.manifolds().filter_map(|(ids, manifold)| Some((self.store.get(ids[0])?.center, manifold))).flat_map(
            |(center, manifold)| {
                let bearing = manifold.points().iter().filter(|point| point.impulse > 0.0);
                bearing.map(move |point| [center + point.arms[0], manifold.normal])
            },
        )
    }

    /// The cells of the octree.
    #[cfg(feature = "viewer")]
    pub fn cells(&self) -> impl Iterator<Item = Aabb> {
        self.broad.cells()
    }

    pub fn hash(&self, hasher: &mut xxhash_rust::xxh3::Xxh3) {
        use bytemuck::{bytes_of, cast_slice};
        use xxhash_rust::xxh3::xxh3_64;
        for body in self.store.values() {
            hasher.update(bytes_of(&[body.center, body.velocity, body.spin, body.constraint_acceleration]));
            hasher.update(cast_slice(&body.rotation.to_array()));
            hasher.update(bytes_of(&[body.sleep_time, f32::from(body.awake_index().is_some())]));
            body.load.iter().for_each(|load| hasher.update(bytes_of(&**load)));
        }
        // The manifolds' hashes are summed, since the order of the islands is no part of the state.
        let each = self.manifolds().map(|(_, manifold)| {
            let points = manifold.points().iter().map(|point| xxh3_64(bytes_of(&[point.separation, point.impulse])));
            points.fold(
                xxh3_64(bytes_of(&[manifold.normal, manifold.friction_impulse, manifold.angular_impulse])),
                |sum, point| sum.rotate_left(1) ^ point,
            )
        });
        hasher.update(&each.fold(0, u64::wrapping_add).to_le_bytes());
        self.joints.values().for_each(|joint| hasher.update(bytes_of(&joint.impulses)));
        hasher.update(cast_slice(&self.hinge_angles()));
        self.route_followers.values().for_each(|follower| hasher.update(bytes_of(&follower.progress())));
        for (&id, player) in &self.players {
            hasher.update(&player.time.to_le_bytes());
            self.store[id].deforming().into_iter().for_each(|mesh| hasher.update(cast_slice(mesh.vertices())));
        }
        for vehicle::Vehicle { controls, wheels, .. } in self.vehicles.values() {
            hasher.update(bytes_of(&[controls.throttle, controls.steering, controls.brake]));
            wheels.iter().for_each(|(_, impulses)| hasher.update(bytes_of(impulses)));
        }
    }
}
