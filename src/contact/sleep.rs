//! Puts soft bodies and emitters of grains to sleep, and wakes them.
//!
//! The CPU decides, from the delayed bounds. A thing is *ready* once it has been still for as long as a rigid body must be. It
//! sleeps while it is ready, no thing that is awake may reach it, and no rigid body that may reach it or holds its pins is awake.
//! So a heap sleeps and wakes as a whole, with the rigid bodies on it.

use rustc_hash::FxHashMap;

use super::Things;
use super::delayed_bounds::{Extent, Region};
use super::layout::{Layout, Owner};
use crate::forces::ForceDef;
use crate::geometry::{Aabb, Octree};
use crate::rigid::{Body, TIME_TO_SLEEP};

/// A thing is still while none of its points is faster than this (m/s), and its box stays within `STILL_DRIFT` (m).
const STILL_SPEED: f32 = 0.02;
const STILL_DRIFT: f32 = 1e-3;

/// How long a thing has been still.
#[derive(Clone, Copy)]
pub struct Rest {
    /// s.
    pub time: f32,
    /// Its box when that time began.
    pub anchor: Aabb,
    /// Its last delayed bounds. No more arrive while all things sleep.
    pub extent: Option<Extent>,
    pub is_asleep: bool,
}

impl Rest {
    const MOVING: Self = Self { time: 0.0, anchor: Aabb::EMPTY, extent: None, is_asleep: false };

    fn update(&mut self, region: &Region, is_steady: bool, dt: f32) {
        self.extent = region.delayed;
        let Some(Extent { bounds, speed }) = region.delayed.filter(|_| is_steady && !region.is_growing) else {
            self.time = 0.0;
            return;
        };
        if self.time == 0.0 {
            self.anchor = bounds;
        }
        let drift = (bounds.min - self.anchor.min).abs().max((bounds.max - self.anchor.max).abs());
        let is_still = bounds.is_empty() || (speed < STILL_SPEED && drift.max_element() < STILL_DRIFT);
        self.time = if is_still { (self.time + dt).min(TIME_TO_SLEEP) } else { 0.0 };
    }
}

/// Whether a thing will go on as it is, unless something else disturbs it. `times` are the step's start and end (s).
fn is_steady(owner: Owner, region: &Region, things: &Things<'_>, times: [f64; 2]) -> bool {
    let are_steady = |forces: &[ForceDef]| forces.iter().all(|force| force.is_steady(times));
    match owner {
        Owner::Soft(id) => are_steady(&things.soft.bodies[id].def.forces),
        Owner::Emitter(id) => {
            let def = &things.particles.emitters[id].def;
            // A grain that dies takes its support from others.
            let is_immortal = def.lifetime.or(def.destroy_after).is_none();
            region.bounds.is_empty() || (is_immortal && are_steady(&def.forces))
        }
        Owner::Rigid(_) => false,
    }
}

/// Such a thing sleeps whatever happens, and its region is empty.
pub fn is_switched_off(owner: Owner, things: &Things<'_>) -> bool {
    matches!(owner, Owner::Soft(id) if !things.soft.bodies[id].def.enabled)
}

/// Whether a rigid body that is `wanted` may reach a thing, or holds its pins.
fn is_near_body(owner: Owner, region: &Region, things: &Things<'_>, wanted: impl Fn(&Body) -> bool) -> bool {
    let holders = if let Owner::Soft(id) = owner { &things.soft.bodies[id].holders[..] } else { &[] };
    holders.iter().filter_map(|(id, _)| things.bodies.store.get(*id)).any(&wanted)
        || things.bodies.any_within(&region.bounds, wanted)
}

#[derive(Default)]
pub struct Sleep {
    pub is_enabled: bool,
    /// For each of the layout's tracked things.
    pub rests: Vec<Rest>,
    indices: FxHashMap<Owner, usize>,
}

impl Sleep {
    /// Follows the things into another layout.
    pub fn relay(&mut self, layout: &Layout) {
        let owners = layout.tracked.iter().map(|(owner, _)| *owner);
        self.rests = owners.clone().map(|owner| self.rest(owner).copied().unwrap_or(Rest::MOVING)).collect();
        self.indices = owners.zip(0..).collect();
    }

    pub fn rest(&self, owner: Owner) -> Option<&Rest> {
        self.indices.get(&owner).map(|&index| &self.rests[index])
    }

    pub fn rest_mut(&mut self, owner: Owner) -> Option<&mut Rest> {
        self.indices.get(&owner).map(|&index| &mut self.rests[index])
    }

    /// Takes those of a snapshot. Any other thing has only begun to be watched.
    pub fn restore(&mut self, saved: &[(Owner, Rest)]) {
        self.rests.fill(Rest::MOVING);
        for (owner, saved) in saved {
            self.rest_mut(*owner).into_iter().for_each(|rest| *rest = *saved);
        }
    }

    /// Starts the time of each thing that reaches into `bounds` again.
    pub fn disturb(&mut self, bounds: &Aabb, dt: f32) {
        for rest in self.rests.iter_mut().filter(|rest| rest.time > 0.0) {
            if rest.extent.is_some_and(|extent| extent.widened(dt).overlaps(bounds)) {
                rest.time = 0.0;
            }
        }
    }

    pub fn any_asleep(&self) -> bool {
        self.rests.iter().any(|rest| rest.is_asleep)
    }

    /// Moves the times on, and puts to sleep all that is ready and has only rigid bodies near it that are ready too.
    pub fn settle(&mut self, layout: &Layout, regions: &[Region], things: &Things<'_>, times: [f64; 2]) {
        let dt = (times[1] - times[0]) as f32;
        for ((rest, region), (owner, _)) in self.rests.iter_mut().zip(regions).zip(layout.tracked.iter()) {
            if is_switched_off(*owner, things) {
                *rest = Rest {
                    time: (rest.time + dt).min(TIME_TO_SLEEP),
                    extent: region.delayed,
                    is_asleep: true,
                    ..*rest
                };
                continue;
            }
            rest.update(region, self.is_enabled && is_steady(*owner, region, things, times), dt);
            rest.is_asleep = rest.time >= TIME_TO_SLEEP && !is_near_body(*owner, region, things, Body::is_restless);
        }
        self.wake_neighbours(regions);
    }

    /// Wakes the things near rigid bodies that are awake in this step after all. Says whether there were any.
    pub fn wake_touched(&mut self, layout: &Layout, regions: &[Region], things: &Things<'_>) -> bool {
        let mut has_woken = false;
        for ((rest, region), (owner, _)) in self.rests.iter_mut().zip(regions).zip(layout.tracked.iter()) {
            let can_wake = rest.is_asleep && !is_switched_off(*owner, things);
            if can_wake && is_near_body(*owner, region, things, |body| body.awake_index().is_some()) {
                rest.is_asleep = false;
                has_woken = true;
            }
        }
        if has_woken {
            self.wake_neighbours(regions);
        }
        has_woken
    }

    /// Wakes what a thing that is awake may reach, and so on.
    fn wake_neighbours(&mut self, regions: &[Region]) {
        let solid = (0..regions.len()).filter(|&index| !regions[index].bounds.is_empty());
        let (sleepers, mut awake): (Vec<_>, Vec<_>) = solid.partition(|&index| self.rests[index].is_asleep);
        if sleepers.is_empty() || awake.is_empty() {
            return;
        }
        let boxes: Vec<_> = sleepers.iter().map(|&index| regions[index].bounds).collect();
        let tree = Octree::new(&boxes);
        while let Some(index) = awake.pop() {
            let bounds = &regions[index].bounds;
            tree.overlapping(bounds, |item| {
                if boxes[item].overlaps(bounds) && std::mem::take(&mut self.rests[sleepers[item]].is_asleep) {
                    awake.push(sleepers[item]);
                }
            });
        }
    }
}
