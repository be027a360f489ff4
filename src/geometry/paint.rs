//! What a model's file says of its surface, corner by corner: texture coordinates, colours and base-colour textures.
//!
//! Welding joins vertices and not corners, so seams survive it. A face's corners are found by their vertices, so they also survive
//! being turned over, mirrored or torn apart.

use glam::{Vec2, Vec3};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Shape, TriMesh};
use crate::appearance::Texture;
use crate::base::{Color, Invalid, check};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Corner {
    /// From the texture's top left corner, to 1 at its right and its bottom.
    pub uv: Vec2,
    pub color: Color,
}

impl Default for Corner {
    fn default() -> Self {
        Self { uv: Vec2::ZERO, color: Color::WHITE }
    }
}

/// The base colour of one of a file's materials.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BaseColor {
    /// Linear.
    pub factor: Option<Vec3>,
    pub texture: Option<Texture>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PaintedFace {
    pub corners: [Corner; 3],
    /// In `Paint::materials`.
    pub material: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Paint {
    /// One for each triangle.
    pub faces: Vec<PaintedFace>,
    /// The vertices of each, in the order of its corners.
    vertices: Vec<[u32; 3]>,
    /// The first is that of the faces that have none.
    pub materials: Vec<BaseColor>,
    pub has_uvs: bool,
    pub has_colors: bool,
    /// What could not be read. The shape does not depend on it.
    pub warnings: Vec<String>,
}

impl Default for Paint {
    fn default() -> Self {
        Self {
            faces: Vec::new(),
            vertices: Vec::new(),
            materials: vec![BaseColor::default()],
            has_uvs: false,
            has_colors: false,
            warnings: Vec::new(),
        }
    }
}

fn sorted(mut vertices: [u32; 3]) -> [u32; 3] {
    vertices.sort_unstable();
    vertices
}

impl Paint {
    /// Whether it has any colour of its own.
    pub fn is_visible(&self) -> bool {
        self.has_colors || self.materials.iter().any(|material| material.factor.is_some() || material.texture.is_some())
    }

    /// Whether it can be that of a mesh with so many triangles.
    pub(super) fn fits(&self, triangles: usize) -> bool {
        [self.faces.len(), self.vertices.len()] == [triangles; 2]
            && self.faces.iter().all(|face| (face.material as usize) < self.materials.len())
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.has_uvs && !self.is_visible() && self.warnings.is_empty()
    }

    /// Adds a material, and gives its number.
    pub(super) fn add_material(&mut self, material: BaseColor) -> u32 {
        self.materials.push(material);
        self.materials.len() as u32 - 1
    }

    /// Takes it from the triangles of a file to those of `mesh`, unless it says nothing. `welded` is as
    /// [`TriMesh::welded`] gives it.
    pub(super) fn apply(mut self, welded: &[[u32; 3]], mesh: &mut TriMesh) {
        if self.is_empty() {
            return;
        }
        let given = Vec::from_iter(welded.iter().copied().zip(std::mem::take(&mut self.faces)));
        let mut by_vertices = FxHashMap::default();
        let mut any_face = vec![0; mesh.vertices.len()];
        for (index, (vertices, _)) in given.iter().enumerate().rev() {
            by_vertices.insert(sorted(*vertices), index);
            vertices.iter().filter(|&&vertex| vertex != u32::MAX).for_each(|&vertex| any_face[vertex as usize] = index);
        }
        let face = |vertices: &[u32; 3]| {
            // A quad that was cut again has faces that the file lacks.
            let same = by_vertices.get(&sorted(*vertices));
            let sources = vertices.map(|vertex| &given[*same.unwrap_or(&any_face[vertex as usize])]);
            let corner = |index: usize| corner_at(&sources[index].0, &sources[index].1, vertices[index]);
            PaintedFace { corners: [0, 1, 2].map(corner), material: sources[0].1.material }
        };
        self.faces = mesh.triangles.iter().map(face).collect();
        self.vertices.clone_from(&mesh.triangles);
        mesh.source.paint = Some(self.into());
    }

    /// The paint of a triangle whose vertices are in this order.
    pub fn face(&self, triangle: usize, vertices: [u32; 3]) -> PaintedFace {
        let own = &self.faces[triangle];
        PaintedFace { corners: vertices.map(|vertex| corner_at(&self.vertices[triangle], own, vertex)), ..*own }
    }

    /// What went wrong in reading it, and since then in decoding its textures.
    pub fn faults(&self) -> impl Iterator<Item = &String> {
        self.warnings.iter().chain(self.materials.iter().filter_map(|material| material.texture.as_ref()?.fault()))
    }
}

fn corner_at(vertices: &[u32; 3], face: &PaintedFace, vertex: u32) -> Corner {
    face.corners[vertices.iter().position(|&own| own == vertex).unwrap_or(0)]
}

impl Shape {
    pub(crate) fn paint(&self) -> Option<&Paint> {
        if let Self::Mesh(mesh) = self { mesh.paint() } else { None }
    }

    /// Whether it is a mesh with colours of its own.
    pub(crate) fn is_painted(&self) -> bool {
        self.paint().is_some_and(Paint::is_visible)
    }
}

impl TriMesh {
    /// As [`TriMesh::new`], with a colour for each of `triangles`.
    pub fn with_face_colors(vertices: &[Vec3], triangles: &[[u32; 3]], colors: &[Color]) -> Result<Self, Invalid> {
        let problem = format_args!("must have one for each of {} triangles, not {}", triangles.len(), colors.len());
        check::that(colors.len() == triangles.len(), "face_colors", problem)?;
        let mut mesh = Self::new(vertices, triangles)?;
        let face = |&color: &Color| PaintedFace { corners: [Corner { color, ..Corner::default() }; 3], material: 0 };
        let paint = Paint { faces: colors.iter().map(face).collect(), has_colors: true, ..Paint::default() };
        paint.apply(&mesh.welded(triangles), &mut mesh);
        Ok(mesh)
    }

    /// Its vertices for those of its source's `triangles`, and `u32::MAX` for any that is gone.
    pub(super) fn welded(&self, triangles: &[[u32; 3]]) -> Vec<[u32; 3]> {
        triangles.iter().map(|face| face.map(|vertex| self.vertex_from_source(vertex).unwrap_or(u32::MAX))).collect()
    }

    pub(crate) fn paint(&self) -> Option<&Paint> {
        self.source.paint.as_deref()
    }
}
