//! Bodies that are to be at a given pose when a step ends.

use glam::{Quat, Vec3};

use super::{Bodies, BodyId, Motion};
use crate::base::{Result, check};

pub struct Goal {
    pub(super) id: BodyId,
    /// Of mass (m), unless a route moves that.
    pub(super) center: Option<Vec3>,
    pub(super) rotation: Quat,
    /// Whether it stays there. Only such a goal lasts from between two steps.
    pub(super) stops: bool,
}

/// The spin that turns `from` to `to` in `dt`, by the shortest arc.
fn spin_between(from: Quat, to: Quat, dt: f32) -> Vec3 {
    if from == to {
        return Vec3::ZERO;
    }
    let turn = to.as_dquat() * from.as_dquat().conjugate();
    let (axis, sine) = (turn.xyz() * turn.w.signum()).normalize_and_length();
    (axis * (2.0 * libm::atan2(sine, turn.w.abs()))).as_vec3() / dt
}

impl Bodies {
    /// Gives a body the velocity and the spin that take its origin to `position`, and it to `rotation`, in the next step. With no
    /// rotation it keeps its spin. Along an axis that is not given, a dynamic body keeps its velocity, and a kinematic one has its
    /// definition's. Only a kinematic one is sure to arrive.
    pub fn aim(&mut self, id: BodyId, position: [Option<f32>; 3], rotation: Option<Quat>) {
        let (dt, has_route) = (self.environment.dt(), self.route_followers.contains_key(&id));
        let body = &mut self.store[id];
        if let Some(rotation) = rotation.filter(|_| !body.is_dynamic() || body.properties.def.turns()) {
            body.spin = spin_between(body.rotation, rotation, dt);
        }
        let rotation = rotation.unwrap_or_else(|| body.rotation_after(dt));
        let arm = rotation * body.local_center;
        if body.is_dynamic() {
            let toward = |axis: usize| {
                position[axis].map_or(body.velocity[axis], |at| (at + arm[axis] - body.center[axis]) / dt)
            };
            body.velocity = Vec3::from_array([0, 1, 2].map(toward));
            return self.keep_awake(id);
        }
        let center = (!has_route).then(|| {
            let coasting =
                || body.center + (body.properties.def.velocity * dt + (arm - body.rotation * body.local_center));
            Vec3::from_array([0, 1, 2].map(|axis| position[axis].map_or_else(|| coasting()[axis], |at| at + arm[axis])))
        });
        if let Some(center) = center {
            body.velocity = (center - body.center) / dt;
        }
        self.goals.push(Goal { id, center, rotation, stops: false });
        if body.awake_index().is_none() && (body.velocity != Vec3::ZERO || body.spin != Vec3::ZERO) {
            self.make_awake(id);
        }
    }

    /// Has a kinematic body go to a pose in the next step, and stop there.
    pub fn move_to(&mut self, id: BodyId, position: Vec3, rotation: Quat) -> Result<()> {
        let def = &self.get(id)?.properties.def;
        check::that(def.motion() == Motion::Kinematic, "motion", "only a kinematic body can be moved to a pose")?;
        check::that(self.route(id).is_none(), "route", "a body that follows one cannot be moved to a pose")?;
        def.validate_pose(position, rotation)?;
        if !def.enabled {
            self.set_waiting_pose(id, position, rotation);
            return Ok(());
        }
        self.aim(id, position.to_array().map(Some), Some(rotation));
        self.goals.last_mut().into_iter().for_each(|goal| goal.stops = true);
        Ok(())
    }

    /// Each body that is to stop somewhere, with its centre of mass and its rotation there.
    pub fn stops(&self) -> impl Iterator<Item = (BodyId, Vec3, Quat)> {
        self.goals.iter().filter(|goal| goal.stops).filter_map(|goal| Some((goal.id, goal.center?, goal.rotation)))
    }

    pub fn restore_stops(&mut self, stops: Vec<(BodyId, Vec3, Quat)>) {
        self.goals = stops
            .into_iter()
            .map(|(id, center, rotation)| Goal { id, center: Some(center), rotation, stops: true })
            .collect();
    }

    /// To be called when a program gives a body another pose or velocity.
    pub(super) fn forget_goal(&mut self, id: BodyId) {
        self.goals.retain(|goal| goal.id != id || !goal.stops);
    }

    /// Takes away what rounding has left between the bodies and their goals.
    pub(super) fn reach_goals(&mut self) {
        for Goal { id, center, rotation, stops } in self.goals.drain(..) {
            let Some(body) = self.store.get_mut(id) else { continue };
            body.center = center.unwrap_or(body.center);
            body.rotation = rotation;
            if stops {
                [body.velocity, body.spin] = [Vec3::ZERO; 2];
            }
        }
    }
}
