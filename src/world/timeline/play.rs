//! Makes the tracks' edits.

use glam::Vec3;

use super::TrackId;
use super::track::{Drive, Subject, Track};
use crate::base::registry::Registry;
use crate::base::setting::Access;
use crate::base::{Editor, Error, Result};
use crate::world::pending_edit::PendingEdit;
use crate::world::{ThingId, World};

impl Track {
    /// Gives its setting the value at `time`, unless that has it.
    fn apply(&mut self, world: &mut World, time: f64) {
        let place = self.curve.locate(time);
        if self.place.replace(place) == Some(place) && self.drive != Drive::State {
            return;
        }
        self.curve.write(place, &mut self.value);
        for index in 0..self.subjects.len() {
            let (subject, offset) = self.subjects[index];
            match self.edit(world, subject, offset) {
                Ok(()) | Err(Error::StaleHandle) => {}
                Err(error) => {
                    let path = &self.def.path;
                    let warning =
                        || format!("`{path}` could not follow its track at {time:.3} s ({error}): add a key there");
                    self.refusal.get_or_insert_with(warning);
                }
            }
        }
        if let Drive::Source(axis) = self.drive {
            let speed = |own| self.curve.number(place, if axis.is_some() { 0 } else { own })[1] as f32;
            self.set_drift(world, axis, Vec3::from_array([0, 1, 2].map(speed)));
        }
    }

    fn edit(&self, world: &mut World, subject: Subject, offset: Vec3) -> Result<()> {
        let steps = self.steps();
        let mut edit = PendingEdit::of(world, subject, &steps)?;
        edit.access(&steps, Access::Set(&self.value))?;
        if let Some(position) = edit.position_mut() {
            *position += offset;
        }
        edit.commit(world, Editor::Track)
    }

    /// Tells its emitters how fast they move along one axis, or along all.
    fn set_drift(&self, world: &mut World, axis: Option<usize>, velocity: Vec3) {
        for &(subject, _) in &self.subjects {
            let Some(ThingId::Emitter(id)) = subject else { continue };
            match (world.systems.particles.emitters.get_mut(id), axis) {
                (Some(emitter), Some(axis)) => emitter.drift[axis] = velocity[axis],
                (Some(emitter), None) => emitter.drift = velocity,
                (None, _) => {}
            }
        }
    }

    /// Has its soft bodies take from now on the substeps that its stiffest key needs, so that their number does not change on the way.
    fn reserve_substeps(&self, world: &mut World) {
        let steps = self.steps();
        for &(subject, _) in self.subjects.iter().filter(|_| self.drive == Drive::Strength) {
            let Some(ThingId::Soft(id)) = subject else { continue };
            for value in &self.def.values {
                let Ok(mut edit) = PendingEdit::of(world, subject, &steps) else { continue };
                if let (Ok(()), PendingEdit::Soft(_, def)) = (edit.access(&steps, Access::Set(value)), edit) {
                    world.systems.soft.reserve_substeps(id, def);
                }
            }
        }
    }
}

impl World {
    /// Calls `play` with the tracks, which the world's edits do not need meanwhile.
    fn with_tracks(&mut self, play: impl FnOnce(&mut Self, &mut Registry<TrackId, Track>)) {
        let mut tracks = std::mem::take(&mut self.timeline.tracks);
        play(self, &mut tracks);
        self.timeline.tracks = tracks;
    }

    /// Gives a new track's setting its present value. If it moves a body and `places` it, that is put there.
    pub(super) fn start_track(&mut self, id: TrackId, places: bool) {
        if let Drive::Position(_) | Drive::Rotation(_) = self.timeline.tracks[id].drive {
            return if places {
                self.place_bodies_of(id)
            };
        }
        self.with_tracks(|world, tracks| {
            tracks[id].reserve_substeps(world);
            tracks[id].apply(world, world.time());
        });
    }

    pub(super) fn stop_track(&mut self, id: TrackId) {
        self.stop_bodies_of(id);
        self.with_tracks(|world, tracks| {
            if let Drive::Source(axis) = tracks[id].drive {
                tracks[id].set_drift(world, axis, Vec3::ZERO);
            }
        });
        self.timeline.delist(id);
    }

    /// Sets all but the looks for the step that is about to begin.
    pub(in crate::world) fn play_strengths(&mut self) {
        let time = (self.steps as f64 + 0.5) / self.def.step_rate;
        let is_overridden = std::mem::take(&mut self.timeline.is_overridden);
        self.with_tracks(|world, tracks| {
            for track in tracks.values_mut() {
                track.place.take_if(|_| is_overridden);
                if let Drive::Strength | Drive::Source(_) | Drive::State = track.drive {
                    track.apply(world, time);
                }
            }
        });
        self.move_bodies();
    }

    /// Sets the looks for the step that has just ended.
    pub(in crate::world) fn play_looks(&mut self) {
        let time = self.time();
        self.with_tracks(|world, tracks| {
            tracks.values_mut().filter(|track| track.drive == Drive::Look).for_each(|track| track.apply(world, time));
        });
    }

    /// Makes the definitions what they were after `steps`, for a snapshot of then. That has the bodies' poses and velocities.
    pub(in crate::world) fn rewind_tracks(&mut self, steps: u64) {
        self.with_tracks(|world, tracks| {
            for track in tracks.values_mut() {
                (track.place, track.refusal) = (None, None);
                let steps_back = match track.drive {
                    Drive::Strength | Drive::Source(_) if steps != track.first_step => 0.5,
                    Drive::Strength | Drive::Source(_) | Drive::Look => 0.0,
                    Drive::State | Drive::Position(_) | Drive::Rotation(_) => continue,
                };
                track.apply(world, (steps as f64 - steps_back) / world.def.step_rate);
            }
        });
    }
}
