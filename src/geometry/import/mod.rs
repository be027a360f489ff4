//! Reads mesh files, choosing the format by the extension.

mod gltf;
mod mtl;
mod obj;
mod ply;
mod stl;
mod words;

use std::path::Path;

use glam::Vec3;
use smallvec::SmallVec;

use super::paint::{Corner, Paint, PaintedFace};
use super::source::scatter;
use super::{Clip, ClipChoice, Repairs, TriMesh};
use crate::appearance::Texture;
use crate::base::{Color, text};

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
    /// It has a face for each triangle, or none if it says nothing.
    paint: Paint,
}

impl Soup {
    fn add_polygon(&mut self, polygon: &[u32]) -> Result<(), String> {
        if let Some(stray) = polygon.iter().find(|&&index| index as usize >= self.vertices.len()) {
            return Err(format!("a face names vertex {stray}, but there are {}", self.vertices.len()));
        }
        triangulate(&self.vertices, polygon, &mut self.triangles);
        Ok(())
    }

    /// Adds a polygon, and its paint: that of each corner, and its material.
    fn add_painted(&mut self, polygon: &[u32], corners: &[Corner], material: u32) -> Result<(), String> {
        let first = self.triangles.len();
        self.add_polygon(polygon)?;
        let mut by_vertex =
            SmallVec::<[(u32, Corner); 8]>::from_iter(polygon.iter().copied().zip(corners.iter().copied()));
        by_vertex.sort_by_key(|(vertex, _)| *vertex);
        let corner = |vertex: u32| by_vertex[by_vertex.partition_point(|(own, _)| *own < vertex)].1;
        let faces = self.triangles[first..].iter().map(|face| PaintedFace { corners: face.map(corner), material });
        self.paint.faces.extend(faces);
        Ok(())
    }

    fn into_mesh(mut self) -> Result<(TriMesh, Repairs), String> {
        if self.triangles.is_empty() && !self.vertices.is_empty() && self.if_cut_short.is_none() {
            return Err(format!(
                "has {} vertices but no faces: make a surface of the points first",
                self.vertices.len()
            ));
        }
        let painted = self.triangles[..self.paint.faces.len()].to_vec();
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
        self.paint.apply(&mesh.welded(&painted), &mut mesh);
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

    /// Each one's part of `corners`.
    fn ranges(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.ends.iter().scan(0, |start, &end| Some(std::mem::replace(start, end)..end))
    }

    /// Adds them all. If the file has any paint, `corner` gives that for a polygon's number and a place in `corners`, and `material`
    /// that of a polygon.
    fn add_to(
        &self,
        soup: &mut Soup,
        corner: impl Fn(usize, usize) -> Corner,
        material: impl Fn(usize) -> u32,
    ) -> Result<(), String> {
        let mut corners = Vec::new();
        let is_bare = soup.paint.is_empty();
        self.ranges().enumerate().try_for_each(|(polygon, range)| {
            if is_bare {
                return soup.add_polygon(&self.corners[range]);
            }
            corners.clear();
            corners.extend(range.clone().map(|place| corner(polygon, place)));
            soup.add_painted(&self.corners[range], &corners, material(polygon))
        })
    }
}

/// The bytes of a file that a model names. A path from another machine is taken for the file of that name in `folder`.
fn read_named(name: &str, folder: &Path) -> Result<Vec<u8>, String> {
    let name = name.replace('\\', "/");
    let path = Some(folder.join(&name)).filter(|path| path.is_file());
    let path = path.unwrap_or_else(|| folder.join(name.rsplit('/').next().unwrap_or_default()));
    text::read_file(&path).map_err(|error| format!("cannot be read: {error}"))
}

/// The texture in the file that a model names, or a warning.
fn named_texture(name: &str, folder: &Path) -> Result<Texture, String> {
    Texture::of_model(name, read_named(name, folder))
}

/// Levels of red, green and blue that a file gives from 0 to 1, or if any is above that, from 0 to 255.
fn colors_of(levels: &[Vec3]) -> Vec<Color> {
    let full = if levels.iter().any(|own| own.max_element() > 1.01) { 255.0 } else { 1.0 };
    levels.iter().map(|&own| Color::from_levels(own / full)).collect()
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
