//! Reads `[world]`.

use super::node::{Node, Read};
use super::roster::Spot;
use super::table::Table;
use super::values::{FromNode, choice, each};
use crate::base::check;
use crate::forces::Effects;
use crate::rigid::BroadPhase;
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

fn broad_phase(table: &mut Table<'_>) -> Read<BroadPhase> {
    let depth = table.get("octree_depth")?;
    let methods = [("octree", BroadPhase::Octree { depth }), ("all-pairs", BroadPhase::AllPairs)];
    Ok(table.get_with("broad_phase", |node| choice(node, &methods))?.unwrap_or(methods[0].1))
}

#[derive(Clone)]
pub struct Region {
    pub center: Spot,
    pub radius: f32,
}

impl FromNode for Region {
    fn read(node: &Node) -> Read<Self> {
        Table::read(node, |table| Ok(Self { center: table.need("center")?, radius: table.need("radius")? }))
    }
}

#[derive(Clone, Default)]
pub struct Settings {
    pub def: WorldDef,
    pub duration: Option<f64>,
    pub region: Option<Region>,
}

pub fn world(node: &Node) -> Read<Settings> {
    let base = WorldDef::default();
    let settings = Table::read(node, |table| {
        let mut effects = base.effects;
        let disabled = table.get_with("disable", |list| each(list, |word| choice(word, EFFECTS)))?;
        disabled.into_iter().flatten().for_each(|switch| *switch(&mut effects) = false);
        let def = WorldDef {
            gravity: table.or("gravity", base.gravity)?,
            step_rate: table.or("step_rate", base.step_rate)?,
            substeps: table.or("substeps", base.substeps)?,
            contact_room: table.or("contact_room", base.contact_room)?,
            air_density: table.or("air_density", base.air_density)?,
            seed: table.or("seed", base.seed)?,
            effects,
            rigid_substeps: table.or("rigid_substeps", base.rigid_substeps)?,
            sleep: table.or("sleep", base.sleep)?,
            broad_phase: broad_phase(table)?,
            ..Default::default()
        };
        Ok(Settings { def, duration: table.get("duration")?, region: table.get("active_region")? })
    })?;
    let timed = check::some("duration", settings.duration, |key, seconds| check::range(key, seconds, 0.0..=1e9));
    settings.def.validate().and(timed).map_err(|invalid| node.blame(invalid))?;
    Ok(settings)
}
