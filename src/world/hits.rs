//! The queue of particles' impacts.

use std::collections::VecDeque;

use glam::Vec3;
use rustc_hash::FxHashMap;

use super::World;
use crate::base::{Result, limits};
use crate::gpu::{Fetch, Patience};
use crate::kernel::{ComingHits, HitRecord};
use crate::particles::{EmitterId, Tally};
use crate::rigid::{self, BodyId};
use crate::soft::SoftId;

/// What a particle has struck.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Struck {
    /// A rigid body.
    Body(BodyId),
    /// A soft body.
    Soft(SoftId),
}

/// An impact of a particle whose emitter has `report_hits`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The step that it happened in, from 0.
    pub step: u64,
    /// The particle's emitter.
    pub emitter: EmitterId,
    /// The particle's place among that emitter's births, from 0.
    pub particle: u64,
    /// What it struck.
    pub body: Struck,
    /// Where (m).
    pub point: Vec3,
    /// Out of the surface.
    pub normal: Vec3,
    /// At which the two closed along that (m/s).
    pub speed: f32,
}

/// The impacts since they were last drained.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Hits {
    /// By step, then emitter, then particle, then the harder first.
    pub hits: Vec<Hit>,
    /// How many did not fit, since the queue holds [`limits::HITS`].
    pub lost: u64,
}

/// The latest number up to `newest` that has these low bits.
fn widen(low: u32, newest: u64) -> u64 {
    newest - u64::from((newest as u32).wrapping_sub(low))
}

/// What the names in the kernels' queue stood for when it was emptied.
struct Names {
    steps: u64,
    /// Each emitter's handle, and its births unless it has a parent.
    emitters: FxHashMap<u32, (EmitterId, Option<u64>)>,
    tallies: Fetch<Tally>,
    struck: FxHashMap<u32, Struck>,
}

/// The impacts that have not been drained.
#[derive(Default)]
pub(super) struct HitQueue {
    here: Hits,
    coming: VecDeque<(ComingHits, Names)>,
}

impl HitQueue {
    fn add(&mut self, (new_hits, lost): (Vec<HitRecord>, u64), names: Names) -> Result<()> {
        let (tallies, Hits { hits, lost: all_lost }) = (names.tallies.finish()?, &mut self.here);
        hits.extend(new_hits.iter().filter_map(|strike| {
            let (&(emitter, born), &body) = (names.emitters.get(&strike.emitter)?, names.struck.get(&strike.struck)?);
            let born = born.unwrap_or_else(|| tallies[strike.emitter as usize].numbered);
            let (step, particle) = (widen(strike.step, names.steps), widen(strike.number, born));
            Some(Hit { step, emitter, particle, body, point: strike.point, normal: strike.normal, speed: strike.speed })
        }));
        *all_lost += lost + hits.len().saturating_sub(limits::HITS) as u64;
        hits.truncate(limits::HITS);
        Ok(())
    }

    /// Takes in the reads that have come, or with patience all of them. Says whether none is left.
    pub fn receive(&mut self, patience: Patience) -> Result<bool> {
        let is_due = |(hits, names): &mut (ComingHits, Names)| {
            patience == Patience::Wait || (hits.is_ready() && names.tallies.is_ready())
        };
        while let Some((hits, names)) = self.coming.pop_front_if(is_due) {
            self.add(hits.finish()?, names)?;
        }
        Ok(self.coming.is_empty())
    }
}

impl World {
    /// Takes the impacts that have been reported. On the GPU path this waits.
    pub fn drain_hits(&mut self) -> Result<Hits> {
        self.finish_step();
        self.hits.receive(Patience::Wait)?;
        let drained = self.systems.hits.drain()?;
        if !drained.0.is_empty() {
            let names = self.hit_names()?;
            self.hits.add(drained, names)?;
        }
        Ok(std::mem::take(&mut self.hits.here))
    }

    /// The same without waiting: it takes those that have come from the device, and starts to read the rest for a later call. They
    /// come in the same order either way.
    pub fn try_drain_hits(&mut self) -> Result<Hits> {
        if self.hits.receive(Patience::Poll)? && !self.would_wait_to_finish() {
            self.collect_hits()?;
        }
        Ok(std::mem::take(&mut self.hits.here))
    }

    /// Starts to move the kernels' queue to `self.hits`. To be called before anything is removed, since its name may be reused.
    pub(super) fn collect_hits(&mut self) -> Result<()> {
        self.finish_step();
        if let Some(hits) = self.systems.hits.start_drain()? {
            let names = self.hit_names()?;
            self.hits.coming.push_back((hits, names));
        }
        self.hits.receive(Patience::Poll).map(drop)
    }

    fn hit_names(&mut self) -> Result<Names> {
        let particles = &mut self.systems.particles;
        let emitters = particles
            .emitters
            .iter()
            .map(|(id, state)| (id.name(), (id, state.def.parent.is_none().then_some(state.clock.born))));
        let bodies = self.bodies.store.keys().map(|id| (rigid::number(id), Struck::Body(id)));
        Ok(Names {
            steps: self.steps,
            emitters: emitters.collect(),
            tallies: particles.tallies.fetch(0..particles.tallies.last_read().len())?,
            struck: bodies.chain(self.systems.soft.bodies.keys().map(|id| (id.name(), Struck::Soft(id)))).collect(),
        })
    }
}
