//! Takes more substeps while something heavy is near something light, or fast grains are near a soft body.
//!
//! With one iteration in a substep of length h, a force F on a point of mass m stretches its springs, or sinks it into what is
//! behind it, by about F·h²/m. Warm starts cannot mend that: they add a lag, and a stiffness beyond m/h² then rings. So h is
//! halved until that length is small beside the body's spacing and thickness.

use glam::Vec3;

use super::Things;
use super::delayed_bounds::{Region, birth_speed};
use super::layout::{Layout, Owner};
use super::needs::RATE;
use crate::geometry::Aabb;
use crate::particles::EmitterDef;
use crate::rigid::{Body, TIME_TO_SLEEP};
use crate::soft::SoftBody;

const MAX_DOUBLINGS: u32 = 3;
/// A rate this many times too low is still accepted.
const TOLERANCE: f32 = 1.1;
/// The share of its spacing that a pinned body's springs may stretch by.
const STRETCH: f32 = 0.15;
/// A weight on a pinned body pulls with this many times its own, and is stopped within this share of the body's diagonal.
const SWING: f32 = 3.0;
const STOPPING_DISTANCE: f32 = 0.1;
/// It gains speed until it has sunk in by this share at most.
const SINKING_DISTANCE: f32 = 0.2;
/// A thickness counts as at least this (m).
const MIN_THICKNESS: f32 = 1e-3;
/// A soft body or an emitter is looked at as a weight only if it is this many times as heavy as what would bear it.
const LEAST_LOAD: f32 = 20.0;
/// Grains that are faster than this (m/s) press through a surface unless they move little in a substep: by this share of its spacing,
/// within these bounds (m).
const FAST_GRAIN: f32 = 25.0;
const GRAIN_TRAVEL_SHARE: f32 = 1.0 / 6.0;
const GRAIN_TRAVELS: [f32; 2] = [0.01, 0.02];

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Refinement {
    /// Of the substeps a second.
    pub doublings: u32,
    /// How long fewer would have done (s). They are kept for a while, since each change makes the tables again.
    pub spare_time: f32,
}

/// Something that may lie on a soft body.
#[derive(Clone, Copy)]
struct Weight {
    mass: f32,
    /// The two shorter sides of its box (m).
    footprint: [f32; 2],
    speed: f32,
    /// By gravity and forces (m/s²).
    acceleration: f32,
}

fn footprint(size: Vec3) -> [f32; 2] {
    [size.min_element(), size.element_sum() - size.min_element() - size.max_element()]
}

impl Weight {
    fn of_body(body: &Body) -> Self {
        Self {
            mass: body.properties.mass,
            footprint: footprint(body.properties.def.shape.bounds().size()),
            speed: body.velocity.length(),
            acceleration: body.acceleration.length(),
        }
    }

    fn of_thing(owner: Owner, region: &Region, things: &Things<'_>, gravity: f32) -> Option<Self> {
        let (mass, footprint, speed) = match owner {
            Owner::Soft(id) => {
                // A cloth or a rope spreads its weight, and what is pinned bears its own.
                let body = Some(&things.soft.bodies[id]).filter(|body| body.topology.is_closed() && !is_held(body))?;
                (body.mass, [body.topology.size(); 2], region.speed)
            }
            // Grains arrive one by one, and spread.
            Owner::Emitter(id) => {
                let def = Some(&things.particles.emitters[id].def).filter(|def| def.pushes_bodies())?;
                (def.particle_mass() * def.count as f32, [f32::MAX.sqrt(); 2], 0.0)
            }
            Owner::Rigid(_) => return None,
        };
        Some(Self { mass, footprint, speed, acceleration: gravity })
    }

    /// Its mass over that of the points under it.
    fn load_on(&self, bearer: &SoftBody) -> f32 {
        let (topology, [narrow, wide]) = (&bearer.topology, self.footprint);
        let share = if topology.area > 0.0 { narrow * wide / topology.area } else { wide / topology.size() };
        self.mass / (bearer.mass * share.max(3.0 / topology.node_count as f32).min(1.0))
    }

    /// The substeps a second that `bearer` needs under it.
    fn rate_on(&self, bearer: &SoftBody) -> f32 {
        let mut per_length = self.acceleration / bearer.thickness().max(MIN_THICKNESS);
        if is_held(bearer) {
            let stopping = self.speed * self.speed / (2.0 * STOPPING_DISTANCE * bearer.topology.size());
            let spacing = bearer.topology.collision_mesh().spacing.max(MIN_THICKNESS);
            per_length = per_length.max((SWING * self.acceleration + stopping) / (STRETCH * spacing));
        }
        (self.load_on(bearer) * per_length).sqrt()
    }
}

fn is_held(body: &SoftBody) -> bool {
    body.pinned > 0 || body.holding().next().is_some()
}

/// The substeps a second that a soft body in `region` needs for the rigid bodies near it.
fn rate_for_bodies(bearer: &SoftBody, region: &Region, things: &Things<'_>, is_strict: bool) -> f32 {
    let mut rate = 0f32;
    things.bodies.each_within(&region.bounds, |id, body| {
        let def = &body.properties.def;
        let meets = def.layers.0 & bearer.def.collides_with.0 != 0 && bearer.def.layers.0 & def.collides_with.0 != 0;
        if !(meets && def.is_solid() && def.enabled) {
            return;
        }
        if body.is_dynamic() && bearer.holders.iter().all(|(holder, _)| *holder != id) {
            let mut weight = Weight::of_body(body);
            // Shorter substeps stiffen what is already stretched, which adds energy. So the speed that a weight gains while it sinks
            // in asks for none.
            if region
                .delayed
                .is_some_and(|own| own.bounds.overlaps(&Aabb::around(body.center, Vec3::splat(body.bounding_radius))))
            {
                let gained = 2.0 * weight.acceleration * SINKING_DISTANCE * bearer.topology.size();
                weight.speed = (weight.speed * weight.speed - gained).max(0.0).sqrt();
            }
            rate = rate.max(weight.rate_on(bearer));
        }
        // A rigid body cannot be held back, so the two must not close by a thickness in one substep.
        if is_strict && (body.awake_index().is_some() || body.bounding_radius.is_finite()) {
            let speed = body.velocity.length() + body.spin.length() * body.core_extent + region.speed;
            rate = rate.max(speed / bearer.thickness().max(MIN_THICKNESS));
        }
    });
    rate
}

/// The substeps a second that a soft body needs for an emitter's grains of this `speed`.
fn rate_for_grains(bearer: &SoftBody, def: &EmitterDef, speed: f32) -> f32 {
    let meets = def.layers.0 & bearer.def.collides_with.0 != 0 && bearer.def.layers.0 & def.collides_with.0 != 0;
    if !(meets && bearer.def.material.collides && speed > FAST_GRAIN) {
        return 0.0;
    }
    speed / (GRAIN_TRAVEL_SHARE * bearer.topology.collision_mesh().spacing).clamp(GRAIN_TRAVELS[0], GRAIN_TRAVELS[1])
}

/// The same for the emitters that have yet to take a step, wherever they are.
pub fn rate_for_new_grains(things: &Things<'_>) -> f32 {
    let new = things.particles.emitters.values().filter(|state| state.clock.steps == 0 && state.def.is_granular());
    let fast = new.map(|state| (&state.def, birth_speed(&state.def))).filter(|(_, speed)| *speed > FAST_GRAIN);
    let rates =
        fast.flat_map(|(def, speed)| things.soft.bodies.values().map(move |body| rate_for_grains(body, def, speed)));
    rates.fold(0.0, f32::max)
}

/// The substeps a second that the soft bodies need for what is near them.
pub fn needed_rate(layout: &Layout, regions: &[Region], things: &Things<'_>, gravity: f32) -> f32 {
    let tracked = || layout.tracked.iter().map(|(owner, _)| *owner).zip(regions);
    let bearers = tracked().filter_map(|(owner, region)| match owner {
        Owner::Soft(id) if region.bounds.size().is_finite() => Some((owner, &things.soft.bodies[id], region)),
        _ => None,
    });
    let mut rate = 0f32;
    if layout.needs.pushes_bodies || layout.needs.is_strict {
        let each =
            bearers.clone().map(|(_, bearer, region)| rate_for_bodies(bearer, region, things, layout.needs.is_strict));
        rate = each.fold(rate, f32::max);
    }
    if layout.needs.is_strict {
        // Nodes that are held back stretch their springs, which would add energy if that were by more than a thickness.
        for (owner, bearer, region) in bearers.clone() {
            let own_rate = region.speed / bearer.thickness().max(MIN_THICKNESS);
            let is_near = |(other, _, its): (Owner, _, &Region)| other != owner && its.bounds.overlaps(&region.bounds);
            if own_rate > rate.max(RATE as f32) && bearers.clone().any(is_near) {
                rate = own_rate;
            }
        }
    }
    for (owner, region) in tracked().filter(|(_, region)| region.speed > FAST_GRAIN) {
        let Owner::Emitter(id) = owner else { continue };
        let near = bearers.clone().filter(|(.., own)| own.bounds.overlaps(&region.bounds));
        let def = &things.particles.emitters[id].def;
        rate = near.map(|(_, bearer, _)| rate_for_grains(bearer, def, region.speed)).fold(rate, f32::max);
    }
    let held = bearers.filter(|(_, bearer, _)| is_held(bearer));
    let point_mass = |body: &SoftBody| body.mass / body.topology.node_count as f32;
    let lightest = held.clone().map(|(_, bearer, _)| bearer).min_by(|a, b| point_mass(a).total_cmp(&point_mass(b)));
    let Some(lightest) = lightest else { return rate };
    for (owner, region) in tracked() {
        let weight = Weight::of_thing(owner, region, things, gravity);
        let Some(weight) = weight.filter(|weight| weight.load_on(lightest) > LEAST_LOAD) else { continue };
        let near = held.clone().filter(|(other, _, own)| *other != owner && own.bounds.overlaps(&region.bounds));
        rate = near.map(|(_, bearer, _)| weight.rate_on(bearer)).fold(rate, f32::max);
    }
    rate
}

impl Refinement {
    /// The least substeps a second that it asks for.
    pub fn rate(self) -> f64 {
        RATE * f64::from(1u32 << self.doublings.min(MAX_DOUBLINGS))
    }

    /// Follows a step of `dt` that `needed` so many substeps a second.
    pub fn update(&mut self, needed: f32, dt: f32) {
        let falls_short = |&doublings: &u32| TOLERANCE * (RATE as f32) * ((1u32 << doublings) as f32) < needed;
        let doublings = (0..MAX_DOUBLINGS).take_while(falls_short).count() as u32;
        self.spare_time += dt;
        if doublings >= self.doublings || self.spare_time > TIME_TO_SLEEP {
            *self = Self { doublings, spare_time: 0.0 };
        }
    }
}
