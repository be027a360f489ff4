//! What [`glam`] lacks of a teaching set of vector operations. glam does the rest:
//!
//! ```
//! use pliant::glam::Vec3;
//!
//! let (a, b) = (Vec3::new(3.0, 0.0, 4.0), Vec3::new(1.0, 2.0, 2.0));
//! assert_eq!(a + b, Vec3::new(4.0, 2.0, 6.0)); // sum
//! assert_eq!(a - b, Vec3::new(2.0, -2.0, 2.0)); // difference
//! assert_eq!(a.dot(b), 11.0); // dot product
//! assert_eq!(a.length(), 5.0); // length
//! assert_eq!(a.normalize(), Vec3::new(0.6, 0.0, 0.8)); // unit vector
//! assert_eq!(a * 2.0, Vec3::new(6.0, 0.0, 8.0)); // scaling
//! assert_eq!(a - a, Vec3::ZERO); // zero
//! ```
//!
//! Angles are in radians. For a vector in the plane, use `extend(0.0)`.

use glam::{Vec2, Vec3};

use super::closest;

/// The mirror image of `vector` in the line along `axis`: the part along the axis stays, and the rest is reversed.
/// A zero axis reverses all of it. To mirror in a plane, as a bounce does, use [`Vec3::reflect`].
pub fn reflect_about(vector: Vec3, axis: Vec3) -> Vec3 {
    vector.project_onto_normalized(axis.normalize_or_zero()) * 2.0 - vector
}

/// The unit vector from one point toward another, unless they are the same point.
pub fn direction(from: Vec3, to: Vec3) -> Option<Vec3> {
    (to - from).try_normalize()
}

/// Whether two points are no farther apart than `radius`.
pub fn nearly_equal(a: Vec3, b: Vec3, radius: f32) -> bool {
    a.distance(b) <= radius
}

/// Whether `point` is within `radius` of the endless line through `a` and `b`. If those are one point, so is the line.
pub fn is_on_line(point: Vec3, a: Vec3, b: Vec3, radius: f32) -> bool {
    (point - a).reject_from_normalized((b - a).normalize_or_zero()).length() <= radius
}

/// Whether `point` is within `radius` of the segment from `a` to `b`.
pub fn is_on_segment(point: Vec3, a: Vec3, b: Vec3, radius: f32) -> bool {
    nearly_equal(point, closest::on_segment([a, b], point), radius)
}

/// A point in the plane, by distance and angle. It converts to and from [`Vec2`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Polar {
    /// The distance from the origin.
    pub radius: f32,
    /// From +x toward +y, between -π and π.
    pub angle: f32,
}

impl From<Vec2> for Polar {
    fn from(point: Vec2) -> Self {
        Self { radius: point.length(), angle: point.to_angle() }
    }
}

impl From<Polar> for Vec2 {
    fn from(Polar { radius, angle }: Polar) -> Self {
        Self::from_angle(angle) * radius
    }
}

/// A point in space, by distance and two angles, with +y as the pole. It converts to and from [`Vec3`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spherical {
    /// The distance from the origin.
    pub radius: f32,
    /// Down from +y, between 0 and π.
    pub inclination: f32,
    /// Around +y by the right-hand rule, from +z toward +x, between -π and π.
    pub azimuth: f32,
}

impl From<Vec3> for Spherical {
    fn from(point: Vec3) -> Self {
        Self {
            radius: point.length(),
            inclination: point.x.hypot(point.z).atan2(point.y),
            azimuth: point.x.atan2(point.z),
        }
    }
}

impl From<Spherical> for Vec3 {
    fn from(Spherical { radius, inclination, azimuth }: Spherical) -> Self {
        Self::new(inclination.sin() * azimuth.sin(), inclination.cos(), inclination.sin() * azimuth.cos()) * radius
    }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::{FRAC_PI_2, FRAC_PI_4};

    use super::*;

    #[test]
    fn a_reflection_keeps_only_what_lies_along_the_axis() {
        assert_eq!(reflect_about(Vec3::new(1.0, 2.0, 3.0), Vec3::Y * 5.0), Vec3::new(-1.0, 2.0, -3.0));
        assert_eq!(reflect_about(Vec3::ONE, Vec3::ZERO), -Vec3::ONE);
    }

    #[test]
    fn a_point_has_no_direction_to_itself() {
        assert_eq!(direction(Vec3::ONE, Vec3::new(1.0, 1.0, -3.0)), Some(-Vec3::Z));
        assert_eq!(direction(Vec3::ONE, Vec3::ONE), None);
    }

    #[test]
    fn nearness_is_a_ball_and_not_a_box() {
        assert!(nearly_equal(Vec3::ZERO, Vec3::new(0.6, 0.6, 0.0), 0.9));
        assert!(!nearly_equal(Vec3::ZERO, Vec3::splat(0.6), 0.9));
    }

    #[test]
    fn a_line_goes_on_past_the_ends_of_its_segment() {
        let on = |point| [is_on_line, is_on_segment].map(|test| test(point, Vec3::ZERO, Vec3::ONE, 0.01));
        assert_eq!([0.5, 3.0].map(Vec3::splat).map(on), [[true, true], [true, false]]);
        assert_eq!(on(Vec3::new(0.5, 0.6, 0.5)), [false, false]);
        assert!(!is_on_line(Vec3::X, Vec3::ZERO, Vec3::ZERO, 0.5));
    }

    #[test]
    fn angles_convert_both_ways() {
        assert_eq!(Polar::from(Vec2::new(0.0, -2.0)), Polar { radius: 2.0, angle: -FRAC_PI_2 });
        assert_eq!(
            Spherical::from(Vec3::new(1.0, 1.0, 0.0)),
            Spherical { radius: 2f32.sqrt(), inclination: FRAC_PI_4, azimuth: FRAC_PI_2 }
        );
        for point in [Vec3::new(-1.0, 2.0, -3.0), Vec3::new(4.0, -0.5, 0.2), -Vec3::Y, Vec3::ZERO] {
            assert!(nearly_equal(Spherical::from(point).into(), point, 1e-5));
            assert!(Vec2::from(Polar::from(point.truncate())).abs_diff_eq(point.truncate(), 1e-5));
        }
    }
}
