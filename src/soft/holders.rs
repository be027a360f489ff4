//! Where a soft body does not collide with the moving bodies that it is pinned to: at the pins, which would fight the contact.

use glam::{Vec2, Vec3, Vec3Swizzles};

use super::body::SoftBody;
use super::pins::Holder;
use super::records::Point;
use crate::geometry::Shape;
use crate::rigid::Bodies;

/// A vertex is at a pin if it is within this many thicknesses of one, along the rest shape.
const PIN_REACH: f32 = 1.5;
/// A vertex is inside a holder if it is this deep (m). One that was placed on the surface is not.
const DEPTH: f32 = 1e-4;

/// Whether a point is inside a shape, in the shape's axes.
fn holds(shape: &Shape, point: Vec3) -> bool {
    match (shape, shape.as_round_box()) {
        (_, Some((half, radius))) => {
            let beyond = point.abs() - half;
            beyond.max(Vec3::ZERO).length() + beyond.max_element().min(0.0) < radius - DEPTH
        }
        (&Shape::Cylinder { radius, length }, _) => {
            (point.xz().length() - radius).max(point.y.abs() - length / 2.0) < -DEPTH
        }
        (Shape::Hull(hull), _) => hull.height_of(point) < -DEPTH,
        (Shape::Compound(compound), _) => {
            compound.parts().iter().any(|part| holds(&part.shape, part.rotation.conjugate() * (point - part.position)))
        }
        (&Shape::Torus { radius, tube }, _) => Vec2::new(point.xz().length() - radius, point.y).length() < tube - DEPTH,
        // A ray from inside leaves once more than it enters. Its direction is one that no modeller would choose for an edge.
        (Shape::Mesh(mesh), _) if mesh.bounds().holds(point) => {
            let ray = Vec3::new(0.31, 0.89, 0.17);
            let exits = |corners: [Vec3; 3]| {
                let [a, b, c] = corners.map(|corner| corner - point);
                let turns = Vec3::new(a.cross(b).dot(ray), b.cross(c).dot(ray), c.cross(a).dot(ray)).signum();
                let is_hit = turns == Vec3::splat(a.cross(b).dot(c).signum());
                i32::from(is_hit) * turns.x as i32
            };
            mesh.faces().map(exits).sum::<i32>() > 0 && mesh.open_edges() == 0
        }
        _ => false,
    }
}

impl SoftBody {
    /// Notes the vertices that are inside each body that it is newly pinned to. `points` are relative to `origin`.
    pub(super) fn note_holders(&mut self, origin: Vec3, points: &[Point], bodies: &Bodies) {
        for pin in &self.pins.each {
            if let Holder::Deforming(id) = pin.holder
                && self.holders.iter().all(|(known, _)| *known != id)
            {
                self.holders.push((id, Vec::new()));
            }
        }
        for id in self.attachments.iter().map(|attachment| attachment.body) {
            let Some(body) = bodies.store.get(id).filter(|_| self.holders.iter().all(|(known, _)| *known != id)) else {
                continue;
            };
            let mesh = self.topology.collision_mesh();
            let is_inside = |&vertex: &u32| {
                let position =
                    mesh.position(self.topology.solid.is_some(), vertex, |slot| points[slot as usize].position);
                let local = body.rotation.conjugate() * (origin - body.center + position) + body.local_center;
                holds(&body.properties.def.shape, local)
            };
            self.holders.push((id, (0..mesh.vertex_count).filter(is_inside).collect()));
        }
    }

    /// A bit for each vertex of its collision mesh that passes through its holders: those at a pin, and those that started inside
    /// a holder or next to one that did.
    pub fn exempt_vertices(&self) -> Vec<u32> {
        let (mesh, is_solid) = (self.topology.collision_mesh(), self.topology.solid.is_some());
        let mut is_pinned = vec![false; self.topology.slot_count()];
        self.holding().for_each(|attachment| is_pinned[attachment.slot as usize] = true);
        let is_held =
            |vertex| mesh.nodes_of(is_solid, vertex).any(|(slot, weight)| is_pinned[slot as usize] && weight > 0.0);
        let mut distances: Vec<f32> =
            (0..mesh.vertex_count).map(|vertex| if is_held(vertex) { 0.0 } else { f32::INFINITY }).collect();

        let at_rest = |vertex| mesh.position(is_solid, vertex, |slot| self.topology.rest()[slot as usize].truncate());
        let both_ways = || mesh.edges.iter().flat_map(|edge| [[edge.x, edge.y], [edge.y, edge.x]]);
        let (reach, mut has_spread) = (PIN_REACH * self.thickness(), true);
        while std::mem::take(&mut has_spread) {
            for [from, to] in both_ways() {
                let known = distances[from as usize];
                let distance = if known < reach { known + at_rest(from).distance(at_rest(to)) } else { known };
                if distance < reach.min(distances[to as usize]) {
                    distances[to as usize] = distance;
                    has_spread = true;
                }
            }
        }

        let mut was_inside = vec![false; distances.len()];
        self.holders.iter().flat_map(|(_, inside)| inside).for_each(|&vertex| was_inside[vertex as usize] = true);
        let near_pins = (0..mesh.vertex_count).filter(|&vertex| distances[vertex as usize].is_finite());
        let sunk = both_ways().filter(|&[from, _]| was_inside[from as usize]).flatten();
        let mut bits = vec![0; distances.len().div_ceil(u32::BITS as usize)];
        near_pins.chain(sunk).for_each(|vertex| bits[(vertex / u32::BITS) as usize] |= 1 << (vertex % u32::BITS));
        bits
    }
}
