//! Bodies that are to be at a given pose when a step ends.

use glam::{Quat, Vec3};

use super::{Bodies, BodyId};

pub struct Goal {
    id: BodyId,
    /// Of mass (m), unless a route moves that.
    center: Option<Vec3>,
    rotation: Quat,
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
        self.goals.push(Goal { id, center, rotation });
        if body.awake_index().is_none() && (body.velocity != Vec3::ZERO || body.spin != Vec3::ZERO) {
            self.make_awake(id);
        }
    }

    /// Takes away what rounding has left between the bodies and their goals.
    pub(super) fn reach_goals(&mut self) {
        for Goal { id, center, rotation } in self.goals.drain(..) {
            let Some(body) = self.store.get_mut(id) else { continue };
            body.center = center.unwrap_or(body.center);
            body.rotation = rotation;
        }
    }
}
