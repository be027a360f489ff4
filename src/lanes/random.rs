//! Counter-based random numbers: each is a hash of a seed, a number and its place in the stream, so the order of work
//! cannot change it. The hash is `lowbias32` (Wellons 2018, "Prospecting for Hash Functions").
//!
//! The twin of `shaders/common/random.wgsl`.

use std::f32::consts::TAU;

use super::*;

/// Those of `lowbias32`.
const MULTIPLIERS: [u32; 2] = [0x7feb_352d, 0x846c_a68b];
/// 2³² over the golden ratio, which the state advances by for each draw.
const STRIDE: u32 = 0x9e37_79b9;
const UNIT: f32 = 1.0 / (1 << 24) as f32;

/// The hash of one number.
pub fn mix_one(mut x: u32) -> u32 {
    x = (x ^ (x >> 16)).wrapping_mul(MULTIPLIERS[0]);
    x = (x ^ (x >> 15)).wrapping_mul(MULTIPLIERS[1]);
    x ^ (x >> 16)
}

/// The first number that [`Random::new`] with the same arguments would draw.
pub fn first_uniform(seed: u32, number: u32) -> f32 {
    (mix_one((mix_one(number) ^ seed).wrapping_add(STRIDE)) >> 8) as f32 * UNIT
}

#[inline(always)]
fn mix_bits<S: Simd>(mut x: U<S>) -> U<S> {
    x = (x ^ (x >> 16)) * MULTIPLIERS[0];
    x = (x ^ (x >> 15)) * MULTIPLIERS[1];
    x ^ (x >> 16)
}

/// Strides for [`evenly_in_cube`]: the inverse powers of the root of x⁴ = x + 1; and, for a square that is swept along a line, those of
/// the root of x³ = x + 1, and the golden ratio.
pub const CUBE_STRIDES: [u32; 3] = [0xd1b5_4a33, 0xabc9_8389, 0x8cb9_2ba7];
pub const SQUARE_STRIDES: [u32; 3] = [0xc13f_a9a9, 0x91e1_0da5, STRIDE];

/// The `number`th of a sequence that fills the cube from -1 to 1 evenly, with no clumps (Roberts 2018). The `strides` are fractions of 2³².
#[inline(always)]
pub fn evenly_in_cube<S: Simd>(strides: [u32; 3], number: U<S>) -> V3<S> {
    let along = |stride: u32| to_float(((number * stride) ^ (1 << 31)) >> 8) * (2.0 * UNIT) - 1.0;
    V3::new(along(strides[0]), along(strides[1]), along(strides[2]))
}

/// A point around the y axis at an angle of `half_turns`, from -1 to 1. Sine and cosine come from a Taylor series of a quarter of the
/// angle, doubled twice, as on the device, where a driver's own may be wrong in the fourth digit.
#[inline(always)]
pub fn around_y<S: Simd>(half_turns: F<S>, radius: F<S>, height: F<S>) -> V3<S> {
    let x = half_turns * (TAU / 8.0);
    let square = x * x;
    let sine = x * (((square * (-1.0 / 5040.0) + 1.0 / 120.0) * square - 1.0 / 6.0) * square + 1.0);
    let cosine = 1.0 - sine * sine * 2.0;
    let sine = sine * (1.0 - sine * sine).sqrt() * 2.0;
    V3::new((cosine * cosine - sine * sine) * radius, height, cosine * sine * 2.0 * radius)
}

/// A stream of random numbers in each lane.
pub struct Random<S: Simd>(U<S>);

impl<S: Simd> Random<S> {
    #[inline(always)]
    pub fn new(seed: u32, number: U<S>) -> Self {
        Self(mix_bits(number) ^ seed)
    }

    #[inline(always)]
    pub fn bits(&mut self) -> U<S> {
        self.0 += STRIDE;
        mix_bits(self.0)
    }

    /// A number from 0 up to `scale`. At a scale of 0 its place in the stream is passed over, which takes no hashing.
    #[inline(always)]
    pub fn up_to(&mut self, scale: f32) -> F<S> {
        if scale == 0.0 { self.pass_over() } else { self.uniform() * scale }
    }

    /// The same from -`scale`.
    #[inline(always)]
    pub fn within(&mut self, scale: f32) -> F<S> {
        if scale == 0.0 { self.pass_over() } else { self.signed() * scale }
    }

    #[inline(always)]
    fn pass_over(&mut self) -> F<S> {
        self.0 += STRIDE;
        F::splat(self.0.token(), 0.0)
    }

    /// From 0 up to 1.
    #[inline(always)]
    pub fn uniform(&mut self) -> F<S> {
        to_float(self.bits() >> 8) * UNIT
    }

    /// From -1 up to 1.
    #[inline(always)]
    pub fn signed(&mut self) -> F<S> {
        self.uniform() * 2.0 - 1.0
    }

    #[inline(always)]
    pub fn in_cube(&mut self) -> V3<S> {
        V3::new(self.signed(), self.signed(), self.signed())
    }

    /// A point at a random angle around the y axis, at this `radius` and `height`.
    #[inline(always)]
    pub fn around(&mut self, radius: F<S>, height: F<S>) -> V3<S> {
        around_y(self.signed(), radius, height)
    }

    /// A uniform unit vector in the spherical cap y ≥ 1 − `depth`. A depth of 2 is the whole sphere.
    #[inline(always)]
    pub fn in_cap(&mut self, depth: f32) -> V3<S> {
        let fall = self.uniform() * depth;
        self.around((fall * (2.0 - fall)).sqrt(), 1.0 - fall)
    }
}
