//! The vertices and triangles through which other things collide with a soft body.

use glam::{UVec4, Vec3, Vec4};

use super::topology::Topology;
use crate::geometry::compact::bisect;
use crate::geometry::edges::{Edges, Side};
use crate::geometry::lattice::{Embedding, corner_weights};
use crate::gpu::{Arena, quads};

/// A vertex of a solid's collision mesh. Its position is interpolated trilinearly from the corners of a lattice cell.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct EmbeddedVertex {
    /// From the centre of mass, at rest (m).
    pub rest: Vec4,
    /// From 0 to 1 along each side of its cell.
    pub within: Vec4,
    /// The slots of the cell's nodes.
    pub corners: [u32; 8],
}

/// Bits in the `w` of a triangle, each shifted by the corner that a side starts from.
pub const OWNS_SIDE: u32 = 1 << 3;
pub const FEATURE_SIDE: u32 = 1 << 6;
/// An edge is a sharp crease if the cosine between its faces' normals is under this at rest.
const CREASE: f32 = 0.5;

pub struct CollisionMesh {
    /// The rest position of each node; or for a solid, each `EmbeddedVertex`.
    pub vertices: Arena,
    pub vertex_count: u32,
    /// Vertex indices. A rope's segment repeats one index, and a lone point repeats it twice. They are ordered so that
    /// each aligned run of 2ⁿ is compact in space. In `w`, bit k is set if this is the first triangle with its
    /// corner k; `OWNS_SIDE << k` if it is the first with the side from there; and `FEATURE_SIDE << k` if that is a feature.
    pub triangles: Vec<UVec4>,
    /// Each side once: its ends, and then the third corner of its triangle. A lone point has a side of no length.
    pub edges: Vec<UVec4>,
    /// The first edges are its *features*, which catch on other edges: a rope's segments, rims, and sharp creases.
    pub feature_count: u32,
    /// The mean length of their edges (m).
    pub spacing: f32,
}

/// The same triangles, such that each aligned run of 2ⁿ is compact in space.
pub fn in_compact_order(triangles: Vec<[u32; 3]>, at: impl Fn(u32) -> Vec3) -> Vec<[u32; 3]> {
    let mut placed: Vec<_> = triangles.into_iter().map(|corners| (corners.map(&at).iter().sum(), corners)).collect();
    bisect(&mut placed);
    placed.into_iter().map(|(_, corners)| corners).collect()
}

impl CollisionMesh {
    pub fn new(topology: &Topology) -> Self {
        let mut vertices = Arena::default();
        let (rest, mut triangles): (Vec<Vec4>, _) = match &topology.solid {
            Some(solid) => {
                let embed = |&(embedding, rest): &(Embedding, Vec3)| EmbeddedVertex {
                    rest: rest.extend(0.0),
                    within: embedding.within.extend(0.0),
                    corners: solid.lattice.cells[embedding.cell as usize].corners,
                };
                let embedded: Vec<_> = solid.coarse_surface.vertices.iter().map(embed).collect();
                let triangles = solid.coarse_surface.triangles.clone();
                vertices.extend(&embedded);
                (embedded.iter().map(|vertex| vertex.rest).collect(), triangles)
            }
            None => {
                vertices.extend(topology.nodes());
                let springs =
                    topology.springs.iter().filter(|_| topology.triangles.is_empty()).map(|&[a, b]| [a, b, b]);
                (topology.nodes().to_vec(), topology.triangles.iter().copied().chain(springs).collect())
            }
        };
        let at = |vertex: u32| rest[vertex as usize].truncate();
        let spacing = triangles.iter().map(|&[a, b, _]| f64::from(at(a).distance(at(b)))).sum::<f64>()
            / triangles.len().max(1) as f64;
        let mut lone = vec![true; rest.len()];
        triangles.as_flattened().iter().for_each(|&vertex| lone[vertex as usize] = false);
        triangles.extend((0..).zip(lone).filter(|(_, lone)| *lone).map(|(vertex, _)| [vertex; 3]));
        let mut is_unclaimed = vec![true; rest.len()];
        let mut claim = |vertex: u32| u32::from(std::mem::take(&mut is_unclaimed[vertex as usize]));
        let claimed = |[a, b, c]: [u32; 3]| UVec4::new(a, b, c, claim(a) | claim(b) << 1 | claim(c) << 2);
        let mut triangles: Vec<_> = in_compact_order(triangles, at).into_iter().map(claimed).collect();
        let (edges, feature_count) = claim_edges(&mut triangles, at);
        Self { vertices, vertex_count: rest.len() as u32, triangles, edges, feature_count, spacing: spacing as f32 }
    }

    /// Where a vertex is, given where its body's nodes are.
    pub fn position(&self, is_solid: bool, vertex: u32, node: impl Fn(u32) -> Vec3) -> Vec3 {
        self.nodes_of(is_solid, vertex).map(|(slot, weight)| node(slot) * weight).sum()
    }

    /// The slot and the weight of each node that a vertex is made of.
    pub fn nodes_of(&self, is_solid: bool, vertex: u32) -> impl Iterator<Item = (u32, f32)> {
        let embedded =
            is_solid.then(|| Arena::get::<EmbeddedVertex>(&self.vertices.0, vertex * quads::<EmbeddedVertex>()));
        let corners = embedded.map(|own| own.corners.into_iter().zip(corner_weights(own.within.truncate())));
        corners.into_iter().flatten().chain((!is_solid).then_some((vertex, 1.0)))
    }
}

/// Gives each side to the first triangle that has it. Returns the edges, and how many of them are features.
fn claim_edges(triangles: &mut [UVec4], at: impl Fn(u32) -> Vec3) -> (Vec<UVec4>, u32) {
    let faces: Vec<[u32; 3]> = triangles.iter().map(|triangle| triangle.truncate().to_array()).collect();
    let normal = |side: &Side| {
        let [a, b, c] = faces[side.triangle as usize].map(&at);
        (b - a).cross(c - a).normalize_or_zero()
    };
    for sides in Edges::new(&faces).iter() {
        let Side { ends: [low, high], triangle, corner, .. } = sides[0];
        let [first, second, _] = faces[triangle as usize];
        if low != high || first == second {
            let is_smooth = matches!(sides, [one, other] if normal(one).dot(normal(other)) > CREASE);
            let is_feature = low != high && !is_smooth;
            triangles[triangle as usize].w |= (OWNS_SIDE | (FEATURE_SIDE * u32::from(is_feature))) << corner;
        }
    }
    let edges_with = |bits: u32| {
        let sides = triangles.iter().flat_map(|triangle| (0..3).map(move |corner| (triangle, corner)));
        let wanted = sides.filter(move |(triangle, corner)| triangle.w >> corner & (OWNS_SIDE | FEATURE_SIDE) == bits);
        wanted.map(|(triangle, corner)| {
            UVec4::new(triangle[corner], triangle[(corner + 1) % 3], triangle[(corner + 2) % 3], 0)
        })
    };
    let mut edges: Vec<_> = edges_with(OWNS_SIDE | FEATURE_SIDE).collect();
    let feature_count = edges.len() as u32;
    edges.extend(edges_with(OWNS_SIDE));
    (edges, feature_count)
}
