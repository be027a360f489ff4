//! What a saved game holds of the tracks. Their paths are not read again, since a name may have changed since each was added.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::track::{Subject, Track};
use super::{TrackDef, TrackId};
use crate::base::registry::{Registry, Saved};
use crate::base::{Error, Result, check};
use crate::world::World;
use crate::world::pending_edit::PendingEdit;

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedTrack {
    def: TrackDef,
    subjects: Vec<(Subject, Vec3)>,
    steps: Vec<String>,
    first_step: u64,
}

impl World {
    pub(in crate::world) fn track_definitions(&self) -> Saved<TrackId, SavedTrack> {
        self.timeline.tracks.save(|_, track| SavedTrack {
            def: track.def.clone(),
            subjects: track
                .subjects
                .iter()
                .copied()
                .filter(|&(subject, _)| PendingEdit::of(self, subject, &track.steps()).is_ok())
                .collect(),
            steps: track.steps.clone(),
            first_step: track.first_step,
        })
    }

    /// For a world that has all its things, and no track.
    pub(in crate::world) fn define_tracks(&mut self, saved: &Saved<TrackId, SavedTrack>) -> Result<()> {
        self.timeline.tracks = Registry::awaiting(saved).ok_or(Error::StaleHandle)?;
        for (_, SavedTrack { def, subjects, steps, first_step }) in &saved.things {
            def.validate().and(check::that(subjects.is_empty() || !steps.is_empty(), "path", "names no key"))?;
            let (driven, steps) =
                (Vec::from_iter(subjects.iter().map(|own| own.0)), Vec::from_iter(steps.iter().map(String::as_str)));
            let track = if driven.is_empty() {
                Track::idle(def.clone())
            } else {
                Track::driving(self, def.clone(), driven, &def.path, &steps)
            };
            let id =
                self.timeline.tracks.insert(Track { subjects: subjects[..].into(), first_step: *first_step, ..track? });
            self.timeline.enlist(id);
        }
        Ok(())
    }
}
