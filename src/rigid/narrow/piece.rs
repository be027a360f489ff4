//! The convex pieces that collision shapes are made of: a core (a segment, a box, a triangle, a cylinder or a hull), rounded by a radius.

use glam::{Mat3, Vec3, Vec3A};
use smallvec::{SmallVec, smallvec};

use super::cylinder::Cylinder;
use super::gjk;

use crate::geometry::closest::{self, Segment, sides};
use crate::geometry::{Aabb, Hull};

/// A contact normal may tilt this far (rad) over an inactive edge. At 10 m/s that makes a bump of 1 cm/s.
const NORMAL_TOLERANCE: f32 = 1e-3;

/// The largest faces of a hull, whose normals are tried before any search.
const FIRST_FACES: usize = 16;

/// A quadrilateral cut by four planes has at most eight corners.
pub type Polygon = SmallVec<[Vec3; 8]>;

/// A rotation, then a translation.
#[derive(Clone, Copy, Debug)]
pub struct Pose {
    pub axes: Mat3,
    pub origin: Vec3,
}

impl Pose {
    pub const IDENTITY: Self = Self { axes: Mat3::IDENTITY, origin: Vec3::ZERO };

    pub fn transform(&self, point: Vec3) -> Vec3 {
        self.axes * point + self.origin
    }

    /// The pose of what has the pose `inner` within this one.
    pub fn then(&self, inner: &Self) -> Self {
        Self { axes: self.axes * inner.axes, origin: self.transform(inner.origin) }
    }

    pub fn inverse(&self) -> Self {
        Self { axes: self.axes.transpose(), origin: -self.axes.transpose_mul_vec3(self.origin) }
    }

    pub fn transform_box(&self, bounds: &Aabb) -> Aabb {
        Aabb::around(self.transform(bounds.center()), self.axes.abs() * (bounds.size() * 0.5))
    }
}

/// A triangle of a mesh.
#[derive(Clone, Copy, Debug)]
pub struct Triangle {
    pub corners: [Vec3; 3],
    pub normal: Vec3,
    /// For each edge, the unit vector that is perpendicular to it and points into the neighbouring triangle; zero if
    /// there is no neighbour.
    pub neighbour_tangents: [Vec3; 3],
    /// Whether there is solid behind it, so that only its front can be touched.
    pub one_sided: bool,
}

impl Triangle {
    /// Whether `direction` is a valid contact normal for this triangle, given its neighbours.
    ///
    /// It is not if it points over an edge or a vertex toward a neighbour, since the neighbour is then the closer
    /// surface. Such a normal would make a ghost collision: a bump at the seam of a flat mesh. Jolt's active edges
    /// serve the same end.
    pub fn allows_normal(&self, direction: Vec3) -> bool {
        let facing = direction.dot(self.normal);
        if self.one_sided && facing < -NORMAL_TOLERANCE {
            return false;
        }
        let ([a, b, c], [u, v, w]) = (self.corners, self.neighbour_tangents);
        let heights = Vec3A::new(0.0, (b - a).dot(direction), (c - a).dot(direction));
        let (top, bottom) = (heights.max_element(), heights.min_element());
        // A bit for each corner, and for the side that starts there.
        let starts_on_top = (top - heights).cmple(Vec3A::splat(NORMAL_TOLERANCE * (top - bottom))).bitmask();
        let ends_on_top = starts_on_top >> 1 | (starts_on_top & 1) << 2;
        let along_top = starts_on_top & ends_on_top;
        let nearest = if along_top != 0 { along_top } else { starts_on_top | ends_on_top };
        let slopes = Vec3A::new(direction.dot(u), direction.dot(v), direction.dot(w));
        nearest & slopes.cmpgt(Vec3A::splat(NORMAL_TOLERANCE)).bitmask() == 0
            || direction.cross(self.normal).length_squared() < NORMAL_TOLERANCE * NORMAL_TOLERANCE
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Core<'a> {
    /// The core of a capsule; or of a sphere, if its ends coincide.
    Segment(Segment),
    Box {
        pose: Pose,
        half: Vec3,
    },
    Triangle(Triangle),
    Cylinder(Cylinder),
    Hull {
        pose: Pose,
        hull: &'a Hull,
    },
}

/// All that lies within `radius` of a core.
#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    pub core: Core<'a>,
    pub radius: f32,
}

impl Piece<'_> {
    /// A lone triangle, grown by `radius`. One with no area is its longest side.
    pub fn of_corners(corners @ [a, b, c]: [Vec3; 3], radius: f32) -> Self {
        let longest = || {
            sides(corners)
                .into_iter()
                .max_by(|[a, b], [c, d]| a.distance(*b).total_cmp(&c.distance(*d)))
                .unwrap_or([a, b])
        };
        let face = |normal| {
            Core::Triangle(Triangle { corners, normal, neighbour_tangents: [Vec3::ZERO; 3], one_sided: false })
        };
        Self { core: (b - a).cross(c - a).try_normalize().map_or_else(|| Core::Segment(longest()), face), radius }
    }

    /// How far a ray goes to enter it, and the normal there.
    pub fn cast(&self, origin: Vec3, direction: Vec3) -> Option<(f32, Vec3)> {
        super::ray::cast(self, origin, direction).map(|hit| (hit.distance, hit.normal))
    }

    pub fn transformed(&self, by: &Pose) -> Self {
        let core = match self.core {
            Core::Segment(ends) => Core::Segment(ends.map(|end| by.transform(end))),
            Core::Box { pose, half } => Core::Box { pose: by.then(&pose), half },
            Core::Cylinder(own) => Core::Cylinder(Cylinder { pose: by.then(&own.pose), ..own }),
            Core::Hull { pose, hull } => Core::Hull { pose: by.then(&pose), hull },
            Core::Triangle(face) => Core::Triangle(Triangle {
                corners: face.corners.map(|corner| by.transform(corner)),
                normal: by.axes * face.normal,
                neighbour_tangents: face.neighbour_tangents.map(|tangent| by.axes * tangent),
                ..face
            }),
        };
        Self { core, ..*self }
    }

    pub fn shifted(mut self, by: Vec3) -> Self {
        match &mut self.core {
            Core::Segment(ends) => *ends = ends.map(|end| end + by),
            Core::Box { pose, .. } | Core::Hull { pose, .. } | Core::Cylinder(Cylinder { pose, .. }) => {
                pose.origin += by
            }
            Core::Triangle(face) => face.corners = face.corners.map(|corner| corner + by),
        }
        self
    }

    pub fn bounds(&self) -> Aabb {
        let core = match &self.core {
            Core::Segment(ends) => Aabb::of(*ends),
            Core::Box { pose, half } => Aabb::around(pose.origin, pose.axes.abs() * *half),
            Core::Triangle(face) => Aabb::of(face.corners),
            Core::Cylinder(cylinder) => cylinder.bounds(),
            Core::Hull { pose, hull } => Aabb::of(hull.mesh().vertices().iter().map(|&corner| pose.transform(corner))),
        };
        core.grown(self.radius)
    }
}

impl Core<'_> {
    /// Whether it has too many edges for the separating-axis test, and is known by its support points.
    pub fn needs_gjk(&self) -> bool {
        matches!(self, Self::Cylinder(_) | Self::Hull { .. })
    }

    /// A point of it that is farthest along `direction`.
    pub fn support(&self, direction: Vec3) -> Vec3 {
        let farther = |a: Vec3, b: Vec3| if (b - a).dot(direction) > 0.0 { b } else { a };
        match *self {
            Self::Segment([from, to]) => farther(from, to),
            Self::Box { pose, half } => pose.transform(half.copysign(pose.axes.transpose_mul_vec3(direction))),
            Self::Triangle(Triangle { corners: [a, b, c], .. }) => farther(farther(a, b), c),
            Self::Cylinder(cylinder) => cylinder.support(direction),
            Self::Hull { pose, hull } => pose.transform(hull.support(pose.axes.transpose_mul_vec3(direction))),
        }
    }

    /// The interval that it covers when projected on `axis`.
    #[inline(always)]
    pub fn project(&self, axis: Vec3) -> [f32; 2] {
        match self {
            Self::Segment(ends) => {
                let [a, b] = ends.map(|end| end.dot(axis));
                [a.min(b), a.max(b)]
            }
            Self::Box { pose, half } => {
                let middle = pose.origin.dot(axis);
                let radius = pose.axes.transpose_mul_vec3(axis).abs().dot(*half);
                [middle - radius, middle + radius]
            }
            Self::Triangle(face) => {
                let [a, b, c] = &face.corners;
                let heights = Vec3::new(a.dot(axis), b.dot(axis), c.dot(axis));
                [heights.min_element(), heights.max_element()]
            }
            Self::Cylinder(_) | Self::Hull { .. } => self.project_supports(axis),
        }
    }

    #[inline(never)]
    fn project_supports(&self, axis: Vec3) -> [f32; 2] {
        [self.support(-axis).dot(axis), self.support(axis).dot(axis)]
    }

    pub fn allows_normal(&self, direction: Vec3) -> bool {
        if let Self::Triangle(face) = self { face.allows_normal(direction) } else { true }
    }

    pub fn closest(&self, point: Vec3) -> Vec3 {
        match self {
            Self::Segment(ends) => closest::on_segment(*ends, point),
            Self::Box { pose, half } => {
                pose.transform(pose.axes.transpose_mul_vec3(point - pose.origin).clamp(-*half, *half))
            }
            Self::Triangle(face) => closest::on_triangle(face.corners, face.normal, point),
            Self::Cylinder(cylinder) => cylinder.closest(point),
            Self::Hull { .. } => gjk::closest_points(self, &Self::Segment([point; 2]), Vec3::ZERO)
                .map_or(point, |closest| closest.on_first),
        }
    }

    /// A cylinder has none.
    pub fn corners(&self) -> Polygon {
        match self {
            Self::Segment([a, b]) if a == b => smallvec![*a],
            Self::Segment(ends) => Polygon::from_slice(ends),
            Self::Box { pose, half } => {
                let signs = |bits: u32| Vec3::from_array([1, 2, 4].map(|bit| if bits & bit == 0 { -1.0 } else { 1.0 }));
                (0..8).map(|bits| pose.transform(*half * signs(bits))).collect()
            }
            Self::Triangle(face) => Polygon::from_slice(&face.corners),
            Self::Cylinder(_) => Polygon::new(),
            Self::Hull { pose, hull } => hull.mesh().vertices().iter().map(|&corner| pose.transform(corner)).collect(),
        }
    }

    /// None, if it [needs GJK](Self::needs_gjk).
    pub fn edges(&self) -> SmallVec<[Segment; 12]> {
        match self {
            Self::Segment(ends) => smallvec![*ends],
            Self::Box { .. } => {
                let corners = self.corners();
                let pairs =
                    (0..8).flat_map(|from| [1, 2, 4].map(|bit| (from, from | bit))).filter(|(from, to)| from != to);
                pairs.map(|(from, to)| [corners[from], corners[to]]).collect()
            }
            Self::Triangle(face) => SmallVec::from_slice(&sides(face.corners)),
            Self::Cylinder(_) | Self::Hull { .. } => SmallVec::new(),
        }
    }

    /// Its edge directions and its face normals, for the separating-axis test. A triangle also gets the three in-plane
    /// normals of its edges. Of a cylinder or a hull, these are only the normals that a search for the axis starts from.
    pub fn directions(&self) -> [SmallVec<[Vec3; 4]>; 2] {
        match self {
            Self::Segment([a, b]) => [smallvec![*b - *a], smallvec![]],
            Self::Cylinder(Cylinder { pose, .. }) => [smallvec![], smallvec![pose.axes.y_axis]],
            Self::Hull { pose, hull } => {
                [smallvec![], hull.faces().iter().take(FIRST_FACES).map(|face| pose.axes * face.normal).collect()]
            }
            Self::Box { pose, .. } => [(); 2].map(|()| smallvec![pose.axes.x_axis, pose.axes.y_axis, pose.axes.z_axis]),
            Self::Triangle(face) => {
                let edges = sides(face.corners).map(|[from, to]| to - from);
                let rim = edges.map(|edge| edge.cross(face.normal).normalize_or(face.normal));
                [SmallVec::from_slice(&edges), smallvec![face.normal, rim[0], rim[1], rim[2]]]
            }
        }
    }

    /// The face whose normal is closest to `direction`: its corners, anticlockwise, and that normal. A segment gives
    /// its ends and a zero normal.
    pub fn support_face(&self, direction: Vec3) -> (Polygon, Vec3) {
        match self {
            Self::Segment(_) => (self.corners(), Vec3::ZERO),
            Self::Cylinder(cylinder) => cylinder.support_face(direction),
            Self::Hull { pose, hull } => {
                let local = pose.axes.transpose_mul_vec3(direction);
                let nearest = hull.faces().iter().max_by(|a, b| a.normal.dot(local).total_cmp(&b.normal.dot(local)));
                nearest.map_or_else(Default::default, |face| {
                    (face.corners.iter().map(|&corner| pose.transform(corner)).collect(), pose.axes * face.normal)
                })
            }
            Self::Box { pose, half } => {
                let local = pose.axes.transpose_mul_vec3(direction);
                let axis = local.abs().max_position();
                let sign = 1f32.copysign(local[axis]);
                let arm = |axis: usize| pose.axes.col(axis % 3) * half[axis % 3];
                let middle = pose.origin + arm(axis) * sign;
                let u = arm(axis + 1) * sign;
                let v = arm(axis + 2);
                (smallvec![middle + u + v, middle - u + v, middle - u - v, middle + u - v], pose.axes.col(axis) * sign)
            }
            Self::Triangle(Triangle { corners: [a, b, c], normal, .. }) => match normal.dot(direction) >= 0.0 {
                true => (smallvec![*a, *b, *c], *normal),
                false => (smallvec![*a, *c, *b], -*normal),
            },
        }
    }
}
