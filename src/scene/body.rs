//! Reads `[[body]]`.

use super::common::Common;
use super::node::Read;
use super::shapes::Shapes;
use super::table::Table;
use super::values::choice;
use crate::rigid::{BodyDef, Motion};

const MOTIONS: &[(&str, Motion)] = &[("kinematic", Motion::Kinematic), ("static", Motion::Static)];

pub fn read(table: &mut Table<'_>, shapes: &mut Shapes) -> Read<BodyDef> {
    let Common { position, rotation, velocity, color, material } = Common::read(table)?;
    let base = BodyDef::default();
    Ok(BodyDef {
        name: base.name,
        position,
        rotation,
        velocity,
        color,
        material,
        shape: table.need_with("shape", |node| shapes.read(node))?,
        draw: table.get_with("draw", |node| shapes.read(node))?,
        motion: table.get_with("motion", |node| choice(node, MOTIONS))?,
        spin: table.or("spin", base.spin)?,
    })
}
