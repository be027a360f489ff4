//! The shapes that bodies, soft bodies and emitters are made from.

use std::sync::Arc;

use glam::{UVec2, UVec3, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use super::keys::SHAPE;
use super::{Aabb, Compound, Hull, TriMesh, compound, tessellate};
use crate::base::check::{self, Checked};
use crate::base::{Invalid, limits};

/// A shape about its own origin. Lengths are in metres.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(deny_unknown_fields)]
pub enum Shape {
    /// A static half-space.
    Plane {
        /// The direction out of the solid side.
        normal: Vec3,
    },
    /// A ball.
    Sphere {
        /// Its radius.
        radius: f32,
        /// As a soft body it is an icosphere of 10·4ⁿ + 2 points.
        subdivisions: u32,
    },
    /// An oriented box.
    Box {
        /// The length of each side.
        size: Vec3,
        /// As a soft body, the points along each edge. By default the longest has 7, and cells are near square.
        resolution: Option<UVec3>,
    },
    /// A rigid box that never rotates.
    Aabb {
        /// The length of each side.
        size: Vec3,
    },
    /// A cylinder along y with round caps.
    Capsule {
        /// Its radius.
        radius: f32,
        /// The distance between the centres of the caps.
        length: f32,
    },
    /// A ring around y.
    Torus {
        /// From the axis to the middle of the tube.
        radius: f32,
        /// The tube's radius.
        tube: f32,
    },
    /// A triangle mesh.
    Mesh(#[serde(with = "crate::base::saving::shared")] Arc<TriMesh>),
    /// A soft rectangle in the x-z plane. Point `i + j·nx` is the i-th along +x and the j-th along +z.
    Sheet {
        /// Its length along x and z.
        size: Vec2,
        /// The points along x and z.
        resolution: UVec2,
    },
    /// A soft line of equal masses.
    Rope {
        /// Its first point.
        from: Vec3,
        /// Its last point.
        to: Vec3,
        /// The number of points.
        points: u32,
    },
    /// Any soft network of equal masses.
    Points {
        /// Where each point is at rest.
        positions: Arc<[Vec3]>,
        /// The two points that each spring joins.
        springs: Arc<[[u32; 2]]>,
    },
    /// A cylinder along y with flat ends.
    Cylinder {
        /// Its radius.
        radius: f32,
        /// From end to end.
        length: f32,
    },
    /// A convex polyhedron: see [`Shape::hull`].
    Hull(#[serde(with = "crate::base::saving::shared")] Arc<Hull>),
    /// Several shapes as one: see [`Shape::compound`].
    Compound(#[serde(with = "crate::base::saving::shared")] Arc<Compound>),
}

impl Default for Shape {
    fn default() -> Self {
        Self::sphere(0.5)
    }
}

impl Shape {
    const DEFAULT_SUBDIVISIONS: u32 = 2;

    /// The level half-space below the origin.
    pub fn floor() -> Self {
        Self::Plane { normal: Vec3::Y }
    }

    /// A ball, of 162 points as a soft body.
    pub fn sphere(radius: f32) -> Self {
        Self::Sphere { radius, subdivisions: Self::DEFAULT_SUBDIVISIONS }
    }

    /// An oriented box with sides of these lengths.
    pub fn cuboid(size: Vec3) -> Self {
        Self::Box { size, resolution: None }
    }

    /// Its `kind` in a scene.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Plane { .. } => "plane",
            Self::Sphere { .. } => "sphere",
            Self::Box { .. } => "box",
            Self::Aabb { .. } => "aabb",
            Self::Capsule { .. } => "capsule",
            Self::Torus { .. } => "torus",
            Self::Cylinder { .. } => "cylinder",
            Self::Hull(_) => "hull",
            Self::Compound(_) => "compound",
            Self::Mesh(_) => "mesh",
            Self::Sheet { .. } => "sheet",
            Self::Rope { .. } => "rope",
            Self::Points { .. } => "points",
        }
    }

    /// The box around it.
    pub fn bounds(&self) -> Aabb {
        let centred = |half| Aabb::around(Vec3::ZERO, half);
        match self {
            Self::Plane { .. } => Aabb::EVERYTHING,
            Self::Sphere { radius, .. } => centred(Vec3::splat(*radius)),
            Self::Box { size, .. } | Self::Aabb { size } => centred(size * 0.5),
            Self::Capsule { radius, length } => centred(Vec3::Y * length * 0.5 + radius),
            Self::Torus { radius, tube } => centred(Vec3::new(*radius, 0.0, *radius) + tube),
            Self::Cylinder { radius, length } => centred(Vec3::new(*radius, length * 0.5, *radius)),
            Self::Hull(hull) => hull.mesh().bounds(),
            Self::Compound(compound) => compound.mesh().bounds(),
            Self::Mesh(mesh) => mesh.bounds(),
            Self::Sheet { size, .. } => centred(Vec3::new(size.x, 0.0, size.y) * 0.5),
            Self::Rope { from, to, .. } => Aabb::of([*from, *to]),
            Self::Points { positions, .. } => Aabb::of(positions.iter().copied()),
        }
    }

    /// Whether they are equal, without comparing large data that is not shared.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Mesh(a), Self::Mesh(b)) => Arc::ptr_eq(a, b),
            (Self::Hull(a), Self::Hull(b)) => Arc::ptr_eq(a, b),
            (Self::Compound(a), Self::Compound(b)) => Arc::ptr_eq(a, b),
            (Self::Points { positions: a, springs: c }, Self::Points { positions: b, springs: d }) => {
                Arc::ptr_eq(a, b) && Arc::ptr_eq(c, d)
            }
            _ => self == other,
        }
    }

    /// As [`is_same_as`](Self::is_same_as), for shapes that may be absent.
    pub(crate) fn are_same(a: Option<&Self>, b: Option<&Self>) -> bool {
        a.zip(b).map_or(a.is_none() && b.is_none(), |(a, b)| a.is_same_as(b))
    }

    /// A sphere, box or capsule as a box with round edges: its inner half sides, and the radius of the rounding.
    pub(crate) fn as_round_box(&self) -> Option<(Vec3, f32)> {
        match *self {
            Self::Sphere { radius, .. } => Some((Vec3::ZERO, radius)),
            Self::Box { size, .. } | Self::Aabb { size } => Some((size * 0.5, 0.0)),
            Self::Capsule { radius, length } => Some((Vec3::Y * length * 0.5, radius)),
            _ => None,
        }
    }

    /// The triangles of a mesh, a hull or a compound, which is how particles and soft bodies meet those.
    pub(crate) fn triangles(&self) -> Option<&Arc<TriMesh>> {
        match self {
            Self::Mesh(mesh) => Some(mesh),
            Self::Hull(hull) => Some(hull.mesh()),
            Self::Compound(compound) => Some(compound.mesh()),
            _ => None,
        }
    }

    /// Its faces, with the points that a soft body of it has. Planes and networks have none.
    pub(crate) fn surface(&self) -> Option<TriMesh> {
        Some(match *self {
            Self::Sphere { radius, subdivisions } => tessellate::icosphere(radius, subdivisions),
            Self::Box { size, resolution } => tessellate::cuboid(size, box_resolution(size, resolution)),
            Self::Aabb { size } => tessellate::cuboid(size, UVec3::splat(2)),
            Self::Capsule { radius, length } => tessellate::capsule(radius, length, 16),
            Self::Torus { radius, tube } => tessellate::torus(radius, tube, 12),
            Self::Cylinder { radius, length } => tessellate::cylinder(radius, length, 24),
            Self::Mesh(_) | Self::Hull(_) | Self::Compound(_) => TriMesh::clone(self.triangles()?),
            Self::Sheet { size, resolution } => tessellate::sheet(size, resolution),
            Self::Plane { .. } | Self::Rope { .. } | Self::Points { .. } => return None,
        })
    }

    /// Its faces for drawing as a solid: fine where it curves, and few where it does not.
    pub(crate) fn drawn_surface(&self, detail: u32) -> Option<TriMesh> {
        match *self {
            Self::Sphere { radius, .. } => Some(tessellate::icosphere(radius, detail)),
            Self::Box { size, .. } => Self::Aabb { size }.surface(),
            Self::Capsule { radius, length } => Some(tessellate::capsule(radius, length, 4 << detail)),
            Self::Torus { radius, tube } => Some(tessellate::torus(radius, tube, 3 << detail)),
            Self::Cylinder { radius, length } => Some(tessellate::plain_cylinder(radius, length, 6 << detail)),
            Self::Compound(ref own) => Some(compound::surface(own.parts(), detail)),
            _ => self.surface(),
        }
    }

    /// The points that a soft body of it has, found without making them.
    pub(crate) fn point_count(&self) -> u64 {
        match self {
            Self::Sphere { subdivisions, .. } => 10 * 4u64.pow(*subdivisions) + 2,
            Self::Box { size, resolution } => {
                let points = box_resolution(*size, *resolution).as_u64vec3();
                points.element_product() - (points - 2).element_product()
            }
            Self::Mesh(mesh) => mesh.vertices.len() as u64,
            Self::Sheet { resolution, .. } => resolution.as_u64vec2().element_product(),
            Self::Rope { points, .. } => u64::from(*points),
            Self::Points { positions, .. } => positions.len() as u64,
            _ => self.surface().map_or(0, |mesh| mesh.vertices.len() as u64),
        }
    }

    pub(crate) fn validate(&self) -> Checked {
        SHAPE.check(self)?;
        match self {
            Self::Box { .. } | Self::Sheet { .. } => {
                let points = self.point_count();
                let most = limits::SOFT_POINTS;
                check::that(points <= most, "resolution", format_args!("makes {points} points; the most is {most}"))
            }
            Self::Torus { radius, tube } => check::that(tube < radius, "tube", "must be less than `radius`"),
            Self::Mesh(mesh) => {
                let bounds = mesh.bounds();
                check::vector("scale", bounds.min).and(check::vector("scale", bounds.max))?;
                check::that(bounds.size().length() >= limits::SMALLEST_LENGTH, "scale", "leaves the mesh with no size")
            }
            Self::Hull(_) => check::that(
                self.bounds().size().length() >= limits::SMALLEST_LENGTH,
                "vertices",
                "leave the hull with no size",
            ),
            Self::Rope { from, to, .. } => {
                check::that(from.distance(*to) >= limits::SMALLEST_LENGTH, "to", "must differ from `from`")
            }
            Self::Points { positions, springs } => validate_network(positions, springs),
            _ => Ok(()),
        }
    }

    /// Also refuses the shapes that only a soft body can have.
    pub(crate) fn validate_solid(&self) -> Checked {
        let soft_only = matches!(self, Self::Sheet { .. } | Self::Rope { .. } | Self::Points { .. });
        check::that(!soft_only, "kind", format_args!("only a soft body can be a `{}`", self.kind()))?;
        self.validate()
    }

    /// Also refuses a plane.
    pub(crate) fn validate_bounded_solid(&self) -> Checked {
        check::that(!matches!(self, Self::Plane { .. }), "kind", "cannot be a `plane`, which has no end")?;
        self.validate_solid()
    }
}

fn box_resolution(size: Vec3, resolution: Option<UVec3>) -> UVec3 {
    const LONGEST_SIDE_CELLS: f32 = 6.0;
    resolution
        .unwrap_or_else(|| (size / size.max_element() * LONGEST_SIDE_CELLS).round().as_uvec3().max(UVec3::ONE) + 1)
}

fn validate_network(positions: &[Vec3], springs: &[[u32; 2]]) -> Checked {
    let mut seen = rustc_hash::FxHashSet::default();
    for (index, &[a, b]) in springs.iter().enumerate() {
        let problem = if a.max(b) as usize >= positions.len() {
            format!("there is no point {}: they run from 0 to {}", a.max(b), positions.len() - 1)
        } else if a == b {
            format!("joins point {a} to itself")
        } else if !seen.insert([a.min(b), a.max(b)]) {
            format!("joins points {a} and {b} a second time")
        } else {
            continue;
        };
        return Err(Invalid::new(format!("springs.{index}"), problem));
    }
    Ok(())
}
