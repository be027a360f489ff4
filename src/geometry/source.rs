//! What a mesh remembers of its source: the file or the lists that it was made from.
//!
//! A snapshot stores a soft body's points by slot, and tells meshes apart by their number of faces. Neither may ever
//! change for a given file. So the vertex order and the positions that slots are chosen from (the *layout*), and the
//! count of faces, are kept here, apart from those that the mesh shows.

use std::sync::Arc;

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::TriMesh;
use super::paint::Paint;

/// The default is that of a mesh that the engine made, which is its own source.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Source {
    /// For each vertex of the source, the mesh's vertex; none if no face uses it.
    pub(super) vertices: Option<Arc<[Option<u32>]>>,
    /// Each vertex's place in the order that slots are chosen from, if that is not the mesh's own order.
    pub(super) layout_ranks: Option<Arc<[u32]>>,
    /// Each vertex before skinning and morphing, if there was any. Slots are chosen by these positions.
    pub(super) unposed: Option<Vec<Vec3>>,
    /// The number of different faces in the source, once it was welded.
    pub(super) distinct_faces: Option<usize>,
    pub(super) paint: Option<Arc<Paint>>,
}

impl Source {
    /// Whether it can be that of a mesh with so many vertices and triangles.
    pub(super) fn fits(&self, vertices: usize, triangles: usize) -> bool {
        let is_vertex = |&index: &u32| (index as usize) < vertices;
        self.vertices.iter().flat_map(|all| all.iter().flatten()).all(is_vertex)
            && self.layout_ranks.as_ref().is_none_or(|ranks| ranks.len() == vertices && ranks.iter().all(is_vertex))
            && self.unposed.as_ref().is_none_or(|unposed| unposed.len() == vertices)
            && self.paint.as_ref().is_none_or(|paint| paint.fits(triangles))
    }

    pub(super) fn scaled(&self, scale: Vec3) -> Self {
        let unposed = self.unposed.as_ref().map(|vertices| vertices.iter().map(|&vertex| vertex * scale).collect());
        let (vertices, layout_ranks, paint) = (self.vertices.clone(), self.layout_ranks.clone(), self.paint.clone());
        Self { unposed, vertices, layout_ranks, paint, ..*self }
    }
}

/// Puts each of `items` at its place in `places`, which has each place once.
pub(super) fn scatter<T: Copy>(items: &[T], places: &[u32]) -> Vec<T> {
    let mut placed = items.to_vec();
    items.iter().zip(places).for_each(|(&item, &place)| placed[place as usize] = item);
    placed
}

impl TriMesh {
    /// The number of vertices in its source: the file that it was read from, or the list given to [`TriMesh::new`].
    pub fn source_vertex_count(&self) -> usize {
        self.source.vertices.as_ref().map_or(self.vertices.len(), |vertices| vertices.len())
    }

    /// The index in [`vertices`](Self::vertices) of the vertex that was at `index` in its source, counted from 0.
    /// Vertices that were welded give the same one. None if no face uses it, or if it is past the end.
    ///
    /// An STL file has three vertices for each face. A glTF file has those of each triangle primitive, in the order of
    /// its scene, depth first.
    ///
    /// ```
    /// use pliant::{TriMesh, glam::Vec3};
    ///
    /// let mesh = TriMesh::new(&[Vec3::ONE, Vec3::X, Vec3::Y, Vec3::Z], &[[1, 2, 3]])?;
    /// assert_eq!(mesh.vertex_from_source(0), None);
    /// assert_eq!(mesh.vertex_from_source(3), Some(2));
    /// # Ok::<(), pliant::Invalid>(())
    /// ```
    pub fn vertex_from_source(&self, index: u32) -> Option<u32> {
        match &self.source.vertices {
            Some(vertices) => *vertices.get(index as usize)?,
            None => ((index as usize) < self.vertices.len()).then_some(index),
        }
    }

    /// The number of different faces in its source, which no repair changes.
    pub(crate) fn distinct_face_count(&self) -> usize {
        self.source.distinct_faces.unwrap_or(self.triangles.len())
    }

    /// Makes it its own source.
    pub(super) fn forget_source_vertices(mut self) -> Self {
        self.source.vertices = None;
        self
    }

    /// A vertex's index in [`in_layout_order`](Self::in_layout_order).
    pub(crate) fn layout_rank(&self, vertex: u32) -> u32 {
        self.source.layout_ranks.as_ref().map_or(vertex, |ranks| ranks[vertex as usize])
    }

    /// The positions that slots are chosen by.
    pub(crate) fn layout_positions(&self) -> &[Vec3] {
        self.source.unposed.as_ref().unwrap_or(&self.vertices)
    }

    /// The same surface, with its vertices in the order that slots are chosen from.
    pub(crate) fn in_layout_order(self) -> Self {
        match self.source.layout_ranks.clone() {
            Some(ranks) => self.renumbered(&ranks),
            None => self,
        }
    }

    /// The same surface, with its vertices in the order of its source. Its present order becomes its layout order.
    /// It was made from a list in which vertex `i` of the source stood at `places[i]`.
    pub(super) fn in_source_order(self, places: &[u32]) -> Self {
        let mut numbers = vec![None; self.vertices.len()];
        let mut ranks = Vec::with_capacity(self.vertices.len());
        let mut number = |rank: u32| {
            *numbers[rank as usize].get_or_insert_with(|| {
                ranks.push(rank);
                ranks.len() as u32 - 1
            })
        };
        let vertices = places.iter().map(|&place| self.vertex_from_source(place).map(&mut number)).collect();
        let mut mesh = self.renumbered(&numbers.into_iter().flatten().collect::<Vec<_>>());
        mesh.source.vertices = Some(vertices);
        mesh.source.layout_ranks = Some(ranks.into());
        mesh
    }

    /// Notes where each vertex of its source was before skinning and morphing.
    pub(super) fn set_unposed(&mut self, source_positions: &[Vec3]) {
        let mut unposed = self.vertices.clone();
        // Backward, so that of vertices that were welded the first is kept.
        for (index, &position) in source_positions.iter().enumerate().rev() {
            if let Some(vertex) = self.vertex_from_source(index as u32) {
                unposed[vertex as usize] = position;
            }
        }
        self.source.unposed = Some(unposed);
    }

    fn renumbered(self, numbers: &[u32]) -> Self {
        let unposed = self.source.unposed.map(|unposed| scatter(&unposed, numbers));
        Self {
            vertices: scatter(&self.vertices, numbers),
            triangles: self.triangles.iter().map(|face| face.map(|vertex| numbers[vertex as usize])).collect(),
            source: Source { unposed, distinct_faces: self.source.distinct_faces, ..Source::default() },
        }
    }
}
