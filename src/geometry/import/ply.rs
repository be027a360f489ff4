//! Stanford PLY, as text or binary.

use std::path::Path;

use glam::Vec3;
use ply_rs_bw::parser::Parser;
use ply_rs_bw::ply::{Property, PropertyAccess, PropertyAccessResult};

use super::Soup;

/// What is wanted of a vertex or of a face.
struct Element {
    position: Vec3,
    corners: Option<Vec<u32>>,
}

impl PropertyAccess for Element {
    fn new() -> Self {
        Self { position: Vec3::NAN, corners: None }
    }

    fn set_property(&mut self, name: &str, property: Property) -> PropertyAccessResult {
        match (name, ["x", "y", "z"].iter().position(|&axis| axis == name)) {
            (_, Some(axis)) => self.position[axis] = property.to_f32_lossy().unwrap_or(f32::NAN),
            ("vertex_indices" | "vertex_index", _) => self.corners = property.to_u32_list(),
            _ => return PropertyAccessResult::Ignored,
        }
        PropertyAccessResult::Set
    }
}

pub fn read(bytes: &[u8], _: &Path) -> Result<Soup, String> {
    let mut bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let ply = Parser::<Element>::new().read_ply(&mut bytes).map_err(|error| format!("{:.300}", error.to_string()))?;
    let elements = |name: &str| ply.payload.get(name).into_iter().flatten();
    let mut soup = Soup { vertices: elements("vertex").map(|vertex| vertex.position).collect(), ..Soup::default() };
    for (number, face) in (1..).zip(elements("face")) {
        soup.add_polygon(face.corners.as_ref().ok_or_else(|| format!("face {number} has no list of vertex indices"))?)?;
    }
    Ok(soup)
}
