//! Picks, eight at a time, the pairs of two fine meshes' triangles that can give a contact.
//!
//! Thousands of pairs lie within a margin of each other where such meshes touch. But the meshes can first meet only where their
//! distance has a local minimum: at a vertex that is lower than its neighbours over a face, or where two edges cross and each is
//! lower than its two faces. Only the pairs that have such features, or that may intersect, go on to the separating-axis test.

use glam::{Vec3, Vec4};

use super::Lookahead;
use super::piece::{Pose, Triangle};
use crate::lanes::*;

/// A feature counts as lowest if no neighbour falls away from it by more than this sine.
pub const TOLERANCE: f32 = 0.02;
/// Two features may be apart sideways by this share of their distance, besides the step's travel.
pub const SIDEWAYS_SHARE: f32 = 0.2;
/// And by this share of the margin, within which a manifold is used again.
const MARGIN_SHARE: f32 = 0.1;

/// How far apart the cores of two features may be, and still get a contact (m).
#[derive(Clone, Copy)]
pub struct Reach {
    /// Along the normal: without the travel, and with it.
    pub still: f32,
    pub range: f32,
    /// Sideways.
    pub slack: f32,
}

impl Reach {
    /// For cores that are rounded by `radii` in all.
    pub fn new(&Lookahead { margin, travel, arc }: &Lookahead, radii: f32) -> Self {
        let still = margin + arc + radii;
        Self { still, range: still + travel.length(), slack: travel.length() + MARGIN_SHARE * margin }
    }
}

/// A `Triangle`, as rows.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Facet {
    corners: [Vec4; 3],
    neighbour_tangents: [Vec4; 3],
    normal: Vec3,
    pub piece: u32,
}

impl Facet {
    pub fn new(triangle: &Triangle, piece: u32) -> Self {
        let [corners, neighbour_tangents] =
            [triangle.corners, triangle.neighbour_tangents].map(|rows| rows.map(|row| row.extend(0.0)));
        Self { corners, neighbour_tangents, normal: triangle.normal, piece }
    }
}

/// One in each lane.
struct Facets<S: Simd> {
    corners: [V3<S>; 3],
    normal: V3<S>,
    /// For the side from each corner: itself; and the unit vectors square to it, into this triangle and into its neighbour.
    sides: [V3<S>; 3],
    inward: [V3<S>; 3],
    onward: [V3<S>; 3],
}

impl<S: Simd> Facets<S> {
    #[inline(always)]
    fn gather(simd: S, facets: &[&Facet; LANES], pose: Option<&Pose>) -> Self {
        let mut rows = [V3::zero(simd); 7];
        for (index, row) in rows.iter_mut().enumerate() {
            *row = gather_at(simd, facets, index).0;
            if let Some(Pose { axes, origin }) = pose {
                let turned = V3::splat(simd, axes.x_axis) * row.x
                    + V3::splat(simd, axes.y_axis) * row.y
                    + V3::splat(simd, axes.z_axis) * row.z;
                *row = if index < 3 { turned + *origin } else { turned };
            }
        }
        let [a, b, c, u, v, w, normal] = rows;
        let sides = [b - a, c - b, a - c];
        let inward = [normal.cross(sides[0]).unit(), normal.cross(sides[1]).unit(), normal.cross(sides[2]).unit()];
        Self { corners: [a, b, c], normal, sides, inward, onward: [u, v, w] }
    }

    /// Whether any side has no neighbour.
    #[inline(always)]
    fn is_on_rim(&self) -> Mask<S> {
        let [u, v, w] = self.onward;
        u.dot(u).at_most(v.dot(v)).at_most(w.dot(w)).simd_eq(0.0)
    }

    /// Whether a lowest vertex of `other` is within `range` over this face; and whether `other` may pass through the face.
    #[inline(always)]
    fn meets_vertices(&self, other: &Self, range: f32, slack: f32) -> [Mask<S>; 2] {
        let (simd, [a, b, c]) = (self.normal.simd(), other.corners);
        let heights = [
            (a - self.corners[0]).dot(self.normal),
            (b - self.corners[0]).dot(self.normal),
            (c - self.corners[0]).dot(self.normal),
        ];
        let (lowest, highest) =
            (heights[0].at_most(heights[1]).at_most(heights[2]), heights[0].at_least(heights[1]).at_least(heights[2]));
        let mut may_cross = lowest.simd_le(0.0) & highest.simd_ge(0.0);
        // How far within the face each vertex is.
        let mut within = [F::splat(simd, f32::INFINITY); 3];
        for side in 0..3 {
            let mut farthest = F::splat(simd, f32::NEG_INFINITY);
            for (within, &corner) in within.iter_mut().zip(&other.corners) {
                let depth = (corner - self.corners[side]).dot(self.inward[side]);
                *within = within.at_most(depth);
                farthest = farthest.at_least(depth);
            }
            may_cross &= farthest.simd_ge(0.0);
        }
        // The face may be touched from either side, so "lowest" is either way along its normal.
        let slopes =
            [other.onward[0].dot(self.normal), other.onward[1].dot(self.normal), other.onward[2].dot(self.normal)];
        let (mut is_met, tolerance) = (Mask::splat(simd, false), (highest - lowest) * TOLERANCE + slack * TOLERANCE);
        for corner in 0..3 {
            let (height, before, after) = (heights[corner], slopes[(corner + 2) % 3], slopes[corner]);
            let is_lowest = height.simd_le(lowest + tolerance) & before.at_most(after).simd_ge(-TOLERANCE);
            let is_highest = height.simd_ge(highest - tolerance) & before.at_least(after).simd_le(TOLERANCE);
            let is_over = (-within[corner]).simd_le(height.abs() * SIDEWAYS_SHARE + slack);
            is_met |= is_over
                & ((is_lowest & height.simd_lt(range)) | (is_highest & height.simd_lt(slack) & height.simd_gt(-range)));
        }
        [is_met, may_cross]
    }

    /// Whether a side of each crosses the other's within `range`, with both their faces falling away.
    #[inline(always)]
    fn meets_edges(&self, other: &Self, range: f32, slack: f32) -> Mask<S> {
        let mut is_met = Mask::splat(self.normal.simd(), false);
        for own in 0..3 {
            for theirs in 0..3 {
                let across = self.sides[own].cross(other.sides[theirs]);
                let (a, b) = (across.dot(self.inward[own]), across.dot(self.onward[own]));
                let (c, d) = (-across.dot(other.inward[theirs]), -across.dot(other.onward[theirs]));
                let rise =
                    a.at_least(b).at_least(c.at_least(d)).at_most(-a.at_most(b).at_most(c.at_most(d))).at_least(0.0);
                let area = across.dot(across);
                let are_ridges = (rise * rise).simd_lt(area * (TOLERANCE * TOLERANCE));
                if are_ridges.any_true() {
                    let (first, second, offset) =
                        (self.sides[own], other.sides[theirs], self.corners[own] - other.corners[theirs]);
                    let per_area = 1.0 / (area + TINY);
                    let (s, t) =
                        (second.cross(offset).dot(across) * per_area, first.cross(offset).dot(across) * per_area);
                    let distance = offset.dot(across).abs() * per_area.sqrt();
                    // How far each must slide sideways for the crossing to be within the other.
                    let beyond = (-s).at_least(s - 1.0) / second.safe_length();
                    let beyond = beyond.at_least((-t).at_least(t - 1.0) / first.safe_length()) * area.sqrt();
                    is_met |= are_ridges & distance.simd_lt(range) & beyond.simd_le(distance * SIDEWAYS_SHARE + slack);
                }
            }
        }
        is_met
    }
}

/// Keeps those of `pairs` of the two meshes' facets that can give a contact. The second mesh is at `pose` in the frame of the first.
#[inline(always)]
pub fn keep_promising<S: Simd>(
    simd: S,
    [own, other]: [&[Facet]; 2],
    pose: &Pose,
    Reach { range, slack, .. }: Reach,
    pairs: &mut Vec<[u32; 2]>,
) {
    let mut kept = 0;
    for first in (0..pairs.len()).step_by(LANES) {
        let (batch, lanes) = batch_at(simd, pairs, first);
        let a = Facets::gather(simd, &map_lanes(&batch, |pair| &own[pair[0] as usize]), None);
        let b = Facets::gather(simd, &map_lanes(&batch, |pair| &other[pair[1] as usize]), Some(pose));
        let ([over_first, through_first], [over_second, through_second]) =
            (a.meets_vertices(&b, range, slack), b.meets_vertices(&a, range, slack));
        let is_kept = over_first
            | over_second
            | (through_first & through_second)
            | a.is_on_rim()
            | b.is_on_rim()
            | a.meets_edges(&b, range, slack);
        for lane in each_lane(lanes & is_kept) {
            pairs[kept] = pairs[first + lane];
            kept += 1;
        }
    }
    pairs.truncate(kept);
}
