//! Contact that pushes both ways: soft bodies, grains and rigid bodies, against each other and themselves.
//!
//! Each of those is a *contact body*, and touches others with its *contact points*: a soft body's vertices, an emitter's
//! grains, or a rigid body's probes. Contacts are found once a step, or more often among grains. In each substep they are
//! measured, and then solved all at once. The CPU owns the rigid bodies, so the points push *proxies* of them, and the bodies
//! are given those impulses afterwards.
//!
//! `cpu/` and `shaders/contact/` hold the twin kernels, and `step/` says in which order they run.

mod cache;
pub(crate) mod carry;
mod census;
mod cpu;
mod delayed_bounds;
mod edit;
pub(crate) mod gpu;
mod layout;
pub(crate) mod liquid;
mod losses;
mod needs;
mod neighbours;
mod probes;
mod proxies;
mod records;
mod refinement;
mod row_masses;
mod separation;
mod sleep;
mod strict;
mod watch;

use cache::WarmStart;
pub(crate) use cache::{CachedContact, CachedPin, ContactCache};
pub(crate) use delayed_bounds::Extent;
use delayed_bounds::{Amendment, DelayedBounds, Region};
pub(crate) use layout::{Layout, Owner};
pub use losses::Losses;
use needs::Needs;
pub(crate) use neighbours::Neighbour;
use proxies::Proxies;
pub(crate) use records::{Contact, Proxy};
pub(crate) use refinement::Refinement;
pub(crate) use separation::Crowd;
use separation::Separation;
use serde::{Deserialize, Serialize};
pub(crate) use sleep::Rest;
use sleep::Sleep;
pub(crate) use strict::{PASSES, PROJECTIONS, StrictNode};

use crate::base::Result;
use crate::collision::Colliders;
use crate::forces::Environment;
use crate::gpu::{Address, Arena, Mirror, Quad};
use crate::kernel::{BufferOffsets, LiquidOffsets};
use crate::particles::Particles;
use crate::rigid::{Bodies, BodyId, ProxyImpulse};
use crate::soft::{SoftBodies, SoftId, Topology};

/// On the device each proxy has up to this many copies of its sums, so that its contacts do not all fight over one; and fewer if all
/// proxies would have more than `PROXY_SUMS`.
const MAX_PROXY_COPIES: u32 = 16;
const PROXY_SUMS: u32 = 1024;

/// Everything that can be a contact body.
pub struct Things<'a> {
    pub soft: &'a SoftBodies,
    pub particles: &'a Particles,
    pub bodies: &'a Bodies,
}

/// How hard contact tries to keep soft bodies from passing through things.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(deny_unknown_fields)]
pub enum Strictness {
    /// Vertices meet surfaces, and ropes, rims and creases meet edges. What is wrung or struck hard enough may cross.
    #[default]
    Fast,
    /// What starts uncrossed never crosses. Every soft body that collides also does so with itself.
    Strict,
}

pub struct Contacts {
    /// The spacings that sound crosses in a second in the liquids, unless the world's substeps are given and so set that.
    sound_rate: Option<f32>,
    strictness: Strictness,
    /// `None` after an edit.
    needs: Option<Needs>,
    layout: Layout,
    /// Whether an edit has outdated `layout` and `tables`. They stay until they are replaced, to read the cache by.
    is_stale: bool,
    tables: Mirror<Quad>,
    proxies: Proxies,
    delayed_bounds: DelayedBounds,
    /// The step that is begun.
    step: u64,
    /// Of each of the layout's tracked things, in that step.
    regions: Vec<Region>,
    sleep: Sleep,
    /// Whether the tables may mark any thing as asleep, and whether all are.
    has_sleepers: bool,
    are_asleep: bool,
    pub refinement: Refinement,
    /// How many soft bodies are near enough to touch in that step. If that is a few, the tables mark them as `NEAR`.
    crowd: Crowd,
    marked_near: Vec<Address>,
    separation: Separation,
    /// What the next step is to start from, if that is not what its own path has kept.
    warm_start: Option<WarmStart>,
    /// The soft bodies that have parted since the tables were made.
    parted: Vec<cache::Parted>,
    cpu: cpu::State,
    gpu: Option<gpu::State>,
    pub losses: losses::Ledger,
}

impl Default for Contacts {
    fn default() -> Self {
        Self {
            sound_rate: None,
            strictness: Strictness::default(),
            needs: None,
            layout: Layout::default(),
            is_stale: true,
            tables: Mirror::new("contact tables"),
            proxies: Proxies::default(),
            delayed_bounds: DelayedBounds::default(),
            step: 0,
            regions: Vec::new(),
            sleep: Sleep::default(),
            has_sleepers: false,
            are_asleep: false,
            refinement: Refinement::default(),
            crowd: Crowd::ANY,
            marked_near: Vec::new(),
            separation: Separation::default(),
            warm_start: None,
            parted: Vec::new(),
            cpu: cpu::State::default(),
            gpu: None,
            losses: losses::Ledger::default(),
        }
    }
}

impl Contacts {
    /// To be called when anything is added or removed, or a static body is put elsewhere. The contacts outlive it.
    pub fn invalidate(&mut self) {
        self.needs = None;
        self.is_stale = true;
    }

    /// The same, for a soft body that had the topology `old`, and has parted.
    pub fn invalidate_parted(&mut self, id: SoftId, old: &Topology) {
        self.parted.push(cache::Parted {
            owner: Owner::Soft(id),
            vertex_count: old.node_count as u32,
            piece_end: 3 * old.triangles.len() as u32,
        });
        self.invalidate();
    }

    /// The same, for a soft body that has been put elsewhere, and now has this extent. It loses its contacts.
    pub fn invalidate_moved(&mut self, id: SoftId, extent: Extent) {
        self.parted.push(cache::Parted { owner: Owner::Soft(id), vertex_count: 0, piece_end: 0 });
        self.amend(id, Amendment::Moved(extent));
        self.invalidate();
    }

    /// To be called when the points of a soft body have been given up to so much more speed (m/s).
    pub fn note_push(&mut self, id: SoftId, speed: f32) {
        self.amend(id, Amendment::Faster(speed));
    }

    fn amend(&mut self, id: SoftId, amendment: Amendment) {
        self.delayed_bounds.amend(Owner::Soft(id), amendment);
        self.sleep
            .rest_mut(Owner::Soft(id))
            .and_then(|rest| rest.extent.as_mut())
            .into_iter()
            .for_each(|extent| amendment.apply(extent));
    }

    pub fn set_strictness(&mut self, strictness: Strictness) {
        if std::mem::replace(&mut self.strictness, strictness) != strictness {
            self.invalidate();
        }
    }

    /// Whether the tables have yet to be made again.
    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    fn needs(&mut self, things: &Things<'_>) -> Needs {
        *self.needs.get_or_insert_with(|| Needs::of(things.soft, things.particles, things.bodies, self.strictness))
    }

    /// If contacts can push both ways, the substeps a second that they need.
    pub fn rate(&mut self, things: &Things<'_>, environment: &Environment, is_automatic: bool) -> Option<f64> {
        if self.needs.is_none() {
            let needed = refinement::rate_for_new_grains(things);
            if f64::from(needed) > self.refinement.rate() {
                self.refinement.update(needed, 0.0);
            }
        }
        let Needs { coupled_rate, liquids, .. } = self.needs(things);
        let [for_sound, for_viscosity] = liquid::needed_rates(things.particles, liquids, environment);
        self.sound_rate = is_automatic.then_some(for_sound as f32);
        coupled_rate.map(|rate| rate.max(self.refinement.rate()).max(for_sound).max(for_viscosity))
    }

    /// For substeps of length `h`. The tables must be prepared.
    pub fn liquid_uniforms(&self, h: f32) -> LiquidOffsets {
        self.layout.needs.liquids.with_sound(self.layout.liquid_offsets, h, self.sound_rate)
    }

    /// What the substeps cannot do for the liquids. The tables must be prepared.
    pub fn liquid_warnings(&self, particles: &Particles, bodies: &Bodies, environment: &Environment) -> Vec<String> {
        let (liquids, substeps) = (self.layout.needs.liquids, self.layout.substeps);
        if !liquids.any() {
            return Vec::new();
        }
        let [foreseen, thinned, large] = liquid::warnings(particles, liquids, environment, substeps);
        let compressed = foreseen.or_else(|| liquid::compression_warning(self.losses.lasting_compression, substeps));
        [compressed, thinned, large, liquid::light_body_warning(particles, bodies)].into_iter().flatten().collect()
    }

    /// Makes the tables again if they are stale, ahead of `step`. Those of the soft bodies and the particles must be made.
    /// `room` scales the device's room for contacts.
    pub fn prepare(
        &mut self,
        things: &Things<'_>,
        colliders: &mut Colliders,
        environment: &Environment,
        step: u64,
        room: f32,
    ) {
        if !std::mem::take(&mut self.is_stale) && self.layout.substeps == things.soft.layout().substeps {
            return;
        }
        let needs = self.needs(things);
        if needs.coupled_rate.is_some() {
            colliders.admit_meshes(things.bodies);
        }
        let (layout, tables) = Layout::new(things, colliders, needs, environment);
        let parted = std::mem::take(&mut self.parted);
        // Either way fails only if the device is lost or too small, which the next step reports.
        let cache = if self.is_cache_on_device(step) {
            drop(self.carry_on_device((&layout, &tables), &parted, room));
            None
        } else {
            Some(self.cached_contacts(step).unwrap_or_default().converted(&self.layout, &layout, &parted))
        };
        if layout.substeps != self.layout.substeps {
            self.losses.forget_compression();
        }
        self.tables.replace(tables);
        self.layout = layout;
        self.sleep.relay(&self.layout);
        self.are_asleep = false;
        self.marked_near.clear();
        cache.inspect(|cache| self.set_cached_contacts(cache));
    }

    pub fn layout(&self) -> &Layout {
        debug_assert!(!self.is_stale, "the world prepares its contacts before it uses them");
        &self.layout
    }

    /// Makes the proxies for the step that `bodies` have begun, in substeps of `h` seconds, and says what is where.
    pub fn make_proxies(&mut self, bodies: &Bodies, h: f32) -> Result<BufferOffsets> {
        let layout = &self.layout;
        self.proxies.rebuild(layout, bodies, h);
        let offsets = BufferOffsets { only_near: u32::from(!self.marked_near.is_empty()), ..layout.offsets };
        if layout.rigid.is_empty() {
            return Ok(offsets);
        }
        let (proxies, base) = (&self.proxies, layout.table_end);
        let mut arena = Arena::default();
        let proxy_numbers = base + arena.extend(&proxies.numbers);
        let (proxy_groups, reactions) = (
            proxies.write_groups(layout.proxy_group_count() as usize, &mut arena, base),
            base + arena.extend(&proxies.reactions),
        );
        self.tables.write(base as usize, &arena.0)?;
        Ok(BufferOffsets {
            proxy_numbers,
            proxy_groups,
            reactions,
            proxy_copies: (PROXY_SUMS / proxies.records.len() as u32).clamp(1, MAX_PROXY_COPIES),
            proxy_count: proxies.records.len() as u32,
            jointed_count: proxies.jointed_count as u32,
            engaged_count: proxies.impulses.len() as u32 / layout.offsets.rigid_substeps,
            ..offsets
        })
    }

    /// The offsets for a step of no length, in which no collision mesh is fitted.
    pub fn idle_offsets(&self) -> BufferOffsets {
        BufferOffsets { cluster_count: 0, ..self.layout().offsets }
    }

    /// The address of a moving body's contact body, if points meet it through its proxy in this step; else 0.
    pub fn contact_body_of(&self, bodies: &Bodies, id: BodyId) -> Address {
        let address = self.layout.rigid_addresses.get(id).copied();
        address.filter(|_| Proxies::is_pushed(&self.layout, bodies, id)).unwrap_or(0)
    }

    /// Whether the step that is begun cannot end until the points have pushed the proxies.
    pub fn has_engaged(&self) -> bool {
        !self.proxies.impulses.is_empty()
    }

    /// What the points have given each engaged body in each of its substeps. On the GPU path this waits, if there are any.
    pub fn proxy_impulses(&mut self) -> Result<&[ProxyImpulse]> {
        if !self.proxies.impulses.is_empty() {
            let read = self.delayed_bounds.receive(self.step)?;
            self.proxies.impulses.iter_mut().zip(read.as_chunks().0).for_each(|(impulse, read)| *impulse = *read);
        }
        Ok(&self.proxies.impulses)
    }
}
