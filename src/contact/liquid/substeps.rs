//! How many substeps liquids need, and what to say when they have too few.
//!
//! Sound crosses a spacing s in a substep h. A depth D compresses a liquid by g·D·h²/s², and a speed v by v·h/s.

use glam::Vec3;

use super::{Liquids, MAX_VISCOSITY};
use crate::base::limits;
use crate::contact::delayed_bounds::birth_speed;
use crate::contact::needs::LayerMasks;
use crate::forces::Environment;
use crate::particles::{EmitterDef, Liquid, Particles};
use crate::rigid::{Bodies, Body};

/// What automatic substeps allow at the bottom of a liquid, and what is reported.
const TARGET_COMPRESSION: f32 = 0.025;
const REPORTED_COMPRESSION: f32 = 0.03;
/// Sound is at least this many times as fast as a liquid is poured.
const SOUND_OVER_BIRTH: f32 = 4.0;
/// The fewest and the most automatic substeps a second.
const MIN_RATE: f32 = 1200.0;
const MAX_RATE: f32 = 9600.0;
/// A dynamic body must outweigh this many particles to be sound among them.
const LIGHTEST_BODY: f32 = 8.0;

fn each_liquid(particles: &Particles) -> impl Iterator<Item = (&EmitterDef, Liquid)> + Clone {
    let defs = particles.emitters.values().map(|state| &state.def).filter(|def| def.is_granular() && def.count > 0);
    defs.filter_map(|def| Some((def, def.liquid?)))
}

/// The substeps a second at which a liquid would be compressed by all of its density, as deep as it is likely to be: as tall as the shape
/// that it fills, or as a cube of the `volume` of all liquids (m³).
fn crushing_rate(def: &EmitterDef, liquid: Liquid, liquids: Liquids, volume: f32, environment: &Environment) -> f32 {
    let gravity = environment.weight(&def.material);
    let size = if def.fill { def.source.bounds().size() } else { Vec3::ZERO };
    let head = (def.rotation.conjugate() * gravity).abs().dot(size).max(gravity.length() * libm::cbrtf(volume));
    (head * liquid.density / liquids.density).sqrt() / liquids.spacing
}

fn total_volume(particles: &Particles) -> f32 {
    each_liquid(particles).map(|(def, _)| def.count as f32 * (2.0 * def.radius).powi(3)).sum()
}

/// The substeps a second at which its viscosity is stable.
fn viscous_rate(liquid: Liquid, liquids: Liquids) -> f32 {
    liquid.viscosity / (liquid.density * MAX_VISCOSITY * liquids.spacing * liquids.spacing)
}

/// The automatic substeps a second that sound needs, in a whole number a step; and those that viscosity does.
pub fn needed_rates(particles: &Particles, liquids: Liquids, environment: &Environment) -> [f64; 2] {
    if !liquids.any() {
        return [0.0; 2];
    }
    let volume = total_volume(particles);
    let [sound, viscosity] =
        each_liquid(particles).fold([MIN_RATE, 0.0], |[sound, viscosity]: [f32; 2], (def, liquid)| {
            let resting = crushing_rate(def, liquid, liquids, volume, environment) / TARGET_COMPRESSION.sqrt();
            let poured = SOUND_OVER_BIRTH * birth_speed(def) / liquids.spacing;
            [sound.max(resting).max(poured), viscosity.max(viscous_rate(liquid, liquids))]
        });
    let step_rate = environment.step_rate;
    [(f64::from(sound.min(MAX_RATE)) / step_rate).ceil() * step_rate, viscosity.min(MAX_RATE).into()]
}

fn remedy(substeps: f32) -> String {
    match substeps.ceil() {
        needed if needed <= limits::SUBSTEPS as f32 => format!("set world.substeps to {needed}, or raise its `radius`"),
        _ => "no number of substeps is enough, so raise its `radius`".to_owned(),
    }
}

/// What can be told from the definitions. Of each kind there is only the first.
pub fn warnings(
    particles: &Particles,
    liquids: Liquids,
    environment: &Environment,
    substeps: u32,
) -> [Option<String>; 3] {
    let (rate, volume) = (substeps as f32 * environment.step_rate as f32, total_volume(particles));
    let compressed = each_liquid(particles).find_map(|(def, liquid)| {
        let compression = (crushing_rate(def, liquid, liquids, volume, environment) / rate).powi(2);
        let remedy = || remedy(substeps as f32 * (compression / TARGET_COMPRESSION).sqrt());
        (compression > REPORTED_COMPRESSION).then(|| {
            format!(
                "`{}` is compressed by about {:.0}% at {substeps} substeps: {}",
                def.name,
                100.0 * compression.min(1.0),
                remedy()
            )
        })
    });
    let thinned = each_liquid(particles).find_map(|(def, liquid)| {
        let excess = viscous_rate(liquid, liquids) / rate;
        let remedy = || remedy(substeps as f32 * excess);
        (excess > 1.01).then(|| {
            format!(
                "`{}` acts with {:.1}% of its `viscosity` at {substeps} substeps: {}",
                def.name,
                100.0 / excess,
                remedy()
            )
        })
    });
    let mut defs = particles.emitters.values().map(|state| &state.def);
    let large = defs.find(|def| def.is_granular() && def.liquid.is_none() && def.radius > 1.1 * liquids.spacing).map(|def| {
        format!(
            "`{}` has grains over twice as wide as a liquid's particles, so they displace too little of it: make them rigid \
             bodies, or raise the liquid's `radius`",
            def.name
        )
    });
    [compressed, thinned, large]
}

/// For liquids that have been found compressed by this much in the mean, which is half of that at their bottom.
pub fn compression_warning(mean: f32, substeps: u32) -> Option<String> {
    let remedy = remedy(substeps as f32 * (2.0 * mean / TARGET_COMPRESSION).sqrt());
    (2.0 * mean > REPORTED_COMPRESSION)
        .then(|| format!("a liquid has been compressed by about {:.0}% at {substeps} substeps: {remedy}", 200.0 * mean))
}

/// Of the first dynamic body that is too light for a liquid that it can meet.
pub fn light_body_warning(particles: &Particles, bodies: &Bodies) -> Option<String> {
    each_liquid(particles).find_map(|(liquid, _)| {
        let is_light = |body: &&Body| {
            body.is_dynamic()
                && LayerMasks::of([(liquid.layers, liquid.collides_with)]).meets_body(body)
                && body.inverse_mass * LIGHTEST_BODY * liquid.particle_mass() > 1.0
        };
        bodies.store.values().find(is_light).map(|body| {
            format!(
                "`{}` is lighter than {LIGHTEST_BODY} particles of `{}`, so it may be tossed about or let them through: raise its \
                 `mass`, or lower the liquid's `radius`",
                body.properties.def.name, liquid.name
            )
        })
    })
}
