//! Giving bodies, joints and vehicles other definitions, and the rigid world other settings.
//!
//! Each keeps its state and its contacts, and wakes only what the change bears on. The comparisons name every field of
//! a definition, so that a new field does not compile until it has a class.

use glam::Vec3;

use super::broad::Broad;
use super::solver::ConstraintKind;
use super::{Bodies, BodyDef, BodyId, BroadPhase, JointDef, JointId, JointKind, VehicleDef, VehicleId};
use crate::base::check::{self, Checked};
use crate::base::{Change, Editor, Error, Result};
use crate::forces::Environment;
use crate::geometry::Shape;

/// What decides which other things a body can meet, and whether that is reported.
fn filter(def: &BodyDef) -> impl PartialEq + use<> {
    (def.layers, def.collides_with, def.material.collides, def.report_contacts)
}

/// What decides whether the things that rest on a body stay there.
fn friction(def: &BodyDef) -> impl PartialEq + use<> {
    (def.material.friction, def.static_friction)
}

fn body_strengths(def: &BodyDef) -> impl PartialEq + use<> {
    let BodyDef {
        mass,
        volume,
        inertia,
        lock_rotation,
        static_friction,
        rolling_resistance,
        spin_drag,
        material,
        enabled,
        // The next step reads this.
        clip_speed: _,
        // Looks.
        name: _,
        user_data: _,
        draw: _,
        visible: _,
        color: _,
        finish: _,
        opacity: _,
        // Structure.
        layers: _,
        collides_with: _,
        report_contacts: _,
        // These cannot change.
        shape: _,
        sensor: _,
        motion: _,
        center_of_mass: _,
        deformation: _,
        // These are used only when it is added.
        position: _,
        rotation: _,
        velocity: _,
        spin: _,
        _growth,
    } = *def;
    (mass, volume, inertia, lock_rotation, static_friction, rolling_resistance, spin_drag, material, enabled)
}

fn vehicle_strengths(def: &VehicleDef) -> impl PartialEq {
    let VehicleDef {
        wheels,
        wheel_radius,
        travel,
        stiffness,
        damping,
        friction,
        rolling_resistance,
        engine_force,
        top_speed,
        brake_force,
        steering_angle,
        name: _,
        user_data: _,
        body: _,
        plan: _,
        _growth,
    } = def;
    let suspension = (wheels, wheel_radius, travel, stiffness, damping);
    (suspension, friction, rolling_resistance, engine_force, top_speed, brake_force, steering_angle)
}

/// Fails unless two joints are of one kind, and hold the same bodies at the same places.
fn check_same_placement(old: &JointDef, new: &JointDef) -> Checked {
    check::kept("a", new.a == old.a)?;
    check::kept("b", new.b == old.b)?;
    match (old.kind, new.kind) {
        (JointKind::Spring { ends: old, .. }, JointKind::Spring { ends: new, .. }) => {
            check::kept("a_point", new[0] == old[0]).and(check::kept("b_point", new[1] == old[1]))
        }
        (JointKind::Ball { anchor: old }, JointKind::Ball { anchor: new })
        | (JointKind::Fixed { anchor: old }, JointKind::Fixed { anchor: new }) => check::kept("anchor", new == old),
        (JointKind::Hinge { anchor: old_anchor, axis: old_axis, .. }, JointKind::Hinge { anchor, axis, .. })
        | (JointKind::Slider { anchor: old_anchor, axis: old_axis, .. }, JointKind::Slider { anchor, axis, .. }) => {
            check::kept("anchor", anchor == old_anchor).and(check::kept("axis", axis == old_axis))
        }
        _ => check::kept("kind", false),
    }
}

impl Bodies {
    /// Gives a body another definition. It stays where it is, and moves as it does.
    pub fn change_body(&mut self, id: BodyId, def: BodyDef, editor: Editor) -> Result<Change> {
        let body = self.store.get_mut(id).ok_or(Error::StaleHandle)?;
        check::kept("shape", def.shape.is_same_as(&body.properties.def.shape))?;
        match Shape::are_same(def.draw.as_ref(), body.properties.def.draw.as_ref()) {
            _ if editor == Editor::Track => def.validate_rules()?,
            true => def.validate_values()?,
            false => def.validate()?,
        }
        check::kept("sensor", def.sensor == body.properties.def.sensor)?;
        check::kept("motion", def.motion() == body.properties.def.motion())?;
        check::kept("center_of_mass", def.center_of_mass == body.properties.def.center_of_mass)?;
        check::kept("deformation", def.deformation == body.properties.def.deformation)?;

        let old = std::mem::replace(&mut body.properties.def, def);
        let def = &body.properties.def;
        let is_refiltered = filter(def) != filter(&old);

        if !is_refiltered && body_strengths(def) == body_strengths(&old) {
            return Ok(Change::Looks);
        }
        let is_friction_new = friction(def) != friction(&old);
        let was_stopped = body.is_stopped();
        let old_mass = body.properties.mass;
        let old_moments = body.properties.moments;
        let old_axes = body.properties.principal;
        if !def.turns() {
            body.spin = Vec3::ZERO;
        }
        body.resume(&self.environment);
        let is_lighter = body.properties.mass < old_mass || body.properties.moments.cmplt(old_moments).any();
        // The inertia of pinned points is summed about the principal axes.
        let are_pins_stale = body.properties.principal != old_axes && !self.pin_holders.is_empty();

        let is_dynamic = body.is_dynamic();
        if body.is_enabled != body.properties.def.enabled {
            self.switch_body(id);
        }
        if is_refiltered || was_stopped {
            self.pair_again(id);
            return Ok(Change::Rebuild);
        }
        if is_dynamic {
            self.keep_awake(id);
            self.lightened.extend(is_lighter.then_some(id));
        } else if is_friction_new {
            self.disturb_around(id);
        }
        Ok(if are_pins_stale { Change::Rebuild } else { Change::Strengths })
    }

    /// Drops a body's pairs, and has the next step look for them again.
    pub(super) fn pair_again(&mut self, id: BodyId) {
        self.wake_edited(id);
        self.disturb_around(id);
        // A sleeping island keeps its pairs with what it rests on, so it must wake before those can be dropped.
        self.wake_within(&self.broad.fat(id), |_| true);
        self.pairs.retain(|pair| !pair.ids.contains(&id));
    }

    /// Has the bodies that were made lighter find their contacts afresh: the old impulses would throw them. It is a
    /// pass over the awake pairs, so it is done once for all the edits between two steps.
    pub fn forget_stale_impulses(&mut self) {
        if self.lightened.is_empty() {
            return;
        }
        self.lightened.sort_unstable();
        for pair in &mut self.pairs {
            if pair.ids.iter().any(|id| self.lightened.binary_search(id).is_ok()) {
                pair.manifolds.clear();
                pair.reuse_distance = 0.0;
            }
        }
        self.lightened.clear();
    }

    /// Gives a joint another definition. It keeps its anchors, its angle and its impulses.
    pub fn change_joint(&mut self, id: JointId, def: JointDef) -> Result<()> {
        def.kind.validate()?;
        let joint = self.joints.get_mut(id).ok_or(Error::StaleHandle)?;
        check_same_placement(&joint.def, &def)?;
        let kept_apart = joint.disables_collision_with(def.a);
        let JointDef { kind: old_kind, name: _, user_data: _, a, b, collides: _, enabled: _, _growth } =
            std::mem::replace(&mut joint.def, def);

        if joint.def.kind != old_kind {
            let kind = joint.def.kind.constraint_kind();
            if let ConstraintKind::Hinge { .. } = kind {
                let constraint = joint.constraint(&self.store);
                let had_limits = matches!(constraint.kind, ConstraintKind::Hinge { limits: Some(_), .. });
                joint.angle =
                    if had_limits { constraint.angle } else { constraint.frames[0].angle_to(&constraint.frames[1]) };
            }
            // The impulses of the lower limit, the upper limit and the motor go with what gave them.
            let (limits, motor) = kind.axial();
            let stays = glam::BVec3::new(limits.is_some(), limits.is_some(), motor.is_some());
            joint.impulses.axial = Vec3::select(stays, joint.impulses.axial, Vec3::ZERO);
            joint.kind = kind;
            joint.overload = Default::default();
            [Some(a), b].into_iter().flatten().for_each(|body| self.keep_awake(body));
        }
        if let Some(b) = b.filter(|_| self.joints[id].disables_collision_with(a) != kept_apart) {
            self.wake_edited(a);
            self.wake_edited(b);
            self.drop_pair(a, b);
        }
        self.switch_joint(id);
        Ok(())
    }

    /// Gives a vehicle another definition. Each wheel keeps the state of the one that had its place in the list.
    pub fn change_vehicle(&mut self, id: VehicleId, def: VehicleDef) -> Result<()> {
        def.validate()?;
        let vehicle = self.vehicles.get_mut(id).ok_or(Error::StaleHandle)?;
        check::kept("body", def.body == vehicle.def.body)?;
        let chassis = def.body;
        let is_changed = vehicle_strengths(&def) != vehicle_strengths(&vehicle.def);
        if def.plan != vehicle.def.plan {
            vehicle.planned = 0;
        }
        vehicle.wheels.resize(def.wheels.len(), Default::default());
        vehicle.def = def;
        if is_changed {
            self.keep_awake(chassis);
        }
        Ok(())
    }

    /// Takes another gravity, air or set of effects. The step rate must be the same.
    pub fn set_environment(&mut self, environment: Environment) {
        self.environment = environment;
        self.store.values_mut().for_each(|body| body.derive_strengths(&environment));
        self.disturb_all();
    }

    /// Takes another number of substeps. Impulses are kept for one substep, so each is scaled to the new length.
    pub fn set_substeps(&mut self, substeps: u32, adaptive_substeps: bool) {
        let scale = self.substeps as f32 / substeps as f32;
        self.substeps = substeps;
        self.adaptive_substeps = adaptive_substeps;
        let pairs = self.pairs.iter_mut().chain(self.islands.values_mut().flat_map(|island| &mut island.pairs));
        for manifold in pairs.flat_map(|pair| &mut pair.manifolds) {
            *manifold = manifold.scaled(scale);
        }
        let wheels = self.vehicles.values_mut().flat_map(|vehicle| &mut vehicle.wheels).map(|(_, impulses)| impulses);
        for impulses in self.joints.values_mut().map(|joint| &mut joint.impulses).chain(wheels) {
            *impulses = impulses.scaled(scale);
        }
        self.joints.values_mut().for_each(|joint| joint.overload = Default::default());
    }

    /// Lets bodies sleep, or wakes them all for good.
    pub fn set_sleep(&mut self, sleep: bool) {
        self.sleep = sleep;
        if !sleep {
            self.disturb_all();
        }
    }

    /// Finds pairs in another way. The boxes are kept, so no bit of the motion changes.
    pub fn set_broad_phase(&mut self, method: BroadPhase) {
        let old = std::mem::replace(&mut self.broad, Broad::new(method));
        self.broad.restore(&self.store, self.store.keys().map(|id| old.saved_entry(id)));
    }
}
