//! Reads force generators.

use glam::Vec3;

use super::node::{Node, Read};
use super::table::Table;
use super::values::{choice, each};
use crate::forces::{ForceDef, ForceKind};

type Reader = fn(&mut Table<'_>) -> Read<ForceKind>;

const KINDS: &[(&str, Reader)] = &[
    ("burst", |table| Ok(ForceKind::Burst { speed: table.need("speed")?, time: table.get("time")? })),
    ("vortex", |table| {
        Ok(ForceKind::Vortex {
            strength: table.or("strength", 0.0)?,
            pull: table.or("pull", 0.0)?,
            lift: table.or("lift", 0.0)?,
            axis: table.or("axis", Vec3::Y)?,
        })
    }),
    ("wind", |table| {
        Ok(ForceKind::Wind {
            velocity: table.or("velocity", Vec3::ZERO)?,
            turbulence: table.or("turbulence", 0.0)?,
            scale: table.or("scale", ForceKind::DEFAULT_GUST_SCALE)?,
        })
    }),
    ("attractor", |table| Ok(ForceKind::Attractor { strength: table.need("strength")? })),
    ("wgsl", |table| Ok(ForceDef::wgsl(&table.need::<String>("code")?).kind)),
];

pub fn force(node: &Node) -> Read<ForceDef> {
    Table::read_tagged(node, "kind", |kind, table| {
        Ok(ForceDef {
            kind: choice(kind, KINDS).map_err(|fault| fault.under("kind"))?(table)?,
            name: table.or("name", String::new())?,
            enabled: table.or("enabled", true)?,
            position: table.get("position")?,
            range: table.get::<f32>("range")?.filter(|&range| range != f32::INFINITY),
            ..Default::default()
        })
    })
}

/// The `forces` of an emitter or a soft body.
pub fn own_forces(table: &mut Table<'_>) -> Read<Vec<ForceDef>> {
    let mut names = rustc_hash::FxHashSet::default();
    let distinct = |node: &Node| match force(node)? {
        def if def.name.is_empty() || names.insert(def.name.clone()) => Ok(def),
        def => Err(node.fault(format!("`{}` is the name of an earlier force in this list", def.name)).under("name")),
    };
    Ok(table.get_with("forces", |list| each(list, distinct))?.unwrap_or_default())
}
