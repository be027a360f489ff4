//! Converts the rigid bodies of version 1.

use super::records::{Body, ContactPoint, Impulses, Island, Manifold, Move, Orbit, Pair, Rigid, Route, Vehicle, Wheel};
use crate::rigid::saved::records as v2;

pub fn has_whole_manifolds(rigid: &Rigid) -> bool {
    let pairs = rigid.pairs.iter().chain(rigid.resting.iter().flat_map(|island| &island.pairs));
    pairs.flat_map(|pair| &pair.manifolds).all(|manifold| manifold.count <= manifold.points.len())
}

fn each<Old, New>(old: Vec<Old>, convert: fn(Old) -> New) -> Vec<New> {
    old.into_iter().map(convert).collect()
}

pub fn convert(old: Rigid) -> v2::Rigid {
    v2::Rigid {
        bounds: old.bodies.iter().map(bounds).collect(),
        bodies: each(old.bodies, body),
        islands: v2::Islands {
            awake: old.awake,
            pairs: each(old.pairs, pair),
            resting: each(old.resting, island),
            active_region: old.active_region,
            disturbed: old.disturbed,
            teleported: old.teleported,
        },
        joints: each(old.joints, joint),
        vehicles: each(old.vehicles, vehicle),
        routes: each(old.routes, route),
        waiting: Vec::new(),
        switched_joints: Vec::new(),
        deformations: Vec::new(),
    }
}

fn body(old: Body) -> v2::Body {
    v2::Body {
        center: old.center,
        rotation: old.rotation,
        velocity: old.velocity,
        spin: old.spin,
        free_acceleration: old.free_acceleration,
        constraint_acceleration: old.constraint_acceleration,
        sleep_time: old.sleep_time,
        load: old.load,
        stopped: old.stopped,
    }
}

fn bounds(old: &Body) -> v2::Bounds {
    let moved = |Move { shift, arc }| v2::Move { shift, arc };
    v2::Bounds {
        fat_box: old.fat_box,
        is_new: old.is_new,
        last_move: moved(old.last_move),
        next_move: moved(old.next_move),
        center: old.bounds_center,
        radius: old.bounds_radius,
    }
}

fn island(Island { parked, bodies, pairs }: Island) -> v2::Island {
    v2::Island { parked, bodies, pairs: each(pairs, pair) }
}

fn pair(Pair { bodies, reuse_distance, manifolds }: Pair) -> v2::Pair {
    v2::Pair { bodies, reuse_distance, manifolds: each(manifolds, manifold) }
}

fn manifold(old: Manifold) -> v2::Manifold {
    let point = |ContactPoint { arms, separation, impulse }| v2::ContactPoint { arms, separation, impulse };
    v2::Manifold {
        normal: old.normal,
        points: old.points.into_iter().take(old.count).map(point).collect(),
        friction_arms: old.friction_arms,
        friction_impulse: old.friction_impulse,
        angular_impulse: old.angular_impulse,
    }
}

/// No hinge of version 1 counted whole turns, so its angle follows from its bodies' poses.
fn joint(Impulses { linear, angular, stops, motor }: Impulses) -> v2::Joint {
    v2::Joint { impulse: linear, angular_impulse: angular, stop_impulses: stops, motor_impulse: motor, angle: 0.0 }
}

fn vehicle(Vehicle { throttle, steering, brake, planned, wheels }: Vehicle) -> v2::Vehicle {
    v2::Vehicle { throttle, steering, brake, planned, wheels: each(wheels, wheel) }
}

fn wheel(Wheel { compression, load, steering, roll, impulses }: Wheel) -> v2::Wheel {
    v2::Wheel { compression, load, steering, roll, impulse: impulses.linear, climb_impulse: impulses.angular.x }
}

fn route(Route { waypoint, orbit }: Route) -> v2::Route {
    v2::Route { waypoint, orbit: orbit.map(|Orbit { start, axis, angle }| v2::Orbit { start, axis, angle }) }
}
