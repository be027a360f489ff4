//! Tells when a soft body's point is *pinched* between two limbs of a deforming mesh (Baraff et al. 2003). It then keeps midway between
//! them and passes through both, so that they neither fight over it nor drag it. The twin of `pinches` in `shaders/collision/one_way.wgsl`.

use super::Surface;
use crate::lanes::*;

/// Two faces face each other if the cosine between them is under this.
pub const PINCH_COSINE: f32 = -0.5;
/// They slide over each other if their velocities differ by more than this (m/s), and than this rate (1/s) times their distance.
pub const PINCH_SPEED: f32 = 0.02;
pub const PINCH_RATE: f32 = 20.0;
/// A face touches a point up to this share beyond its thickness, and has no friction on one that is deeper in than that.
pub const THICKNESS_SLACK: f32 = 0.1;
/// Such a point is eased out at this speed (m/s). Faster, a cloth at the rim of a pinch would be drawn tight round the limb, and grip it.
pub const EASE_OUT_SPEED: f32 = 0.012;

/// The one-sided faces that eight points have touched in a substep.
#[derive(Clone, Copy)]
pub struct Touches<S: Simd> {
    /// Of the first that each has touched; the last is from its nearest point (m).
    facing: V3<S>,
    velocity: V3<S>,
    offset: V3<S>,
    has_first: Mask<S>,
    /// For those that are pinched, `facing` is half the difference between the two faces', and `velocity` is their mean.
    pub is_pinched: Mask<S>,
}

impl<S: Simd> Touches<S> {
    #[inline(always)]
    pub fn none(simd: S) -> Self {
        let (zero, no) = (V3::zero(simd), Mask::splat(simd, false));
        Self { facing: zero, velocity: zero, offset: zero, has_first: no, is_pinched: no }
    }

    /// Adds a face that `lanes` touch. The `surface` has the distance from the points' centres.
    #[inline(always)]
    pub fn add(&mut self, facing: V3<S>, surface: &Surface<S>, lanes: Mask<S>) {
        let (offset, lanes) = (surface.normal * surface.distance, lanes & !self.is_pinched);
        let slides = (self.velocity - surface.velocity)
            .length()
            .simd_gt((self.offset - offset).length() * PINCH_RATE + PINCH_SPEED);
        let (pinches, is_first) = (
            lanes & self.has_first & (self.facing.dot(facing).simd_lt(PINCH_COSINE) | slides),
            lanes & !self.has_first,
        );
        self.facing = ((facing - self.facing) * 0.5).or(pinches, facing.or(is_first, self.facing));
        self.velocity =
            ((surface.velocity + self.velocity) * 0.5).or(pinches, surface.velocity.or(is_first, self.velocity));
        self.offset = offset.or(is_first, self.offset);
        self.has_first |= lanes;
        self.is_pinched |= pinches;
    }

    /// What becomes of a pinched point's velocity.
    #[inline(always)]
    pub fn hold(&self, velocity: V3<S>) -> V3<S> {
        velocity + self.facing * (self.velocity - velocity).dot(self.facing)
    }
}
