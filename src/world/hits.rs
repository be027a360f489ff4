//! The queue of particles' impacts.

use glam::Vec3;
use rustc_hash::FxHashMap;

use super::World;
use crate::base::{Result, limits};
use crate::particles::EmitterId;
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

impl World {
    /// Takes the impacts that have been reported. On the GPU path this waits.
    pub fn drain_hits(&mut self) -> Result<Hits> {
        self.collect_hits()?;
        Ok(std::mem::take(&mut self.hits))
    }

    /// Moves the kernels' queue to `self.hits`. To be called before anything is removed, since its place may be reused.
    pub(super) fn collect_hits(&mut self) -> Result<()> {
        self.finish_step();
        let (new_hits, lost) = self.systems.hits.drain()?;
        self.hits.lost += lost;
        if new_hits.is_empty() {
            return Ok(());
        }
        let ids = self.emitters();
        let numbered = |id: EmitterId| Ok((id.name(), (id, self.systems.particles.tally(id)?.numbered)));
        let emitters: FxHashMap<_, _> = ids.into_iter().map(numbered).collect::<Result<_>>()?;
        let bodies = self.bodies.store.keys().map(|id| (rigid::number(id), Struck::Body(id)));
        let struck: FxHashMap<_, _> =
            bodies.chain(self.systems.soft.bodies.keys().map(|id| (id.name(), Struck::Soft(id)))).collect();
        self.hits.hits.extend(new_hits.iter().filter_map(|strike| {
            let (&(emitter, born), &body) = (emitters.get(&strike.emitter)?, struck.get(&strike.struck)?);
            let (step, particle) = (widen(strike.step, self.steps), widen(strike.number, born));
            Some(Hit { step, emitter, particle, body, point: strike.point, normal: strike.normal, speed: strike.speed })
        }));
        self.hits.lost += self.hits.hits.len().saturating_sub(limits::HITS) as u64;
        self.hits.hits.truncate(limits::HITS);
        Ok(())
    }
}
