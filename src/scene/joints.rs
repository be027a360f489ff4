//! Reads `[[spring]]` and `[[joint]]`.

use glam::Vec3;

use super::node::{Node, Read};
use super::roster::Roster;
use super::table::Table;
use super::values::{FromNode, choice};
use crate::base::Result;
use crate::rigid::{JointDef, JointKind, Motor};
use crate::world::World;

/// A joint whose bodies are names. A spring's ends are from each body's origin, in its axes.
#[derive(Clone)]
pub struct Joint {
    a: String,
    b: Option<String>,
    pub def: JointDef,
}

impl Joint {
    fn read(table: &mut Table<'_>, kind: JointKind) -> Read<Self> {
        let def = JointDef {
            name: table.or("name", String::new())?,
            kind,
            collides: table.get("collides")?,
            ..JointDef::default()
        };
        Ok(Self { a: table.need("a")?, b: table.get("b")?, def })
    }

    pub fn resolve(mut self, world: &World, roster: &Roster) -> Result<JointDef> {
        let (a, b) = (roster.find("a", &self.a)?, self.b.map(|name| roster.find("b", &name)).transpose()?);
        if let JointKind::Spring { ends, .. } = &mut self.def.kind {
            for (end, id) in ends.iter_mut().zip([a].into_iter().chain(b)) {
                *end = world.body(id).map(|body| body.position + body.orientation * *end)?;
            }
        }
        Ok(JointDef { a, b, ..self.def })
    }
}

pub fn spring(table: &mut Table<'_>) -> Read<Joint> {
    table.either("b", "anchor").and(table.either("anchor", "b_point"))?;
    let far_end = if table.has("b") { table.or("b_point", Vec3::ZERO)? } else { table.need("anchor")? };
    let kind = JointKind::Spring {
        ends: [table.or("a_point", Vec3::ZERO)?, far_end],
        stiffness: table.need("stiffness")?,
        damping: table.or("damping", 0.0)?,
        length: table.get("length")?,
    };
    Joint::read(table, kind)
}

impl FromNode for Motor {
    fn read(node: &Node) -> Read<Self> {
        Table::read(node, |table| Ok(Self { speed: table.need("speed")?, torque: table.need("torque")? }))
    }
}

type Reader = fn(&mut Table<'_>) -> Read<JointKind>;

const KINDS: &[(&str, Reader)] = &[
    ("ball", |table| Ok(JointKind::Ball { anchor: table.need("anchor")? })),
    ("hinge", |table| {
        let limits = table.get::<[f32; 2]>("limits")?.map(|limits| limits.map(f32::to_radians));
        Ok(JointKind::Hinge {
            anchor: table.need("anchor")?,
            axis: table.need("axis")?,
            limits,
            motor: table.get("motor")?,
        })
    }),
];

pub fn joint(kind: &Node, table: &mut Table<'_>) -> Read<Joint> {
    let kind = choice(kind, KINDS).map_err(|fault| fault.under("kind"))?(table)?;
    Joint::read(table, kind)
}
