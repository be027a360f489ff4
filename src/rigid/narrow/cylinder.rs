//! A cylinder as a convex core. It is exactly round, so that it rolls without bumps.

use std::f32::consts::TAU;

use glam::Vec3;
use smallvec::smallvec;

use super::piece::{Polygon, Pose};
use super::ray::Hit;
use crate::geometry::Aabb;

/// An end is a contact face while it is tilted by less than this sine. Beyond that, only the lowest point of its rim touches.
const FLAT_SINE: f32 = 0.1;
/// Under this sine the direction of a tilt is rounding, and the corners of that face stay where they are on the body.
const LEVEL_SINE: f32 = 1e-3;
/// The corners of that face.
const RIM_POINTS: u32 = 16;

/// Along the y of its pose.
#[derive(Clone, Copy, Debug)]
pub struct Cylinder {
    pub pose: Pose,
    pub radius: f32,
    pub half_length: f32,
}

impl Cylinder {
    /// The part of `direction` that is across the axis, in the cylinder's own axes; and the part along it.
    fn split(&self, direction: Vec3) -> (Vec3, f32) {
        let local = self.pose.axes.transpose_mul_vec3(direction);
        (local.with_y(0.0), local.y)
    }

    pub fn support(&self, direction: Vec3) -> Vec3 {
        let (across, along) = self.split(direction);
        self.pose.transform((across.normalize_or_zero() * self.radius).with_y(self.half_length.copysign(along)))
    }

    pub fn closest(&self, point: Vec3) -> Vec3 {
        let (across, along) = self.split(point - self.pose.origin);
        self.pose
            .transform(across.clamp_length_max(self.radius).with_y(along.clamp(-self.half_length, self.half_length)))
    }

    pub fn bounds(&self) -> Aabb {
        let glam::Mat3 { x_axis, y_axis, z_axis } = self.pose.axes;
        let across = (x_axis * x_axis + z_axis * z_axis).map(f32::sqrt);
        Aabb::around(self.pose.origin, across * self.radius + y_axis.abs() * self.half_length)
    }

    /// An end, as a polygon with a corner at its farthest point; or else the farthest line of the side, with a zero normal.
    pub fn support_face(&self, direction: Vec3) -> (Polygon, Vec3) {
        let (across, along) = self.split(direction);
        let (outward, sine) = across.normalize_and_length();
        if sine > FLAT_SINE {
            let end = |height: f32| self.pose.transform((outward * self.radius).with_y(height));
            return (smallvec![end(-self.half_length), end(self.half_length)], Vec3::ZERO);
        }
        let (normal, first) = (Vec3::Y * along.signum(), if sine > LEVEL_SINE { outward } else { Vec3::X });
        let corner = |number: u32| {
            let (sin, cos) = libm::sincosf(TAU * number as f32 / RIM_POINTS as f32);
            self.pose.transform((first * cos + normal.cross(first) * sin) * self.radius + normal * self.half_length)
        };
        ((0..RIM_POINTS).map(corner).collect(), self.pose.axes * normal)
    }

    /// Where a ray enters it. None if it starts inside.
    pub fn cast(&self, origin: Vec3, direction: Vec3) -> Option<Hit> {
        let ((start, height), (heading, climb)) = (self.split(origin - self.pose.origin), self.split(direction));
        let per_climb = climb.recip().clamp(-1e30, 1e30);
        let near_end = -self.half_length.copysign(climb);
        let [end_in, end_out] = [near_end, -near_end].map(|end| (end - height) * per_climb);
        let per_square = heading.length_squared().recip().min(1e30);
        let nearest_at = -start.dot(heading) * per_square;
        let room = self.radius * self.radius - (start + heading * nearest_at).length_squared();
        let within = (room.max(0.0) * per_square).sqrt();
        let distance = end_in.max(nearest_at - within);
        let normal = if distance == end_in { Vec3::Y * near_end } else { start + heading * distance };
        (room >= 0.0 && (0.0..=end_out.min(nearest_at + within)).contains(&distance))
            .then(|| Hit { distance, normal: self.pose.axes * normal.normalize_or(Vec3::Y) })
    }
}
