//! The nearest points of two edges. The twin of `shaders/collision/segment.wgsl`.

use crate::lanes::*;

/// Two edges are parallel if the squared sine of their angle is under this.
pub const PARALLEL: f32 = 1e-4;

/// How far along the edges `own` and `other` their nearest points are, if the first starts at `offset` from the second; and
/// whether they cross there, and so are neither parallel nor nearest at an end.
#[inline(always)]
pub fn nearest_on_edges<S: Simd>(offset: V3<S>, own: V3<S>, other: V3<S>) -> ([F<S>; 2], Mask<S>) {
    let (across, own_squared, other_squared) = (own.cross(other), own.dot(own), other.dot(other));
    let area = across.dot(across);
    let per_area = 1.0 / (area + TINY);
    let (s, t) = (other.cross(offset).dot(across) * per_area, own.cross(offset).dot(across) * per_area);
    let is_within = s.at_most(t).simd_gt(0.0) & s.at_least(t).simd_lt(1.0);
    let crosses = is_within & area.simd_gt(own_squared * other_squared * PARALLEL);
    let on_other = (offset + own * s.at_least(0.0).at_most(1.0)).dot(other) / (other_squared + TINY);
    let on_other = on_other.at_least(0.0).at_most(1.0);
    let on_own = ((other * on_other - offset).dot(own) / (own_squared + TINY)).at_least(0.0).at_most(1.0);
    ([crosses.select(s, on_own), crosses.select(t, on_other)], crosses)
}
