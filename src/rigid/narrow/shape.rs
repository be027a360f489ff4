//! A body's collision shape, in its own frame: a plane, one convex piece, a compound of pieces under an octree, several such
//! shapes as parts, or a deforming mesh.

use std::f32::consts::TAU;
use std::sync::{Arc, OnceLock};

use glam::{Mat3, Vec3};

use super::ball_tree::BallTree;
use super::cylinder::Cylinder;
use super::piece::{Core, Piece, Pose, Triangle};
use super::ray::{self, Hit};
use crate::geometry::closest::sides;
use crate::geometry::{Aabb, DeformingMesh, Hull, MassProperties, Octree, Shape, TriMesh};

/// The capsules that make a torus. Their polygon is within 0.25% of the circle.
const TORUS_PIECES: u32 = 32;

pub struct Compound {
    pub pieces: Vec<Piece<'static>>,
    pub tree: Octree,
    pub bounds: Aabb,
    /// The corners of all the cores, each once.
    pub corners: Vec<Vec3>,
    ball_tree: OnceLock<BallTree>,
}

impl Compound {
    pub fn is_mesh(&self) -> bool {
        matches!(self.pieces.first(), Some(Piece { core: Core::Triangle(_), .. }))
    }

    /// For a mesh. It is made when it is first needed.
    pub fn ball_tree(&self) -> &BallTree {
        self.ball_tree.get_or_init(|| BallTree::new(&self.pieces))
    }
}

/// The parts of a `Shape::Compound`.
pub struct Parts {
    pub each: Vec<(CollisionShape, Pose)>,
    tree: Octree,
    bounds: Aabb,
    piece_count: usize,
}

impl Parts {
    fn pieces_near(&self, pose: &Pose, region: &Aabb, margin: f32, visit: &mut dyn FnMut(&Piece<'_>)) {
        self.tree.overlapping(&pose.inverse().transform_box(region).grown(margin), |index| {
            let (shape, place) = &self.each[index];
            shape.pieces_near(&pose.then(place), region, margin, &mut *visit);
        });
    }
}

#[derive(Clone)]
pub enum CollisionShape {
    Plane {
        normal: Vec3,
    },
    /// A sphere, or a capsule along y.
    Round {
        half_length: f32,
        radius: f32,
    },
    Box {
        half: Vec3,
    },
    Cylinder {
        half_length: f32,
        radius: f32,
    },
    Hull(Arc<Hull>),
    Compound(Arc<Compound>),
    Parts(Arc<Parts>),
    /// Two-sided triangles of no thickness.
    Deforming(Box<DeformingMesh>),
}

impl CollisionShape {
    /// A mesh that `has_mass` is one-sided if it is closed, and otherwise a shell with some thickness. Any other mesh
    /// is two-sided triangles of no thickness.
    pub fn new(shape: &Shape, mass_properties: &MassProperties, has_mass: bool) -> Self {
        match *shape {
            Shape::Plane { normal } => Self::Plane { normal: normal.normalize() },
            Shape::Sphere { radius, .. } => Self::Round { half_length: 0.0, radius },
            Shape::Capsule { radius, length } => Self::Round { half_length: length / 2.0, radius },
            Shape::Torus { radius, tube } => {
                let radius = 2.0 * radius / (1.0 + libm::cosf(TAU / 2.0 / TORUS_PIECES as f32));
                let angles = (0..TORUS_PIECES).map(|number| libm::sincosf(TAU * number as f32 / TORUS_PIECES as f32));
                let corners: Vec<Vec3> = angles.map(|(sin, cos)| Vec3::new(cos, 0.0, sin) * radius).collect();
                let arcs = corners.iter().zip(corners.iter().cycle().skip(1));
                Self::compound(
                    arcs.map(|(&from, &to)| Piece { core: Core::Segment([from, to]), radius: tube }).collect(),
                    corners,
                )
            }
            Shape::Cylinder { radius, length } => Self::Cylinder { half_length: length / 2.0, radius },
            Shape::Hull(ref hull) => Self::Hull(Arc::clone(hull)),
            Shape::Compound(ref compound) => {
                let each = Vec::from_iter(compound.parts().iter().map(|part| {
                    let own = if has_mass { MassProperties::of(&part.shape) } else { MassProperties::default() };
                    (
                        Self::new(&part.shape, &own, has_mass),
                        Pose { axes: Mat3::from_quat(part.rotation), origin: part.position },
                    )
                }));
                let boxes = Vec::from_iter(each.iter().map(|(shape, pose)| shape.bounds(pose)));
                let bounds = boxes.iter().copied().fold(Aabb::EMPTY, Aabb::union);
                // Even one part is met through the tree, as the pieces of a compound are.
                let piece_count = each.iter().map(|(shape, _)| shape.piece_count()).sum::<usize>().max(2);
                Self::Parts(Arc::new(Parts { each, tree: Octree::new(&boxes), bounds, piece_count }))
            }
            Shape::Mesh(ref mesh) => {
                let (one_sided, radius) =
                    if has_mass { (mass_properties.shell == 0.0, mass_properties.shell / 2.0) } else { (false, 0.0) };
                let pieces = faces(&mesh.without_walls(), one_sided)
                    .into_iter()
                    .map(|face| Piece { core: Core::Triangle(face), radius });
                Self::compound(pieces.collect(), mesh.vertices.clone())
            }
            _ => Self::Box { half: shape.bounds().size() / 2.0 },
        }
    }

    fn compound(pieces: Vec<Piece<'static>>, corners: Vec<Vec3>) -> Self {
        let boxes: Vec<Aabb> = pieces.iter().map(Piece::bounds).collect();
        let bounds = boxes.iter().copied().fold(Aabb::EMPTY, Aabb::union);
        Self::Compound(Arc::new(Compound {
            pieces,
            tree: Octree::new(&boxes),
            bounds,
            corners,
            ball_tree: OnceLock::new(),
        }))
    }

    /// Its convex piece at `pose`, unless it is a plane or a compound.
    pub fn piece(&self, pose: &Pose) -> Option<Piece<'_>> {
        match *self {
            Self::Round { half_length, radius } => {
                let arm = pose.axes.y_axis * half_length;
                Some(Piece { core: Core::Segment([pose.origin - arm, pose.origin + arm]), radius })
            }
            Self::Box { half } => Some(Piece { core: Core::Box { pose: *pose, half }, radius: 0.0 }),
            Self::Cylinder { half_length, radius } => {
                Some(Piece { core: Core::Cylinder(Cylinder { pose: *pose, radius, half_length }), radius: 0.0 })
            }
            Self::Hull(ref hull) => Some(Piece { core: Core::Hull { pose: *pose, hull }, radius: 0.0 }),
            Self::Plane { .. } | Self::Compound(_) | Self::Parts(_) | Self::Deforming(_) => None,
        }
    }

    /// Visits its pieces that may lie within `margin` of `region`.
    pub fn pieces_near(&self, pose: &Pose, region: &Aabb, margin: f32, mut visit: impl FnMut(&Piece)) {
        match self {
            Self::Compound(compound) => {
                let local = pose.inverse().transform_box(region).grown(margin);
                compound.tree.overlapping(&local, |index| visit(&compound.pieces[index].transformed(pose)));
            }
            Self::Deforming(mesh) => {
                let local = pose.inverse().transform_box(region).grown(margin);
                mesh.each_face_in(&local, |face| visit(&deforming_piece(mesh, face).transformed(pose)));
            }
            Self::Parts(parts) => parts.pieces_near(pose, region, margin, &mut visit),
            _ => self.piece(pose).iter().for_each(visit),
        }
    }

    pub fn piece_count(&self) -> usize {
        match self {
            Self::Compound(compound) => compound.pieces.len(),
            Self::Parts(parts) => parts.piece_count,
            Self::Deforming(mesh) => mesh.topology.faces.len(),
            _ => 1,
        }
    }

    pub fn bounds(&self, pose: &Pose) -> Aabb {
        match self {
            Self::Compound(compound) => pose.transform_box(&compound.bounds),
            Self::Parts(parts) => pose.transform_box(&parts.bounds),
            Self::Deforming(mesh) => pose.transform_box(&mesh.bounds()),
            _ => self.piece(pose).map_or(Aabb::EVERYTHING, |piece| piece.bounds()),
        }
    }

    /// How many hold what is costly to make of it, or 0 if nothing is.
    pub fn sharers(&self) -> usize {
        match self {
            // Each holds it in its `Shape` too.
            Self::Hull(hull) => Arc::strong_count(hull) / 2,
            Self::Compound(compound) => Arc::strong_count(compound),
            Self::Parts(parts) => Arc::strong_count(parts),
            _ => 0,
        }
    }

    /// How far its cores reach from `point`, and their rounding radius (m). That of a plane is infinite.
    pub fn reach_from(&self, point: Vec3) -> (f32, f32) {
        match self {
            Self::Cylinder { half_length, radius } => {
                (libm::hypotf(point.with_y(0.0).length() + radius, point.y.abs() + half_length), 0.0)
            }
            Self::Parts(parts) => {
                let each = parts.each.iter().map(|(shape, pose)| shape.reach_from(pose.inverse().transform(point)));
                (each.map(|(core, rounding)| core + rounding).fold(0.0, f32::max), 0.0)
            }
            _ => self.with_corners(|corners, radius| {
                (corners.iter().map(|corner| corner.distance(point)).fold(0.0, f32::max), radius)
            }),
        }
    }

    /// Calls `read` with the corners of its cores and their rounding radius. It is not for a cylinder, or for parts.
    pub fn with_corners<T>(&self, read: impl FnOnce(&[Vec3], f32) -> T) -> T {
        match (self, self.piece(&Pose::IDENTITY)) {
            (Self::Hull(hull), _) => read(hull.mesh().vertices(), 0.0),
            (Self::Compound(compound), _) => read(&compound.corners, compound.pieces[0].radius),
            (Self::Deforming(mesh), _) => read(&Vec::from_iter(mesh.vertices().iter().map(|at| at.truncate())), 0.0),
            (_, Some(piece)) => read(&piece.core.corners(), piece.radius),
            (_, None) => read(&[], f32::INFINITY),
        }
    }

    /// Where a ray first enters it, within `max_distance`.
    pub fn cast(&self, pose: &Pose, origin: Vec3, direction: Vec3, max_distance: f32) -> Option<Hit> {
        let hit = match self {
            Self::Plane { normal } => ray::cast_plane(pose.origin, pose.axes * *normal, origin, direction),
            Self::Compound(compound) => {
                let origin = pose.axes.transpose_mul_vec3(origin - pose.origin);
                let direction = pose.axes.transpose_mul_vec3(direction);
                let mut first: Option<Hit> = None;
                compound.tree.cast_ray(origin, direction, max_distance, |index| {
                    let hits = first.into_iter().chain(ray::cast(&compound.pieces[index], origin, direction));
                    first = hits.min_by(|a, b| a.distance.total_cmp(&b.distance));
                    first.map_or(max_distance, |hit| hit.distance.min(max_distance))
                });
                first.map(|hit| Hit { normal: pose.axes * hit.normal, ..hit })
            }
            Self::Deforming(mesh) => {
                let origin = pose.axes.transpose_mul_vec3(origin - pose.origin);
                let direction = pose.axes.transpose_mul_vec3(direction);
                let mut first: Option<Hit> = None;
                mesh.each_face_along(origin, direction, max_distance, |face| {
                    let hits = first.into_iter().chain(ray::cast(&deforming_piece(mesh, face), origin, direction));
                    first = hits.min_by(|a, b| a.distance.total_cmp(&b.distance));
                });
                first.map(|hit| Hit { normal: pose.axes * hit.normal, ..hit })
            }
            Self::Parts(parts) => {
                let (back, mut first) = (pose.inverse(), None::<Hit>);
                parts.tree.cast_ray(back.transform(origin), back.axes * direction, max_distance, |index| {
                    let (shape, place) = &parts.each[index];
                    let hits = first.into_iter().chain(shape.cast(&pose.then(place), origin, direction, max_distance));
                    first = hits.min_by(|a, b| a.distance.total_cmp(&b.distance));
                    first.map_or(max_distance, |hit| hit.distance)
                });
                first
            }
            _ => ray::cast(&self.piece(pose)?, origin, direction),
        };
        hit.filter(|hit| hit.distance <= max_distance)
    }

    /// Where a sphere that moves from the origin along a unit `direction` first touches it, within `max_distance`.
    /// Pieces that it starts in are ignored, but a plane is not.
    pub fn cast_sphere(&self, pose: &Pose, direction: Vec3, max_distance: f32, radius: f32) -> Option<Hit> {
        let mut first = None;
        if let Self::Plane { normal } = self {
            let normal = pose.axes * *normal;
            let gap = -pose.origin.dot(normal) - radius;
            let closing = -normal.dot(direction);
            first = (closing > 0.0 && gap > -radius).then(|| Hit { distance: gap / closing, normal });
        }
        self.pieces_near(pose, &Aabb::of([Vec3::ZERO, direction * max_distance]), radius, |piece| {
            let hit = ray::cast_sphere(piece, Vec3::ZERO, direction, radius).filter(|hit| hit.distance >= 0.0);
            first = first.into_iter().chain(hit).min_by(|a: &Hit, b| a.distance.total_cmp(&b.distance));
        });
        first.filter(|hit| hit.distance <= max_distance)
    }
}

/// One face of a deforming mesh, as it now is.
pub fn deforming_piece(mesh: &DeformingMesh, face: u32) -> Piece<'static> {
    let (corners @ [a, b, c], far_corners) = (mesh.corners(face), mesh.far_corners(face));
    let tangent = |side: usize| {
        let [from, to] = sides(corners)[side];
        far_corners[side].map_or(Vec3::ZERO, |far| (far - from).reject_from(to - from).normalize_or_zero())
    };
    let normal = (b - a).cross(c - a).normalize_or(Vec3::Y);
    let face = Triangle { corners, normal, neighbour_tangents: [0, 1, 2].map(tangent), one_sided: false };
    Piece { core: Core::Triangle(face), radius: 0.0 }
}

/// The triangles of a mesh, each with its neighbours across the edges that exactly two triangles share.
fn faces(mesh: &TriMesh, one_sided: bool) -> Vec<Triangle> {
    let face = |corners @ [a, b, c]: [Vec3; 3]| {
        let normal = (b - a).as_dvec3().cross((c - a).as_dvec3()).normalize_or(glam::DVec3::Y).as_vec3();
        Triangle { corners, normal, neighbour_tangents: [Vec3::ZERO; 3], one_sided }
    };
    let mut faces: Vec<Triangle> = mesh.faces().map(face).collect();
    let ends = |&[a, b, c]: &[u32; 3]| [[a, b], [b, c], [c, a]].map(|[from, to]| [from.min(to), from.max(to)]);
    let mut all_sides: Vec<([u32; 2], usize)> = mesh.triangles.iter().flat_map(ends).zip(0..).collect();
    all_sides.sort_unstable();
    for edge in all_sides.chunk_by(|a, b| a.0 == b.0) {
        let &[(_, first), (_, second)] = edge else { continue };
        for (own, other) in [(first, second), (second, first)] {
            let [from, to] = sides(faces[other / 3].corners)[other % 3];
            faces[own / 3].neighbour_tangents[own % 3] = faces[other / 3].normal.cross(to - from).normalize_or_zero();
        }
    }
    faces
}
