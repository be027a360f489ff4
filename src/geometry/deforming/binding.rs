//! Points that ride on a deforming mesh.

use std::cell::Cell;

use glam::{Mat3, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use super::DeformingMesh;
use crate::geometry::closest::{on_triangle, weights_in};

/// A point of a triangle, and an offset from that which turns with the triangle.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Binding {
    /// Its index in the mesh.
    pub triangle: u32,
    /// The barycentric weights of the second and the third corner.
    pub weights: Vec2,
    /// Along the first side, across it, and along the normal (m).
    pub offset: Vec3,
}

fn axes([a, b, c]: [Vec3; 3]) -> Mat3 {
    let along = (b - a).normalize_or(Vec3::X);
    let normal = along.cross(c - a).try_normalize().unwrap_or_else(|| along.any_orthonormal_vector());
    Mat3::from_cols(along, normal.cross(along), normal)
}

impl Binding {
    /// Where it is if its triangle has these corners.
    pub fn position(&self, corners @ [a, b, c]: [Vec3; 3]) -> Vec3 {
        a + (b - a) * self.weights.x + (c - a) * self.weights.y + axes(corners) * self.offset
    }
}

impl DeformingMesh {
    /// Binds `point` to the nearest point of the surface as that now is. Of faces that are as near, it takes the first.
    pub fn bind(&self, point: Vec3) -> Binding {
        let nearest_on = |face: u32| {
            let corners @ [a, b, c] = self.corners(face);
            (b - a).cross(c - a).try_normalize().map_or(a, |normal| on_triangle(corners, normal, point))
        };
        let best = Cell::new((f32::INFINITY, 0));
        self.each_face(
            |bounds| point.clamp(bounds.min, bounds.max).distance_squared(point) <= best.get().0,
            |face| {
                let squared = nearest_on(face).distance_squared(point);
                if squared < best.get().0 {
                    best.set((squared, face));
                }
            },
        );
        let (face, corners) = (best.get().1, self.corners(best.get().1));
        let (triangle, weights) = (self.topology.triangles[face as usize], weights_in(corners, nearest_on(face)));
        let on_surface = Binding { triangle, weights, offset: Vec3::ZERO };
        Binding { offset: axes(corners).transpose() * (point - on_surface.position(corners)), ..on_surface }
    }
}
