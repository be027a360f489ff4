//! Reads `[world]`.

use super::node::{Node, Read};
use super::table::Table;
use super::values::{FromNode, choice, each};
use crate::base::check;
use crate::forces::Effects;
use crate::soft::Substeps;
use crate::world::WorldDef;

type Switch = fn(&mut Effects) -> &mut bool;

const EFFECTS: &[(&str, Switch)] = &[
    ("gravity", |effects| &mut effects.gravity),
    ("drag", |effects| &mut effects.drag),
    ("buoyancy", |effects| &mut effects.buoyancy),
    ("friction", |effects| &mut effects.friction),
];

impl FromNode for Substeps {
    fn read(node: &Node) -> Read<Self> {
        if node.text().is_some() { choice(node, &[("auto", Self::Auto)]) } else { u32::read(node).map(Self::Fixed) }
    }
}

/// The settings, and the duration.
pub fn world(node: &Node) -> Read<(WorldDef, Option<f64>)> {
    let base = WorldDef::default();
    let (def, duration) = Table::read(node, |table| {
        let mut effects = base.effects;
        let disabled = table.get_with("disable", |list| each(list, |word| choice(word, EFFECTS)))?;
        disabled.into_iter().flatten().for_each(|switch| *switch(&mut effects) = false);
        let def = WorldDef {
            gravity: table.or("gravity", base.gravity)?,
            step_rate: table.or("step_rate", base.step_rate)?,
            substeps: table.or("substeps", base.substeps)?,
            air_density: table.or("air_density", base.air_density)?,
            seed: table.or("seed", base.seed)?,
            effects,
        };
        Ok((def, table.get("duration")?))
    })?;
    let timed = check::some("duration", duration, |key, seconds| check::range(key, seconds, 0.0..=1e9));
    def.validate().and(timed).map_err(|invalid| node.blame(invalid))?;
    Ok((def, duration))
}
