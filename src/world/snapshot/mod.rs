//! A world's state, as bytes that can be kept. docs/snapshots.md has the format, and what is promised of it.
//!
//! `v2` holds the records that are written, and `v1` converts older files to them. `particles`, `effects`, `soft`, `holds`, `materials`, `contacts`, `play` and
//! `rigid::saved` convert between those records and the live world.

mod contacts;
mod effects;
mod file;
mod fingerprints;
mod holds;
mod materials;
mod particles;
mod play;
mod sections;
mod soft;
mod v1;
mod v2;

pub use file::Snapshot;
pub(super) use file::read_whole;
use file::{Refusal, Version};
use sections::Writer;
use v2::{Arrays, State};

use super::World;
use crate::base::{Editor, Result};

/// No world gets this far (steps), so counting on from a snapshot cannot overflow.
const LAST_STEP: u64 = 1 << 60;

impl World {
    /// Its state. Impacts, events and impulses that have not been drained are left out. On the GPU path this waits, and reads it all back.
    pub fn snapshot(&mut self) -> Result<Snapshot> {
        self.prepare_state()?;
        self.systems.soft.receive_catches(u64::MAX)?;
        self.settle_events()?;
        let state = State {
            steps: self.steps,
            fingerprints: fingerprints::of(self).map(|(_, fingerprint)| fingerprint).collect(),
            rigid: self.bodies.save(),
            emitters: particles::save_emitters(&self.systems.particles, &mut self.systems.hits)?,
            soft_bodies: soft::save_bodies(&mut self.systems.soft)?,
            paces: particles::save_paces(&self.systems.particles),
            children: effects::save_children(&mut self.systems.particles)?,
            trails: effects::save_trails(&mut self.systems.particles)?,
            holds: holds::save(&self.systems.soft),
            catches: holds::save_catches(&self.systems.soft),
            materials: materials::save(&mut self.systems.soft)?,
            partings: materials::save_partings(&self.systems.soft),
            contacts: contacts::save(self)?,
            touches: play::save_touches(self),
            goals: play::save_goals(self),
        };
        let mut sections = Writer::default();
        state.write(&mut sections);
        soft::write_points(&mut self.systems.soft, &mut sections)?;
        particles::write_particles(&mut self.systems.particles, &mut sections)?;
        Snapshot::of(sections)
    }

    /// Puts it in the state of `snapshot`, on whichever path it is. If that is refused, nothing has changed.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.prepare_state()?;
        let refused = |refusal| snapshot.refused(refusal);
        let (state, arrays) = match snapshot.contents() {
            (Version::One, bytes) => v1::convert(v1::read(bytes).map_err(refused)?, self)?,
            (Version::Two, bytes) => v2::read(bytes).map_err(refused)?,
        };
        fingerprints::check(self, &state.fingerprints).map_err(refused)?;
        let cache = contacts::to_cache(self, &state.contacts).filter(|_| self.can_take(&state, &arrays));
        let cache = cache.ok_or_else(|| refused(Refusal::Impossible))?;

        let game = play::to_event_log(self, &state.touches).zip(play::to_stops(self, &state.goals));
        let (events, stops) = game.ok_or_else(|| refused(Refusal::Impossible))?;
        self.systems.hits.start_drain()?;
        self.hits = Default::default();
        self.events = events;
        self.rewind_tracks(state.steps);
        self.steps = state.steps;
        self.bodies.restore(state.rigid);
        self.bodies.restore_stops(stops);
        let systems = &mut self.systems;
        particles::restore(&mut systems.particles, &mut systems.hits, &state.emitters, &arrays.particles)?;
        effects::restore(&mut systems.particles, &state.children, &state.trails)?;
        materials::restore(&mut systems.soft, state.materials, state.partings)?;
        soft::restore(&mut systems.soft, &state.soft_bodies, &arrays.soft_points);
        particles::restore_paces(&mut systems.particles, &state.paces, self.def.step_rate);
        holds::restore(&mut systems.soft, state.holds, &state.catches)?;
        let v2::Refinement { doublings, spare_time } = state.contacts.refinement;
        systems.contacts.refinement = crate::contact::Refinement { doublings, spare_time };
        self.bodies_change();
        self.soft_bodies().into_iter().try_for_each(|id| self.switch_pins(id, Editor::Program))?;
        self.prepare()?;
        self.systems.contacts.set_cache(cache);
        Ok(())
    }

    /// Tears its soft bodies as those of `snapshot` are, and leaves their points for [`restore`](Self::restore) to write.
    pub(super) fn tear_as(&mut self, snapshot: &Snapshot) -> Result<()> {
        let (Version::Two, bytes) = snapshot.contents() else { return Ok(()) };
        let (state, _) = v2::read(bytes).map_err(|refusal| snapshot.refused(refusal))?;
        materials::sizes(&self.systems.soft, &state.materials).ok_or_else(|| snapshot.refused(Refusal::Impossible))?;
        materials::restore(&mut self.systems.soft, state.materials, Vec::new())
    }

    fn can_take(&self, state: &State, arrays: &Arrays<'_>) -> bool {
        state.emitters.iter().map(|emitter| emitter.steps).chain([state.steps]).all(|steps| steps < LAST_STEP)
            && self.bodies.can_take(&state.rigid)
            && particles::can_take(&self.systems.particles, &state.emitters, &arrays.particles)
            && particles::can_take_paces(&state.emitters, &state.paces)
            && effects::can_take(&self.systems.particles, &state.children)
            && holds::can_take(&self.systems.soft, &self.bodies, &state.holds)
            && holds::can_take_catches(&state.holds, &state.catches)
            && materials::can_take_partings(&state.materials, &state.partings)
            && materials::sizes(&self.systems.soft, &state.materials)
                .is_some_and(|sizes| soft::can_take(&sizes, &state.soft_bodies, &arrays.soft_points))
    }
}
