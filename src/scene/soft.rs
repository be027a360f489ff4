//! Reads `[[soft]]`.

use super::common::Common;
use super::forces::own_forces;
use super::node::{Node, Read};
use super::shapes::Shapes;
use super::table::Table;
use super::values::{FromNode, choice, each};
use crate::geometry::Aabb;
use crate::soft::{Gas, Matching, Pin, SoftDef, Support};

type Reader = fn(&mut Table<'_>) -> Read<Option<Support>>;

const METHODS: &[(&str, Reader)] = &[
    ("none", |_| Ok(None)),
    ("pressure-gas", |table| {
        let volume_ratio = table.or("volume_ratio", Gas::default().volume_ratio)?;
        Ok(Some(Support::PressureGas(Gas { bulk_modulus: table.get("bulk_modulus")?, volume_ratio })))
    }),
    ("shape-rotating", |table| Ok(Some(Support::ShapeRotating(Matching { frequency: table.get("frequency")? })))),
    ("springs-all-pairs", reserved),
    ("springs-farthest", reserved),
    ("springs-selective", reserved),
    ("shape-fixed", reserved),
    ("shape-clusters", reserved),
    ("pressure-constant", reserved),
    ("pressure-box", reserved),
    ("pressure-axes", reserved),
    ("tetrahedra", reserved),
];

/// The scene format has a name for this method, and the engine has no kernel.
fn reserved(table: &mut Table<'_>) -> Read<Option<Support>> {
    Err(table.node.fault("this version does not have that method; it has `pressure-gas` and `shape-rotating`"))
}

fn support(node: &Node) -> Read<Option<Support>> {
    Table::read_tagged(node, "method", |method, table| choice(method, METHODS)?(table))
}

impl FromNode for Pin {
    fn read(node: &Node) -> Read<Self> {
        Table::read(node, |table| {
            table.either("points", "min").and(table.either("points", "max"))?;
            if table.has("min") || table.has("max") {
                return Ok(Self::Region(Aabb { min: table.need("min")?, max: table.need("max")? }));
            }
            table.need("points").map(Self::Points)
        })
    }
}

pub fn read(table: &mut Table<'_>, shapes: &mut Shapes) -> Read<SoftDef> {
    let Common { position, rotation, velocity, color, material } = Common::read(table)?;
    let base = SoftDef::default();
    Ok(SoftDef {
        name: base.name,
        position,
        rotation,
        velocity,
        color,
        material,
        shape: table.need_with("shape", |node| shapes.read(node))?,
        spin: table.or("spin", base.spin)?,
        stretch: table.or("stretch", base.stretch)?,
        mass: table.get("mass")?,
        stiffness: table.get("stiffness")?,
        damping: table.or("damping", base.damping)?,
        thickness: table.get("thickness")?,
        support: table.get_with("support", |list| each(list, support))?.into_iter().flatten().flatten().collect(),
        pins: table.or("pins", base.pins)?,
        forces: own_forces(table)?,
    })
}
