//! Keeps a point that only passes an edge from bumping into it. The twin of `shaders/contact/grazing.wgsl`.
//!
//! A speculative contact stops its point at the tangent plane of the nearest point. Beside an edge that plane is tilted, so a
//! point that slides over a seam, or flies past a triangle, would meet a wall that is not there. Any plane that has the obstacle
//! on one side and the point on the other is as safe, so the contact takes the one that the substep's motion crosses least.

use glam::Vec3;

use super::gaps::Gaps;
use crate::collision::CYLINDER;
use crate::collision::nearest_on_triangle;
use crate::contact::records::{CLEARANCE, Contact, ContactBody, GRAZING, Proxy};
use crate::lanes::*;

/// Whether a point moves far enough sideways by `shift` for that to matter.
#[inline(always)]
pub fn may_graze<S: Simd>(gaps: &Gaps<S>, shift: V3<S>, thickness: F<S>) -> Mask<S> {
    let (distance, sideways) = (gaps.gap - gaps.allowed_overlap + thickness, shift.cross(gaps.normal));
    distance.simd_gt(thickness * CLEARANCE) & sideways.dot(sideways).simd_gt(distance * distance * (GRAZING * GRAZING))
}

/// How far along the line from `start` to `end` it is nearest to the origin.
fn nearest_share(start: Vec3, end: Vec3) -> f32 {
    (start.dot(start - end) / (start.distance_squared(end) + TINY)).clamp(0.0, 1.0)
}

/// Takes the plane with this `normal`, which the point starts at `distance` from, if that is better. Says whether it did.
fn try_plane(contact: &mut Contact, normal: Vec3, distance: f32, shift: Vec3, thickness: f32) -> bool {
    let gap = distance - thickness + contact.allowed_overlap;
    let is_better =
        distance > CLEARANCE * thickness && gap + shift.dot(normal) > contact.gap + shift.dot(contact.normal);
    if is_better {
        contact.normal = normal;
        contact.gap = gap;
    }
    is_better
}

/// Tries the triangle's own plane, and the one at the point's closest approach.
pub fn past_triangle(contact: &mut Contact, position: Vec3, shift: Vec3, [a, b, c]: [Vec3; 3], thickness: f32) {
    let (offset, first, second) = (position - a, b - a, c - a);
    let (at, (later_at, _)) = (contact.weights, nearest_on_triangle(offset + shift, first, second));
    let away = offset - first * at.x - second * at.y;
    let later_away = offset + shift - first * later_at.x - second * later_at.y;
    let share = nearest_share(away, later_away);
    let face = first.cross(second);
    for direction in [face * face.dot(offset), away.lerp(later_away, share)] {
        let normal = direction.normalize_or_zero();
        let distance = offset.dot(normal) - first.dot(normal).max(second.dot(normal)).max(0.0);
        if try_plane(contact, normal, distance, shift, thickness) {
            contact.weights = at.lerp(later_at, share);
        }
    }
}

/// To a point from the nearest of a box or a cylinder, in its axes.
fn away_from(body: &ContactBody, point: Vec3) -> Vec3 {
    if body.shape != CYLINDER {
        return point - point.clamp(-body.extent, body.extent);
    }
    point - point.with_y(0.0).clamp_length_max(body.extent.x).with_y(point.y.clamp(-body.extent.y, body.extent.y))
}

/// Tries the plane at the point's closest approach to a rounded box or a cylinder.
pub fn past_box(contact: &mut Contact, position: Vec3, shift: Vec3, body: &ContactBody, proxy: &Proxy, thickness: f32) {
    let local = proxy.rotation.conjugate() * (position - proxy.center) - body.origin;
    let later = local + proxy.rotation.conjugate() * shift;
    let [away, later_away] = [local, later].map(|point| away_from(body, point));
    let normal = away.lerp(later_away, nearest_share(away, later_away)).normalize_or_zero();
    let facing = if body.shape == CYLINDER { Vec3::new(normal.with_y(0.0).length(), normal.y, 0.0) } else { normal };
    try_plane(contact, proxy.rotation * normal, local.dot(normal) - body.extent.dot(facing.abs()), shift, thickness);
}
