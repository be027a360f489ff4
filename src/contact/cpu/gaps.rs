//! The gaps and the normals of eight contacts. The twin of `shaders/contact/gaps.wgsl`.

use glam::{Vec2, Vec3};

use crate::collision::{TrianglePoint, nearest_on_edges, nearest_on_triangle};
use crate::contact::records::{CLEARANCE, Contact, FAR, GRAZING, INITIAL_OVERLAP_SPEED, PRESSING};
use crate::lanes::*;

/// The fields of `Contact` that measuring sets, in each lane.
pub struct Gaps<S: Simd> {
    pub normal: V3<S>,
    pub gap: F<S>,
    pub weights: [F<S>; 2],
    pub allowed_overlap: F<S>,
    /// How far the two sides can close before anything of this changes but the gap (m).
    pub clearance: F<S>,
}

impl<S: Simd> Gaps<S> {
    /// Has a rare case change one lane, as a contact.
    #[inline(always)]
    pub fn amend(&mut self, lane: usize, change: impl FnOnce(&mut Contact)) {
        let mut contact = Contact {
            normal: self.normal.lane(lane),
            gap: self.gap[lane],
            weights: Vec2::new(self.weights[0][lane], self.weights[1][lane]),
            allowed_overlap: self.allowed_overlap[lane],
            ..Contact::default()
        };
        change(&mut contact);
        self.normal.set_lane(lane, contact.normal);
        self.gap[lane] = contact.gap;
        [self.weights[0][lane], self.weights[1][lane]] = contact.weights.to_array();
        self.allowed_overlap[lane] = contact.allowed_overlap;
        self.clearance[lane] = 0.0;
    }

    /// A point stays on the side that it was first measured on, even if it is pressed through; it can change sides only by
    /// going round an edge. A triangle of a `closed` body has only its outer side, and takes a point that `is_new`
    /// and just behind it to be there. Says whether the point is over the face.
    #[inline(always)]
    pub fn against_triangle(
        &mut self,
        position: V3<S>,
        [a, b, c]: [V3<S>; 3],
        thickness: F<S>,
        closed: Mask<S>,
        is_new: Mask<S>,
    ) -> Mask<S> {
        let (simd, offset) = (position.simd(), position - a);
        let TrianglePoint { weights, is_over_face, away, face, .. } = TrianglePoint::nearest(offset, b - a, c - a);
        let (height, size) = (offset.dot(face), away.safe_length());
        // Its sign is the side that the point was on; it is 0 for a new contact.
        let last_side = self.normal.dot(face);
        let is_outside = closed & (height.simd_ge(0.0) | (is_new & size.simd_lt(thickness * 2.0)));
        let is_in_front = is_outside | last_side.simd_eq(0.0).select(height, last_side).simd_ge(0.0);
        // If it was pressed through just beside this triangle, the neighbour brings it back. This one only keeps its side, and its
        // gap is less than `FAR` so that it will allow no overlap.
        let is_through = (height * last_side).simd_lt(0.0) & size.simd_lt(thickness * CLEARANCE);
        let beside = self.normal.or(is_through, away * (1.0 / size));
        self.normal = face.or(is_in_front, -face).or(is_over_face, beside);
        let distance = is_over_face
            .select(is_in_front.select(height, -height), is_through.select(F::splat(simd, 0.25 * FAR), size));
        self.weights = weights;
        self.gap = (closed & self.normal.dot(face).simd_lt(0.0)).select(F::splat(simd, FAR), distance - thickness);
        self.clearance = (size - thickness).at_most(self.gap);
        is_over_face
    }

    /// Like a point, an edge stays on the side of the other that it was first measured on. Says whether they cross: where an end is
    /// nearest, that vertex's own contact acts instead.
    #[inline(always)]
    pub fn against_edge(&mut self, [a, b, c, d]: [V3<S>; 4], thickness: F<S>) -> Mask<S> {
        let (offset, own, other) = (a - c, b - a, d - c);
        let (at, crosses) = nearest_on_edges(offset, own, other);
        let away = offset + own * at[0] - other * at[1];
        let (size, across) = (away.safe_length(), own.cross(other).unit());
        let (height, last_side) = (offset.dot(across), self.normal.dot(across));
        let is_in_front = last_side.simd_eq(0.0).select(height, last_side).simd_ge(0.0);
        // If it was pressed through beside this edge, it only keeps its side.
        let is_through = away.dot(self.normal).simd_lt(0.0) & size.simd_lt(thickness * CLEARANCE);
        self.normal = across.or(is_in_front, -across).or(crosses, self.normal.or(is_through, away * (1.0 / size)));
        self.weights = at;
        self.gap = crosses.select(is_in_front.select(height, -height), size) - thickness;
        self.clearance = self.gap;
        crosses
    }

    /// Against a box with these half sides, for a point that is at `local` in its axes. The normal is left in those.
    #[inline(always)]
    pub fn against_box(&mut self, local: V3<S>, extent: V3<S>, thickness: F<S>) {
        let (simd, beyond) = (local.simd(), local.abs() - extent);
        let deepest = beyond.x.at_least(beyond.y).at_least(beyond.z);
        let face = V3::splat(simd, Vec3::Y).or(beyond.y.simd_eq(deepest), V3::splat(simd, Vec3::Z));
        let face = V3::splat(simd, Vec3::X).or(beyond.x.simd_eq(deepest), face);
        let outside = beyond.max(V3::zero(simd));
        let away = outside.unit().or(deepest.simd_gt(1e-9), face);
        self.normal = V3::new(away.x.copysign(local.x), away.y.copysign(local.y), away.z.copysign(local.z));
        self.gap = outside.length() + deepest.at_most(0.0) - thickness;
        self.clearance = self.gap;
    }

    /// Hides from the solver the overlap that a contact was found with, which shrinks in each substep of `h` seconds.
    #[inline(always)]
    pub fn allow_initial_overlap(&mut self, h: f32) {
        let left = (self.allowed_overlap - INITIAL_OVERLAP_SPEED * h).at_most(-self.gap).at_least(0.0);
        self.allowed_overlap = self.gap.simd_gt(0.5 * FAR).select(F::splat(left.token(), FAR), left);
        self.gap += self.allowed_overlap;
    }
}

/// Whether `direction` is not behind the triangle with these corners.
#[inline(always)]
pub fn faces<S: Simd>([a, b, c]: [V3<S>; 3], direction: V3<S>) -> Mask<S> {
    (b - a).cross(c - a).unit().dot(direction).simd_gt(-GRAZING)
}

/// A vertex inside a closed body, against the triangle that it is to leave by: along `direction`, or if that is zero, along the
/// triangle's normal. No more overlap than `most` (m) is pushed against, so it leaves at a steady speed.
pub fn toward_exit(
    contact: &mut Contact,
    position: Vec3,
    [a, b, c]: [Vec3; 3],
    direction: Vec3,
    [thickness, most]: [f32; 2],
) {
    let (at, _) = nearest_on_triangle(position - a, b - a, c - a);
    contact.normal = if direction == Vec3::ZERO { (b - a).cross(c - a).normalize_or_zero() } else { direction };
    contact.weights = at;
    contact.gap = ((position - a - (b - a) * at.x - (c - a) * at.y).dot(contact.normal) - thickness).max(-most);
    contact.allowed_overlap = 0.0;
}

/// Puts a surface that is first found just inside a box's corner or edge on the `outward` side of it.
pub fn keep_outside_box(contact: &mut Contact, outward: Vec3, thickness: f32) {
    if contact.normal.dot(outward) > PRESSING {
        contact.normal = -contact.normal;
        contact.gap = -contact.gap - 2.0 * thickness;
    }
}
