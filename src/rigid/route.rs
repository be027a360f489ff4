//! Kinematic bodies that follow a route of waypoints.

use std::f32::consts::TAU;

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::body::displacement_by;
use super::keys::ROUTE;
use super::{Bodies, BodyId, Motion, Store};
use crate::base::Growth;
use crate::base::check::{self, Checked};
use crate::base::{Error, Result};

/// A place that may move.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(deny_unknown_fields)]
pub enum Target {
    /// A fixed point (m).
    Point(Vec3),
    /// A body's centre of mass. If the body is removed, this stays where it last was.
    Body(BodyId),
}

impl Default for Target {
    fn default() -> Self {
        Self::Point(Vec3::ZERO)
    }
}

impl Target {
    pub(super) fn position(&self, bodies: &Store) -> Vec3 {
        match *self {
            Self::Point(point) => point,
            Self::Body(id) => bodies[id].center,
        }
    }

    /// If it is a body that is about to be removed, makes it that body's present position.
    pub(super) fn release(&mut self, id: BodyId, bodies: &Store) {
        if *self == Self::Body(id) {
            *self = Self::Point(self.position(bodies));
        }
    }
}

/// The body heads for each waypoint in turn, goes once around it, and starts over after the last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Route {
    /// Where it goes.
    pub waypoints: Vec<Target>,
    /// m/s.
    pub speed: f32,
    /// The radius of each circle (m); 0 for none. A body is circled on until it is out of the way to the next waypoint.
    pub orbit_radius: f32,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Route {
    pub(crate) fn validate(&self) -> Checked {
        check::that(!self.waypoints.is_empty(), "waypoints", "needs at least one")?;
        for waypoint in &self.waypoints {
            if let Target::Point(point) = waypoint {
                check::vector("waypoints", *point)?;
            }
        }
        ROUTE.check(self)
    }
}

#[derive(Clone, Copy)]
pub struct Orbit {
    /// From the waypoint to where the circle began.
    pub start: Vec3,
    pub axis: Vec3,
    /// rad.
    pub turned: f32,
}

/// A body's progress along its route.
pub struct RouteFollower {
    pub route: Route,
    /// The index of the waypoint that it is heading for, or circling.
    pub next: usize,
    pub orbit: Option<Orbit>,
}

impl RouteFollower {
    /// Where a body at `position` is after going `distance` farther (m).
    fn advance(&mut self, mut position: Vec3, mut distance: f32, bodies: &Store) -> Vec3 {
        let Route { waypoints, orbit_radius: radius, .. } = &self.route;
        // The loop is bounded, since a route of zero length would never use the distance up.
        for _ in 0..=2 * waypoints.len() {
            let center = waypoints[self.next].position(bodies);
            let following = (self.next + 1) % waypoints.len();
            let Some(orbit) = &mut self.orbit else {
                let outward = (position - center).normalize_or(Vec3::X);
                let goal = center + outward * *radius;
                if position.distance(goal) > distance {
                    return position.move_towards(goal, distance);
                }
                distance -= position.distance(goal);
                position = goal;
                // The circle is as level as one through this point can be.
                let axis = Vec3::Y.reject_from_normalized(outward).normalize_or(Vec3::X);
                self.orbit = Some(Orbit { start: outward * *radius, axis, turned: 0.0 });
                continue;
            };
            let mut angle = TAU;
            let onward = waypoints[following].position(bodies) - center;
            if matches!(waypoints[self.next], Target::Body(_)) && orbit.start.dot(onward) < 0.0 {
                angle += libm::atan2f(-orbit.start.dot(onward), orbit.axis.cross(orbit.start).dot(onward));
            }
            let left = (angle - orbit.turned).max(0.0) * radius;
            if *radius > 0.0 {
                orbit.turned += distance.min(left) / radius;
                position = center + displacement_by(orbit.axis * orbit.turned) * orbit.start;
            }
            if left > distance {
                break;
            }
            distance -= left;
            self.next = following;
            self.orbit = None;
        }
        position
    }

    pub fn progress(&self) -> [f32; 2] {
        [self.next as f32, self.orbit.map_or(-1.0, |orbit| orbit.turned)]
    }
}

impl Bodies {
    pub fn set_route(&mut self, id: BodyId, route: Option<Route>) -> Result<()> {
        check::that(self.get(id)?.motion == Motion::Kinematic, "motion", "only a kinematic body can follow a route")?;
        let Some(route) = route else {
            self.route_followers.remove(&id);
            return self.set_velocity(id, Vec3::ZERO, self.store[id].spin);
        };
        route.validate().map_err(|fault| fault.under("route"))?;
        check::that(!route.waypoints.contains(&Target::Body(id)), "route.waypoints", "a body cannot head for itself")?;
        route.waypoints.iter().try_for_each(|waypoint| self.check_target(waypoint))?;
        self.route_followers.insert(id, RouteFollower { route, next: 0, orbit: None });
        self.wake_edited(id);
        Ok(())
    }

    pub fn route(&self, id: BodyId) -> Option<&Route> {
        self.route_followers.get(&id).map(|follower| &follower.route)
    }

    /// Changes the numbers of a body's route, which it goes on along from where it is.
    pub fn set_route_pace(&mut self, id: BodyId, speed: f32, orbit_radius: f32) -> Result<()> {
        let route = &mut self.route_followers.get_mut(&id).ok_or(Error::StaleHandle)?.route;
        route.speed = speed;
        route.orbit_radius = orbit_radius;
        Ok(())
    }

    pub(super) fn check_target(&self, target: &Target) -> Result<()> {
        if let Target::Body(id) = target { self.get(*id).map(drop) } else { Ok(()) }
    }

    /// Gives each body on a route the velocity that takes it to its position at the end of the step.
    pub(super) fn follow_routes(&mut self, dt: f32) {
        for (&id, follower) in &mut self.route_followers {
            if !self.store[id].is_enabled {
                continue;
            }
            let position = self.store[id].center;
            self.store[id].velocity =
                (follower.advance(position, follower.route.speed * dt, &self.store) - position) / dt;
        }
    }
}
