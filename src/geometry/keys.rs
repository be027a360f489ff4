//! The keys of the shapes that a scene gives as they are. `recipe.rs` has those that it makes meshes from.

use std::sync::{Arc, LazyLock};

use glam::{UVec2, UVec3, Vec2, Vec3};

use super::Shape;
use crate::base::limits;
use crate::base::setting::{
    Codec, INDEX, Kind, LENGTH, List, NOT_NEGATIVE, Number, Optional, Setting, Table, direction, field, pair, triple,
    vector,
};

type ShapeSetting = Setting<Shape>;

const MAX_POINTS: u32 = limits::SOFT_POINTS as u32;
/// The points along one side of a grid.
pub(super) const SIDE_POINTS: Number<u32> = Number(2..=MAX_POINTS / 2);

pub(super) static SHAPE: LazyLock<Table<Shape>> = LazyLock::new(|| {
    Table::new("shape", Shape::default(), []).kinds("kind", Shape::kind, solid_kinds().into_iter().chain(soft_kinds()))
});

pub(super) fn solid_kinds() -> Vec<Kind<Shape>> {
    vec![
        Kind::new(
            Shape::floor(),
            "a static half-space",
            [ShapeSetting::structure("normal", field!(Shape::Plane { normal } => normal), direction())
                .doc("out of the solid side")],
        ),
        Kind::new(
            Shape::default(),
            "a ball",
            [
                ShapeSetting::structure("radius", field!(Shape::Sphere { radius, .. } => radius), LENGTH)
                    .unit("m")
                    .required()
                    .doc("its radius"),
                ShapeSetting::structure(
                    "subdivisions",
                    field!(Shape::Sphere { subdivisions, .. } => subdivisions),
                    Number(0..=limits::SUBDIVISIONS),
                )
                .doc("as a soft body it has 10·4ⁿ + 2 points"),
            ],
        ),
        Kind::new(
            Shape::cuboid(Vec3::ONE),
            "a box; as a soft body, its surface",
            [
                ShapeSetting::structure("size", field!(Shape::Box { size, .. } => size), triple(LENGTH).or_one())
                    .unit("m")
                    .required()
                    .doc("its sides"),
                ShapeSetting::structure(
                    "resolution",
                    field!(Shape::Box { resolution, .. } => resolution),
                    Optional(triple::<_, UVec3>(SIDE_POINTS).or_one()),
                )
                .default_from("7 along the longest")
                .doc("a soft body's points along each edge"),
            ],
        ),
        Kind::new(
            Shape::Aabb { size: Vec3::ONE },
            "a rigid box that never rotates",
            [ShapeSetting::structure("size", field!(Shape::Aabb { size } => size), triple(LENGTH).or_one())
                .unit("m")
                .required()
                .doc("its sides")],
        ),
        Kind::new(
            Shape::Capsule { radius: 1.0, length: 1.0 },
            "a cylinder along y with round caps",
            [
                ShapeSetting::structure("radius", field!(Shape::Capsule { radius, .. } => radius), LENGTH)
                    .unit("m")
                    .required()
                    .doc("of the cylinder and its caps"),
                ShapeSetting::structure("length", field!(Shape::Capsule { length, .. } => length), NOT_NEGATIVE)
                    .unit("m")
                    .required()
                    .doc("between the centres of the caps"),
            ],
        ),
        Kind::new(
            Shape::Cylinder { radius: 1.0, length: 1.0 },
            "a cylinder along y with flat ends",
            [
                ShapeSetting::structure("radius", field!(Shape::Cylinder { radius, .. } => radius), LENGTH)
                    .unit("m")
                    .required()
                    .doc("its radius"),
                ShapeSetting::structure("length", field!(Shape::Cylinder { length, .. } => length), LENGTH)
                    .unit("m")
                    .required()
                    .doc("from end to end"),
            ],
        ),
        Kind::new(
            Shape::Torus { radius: 2.0, tube: 1.0 },
            "a ring around y",
            [
                ShapeSetting::structure("radius", field!(Shape::Torus { radius, .. } => radius), LENGTH)
                    .unit("m")
                    .required()
                    .doc("from the axis to the middle of the tube"),
                ShapeSetting::structure("tube", field!(Shape::Torus { tube, .. } => tube), LENGTH)
                    .unit("m")
                    .required()
                    .doc("the tube's radius, which is less than `radius`"),
            ],
        ),
    ]
}

pub(super) fn soft_kinds() -> Vec<Kind<Shape>> {
    vec![
        Kind::new(
            Shape::Sheet { size: Vec2::ONE, resolution: UVec2::splat(32) },
            "soft only: a rectangle, centred in the x-z plane",
            [
                ShapeSetting::structure("size", field!(Shape::Sheet { size, .. } => size), pair(LENGTH).or_one())
                    .unit("m")
                    .required()
                    .doc("along x and z"),
                ShapeSetting::structure(
                    "resolution",
                    field!(Shape::Sheet { resolution, .. } => resolution),
                    pair(SIDE_POINTS).or_one(),
                )
                .doc("points along x and z; point i + j·nx is the i-th along x and the j-th along z"),
            ],
        ),
        Kind::new(
            Shape::Rope { from: Vec3::ZERO, to: Vec3::X, points: 32 },
            "soft only: a line of equal masses",
            [
                ShapeSetting::structure("from", field!(Shape::Rope { from, .. } => from), vector())
                    .unit("m")
                    .required()
                    .doc("its first point"),
                ShapeSetting::structure("to", field!(Shape::Rope { to, .. } => to), vector())
                    .unit("m")
                    .required()
                    .doc("its last point"),
                ShapeSetting::structure("points", field!(Shape::Rope { points, .. } => points), Number(2..=MAX_POINTS))
                    .doc("how many points it has"),
            ],
        ),
        Kind::new(
            Shape::Points { positions: Arc::default(), springs: Arc::default() },
            "soft only: any network of equal masses",
            [
                ShapeSetting::structure(
                    "positions",
                    field!(Shape::Points { positions, .. } => positions),
                    shared_list(List::of(vector()).count(1..=usize::MAX)),
                )
                .unit("m")
                .required()
                .doc("where each point is at rest"),
                ShapeSetting::structure(
                    "springs",
                    field!(Shape::Points { springs, .. } => springs),
                    shared_list(List::of(pair::<_, [u32; 2]>(INDEX))),
                )
                .doc("the two points that each spring joins, counted from 0"),
            ],
        ),
    ]
}

fn shared_list<C: Codec<Field: Clone>>(list: List<C>) -> impl Codec<Field = Arc<[C::Field]>> {
    list.map(Arc::<[C::Field]>::from, |items| items.to_vec())
}
