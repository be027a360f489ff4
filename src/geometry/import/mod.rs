//! Reads mesh files, by the ends of their names.

mod gltf;
mod obj;
mod ply;
mod stl;

use std::path::Path;

use glam::Vec3;

use super::{Repairs, TriMesh};
use crate::base::text;

/// Reads a file's bytes. Any other file that it names is in the folder.
type Reader = fn(&[u8], &Path) -> Result<Soup, String>;

const FORMATS: [(&str, Reader); 5] =
    [("obj", obj::read), ("stl", stl::read), ("ply", ply::read), ("gltf", gltf::read), ("glb", gltf::read)];

/// Triangles as a file has them.
#[derive(Default)]
pub struct Soup {
    vertices: Vec<Vec3>,
    triangles: Vec<[u32; 3]>,
}

impl Soup {
    fn add_polygon(&mut self, polygon: &[u32]) -> Result<(), String> {
        if let Some(stray) = polygon.iter().find(|&&index| index as usize >= self.vertices.len()) {
            return Err(format!("a face names vertex {stray}, but there are {}", self.vertices.len()));
        }
        triangulate(&self.vertices, polygon, &mut self.triangles);
        Ok(())
    }
}

fn reader(path: &Path) -> Option<Reader> {
    let extension = path.extension()?;
    FORMATS.into_iter().find(|(known, _)| extension.eq_ignore_ascii_case(known)).map(|(_, reader)| reader)
}

pub fn knows(path: &Path) -> bool {
    reader(path).is_some()
}

/// The mesh in the file, or what is wrong with it.
pub fn read(path: &Path) -> Result<(TriMesh, Repairs), String> {
    let reader = reader(path).ok_or("only .obj, .stl, .ply, .gltf and .glb meshes can be read")?;
    let bytes = text::read_file(path).map_err(|error| format!("cannot be read: {error}"))?;
    let Soup { vertices, triangles } = reader(&bytes, path.parent().unwrap_or(Path::new("")))?;
    TriMesh::repaired(&vertices, &triangles).map_err(|fault| fault.to_string())
}

/// Cuts a polygon, concave or not, into triangles wound as it is.
fn triangulate(vertices: &[Vec3], polygon: &[u32], triangles: &mut Vec<[u32; 3]>) {
    let [first, _, _, ..] = *polygon else { return };
    let corners: Vec<_> =
        polygon.iter().map(|&i| (vertices[i as usize] - vertices[first as usize]).as_dvec3()).collect();
    let fan: Vec<_> = corners[1..].windows(2).map(|pair| pair[0].cross(pair[1])).collect();
    let normal = fan.iter().sum::<glam::DVec3>().normalize_or_zero();
    if fan.iter().any(|area| area.dot(normal) < 0.0) {
        let (u, v) = normal.any_orthonormal_pair();
        let flat: Vec<f64> = corners.iter().flat_map(|corner| [corner.dot(u), corner.dot(v)]).collect();
        // A twisted polygon crosses itself when flattened, and ears then cover only part of it.
        if let Some(ears) = earcutr::earcut(&flat, &[], 2).ok().filter(|ears| ears.len() == 3 * fan.len()) {
            triangles.extend(ears.as_chunks().0.iter().map(|&[a, b, c]| {
                let agrees = (corners[b] - corners[a]).cross(corners[c] - corners[a]).dot(normal) >= 0.0;
                if agrees { [a, b, c] } else { [a, c, b] }.map(|corner| polygon[corner])
            }));
            return;
        }
    }
    triangles.extend(polygon[1..].windows(2).map(|pair| [first, pair[0], pair[1]]));
}
