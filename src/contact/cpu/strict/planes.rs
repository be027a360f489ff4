//! The plane between an edge and a triangle, for a pair in each lane. The twin of `best_plane` in
//! `shaders/contact/strict/pairs.wgsl`.

use glam::Vec3;

use crate::collision::nearest_on_edges;
use crate::lanes::*;

/// The two ends of an edge, and then the three corners of a triangle.
#[derive(Clone, Copy)]
pub struct Corners<S: Simd>(pub [V3<S>; 5]);

impl<S: Simd> Corners<S> {
    /// One `row` of the records of each pair's `vertices`. Also gives its `w`.
    #[inline(always)]
    pub fn gather<T: bytemuck::NoUninit>(
        simd: S,
        records: &[T],
        vertices: &[&[u32; 5]; LANES],
        row: usize,
    ) -> (Self, [F<S>; 5]) {
        let (mut corners, mut rest) = ([V3::zero(simd); 5], [F::splat(simd, 0.0); 5]);
        for corner in 0..5 {
            (corners[corner], rest[corner]) =
                gather_at(simd, &map_lanes(vertices, |own| &records[own[corner] as usize]), row);
        }
        (Self(corners), rest)
    }

    /// How far along `normal` each is from the first.
    #[inline(always)]
    pub fn heights(&self, normal: V3<S>) -> [F<S>; 5] {
        let [a, b, c, d, e] = self.0;
        [
            F::splat(normal.simd(), 0.0),
            (b - a).dot(normal),
            (c - a).dot(normal),
            (d - a).dot(normal),
            (e - a).dot(normal),
        ]
    }

    /// The width of the slab along `normal` between the edge and the triangle. It is at most their distance.
    #[inline(always)]
    pub fn separation(&self, normal: V3<S>) -> F<S> {
        let [a, b, c, d, e] = self.heights(normal);
        a.at_most(b) - c.at_least(d).at_least(e)
    }

    /// Along the line between their middles. It parts most pairs, at a fraction of the cost of the best plane.
    #[inline(always)]
    pub fn rough_normal(&self) -> V3<S> {
        let [a, b, c, d, e] = self.0;
        let between = (a + b) * 1.5 - (c + d + e);
        between.unit().or(between.dot(between).simd_gt(TINY), V3::splat(a.simd(), Vec3::Y))
    }

    #[inline(always)]
    fn widen(&self, (best, widest): (V3<S>, F<S>), direction: V3<S>) -> (V3<S>, F<S>) {
        let normal = direction.unit();
        let width = self.separation(normal);
        let is_wider = direction.dot(direction).simd_gt(1e-36) & width.simd_gt(widest);
        (normal.or(is_wider, best), is_wider.select(width, widest))
    }

    /// The normal of the widest slab between them, and its width; negative if they cross. `known` is a normal to try.
    ///
    /// Each candidate is made square to the edges that it should be, or rounding would tilt it through a long one.
    #[inline(always)]
    pub fn best_plane(&self, known: V3<S>) -> (V3<S>, F<S>) {
        vectorized!(known.simd(), {
            let [a, b, c, d, e] = self.0;
            let own = b - a;
            let mut best = self.widen((known, self.separation(known)), (d - c).cross(e - c).toward(a - c));
            for (from, to) in [(c, d), (d, e), (e, c)] {
                let (offset, side) = (a - from, to - from);
                let ([s, t], crosses) = nearest_on_edges(offset, own, side);
                best = self.widen(best, own.cross(side).toward(offset));
                let away = offset + own * s - side * t;
                let along = side.or(t.simd_gt(0.0) & t.simd_lt(1.0), own.only(s.simd_gt(0.0) & s.simd_lt(1.0)));
                best = self.widen(best, (away - along * (away.dot(along) / (along.dot(along) + TINY))).only(!crosses));
            }
            best
        })
    }
}
