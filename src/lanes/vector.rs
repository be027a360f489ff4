//! Eight 3-vectors side by side. The twin of `shaders/common/math.wgsl`.

use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};

use glam::{Quat, Vec3};

use super::*;

/// A squared length below this has no direction.
pub const TINY: f32 = 1e-24;

#[derive(Clone, Copy)]
pub struct V3<S: Simd> {
    pub x: F<S>,
    pub y: F<S>,
    pub z: F<S>,
}

impl<S: Simd> V3<S> {
    #[inline(always)]
    pub fn new(x: F<S>, y: F<S>, z: F<S>) -> Self {
        Self { x, y, z }
    }

    #[inline(always)]
    pub fn splat(simd: S, v: Vec3) -> Self {
        Self::new(F::splat(simd, v.x), F::splat(simd, v.y), F::splat(simd, v.z))
    }

    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self::splat(simd, Vec3::ZERO)
    }

    #[inline(always)]
    pub fn load(simd: S, [x, y, z]: &[[f32; LANES]; 3]) -> Self {
        Self::new(F::load_array_ref(simd, x), F::load_array_ref(simd, y), F::load_array_ref(simd, z))
    }

    #[inline(always)]
    pub fn to_arrays(self) -> [[f32; LANES]; 3] {
        [self.x.to_array(), self.y.to_array(), self.z.to_array()]
    }

    #[inline(always)]
    pub fn simd(self) -> S {
        self.x.token()
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> F<S> {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    #[inline(always)]
    pub fn cross(self, o: Self) -> Self {
        Self::new(self.y * o.z - self.z * o.y, self.z * o.x - self.x * o.z, self.x * o.y - self.y * o.x)
    }

    #[inline(always)]
    pub fn length(self) -> F<S> {
        self.dot(self).sqrt()
    }

    /// The length, but never zero, so that it can be divided by.
    #[inline(always)]
    pub fn safe_length(self) -> F<S> {
        (self.dot(self) + TINY).sqrt()
    }

    /// The unit vector along it, or zero if it is zero.
    #[inline(always)]
    pub fn unit(self) -> Self {
        self * (1.0 / self.dot(self).at_least(f32::MIN_POSITIVE).sqrt())
    }

    /// The same or its negation, whichever is not against `other`.
    #[inline(always)]
    pub fn toward(self, other: Self) -> Self {
        (-self).or(self.dot(other).simd_lt(0.0), self)
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self::new(self.x.abs(), self.y.abs(), self.z.abs())
    }

    #[inline(always)]
    pub fn min(self, o: Self) -> Self {
        Self::new(self.x.at_most(o.x), self.y.at_most(o.y), self.z.at_most(o.z))
    }

    #[inline(always)]
    pub fn max(self, o: Self) -> Self {
        Self::new(self.x.at_least(o.x), self.y.at_least(o.y), self.z.at_least(o.z))
    }

    /// `self` where `mask` holds, else `other`.
    #[inline(always)]
    pub fn or(self, mask: Mask<S>, other: Self) -> Self {
        Self::new(mask.select(self.x, other.x), mask.select(self.y, other.y), mask.select(self.z, other.z))
    }

    #[inline(always)]
    pub fn only(self, mask: Mask<S>) -> Self {
        self.or(mask, Self::zero(self.simd()))
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Vec3 {
        Vec3::new(self.x[lane], self.y[lane], self.z[lane])
    }

    #[inline(always)]
    pub fn set_lane(&mut self, lane: usize, vector: Vec3) {
        [self.x[lane], self.y[lane], self.z[lane]] = vector.to_array();
    }

    /// The sum over the lanes.
    #[inline(always)]
    pub fn total(self) -> Vec3 {
        Vec3::new(self.x.total(), self.y.total(), self.z.total())
    }

    /// The unit quaternion of this rotation vector, as its axis part and its `w`. It takes the tangent of the half angle
    /// from a Padé approximant, which is within 10⁻⁴ rad up to half a turn and 0.03 up to a whole one.
    #[inline(always)]
    pub fn to_rotation(self) -> (Self, F<S>) {
        let half = self * 0.5;
        let squared = half.dot(half);
        let sine = (squared - 105.0) * squared + 945.0;
        let cosine = (squared * 15.0 - 420.0) * squared + 945.0;
        let scale = 1.0 / (sine * sine * squared + cosine * cosine).sqrt();
        (half * (sine * scale), cosine * scale)
    }

    /// R·v − v, for the rotation R of the unit quaternion (`axis`, `w`). For a small rotation it is more precise than
    /// that difference.
    #[inline(always)]
    pub fn displacement(self, axis: Self, w: F<S>) -> Self {
        let twice = axis.cross(self) * 2.0;
        twice * w + axis.cross(twice)
    }

    #[inline(always)]
    pub fn displacement_by(self, q: Quat) -> Self {
        self.displacement(Self::splat(self.simd(), q.xyz()), F::splat(self.simd(), q.w))
    }

    #[inline(always)]
    pub fn rotate(self, q: Quat) -> Self {
        self + self.displacement_by(q)
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, $other:ty, $o:ident => $x:expr, $y:expr, $z:expr) => {
        impl<S: Simd> $trait<$other> for V3<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $o: $other) -> Self {
                Self::new(self.x.$method($x), self.y.$method($y), self.z.$method($z))
            }
        }
    };
}

operator!(Add, add, V3<S>, o => o.x, o.y, o.z);
operator!(Add, add, Vec3, o => o.x, o.y, o.z);
operator!(Sub, sub, V3<S>, o => o.x, o.y, o.z);
operator!(Sub, sub, Vec3, o => o.x, o.y, o.z);
operator!(Mul, mul, Vec3, o => o.x, o.y, o.z);
operator!(Mul, mul, F<S>, o => o, o, o);
operator!(Mul, mul, f32, o => o, o, o);

impl<S: Simd> Neg for V3<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::new(-self.x, -self.y, -self.z)
    }
}

impl<S: Simd> AddAssign for V3<S> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<S: Simd> SubAssign for V3<S> {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}
