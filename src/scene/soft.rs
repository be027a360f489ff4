//! Reads `[[soft]]`: its declared settings, and then its shape and what depends on that.

use super::body_names::read_name;
use super::shapes::Shapes;
use crate::base::Invalid;
use crate::base::check::Checked;
use crate::base::setting::{Parsed, Value};
use crate::geometry::{Shape, TriMesh};
use crate::soft::{Part, SOFT, SoftDef};

/// Also gives the name of each pin's body.
pub fn read(table: &Value, shapes: &mut Shapes) -> Parsed<(SoftDef, Vec<Option<String>>)> {
    let mut def = SOFT.read(table)?;
    def.shape = table.read_required("shape", |shape| shapes.read(shape))?;
    def.finish.texture = shapes.read_texture(table)?;
    if let Shape::Mesh(mesh) = &def.shape {
        renumber(mesh, "pins", def.pins.iter_mut().map(|pin| &mut pin.part))?;
        renumber(mesh, "loads", def.loads.iter_mut().map(|load| &mut load.part))?;
    }
    let pin_bodies = table.read_key("pins", |pins| pins.read_items(|pin| read_name(pin, "body")))?;
    Ok((def, pin_bodies.unwrap_or_default()))
}

/// A scene counts a mesh's vertices as its file or its list has them, and a definition counts those of the welded mesh.
fn renumber<'a>(mesh: &TriMesh, key: &str, parts: impl Iterator<Item = &'a mut Part>) -> Checked {
    for (part_index, part) in parts.enumerate() {
        let Part::Points(points) = part else { continue };
        for (index, point) in points.iter_mut().enumerate() {
            let missing = || Invalid::new(format!("{key}.{part_index}.points.{index}"), why_missing(mesh, *point));
            *point = mesh.vertex_from_source(*point).ok_or_else(missing)?;
        }
    }
    Ok(())
}

fn why_missing(mesh: &TriMesh, vertex: u32) -> String {
    let count = mesh.source_vertex_count();
    if vertex as usize >= count {
        format!("there is no point {vertex}: the mesh's vertices run from 0 to {}", count - 1)
    } else {
        format!("no face uses vertex {vertex} of the mesh, counted from 0, so the body has no such point")
    }
}
