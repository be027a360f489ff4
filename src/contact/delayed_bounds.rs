//! Where the points were two steps ago. That is how the CPU knows which rigid bodies they may push without waiting for the
//! device. The CPU path goes by the same delay, so that both engage the same bodies.

use std::cell::LazyCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Things;
use super::layout::{Layout, Owner};
use super::records::MARGIN_ACCELERATION;
use super::sleep::Rest;
use crate::base::Result;
use crate::forces::ForceKind;
use crate::geometry::Aabb;
use crate::gpu::{Quad, Readback};
use crate::particles;

/// Steps.
pub const DELAY: u64 = 2;
/// A box is widened by this many steps of its top speed: the delay, the step itself, and one to spare.
const STEPS_AHEAD: f32 = 4.0;
/// It is also widened by this (m).
const MARGIN: f32 = 0.02;

/// The box around some points, and their top speed (m/s).
#[derive(Clone, Copy)]
pub struct Extent {
    pub bounds: Aabb,
    pub speed: f32,
}

impl Extent {
    pub const EMPTY: Self = Self { bounds: Aabb::EMPTY, speed: 0.0 };
    const UNKNOWN: Self = Self { bounds: Aabb::EVERYTHING, speed: 0.0 };

    fn union(self, other: Self) -> Self {
        Self { bounds: self.bounds.union(other.bounds), speed: self.speed.max(other.speed) }
    }

    /// The box that the points stay within until the end of the step of `dt` in which this arrives.
    pub fn widened(self, dt: f32) -> Aabb {
        self.bounds.grown(STEPS_AHEAD * dt * (self.speed + MARGIN_ACCELERATION * dt) + MARGIN)
    }
}

/// Where a soft body or an emitter's grains may be in a step.
#[derive(Clone, Copy)]
pub struct Region {
    pub bounds: Aabb,
    /// Of the fastest point (m/s).
    pub speed: f32,
    /// What was measured, if that has arrived.
    pub delayed: Option<Extent>,
    /// Whether points may have appeared since.
    pub is_growing: bool,
}

/// A step's number, and the extent of each soft body and emitter at its start.
pub type StepExtents = (u64, Vec<(Owner, Extent)>);

/// A read from the device that is under way: two quads for each of the swept bounds, and then the proxies' impulses.
pub struct PendingRead {
    pub read: Readback,
    /// As the layout had them in that step.
    pub tracked: Arc<[(Owner, Range<usize>)]>,
    pub swept_bounds_count: usize,
}

/// What an edit has done to a thing since its extent was measured.
#[derive(Clone, Copy)]
pub enum Amendment {
    /// By so much (m/s).
    Faster(f32),
    /// It keeps its speed, if that is the greater.
    Moved(Extent),
}

impl Amendment {
    pub fn apply(self, extent: &mut Extent) {
        match self {
            Self::Faster(speed) => extent.speed += speed,
            Self::Moved(new) => *extent = Extent { speed: new.speed.max(extent.speed), ..new },
        }
    }
}

/// The extents at the start of one step.
struct StepBounds {
    step: u64,
    /// Empty while the read is pending.
    extents: Vec<(Owner, Extent)>,
    pending: Option<PendingRead>,
    /// Those that wait for the read.
    amendments: Vec<(Owner, Amendment)>,
}

impl StepBounds {
    fn apply_amendments(&mut self) {
        for (owner, amendment) in self.amendments.drain(..) {
            self.extents.iter_mut().filter(|(own, _)| *own == owner).for_each(|(_, extent)| amendment.apply(extent));
        }
    }
}

/// The extent of each of `owners`, if it has one. Unless the world was edited, both lists are in one order.
fn look_up(
    extents: &[(Owner, Extent)],
    owners: impl Iterator<Item = Owner>,
) -> impl Iterator<Item = (Owner, Option<Extent>)> {
    let by_owner = LazyCell::new(|| FxHashMap::from_iter(extents.iter().copied()));
    owners.enumerate().map(move |(index, owner)| match extents.get(index) {
        Some(&(there, extent)) if there == owner => (owner, Some(extent)),
        _ => (owner, by_owner.get(&owner).copied()),
    })
}

#[derive(Default)]
pub struct DelayedBounds {
    recent: VecDeque<StepBounds>,
    /// Staging buffers that have been read, and can be used again.
    pub spare: Vec<wgpu::Buffer>,
}

/// The most that an emitter's particles can start with, if it is not carried (m/s).
pub fn birth_speed(def: &particles::EmitterDef) -> f32 {
    let bursts =
        def.forces.iter().map(|force| if let ForceKind::Burst { speed, .. } = force.kind { speed.abs() } else { 0.0 });
    (def.velocity.length() + bursts.sum::<f32>()) * (1.0 + def.speed_variance)
}

/// Where an emitter may have made particles since its delayed bounds were taken, and how fast.
fn birth_extent(state: &particles::EmitterState, dt: f32) -> Option<Extent> {
    let def = &state.def;
    // In the emitter's own time (s): when the last birth is due at the latest, and when those bounds were taken.
    let last_birth = (f64::from(def.count) - 1.0 + f64::from(def.spawn_variance)) * def.spawn_delay;
    let bounds_time = state.clock.steps.saturating_sub(DELAY) as f64 * f64::from(dt);
    let still_emits = match state.clock.pace {
        Some(pace) => state.clock.may_give_birth(def) || state.clock.steps.saturating_sub(pace.last_birth) <= DELAY,
        None => def.looping || def.reset_after.is_some() || bounds_time <= last_birth,
    };
    let mut bounds = def.birth_bounds().placed(def.position, def.rotation).grown(2.0 * def.radius);
    let mut speed = birth_speed(def) + state.drift.length();
    if let Some(carrier) = state.mount.as_ref().map(|mount| mount.carrier) {
        bounds = bounds.placed(carrier.position - carrier.rotation * carrier.anchor, carrier.rotation);
        speed += carrier.velocity.length();
    }
    still_emits.then_some(Extent { bounds, speed })
}

impl DelayedBounds {
    /// Keeps the extents of `step`, or the read that will bring them.
    pub fn record(&mut self, step: u64, extents: Vec<(Owner, Extent)>, pending: Option<PendingRead>) {
        self.recent.retain(|bounds| step.wrapping_sub(bounds.step) < DELAY);
        self.recent.push_back(StepBounds { step, extents, pending, amendments: Vec::new() });
    }

    pub fn amend(&mut self, owner: Owner, amendment: Amendment) {
        for bounds in &mut self.recent {
            bounds.amendments.push((owner, amendment));
            if bounds.pending.is_none() {
                bounds.apply_amendments();
            }
        }
    }

    /// Each recent step and its extents. It waits for those that are pending.
    pub fn recent(&mut self) -> Result<Vec<StepExtents>> {
        for index in 0..self.recent.len() {
            self.receive(self.recent[index].step)?;
        }
        Ok(self.recent.iter().map(|bounds| (bounds.step, bounds.extents.clone())).collect())
    }

    pub fn set_recent(&mut self, recent: Vec<StepExtents>) {
        self.recent = recent
            .into_iter()
            .map(|(step, extents)| StepBounds { step, extents, pending: None, amendments: Vec::new() })
            .collect();
    }

    /// Waits for the read of `step`, if it is still pending, and gives the proxies' impulses in it.
    pub fn receive(&mut self, step: u64) -> Result<Vec<Quad>> {
        let Some(bounds) = self.recent.iter_mut().find(|bounds| bounds.step == step) else { return Ok(Vec::new()) };
        let Some(pending) = bounds.pending.take() else { return Ok(Vec::new()) };
        let (mut quads, staging) = pending.read.finish::<Quad>()?;
        self.spare.push(staging);
        let extent = |[low, high]: &[Quad; 2]| Extent {
            bounds: Aabb { min: low.truncate(), max: high.truncate() },
            speed: low.w,
        };
        let union_of =
            |own: &Range<usize>| quads.as_chunks().0[own.clone()].iter().map(extent).fold(Extent::EMPTY, Extent::union);
        bounds.extents = pending.tracked.iter().map(|(owner, own)| (*owner, union_of(own))).collect();
        bounds.apply_amendments();
        Ok(quads.split_off(2 * pending.swept_bounds_count))
    }

    /// The region of each of the layout's tracked things in `step`. `rests` have the bounds of those that have slept.
    pub fn regions(
        &mut self,
        step: u64,
        layout: &Layout,
        things: &Things<'_>,
        rests: &[Rest],
        dt: f32,
    ) -> Result<Vec<Region>> {
        let then = step.wrapping_sub(DELAY);
        self.receive(then)?;
        let known = self.recent.iter().find(|bounds| bounds.step == then).map_or(&[][..], |bounds| &bounds.extents);
        let has_newcomers = layout.has_newcomers(step);
        let measured = look_up(known, layout.tracked.iter().map(|(owner, _)| *owner));
        let regions = measured.zip(rests).map(|((owner, delayed), rest)| {
            // Whether it is too new to have delayed bounds, and where its points may have appeared since.
            let (is_new, appeared) = match owner {
                Owner::Emitter(id) => {
                    let state = &things.particles.emitters[id];
                    let is_fired =
                        state.clock.fired_at.is_some_and(|then| state.clock.steps.wrapping_sub(then) < DELAY);
                    (state.clock.steps < DELAY, if is_fired { Some(Extent::UNKNOWN) } else { birth_extent(state, dt) })
                }
                Owner::Soft(id) if has_newcomers => {
                    let state = &things.soft.bodies[id];
                    let speed = state.def.velocity.length() + state.def.spin.length() * state.topology.diagonal;
                    let is_new = step.wrapping_sub(state.first_step) < DELAY;
                    (is_new, is_new.then(|| Extent { bounds: state.start.grown(state.thickness()), speed }))
                }
                Owner::Soft(_) | Owner::Rigid(_) => (false, None),
            };
            let delayed = delayed.or(rest.extent).filter(|_| !is_new);
            let parts = [appeared, (!is_new).then_some(delayed.unwrap_or(Extent::UNKNOWN))];
            let all = parts.into_iter().flatten().fold(Extent::EMPTY, Extent::union);
            Region { bounds: all.widened(dt), speed: all.speed, delayed, is_growing: appeared.is_some() }
        });
        Ok(regions.collect())
    }
}
