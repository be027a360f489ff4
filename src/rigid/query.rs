//! Ray casts, sphere casts and overlap queries, through the broad phase.

use glam::{Quat, Vec3};

use super::body::Body;

use super::{Bodies, BodyId, Layers, PlacedShape};
use crate::base::{Result, check};
use crate::geometry::{Aabb, Shape};

/// Where a ray meets a rigid body.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RayHit {
    /// The body.
    pub body: BodyId,
    /// From the ray's origin (m).
    pub distance: f32,
    /// In the world (m).
    pub point: Vec3,
    /// Out of the surface, toward where the ray came from.
    pub normal: Vec3,
}

impl RayHit {
    /// Nearest first. Equal distances go by body id, so the order of the tree does not matter.
    fn order(&self, other: &Self) -> std::cmp::Ordering {
        self.distance.total_cmp(&other.distance).then(self.body.cmp(&other.body))
    }
}

impl Bodies {
    /// The first `wanted` body that a ray hits. `direction` is a unit vector.
    pub fn cast(
        &self,
        origin: Vec3,
        direction: Vec3,
        max_distance: f32,
        wanted: impl Fn(BodyId, &Body) -> bool,
    ) -> Option<RayHit> {
        let mut first: Option<RayHit> = None;
        self.broad.cast_ray(origin, direction, max_distance, |id| {
            let body = &self.store[id];
            let hit = wanted(id, body)
                .then(|| body.collision_shape.cast(&body.pose(origin), Vec3::ZERO, direction, max_distance))
                .flatten();
            let hit = hit.map(|hit| RayHit {
                body: id,
                distance: hit.distance,
                point: origin + direction * hit.distance,
                normal: hit.normal,
            });
            first = first.into_iter().chain(hit).min_by(RayHit::order);
            first.map_or(max_distance, |hit| hit.distance)
        });
        first
    }

    /// The same for a sphere of `radius`, among the hits that `counts` accepts. The distance is that of its centre, and
    /// the point is on its surface.
    pub(super) fn cast_sphere(
        &self,
        (origin, radius): (Vec3, f32),
        direction: Vec3,
        max_distance: f32,
        wanted: impl Fn(BodyId, &Body) -> bool,
        counts: impl Fn(&RayHit) -> bool,
    ) -> Option<RayHit> {
        let mut first: Option<RayHit> = None;
        self.broad.overlapping(
            &self.store,
            &Aabb::of([origin, origin + direction * max_distance]).grown(radius),
            |id| {
                let body = &self.store[id];
                let hit = wanted(id, body)
                    .then(|| body.collision_shape.cast_sphere(&body.pose(origin), direction, max_distance, radius));
                let hit = hit.flatten().map(|hit| RayHit {
                    body: id,
                    distance: hit.distance,
                    point: origin + direction * hit.distance - hit.normal * radius,
                    normal: hit.normal,
                });
                first = first.into_iter().chain(hit.filter(&counts)).min_by(RayHit::order);
            },
        );
        first
    }

    pub fn cast_ray(
        &mut self,
        origin: Vec3,
        direction: Vec3,
        max_distance: f32,
        layers: Layers,
    ) -> Result<Option<RayHit>> {
        check::vector("origin", origin).and(check::direction("direction", direction))?;
        check::range("reach", max_distance, 0.0..=f32::INFINITY)?;
        self.refresh_trees();
        Ok(self.cast(origin, direction.normalize(), max_distance, |_, body| body.is_in(layers)))
    }

    pub fn overlapping(
        &mut self,
        shape: &Shape,
        position: Vec3,
        rotation: Quat,
        layers: Layers,
    ) -> Result<Vec<BodyId>> {
        let (placed, mut found) = (PlacedShape::new(shape, position, rotation)?, Vec::new());
        self.refresh_trees();
        self.each_within(&placed.bounds(), |id, body| {
            found.extend((body.is_in(layers) && placed.overlaps(body)).then_some(id))
        });
        found.sort_unstable();
        Ok(found)
    }
}
