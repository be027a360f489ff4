//! Finds what is under the cursor.

use glam::Vec3;

use crate::base::Result;
use crate::rigid::{BodyId, Layers};
use crate::soft::{SoftId, SoftView};
use crate::world::World;

/// A rope or network is picked within this angle (rad) of one of its points.
const NEAR_MISS: f32 = 0.015;

#[derive(Clone, Copy)]
pub struct Ray {
    pub origin: Vec3,
    /// Of length 1.
    pub direction: Vec3,
}

impl Ray {
    pub fn at(self, distance: f32) -> Vec3 {
        self.origin + self.direction * distance
    }

    /// The distance to a triangle along the ray, and the barycentric coordinates of the hit.
    fn meets(self, [a, b, c]: [Vec3; 3]) -> Option<(f32, Vec3)> {
        let [a, b, c] = [a, b, c].map(|corner| corner - self.origin);
        let volumes = Vec3::from_array([b.cross(c), c.cross(a), a.cross(b)].map(|side| side.dot(self.direction)));
        let weights = volumes / volumes.element_sum();
        let distance = (a * weights.x + b * weights.y + c * weights.z).dot(self.direction);
        (weights.min_element() >= 0.0 && distance > 0.0).then_some((distance, weights))
    }
}

#[derive(Clone, Copy)]
pub enum Picked {
    Body(BodyId),
    /// With the index of the point.
    Soft(SoftId, u32),
}

fn on_soft(ray: Ray, view: &SoftView<'_>) -> Option<(f32, u32)> {
    let points: Vec<Vec3> = view.points().map(|point| point.position).collect();
    let triangles = view.triangles();
    let on_faces = triangles.iter().filter_map(|face| {
        let (distance, weights) = ray.meets(face.map(|point| points[point as usize]))?;
        Some((distance, face[weights.max_position()]))
    });
    let bare = (0..).zip(&points).filter(|_| triangles.is_empty());
    let near = bare.map(|(index, &point)| ((point - ray.origin).dot(ray.direction), index));
    let near =
        near.filter(|&(distance, index)| ray.at(distance).distance(points[index as usize]) < NEAR_MISS * distance);
    on_faces.chain(near).min_by(|a, b| a.0.total_cmp(&b.0))
}

/// The first thing along a ray, and how far that is (m). On the GPU path this reads the soft bodies back.
pub fn pick(world: &mut World, ray: Ray) -> Result<Option<(f32, Picked)>> {
    let rigid = world.cast_ray(ray.origin, ray.direction, 1e6, Layers::ALL)?;
    let mut found: Vec<_> = rigid.map(|hit| (hit.distance, Picked::Body(hit.body))).into_iter().collect();
    for id in world.soft_bodies() {
        let view = world.soft(id)?;
        found.extend(
            on_soft(ray, &view)
                .filter(|_| view.def().enabled)
                .map(|(distance, point)| (distance, Picked::Soft(id, point))),
        );
    }
    Ok(found.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)))
}
