//! Each pair test against parry3d, on seeded random pairs.

use glam::{Mat3, Quat, Vec3};
use parry3d::math::{Pose as TheirPose, Rotation, Vector};
use parry3d::query::{self, Ray};
use parry3d::shape::SharedShape;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::piece::{Core, Piece, Triangle};
use super::separating_axis::find_axis;
use super::{CollisionShape, Lookahead, Pose, collide, ray};
use crate::geometry::{MassProperties, Shape, TriMesh};

/// parry's general test iterates, and stops about this near (m).
const TOLERANCE: f32 = 2e-3;

#[derive(Clone, Debug)]
struct Placed {
    shape: Shape,
    position: Vec3,
    rotation: Quat,
}

fn theirs(vector: Vec3) -> Vector {
    Vector::from_array(vector.to_array())
}

impl Placed {
    fn collision_shape(&self) -> (CollisionShape, Pose) {
        (
            CollisionShape::new(&self.shape, &MassProperties::default(), false),
            Pose { axes: Mat3::from_quat(self.rotation), origin: self.position },
        )
    }

    fn piece(&self) -> Option<Piece<'_>> {
        let (shape, pose) = self.collision_shape();
        let Piece { core, radius } = match (&self.shape, &shape) {
            (Shape::Hull(hull), _) => return Some(Piece { core: Core::Hull { pose, hull }, radius: 0.0 }),
            (_, CollisionShape::Compound(compound)) => return Some(compound.pieces[0].transformed(&pose)),
            _ => shape.piece(&pose)?,
        };
        let core = match core {
            Core::Segment(ends) => Core::Segment(ends),
            Core::Box { pose, half } => Core::Box { pose, half },
            Core::Cylinder(cylinder) => Core::Cylinder(cylinder),
            other => unreachable!("{other:?}"),
        };
        Some(Piece { core, radius })
    }

    fn oracle(&self) -> (TheirPose, SharedShape) {
        let shape = match &self.shape {
            Shape::Plane { normal } => SharedShape::halfspace(theirs(*normal)),
            Shape::Sphere { radius, .. } => SharedShape::ball(*radius),
            Shape::Capsule { radius, length } => SharedShape::capsule_y(length / 2.0, *radius),
            Shape::Box { size, .. } | Shape::Aabb { size } => {
                SharedShape::cuboid(size.x / 2.0, size.y / 2.0, size.z / 2.0)
            }
            Shape::Cylinder { radius, length } => SharedShape::cylinder(length / 2.0, *radius),
            Shape::Hull(hull) => {
                SharedShape::convex_hull(&Vec::from_iter(hull.mesh().vertices().iter().copied().map(theirs))).unwrap()
            }
            Shape::Mesh(mesh) => {
                let [a, b, c] = mesh.corners(0).map(theirs);
                SharedShape::triangle(a, b, c)
            }
            other => unreachable!("{other:?}"),
        };
        (TheirPose::from_parts(theirs(self.position), Rotation::from_array(self.rotation.to_array())), shape)
    }
}

fn vector(limit: f32) -> impl Strategy<Value = Vec3> {
    prop::array::uniform3(-limit..limit).prop_map(Vec3::from_array)
}

fn convex() -> impl Strategy<Value = Placed> {
    let sizes = || vector(1.5).prop_map(|size| size.abs() + 0.1);
    let triangle = prop::array::uniform3(vector(1.0)).prop_filter_map("too thin", |corners| {
        TriMesh::new(&corners, &[[0, 1, 2]]).ok().filter(|mesh| mesh.area() > 0.05).map(|mesh| Shape::Mesh(mesh.into()))
    });
    let shape = prop_oneof![
        (0.1f32..1.0).prop_map(Shape::sphere),
        (0.1f32..0.5, 0.1f32..1.5).prop_map(|(radius, length)| Shape::Capsule { radius, length }),
        sizes().prop_map(Shape::cuboid),
        sizes().prop_map(|size| Shape::Aabb { size }),
        triangle,
    ];
    (shape, vector(0.8), vector(3.0)).prop_map(|(shape, position, turn)| {
        let rotation = if let Shape::Aabb { .. } = shape { Quat::IDENTITY } else { Quat::from_scaled_axis(turn) };
        Placed { shape, position, rotation }
    })
}

fn cylinder_or_hull() -> impl Strategy<Value = Placed> {
    let shape = prop_oneof![
        (0.1f32..0.8, 0.1f32..1.5).prop_map(|(radius, length)| Shape::Cylinder { radius, length }),
        prop::collection::vec(vector(0.8), 8..40).prop_map(|points| Shape::hull(&points).unwrap()),
    ];
    (shape, vector(0.8), vector(3.0)).prop_map(|(shape, position, turn)| Placed {
        shape,
        position,
        rotation: Quat::from_scaled_axis(turn),
    })
}

fn any_convex() -> impl Strategy<Value = Placed> {
    prop_oneof![5 => convex(), 3 => cylinder_or_hull()]
}

fn plane() -> impl Strategy<Value = Placed> {
    (vector(0.8), vector(3.0)).prop_map(|(position, turn)| Placed {
        shape: Shape::floor(),
        position,
        rotation: Quat::from_scaled_axis(turn),
    })
}

/// The gap, negative for overlap, and the normal from `a` to `b`. parry is asked about a capsule's core, since its
/// iteration stops millimetres short on a rounded shape.
fn contact(a: &Placed, b: &Placed) -> (f32, Vec3) {
    let [(first, own, own_radius), (second, other, other_radius)] = [a, b].map(|placed| {
        let (pose, shape) = placed.oracle();
        match shape.as_capsule() {
            Some(capsule) => (pose, SharedShape::new(capsule.segment), capsule.radius),
            None => (pose, shape, 0.0),
        }
    });
    let contact = query::contact(&first, &*own, &second, &*other, 10.0).unwrap().unwrap();
    let (mut distance, mut normal, mut point) = (contact.dist, contact.normal1, contact.point1);
    // It stops short on a cylinder too. Projecting to and fro, which is exact there, takes it the rest of the way.
    for _ in 0..if distance > 0.01 && [a, b].iter().any(|own| own.shape.kind() == "cylinder") { 200 } else { 0 } {
        let across = other.project_point(&second, point, true).point;
        point = own.project_point(&first, across, true).point;
        (normal, distance) = (across - point).normalize_and_length();
    }
    (distance - own_radius - other_radius, Vec3::from_array(normal.to_array()))
}

/// The gap between two pieces' projections on `normal`.
fn gap_along(a: &Piece, b: &Piece, normal: Vec3) -> f32 {
    b.core.project(normal)[0] - a.core.project(normal)[1] - a.radius - b.radius
}

/// The second is moved until the two overlap by a millimetre, as bodies at rest do.
fn check_resting_contact(a: Placed, mut b: Placed) -> Result<(), TestCaseError> {
    const DEPTH: f32 = 1e-3;
    let (gap, normal) = contact(&a, &b);
    b.position -= normal * (gap - 0.05);
    let (gap, normal) = contact(&a, &b);
    b.position -= normal * (gap + DEPTH);
    let (first, own) = a.collision_shape();
    let (second, other) = b.collision_shape();
    let mut candidates = Vec::new();
    collide(
        crate::lanes::Level::new(),
        (&first, &own),
        (&second, &other),
        &Lookahead { margin: 0.02, travel: Vec3::ZERO, arc: 0.0 },
        &mut candidates,
    );
    let deepest = candidates.iter().map(|candidate| candidate.separation).fold(f32::INFINITY, f32::min);
    // A corner of a triangle may have slid past another's rim instead.
    let (gap, _) = contact(&a, &b);
    prop_assert!(gap > -0.6 * DEPTH || (deepest - gap).abs() < DEPTH, "{deepest} against {gap}");
    // A ball that is just past the edge of a cylinder's or a hull's face still takes that face's normal, for up to 2.6°.
    let [own, other] =
        [&a, &b].map(|placed| placed.piece().map_or((false, 0.0), |piece| (piece.core.needs_gjk(), piece.radius)));
    let aside = if own.0 || other.0 { 0.045 * (own.1 + other.1) } else { 0.0 };
    for candidate in candidates {
        for ((pose, shape), point) in [(a.oracle(), candidate.on_first), (b.oracle(), candidate.on_second)] {
            prop_assert!(shape.distance_to_point(&pose, theirs(point), true) < TOLERANCE + aside, "{candidate:?}");
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn overlap_depth_and_normal_agree(a in convex(), b in convex()) {
        let (gap, normal) = contact(&a, &b);
        let (first, second) = (a.piece().unwrap(), b.piece().unwrap());
        let ours = find_axis(&first, &second, 0.0, f32::INFINITY).best;
        prop_assert!(gap.abs() < TOLERANCE || (ours.separation < 0.0) == (gap < 0.0), "{ours:?} against {gap}");
        // Between polyhedra that are apart, the test gives a bound on the distance.
        if gap < 0.0 || first.radius + second.radius > 0.0 {
            prop_assert!((ours.separation - gap).abs() < TOLERANCE * (1.0 + 5.0 * gap.abs()), "{ours:?} against {gap}");
            // Where two directions part them about equally, ours must be no worse.
            let as_good = gap_along(&first, &second, ours.normal) >= gap_along(&first, &second, normal) - 1e-5;
            prop_assert!(ours.normal.dot(normal) > 0.999 || as_good, "{ours:?} against {normal}");
        }
        prop_assert!(ours.separation <= gap + TOLERANCE * (1.0 + 5.0 * gap.abs()));
    }

    /// A deep overlap may be parted along a local best, so the second is moved until the two are near.
    #[test]
    fn the_gap_of_a_cylinder_or_a_hull_agrees(a in cylinder_or_hull(), mut b in any_convex(), wanted in -0.01f32..0.2) {
        for wanted in [0.05, wanted] {
            let (gap, normal) = contact(&a, &b);
            b.position -= normal * (gap - wanted);
        }
        let ((gap, normal), first, second) = (contact(&a, &b), a.piece().unwrap(), b.piece().unwrap());
        let ours = find_axis(&first, &second, 0.0, f32::INFINITY).best;
        prop_assert!(ours.separation >= gap_along(&first, &second, normal) - TOLERANCE, "{ours:?} against {gap}");
        prop_assert!(ours.separation <= gap + TOLERANCE, "{ours:?} against {gap}");
    }

    #[test]
    fn the_points_of_a_resting_contact_lie_on_both(a in prop_oneof![1 => plane(), 5 => convex()], b in convex()) {
        check_resting_contact(a, b)?;
    }

    #[test]
    fn those_of_a_cylinder_or_a_hull_do_too(a in prop_oneof![1 => plane(), 5 => any_convex()], b in cylinder_or_hull(), is_first: bool) {
        if is_first && a.piece().is_some() { check_resting_contact(b, a) } else { check_resting_contact(a, b) }?;
    }

    #[test]
    fn rays_agree(target in any_convex(), origin in vector(4.0), aim in vector(0.8)) {
        let (pose, shape) = target.oracle();
        let direction = (aim - origin).normalize();
        prop_assume!(shape.distance_to_point(&pose, theirs(origin), true) > 0.0);
        let wanted = shape.cast_ray_and_get_normal(&pose, &Ray::new(theirs(origin), theirs(direction)), 100.0, true);
        match (ray::cast(&target.piece().unwrap(), origin, direction), wanted) {
            (Some(ours), Some(wanted)) => {
                let facing = ours.normal.dot(direction).abs();
                prop_assert!((ours.distance - wanted.time_of_impact).abs() * facing < TOLERANCE, "{ours:?} against {wanted:?}");
                // Beside an edge of a hull, parry's normal is a blend of two faces'.
                let height = |point: &Vec3| (target.position + target.rotation * *point - origin - direction * ours.distance).dot(ours.normal);
                let is_a_face = matches!(&target.shape, Shape::Hull(hull) if hull.mesh().vertices().iter().all(|point| height(point) < 1e-4));
                prop_assert!(theirs(ours.normal).dot(wanted.normal) > 0.99 || facing < 0.2 || is_a_face, "{ours:?} against {wanted:?}");
            }
            (None, None) => {}
            // They may differ over a ray that only grazes.
            (ours, wanted) => {
                let normal = ours.map(|hit| theirs(hit.normal)).or(wanted.map(|hit| hit.normal)).unwrap();
                let depth = |distance: f32| -shape.distance_to_point(&pose, theirs(origin + direction * distance), false);
                let distance = ours.map(|hit| hit.distance).or(wanted.map(|hit| hit.time_of_impact)).unwrap();
                let only_clips_an_edge = (0..40).all(|step| depth(distance + 0.005 * step as f32) < TOLERANCE);
                prop_assert!(normal.dot(theirs(direction)).abs() < 0.1 || only_clips_an_edge, "{ours:?} against {wanted:?}");
            }
        }
    }
}

#[test]
fn a_flat_seam_cannot_push_sideways_and_a_ridge_can() {
    let corners = [Vec3::ZERO, Vec3::Z, -Vec3::X];
    let face = |tangent| Triangle {
        corners,
        normal: Vec3::Y,
        neighbour_tangents: [tangent, Vec3::ZERO, Vec3::ZERO],
        one_sided: false,
    };
    let leaning = Vec3::new(0.6, 0.8, 0.0);
    assert!(!Core::Triangle(face(Vec3::X)).allows_normal(leaning));
    assert!(Core::Triangle(face(-Vec3::Y)).allows_normal(leaning));
}
