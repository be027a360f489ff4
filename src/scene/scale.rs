//! Makes a scene larger or smaller.

use glam::UVec3;

use super::named_copies::NamedCopies;
use super::things::{Def, Thing};
use super::{Override, Scene, parents};
use crate::base::setting::{Value, path};
use crate::base::{Result, check};
use crate::geometry::Repeat;

/// An emitter that has children is not scaled unless it has more particles than this.
const FEW_PARENTS: u32 = 100;

/// A grid of about `factor` times as many copies, with the same proportions along the axes that have more than one.
/// The copies up to the number `kept` keep their numbers and their places.
fn scaled_grid(mut count: UVec3, factor: f64, kept: u32) -> UVec3 {
    // Numbers run along x, then y, then z, so a row or a layer that is wholly kept cannot change its length.
    let place = Repeat::cell(count, kept.min(count.element_product() - 1));
    let first_free = (0..3).rfind(|&axis| place[axis] > 0).unwrap_or(0);
    let mut least = UVec3::ONE;
    least[first_free] += place[first_free];
    let mut axes: Vec<usize> = (first_free..3).filter(|&axis| count[axis] > 1).collect();
    axes.sort_by_key(|&axis| count[axis]);
    let mut left = factor;
    for (done, &axis) in axes.iter().enumerate() {
        let before = f64::from(count[axis]);
        count[axis] = (before * left.powf(1.0 / (axes.len() - done) as f64)).round().max(least[axis].into()) as u32;
        left *= before / f64::from(count[axis]);
    }
    count
}

/// The overrides that scale one thing of `scene`.
fn changes(scene: &Scene, thing: &Thing, named: &NamedCopies<'_>, factor: f64) -> Vec<Override> {
    let node = thing.named.node(&scene.root);
    let set = |key: &str, value: String| Override::new(format!("{}.{key}", thing.named.name), value);
    let is_parent = |other: &Thing| parents::name(other).is_some_and(|name| path::family(name) == thing.named.name);
    let def = match (&thing.def, thing.repeat) {
        // A few rockets keep their number and their timing, and have larger bursts.
        (Def::Emitter(def, _), _) if def.count <= FEW_PARENTS && scene.things.iter().any(is_parent) => {
            return Vec::new();
        }
        (Def::Emitter(def, _), _) if def.count > 0 => def,
        (Def::Body(..) | Def::Soft(..), Some(repeat)) if !named.is_fixed(&thing.named.name) => {
            let count = scaled_grid(repeat.count, factor, named.highest(&thing.named.name));
            return vec![set("repeat.count", count.to_string())];
        }
        _ => return Vec::new(),
    };
    let count = (f64::from(def.count) * factor).round().max(1.0);
    let factor = count / f64::from(def.count);
    let mut changes = Vec::from_iter((!def.fill).then(|| set("count", count.to_string())));
    if def.fill || def.liquid.is_some() {
        // A shape that is filled stays at least two particles across.
        let widest = if def.fill { def.radius.max(0.25 * def.source.bounds().size().min_element()) } else { f32::MAX };
        changes.push(set("radius", (def.radius / libm::cbrt(factor) as f32).min(widest).to_string()));
    }
    if def.spawn_delay > 0.0 {
        let delay = (def.spawn_delay / factor).clamp(1.001e-10, 0.999e9);
        changes.push(if node.get("rate").is_some() {
            set("rate", delay.recip().to_string())
        } else {
            set("spawn_delay", delay.to_string())
        });
    }
    let is_of_few = |other: &Thing| {
        let is_few = matches!(&other.def, Def::Emitter(def, _) if def.count <= FEW_PARENTS);
        is_few && parents::name(thing).is_some_and(|name| path::family(name) == other.named.name)
    };
    if let Some(parent) = def.parent.filter(|_| scene.things.iter().any(is_of_few)) {
        changes.push(set("parent.count", (f64::from(parent.count) * factor).min(1e7).to_string()));
    }
    if def.glow > 0.0 {
        changes.push(set("glow", (f64::from(def.glow) / factor).min(1e3).to_string()));
    }
    for (index, track) in scene.tracks().enumerate() {
        let scale: fn(f64, f64) -> f64 = match track.path.rsplit_once('.') {
            Some((name, _)) if path::family(name) != thing.named.name => continue,
            Some((_, "rate")) => {
                |rate, factor| if rate > 0.0 { (rate * factor).clamp(1.001e-9, 0.999e10) } else { rate }
            }
            Some((_, "spawn_delay")) => |delay, factor| (delay / factor).min(0.999e9),
            Some((_, "glow")) => |glow, factor| (glow / factor).min(1e3),
            _ => continue,
        };
        let scaled = |value: &Value| value.as_f64().map_or(value.clone(), |number| scale(number, factor).into());
        let values = Value::List(track.values.iter().map(scaled).collect());
        changes.push(Override::new(format!("{}.{index}.values", path::ANIMATE), values));
    }
    changes
}

impl Scene {
    /// The scene with `factor` times the particles of each emitter, born over the same time, and about as many times the
    /// copies of each repeated body and soft body. A copy that something names keeps its number and its place. What glows
    /// gives the same light in all, and a liquid or a shape that is filled keeps its volume.
    pub fn scaled(&self, factor: f64) -> Result<Self> {
        check::range("scale", factor, 1e-6..=1e6)?;
        if factor == 1.0 {
            return Ok(self.clone());
        }
        match self.world.scale {
            Some(own) => self.with(&[Override::new("world.scale", (own * factor).clamp(1e-6, 1e6))]),
            None => self.with(&self.changes_to_scale(factor)),
        }
    }

    pub(super) fn changes_to_scale(&self, factor: f64) -> Vec<Override> {
        let named = NamedCopies::of(self);
        self.things.iter().flat_map(|thing| changes(self, thing, &named, factor)).collect()
    }

    /// The largest scale, up to 1, at which a frame costs about what `particles` plain particles do.
    pub fn scale_within(&self, particles: f64) -> f64 {
        // The cost of each, in plain particles.
        const GRAIN: f64 = 150.0;
        const LIQUID: f64 = 100.0;
        const MESH_OR_SMOKE: f64 = 30.0;
        const RIGID_BODY: f64 = 100.0;
        const SOFT_POINT: f64 = 40.0;
        let cost = |thing: &Thing| {
            let each = match &thing.def {
                Def::Emitter(def, _) if def.liquid.is_some() => f64::from(def.count) * LIQUID,
                Def::Emitter(def, _) if def.is_granular() => f64::from(def.count) * GRAIN,
                Def::Emitter(def, _)
                    if def.draw.is_some()
                        || def.opacity < 1.0
                        || def.trail.is_some()
                        || def.finish.texture.is_some() =>
                {
                    f64::from(def.count) * MESH_OR_SMOKE
                }
                Def::Emitter(def, _) => f64::from(def.count),
                Def::Body(..) if thing.repeat.is_some() => RIGID_BODY,
                Def::Soft(def, _) if thing.repeat.is_some() => def.shape.point_count() as f64 * SOFT_POINT,
                _ => 0.0,
            };
            each * f64::from(thing.repeat.map_or(1, |repeat| repeat.copies()))
        };
        let exact = (particles / self.things.iter().map(cost).sum::<f64>()).clamp(1e-6, 1.0);
        // One digit is enough.
        format!("{exact:.0e}").parse().unwrap_or(exact)
    }
}

#[test]
fn a_grid_keeps_its_proportions_and_its_flat_axes() {
    assert_eq!(scaled_grid(UVec3::new(10, 1, 20), 4.0, 0), UVec3::new(20, 1, 40));
    assert_eq!(scaled_grid(UVec3::new(100, 2, 1), 0.05, 0), UVec3::new(10, 1, 1));
}
