//! Everything about a soft body that depends only on its shape. Bodies of one shape share it.
//!
//! Points are renumbered, and a point's new index is its *slot*. Each patch of the first round is one run of slots. A
//! *node* is a point that has mass. In a solid the nodes are the lattice's and take the first slots, and the points of
//! the embedded surface follow. A body that has torn has a topology of its own, in which the new nodes follow the old.

use std::sync::OnceLock;

use glam::{DVec3, UVec2, Vec3, Vec4};

use super::collision_mesh::CollisionMesh;
use super::network::Network;
use super::patches;
use super::rings::push_rings;
use super::spring_tables::SpringTables;
use crate::geometry::holes::Capped;
use crate::geometry::lattice::{CoarseSurface, Lattice};
use crate::geometry::paint::PaintedFace;
use crate::geometry::sets::DisjointSets;
use crate::geometry::{Aabb, Shape, TriMesh, Unwrapper};
use crate::gpu::{Address, Arena, Quad};
use crate::lanes::LANES;

/// How a shape is discretised.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Structure {
    /// Its points and springs.
    Springs,
    /// A sheet without springs to second neighbours, because it has a `bending` stiffness.
    NoBendSprings,
    /// A lattice of this many cells along its longest side.
    Solid(u32),
}

/// The lattice that a solid's surface is embedded in. Its cells' corners are slots, and its embeddings are in the order
/// of the surface's slots.
pub struct Solid {
    pub lattice: Lattice,
    /// What it collides as.
    pub coarse_surface: CoarseSurface,
}

/// What tearing has left of a shape. Indices are slots.
#[derive(Clone)]
pub struct Torn {
    /// For each new node, the node of the intact shape that it was split from.
    pub sources: Vec<u32>,
    /// Each node's share of the mass.
    pub shares: Vec<f32>,
    pub springs: Vec<[u32; 2]>,
    /// The intact shape's, in the same order.
    pub triangles: Vec<[u32; 3]>,
    /// The springs that have broken so far.
    pub broken: u64,
}

pub struct Topology {
    pub shape: Shape,
    pub structure: Structure,
    pub solid: Option<Solid>,
    pub torn: Option<Torn>,
    collision_mesh: OnceLock<CollisionMesh>,
    spring_words: OnceLock<Vec<u32>>,
    piece_count: OnceLock<usize>,
    /// The points that have mass. They take the first slots.
    pub node_count: usize,
    /// The slot of each of the shape's points, and then of each that tearing has added.
    pub slots: Vec<u32>,
    /// The rest shape's centre of mass, about the shape's origin (m).
    pub center: Vec3,
    pub springs: Vec<[u32; 2]>,
    pub triangles: Vec<[u32; 3]>,
    /// Those of the intact shape.
    pub open_edges: usize,
    /// The holes in a solid's surface, and the triangles that close them.
    pub hole_count: usize,
    pub caps: Vec<[u32; 3]>,
    /// m².
    pub area: f32,
    /// 0 unless it is closed, or is a solid whose holes are capped (m³).
    pub volume: f32,
    /// What `hull()` encloses (m³).
    pub hull_volume: f32,
    /// m.
    pub diagonal: f32,
    /// What the kernels read. Addresses in it count from its start, where `rest()` is.
    pub quads: Vec<Quad>,
    /// A `Span` for each eight slots, which lists their one-rings.
    pub rings: Address,
    pub tables: SpringTables,
}

impl Topology {
    pub fn new(shape: &Shape, structure: Structure) -> Self {
        let mut own = Network::new(shape, structure);
        let open_edges = own.surface.as_ref().map_or(0, TriMesh::open_edges);
        let capped = match (structure, &mut own.surface) {
            (Structure::Solid(_), Some(surface)) if open_edges > 0 => cap_holes(surface),
            _ => None,
        };
        let closed = if open_edges == 0 { own.surface.as_ref() } else { capped.as_ref().map(|capped| &capped.mesh) };
        let closed = closed.filter(|mesh| mesh.has_volume());
        let enclosed = |mesh: Option<&TriMesh>| mesh.map_or(0.0, |mesh| mesh.volume().max(0.0) as f32);
        let volume = enclosed(closed);
        let mut solid = match (structure, closed) {
            (Structure::Solid(resolution), Some(mesh)) => {
                let (lattice, coarse_surface) = Lattice::new(mesh, resolution);
                Some(Solid { lattice, coarse_surface })
            }
            _ => None,
        };
        let lattice_nodes = solid.as_ref().map(|solid| Network::of_nodes(&solid.lattice));
        let nodes = lattice_nodes.as_ref().unwrap_or(&own);

        let grid = if let Shape::Sheet { resolution, .. } = shape { *resolution } else { UVec2::ZERO };
        let order = patches::compact_order(nodes.layout_positions(), grid);
        let mut slots = vec![0; order.len()];
        (0..).zip(&order).for_each(|(slot, &node)| slots[node as usize] = slot);
        let springs: Vec<_> = nodes.springs.iter().map(|ends| ends.map(|end| slots[end as usize])).collect();
        let center: DVec3 = nodes.positions.iter().zip(&nodes.shares).map(|(at, share)| at.as_dvec3() * share).sum();
        let mut rest: Vec<Vec4> = order.iter().map(|&node| nodes.at_rest(node as usize, center)).collect();
        rest.resize(rest.len().next_multiple_of(LANES), Vec4::ZERO);
        let colored_patches = patches::rounds(rest.len(), &springs);

        if let Some(Solid { lattice, .. }) = &mut solid {
            let corners = lattice.cells.iter_mut().flat_map(|cell| &mut cell.corners);
            corners.chain(lattice.hull.as_flattened_mut()).for_each(|node| *node = slots[*node as usize]);
            slots = (rest.len() as u32..).take(own.positions.len()).collect();
            rest.extend((0..slots.len()).map(|point| own.at_rest(point, center)));
            rest.resize(rest.len().next_multiple_of(LANES), Vec4::ZERO);
        }
        let faces = own.surface.iter().flat_map(|mesh| &mesh.triangles);
        let triangles: Vec<_> = faces.map(|face| face.map(|point| slots[point as usize])).collect();
        let caps = capped.iter().flat_map(Capped::caps).map(|face| face.map(|point| slots[point as usize])).collect();
        if let Shape::Mesh(mesh) = shape {
            slots = (0..slots.len() as u32).map(|point| slots[mesh.layout_rank(point) as usize]).collect();
        }
        let hull = solid.as_ref().map_or(&[][..], |solid| &solid.lattice.hull);
        let mut arena = Arena(rest.clone());
        Self {
            shape: shape.clone(),
            structure,
            torn: None,
            collision_mesh: OnceLock::new(),
            spring_words: OnceLock::new(),
            piece_count: OnceLock::new(),
            node_count: order.len(),
            center: center.as_vec3(),
            open_edges,
            hole_count: capped.map_or(0, |capped| capped.hole_count),
            caps,
            area: own.surface.as_ref().map_or(0.0, |mesh| mesh.area() as f32),
            volume,
            hull_volume: lattice_nodes
                .as_ref()
                .map_or(volume, |lattice_nodes| enclosed(lattice_nodes.surface.as_ref())),
            diagonal: Aabb::of(own.positions.iter().copied()).size().length(),
            rings: push_rings(&mut arena, rest.len(), &[&triangles, hull].concat()),
            tables: SpringTables::push(&mut arena, &rest, &colored_patches, volume > 0.0),
            quads: arena.0,
            slots,
            springs,
            triangles,
            solid,
        }
    }

    /// What is left of this intact one. It encloses nothing.
    pub fn torn(&self, torn: Torn) -> Self {
        let node_count = torn.shares.len();
        let places = (0..self.node_count as u32).chain(torn.sources.iter().copied());
        let mut rest = Vec::from_iter(places.zip(&torn.shares).map(|(slot, &share)| self.at_rest(slot).extend(share)));
        rest.resize(node_count.next_multiple_of(LANES), Vec4::ZERO);
        let mut arena = Arena(rest.clone());
        Self {
            shape: self.shape.clone(),
            solid: None,
            collision_mesh: OnceLock::new(),
            spring_words: OnceLock::new(),
            piece_count: OnceLock::new(),
            node_count,
            slots: self.slots.iter().copied().chain(self.node_count as u32..node_count as u32).collect(),
            springs: torn.springs.clone(),
            triangles: torn.triangles.clone(),
            caps: Vec::new(),
            volume: 0.0,
            hull_volume: 0.0,
            rings: push_rings(&mut arena, rest.len(), &torn.triangles),
            tables: SpringTables::push(&mut arena, &rest, &patches::rounds(rest.len(), &torn.springs), false),
            quads: arena.0,
            torn: Some(torn),
            ..*self
        }
    }

    /// The number of nodes, padded with massless ones to a multiple of eight.
    pub fn slot_count(&self) -> usize {
        self.node_count.next_multiple_of(LANES)
    }

    /// For each slot, its offset from the centre of mass at rest (m), and in `w` its share of the mass. A solid's
    /// embedded points follow, with their shares of its area.
    pub fn rest(&self) -> &[Vec4] {
        let embedded = if self.solid.is_some() { self.slots.len().next_multiple_of(LANES) } else { 0 };
        &self.quads[..self.slot_count() + embedded]
    }

    /// The part of `rest()` that has mass.
    pub fn nodes(&self) -> &[Vec4] {
        &self.quads[..self.node_count]
    }

    /// The faces between its nodes, which air and pressure act on.
    pub fn hull(&self) -> &[[u32; 3]] {
        self.solid.as_ref().map_or(&self.triangles, |solid| &solid.lattice.hull)
    }

    pub fn collision_mesh(&self) -> &CollisionMesh {
        self.collision_mesh.get_or_init(|| CollisionMesh::new(self))
    }

    pub fn is_closed(&self) -> bool {
        self.volume > 0.0
    }

    /// The length (m) that default strengths scale with: the diameter of a sphere of its area, or else its diagonal.
    pub fn size(&self) -> f32 {
        if self.area > 0.0 { (self.area / std::f32::consts::PI).sqrt() } else { self.diagonal.max(1e-3) }
    }

    /// Where a slot is at rest, from the centre of mass (m).
    pub fn at_rest(&self, slot: u32) -> Vec3 {
        self.rest()[slot as usize].truncate()
    }

    /// The paint of each triangle. A node that tearing has added has that of the one that it was split from.
    pub fn painted_faces(&self) -> impl Fn(usize) -> PaintedFace {
        let sources = self.torn.as_ref().map_or(&[][..], |torn| &torn.sources);
        let (intact, added) = self.slots.split_at(self.slots.len() - sources.len());
        let mut points = vec![0; self.rest().len()];
        (0..).zip(intact).for_each(|(point, &slot)| points[slot as usize] = point);
        added.iter().zip(sources).for_each(|(&slot, &source)| points[slot as usize] = points[source as usize]);
        let unwrapper = Unwrapper::new(&self.shape);
        move |triangle| {
            let slots = self.triangles[triangle];
            unwrapper.face(
                triangle,
                slots.map(|slot| points[slot as usize]),
                slots.map(|slot| self.at_rest(slot) + self.center),
            )
        }
    }

    /// Between two slots (m).
    pub fn rest_distance(&self, [a, b]: [u32; 2]) -> f32 {
        self.at_rest(a).distance(self.at_rest(b))
    }

    /// For each of `springs`, its place among the words that a body keeps for them.
    pub fn spring_words(&self) -> &[u32] {
        self.spring_words.get_or_init(|| self.find_spring_words())
    }

    /// The slots of each set of nodes that its own springs or cells connect.
    pub fn pieces(&self) -> Vec<Vec<u32>> {
        let mut sets = DisjointSets::new(self.node_count);
        self.springs.iter().for_each(|&[a, b]| sets.join(a, b));
        for cell in self.solid.iter().flat_map(|solid| &solid.lattice.cells) {
            cell.corners.iter().for_each(|&corner| sets.join(cell.corners[0], corner));
        }
        sets.groups()
    }

    pub fn piece_count(&self) -> usize {
        *self.piece_count.get_or_init(|| self.pieces().len())
    }
}

/// Closes the holes of `surface`. It reverses the winding of `surface` if that was inside out.
fn cap_holes(surface: &mut TriMesh) -> Option<Capped> {
    let capped = Capped::new(surface)?;
    surface.triangles.copy_from_slice(capped.surface());
    Some(capped)
}
