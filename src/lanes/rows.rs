//! Moves between four-float records in memory and lanes. A vector holds two records, one in each half, and
//! every shuffle here stays within the halves, which is the cheap kind on AVX2.

use fearless_simd::f32x4;

use super::{F, Simd, SimdBase, SimdCombine, SimdSplit};
use fearless_simd::ExtractToken;

pub type Row = [f32; 4];

#[inline(always)]
pub fn join<S: Simd>(simd: S, low: &Row, high: &Row) -> F<S> {
    f32x4::load_array_ref(simd, low).combine(f32x4::load_array_ref(simd, high))
}

#[inline(always)]
pub fn split<S: Simd>(pair: F<S>) -> [Row; 2] {
    let (low, high) = pair.split();
    [low.to_array(), high.to_array()]
}

/// Element `index` of each half, across that half.
#[inline(always)]
pub fn broadcast<S: Simd>(pair: F<S>, index: usize) -> F<S> {
    let (low, high) = (pair[index], pair[index + 4]);
    F::load_array(pair.token(), [low, low, low, low, high, high, high, high])
}

/// Turns the records (0, 4), (1, 5), (2, 6), (3, 7) into their x, y, z and w lanes, or back.
#[inline(always)]
pub fn transpose<S: Simd>([a, b, c, d]: [F<S>; 4]) -> [F<S>; 4] {
    let (ab_low, ab_high, cd_low, cd_high) = (zip(a, b, 0), zip(a, b, 2), zip(c, d, 0), zip(c, d, 2));
    [pairs(ab_low, cd_low, 0), pairs(ab_low, cd_low, 2), pairs(ab_high, cd_high, 0), pairs(ab_high, cd_high, 2)]
}

#[inline(always)]
fn zip<S: Simd>(a: F<S>, b: F<S>, i: usize) -> F<S> {
    F::load_array(a.token(), [a[i], b[i], a[i + 1], b[i + 1], a[i + 4], b[i + 4], a[i + 5], b[i + 5]])
}

#[inline(always)]
fn pairs<S: Simd>(a: F<S>, b: F<S>, i: usize) -> F<S> {
    F::load_array(a.token(), [a[i], a[i + 1], b[i], b[i + 1], a[i + 4], a[i + 5], b[i + 4], b[i + 5]])
}
