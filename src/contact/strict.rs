//! The tables and records of strict contact, which keeps every edge from crossing every triangle.
//!
//! Contacts give the forces, as in the fast mode. After each substep's move, every near pair of an edge and a triangle is
//! then checked against a plane that parted them before it.
//!
//! 1. **Track.** Each node has an *expected* path, straight on from the last search. If any has strayed half the `reach` from
//!    it, the pairs are searched for again, so those that are listed are all that can meet.
//! 2. **Project.** A pair that would end nearer than its *floor* is pushed apart along its plane's normal, up to `PROJECTIONS`
//!    times. Unlike truncation, this lets surfaces slide, and lets a rigid body carry them. It changes no velocity, so the
//!    contacts go on to answer the whole motion.
//! 3. **Truncate.** If a pair is still in danger, each pair's gap is divided between its two sides, and each node goes only so far
//!    along its move that it keeps to its own part of every gap (after Chen et al. 2025, "Offset Geometric Contact"). Its
//!    velocity is cut likewise, or its springs would wind that up for as long as it is held.
//!
//! Truncation stops what a rigid body is running into, so 2 and 3 are then done again, to push that on ahead of the body.
//!
//! `cpu/strict/` and `shaders/contact/strict/` hold the twin kernels.

use std::f32::consts::TAU;
use std::ops::Range;

use glam::{Quat, UVec4, Vec2, Vec3};

use super::Things;
use super::layout::{Entry, Owner, jobs};
use super::records::Job;
use crate::collision::{CLUSTER_NODES, TORUS_PIECES};
use crate::geometry::Shape;
use crate::geometry::edges::Edges;
use crate::gpu::shared::shared;
use crate::gpu::{Address, Arena};
use crate::kernel::StrictOffsets;
use crate::rigid::{Body, Motion};
use crate::soft::{SoftBody, in_compact_order};

/// The passes that push pairs apart in a round, before what is left is truncated.
pub const PROJECTIONS: u32 = 2;
/// Each side of a pair moves by this many times its share by mass, up to the whole way, which takes a push through more layers.
pub const OVER_RELAXATION: f32 = 2.0;
/// For each round, the share of its floor that a pair may not come within, unless it already is.
pub const LEAST_SHARES: [f32; 2] = [0.5, 0.125];
/// Nor may it lose more than this share of its distance in a substep, once it is within its floor.
pub const CLOSING_SHARE: f32 = 0.5;
/// A body's own edge and triangle have a floor of at most this share of their distance at rest.
pub const REST_SHARE: f32 = 0.5;
/// An edge that is this far (m) through a triangle has crossed it, and does not only touch it.
pub const CROSSING_DEPTH: f32 = 1e-5;
/// A truncated move is this much shorter again, for rounding.
pub const TRUNCATION_MARGIN: f32 = 0.99;

/// Set in a vertex that is embedded in a cell. The rest is the index of its node; the embedded are numbered on after those.
pub const EMBEDDED: u32 = 1 << 31;
/// Set in a vertex that passes through the bodies that its own is pinned to.
pub const EXEMPT: u32 = 1 << 30;

/// The words of `atomics` from `StrictOffsets::flags`: the count of pairs; and then the latest substep that needed a search,
/// and each pass of projection or truncation.
pub const PAIR_COUNT: u32 = 0;
pub const SEARCHED: u32 = 1;
pub const FIRST_PASS: u32 = 2;
pub const PASSES: u32 = LEAST_SHARES.len() as u32 * (PROJECTIONS + 1);
/// A node's words in `atomics`: the largest correction up each axis and down each, and the share of its move that is cut.
pub const CORRECTION_WORDS: u32 = 7;
/// The device has room for this many pairs for each contact.
pub const PAIRS_PER_CONTACT: u32 = 2;

/// The `floor` is the least of these shares of any soft body's thickness and spacing, but no less than the last of the spacing.
const FLOOR_SHARES: [f32; 3] = [0.5, 0.1, 0.01];
/// The `reach` is this share of the least spacing, which leaves a flat sheet with no pairs; at most this many floors, which leaves a
/// stack with few; and within these bounds (m).
const REACH_SHARE: f32 = 0.2;
const REACH_FLOORS: f32 = 3.0;
const REACHES: [f32; 2] = [5e-4, 0.02];

shared! {
    /// A soft body's node or a rigid body's vertex, in the world.
    #[repr(align(16))]
    pub struct StrictNode {
        /// Before the substep's move, where nothing was crossed.
        pub start: Vec3,
        /// 0 if it cannot be moved or held back.
        pub inverse_mass: f32,
        pub end: Vec3,
        pub spare: f32,
        /// Where `end` would be, had it moved by `stride` in every substep since the last search.
        pub expected: Vec3,
        pub more_spare: f32,
        pub stride: Vec3,
        pub last_spare: f32,
    }
}

shared! {
    /// An edge and a triangle that share no vertex, by their indices in the tables.
    pub struct StrictPair {
        pub edge: u32,
        pub triangle: u32,
        pub spare: Vec2,
        /// Of the plane that last parted them, toward the edge.
        pub normal: Vec3,
        /// The distance that they are kept apart (m).
        pub floor: f32,
    }
}

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Embedding {
    pub nodes: [u32; 8],
    pub weights: [f32; 8],
    /// Where the vertex is in its body's rest shape.
    pub rest: glam::Vec4,
}

/// Where its jobs are in the tables.
#[derive(Clone, Default)]
pub struct StrictJobs {
    /// `place` is the index of the first among all nodes. A soft node's is that of the pool.
    pub nodes: Range<Address>,
    /// `first` counts among all triangles, and among all edges.
    pub clusters: Range<Address>,
    pub edges: Range<Address>,
    pub node_count: usize,
    pub embedding_count: u32,
}

/// The vertices of a rigid shape, from its origin, and its triangles. A round shape is its core: a point or a line.
fn core_of(shape: &Shape) -> (Vec<Vec3>, Vec<[u32; 3]>) {
    match (shape, shape.as_round_box()) {
        (_, Some((half, 0.0))) => {
            let corner =
                |bits: u32| half * Vec3::from_array([0, 1, 2].map(|axis| (bits >> axis & 1) as f32 * 2.0 - 1.0));
            let faces = [[1, 2, 4], [2, 4, 1], [4, 1, 2]].into_iter().flat_map(|[u, v, w]| [[0, u, v], [w, u, v]]);
            let triangles = faces.flat_map(|[low, u, v]| [[low, low + u, low + u + v], [low, low + u + v, low + v]]);
            ((0..8).map(corner).collect(), triangles.collect())
        }
        (_, Some((Vec3::ZERO, _))) => (vec![Vec3::ZERO], vec![[0; 3]]),
        (_, Some((half, _))) => (vec![-half, half], vec![[0, 1, 1]]),
        (Shape::Torus { radius, .. }, _) => {
            let angles = (0..TORUS_PIECES).map(|piece| libm::sincosf(TAU * piece as f32 / TORUS_PIECES as f32));
            let pieces = (0..TORUS_PIECES).map(|piece| [piece, (piece + 1) % TORUS_PIECES, (piece + 1) % TORUS_PIECES]);
            (angles.map(|(sin, cos)| Vec3::new(cos, 0.0, sin) * *radius).collect(), pieces.collect())
        }
        _ => shape.drawn_surface(3).map_or_else(Default::default, |mesh| (mesh.vertices, mesh.triangles)),
    }
}

/// The tables being made. An edge is its two vertices, twice the second, and its contact body; a triangle likewise.
#[derive(Default)]
struct Builder {
    edges: Vec<UVec4>,
    triangles: Vec<UVec4>,
    rigid_vertices: Vec<glam::Vec4>,
    embeddings: Vec<Embedding>,
    node_jobs: Vec<Job>,
    cluster_jobs: Vec<Job>,
    edge_jobs: Vec<Job>,
}

impl Builder {
    fn add_mesh(&mut self, body: Address, edges: &[[u32; 2]], triangles: &[[u32; 3]], vertex: impl Fn(u32) -> u32) {
        let from = |first: usize| move |job: Job| Job { first: job.first + first as u32, ..job };
        self.edge_jobs.extend(jobs(body, edges.len(), 0, 0).map(from(self.edges.len())));
        self.cluster_jobs.extend(jobs(body, triangles.len(), 0, 0).map(from(self.triangles.len())));
        let record = |[a, b, c]: [u32; 3]| UVec4::new(vertex(a), vertex(b), vertex(c), body);
        self.edges.extend(edges.iter().map(|&[a, b]| record([a, b, b])));
        self.triangles.extend(triangles.iter().copied().map(record));
    }

    fn add_nodes(&mut self, body: Address, first: usize, count: usize) {
        self.node_jobs.extend(jobs(body, count, first, crate::gpu::WORKGROUP_SIZE as usize));
    }

    /// `node_count` is that of all bodies, so the rigid ones must have been added.
    fn add_soft(&mut self, address: Address, body: &SoftBody, node_count: usize) {
        let (mesh, first) = (body.topology.collision_mesh(), body.points.start as u32);
        let embedding = |vertex: u32| {
            let nodes: Vec<_> = mesh.nodes_of(true, vertex).collect();
            Embedding {
                nodes: std::array::from_fn(|corner| first + nodes[corner].0),
                weights: std::array::from_fn(|corner| nodes[corner].1),
                rest: mesh.position(true, vertex, |slot| body.topology.rest()[slot as usize].truncate()).extend(0.0),
            }
        };
        let first_embedded = body.topology.solid.as_ref().map(|_| (node_count + self.embeddings.len()) as u32);
        self.embeddings.extend((0..mesh.vertex_count).take_while(|_| first_embedded.is_some()).map(embedding));
        let exempt = if body.holders.is_empty() { Vec::new() } else { body.exempt_vertices() };
        let vertex = |vertex: u32| {
            let is_exempt = exempt.get(vertex as usize / 32).is_some_and(|bits| bits >> (vertex % 32) & 1 == 1);
            let place = first_embedded.map_or(first + vertex, |first| (first + vertex) | EMBEDDED);
            place | (EXEMPT * u32::from(is_exempt))
        };
        let edges: Vec<_> = mesh.edges.iter().map(|edge| [edge.x, edge.y]).collect();
        let triangles: Vec<_> = mesh.triangles.iter().map(|triangle| triangle.truncate().to_array()).collect();
        self.add_nodes(address, body.points.start, body.topology.node_count);
        self.add_mesh(address, &edges, &triangles, vertex);
    }

    /// Its vertices are from its centre of mass and in its axes. A static body's are in the world, since that is its proxy.
    fn add_rigid(&mut self, address: Address, body: &Body, first_rigid_node: usize) {
        let (vertices, triangles) = core_of(&body.properties.def.shape);
        let triangles = in_compact_order(triangles, |vertex| vertices[vertex as usize]);
        let edges = Edges::new(&triangles);
        let edges = edges.iter().map(|sides| sides[0].ends).filter(|[a, b]| a != b || vertices.len() == 1);
        let (center, rotation) =
            if body.motion == Motion::Static { (body.center, body.rotation) } else { (Vec3::ZERO, Quat::IDENTITY) };
        let first = first_rigid_node + self.rigid_vertices.len();
        self.rigid_vertices
            .extend(vertices.iter().map(|&vertex| (center + rotation * (vertex - body.local_center)).extend(0.0)));
        self.add_nodes(address, first, vertices.len());
        self.add_mesh(address, &Vec::from_iter(edges), &triangles, |vertex| first as u32 + vertex);
    }
}

/// Writes the tables for the contact bodies of `entries`, whose soft nodes are below `soft_node_count`. The offsets lack what is
/// on the device alone.
pub fn write_tables(
    arena: &mut Arena,
    entries: &[Entry],
    things: &Things<'_>,
    soft_node_count: usize,
) -> (StrictJobs, StrictOffsets) {
    let mut builder = Builder::default();
    let (mut floor, mut reach) = (f32::MAX, REACHES[1]);
    for entry in entries {
        match entry.owner {
            Owner::Soft(id) if things.soft.bodies[id].def.material.collides => {
                let body = &things.soft.bodies[id];
                let spacing = body.topology.collision_mesh().spacing.max(REACHES[0]);
                let own =
                    (FLOOR_SHARES[0] * body.thickness()).clamp(FLOOR_SHARES[2] * spacing, FLOOR_SHARES[1] * spacing);
                floor = floor.min(own);
                reach = reach.min(REACH_SHARE * spacing).min(REACH_FLOORS * own).max(REACHES[0]);
                builder.add_soft(entry.address, body, soft_node_count + builder.rigid_vertices.len());
            }
            Owner::Rigid(id) if things.bodies.store[id].properties.def.is_solid() => {
                builder.add_rigid(entry.address, &things.bodies.store[id], soft_node_count);
            }
            _ => {}
        }
    }
    let jobs = StrictJobs {
        nodes: arena.extend(&builder.node_jobs)..arena.end(),
        clusters: arena.extend(&builder.cluster_jobs)..arena.end(),
        edges: arena.extend(&builder.edge_jobs)..arena.end(),
        node_count: soft_node_count + builder.rigid_vertices.len(),
        embedding_count: builder.embeddings.len() as u32,
    };
    let offsets = StrictOffsets {
        edges: arena.extend(&builder.edges),
        triangles: arena.extend(&builder.triangles),
        rigid_vertices: arena.extend(&builder.rigid_vertices),
        first_rigid_node: soft_node_count as u32,
        embeddings: arena.extend(&builder.embeddings),
        first_embedded: jobs.node_count as u32,
        clusters: jobs.clusters.start,
        cluster_count: jobs.clusters.len() as u32,
        floor,
        reach,
        ..StrictOffsets::default()
    };
    (jobs, offsets)
}

/// The quads of a cluster's tree on the device: for each node, a box now and one at the step's end.
pub const TREE_QUADS: u32 = 4 * CLUSTER_NODES as u32;
