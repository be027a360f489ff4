//! The world: things go in as definitions and come back as handles, and `step` moves them all.

mod backend;
mod bodies;
mod buffers;
mod by_name;
mod control;
mod def;
mod edit;
mod events;
mod forces;
mod hits;
mod keys;
mod names;
mod paint;
mod pending_edit;
mod polling;
mod query;
mod reading;
mod report;
mod saved_game;
mod settings;
mod snapshot;
mod tears;
mod timeline;

use std::sync::OnceLock;

pub use backend::{Backend, PathChoice};
pub use buffers::{ParticleBuffer, SoftBuffers};
pub use def::WorldDef;
pub use events::{Event, EventKind, Events, Impulse, Thing};
pub use forces::{ForceId, ForceRef};
pub use hits::{Hit, Hits, Struck};
pub(crate) use keys::{SCALE, WORLD};
use names::NameIndex;
pub(crate) use names::ThingId;
pub use query::{Filter, Query, QueryHit, Slide, SoftFilter};
pub use reading::Reading;
pub use report::{EmitterReport, Energy, Report, SoftReport};
pub use saved_game::SavedGame;
pub use snapshot::Snapshot;
use timeline::Timeline;
pub(crate) use timeline::{Curve, TRACK};
pub use timeline::{Ease, TrackDef, TrackId};

use crate::appearance::LookDef;
use crate::base::registry::Registry;
use crate::base::tasks::with_threads_awake;
use crate::base::{Error, Result, check};
use crate::contact::{Losses, Strictness, Things};
use crate::forces::{Customs, ForceDef, ForceList, Owner};
use crate::geometry::Aabb;
use crate::gpu::Arena;
use crate::kernel::{ImpulseTable, StepUniforms};
use crate::particles::{EmitterId, EmitterView};
use crate::rigid::Bodies;
use crate::soft::{SoftId, SoftSurface, SoftView, SubstepPolicy, Substeps};
use crate::step::{Host, Runner, Systems};

/// The soft-body points that are worth waking threads for.
const BUSY_POINTS: u64 = 4096;
/// The CPU path takes about a millisecond for this many points in contact, or this many particles, and a card is estimated to take as
/// long for the dispatches of a step with contacts.
const FEW_POINTS: u64 = 1024;
const FEW_PARTICLES: u64 = 100_000;

/// Rigid bodies, particles, soft bodies and the forces on them.
///
/// The same calls give the same bits: on the CPU path with any instruction set and any number of threads, and on the GPU path
/// on one adapter and driver.
pub struct World {
    def: WorldDef,
    look: LookDef,
    backend: Backend,
    runner: Runner,
    pub(crate) bodies: Bodies,
    pub(crate) systems: Systems,
    forces: Registry<ForceId, ForceDef>,
    /// `forces` as the rigid bodies feel them, unless that must be made again.
    force_table: Option<(ForceList, Arena)>,
    /// Whether the custom forces must be gathered again.
    customs_are_stale: bool,
    /// The things ever added, of each kind. They number made-up names and seed each emitter.
    added: edit::Counts,
    names: NameIndex,
    timeline: Timeline,
    steps: u64,
    /// Whether a step is begun and not finished.
    stepping: bool,
    dispatches: u32,
    hits: hits::HitQueue,
    events: events::EventLog,
    /// Of the soft bodies, once a query has needed them. Every step and edit finishes a step, which drops them.
    surfaces: OnceLock<Vec<SoftSurface>>,
    /// What went wrong in finishing a step, until a call that can fail says so.
    failure: Option<Error>,
}

impl World {
    /// An empty world, on the CPU path.
    pub fn new(def: WorldDef) -> Result<Self> {
        def.validate()?;
        let refines = def.rigid_substeps == Substeps::Auto;
        let mut systems = Systems::default();
        systems.contacts.set_strictness(def.contact);
        systems.contacts.set_sleep(def.sleep);
        Ok(Self {
            bodies: Bodies::new(def.environment(), def.rigid_substeps(), refines, def.sleep, def.broad_phase),
            force_table: None,
            customs_are_stale: false,
            def,
            look: LookDef::default(),
            backend: Backend::CPU,
            runner: Backend::CPU.runner(),
            systems,
            forces: Registry::default(),
            added: edit::Counts::default(),
            names: NameIndex::default(),
            timeline: Timeline::default(),
            steps: 0,
            stepping: false,
            dispatches: 0,
            hits: hits::HitQueue::default(),
            events: events::EventLog::default(),
            surfaces: OnceLock::new(),
            failure: None,
        })
    }

    /// Its settings.
    pub fn def(&self) -> &WorldDef {
        &self.def
    }

    /// Where its points are simulated.
    pub fn backend(&self) -> &Backend {
        &self.backend
    }

    /// Moves it to a path. No bit of its state changes.
    pub fn set_backend(&mut self, backend: Backend) -> Result<()> {
        self.finish_step();
        let mut runner = backend.runner();
        self.prepare_tables();
        self.check_path(&backend)?;
        let cache = self.systems.contacts.cache(self.steps)?;
        self.systems.contacts.set_cache(cache);
        runner.prepare(&mut self.systems, self.def.contact_room)?;
        self.runner = runner;
        self.backend = backend;
        Ok(())
    }

    /// Whether a force that is switched on has only a WGSL form, so that the CPU path cannot step it.
    pub fn needs_gpu(&mut self) -> bool {
        self.prepare_tables();
        self.systems.customs.needs_gpu
    }

    fn check_path(&self, backend: &Backend) -> Result<()> {
        let problem = "one of kind `wgsl` runs only on the GPU path (--backend gpu), unless it is switched off";
        Ok(check::that(backend.gpu().is_some() || !self.systems.customs.needs_gpu, "force", problem)?)
    }

    /// The steps finished.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The time simulated (s).
    pub fn time(&self) -> f64 {
        self.steps as f64 / self.def.step_rate
    }

    /// Takes one step. On the GPU path the device may still be working when this returns, unless points are near a dynamic body.
    pub fn step(&mut self) -> Result<()> {
        self.with_threads(|world| world.begin_step().map(|()| world.finish_step()))?;
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Keeps the pool's threads awake throughout a part of a step, if that is large.
    fn with_threads<T: Send>(&mut self, work: impl FnOnce(&mut Self) -> T + Send) -> T {
        let is_large =
            self.bodies.are_busy() || self.systems.soft.slots > BUSY_POINTS || self.systems.contacts.are_busy();
        if is_large && self.backend.gpu().is_none() { with_threads_awake(|| work(self)) } else { work(self) }
    }

    /// Starts a step, so that the caller can do other work while the device does its part.
    /// Any edit, read or drawing finishes it first.
    pub fn begin_step(&mut self) -> Result<()> {
        if !self.timeline.is_empty() {
            // The births that are due at once come before the tracks move on.
            self.prepare()?;
            self.check_path(&self.backend)?;
            self.play_strengths();
        }
        self.finish_step();
        self.catch_pins()?;
        self.prepare()?;
        self.check_path(&self.backend)?;
        self.part_soft_bodies()?;
        self.wake_for_changing_forces();
        self.receive_events(self.steps.saturating_sub(1))?;
        let (runner, mut host) = self.host();
        self.dispatches = runner.begin_step(&mut host)?;
        self.stepping = true;
        self.systems.soft.request_notes(self.steps)?;
        self.begin_observing()?;
        self.runner.cover_reads();
        Ok(())
    }

    /// Ends the step that was begun, if there is one.
    pub fn finish_step(&mut self) {
        self.surfaces.take();
        if std::mem::take(&mut self.stepping) {
            let (runner, mut host) = self.host();
            let finished = runner.finish_step(&mut host);
            self.failure = finished.and(self.finish_observing()).err();
            self.steps += 1;
            if !self.timeline.is_empty() {
                self.play_looks();
            }
        }
    }

    /// The runner, and what it is to work on in the step that is next or begun. The tables must be prepared.
    fn host(&mut self) -> (&mut Runner, Host<'_>) {
        let environment = self.def.environment();
        let time = self.time() + 0.5 / self.def.step_rate;
        let (dt, substeps) = (environment.dt(), self.systems.soft.layout().substeps);
        let uniforms = StepUniforms {
            dt,
            time: time as f32,
            step: self.steps as u32,
            substeps,
            h: dt / substeps as f32,
            impulse_slots: ImpulseTable::slots_for(self.systems.contacts.layout().needs.reporters),
            ..StepUniforms::default()
        };
        let (list, table) = self.force_table.get_or_insert_with(|| {
            let mut table = Arena::default();
            (ForceList::push(&mut table, self.forces.values(), Owner::World, &environment), table)
        });
        let host = Host {
            systems: &mut self.systems,
            bodies: &mut self.bodies,
            forces: (*list, &table.0),
            environment,
            level: self.runner.level(),
            is_on_gpu: self.backend.gpu().is_some(),
            step: self.steps,
            time,
            uniforms,
        };
        (&mut self.runner, host)
    }

    /// Does now what edits have left for the next step: tables, pipelines, and the births that are due at once.
    /// Calling it is never needed, but keeps that work out of a timed step.
    pub fn prepare(&mut self) -> Result<()> {
        self.finish_step();
        self.failure.take().map_or(Ok(()), Err)?;
        self.prepare_tables();
        self.runner.prepare(&mut self.systems, self.def.contact_room)?;
        if self.systems.particles.births_pending {
            self.systems.particles.follow(&self.bodies)?;
            self.systems.particles.schedule(0, &self.def.environment())?;
            let time = self.time() as f32;
            self.runner.give_birth(&mut self.systems, time, self.steps as u32)?;
        }
        Ok(())
    }

    fn prepare_tables(&mut self) {
        // A step that is begun keeps its tables, though it may have asked for other substeps in the next.
        if self.stepping {
            return;
        }
        if std::mem::take(&mut self.customs_are_stale) {
            self.systems.customs = Customs::of(self.forces().map(|(_, def)| def));
        }
        if self.systems.contacts.is_stale() {
            self.weigh_pins();
        }
        let environment = self.def.environment();
        self.bodies.drain_edited().for_each(|bounds| self.systems.contacts.disturb(&bounds, &environment));
        let (Systems { particles, soft, colliders, contacts, .. }, bodies) = (&mut self.systems, &self.bodies);
        let policy = SubstepPolicy {
            substeps: self.def.substeps,
            coupled_rate: contacts.rate(
                &Things { soft, particles, bodies },
                &environment,
                self.def.substeps == Substeps::Auto,
            ),
        };
        particles.prepare(&environment, self.forces.values());
        soft.prepare(&environment, policy, self.forces.values());
        contacts.prepare(
            &Things { soft, particles, bodies },
            colliders,
            &environment,
            self.steps,
            self.def.contact_room,
        );
    }

    /// Whether the device is still at work on a step, so that finishing it or beginning more might have to wait. A program
    /// that calls [`begin_step`](Self::begin_step) only when this is false waits only for a [cut](crate::Cut); [`try_step`](Self::try_step) never waits.
    pub fn is_busy(&self) -> bool {
        self.runner.is_busy()
    }

    /// Waits until every step so far has been computed.
    pub fn wait(&mut self) -> Result<()> {
        self.finish_step();
        self.runner.wait()?;
        self.receive_events(u64::MAX)?;
        self.systems.particles.tallies.host().map(drop)
    }

    /// The compute dispatches of the last step.
    pub fn dispatches(&self) -> u32 {
        self.dispatches
    }

    /// The stage and the kernel of each of those.
    pub(crate) fn last_kernels(&self) -> Vec<(&'static str, &str)> {
        self.runner.last_kernels()
    }

    /// Whether it has so few points, and takes so many dispatches for their contacts, that the CPU path is likely to beat any device.
    pub(crate) fn is_small_and_coupled(&mut self) -> bool {
        self.prepare_tables();
        let Systems { particles, soft, contacts, .. } = &self.systems;
        let all = particles.emitters.values().map(|state| u64::from(state.def.count)).sum::<u64>();
        let stepped = soft.slots + particles.layout().grain_count as u64;
        contacts.layout().is_coupled() && stepped < FEW_POINTS && all < FEW_PARTICLES
    }

    /// The substeps that soft bodies, and particles that push or pile up, take in a step; 0 if there are none.
    pub fn substeps(&mut self) -> u32 {
        self.prepare_tables();
        if self.systems.soft.bodies.is_empty() && self.systems.particles.layout().grain_count == 0 {
            0
        } else {
            self.systems.soft.layout().substeps
        }
    }

    /// What has gone wrong in contact since this was last called. On the GPU path the last three steps may be missing,
    /// unless [`wait`](Self::wait) comes first. Until it is drained, a loss is also among the [`warnings`](Self::warnings),
    /// and the first of each kind goes to the `log` crate as a warning.
    pub fn drain_losses(&mut self) -> Result<Losses> {
        self.systems.contacts.losses.collect(false)?;
        Ok(self.systems.contacts.losses.drain())
    }

    /// What is not being simulated as it was asked for, each with the setting that mends it. It does not wait for the device.
    pub fn warnings(&mut self) -> Vec<String> {
        self.prepare_tables();
        let unfelt =
            self.forces.values().any(ForceDef::needs_gpu) && self.bodies.store.values().any(|body| body.is_dynamic());
        let unfelt = unfelt
            .then(|| "rigid bodies do not feel a `wgsl` force: put it in the `forces` of what it is for".to_owned());
        let is_unguarded = self.def.contact == Strictness::Strict
            && !self.systems.soft.bodies.is_empty()
            && self.bodies.deforming().next().is_some();
        let unguarded = is_unguarded.then(|| {
            "strict contact does not guard a body that plays a clip or is posed: soft bodies meet it as in fast contact".to_owned()
        });
        if let Err(error) = self.systems.contacts.losses.collect(false) {
            self.failure = Some(error);
        }
        self.systems
            .soft
            .warnings(&self.def.environment())
            .chain(self.systems.contacts.liquid_warnings(
                &self.systems.particles,
                &self.bodies,
                &self.def.environment(),
            ))
            .chain(self.systems.particles.warnings())
            .chain(self.paint_warnings())
            .chain(unfelt)
            .chain(unguarded)
            .chain(self.timeline.warnings())
            .chain(self.bodies.warnings())
            .chain(self.systems.contacts.losses.warnings(&self.systems.soft))
            .collect()
    }

    /// A number that changes with any bit of the simulated state. On the GPU path this reads it all back.
    pub fn hash(&mut self) -> Result<u64> {
        self.prepare_state()?;
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        hasher.update(&self.steps.to_le_bytes());
        self.bodies.hash(&mut hasher);
        self.systems.particles.hash(&mut hasher)?;
        self.systems.soft.hash(&mut hasher)?;
        self.systems.contacts.hash(self.steps, &mut hasher)?;
        Ok(hasher.digest())
    }

    /// Its emitters.
    pub fn emitters(&self) -> Vec<EmitterId> {
        self.systems.particles.emitters.keys().collect()
    }

    /// Its soft bodies.
    pub fn soft_bodies(&self) -> Vec<SoftId> {
        self.systems.soft.bodies.keys().collect()
    }

    /// An emitter's particles. On the GPU path the first read after a step waits, and brings all particles back.
    pub fn emitter(&mut self, id: EmitterId) -> Result<EmitterView<'_>> {
        self.prepare()?;
        self.systems.particles.view(id)
    }

    /// A soft body's points. On the GPU path the first read after a step waits, and brings all points back.
    pub fn soft(&mut self, id: SoftId) -> Result<SoftView<'_>> {
        self.finish_step();
        self.systems.soft.view(id)
    }

    /// The box around everything but planes. On the GPU path this reads it all back.
    pub fn bounds(&mut self) -> Result<Aabb> {
        let report = self.report()?;
        let solids = self.bodies.iter().filter(|(_, def, _)| def.visible).map(|(id, def, state)| {
            let posed = self.bodies.store[id].deforming().filter(|_| def.draw.is_none());
            (posed.map_or_else(|| def.draw.as_ref().unwrap_or(&def.shape).bounds(), |mesh| mesh.bounds()), state)
        });
        let solids = solids.filter(|(bounds, _)| *bounds != Aabb::EVERYTHING);
        let boxes = solids.map(|(bounds, state)| bounds.placed(state.position, state.orientation));
        let living = report.emitters.iter().map(|(_, emitter)| emitter).filter(|emitter| emitter.alive > 0);
        let corners = living.flat_map(|emitter| [emitter.min, emitter.max]);
        let corners = corners.chain(report.soft.iter().flat_map(|(_, soft)| [soft.min, soft.max]));
        Ok(boxes.fold(Aabb::of(corners), Aabb::union))
    }
}
