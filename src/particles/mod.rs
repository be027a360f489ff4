//! Emitters and their particles. All emitters share one pool of slots, and one pass does birth, forces, motion and
//! collision. `cpu/` and `shaders/particles/` hold the twin kernels.

mod carrier;
mod change;
mod cpu;
mod def;
mod family;
mod fill;
pub(crate) mod gpu;
mod keys;
mod layout;
mod liquid;
mod read;
pub(crate) mod records;
pub(crate) mod saved;
mod schedule;
mod trails;

use std::ops::Range;

pub use def::{EmitterDef, Source};
pub(crate) use family::{EVENT_WORDS, MAX_GENERATIONS, Tally};
pub use family::{Parent, Trigger};
pub(crate) use fill::filled_cells;
pub(crate) use keys::EMITTER;
pub(crate) use layout::{Layout, Run};
pub use liquid::Liquid;
pub use read::{EmitterView, Particle};
pub(crate) use read::{ParticleParams, living_particles};
use records::{Births, Block, EmitRequest};
pub(crate) use schedule::{Clock, LEAST_RATE, Pace};

use crate::base::registry::Registry;
use crate::base::{Error, Invalid, Result, check, limits};
use crate::forces::{Environment, ForceDef};
use crate::gpu::{Mirror, Quad, Ranges, quads};
use crate::lanes::LANES;
use crate::rigid::Bodies;

slotmap::new_key_type! {
    /// Names an emitter in its world. It goes stale when the emitter is removed.
    pub struct EmitterId;
}

impl EmitterId {
    /// The number that stands for it in records and in the log of impacts.
    pub(crate) fn name(self) -> u32 {
        slotmap::Key::data(&self).as_ffi() as u32
    }
}

pub(crate) struct EmitterState {
    pub def: EmitterDef,
    /// Seeds all its randomness.
    key: u32,
    pub clock: Clock,
    /// Its `spawn_delay` and `looping` as a program last set them, whatever a track has done since. A snapshot must match them.
    pub schedule: (f64, bool),
    /// How fast a track moves it in this step (m/s).
    pub drift: glam::Vec3,
    pub mount: Option<carrier::Mount>,
    pub blocks: Range<usize>,
    pub trail: trails::Trail,
    /// The number of its ancestors.
    generation: u32,
    /// If its source is a mesh, or is filled, the cells of a grid that are inside it.
    cells: Vec<u32>,
    /// The calls of `emit` whose particles are not yet born. Here `end` is each one's own count.
    pub requests: Vec<EmitRequest>,
}

pub(crate) struct Particles {
    pub emitters: Registry<EmitterId, EmitterState>,
    pub pool: Mirror<Block>,
    pub tables: Mirror<Quad>,
    /// What is where in `tables`. It is `None` from an edit of structure until the next `prepare`.
    layout: Option<Layout>,
    ranges: Ranges,
    /// Of the emitters that have a parent, by their names.
    pub tallies: Mirror<Tally>,
    /// The points of all trails.
    pub trails: Mirror<Quad>,
    trail_ranges: Ranges,
    /// The sum of the emitters' counts.
    pub slots: u64,
    /// The part of that which is grains: particles that take substeps.
    grains: u64,
    births: Vec<Births>,
    /// Whether births are due before the next step: those of a new emitter, a new schedule, or `emit`.
    pub births_pending: bool,
    passes: Option<gpu::Passes>,
}

impl Default for Particles {
    fn default() -> Self {
        Self {
            emitters: Registry::default(),
            pool: Mirror::new("particles"),
            tables: Mirror::new("emitter tables"),
            layout: None,
            ranges: Ranges::default(),
            tallies: Mirror::new("counts of children"),
            trails: Mirror::new("trails"),
            trail_ranges: Ranges::default(),
            slots: 0,
            grains: 0,
            births: Vec::new(),
            births_pending: false,
            passes: None,
        }
    }
}

impl Particles {
    pub fn add(&mut self, def: EmitterDef, key: u32, bodies: &Bodies, step_rate: f64) -> Result<EmitterId> {
        def.validate()?;
        let generation = self.generation_of(&def)?;
        let mount = def.body.map(|id| bodies.get(id).map(|body| carrier::Mount::new(id, body))).transpose()?;
        self.insert(def, key, generation, mount, step_rate)
    }

    fn insert(
        &mut self,
        mut def: EmitterDef,
        key: u32,
        generation: u32,
        mount: Option<carrier::Mount>,
        step_rate: f64,
    ) -> Result<EmitterId> {
        let cells;
        (def.count, cells) =
            if def.fill { filled_cells(&def)? } else { (def.count, records::source_cells(&def.source)?) };
        let room = limits::PARTICLES - self.slots;
        if u64::from(def.count) > room {
            let problem = format!("a world holds {} particles, and there is room for {room} more", limits::PARTICLES);
            return Err(Invalid::new("count", problem).into());
        }
        let grains = Self::check_grains(self.grains + def.grain_count())?;

        let trail = self.allocate_trail(&def, step_rate)?;
        let blocks = self.ranges.allocate((def.count as usize).div_ceil(LANES));
        self.pool.zero(blocks.clone()).inspect_err(|_| {
            self.ranges.free(blocks.clone());
            self.trail_ranges.free(trail.points.clone());
        })?;
        self.slots += u64::from(def.count);
        self.grains = grains;
        self.births_pending = true;
        self.invalidate();
        let id = self.emitters.insert(EmitterState {
            clock: Clock::new(&def, 0),
            schedule: (def.spawn_delay, def.looping),
            drift: glam::Vec3::ZERO,
            def,
            key,
            mount,
            blocks,
            trail,
            generation,
            cells,
            requests: Vec::new(),
        });
        if generation > 0 {
            let tally = id.name() as usize;
            self.tallies.zero(tally..tally + 1).inspect_err(|_| drop(self.remove(id)))?;
        }
        Ok(id)
    }

    fn check_grains(grains: u64) -> Result<u64, Invalid> {
        let problem = format_args!("makes {grains} particles that push or pile up; the most is {}", limits::GRAINS);
        check::that(grains <= limits::GRAINS, "count", problem).map(|()| grains)
    }

    pub fn remove(&mut self, id: EmitterId) -> Result<()> {
        let state = self.emitters.remove(id).ok_or(Error::StaleHandle)?;
        self.slots -= u64::from(state.def.count);
        self.grains -= state.def.grain_count();
        self.ranges.free(state.blocks);
        self.trail_ranges.free(state.trail.points);
        self.invalidate();
        Ok(())
    }

    /// Has the next `prepare` make the tables again. An edit that cannot be written in place calls this.
    pub fn invalidate(&mut self) {
        self.layout = None;
    }

    pub fn is_empty(&self) -> bool {
        self.slots == 0
    }

    /// Makes the tables again if they need it.
    pub fn prepare<'a>(&mut self, environment: &Environment, forces: impl IntoIterator<Item = &'a ForceDef>) {
        if self.layout.is_none() {
            let (layout, tables) = Layout::new(&self.emitters, environment, forces);
            self.tables.replace(tables);
            self.layout = Some(layout);
        }
    }

    pub fn layout(&self) -> &Layout {
        self.layout.as_ref().expect("the world prepares its particles before it uses them")
    }

    /// Moves every clock on by `steps`, and writes the births that fall due into the tables.
    pub fn schedule(&mut self, steps: u64, environment: &Environment) -> Result<()> {
        self.births.clear();
        let (mut requests, first_request) = (Vec::new(), self.layout().end);
        for state in self.emitters.values_mut() {
            state.clock.tick(steps, &state.def, environment.step_rate);
            if state.requests.is_empty() {
                let is_child = state.def.parent.is_some();
                let drift = if steps > 0 && !is_child { state.drift } else { glam::Vec3::ZERO };
                let due = state.clock.advance(&state.def, state.key, environment.step_rate);
                let takes_children = (is_child && state.def.enabled && state.clock.era != u64::MAX).into();
                self.births.push(Births { drift, takes_children, ..due });
                continue;
            }
            let total = state.requests.iter().map(|request| u64::from(request.end)).sum();
            let births = state.clock.emit(&state.def, total);
            let address = first_request + requests.len() as u32 * quads::<EmitRequest>();
            self.births.push(Births { requests: address, request_count: state.requests.len() as u32, ..births });
            // Each count becomes a running total. If they add up to more than the slots, the earliest births are left out.
            let (lost, mut sum) = (total - u64::from(births.count), 0);
            requests.extend(state.requests.drain(..).map(|request| {
                sum += u64::from(request.end);
                EmitRequest { end: sum.saturating_sub(lost) as u32, ..request }
            }));
        }
        if !requests.is_empty() {
            self.tables.write(first_request as usize, bytemuck::cast_slice(&requests))?;
        }
        self.births_pending = false;
        let births = self.layout().births as usize;
        self.tables.write(births, bytemuck::cast_slice(&self.births))
    }

    pub fn hash(&mut self, hasher: &mut xxhash_rust::xxh3::Xxh3) -> Result<()> {
        let (pool, tallies) = (self.pool.host()?, self.tallies.host()?);
        for (id, state) in &self.emitters {
            if state.def.parent.is_some() {
                hasher.update(bytemuck::bytes_of(&tallies[id.name() as usize]));
            }
            hasher.update(bytemuck::bytes_of(&[state.clock.steps, state.clock.born]));
            hasher.update(bytemuck::cast_slice(&pool[state.blocks.clone()]));
        }
        Ok(())
    }
}
