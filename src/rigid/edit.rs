//! Adding, removing, moving and pushing bodies between steps.

use std::collections::VecDeque;

use glam::{Quat, Vec3};

use super::body::{Activity, Body};
use super::narrow::CollisionShape;
use super::pair::{Move, StepMotion};
use super::{Bodies, BodyDef, BodyId, Motion};
use crate::base::{Result, check};
use crate::geometry::{Aabb, DeformingMesh, MassProperties, Shape};

/// A new body looks among this many of the latest shapes for one to share.
const REMEMBERED_SHAPES: usize = 64;

/// A mesh, a torus, a hull or a compound, with what is costly to work out for it.
#[derive(Clone)]
struct PreparedShape {
    shape: Shape,
    has_mass: bool,
    collision_shape: CollisionShape,
    mass_properties: MassProperties,
}

/// The latest of those, newest first, so that copies of a body share one collision shape.
#[derive(Clone, Default)]
pub struct Shapes(VecDeque<PreparedShape>);

impl Shapes {
    fn prepare(&mut self, shape: &Shape, has_mass: bool) -> (CollisionShape, MassProperties) {
        if let Some(known) = self.0.iter().find(|known| known.has_mass == has_mass && known.shape.is_same_as(shape)) {
            return (known.collision_shape.clone(), known.mass_properties);
        }
        let mass_properties = MassProperties::of(shape);
        let collision_shape = CollisionShape::new(shape, &mass_properties, has_mass);
        if collision_shape.sharers() > 0 {
            let (shape, collision_shape) = (shape.clone(), collision_shape.clone());
            self.0.push_front(PreparedShape { shape, has_mass, collision_shape, mass_properties });
            self.0.truncate(REMEMBERED_SHAPES);
        }
        (collision_shape, mass_properties)
    }

    /// Frees those that no body has.
    fn drop_unused(&mut self) {
        self.0.retain(|known| known.collision_shape.sharers() > 1);
    }
}

impl Bodies {
    pub fn add(&mut self, def: BodyDef) -> Result<BodyId> {
        def.validate()?;
        let (collision_shape, mass_properties) = match &def.shape {
            Shape::Mesh(mesh) if def.deformation.is_some() => {
                let mut twins = self.players.keys().rev().take(REMEMBERED_SHAPES).map(|&id| &self.store[id]);
                let twin =
                    twins.find(|twin| twin.properties.def.shape.is_same_as(&def.shape)).and_then(Body::deforming);
                let mut own = twin.map_or_else(|| DeformingMesh::new(mesh), DeformingMesh::clone);
                own.place(|posed| posed.iter_mut().zip(&mesh.vertices).for_each(|(posed, at)| *posed = at.extend(1.0)));
                (CollisionShape::Deforming(own.into()), MassProperties::of(&def.shape))
            }
            shape => self.shapes.prepare(shape, def.motion() == Motion::Dynamic),
        };
        let id = self.store.insert(Body::new(def, collision_shape, &mass_properties, &self.environment));
        if self.store[id].deforming().is_some() {
            self.store[id].place_mesh(0.0, &[]);
            self.players.insert(id, Default::default());
        }
        self.broad.add(id, &self.store[id]);
        self.step_motions.insert(id, StepMotion::new(&self.store[id], Move::default(), 0.0));
        self.wake_edited(id);
        self.disturb_around(id);
        Ok(id)
    }

    pub fn remove(&mut self, id: BodyId) -> Result<()> {
        self.get(id)?;
        self.joints_of(id).into_iter().try_for_each(|joint| self.remove_joint(joint))?;
        self.wake(id);
        self.disturb_around(id);
        self.vehicles.retain(|_, vehicle| vehicle.def.body != id);
        self.route_followers.remove(&id);
        self.players.remove(&id);
        let waypoints = self.route_followers.values_mut().flat_map(|follower| &mut follower.route.waypoints);
        waypoints
            .chain(self.region.as_mut().map(|region| &mut region.center))
            .for_each(|target| target.release(id, &self.store));
        if let Some(index) = self.store[id].awake_index() {
            self.store[self.awake[self.awake.len() - 1]].activity = Activity::Awake(index as u32);
            self.awake.swap_remove(index);
        }
        self.broad.remove(id);
        self.store.remove(id);
        self.shapes.drop_unused();
        Ok(())
    }

    /// Wakes a body, fits its fat box again and has the next step look for its pairs: for an edit that may change those.
    pub(super) fn wake_edited(&mut self, id: BodyId) {
        self.wake(id);
        if self.store[id].motion != Motion::Static && self.store[id].awake_index().is_none() {
            self.make_awake(id);
        }
        let body = &mut self.store[id];
        body.sleep_time = 0.0;
        self.broad.enclose(id, body, self.environment.dt());
        self.broad.mark_moved(id);
    }

    /// Wakes a body's island, and starts its time at rest again. It is enough for an edit that changes no box or pair.
    pub fn keep_awake(&mut self, id: BodyId) {
        self.wake(id);
        self.store[id].sleep_time = 0.0;
    }

    /// Has the next step wake what may rest on a body. A vehicle rests on what its wheels reach.
    pub(super) fn disturb_around(&mut self, id: BodyId) {
        let bounds = self.broad.fat(id);
        self.note_edited(bounds);
        if self.islands.is_empty() {
            return;
        }
        self.disturbed.push(bounds);
        for def in self.vehicles.values().map(|vehicle| &vehicle.def) {
            let chassis = &self.store[def.body];
            let mounts = def.wheels.iter().map(|wheel| wheel.position.distance(chassis.local_center));
            let bounding_radius = mounts.fold(0.0, f32::max) + def.travel + 2.0 * def.wheel_radius;
            if Aabb::around(chassis.center, Vec3::splat(bounding_radius)).overlaps(&bounds) {
                self.disturbed.push(self.broad.fat(def.body));
            }
        }
    }

    /// Has the next step wake the sleeping bodies that reach into `bounds`.
    pub fn disturb(&mut self, bounds: Aabb) {
        self.note_edited(bounds);
        if !self.islands.is_empty() && self.disturbed.last() != Some(&bounds) {
            self.disturbed.push(bounds);
        }
    }

    /// Past `MAX_EDITED` boxes, the last grows to hold the rest.
    fn note_edited(&mut self, bounds: Aabb) {
        const MAX_EDITED: usize = 64;
        match self.edited.get_mut(MAX_EDITED - 1) {
            Some(last) => *last = last.union(bounds),
            None => self.edited.push(bounds),
        }
    }

    /// The boxes that have been disturbed since this was last called.
    pub fn drain_edited(&mut self) -> impl Iterator<Item = Aabb> {
        self.edited.drain(..)
    }

    /// Has the next step wake every sleeping body.
    pub fn disturb_all(&mut self) {
        self.disturb(Aabb::EVERYTHING);
    }

    pub fn set_pose(&mut self, id: BodyId, position: Vec3, rotation: Quat) -> Result<()> {
        self.get(id)?.properties.def.validate_pose(position, rotation)?;
        if self.goals.iter().any(|goal| goal.id == id && goal.stops) {
            self.set_velocity(id, Vec3::ZERO, Vec3::ZERO)?;
        }
        self.disturb_around(id);
        let body = &mut self.store[id];
        body.center = position + rotation * body.local_center;
        body.rotation = rotation;
        self.step_motions[id] = StepMotion::new(body, Move::TELEPORT, 0.0);
        self.teleported.push(id);
        self.wake_edited(id);
        self.disturb_around(id);
        for joint in self.store[id].joints.clone() {
            self.joints[joint].ids().into_iter().flatten().for_each(|id| self.wake(id));
        }
        Ok(())
    }

    /// Puts a body that is switched off elsewhere. That bears on nothing, and switching it on will tell the broad phase.
    pub fn set_waiting_pose(&mut self, id: BodyId, position: Vec3, rotation: Quat) {
        let body = &mut self.store[id];
        body.center = position + rotation * body.local_center;
        body.rotation = rotation;
        self.step_motions[id] = StepMotion::new(body, Move::default(), 0.0);
    }

    pub fn set_velocity(&mut self, id: BodyId, velocity: Vec3, spin: Vec3) -> Result<()> {
        self.get(id)?.properties.def.validate_velocity(velocity, spin)?;
        self.forget_goal(id);
        self.store[id].velocity = velocity;
        self.store[id].spin = spin;
        self.wake_edited(id);
        Ok(())
    }

    /// A force or an impulse at `point`, or at the centre of mass, and its moment about that centre.
    pub fn wrench(&self, id: BodyId, push: Vec3, point: Option<Vec3>) -> Result<[Vec3; 2]> {
        check::some("point", point, check::vector)?;
        let center = self.get(id)?.center;
        Ok([push, (point.unwrap_or(center) - center).cross(push)])
    }

    /// Checks that a body can take `wrench`, and wakes it.
    fn wake_to_push(&mut self, id: BodyId, key: &str, wrench: [Vec3; 2]) -> Result<&mut Body> {
        check::that(wrench.iter().all(|part| part.is_finite()), key, "must be finite")?;
        check::that(self.get(id)?.is_dynamic(), "motion", "only a dynamic body can be pushed")?;
        self.keep_awake(id);
        Ok(&mut self.store[id])
    }

    pub fn apply_impulse(&mut self, id: BodyId, wrench @ [linear, angular]: [Vec3; 2]) -> Result<()> {
        let body = self.wake_to_push(id, "impulse", wrench)?;
        body.velocity += linear * body.inverse_mass;
        body.spin += body.tensor(body.inverse_moments) * angular;
        Ok(())
    }

    pub fn apply_load(&mut self, id: BodyId, wrench: [Vec3; 2]) -> Result<()> {
        let load = self.wake_to_push(id, "force", wrench)?.load.get_or_insert_default();
        **load = [load[0] + wrench[0], load[1] + wrench[1]];
        Ok(())
    }
}
