//! Transposes between records of four floats in memory and SIMD lanes. A vector holds two records, one in each half.
//! Every shuffle here stays within the halves, which is the cheap kind on AVX2.
//!
//! With AVX2 the shuffles are intrinsics, because the compiler would otherwise move one float at a time.

use fearless_simd::{ExtractToken, f32x4};

use super::{F, LANES, Simd, SimdBase, SimdCombine, SimdSplit, V3};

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

/// Eight records as their xyz lanes, and their w lanes.
#[inline(always)]
pub fn gather<S: Simd>(simd: S, [a, b, c, d, e, f, g, h]: [&Row; 8]) -> (V3<S>, F<S>) {
    let [x, y, z, w] = transpose([join(simd, a, e), join(simd, b, f), join(simd, c, g), join(simd, d, h)]);
    (V3::new(x, y, z), w)
}

/// The same for one `row` of each of eight records, which may be of any type that is made of rows.
#[inline(always)]
pub fn gather_at<S: Simd, T: bytemuck::NoUninit>(simd: S, records: &[&T; LANES], row: usize) -> (V3<S>, F<S>) {
    gather(simd, super::map_lanes(records, |record| &bytemuck::cast_slice(std::slice::from_ref(record))[row]))
}

/// The inverse of `gather`.
#[inline(always)]
pub fn scatter<S: Simd>(xyz: V3<S>, w: F<S>) -> [Row; LANES] {
    let pairs = transpose([xyz.x, xyz.y, xyz.z, w]);
    let ([a, e], [b, f], [c, g], [d, h]) = (split(pairs[0]), split(pairs[1]), split(pairs[2]), split(pairs[3]));
    [a, b, c, d, e, f, g, h]
}

/// Fills each half with its element `index`.
#[inline(always)]
pub fn broadcast<S: Simd>(pair: F<S>, index: usize) -> F<S> {
    match index {
        0 => shuffle::<0b00_00_00_00, S>(pair, pair),
        1 => shuffle::<0b01_01_01_01, S>(pair, pair),
        2 => shuffle::<0b10_10_10_10, S>(pair, pair),
        _ => shuffle::<0b11_11_11_11, S>(pair, pair),
    }
}

/// Turns the records (0, 4), (1, 5), (2, 6), (3, 7) into their x, y, z and w lanes, or back.
#[inline(always)]
pub fn transpose<S: Simd>([a, b, c, d]: [F<S>; 4]) -> [F<S>; 4] {
    const FIRST: i32 = 0b01_00_01_00;
    const LAST: i32 = 0b11_10_11_10;
    const EVEN: i32 = 0b10_00_10_00;
    const ODD: i32 = 0b11_01_11_01;
    let (ab_xy, cd_xy) = (shuffle::<FIRST, S>(a, b), shuffle::<FIRST, S>(c, d));
    let (ab_zw, cd_zw) = (shuffle::<LAST, S>(a, b), shuffle::<LAST, S>(c, d));
    let x = shuffle::<EVEN, S>(ab_xy, cd_xy);
    let y = shuffle::<ODD, S>(ab_xy, cd_xy);
    [x, y, shuffle::<EVEN, S>(ab_zw, cd_zw), shuffle::<ODD, S>(ab_zw, cd_zw)]
}

/// In each half, two elements of `a` and then two of `b`. Each is chosen by two bits of `PICKS`, from the lowest up.
#[inline(always)]
fn shuffle<const PICKS: i32, S: Simd>(a: F<S>, b: F<S>) -> F<S> {
    let simd = a.token();
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        use std::arch::x86_64::{__m256, _mm256_shuffle_ps};
        fearless_simd::kernel!(
            #[inline(always)]
            fn native<const PICKS: i32>(avx2: Avx2, a: __m256, b: __m256) -> __m256 {
                _mm256_shuffle_ps::<PICKS>(a, b)
            }
        );
        let picked = native::<PICKS>(avx2, bytemuck::cast(a.to_array()), bytemuck::cast(b.to_array()));
        return F::load_array(simd, bytemuck::cast(picked));
    }
    let [i, j, k, l] =
        const { [PICKS as usize & 3, PICKS as usize >> 2 & 3, PICKS as usize >> 4 & 3, PICKS as usize >> 6] };
    F::load_array(simd, [a[i], a[j], b[k], b[l], a[i + 4], a[j + 4], b[k + 4], b[l + 4]])
}
