//! Finds the obstacles near eight points. The twin of `shaders/collision/walk.wgsl`.

use glam::{Mat3, Vec3, Vec4};

use super::deforming::Face;
use super::soft_meshes::{SoftMeshes, TriangleCluster};
use super::table::{Collider, MESH, Node};
use super::triangle::TurningTriangle;
use super::{Obstacle, Triangle};
use crate::geometry::Aabb;
use crate::geometry::deforming::leaf_faces;
use crate::gpu::{Address, Arena, Quad, quads};
use crate::lanes::*;
use crate::rigid::displacement_by;

/// Which colliders a query wants, by whether they have a proxy for points to push in this step.
#[derive(Clone, Copy, PartialEq)]
pub enum ProxyFilter {
    Any,
    WithoutProxy,
    WithProxy,
}

/// What a query leaves out.
#[derive(Clone, Copy)]
pub struct QueryFilter {
    pub layers: u32,
    pub collides_with: u32,
    pub proxies: ProxyFilter,
    /// A contact body whose collision mesh it does not enter, or 0.
    pub own: Address,
}

impl QueryFilter {
    #[inline(always)]
    pub fn meets(&self, layers: u32, collides_with: u32) -> bool {
        self.layers & collides_with != 0 && layers & self.collides_with != 0
    }
}

/// Which part of which contact body an obstacle is.
#[derive(Clone, Copy)]
pub struct Piece {
    pub contact_body: Address,
    /// As `Contact::piece`.
    pub index: u32,
    pub is_triangle: bool,
    /// Whether it is a face of a deforming mesh with the inside behind it.
    pub is_one_sided: bool,
}

pub trait Visitor<S: Simd> {
    /// `lanes` are near it. This must be `#[inline(always)]`.
    fn visit(&mut self, obstacle: &impl Obstacle, piece: Piece, lanes: Mask<S>);
}

/// The box that a query covers, in each of some lanes.
#[derive(Clone, Copy)]
pub struct QueryBounds<S: Simd> {
    low: V3<S>,
    high: V3<S>,
    lanes: Mask<S>,
    allows_for_surges: bool,
}

impl<S: Simd> QueryBounds<S> {
    /// The box between `low` and `high`, grown by `margin`.
    #[inline(always)]
    pub fn new(low: V3<S>, high: V3<S>, margin: F<S>, lanes: Mask<S>) -> Self {
        let margin = V3::new(margin, margin, margin);
        Self { low: low - margin, high: high + margin, lanes, allows_for_surges: false }
    }

    /// The same, grown within each cluster of soft triangles by its `surge`.
    #[inline(always)]
    pub fn with_surges(self, allows_for_surges: bool) -> Self {
        Self { allows_for_surges, ..self }
    }

    #[inline(always)]
    fn lane(&self, lane: usize) -> Aabb {
        Aabb { min: self.low.lane(lane), max: self.high.lane(lane) }
    }

    #[inline(always)]
    fn meets(&self, min: Vec3, max: Vec3) -> Mask<S> {
        let Self { low, high, lanes, .. } = *self;
        lanes
            & (low.x.simd_le(max.x) & low.y.simd_le(max.y) & low.z.simd_le(max.z))
            & (high.x.simd_ge(min.x) & high.y.simd_ge(min.y) & high.z.simd_ge(min.z))
    }

    /// The address of the next leaf's record from `cursor` on, and the lanes that are near it.
    #[inline(always)]
    fn next_leaf(&self, table: &[Quad], cursor: &mut Address, end: Address) -> Option<(Address, Mask<S>)> {
        while *cursor < end {
            let node: &Node = Arena::get(table, *cursor);
            let (near, inside) = (self.meets(node.low, node.high), *cursor + quads::<Node>());
            *cursor = node.skip;
            if near.any_true() {
                if node.leaf != 0 {
                    return Some((inside, near));
                }
                *cursor = inside;
            }
        }
        None
    }

    /// The boxes in a mesh's own axes, large enough for wherever that is in a step of `dt`.
    #[inline(always)]
    fn in_axes_of(&self, mesh: &Collider, dt: f32, lanes: Mask<S>) -> Self {
        let (simd, travel) = (lanes.token(), mesh.velocity * (dt * 0.5));
        let center =
            ((self.low + self.high) * 0.5 - (mesh.position + mesh.origin + travel)).rotate(mesh.rotation.conjugate());
        let (half, axes) = ((self.high - self.low) * 0.5 + travel.abs(), Mat3::from_quat(mesh.rotation).abs());
        let half = V3::new(
            half.dot(V3::splat(simd, axes.x_axis)),
            half.dot(V3::splat(simd, axes.y_axis)),
            half.dot(V3::splat(simd, axes.z_axis)),
        );
        Self::new(center - half, center + half, F::splat(simd, mesh.rounding + mesh.extent.x), lanes)
    }
}

/// A mesh's triangle, for a mesh whose origin is at `origin`.
fn triangle_of(mesh: &Collider, corners: &[Vec4; 3], origin: Vec3) -> Triangle {
    let Collider { rounding, sqrt_friction, restitution, name, .. } = *mesh;
    Triangle { rounding, sqrt_friction, restitution, name, ..Triangle::default() }
        .placed(corners.map(|corner| origin + mesh.rotation * corner.truncate()), [mesh.velocity; 3])
}

/// Visits the faces of a deforming mesh that may come within `query`, which is in its axes.
#[inline(always)]
fn visit_deforming<S: Simd>(
    table: &[Quad],
    dt: f32,
    mesh: &Collider,
    query: &QueryBounds<S>,
    visitor: &mut impl Visitor<S>,
) {
    let (turn, mut cursor) = (displacement_by(mesh.spin * dt), mesh.tree);
    while let Some((address, _)) = query.next_leaf(table, &mut cursor, mesh.tree_end) {
        for index in leaf_faces(Arena::get::<Node>(table, address - quads::<Node>()).leaf) {
            let face = Face::load(table, mesh, index);
            let [min, max] = face.bounds();
            let near = query.meets(min, max);
            if near.any_true() {
                let piece = Piece { contact_body: 0, index, is_triangle: true, is_one_sided: face.is_one_sided };
                visitor.visit(&face.placed(mesh, turn, dt), piece, near);
            }
        }
    }
}

/// Visits the rigid colliders that may come within `query` in a step of `dt`.
#[inline(always)]
pub fn visit_colliders<S: Simd>(
    table: &[Quad],
    dt: f32,
    query: &QueryBounds<S>,
    query_filter: &QueryFilter,
    visitor: &mut impl Visitor<S>,
) {
    let mut cursor = 0;
    while let Some((address, near)) = query.next_leaf(table, &mut cursor, table.len() as Address) {
        let collider: &Collider = Arena::get(table, address);
        let unwanted = if collider.contact_body == 0 { ProxyFilter::WithProxy } else { ProxyFilter::WithoutProxy };
        if query_filter.proxies == unwanted || !query_filter.meets(collider.layers, collider.collides_with) {
            continue;
        }
        if collider.kind != MESH {
            visitor.visit(
                collider,
                Piece { contact_body: collider.contact_body, index: 0, is_triangle: false, is_one_sided: false },
                near,
            );
            continue;
        }
        if collider.faces != 0 {
            vectorized!(
                near.token(),
                visit_deforming(table, dt, collider, &query.in_axes_of(collider, dt, near), visitor)
            );
            continue;
        }
        vectorized!(near.token(), {
            let (inner, mut cursor) = (query.in_axes_of(collider, dt, near), collider.tree);
            while let Some((address, near)) = inner.next_leaf(table, &mut cursor, collider.tree_end) {
                let corners = Arena::get(table, address);
                let index = address - collider.tree;
                let piece =
                    Piece { contact_body: collider.contact_body, index, is_triangle: true, is_one_sided: false };
                if collider.turn_rate == 0.0 {
                    visitor.visit(&triangle_of(collider, corners, collider.position), piece, near);
                } else {
                    let triangle =
                        TurningTriangle { mesh: collider, triangle: triangle_of(collider, corners, collider.origin) };
                    vectorized!(near.token(), visitor.visit(&triangle, piece, near));
                }
            }
        });
    }
}

/// Visits the triangles of soft bodies whose boxes meet `query`.
#[inline(always)]
pub fn visit_soft_meshes<S: Simd>(
    soft_meshes: &SoftMeshes,
    query: &QueryBounds<S>,
    query_filter: &QueryFilter,
    visitor: &mut impl Visitor<S>,
) {
    let (simd, mut cursor) = (query.lanes.token(), 0);
    while let Some((cluster, query)) = next_cluster(soft_meshes, &mut cursor, query, query_filter) {
        let mut leaves = 0;
        for lane in each_lane(query.lanes) {
            leaves |= cluster.tree.leaves_meeting(simd, &query.lane(lane));
        }
        for leaf in each_bit(leaves) {
            for (index, triangle) in cluster.triangles.iter().enumerate().skip(LANES * leaf).take(LANES) {
                let Aabb { min, max } = cluster.tree.item(index);
                let near = query.meets(min, max);
                if near.any_true() {
                    visitor.visit(
                        triangle,
                        Piece {
                            contact_body: cluster.contact_body,
                            index: cluster.first + index as u32,
                            is_triangle: true,
                            is_one_sided: false,
                        },
                        near,
                    );
                }
            }
        }
    }
}

/// The next cluster from `cursor` on that some lanes of `query` meet, and the query of those lanes within it.
#[inline(always)]
fn next_cluster<'a, S: Simd>(
    soft_meshes: &'a SoftMeshes,
    cursor: &mut usize,
    query: &QueryBounds<S>,
    query_filter: &QueryFilter,
) -> Option<(&'a TriangleCluster, QueryBounds<S>)> {
    loop {
        let top = soft_meshes.top.nodes.get(*cursor)?;
        let near = query.meets(top.bounds.min, top.bounds.max);
        let enters = near.any_true();
        *cursor = if enters { *cursor + 1 } else { top.skip as usize };
        let Some(item) = top.item().filter(|_| enters) else { continue };
        let cluster = &soft_meshes.clusters[soft_meshes.items[item]];
        if cluster.contact_body != query_filter.own
            && query_filter.meets(cluster.triangles[0].layers, cluster.triangles[0].collides_with)
        {
            let surge = if query.allows_for_surges { cluster.surge } else { 0.0 };
            return Some((cluster, QueryBounds::new(query.low, query.high, F::splat(near.token(), surge), near)));
        }
    }
}

/// Calls `visit` with each lane of `query`, and the cluster and the place in it of each triangle whose box that lane meets. It
/// suits queries that share few triangles.
#[inline(always)]
pub fn each_near_triangle<'a, S: Simd>(
    soft_meshes: &'a SoftMeshes,
    query: &QueryBounds<S>,
    query_filter: &QueryFilter,
    mut visit: impl FnMut(usize, &'a TriangleCluster, usize),
) {
    let (simd, mut cursor) = (query.lanes.token(), 0);
    while let Some((cluster, query)) = next_cluster(soft_meshes, &mut cursor, query, query_filter) {
        for lane in each_lane(query.lanes) {
            let bounds = query.lane(lane);
            for leaf in each_bit(cluster.tree.leaves_meeting(simd, &bounds)) {
                for item in each_bit(cluster.tree.items_meeting(simd, leaf, &bounds)) {
                    visit(lane, cluster, LANES * leaf + item);
                }
            }
        }
    }
}
