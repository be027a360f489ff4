//! Eight-wide arithmetic for the CPU kernels.
//!
//! A kernel is written once over these types and compiled for each instruction set. It uses only operations that
//! IEEE 754 rounds exactly (no fused multiply-add, no estimates) and always eight lanes, so every set gives the same
//! bits. Everything that a kernel calls must be `#[inline(always)]`, or it is compiled for the baseline set alone.

pub(crate) mod random;
mod rows;
mod vector;

pub(crate) use fearless_simd::Level;
pub(crate) use fearless_simd::prelude::*;
use fearless_simd::{f32x8, mask32x8, u32x8};
pub(crate) use rows::{Row, broadcast, gather, gather_at, join, scatter, split, transpose};
pub(crate) use vector::{TINY, V3};

pub(crate) const LANES: usize = 8;

pub(crate) type F<S> = f32x8<S>;
pub(crate) type U<S> = u32x8<S>;
pub(crate) type Mask<S> = mask32x8<S>;

/// The vector instructions that the CPU path uses. The choice changes speed, never a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum InstructionSet {
    /// The best that this processor has, found at run time.
    #[default]
    Best,
    /// What every processor of this family has: SSE2 on x86-64, NEON on ARM.
    Baseline,
}

impl InstructionSet {
    pub(crate) fn level(self) -> Level {
        match self {
            Self::Best => Level::new(),
            Self::Baseline => Level::baseline(),
        }
    }
}

/// Evaluates `$call` with `$simd` bound to the token of `$level`, compiled for that set. Eight lanes gain nothing from
/// AVX-512, nor these kernels from SSE4, so x86-64 gets two copies and not four.
macro_rules! with_simd {
    ($level:expr, $simd:ident => $call:expr) => {{
        #[cfg(target_arch = "x86_64")]
        match ($level.as_avx2(), $level.as_sse2()) {
            (Some($simd), _) => $crate::lanes::vectorized!($simd, $call),
            (None, Some($simd)) => $crate::lanes::vectorized!($simd, $call),
            (None, None) => unreachable!("every x86-64 processor has SSE2"),
        }
        #[cfg(not(target_arch = "x86_64"))]
        fearless_simd::dispatch!($level, $simd => $call)
    }};
}
pub(crate) use with_simd;

/// Compiles `$body` as a function of its own, for the instruction set of `$simd`.
macro_rules! vectorized {
    ($simd:expr, $body:expr) => {
        $simd.vectorize(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use vectorized;

/// Maximum, minimum and sum, written as comparisons and in a fixed order, since the native instructions differ between
/// processors.
pub(crate) trait Exact<S: Simd>: Sized {
    fn at_least(self, floor: impl SimdInto<F<S>, S>) -> Self;
    fn at_most(self, ceiling: impl SimdInto<F<S>, S>) -> Self;
    /// The value where `mask` holds, else zero.
    fn only(self, mask: Mask<S>) -> Self;
    fn total(self) -> f32;
}

impl<S: Simd> Exact<S> for F<S> {
    #[inline(always)]
    fn at_least(self, floor: impl SimdInto<F<S>, S>) -> Self {
        let floor = floor.simd_into(self.token());
        self.simd_gt(floor).select(self, floor)
    }

    #[inline(always)]
    fn at_most(self, ceiling: impl SimdInto<F<S>, S>) -> Self {
        let ceiling = ceiling.simd_into(self.token());
        self.simd_lt(ceiling).select(self, ceiling)
    }

    #[inline(always)]
    fn only(self, mask: Mask<S>) -> Self {
        mask.select(self, F::splat(self.token(), 0.0))
    }

    #[inline(always)]
    fn total(self) -> f32 {
        let [a, b, c, d, e, f, g, h] = self.to_array();
        ((a + e) + (c + g)) + ((b + f) + (d + h))
    }
}

/// `first`, `first + 1`, and so on.
#[inline(always)]
pub(crate) fn count_from<S: Simd>(simd: S, first: u32) -> U<S> {
    U::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]) + first
}

/// The bits that are set, from the lowest up.
#[inline(always)]
pub(crate) fn each_bit(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        bit
    })
}

/// The lanes that are set, in order.
#[inline(always)]
pub(crate) fn each_lane<S: Simd>(lanes: Mask<S>) -> impl Iterator<Item = usize> {
    each_bit(lanes.to_bitmask())
}

/// The lanes of `words` that have any of `bits`.
#[inline(always)]
pub(crate) fn has_bits<S: Simd>(words: U<S>, bits: u32) -> Mask<S> {
    !(words & bits).simd_eq(0)
}

/// The eight items from `first` on, and the lanes that have one. The others repeat the last item.
#[inline(always)]
pub(crate) fn batch_at<S: Simd, T>(simd: S, items: &[T], first: usize) -> ([&T; LANES], Mask<S>) {
    let items = &items[first..];
    let mut batch = [&items[items.len() - 1]; LANES];
    for (lane, item) in batch.iter_mut().zip(items) {
        *lane = item;
    }
    (batch, count_from(simd, 0).simd_lt(items.len().min(LANES) as u32))
}

/// `f` of each lane's item. Unlike `array::map` it is always inlined.
#[inline(always)]
pub(crate) fn map_lanes<T: Copy, R>(items: &[T; LANES], f: impl Fn(T) -> R) -> [R; LANES] {
    [f(items[0]), f(items[1]), f(items[2]), f(items[3]), f(items[4]), f(items[5]), f(items[6]), f(items[7])]
}

/// Whole numbers below 2³¹ as floats.
#[inline(always)]
pub(crate) fn to_float<S: Simd>(whole: U<S>) -> F<S> {
    whole.cast_signed().to_float()
}

/// Asks for the memory at `address` to be brought into the cache. Any address is harmless.
#[inline(always)]
pub(crate) fn prefetch<S: Simd, T>(simd: S, address: *const T) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = simd.level().as_sse2() {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn fetch_line(sse2: Sse2, address: *const i8) {
                _mm_prefetch::<_MM_HINT_T0>(address);
            }
        );
        for line in 0..size_of::<T>().div_ceil(64) {
            fetch_line(sse2, address.cast::<i8>().wrapping_add(64 * line));
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (simd, address);
}
