//! A copy of where a soft body's collision mesh is, for queries and sensors on the CPU.

use std::sync::{Arc, OnceLock};

use glam::Vec3;

use super::body::SoftBody;
use super::records::{Frame, Point};
use super::{SoftBodies, SoftId, Topology};
use crate::base::Result;
use crate::geometry::Aabb;
use crate::gpu::{Fetch, Spares};
use crate::rigid::{Impact, Layers, Piece, PlacedShape};

/// A box of the tree is around this many of the level below. The mesh's triangles are in an order in which such runs are compact.
const BRANCHES: usize = 8;

/// All of a surface but its points.
struct Identity {
    id: SoftId,
    user_data: u64,
    masks: [u32; 2],
    thickness: f32,
    topology: Arc<Topology>,
}

/// The surface that a soft body collides by, as it was after one step. [`World::read_surfaces`](crate::World::read_surfaces) gives
/// these, for queries that must not wait.
pub struct SoftSurface {
    identity: Identity,
    vertices: Vec<Vec3>,
    bounds: Aabb,
    /// The boxes around runs of triangles, and then around runs of those. They are made when first needed.
    levels: OnceLock<Vec<Vec<Aabb>>>,
}

/// One on its way from the device.
pub struct ComingSurface {
    identity: Identity,
    frames: Fetch<Frame>,
    points: Fetch<Point>,
}

impl Identity {
    fn of(id: SoftId, body: &SoftBody) -> Self {
        Self {
            id,
            user_data: body.def.user_data,
            masks: body.layer_masks(),
            thickness: body.thickness(),
            topology: Arc::clone(&body.topology),
        }
    }

    fn at(self, origin: Vec3, points: &[Point]) -> SoftSurface {
        let (mesh, is_solid) = (self.topology.collision_mesh(), self.topology.solid.is_some());
        let position = |vertex| origin + mesh.position(is_solid, vertex, |slot| points[slot as usize].position);
        let vertices = Vec::from_iter((0..mesh.vertex_count).map(position));
        SoftSurface {
            bounds: Aabb::of(vertices.iter().copied()).grown(self.thickness),
            vertices,
            identity: self,
            levels: OnceLock::new(),
        }
    }
}

impl ComingSurface {
    pub fn is_ready(&self) -> bool {
        self.frames.is_ready() && self.points.is_ready()
    }

    pub fn finish(self, spares: &mut Spares) -> Result<SoftSurface> {
        Ok(self.identity.at(self.frames.finish_keeping(spares)?[0].origin, &self.points.finish_keeping(spares)?))
    }
}

impl SoftSurface {
    /// Its body.
    pub fn id(&self) -> SoftId {
        self.identity.id
    }

    /// The box around it.
    pub fn bounds(&self) -> Aabb {
        self.bounds
    }

    /// The mean of its vertices (m).
    pub fn center(&self) -> Vec3 {
        (self.vertices.iter().map(|vertex| vertex.as_dvec3()).sum::<glam::DVec3>() / self.vertices.len() as f64)
            .as_vec3()
    }

    pub(crate) fn user_data(&self) -> u64 {
        self.identity.user_data
    }

    /// Its layers, and those that it collides with.
    pub(crate) fn masks(&self) -> [Layers; 2] {
        self.identity.masks.map(Layers)
    }

    fn corners(&self, triangle: usize) -> [Vec3; 3] {
        self.identity.topology.collision_mesh().triangles[triangle]
            .truncate()
            .to_array()
            .map(|vertex| self.vertices[vertex as usize])
    }

    fn levels(&self) -> &[Vec<Aabb>] {
        self.levels.get_or_init(|| {
            let count = self.identity.topology.collision_mesh().triangles.len();
            let leaves = (0..count).map(|triangle| Aabb::of(self.corners(triangle)).grown(self.identity.thickness));
            let above = |level: &Vec<Aabb>| {
                (level.len() > 1).then(|| {
                    level.chunks(BRANCHES).map(|run| run.iter().copied().fold(Aabb::EMPTY, Aabb::union)).collect()
                })
            };
            std::iter::successors(Some(leaves.collect()), above).collect()
        })
    }

    /// Visits the triangles whose boxes `may_meet` something.
    fn each_triangle(&self, may_meet: impl Fn(&Aabb) -> bool, mut visit: impl FnMut([Vec3; 3])) {
        if !may_meet(&self.bounds) {
            return;
        }
        let levels = self.levels();
        let mut waiting = vec![(levels.len() - 1, 0)];
        while let Some((level, index)) = waiting.pop() {
            match levels[level].get(index).filter(|bounds| may_meet(bounds)) {
                Some(_) if level == 0 => visit(self.corners(index)),
                Some(_) => waiting.extend((0..BRANCHES).map(|branch| (level - 1, index * BRANCHES + branch))),
                None => {}
            }
        }
    }

    /// Calls `visit` with the distance and the normal of each crossing of a ray, and the corners there.
    fn each_crossing(&self, origin: Vec3, direction: Vec3, reach: f32, mut visit: impl FnMut(f32, Vec3, [Vec3; 3])) {
        let per_metre = direction.recip().clamp(Vec3::splat(-1e30), Vec3::splat(1e30));
        let is_crossed = |bounds: &Aabb| {
            let [low, high] = [bounds.min, bounds.max].map(|corner| (corner - origin) * per_metre);
            low.min(high).max_element().max(0.0) <= low.max(high).min_element().min(reach)
        };
        self.each_triangle(is_crossed, |corners| {
            let hit = Piece::of_corners(corners.map(|corner| corner - origin), self.identity.thickness)
                .cast(Vec3::ZERO, direction);
            hit.into_iter()
                .filter(|(distance, _)| *distance <= reach)
                .for_each(|(distance, normal)| visit(distance, normal, corners));
        });
    }

    /// A ray meets the triangles from either side, and a rope at its thickness.
    pub(crate) fn cast_ray(&self, origin: Vec3, direction: Vec3, reach: f32) -> Option<Impact> {
        let mut first = None::<Impact>;
        self.each_crossing(origin, direction, reach, |distance, normal, _| {
            if first.is_none_or(|first| distance < first.distance) {
                first = Some(Impact { distance, point: origin + direction * distance, normal });
            }
        });
        first
    }

    pub(crate) fn cast(&self, shape: &PlacedShape, direction: Vec3, reach: f32) -> Option<Impact> {
        let (path, mut first) = (shape.bounds().swept(direction * reach), None::<Impact>);
        self.each_triangle(
            |bounds| bounds.overlaps(&path),
            |corners| {
                let reach = first.map_or(reach, |first| first.distance);
                first = shape.cast_at_triangle(corners, self.identity.thickness, direction, reach).or(first);
            },
        );
        first
    }

    /// Whether a point is inside it, if it is closed: a ray from there leaves once more than it enters.
    fn encloses(&self, point: Vec3) -> bool {
        let (direction, mut exits) = (Vec3::new(0.31, 0.89, 0.17).normalize(), 0.0);
        if self.identity.topology.is_closed() && self.bounds.holds(point) {
            self.each_crossing(point, direction, f32::MAX, |_, _, [a, b, c]| {
                exits += (b - a).cross(c - a).dot(direction).signum()
            });
        }
        exits > 0.0
    }

    /// A closed body counts as filled.
    pub(crate) fn overlaps(&self, shape: &PlacedShape) -> bool {
        let is_met = std::cell::Cell::new(false);
        self.each_triangle(
            |bounds| !is_met.get() && shape.may_reach(bounds),
            |corners| is_met.set(shape.overlaps_triangle(corners, self.identity.thickness)),
        );
        is_met.get() || (shape.may_reach(&self.bounds) && shape.any_point().is_some_and(|point| self.encloses(point)))
    }
}

impl SoftBody {
    /// Whether anything can touch it.
    pub fn is_solid(&self) -> bool {
        self.def.enabled && self.def.material.collides
    }
}

impl SoftBodies {
    /// Starts to read a body's surface, without waiting.
    pub fn fetch_surface(&mut self, id: SoftId, spares: &mut Spares) -> Result<ComingSurface> {
        let body = &self.bodies[id];
        Ok(ComingSurface {
            identity: Identity::of(id, body),
            frames: self.frames.fetch_reusing(body.frames.start..body.frames.start + 1, spares)?,
            points: self
                .points
                .fetch_reusing(body.points.start..body.points.start + body.topology.node_count, spares)?,
        })
    }

    /// Those of all bodies that can be touched. On the GPU path this waits.
    pub fn surfaces(&self) -> Result<Vec<SoftSurface>> {
        if self.bodies.is_empty() {
            return Ok(Vec::new());
        }
        let (frames, points) = (self.frames.peek()?, self.points.peek()?);
        let solid = self.bodies.iter().filter(|(_, body)| body.is_solid());
        Ok(solid
            .map(|(id, body)| Identity::of(id, body).at(frames[body.frames.start].origin, &points[body.points.clone()]))
            .collect())
    }
}
