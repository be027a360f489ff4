//! Triangle meshes, and what can be measured on them.

use std::f32::consts::TAU;
use std::path::Path;

use glam::{DVec3, UVec2, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use super::edges::{Edges, imbalance};
use super::sets::DisjointSets;
use super::source::Source;
use super::{Aabb, Recipe, Repairs, Shape, import, repair, tessellate};
use crate::base::check;
use crate::base::{Error, Invalid, Result};
use crate::lanes::random::{first_uniform, mix_one};

/// A welded triangle mesh whose closed pieces face outward.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "SavedMesh")]
pub struct TriMesh {
    pub(crate) vertices: Vec<Vec3>,
    pub(crate) triangles: Vec<[u32; 3]>,
    pub(super) source: Source,
}

/// One that has been read, and not yet checked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedMesh {
    vertices: Vec<Vec3>,
    triangles: Vec<[u32; 3]>,
    source: Source,
}

impl TryFrom<SavedMesh> for TriMesh {
    type Error = &'static str;

    fn try_from(SavedMesh { vertices, triangles, source }: SavedMesh) -> Result<Self, Self::Error> {
        let is_sound = !triangles.is_empty()
            && triangles.as_flattened().iter().all(|&index| (index as usize) < vertices.len())
            && source.fits(vertices.len(), triangles.len());
        is_sound.then_some(Self { vertices, triangles, source }).ok_or("a mesh names a vertex or a face that it lacks")
    }
}

/// Meshes are equal if their vertices and faces are, whatever they were made from.
impl PartialEq for TriMesh {
    fn eq(&self, other: &Self) -> bool {
        self.vertices == other.vertices && self.triangles == other.triangles
    }
}

impl TriMesh {
    /// Welds vertices within 10⁻⁶ of the diagonal, drops degenerate and repeated faces and unused vertices,
    /// and repairs the winding. Solids that touch keep their faces. The vertices that are left keep their order, and
    /// [`vertex_from_source`](Self::vertex_from_source) finds each.
    pub fn new(vertices: &[Vec3], triangles: &[[u32; 3]]) -> Result<Self, Invalid> {
        Self::repaired(vertices, triangles).map(|(mesh, _)| mesh)
    }

    /// Takes them as they are.
    pub(crate) fn from_parts(vertices: Vec<Vec3>, triangles: Vec<[u32; 3]>) -> Self {
        Self { vertices, triangles, source: Source::default() }
    }

    /// Tidies a surface that the engine has made.
    pub(super) fn generated(vertices: &[Vec3], triangles: &[[u32; 3]]) -> Result<Self, Invalid> {
        Self::new(vertices, triangles).map(Self::forget_source_vertices)
    }

    pub(super) fn repaired(vertices: &[Vec3], triangles: &[[u32; 3]]) -> Result<(Self, Repairs), Invalid> {
        if let Some(index) = triangles.as_flattened().iter().find(|&&index| index as usize >= vertices.len()) {
            return Err(Invalid::new("triangles", format!("there is no vertex {index} among {}", vertices.len())));
        }
        // A scanner marks a point that it missed with NaN, so only the vertices that faces use are checked.
        triangles.as_flattened().iter().try_for_each(|&index| check::vector("vertices", vertices[index as usize]))?;
        let (mesh, repairs) = repair::repair(vertices, triangles);
        check::that(!mesh.triangles.is_empty(), "triangles", "there is no face with any area")?;
        Ok((mesh, repairs))
    }

    /// Reads an OBJ, STL, PLY, glTF or GLB file as one mesh, and tidies it as [`TriMesh::new`] does.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with_repairs(path).map(|(mesh, _)| mesh)
    }

    /// The same, and says what it tidied.
    pub fn load_with_repairs(path: impl AsRef<Path>) -> Result<(Self, Repairs)> {
        let path = path.as_ref();
        import::read(path).map_err(|problem| Error::Mesh { path: path.to_owned(), problem })
    }

    /// Rolling hills in the x-z plane: a grid of `resolution` points over `size`, rising and falling by up to `height`
    /// from y = 0, with about `wavelength` between the tops. The origin is at height 0. `seed` chooses the hills.
    pub fn terrain(size: Vec2, resolution: UVec2, height: f32, wavelength: f32, seed: u32) -> Result<Self, Invalid> {
        const WAVES: u32 = 7;
        Shape::Sheet { size, resolution }.validate()?;
        Recipe::Terrain { size, resolution, height, wavelength: Some(wavelength), seed }.validate()?;
        let wave = |number: u32| {
            // Each is shorter and lower than the last, and turned from it by the golden angle.
            let (sin, cos) = libm::sincosf(2.4 * number as f32 + TAU * first_uniform(mix_one(seed), WAVES));
            let shortness = 1.0 + 0.06 * (number * number) as f32;
            (
                Vec2::new(cos, sin) * (TAU * shortness / wavelength),
                TAU * first_uniform(mix_one(seed), number),
                shortness.powi(-2),
            )
        };
        let waves: Vec<_> = (0..WAVES).map(wave).collect();
        let rise = |at: Vec2| {
            waves.iter().map(|(k, phase, size)| (libm::sinf(k.dot(at) + phase) - libm::sinf(*phase)) * size).sum()
        };
        let mut mesh = tessellate::sheet(size, resolution);
        mesh.vertices.iter_mut().for_each(|vertex| vertex.y = rise(Vec2::new(vertex.x, vertex.z)));
        let highest = mesh.vertices.iter().map(|vertex| vertex.y.abs()).fold(1e-6, f32::max);
        Ok(mesh.scaled(Vec3::new(1.0, height / highest, 1.0)))
    }

    /// A height field: a grid of `resolution` points over `size` in the x-z plane, centred on the origin. Point i + j·nx, the i-th along
    /// +x and the j-th along +z, is at that one of `heights` (m).
    pub fn height_field(size: Vec2, resolution: UVec2, heights: &[f32]) -> Result<Self, Invalid> {
        Shape::Sheet { size, resolution }.validate()?;
        let mut mesh = tessellate::sheet(size, resolution);
        let count = mesh.vertices.len();
        check::that(heights.len() == count, "heights", format_args!("must be {count}, not {}", heights.len()))?;
        mesh.vertices.iter_mut().zip(heights).for_each(|(vertex, &height)| vertex.y = height);
        mesh.vertices.iter().try_for_each(|&vertex| check::vector("heights", vertex)).map(|()| mesh)
    }

    /// Whether the file's name is that of a format that [`TriMesh::load`] reads.
    pub fn can_load(path: impl AsRef<Path>) -> bool {
        import::knows(path.as_ref())
    }

    /// A copy scaled along each axis. A mirrored copy still faces outward.
    pub fn scaled(&self, scale: Vec3) -> Self {
        let mirrored = scale.is_negative_bitmask().count_ones() % 2 == 1;
        Self {
            vertices: self.vertices.iter().map(|&vertex| vertex * scale).collect(),
            triangles: self.triangles.iter().map(|&[a, b, c]| if mirrored { [a, c, b] } else { [a, b, c] }).collect(),
            source: self.source.scaled(scale),
        }
    }

    /// The vertices (m).
    pub fn vertices(&self) -> &[Vec3] {
        &self.vertices
    }

    /// The corners of each face, anticlockwise from outside.
    pub fn triangles(&self) -> &[[u32; 3]] {
        &self.triangles
    }

    /// The box around it.
    pub fn bounds(&self) -> Aabb {
        Aabb::of(self.vertices.iter().copied())
    }

    /// The area of its faces (m²).
    pub fn area(&self) -> f64 {
        self.faces().map(|[a, b, c]| (b - a).as_dvec3().cross((c - a).as_dvec3()).length() / 2.0).sum()
    }

    /// The volume that it encloses (m³), which means something only if it is closed.
    pub fn volume(&self) -> f64 {
        let about = self.vertices.first().copied().unwrap_or_default().as_dvec3();
        enclosed_volume(self.faces().map(|face| face.map(|corner| corner.as_dvec3() - about)))
    }

    /// The number of edges with no face on their other side. A closed mesh has none.
    pub fn open_edges(&self) -> usize {
        Edges::new(&self.triangles).iter().filter(|edge| imbalance(edge, |_| false) != 0).count()
    }

    /// Whether a closed mesh encloses more than rounding could account for. A sheet with two sides does not.
    pub(crate) fn has_volume(&self) -> bool {
        self.volume() > 1e-6 * self.area() * f64::from(self.bounds().size().length())
    }

    /// The number of its parts that share no vertex.
    pub fn pieces(&self) -> usize {
        let mut pieces = DisjointSets::new(self.vertices.len());
        for &[a, b, c] in &self.triangles {
            pieces.join(a, b);
            pieces.join(a, c);
        }
        pieces.groups().len()
    }

    /// The same vertices, without the internal walls: the pairs of coincident faces between solids that touch. Their
    /// edges reach the surface, where they would catch what slides over it.
    pub(crate) fn without_walls(&self) -> Self {
        let keyed = repair::by_corners(&self.triangles);
        let mut is_wall = vec![false; self.triangles.len()];
        for sides in keyed.chunk_by(|a, b| a.0 == b.0).filter(|alike| alike.len() == 2) {
            sides.iter().for_each(|&(_, face)| is_wall[face as usize] = true);
        }
        let outer = self.triangles.iter().zip(is_wall).filter(|(_, is_wall)| !is_wall);
        Self::from_parts(self.vertices.clone(), outer.map(|(face, _)| *face).collect())
    }

    pub(crate) fn corners(&self, triangle: usize) -> [Vec3; 3] {
        self.triangles[triangle].map(|index| self.vertices[index as usize])
    }

    pub(crate) fn faces(&self) -> impl Iterator<Item = [Vec3; 3]> {
        (0..self.triangles.len()).map(|triangle| self.corners(triangle))
    }

    /// The unit normal at each vertex, with its faces weighted by area.
    pub(crate) fn vertex_normals(&self) -> Vec<Vec3> {
        let mut sums = vec![DVec3::ZERO; self.vertices.len()];
        for (triangle, [a, b, c]) in self.triangles.iter().zip(self.faces()) {
            triangle.iter().for_each(|&corner| sums[corner as usize] += (b - a).as_dvec3().cross((c - a).as_dvec3()));
        }
        sums.iter().map(|sum| sum.normalize_or_zero().as_vec3()).collect()
    }

    /// Each edge once, lower vertex first.
    pub(crate) fn edges(&self) -> Vec<[u32; 2]> {
        Edges::new(&self.triangles).iter().map(|edge| edge[0].ends).collect()
    }
}

/// The signed volume inside `faces`, as a sum of tetrahedra about the origin.
pub(crate) fn enclosed_volume(faces: impl Iterator<Item = [DVec3; 3]>) -> f64 {
    faces.map(|[a, b, c]| a.dot(b.cross(c))).sum::<f64>() / 6.0
}
