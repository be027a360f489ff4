//! The meshes that deform, in the collider table. The twin of `shaders/collision/deforming.wgsl`.
//!
//! Each has its faces, a quad each; its tree, whose leaves say where their faces end; and two quads for each vertex: where that is
//! at the start and at the end of the step, in the body's axes. Only the last two parts change.

use glam::{Quat, UVec4, Vec3, Vec4};
use rustc_hash::FxHashMap;

use super::Triangle;
use super::table::{Collider, Node};
use crate::base::tasks::in_tasks;
use crate::geometry::DeformingMesh;
use crate::gpu::{Address, Arena, Mirror, Quad, quads};
use crate::rigid::{Bodies, BodyId};

/// The nodes, or the vertices, that are worth a task.
const TASK_RECORDS: usize = 8192;

#[derive(Clone, Copy)]
pub struct Place {
    faces: Address,
    tree: Address,
    vertices: Address,
    /// That of the mesh when it was last written.
    revision: Option<u64>,
}

impl Place {
    /// The collider, with the addresses of its mesh.
    pub fn linked(self, collider: Collider) -> Collider {
        Collider { faces: self.faces, tree: self.tree, tree_end: self.vertices, vertices: self.vertices, ..collider }
    }

    fn write(self, mesh: &DeformingMesh, table: &mut Mirror<Quad>) {
        let (own, links, [start, end]) = (self.tree as usize, &mesh.topology.links, &mesh.poses);
        let records = table.overwrite(own..self.vertices as usize + 2 * start.len());
        let (nodes, vertices) = records.as_chunks_mut().0.split_at_mut(links.len());
        let write_nodes = |first: usize, nodes: &mut [[Quad; 2]]| {
            for ((node, [low, high]), link) in nodes.iter_mut().zip(&mesh.boxes[first..]).zip(&links[first..]) {
                let skip = self.tree + link.skip * quads::<Node>();
                *node = bytemuck::cast(Node { low: low.truncate(), skip, high: high.truncate(), leaf: link.face_end });
            }
        };
        in_tasks(nodes, TASK_RECORDS, &write_nodes);
        in_tasks(vertices, TASK_RECORDS, &|first, vertices| {
            vertices.iter_mut().zip(start[first..].iter().zip(&end[first..])).for_each(|(own, (a, b))| *own = [*a, *b]);
        });
    }
}

#[derive(Default)]
pub struct DeformingTrees(FxHashMap<BodyId, Place>);

impl DeformingTrees {
    /// Makes room for every mesh that deforms.
    pub fn new(bodies: &Bodies, arena: &mut Arena) -> Self {
        let place = |(id, mesh): (BodyId, &DeformingMesh)| {
            let faces = arena.extend(&mesh.topology.faces);
            let tree = arena.extend(&mesh.boxes);
            let vertices = arena.extend(&vec![[Vec4::ZERO; 2]; mesh.vertices().len()]);
            (id, Place { faces, tree, vertices, revision: None })
        };
        Self(bodies.deforming().map(place).collect())
    }

    pub fn has_room_for(&self, bodies: &Bodies) -> bool {
        bodies.deforming().all(|(id, _)| self.0.contains_key(&id))
    }

    pub fn place(&self, id: BodyId) -> Option<Place> {
        self.0.get(&id).copied()
    }

    /// Writes those that have moved.
    pub fn write(&mut self, bodies: &Bodies, table: &mut Mirror<Quad>) {
        for (id, mesh) in bodies.deforming() {
            let Some(place) = self.0.get_mut(&id) else { continue };
            if place.revision.replace(mesh.revision) != Some(mesh.revision) {
                place.write(mesh, table);
            }
        }
    }
}

/// A face of a deforming mesh, in its axes.
#[derive(Clone, Copy)]
pub struct Face {
    /// At the start of the step, and at its end.
    pub corners: [[Vec4; 3]; 2],
    pub is_one_sided: bool,
}

impl Face {
    #[inline(always)]
    pub fn load(table: &[Quad], mesh: &Collider, index: u32) -> Self {
        let face: &UVec4 = Arena::get(table, mesh.faces + index);
        let (a, b, c): (&[Quad; 2], &[Quad; 2], &[Quad; 2]) = (
            Arena::get(table, mesh.vertices + 2 * face.x),
            Arena::get(table, mesh.vertices + 2 * face.y),
            Arena::get(table, mesh.vertices + 2 * face.z),
        );
        Self { corners: [[a[0], b[0], c[0]], [a[1], b[1], c[1]]], is_one_sided: face.w != 0 }
    }

    /// The lowest and the highest corner of the box around both poses.
    #[inline(always)]
    pub fn bounds(&self) -> [Vec3; 2] {
        let [[a, b, c], [d, e, f]] = self.corners;
        [a.min(b).min(c).min(d.min(e).min(f)).truncate(), a.max(b).max(c).max(d.max(e).max(f)).truncate()]
    }

    /// In the world, for a step of `dt` in which the body makes this `turn`. Its corners follow the chords of their arcs.
    #[inline(always)]
    pub fn placed(&self, mesh: &Collider, turn: Quat, dt: f32) -> Triangle {
        let Collider { rounding, sqrt_friction, restitution, name, .. } = *mesh;
        let (mut positions, mut velocities) = ([Vec3::ZERO; 3], [Vec3::ZERO; 3]);
        for corner in 0..3 {
            let start = mesh.origin + mesh.rotation * self.corners[0][corner].truncate();
            let end = mesh.origin + mesh.rotation * self.corners[1][corner].truncate();
            positions[corner] = mesh.position + start;
            velocities[corner] = mesh.velocity + (turn * end - start) / dt;
        }
        Triangle { rounding, sqrt_friction, restitution, name, ..Triangle::default() }.placed(positions, velocities)
    }
}
