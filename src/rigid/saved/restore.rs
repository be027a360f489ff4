//! Checks a snapshot's records of the rigid bodies, and puts the bodies in that state.

use glam::Vec3;

use super::records::{self, Corners, Rank};
use crate::geometry::Aabb;
use crate::rigid::body::{Activity, are_in_range};
use crate::rigid::islands::Island;
use crate::rigid::narrow::{MAX_POINTS, Manifold, ManifoldPoint};
use crate::rigid::pair::{Move, Pair, StepMotion};
use crate::rigid::route::Orbit;
use crate::rigid::solver::{Impulses, JointFrame};
use crate::rigid::{Bodies, BodyId, Controls, Deformation, Motion, WheelState};

impl Bodies {
    /// Whether `saved` is a state that these bodies could be in.
    pub fn can_take(&self, saved: &records::Rigid) -> bool {
        let records::Rigid {
            bodies,
            bounds,
            islands,
            joints,
            vehicles,
            routes,
            waiting,
            switched_joints,
            deformations,
        } = saved;
        let motions: Vec<Motion> = self.store.values().map(|body| body.properties.def.motion()).collect();
        let counts = [motions.len(), motions.len(), self.joints.len(), self.vehicles.len(), self.route_followers.len()];
        let mut routes_fit = routes.iter().zip(self.route_followers.values());
        let mut vehicles_fit = vehicles.iter().zip(self.vehicles.values());
        counts == [bodies.len(), bounds.len(), joints.len(), vehicles.len(), routes.len()]
            && bodies.iter().zip(&motions).all(|(body, &motion)| is_possible(body, motion))
            && are_possible(islands, bodies, &motions)
            && waiting.iter().all(|&rank| rank < motions.len())
            && switched_joints.iter().all(|own| own.joint < joints.len() && are_in_range(own.frame))
            && deformations.len() == self.players.len()
            && deformations.iter().zip(self.players.keys()).all(|(saved, &id)| self.can_be_posed(id, saved))
            && joints.iter().all(|joint| joint.angle.is_finite())
            && routes_fit.all(|(saved, follower)| saved.waypoint < follower.route.waypoints.len())
            && vehicles_fit
                .all(|(saved, car)| saved.wheels.len() == car.wheels.len() && saved.planned <= car.def.plan.len())
    }

    fn can_be_posed(
        &self,
        id: BodyId,
        records::Deformation { time, vertices, next_vertices }: &records::Deformation,
    ) -> bool {
        let body = &self.store[id];
        let posed = body.deforming().filter(|_| body.properties.def.deformation == Some(Deformation::Program));
        time.is_finite()
            && vertices.len() == posed.map_or(0, |mesh| mesh.vertices().len())
            && [0, vertices.len()].contains(&next_vertices.len())
            && vertices.iter().chain(next_vertices).all(|&vertex| are_in_range([vertex]))
    }

    /// `saved` must be one that it [can take](Self::can_take).
    pub fn restore(&mut self, saved: records::Rigid) {
        let ids: Vec<BodyId> = self.store.keys().collect();
        for ((&id, body), bounds) in ids.iter().zip(&saved.bodies).zip(&saved.bounds) {
            self.restore_body(id, body);
            self.step_motions[id] = step_motion(bounds);
        }
        for ((&id, player), saved) in self.players.iter_mut().zip(saved.deformations) {
            self.store[id].place_mesh(saved.time, &saved.vertices);
            player.time = saved.time;
            player.next = saved.next_vertices;
        }
        self.lightened.clear();
        self.goals.clear();
        self.broad.restore(&self.store, saved.bounds.iter().map(|bounds| (aabb(bounds.fat_box), bounds.is_new)));
        self.restore_islands(saved.islands, &ids);
        for (joint, saved) in self.joints.values_mut().zip(saved.joints) {
            let axial = Vec3::new(saved.stop_impulses[0], saved.stop_impulses[1], saved.motor_impulse);
            joint.impulses = Impulses { linear: saved.impulse, angular: saved.angular_impulse, axial };
            joint.angle = saved.angle;
            joint.overload = Default::default();
        }
        for (vehicle, saved) in self.vehicles.values_mut().zip(saved.vehicles) {
            let records::Vehicle { throttle, steering, brake, planned, wheels } = saved;
            vehicle.controls = Controls { throttle, steering, brake, ..Controls::default() };
            vehicle.planned = planned;
            vehicle.wheels = wheels.into_iter().map(wheel).collect();
        }
        for (follower, saved) in self.route_followers.values_mut().zip(saved.routes) {
            follower.next = saved.waypoint;
            follower.orbit =
                saved.orbit.map(|records::Orbit { start, axis, angle }| Orbit { start, axis, turned: angle });
        }
        self.restore_switches(&ids, &saved.waiting, &saved.switched_joints);
    }

    /// Puts the switches as they were saved, and then throws those that the definitions have otherwise.
    fn restore_switches(&mut self, ids: &[BodyId], waiting: &[Rank], switched: &[records::SwitchedJoint]) {
        self.store.values_mut().for_each(|body| body.is_enabled = true);
        waiting.iter().for_each(|&rank| self.store[ids[rank]].is_enabled = false);
        let joint_ids = Vec::from_iter(self.joints.keys());
        for &id in &joint_ids {
            let joint = &mut self.joints[id];
            joint.frames = joint.first_frames.take().unwrap_or(joint.frames);
            self.set_holds(id, true);
        }
        for &records::SwitchedJoint { joint: index, holds, frame: [arm, axis, reference] } in switched {
            let joint = &mut self.joints[joint_ids[index]];
            joint.first_frames.get_or_insert(joint.frames);
            joint.frames[0] = JointFrame { arm, axis, reference };
            self.set_holds(joint_ids[index], holds);
        }
        for &id in ids {
            if self.store[id].is_enabled != self.store[id].properties.def.enabled {
                self.switch_body(id);
            }
        }
        joint_ids.into_iter().for_each(|id| self.switch_joint(id));
    }

    /// It is left neither awake nor in an island.
    fn restore_body(&mut self, id: BodyId, saved: &records::Body) {
        if self.store[id].is_stopped() {
            self.store[id].resume(&self.environment);
        }
        let body = &mut self.store[id];
        if saved.stopped {
            body.stop();
        }
        body.center = saved.center;
        body.rotation = saved.rotation;
        body.velocity = saved.velocity;
        body.spin = saved.spin;
        body.acceleration = saved.free_acceleration;
        body.constraint_acceleration = saved.constraint_acceleration;
        body.sleep_time = saved.sleep_time;
        body.load = saved.load.map(Box::new);
        body.activity = Activity::Fixed;
    }

    /// `ids` has the body of each rank.
    fn restore_islands(&mut self, saved: records::Islands, ids: &[BodyId]) {
        let named = |ranks: Vec<Rank>| ranks.into_iter().map(|rank| ids[rank]).collect();
        let pair = |saved: records::Pair| {
            Pair::new(
                saved.bodies.map(|rank| ids[rank]),
                saved.reuse_distance,
                saved.manifolds.iter().map(manifold).collect(),
            )
        };
        self.awake = named(saved.awake);
        for (index, &id) in (0..).zip(&self.awake) {
            self.store[id].activity = Activity::Awake(index);
        }
        self.pairs = saved.pairs.into_iter().map(pair).collect();
        self.islands.clear();
        for records::Island { parked, bodies, pairs } in saved.resting {
            let island = Island { bodies: named(bodies), pairs: pairs.into_iter().map(pair).collect() };
            let island = self.islands.insert(island);
            let activity = if parked { Activity::Parked(island) } else { Activity::Asleep(island) };
            self.islands[island].bodies.iter().for_each(|&id| self.store[id].activity = activity);
        }
        self.active_cells = aabb(saved.active_region);
        self.disturbed = saved.disturbed.into_iter().map(aabb).collect();
        self.teleported = named(saved.teleported);
    }
}

fn is_possible(body: &records::Body, motion: Motion) -> bool {
    body.center.is_finite()
        && are_in_range([body.velocity, body.spin, body.free_acceleration, body.constraint_acceleration])
        && body.rotation.is_normalized()
        && (motion == Motion::Dynamic || !body.stopped)
}

/// Each dynamic body must be listed once, as awake or in an island. `motions` has one for each of `bodies`.
fn are_possible(islands: &records::Islands, bodies: &[records::Body], motions: &[Motion]) -> bool {
    let count = motions.len();
    let is_dynamic = |rank: Rank| motions[rank] == Motion::Dynamic && !bodies[rank].stopped;
    let mut listed = vec![false; count];
    let mut is_new = |rank: Rank| listed.get_mut(rank).is_some_and(|listed| !std::mem::replace(listed, true));
    let is_whole = |records::Pair { bodies: [a, b], manifolds, .. }: &records::Pair| {
        a < b && *b < count && manifolds.iter().all(|manifold| (1..=MAX_POINTS).contains(&manifold.points.len()))
    };
    islands.awake.iter().all(|&rank| is_new(rank) && motions[rank] != Motion::Static)
        && islands.resting.iter().flat_map(|island| &island.bodies).all(|&rank| is_new(rank) && is_dynamic(rank))
        && (0..count).all(|rank| listed[rank] || !is_dynamic(rank))
        && islands.teleported.iter().all(|&rank| rank < count)
        && islands.pairs.iter().chain(islands.resting.iter().flat_map(|island| &island.pairs)).all(is_whole)
}

fn aabb([min, max]: Corners) -> Aabb {
    Aabb { min, max }
}

fn step_motion(saved: &records::Bounds) -> StepMotion {
    let live = |records::Move { shift, arc }| Move { shift, arc };
    StepMotion { last: live(saved.last_move), next: live(saved.next_move), center: saved.center, range: saved.radius }
}

fn manifold(saved: &records::Manifold) -> Manifold {
    let mut points = [ManifoldPoint::default(); MAX_POINTS];
    for (point, &records::ContactPoint { arms, separation, impulse }) in points.iter_mut().zip(&saved.points) {
        *point = ManifoldPoint { arms, separation, impulse };
    }
    Manifold {
        normal: saved.normal,
        count: saved.points.len(),
        points,
        arms: saved.friction_arms,
        friction_impulse: saved.friction_impulse,
        angular_impulse: saved.angular_impulse,
    }
}

fn wheel(saved: records::Wheel) -> (WheelState, Impulses) {
    let records::Wheel { compression, load, steering, roll, impulse, climb_impulse } = saved;
    let impulses = Impulses { linear: impulse, angular: Vec3::new(climb_impulse, 0.0, 0.0), axial: Vec3::ZERO };
    (WheelState { compression, load, steering, roll }, impulses)
}
