//! One step of the rigid bodies, in two halves. The points' side runs between them, against proxies of the bodies.

use glam::Vec3;
use rayon::prelude::*;

use super::body::{Activity, Body, are_in_range};
use super::joint::Owner;
use super::narrow::CollisionShape;
use super::pair::{Move, StepMotion};
use super::solver::{self, StepContext};
use super::{Bodies, BodyId, Engagement, Motion, ProxyImpulse, flight};
use crate::forces::Forces;
use crate::geometry::Aabb;
use crate::lanes::{LANES, Level};

/// The number of pairs and awake bodies above which a step is worth several threads.
const BUSY: usize = 1024;
const BUSY_WITH_COMPOUNDS: usize = 64;

impl Bodies {
    /// Whether a step has work for more than one thread.
    pub fn are_busy(&self) -> bool {
        let most = if self.has_awake_compounds { BUSY_WITH_COMPOUNDS } else { BUSY };
        self.pairs.len() + self.awake.len() > most || self.has_much_to_pose()
    }

    /// Finds the forces, contacts, constraints and islands of the step whose middle is at `time`. Nothing moves yet.
    pub fn begin_step(&mut self, level: Level, forces: &Forces<'_>, time: f64, engagement: &Engagement) {
        let dt = self.environment.dt();
        self.forget_stale_impulses();
        self.follow_plans(time);
        self.deform();
        self.follow_routes(dt);
        self.wake_disturbed(forces.has_burst);
        self.wake_for(engagement);
        self.move_region();
        self.has_awake_compounds = false;
        for ids in self.awake.chunks(LANES) {
            flight::accelerate(level, forces, &mut self.store, ids, dt);
            for (id, body) in ids.iter().map(|&id| (id, &self.store[id])) {
                self.step_motions[id] = StepMotion::new(body, self.step_motions[id].last, dt);
                self.broad.enclose(id, body, dt);
                self.has_awake_compounds |=
                    matches!(body.collision_shape, CollisionShape::Compound(_) | CollisionShape::Parts(_));
            }
        }
        self.find_pairs();
        self.find_contacts(level, dt);
        self.plan_with(engagement);
    }

    /// Plans the step that is begun again, for points that have woken since.
    pub fn engage_more(&mut self, engagement: &Engagement) {
        self.wake_for(engagement);
        self.plan_with(engagement);
    }

    fn plan_with(&mut self, engagement: &Engagement) {
        self.wake_neighbours(self.environment.dt());
        self.engage(engagement);
        self.plan_islands();
        self.engaged.retain(|&id| self.store[id].awake_index().is_some());
        self.find_coupled_mechanisms();
    }

    /// Solves the islands and moves the bodies. `proxy_impulses` are what points gave each engaged body in each
    /// substep.
    pub fn finish_step(&mut self, level: Level, proxy_impulses: &[ProxyImpulse], has_reporters: bool) {
        let dt = self.environment.dt();
        for id in self.teleported.drain(..) {
            self.step_motions.get_mut(id).into_iter().for_each(|step_motion| step_motion.last = Move::default());
        }
        self.take_proxy_impulses(proxy_impulses);
        let widened = self.widen_pushed();
        let (environment, substeps) = (&self.environment, self.substeps);
        let context = StepContext {
            level,
            environment,
            substeps,
            bodies: &self.store,
            pairs: &self.pairs,
            constraints: &self.active_constraints,
            slots: &self.slots,
            proxy_impulses: &self.proxy_impulses,
            has_reporters,
        };
        self.batches.par_iter_mut().for_each(|batch| batch.solve(&context));
        self.store_results(level, dt);
        self.remove_excess_work(dt);
        widened.into_iter().for_each(|(id, own)| self.store[id].inverse_moments = own);
        for &id in &self.free {
            let body = &mut self.store[id];
            self.step_motions[id].last = body.integrate_free(dt);
            // Nothing would stop even the slowest drift, so a free body sleeps only if it is exactly still.
            let is_still = [body.velocity, body.spin, body.acceleration] == [Vec3::ZERO; 3];
            body.sleep_time = if is_still { body.sleep_time + dt } else { 0.0 };
        }
        self.reach_goals();
        self.finish_deforming();
    }

    fn wake_disturbed(&mut self, by_burst: bool) {
        if by_burst {
            self.disturbed.push(Aabb::EVERYTHING);
        }
        for bounds in std::mem::take(&mut self.disturbed) {
            self.wake_within(&bounds, |body| {
                bounds != Aabb::EVERYTHING || matches!(body.activity, Activity::Asleep(_))
            });
        }
    }

    /// Copies the batches' results to the bodies, pairs, joints and wheels.
    fn store_results(&mut self, level: Level, dt: f32) {
        let batches = std::mem::take(&mut self.batches);
        let mut deflected = Vec::new();
        solver::store(level, &batches, &mut self.pairs, &mut self.active_constraints);
        for batch in &batches {
            for (id, [[velocity, spin], [shift, angle]], rotation) in batch.outcomes() {
                let body = &mut self.store[id];
                if !are_in_range([velocity, spin, shift, angle, rotation.xyz()]) {
                    body.stop();
                    continue;
                }
                let deviation = shift.distance((body.velocity + body.acceleration * dt) * dt);
                if deviation.min(shift.length()) > body.min_extent {
                    deflected.push((id, body.inner_point()));
                }
                body.sleep_time = body.next_sleep_time([velocity, spin], shift, dt);
                body.constraint_acceleration = (velocity - body.velocity) / dt - body.acceleration;
                body.center += shift;
                body.rotation = rotation;
                body.velocity = velocity;
                body.spin = spin;
                self.step_motions[id].last = Move { shift, arc: body.core_extent * angle.length() };
            }
        }
        if !deflected.is_empty() {
            self.refresh_trees();
            deflected.into_iter().for_each(|(id, start)| self.prevent_tunnelling(id, start));
        }
        for &id in batches.iter().flat_map(|batch| &batch.members) {
            self.broad.keep_enclosed(id, &self.store[id], dt);
        }
        self.note_overloads(&batches, dt);
        self.batches = batches;
        for active in &self.active_constraints {
            match active.owner {
                Owner::Joint(id) => {
                    self.joints[id].impulses = active.constraint.impulses;
                    self.joints[id].angle = active.constraint.angle;
                }
                Owner::Wheel(id, index) => {
                    let (state, impulses) = &mut self.vehicles[id].wheels[index];
                    state.load = active.constraint.impulses.linear.x * self.substeps as f32 / dt;
                    *impulses = active.constraint.impulses;
                }
            }
        }
    }

    /// A body that was deflected within the step had no speculative contacts along its new path. So a ray is cast along
    /// the path of its inner point, from `start`. If that hits a static or kinematic body, it is moved back to the near
    /// side, and collides in the next step.
    fn prevent_tunnelling(&mut self, id: BodyId, start: Vec3) {
        let body = &self.store[id];
        let (direction, length) = (body.inner_point() - start).normalize_and_length();
        let is_wall = |other_id, other: &Body| {
            // A plane pushes back whatever gets behind it, so it is no reason to pull a joint open.
            let matters = body.joints.is_empty() || other.bounding_radius.is_finite();
            matters
                && other.motion != Motion::Dynamic
                && body.can_collide_with(other)
                && !body.joint_disables_collision(other_id, &self.joints)
        };
        if let Some(hit) = self.cast(start, direction, length, is_wall) {
            let back = direction * (length - (hit.distance - body.min_extent / hit.normal.dot(-direction)).max(0.0));
            self.store[id].center -= back;
            self.step_motions[id].last = Move::TELEPORT;
        }
    }
}
