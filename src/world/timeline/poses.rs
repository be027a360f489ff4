//! Moves the bodies whose position or rotation has a track.

use glam::{DVec3, EulerRot, Quat, Vec3};

use super::TrackId;
use super::track::{Drive, Track};
use crate::base::registry::Registry;
use crate::base::setting::Rotation;
use crate::rigid::{BodyId, Motion};
use crate::world::{ThingId, World};

/// All the tracks of one body's pose.
pub struct Mover {
    body: BodyId,
    /// For each axis, a track and the index of its number.
    position: [Option<(TrackId, usize)>; 3],
    /// From the first of the copies that those drive (m).
    offset: Vec3,
    rotation: Option<TrackId>,
    /// For each angle, a track; and the angles that have none (degrees).
    angles: [Option<TrackId>; 3],
    still_angles: DVec3,
}

/// Of the two sets of angles that give `rotation`, the one whose angles are smaller where they are `kept` (degrees).
fn angles_of(rotation: Quat, kept: [bool; 3]) -> DVec3 {
    let (z, y, x) = rotation.as_dquat().normalize().to_euler(EulerRot::ZYX);
    let first = DVec3::new(x, y, z).map(f64::to_degrees);
    let second = DVec3::new(first.x + 180.0, 180.0 - first.y, first.z + 180.0);
    let second = second.map(|angle| (angle + 180.0).rem_euclid(360.0) - 180.0);
    let size = |angles: DVec3| DVec3::select(kept.into(), angles.abs(), DVec3::ZERO).element_sum();
    if size(second) < size(first) { second } else { first }
}

impl Mover {
    /// `None` if no track moves it.
    fn of(world: &World, body: BodyId) -> Option<Self> {
        let (subject, rotation) = (Some(ThingId::Body(body)), world.body_def(body).ok()?.rotation);
        let mut mover = Self {
            body,
            position: [None; 3],
            offset: Vec3::ZERO,
            rotation: None,
            angles: [None; 3],
            still_angles: DVec3::ZERO,
        };
        for &id in world.timeline.drivers.get(&subject)? {
            let track = &world.timeline.tracks[id];
            match track.drive {
                Drive::Position(None) => mover.position = [0, 1, 2].map(|axis| Some((id, axis))),
                Drive::Position(Some(axis)) => mover.position[axis] = Some((id, 0)),
                Drive::Rotation(None) => mover.rotation = Some(id),
                Drive::Rotation(Some(axis)) => mover.angles[axis] = Some(id),
                _ => {}
            }
        }
        mover.still_angles = angles_of(rotation, mover.angles.map(|track| track.is_none()));
        let is_moved = mover.position != [None; 3] || mover.rotation.is_some() || mover.angles != [None; 3];
        is_moved.then_some(mover)
    }

    /// What its tracks say of its pose at `time`.
    fn pose(&self, tracks: &Registry<TrackId, Track>, time: f64) -> ([Option<f32>; 3], Option<Quat>) {
        let mut last = None;
        let mut number = |id: TrackId, index| {
            let curve = &tracks[id].curve;
            let place = last.filter(|&(known, _)| known == id).map_or_else(|| curve.locate(time), |(_, place)| place);
            last = Some((id, place));
            curve.number(place, index)[0]
        };
        let position =
            [0, 1, 2].map(|axis| self.position[axis].map(|(id, index)| number(id, index) as f32 + self.offset[axis]));
        let rotation = match self.rotation.map(|id| &tracks[id].curve) {
            Some(curve) => curve.rotation(curve.locate(time)),
            None if self.angles == [None; 3] => None,
            None => Some(Rotation::of(
                [0, 1, 2].map(|axis| self.angles[axis].map_or(self.still_angles[axis], |id| number(id, 0))),
            )),
        };
        (position, rotation)
    }
}

impl World {
    /// The movers of the bodies that these tracks drive, in the order of the bodies.
    fn movers_of(&self, tracks: impl Iterator<Item = TrackId>) -> Vec<Mover> {
        let moves = |track: &&Track| matches!(track.drive, Drive::Position(_) | Drive::Rotation(_));
        let subjects = tracks.map(|id| &self.timeline.tracks[id]).filter(moves).flat_map(|track| &track.subjects);
        let mut offsets = std::collections::BTreeMap::<BodyId, Vec3>::new();
        for &(subject, offset) in subjects {
            if let Some(ThingId::Body(id)) = subject {
                *offsets.entry(id).or_default() += offset;
            }
        }
        offsets.into_iter().filter_map(|(id, offset)| Some(Mover { offset, ..Mover::of(self, id)? })).collect()
    }

    /// Puts a body at a pose, or at those parts of one that are given.
    fn place_body(&mut self, id: BodyId, position: [Option<f32>; 3], rotation: Option<Quat>) {
        let Ok(now) = self.body(id) else { return };
        let position = Vec3::from_array([0, 1, 2].map(|axis| position[axis].unwrap_or(now.position[axis])));
        let rotation = rotation.unwrap_or(now.orientation);
        let body = &self.bodies.store[id];
        if !body.is_enabled && body.motion != Motion::Static {
            self.bodies.set_waiting_pose(id, position, rotation);
        } else if !(position.abs_diff_eq(now.position, 1e-6) && rotation.abs_diff_eq(now.orientation, 1e-6)) {
            // Every key has been checked, and so has all that lies between.
            let _ = self.set_pose(id, position, rotation);
        }
    }

    /// Puts a track's bodies where it has them now.
    pub(super) fn place_bodies_of(&mut self, id: TrackId) {
        let own = self.timeline.tracks[id].drive;
        for mover in self.movers_of([id].into_iter()) {
            let (mut position, rotation) = mover.pose(&self.timeline.tracks, self.time());
            for (at, driver) in position.iter_mut().zip(mover.position) {
                at.take_if(|_| driver.is_none_or(|(driver, _)| driver != id));
            }
            self.place_body(mover.body, position, rotation.filter(|_| matches!(own, Drive::Rotation(_))));
        }
    }

    /// Gives a track's kinematic bodies back the velocity and the spin of their definitions.
    pub(super) fn stop_bodies_of(&mut self, id: TrackId) {
        for Mover { body, .. } in self.movers_of([id].into_iter()) {
            let live = &self.bodies.store[body];
            if live.motion == Motion::Kinematic {
                let _ = self.bodies.set_velocity(body, live.properties.def.velocity, live.properties.def.spin);
            }
        }
    }

    /// Sets each body on its way to where its tracks have it when the next step ends.
    pub(super) fn move_bodies(&mut self) {
        let time = (self.steps + 1) as f64 / self.def.step_rate;
        let movers = self.timeline.movers.take().unwrap_or_else(|| self.movers_of(self.timeline.tracks.keys()));
        for mover in &movers {
            let Some(body) = self.bodies.store.get(mover.body) else { continue };
            let (position, rotation) = mover.pose(&self.timeline.tracks, time);
            match body.is_enabled && body.motion != Motion::Static {
                true => self.bodies.aim(mover.body, position, rotation),
                false => self.place_body(mover.body, position, rotation),
            }
        }
        self.timeline.movers = Some(movers);
    }
}
