//! Reads mesh files, choosing the format by the extension.

mod gltf;
mod obj;
mod ply;
mod stl;
mod words;

use std::path::Path;

use glam::Vec3;

use super::source::scatter;
use super::{Clip, ClipChoice, Repairs, TriMesh};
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
    /// Each vertex's index in the layout order (see `source`), if that is not the file's order.
    layout_ranks: Option<Vec<u32>>,
    /// Each vertex before skinning and morphing, if there was any.
    unposed: Option<Vec<Vec3>>,
    /// The error to give if the surface turns out to be open. It is set if the file ended between two faces, sooner
    /// than it said that it would. If the surface is closed, only the count was wrong.
    if_cut_short: Option<String>,
}

impl Soup {
    fn add_polygon(&mut self, polygon: &[u32]) -> Result<(), String> {
        if let Some(stray) = polygon.iter().find(|&&index| index as usize >= self.vertices.len()) {
            return Err(format!("a face names vertex {stray}, but there are {}", self.vertices.len()));
        }
        triangulate(&self.vertices, polygon, &mut self.triangles);
        Ok(())
    }

    fn into_mesh(mut self) -> Result<(TriMesh, Repairs), String> {
        if self.triangles.is_empty() && !self.vertices.is_empty() && self.if_cut_short.is_none() {
            return Err(format!(
                "has {} vertices but no faces: make a surface of the points first",
                self.vertices.len()
            ));
        }
        if let Some(ranks) = &self.layout_ranks {
            self.vertices = scatter(&self.vertices, ranks);
            self.triangles.as_flattened_mut().iter_mut().for_each(|vertex| *vertex = ranks[*vertex as usize]);
        }
        let repaired = TriMesh::repaired(&self.vertices, &self.triangles);
        let is_closed = || repaired.as_ref().is_ok_and(|(mesh, _)| mesh.open_edges() == 0);
        if let Some(problem) = self.if_cut_short.filter(|_| !is_closed()) {
            return Err(problem);
        }
        let (mut mesh, repairs) = repaired.map_err(|fault| fault.to_string())?;
        if let Some(ranks) = &self.layout_ranks {
            mesh = mesh.in_source_order(ranks);
        }
        if let Some(unposed) = &self.unposed {
            mesh.set_unposed(unposed);
        }
        Ok((mesh, repairs))
    }
}

/// Lists of vertices, held until the vertices have all been read.
#[derive(Default)]
struct Polygons {
    corners: Vec<u32>,
    /// Where each ends in `corners`.
    ends: Vec<usize>,
}

impl Polygons {
    fn push(&mut self, corners: &[u32]) {
        self.corners.extend(corners);
        self.ends.push(self.corners.len());
    }

    fn iter(&self) -> impl Iterator<Item = &[u32]> {
        self.ends.iter().scan(0, |start, &end| Some(&self.corners[std::mem::replace(start, end)..end]))
    }
}

/// The triangles of a strip, all wound as its first is.
fn strip_triangles(strip: &[u32]) -> impl Iterator<Item = [u32; 3]> {
    strip.array_windows().enumerate().map(|(number, &[a, b, c])| if number % 2 == 0 { [a, b, c] } else { [a, c, b] })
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
    reader(&bytes, path.parent().unwrap_or(Path::new("")))?.into_mesh()
}

/// One of the animations in the file, or what is wrong with it.
pub fn read_clip(path: &Path, choice: &ClipChoice) -> Result<Clip, String> {
    if !["gltf", "glb"].iter().any(|known| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(known))) {
        return Err("only a .gltf or .glb file has clips".to_owned());
    }
    let bytes = text::read_file(path).map_err(|error| format!("cannot be read: {error}"))?;
    gltf::read_clip(&bytes, path.parent().unwrap_or(Path::new("")), choice)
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
