//! Tracks: settings that change with time. Each is an edit by path, which the world makes for itself in every step.
//!
//! `track` finds what a definition drives and checks its keys, `curve` interpolates them, `play` makes the edits, and `poses` moves
//! the bodies whose position or rotation has a track.

mod curve;
mod def;
mod play;
mod poses;
mod saved;
mod track;

pub(crate) use curve::Curve;
pub(crate) use def::TRACK;
pub use def::{Ease, TrackDef};
use rustc_hash::FxHashMap;
pub(super) use saved::SavedTrack;
use track::{Subject, Track};

use super::{ThingId, World};
use crate::base::registry::Registry;
use crate::base::{Error, Invalid, Result};

slotmap::new_key_type! {
    /// Names a track. It goes stale when the track is removed.
    pub struct TrackId;
}

#[derive(Default)]
pub struct Timeline {
    tracks: Registry<TrackId, Track>,
    /// The tracks that drive the world's own settings, and each thing's.
    drivers: FxHashMap<Subject, Vec<TrackId>>,
    /// `None` when they must be gathered again.
    movers: Option<Vec<poses::Mover>>,
    /// Whether a program has made an edit, which a track that holds its value may have to undo.
    pub is_overridden: bool,
}

impl Timeline {
    pub fn is_empty(&self) -> bool {
        self.tracks.is_empty()
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.tracks.values().filter_map(|track| track.refusal.clone())
    }

    /// Fails if a track other than `own` drives any of what `track` does.
    fn check_free(&self, track: &Track, own: Option<TrackId>) -> Result<(), Invalid> {
        let others = track.subjects.iter().filter_map(|(subject, _)| self.drivers.get(subject)).flatten();
        match others
            .filter(|&&id| Some(id) != own)
            .map(|&id| &self.tracks[id])
            .find(|other| other.overlaps(&track.steps))
        {
            Some(other) => Err(Invalid::new("path", format_args!("`{:.200}` has a track already", other.def.path))),
            None => Ok(()),
        }
    }

    fn enlist(&mut self, id: TrackId) {
        self.tracks[id].subjects.iter().for_each(|&(subject, _)| self.drivers.entry(subject).or_default().push(id));
        self.movers = None;
    }

    fn delist(&mut self, id: TrackId) {
        self.drivers.retain(|_, tracks| {
            tracks.retain(|&other| other != id);
            !tracks.is_empty()
        });
        self.movers = None;
    }
}

impl World {
    /// Has a setting follow keys, by the world's time. It takes its value for the present at once.
    ///
    /// A step feels a strength as it is at the step's middle, and a look is as it is at the step's end. A kinematic body is exactly
    /// at its animated `position` and `rotation` when a step ends, and has the velocity that took it there.
    ///
    /// A track drives the things that its path names now. It gives [`Error::Invalid`], and changes nothing, for a path or a value that
    /// [`set`](Self::set) would refuse, or a setting that has a track already.
    pub fn add_track(&mut self, def: TrackDef) -> Result<TrackId> {
        self.finish_step();
        let track = Track::new(self, def)?;
        self.timeline.check_free(&track, None)?;
        let id = self.timeline.tracks.insert(track);
        self.timeline.enlist(id);
        self.start_track(id, true);
        Ok(id)
    }

    /// Gives a track another definition. A body that it moves gets to its new way within the next step.
    pub fn set_track(&mut self, id: TrackId, def: TrackDef) -> Result<()> {
        self.finish_step();
        self.track_def(id)?;
        let track = Track::new(self, def)?;
        self.timeline.check_free(&track, Some(id))?;
        self.stop_track(id);
        self.timeline.tracks[id] = track;
        self.timeline.enlist(id);
        self.start_track(id, self.steps == 0);
        Ok(())
    }

    /// Removes a track. Its setting keeps the value that it has, and a kinematic body that it moved stops.
    pub fn remove_track(&mut self, id: TrackId) -> Result<()> {
        self.finish_step();
        self.track_def(id)?;
        self.stop_track(id);
        self.timeline.tracks.remove(id);
        Ok(())
    }

    /// What a track was made from, or last set to.
    pub fn track_def(&self, id: TrackId) -> Result<&TrackDef> {
        self.timeline.tracks.get(id).map(|track| &track.def).ok_or(Error::StaleHandle)
    }

    /// The track that drives what `steps` lead to in a thing, and whether that is the whole of what it drives.
    #[cfg(feature = "viewer")]
    pub(crate) fn track_of(&self, thing: ThingId, steps: &[&str]) -> Option<(&TrackDef, bool)> {
        let tracks = self.timeline.drivers.get(&Some(thing))?.iter().map(|&id| &self.timeline.tracks[id]);
        let steps = super::pending_edit::PendingEdit::of_thing(self, thing, steps).ok()?.spell(steps).ok()?;
        tracks.filter(|track| track.overlaps(&steps)).map(|track| (&track.def, track.steps == steps)).next()
    }

    pub(crate) fn is_animated(&self, thing: ThingId) -> bool {
        self.timeline.drivers.contains_key(&Some(thing))
    }

    /// Its tracks, and what each was made from.
    pub fn tracks(&self) -> impl Iterator<Item = (TrackId, &TrackDef)> {
        self.timeline.tracks.iter().map(|(id, track)| (id, &track.def))
    }
}
