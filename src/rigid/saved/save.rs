//! Makes a snapshot's records of the rigid bodies.

use slotmap::SecondaryMap;

use super::records::{self, Corners, Rank};
use crate::geometry::Aabb;
use crate::rigid::body::{Activity, Body};
use crate::rigid::islands::Island;
use crate::rigid::joint::Joint;
use crate::rigid::narrow::{Manifold, ManifoldPoint};
use crate::rigid::pair::{Move, Pair};
use crate::rigid::route::{Orbit, RouteFollower};
use crate::rigid::solver::{Impulses, JointFrame};
use crate::rigid::vehicle::Vehicle;
use crate::rigid::{Bodies, BodyId, Deformation, WheelState};

impl Bodies {
    pub fn save(&self) -> records::Rigid {
        records::Rigid {
            bodies: self.store.values().map(body).collect(),
            bounds: self.store.keys().map(|id| self.saved_bounds(id)).collect(),
            islands: self.saved_islands(),
            joints: self.joints.values().map(joint).collect(),
            vehicles: self.vehicles.values().map(vehicle).collect(),
            routes: self.route_followers.values().map(route).collect(),
            waiting: self
                .store
                .values()
                .enumerate()
                .filter(|(_, body)| !body.is_enabled)
                .map(|(rank, _)| rank)
                .collect(),
            switched_joints: self.joints.values().enumerate().filter_map(switched_joint).collect(),
            deformations: self.players.keys().map(|&id| self.saved_deformation(id)).collect(),
        }
    }

    fn saved_deformation(&self, id: BodyId) -> records::Deformation {
        let (body, player) = (&self.store[id], &self.players[&id]);
        let posed = body.deforming().filter(|_| body.properties.def.deformation == Some(Deformation::Program));
        let vertices = posed.into_iter().flat_map(|mesh| mesh.vertices()).map(|vertex| vertex.truncate()).collect();
        records::Deformation { time: player.time, vertices, next_vertices: player.next.clone() }
    }

    fn saved_bounds(&self, id: BodyId) -> records::Bounds {
        let (fat_box, is_new) = self.broad.saved_entry(id);
        let motion = self.step_motions[id];
        let saved = |Move { shift, arc }| records::Move { shift, arc };
        records::Bounds {
            fat_box: corners(fat_box),
            is_new,
            last_move: saved(motion.last),
            next_move: saved(motion.next),
            center: motion.center,
            radius: motion.range,
        }
    }

    /// Bodies that have been removed since the last step are left out, with their pairs.
    fn saved_islands(&self) -> records::Islands {
        let ranks: SecondaryMap<BodyId, Rank> = self.store.keys().zip(0..).collect();
        let ranked = |ids: &[BodyId]| ids.iter().filter_map(|&id| ranks.get(id).copied()).collect();
        let pair = |pair: &Pair| {
            Some(records::Pair {
                bodies: [*ranks.get(pair.ids[0])?, *ranks.get(pair.ids[1])?],
                reuse_distance: pair.reuse_distance,
                manifolds: pair.manifolds.iter().map(manifold).collect(),
            })
        };
        let island = |island: &Island| records::Island {
            parked: island.bodies.iter().any(|&id| matches!(self.store[id].activity, Activity::Parked(_))),
            bodies: ranked(&island.bodies),
            pairs: island.pairs.iter().filter_map(pair).collect(),
        };
        records::Islands {
            awake: ranked(&self.awake),
            pairs: self.pairs.iter().filter_map(pair).collect(),
            resting: self.islands.values().map(island).collect(),
            active_region: corners(self.active_cells),
            disturbed: self.disturbed.iter().copied().map(corners).collect(),
            teleported: ranked(&self.teleported),
        }
    }
}

fn corners(bounds: Aabb) -> Corners {
    [bounds.min, bounds.max]
}

fn body(body: &Body) -> records::Body {
    records::Body {
        center: body.center,
        rotation: body.rotation,
        velocity: body.velocity,
        spin: body.spin,
        free_acceleration: body.acceleration,
        constraint_acceleration: body.constraint_acceleration,
        sleep_time: body.sleep_time,
        load: body.load.as_deref().copied(),
        stopped: body.is_stopped(),
    }
}

fn manifold(manifold: &Manifold) -> records::Manifold {
    let point = |&ManifoldPoint { arms, separation, impulse }: &ManifoldPoint| records::ContactPoint {
        arms,
        separation,
        impulse,
    };
    records::Manifold {
        normal: manifold.normal,
        points: manifold.points().iter().map(point).collect(),
        friction_arms: manifold.arms,
        friction_impulse: manifold.friction_impulse,
        angular_impulse: manifold.angular_impulse,
    }
}

fn joint(joint: &Joint) -> records::Joint {
    let Impulses { linear, angular, axial } = joint.impulses;
    records::Joint {
        impulse: linear,
        angular_impulse: angular,
        stop_impulses: [axial.x, axial.y],
        motor_impulse: axial.z,
        angle: joint.angle,
    }
}

fn switched_joint((index, joint): (usize, &Joint)) -> Option<records::SwitchedJoint> {
    let JointFrame { arm, axis, reference } = joint.frames[0];
    joint.first_frames.map(|_| records::SwitchedJoint {
        joint: index,
        holds: joint.holds,
        frame: [arm, axis, reference],
    })
}

fn vehicle(vehicle: &Vehicle) -> records::Vehicle {
    let wheel = |&(state, impulses): &(WheelState, Impulses)| {
        let WheelState { compression, load, steering, roll } = state;
        records::Wheel {
            compression,
            load,
            steering,
            roll,
            impulse: impulses.linear,
            climb_impulse: impulses.angular.x,
        }
    };
    records::Vehicle {
        throttle: vehicle.controls.throttle,
        steering: vehicle.controls.steering,
        brake: vehicle.controls.brake,
        planned: vehicle.planned,
        wheels: vehicle.wheels.iter().map(wheel).collect(),
    }
}

fn route(follower: &RouteFollower) -> records::Route {
    let orbit = |Orbit { start, axis, turned }| records::Orbit { start, axis, angle: turned };
    records::Route { waypoint: follower.next, orbit: follower.orbit.map(orbit) }
}
