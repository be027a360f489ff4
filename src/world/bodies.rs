//! Rigid bodies in a world: edits, joints, vehicles and queries.

use glam::{Quat, Vec3};

use super::edit::name_by_default;
use super::{ThingId, World};
use crate::base::{Editor, Error, Result};
use crate::contact::Owner;
use crate::geometry::{Aabb, Shape};
use crate::rigid::{
    ActiveRegion, Bodies, BodyDef, BodyId, BodyState, Controls, JointDef, JointId, Layers, Motion, PinnedPoint, RayHit,
    Route, VehicleDef, VehicleId, VehicleState,
};

impl World {
    /// The bodies, once any step that was begun is finished.
    fn rigid(&mut self) -> &mut Bodies {
        self.finish_step();
        &mut self.bodies
    }

    /// As `rigid`, for adding or removing a joint. That changes which bodies bear the weight of pinned points, which is
    /// worked out with the contact tables.
    fn mechanisms(&mut self) -> &mut Bodies {
        if self.rigid().has_pinned_points() {
            self.systems.contacts.invalidate();
        }
        &mut self.bodies
    }

    /// Has the collider and contact tables made again.
    pub(super) fn bodies_change(&mut self) {
        self.systems.colliders.invalidate();
        self.systems.contacts.invalidate();
    }

    /// Tells the rigid bodies what is pinned to them, which raises their inertia.
    pub(super) fn weigh_pins(&mut self) {
        let enabled = self.systems.soft.bodies.values().filter(|soft_body| soft_body.def.enabled);
        let points = enabled.flat_map(|soft_body| {
            let hanging_mass = soft_body.mass / soft_body.holding().count() as f32;
            soft_body.holding().map(move |attachment| PinnedPoint {
                body: attachment.body,
                arm: attachment.arm,
                mass: soft_body.mass * soft_body.topology.rest()[attachment.slot as usize].w,
                hanging_mass,
            })
        });
        self.bodies.set_pinned_points(points);
    }

    /// As [`prepare`](Self::prepare), before the state is hashed, saved or replaced. It also does what edits have
    /// left for the rigid step's own pass over its pairs.
    pub(super) fn prepare_state(&mut self) -> Result<()> {
        self.prepare()?;
        self.bodies.forget_stale_impulses();
        Ok(())
    }

    /// Adds a rigid body.
    pub fn add_body(&mut self, mut def: BodyDef) -> Result<BodyId> {
        name_by_default(&mut def.name, "body", self.added.bodies);
        let id = self.rigid().add(def)?;
        self.added.bodies += 1;
        self.index_name(ThingId::Body(id));
        self.bodies_change();
        Ok(id)
    }

    /// Gives a rigid body another mass, material, layers or look. Its shape, motion and centre of mass cannot change,
    /// and the definition's starting pose and velocity are not used.
    pub fn set_body(&mut self, id: BodyId, def: BodyDef) -> Result<()> {
        self.edit_body(id, def, Editor::Program)
    }

    pub(super) fn edit_body(&mut self, id: BodyId, def: BodyDef, editor: Editor) -> Result<()> {
        let is_switched = self.rigid().get(id)?.is_enabled != def.enabled;
        let change = self.bodies.change_body(id, def, editor)?;
        self.follow_change(Owner::Rigid(id), change);
        self.follow_switch(is_switched);
        self.note_edit(ThingId::Body(id), editor);
        Ok(())
    }

    /// A body or a joint that `is_switched` off or on changes which bodies bear the weight of pinned points.
    fn follow_switch(&mut self, is_switched: bool) {
        if is_switched && self.bodies.has_pinned_points() {
            self.weigh_pins();
        }
    }

    /// What a rigid body was made from, or last set to.
    pub fn body_def(&self, id: BodyId) -> Result<&BodyDef> {
        self.bodies.get(id).map(|body| &body.properties.def)
    }

    /// Removes a rigid body, and its joints and wheels.
    pub fn remove_body(&mut self, id: BodyId) -> Result<()> {
        self.collect_hits()?;
        if self.bodies.get(id)?.deforming().is_some() {
            let holds = |body: &crate::soft::SoftBody| body.holders.iter().any(|(holder, _)| *holder == id);
            let pinned =
                Vec::from_iter(self.systems.soft.bodies.iter().filter(|(_, body)| holds(body)).map(|(soft, _)| soft));
            pinned.into_iter().try_for_each(|soft| self.detach(soft, id))?;
        }
        self.bodies_change();
        self.rigid().remove(id)
    }

    /// Its rigid bodies, and what each was made from.
    pub fn bodies(&self) -> impl Iterator<Item = (BodyId, &BodyDef)> {
        self.bodies.store.iter().map(|(id, body)| (id, &body.properties.def))
    }

    /// Where a rigid body is after the last finished step.
    pub fn body(&self, id: BodyId) -> Result<BodyState> {
        self.bodies.get(id).map(|body| body.state())
    }

    /// The smallest box around a body's shape as that now is, in the world's axes. A plane has none.
    pub fn body_bounds(&self, id: BodyId) -> Result<Option<Aabb>> {
        self.bodies.get(id).map(|body| body.tight_bounds())
    }

    /// Where the vertices of a body that deforms now are, in its own axes (m), in the order of its mesh. Any other body has `None`.
    pub fn vertices(&self, id: BodyId) -> Result<Option<Vec<Vec3>>> {
        let mesh = self.bodies.get(id)?.deforming();
        Ok(mesh.map(|mesh| mesh.vertices().iter().map(|vertex| vertex.truncate()).collect()))
    }

    /// Says where the vertices of a body with [`Deformation::Program`](crate::Deformation::Program) are to be when the next step
    /// ends, in its own axes (m) and in the order of its mesh. They go there in straight lines, and then stay.
    pub fn set_vertices(&mut self, id: BodyId, vertices: &[Vec3]) -> Result<()> {
        self.rigid().set_vertices(id, vertices)
    }

    /// Puts a body's shape elsewhere, without passing through what lies between.
    pub fn set_pose(&mut self, id: BodyId, position: Vec3, rotation: Quat) -> Result<()> {
        if self.rigid().get(id)?.motion == Motion::Static {
            self.bodies_change();
        }
        self.rigid().set_pose(id, position, rotation)
    }

    /// Has a kinematic body go to a pose in the next step, and stop there. On the way it pushes what it meets, and carries what stands
    /// on it. [`set_pose`](Self::set_pose) or [`set_velocity`](Self::set_velocity) before that step calls it off.
    pub fn move_to(&mut self, id: BodyId, position: Vec3, rotation: Quat) -> Result<()> {
        self.rigid().move_to(id, position, rotation)
    }

    /// Sets the velocity of a body's centre of mass (m/s), and its spin (rad/s).
    pub fn set_velocity(&mut self, id: BodyId, velocity: Vec3, spin: Vec3) -> Result<()> {
        self.rigid().set_velocity(id, velocity, spin)
    }

    /// Strikes a dynamic body (N·s) at a point of the world, or else at its centre of mass.
    pub fn apply_impulse(&mut self, id: BodyId, impulse: Vec3, point: Option<Vec3>) -> Result<()> {
        let wrench = self.rigid().wrench(id, impulse, point)?;
        self.bodies.apply_impulse(id, wrench)
    }

    /// Pushes a dynamic body (N) throughout the next step, at a point of the world, or else at its centre of mass.
    pub fn apply_force(&mut self, id: BodyId, force: Vec3, point: Option<Vec3>) -> Result<()> {
        let wrench = self.rigid().wrench(id, force, point)?;
        self.bodies.apply_load(id, wrench)
    }

    /// Twists a dynamic body (N·m) in the next step.
    pub fn apply_torque(&mut self, id: BodyId, torque: Vec3) -> Result<()> {
        self.rigid().apply_load(id, [Vec3::ZERO, torque])
    }

    /// Sends a kinematic body along a route, or stops it.
    pub fn set_route(&mut self, id: BodyId, route: Option<Route>) -> Result<()> {
        self.rigid().set_route(id, route)
    }

    /// Sets the region outside which bodies are parked. With none, no body is.
    pub fn set_active_region(&mut self, region: Option<ActiveRegion>) -> Result<()> {
        self.rigid().set_active_region(region)
    }

    /// Adds a spring or a joint.
    pub fn add_joint(&mut self, def: JointDef) -> Result<JointId> {
        let id = self.mechanisms().add_joint(def)?;
        self.index_name(ThingId::Joint(id));
        Ok(id)
    }

    /// What a spring or a joint was made from, or last set to.
    pub fn joint_def(&self, id: JointId) -> Result<&JointDef> {
        self.bodies.joints.get(id).map(|joint| &joint.def).ok_or(Error::StaleHandle)
    }

    /// Gives a spring another stiffness, damping or length, or a hinge other limits or another motor. It keeps its
    /// angle and its load, and wakes only its bodies. Its kind, bodies, points and axis cannot change.
    ///
    /// A hinge with no limits does not count its turns, so its first limits find it within half a turn of 0.
    pub fn set_joint(&mut self, id: JointId, def: JointDef) -> Result<()> {
        self.edit_joint(id, def, Editor::Program)
    }

    pub(super) fn edit_joint(&mut self, id: JointId, def: JointDef, editor: Editor) -> Result<()> {
        let is_switched = self.joint_def(id)?.enabled != def.enabled;
        self.rigid().change_joint(id, def)?;
        self.follow_switch(is_switched);
        self.note_edit(ThingId::Joint(id), editor);
        Ok(())
    }

    /// Removes a spring or a joint.
    pub fn remove_joint(&mut self, id: JointId) -> Result<()> {
        self.mechanisms().remove_joint(id)
    }

    /// Its springs and joints, and what each was made from.
    pub fn joints(&self) -> impl Iterator<Item = (JointId, &JointDef)> {
        self.bodies.joints.iter().map(|(id, joint)| (id, &joint.def))
    }

    /// Puts a dynamic body on wheels.
    pub fn add_vehicle(&mut self, mut def: VehicleDef) -> Result<VehicleId> {
        name_by_default(&mut def.name, "vehicle", self.added.vehicles);
        let id = self.rigid().add_vehicle(def)?;
        self.added.vehicles += 1;
        self.index_name(ThingId::Vehicle(id));
        Ok(id)
    }

    /// What a vehicle was made from, or last set to.
    pub fn vehicle_def(&self, id: VehicleId) -> Result<&VehicleDef> {
        self.bodies.vehicles.get(id).map(|vehicle| &vehicle.def).ok_or(Error::StaleHandle)
    }

    /// Gives a vehicle another definition on the same chassis. It keeps its controls, unless the plan is new and has
    /// an entry that is already due: then it takes the latest of those.
    pub fn set_vehicle(&mut self, id: VehicleId, def: VehicleDef) -> Result<()> {
        self.edit_vehicle(id, def, Editor::Program)
    }

    pub(super) fn edit_vehicle(&mut self, id: VehicleId, def: VehicleDef, editor: Editor) -> Result<()> {
        self.rigid().change_vehicle(id, def)?;
        self.note_edit(ThingId::Vehicle(id), editor);
        Ok(())
    }

    /// Takes a vehicle's wheels off. Its chassis stays.
    pub fn remove_vehicle(&mut self, id: VehicleId) -> Result<()> {
        self.rigid().remove_vehicle(id)
    }

    /// Its vehicles, and what each was made from.
    pub fn vehicles(&self) -> impl Iterator<Item = (VehicleId, &VehicleDef)> {
        self.bodies.vehicles.iter().map(|(id, vehicle)| (id, &vehicle.def))
    }

    /// A vehicle's speed and wheels.
    pub fn vehicle(&self, id: VehicleId) -> Result<VehicleState> {
        self.bodies.vehicle_state(id)
    }

    /// Sets a vehicle's controls, and drops what is left of its plan.
    pub fn drive(&mut self, id: VehicleId, controls: Controls) -> Result<()> {
        self.rigid().drive(id, controls)
    }

    /// The first body in `layers` that a ray meets within `reach` (m). A ray does not meet a convex body that it
    /// starts inside, nor one that does not collide.
    pub fn cast_ray(&mut self, origin: Vec3, direction: Vec3, reach: f32, layers: Layers) -> Result<Option<RayHit>> {
        self.rigid().cast_ray(origin, direction, reach, layers)
    }

    /// The bodies in `layers` that touch or overlap `shape`, placed so. A mesh counts as its surface.
    pub fn overlapping(
        &mut self,
        shape: &Shape,
        position: Vec3,
        rotation: Quat,
        layers: Layers,
    ) -> Result<Vec<BodyId>> {
        self.rigid().overlapping(shape, position, rotation, layers)
    }
}
