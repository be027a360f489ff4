//! Lays a texture on a shape.

use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3, vec2};

use super::paint::PaintedFace;
use super::{Aabb, Shape};

/// Gives the faces of one shape their paint: a mesh's own, with texture coordinates made for it if it has none.
pub struct Unwrapper<'a> {
    shape: &'a Shape,
    bounds: Aabb,
}

/// A place on the side of a box that `normal` is nearest to, as that is seen from outside: to the right, and down. On top, up is −z.
fn on_side(normal: Vec3, at: Vec3) -> Vec2 {
    match normal.abs().max_position() {
        0 => vec2(-at.z * normal.x.signum(), -at.y),
        1 => vec2(at.x, at.z * normal.y.signum()),
        _ => vec2(at.x * normal.z.signum(), -at.y),
    }
}

/// Brings the three turns of a triangle to one side of the seam, where they pass from 1 to 0. A corner on the axis has none, and takes
/// the mean of the others.
fn across_seam(turns: [Option<f32>; 3]) -> [f32; 3] {
    let first = turns.into_iter().flatten().next().unwrap_or(0.0);
    let near = turns.map(|turn| turn.map(|turn| turn - (turn - first).round()));
    let mean = near.iter().flatten().sum::<f32>() / near.iter().flatten().count().max(1) as f32;
    near.map(|turn| turn.unwrap_or(mean))
}

impl<'a> Unwrapper<'a> {
    pub fn new(shape: &'a Shape) -> Self {
        Self { shape, bounds: shape.bounds() }
    }

    /// The triangle of this index, whose corners are the shape's `vertices` and are at `places` about its origin.
    pub fn face(&self, triangle: usize, vertices: [u32; 3], places: [Vec3; 3]) -> PaintedFace {
        let paint = self.shape.paint();
        let mut face = paint.map_or_else(PaintedFace::default, |paint| paint.face(triangle, vertices));
        if !paint.is_some_and(|paint| paint.has_uvs) {
            face.corners.iter_mut().zip(self.uvs(places)).for_each(|(corner, uv)| corner.uv = uv);
        }
        face
    }

    fn uvs(&self, places: [Vec3; 3]) -> [Vec2; 3] {
        let ([a, b, c], size) = (places, self.bounds.size());
        let normal = (b - a).cross(c - a);
        // Around y, with the middle of the texture toward +z.
        let around = |downs: [f32; 3]| {
            let turn = |at: Vec3| (at.x.hypot(at.z) > 1e-4 * size.x).then(|| at.x.atan2(at.z) / TAU + 0.5);
            let turns = across_seam(places.map(turn));
            [0, 1, 2].map(|corner| vec2(turns[corner], downs[corner]))
        };
        match *self.shape {
            Shape::Plane { normal } => {
                let level = glam::Quat::from_rotation_arc(normal.normalize(), Vec3::Y);
                places.map(|at| on_side(Vec3::Y, level * at))
            }
            Shape::Sheet { size, .. } => places.map(|at| vec2(at.x, at.z) / size + 0.5),
            Shape::Box { .. } | Shape::Aabb { .. } => places.map(|at| on_side(normal, at / size) + 0.5),
            Shape::Sphere { .. } => around(places.map(|at| at.angle_between(Vec3::Y) / PI)),
            Shape::Cylinder { .. } if normal.y.abs() > 0.5 * normal.length() => {
                places.map(|at| on_side(normal, at / size) + 0.5)
            }
            Shape::Capsule { .. } | Shape::Cylinder { .. } => around(places.map(|at| 0.5 - at.y / size.y)),
            Shape::Torus { radius, .. } => {
                around(across_seam(places.map(|at| Some(0.5 - at.y.atan2(at.x.hypot(at.z) - radius) / TAU))))
            }
            _ => {
                // A surface that is mostly level, such as terrain, is covered from above without seams.
                let is_level = size.y < 0.25 * size.x.min(size.z) && normal.y.abs() > 0.3 * normal.length();
                let side = if is_level { Vec3::Y * normal.y } else { normal };
                places.map(|at| on_side(side, (at - self.bounds.center()) / size.max_element()) + 0.5)
            }
        }
    }
}
